// Compiles the compute shader on standard input. Without arguments it lists the machine code. With words in
// hexadecimal, it runs the code on a buffer of them at set 0, binding 0, and prints the buffer.
#include <stdlib.h>

#include "backend.h"

static bool compile(const NacreSource *source, Program *program) {
    Binding layout[] = {{1, 0, 2}, {0, 0, 1}, {0, 0, 0}};
    NacreCompiler *compiler = NULL;
    NacreShader *shader = NULL;
    NacreCode code = {.size = sizeof code};
    NacreReflection reflection = {.size = sizeof reflection};
    NacreError *error = NULL;
    bool failed = create_compiler(&compiler, &error) || nacre_shader_load(compiler, source, &shader, &error) ||
                  lower(shader, layout, &error) || nacre_shader_code(shader, 0, &code, &error) ||
                  nacre_shader_reflect(shader, &reflection, &error);
    const char *lacking = failed ? NULL : select_instructions(&code, &reflection, program);
    if (failed) fprintf(stderr, "error: %s\n", nacre_error_message(error));
    if (lacking) fprintf(stderr, "error: the machine lacks %s\n", lacking);
    nacre_error_destroy(error);
    nacre_storage_destroy(reflection.storage);
    nacre_storage_destroy(code.storage);
    nacre_shader_destroy(shader);
    nacre_compiler_destroy(compiler);
    return !failed && !lacking;
}

int main(int count, char **arguments) {
    static char bytes[1 << 24];
    static Program program;
    NacreSource source = {.size = sizeof source, .code = bytes, .code_size = fread(bytes, 1, sizeof bytes, stdin)};
    bool compiled = compile(&source, &program);
    if (compiled && count == 1) list_program(&program, stdout);
    if (compiled && count > 1) {
        // The layout puts the buffer's descriptor third.
        const uint32_t table[OWN_SEGMENTS] = {0, 0, 5};
        Segment *buffer = &program.segments[5];
        *buffer = (Segment){calloc((size_t)count, sizeof(uint32_t)), (size_t)count - 1};
        if (!buffer->words) abort();
        for (size_t at = 0; at < buffer->count; at++) buffer->words[at] = (uint32_t)strtoul(arguments[at + 1], NULL, 16);
        run_program(&program, table);
        for (size_t at = 0; at < buffer->count; at++) printf("%08x%c", buffer->words[at], at + 1 < buffer->count ? ' ' : '\n');
    }
    for (int segment = 0; segment < MOST_SEGMENTS; segment++) free(program.segments[segment].words);
    return !compiled;
}
