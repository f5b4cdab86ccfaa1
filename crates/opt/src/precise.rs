//! Makes everything that feeds an `Invariant` output or a `NoContraction` result precise.
//!
//! ```text
//! %a = fmul %x, %y                         %a = fmul %x, %y  [precise, invariant]
//! %b = fadd %a, %z                  =>     %b = fadd %a, %z  [precise, invariant]
//! store @invariant_position, %b            store @invariant_position, %b
//! %c = fadd %a, %w                         %c = fadd %a, %w
//! ```
//!
//! Otherwise two shaders that share the calculation could be rewritten differently, and disagree.
//! It follows operands, the conditions that choose a phi's value or decide whether a write happens,
//! and the writes that a read may see. A call that is reached makes all of its callee precise, and a
//! callee with a precise result reaches its calls. If a call with effects is left, all the arithmetic
//! of a module with an `Invariant` output is taken to feed it.
//!
//! With [`PassContext::strict_floats`], every float operation becomes exact.

use hashbrown::HashMap;
use nacre_ir::spirv::{Capability, Decoration};
use nacre_ir::{
    AddressSpace, AluOp, Block, Body, Build, Class, Construct, ConstructKind, Cursor, Deref, Effects, Flags,
    Globals, Intrinsic, Module, Operation, PassContext, SideTable, Terminator, TextureKind, Type, Value,
    Variable,
};
use nacre_ir_opcodes::BaseType;

use crate::memory::Regions;

fn has_invariant_member(globals: &Globals, ty: Type) -> bool {
    let types = globals.types();
    let record = std::iter::successors(Some(ty), |&ty| types.element(ty)).last().unwrap_or(ty);
    types.members(record).iter().any(|member| member.decorations.has(Decoration::Invariant))
}

pub(crate) fn has_invariant_output(globals: &Globals) -> bool {
    let mut outputs = globals.variables().filter(|(_, variable)| variable.space == AddressSpace::Output);
    outputs.any(|(_, output)| {
        output.decorations.has(Decoration::Invariant) || has_invariant_member(globals, output.ty)
    })
}

/// Whether anything in the module asks for this.
pub(crate) fn is_wanted(module: &Module) -> bool {
    has_invariant_output(module.globals())
        || !module.globals().types().is_physical()
            && module.functions().bodies().any(|body| body.possible_flags().contains(Flags::NO_CONTRACTION))
}

/// Whether what has changed since the optimizer had the module may lack a restriction that the rest asks for.
pub(crate) fn has_news(module: &Module) -> bool {
    let has_news = |body: &Body| {
        let is_free =
            |value| works_on_floats(body.operation(value)) && !body.flags(value).contains(Flags::PRECISE);
        let is_seed = |&value: &Value| body.flags(value).contains(Flags::NO_CONTRACTION);
        // What lowering expands is exact, but asks nothing of its inputs.
        body.touched().any(is_free)
            && body.values().filter(is_seed).count() > body.touched().filter(is_seed).count()
    };
    has_invariant_output(module.globals())
        || module.functions().bodies().any(|body| !body.is_revisable() || has_news(body))
}

/// Whether `pointer` may point to an invariant output, or into one.
fn is_invariant(globals: &Globals, body: &Body, mut pointer: Value) -> bool {
    let Some((AddressSpace::Output, ty)) = body.ty(pointer).pointer() else { return false };
    if has_invariant_member(globals, ty) {
        return true;
    }
    loop {
        match body.operation(pointer) {
            Operation::Variable(variable) => return globals[variable].decorations.has(Decoration::Invariant),
            Operation::Deref(step) => {
                pointer = body.operand(pointer, 0);
                if let (Deref::Member(index), Some((_, record))) = (step, body.ty(pointer).pointer())
                    && globals.types().members(record)[index as usize].decorations.has(Decoration::Invariant)
                {
                    return true;
                }
            }
            _ => return true,
        }
    }
}

/// Memory that an instruction reads or writes, as closely as this pass tells it apart.
#[derive(Clone, Copy)]
struct Place {
    regions: Regions,
    /// A variable that nothing else overlaps, with the member of its outermost struct if only one is meant.
    variable: Option<(Variable, Option<u32>)>,
}

impl Place {
    const IMAGES: Self = Self { regions: Regions::DEVICE, variable: None };
    const ANYWHERE: Self = Self { regions: Regions::all(), variable: None };

    /// Where `pointer` points, if it is a pointer to what a shader can write.
    fn of(body: &Body, mut pointer: Value) -> Option<Self> {
        let (space, _) = body.ty(pointer).pointer().filter(|(space, _)| !space.is_read_only())?;
        let (regions, mut member) = (Regions::of(body.ty(pointer)), None);
        let variable = loop {
            match body.operation(pointer) {
                Operation::Deref(Deref::Member(index)) => member = Some(index),
                Operation::Deref(Deref::Element) => {}
                Operation::Variable(variable) if space.is_private() || space == AddressSpace::Output => {
                    break Some((variable, member));
                }
                _ => break None,
            }
            pointer = body.operand(pointer, 0);
        };
        Some(Self { regions, variable })
    }
}

/// The places that `value` may write, or else those that it may read.
fn places(globals: &Globals, body: &Body, value: Value, are_written: bool) -> impl Iterator<Item = Place> {
    let instruction = body.instruction(value);
    let (operands, image) = match (instruction.operation, are_written) {
        (Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY), true) => {
            (&instruction.operands[..1], None)
        }
        (Operation::Intrinsic(Intrinsic::COPY), false) => (&instruction.operands[1..], None),
        (Operation::Intrinsic(Intrinsic::STORE), false) | (Operation::Intrinsic(Intrinsic::LOAD), true) => {
            (&[][..], None)
        }
        (Operation::Call(_), _) => {
            (&[][..], (!instruction.flags.contains(Flags::PURE)).then_some(Place::ANYWHERE))
        }
        (Operation::Texture(texture), _) => {
            let kind = if are_written { TextureKind::Write } else { TextureKind::Read };
            (&[][..], (texture.kind() == kind).then_some(Place::IMAGES))
        }
        (Operation::Intrinsic(_) | Operation::Extension(_), _)
            if !are_written || globals.effects(body, &instruction).contains(Effects::WRITES) =>
        {
            (instruction.operands, None)
        }
        _ => (&[][..], None),
    };
    operands.iter().filter_map(|operand| Place::of(body, operand.value)).chain(image)
}

/// The writes of a body that no read has claimed yet. Each is handed out about once.
#[derive(Default)]
struct Writes {
    /// By variable, each with its member.
    known: HashMap<Variable, HashMap<Option<u32>, Vec<Value>>>,
    /// Those through pointers that may lead anywhere in their regions, and the regions that have been asked for.
    unknown: (Vec<(Regions, Value)>, Regions),
    /// The same for every write, which a read through such a pointer may see.
    all: (Vec<(Regions, Value)>, Regions),
}

impl Writes {
    fn of(globals: &Globals, body: &Body) -> Self {
        let mut writes = Self::default();
        for value in body.values() {
            for place in places(globals, body, value, true) {
                writes.all.0.push((place.regions, value));
                match place.variable {
                    Some((variable, member)) => {
                        writes.known.entry(variable).or_default().entry(member).or_default().push(value)
                    }
                    None => writes.unknown.0.push((place.regions, value)),
                }
            }
        }
        writes
    }

    /// Adds to `found` the writes that a read of `place` may see, in no particular order.
    fn claim(&mut self, place: Place, found: &mut Vec<Value>) {
        let (writes, asked) = if place.variable.is_some() { &mut self.unknown } else { &mut self.all };
        if !asked.contains(place.regions) {
            *asked |= place.regions;
            found
                .extend(writes.iter().filter(|write| write.0.intersects(place.regions)).map(|write| write.1));
        }
        match place.variable {
            Some((variable, None)) => {
                found.extend(self.known.remove(&variable).into_iter().flatten().flat_map(|entry| entry.1))
            }
            Some((variable, member)) => {
                if let Some(members) = self.known.get_mut(&variable) {
                    found.extend([member, None].iter().filter_map(|member| members.remove(member)).flatten());
                }
            }
            None => {}
        }
    }
}

/// A search backwards through a body, for all that some instructions depend on.
struct Search<'a> {
    globals: &'a Globals,
    body: &'a Body,
    /// Whether it is for `Invariant`, which has to hold through buffers and early returns as well.
    is_thorough: bool,
    reached: SideTable<Value, bool>,
    pending: Vec<Value>,
    /// The constructs whose conditions and exits have been reached.
    decisive: SideTable<Construct, bool>,
    /// Blocks of which it matters whether they run.
    pending_blocks: Vec<Block>,
    /// The blocks that return and have not been reached, the first last.
    returns: Vec<Block>,
    /// Found when the first read is reached.
    writes: Option<Writes>,
}

impl<'a> Search<'a> {
    /// Which values the `seeds` depend on, themselves among them.
    fn run(
        globals: &'a Globals,
        body: &'a Body,
        seeds: Vec<Value>,
        is_thorough: bool,
    ) -> SideTable<Value, bool> {
        let returns =
            body.blocks().rev().filter(|&block| is_thorough && body.terminator(block) == Terminator::Return);
        let mut search = Self {
            globals,
            body,
            is_thorough,
            reached: body.value_table(false),
            pending: seeds,
            decisive: body.construct_table(false),
            pending_blocks: Vec::new(),
            returns: returns.collect(),
            writes: None,
        };
        loop {
            if let Some(block) = search.pending_blocks.pop() {
                search.reach_block(block);
            } else if let Some(value) = search.pending.pop() {
                search.reach(value);
            } else {
                return search.reached;
            }
        }
    }

    /// Reaches what decides whether `block` runs, and how often.
    fn reach_block(&mut self, block: Block) {
        let body = self.body;
        self.reach_returns_before(block);
        let Some(construct) = body.parent(block) else { return };
        if std::mem::replace(&mut self.decisive[construct], true) {
            return;
        }
        let (header, merge) = (body.header(construct), body.merge(construct));
        self.pending.extend(body.block_operand(header));
        self.pending_blocks.push(header);
        // A jump to the construct's end, or back to a loop's start, may pass the block by.
        self.pending_blocks.extend(body.predecessors(merge).iter().chain(body.predecessors(header.next())));
        if body.kind(construct) == ConstructKind::Loop {
            self.reach_returns_before(merge);
        }
    }

    fn reach_returns_before(&mut self, block: Block) {
        while let Some(early) = self.returns.pop_if(|early| *early < block) {
            self.pending_blocks.push(early);
        }
    }

    fn reach(&mut self, value: Value) {
        let (globals, body) = (self.globals, self.body);
        if std::mem::replace(&mut self.reached[value], true) {
            return;
        }
        self.pending.extend(body.operands(value).iter().map(|operand| operand.value));
        let Some(block) = body.block(value) else { return };
        match body.operation(value) {
            Operation::Alu(_) | Operation::Deref(_) => return,
            Operation::Phi => self.pending_blocks.extend(body.predecessors(block)),
            Operation::Intrinsic(Intrinsic::LOAD) => {}
            _ if globals.effects(body, &body.instruction(value)).intersects(Effects::OBSERVABLE) => {
                self.pending_blocks.push(block)
            }
            _ => {}
        }
        // For a `NoContraction` result, what is in a buffer is an input, whoever put it there.
        for place in places(globals, body, value, false)
            .filter(|place| self.is_thorough || place.regions != Regions::DEVICE)
        {
            self.writes.get_or_insert_with(|| Writes::of(globals, body)).claim(place, &mut self.pending);
        }
    }
}

fn works_on_floats(operation: Operation) -> bool {
    match operation {
        Operation::Alu(op) => {
            op.info().inputs().iter().chain([&op.info().output()]).any(|side| side.base() == BaseType::Float)
        }
        Operation::Intrinsic(intrinsic) => intrinsic.info().result().class() == Class::Float,
        Operation::Call(_) => true,
        _ => false,
    }
}

/// The instructions that give an invariant output its value, or hand it to the next stage.
fn invariant_writes(globals: &Globals, body: &Body) -> Vec<Value> {
    let is_seed = |&value: &Value| match body.operation(value) {
        Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY) => {
            is_invariant(globals, body, body.operand(value, 0))
        }
        operation => operation == Operation::Intrinsic(Intrinsic::EMIT_VERTEX),
    };
    body.values().filter(is_seed).collect()
}

/// Makes a product and a sum of each of these `ffma`.
fn unfuse(globals: &mut Globals, body: &mut Body, fused: &[Value]) {
    let mut sums = body.value_table(None);
    for &value in fused {
        let (flags, operands) = (body.flags(value), [0, 1, 2].map(|position| body.operands(value)[position]));
        let mut cursor = Cursor::before(globals, body, value);
        cursor.set_flags(flags);
        let product = cursor.fmul(operands[0], operands[1]);
        sums[value] = Some(cursor.fadd(product, operands[2]).value);
    }
    body.replace_uses(|value| sums.get(value).copied().flatten());
    fused.iter().for_each(|&value| body.remove(value));
}

/// Returns whether any instruction gained a restriction.
pub(crate) fn propagate(module: &mut Module, context: &mut PassContext) -> bool {
    let has_invariant = has_invariant_output(module.globals());
    let has_effects = |body: &Body, value| {
        body.operation(value).callee().is_some() && !body.flags(value).contains(Flags::PURE)
    };
    let has_calls = module
        .functions()
        .bodies()
        .any(|body| body.callees().next().is_some() && body.values().any(|value| has_effects(body, value)));
    let mut order = module.call_order();
    let mut is_listed = module.functions().table(false);
    order.iter().for_each(|&function| is_listed[function] = true);
    order.extend(
        module.functions().iter().map(|(function, _)| function).filter(|&function| !is_listed[function]),
    );
    // Which functions have a precise result, and what their callers ask of all of them.
    let (mut has_seeds, mut asked) = (module.functions().table(false), module.functions().table(Flags::NONE));
    for &function in &order {
        let data = &module.functions()[function];
        has_seeds[function] = data.native.is_none()
            && data.body.as_ref().is_some_and(|body| {
                body.possible_flags().contains(Flags::NO_CONTRACTION)
                    || body.callees().any(|callee| has_seeds[callee])
            });
    }
    // There a precise `ffma` is `OpFmaKHR`, which a device may have at only the widths that the source uses.
    let keeps_fusion_apart = module.header().capabilities.contains(&Capability::FMAKHR);
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for &function in order.iter().rev() {
        let Some(body) = &mut functions[function].body else { continue };
        let is_seed = |value| {
            body.flags(value).contains(Flags::NO_CONTRACTION)
                || body.operation(value).callee().is_some_and(|callee| has_seeds[callee])
        };
        let uncontracted = body.values().filter(|&value| is_seed(value));
        let precise = Search::run(globals, body, uncontracted.collect(), false);
        let invariant = if has_invariant && !has_calls {
            Search::run(globals, body, invariant_writes(globals, body), true)
        } else {
            body.value_table(has_invariant)
        };
        let floats: Vec<Value> =
            body.values().filter(|&value| works_on_floats(body.operation(value))).collect();
        let inherited = asked[function];
        let mut fused = Vec::new();
        for value in floats.into_iter().filter(|&value| {
            context.strict_floats || precise[value] || invariant[value] || !inherited.is_empty()
        }) {
            let (old, mut wanted) =
                (body.flags(value), if context.strict_floats { Flags::EXACT } else { Flags::PRECISE });
            if invariant[value] || inherited.contains(Flags::INVARIANT) {
                wanted |= Flags::INVARIANT;
            }
            if let Operation::Call(callee) = body.operation(value) {
                asked[callee] |= wanted;
            }
            if keeps_fusion_apart
                && body.operation(value) == Operation::Alu(AluOp::Ffma)
                && !old.contains(Flags::PRECISE)
            {
                fused.push(value);
            }
            changed |= !old.contains(wanted);
            body.set_flags(value, old | wanted);
        }
        if !fused.is_empty() {
            unfuse(globals, body, &fused);
        }
    }
    changed
}
