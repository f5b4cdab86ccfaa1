//! What particular graphics stages can do.

intrinsics! {
    family Stage;

    /// The derivative in x.
    DDX "ddx" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdx;
    /// The derivative in y.
    DDY "ddy" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdy;
    /// The derivative in x, within the fragment's own row.
    DDX_FINE "ddx_fine" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdxFine;
    /// The derivative in y, within the fragment's own column.
    DDY_FINE "ddy_fine" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdyFine;
    /// The derivative in x, the same for a whole quad.
    DDX_COARSE "ddx_coarse" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdxCoarse;
    /// The derivative in y, the same for a whole quad.
    DDY_COARSE "ddy_coarse" (value: LIKE_RESULT) [] -> FLOAT, CONVERGENT, Operands = DPdyCoarse;
    /// An input at the centroid of the covered samples.
    INTERPOLATE_AT_CENTROID "interpolate_at_centroid" (input: POINTER) [] -> FLOAT, NONE, Divergent;
    /// An input at a sample.
    INTERPOLATE_AT_SAMPLE "interpolate_at_sample" (input: POINTER, sample: INDEX) [] -> FLOAT, NONE, Divergent;
    /// An input at an offset from the pixel's centre.
    INTERPOLATE_AT_OFFSET "interpolate_at_offset" (input: POINTER, offset: FLOAT) [] -> FLOAT, CONVERGENT, Divergent;
    /// An input as one vertex of the primitive gave it.
    INTERPOLATE_AT_VERTEX "interpolate_at_vertex" (input: POINTER, vertex: INDEX) [] -> NUMBER, NONE, Divergent;
    /// Discards the fragment, by ending the invocation or by making it a helper. Its block ends
    /// here, as unreachable.
    KILL "kill" () [] -> VOID, TERMINATES, Uniform = Kill;
    /// Ends the invocation and discards the fragment. Its block ends here, as unreachable.
    TERMINATE "terminate" () [] -> VOID, TERMINATES, Uniform = TerminateInvocation;
    /// Makes the invocation a helper.
    DEMOTE "demote" () [] -> VOID, TERMINATES | WRITES, Uniform = DemoteToHelperInvocation;
    /// Whether the invocation is a helper now.
    IS_HELPER "is_helper" () [] -> BOOL, READS, Divergent = IsHelperInvocationEXT;
    /// Starts the fragment's critical section.
    BEGIN_INTERLOCK "begin_interlock" () [] -> VOID, BARRIER | CONVERGENT, Uniform = BeginInvocationInterlockEXT;
    /// Ends the fragment's critical section.
    END_INTERLOCK "end_interlock" () [] -> VOID, BARRIER | CONVERGENT, Uniform = EndInvocationInterlockEXT;
    /// Emits the outputs as a vertex, and leaves them undefined.
    EMIT_VERTEX "emit_vertex" () [stream] -> VOID, BARRIER, Uniform;
    /// Ends a strip.
    END_PRIMITIVE "end_primitive" () [stream] -> VOID, WRITES, Uniform;
    /// Says how many vertices and primitives a mesh has.
    SET_MESH_OUTPUTS "set_mesh_outputs" (vertices: U32, primitives: U32) []
        -> VOID, BARRIER | CONVERGENT, Uniform = SetMeshOutputsEXT;
    /// Ends a task shader and launches mesh workgroups, with a pointer to the payload if there is
    /// one. Its block ends here, as unreachable.
    EMIT_MESH_TASKS "emit_mesh_tasks" (x: U32, y: U32, z: U32, payload: REST) []
        -> VOID, BARRIER | CONVERGENT | TERMINATES, Uniform = EmitMeshTasksEXT;
    /// Writes four 8-bit primitive indices of a mesh.
    WRITE_PACKED_INDICES "write_packed_indices" (offset: U32, indices: U32) []
        -> VOID, BARRIER, Uniform = WritePackedPrimitiveIndices4x8NV;
    /// The time, by the clock of `scope`.
    CLOCK "clock" () [scope] -> INTEGER, READS | WRITES, Divergent = ReadClockKHR;
    /// Prints its operands by `format`. `types` has a word for each, naming its scalar type.
    DEBUG_PRINTF "debug_printf" (arguments: REST) [format, types] -> VOID, WRITES, Uniform;
    /// Stops the device, and hands the application a message, laid out as its type says. Its block
    /// ends here, as unreachable.
    ABORT "abort" (message: POINTER) [] -> VOID, READS | BARRIER | TERMINATES, Uniform;
    /// The colour in an attachment at this fragment, of a sample if one is given.
    READ_TILE_COLOR "read_tile_color" (attachment: OPAQUE, sample: REST) []
        -> NUMBER, READS, Divergent = ColorAttachmentReadEXT;
    /// The depth at this fragment, of a sample if one is given.
    READ_TILE_DEPTH "read_tile_depth" (sample: REST) [] -> F32, READS, Divergent = DepthAttachmentReadEXT;
    /// The stencil value at this fragment, of a sample if one is given.
    READ_TILE_STENCIL "read_tile_stencil" (sample: REST) [] -> U32, READS, Divergent = StencilAttachmentReadEXT;
    /// The texels around `coordinate`, weighted by those of another sampled image.
    SAMPLE_WEIGHTED "sample_weighted" (image: OPAQUE, coordinate: F32X2, weights: OPAQUE) []
        -> FLOAT, NONE, Operands = ImageSampleWeightedQCOM;
    /// The mean of the texels in a box around `coordinate`.
    BOX_FILTER "box_filter" (image: OPAQUE, coordinate: F32X2, size: F32X2) []
        -> FLOAT, NONE, Operands = ImageBoxFilterQCOM;
    /// The sum of the squared differences between two blocks of texels.
    MATCH_SQUARED "match_squared"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchSSDQCOM;
    /// The sum of the absolute differences between two blocks of texels.
    MATCH_ABSOLUTE "match_absolute"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchSADQCOM;
    /// The least or greatest `match_squared` in the window of the target's sampler.
    MATCH_WINDOW_SQUARED "match_window_squared"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchWindowSSDQCOM;
    /// The least or greatest `match_absolute` in the window of the target's sampler.
    MATCH_WINDOW_ABSOLUTE "match_window_absolute"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchWindowSADQCOM;
    /// `match_squared` of one component, at four target corners side by side.
    MATCH_GATHER_SQUARED "match_gather_squared"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchGatherSSDQCOM;
    /// `match_absolute` of one component, at four target corners side by side.
    MATCH_GATHER_ABSOLUTE "match_gather_absolute"
        (target: OPAQUE, target_corner: U32X2, reference: OPAQUE, reference_corner: U32X2, size: U32X2) []
        -> FLOAT, NONE, Operands = ImageBlockMatchGatherSADQCOM;
    /// `value`, or if that is undefined, one value that every use sees.
    FREEZE "freeze" (value: LIKE_RESULT) [] -> NUMBER, NONE, Divergent = FreezeKHR;
    /// `value`, hidden from rewrites that would combine what computes it with what uses it.
    ARITHMETIC_FENCE "arithmetic_fence" (value: LIKE_RESULT) [] -> FLOAT, NONE, Operands = ArithmeticFenceEXT;
}
