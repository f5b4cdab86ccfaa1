// A value is a list of words: one for each lane, or two for a lane of 64 bits. Each block is a label.
#include <stdlib.h>
#include <string.h>

#include "backend.h"

enum { MOST_WORDS = 32, MOST_SPARE = 64 };

typedef struct {
    Word words[MOST_WORDS];
    uint32_t count;
} Words;

typedef struct {
    const NacreCode *code;
    const NacreReflection *reflection;
    Program *program;
    // For each instruction.
    Words *values;
    // Registers whose values are dead.
    uint32_t spare[MOST_SPARE], spare_count;
    uint32_t segment_count;
    const char *lacking;
} Selector;

static const Word NOTHING = {UNUSED, 0};

static Word immediate(uint32_t number) { return (Word){IMMEDIATE, number}; }

static Word new_register(Selector *selector) {
    return (Word){REGISTER, selector->spare_count ? selector->spare[--selector->spare_count] : selector->program->register_count++};
}

static Word emit(Selector *selector, Instruction instruction) {
    Program *program = selector->program;
    if (program->length < MOST_INSTRUCTIONS) program->code[program->length++] = instruction;
    else selector->lacking = "room for the code";
    return instruction.result;
}

static uint32_t words_in_lane(uint32_t bits) { return bits == 64 ? 2 : 1; }

// Appends the words that an operand reads.
static void gather(const Selector *selector, const NacreOperand *operand, Words *all) {
    const Words *value = &selector->values[operand->value];
    uint32_t each = words_in_lane(operand->bits), count = operand->lane_count ? operand->lane_count * each : value->count;
    for (uint32_t at = 0; at < count && all->count < MOST_WORDS; at++)
        all->words[all->count++] = value->words[operand->lanes[at / each] * each + at % each];
}

static Word add_segment(Selector *selector, const NacreVariable *variable) {
    uint32_t space = variable->space, number = OWN_SEGMENTS + selector->segment_count;
    bool is_own = space == NACRE_SPACE_FUNCTION || space == NACRE_SPACE_PRIVATE || space == NACRE_SPACE_WORKGROUP;
    if (!is_own && !variable->contents) return NOTHING;
    size_t count = (size_t)(variable->byte_size + 3) / 4;
    uint32_t *words = number < MOST_SEGMENTS ? calloc(count + 1, sizeof *words) : NULL;
    if (!words) return selector->lacking = "room for a variable", NOTHING;
    if (variable->contents) memcpy(words, variable->contents, (size_t)variable->byte_size);
    selector->program->segments[OWN_SEGMENTS + selector->segment_count++] = (Segment){words, count};
    return immediate(number);
}

// Gives words to a value that no instruction of the machine computes.
static void declare(Selector *selector, const NacreInstruction *instruction, Words *value) {
    uint32_t each = words_in_lane(instruction->bits);
    value->count = instruction->lanes * each;
    for (uint32_t at = 0; at < value->count; at++) {
        if (instruction->operation == NACRE_OP_PHI) value->words[at] = new_register(selector);
        else value->words[at] = immediate(instruction->constant ? (uint32_t)(instruction->constant[at / each] >> at % each * 32) : 0);
    }
    if (instruction->operation == NACRE_OP_VARIABLE)
        value->words[value->count++] = add_segment(selector, &selector->reflection->variables[instruction->immediate]);
}

// Frees the registers of the values that this block has computed, and that die at this instruction.
static void release(Selector *selector, const NacreInstruction *instruction) {
    for (uint32_t index = 0; index < instruction->operand_count; index++) {
        const NacreOperand *operand = &instruction->operands[index];
        const NacreInstruction *source = &selector->code->instructions[operand->value];
        if (!(operand->flags & NACRE_OPERAND_LAST_USE) || source->block != instruction->block || source->operation == NACRE_OP_PHI)
            continue;
        for (Words *dead = &selector->values[operand->value]; dead->count > 0 && selector->spare_count < MOST_SPARE;)
            selector->spare[selector->spare_count++] = dead->words[--dead->count].number;
    }
}

static void select_one(Selector *selector, const NacreInstruction *instruction, Words *value) {
    Words in = {.count = 0};
    for (uint32_t index = 0; index < instruction->operand_count; index++) gather(selector, &instruction->operands[index], &in);
    Instruction selected = {opcode_for(instruction->operation), !instruction->divergent, NOTHING, {in.words[0], in.words[1], in.words[2]}};
    switch (instruction->operation) {
    case NACRE_OP_UNPACK_64_2X32_SPLIT_Y: in.words[0] = in.words[1]; // fall through
    case NACRE_OP_UNPACK_64_2X32_SPLIT_X: case NACRE_OP_PACK_64_2X32_SPLIT: case NACRE_OP_U2U32:
    case NACRE_OP_IMOV: case NACRE_OP_VEC2: case NACRE_OP_VEC3: case NACRE_OP_VEC4:
        for (uint32_t count = instruction->lanes * words_in_lane(instruction->bits); value->count < count; value->count++)
            value->words[value->count] = emit(selector, (Instruction){MOVE, selected.uniform, new_register(selector), {in.words[value->count]}});
        release(selector, instruction);
        return;
    case NACRE_OP_U2U8: case NACRE_OP_U2U16:
        selected.opcode = AND, selected.operands[1] = immediate((1u << instruction->bits) - 1);
        break;
    case OP_DESCRIPTOR:
        selected.opcode = DESCRIPTOR, selected.operands[1] = immediate(nacre_attribute(instruction, NACRE_ATTRIBUTE_DRIVER, 0));
        break;
    case NACRE_OP_LOAD_BUFFER: case NACRE_OP_LOAD_OFFSET: selected.opcode = LOAD; break;
    case NACRE_OP_STORE_BUFFER: case NACRE_OP_STORE_OFFSET: selected.opcode = STORE; break;
    // With one thread, no barrier has to wait.
    case NACRE_OP_CONTROL_BARRIER: case NACRE_OP_MEMORY_BARRIER: return;
    }
    if (selected.opcode == HALT || in.words[0].kind == UNUSED) selector->lacking = nacre_op_name(instruction->operation);
    release(selector, instruction);
    if (instruction->lanes != 0) selected.result = value->words[value->count++] = new_register(selector);
    emit(selector, selected);
}

// Gives a block's phis their operands for the edge from another. All are read before any is written.
static void copy_to_phis(Selector *selector, uint32_t from, const NacreBlock *to) {
    uint32_t edge = 0, first_saved = selector->program->register_count;
    while (to->predecessors[edge] != from) edge++;
    for (int pass = 0; pass < 2; pass++) {
        uint32_t saved = first_saved;
        for (uint32_t phi = to->first_instruction; phi < to->first_instruction + to->instruction_count; phi++) {
            if (selector->code->instructions[phi].operation != NACRE_OP_PHI) break;
            Words in = {.count = 0};
            gather(selector, &selector->code->instructions[phi].operands[edge], &in);
            for (uint32_t at = 0; at < in.count; at++) {
                Word between = {REGISTER, saved++};
                emit(selector, (Instruction){MOVE, false, pass ? selector->values[phi].words[at] : between, {pass ? between : in.words[at]}});
            }
        }
        selector->program->register_count = saved;
    }
}

static void end_block(Selector *selector, uint32_t index) {
    const NacreBlock *block = &selector->code->blocks[index];
    Instruction jump = {JUMP_UNLESS, !block->divergent, NOTHING, {immediate(0)}};
    if (block->end == NACRE_END_BRANCH) {
        // The first arm follows. The target asks for simple control flow, so neither starts with a phi.
        jump.operands[0] = selector->values[block->operand].words[0];
        jump.operands[1] = immediate(block->successors[1]);
    } else if (block->end == NACRE_END_JUMP) {
        copy_to_phis(selector, index, &selector->code->blocks[block->successors[0]]);
        if (block->successors[0] == index + 1) return;
        jump.operands[1] = immediate(block->successors[0]);
    } else {
        jump = (Instruction){.opcode = HALT};
    }
    emit(selector, jump);
}

const char *select_instructions(const NacreCode *code, const NacreReflection *reflection, Program *program) {
    const uint32_t *size = reflection->entry_points[0].workgroup_size;
    if (size[0] != 1 || size[1] != 1 || size[2] != 1) return "more than one invocation";
    if (code->block_count >= MOST_LABELS) return "room for the labels";
    Selector selector = {code, reflection, program, calloc(code->instruction_count + 1, sizeof(Words)), .lacking = NULL};
    if (!selector.values) return "memory";

    for (size_t index = 0; index < code->instruction_count; index++) {
        const NacreInstruction *instruction = &code->instructions[index];
        if (instruction->block == NACRE_NONE || instruction->operation == NACRE_OP_PHI) declare(&selector, instruction, &selector.values[index]);
    }
    for (uint32_t index = 0; index < code->block_count && !selector.lacking; index++) {
        const NacreBlock *block = &code->blocks[index];
        program->labels[index] = program->length;
        for (uint32_t at = block->first_instruction; at < block->first_instruction + block->instruction_count; at++) {
            const NacreInstruction *instruction = &code->instructions[at];
            // Fusing leaves products that nothing reads.
            bool is_dead = instruction->operation == NACRE_OP_IMUL && instruction->use_count == 0;
            if (instruction->operation != NACRE_OP_PHI && !is_dead) select_one(&selector, instruction, &selector.values[at]);
        }
        end_block(&selector, index);
    }
    program->labels[code->block_count] = SIZE_MAX;
    free(selector.values);
    return selector.lacking;
}
