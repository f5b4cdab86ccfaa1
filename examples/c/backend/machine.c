#include "machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void list_program(const Program *program, FILE *file) {
#define NAME(name, operation, result) #name,
    static const char *const names[] = {ARITHMETIC(NAME) "MOVE", "MAD", "DESCRIPTOR", "LOAD", "STORE", "JUMP_UNLESS", "HALT"};
    for (size_t at = 0, label = 0; at < program->length; at++) {
        const Instruction *instruction = &program->code[at];
        while (label < MOST_LABELS && program->labels[label] == at) fprintf(file, "%zu:\n", label++);
        fprintf(file, "    %s%s", names[instruction->opcode], instruction->uniform ? ".uniform" : "");
        if (instruction->result.kind == REGISTER) fprintf(file, " r%u =", instruction->result.number);
        for (int index = 0; index < 3 && instruction->operands[index].kind != UNUSED; index++)
            fprintf(file, instruction->operands[index].kind == REGISTER ? " r%u" : " %#x", instruction->operands[index].number);
        fputc('\n', file);
    }
}

static uint32_t bits(float number) {
    uint32_t word;
    memcpy(&word, &number, sizeof word);
    return word;
}

static float real(uint32_t word) {
    float number;
    memcpy(&number, &word, sizeof number);
    return number;
}

static uint32_t whole(float number) { return fabsf(number) < 0x1p32f ? (uint32_t)(int64_t)number : 0; }

// An access outside its segment goes to a spare word.
static uint32_t *place(Program *program, uint32_t segment, uint32_t offset, uint32_t *spare) {
    bool inside = segment < MOST_SEGMENTS && offset / 4 < program->segments[segment].count;
    return inside ? &program->segments[segment].words[offset / 4] : spare;
}

void run_program(Program *program, const uint32_t descriptor_table[OWN_SEGMENTS]) {
    uint32_t *registers = calloc(program->register_count + 1, sizeof *registers);
    if (!registers) abort();
    for (size_t next = 0; program->code[next].opcode != HALT;) {
        const Instruction *instruction = &program->code[next++];
        uint32_t values[3], result = 0;
        for (int index = 0; index < 3; index++) {
            Word word = instruction->operands[index];
            values[index] = word.kind == REGISTER ? registers[word.number] : word.number;
        }
        uint32_t a = values[0], b = values[1], c = values[2];
        float x = real(a), y = real(b), z = real(c);
        switch (instruction->opcode) {
#define COMPUTE(name, operation, expression) case name: result = (expression); break;
            ARITHMETIC(COMPUTE)
        case MOVE: result = a; break;
        case MAD: result = a * b + c; break;
        case DESCRIPTOR: result = descriptor_table[(a + b) % OWN_SEGMENTS]; break;
        case LOAD: result = *place(program, a, b, &result); break;
        case STORE: *place(program, a, b, &result) = c; break;
        case JUMP_UNLESS: next = a ? next : program->labels[b]; break;
        case HALT: break;
        }
        if (instruction->result.kind == REGISTER) registers[instruction->result.number] = result;
    }
    free(registers);
}
