// A small back end on Nacre's C API: lower.c describes the machine and lowers descriptors, and select.c
// selects instructions.
#ifndef BACKEND_H
#define BACKEND_H

#include <nacre.h>

#include "machine.h"

// The back end's own operations.
enum {
    OP_MAD = NACRE_OP_DRIVER, // a * b + c
    OP_DESCRIPTOR,            // An entry of the descriptor table: an attribute, plus an index.
};

// The descriptor table holds the descriptors of each binding in turn. A list of these ends with a count of 0.
typedef struct {
    uint32_t set, binding, count;
} Binding;

// The instruction for an operation on 32-bit operands, or HALT if the machine has none.
Opcode opcode_for(NacreOp operation);

NacreStatus create_compiler(NacreCompiler **compiler, NacreError **error);
NacreStatus lower(NacreShader *shader, Binding *layout, NacreError **error);

// Fills in a zeroed program. Returns NULL, or the name of what the machine lacks.
const char *select_instructions(const NacreCode *code, const NacreReflection *reflection, Program *program);

#endif
