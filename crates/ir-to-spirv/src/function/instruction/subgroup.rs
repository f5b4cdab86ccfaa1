//! Subgroup operations, in the core form or in that of the older extension which the source used.

use nacre_ir::attribute::{CLUSTER, GROUP, OPERATION, SCOPE};
use nacre_ir::{AluOp, Intrinsic, Value};
use nacre_spirv::{AmdShaderBallot, Capability, GroupOperation, Op, Version};

use super::operands::{typed_operands, with_operands};
use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::number::Class;
use crate::number::Words;
use crate::selection::is_sign_neutral;

/// The core instruction that combines by `op`, and those of `SPV_AMD_shader_ballot`.
fn combining(op: AluOp, is_boolean: bool) -> Option<(Op, Option<Op>)> {
    Some(match op {
        AluOp::Iand if is_boolean => (Op::GroupNonUniformLogicalAnd, None),
        AluOp::Ior if is_boolean => (Op::GroupNonUniformLogicalOr, None),
        AluOp::Ixor if is_boolean => (Op::GroupNonUniformLogicalXor, None),
        _ if is_boolean => return None,
        AluOp::Iand => (Op::GroupNonUniformBitwiseAnd, None),
        AluOp::Ior => (Op::GroupNonUniformBitwiseOr, None),
        AluOp::Ixor => (Op::GroupNonUniformBitwiseXor, None),
        AluOp::Imul => (Op::GroupNonUniformIMul, None),
        AluOp::Fmul => (Op::GroupNonUniformFMul, None),
        AluOp::Iadd => (Op::GroupNonUniformIAdd, Some(Op::GroupIAddNonUniformAMD)),
        AluOp::Fadd => (Op::GroupNonUniformFAdd, Some(Op::GroupFAddNonUniformAMD)),
        AluOp::Imin => (Op::GroupNonUniformSMin, Some(Op::GroupSMinNonUniformAMD)),
        AluOp::Umin => (Op::GroupNonUniformUMin, Some(Op::GroupUMinNonUniformAMD)),
        AluOp::Fmin => (Op::GroupNonUniformFMin, Some(Op::GroupFMinNonUniformAMD)),
        AluOp::Imax => (Op::GroupNonUniformSMax, Some(Op::GroupSMaxNonUniformAMD)),
        AluOp::Umax => (Op::GroupNonUniformUMax, Some(Op::GroupUMaxNonUniformAMD)),
        AluOp::Fmax => (Op::GroupNonUniformFMax, Some(Op::GroupFMaxNonUniformAMD)),
        _ => return None,
    })
}

/// Writes the subgroup operations that the intrinsic's table does not name an instruction for.
pub(super) fn subgroup(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Option<Held> {
    use Intrinsic as I;
    let (body, instruction) = (values.body, values.body.instruction(value));
    let cluster = instruction.find_attribute(CLUSTER).filter(|size| *size != 0);
    let only = |older, core| values.profile.has(older) && !values.profile.has(core);
    let old_vote = only(Capability::SubgroupVoteKHR, Capability::GroupNonUniformVote);
    let old_ballot = only(Capability::SubgroupBallotKHR, Capability::GroupNonUniformBallot);
    let group_vote = only(Capability::Groups, Capability::GroupNonUniformVote) && !old_vote;
    let group_ballot = only(Capability::Groups, Capability::GroupNonUniformBallot) && !old_ballot;
    // Before 1.5 the core broadcast takes only a constant.
    let old_broadcast = intrinsic == I::BROADCAST
        && values.profile.has(Capability::SubgroupBallotKHR)
        && (old_ballot
            || values.profile.version() < Version::V1_5 && body.constant(body.operand(value, 1)).is_none());
    let (op, has_scope) = match intrinsic {
        I::VOTE_ALL if old_vote => (Op::SubgroupAllKHR, false),
        I::VOTE_ANY if old_vote => (Op::SubgroupAnyKHR, false),
        I::VOTE_EQUAL | I::VOTE_FLOAT_EQUAL if old_vote => (Op::SubgroupAllEqualKHR, false),
        I::BALLOT if old_ballot => (Op::SubgroupBallotKHR, false),
        I::BROADCAST_FIRST if old_ballot => (Op::SubgroupFirstInvocationKHR, false),
        I::BROADCAST if old_broadcast => (Op::SubgroupReadInvocationKHR, false),
        I::VOTE_ALL if group_vote => (Op::GroupAll, true),
        I::VOTE_ANY if group_vote => (Op::GroupAny, true),
        I::BROADCAST if group_ballot => (Op::GroupBroadcast, true),
        I::VOTE_EQUAL | I::VOTE_FLOAT_EQUAL => (Op::GroupNonUniformAllEqual, true),
        I::BALLOT_COUNT => (Op::GroupNonUniformBallotBitCount, true),
        I::ROTATE => (Op::GroupNonUniformRotateKHR, true),
        I::REDUCE if cluster.is_some() => return combine(values, value, GroupOperation::ClusteredReduce),
        I::REDUCE => return combine(values, value, GroupOperation::Reduce),
        I::INCLUSIVE_SCAN => return combine(values, value, GroupOperation::InclusiveScan),
        I::EXCLUSIVE_SCAN => return combine(values, value, GroupOperation::ExclusiveScan),
        I::PARTITION_FLOAT => (Op::GroupNonUniformPartitionEXT, false),
        I::COMBINE_PART => {
            return combine(
                values,
                value,
                GroupOperation(GroupOperation::PartitionedReduceEXT.0 + instruction.attribute(GROUP).0),
            );
        }
        I::QUAD_SWIZZLE => {
            return Some(amd(values, value, intrinsic, AmdShaderBallot::SwizzleInvocationsAMD));
        }
        I::MASKED_SWIZZLE => {
            return Some(amd(values, value, intrinsic, AmdShaderBallot::SwizzleInvocationsMaskedAMD));
        }
        I::WRITE_INVOCATION => {
            return Some(amd(values, value, intrinsic, AmdShaderBallot::WriteInvocationAMD));
        }
        I::COUNT_BELOW => return Some(amd(values, value, intrinsic, AmdShaderBallot::MbcntAMD)),
        _ => return None,
    };
    let mut operands = Words::new();
    operands.extend(has_scope.then(|| values.code.module.word(instruction.attribute(SCOPE).0)));
    operands.extend(instruction.find_attribute(GROUP).map(|group| group.0));
    operands.extend(typed_operands(values, value, intrinsic));
    operands.extend(cluster.map(|size| values.code.module.word(size)));
    Some(with_operands(values, value, intrinsic, op, &operands))
}

fn combine(values: &mut Values<'_, '_>, value: Value, group: GroupOperation) -> Option<Held> {
    let instruction = values.body.instruction(value);
    let operation = instruction.attribute(OPERATION);
    let (core, older) = combining(operation, values.body.ty(value).bits() == 1)?;
    let is_clustered = group == GroupOperation::ClusteredReduce;
    let only_older =
        values.profile.has(Capability::Groups) && !values.profile.has(Capability::GroupNonUniformArithmetic);
    let part = values.body.operands(value).get(1).map(|part| part.value);
    let op = older.filter(|_| only_older && !is_clustered && part.is_none()).unwrap_or(core);
    let class = match values.class(value) {
        inferred if inferred.is_integer() && is_sign_neutral(operation) => inferred,
        _ => Class::of_base(operation.info().output().base()),
    };
    let mut operands = Words::from_slice(&[
        values.code.module.word(instruction.attribute(SCOPE).0),
        group.0,
        values.number_as(values.body.operand(value, 0), class),
    ]);
    operands.extend(is_clustered.then(|| values.code.module.word(instruction.attribute(CLUSTER))));
    operands.extend(part.map(|part| values.number_as(part, Class::Uint)));
    let result = values.code.result(op, values.shape(value, class), &operands);
    Some(values.own(value, Held::Number(result), FloatUse::Reads))
}

fn amd(
    values: &mut Values<'_, '_>,
    value: Value,
    intrinsic: Intrinsic,
    instruction: AmdShaderBallot,
) -> Held {
    let operands = typed_operands(values, value, intrinsic);
    let class = if intrinsic == Intrinsic::COUNT_BELOW { Class::Uint } else { values.class(value) };
    let carrier = values.code.module.carrier(values.body.ty(value), class);
    Held::of(carrier, values.code.extended("SPV_AMD_shader_ballot", instruction.0, carrier.ty, &operands))
}
