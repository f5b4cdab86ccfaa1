//! The subgroup and work-group operations that are not exactly one row. The older extensions' and
//! the kernels' forms become the same intrinsics as the core ones.

use nacre_ir::attribute::{Attributes, CLUSTER, GROUP, OPERATION, SCOPE};
use nacre_ir::{AluOp, Build, Intrinsic, Scalar, Source, ValueType};
use nacre_ir_opcodes::Rounding;
use nacre_spirv::{GroupOperation, Instruction, Op, Scope};

use super::row::{by_row, checked_intrinsic};
use super::{expect_result, literal, scope};
use crate::context::Context;
use crate::error::Result;
use crate::ty::Sort;

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let arguments = instruction.arguments();
    let in_subgroup = |context: &mut Context<'_>, intrinsic| {
        checked_intrinsic(context, instruction, intrinsic, arguments, &within(intrinsic, Scope::Subgroup))
    };
    Some(match instruction.op() {
        Op::GroupAll => by_row(context, instruction, Intrinsic::VOTE_ALL),
        Op::GroupAny => by_row(context, instruction, Intrinsic::VOTE_ANY),
        Op::GroupBroadcast => by_row(context, instruction, Intrinsic::BROADCAST),
        Op::SubgroupBallotKHR => in_subgroup(context, Intrinsic::BALLOT),
        Op::SubgroupFirstInvocationKHR => in_subgroup(context, Intrinsic::BROADCAST_FIRST),
        Op::SubgroupReadInvocationKHR => in_subgroup(context, Intrinsic::BROADCAST),
        Op::SubgroupAllKHR => in_subgroup(context, Intrinsic::VOTE_ALL),
        Op::SubgroupAnyKHR => in_subgroup(context, Intrinsic::VOTE_ANY),
        Op::SubgroupShuffleINTEL => in_subgroup(context, Intrinsic::SHUFFLE),
        Op::SubgroupShuffleXorINTEL => in_subgroup(context, Intrinsic::SHUFFLE_XOR),
        Op::SubgroupAllEqualKHR | Op::GroupNonUniformAllEqual => all_equal(context, instruction),
        Op::GroupNonUniformPartitionEXT => partition(context, instruction),
        Op::GroupNonUniformBallotBitCount => bit_count(context, instruction),
        Op::GroupNonUniformRotateKHR => rotate(context, instruction),
        op => {
            let (op, sort) = combiner(op)?;
            combine(context, instruction, op, sort)
        }
    })
}

fn combiner(op: Op) -> Option<(AluOp, Sort)> {
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupIAdd | Op::GroupIAddNonUniformAMD => (AluOp::Iadd, Sort::Integer),
        Op::GroupNonUniformFAdd | Op::GroupFAdd | Op::GroupFAddNonUniformAMD => (AluOp::Fadd, Sort::Float),
        Op::GroupNonUniformIMul | Op::GroupIMulKHR => (AluOp::Imul, Sort::Integer),
        Op::GroupNonUniformFMul | Op::GroupFMulKHR => (AluOp::Fmul, Sort::Float),
        Op::GroupNonUniformSMin | Op::GroupSMin | Op::GroupSMinNonUniformAMD => (AluOp::Imin, Sort::Integer),
        Op::GroupNonUniformUMin | Op::GroupUMin | Op::GroupUMinNonUniformAMD => (AluOp::Umin, Sort::Integer),
        Op::GroupNonUniformFMin | Op::GroupFMin | Op::GroupFMinNonUniformAMD => (AluOp::Fmin, Sort::Float),
        Op::GroupNonUniformSMax | Op::GroupSMax | Op::GroupSMaxNonUniformAMD => (AluOp::Imax, Sort::Integer),
        Op::GroupNonUniformUMax | Op::GroupUMax | Op::GroupUMaxNonUniformAMD => (AluOp::Umax, Sort::Integer),
        Op::GroupNonUniformFMax | Op::GroupFMax | Op::GroupFMaxNonUniformAMD => (AluOp::Fmax, Sort::Float),
        Op::GroupNonUniformBitwiseAnd | Op::GroupBitwiseAndKHR => (AluOp::Iand, Sort::Integer),
        Op::GroupNonUniformBitwiseOr | Op::GroupBitwiseOrKHR => (AluOp::Ior, Sort::Integer),
        Op::GroupNonUniformBitwiseXor | Op::GroupBitwiseXorKHR => (AluOp::Ixor, Sort::Integer),
        Op::GroupNonUniformLogicalAnd | Op::GroupLogicalAndKHR => (AluOp::Iand, Sort::Bool),
        Op::GroupNonUniformLogicalOr | Op::GroupLogicalOrKHR => (AluOp::Ior, Sort::Bool),
        Op::GroupNonUniformLogicalXor | Op::GroupLogicalXorKHR => (AluOp::Ixor, Sort::Bool),
        _ => return None,
    })
}

fn within(intrinsic: Intrinsic, scope: Scope) -> Attributes {
    Attributes::new(intrinsic).with(SCOPE, scope)
}

fn cluster_size(context: &Context<'_>, id: u32) -> Result<u32> {
    let size = literal(context, id)?;
    ensure!(size.is_power_of_two(), "the cluster size {size} is no power of two");
    Ok(size)
}

fn combine(context: &mut Context<'_>, instruction: &Instruction<'_>, op: AluOp, sort: Sort) -> Result<()> {
    expect_result(context, instruction, sort)?;
    let arguments = instruction.arguments();
    let (scope, group) = (scope(context, arguments[0])?, GroupOperation(arguments[1]));
    let Some(info) = group.info() else { return Err(invalid!("{group} is not a group operation")) };
    let is_partitioned = group.0 >= GroupOperation::PartitionedReduceEXT.0;
    if group == GroupOperation::ClusteredReduce || is_partitioned {
        context.require(info.requirements(), group)?;
    }
    let combining = |intrinsic| within(intrinsic, scope).with(OPERATION, op);
    let (intrinsic, cluster) = match (group, &arguments[3..]) {
        (GroupOperation::Reduce, []) => (Intrinsic::REDUCE, 0),
        (GroupOperation::InclusiveScan, []) => (Intrinsic::INCLUSIVE_SCAN, 0),
        (GroupOperation::ExclusiveScan, []) => (Intrinsic::EXCLUSIVE_SCAN, 0),
        (GroupOperation::ClusteredReduce, &[size]) => (Intrinsic::REDUCE, cluster_size(context, size)?),
        (_, &[part]) if is_partitioned => {
            let within_part = GroupOperation(group.0 - GroupOperation::PartitionedReduceEXT.0);
            let attributes = combining(Intrinsic::COMBINE_PART).with(GROUP, within_part);
            let operands = [arguments[2], part];
            return checked_intrinsic(context, instruction, Intrinsic::COMBINE_PART, &operands, &attributes);
        }
        _ => {
            return Err(invalid!(
                "only a clustered or partitioned operation has a last operand, and it must"
            ));
        }
    };
    let attributes = combining(intrinsic).with_if_listed(CLUSTER, cluster);
    checked_intrinsic(context, instruction, intrinsic, &arguments[2..3], &attributes)
}

/// The intrinsic that compares the number `id` rightly, and what to give it.
fn compared(
    context: &mut Context<'_>,
    id: u32,
    [by_bits, as_floats]: [Intrinsic; 2],
) -> Result<(Intrinsic, Source)> {
    let value = context.number(id)?;
    Ok(match value.ty.sort {
        Sort::Float => (as_floats, value.source),
        Sort::OtherFloat => (
            as_floats,
            context.convert(value.source, value.ty.scalar, Scalar::F32, Rounding::Unspecified, false)?,
        ),
        _ => (by_bits, value.source),
    })
}

fn partition(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let choices = [Intrinsic::PARTITION, Intrinsic::PARTITION_FLOAT];
    let (intrinsic, source) = compared(context, instruction.arguments()[0], choices)?;
    let ballot = context.builder.intrinsic(intrinsic, ValueType::number(32, 4), &[source], &[]);
    context.define(instruction, ballot)
}

fn all_equal(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (scope, value) = match *instruction.arguments() {
        [id, value] => (scope(context, id)?, value),
        ref arguments => (Scope::Subgroup, arguments[0]),
    };
    let (intrinsic, source) = compared(context, value, [Intrinsic::VOTE_EQUAL, Intrinsic::VOTE_FLOAT_EQUAL])?;
    let equal = context.builder.intrinsic(intrinsic, ValueType::BOOL, &[source], &within(intrinsic, scope));
    context.define(instruction, equal)
}

fn bit_count(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let arguments = instruction.arguments();
    let group = GroupOperation(arguments[1]);
    ensure!(group.0 <= GroupOperation::ExclusiveScan.0, "bits cannot be counted by {group}");
    let attributes = within(Intrinsic::BALLOT_COUNT, scope(context, arguments[0])?).with(GROUP, group);
    checked_intrinsic(context, instruction, Intrinsic::BALLOT_COUNT, &arguments[2..], &attributes)
}

fn rotate(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let arguments = instruction.arguments();
    let cluster = arguments.get(3).map_or(Ok(0), |&id| cluster_size(context, id))?;
    let attributes = within(Intrinsic::ROTATE, scope(context, arguments[0])?).with(CLUSTER, cluster);
    checked_intrinsic(context, instruction, Intrinsic::ROTATE, &arguments[1..3], &attributes)
}
