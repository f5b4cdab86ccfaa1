// What the tests of the C API share. A failed check ends the program.
#ifndef CHECK_H
#define CHECK_H

#include <nacre.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
// The call's last argument is `&error`. It must have this status, and a message that holds these words.
#define EXPECT(status, words, call)                                    \
    do {                                                               \
        NacreError *error = (NacreError *)1;                           \
        NacreStatus actual = (call);                                   \
        expect(__FILE__, __LINE__, status, words, actual, error);      \
    } while (0)
#define OK(call) EXPECT(NACRE_OK, "", call)
#define WRONG(words, call) EXPECT(NACRE_ERROR_ARGUMENT, words, call)

void fail(const char *file, int line, const char *what);
void expect(const char *file, int line, NacreStatus status, const char *words, NacreStatus actual, NacreError *error);

NacreSource source_of(const char *text);
NacreCompiler *compiler_for(const char *preset);
NacreShader *load(const NacreCompiler *compiler, const char *text);
bool prints(const NacreShader *shader, const char *words);

// A compute shader that stores the square of the specialization constant 7, whose default is 3.
extern const char SQUARE[];

void test_engine(void);
void test_driver(void);
void test_builder(void);
// Lowers a module in any form, and checks that the arrays of its code agree with each other.
void check_code(const NacreCompiler *compiler, const NacreSource *source, bool must_compile);

#endif
