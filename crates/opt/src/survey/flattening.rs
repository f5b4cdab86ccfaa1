//! Whether selects are cheaper than a branch.

use nacre_ir::{
    AddressSpace, AluOp, Body, Case, Construct, ConstructKind, Divergence, Globals, Hint, Operation, Target,
    Value,
};

use super::falls_through;

/// About what a branch costs, in simple instructions, where invocations may take both arms.
const BRANCH: u64 = 12;
/// The same where all take one arm, so that the other is skipped for good.
const UNIFORM_BRANCH: u64 = 8;
const HINTED_BRANCH: u64 = 128;
/// A switch counts as a branch for each arm but one, up to so many.
const MOST_BRANCHES: u64 = 3;

/// The arm whose results are taken if no test holds.
pub(crate) fn fallback_arm(body: &Body, construct: Construct) -> usize {
    body.cases(construct).iter().position(Case::is_default).unwrap_or(1)
}

/// Whether `value` seems the same for all invocations, from a look at up to `budget` instructions.
fn seems_uniform(globals: &Globals, body: &Body, value: Value, budget: &mut u32) -> bool {
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    let follows_operands = match body.operation(value) {
        Operation::Constant | Operation::Undef => return true,
        Operation::Variable(variable) => {
            return matches!(globals[variable].space, AddressSpace::PushConstant | AddressSpace::Uniform);
        }
        Operation::Alu(_) | Operation::Deref(_) => true,
        Operation::Intrinsic(intrinsic) => intrinsic.info().divergence() != Divergence::Divergent,
        _ => false,
    };
    let operands = body.operands(value);
    follows_operands
        && !operands.is_empty()
        && operands.iter().all(|it| seems_uniform(globals, body, it.value, budget))
}

/// What the tests and selects cost that would take the place of `construct`, if the target has them.
fn selection_cost(body: &Body, construct: Construct, operand: Value, target: &Target) -> Option<u64> {
    let cost = |op, bits| target.has(op, bits).then(|| u64::from(target.cost(op, bits)));
    let (bits, fallback) = (body.ty(operand).bits(), fallback_arm(body, construct));
    let mut total = 0;
    match body.kind(construct) {
        ConstructKind::If if bits == 1 => {}
        ConstructKind::Switch if !falls_through(body, construct) && !target.wide_booleans => {
            for case in body.cases(construct).iter().filter(|case| !case.is_default()) {
                let values = case.values().len() as u64;
                total += values * cost(AluOp::Ieq, bits)? + values.saturating_sub(1) * cost(AluOp::Ior, 1)?;
            }
        }
        _ => return None,
    }
    for phi in body.phis(body.merge(construct)) {
        let (ty, operands) = (Some(body.ty(phi)).filter(|ty| ty.is_number())?, body.operands(phi));
        let selects = operands.iter().filter(|&&other| other != operands[fallback]).count() as u64;
        total += selects * u64::from(ty.lanes()) * cost(AluOp::Bcsel, ty.bits())?;
    }
    Some(total)
}

/// What `construct` costs as selects, if that pays. Its arms are harmless, are each left only at
/// their end, and cost `arms` together.
pub(super) fn flattened_cost(
    globals: &Globals,
    body: &Body,
    construct: Construct,
    arms: u64,
    target: &Target,
) -> Option<u64> {
    let operand = body.block_operand(body.header(construct))?;
    let cost = arms.saturating_add(selection_cost(body, construct, operand, target)?);
    let branches = (body.arms(construct).len() as u64 - 1).min(MOST_BRANCHES);
    let pays = match body.hint(construct) {
        Hint::Never => cost == 0,
        Hint::Always => cost <= HINTED_BRANCH,
        _ if cost <= UNIFORM_BRANCH * branches => true,
        _ => cost <= BRANCH * branches && !seems_uniform(globals, body, operand, &mut 24),
    };
    pays.then_some(cost)
}
