// Passes: what a callback can build, and what becomes of one that goes wrong.
#include "check.h"

typedef void Rewrite(void *, NacreBuilder *, const NacreInstruction *);

static const char PRODUCT[] = "nacre 1; var @word: storage u32 [Binding 0]; entry compute @main [LocalSize 1 1 1]\n"
                              "fn @main() { %x = imul 6, 7; store @word, %x }";

static NacreOperand binary(NacreBuilder *builder, NacreOp operation, NacreOperand left, NacreOperand right) {
    return nacre_build_alu(builder, operation, (NacreOperand[]){left, right}, 2);
}

// a * b as a loop that adds a in each of b trips, and 100 more in the odd ones.
static void multiply_badly(void *user, NacreBuilder *builder, const NacreInstruction *product) {
    (void)user;
    NacreOperand steps = nacre_build_constant(builder, 32, (uint64_t[]){0, 1, 100}, 3);
    NacreOperand zero = nacre_build_lane(builder, steps, 0), one = nacre_build_lane(builder, steps, 1);
    uint32_t sum = nacre_build_local(builder, zero), trip = nacre_build_local(builder, zero);
    nacre_build_loop(builder);
    NacreOperand count = nacre_build_get(builder, trip);
    nacre_build_break_if(builder, binary(builder, NACRE_OP_UGE, count, product->operands[1]));
    NacreOperand more = binary(builder, NACRE_OP_IADD, nacre_build_get(builder, sum), product->operands[0]);
    nacre_build_if(builder, binary(builder, NACRE_OP_IEQ, binary(builder, NACRE_OP_IAND, count, one), one));
    nacre_build_set(builder, sum, binary(builder, NACRE_OP_IADD, more, nacre_build_lane(builder, steps, 2)));
    nacre_build_else(builder);
    nacre_build_set(builder, sum, more);
    nacre_build_end(builder);
    nacre_build_set(builder, trip, binary(builder, NACRE_OP_IADD, count, one));
    nacre_build_end(builder);
    REQUIRE(nacre_builder_replace(builder, nacre_build_get(builder, sum)) == NACRE_OK);
}

static void store_with_own_intrinsic(void *user, NacreBuilder *builder, const NacreInstruction *store) {
    (void)user;
    NacreInstruction send = {.operation = NACRE_OP_DRIVER, .operands = &store->operands[1], .operand_count = 1,
                             .attributes = &(NacreAttribute){NACRE_ATTRIBUTE_DRIVER + 1, 9}, .attribute_count = 1};
    nacre_build_instruction(builder, &send);
    nacre_builder_remove(builder);
}

// A changed copy of a texture instruction, with the new operand out of order.
static void add_bias(void *user, NacreBuilder *builder, const NacreInstruction *sample) {
    (void)user;
    NacreOperand operands[] = {nacre_build_float(builder, 32, 1.5), sample->operands[0], sample->operands[1]};
    operands[0].role = NACRE_ROLE_BIAS;
    NacreInstruction copy = *sample;
    copy.operands = operands, copy.operand_count = 3;
    nacre_builder_replace(builder, nacre_build_instruction(builder, &copy));
}

static NacrePass pass_for(const NacreOp *operation, Rewrite *rewrite, void *user) {
    return (NacrePass){sizeof(NacrePass), "test", NULL, operation, 1, rewrite, user};
}

static void building(void) {
    NacreTarget target = {.size = sizeof target};
    OK(nacre_target_init(&target, "generic", &error));
    // The library keeps no pointer into a description.
    char *name = strcpy(malloc(16), "toy.send");
    NacreIntrinsic send = {sizeof send, name, &(NacreShape){NACRE_CLASS_INTEGER, 32, 1}, 1, (const char *[]){"port", "delay"}, 2,
                           {NACRE_CLASS_VOID, 0, 0}, .effects = NACRE_EFFECT_WRITES};
    NacreCompiler *compiler;
    OK(nacre_compiler_create(&target, &send, 1, &compiler, &error));
    free(name);
    NacreShader *shader = load(compiler, PRODUCT), *copy;
    NacreShader *textured = load(compiler, "nacre 1; var @image: resource sampled<image<f32, 2D>> [Binding 0]\n"
        "entry fragment @main [OriginUpperLeft]\n"
        "fn @main() { %image = load @image; %texel: 32x4 = texture sample image: %image, coordinate: (0.5, 0.5) }");
    nacre_compiler_destroy(compiler);

    NacrePass pass = pass_for(&(NacreOp){NACRE_OP_IMUL}, multiply_badly, NULL);
    OK(nacre_shader_rewrite(shader, &pass, &error));
    pass = pass_for(&(NacreOp){NACRE_OP_STORE}, store_with_own_intrinsic, NULL);
    OK(nacre_shader_rewrite(shader, &pass, &error));
    OK(nacre_shader_clone(shader, &copy, &error));
    OK(nacre_shader_run(copy, "optimize", &error));
    REQUIRE(prints(shader, "loop") && prints(copy, "toy.send 342 [delay=9]") && !prints(copy, "store"));
    pass = pass_for(&(NacreOp){NACRE_OP_TEXTURE_SAMPLE}, add_bias, NULL);
    OK(nacre_shader_rewrite(textured, &pass, &error));
    REQUIRE(prints(textured, "bias: 1.5"));
    nacre_shader_destroy(shader), nacre_shader_destroy(textured), nacre_shader_destroy(copy);
}

static void note(void *letter, NacreBuilder *builder, const NacreInstruction *instruction) {
    (void)builder, (void)instruction;
    char **place = letter;
    strcat(place[0], place[1]);
}

static void order(void) {
    char seen[8] = "", *letters[][2] = {{seen, "a"}, {seen, "b"}, {seen, "c"}};
    NacrePass passes[3];
    for (int index = 0; index < 3; index++) passes[index] = (NacrePass){sizeof *passes, .rewrite = note, .user_data = letters[index]};
    NacreLowering lowering = {.size = sizeof lowering, .passes = passes, .pass_count = 3};
    NacreCompiler *compiler = compiler_for("generic");
    NacreShader *shader = load(compiler, PRODUCT);
    passes[1].after = passes[2].after = "lower-nothing";
    WRONG("lower-nothing", nacre_shader_lower(shader, &lowering, &error));
    passes[1].after = passes[2].after = "optimize";
    OK(nacre_shader_lower(shader, &lowering, &error));
    REQUIRE(!strcmp(seen, "bca"));
    passes[0].rewrite = NULL;
    WRONG("`rewrite` is null", nacre_shader_rewrite(shader, passes, &error));
    nacre_shader_destroy(shader), nacre_compiler_destroy(compiler);
}

static const char *const FAULTS[] = {
    "no thanks, in the pass `test`", "no value 12345", "lanes that its value lacks", "iadd takes 2 numbers", "has no end", "has no break",
    "an else has no if", "is replaced by", "not removed", "but must be", "is no variable", "no local 3", "no attribute 1", "of 33 bits",
};

typedef struct {
    size_t fault;
    NacreShader *shader;
} Mischief;

static void go_wrong(void *user, NacreBuilder *builder, const NacreInstruction *product) {
    const Mischief *mischief = user;
    NacreOperand six = product->operands[0], wide = nacre_build_integer(builder, 64, 1), yes = nacre_build_integer(builder, 1, 1);
    NacreBlob *text;
    NacreVariable variable;
    switch (mischief->fault) {
    case 0:
        WRONG("being changed", nacre_shader_print(mischief->shader, &text, &error));
        nacre_build_loop(builder);
        nacre_builder_fail(builder, "no thanks");
        REQUIRE(nacre_build_integer(builder, 32, 1).value == NACRE_NONE && nacre_build_integer(NULL, 32, 1).value == NACRE_NONE);
        break;
    case 1: nacre_builder_replace(builder, (NacreOperand){.value = 12345}); break;
    case 2: six.lanes[0] = 1, nacre_builder_replace(builder, six); break;
    case 3: nacre_build_alu(builder, NACRE_OP_IADD, &six, 1); break;
    case 4: nacre_build_if(builder, yes); break;
    case 5: nacre_build_loop(builder), nacre_build_end(builder); break;
    case 6: nacre_build_else(builder); break;
    case 7: nacre_builder_replace(builder, wide); break;
    case 8: nacre_builder_remove(builder); break;
    case 9: binary(builder, NACRE_OP_IADD, six, wide); break;
    case 10: nacre_builder_variable(builder, six.value, &variable); break;
    case 11: nacre_build_get(builder, 3); break;
    case 12:
        nacre_build_instruction(builder, &(NacreInstruction){.operation = NACRE_OP_ELECT, .attributes = &(NacreAttribute){1, 0}, .attribute_count = 1});
        break;
    case 13: nacre_build_integer(builder, 33, 1); break;
    }
}

static void faults(void) {
    NacreCompiler *compiler = compiler_for("generic");
    for (size_t fault = 0; fault < sizeof FAULTS / sizeof *FAULTS; fault++) {
        Mischief mischief = {fault, load(compiler, PRODUCT)};
        NacrePass pass = pass_for(&(NacreOp){NACRE_OP_IMUL}, go_wrong, &mischief);
        EXPECT(NACRE_ERROR_CALLBACK, FAULTS[fault], nacre_shader_rewrite(mischief.shader, &pass, &error));
        WRONG("after a change has failed", nacre_shader_lower(mischief.shader, NULL, &error));
        nacre_shader_destroy(mischief.shader);
    }
    nacre_compiler_destroy(compiler);
}

void test_builder(void) {
    building();
    order();
    faults();
}
