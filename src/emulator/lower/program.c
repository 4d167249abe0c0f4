/* program.c: lowers a kernel and the functions that it calls.
 * The earliest group of lanes runs first, so the order of the steps decides where lanes meet again:
 * callees come before their callers, and a block after every block that leads to it. */
#include "emulator/lower/lower.h"
#include "ptx/usage.h"

#include <stdlib.h>

enum { FRAME_ALIGN = 16, RECURSION_DEPTH = RECURSION_BYTES / FRAME_ALIGN };
/* The most that CUDA allows a thread. */
enum { MAX_LOCAL_BYTES = 512 * 1024 };

static void note_operand(Lowering *l, const PtxOperand *operand, size_t position, bool is_written)
{
    if (operand->symbol) {
        SymbolInfo *info = &l->symbols[operand->symbol->id];
        const PtxInstruction *user = &l->function->code.items[position];
        bool is_set = is_written && operand->kind == OPERAND_SYMBOL;
        info->writes += is_set;
        info->shows_bits |= !is_set && !treats_nans_alike(user);
        info->first_use = info->first_use ? info->first_use : position + 1;
        info->last_use = position + 1;
    }
    for (size_t i = 0; i < operand->count; i++)
        note_operand(l, &operand->items[i], position, is_written);
}

static void survey_registers(Lowering *l)
{
    for (size_t i = 0; i < l->function->code.count; i++) {
        const PtxInstruction *instruction = &l->function->code.items[i];
        note_operand(l, &(PtxOperand){.symbol = instruction->guard}, i, false);
        for (size_t k = 0; k < instruction->operand_count; k++)
            note_operand(l, &instruction->operands[k], i, k == 0);
    }
}

static void lay_out_frame(Lowering *l)
{
    const PtxFunction *function = l->function;
    uint64_t end = lay_out(l, &function->params, lay_out(l, &function->results, 0));
    if (function->is_entry) {
        l->program->param_bytes = end;
        end = 0;
        VEC_FOR_EACH (param, &function->params)
            l->symbols[(*param)->id].is_kernel_param = true;
    }
    end = round_up(lay_out(l, &function->locals, end), 8);

    VEC_FOR_EACH (symbol, &function->locals) {
        if (lower_is_saved(l, *symbol, NULL)) {
            l->symbols[(*symbol)->id].offset = end;
            end += 8;
        }
    }
    l->frame_bytes = round_up(end, FRAME_ALIGN);
}

static void lay_out_shared(Lowering *l, const PtxFunction *entry)
{
    PtxUsage usage = ptx_usage(l->module, entry);
    uint64_t end = 0, dynamic_align = 16;
    VEC_FOR_EACH (variable, &usage.shared) {
        if ((*variable)->is_extern) {
            dynamic_align = round_up(dynamic_align, (*variable)->align);
        } else {
            l->symbols[(*variable)->id].offset = round_up(end, (*variable)->align);
            end = l->symbols[(*variable)->id].offset + (*variable)->size;
        }
    }
    l->program->dynamic_shared_start =
        usage.has_dynamic_shared ? round_up(end, dynamic_align) : end;
    VEC_FOR_EACH (variable, &usage.shared)
        if ((*variable)->is_extern)
            l->symbols[(*variable)->id].offset = l->program->dynamic_shared_start;
    ptx_usage_free(&usage);
}

#define NO_BLOCK SIZE_MAX

static bool is_jump_to(const Lowering *l, const PtxInstruction *instruction, size_t block)
{
    const PtxSymbol *label = ptx_branch_target(instruction);
    return label && !instruction->guard && l->flow.block_of[label->position] == block;
}

static void lower_block(Lowering *l, size_t block, size_t placed_next)
{
    PtxBlock range = l->flow.blocks.items[block];
    const PtxInstruction *code = l->function->code.items;
    if (range.first == range.end) {
        lower_return(l);
        return;
    }
    for (size_t i = range.first; i < range.end && !l->refused; i++)
        if (!is_jump_to(l, &code[i], placed_next))
            lower_instruction(l, &code[i]);
    if (ptx_falls_through(&code[range.end - 1]) && placed_next != block + 1)
        lower_jump_to(l, block + 1, NULL);
}

static int by_value(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* Lanes meet at every target, and those that leave a loop wait just after its backward branch. */
static void aim_jumps(Lowering *l, const size_t *block_starts)
{
    VEC_FOR_EACH (jump, &l->jumps) {
        size_t target = block_starts[jump->block];
        l->program->steps.items[jump->step].target_index = target;
        VEC_PUSH(&l->joins, target);
        if (target <= jump->step)
            VEC_PUSH(&l->joins, jump->step + 1);
    }
    l->jumps.count = 0;
    qsort(l->joins.items, l->joins.count, sizeof *l->joins.items, by_value);
}

static void lower_function(Lowering *l, const PtxFunction *function)
{
    l->function = function;
    l->instruction = NULL;
    l->is_recursive = ptx_is_recursive(l->module, function);
    l->flow = ptx_flow(function);
    survey_registers(l);
    lay_out_frame(l);
    lower_join(l);

    size_t *block_starts = memory_new(l->flow.blocks.count, sizeof *block_starts);
    for (size_t i = 0; i < l->flow.order.count && !l->refused; i++) {
        size_t next = i + 1 < l->flow.order.count ? l->flow.order.items[i + 1] : NO_BLOCK;
        block_starts[l->flow.order.items[i]] = l->program->steps.count;
        lower_block(l, l->flow.order.items[i], next);
    }
    aim_jumps(l, block_starts);
    free(block_starts);
    ptx_flow_free(&l->flow);
}

/* Turns indices into pointers, now that the steps have stopped moving. */
static void link_steps(Program *program, const PtxFunctions *functions, const size_t *starts)
{
    Step *steps = program->steps.items;
    VEC_FOR_EACH (step, &program->steps)
        if (step->run == step_jump || step->run == step_branch)
            step->target = steps + step->target_index;
    VEC_FOR_EACH (function, functions) {
        size_t index = (*function)->index;
        if ((*function)->is_entry)
            program->entry = steps + starts[index];
        else if ((*function)->has_body)
            program->callees.items[index].entry = steps + starts[index];
    }
}

static void lower_functions(Lowering *l, const PtxFunction *entry)
{
    Program *program = l->program;
    PtxFunctions functions = ptx_reachable(l->module, entry);
    size_t *starts = memory_new(l->module->functions.count, sizeof *starts);
    while (program->callees.count < l->module->functions.count)
        VEC_PUSH(&program->callees, (Callee){0});

    VEC_FOR_EACH (function, &functions) {
        if (!(*function)->has_body || l->refused)
            continue;
        starts[(*function)->index] = program->steps.count;
        lower_function(l, *function);
        program->callees.items[(*function)->index].frame_bytes = l->frame_bytes;
        program->local_bytes += l->frame_bytes;
        program->max_call_depth += *function != entry;
        l->has_recursion |= l->is_recursive;
    }
    if (l->has_recursion) {
        program->local_bytes += RECURSION_BYTES;
        program->max_call_depth += RECURSION_DEPTH;
    }
    if (!l->refused)
        link_steps(program, &functions, starts);
    free(starts);
    free(functions.items);
}

static bool report_refusal(const Lowering *l, Error *err)
{
    int line = l->instruction->line;
    if (l->missing)
        return fail_at(err, ERROR_UNSUPPORTED, line, "the emulator lacks `%s`; this needs a GPU",
                       l->missing);
    return fail_at(err, ERROR_UNSUPPORTED, line,
                   "the emulator lacks the instruction `%s`; this needs a GPU",
                   l->instruction->spelling);
}

static Slot new_pinned_slot(Lowering *l, RowKind kind)
{
    Slot slot = lower_new_slot(l, kind);
    l->slots.items[slot] = (SlotInfo){.kind = kind, .is_pinned = true};
    return slot;
}

Program *program_lower(const PtxModule *module, const PtxFunction *entry, const DevPtr *addresses,
                       Error *err)
{
    Program *program = memory_new(1, sizeof *program);
    Lowering l = {.module = module, .addresses = addresses, .program = program};
    l.symbols = memory_new(module->symbol_count, sizeof *l.symbols);
    new_pinned_slot(&l, ROW_64); /* NO_SLOT */
    l.frame = new_pinned_slot(&l, ROW_64);
    l.carry = new_pinned_slot(&l, ROW_32);

    lay_out_shared(&l, entry);
    lower_functions(&l, entry);
    bool lowered = !l.refused || report_refusal(&l, err);
    if (lowered && program->local_bytes > MAX_LOCAL_BYTES + (l.has_recursion ? RECURSION_BYTES : 0))
        lowered =
            fail(err, ERROR_BAD_LAUNCH, "each thread needs %s of local memory; the limit is %s",
                 text_bytes(program->local_bytes).chars, text_bytes(MAX_LOCAL_BYTES).chars);
    if (lowered)
        lower_assign_rows(&l);

    free(l.symbols);
    free(l.slots.items);
    free(l.joins.items);
    free(l.jumps.items);
    if (lowered)
        return program;
    program_free(program);
    return NULL;
}

void program_free(Program *program)
{
    if (!program)
        return;
    free(program->steps.items);
    free(program->presets.items);
    free(program->callees.items);
    free(program);
}
