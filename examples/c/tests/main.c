// Runs every test on several threads at once. They also share a compiler, and compile each file that is named.
#include <pthread.h>

#include "check.h"

const char SQUARE[] =
    "; Version: 1.3\n OpCapability Shader OpMemoryModel Logical GLSL450\n"
    "OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 8 2 1\n"
    "%file = OpString \"square.comp\" OpSource GLSL 450 %file \"int;\"\n"
    "OpName %side \"side\" OpName %data \"data\" OpMemberName %Data 1 \"area\"\n"
    "OpDecorate %side SpecId 7 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0 OpMemberDecorate %Data 1 Offset 20\n"
    "OpDecorate %data DescriptorSet 1 OpDecorate %data Binding 4\n"
    "%void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %triple = OpTypeVector %uint 3\n"
    "%Data = OpTypeStruct %triple %uint %to_data = OpTypePointer StorageBuffer %Data\n"
    "%to_uint = OpTypePointer StorageBuffer %uint %data = OpVariable %to_data StorageBuffer\n"
    "%one = OpConstant %uint 1 %side = OpSpecConstant %uint 3\n"
    "%main = OpFunction %void None %signature %start = OpLabel\n"
    "%pointer = OpAccessChain %to_uint %data %one %area = OpIMul %uint %side %side OpStore %pointer %area\n"
    "OpReturn OpFunctionEnd\n";

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    _Exit(1);
}

void expect(const char *file, int line, NacreStatus status, const char *words, NacreStatus actual, NacreError *error) {
    if (actual != status || (error == NULL) != (status == NACRE_OK) || !strstr(nacre_error_message(error), words)) {
        fprintf(stderr, "status %d, not %d with \"%s\"\n", actual, status, words);
        fail(file, line, nacre_error_message(error));
    }
    nacre_error_destroy(error);
}

NacreSource source_of(const char *text) { return (NacreSource){.size = sizeof(NacreSource), .code = text, .code_size = strlen(text)}; }

NacreCompiler *compiler_for(const char *preset) {
    NacreTarget target = {.size = sizeof target};
    NacreCompiler *compiler;
    OK(nacre_target_init(&target, preset, &error));
    OK(nacre_compiler_create(&target, NULL, 0, &compiler, &error));
    return compiler;
}

NacreShader *load(const NacreCompiler *compiler, const char *text) {
    NacreSource source = source_of(text);
    NacreShader *shader;
    OK(nacre_shader_load(compiler, &source, &shader, &error));
    return shader;
}

bool prints(const NacreShader *shader, const char *words) {
    NacreBlob *text;
    OK(nacre_shader_print(shader, &text, &error));
    REQUIRE(strlen(nacre_blob_data(text)) == nacre_blob_size(text));
    bool found = strstr(nacre_blob_data(text), words) != NULL;
    nacre_blob_destroy(text);
    return found;
}

enum { THREADS = 4, PRESETS = 3, MOST_BYTES = 1 << 24 };

typedef struct {
    NacreCompiler *const *compilers;
    const NacreShader *shared;
    char **paths;
    int first, count;
} Work;

static void *work(void *pointer) {
    const Work *given = pointer;
    test_engine();
    test_driver();
    test_builder();

    // Reading a shader fills its caches of analyses, which the threads race for.
    NacreCode code = {.size = sizeof code};
    OK(nacre_shader_code(given->shared, 0, &code, &error));
    REQUIRE(code.block_count == 1 && prints(given->shared, "store"));
    nacre_storage_destroy(code.storage);

    char *bytes = malloc(MOST_BYTES);
    for (int index = given->first; index < given->count; index += THREADS) {
        FILE *file = fopen(given->paths[index], "rb");
        REQUIRE(file && bytes);
        NacreSource source = {.size = sizeof source, .code = bytes, .code_size = fread(bytes, 1, MOST_BYTES, file)};
        fclose(file);
        for (int preset = 0; preset < PRESETS; preset++) check_code(given->compilers[preset], &source, false);
    }
    free(bytes);
    return NULL;
}

int main(int count, char **paths) {
    NacreCompiler *compilers[PRESETS] = {compiler_for("generic"), compiler_for("minimal"), compiler_for("gpu")};
    NacreShader *shared = load(compilers[0], SQUARE);
    OK(nacre_shader_lower(shared, NULL, &error));
    pthread_t threads[THREADS];
    Work shares[THREADS];
    for (int index = 0; index < THREADS; index++) {
        shares[index] = (Work){compilers, shared, paths, 1 + index, count};
        REQUIRE(pthread_create(&threads[index], NULL, work, &shares[index]) == 0);
    }
    for (int index = 0; index < THREADS; index++) REQUIRE(pthread_join(threads[index], NULL) == 0);
    for (int preset = 0; preset < PRESETS; preset++) nacre_compiler_destroy(compilers[preset]);
    nacre_shader_destroy(shared);
    return 0;
}
