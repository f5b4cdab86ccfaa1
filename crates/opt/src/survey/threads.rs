//! Which jumps decide the construct that follows them, so that the walk can thread them.

use nacre_ir::{AluOp, Block, Body, Construct, ConstructKind, Operation, Value};
use smallvec::SmallVec;

use super::falls_through;

/// How far inside the first construct a jump may be.
const MOST_NESTING: usize = 16;

/// What `value`, a phi of `merge` or a test of one, is if control comes by `edge`.
fn known_on_edge(body: &Body, value: Value, merge: Block, edge: usize) -> Option<u64> {
    let of_phi = |phi: Value| {
        let is_phi = body.operation(phi) == Operation::Phi && body.block(phi) == Some(merge);
        (is_phi && body.ty(phi).lanes() == 1).then(|| body.constant_splat(body.operand(phi, edge)))?
    };
    match (body.operation(value), body.operands(value)) {
        (Operation::Alu(op @ (AluOp::Ieq | AluOp::Ine)), &[phi, constant]) => {
            Some(((of_phi(phi.value)? == body.constant_splat(constant)?) == (op == AluOp::Ieq)).into())
        }
        _ => of_phi(value),
    }
}

/// The arm that `second` takes after `from` has jumped out of `first`, if that is known.
pub(crate) fn threaded_arm(body: &Body, first: Construct, second: Construct, from: Block) -> Option<usize> {
    let (merge, edge) = body.jump(from)?;
    let operand = body.block_operand(merge)?;
    let is_if = |construct| body.kind(construct) == ConstructKind::If;
    if is_if(first) && is_if(second) && body.block_operand(body.header(first)) == Some(operand) {
        return Some((from >= body.arms(first)[1]).into());
    }
    Some(body.arm_for(second, known_on_edge(body, operand, merge, edge)?))
}

/// Whether `second`, which directly follows `first`, can be built at each jump out of that with no
/// instruction built twice, and tested at one of them at most.
pub(super) fn can_thread(body: &Body, first: Construct, second: Construct) -> bool {
    let (between, jumps) = (body.merge(first), body.predecessors(body.merge(first)));
    let Some(operand) = body.block_operand(between) else { return false };
    let is_phi_or_test =
        |value| body.operation(value) == Operation::Phi || value == operand && body.use_count(value) == 1;
    if jumps.len() < 2
        || body.kind(first) == ConstructKind::Loop
        || !body.instructions(between).all(is_phi_or_test)
        || falls_through(body, second)
    {
        return false;
    }
    let arms = body.arms(second);
    let mut walks = SmallVec::<[u32; 8]>::from_elem(0, arms.len());
    let mut undecided = 0;
    for &from in jumps {
        // Invocations leave a loop at different times, and would then run the arm apart.
        let around = std::iter::successors(body.parent(from), |&inner| body.parent(body.header(inner)));
        let mut outside_loops =
            around.take(MOST_NESTING).take_while(|&it| body.kind(it) != ConstructKind::Loop);
        if !outside_loops.any(|construct| construct == first) {
            return false;
        }
        match threaded_arm(body, first, second, from) {
            Some(arm) => walks[arm] += 1,
            None => undecided += 1,
        }
    }
    let is_empty =
        |arm: usize| body.first(arms[arm]).is_none() && body.arm_end(second, arm) == arms[arm].next();
    undecided <= 1 && (0..arms.len()).all(|arm| walks[arm] + undecided <= 1 || is_empty(arm))
}
