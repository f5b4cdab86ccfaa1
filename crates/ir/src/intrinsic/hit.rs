//! Hit objects, which hold what a ray has hit until its shader is run, and reordering by them.
//!
//! Reordering sorts invocations by the low `bits` bits of `hint`; with no bits there is no hint.

intrinsics! {
    family Hit;

    /// Traces a ray, and records what it hits.
    HIT_TRACE "hit_trace"
        (hit: POINTER, scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32,
         miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32, payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = HitObjectTraceRayEXT;
    /// `hit_trace` at a moment of a scene that moves.
    HIT_TRACE_MOTION "hit_trace_motion"
        (hit: POINTER, scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32,
         miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32, time: F32,
         payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = HitObjectTraceRayMotionEXT;
    /// Runs the closest-hit or miss shader.
    HIT_EXECUTE "hit_execute" (hit: POINTER, payload: POINTER) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS, Uniform = HitObjectExecuteShaderEXT;
    /// Lets the device regroup invocations by a hint.
    REORDER "reorder" (hint: U32, bits: U32) []
        -> VOID, BARRIER | REGROUPS | CONVERGENT, Uniform = ReorderThreadWithHintEXT;
    /// Lets the device regroup invocations by what they have hit, and by a hint.
    HIT_REORDER "hit_reorder" (hit: POINTER, hint: U32, bits: U32) []
        -> VOID, READS | BARRIER | REGROUPS | CONVERGENT, Uniform = ReorderThreadWithHitObjectEXT;
    /// `hit_reorder`, and then `hit_execute`.
    HIT_REORDER_EXECUTE "hit_reorder_execute" (hit: POINTER, payload: POINTER, hint: U32, bits: U32) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS | CONVERGENT, Uniform = HitObjectReorderExecuteShaderEXT;
    /// `hit_trace`, and then `hit_reorder_execute`.
    HIT_TRACE_EXECUTE "hit_trace_execute"
        (hit: POINTER, scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32,
         miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32, payload: POINTER,
         hint: U32, bits: U32) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS | CONVERGENT, Uniform = HitObjectTraceReorderExecuteEXT;
    /// `hit_trace_motion`, and then `hit_reorder_execute`.
    HIT_TRACE_MOTION_EXECUTE "hit_trace_motion_execute"
        (hit: POINTER, scene: OPAQUE, flags: U32, cull_mask: U32, table_offset: U32, table_stride: U32,
         miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32, time: F32,
         payload: POINTER, hint: U32, bits: U32) []
        -> VOID, READS | WRITES | BARRIER | REGROUPS | CONVERGENT, Uniform = HitObjectTraceMotionReorderExecuteEXT;
    /// Records the committed hit of a ray query. A last operand gives its hit kind.
    HIT_RECORD_QUERY "hit_record_query" (hit: POINTER, query: POINTER, table_index: U32, attributes: POINTER, kind: REST) []
        -> VOID, READS | WRITES, Uniform = HitObjectRecordFromQueryEXT;
    /// Records a miss.
    HIT_RECORD_MISS "hit_record_miss"
        (hit: POINTER, flags: U32, miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32) []
        -> VOID, WRITES, Uniform = HitObjectRecordMissEXT;
    /// Records a miss at a moment of a scene that moves.
    HIT_RECORD_MISS_MOTION "hit_record_miss_motion"
        (hit: POINTER, flags: U32, miss_index: U32, origin: F32X3, near: F32, direction: F32X3, far: F32,
         time: F32) []
        -> VOID, WRITES, Uniform = HitObjectRecordMissMotionEXT;
    /// Records neither a hit nor a miss.
    HIT_RECORD_EMPTY "hit_record_empty" (hit: POINTER) [] -> VOID, WRITES, Uniform = HitObjectRecordEmptyEXT;
    /// Chooses another record of the binding table.
    HIT_SET_TABLE_INDEX "hit_set_table_index" (hit: POINTER, table_index: U32) []
        -> VOID, READS | WRITES, Uniform = HitObjectSetShaderBindingTableRecordIndexEXT;
    /// Copies the attributes of the hit to `attributes`.
    HIT_ATTRIBUTES "hit_attributes" (hit: POINTER, attributes: POINTER) []
        -> VOID, READS | WRITES, Uniform = HitObjectGetAttributesEXT;
    /// Whether it holds neither a hit nor a miss.
    HIT_IS_EMPTY "hit_is_empty" (hit: POINTER) [] -> BOOL, READS, Divergent = HitObjectIsEmptyEXT;
    /// Whether it holds a hit.
    HIT_IS_HIT "hit_is_hit" (hit: POINTER) [] -> BOOL, READS, Divergent = HitObjectIsHitEXT;
    /// Whether it holds a miss.
    HIT_IS_MISS "hit_is_miss" (hit: POINTER) [] -> BOOL, READS, Divergent = HitObjectIsMissEXT;
    /// The ray's flags.
    HIT_FLAGS "hit_flags" (hit: POINTER) [] -> U32, READS, Divergent = HitObjectGetRayFlagsEXT;
    /// Where the ray starts to count.
    HIT_NEAR "hit_near" (hit: POINTER) [] -> F32, READS, Divergent = HitObjectGetRayTMinEXT;
    /// How far along the ray the hit is, or where the ray ends.
    HIT_FAR "hit_far" (hit: POINTER) [] -> F32, READS, Divergent = HitObjectGetRayTMaxEXT;
    /// The ray's moment in a scene that moves.
    HIT_TIME "hit_time" (hit: POINTER) [] -> F32, READS, Divergent = HitObjectGetCurrentTimeEXT;
    /// The ray's origin in the world.
    HIT_WORLD_ORIGIN "hit_world_origin" (hit: POINTER) []
        -> F32X3, READS, Divergent = HitObjectGetWorldRayOriginEXT;
    /// The ray's direction in the world.
    HIT_WORLD_DIRECTION "hit_world_direction" (hit: POINTER) []
        -> F32X3, READS, Divergent = HitObjectGetWorldRayDirectionEXT;
    /// The ray's origin in the object.
    HIT_OBJECT_ORIGIN "hit_object_origin" (hit: POINTER) []
        -> F32X3, READS, Divergent = HitObjectGetObjectRayOriginEXT;
    /// The ray's direction in the object.
    HIT_OBJECT_DIRECTION "hit_object_direction" (hit: POINTER) []
        -> F32X3, READS, Divergent = HitObjectGetObjectRayDirectionEXT;
    /// The kind that the hit was reported with.
    HIT_KIND "hit_kind" (hit: POINTER) [] -> U32, READS, Divergent = HitObjectGetHitKindEXT;
    /// The index that the application gave the instance.
    HIT_CUSTOM_INDEX "hit_custom_index" (hit: POINTER) []
        -> U32, READS, Divergent = HitObjectGetInstanceCustomIndexEXT;
    /// The index of the instance.
    HIT_INSTANCE "hit_instance" (hit: POINTER) [] -> U32, READS, Divergent = HitObjectGetInstanceIdEXT;
    /// The index of the geometry.
    HIT_GEOMETRY "hit_geometry" (hit: POINTER) [] -> U32, READS, Divergent = HitObjectGetGeometryIndexEXT;
    /// The index of the primitive.
    HIT_PRIMITIVE "hit_primitive" (hit: POINTER) [] -> U32, READS, Divergent = HitObjectGetPrimitiveIndexEXT;
    /// The index of its record in the binding table.
    HIT_TABLE_INDEX "hit_table_index" (hit: POINTER) []
        -> U32, READS, Divergent = HitObjectGetShaderBindingTableRecordIndexEXT;
    /// The address of that record's data, low word first.
    HIT_RECORD_ADDRESS "hit_record_address" (hit: POINTER) []
        -> U32X2, READS, Divergent = HitObjectGetShaderRecordBufferHandleEXT;
    /// One of the four columns of the matrix from the object to the world.
    HIT_OBJECT_TO_WORLD "hit_object_to_world" (hit: POINTER) [column] -> F32X3, READS, Divergent;
    /// One of the four columns of the matrix from the world to the object.
    HIT_WORLD_TO_OBJECT "hit_world_to_object" (hit: POINTER) [column] -> F32X3, READS, Divergent;
    /// One of the three corners of the triangle.
    HIT_VERTEX_POSITION "hit_vertex_position" (hit: POINTER) [vertex] -> F32X3, READS, Divergent;
}
