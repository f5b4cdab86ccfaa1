#include "backend.h"

Opcode opcode_for(NacreOp operation) {
    switch (operation) {
#define CASE(name, operation, result) case NACRE_OP_##operation: return name;
        ARITHMETIC(CASE)
    case OP_MAD: return MAD;
    default: return HALT;
    }
}

// The table that selection uses also says which operations are native, so the two cannot disagree.
static bool has_operation(void *user, NacreOp operation, uint32_t bits, bool preset) {
    (void)user, (void)preset;
    switch (operation) {
    // These only move words.
    case NACRE_OP_IMOV: case NACRE_OP_VEC2: case NACRE_OP_VEC3: case NACRE_OP_VEC4: case NACRE_OP_PACK_64_2X32_SPLIT:
    case NACRE_OP_UNPACK_64_2X32_SPLIT_X: case NACRE_OP_UNPACK_64_2X32_SPLIT_Y:
        return true;
    // A narrow number is kept zero-extended, and a boolean as 0 or 1.
    case NACRE_OP_U2U32: return bits < 32;
    case NACRE_OP_U2U8: case NACRE_OP_U2U16: return bits == 32;
    case NACRE_OP_IAND: case NACRE_OP_IOR: case NACRE_OP_IXOR: case NACRE_OP_IEQ: return bits == 1 || bits == 32;
    default: return bits == 32 && opcode_for(operation) != HALT;
    }
}

static bool has_access(void *user, const NacreAccess *access) {
    (void)user;
    return access->bits == 32 && access->lanes == 1 && access->alignment >= 4;
}

NacreStatus create_compiler(NacreCompiler **compiler, NacreError **error) {
    NacreTarget target = {.size = sizeof target};
    NacreStatus status = nacre_target_init(&target, "minimal", error);
    if (status != NACRE_OK) return status;
    target.has_operation = has_operation;
    target.has_access = has_access;

    const NacreShape word = {NACRE_CLASS_INTEGER, 32, 1}, words[] = {word, word, word};
    const NacreIntrinsic intrinsics[] = {
        {sizeof *intrinsics, "toy.mad", words, 3, .result = word, .flags = NACRE_INTRINSIC_ALU},
        // With no effects, equal ones are merged and unused ones removed.
        {sizeof *intrinsics, "toy.descriptor", words, 1, (const char *[]){"first"}, 1, word,
         .divergence = NACRE_DIVERGENCE_OPERANDS},
    };
    return nacre_compiler_create(&target, intrinsics, 2, compiler, error);
}

// %p = element @buffers, %i
// %d = buffer_descriptor %p     =>    %d = toy.descriptor %i [first=2]
static void lower_descriptor(void *layout, NacreBuilder *builder, const NacreInstruction *instruction) {
    NacreOperand buffer = instruction->operands[0], index = nacre_build_integer(builder, 32, 0);
    NacreInstruction pointer;
    NacreVariable variable;
    if (nacre_builder_inspect(builder, buffer.value, &pointer) == NACRE_OK && pointer.operation == NACRE_OP_ELEMENT) {
        buffer = pointer.operands[0];
        index = nacre_build_alu(builder, NACRE_OP_U2U32, &pointer.operands[1], 1);
    }
    if (nacre_builder_variable(builder, buffer.value, &variable) != NACRE_OK) return;

    NacreAttribute first = {NACRE_ATTRIBUTE_DRIVER, 0};
    for (const Binding *each = layout; each->count != 0; first.value += each++->count) {
        if (each->set != variable.set || each->binding != variable.binding) continue;
        NacreInstruction load = {.operation = OP_DESCRIPTOR, .bits = 32, .lanes = 1, .operands = &index,
                                 .operand_count = 1, .attributes = &first, .attribute_count = 1};
        nacre_builder_replace(builder, nacre_build_instruction(builder, &load));
        return;
    }
    nacre_builder_fail(builder, "a buffer is not in the layout");
}

// %p = imul %a, %b
// %s = iadd %p, %c     =>    %s = toy.mad %a, %b, %c
static void fuse(void *user, NacreBuilder *builder, const NacreInstruction *sum) {
    (void)user;
    for (int side = 0; side < 2; side++) {
        NacreInstruction product;
        if (nacre_builder_inspect(builder, sum->operands[side].value, &product) != NACRE_OK) return;
        if (product.operation != NACRE_OP_IMUL) continue;
        NacreOperand operands[] = {product.operands[0], product.operands[1], sum->operands[1 - side]};
        nacre_builder_replace(builder, nacre_build_alu(builder, OP_MAD, operands, 3));
        return;
    }
}

NacreStatus lower(NacreShader *shader, Binding *layout, NacreError **error) {
    // Descriptors go in the middle, so that the optimizer cleans up after them. Fusing goes last, and hides no pattern.
    const NacrePass passes[] = {
        {sizeof *passes, "descriptors", "lower-addresses", &(NacreOp){NACRE_OP_BUFFER_DESCRIPTOR}, 1, lower_descriptor, layout},
        {sizeof *passes, "fuse", NULL, &(NacreOp){NACRE_OP_IADD}, 1, fuse, NULL},
    };
    NacreLowering lowering = {.size = sizeof lowering, .passes = passes, .pass_count = 2};
    return nacre_shader_lower(shader, &lowering, error);
}
