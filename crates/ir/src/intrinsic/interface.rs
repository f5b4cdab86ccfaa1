//! What lowering leaves in place of inputs and outputs.
//!
//! An input or output is `slot` locations past `location`, from the 32-bit `component` on. A
//! `vertex` operand is present where the variable has an element for each vertex or primitive.
//!
//! The attributes after a `;` are 0 unless a target asks for its interface to be marked, or its distances merged.

intrinsics! {
    family Interface;

    /// The whole value of a built-in input that is a scalar or a vector, and is not volatile.
    LOAD_SYSTEM_VALUE "load_system_value" () [built_in] -> NUMBER, SPECULATABLE, Divergent;
    /// Any other built-in input, from its scalar `element` on.
    LOAD_BUILT_IN_INPUT "load_built_in_input" (element: U32, vertex: REST)
        [access, built_in; patch, per_primitive, merged, clips]
        -> NUMBER, READS, Divergent;
    /// What a built-in output holds, from its scalar `element` on.
    LOAD_BUILT_IN_OUTPUT "load_built_in_output" (element: U32, vertex: REST)
        [built_in; patch, per_primitive, stream, merged, clips] -> NUMBER, READS, Divergent;
    /// Writes a built-in output, from its scalar `element` on.
    STORE_BUILT_IN_OUTPUT "store_built_in_output" (value: NUMBER, element: U32, vertex: REST)
        [built_in; patch, per_primitive, stream, merged, clips] -> VOID, WRITES, Uniform;
    /// An input that is not interpolated.
    LOAD_INPUT "load_input" (slot: U32, vertex: REST) [location, component; mask, patch, per_primitive, flat]
        -> NUMBER, NONE, Divergent;
    /// A fragment's input, interpolated with the weights from a `barycentric_*`.
    LOAD_INTERPOLATED_INPUT "load_interpolated_input" (slot: U32, weights: F32X2) [location, component; mask]
        -> NUMBER, NONE, Divergent;
    /// What an output holds. `index` is that of dual-source blending.
    LOAD_OUTPUT "load_output" (slot: U32, vertex: REST)
        [location, component, index; mask, patch, per_primitive, flat, stream] -> NUMBER, READS, Divergent;
    /// Writes an output.
    STORE_OUTPUT "store_output" (value: NUMBER, slot: U32, vertex: REST)
        [location, component, index; mask, patch, per_primitive, flat, stream] -> VOID, WRITES, Uniform;
    /// The weights at the pixel's centre; corrected for perspective if `perspective` is 1.
    BARYCENTRIC_PIXEL "barycentric_pixel" () [perspective] -> F32X2, SPECULATABLE, Divergent;
    /// The weights at the centroid of the covered samples.
    BARYCENTRIC_CENTROID "barycentric_centroid" () [perspective] -> F32X2, SPECULATABLE, Divergent;
    /// The weights at the sample that is being shaded.
    BARYCENTRIC_SAMPLE "barycentric_sample" () [perspective] -> F32X2, SPECULATABLE, Divergent;
    /// The weights at any sample.
    BARYCENTRIC_AT_SAMPLE "barycentric_at_sample" (sample: INDEX) [perspective] -> F32X2, NONE, Divergent;
    /// The weights at an offset from the pixel's centre.
    BARYCENTRIC_AT_OFFSET "barycentric_at_offset" (offset: FLOAT) [perspective] -> F32X2, CONVERGENT, Divergent;
}
