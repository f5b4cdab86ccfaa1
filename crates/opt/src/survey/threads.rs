//! Which jumps decide the construct that follows them, so that the walk can thread them.

use nacre_ir::{AluOp, Block, Body, Construct, ConstructKind, Operation, Role, Value};
use smallvec::SmallVec;

use super::falls_through;

/// How far inside the first construct a jump may be.
const MOST_NESTING: usize = 16;
/// How many blocks and instructions are searched for the uses of the phis between two constructs.
const MOST_SEARCHED: usize = 256;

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

/// Whether the phis of `between` are known to be used only in the rest of its list.
///
/// Threaded, they meet only after the second construct. A jump out of that passes them by, so in
/// `loop { ...; %x = phi; if %c { break } }; use %x` the use would get the value of another way.
pub(super) fn phis_stay_in_list(body: &Body, between: Block) -> bool {
    let Role::Arm(construct, arm) = body.role(body.list_start(between)) else { return true };
    let rest = between..body.arm_end(construct, arm as usize);
    let is_phi = |value| body.operation(value) == Operation::Phi && body.block(value) == Some(between);
    let mut unseen: usize = body.phis(between).map(|phi| body.use_count(phi) as usize).sum();
    let (mut block, mut searched) = (between, 0);
    while unseen > 0 && rest.contains(&block) && searched < MOST_SEARCHED {
        for value in body.instructions(block).take(MOST_SEARCHED) {
            unseen -= body.operands(value).iter().filter(|operand| is_phi(operand.value)).count();
            searched += 1;
        }
        unseen -= usize::from(body.block_operand(block).is_some_and(is_phi));
        // A phi elsewhere uses its operand at the jump.
        if let Some((target, edge)) = body.jump(block).filter(|(target, _)| !rest.contains(target)) {
            unseen -= body.phis(target).filter(|&phi| is_phi(body.operand(phi, edge))).count();
        }
        (block, searched) = (block.next(), searched + 1);
    }
    unseen == 0
}

/// Whether `second`, which directly follows `first`, can be built at each jump out of that with no
/// instruction built twice, and tested at `most_tests` of them, which is 0 or 1.
pub(super) fn can_thread(body: &Body, first: Construct, second: Construct, most_tests: u32) -> bool {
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
    undecided <= most_tests && (0..arms.len()).all(|arm| walks[arm] + undecided <= 1 || is_empty(arm))
}
