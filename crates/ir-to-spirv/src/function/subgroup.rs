//! Subgroup operations, in the core form or in that of the older extension which the source used.

use nacre_ir::{AluOp, Intrinsic, Value};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{AmdShaderBallot, Capability, GroupOperation, Op, Version};

use super::Emitter;
use super::value::Held;
use crate::number::Class;
use crate::output::Words;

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

impl Emitter<'_, '_> {
    /// Writes the subgroup operations that the intrinsic's table does not name an instruction for.
    pub(super) fn subgroup(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Held> {
        use Intrinsic as I;
        let (body, attributes) = (self.body, self.body.attributes(value));
        let only = |older, core| self.out.has(older) && !self.out.has(core);
        let old_vote = only(Capability::SubgroupVoteKHR, Capability::GroupNonUniformVote);
        let old_ballot = only(Capability::SubgroupBallotKHR, Capability::GroupNonUniformBallot);
        let group_vote = only(Capability::Groups, Capability::GroupNonUniformVote) && !old_vote;
        let group_ballot = only(Capability::Groups, Capability::GroupNonUniformBallot) && !old_ballot;
        // Before 1.5 the core broadcast takes only a constant.
        let old_broadcast = intrinsic == I::BROADCAST
            && self.out.has(Capability::SubgroupBallotKHR)
            && (old_ballot
                || self.out.source.version < Version::V1_5
                    && body.constant(body.operand(value, 1)).is_none());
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
            I::REDUCE if attributes[2] != 0 => return self.combine(value, GroupOperation::ClusteredReduce),
            I::REDUCE => return self.combine(value, GroupOperation::Reduce),
            I::INCLUSIVE_SCAN => return self.combine(value, GroupOperation::InclusiveScan),
            I::EXCLUSIVE_SCAN => return self.combine(value, GroupOperation::ExclusiveScan),
            I::PARTITION_FLOAT => (Op::GroupNonUniformPartitionEXT, false),
            I::COMBINE_PART => {
                return self
                    .combine(value, GroupOperation(GroupOperation::PartitionedReduceEXT.0 + attributes[2]));
            }
            I::QUAD_SWIZZLE => {
                return Some(self.amd(value, intrinsic, AmdShaderBallot::SwizzleInvocationsAMD));
            }
            I::MASKED_SWIZZLE => {
                return Some(self.amd(value, intrinsic, AmdShaderBallot::SwizzleInvocationsMaskedAMD));
            }
            I::WRITE_INVOCATION => {
                return Some(self.amd(value, intrinsic, AmdShaderBallot::WriteInvocationAMD));
            }
            I::COUNT_BELOW => return Some(self.amd(value, intrinsic, AmdShaderBallot::MbcntAMD)),
            _ => return None,
        };
        let mut operands = Words::new();
        operands.extend(has_scope.then(|| self.out.word(attributes[0])));
        operands.extend((intrinsic == I::BALLOT_COUNT).then(|| attributes[1]));
        operands.extend(self.typed_operands(value, intrinsic));
        operands.extend((intrinsic == I::ROTATE && attributes[1] != 0).then(|| self.out.word(attributes[1])));
        Some(self.with_operands(value, intrinsic, op, &operands))
    }

    fn combine(&mut self, value: Value, group: GroupOperation) -> Option<Held> {
        let attributes = self.body.attributes(value);
        let operation = AluOp::ALL[attributes[1] as usize];
        let (core, older) = combining(operation, self.body.ty(value).bits() == 1)?;
        let is_clustered = group == GroupOperation::ClusteredReduce;
        let only_older =
            self.out.has(Capability::Groups) && !self.out.has(Capability::GroupNonUniformArithmetic);
        let part = self.body.operands(value).get(1).map(|part| part.value);
        let op = older.filter(|_| only_older && !is_clustered && part.is_none()).unwrap_or(core);
        let class = match operation.info().output().base() {
            BaseType::Float => Class::Float,
            _ if matches!(operation, AluOp::Umin | AluOp::Umax) => Class::Uint,
            _ if matches!(operation, AluOp::Imin | AluOp::Imax)
                || self.classes[value.index()] == Class::Int =>
            {
                Class::Int
            }
            _ => Class::Uint,
        };
        let mut operands = Words::from_slice(&[
            self.out.word(attributes[0]),
            group.0,
            self.number_as(self.body.operand(value, 0), class),
        ]);
        operands.extend(is_clustered.then(|| self.out.word(attributes[2])));
        operands.extend(part.map(|part| self.number_as(part, Class::Uint)));
        Some(Held::Number(self.out.result(op, self.shape(value, class), &operands)))
    }

    fn amd(&mut self, value: Value, intrinsic: Intrinsic, instruction: AmdShaderBallot) -> Held {
        let operands = self.typed_operands(value, intrinsic);
        let class =
            if intrinsic == Intrinsic::COUNT_BELOW { Class::Uint } else { self.classes[value.index()] };
        let carrier = self.out.carrier(self.body.ty(value), class);
        carrier.holding(self.out.extended("SPV_AMD_shader_ballot", instruction.0, carrier.ty, &operands))
    }
}
