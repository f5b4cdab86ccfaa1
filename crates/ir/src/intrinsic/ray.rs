//! Ray tracing and ray queries.
//!
//! `OpTraceNV`, `OpTraceMotionNV` and `OpExecuteCallableNV` name their payload by its location; the
//! frontend finds the variable, so they are the same intrinsics as their successors. A query's
//! `committed` operand is a constant: 0 asks about the candidate, 1 about the committed hit.

intrinsics! {
    family Ray;

    /// Traces a ray, and runs the shaders for what it hits.
    TRACE_RAY "trace_ray"
        (scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32, miss_index: U32,
         origin: F32X3, near: F32, direction: F32X3, far: F32, payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = TraceRayKHR;
    /// Traces a ray at a moment of a scene that moves.
    TRACE_RAY_MOTION "trace_ray_motion"
        (scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32,
         miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32, time: F32,
         payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = TraceRayMotionNV;
    /// Runs a callable shader.
    EXECUTE_CALLABLE "execute_callable" (index: U32, data: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = ExecuteCallableKHR;
    /// Offers a hit, and says whether it was accepted. The any-hit shader may end the invocation.
    REPORT_INTERSECTION "report_intersection" (distance: F32, kind: U32) []
        -> BOOL, READS | WRITES | BARRIER | REGROUPS | TERMINATES, Divergent = ReportIntersectionKHR;
    /// Ends an any-hit shader and rejects the hit. Its block ends here, as unreachable.
    IGNORE_INTERSECTION "ignore_intersection" () [] -> VOID, BARRIER | TERMINATES, Uniform = IgnoreIntersectionKHR;
    /// Ends an any-hit shader, accepts the hit and stops the ray. Its block ends here, as unreachable.
    TERMINATE_RAY "terminate_ray" () [] -> VOID, BARRIER | TERMINATES, Uniform = TerminateRayKHR;
    /// `ignore_intersection` in the middle of a block.
    IGNORE_INTERSECTION_NV "ignore_intersection_nv" () []
        -> VOID, BARRIER | TERMINATES, Uniform = IgnoreIntersectionNV;
    /// `terminate_ray` in the middle of a block.
    TERMINATE_RAY_NV "terminate_ray_nv" () [] -> VOID, BARRIER | TERMINATES, Uniform = TerminateRayNV;
    /// The acceleration structure at an address, which is one 64-bit lane or two of 32 bits.
    SCENE_AT "scene_at" (address: INTEGER) [] -> OPAQUE, NONE, Operands = ConvertUToAccelerationStructureKHR;
    /// Ends a part of a split shader by tracing a ray, at a moment if one is given. The payload is at the offset
    /// `payload` of the stack. A `return` follows.
    TRACE_AND_SUSPEND "trace_and_suspend"
        (scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32, miss_index: U32,
         origin: F32X3, near: F32, direction: F32X3, far: F32, payload: U32, time: REST) [resume, payload_size]
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform;
    /// The same for a callable shader.
    CALL_AND_SUSPEND "call_and_suspend" (index: U32, data: U32) [resume, payload_size]
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform;
    /// Reads at `offset` bytes into the invocation's frame of the stack, which lasts from part to part.
    LOAD_STACK "load_stack" (offset: U32) [] -> NUMBER, READS, Divergent;
    /// Writes at `offset` bytes into that frame.
    STORE_STACK "store_stack" (offset: U32, value: NUMBER) [] -> VOID, WRITES | BARRIER, Uniform;

    /// Starts a ray query.
    QUERY_INITIALIZE "query_initialize"
        (query: POINTER, scene: OPAQUE, flags: U32, cull_mask: U32, origin: F32X3, near: F32,
         direction: F32X3, far: F32) []
        -> VOID, READS | WRITES, Uniform = RayQueryInitializeKHR;
    /// Goes on to the next candidate, and says whether there is one.
    QUERY_PROCEED "query_proceed" (query: POINTER) [] -> BOOL, READS | WRITES, Divergent = RayQueryProceedKHR;
    /// Ends the traversal.
    QUERY_TERMINATE "query_terminate" (query: POINTER) [] -> VOID, READS | WRITES, Uniform = RayQueryTerminateKHR;
    /// Commits a hit with the candidate box.
    QUERY_GENERATE "query_generate" (query: POINTER, distance: F32) []
        -> VOID, READS | WRITES, Uniform = RayQueryGenerateIntersectionKHR;
    /// Commits the candidate triangle.
    QUERY_CONFIRM "query_confirm" (query: POINTER) []
        -> VOID, READS | WRITES, Uniform = RayQueryConfirmIntersectionKHR;
    /// Where the ray starts to count.
    QUERY_NEAR "query_near" (query: POINTER) [] -> F32, READS, Divergent = RayQueryGetRayTMinKHR;
    /// The ray's flags.
    QUERY_FLAGS "query_flags" (query: POINTER) [] -> U32, READS, Divergent = RayQueryGetRayFlagsKHR;
    /// The ray's origin in the world.
    QUERY_WORLD_ORIGIN "query_world_origin" (query: POINTER) []
        -> F32X3, READS, Divergent = RayQueryGetWorldRayOriginKHR;
    /// The ray's direction in the world.
    QUERY_WORLD_DIRECTION "query_world_direction" (query: POINTER) []
        -> F32X3, READS, Divergent = RayQueryGetWorldRayDirectionKHR;
    /// Whether the candidate box is opaque.
    QUERY_BOX_OPAQUE "query_box_opaque" (query: POINTER) []
        -> BOOL, READS, Divergent = RayQueryGetIntersectionCandidateAABBOpaqueKHR;
    /// What kind of hit it is.
    QUERY_TYPE "query_type" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionTypeKHR;
    /// How far along the ray the hit is.
    QUERY_DISTANCE "query_distance" (query: POINTER, committed: U32) []
        -> F32, READS, Divergent = RayQueryGetIntersectionTKHR;
    /// The index that the application gave the instance.
    QUERY_CUSTOM_INDEX "query_custom_index" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionInstanceCustomIndexKHR;
    /// The index of the instance.
    QUERY_INSTANCE "query_instance" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionInstanceIdKHR;
    /// The instance's offset in the binding table.
    QUERY_TABLE_OFFSET "query_table_offset" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR;
    /// The index of the geometry.
    QUERY_GEOMETRY "query_geometry" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionGeometryIndexKHR;
    /// The index of the primitive.
    QUERY_PRIMITIVE "query_primitive" (query: POINTER, committed: U32) []
        -> U32, READS, Divergent = RayQueryGetIntersectionPrimitiveIndexKHR;
    /// Where in the triangle the hit is.
    QUERY_BARYCENTRICS "query_barycentrics" (query: POINTER, committed: U32) []
        -> F32X2, READS, Divergent = RayQueryGetIntersectionBarycentricsKHR;
    /// Whether the triangle faces the ray.
    QUERY_FRONT_FACE "query_front_face" (query: POINTER, committed: U32) []
        -> BOOL, READS, Divergent = RayQueryGetIntersectionFrontFaceKHR;
    /// The ray's origin in the object.
    QUERY_OBJECT_ORIGIN "query_object_origin" (query: POINTER, committed: U32) []
        -> F32X3, READS, Divergent = RayQueryGetIntersectionObjectRayOriginKHR;
    /// The ray's direction in the object.
    QUERY_OBJECT_DIRECTION "query_object_direction" (query: POINTER, committed: U32) []
        -> F32X3, READS, Divergent = RayQueryGetIntersectionObjectRayDirectionKHR;
    /// One of the four columns of the matrix from the object to the world.
    QUERY_OBJECT_TO_WORLD "query_object_to_world" (query: POINTER, committed: U32) [column]
        -> F32X3, READS, Divergent;
    /// One of the four columns of the matrix from the world to the object.
    QUERY_WORLD_TO_OBJECT "query_world_to_object" (query: POINTER, committed: U32) [column]
        -> F32X3, READS, Divergent;
    /// One of the three corners of the triangle.
    QUERY_VERTEX_POSITION "query_vertex_position" (query: POINTER, committed: U32) [vertex]
        -> F32X3, READS, Divergent;
}
