//! Folds what the sizes of the workgroup and the subgroup say about ids.
//!
//! ```text
//! entry compute [LocalSize 256 1 1]
//! %id = load_system_value [LocalInvocationId]         %id = load_system_value [LocalInvocationId]
//! %index = iadd %id.x, (imul %id.y, 256)       =>     %index = iadd %id.x, 0
//! %fits = ult %index, 4096                            %fits = true
//! ```
//!
//! The optimizer then takes it from there.

use nacre_ir::attribute::BUILT_IN;
use nacre_ir::{
    AluOp, Body, Build, Cursor, Flags, Globals, Intrinsic, Module, Operation, Source, Target, Value,
};
use smallvec::SmallVec;

use super::ranges::{Range, Ranges, unsigned_form};
use crate::common::{may_have, sweep, workgroup_sizes};

fn is_built_in(body: &Body, value: Value) -> bool {
    reads_built_in(body.operation(value))
}

fn reads_built_in(operation: Operation) -> bool {
    matches!(operation, Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE | Intrinsic::LOAD_BUILT_IN_INPUT))
}

/// Something simpler for a scalar without effects, which is built before it.
fn simpler(globals: &mut Globals, body: &mut Body, ranges: &Ranges, value: Value) -> Option<Value> {
    let (operation, bits) = (body.operation(value), body.ty(value).bits());
    let range = if reads_built_in(operation) {
        Some(ranges.get(body, value.into()))
    } else {
        ranges.of_scalar(value)
    };
    if let Some(known) = range.and_then(Range::known) {
        return Some(body.add_constant(bits, &[known]));
    }
    let (Operation::Alu(op), &[left, right]) = (operation, body.operands(value)) else { return None };
    if !matches!(
        op,
        AluOp::Iand | AluOp::Umin | AluOp::Umod | AluOp::Imin | AluOp::Idiv | AluOp::Irem | AluOp::Imod
    ) {
        return None;
    }
    let (a, b, flags) =
        (ranges.get(body, left), ranges.get(body, right), body.flags(value) & Flags::NON_UNIFORM);
    let unsigned = unsigned_form(op).filter(|_| a.is_natural(bits) && b.is_natural(bits));
    let (op, operands) = match unsigned.unwrap_or(op) {
        AluOp::Iand if b.known().is_some_and(|kept| a.ones() & !kept == 0) => (AluOp::Imov, &[left][..]),
        AluOp::Umin if a.most <= b.least => (AluOp::Imov, &[left][..]),
        AluOp::Umod if a.most < b.least => (AluOp::Imov, &[left][..]),
        division @ (AluOp::Udiv | AluOp::Umod) if division != op => (division, &[left, right][..]),
        _ => return None,
    };
    let mut cursor = Cursor::before(globals, body, value);
    cursor.set_flags(flags);
    Some(cursor.alu(op, operands).value)
}

/// Has the operands of `user` read constants for the lanes of a built-in vector that are known.
fn fold_lanes(globals: &mut Globals, body: &mut Body, ranges: &Ranges, user: Value) -> bool {
    let mut changed = false;
    for index in 0..body.operands(user).len() {
        let source = body.operands(user)[index];
        if !is_built_in(body, source.value) || body.ty(source.value).lanes() == 1 {
            continue;
        }
        let lanes: SmallVec<[_; 4]> = (0..source.swizzle.count())
            .map(|at| (source.lane(at), ranges.get(body, source.lane(at)).known()))
            .collect();
        if lanes.iter().any(|lane| lane.1.is_some()) {
            let (bits, mut cursor) = (body.ty(source.value).bits(), Cursor::before(globals, body, user));
            let lanes: SmallVec<[Source; 4]> = lanes
                .into_iter()
                .map(|(lane, known)| known.map_or(lane, |known| cursor.constant(bits, &[known]).lane(0)))
                .collect();
            let folded = cursor.vector(&lanes);
            let folded = body.explicit(folded);
            body.set_operand(user, index, folded);
            changed = true;
        }
    }
    changed
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    if !may_have(module, &[Intrinsic::LOAD_SYSTEM_VALUE, Intrinsic::LOAD_BUILT_IN_INPUT]) {
        return false;
    }
    let sizes = workgroup_sizes(module);
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        if !body.values_with(reads_built_in).any(|value| is_id(body, value)) {
            continue;
        }
        let (ranges, mut has_changed, mut replacements) =
            (Ranges::of(globals, body, target, sizes[function]), false, body.value_table(None));
        let values: Vec<Value> = body
            .values_with(|it| matches!(it, Operation::Alu(_) | Operation::Phi) || reads_built_in(it))
            .collect();
        for value in values {
            if body.ty(value).lanes() == 1 && body.use_count(value) > 0 {
                replacements[value] = simpler(globals, body, &ranges, value);
            }
            let is_arithmetic = matches!(body.operation(value), Operation::Alu(_));
            has_changed |=
                replacements[value].is_some() || is_arithmetic && fold_lanes(globals, body, &ranges, value);
        }
        if has_changed {
            body.replace_uses(|value| replacements.get(value).copied().flatten());
            sweep(globals, body);
            changed = true;
        }
    }
    changed
}

/// Whether a built-in is one whose range may be known.
fn is_id(body: &Body, value: Value) -> bool {
    use nacre_ir::spirv::BuiltIn as B;
    matches!(
        body.attribute(value, BUILT_IN),
        B::LocalInvocationId
            | B::LocalInvocationIndex
            | B::SubgroupLocalInvocationId
            | B::SubgroupId
            | B::SubgroupSize
            | B::SubgroupMaxSize
            | B::NumSubgroups
    )
}
