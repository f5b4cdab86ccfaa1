//! Ray tracing and ray queries.

intrinsics! {
    family Ray;

    /// Traces a ray, and runs the shaders for what it hits.
    TRACE_RAY "trace_ray"
        (scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32, miss_index: U32,
         origin: F32X3, near: F32, direction: F32X3, far: F32, payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER, Uniform = TraceRayKHR;
}
