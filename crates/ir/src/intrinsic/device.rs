//! What lowering leaves for a target that asks for it, other than accesses to memory.

intrinsics! {
    family Device;

    /// Does nothing, but says that the shader reads or writes a resource whose uses no longer name it.
    DECLARE_RESOURCE "declare_resource" (resource: POINTER) [reads, writes] -> VOID, WRITES, Uniform;
    /// The address of the memory of a descriptor set, which is a multiple of 64.
    DESCRIPTOR_SET_ADDRESS "descriptor_set_address" () [set] -> U64, SPECULATABLE, Uniform;
    /// The dynamic offset at `position` among those that were bound.
    DYNAMIC_OFFSET "dynamic_offset" (position: U32) [] -> U32, NONE, Operands;
    /// A handle again, for an instruction that takes no number: of an image or a sampler, or of both if
    /// there are two descriptors.
    HANDLE_OF "handle_of" (descriptor: NUMBER, sampler: REST) [bindless, bindless_sampler]
        -> OPAQUE, SPECULATABLE, Operands;
    /// `atomic` on a texel of the image that a number names.
    ATOMIC_IMAGE "atomic_image" (descriptor: NUMBER, coordinate: INTEGER, sample: INDEX, value: LIKE_RESULT)
        [scope, semantics, operation, dimension, arrayed, multisampled, image_format, bindless]
        -> NUMBER, READS | WRITES | BARRIER, Divergent;
    /// `atomic_compare_exchange` on a texel of the image that a number names.
    COMPARE_EXCHANGE_IMAGE "compare_exchange_image"
        (descriptor: NUMBER, coordinate: INTEGER, sample: INDEX, value: LIKE_RESULT, expected: LIKE_RESULT)
        [scope, semantics, failure_semantics, dimension, arrayed, multisampled, image_format, bindless]
        -> INTEGER, READS | WRITES | BARRIER, Divergent;

    /// The first words of a subgroup's `ballot`.
    SHORT_BALLOT "short_ballot" (value: BOOL) [] -> INTEGER, CONVERGENT, Uniform;
    /// The workgroup's id, less that of the dispatch's first.
    WORKGROUP_FROM_BASE "workgroup_from_base" () [] -> U32X3, SPECULATABLE, Uniform;
    /// The id of the dispatch's first workgroup.
    BASE_WORKGROUP "base_workgroup" () [] -> U32X3, SPECULATABLE, Uniform;

    /// `matrix_multiply_add` by the target's matrix unit of index `unit`, on each invocation's elements.
    UNIT_MULTIPLY_ADD "unit_multiply_add" (left: NUMBER, right: NUMBER, addend: NUMBER) [unit, operands]
        -> NUMBER, CONVERGENT, Divergent;

    /// What was last written to one of the function's registers, which stand for phis.
    READ_REGISTER "read_register" () [register] -> ANY, READS | WRITES, Divergent;
    /// Writes one of the function's registers.
    WRITE_REGISTER "write_register" (value: ANY) [register] -> VOID, WRITES, Uniform;
}
