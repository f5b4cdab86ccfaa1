//! What only OpenCL kernels can do.

intrinsics! {
    family Kernel;

    /// Whether a generic pointer points into `space`.
    POINTS_INTO "points_into" (pointer: POINTER) [space] -> BOOL, SPECULATABLE, Operands;
    /// Starts to copy `count` pointees, which are `stride` apart on the side of global memory. Gives
    /// `event`, or a new one if that is null.
    ASYNC_COPY "async_copy" (target: POINTER, source: POINTER, count: INDEX, stride: INDEX, event: OPAQUE) [scope]
        -> OPAQUE, READS | WRITES | BARRIER | CONVERGENT, Uniform = GroupAsyncCopy;
    /// Waits for the copies of `count` events.
    WAIT_EVENTS "wait_events" (count: INDEX, events: POINTER) [scope]
        -> VOID, READS | WRITES | BARRIER | CONVERGENT, Uniform = GroupWaitEvents;
    /// A barrier for `count` subgroups of the workgroup.
    NAMED_BARRIER "named_barrier" (count: U32) [] -> OPAQUE, BARRIER | CONVERGENT, Uniform = NamedBarrierInitialize;
    /// Waits until as many subgroups as `barrier` is for have come to it.
    WAIT_NAMED_BARRIER "wait_named_barrier" (barrier: OPAQUE) [memory, semantics]
        -> VOID, BARRIER | CONVERGENT, Uniform;
    /// A sampler that the kernel itself describes.
    LITERAL_SAMPLER "literal_sampler" () [addressing, normalized, filter] -> OPAQUE, SPECULATABLE, Uniform;
    /// Prints its arguments by the string at `format`; 0 on success. `types` has a word for each
    /// argument: its scalar type, or `pointer`.
    PRINTF "printf" (format: POINTER, arguments: REST) [types] -> U32, READS | WRITES, Divergent;
}
