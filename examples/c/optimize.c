// Optimizes the SPIR-V on standard input, and writes the result to standard output.
#include <nacre.h>
#include <stdio.h>

int main(void) {
    static char code[1 << 26];
    NacreSource source = {.size = sizeof source, .code = code, .code_size = fread(code, 1, sizeof code, stdin)};
    NacreBlob *optimized;
    NacreError *error;
    if (nacre_optimize(&source, 0, &optimized, &error) != NACRE_OK) {
        fprintf(stderr, "error: %s\n", nacre_error_message(error));
        nacre_error_destroy(error);
        return 1;
    }
    size_t written = fwrite(nacre_blob_data(optimized), nacre_blob_size(optimized), 1, stdout);
    nacre_blob_destroy(optimized);
    return written != 1 || fflush(stdout) != 0;
}
