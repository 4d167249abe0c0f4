/* call.c: calls. A function's frame, in local memory, holds its results, its parameters and then
 * its variables; the callee's frame follows the caller's. Registers have one row for all calls of a
 * function, so a recursive one saves those that it will need again. */
#include "emulator/lower/lower.h"
#include "ptx/usage.h"

static uint64_t place_variable(const PtxSymbol *variable, uint64_t *end)
{
    uint64_t offset = round_up(*end, variable->align);
    *end = offset + variable->size;
    return offset;
}

uint64_t lay_out(Lowering *l, const PtxSymbols *symbols, uint64_t start)
{
    VEC_FOR_EACH (symbol, symbols)
        if ((*symbol)->space == SPACE_LOCAL || (*symbol)->space == SPACE_PARAM)
            l->symbols[(*symbol)->id].offset = place_variable(*symbol, &start);
    return start;
}

/* NULL after a refusal. */
static const PtxSymbol *param_at(Lowering *l, const PtxOperand *list, size_t index)
{
    const PtxSymbol *param = index < list->count ? list->items[index].symbol : NULL;
    if (param && param->space == SPACE_PARAM && !l->symbols[param->id].is_kernel_param)
        return param;
    lower_refuse(l);
    return NULL;
}

static void copy_in_frame(Lowering *l, uint64_t to, uint64_t from, const PtxSymbol *param)
{
    unsigned piece = param->align < 8 ? (unsigned)param->align : 8;
    for (uint64_t done = 0; done < param->size; done += piece)
        store_to_frame(l, to + done, piece, load_from_frame(l, from + done, piece));
}

/* Moves the listed parameters between the caller's frame and the callee's, where they lie from
 * `*end` on. */
static void pass(Lowering *l, const PtxOperand *list, uint64_t *end, bool to_callee)
{
    for (size_t i = 0; i < list->count; i++) {
        const PtxSymbol *param = param_at(l, list, i);
        if (!param)
            return;
        uint64_t own = l->symbols[param->id].offset;
        uint64_t callees = l->frame_bytes + place_variable(param, end);
        copy_in_frame(l, to_callee ? callees : own, to_callee ? own : callees, param);
    }
}

bool lower_is_saved(const Lowering *l, const PtxSymbol *symbol, const PtxInstruction *call)
{
    const SymbolInfo *info = &l->symbols[symbol->id];
    if (!l->is_recursive || symbol->kind != SYMBOL_REGISTER || !info->first_use)
        return false;
    size_t first = info->first_use - 1, last = info->last_use - 1;
    if (l->flow.block_of[first] != l->flow.block_of[last])
        return true;
    for (size_t i = first; i < last; i++) {
        const PtxInstruction *between = &l->function->code.items[i];
        if (call ? between == call : between->op == OP_CALL)
            return true;
    }
    return false;
}

static void save_register(Lowering *l, const PtxSymbol *symbol)
{
    Slot value = register_slot(l, symbol);
    if (symbol->type == TYPE_PRED)
        value = apply(l, "selp", "u32", lower_word(l, 1), lower_word(l, 0), value);
    store_to_frame(l, l->symbols[symbol->id].offset, symbol->size == 8 ? 8 : 4, value);
}

static void restore_register(Lowering *l, const PtxSymbol *symbol)
{
    Slot value = load_from_frame(l, l->symbols[symbol->id].offset, symbol->size == 8 ? 8 : 4);
    if (symbol->type == TYPE_PRED)
        apply(l, "lt", "u32", lower_word(l, 0), value);
    Slot destination = register_slot(l, symbol);
    lower_last_step(l)->out[0] = destination;
}

/* Only a callee that can come back into this function disturbs its registers. */
static void for_saved_registers(Lowering *l, void (*action)(Lowering *, const PtxSymbol *))
{
    const PtxFunction *callee = ptx_call(l->instruction).callee;
    if (!l->is_recursive || (callee && !ptx_is_recursive(l->module, callee)))
        return;
    VEC_FOR_EACH (symbol, &l->function->locals)
        if (lower_is_saved(l, *symbol, l->instruction))
            action(l, *symbol);
}

static Slot load_argument(Lowering *l, const PtxCall *call, size_t index)
{
    const PtxSymbol *param = param_at(l, &call->arguments, index);
    return param ? load_from_frame(l, l->symbols[param->id].offset, 8) : NO_SLOT;
}

static void call_library(Lowering *l, const PtxCall *call)
{
    const char *name = call->callee->symbol->name;
    if (text_equal(name, "__assertfail")) {
        Slot condition = load_argument(l, call, 0);
        lower_emit(l, step_assert_failed)->in[0] = condition;
    } else if (text_equal(name, "vprintf")) {
        Slot format = load_argument(l, call, 0), arguments = load_argument(l, call, 1);
        Slot count = lower_new_slot(l, ROW_32);
        Step *step = lower_emit(l, step_printf);
        step->in[0] = format;
        step->in[1] = arguments;
        step->out[0] = count;
        const PtxSymbol *returned = call->results.count ? param_at(l, &call->results, 0) : NULL;
        if (returned)
            store_to_frame(l, l->symbols[returned->id].offset, 4, count);
    } else {
        l->missing = name;
        lower_refuse(l);
    }
}

void lower_call(Lowering *l)
{
    PtxCall call = ptx_call(l->instruction);
    take_modifier(l, "uni");
    l->operands_taken = l->instruction->operand_count;
    if (call.callee && !call.callee->has_body) {
        call_library(l, &call);
        return;
    }

    uint64_t end = 0;
    for (size_t i = 0; i < call.results.count && param_at(l, &call.results, i); i++)
        place_variable(call.results.items[i].symbol, &end);
    pass(l, &call.arguments, &end, true);
    for_saved_registers(l, save_register);

    Slot address = read_operand(l, &call.target, TYPE_U64);
    Step *step = lower_emit(l, step_call);
    step->in[0] = address;
    step->immediate = l->frame_bytes;
    lower_join(l);

    for_saved_registers(l, restore_register);
    end = 0;
    pass(l, &call.results, &end, false);
}
