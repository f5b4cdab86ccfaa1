//! Moves what an access can add by itself out of the arithmetic on its offset or address.
//!
//! ```text
//! %o = iadd (ishl %i, 4), 8
//! %x = load_buffer %d, %o                   %x = load_buffer %d, (ishl %i, 4) [displacement=8]
//! %a = iadd %base, (u2u64 %n)        =>
//! %y = load_global %a                       %y = load_based %base, %n
//! ```
//!
//! An `iadd` wraps and a displacement does not, so a constant leaves an offset only if one of these
//! shows that the sum does not wrap:
//!
//! - the range of the rest;
//! - the rest's low bits, if they are zero and hold the constant;
//! - an access to memory that is not robust, in the same block, at the rest: that is then in bounds.

use hashbrown::HashMap;
use nacre_ir::attribute::DISPLACEMENT;
use nacre_ir::{
    AluOp, Body, Build, Cursor, Effects, Globals, Module, Operation, Robustness, Source, Target, Value,
};

use super::lowered::{BASED, BY_ADDRESS, Lowered, decompose};
use crate::common::{add_constant, lane_of, sweep, workgroup_sizes};
use crate::device::ranges::Ranges;

/// An access whose position is `rest + constant`.
#[derive(Clone, Copy)]
struct Sum {
    value: Value,
    lowered: Lowered,
    rest: Source,
    constant: i64,
}

/// What accesses share if one's being in bounds says that another is near to it. A helper invocation's
/// store need not be in bounds, so stores say nothing of loads.
type Neighbourhood = (usize, [Option<Value>; 2], Source, bool);

/// The accesses of `body`, each with how much of its constant stays in the position.
fn plan(globals: &Globals, body: &Body, target: &Target, ranges: &Ranges) -> Vec<(Sum, i64)> {
    let (mut plans, mut sums) = (Vec::new(), Vec::new());
    let mut least = HashMap::<Neighbourhood, i64>::new();
    let neighbourhood = |it: &Sum| {
        (it.lowered.row, it.lowered.bases(&body.instruction(it.value)), it.rest, it.lowered.access.writes)
    };
    // All of `sums` run if any does.
    let mut settle = |sums: &mut Vec<Sum>| {
        least = HashMap::new();
        for sum in sums.iter().filter(|it| it.lowered.robustness(target) == Robustness::Unchecked) {
            least
                .entry(neighbourhood(sum))
                .and_modify(|it| *it = sum.constant.min(*it))
                .or_insert(sum.constant);
        }
        for sum in sums.drain(..) {
            let (range, constant) = (ranges.get(body, sum.rest), sum.constant);
            let room =
                target.most_displacement(sum.lowered.access.space).saturating_sub(sum.lowered.displacement);
            let is_safe = body.ty(sum.rest.value).bits() == 64
                || range.most.saturating_add_signed(constant) <= u32::MAX.into();
            let choices = [
                is_safe.then_some(0),
                least.get(&neighbourhood(&sum)).map(|&least| least & -i64::from(range.alignment())),
                Some(constant & -i64::from(range.alignment())),
            ];
            let fits = |kept: &i64| {
                constant.checked_sub(*kept).is_some_and(|moved| (0..=room.into()).contains(&moved))
            };
            plans.push((sum, choices.into_iter().flatten().find(fits).unwrap_or(constant)));
        }
    };
    for block in body.blocks() {
        for value in body.instructions(block).filter(|&it| !matches!(body.operation(it), Operation::Alu(_))) {
            let instruction = body.instruction(value);
            if let Some(lowered) = Lowered::of(target, body, &instruction) {
                let (rest, constant) = decompose(body, instruction.operands[lowered.position]);
                sums.extend(rest.map(|rest| Sum { value, lowered, rest, constant }));
            } else if globals.effects(body, &instruction).contains(Effects::TERMINATES) {
                settle(&mut sums);
            }
        }
        settle(&mut sums);
    }
    plans
}

/// A 64-bit `term` as a 32-bit number times a factor, if the product fits in 32 bits.
fn as_offset(body: &Body, ranges: &Ranges, term: Source) -> Option<(Source, u64)> {
    let operand = |of: Source, index: usize| lane_of(body, body.operands(of.value)[index], of.swizzle.get(0));
    let (wide, factor) = match body.operation(term.value) {
        Operation::Alu(AluOp::Imul) => (operand(term, 0), body.constant_splat(operand(term, 1))?),
        Operation::Alu(AluOp::Ishl) => (operand(term, 0), 1 << (body.constant_splat(operand(term, 1))? % 64)),
        _ => (term, 1),
    };
    let Operation::Alu(op @ (AluOp::U2u64 | AluOp::I2i64)) = body.operation(wide.value) else { return None };
    let narrow = Some(operand(wide, 0)).filter(|narrow| body.ty(narrow.value).bits() == 32)?;
    let most = ranges.get(body, narrow).most;
    let is_unsigned = op == AluOp::U2u64 || most <= i32::MAX as u64;
    (is_unsigned && most.checked_mul(factor)? <= u32::MAX.into()).then_some((narrow, factor))
}

/// An address as a base, and an offset with its factor.
fn as_based(body: &Body, ranges: &Ranges, address: Source) -> Option<(Source, (Source, u64))> {
    let (Operation::Alu(AluOp::Iadd), 64, &[left, right]) =
        (body.operation(address.value), body.ty(address.value).bits(), body.operands(address.value))
    else {
        return None;
    };
    let [left, right] = [left, right].map(|operand| lane_of(body, operand, address.swizzle.get(0)));
    [(left, right), (right, left)]
        .into_iter()
        .find_map(|(base, term)| Some((base, as_offset(body, ranges, term)?)))
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    let sizes = workgroup_sizes(module);
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        let has_sum = |value| {
            let access = body.instruction(value);
            Lowered::of(target, body, &access)
                .is_some_and(|it| body.constant(access.operand(it.position)).is_none())
        };
        if !body.values_with(|operation| matches!(operation, Operation::Intrinsic(_))).any(has_sum) {
            continue;
        }
        let ranges = Ranges::of(globals, body, target, sizes[function]);
        let (mut replaced, mut has_changed) = (Vec::new(), false);
        for (Sum { value, lowered, rest, constant }, kept) in plan(globals, body, target, &ranges) {
            let displacement = lowered.displacement + (constant - kept) as u32;
            let may_be_based = target.based_accesses && lowered.row == BY_ADDRESS && kept == 0;
            if let Some((base, (index, factor))) =
                may_be_based.then(|| as_based(body, &ranges, rest)).flatten()
            {
                let model = body.instruction(value);
                let (operands, attributes) = (model.operands.to_vec(), model.copy_attributes());
                let model =
                    nacre_ir::Instruction::new(model.operation, model.ty, &operands).with_flags(model.flags);
                let mut cursor = Cursor::before(globals, body, value);
                let factor = cursor.constant(32, &[factor]);
                let offset = cursor.imul(index, factor);
                let based = lowered.in_row(
                    &mut cursor,
                    &model.with_attributes(&attributes),
                    (BASED, &[base, offset]),
                    displacement,
                );
                replaced.push((value, based.value));
            } else if kept != constant {
                let mut cursor = Cursor::before(globals, body, value);
                let position = add_constant(&mut cursor, rest, kept);
                let position = cursor.value(position);
                body.set_operand(value, lowered.position, position);
                body.change_attribute(value, DISPLACEMENT, displacement);
                has_changed = true;
            }
        }
        if has_changed || !replaced.is_empty() {
            let new: HashMap<Value, Value> = replaced.iter().copied().collect();
            body.replace_uses(|value| new.get(&value).copied());
            replaced.iter().for_each(|&(old, _)| body.remove(old));
            sweep(globals, body);
            changed = true;
        }
    }
    changed
}
