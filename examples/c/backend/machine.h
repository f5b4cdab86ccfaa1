// A made-up machine with one thread, 32-bit registers, and segments of memory that it reaches a word at a time.
#ifndef MACHINE_H
#define MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Each computing instruction: its name here, Nacre's operation, and its result from a, b and c, or as floats x, y and z.
#define ARITHMETIC(ROW)                                                                                        \
    ROW(ADD, IADD, a + b) ROW(SUB, ISUB, a - b) ROW(MUL, IMUL, a * b)                                          \
    ROW(MULHI, UMUL_HIGH, (uint32_t)((uint64_t)a * b >> 32))                                                   \
    ROW(AND, IAND, a & b) ROW(OR, IOR, a | b) ROW(XOR, IXOR, a ^ b)                                            \
    ROW(SHL, ISHL, a << b % 32) ROW(SHR, USHR, a >> b % 32) ROW(SAR, ISHR, (uint32_t)((int32_t)a >> b % 32))   \
    ROW(EQ, IEQ, a == b) ROW(LT, ILT, (int32_t)a < (int32_t)b) ROW(LTU, ULT, a < b) ROW(SEL, BCSEL, a ? b : c) \
    ROW(FADD, FADD, bits(x + y)) ROW(FMUL, FMUL, bits(x * y)) ROW(FDIV, FDIV, bits(x / y))                     \
    ROW(FMA, FFMA, bits(fmaf(x, y, z))) ROW(FMIN, FMIN, bits(fminf(x, y))) ROW(FMAX, FMAX, bits(fmaxf(x, y)))  \
    ROW(SQRT, FSQRT, bits(sqrtf(x))) ROW(TRUNC, FTRUNC, bits(truncf(x)))                                       \
    ROW(FEQ, FEQ, x == y) ROW(FLT, FLT, x < y) ROW(FGE, FGE, x >= y)                                           \
    ROW(ITOF, I2F32, bits((float)(int32_t)a)) ROW(UTOF, U2F32, bits((float)a))                                 \
    ROW(FTOI, F2I32, whole(x)) ROW(FTOU, F2U32, whole(x))

typedef enum {
#define NAME(name, operation, result) name,
    ARITHMETIC(NAME)
#undef NAME
    MOVE,        // a
    MAD,         // a * b + c
    DESCRIPTOR,  // The segment that entry a + b of the descriptor table names.
    LOAD,        // The word at b bytes into segment a.
    STORE,       // Stores c there.
    JUMP_UNLESS, // Goes to label b, unless a.
    HALT,
} Opcode;

typedef struct {
    enum { UNUSED, IMMEDIATE, REGISTER } kind;
    uint32_t number;
} Word;

typedef struct {
    Opcode opcode;
    // Whether a whole subgroup would agree on it. A real GPU would give it to its scalar unit.
    bool uniform;
    Word result, operands[3];
} Instruction;

typedef struct {
    uint32_t *words;
    size_t count;
} Segment;

// The buffers are the segments before OWN_SEGMENTS, and the shader's own variables those after.
enum { MOST_INSTRUCTIONS = 1 << 16, MOST_LABELS = 1 << 12, OWN_SEGMENTS = 8, MOST_SEGMENTS = 64 };

typedef struct {
    Instruction code[MOST_INSTRUCTIONS];
    size_t length, labels[MOST_LABELS];
    uint32_t register_count;
    Segment segments[MOST_SEGMENTS];
} Program;

void list_program(const Program *program, FILE *file);
void run_program(Program *program, const uint32_t descriptor_table[OWN_SEGMENTS]);

#endif
