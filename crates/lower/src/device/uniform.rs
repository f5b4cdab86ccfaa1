//! Simplifies the subgroup operations on values that all invocations agree on.
//!
//! ```text
//! %sum = reduce %k [operation=iadd]       %count = ballot_count (ballot true)
//! %any = vote_any %c                =>    %sum = imul %k, %count
//!                                         %any = %c
//! ```

use nacre_ir::attribute::{Attributes, CLUSTER, GROUP, OPERATION, SCOPE};
use nacre_ir::spirv::{GroupOperation, Scope};
use nacre_ir::{
    AluOp, Body, Build, Edit, Flags, FloatMode, Instruction, Intrinsic, Module, Operation, Source, Target,
    ValueType, rebuild,
};
use nacre_ir_opcodes::BaseType;

use crate::common::sweep;
use crate::formula::Formula;
use crate::stage::subgroups::identity;

/// What an operation gives when its first operand is uniform.
#[derive(Clone, Copy)]
enum Outcome {
    Operand,
    True,
    /// The operand, combined as often as there are invocations in the group.
    Repeated(AluOp, GroupOperation),
}

fn is_idempotent(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, Iand | Ior | Imin | Imax | Umin | Umax | Fmin | Fmax)
}

/// Whether [`repeated`] has a formula for `op`.
pub(super) fn can_repeat(op: AluOp) -> bool {
    is_idempotent(op) || matches!(op, AluOp::Iadd | AluOp::Ixor)
}

fn outcome(instruction: &Instruction<'_>) -> Option<Outcome> {
    use Intrinsic as I;
    let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
    let group = match intrinsic {
        I::REDUCE => GroupOperation::Reduce,
        I::INCLUSIVE_SCAN => GroupOperation::InclusiveScan,
        I::EXCLUSIVE_SCAN => GroupOperation::ExclusiveScan,
        I::QUAD_ALL | I::QUAD_ANY => return Some(Outcome::Operand),
        _ => {
            let moves = matches!(
                intrinsic,
                I::BROADCAST | I::BROADCAST_FIRST | I::QUAD_BROADCAST | I::QUAD_SWAP | I::ROTATE
            ) || matches!(
                intrinsic,
                I::SHUFFLE | I::SHUFFLE_XOR | I::SHUFFLE_UP | I::SHUFFLE_DOWN | I::VOTE_ALL | I::VOTE_ANY
            );
            let outcome = if moves { Outcome::Operand } else { Outcome::True };
            return ((moves || intrinsic == I::VOTE_EQUAL)
                && instruction.attribute(SCOPE) == Scope::Subgroup)
                .then_some(outcome);
        }
    };
    let (op, is_whole) =
        (instruction.attribute(OPERATION), instruction.find_attribute(CLUSTER).unwrap_or(0) == 0);
    match op {
        _ if instruction.attribute(SCOPE) != Scope::Subgroup => None,
        _ if is_idempotent(op) && group != GroupOperation::ExclusiveScan => Some(Outcome::Operand),
        // A product rounds once, where a sum rounds at each step.
        AluOp::Fadd if is_whole && !instruction.flags.intersects(Flags::PRECISE) => {
            Some(Outcome::Repeated(op, group))
        }
        _ => (is_whole && can_repeat(op)).then_some(Outcome::Repeated(op, group)),
    }
}

/// Builds a reduction or a scan of `value`, which is uniform.
pub(super) fn repeated(builder: &mut impl Build, op: AluOp, group: GroupOperation, value: Source) -> Source {
    if is_idempotent(op) && group != GroupOperation::ExclusiveScan {
        return value;
    }
    let (truth, counting) =
        (builder.boolean(true), Attributes::new(Intrinsic::BALLOT_COUNT).with(SCOPE, Scope::Subgroup));
    let voting = Attributes::new(Intrinsic::BALLOT).like(&counting);
    let active = builder.intrinsic(Intrinsic::BALLOT, ValueType::number(32, 4), &[truth.into()], &voting);
    let count = builder.intrinsic(
        Intrinsic::BALLOT_COUNT,
        ValueType::WORD,
        &[active.into()],
        &counting.with(GROUP, group),
    );
    let anything = Target::generic();
    let formula = Formula::new(&anything, FloatMode::default());
    let count = formula.input(builder, count.into());
    let lanes = formula.lanes(builder, value).into_iter().map(|lane| {
        let neutral = identity(op, lane).expect("each operation that repeats has an identity");
        let some = match op {
            AluOp::Iadd if lane.bits > 1 => return lane * count.unsigned(lane.bits),
            AluOp::Iadd | AluOp::Ixor => return (count & 1).ine(0).select(lane, neutral),
            AluOp::Fadd => lane.fmul(count.convert(BaseType::Uint, BaseType::Float, lane.bits)),
            _ => lane,
        };
        if group == GroupOperation::ExclusiveScan { count.ine(0).select(some, neutral) } else { some }
    });
    formula.build_vector(builder, &lanes.collect::<Vec<_>>())
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    if !crate::stage::subgroups::may_have_any(module) {
        return false;
    }
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let old: &Body = body;
        let candidates: Vec<_> = old
            .values_with(|operation| matches!(operation, Operation::Intrinsic(_)))
            .filter_map(|it| Some((it, old.block(it)?, outcome(&old.instruction(it))?)))
            .collect();
        if candidates.is_empty() {
            continue;
        }
        let (divergence, mut outcomes) = (old.divergence_on(globals, target), old.value_table(None));
        for (value, block, outcome) in candidates {
            outcomes[value] = (!divergence.is_divergent_at(old.operand(value, 0), block)).then_some(outcome);
        }
        if outcomes.values().all(Option::is_none) {
            continue;
        }
        *body = rebuild(globals, body, |builder, value, instruction| match outcomes[value] {
            None => Edit::Keep,
            Some(Outcome::Operand) => instruction.operands[0].into(),
            Some(Outcome::True) => builder.integer(instruction.ty.bits(), -1).into(),
            Some(Outcome::Repeated(op, group)) => {
                repeated(builder, op, group, instruction.operands[0]).into()
            }
        });
        sweep(globals, body);
        changed = true;
    }
    changed
}
