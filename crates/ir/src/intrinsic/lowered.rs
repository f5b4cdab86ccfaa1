//! What lowering passes leave in place of derefs.
//!
//! Memory is reached in five ways, each with a load, a store and two atomics whose last operands
//! and whose attributes are those of the forms that take a pointer:
//!
//! - `*_offset`: a variable and a byte offset into it. The variable's space says whether this is
//!   shared memory, scratch, push constants or constant data, and its type gives the size.
//! - `*_buffer`: a buffer's descriptor and a byte offset.
//! - `*_global`: an address.
//! - `*_based`: a 64-bit address and an unsigned 32-bit offset from it.
//! - `*_bounded`: the same, and a size. Outside that, a read gives zero and a write does nothing.
//!
//! A `displacement` is added to the offset or address, and the sum does not wrap. A descriptor is a
//! 32-bit number until a driver or `lower-descriptors` makes it any number or vector.
//!
//! Lanes are consecutive and little-endian, and never booleans. `alignment` is a power of two that
//! divides the byte offset or address, with its displacement. The stores that name no variable are `BARRIER`, because a
//! pointer that is left may reach the same memory.

intrinsics! {
    family Lowered;

    /// Reads at `offset` bytes into the variable `base`.
    LOAD_OFFSET "load_offset" (base: POINTER, offset: U32) [access, alignment, scope; displacement]
        -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes into the variable `base`.
    STORE_OFFSET "store_offset" (base: POINTER, offset: U32, value: NUMBER)
        [access, alignment, scope; displacement] -> VOID, READS | WRITES, Uniform;
    /// `atomic` at `offset` bytes into the variable `base`.
    ATOMIC_OFFSET "atomic_offset" (base: POINTER, offset: U32, value: LIKE_RESULT)
        [scope, semantics, operation; displacement] -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes into the variable `base`.
    COMPARE_EXCHANGE_OFFSET "compare_exchange_offset"
        (base: POINTER, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; displacement]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// A number that stands for the buffer whose start `buffer` points to: a variable, an element
    /// of an array of buffers, or a `buffer_pointer`. A driver chooses the number.
    BUFFER_DESCRIPTOR "buffer_descriptor" (buffer: POINTER) [] -> U32, SPECULATABLE, Operands;
    /// A pointer to the start of a buffer, for an instruction that has no lowered form.
    BUFFER_START "buffer_start" (descriptor: NUMBER) [] -> POINTER, SPECULATABLE, Operands;
    /// The size of a buffer in bytes.
    BUFFER_SIZE "buffer_size" (descriptor: NUMBER) [] -> U32, NONE, Operands;
    /// The address of a buffer's start.
    BUFFER_ADDRESS "buffer_address" (descriptor: NUMBER) [] -> U64, NONE, Operands;
    /// Reads at `offset` bytes into a buffer. A uniform buffer's access is `read_only`.
    LOAD_BUFFER "load_buffer" (descriptor: NUMBER, offset: U32) [access, alignment, scope, space; displacement]
        -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes into a storage buffer.
    STORE_BUFFER "store_buffer" (descriptor: NUMBER, offset: U32, value: NUMBER)
        [access, alignment, scope; displacement] -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at `offset` bytes into a storage buffer.
    ATOMIC_BUFFER "atomic_buffer" (descriptor: NUMBER, offset: U32, value: LIKE_RESULT)
        [scope, semantics, operation; displacement] -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes into a storage buffer.
    COMPARE_EXCHANGE_BUFFER "compare_exchange_buffer"
        (descriptor: NUMBER, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; displacement]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// Reads at an address.
    LOAD_GLOBAL "load_global" (address: INDEX) [access, alignment, scope; displacement]
        -> NUMBER, READS, Operands;
    /// Writes at an address.
    STORE_GLOBAL "store_global" (address: INDEX, value: NUMBER)
        [access, alignment, scope; displacement] -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at an address.
    ATOMIC_GLOBAL "atomic_global" (address: INDEX, value: LIKE_RESULT)
        [scope, semantics, operation; displacement] -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at an address.
    COMPARE_EXCHANGE_GLOBAL "compare_exchange_global" (address: INDEX, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; displacement]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// Reads at `offset` bytes past an address.
    LOAD_BASED "load_based" (base: U64, offset: U32) [access, alignment, scope; displacement]
        -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes past an address.
    STORE_BASED "store_based" (base: U64, offset: U32, value: NUMBER)
        [access, alignment, scope; displacement] -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at `offset` bytes past an address.
    ATOMIC_BASED "atomic_based" (base: U64, offset: U32, value: LIKE_RESULT)
        [scope, semantics, operation; displacement] -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes past an address.
    COMPARE_EXCHANGE_BASED "compare_exchange_based"
        (base: U64, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; displacement] -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// Reads at `offset` bytes past an address, if that is within `size` bytes.
    LOAD_BOUNDED "load_bounded" (base: U64, size: U32, offset: U32) [access, alignment, scope, space; displacement]
        -> NUMBER, READS, Operands;
    /// Writes at `offset` bytes past an address, if that is within `size` bytes.
    STORE_BOUNDED "store_bounded" (base: U64, size: U32, offset: U32, value: NUMBER)
        [access, alignment, scope; displacement] -> VOID, WRITES | BARRIER, Uniform;
    /// `atomic` at `offset` bytes past an address, if that is within `size` bytes.
    ATOMIC_BOUNDED "atomic_bounded" (base: U64, size: U32, offset: U32, value: LIKE_RESULT)
        [scope, semantics, operation; displacement] -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` at `offset` bytes past an address, if that is within `size` bytes.
    COMPARE_EXCHANGE_BOUNDED "compare_exchange_bounded"
        (base: U64, size: U32, offset: U32, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; displacement] -> INTEGER, READS | WRITES | BARRIER, Divergent;
}
