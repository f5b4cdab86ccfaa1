//! Memory, pointers, handles and barriers.
//!
//! An `alignment` of 0 is not stated. An access's `scope` counts only with `MAKE_AVAILABLE` or
//! `MAKE_VISIBLE`, and is otherwise 0.

intrinsics! {
    family Memory;

    /// Reads a scalar, a vector, a pointer or a handle.
    LOAD "load" (pointer: POINTER) [access, alignment, scope] -> ANY, READS, Operands;
    /// Writes a scalar, a vector, a pointer or a handle, whole.
    STORE "store" (pointer: POINTER, value: ANY) [access, alignment, scope] -> VOID, WRITES, Uniform;
    /// Copies part by part between two types of the same shape, whose layouts may differ. The two
    /// places are the same or do not overlap.
    COPY "copy" (target: POINTER, source: POINTER)
        [access, alignment, scope, source_access, source_alignment, source_scope]
        -> VOID, READS | WRITES, Uniform;
    /// Copies `size` bytes.
    COPY_BYTES "copy_bytes" (target: POINTER, source: POINTER, size: INDEX)
        [access, alignment, scope, source_access, source_alignment, source_scope]
        -> VOID, READS | WRITES, Uniform;
    /// Reads atomically.
    ATOMIC_LOAD "atomic_load" (pointer: POINTER) [scope, semantics; in_bounds]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// Writes atomically.
    ATOMIC_STORE "atomic_store" (pointer: POINTER, value: NUMBER) [scope, semantics; in_bounds]
        -> VOID, WRITES | BARRIER, Uniform;
    /// Stores `operation(old, value)` atomically and gives the old value. `imov` is an exchange.
    ATOMIC "atomic" (pointer: POINTER, value: LIKE_RESULT) [scope, semantics, operation; in_bounds]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// Stores `value` if the old value is `expected`, atomically, and gives the old value.
    ATOMIC_COMPARE_EXCHANGE "atomic_compare_exchange" (pointer: POINTER, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics; in_bounds]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;
    /// Waits for the other invocations of `execution`, and orders memory.
    CONTROL_BARRIER "control_barrier" () [execution, memory, semantics]
        -> VOID, BARRIER | CONVERGENT, Uniform = ControlBarrier;
    /// Orders memory.
    MEMORY_BARRIER "memory_barrier" () [memory, semantics] -> VOID, BARRIER, Uniform = MemoryBarrier;
    /// The length of the run-time array that is member `member` of a buffer's struct.
    ARRAY_LENGTH "array_length" (block: POINTER) [member] -> INDEX, NONE, Operands;
    /// The address of a physical pointer, with the module's address size.
    ADDRESS_OF "address_of" (pointer: POINTER) [] -> INDEX, SPECULATABLE, Operands;
    /// Whether two pointers are the same.
    POINTER_EQUAL "pointer_equal" (left: POINTER, right: POINTER) [] -> BOOL, SPECULATABLE, Operands = PtrEqual;
    /// How many steps of `stride` bytes lead from `right` to `left`.
    POINTER_DIFFERENCE "pointer_difference" (left: POINTER, right: POINTER) [stride] -> INDEX, NONE, Operands;
    /// One of two pointers, handles or cooperative matrices. Numbers have `bcsel`.
    SELECT "select" (condition: BOOL, then: LIKE_RESULT, otherwise: LIKE_RESULT) []
        -> ANY, SPECULATABLE, Operands = Select;
    /// A pointer to a texel of the image whose handle is stored at `image`, for atomics.
    TEXEL_POINTER "texel_pointer" (image: POINTER, coordinate: INTEGER, sample: INDEX) []
        -> POINTER, SPECULATABLE, Operands = ImageTexelPointer;
    /// An image and a sampler as one handle.
    COMBINE "combine" (image: OPAQUE, sampler: OPAQUE) [] -> OPAQUE, SPECULATABLE, Operands = SampledImage;
    /// The image of a handle that also has a sampler.
    IMAGE_OF "image_of" (combined: OPAQUE) [] -> OPAQUE, SPECULATABLE, Operands = Image;
    /// Whether a sparse access found all its texels.
    TEXELS_RESIDENT "texels_resident" (code: INDEX) [] -> BOOL, SPECULATABLE, Operands = ImageSparseTexelsResident;
    /// A pointer to the buffer whose descriptor is stored at `descriptor`, in a heap.
    BUFFER_POINTER "buffer_pointer" (descriptor: POINTER) [] -> POINTER, NONE, Operands = BufferPointerEXT;
    /// The size of a descriptor of type `descriptor` on the device.
    DESCRIPTOR_SIZE "descriptor_size" () [descriptor] -> INDEX, SPECULATABLE, Uniform;
}
