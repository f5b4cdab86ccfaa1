//! Operations across a subgroup or a quad. With a `scope` of `Workgroup` they are a kernel's
//! work-group functions.

intrinsics! {
    family Subgroup;

    /// True in the first active invocation.
    ELECT "elect" () [scope] -> BOOL, CONVERGENT, Divergent = GroupNonUniformElect;
    /// Whether `value` is true in every active invocation.
    VOTE_ALL "vote_all" (value: BOOL) [scope] -> BOOL, CONVERGENT, Uniform = GroupNonUniformAll;
    /// Whether `value` is true in any active invocation.
    VOTE_ANY "vote_any" (value: BOOL) [scope] -> BOOL, CONVERGENT, Uniform = GroupNonUniformAny;
    /// Whether `value` has the same bits in every active invocation.
    VOTE_EQUAL "vote_equal" (value: INTEGER) [scope] -> BOOL, CONVERGENT, Uniform;
    /// Whether `value` is an equal float in every active invocation.
    VOTE_FLOAT_EQUAL "vote_float_equal" (value: FLOAT) [scope] -> BOOL, CONVERGENT, Uniform;
    /// `value` in one invocation, which all name alike.
    BROADCAST "broadcast" (value: LIKE_RESULT, invocation: INTEGER) [scope]
        -> NUMBER, CONVERGENT, Uniform = GroupNonUniformBroadcast;
    /// `value` in the first active invocation.
    BROADCAST_FIRST "broadcast_first" (value: LIKE_RESULT) [scope]
        -> NUMBER, CONVERGENT, Uniform = GroupNonUniformBroadcastFirst;
    /// A bit for each active invocation in which `value` is true.
    BALLOT "ballot" (value: BOOL) [scope] -> U32X4, CONVERGENT, Uniform = GroupNonUniformBallot;
    /// This invocation's bit of a ballot.
    INVERSE_BALLOT "inverse_ballot" (ballot: U32X4) [scope]
        -> BOOL, CONVERGENT, Divergent = GroupNonUniformInverseBallot;
    /// One bit of a ballot.
    BALLOT_BIT "ballot_bit" (ballot: U32X4, invocation: INDEX) [scope]
        -> BOOL, PLACED, Operands = GroupNonUniformBallotBitExtract;
    /// How many bits of a ballot are set: all, or those up to or below this invocation's.
    BALLOT_COUNT "ballot_count" (ballot: U32X4) [scope, group] -> INDEX, PLACED, Divergent;
    /// The lowest set bit of a ballot.
    BALLOT_FIND_LSB "ballot_find_lsb" (ballot: U32X4) [scope]
        -> INDEX, PLACED, Operands = GroupNonUniformBallotFindLSB;
    /// The highest set bit of a ballot.
    BALLOT_FIND_MSB "ballot_find_msb" (ballot: U32X4) [scope]
        -> INDEX, PLACED, Operands = GroupNonUniformBallotFindMSB;
    /// `value` in another invocation.
    SHUFFLE "shuffle" (value: LIKE_RESULT, invocation: INDEX) [scope]
        -> NUMBER, CONVERGENT, Operands = GroupNonUniformShuffle;
    /// `value` in the invocation whose index differs in the bits of `mask`.
    SHUFFLE_XOR "shuffle_xor" (value: LIKE_RESULT, mask: INDEX) [scope]
        -> NUMBER, CONVERGENT, Operands = GroupNonUniformShuffleXor;
    /// `value` in the invocation `delta` below.
    SHUFFLE_UP "shuffle_up" (value: LIKE_RESULT, delta: INDEX) [scope]
        -> NUMBER, CONVERGENT, Divergent = GroupNonUniformShuffleUp;
    /// `value` in the invocation `delta` above.
    SHUFFLE_DOWN "shuffle_down" (value: LIKE_RESULT, delta: INDEX) [scope]
        -> NUMBER, CONVERGENT, Divergent = GroupNonUniformShuffleDown;
    /// `value` in the invocation `delta` above, wrapping around in a cluster; 0 is the subgroup.
    ROTATE "rotate" (value: LIKE_RESULT, delta: INDEX) [scope, cluster] -> NUMBER, CONVERGENT, Operands;
    /// Combines `value` over the active invocations of a cluster; 0 is the whole scope.
    REDUCE "reduce" (value: LIKE_RESULT) [scope, operation, cluster] -> NUMBER, CONVERGENT, Divergent;
    /// Combines `value` over the active invocations up to this one.
    INCLUSIVE_SCAN "inclusive_scan" (value: LIKE_RESULT) [scope, operation] -> NUMBER, CONVERGENT, Divergent;
    /// Combines `value` over the active invocations below this one.
    EXCLUSIVE_SCAN "exclusive_scan" (value: LIKE_RESULT) [scope, operation] -> NUMBER, CONVERGENT, Divergent;
    /// A ballot of the active invocations in which `value` has the same bits as in this one.
    PARTITION "partition" (value: INTEGER) [] -> U32X4, CONVERGENT, Divergent = GroupNonUniformPartitionEXT;
    /// A ballot of this invocation and the active ones in which `value` is an equal float.
    PARTITION_FLOAT "partition_float" (value: FLOAT) [] -> U32X4, CONVERGENT, Divergent;
    /// Combines `value` over the active invocations of `part`, a ballot on which they agree: all,
    /// or those up to or below this one.
    COMBINE_PART "combine_part" (value: LIKE_RESULT, part: U32X4) [scope, operation, group]
        -> NUMBER, CONVERGENT, Divergent;
    /// `value` in one invocation of the quad.
    QUAD_BROADCAST "quad_broadcast" (value: LIKE_RESULT, index: INDEX) [scope]
        -> NUMBER, CONVERGENT, Operands = GroupNonUniformQuadBroadcast;
    /// `value` in the horizontal (0), vertical (1) or diagonal (2) neighbour.
    QUAD_SWAP "quad_swap" (value: LIKE_RESULT, direction: INDEX) [scope]
        -> NUMBER, CONVERGENT, Operands = GroupNonUniformQuadSwap;
    /// Whether `value` is true in the whole quad.
    QUAD_ALL "quad_all" (value: BOOL) [] -> BOOL, CONVERGENT, Operands = GroupNonUniformQuadAllKHR;
    /// Whether `value` is true anywhere in the quad.
    QUAD_ANY "quad_any" (value: BOOL) [] -> BOOL, CONVERGENT, Operands = GroupNonUniformQuadAnyKHR;
    /// `value` in the invocation of the quad that this invocation's lane of the constant `offsets`
    /// names; 0 if that one is inactive.
    QUAD_SWIZZLE "quad_swizzle" (value: LIKE_RESULT, offsets: U32X4) [] -> NUMBER, CONVERGENT, Divergent;
    /// `value` in invocation `(i & masks.x | masks.y) ^ masks.z` of each 32, by constant masks; 0 if
    /// that one is inactive.
    MASKED_SWIZZLE "masked_swizzle" (value: LIKE_RESULT, masks: U32X3) [] -> NUMBER, CONVERGENT, Divergent;
    /// `written` in the invocation named, and `value` in all others.
    WRITE_INVOCATION "write_invocation" (value: LIKE_RESULT, written: LIKE_RESULT, invocation: U32) []
        -> NUMBER, CONVERGENT, Divergent;
    /// How many bits of `mask` are set below this invocation's.
    COUNT_BELOW "count_below" (mask: INDEX) [] -> U32, PLACED, Divergent;
    /// `value` in the invocation `delta` above; past the subgroup's end, `next` from its start.
    SHUFFLE_DOWN_ACROSS "shuffle_down_across" (value: LIKE_RESULT, next: LIKE_RESULT, delta: U32) []
        -> NUMBER, CONVERGENT, Divergent = SubgroupShuffleDownINTEL;
    /// `value` in the invocation `delta` below; past the subgroup's start, `previous` from its end.
    SHUFFLE_UP_ACROSS "shuffle_up_across" (previous: LIKE_RESULT, value: LIKE_RESULT, delta: U32) []
        -> NUMBER, CONVERGENT, Divergent = SubgroupShuffleUpINTEL;
    /// Reads consecutive numbers from `pointer` on, one for each invocation, for each lane in turn.
    BLOCK_READ "block_read" (pointer: POINTER) []
        -> INTEGER, READS | BARRIER | CONVERGENT, Divergent = SubgroupBlockReadINTEL;
    /// Writes what `block_read` would read.
    BLOCK_WRITE "block_write" (pointer: POINTER, value: INTEGER) []
        -> VOID, WRITES | BARRIER | CONVERGENT, Uniform = SubgroupBlockWriteINTEL;
    /// The first half of a `control_barrier`, which does not wait.
    BARRIER_ARRIVE "barrier_arrive" () [execution, memory, semantics]
        -> VOID, BARRIER | CONVERGENT, Uniform = ControlBarrierArriveINTEL;
    /// The second half: waits until all have arrived.
    BARRIER_WAIT "barrier_wait" () [execution, memory, semantics]
        -> VOID, BARRIER | CONVERGENT, Uniform = ControlBarrierWaitINTEL;
}
