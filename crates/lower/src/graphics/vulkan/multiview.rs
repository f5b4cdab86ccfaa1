//! Draws the views of a render pass as instances: the driver multiplies each draw's count of instances by the
//! count of views.
//!
//! ```text
//! vertex:    %i = InstanceIndex      =>    %n = InstanceIndex - BaseInstance
//!            %v = ViewIndex                %i = BaseInstance + %n / views
//!                                          %v = the mask's bit of rank %n % views
//!                                          Layer = %v;  ViewIndex = %v
//! fragment:  %v = ViewIndex          =>    %v = Layer
//! ```
//!
//! Each stage before the rasterizer hands the view to the next as a built-in output of its vertices, and each
//! that may be the last also writes the layer. No source can write `ViewIndex`, so such a store shows that a
//! shader has been lowered.

use nacre_ir::attribute::{ACCESS, Attributes, BUILT_IN};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    Access, Block, Body, Build, Builder, Edit, Instruction, Intrinsic, Module, Operation, PassError, Rebuild,
    Rebuilder, Source, Stage, StageOptions, Terminator, Value, ValueType,
};

use crate::common::{sweep, unsupported};
use crate::graphics::common::{Owners, is_intrinsic, system_value};

fn has(body: &Body, intrinsic: Intrinsic, built_in: BuiltIn) -> bool {
    body.values()
        .any(|value| is_intrinsic(body, value, intrinsic) && body.attribute(value, BUILT_IN) == built_in)
}

pub(crate) fn run(module: &mut Module, options: &StageOptions) -> Result<bool, PassError> {
    let Some(mask) = options.view_mask else { return Ok(false) };
    let owners = Owners::of(module);
    let mut is_done = vec![false; module.entry_points().len()];
    let mut wanted = Vec::new();
    for (function, data) in module.functions().iter() {
        let Some(body) = &data.body else { continue };
        let is_entry = module.entry_points().iter().any(|entry| entry.function == function);
        let reads = |built_in| has(body, Intrinsic::LOAD_SYSTEM_VALUE, built_in);
        let emits = body.values().any(|value| is_intrinsic(body, value, Intrinsic::EMIT_VERTEX));
        if !(is_entry || emits || reads(BuiltIn::ViewIndex) || reads(BuiltIn::InstanceIndex)) {
            continue;
        }
        let Some((index, entry)) = owners.get(function)? else { continue };
        is_done[index] |= has(body, Intrinsic::STORE_BUILT_IN_OUTPUT, BuiltIn::ViewIndex);
        let hands_on = mask != 0
            && match entry.stage {
                Stage::Vertex | Stage::TessellationControl | Stage::TessellationEvaluation => is_entry,
                Stage::Geometry => emits,
                Stage::Task | Stage::Mesh => {
                    return unsupported("multiview in a mesh pipeline, which has no instances");
                }
                _ => false,
            };
        if hands_on && !is_done[index] && has(body, Intrinsic::STORE_BUILT_IN_OUTPUT, BuiltIn::Layer) {
            return unsupported("a shader that writes the layer, in a render pass with multiview");
        }
        if hands_on
            || reads(BuiltIn::ViewIndex)
            || mask.count_ones() > 1 && reads(BuiltIn::InstanceIndex) && entry.stage == Stage::Vertex
        {
            wanted.push((function, index, Views { mask, stage: entry.stage, hands_on }));
        }
    }
    wanted.retain(|it| !is_done[it.1]);
    let (globals, functions) = module.parts_mut();
    for (function, _, views) in &mut wanted {
        let body = functions[*function].body.as_mut().expect("it was seen");
        *body = Rebuilder::new(globals, body).run(views)?;
        sweep(globals, body);
    }
    Ok(!wanted.is_empty())
}

struct Views {
    mask: u32,
    stage: Stage,
    /// Whether this function hands the view to the next stage.
    hands_on: bool,
}

impl Views {
    /// The first instance, how many the device has drawn since, and the count of views.
    fn instances(&self, builder: &mut Builder<'_>) -> [Source; 3] {
        let [drawn, base] =
            [BuiltIn::InstanceIndex, BuiltIn::BaseInstance].map(|it| system_value(builder, it, 1));
        [base, builder.isub(drawn, base), builder.integer(32, self.mask.count_ones().into()).into()]
    }

    fn view(&self, builder: &mut Builder<'_>) -> Source {
        match self.stage {
            _ if self.mask.count_ones() <= 1 => {
                builder.integer(32, (self.mask.trailing_zeros() % 32).into()).into()
            }
            Stage::Vertex => {
                let [_, since, count] = self.instances(builder);
                let rank = builder.umod(since, count);
                // The view is the rank, and more by each gap in the mask that lies below it.
                let (mut view, mut next) = (rank, 0);
                for (position, bit) in (0..).zip((0..32).filter(|bit| self.mask >> bit & 1 == 1)) {
                    if bit > next {
                        let [position, skipped] =
                            [position, bit - position].map(|it| builder.integer(32, it));
                        let (is_past, shifted) = (builder.uge(rank, position), builder.iadd(rank, skipped));
                        view = builder.bcsel(is_past, shifted, view);
                    }
                    next = bit + 1;
                }
                view
            }
            Stage::Fragment => system_value(builder, BuiltIn::Layer, 1),
            _ => {
                let (load, zero) = (Intrinsic::LOAD_BUILT_IN_INPUT, builder.integer(32, 0).into());
                let attributes =
                    Attributes::new(load).with(ACCESS, Access::READ_ONLY).with(BUILT_IN, BuiltIn::ViewIndex);
                builder.intrinsic(load, ValueType::WORD, &[zero, zero], &attributes).into()
            }
        }
    }

    fn hand_on(&self, builder: &mut Builder<'_>) {
        let (store, is_control) =
            (Intrinsic::STORE_BUILT_IN_OUTPUT, self.stage == Stage::TessellationControl);
        let mut operands = vec![self.view(builder), builder.integer(32, 0).into()];
        operands.extend(is_control.then(|| system_value(builder, BuiltIn::InvocationId, 1)));
        for built_in in [BuiltIn::ViewIndex].into_iter().chain((!is_control).then_some(BuiltIn::Layer)) {
            builder.intrinsic(
                store,
                ValueType::Void,
                &operands,
                &Attributes::new(store).with(BUILT_IN, built_in),
            );
        }
    }
}

impl Rebuild for Views {
    type Error = PassError;

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        _: Value,
        it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let is_word =
            it.operation == Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE) && it.ty == ValueType::WORD;
        Ok(match it.find_attribute(BUILT_IN).filter(|_| is_word) {
            Some(BuiltIn::ViewIndex) => self.view(new).into(),
            Some(BuiltIn::InstanceIndex) if self.stage == Stage::Vertex && self.mask.count_ones() > 1 => {
                let [base, since, count] = self.instances(new);
                let own = new.udiv(since, count);
                new.iadd(base, own).into()
            }
            _ => {
                if self.hands_on && it.operation == Operation::Intrinsic(Intrinsic::EMIT_VERTEX) {
                    self.hand_on(new);
                }
                Edit::Keep
            }
        })
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Result<(), PassError> {
        if self.hands_on && self.stage != Stage::Geometry && new.old().terminator(block) == Terminator::Return
        {
            self.hand_on(new);
        }
        Ok(())
    }
}
