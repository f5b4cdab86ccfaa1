/* Nacre's C API. docs/c-api.md is the manual. `cargo xtask header` writes this file.
 *
 * Errors. A function that can fail returns a NacreStatus, and takes a NacreError ** last. That may be NULL.
 * Otherwise it is set: to NULL on success, or to an error that you destroy. A failed call leaves its results null.
 * No panic crosses the boundary, and a callback must not throw or longjmp across it.
 *
 * Pointers. NULL is an error, unless a comment allows it or it is an array of no elements. Destroying NULL does
 * nothing. Strings are UTF-8.
 *
 * Structures. One that starts with `size` can grow. Zero it, and set that to its sizeof. Any other is a row of an
 * array, or is Vulkan's, and never changes. No number here ever changes either. A field called `reserved` must
 * be 0 when you give it, and a later release may put something in one that you are given.
 *
 * Threads. There is no global state, and nothing to initialize. Any thread may call any function, and use or
 * destroy a handle that another has made. Threads may share a handle as long as all use it as const.
 */

#ifndef NACRE_H
#define NACRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The block goes on to its one successor.
#define NACRE_END_JUMP 1

// It goes to its first successor if its operand is true, and otherwise to its second.
#define NACRE_END_BRANCH 2

// It goes to the block of the case that has its operand's value, or else to `default_block`.
#define NACRE_END_SWITCH 3

// It returns, with its operand if it has one.
#define NACRE_END_RETURN 4

// Control never gets to its end, or an intrinsic has ended the invocation.
#define NACRE_END_UNREACHABLE 5

// The bytes of a key from nacre_compiler_key.
#define NACRE_KEY_SIZE 16

// Reads of input attachments stay as they are.
#define NACRE_ATTACHMENTS_KEEP 1

// They become fetches from an image with no layers.
#define NACRE_ATTACHMENTS_PLAIN 2

// They become fetches from the fragment's Layer.
#define NACRE_ATTACHMENTS_BY_LAYER 3

// They become fetches from the layer that ViewIndex gives.
#define NACRE_ATTACHMENTS_BY_VIEW 4

// The operand may differ between the invocations that read it here, as a uniform value may after its loop.
#define NACRE_OPERAND_DIVERGENT (1 << 0)

// The value is not live after this instruction. It is not set on a phi's operands, nor on a constant, an
// undef or a variable.
#define NACRE_OPERAND_LAST_USE (1 << 1)

// The operation is pure arithmetic, lane by lane on each operand that has no lane count. The shapes with no
// bit size all share one. It has no attributes, and its `effects` and `divergence` are not read.
#define NACRE_INTRINSIC_ALU (1 << 0)

// The handle is the 32-bit number `offset + index * stride`.
#define NACRE_PLACE_TABLE 1

// The handle has `lanes` of `bits`, and is read at `offset + index * stride` bytes into the memory of `set`.
#define NACRE_PLACE_MEMORY 2

// The same for a buffer whose address, its first 64 bits, is moved by the dynamic offset `first_offset + index`.
#define NACRE_PLACE_DYNAMIC 3

// A uniform block's `byte_size` bytes lie at `offset` in the memory of `set`.
#define NACRE_PLACE_INLINE 4

// Every element has one handle: `lanes` 32-bit `words`.
#define NACRE_PLACE_CONSTANT 5

// The length of an array that NACRE_SPACE_* indexes.
#define NACRE_SPACES 48

// Arithmetic and phis have one lane.
#define NACRE_TARGET_SCALAR (1 << 0)

// Integer division and conversions from floats are harmless on any operands.
#define NACRE_TARGET_SPECULATE_UNDEFINED (1 << 1)

// A shift's count is taken modulo the bit size.
#define NACRE_TARGET_SHIFTS_WRAP (1 << 2)

// fmin and fmax give the same for a NaN, or zeroes of two signs, in either order.
#define NACRE_TARGET_EXTREMES_COMMUTE (1 << 3)

// A multiplication and an addition become ffma.
#define NACRE_TARGET_FUSE_FFMA (1 << 4)

// Control flow is only ifs and loops, with jumps to the innermost loop.
#define NACRE_TARGET_SIMPLE_CONTROL_FLOW (1 << 5)

// A boolean has 32 bits, all zeroes or all ones.
#define NACRE_TARGET_WIDE_BOOLEANS (1 << 6)

// Inputs, outputs and built-ins are intrinsics instead of variables.
#define NACRE_TARGET_EXPLICIT_INTERFACE (1 << 7)

// The invocations of a subgroup may use different descriptors in one instruction.
#define NACRE_TARGET_NON_UNIFORM_DESCRIPTORS (1 << 8)

// What a whole subgroup agrees on is kept in other registers, outside the budget.
#define NACRE_TARGET_UNIFORM_REGISTERS (1 << 9)

// An integer division by zero must give 0.
#define NACRE_TARGET_DEFINED_DIVISION (1 << 10)

// A descriptor may be null, and then reads as zero and takes no write.
#define NACRE_TARGET_NULL_DESCRIPTORS (1 << 11)

// The machine's own test of bounds takes each 32-bit word of an access by itself.
#define NACRE_TARGET_CHECKS_EACH_WORD (1 << 12)

// An access can take a 64-bit base and a 32-bit offset.
#define NACRE_TARGET_BASED_ACCESSES (1 << 13)

// An access can also take a size to test its offset against.
#define NACRE_TARGET_BOUNDED_ACCESSES (1 << 14)

// Resources with different bindings overlap only if they are Aliased.
#define NACRE_TARGET_SEPARATE_BUFFERS (1 << 15)

// Images, samplers and buffers are named by descriptors, which a NacreLowering places.
#define NACRE_TARGET_NUMERIC_HANDLES (1 << 16)

// A ballot has only the words that a subgroup needs.
#define NACRE_TARGET_SHORT_BALLOTS (1 << 17)

// The machine counts workgroups from zero, so a dispatch's base is added.
#define NACRE_TARGET_BASE_WORKGROUP (1 << 18)

// A subgroup's atomics on one address become a single one.
#define NACRE_TARGET_COMBINE_ATOMICS (1 << 19)

// Floats of relaxed precision are computed in 16 bits.
#define NACRE_TARGET_RELAXED_FLOATS (1 << 20)

// Integers of relaxed precision are computed in 16 bits.
#define NACRE_TARGET_RELAXED_INTEGERS (1 << 21)

// Two scalar 16-bit operations become one, where the lanes allow it.
#define NACRE_TARGET_PAIR_HALVES (1 << 22)

// Cooperative matrices become plain numbers. That needs a `subgroup_size`.
#define NACRE_TARGET_EXPLICIT_MATRICES (1 << 23)

// Phis become registers.
#define NACRE_TARGET_LEAVE_SSA (1 << 24)

// Lowered inputs and outputs carry their masks, and their marks: patch, per-primitive, flat and stream.
#define NACRE_GRAPHICS_INTERFACE_MARKS (1 << 0)

// Each output is stored once, at the end or for each vertex emitted, and is never read.
#define NACRE_GRAPHICS_OUTPUT_TEMPORARIES (1 << 1)

// Accesses to neighbouring components of a location become one.
#define NACRE_GRAPHICS_JOIN_COMPONENTS (1 << 2)

// A 64-bit input or output is accessed as two 32-bit components.
#define NACRE_GRAPHICS_SPLIT_64_BIT_COMPONENTS (1 << 3)

// The cull distances that a stage writes follow its clip distances in one array.
#define NACRE_GRAPHICS_MERGE_DISTANCES (1 << 4)

// A fragment cannot be ended, but only made a helper.
#define NACRE_GRAPHICS_TERMINATE_AS_DEMOTE (1 << 5)

// A discard comes as early as it can.
#define NACRE_GRAPHICS_EARLY_DISCARDS (1 << 6)

// Only barriers make writes available or visible, or order memory.
#define NACRE_GRAPHICS_VISIBILITY_AS_BARRIERS (1 << 7)

// Barriers that follow each other become one.
#define NACRE_GRAPHICS_COMBINE_BARRIERS (1 << 8)

// Aims for the smallest module, and not the fastest.
#define NACRE_OPTIMIZE_SIZE (1 << 0)

// Keeps every float operation as it is written: none is regrouped or fused.
#define NACRE_OPTIMIZE_STRICT_FLOATS (1 << 1)

// Leaves out the bindings, inputs and specialization constants that no code uses.
#define NACRE_OPTIMIZE_DROP_UNUSED (1 << 2)

// Every stage can read every uniform buffer and push constant, so uniform expressions may move to a later stage.
#define NACRE_LINK_SHARE_UNIFORMS (1 << 16)

// Varyings keep their locations.
#define NACRE_LINK_IN_PLACE (1 << 17)

// The key of the first attribute of one of the driver's own operations. The others follow it.
#define NACRE_ATTRIBUTE_DRIVER 65536

// Stands for an index or a decoration that is absent.
#define NACRE_NONE 4294967295

// The code may write memory that others can see.
#define NACRE_DOES_WRITE_MEMORY (1 << 0)

// It has a control barrier.
#define NACRE_DOES_BARRIERS (1 << 1)

// It takes derivatives.
#define NACRE_DOES_DERIVATIVES (1 << 2)

// It has subgroup operations.
#define NACRE_DOES_SUBGROUP_OPERATIONS (1 << 3)

// It may discard the fragment.
#define NACRE_DOES_DISCARD (1 << 4)

// It may demote the invocation to a helper.
#define NACRE_DOES_DEMOTE (1 << 5)

// It writes the fragment's depth.
#define NACRE_DOES_WRITE_DEPTH (1 << 6)

// It writes the stencil reference.
#define NACRE_DOES_WRITE_STENCIL (1 << 7)

// It writes the sample mask.
#define NACRE_DOES_WRITE_SAMPLE_MASK (1 << 8)

// It runs for each sample.
#define NACRE_DOES_RUN_PER_SAMPLE (1 << 9)

// It reads attachments.
#define NACRE_DOES_READ_ATTACHMENTS (1 << 10)

// A type that has no other kind here, such as a kernel's event.
#define NACRE_TYPE_OTHER 0

// No value.
#define NACRE_TYPE_VOID 1

// One `scalar`.
#define NACRE_TYPE_SCALAR 2

// `count` lanes of `element`.
#define NACRE_TYPE_VECTOR 3

// `count` columns of `element`.
#define NACRE_TYPE_MATRIX 4

// `count` of `element`. The count is 0 if it is not known yet.
#define NACRE_TYPE_ARRAY 5

// `count` members.
#define NACRE_TYPE_STRUCT 6

// A pointer to `element` in `space`.
#define NACRE_TYPE_POINTER 7

// An image whose texels are made of `scalar`.
#define NACRE_TYPE_IMAGE 8

// A sampler.
#define NACRE_TYPE_SAMPLER 9

// The image `element` with a sampler. The fields that describe the image are set here too.
#define NACRE_TYPE_SAMPLED_IMAGE 10

// An acceleration structure.
#define NACRE_TYPE_ACCELERATION_STRUCTURE 11

// A ray query.
#define NACRE_TYPE_RAY_QUERY 12

// The descriptor of a buffer in `space`.
#define NACRE_TYPE_BUFFER 13

// A cooperative matrix of `scalar`, with `count` columns and `rows` rows.
#define NACRE_TYPE_COOPERATIVE_MATRIX 14

// A matrix is stored row by row.
#define NACRE_IS_ROW_MAJOR (1 << 0)

// An image has layers.
#define NACRE_IS_ARRAYED (1 << 1)

// An image has several samples.
#define NACRE_IS_MULTISAMPLED (1 << 2)

// An image holds depths.
#define NACRE_IS_DEPTH (1 << 3)

// An image is read and written without a sampler.
#define NACRE_IS_STORAGE (1 << 4)

// Some code refers to the variable.
#define NACRE_VARIABLE_USED (1 << 0)

// It is a resource that is read.
#define NACRE_VARIABLE_READ (1 << 1)

// It is a resource that is written.
#define NACRE_VARIABLE_WRITTEN (1 << 2)

// Using a capability or an extension that is not declared is no error.
#define NACRE_SOURCE_LENIENT (1 << 0)

// The specialization constants that are given no value take their defaults. Otherwise they stay open.
#define NACRE_SOURCE_TAKE_DEFAULTS (1 << 1)

// Names and debug information are left out.
#define NACRE_SOURCE_STRIP (1 << 2)

// Bytes that the library hands over: SPIR-V, text or a stored shader.
typedef struct NacreBlob NacreBlob;

// Builds in the place of one instruction.
//
// The first call that fails is remembered, and becomes the error of the call that runs the pass. It and all later
// ones give an operand whose value is NACRE_NONE, so a callback need not check each step. What is built is
// validated after the pass.
typedef struct NacreBuilder NacreBuilder;

// A target and the driver's own operations. It never changes, so any number of threads may use it at once.
typedef struct NacreCompiler NacreCompiler;

// Why a call failed.
typedef struct NacreError NacreError;

// One entry point, as IR. Any number of threads may read it at once, through pointers to const. A call that
// changes it must be the only one on it. If such a call fails after it has begun, the shader can only be destroyed.
typedef struct NacreShader NacreShader;

// Owns all that a NacreReflection, a NacreCode or a NacreParts points to. It needs nothing else to stay alive.
typedef struct NacreStorage NacreStorage;

// A value, and which of its lanes are read. Only arithmetic reads anything but all lanes in order.
typedef struct NacreOperand {
    // The value. In a NacreCode, that is the index of the instruction which defines it.
    uint32_t value;
    // How many lanes are read; 0 for a pointer or a handle. To a builder, 0 means the whole value.
    uint8_t lane_count;
    // The bit size of a lane; 0 for a pointer or a handle. A builder does not read it.
    uint8_t bits;
    // NACRE_ROLE_* in a texture instruction. Otherwise 0.
    uint8_t role;
    // NACRE_OPERAND_*, in a NacreCode.
    uint8_t flags;
    // The lanes, in the order in which they are read.
    uint8_t lanes[16];
} NacreOperand;

// An operation: NACRE_OP_*, or NACRE_OP_DRIVER plus the index of one of the driver's own.
typedef uint32_t NacreOp;

// A literal that an intrinsic or a texture instruction carries.
typedef struct NacreAttribute {
    // NACRE_ATTRIBUTE_*.
    uint32_t key;
    // A number, an enumerant of SPIR-V's, NACRE_ACCESS_*, NACRE_OP_*, NACRE_SPACE_*, NACRE_SCALAR_*, or the index
    // of a type or of a string.
    uint32_t value;
} NacreAttribute;

// An instruction, and the value that it defines. A number has no integer or float type: operations give it one.
typedef struct NacreInstruction {
    // What it reads. A phi has an operand for each predecessor of its block, in their order.
    const struct NacreOperand *operands;
    // Its literals.
    const struct NacreAttribute *attributes;
    // For NACRE_OP_CONSTANT with a number, each lane, zero-extended. Otherwise NULL.
    const uint64_t *constant;
    // The source file that it came from, or NULL.
    const char *file;
    // The line there.
    uint32_t line;
    // What it does.
    NacreOp operation;
    // How many operands it has.
    uint32_t operand_count;
    // How many attributes it has.
    uint32_t attribute_count;
    // The bit size of the result: 1, 8, 16, 32 or 64. 0 if it is no number.
    uint32_t bits;
    // Its lane count. 0 if it is no number.
    uint32_t lanes;
    // For a pointer, its NACRE_SPACE_*. Otherwise 0.
    uint32_t space;
    // The index of a pointer's pointee, or of a handle's type. Otherwise NACRE_NONE.
    uint32_t type_index;
    // NACRE_FLAG_*.
    uint32_t flags;
    // The index of a VARIABLE, a PARAMETER or a MEMBER; an OFFSET's stride; a CAST's alignment; the function that
    // is called; or a texture instruction's NACRE_TEXTURE_OPTION_*.
    uint32_t immediate;
    // In a NacreCode, its block; NACRE_NONE for a constant, an undef, a parameter or a variable.
    uint32_t block;
    // In a NacreCode, how many operands and terminators read it.
    uint32_t use_count;
    // In a NacreCode, 1 if the result may differ between the invocations of a subgroup, and otherwise 0.
    uint32_t divergent;
    // 0.
    uint32_t reserved;
} NacreInstruction;

// What a call came to: NACRE_OK, or an error. Later releases may add errors.
typedef int32_t NacreStatus;

// A decoration that has no operand, or one number.
typedef struct NacreDecoration {
    // SPIR-V's number for it.
    uint32_t decoration;
    // Its operand.
    uint32_t value;
} NacreDecoration;

// A variable.
typedef struct NacreVariable {
    // Its name, which may be empty.
    const char *name;
    // For a variable in NACRE_SPACE_CONSTANT, its `byte_size` bytes. Otherwise NULL.
    const void *contents;
    // All its decorations, those below too.
    const struct NacreDecoration *decorations;
    // The bytes that it takes.
    uint64_t byte_size;
    // How many decorations it has.
    uint32_t decoration_count;
    // The index of its type.
    uint32_t type_index;
    // NACRE_SPACE_*.
    uint32_t space;
    // NACRE_VARIABLE_*. They are 0 in a callback.
    uint32_t flags;
    // NACRE_RESOURCE_*, or 0 if it takes no descriptor.
    uint32_t resource;
    // How many descriptors a resource takes. 0 for a run-time array.
    uint32_t descriptor_count;
    // Its DescriptorSet, or NACRE_NONE.
    uint32_t set;
    // Its Binding, or NACRE_NONE.
    uint32_t binding;
    // Its Location, or NACRE_NONE.
    uint32_t location;
    // Its Component.
    uint32_t component;
    // SPIR-V's number for its BuiltIn, or NACRE_NONE.
    uint32_t built_in;
    // Where lowering has put it in workgroup or private memory, or NACRE_NONE.
    uint32_t offset;
} NacreVariable;

// One value of a switch's selector.
typedef struct NacreCase {
    // The value, zero-extended.
    uint64_t value;
    // Where it leads.
    uint32_t block;
    // 0.
    uint32_t reserved;
} NacreCase;

// A block. Blocks are in program order, so an if, a switch or a loop is a range of them.
typedef struct NacreBlock {
    // The blocks that lead here, in the order of a phi's operands.
    const uint32_t *predecessors;
    // The blocks that it leads to.
    const uint32_t *successors;
    // The values that are live at its start. Its own phis, and constants, undefs and variables, are left out.
    const uint32_t *live_in;
    // The values that are live at its end, with those that a successor's phis take from it.
    const uint32_t *live_out;
    // The cases of a switch.
    const struct NacreCase *cases;
    // How many predecessors it has.
    uint32_t predecessor_count;
    // How many successors it has.
    uint32_t successor_count;
    // How many values are live at its start.
    uint32_t live_in_count;
    // How many are at its end.
    uint32_t live_out_count;
    // How many cases it has.
    uint32_t case_count;
    // The index of its first instruction. Phis come first, and take their values all at once.
    uint32_t first_instruction;
    // How many instructions it has.
    uint32_t instruction_count;
    // NACRE_END_*.
    uint32_t end;
    // The value that its end reads, or NACRE_NONE.
    uint32_t operand;
    // Where a switch goes if no case fits. Otherwise NACRE_NONE.
    uint32_t default_block;
    // The NACRE_CONSTRUCT_* that starts after it, or 0.
    uint32_t construct;
    // The block after that construct, where its invocations reconverge. Otherwise NACRE_NONE.
    uint32_t merge;
    // 1 if invocations may part at that construct, or if only some of them may take the block's jump.
    uint32_t divergent;
    // Its immediate dominator, or NACRE_NONE.
    uint32_t dominator;
    // How many loops it is in.
    uint32_t loop_depth;
    // The most 32-bit words that are live at once in it.
    uint32_t pressure;
} NacreBlock;

// The code of a function. Set `size`; a call fills in the rest.
typedef struct NacreCode {
    // sizeof(NacreCode).
    size_t size;
    // Give this to nacre_storage_destroy when you are done.
    struct NacreStorage *storage;
    // The blocks. Control starts in the first.
    const struct NacreBlock *blocks;
    // How many there are.
    size_t block_count;
    // The instructions: first those that are in no block, and then each block's in order.
    const struct NacreInstruction *instructions;
    // How many there are.
    size_t instruction_count;
    // The strings that attributes give indices of, such as the formats of printf.
    const char *const *strings;
    // How many there are.
    size_t string_count;
    // How many functions the shader has: 1, unless calls are left.
    uint32_t function_count;
    // The float sizes, of 16, 32 and 64 ORed together, whose denormals must be flushed.
    uint32_t denormals_flushed;
    // Those whose denormals must be kept.
    uint32_t denormals_preserved;
    // Those that must round toward zero, and not to the nearest.
    uint32_t rounds_toward_zero;
} NacreCode;

// How a machine reaches one address space.
typedef struct NacreSpace {
    // The NACRE_ADDRESS_* that its pointers become.
    uint32_t address_format;
    // NACRE_ROBUSTNESS_*. Only uniform buffers, storage buffers and images can be robust.
    uint32_t robustness;
    // For buffers, the bytes to a multiple of which a size is rounded up for checking: a power of two up to 256.
    uint32_t bounds_granularity;
    // For buffers, what divides the address at which any starts: a power of two up to 256.
    uint32_t buffer_alignment;
    // The greatest constant that an access can add to its offset or address.
    uint32_t most_displacement;
    // 0.
    uint32_t reserved;
} NacreSpace;

// An element of a cooperative matrix.
typedef struct NacreElement {
    // Its row.
    uint32_t row;
    // Its column.
    uint32_t column;
} NacreElement;

// An instruction that multiplies a left matrix by a right one, and adds a third.
typedef struct NacreMatrixUnit {
    // sizeof(NacreMatrixUnit).
    size_t size;
    // The rows of the left matrix.
    uint32_t rows;
    // The columns of the right one.
    uint32_t columns;
    // The columns of the left one, and the rows of the right one.
    uint32_t depth;
    // The size of subgroup that it works in.
    uint32_t subgroup_size;
    // The NACRE_SCALAR_* of the left matrix, the right one, the addend and the result.
    uint32_t scalars[4];
    // How many elements an invocation holds of the left, the right and the accumulating matrix.
    uint32_t lanes[3];
    // 0.
    uint32_t reserved;
    // For those three, what each invocation holds in lane 0, then what each holds in lane 1, and so on.
    const struct NacreElement *elements[3];
} NacreMatrixUnit;

// A load or a store that a target is asked about.
typedef struct NacreAccess {
    // sizeof(NacreAccess), as the library has it.
    size_t size;
    // NACRE_SPACE_*. It is NACRE_SPACE_GLOBAL for anything that is reached by an address.
    uint32_t space;
    // A power of two that divides the address.
    uint32_t alignment;
    // The size of a lane: 8, 16, 32 or 64.
    uint32_t bits;
    // How many consecutive lanes.
    uint16_t lanes;
    // 1 for a store, 0 for a load.
    uint16_t writes;
} NacreAccess;

// What a machine can do. Set `size`, call nacre_target_init, and change what differs from the preset.
//
// A callback may be NULL, which leaves the preset's answers. It must always give the same answer to the same
// question. It may be called on any thread that uses the compiler or one of its shaders, on several at once.
typedef struct NacreTarget {
    // sizeof(NacreTarget).
    size_t size;
    // The preset that decides all that is not said here.
    const char *preset;
    // NACRE_TARGET_*.
    uint32_t flags;
    // NACRE_GRAPHICS_*.
    uint32_t graphics_flags;
    // The NACRE_TEXTURE_FORM_* that the machine has.
    uint32_t texture_forms;
    // The most trips of a loop that is unrolled without a hint.
    uint32_t unroll_trips;
    // The most elements of a private array among which an index chooses by selects.
    uint32_t select_elements;
    // The most invocations in a subgroup: a power of two up to 128.
    uint32_t most_subgroup_size;
    // How many 32-bit words an invocation can keep in registers before fewer run at once.
    uint32_t register_budget;
    // The exact size of a subgroup, or 0 if it is not known.
    uint32_t subgroup_size;
    // The NACRE_TEXTURE_CHANGE_* that the machine wants.
    uint32_t texture_changes;
    // 0.
    uint32_t reserved;
    // How the machine reaches each NACRE_SPACE_*.
    struct NacreSpace spaces[NACRE_SPACES];
    // The BuiltIns of SPIR-V's on which a subgroup agrees on this machine, such as ViewIndex. NULL leaves the preset's.
    const uint32_t *uniform_built_ins;
    // How many there are.
    size_t uniform_built_in_count;
    // The multiplications of cooperative matrices that the machine has. NULL leaves the preset's.
    const struct NacreMatrixUnit *matrix_units;
    // How many there are.
    size_t matrix_unit_count;
    // What each callback is given. It must outlive the compiler and its shaders.
    void *user_data;
    // Whether the machine has an ALU operation where its unsized operands have so many bits.
    bool (*has_operation)(void *user_data, NacreOp operation, uint32_t bits, bool preset);
    // On how many lanes it does one at once. With this, NACRE_TARGET_SCALAR does not count.
    uint32_t (*lanes)(void *user_data, NacreOp operation, uint32_t bits, uint32_t preset);
    // What one lane of one costs. An addition of 32 bits costs 1.
    uint32_t (*cost)(void *user_data, NacreOp operation, uint32_t bits, uint32_t preset);
    // Whether a load or a store is one instruction.
    bool (*has_access)(void *user_data, const struct NacreAccess *access);
    // Whether it has a subgroup operation. It must have NACRE_OP_BALLOT and NACRE_OP_SHUFFLE.
    bool (*has_subgroup_operation)(void *user_data, NacreOp operation);
    // Whether it supplies a BuiltIn of SPIR-V's that could be computed from others.
    bool (*has_system_value)(void *user_data, uint32_t built_in);
    // The bytes in a heap of the descriptor for a NACRE_TYPE_*.
    uint32_t (*descriptor_size)(void *user_data, uint32_t kind);
    // Changes the size and the alignment, in bytes, of a scalar or a vector in NACRE_SPACE_WORKGROUP or NACRE_SPACE_PRIVATE.
    void (*variable_layout)(void *user_data,
                            uint32_t space,
                            uint32_t bits,
                            uint32_t lanes,
                            uint32_t *bytes,
                            uint32_t *alignment);
} NacreTarget;

// What an operand or a result must look like.
typedef struct NacreShape {
    // NACRE_CLASS_*.
    uint32_t kind;
    // The bit size, or 0 for any.
    uint16_t bits;
    // The lane count, or 0 for any.
    uint16_t lanes;
} NacreShape;

// One of the driver's own operations. Nacre prints, stores, validates, merges and removes it like its own.
typedef struct NacreIntrinsic {
    // sizeof(NacreIntrinsic).
    size_t size;
    // Of the form "driver.name", in letters, digits and underscores.
    const char *name;
    // The shape of each operand.
    const struct NacreShape *operands;
    // How many there are: at most 16.
    size_t operand_count;
    // The names of the numbers that an instruction carries. Their keys count from NACRE_ATTRIBUTE_DRIVER.
    const char *const *attributes;
    // How many there are.
    size_t attribute_count;
    // The shape of its result.
    struct NacreShape result;
    // NACRE_INTRINSIC_*.
    uint32_t flags;
    // NACRE_EFFECT_*. With none, equal instructions are merged and unused ones removed.
    uint32_t effects;
    // NACRE_DIVERGENCE_*, or 0 if the result may always differ between invocations.
    uint32_t divergence;
    // 0.
    uint32_t reserved;
} NacreIntrinsic;

// A pass of the driver's own. It is needed only during the call, and runs on the caller's thread.
typedef struct NacrePass {
    // sizeof(NacrePass).
    size_t size;
    // What errors call it, or NULL.
    const char *name;
    // The pass of Nacre's that it follows, such as "lower-addresses"; the first, if that runs several times.
    // With NULL it comes after all of them. Passes with the same place run in the order given.
    const char *after;
    // The operations that it wants to be offered. With none, it is offered every instruction in a block but the phis.
    const NacreOp *operations;
    // How many there are.
    size_t operation_count;
    // Called for each such instruction, in program order. What it builds goes before the instruction, which stays
    // unless it is replaced or removed. The builder, and every value and pointer that comes from it, is good only
    // until the callback returns.
    void (*rewrite)(void *user_data, struct NacreBuilder *builder, const struct NacreInstruction *instruction);
    // What the callback is given.
    void *user_data;
} NacrePass;

// A built-in input of a fragment that the machine gives as a varying.
typedef struct NacreVarying {
    // SPIR-V's number for the BuiltIn.
    uint32_t built_in;
    // Its location.
    uint32_t location;
} NacreVarying;

// A set and a binding.
typedef struct NacreBinding {
    // The set.
    uint32_t set;
    // The binding.
    uint32_t binding;
} NacreBinding;

// A combined image and sampler whose Y'CbCr conversion the shader has to do.
typedef struct NacreYcbcrSampler {
    // sizeof(NacreYcbcrSampler).
    size_t size;
    // Where each plane is found. The first is where the shader has the sampler.
    struct NacreBinding planes[3];
    // How many planes there are: 1 to 3.
    uint32_t plane_count;
    // The element of an array of samplers that is meant, or NACRE_NONE for all.
    uint32_t element;
    // A VkSamplerYcbcrModelConversion.
    uint32_t model;
    // A VkSamplerYcbcrRange.
    uint32_t range;
    // A VkComponentSwizzle for each of red, green, blue and alpha.
    uint32_t components[4];
    // For x and y, 1 if the chroma planes have half the texels, each lying on an even texel of the first plane.
    uint32_t cosited[2];
    // The bits of a component: 8 to 16.
    uint32_t bits;
    // 0.
    uint32_t reserved;
} NacreYcbcrSampler;

// What a graphics pipeline wants done to a stage. A field that is 0 or NULL asks for nothing.
typedef struct NacreGraphics {
    // sizeof(NacreGraphics).
    size_t size;
    // Draws the views of this mask as instances. A mask of 0 says that there is no multiview.
    const uint32_t *view_mask;
    // With NACRE_GRAPHICS_MERGE_DISTANCES, how many clip distances the stage before writes.
    const uint32_t *input_clip_distances;
    // How many vertices a patch has on its way into the tessellation control shader.
    uint32_t control_patch_vertices;
    // How many it has on its way into the evaluation shader.
    uint32_t evaluation_patch_vertices;
    // NACRE_ATTACHMENTS_*, or 0 for what the target's preset does.
    uint32_t input_attachments;
    // 0.
    uint32_t reserved;
    // The built-in inputs that become varyings.
    const struct NacreVarying *built_in_varyings;
    // How many there are.
    size_t built_in_varying_count;
    // The immutable samplers that have a conversion.
    const struct NacreYcbcrSampler *ycbcr_samplers;
    // How many there are.
    size_t ycbcr_sampler_count;
} NacreGraphics;

// The descriptors that a layout is asked about.
typedef struct NacreDescriptorRequest {
    // sizeof(NacreDescriptorRequest), as the library has it.
    size_t size;
    // The set, or NACRE_NONE for a heap.
    uint32_t set;
    // The binding, or NACRE_NONE for a heap.
    uint32_t binding;
    // The NACRE_RESOURCE_* that the shader declares.
    uint32_t resource;
    // 1 if samplers are meant. A combined image and sampler is asked about twice.
    uint32_t is_sampler;
    // How many descriptors the shader declares, or 0 if that is known only at run time.
    uint32_t count;
    // 0.
    uint32_t reserved;
} NacreDescriptorRequest;

// Where the descriptors of a binding are. The callback gets it zeroed, with its `size` set, and fills in its kind's fields.
typedef struct NacreDescriptorPlace {
    // sizeof(NacreDescriptorPlace).
    size_t size;
    // NACRE_PLACE_*.
    uint32_t kind;
    // The number that NACRE_OP_DESCRIPTOR_SET_ADDRESS gets. A driver may have sets of its own.
    uint32_t set;
    // Where element 0 is.
    uint32_t offset;
    // The distance from one element to the next.
    uint32_t stride;
    // The bit size of a handle's lanes.
    uint32_t bits;
    // How many it has.
    uint32_t lanes;
    // The position of element 0's among all the dynamic offsets.
    uint32_t first_offset;
    // The bytes of an inline block.
    uint32_t byte_size;
    // A constant handle.
    uint32_t words[16];
} NacreDescriptorPlace;

// How to lower one shader. It is needed only during the call, and its callbacks run on the caller's thread.
typedef struct NacreLowering {
    // sizeof(NacreLowering).
    size_t size;
    // The driver's passes.
    const struct NacrePass *passes;
    // How many there are.
    size_t pass_count;
    // The state of a graphics pipeline, or NULL.
    const struct NacreGraphics *graphics;
    // The storage buffer that debug messages are written to. With NULL they stay intrinsics.
    const struct NacreBinding *printf_buffer;
    // Says where the pipeline's layout puts a binding, or returns false if it lacks it. It is for a target with
    // NACRE_TARGET_NUMERIC_HANDLES. With NULL, Nacre makes up a layout from the shader's own bindings.
    bool (*place_descriptor)(void *user_data,
                             const struct NacreDescriptorRequest *request,
                             struct NacreDescriptorPlace *place);
    // What `place_descriptor` is given.
    void *user_data;
} NacreLowering;

// The parts of a shader. Set `size`; a call fills in the rest.
typedef struct NacreParts {
    // sizeof(NacreParts).
    size_t size;
    // Give this to nacre_storage_destroy when you are done with the array. The shaders are yours to destroy too.
    struct NacreStorage *storage;
    // The first starts the shader. Each other goes on after the call whose NACRE_ATTRIBUTE_RESUME is its index.
    struct NacreShader *const *shaders;
    // How many there are.
    size_t shader_count;
    // The bytes of the frame on a stack that the parts share.
    uint64_t stack_size;
} NacreParts;

// Laid out as VkSpecializationMapEntry.
typedef struct NacreSpecializationEntry {
    // The constant's SpecId. One that the module lacks is ignored.
    uint32_t id;
    // Where its value starts in the data.
    uint32_t offset;
    // The bytes of its value: 1, 2, 4 or 8. A boolean has 4.
    size_t size;
} NacreSpecializationEntry;

// Laid out as VkSpecializationInfo, so a pointer to one of those can be cast to it.
typedef struct NacreSpecialization {
    // How many entries there are.
    uint32_t entry_count;
    // Where each value is. No two have one id.
    const struct NacreSpecializationEntry *entries;
    // The bytes of the data.
    size_t data_size;
    // The values.
    const void *data;
} NacreSpecialization;

// A module, and what to take from it. Nothing of it is needed after the call.
typedef struct NacreSource {
    // sizeof(NacreSource).
    size_t size;
    // SPIR-V, as binary or assembly. A driver may also give what it has printed or stored.
    const void *code;
    // The bytes of the code.
    size_t code_size;
    // The entry point's name, or NULL for any.
    const char *entry_point;
    // Its NACRE_STAGE_*, or 0 for any. Where one entry point is needed, exactly one must fit both.
    uint32_t stage;
    // NACRE_SOURCE_*.
    uint32_t flags;
    // The values of specialization constants, or NULL.
    const struct NacreSpecialization *specialization;
} NacreSource;

// An execution mode.
typedef struct NacreMode {
    // Its operands.
    const uint32_t *operands;
    // How many there are.
    uint32_t operand_count;
    // SPIR-V's number for it.
    uint32_t mode;
} NacreMode;

// An entry point, and what its code does.
typedef struct NacreEntryPoint {
    // Its name.
    const char *name;
    // Its NACRE_STAGE_*.
    uint32_t stage;
    // NACRE_DOES_*.
    uint32_t flags;
    // The size of its workgroup, or zeroes.
    uint32_t workgroup_size[3];
    // How many execution modes it has.
    uint32_t mode_count;
    // Those modes.
    const struct NacreMode *modes;
    // The bytes of workgroup memory that it uses.
    uint64_t shared_size;
    // The bytes of private memory that it uses.
    uint64_t scratch_size;
    // The bytes of push constants that it uses.
    uint64_t push_constant_size;
} NacreEntryPoint;

// A member of a struct.
typedef struct NacreMember {
    // Its name, which may be empty.
    const char *name;
    // Where it starts, in bytes. 0 if that depends on the device.
    uint64_t offset;
    // The index of its type.
    uint32_t type_index;
    // Its Location, or NACRE_NONE.
    uint32_t location;
    // Its Component.
    uint32_t component;
    // SPIR-V's number for its BuiltIn, or NACRE_NONE.
    uint32_t built_in;
} NacreMember;

// A type in memory, or that of a handle. A field that its kind does not mention is 0.
typedef struct NacreType {
    // A struct's name. Otherwise it is empty.
    const char *name;
    // A struct's members.
    const struct NacreMember *members;
    // The bytes that it takes.
    uint64_t byte_size;
    // The bytes from one element, lane or column to the next; for a row-major matrix, from one row to the next.
    uint64_t stride;
    // NACRE_TYPE_*.
    uint32_t kind;
    // NACRE_IS_*.
    uint32_t flags;
    // NACRE_SCALAR_*, for a number of any shape too.
    uint32_t scalar;
    // The index of the type that it is made of, or NACRE_NONE.
    uint32_t element;
    // How many parts it has.
    uint32_t count;
    // The rows of either kind of matrix.
    uint32_t rows;
    // NACRE_SPACE_*.
    uint32_t space;
    // SPIR-V's number for an image's Dim, or for a cooperative matrix's Scope.
    uint32_t dimension;
    // SPIR-V's number for an image's format, or for a cooperative matrix's use.
    uint32_t format;
    // 0.
    uint32_t reserved;
} NacreType;

// A specialization constant.
typedef struct NacreConstant {
    // Its name, which may be empty.
    const char *name;
    // Its SpecId.
    uint32_t id;
    // Its NACRE_SCALAR_*.
    uint32_t scalar;
    // The bits of its default.
    uint64_t default_bits;
} NacreConstant;

// What a module or a shader declares. Set `size`; a call fills in the rest.
typedef struct NacreReflection {
    // sizeof(NacreReflection).
    size_t size;
    // Give this to nacre_storage_destroy when you are done.
    struct NacreStorage *storage;
    // The entry points.
    const struct NacreEntryPoint *entry_points;
    // How many there are.
    size_t entry_point_count;
    // The resources, inputs, outputs and other variables.
    const struct NacreVariable *variables;
    // How many there are.
    size_t variable_count;
    // The types that everything else gives indices of.
    const struct NacreType *types;
    // How many there are.
    size_t type_count;
    // The specialization constants of SPIR-V. Only nacre_reflect lists them.
    const struct NacreConstant *constants;
    // How many there are.
    size_t constant_count;
    // SPIR-V's numbers for the capabilities that are declared.
    const uint32_t *capabilities;
    // How many there are.
    size_t capability_count;
    // The names of the extensions that are declared.
    const char *const *extensions;
    // How many there are.
    size_t extension_count;
} NacreReflection;

// The first of the driver's own operations.
#define NACRE_OP_DRIVER 65536

// It worked.
#define NACRE_OK 0

// The call is wrong: a null pointer, a wrong size, an unknown number or name.
#define NACRE_ERROR_ARGUMENT 1

// The shader is not valid, or stages do not fit each other.
#define NACRE_ERROR_INVALID 2

// The shader may be valid, but is beyond Nacre or the target.
#define NACRE_ERROR_UNSUPPORTED 3

// The shader is past one of Nacre's limits.
#define NACRE_ERROR_LIMIT 4

// A callback gave up, or built something that is not valid.
#define NACRE_ERROR_CALLBACK 5

// A fault in Nacre. Please report it.
#define NACRE_ERROR_INTERNAL 6

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *nacre_version(void);

// 32 hexadecimal digits that change with any change to the library's sources, dependencies or compiler.
// Put them in the key of whatever you cache.
const char *nacre_build_id(void);

// The bytes, aligned for uint32_t. A zero follows them, so text is a C string. NULL for NULL.
const void *nacre_blob_data(const struct NacreBlob *blob);

// How many bytes there are. 0 for NULL.
size_t nacre_blob_size(const struct NacreBlob *blob);

// Frees a blob.
void nacre_blob_destroy(struct NacreBlob *blob);

// The constant with these lanes, each cut to so many bits.
struct NacreOperand nacre_build_constant(struct NacreBuilder *builder,
                                         uint32_t bits,
                                         const uint64_t *lanes,
                                         size_t lane_count);

// A constant integer, cut to so many bits. With one bit it is a boolean.
struct NacreOperand nacre_build_integer(struct NacreBuilder *builder, uint32_t bits, int64_t number);

// The float of 16, 32 or 64 bits that is nearest to a number.
struct NacreOperand nacre_build_float(struct NacreBuilder *builder, uint32_t bits, double number);

// One lane of an operand. It takes no instruction.
struct NacreOperand nacre_build_lane(struct NacreBuilder *builder, struct NacreOperand operand, uint32_t lane);

// Arithmetic: Nacre's, or the driver's own with NACRE_INTRINSIC_ALU. The result's size follows from the operands, and
// a scalar that meets vectors is repeated. It has the float restrictions of the instruction that was offered.
struct NacreOperand nacre_build_alu(struct NacreBuilder *builder,
                                    NacreOp operation,
                                    const struct NacreOperand *operands,
                                    size_t operand_count);

// An intrinsic, Nacre's or the driver's, or a texture instruction. Of the description it reads `operation`, `flags`,
// the operands, the attributes, of which any that is left out is 0, and the result's type: `bits` and `lanes`, or else
// `space` and `type_index` as the offered instruction has them. For a texture instruction it also reads `immediate`
// and the operands' roles, in any order. So a changed copy of the offered instruction will do.
struct NacreOperand nacre_build_instruction(struct NacreBuilder *builder, const struct NacreInstruction *description);

// Describes the instruction that defines a value, as it is after the pass's earlier changes.
NacreStatus nacre_builder_inspect(struct NacreBuilder *builder, uint32_t value, struct NacreInstruction *instruction);

// Describes the variable that a NACRE_OP_VARIABLE points to.
NacreStatus nacre_builder_variable(struct NacreBuilder *builder, uint32_t value, struct NacreVariable *variable);

// Drops the offered instruction. Its users read `replacement`, which has the same type.
NacreStatus nacre_builder_replace(struct NacreBuilder *builder, struct NacreOperand replacement);

// Drops the offered instruction, which has no result.
NacreStatus nacre_builder_remove(struct NacreBuilder *builder);

// Gives up. The call that runs the pass fails with NACRE_ERROR_CALLBACK and this message.
void nacre_builder_fail(struct NacreBuilder *builder, const char *message);

// Copies a function of a shader into flat arrays, with its divergence and liveness. Function 0 is the entry point.
// No specialization constant may be open.
NacreStatus nacre_shader_code(const struct NacreShader *shader,
                              uint32_t function,
                              struct NacreCode *code,
                              struct NacreError **error);

// Makes a compiler. Intrinsic `i` becomes the operation NACRE_OP_DRIVER + i. Of the arguments, only the target's
// callbacks and their `user_data` are needed after the call.
NacreStatus nacre_compiler_create(const struct NacreTarget *target,
                                  const struct NacreIntrinsic *intrinsics,
                                  size_t intrinsic_count,
                                  struct NacreCompiler **compiler,
                                  struct NacreError **error);

// Writes NACRE_KEY_SIZE bytes that stand for the build, the target with its callbacks' answers, and the
// intrinsics. They are the same in every process. It takes milliseconds, so call it once.
NacreStatus nacre_compiler_key(const struct NacreCompiler *compiler, uint8_t *key, struct NacreError **error);

// Frees a compiler. Its shaders stay usable.
void nacre_compiler_destroy(struct NacreCompiler *compiler);

// Opens an if, and its first arm. A value leaves an arm or a loop's trip through a local.
NacreStatus nacre_build_if(struct NacreBuilder *builder, struct NacreOperand condition);

// Opens the second arm of the innermost if.
NacreStatus nacre_build_else(struct NacreBuilder *builder);

// Opens a loop, which repeats until it is broken out of.
NacreStatus nacre_build_loop(struct NacreBuilder *builder);

// Leaves the innermost loop that this callback has opened, if a condition holds.
NacreStatus nacre_build_break_if(struct NacreBuilder *builder, struct NacreOperand condition);

// Closes the innermost if or loop.
NacreStatus nacre_build_end(struct NacreBuilder *builder);

// Makes a local with its first value, and gives its number, or NACRE_NONE. Locals take no memory: they become phis.
uint32_t nacre_build_local(struct NacreBuilder *builder, struct NacreOperand initial);

// The value that a local has here.
struct NacreOperand nacre_build_get(struct NacreBuilder *builder, uint32_t local);

// Gives a local another value of its type.
NacreStatus nacre_build_set(struct NacreBuilder *builder, uint32_t local, struct NacreOperand value);

// The value of the attribute that has this key, or `otherwise` if there is none.
uint32_t nacre_attribute(const struct NacreInstruction *instruction, uint32_t key, uint32_t otherwise);

// Optimizes a shader and makes it legal for the target. Specialization constants that are still open take their
// defaults. `lowering` may be NULL.
NacreStatus nacre_shader_lower(struct NacreShader *shader,
                               const struct NacreLowering *lowering,
                               struct NacreError **error);

// Splits a shader at each trace and call into parts that resume. Specialize and optimize it first, and lower each
// part afterwards. A shader without calls is its only part.
NacreStatus nacre_shader_split(const struct NacreShader *shader, struct NacreParts *parts, struct NacreError **error);

// Reads one entry point from SPIR-V, or from what nacre_shader_print or nacre_shader_store gave. It is not
// optimized. Damaged bytes are an error.
NacreStatus nacre_shader_load(const struct NacreCompiler *compiler,
                              const struct NacreSource *source,
                              struct NacreShader **shader,
                              struct NacreError **error);

// Copies a shader, as for each pipeline that uses it.
NacreStatus nacre_shader_clone(const struct NacreShader *shader, struct NacreShader **copy, struct NacreError **error);

// Gives values to some of the specialization constants that are still open.
NacreStatus nacre_shader_specialize(struct NacreShader *shader,
                                    const struct NacreSpecialization *specialization,
                                    struct NacreError **error);

// Optimizes neighbouring stages of one graphics pipeline together, before they are lowered. They come from one
// compiler, in any order. `flags` are NACRE_LINK_*. If the stages do not match, they stay as they were.
NacreStatus nacre_shaders_link(struct NacreShader *const *shaders,
                               size_t count,
                               uint32_t flags,
                               struct NacreError **error);

// Runs some of Nacre's passes by name, with commas between: "optimize" optimizes without lowering, and "lcssa"
// makes every value leave its loop through a phi. The command `nacre passes` lists them.
NacreStatus nacre_shader_run(struct NacreShader *shader, const char *passes, struct NacreError **error);

// Runs one of the driver's passes now. Its `after` is NULL.
NacreStatus nacre_shader_rewrite(struct NacreShader *shader, const struct NacrePass *pass, struct NacreError **error);

// The shader as IR text.
NacreStatus nacre_shader_print(const struct NacreShader *shader, struct NacreBlob **text, struct NacreError **error);

// The shader as compact bytes, which this and every later release can load.
NacreStatus nacre_shader_store(const struct NacreShader *shader, struct NacreBlob **bytes, struct NacreError **error);

// Describes a shader as it is now. Its code gives indices of these variables and types. Sizes are those for the
// defaults of any open specialization constants.
NacreStatus nacre_shader_reflect(const struct NacreShader *shader,
                                 struct NacreReflection *reflection,
                                 struct NacreError **error);

// Frees a shader.
void nacre_shader_destroy(struct NacreShader *shader);

// Fills in a target, whose `size` is set, from a preset: "generic", "scalar", "minimal" or "gpu". The
// target keeps the pointer to the name.
NacreStatus nacre_target_init(struct NacreTarget *target, const char *preset, struct NacreError **error);

// Optimizes a module into SPIR-V that can take its place. If the source names an entry point or a stage, the result
// has only that one. `flags` are NACRE_OPTIMIZE_*.
NacreStatus nacre_optimize(const struct NacreSource *source,
                           uint32_t flags,
                           struct NacreBlob **spirv,
                           struct NacreError **error);

// Optimizes neighbouring stages of one graphics pipeline together, and gives a module for each, in the order of the
// sources, which may be any. The results fit only each other. `flags` are NACRE_OPTIMIZE_* and NACRE_LINK_*.
NacreStatus nacre_link(const struct NacreSource *sources,
                       size_t count,
                       uint32_t flags,
                       struct NacreBlob **spirv,
                       struct NacreError **error);

// An operation's name in IR text, such as "fadd". NULL for an unknown number, or a driver's own.
const char *nacre_op_name(NacreOp operation);

// Describes the whole module, or just one entry point if the source names one or its stage. Sizes are those
// for the given specialization values, and the other constants' defaults.
NacreStatus nacre_reflect(const struct NacreSource *source,
                          struct NacreReflection *reflection,
                          struct NacreError **error);

// A sentence in UTF-8 that names the cause, and lives as long as the error. It is empty for NULL.
const char *nacre_error_message(const struct NacreError *error);

// Frees an error.
void nacre_error_destroy(struct NacreError *error);

// Frees the arrays and strings of a NacreReflection, a NacreCode or a NacreParts.
void nacre_storage_destroy(struct NacreStorage *storage);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// What must be respected in an instruction, and what may be assumed. See docs/ir.md.
#define NACRE_FLAG_SIGNED_ZERO 0x1
#define NACRE_FLAG_INFINITY 0x2
#define NACRE_FLAG_NAN 0x4
#define NACRE_FLAG_NO_CONTRACTION 0x8
#define NACRE_FLAG_NO_REASSOCIATION 0x10
#define NACRE_FLAG_NO_TRANSFORM 0x20
#define NACRE_FLAG_NON_UNIFORM 0x40
#define NACRE_FLAG_RELAXED 0x80
#define NACRE_FLAG_NO_SIGNED_WRAP 0x100
#define NACRE_FLAG_NO_UNSIGNED_WRAP 0x200
#define NACRE_FLAG_AS_FLOAT 0x400
#define NACRE_FLAG_AS_SIGNED 0x800
#define NACRE_FLAG_AS_UNSIGNED 0x1000
#define NACRE_FLAG_INVARIANT 0x2000
#define NACRE_FLAG_PURE 0x4000
#define NACRE_FLAG_READS_ONLY 0x8000

// How memory is accessed.
#define NACRE_ACCESS_VOLATILE 0x1
#define NACRE_ACCESS_COHERENT 0x2
#define NACRE_ACCESS_NONTEMPORAL 0x4
#define NACRE_ACCESS_NON_PRIVATE 0x8
#define NACRE_ACCESS_MAKE_AVAILABLE 0x10
#define NACRE_ACCESS_MAKE_VISIBLE 0x20
#define NACRE_ACCESS_READ_ONLY 0x40

// What an intrinsic does besides computing its result. See docs/intrinsics.md.
#define NACRE_EFFECT_READS 0x1
#define NACRE_EFFECT_WRITES 0x2
#define NACRE_EFFECT_BARRIER 0x4
#define NACRE_EFFECT_CONVERGENT 0x8
#define NACRE_EFFECT_SPECULATABLE 0x10
#define NACRE_EFFECT_TERMINATES 0x20
#define NACRE_EFFECT_PLACED 0x40
#define NACRE_EFFECT_REGROUPS 0x80

// The variations of a texture instruction.
#define NACRE_TEXTURE_OPTION_SPARSE 0x1
#define NACRE_TEXTURE_OPTION_SIGN_EXTEND 0x2
#define NACRE_TEXTURE_OPTION_ZERO_EXTEND 0x4
#define NACRE_TEXTURE_OPTION_FLOAT_TEXEL 0x8
#define NACRE_TEXTURE_OPTION_INTEGER_COORDINATE 0x10
#define NACRE_TEXTURE_OPTION_FACES 0x20
#define NACRE_TEXTURE_OPTION_SAMPLES 0x40

// The changes to texture instructions that a machine may ask for.
#define NACRE_TEXTURE_CHANGE_GRADIENTS 0x1
#define NACRE_TEXTURE_CHANGE_CUBE_GRADIENTS 0x2
#define NACRE_TEXTURE_CHANGE_DEPTH_GRADIENTS 0x4
#define NACRE_TEXTURE_CHANGE_CUBE_COORDINATES 0x8
#define NACRE_TEXTURE_CHANGE_CUBE_SIZES 0x10
#define NACRE_TEXTURE_CHANGE_IMPLICIT_LEVELS 0x20
#define NACRE_TEXTURE_CHANGE_LEVEL_SIZES 0x40
#define NACRE_TEXTURE_CHANGE_MULTISAMPLED_SIZES 0x80
#define NACRE_TEXTURE_CHANGE_FRAGMENT_MASKS 0x100
#define NACRE_TEXTURE_CHANGE_BOUNDS 0x200
#define NACRE_TEXTURE_CHANGE_HALF_RESULTS 0x400
#define NACRE_TEXTURE_CHANGE_HALF_COORDINATES 0x800

// The forms of texture instruction that a machine may lack.
#define NACRE_TEXTURE_FORM_PROJECTOR 0x1
#define NACRE_TEXTURE_FORM_FETCH_OFFSET 0x2
#define NACRE_TEXTURE_FORM_SAMPLE_OFFSET 0x4
#define NACRE_TEXTURE_FORM_GATHER_OFFSETS 0x8

// The stages.
#define NACRE_STAGE_VERTEX 1
#define NACRE_STAGE_TESS_CONTROL 2
#define NACRE_STAGE_TESS_EVAL 3
#define NACRE_STAGE_GEOMETRY 4
#define NACRE_STAGE_FRAGMENT 5
#define NACRE_STAGE_COMPUTE 6
#define NACRE_STAGE_TASK 7
#define NACRE_STAGE_MESH 8
#define NACRE_STAGE_RAYGEN 9
#define NACRE_STAGE_ANY_HIT 10
#define NACRE_STAGE_CLOSEST_HIT 11
#define NACRE_STAGE_MISS 12
#define NACRE_STAGE_INTERSECTION 13
#define NACRE_STAGE_CALLABLE 14
#define NACRE_STAGE_KERNEL 15

// The address spaces.
#define NACRE_SPACE_FUNCTION 1
#define NACRE_SPACE_PRIVATE 2
#define NACRE_SPACE_INPUT 3
#define NACRE_SPACE_OUTPUT 4
#define NACRE_SPACE_UNIFORM 5
#define NACRE_SPACE_STORAGE 6
#define NACRE_SPACE_PUSH_CONSTANT 7
#define NACRE_SPACE_RESOURCE 8
#define NACRE_SPACE_WORKGROUP 9
#define NACRE_SPACE_PHYSICAL 10
#define NACRE_SPACE_GLOBAL 11
#define NACRE_SPACE_CONSTANT 12
#define NACRE_SPACE_GENERIC 13
#define NACRE_SPACE_IMAGE 14
#define NACRE_SPACE_ATOMIC_COUNTER 15
#define NACRE_SPACE_TASK_PAYLOAD 16
#define NACRE_SPACE_RAY_PAYLOAD 17
#define NACRE_SPACE_INCOMING_RAY_PAYLOAD 18
#define NACRE_SPACE_HIT_ATTRIBUTE 19
#define NACRE_SPACE_HIT_OBJECT_ATTRIBUTE 20
#define NACRE_SPACE_CALLABLE_DATA 21
#define NACRE_SPACE_INCOMING_CALLABLE_DATA 22
#define NACRE_SPACE_SHADER_RECORD 23
#define NACRE_SPACE_TILE_IMAGE 24

// What the pointers into a space become. See docs/lowering.md.
#define NACRE_ADDRESS_LOGICAL 1
#define NACRE_ADDRESS_OFFSET 2
#define NACRE_ADDRESS_INDEX_OFFSET 3
#define NACRE_ADDRESS_GLOBAL 4
#define NACRE_ADDRESS_BOUNDED_GLOBAL 5

// What an access outside its buffer or image must do.
#define NACRE_ROBUSTNESS_UNCHECKED 1
#define NACRE_ROBUSTNESS_ROBUST 2
#define NACRE_ROBUSTNESS_ROBUST2 3

// The types of numbers in memory.
#define NACRE_SCALAR_BOOL 1
#define NACRE_SCALAR_I8 2
#define NACRE_SCALAR_I16 3
#define NACRE_SCALAR_I32 4
#define NACRE_SCALAR_I64 5
#define NACRE_SCALAR_U8 6
#define NACRE_SCALAR_U16 7
#define NACRE_SCALAR_U32 8
#define NACRE_SCALAR_U64 9
#define NACRE_SCALAR_F16 10
#define NACRE_SCALAR_F32 11
#define NACRE_SCALAR_F64 12
#define NACRE_SCALAR_BF16 13
#define NACRE_SCALAR_E4M3 14
#define NACRE_SCALAR_E5M2 15

// The kinds of descriptor.
#define NACRE_RESOURCE_UNIFORM_BUFFER 1
#define NACRE_RESOURCE_STORAGE_BUFFER 2
#define NACRE_RESOURCE_SAMPLER 3
#define NACRE_RESOURCE_SAMPLED_IMAGE 4
#define NACRE_RESOURCE_COMBINED_IMAGE_SAMPLER 5
#define NACRE_RESOURCE_STORAGE_IMAGE 6
#define NACRE_RESOURCE_UNIFORM_TEXEL_BUFFER 7
#define NACRE_RESOURCE_STORAGE_TEXEL_BUFFER 8
#define NACRE_RESOURCE_INPUT_ATTACHMENT 9
#define NACRE_RESOURCE_ACCELERATION_STRUCTURE 10
#define NACRE_RESOURCE_HEAP 11
#define NACRE_RESOURCE_OTHER 12

// The constructs of control flow.
#define NACRE_CONSTRUCT_IF 1
#define NACRE_CONSTRUCT_SWITCH 2
#define NACRE_CONSTRUCT_LOOP 3
#define NACRE_CONSTRUCT_SCOPE 4

// The kinds of operand and result.
#define NACRE_CLASS_VOID 1
#define NACRE_CLASS_ANY 2
#define NACRE_CLASS_NUMBER 3
#define NACRE_CLASS_INTEGER 4
#define NACRE_CLASS_FLOAT 5
#define NACRE_CLASS_BOOLEAN 6
#define NACRE_CLASS_POINTER 7
#define NACRE_CLASS_OPAQUE 8
#define NACRE_CLASS_LIKE_RESULT 9
#define NACRE_CLASS_REST 10

// Whether a subgroup agrees on a result: if it does on the operands, always, or perhaps not.
#define NACRE_DIVERGENCE_OPERANDS 1
#define NACRE_DIVERGENCE_UNIFORM 2
#define NACRE_DIVERGENCE_DIVERGENT 3

// The parts that the operands of a texture instruction play.
#define NACRE_ROLE_IMAGE 1
#define NACRE_ROLE_SAMPLER 2
#define NACRE_ROLE_COORDINATE 3
#define NACRE_ROLE_PROJECTOR 4
#define NACRE_ROLE_REFERENCE 5
#define NACRE_ROLE_COMPONENT 6
#define NACRE_ROLE_BIAS 7
#define NACRE_ROLE_LOD 8
#define NACRE_ROLE_GRADIENT_X 9
#define NACRE_ROLE_GRADIENT_Y 10
#define NACRE_ROLE_OFFSET 11
#define NACRE_ROLE_OFFSETS 12
#define NACRE_ROLE_SAMPLE 13
#define NACRE_ROLE_MIN_LOD 14
#define NACRE_ROLE_TEXEL 15

// The keys of attributes. See docs/intrinsics.md.
#define NACRE_ATTRIBUTE_ACCESS 1
#define NACRE_ATTRIBUTE_ALIGNMENT 2
#define NACRE_ATTRIBUTE_SCOPE 3
#define NACRE_ATTRIBUTE_SOURCE_ACCESS 4
#define NACRE_ATTRIBUTE_SOURCE_ALIGNMENT 5
#define NACRE_ATTRIBUTE_SOURCE_SCOPE 6
#define NACRE_ATTRIBUTE_SEMANTICS 7
#define NACRE_ATTRIBUTE_OPERATION 8
#define NACRE_ATTRIBUTE_FAILURE_SEMANTICS 9
#define NACRE_ATTRIBUTE_EXECUTION 10
#define NACRE_ATTRIBUTE_MEMORY 11
#define NACRE_ATTRIBUTE_MEMBER 12
#define NACRE_ATTRIBUTE_STRIDE 13
#define NACRE_ATTRIBUTE_DESCRIPTOR 14
#define NACRE_ATTRIBUTE_STREAM 15
#define NACRE_ATTRIBUTE_FORMAT 16
#define NACRE_ATTRIBUTE_TYPES 17
#define NACRE_ATTRIBUTE_GROUP 18
#define NACRE_ATTRIBUTE_CLUSTER 19
#define NACRE_ATTRIBUTE_COLUMN 20
#define NACRE_ATTRIBUTE_VERTEX 21
#define NACRE_ATTRIBUTE_MATRIX 22
#define NACRE_ATTRIBUTE_LAYOUT 23
#define NACRE_ATTRIBUTE_OPERANDS 24
#define NACRE_ATTRIBUTE_FROM 25
#define NACRE_ATTRIBUTE_TO 26
#define NACRE_ATTRIBUTE_ROUNDING 27
#define NACRE_ATTRIBUTE_SATURATE 28
#define NACRE_ATTRIBUTE_OVER 29
#define NACRE_ATTRIBUTE_SPACE 30
#define NACRE_ATTRIBUTE_ADDRESSING 31
#define NACRE_ATTRIBUTE_NORMALIZED 32
#define NACRE_ATTRIBUTE_FILTER 33
#define NACRE_ATTRIBUTE_DISPLACEMENT 34
#define NACRE_ATTRIBUTE_BUILT_IN 35
#define NACRE_ATTRIBUTE_LOCATION 36
#define NACRE_ATTRIBUTE_COMPONENT 37
#define NACRE_ATTRIBUTE_INDEX 38
#define NACRE_ATTRIBUTE_PERSPECTIVE 39
#define NACRE_ATTRIBUTE_READS 40
#define NACRE_ATTRIBUTE_WRITES 41
#define NACRE_ATTRIBUTE_SET 42
#define NACRE_ATTRIBUTE_DIMENSION 43
#define NACRE_ATTRIBUTE_ARRAYED 44
#define NACRE_ATTRIBUTE_MULTISAMPLED 45
#define NACRE_ATTRIBUTE_IMAGE_FORMAT 46
#define NACRE_ATTRIBUTE_BINDLESS 47
#define NACRE_ATTRIBUTE_UNIT 48
#define NACRE_ATTRIBUTE_REGISTER 49
#define NACRE_ATTRIBUTE_STORAGE 50
#define NACRE_ATTRIBUTE_BINDLESS_SAMPLER 51
#define NACRE_ATTRIBUTE_RESUME 52
#define NACRE_ATTRIBUTE_PAYLOAD_SIZE 53
#define NACRE_ATTRIBUTE_PATCH 54
#define NACRE_ATTRIBUTE_PER_PRIMITIVE 55
#define NACRE_ATTRIBUTE_MERGED 56
#define NACRE_ATTRIBUTE_CLIPS 57
#define NACRE_ATTRIBUTE_MASK 58
#define NACRE_ATTRIBUTE_FLAT 59
#define NACRE_ATTRIBUTE_IN_BOUNDS 60

// The operations. See docs/ir.md, docs/alu.md and docs/intrinsics.md.
#define NACRE_OP_CONSTANT 1
#define NACRE_OP_UNDEF 2
#define NACRE_OP_PARAMETER 3
#define NACRE_OP_VARIABLE 4
#define NACRE_OP_MEMBER 5
#define NACRE_OP_ELEMENT 6
#define NACRE_OP_OFFSET 7
#define NACRE_OP_CAST 8
#define NACRE_OP_CALL 9
#define NACRE_OP_PHI 10
#define NACRE_OP_TEXTURE_SAMPLE 11
#define NACRE_OP_TEXTURE_FETCH 12
#define NACRE_OP_TEXTURE_GATHER 13
#define NACRE_OP_TEXTURE_READ 14
#define NACRE_OP_TEXTURE_WRITE 15
#define NACRE_OP_TEXTURE_SIZE 16
#define NACRE_OP_TEXTURE_QUERY_LOD 17
#define NACRE_OP_TEXTURE_LEVELS 18
#define NACRE_OP_TEXTURE_SAMPLES 19
#define NACRE_OP_TEXTURE_FORMAT 20
#define NACRE_OP_TEXTURE_ORDER 21
#define NACRE_OP_TEXTURE_FRAGMENT_FETCH 22
#define NACRE_OP_TEXTURE_FRAGMENT_MASK_FETCH 23
#define NACRE_OP_FMOV 24
#define NACRE_OP_FNEG 25
#define NACRE_OP_FABS 26
#define NACRE_OP_FADD 27
#define NACRE_OP_FSUB 28
#define NACRE_OP_FMUL 29
#define NACRE_OP_FDIV 30
#define NACRE_OP_FRCP 31
#define NACRE_OP_FSQRT 32
#define NACRE_OP_FRSQ 33
#define NACRE_OP_FSAT 34
#define NACRE_OP_FSIGN 35
#define NACRE_OP_FFLOOR 36
#define NACRE_OP_FCEIL 37
#define NACRE_OP_FTRUNC 38
#define NACRE_OP_FROUND_EVEN 39
#define NACRE_OP_FFRACT 40
#define NACRE_OP_FMOD 41
#define NACRE_OP_FREM 42
#define NACRE_OP_FLRP 43
#define NACRE_OP_FEXP2 44
#define NACRE_OP_FLOG2 45
#define NACRE_OP_FPOW 46
#define NACRE_OP_FSIN 47
#define NACRE_OP_FCOS 48
#define NACRE_OP_LDEXP 49
#define NACRE_OP_FREXP_SIG 50
#define NACRE_OP_FREXP_EXP 51
#define NACRE_OP_FQUANTIZE2F16 52
#define NACRE_OP_FFMA 53
#define NACRE_OP_FMIN 54
#define NACRE_OP_FMAX 55
#define NACRE_OP_FMIN3 56
#define NACRE_OP_FMAX3 57
#define NACRE_OP_FMED3 58
#define NACRE_OP_FDOT2 59
#define NACRE_OP_FDOT3 60
#define NACRE_OP_FDOT4 61
#define NACRE_OP_FDOT8 62
#define NACRE_OP_FDOT16 63
#define NACRE_OP_FDOT_REPLICATED2 64
#define NACRE_OP_FDOT_REPLICATED3 65
#define NACRE_OP_FDOT_REPLICATED4 66
#define NACRE_OP_FDPH 67
#define NACRE_OP_FDPH_REPLICATED 68
#define NACRE_OP_BFDOT2 69
#define NACRE_OP_BFDOT3 70
#define NACRE_OP_BFDOT4 71
#define NACRE_OP_FDOT2_F16_F32 72
#define NACRE_OP_FDOT2_F16_F16 73
#define NACRE_OP_FDOT2_BF_F32 74
#define NACRE_OP_FDOT2_BF_BF 75
#define NACRE_OP_FDOT4_E4M3_F32 76
#define NACRE_OP_FDOT4_E5M2_F32 77
#define NACRE_OP_FDOT4_E4M3_E5M2_F32 78
#define NACRE_OP_CUBE_FACE_COORD 79
#define NACRE_OP_CUBE_FACE_INDEX 80
#define NACRE_OP_FDDX 81
#define NACRE_OP_FDDX_COARSE 82
#define NACRE_OP_FDDX_FINE 83
#define NACRE_OP_FDDY 84
#define NACRE_OP_FDDY_COARSE 85
#define NACRE_OP_FDDY_FINE 86
#define NACRE_OP_FNOISE1_1 87
#define NACRE_OP_FNOISE1_2 88
#define NACRE_OP_FNOISE1_3 89
#define NACRE_OP_FNOISE1_4 90
#define NACRE_OP_FNOISE2_1 91
#define NACRE_OP_FNOISE2_2 92
#define NACRE_OP_FNOISE2_3 93
#define NACRE_OP_FNOISE2_4 94
#define NACRE_OP_FNOISE3_1 95
#define NACRE_OP_FNOISE3_2 96
#define NACRE_OP_FNOISE3_3 97
#define NACRE_OP_FNOISE3_4 98
#define NACRE_OP_FNOISE4_1 99
#define NACRE_OP_FNOISE4_2 100
#define NACRE_OP_FNOISE4_3 101
#define NACRE_OP_FNOISE4_4 102
#define NACRE_OP_IMOV 103
#define NACRE_OP_IADD 104
#define NACRE_OP_IMUL 105
#define NACRE_OP_IAND 106
#define NACRE_OP_IOR 107
#define NACRE_OP_IXOR 108
#define NACRE_OP_IMIN 109
#define NACRE_OP_IMAX 110
#define NACRE_OP_IMIN3 111
#define NACRE_OP_IMAX3 112
#define NACRE_OP_IMED3 113
#define NACRE_OP_IHADD 114
#define NACRE_OP_IRHADD 115
#define NACRE_OP_IMUL_HIGH 116
#define NACRE_OP_IMUL_2X32_64 117
#define NACRE_OP_UMIN 118
#define NACRE_OP_UMAX 119
#define NACRE_OP_UMIN3 120
#define NACRE_OP_UMAX3 121
#define NACRE_OP_UMED3 122
#define NACRE_OP_UHADD 123
#define NACRE_OP_URHADD 124
#define NACRE_OP_UMUL_HIGH 125
#define NACRE_OP_UMUL_2X32_64 126
#define NACRE_OP_IDIV 127
#define NACRE_OP_UDIV 128
#define NACRE_OP_UMOD 129
#define NACRE_OP_IREM 130
#define NACRE_OP_IMOD 131
#define NACRE_OP_UADD_SAT 132
#define NACRE_OP_ISUB 133
#define NACRE_OP_INEG 134
#define NACRE_OP_IABS 135
#define NACRE_OP_ISIGN 136
#define NACRE_OP_INOT 137
#define NACRE_OP_IADD_SAT 138
#define NACRE_OP_ISUB_SAT 139
#define NACRE_OP_USUB_SAT 140
#define NACRE_OP_UADD_CARRY 141
#define NACRE_OP_USUB_BORROW 142
#define NACRE_OP_ISHL 143
#define NACRE_OP_ISHR 144
#define NACRE_OP_USHR 145
#define NACRE_OP_BIT_COUNT 146
#define NACRE_OP_FIND_LSB 147
#define NACRE_OP_UFIND_MSB 148
#define NACRE_OP_IFIND_MSB 149
#define NACRE_OP_BITFIELD_REVERSE 150
#define NACRE_OP_BFM 151
#define NACRE_OP_BFI 152
#define NACRE_OP_UBFE 153
#define NACRE_OP_IBFE 154
#define NACRE_OP_UBITFIELD_EXTRACT 155
#define NACRE_OP_IBITFIELD_EXTRACT 156
#define NACRE_OP_BITFIELD_INSERT 157
#define NACRE_OP_USSUB_4X8 158
#define NACRE_OP_UMUL_UNORM_4X8 159
#define NACRE_OP_USADD_4X8 160
#define NACRE_OP_UMIN_4X8 161
#define NACRE_OP_UMAX_4X8 162
#define NACRE_OP_UCLZ 163
#define NACRE_OP_UROL 164
#define NACRE_OP_UROR 165
#define NACRE_OP_EXTRACT_U8 166
#define NACRE_OP_EXTRACT_I8 167
#define NACRE_OP_EXTRACT_U16 168
#define NACRE_OP_EXTRACT_I16 169
#define NACRE_OP_SDOT_4X8_IADD 170
#define NACRE_OP_SDOT_4X8_IADD_SAT 171
#define NACRE_OP_UDOT_4X8_UADD 172
#define NACRE_OP_UDOT_4X8_UADD_SAT 173
#define NACRE_OP_SUDOT_4X8_IADD 174
#define NACRE_OP_SUDOT_4X8_IADD_SAT 175
#define NACRE_OP_SDOT_2X16_IADD 176
#define NACRE_OP_SDOT_2X16_IADD_SAT 177
#define NACRE_OP_UDOT_2X16_UADD 178
#define NACRE_OP_UDOT_2X16_UADD_SAT 179
#define NACRE_OP_FEQ 180
#define NACRE_OP_FEQ32 181
#define NACRE_OP_FNE 182
#define NACRE_OP_FNE32 183
#define NACRE_OP_FLT 184
#define NACRE_OP_FLT32 185
#define NACRE_OP_FGE 186
#define NACRE_OP_FGE32 187
#define NACRE_OP_IEQ 188
#define NACRE_OP_IEQ32 189
#define NACRE_OP_INE 190
#define NACRE_OP_INE32 191
#define NACRE_OP_ILT 192
#define NACRE_OP_ILT32 193
#define NACRE_OP_IGE 194
#define NACRE_OP_IGE32 195
#define NACRE_OP_ULT 196
#define NACRE_OP_ULT32 197
#define NACRE_OP_UGE 198
#define NACRE_OP_UGE32 199
#define NACRE_OP_FNEO 200
#define NACRE_OP_FEQU 201
#define NACRE_OP_FLTU 202
#define NACRE_OP_FGEU 203
#define NACRE_OP_FORD 204
#define NACRE_OP_FUNORD 205
#define NACRE_OP_SEQ 206
#define NACRE_OP_SNE 207
#define NACRE_OP_SLT 208
#define NACRE_OP_SGE 209
#define NACRE_OP_FNOT 210
#define NACRE_OP_FAND 211
#define NACRE_OP_FOR 212
#define NACRE_OP_FXOR 213
#define NACRE_OP_BALL_FEQUAL2 214
#define NACRE_OP_BANY_FNEQUAL2 215
#define NACRE_OP_BALL_IEQUAL2 216
#define NACRE_OP_BANY_INEQUAL2 217
#define NACRE_OP_B32ALL_FEQUAL2 218
#define NACRE_OP_B32ANY_FNEQUAL2 219
#define NACRE_OP_B32ALL_IEQUAL2 220
#define NACRE_OP_B32ANY_INEQUAL2 221
#define NACRE_OP_FALL_EQUAL2 222
#define NACRE_OP_FANY_NEQUAL2 223
#define NACRE_OP_BALL_FEQUAL3 224
#define NACRE_OP_BANY_FNEQUAL3 225
#define NACRE_OP_BALL_IEQUAL3 226
#define NACRE_OP_BANY_INEQUAL3 227
#define NACRE_OP_B32ALL_FEQUAL3 228
#define NACRE_OP_B32ANY_FNEQUAL3 229
#define NACRE_OP_B32ALL_IEQUAL3 230
#define NACRE_OP_B32ANY_INEQUAL3 231
#define NACRE_OP_FALL_EQUAL3 232
#define NACRE_OP_FANY_NEQUAL3 233
#define NACRE_OP_BALL_FEQUAL4 234
#define NACRE_OP_BANY_FNEQUAL4 235
#define NACRE_OP_BALL_IEQUAL4 236
#define NACRE_OP_BANY_INEQUAL4 237
#define NACRE_OP_B32ALL_FEQUAL4 238
#define NACRE_OP_B32ANY_FNEQUAL4 239
#define NACRE_OP_B32ALL_IEQUAL4 240
#define NACRE_OP_B32ANY_INEQUAL4 241
#define NACRE_OP_FALL_EQUAL4 242
#define NACRE_OP_FANY_NEQUAL4 243
#define NACRE_OP_BCSEL 244
#define NACRE_OP_B32CSEL 245
#define NACRE_OP_FCSEL 246
#define NACRE_OP_VEC2 247
#define NACRE_OP_VEC3 248
#define NACRE_OP_VEC4 249
#define NACRE_OP_PACK_32_2X16 250
#define NACRE_OP_UNPACK_32_2X16 251
#define NACRE_OP_PACK_32_2X16_SPLIT 252
#define NACRE_OP_UNPACK_32_2X16_SPLIT_X 253
#define NACRE_OP_UNPACK_32_2X16_SPLIT_Y 254
#define NACRE_OP_PACK_32_4X8 255
#define NACRE_OP_UNPACK_32_4X8 256
#define NACRE_OP_PACK_64_2X32 257
#define NACRE_OP_UNPACK_64_2X32 258
#define NACRE_OP_PACK_64_2X32_SPLIT 259
#define NACRE_OP_UNPACK_64_2X32_SPLIT_X 260
#define NACRE_OP_UNPACK_64_2X32_SPLIT_Y 261
#define NACRE_OP_PACK_64_4X16 262
#define NACRE_OP_UNPACK_64_4X16 263
#define NACRE_OP_PACK_UVEC2_TO_UINT 264
#define NACRE_OP_PACK_UVEC4_TO_UINT 265
#define NACRE_OP_PACK_HALF_2X16 266
#define NACRE_OP_PACK_HALF_2X16_SPLIT 267
#define NACRE_OP_UNPACK_HALF_2X16 268
#define NACRE_OP_UNPACK_HALF_2X16_SPLIT_X 269
#define NACRE_OP_UNPACK_HALF_2X16_SPLIT_Y 270
#define NACRE_OP_PACK_SNORM_2X16 271
#define NACRE_OP_UNPACK_SNORM_2X16 272
#define NACRE_OP_PACK_UNORM_2X16 273
#define NACRE_OP_UNPACK_UNORM_2X16 274
#define NACRE_OP_PACK_SNORM_4X8 275
#define NACRE_OP_UNPACK_SNORM_4X8 276
#define NACRE_OP_PACK_UNORM_4X8 277
#define NACRE_OP_UNPACK_UNORM_4X8 278
#define NACRE_OP_B2B1 279
#define NACRE_OP_I2B1 280
#define NACRE_OP_F2B1 281
#define NACRE_OP_B2B32 282
#define NACRE_OP_I2B32 283
#define NACRE_OP_F2B32 284
#define NACRE_OP_B2I1 285
#define NACRE_OP_I2I1 286
#define NACRE_OP_U2U1 287
#define NACRE_OP_F2I1 288
#define NACRE_OP_F2U1 289
#define NACRE_OP_B2I8 290
#define NACRE_OP_I2I8 291
#define NACRE_OP_U2U8 292
#define NACRE_OP_F2I8 293
#define NACRE_OP_F2I8_SAT 294
#define NACRE_OP_F2I8_RTNE 295
#define NACRE_OP_F2I8_RTNE_SAT 296
#define NACRE_OP_F2I8_RU 297
#define NACRE_OP_F2I8_RU_SAT 298
#define NACRE_OP_F2I8_RD 299
#define NACRE_OP_F2I8_RD_SAT 300
#define NACRE_OP_I2I8_SAT 301
#define NACRE_OP_U2I8_SAT 302
#define NACRE_OP_F2U8 303
#define NACRE_OP_F2U8_SAT 304
#define NACRE_OP_F2U8_RTNE 305
#define NACRE_OP_F2U8_RTNE_SAT 306
#define NACRE_OP_F2U8_RU 307
#define NACRE_OP_F2U8_RU_SAT 308
#define NACRE_OP_F2U8_RD 309
#define NACRE_OP_F2U8_RD_SAT 310
#define NACRE_OP_I2U8_SAT 311
#define NACRE_OP_U2U8_SAT 312
#define NACRE_OP_B2I16 313
#define NACRE_OP_I2I16 314
#define NACRE_OP_U2U16 315
#define NACRE_OP_F2I16 316
#define NACRE_OP_F2I16_SAT 317
#define NACRE_OP_F2I16_RTNE 318
#define NACRE_OP_F2I16_RTNE_SAT 319
#define NACRE_OP_F2I16_RU 320
#define NACRE_OP_F2I16_RU_SAT 321
#define NACRE_OP_F2I16_RD 322
#define NACRE_OP_F2I16_RD_SAT 323
#define NACRE_OP_I2I16_SAT 324
#define NACRE_OP_U2I16_SAT 325
#define NACRE_OP_F2U16 326
#define NACRE_OP_F2U16_SAT 327
#define NACRE_OP_F2U16_RTNE 328
#define NACRE_OP_F2U16_RTNE_SAT 329
#define NACRE_OP_F2U16_RU 330
#define NACRE_OP_F2U16_RU_SAT 331
#define NACRE_OP_F2U16_RD 332
#define NACRE_OP_F2U16_RD_SAT 333
#define NACRE_OP_I2U16_SAT 334
#define NACRE_OP_U2U16_SAT 335
#define NACRE_OP_B2I32 336
#define NACRE_OP_I2I32 337
#define NACRE_OP_U2U32 338
#define NACRE_OP_F2I32 339
#define NACRE_OP_F2I32_SAT 340
#define NACRE_OP_F2I32_RTNE 341
#define NACRE_OP_F2I32_RTNE_SAT 342
#define NACRE_OP_F2I32_RU 343
#define NACRE_OP_F2I32_RU_SAT 344
#define NACRE_OP_F2I32_RD 345
#define NACRE_OP_F2I32_RD_SAT 346
#define NACRE_OP_I2I32_SAT 347
#define NACRE_OP_U2I32_SAT 348
#define NACRE_OP_F2U32 349
#define NACRE_OP_F2U32_SAT 350
#define NACRE_OP_F2U32_RTNE 351
#define NACRE_OP_F2U32_RTNE_SAT 352
#define NACRE_OP_F2U32_RU 353
#define NACRE_OP_F2U32_RU_SAT 354
#define NACRE_OP_F2U32_RD 355
#define NACRE_OP_F2U32_RD_SAT 356
#define NACRE_OP_I2U32_SAT 357
#define NACRE_OP_U2U32_SAT 358
#define NACRE_OP_B2I64 359
#define NACRE_OP_I2I64 360
#define NACRE_OP_U2U64 361
#define NACRE_OP_F2I64 362
#define NACRE_OP_F2I64_SAT 363
#define NACRE_OP_F2I64_RTNE 364
#define NACRE_OP_F2I64_RTNE_SAT 365
#define NACRE_OP_F2I64_RU 366
#define NACRE_OP_F2I64_RU_SAT 367
#define NACRE_OP_F2I64_RD 368
#define NACRE_OP_F2I64_RD_SAT 369
#define NACRE_OP_I2I64_SAT 370
#define NACRE_OP_U2I64_SAT 371
#define NACRE_OP_F2U64 372
#define NACRE_OP_F2U64_SAT 373
#define NACRE_OP_F2U64_RTNE 374
#define NACRE_OP_F2U64_RTNE_SAT 375
#define NACRE_OP_F2U64_RU 376
#define NACRE_OP_F2U64_RU_SAT 377
#define NACRE_OP_F2U64_RD 378
#define NACRE_OP_F2U64_RD_SAT 379
#define NACRE_OP_I2U64_SAT 380
#define NACRE_OP_U2U64_SAT 381
#define NACRE_OP_B2F16 382
#define NACRE_OP_F2F16 383
#define NACRE_OP_F2F16_RTNE 384
#define NACRE_OP_F2F16_RTZ 385
#define NACRE_OP_F2F16_RU 386
#define NACRE_OP_F2F16_RD 387
#define NACRE_OP_I2F16 388
#define NACRE_OP_I2F16_RTNE 389
#define NACRE_OP_I2F16_RTZ 390
#define NACRE_OP_I2F16_RU 391
#define NACRE_OP_I2F16_RD 392
#define NACRE_OP_U2F16 393
#define NACRE_OP_U2F16_RTNE 394
#define NACRE_OP_U2F16_RTZ 395
#define NACRE_OP_U2F16_RU 396
#define NACRE_OP_U2F16_RD 397
#define NACRE_OP_B2F32 398
#define NACRE_OP_F2F32 399
#define NACRE_OP_F2F32_RTNE 400
#define NACRE_OP_F2F32_RTZ 401
#define NACRE_OP_F2F32_RU 402
#define NACRE_OP_F2F32_RD 403
#define NACRE_OP_I2F32 404
#define NACRE_OP_I2F32_RTNE 405
#define NACRE_OP_I2F32_RTZ 406
#define NACRE_OP_I2F32_RU 407
#define NACRE_OP_I2F32_RD 408
#define NACRE_OP_U2F32 409
#define NACRE_OP_U2F32_RTNE 410
#define NACRE_OP_U2F32_RTZ 411
#define NACRE_OP_U2F32_RU 412
#define NACRE_OP_U2F32_RD 413
#define NACRE_OP_B2F64 414
#define NACRE_OP_F2F64 415
#define NACRE_OP_I2F64 416
#define NACRE_OP_I2F64_RTNE 417
#define NACRE_OP_I2F64_RTZ 418
#define NACRE_OP_I2F64_RU 419
#define NACRE_OP_I2F64_RD 420
#define NACRE_OP_U2F64 421
#define NACRE_OP_U2F64_RTNE 422
#define NACRE_OP_U2F64_RTZ 423
#define NACRE_OP_U2F64_RU 424
#define NACRE_OP_U2F64_RD 425
#define NACRE_OP_F2BF 426
#define NACRE_OP_F2BF_RTZ 427
#define NACRE_OP_F2BF_RU 428
#define NACRE_OP_F2BF_RD 429
#define NACRE_OP_BF2F 430
#define NACRE_OP_F2E4M3 431
#define NACRE_OP_F2E4M3_SAT 432
#define NACRE_OP_E4M3_TO_F32 433
#define NACRE_OP_F2E5M2 434
#define NACRE_OP_F2E5M2_SAT 435
#define NACRE_OP_E5M2_TO_F32 436
#define NACRE_OP_CL_ACOS 437
#define NACRE_OP_CL_ACOSH 438
#define NACRE_OP_CL_ASIN 439
#define NACRE_OP_CL_ASINH 440
#define NACRE_OP_CL_ATAN 441
#define NACRE_OP_CL_ATANH 442
#define NACRE_OP_CL_CBRT 443
#define NACRE_OP_CL_COS 444
#define NACRE_OP_CL_COSH 445
#define NACRE_OP_CL_ERF 446
#define NACRE_OP_CL_ERFC 447
#define NACRE_OP_CL_EXP 448
#define NACRE_OP_CL_EXP2 449
#define NACRE_OP_CL_EXP10 450
#define NACRE_OP_CL_EXPM1 451
#define NACRE_OP_CL_LGAMMA 452
#define NACRE_OP_CL_LOG 453
#define NACRE_OP_CL_LOG2 454
#define NACRE_OP_CL_LOG10 455
#define NACRE_OP_CL_LOG1P 456
#define NACRE_OP_CL_SIN 457
#define NACRE_OP_CL_SINH 458
#define NACRE_OP_CL_TAN 459
#define NACRE_OP_CL_TANH 460
#define NACRE_OP_CL_TGAMMA 461
#define NACRE_OP_CL_ACOSPI 462
#define NACRE_OP_CL_ASINPI 463
#define NACRE_OP_CL_ATANPI 464
#define NACRE_OP_CL_COSPI 465
#define NACRE_OP_CL_SINPI 466
#define NACRE_OP_CL_TANPI 467
#define NACRE_OP_CL_ATAN2 468
#define NACRE_OP_CL_ATAN2PI 469
#define NACRE_OP_CL_FMOD 470
#define NACRE_OP_CL_MOD 471
#define NACRE_OP_CL_REMAINDER 472
#define NACRE_OP_CL_REMQUO 473
#define NACRE_OP_CL_HYPOT 474
#define NACRE_OP_CL_ILOGB 475
#define NACRE_OP_CL_LOGB 476
#define NACRE_OP_CL_LGAMMA_SIGN 477
#define NACRE_OP_CL_NEXTAFTER 478
#define NACRE_OP_CL_POW 479
#define NACRE_OP_CL_POWN 480
#define NACRE_OP_CL_POWR 481
#define NACRE_OP_CL_ROOTN 482
#define NACRE_OP_CL_ROUND 483
#define NACRE_OP_VEC5 484
#define NACRE_OP_VEC8 485
#define NACRE_OP_VEC16 486
#define NACRE_OP_LOAD 487
#define NACRE_OP_STORE 488
#define NACRE_OP_COPY 489
#define NACRE_OP_COPY_BYTES 490
#define NACRE_OP_ATOMIC_LOAD 491
#define NACRE_OP_ATOMIC_STORE 492
#define NACRE_OP_ATOMIC 493
#define NACRE_OP_ATOMIC_COMPARE_EXCHANGE 494
#define NACRE_OP_CONTROL_BARRIER 495
#define NACRE_OP_MEMORY_BARRIER 496
#define NACRE_OP_ARRAY_LENGTH 497
#define NACRE_OP_ADDRESS_OF 498
#define NACRE_OP_POINTER_EQUAL 499
#define NACRE_OP_POINTER_DIFFERENCE 500
#define NACRE_OP_SELECT 501
#define NACRE_OP_TEXEL_POINTER 502
#define NACRE_OP_COMBINE 503
#define NACRE_OP_IMAGE_OF 504
#define NACRE_OP_TEXELS_RESIDENT 505
#define NACRE_OP_BUFFER_POINTER 506
#define NACRE_OP_DESCRIPTOR_SIZE 507
#define NACRE_OP_DDX 508
#define NACRE_OP_DDY 509
#define NACRE_OP_DDX_FINE 510
#define NACRE_OP_DDY_FINE 511
#define NACRE_OP_DDX_COARSE 512
#define NACRE_OP_DDY_COARSE 513
#define NACRE_OP_INTERPOLATE_AT_CENTROID 514
#define NACRE_OP_INTERPOLATE_AT_SAMPLE 515
#define NACRE_OP_INTERPOLATE_AT_OFFSET 516
#define NACRE_OP_INTERPOLATE_AT_VERTEX 517
#define NACRE_OP_KILL 518
#define NACRE_OP_TERMINATE 519
#define NACRE_OP_DEMOTE 520
#define NACRE_OP_IS_HELPER 521
#define NACRE_OP_BEGIN_INTERLOCK 522
#define NACRE_OP_END_INTERLOCK 523
#define NACRE_OP_EMIT_VERTEX 524
#define NACRE_OP_END_PRIMITIVE 525
#define NACRE_OP_SET_MESH_OUTPUTS 526
#define NACRE_OP_EMIT_MESH_TASKS 527
#define NACRE_OP_WRITE_PACKED_INDICES 528
#define NACRE_OP_CLOCK 529
#define NACRE_OP_DEBUG_PRINTF 530
#define NACRE_OP_ABORT 531
#define NACRE_OP_READ_TILE_COLOR 532
#define NACRE_OP_READ_TILE_DEPTH 533
#define NACRE_OP_READ_TILE_STENCIL 534
#define NACRE_OP_SAMPLE_WEIGHTED 535
#define NACRE_OP_BOX_FILTER 536
#define NACRE_OP_MATCH_SQUARED 537
#define NACRE_OP_MATCH_ABSOLUTE 538
#define NACRE_OP_MATCH_WINDOW_SQUARED 539
#define NACRE_OP_MATCH_WINDOW_ABSOLUTE 540
#define NACRE_OP_MATCH_GATHER_SQUARED 541
#define NACRE_OP_MATCH_GATHER_ABSOLUTE 542
#define NACRE_OP_FREEZE 543
#define NACRE_OP_ARITHMETIC_FENCE 544
#define NACRE_OP_ELECT 545
#define NACRE_OP_VOTE_ALL 546
#define NACRE_OP_VOTE_ANY 547
#define NACRE_OP_VOTE_EQUAL 548
#define NACRE_OP_VOTE_FLOAT_EQUAL 549
#define NACRE_OP_BROADCAST 550
#define NACRE_OP_BROADCAST_FIRST 551
#define NACRE_OP_BALLOT 552
#define NACRE_OP_INVERSE_BALLOT 553
#define NACRE_OP_BALLOT_BIT 554
#define NACRE_OP_BALLOT_COUNT 555
#define NACRE_OP_BALLOT_FIND_LSB 556
#define NACRE_OP_BALLOT_FIND_MSB 557
#define NACRE_OP_SHUFFLE 558
#define NACRE_OP_SHUFFLE_XOR 559
#define NACRE_OP_SHUFFLE_UP 560
#define NACRE_OP_SHUFFLE_DOWN 561
#define NACRE_OP_ROTATE 562
#define NACRE_OP_REDUCE 563
#define NACRE_OP_INCLUSIVE_SCAN 564
#define NACRE_OP_EXCLUSIVE_SCAN 565
#define NACRE_OP_PARTITION 566
#define NACRE_OP_PARTITION_FLOAT 567
#define NACRE_OP_COMBINE_PART 568
#define NACRE_OP_QUAD_BROADCAST 569
#define NACRE_OP_QUAD_SWAP 570
#define NACRE_OP_QUAD_ALL 571
#define NACRE_OP_QUAD_ANY 572
#define NACRE_OP_QUAD_SWIZZLE 573
#define NACRE_OP_MASKED_SWIZZLE 574
#define NACRE_OP_WRITE_INVOCATION 575
#define NACRE_OP_COUNT_BELOW 576
#define NACRE_OP_SHUFFLE_DOWN_ACROSS 577
#define NACRE_OP_SHUFFLE_UP_ACROSS 578
#define NACRE_OP_BLOCK_READ 579
#define NACRE_OP_BLOCK_WRITE 580
#define NACRE_OP_BARRIER_ARRIVE 581
#define NACRE_OP_BARRIER_WAIT 582
#define NACRE_OP_TRACE_RAY 583
#define NACRE_OP_TRACE_RAY_MOTION 584
#define NACRE_OP_EXECUTE_CALLABLE 585
#define NACRE_OP_REPORT_INTERSECTION 586
#define NACRE_OP_IGNORE_INTERSECTION 587
#define NACRE_OP_TERMINATE_RAY 588
#define NACRE_OP_IGNORE_INTERSECTION_NV 589
#define NACRE_OP_TERMINATE_RAY_NV 590
#define NACRE_OP_SCENE_AT 591
#define NACRE_OP_QUERY_INITIALIZE 592
#define NACRE_OP_QUERY_PROCEED 593
#define NACRE_OP_QUERY_TERMINATE 594
#define NACRE_OP_QUERY_GENERATE 595
#define NACRE_OP_QUERY_CONFIRM 596
#define NACRE_OP_QUERY_NEAR 597
#define NACRE_OP_QUERY_FLAGS 598
#define NACRE_OP_QUERY_WORLD_ORIGIN 599
#define NACRE_OP_QUERY_WORLD_DIRECTION 600
#define NACRE_OP_QUERY_BOX_OPAQUE 601
#define NACRE_OP_QUERY_TYPE 602
#define NACRE_OP_QUERY_DISTANCE 603
#define NACRE_OP_QUERY_CUSTOM_INDEX 604
#define NACRE_OP_QUERY_INSTANCE 605
#define NACRE_OP_QUERY_TABLE_OFFSET 606
#define NACRE_OP_QUERY_GEOMETRY 607
#define NACRE_OP_QUERY_PRIMITIVE 608
#define NACRE_OP_QUERY_BARYCENTRICS 609
#define NACRE_OP_QUERY_FRONT_FACE 610
#define NACRE_OP_QUERY_OBJECT_ORIGIN 611
#define NACRE_OP_QUERY_OBJECT_DIRECTION 612
#define NACRE_OP_QUERY_OBJECT_TO_WORLD 613
#define NACRE_OP_QUERY_WORLD_TO_OBJECT 614
#define NACRE_OP_QUERY_VERTEX_POSITION 615
#define NACRE_OP_HIT_TRACE 616
#define NACRE_OP_HIT_TRACE_MOTION 617
#define NACRE_OP_HIT_EXECUTE 618
#define NACRE_OP_REORDER 619
#define NACRE_OP_HIT_REORDER 620
#define NACRE_OP_HIT_REORDER_EXECUTE 621
#define NACRE_OP_HIT_TRACE_EXECUTE 622
#define NACRE_OP_HIT_TRACE_MOTION_EXECUTE 623
#define NACRE_OP_HIT_RECORD_QUERY 624
#define NACRE_OP_HIT_RECORD_MISS 625
#define NACRE_OP_HIT_RECORD_MISS_MOTION 626
#define NACRE_OP_HIT_RECORD_EMPTY 627
#define NACRE_OP_HIT_SET_TABLE_INDEX 628
#define NACRE_OP_HIT_ATTRIBUTES 629
#define NACRE_OP_HIT_IS_EMPTY 630
#define NACRE_OP_HIT_IS_HIT 631
#define NACRE_OP_HIT_IS_MISS 632
#define NACRE_OP_HIT_FLAGS 633
#define NACRE_OP_HIT_NEAR 634
#define NACRE_OP_HIT_FAR 635
#define NACRE_OP_HIT_TIME 636
#define NACRE_OP_HIT_WORLD_ORIGIN 637
#define NACRE_OP_HIT_WORLD_DIRECTION 638
#define NACRE_OP_HIT_OBJECT_ORIGIN 639
#define NACRE_OP_HIT_OBJECT_DIRECTION 640
#define NACRE_OP_HIT_KIND 641
#define NACRE_OP_HIT_CUSTOM_INDEX 642
#define NACRE_OP_HIT_INSTANCE 643
#define NACRE_OP_HIT_GEOMETRY 644
#define NACRE_OP_HIT_PRIMITIVE 645
#define NACRE_OP_HIT_TABLE_INDEX 646
#define NACRE_OP_HIT_RECORD_ADDRESS 647
#define NACRE_OP_HIT_OBJECT_TO_WORLD 648
#define NACRE_OP_HIT_WORLD_TO_OBJECT 649
#define NACRE_OP_HIT_VERTEX_POSITION 650
#define NACRE_OP_MATRIX_LENGTH 651
#define NACRE_OP_MATRIX_LOAD 652
#define NACRE_OP_MATRIX_STORE 653
#define NACRE_OP_MATRIX_MULTIPLY_ADD 654
#define NACRE_OP_MATRIX_SPLAT 655
#define NACRE_OP_MATRIX_EXTRACT 656
#define NACRE_OP_MATRIX_INSERT 657
#define NACRE_OP_MATRIX_UNARY 658
#define NACRE_OP_MATRIX_BINARY 659
#define NACRE_OP_MATRIX_SCALE 660
#define NACRE_OP_MATRIX_CONVERT 661
#define NACRE_OP_MATRIX_BITCAST 662
#define NACRE_OP_MATRIX_CHANGE_USE 663
#define NACRE_OP_MATRIX_TRANSPOSE 664
#define NACRE_OP_MATRIX_FROM_ARRAYS 665
#define NACRE_OP_MATRIX_TO_ARRAYS 666
#define NACRE_OP_MATRIX_REDUCE 667
#define NACRE_OP_MATRIX_MAP 668
#define NACRE_OP_POINTS_INTO 669
#define NACRE_OP_ASYNC_COPY 670
#define NACRE_OP_WAIT_EVENTS 671
#define NACRE_OP_NAMED_BARRIER 672
#define NACRE_OP_WAIT_NAMED_BARRIER 673
#define NACRE_OP_LITERAL_SAMPLER 674
#define NACRE_OP_PRINTF 675
#define NACRE_OP_LOAD_OFFSET 676
#define NACRE_OP_STORE_OFFSET 677
#define NACRE_OP_ATOMIC_OFFSET 678
#define NACRE_OP_COMPARE_EXCHANGE_OFFSET 679
#define NACRE_OP_BUFFER_DESCRIPTOR 680
#define NACRE_OP_BUFFER_START 681
#define NACRE_OP_BUFFER_SIZE 682
#define NACRE_OP_BUFFER_ADDRESS 683
#define NACRE_OP_LOAD_BUFFER 684
#define NACRE_OP_STORE_BUFFER 685
#define NACRE_OP_ATOMIC_BUFFER 686
#define NACRE_OP_COMPARE_EXCHANGE_BUFFER 687
#define NACRE_OP_LOAD_GLOBAL 688
#define NACRE_OP_STORE_GLOBAL 689
#define NACRE_OP_ATOMIC_GLOBAL 690
#define NACRE_OP_COMPARE_EXCHANGE_GLOBAL 691
#define NACRE_OP_LOAD_BASED 692
#define NACRE_OP_STORE_BASED 693
#define NACRE_OP_ATOMIC_BASED 694
#define NACRE_OP_COMPARE_EXCHANGE_BASED 695
#define NACRE_OP_LOAD_BOUNDED 696
#define NACRE_OP_STORE_BOUNDED 697
#define NACRE_OP_ATOMIC_BOUNDED 698
#define NACRE_OP_COMPARE_EXCHANGE_BOUNDED 699
#define NACRE_OP_LOAD_SYSTEM_VALUE 700
#define NACRE_OP_LOAD_BUILT_IN_INPUT 701
#define NACRE_OP_LOAD_BUILT_IN_OUTPUT 702
#define NACRE_OP_STORE_BUILT_IN_OUTPUT 703
#define NACRE_OP_LOAD_INPUT 704
#define NACRE_OP_LOAD_INTERPOLATED_INPUT 705
#define NACRE_OP_LOAD_OUTPUT 706
#define NACRE_OP_STORE_OUTPUT 707
#define NACRE_OP_BARYCENTRIC_PIXEL 708
#define NACRE_OP_BARYCENTRIC_CENTROID 709
#define NACRE_OP_BARYCENTRIC_SAMPLE 710
#define NACRE_OP_BARYCENTRIC_AT_SAMPLE 711
#define NACRE_OP_BARYCENTRIC_AT_OFFSET 712
#define NACRE_OP_DECLARE_RESOURCE 713
#define NACRE_OP_DESCRIPTOR_SET_ADDRESS 714
#define NACRE_OP_DYNAMIC_OFFSET 715
#define NACRE_OP_ATOMIC_IMAGE 716
#define NACRE_OP_COMPARE_EXCHANGE_IMAGE 717
#define NACRE_OP_SHORT_BALLOT 718
#define NACRE_OP_WORKGROUP_FROM_BASE 719
#define NACRE_OP_BASE_WORKGROUP 720
#define NACRE_OP_UNIT_MULTIPLY_ADD 721
#define NACRE_OP_READ_REGISTER 722
#define NACRE_OP_WRITE_REGISTER 723
#define NACRE_OP_TRACE_AND_SUSPEND 724
#define NACRE_OP_CALL_AND_SUSPEND 725
#define NACRE_OP_LOAD_STACK 726
#define NACRE_OP_STORE_STACK 727
#define NACRE_OP_HANDLE_OF 728

#endif  /* NACRE_H */
