//! Computes the built-in inputs that the target does not supply from those that it does.
//!
//! ```text
//! %id = load_system_value [GlobalInvocationId]    =>    %group = load_system_value [WorkgroupId]
//!                                                       %local = load_system_value [LocalInvocationId]
//!                                                       %id = iadd (imul %group, the size), %local
//! ```

use nacre_ir::attribute::BUILT_IN;
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    AluOp, Build, Edit, FloatMode, Intrinsic, Module, Operation, PassError, Stage, Target, ValueType,
};

use super::subgroups::{bits_below, place_in_subgroup};
use crate::common::{may_have, workgroup_sizes};
use crate::formula::{Formula, Term};
use crate::in_place::try_replace;

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    if !may_have(module, &[Intrinsic::LOAD_SYSTEM_VALUE, Intrinsic::LOAD_BUILT_IN_INPUT]) {
        return Ok(false);
    }
    let sizes = workgroup_sizes(module);
    let is_kernel = module.entry_points().iter().any(|entry| entry.stage == Stage::Kernel);
    let anything = Target::generic();
    try_replace(
        module,
        |_, _, it| {
            matches!(
                it.operation,
                Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE | Intrinsic::LOAD_BUILT_IN_INPUT)
            ) && may_be_computed(it.attribute(BUILT_IN))
                && !is_supplied(target, it.attribute(BUILT_IN))
        },
        |builder, function, instruction| {
            let formula = Formula::new(&anything, FloatMode::default());
            // A built-in that is volatile is read as an input, and so must be what it is computed from.
            let element = instruction.operands.first().copied();
            let values = Values {
                formula: &formula,
                target,
                size: sizes[function],
                is_kernel,
                wide: if is_kernel { builder.globals().types().address_bits() } else { 32 },
                place: place_in_subgroup(builder, &formula, element.is_some()),
            };
            let Some(mut lanes) = values.compute(instruction.attribute(BUILT_IN), instruction.ty) else {
                return Ok(Edit::Keep);
            };
            let count = usize::from(instruction.ty.lanes());
            if let Some(element) = element.filter(|_| count < lanes.len()) {
                lanes = lanes_from(&lanes, formula.input(builder, element), count);
            }
            if lanes.len() != count {
                return Ok(Edit::Keep);
            }
            let lanes: Vec<Term<'_>> =
                lanes.into_iter().map(|lane| lane.unsigned(instruction.ty.bits())).collect();
            Ok(formula.build_vector(builder, &lanes).into())
        },
    )
}

/// A machine that counts workgroups from zero does so in its global ids too.
fn is_supplied(target: &Target, built_in: BuiltIn) -> bool {
    target.has_system_value(built_in) && !(target.base_workgroup && built_in == BuiltIn::GlobalInvocationId)
}

/// Whether [`Values::compute`] has a formula for it.
fn may_be_computed(built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(
        built_in,
        B::WorkgroupSize | B::EnqueuedWorkgroupSize | B::LocalInvocationIndex | B::LocalInvocationId
    ) || matches!(built_in, B::GlobalInvocationId | B::GlobalLinearId)
        || matches!(
            built_in,
            B::SubgroupEqMask | B::SubgroupLtMask | B::SubgroupLeMask | B::SubgroupGtMask | B::SubgroupGeMask
        )
}

/// `count` of the `lanes`, from lane `first` on.
fn lanes_from<'a>(lanes: &[Term<'a>], first: Term<'a>, count: usize) -> Vec<Term<'a>> {
    let chosen = |lane: usize| {
        let others = (1..).zip(&lanes[lane + 1..]);
        others.fold(lanes[lane], |so_far, (start, &other): (i64, _)| first.ieq(start).select(other, so_far))
    };
    (0..count).map(chosen).collect()
}

struct Values<'a> {
    formula: &'a Formula<'a>,
    target: &'a Target,
    size: Option<[u32; 3]>,
    is_kernel: bool,
    /// The bit size of ids and sizes.
    wide: u8,
    /// The invocation's index in its subgroup, and that subgroup's size.
    place: [Term<'a>; 2],
}

impl<'a> Values<'a> {
    fn get(&self, built_in: BuiltIn, ty: ValueType) -> Vec<Term<'a>> {
        let computed = if is_supplied(self.target, built_in) { None } else { self.compute(built_in, ty) };
        computed.unwrap_or_else(|| self.formula.intrinsic(Intrinsic::LOAD_SYSTEM_VALUE, ty, &[], built_in.0))
    }

    fn triple(&self, built_in: BuiltIn) -> Vec<Term<'a>> {
        self.get(built_in, ValueType::number(self.wide, 3))
    }

    fn fixed_size(&self) -> Option<Vec<Term<'a>>> {
        Some(self.size?.map(|size| self.formula.constant(self.wide, size.into())).into())
    }

    fn compute(&self, built_in: BuiltIn, ty: ValueType) -> Option<Vec<Term<'a>>> {
        let size = || self.fixed_size().unwrap_or_else(|| self.triple(BuiltIn::WorkgroupSize));
        let flatten = |id: &[Term<'a>], size: &[Term<'a>]| vec![(id[2] * size[1] + id[1]) * size[0] + id[0]];
        let has = |built_in| self.target.has_system_value(built_in);
        Some(match built_in {
            // A kernel's last workgroup may be smaller than the size that it asks for.
            BuiltIn::WorkgroupSize if !self.is_kernel => self.fixed_size()?,
            BuiltIn::EnqueuedWorkgroupSize => self.fixed_size()?,
            BuiltIn::LocalInvocationIndex => {
                flatten(&self.triple(BuiltIn::LocalInvocationId), &self.actual_size(size))
            }
            BuiltIn::LocalInvocationId if has(BuiltIn::LocalInvocationIndex) => {
                let (index, size) = (
                    self.get(BuiltIn::LocalInvocationIndex, ValueType::number(self.wide, 1))[0],
                    self.actual_size(size),
                );
                let row = index.with(AluOp::Udiv, size[0]);
                vec![
                    index.with(AluOp::Umod, size[0]),
                    row.with(AluOp::Umod, size[1]),
                    row.with(AluOp::Udiv, size[1]),
                ]
            }
            BuiltIn::GlobalInvocationId => {
                let (group, local) =
                    (self.triple(BuiltIn::WorkgroupId), self.triple(BuiltIn::LocalInvocationId));
                let size = if self.is_kernel { self.triple(BuiltIn::EnqueuedWorkgroupSize) } else { size() };
                let offset = self.is_kernel.then(|| self.triple(BuiltIn::GlobalOffset));
                let id = |axis: usize| group[axis] * size[axis] + local[axis];
                (0..3)
                    .map(|axis| offset.as_ref().map_or(id(axis), |offset| id(axis) + offset[axis]))
                    .collect()
            }
            BuiltIn::GlobalLinearId => {
                let (id, offset) =
                    (self.triple(BuiltIn::GlobalInvocationId), self.triple(BuiltIn::GlobalOffset));
                flatten(&[0, 1, 2].map(|axis| id[axis] - offset[axis]), &self.triple(BuiltIn::GlobalSize))
            }
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupLtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupGeMask => {
                let [id, mut size] = self.place;
                // A kernel's last subgroup may be short, but its masks go up to the full size.
                if self.is_kernel {
                    size = self.get(BuiltIn::SubgroupMaxSize, ValueType::WORD)[0];
                }
                let (start, end) = match built_in {
                    BuiltIn::SubgroupEqMask => (id, id + 1),
                    BuiltIn::SubgroupLtMask => (id.like(0), id),
                    BuiltIn::SubgroupLeMask => (id.like(0), id + 1),
                    BuiltIn::SubgroupGtMask => (id + 1, size),
                    _ => (id, size),
                };
                let word = |word: i64| match word * 32 < self.target.subgroup_bound().into() {
                    true => bits_below(end, word) & !bits_below(start, word),
                    false => id.like(0),
                };
                if ty.bits() == 64 { vec![word(0).join(word(1))] } else { (0..4).map(word).collect() }
            }
            _ => return None,
        })
    }

    /// The size of this very workgroup.
    fn actual_size(&self, size: impl Fn() -> Vec<Term<'a>>) -> Vec<Term<'a>> {
        if self.is_kernel { self.triple(BuiltIn::WorkgroupSize) } else { size() }
    }
}
