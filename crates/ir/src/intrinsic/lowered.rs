//! What lowering passes leave in place of derefs and variables.
//!
//! Memory is reached in three ways, each with a load, a store and two atomics whose last operands
//! and whose attributes are those of the forms that take a pointer:
//!
//! - `*_offset`: a variable and a byte offset into it. The variable's space says whether this is
//!   shared memory, scratch, push constants or constant data, and its type gives the size.
//! - `*_buffer`: a buffer's descriptor and a byte offset.
//! - `*_global`: an address.
//!
//! Lanes are consecutive and little-endian, and never booleans. `alignment` is a power of two that
//! divides the byte offset or address. The stores that name no variable are `BARRIER`, because a
//! pointer that is left may reach the same memory.
//!
//! An input or output is `slot` locations past `location`, from the 32-bit `component` on. A
//! `vertex` operand is present where the variable has an element for each vertex or primitive.

intrinsics! {
    family Lowered;

    /// Reads at `offset` bytes into the variable `base`.
    LOAD_OFFSET "load_offset" (base: POINTER, offset: U32) [access, alignment, scope] -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes into the variable `base`.
    STORE_OFFSET "store_offset" (base: POINTER, offset: U32, value: NUMBER) [access, alignment, scope]
        -> VOID, READS | WRITES, Uniform;
    /// `atomic` at `offset` bytes into the variable `base`.
    ATOMIC_OFFSET "atomic_offset" (base: POINTER, offset: U32, value: LIKE_RESULT) [scope, semantics, operation]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes into the variable `base`.
    COMPARE_EXCHANGE_OFFSET "compare_exchange_offset"
        (base: POINTER, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// A number that stands for the buffer whose start `buffer` points to: a variable, an element
    /// of an array of buffers, or a `buffer_pointer`. A driver chooses the number.
    BUFFER_DESCRIPTOR "buffer_descriptor" (buffer: POINTER) [] -> U32, SPECULATABLE, Operands;
    /// A pointer to the start of a buffer, for an instruction that has no lowered form.
    BUFFER_START "buffer_start" (descriptor: U32) [] -> POINTER, SPECULATABLE, Operands;
    /// The size of a buffer in bytes.
    BUFFER_SIZE "buffer_size" (descriptor: U32) [] -> U32, NONE, Operands;
    /// The address of a buffer's start.
    BUFFER_ADDRESS "buffer_address" (descriptor: U32) [] -> U64, NONE, Operands;
    /// Reads at `offset` bytes into a buffer. A uniform buffer's access is `read_only`.
    LOAD_BUFFER "load_buffer" (descriptor: U32, offset: U32) [access, alignment, scope, space]
        -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes into a storage buffer.
    STORE_BUFFER "store_buffer" (descriptor: U32, offset: U32, value: NUMBER) [access, alignment, scope]
        -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at `offset` bytes into a storage buffer.
    ATOMIC_BUFFER "atomic_buffer" (descriptor: U32, offset: U32, value: LIKE_RESULT) [scope, semantics, operation]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes into a storage buffer.
    COMPARE_EXCHANGE_BUFFER "compare_exchange_buffer"
        (descriptor: U32, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// Reads at an address.
    LOAD_GLOBAL "load_global" (address: INDEX) [access, alignment, scope] -> NUMBER, READS, Operands;
    /// Writes at an address.
    STORE_GLOBAL "store_global" (address: INDEX, value: NUMBER) [access, alignment, scope]
        -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at an address.
    ATOMIC_GLOBAL "atomic_global" (address: INDEX, value: LIKE_RESULT) [scope, semantics, operation]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at an address.
    COMPARE_EXCHANGE_GLOBAL "compare_exchange_global" (address: INDEX, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// The whole value of a built-in input that is a scalar or a vector, and is not volatile.
    LOAD_SYSTEM_VALUE "load_system_value" () [built_in] -> NUMBER, SPECULATABLE, Divergent;
    /// Any other built-in input, from its scalar `element` on.
    LOAD_BUILT_IN_INPUT "load_built_in_input" (element: U32, vertex: REST) [access, built_in]
        -> NUMBER, READS, Divergent;
    /// What a built-in output holds, from its scalar `element` on.
    LOAD_BUILT_IN_OUTPUT "load_built_in_output" (element: U32, vertex: REST) [built_in] -> NUMBER, READS, Divergent;
    /// Writes a built-in output, from its scalar `element` on.
    STORE_BUILT_IN_OUTPUT "store_built_in_output" (value: NUMBER, element: U32, vertex: REST) [built_in]
        -> VOID, WRITES, Uniform;
    /// An input that is not interpolated.
    LOAD_INPUT "load_input" (slot: U32, vertex: REST) [location, component] -> NUMBER, NONE, Divergent;
    /// A fragment's input, interpolated with the weights from a `barycentric_*`.
    LOAD_INTERPOLATED_INPUT "load_interpolated_input" (slot: U32, weights: F32X2) [location, component]
        -> NUMBER, NONE, Divergent;
    /// What an output holds. `index` is that of dual-source blending.
    LOAD_OUTPUT "load_output" (slot: U32, vertex: REST) [location, component, index] -> NUMBER, READS, Divergent;
    /// Writes an output.
    STORE_OUTPUT "store_output" (value: NUMBER, slot: U32, vertex: REST) [location, component, index]
        -> VOID, WRITES, Uniform;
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
