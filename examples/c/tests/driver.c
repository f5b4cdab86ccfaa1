// Targets, the life of a shader, and its code as arrays.
#include "check.h"

static bool lacks_multiplication(void *calls, NacreOp operation, uint32_t bits, bool preset) {
    ++*(int *)calls;
    return preset && !(operation == NACRE_OP_IMUL && bits == 32);
}

static void misalign(void *user, uint32_t space, uint32_t bits, uint32_t lanes, uint32_t *bytes, uint32_t *alignment) {
    (void)user, (void)space, (void)bits, (void)lanes, (void)bytes;
    *alignment = 3;
}

static void key_of(const NacreTarget *target, const NacreIntrinsic *intrinsic, uint8_t *key) {
    NacreCompiler *compiler;
    OK(nacre_compiler_create(target, intrinsic, intrinsic != NULL, &compiler, &error));
    OK(nacre_compiler_key(compiler, key, &error));
    nacre_compiler_destroy(compiler);
}

static void targets(void) {
    NacreTarget good = {.size = sizeof good}, target;
    NacreCompiler *compiler;
    WRONG("no preset \"huge\"", nacre_target_init(&good, "huge", &error));
    WRONG("`preset` is null", nacre_compiler_create(&good, NULL, 0, &compiler, &error));
    OK(nacre_target_init(&good, "minimal", &error));
    REQUIRE(good.flags & NACRE_TARGET_SCALAR && good.spaces[NACRE_SPACE_STORAGE].address_format == NACRE_ADDRESS_INDEX_OFFSET);
#define REFUSED(change, words) \
    target = good, change;     \
    WRONG(words, nacre_compiler_create(&target, NULL, 0, &compiler, &error))
    REFUSED(target.size--, "`size`");
    REFUSED(target.reserved = 1, "`reserved`");
    REFUSED(target.spaces[NACRE_SPACE_STORAGE].reserved = 1, "`reserved`");
    REFUSED(target.flags = ~0u, "flags");
    REFUSED(target.subgroup_size = 48, "subgroup_size");
    REFUSED(target.spaces[NACRE_SPACE_INPUT].address_format = NACRE_ADDRESS_GLOBAL, "input memory");
    REFUSED(target.spaces[NACRE_SPACE_PRIVATE].robustness = NACRE_ROBUSTNESS_ROBUST, "private memory");
    REFUSED(target.spaces[NACRE_SPACE_UNIFORM].buffer_alignment = 0, "power of two");
    REFUSED(target.variable_layout = misalign, "the alignment 3");
    const NacreElement column[] = {{0, 0}, {1, 0}}, only[] = {{0, 0}, {0, 0}};
    NacreMatrixUnit unit = {sizeof unit, 2, 1, 1, 2, {NACRE_SCALAR_F16, NACRE_SCALAR_F16, NACRE_SCALAR_F32, NACRE_SCALAR_F32},
                            {1, 1, 1}, 0, {column, only, only}};
    REFUSED((target.matrix_units = &unit, target.matrix_unit_count = 1), "each element");
    unit.elements[2] = column;

    // Whatever changes the code changes the key, and nothing else does.
    uint8_t keys[5][NACRE_KEY_SIZE];
    int calls = 0;
    NacreIntrinsic intrinsic = {sizeof intrinsic, "toy.wait", .result = {NACRE_CLASS_VOID, 0, 0}};
    key_of(&good, NULL, keys[0]);
    key_of(&target, NULL, keys[1]);
    target = good, target.user_data = &calls;
    key_of(&target, NULL, keys[2]);
    key_of(&target, &intrinsic, keys[3]);
    target.has_operation = lacks_multiplication;
    key_of(&target, NULL, keys[4]);
    for (int index = 1; index < 5; index++) REQUIRE((memcmp(keys[0], keys[index], NACRE_KEY_SIZE) == 0) == (index == 2));
    REQUIRE(calls > 0);

    WRONG("given twice", nacre_compiler_create(&good, (NacreIntrinsic[]){intrinsic, intrinsic}, 2, &compiler, &error));
    intrinsic.name = "wait";
    WRONG("driver.name", nacre_compiler_create(&good, &intrinsic, 1, &compiler, &error));
}

// A module is optimized once and stored. Each pipeline loads it, and finishes the work.
static void life(void) {
    NacreCompiler *compiler = compiler_for("minimal");
    NacreShader *module = load(compiler, SQUARE), *first, *second;
    NacreBlob *stored;
    WRONG("no pass called `polish`", nacre_shader_run(module, "optimize, polish", &error));
    OK(nacre_shader_run(module, "optimize", &error));
    OK(nacre_shader_store(module, &stored, &error));
    NacreSource source = {.size = sizeof source, .code = nacre_blob_data(stored), .code_size = nacre_blob_size(stored)};
    OK(nacre_shader_load(compiler, &source, &first, &error));
    source.code_size--;
    EXPECT(NACRE_ERROR_INVALID, "", nacre_shader_load(compiler, &source, &second, &error));
    source.code_size++;
    const NacreSpecialization twelve = {1, &(NacreSpecializationEntry){7, 0, 4}, 4, &(uint32_t){12}};
    source.specialization = &twelve;
    OK(nacre_shader_load(compiler, &source, &second, &error));
    nacre_blob_destroy(stored);
    nacre_compiler_destroy(compiler);

    OK(nacre_shader_specialize(first, &twelve, &error));
    NacreShader *all[] = {module, first, second};
    for (int index = 0; index < 3; index++) {
        OK(nacre_shader_lower(all[index], NULL, &error));
        REQUIRE(prints(all[index], index ? ", 20, 144" : ", 20, 9"));
        nacre_shader_destroy(all[index]);
    }
}

static bool place(void *user, const NacreDescriptorRequest *request, NacreDescriptorPlace *place) {
    REQUIRE(request->set == 1 && request->binding == 4 && request->resource == NACRE_RESOURCE_STORAGE_BUFFER);
    if (user) *place = *(NacreDescriptorPlace *)user;
    return user != NULL;
}

static void layouts(void) {
    NacreCompiler *compiler = compiler_for("gpu");
    NacreDescriptorPlace good = {sizeof good, NACRE_PLACE_MEMORY, .set = 6, .offset = 4864, .stride = 16, .bits = 32, .lanes = 4};
    NacreDescriptorPlace bad = good;
    bad.lanes = 7;
    NacreLowering lowering = {.size = sizeof lowering, .place_descriptor = place, .user_data = &good};
    NacreShader *shaders[] = {load(compiler, SQUARE), load(compiler, SQUARE), load(compiler, SQUARE)};
    OK(nacre_shader_lower(shaders[0], &lowering, &error));
    REQUIRE(prints(shaders[0], "4864"));
    lowering.user_data = &bad;
    EXPECT(NACRE_ERROR_CALLBACK, "7 lanes", nacre_shader_lower(shaders[1], &lowering, &error));
    lowering.user_data = NULL;
    EXPECT(NACRE_ERROR_UNSUPPORTED, "binding 4", nacre_shader_lower(shaders[2], &lowering, &error));
    for (int index = 0; index < 3; index++) nacre_shader_destroy(shaders[index]);
    nacre_compiler_destroy(compiler);
}

static void parts(void) {
    const char *text = "nacre 1; var @data: callable_data u32; var @word: storage u32 [Binding 0]; entry raygen @main\n"
                       "fn @main() { %x = load @word; execute_callable 0, @data; store @word, %x }";
    NacreCompiler *compiler = compiler_for("generic");
    NacreShader *shader = load(compiler, text);
    NacreParts split = {.size = sizeof split};
    OK(nacre_shader_split(shader, &split, &error));
    REQUIRE(split.shader_count == 2 && split.stack_size > 0 && prints(split.shaders[0], "resume=1"));
    REQUIRE(!prints(split.shaders[0], "store @word") && prints(split.shaders[1], "store @word"));
    nacre_shader_destroy(split.shaders[0]), nacre_shader_destroy(split.shaders[1]), nacre_storage_destroy(split.storage);
    nacre_shader_destroy(shader), nacre_compiler_destroy(compiler);
}

static void graphics(void) {
    const char *text = "nacre 1; var @count: input i32 [BuiltIn PatchVertices]; var @word: storage i32 [Binding 0]\n"
                       "entry tess_eval @main (@count) [Triangles]\n fn @main() { %count = load @count; store @word, %count }";
    NacreCompiler *compiler = compiler_for("minimal");
    NacreShader *shader = load(compiler, text);
    NacreYcbcrSampler sampler = {.size = sizeof sampler, .plane_count = 4, .bits = 8};
    NacreGraphics state = {.size = sizeof state, .evaluation_patch_vertices = 27, .ycbcr_samplers = &sampler, .ycbcr_sampler_count = 1};
    NacreLowering lowering = {.size = sizeof lowering, .graphics = &state};
    WRONG("out of its range", nacre_shader_lower(shader, &lowering, &error));
    sampler.plane_count = 1, sampler.planes[0].binding = 1;
    OK(nacre_shader_lower(shader, &lowering, &error));
    REQUIRE(prints(shader, ", 0, 27"));
    nacre_shader_destroy(shader), nacre_compiler_destroy(compiler);
}

static bool among(const uint32_t *list, uint32_t count, uint32_t wanted) {
    while (count--) if (list[count] == wanted) return true;
    return false;
}

// Walks a block forwards: each operand must be live when it is read, and what is left must cover what is live out.
static void check_block(const NacreCode *code, const NacreReflection *reflection, uint32_t index, bool *live) {
    const NacreBlock *block = &code->blocks[index];
    memset(live, 0, code->instruction_count);
    for (uint32_t at = 0; at < block->live_in_count; at++) live[block->live_in[at]] = true;
    for (uint32_t at = block->first_instruction; at < block->first_instruction + block->instruction_count; at++) {
        const NacreInstruction *instruction = &code->instructions[at];
        bool is_phi = instruction->operation == NACRE_OP_PHI;
        REQUIRE(instruction->block == index && nacre_op_name(instruction->operation));
        REQUIRE(instruction->type_index == NACRE_NONE || instruction->type_index < reflection->type_count);
        REQUIRE(!is_phi || instruction->operand_count == block->predecessor_count);
        for (uint32_t each = 0; each < instruction->operand_count; each++) {
            const NacreOperand *operand = &instruction->operands[each];
            REQUIRE(operand->value < code->instruction_count);
            const NacreInstruction *source = &code->instructions[operand->value];
            for (uint8_t lane = 0; lane < operand->lane_count; lane++) REQUIRE(operand->lanes[lane] < source->lanes);
            REQUIRE(source->operation != NACRE_OP_VARIABLE || reflection->variables[source->immediate].space == source->space);
            REQUIRE(!source->divergent || operand->flags & NACRE_OPERAND_DIVERGENT);
            if (source->block == NACRE_NONE && source->operation != NACRE_OP_PARAMETER) continue;
            const NacreBlock *from = is_phi ? &code->blocks[block->predecessors[each]] : NULL;
            REQUIRE(from ? among(from->live_out, from->live_out_count, operand->value) : live[operand->value]);
        }
        for (uint32_t each = 0; each < instruction->operand_count; each++)
            if (instruction->operands[each].flags & NACRE_OPERAND_LAST_USE) live[instruction->operands[each].value] = false;
        live[at] = instruction->use_count > 0;
    }
    for (uint32_t value = 0; value < code->instruction_count; value++)
        REQUIRE(value == block->operand || live[value] == among(block->live_out, block->live_out_count, value));
    for (uint32_t at = 0; at < block->successor_count; at++) {
        const NacreBlock *next = &code->blocks[block->successors[at]];
        REQUIRE(among(next->predecessors, next->predecessor_count, index));
    }
    REQUIRE(block->end != NACRE_END_SWITCH || among(block->successors, block->successor_count, block->default_block));
}

void check_code(const NacreCompiler *compiler, const NacreSource *source, bool must_compile) {
    NacreShader *shader;
    NacreError *failure;
    NacreStatus status = nacre_shader_load(compiler, source, &shader, &failure);
    if (status == NACRE_OK) status = nacre_shader_lower(shader, NULL, &failure);
    if (status == NACRE_ERROR_INTERNAL || (status != NACRE_OK && must_compile)) fail(__FILE__, __LINE__, nacre_error_message(failure));
    nacre_error_destroy(failure);
    for (uint32_t function = 0, count = status == NACRE_OK; function < count; function++) {
        NacreCode code = {.size = sizeof code};
        NacreReflection reflection = {.size = sizeof reflection};
        OK(nacre_shader_code(shader, function, &code, &error));
        OK(nacre_shader_reflect(shader, &reflection, &error));
        bool *live = malloc(code.instruction_count + 1);
        for (uint32_t block = 0; block < code.block_count; block++) check_block(&code, &reflection, block, live);
        count = code.function_count;
        free(live);
        nacre_storage_destroy(code.storage);
        nacre_storage_destroy(reflection.storage);
    }
    nacre_shader_destroy(shader);
}

// The counter is uniform in its loop, and divergent after it.
static const char COUNT[] =
    "nacre 1; var @id: input u32 [BuiltIn LocalInvocationIndex]; var @word: storage u32 [Binding 0]\n"
    "entry compute @main (@id) [LocalSize 64 1 1]\n fn @main() [denormals32=flush] { %limit = load @id\n"
    "loop { %i = phi entry: 0, back: %next; %done = uge %i, %limit; if %done { break }; %next = iadd %i, 3 }\n"
    "%old = atomic @word, %i [scope=Device, operation=umax] }";

static void arrays(void) {
    NacreCompiler *compiler = compiler_for("generic");
    NacreSource source = source_of(COUNT);
    check_code(compiler, &source, true);
    NacreShader *shader = load(compiler, COUNT);
    NacreCode code = {.size = sizeof code};
    WRONG("no function 1", nacre_shader_code(shader, 1, &code, &error));
    OK(nacre_shader_code(shader, 0, &code, &error));
    nacre_shader_destroy(shader);
    nacre_compiler_destroy(compiler);

    const NacreBlock *entry = &code.blocks[0], *head = &code.blocks[1];
    REQUIRE(entry->construct == NACRE_CONSTRUCT_LOOP && entry->merge == code.block_count - 1 && code.denormals_flushed == 32);
    REQUIRE(head->end == NACRE_END_BRANCH && head->divergent && head->loop_depth == 1 && head->dominator == 0);
    const NacreInstruction *phi = &code.instructions[head->first_instruction], *last = &code.instructions[code.instruction_count - 1];
    const NacreInstruction *next = &code.instructions[phi->operands[1].value];
    REQUIRE(phi->operation == NACRE_OP_PHI && !phi->divergent && next->operation == NACRE_OP_IADD);
    REQUIRE(code.instructions[next->operands[1].value].constant[0] == 3);
    REQUIRE(last->operands[1].flags == (NACRE_OPERAND_DIVERGENT | NACRE_OPERAND_LAST_USE));
    REQUIRE(nacre_attribute(last, NACRE_ATTRIBUTE_OPERATION, 0) == NACRE_OP_UMAX && nacre_attribute(last, 0, 77) == 77);
    REQUIRE(!strcmp(nacre_op_name(last->operation), "atomic") && !nacre_op_name(0));
    nacre_storage_destroy(code.storage);
}

void test_driver(void) {
    targets();
    life();
    layouts();
    parts();
    graphics();
    arrays();
}
