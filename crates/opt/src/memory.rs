//! Which memory an instruction may touch, and whether two pointers may overlap.

use arrayvec::ArrayVec;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, AluOp, Body, Deref, Effects, Globals, Instruction, Intrinsic, Operation, Source, TypeKind,
    Value, ValueType, Variable,
};

bitflags::bitflags! {
    /// Kinds of memory that never overlap.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Regions: u8 {
        const PRIVATE = 1 << 0;
        const OUTPUT = 1 << 1;
        const WORKGROUP = 1 << 2;
        /// Buffers and images, which an application may put in the same memory.
        const DEVICE = 1 << 3;
        /// The rest, with the built-ins that a demotion or an intersection changes.
        const OTHER = 1 << 4;
        /// No memory, but the invocation's place in its subgroup.
        const PLACE = 1 << 5;
    }
}

impl Regions {
    pub(crate) const SHARED: Self = Self::all().difference(Self::PRIVATE).difference(Self::PLACE);

    /// Where a value of this type may point.
    #[inline]
    pub(crate) fn of(ty: ValueType) -> Self {
        use AddressSpace::*;
        match ty.pointer() {
            None => Self::empty(),
            Some((Function | Private, _)) => Self::PRIVATE,
            Some((Output, _)) => Self::OUTPUT,
            Some((Workgroup, _)) => Self::WORKGROUP,
            Some((Storage | Uniform | Physical | Global | Image, _)) => Self::DEVICE,
            Some((Generic, _)) => Self::PRIVATE | Self::WORKGROUP | Self::DEVICE,
            Some(_) => Self::OTHER,
        }
    }

    /// What an instruction with these effects may change.
    #[inline]
    pub(crate) fn written(body: &Body, instruction: &Instruction<'_>, effects: Effects) -> Self {
        if !effects.intersects(Effects::WRITES | Effects::BARRIER) {
            return if effects.contains(Effects::TERMINATES) { Self::OTHER } else { Self::empty() };
        }
        match instruction.operation {
            Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY | Intrinsic::COPY_BYTES) => {
                Self::of(body.ty(instruction.operand(0)))
            }
            Operation::Call(_) | Operation::Callback(..) => Self::all(),
            _ => {
                let pointers = instruction.operands.iter().map(|operand| Self::of(body.ty(operand.value)));
                let place = if effects.contains(Effects::REGROUPS) { Self::PLACE } else { Self::empty() };
                pointers.fold(Self::SHARED | place, Self::union)
            }
        }
    }
}

/// Where a chain of members and elements starts, and whether all its indices are constants.
#[inline]
pub(crate) fn chain_root(body: &Body, mut pointer: Value) -> (Value, bool) {
    let mut constant = true;
    loop {
        match body.operation(pointer) {
            Operation::Deref(Deref::Member(_)) => {}
            Operation::Deref(Deref::Element) => constant &= body.constant(body.operand(pointer, 1)).is_some(),
            _ => return (pointer, constant),
        }
        pointer = body.operand(pointer, 0);
    }
}

/// The variable that a chain of members and elements starts at.
#[inline]
pub(crate) fn chain_variable(body: &Body, pointer: Value) -> Option<Variable> {
    if let Operation::Variable(variable) = body.operation(chain_root(body, pointer).0) {
        Some(variable)
    } else {
        None
    }
}

/// The length of the array at `pointer`, if an access past its end is undefined. Buffers have
/// robustness, and C lets an index run on into a neighbour.
pub(crate) fn bounded_length(globals: &Globals, body: &Body, pointer: Value) -> Option<u32> {
    let (space, ty) = body.ty(pointer).pointer()?;
    let TypeKind::Array { length, .. } = globals.types()[ty] else { return None };
    length.filter(|_| {
        (space.is_private() || space == AddressSpace::Workgroup) && !globals.types().is_physical()
    })
}

/// The members and elements from a root to a pointer, the last first.
type Steps = ArrayVec<Value, 12>;

fn steps(body: &Body, mut pointer: Value) -> Option<(Value, Steps)> {
    let mut steps = Steps::new();
    while let Operation::Deref(Deref::Member(_) | Deref::Element) = body.operation(pointer) {
        steps.try_push(pointer).ok()?;
        pointer = body.operand(pointer, 0);
    }
    Some((pointer, steps))
}

/// An index as some value plus a constant.
fn split_index(body: &Body, index: Value) -> (Option<Source>, i64) {
    if let Some(constant) = body.constant_signed(index) {
        return (None, constant);
    }
    match (body.operation(index), body.operands(index)) {
        (Operation::Alu(AluOp::Iadd), &[base, addend]) if let Some(addend) = body.constant_signed(addend) => {
            (Some(base), addend)
        }
        (Operation::Alu(AluOp::Imov), &[base]) => (Some(base), 0),
        _ => (Some(index.lane(0)), 0),
    }
}

/// Whether two derefs of the same pointer surely lead to different parts.
fn parts_differ(body: &Body, first: Value, second: Value) -> bool {
    match (body.operation(first), body.operation(second)) {
        (Operation::Deref(Deref::Member(first)), Operation::Deref(Deref::Member(second))) => first != second,
        (step @ Operation::Deref(Deref::Element | Deref::Offset(1..)), other) if step == other => {
            let (first, second) =
                (split_index(body, body.operand(first, 1)), split_index(body, body.operand(second, 1)));
            // Indices that are far apart can wrap to the same address.
            first.0 == second.0 && (1..1 << 16).contains(&first.1.abs_diff(second.1))
        }
        _ => false,
    }
}

fn variables_may_overlap(globals: &Globals, first: Variable, second: Variable) -> bool {
    let variables = [&globals[first], &globals[second]];
    let any = |decoration| variables.iter().any(|variable| variable.decorations.has(decoration));
    match variables[0].space {
        // GLSL lets buffers overlap without saying so, whatever SPIR-V would allow us to assume.
        AddressSpace::Storage => !any(Decoration::Restrict),
        AddressSpace::Workgroup => {
            let is_block = |ty| matches!(&globals.types()[ty], TypeKind::Struct(record) if record.decorations.has(Decoration::Block));
            any(Decoration::Aliased) || variables.iter().any(|variable| is_block(variable.ty))
        }
        AddressSpace::Function | AddressSpace::Private | AddressSpace::Output => false,
        _ => true,
    }
}

/// Whether an access through `first` and one through `second` may touch the same bytes.
pub(crate) fn may_alias(globals: &Globals, body: &Body, first: Value, second: Value) -> bool {
    if !Regions::of(body.ty(first)).intersects(Regions::of(body.ty(second))) {
        return false;
    }
    let (Some((first_root, first_steps)), Some((second_root, second_steps))) =
        (steps(body, first), steps(body, second))
    else {
        return true;
    };
    let types = globals.types();
    // C lets an index run past its array, into a neighbour.
    let stay_inside = |steps: &[Value]| {
        !types.is_physical()
            || steps.iter().all(|&step| body.operation(step) != Operation::Deref(Deref::Element))
    };
    if first_root != second_root {
        return match (body.operation(first_root), body.operation(second_root)) {
            (Operation::Variable(first), Operation::Variable(second)) => {
                variables_may_overlap(globals, first, second)
            }
            (Operation::Deref(Deref::Offset(stride)), Operation::Deref(Deref::Offset(_))) => {
                let fits =
                    body.ty(first_root).pointer().is_some_and(|(_, ty)| types.size(ty) <= stride.into());
                !(fits
                    && body.operand(first_root, 0) == body.operand(second_root, 0)
                    && parts_differ(body, first_root, second_root)
                    && stay_inside(&first_steps)
                    && stay_inside(&second_steps))
            }
            _ => true,
        };
    }
    let mut pairs = first_steps.iter().enumerate().rev().zip(second_steps.iter().enumerate().rev());
    // Two descriptors of an array may name the same buffer, at any offsets.
    if let Some((AddressSpace::Storage, ty)) = body.ty(first_root).pointer()
        && types.element(ty).is_some()
        && first_steps.last() != second_steps.last()
    {
        return true;
    }
    !pairs.any(|((first_at, &first), (second_at, &second))| {
        parts_differ(body, first, second)
            && stay_inside(&first_steps[..first_at])
            && stay_inside(&second_steps[..second_at])
    })
}
