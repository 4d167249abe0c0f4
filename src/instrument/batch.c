/* batch.c: loads that follow one another share one test:
 *
 *         work out their addresses
 *         if any of them might be bad, go to careful
 *         the instructions as they were; go to batched
 *     careful: the instructions, each load with its own test
 *     batched:
 *
 * The assembler can then still merge and overlap the loads, as it does in the raw kernel. */
#include "instrument/rewriter.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_BATCH = 160 };

/* Loads at constant distances from one register. */
typedef struct {
    const PtxInstruction *first;
    int64_t start, end;
} Reach;

typedef struct {
    const PtxInstruction *first;
    size_t length; /* up to its last load */
    size_t loads;
    bool is_hoisted[LONGEST_BATCH];
    Reach reaches[LONGEST_BATCH];
    size_t reach_count;
} Batch;

static bool only_computes(const PtxInstruction *instruction)
{
    static const PtxOp ops[] = {OP_ADD, OP_SUB, OP_MUL, OP_MAD,  OP_FMA,  OP_NEG, OP_ABS,
                                OP_MIN, OP_MAX, OP_SHL, OP_SHR,  OP_AND,  OP_OR,  OP_XOR,
                                OP_NOT, OP_MOV, OP_CVT, OP_CVTA, OP_SETP, OP_SELP};
    bool is_listed = false;
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        is_listed |= instruction->op == ops[i];
    for (size_t i = 0; i < instruction->operand_count; i++)
        is_listed &= instruction->operands[i].kind != OPERAND_SPECIAL;
    bool uses_carry = ptx_has_modifier(instruction, "cc");
    return is_listed && !uses_carry && instruction->operand_count > 0;
}

/* A label, a brace or a declaration ends the batch. */
static bool follows_directly(const Rewriter *r, const PtxInstruction *instruction)
{
    size_t start = instruction[-1].span.end, length = instruction->span.start - start;
    const char *gap = r->request->module->text + start;
    return strcspn(gap, ":{};") >= length;
}

static bool has_companions(const Rewriter *r, const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;)
        if (targets[i].symbol && r->symbols[targets[i].symbol->id].has_companion)
            return true;
    return false;
}

/* Whether the operand has its value already when the batch starts, or gets it by hoisting. */
static bool is_known(const Rewriter *r, const PtxOperand *operand)
{
    return !operand->count &&
           (!operand->symbol || r->symbols[operand->symbol->id].late_in_batch != r->batches);
}

/* A hoisted instruction runs again on the careful path, so nothing else may set its register. */
static bool can_hoist(const Rewriter *r, const PtxInstruction *instruction)
{
    const PtxSymbol *target = instruction->operands[0].symbol;
    bool can = target && r->symbols[target->id].writes == 1 &&
               ptx_type_class(instruction->types[0]) != CLASS_FLOAT;
    for (size_t i = 1; i < instruction->operand_count; i++)
        can &= is_known(r, &instruction->operands[i]) && instruction->operands[i].symbol != target;
    return can;
}

static void add_reach(Batch *batch, const PtxInstruction *load)
{
    const PtxOperand *address = access_address(load);
    int64_t start = (int64_t)address->value, width = access_width(load);
    for (size_t i = 0; i < batch->reach_count; i++) {
        Reach *reach = &batch->reaches[i];
        bool is_alike = access_address(reach->first)->symbol == address->symbol &&
                        reach->first->space == load->space && access_width(reach->first) == width;
        if (is_alike && (start - reach->start) % width == 0 &&
            llabs(start - reach->start) < INT32_MAX / 2) {
            reach->start = start < reach->start ? start : reach->start;
            reach->end = start + width > reach->end ? start + width : reach->end;
            return;
        }
    }
    batch->reaches[batch->reach_count++] = (Reach){load, start, start + width};
}

static void gather(Rewriter *r, Batch *batch)
{
    const PtxInstruction *end = r->function->code.items + r->function->code.count;
    for (size_t i = 0; i < LONGEST_BATCH && batch->first + i < end; i++) {
        const PtxInstruction *instruction = &batch->first[i];
        bool is_load =
            access_is_plain_load(r, instruction) && is_known(r, access_address(instruction));
        if ((i && !follows_directly(r, instruction)) || instruction->guard ||
            has_companions(r, instruction) || marks_concern(r, instruction) ||
            !(is_load || (i && only_computes(instruction))))
            return;
        if (is_load) {
            add_reach(batch, instruction);
            batch->loads++;
            batch->length = i + 1;
        }
        batch->is_hoisted[i] = !is_load && can_hoist(r, instruction);
        const PtxOperand *targets;
        for (size_t k = ptx_written_operands(instruction, &targets);
             k-- > 0 && !batch->is_hoisted[i];)
            if (targets[k].symbol)
                r->symbols[targets[k].symbol->id].late_in_batch = r->batches;
    }
}

static void copy_instructions(Rewriter *r, const Batch *batch, bool hoisted)
{
    for (size_t i = 0; i < batch->length; i++)
        if (batch->is_hoisted[i] == hoisted)
            emit(&r->before, "%s", rounding_source(r, &batch->first[i]));
}

/* The emulator makes a lone load's test in passing, while a shared test is a step of its own. */
static bool is_worthwhile(const Rewriter *r, const Batch *batch)
{
    enum { EMULATED_LOADS_A_TEST = 4 };
    size_t fewest = r->request->is_for_emulator ? EMULATED_LOADS_A_TEST * batch->reach_count : 0;
    return batch->loads >= 2 && batch->loads >= fewest;
}

void batch_begin(Rewriter *r)
{
    if (r->batch_end)
        return;
    r->batches++;
    Batch batch = {.first = r->instruction};
    gather(r, &batch);
    if (!is_worthwhile(r, &batch))
        return;

    Text *code = &r->before;
    copy_instructions(r, &batch, true);
    emit(code, "{ .reg .pred %%gridsh_all;");
    for (size_t i = 0; i < batch.reach_count; i++) {
        const Reach *reach = &batch.reaches[i];
        access_test_reach(r, reach->first, reach->start, reach->end);
        emit(code, i ? "and.pred %%gridsh_all, %%gridsh_all, %%gridsh_test;"
                     : "mov.pred %%gridsh_all, %%gridsh_test;");
    }
    emit(code, "@!%%gridsh_all bra gridsh_careful%u; }", r->batches);
    copy_instructions(r, &batch, false);
    emit(code, "bra gridsh_batched%u; gridsh_careful%u:", r->batches, r->batches);
    r->batch_end = &batch.first[batch.length - 1];
}

void batch_end(Rewriter *r)
{
    if (r->instruction != r->batch_end)
        return;
    emit(&r->after, "gridsh_batched%u:", r->batches);
    r->batch_end = NULL;
}
