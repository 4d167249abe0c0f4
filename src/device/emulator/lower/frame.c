/* frame.c: where a function's variables and parameters live.
 * A function that cannot recurse has one frame, at a fixed place in local memory, and keeps most
 * parameters in rows. A recursive one takes its frames from a stack. Registers have one row for
 * all calls of a function, so it also saves there those that it will need again. */
#include "device/emulator/lower/lower.h"

enum { FRAME_ALIGN = 16, PIECE_BYTES = 8 };

unsigned piece_bytes(const PtxSymbol *param)
{
    return param->size <= 4 ? 4 : PIECE_BYTES;
}

/* A load may take the low part of a piece, and a store may leave out only its padding. */
static bool moves_whole_piece(const PtxInstruction *user, const PtxOperand *operand)
{
    const PtxSymbol *param = operand->symbol;
    if (user->op == OP_CALL)
        return true;
    if (operand->kind != OPERAND_ADDRESS || user->vector > 1 || operand->value % PIECE_BYTES ||
        operand->value >= param->size)
        return false;
    unsigned bytes = ptx_type_size(user->types[0]), piece = piece_bytes(param);
    if (user->op == OP_LD)
        return bytes <= piece;
    return user->op == OP_ST && (bytes == piece || (bytes == param->size && bytes < piece));
}

static void note_operand(Lowering *l, const PtxOperand *operand, size_t position, bool is_first)
{
    if (operand->symbol) {
        SymbolInfo *info = &l->symbols[operand->symbol->id];
        const PtxInstruction *user = &l->function->code.items[position];
        bool is_set = is_first && operand->kind == OPERAND_SYMBOL;
        info->shows_bits |= !is_set && !treats_nans_alike(user);
        info->needs_memory |= !moves_whole_piece(user, operand);
        info->first_use = info->first_use ? info->first_use : position + 1;
        info->last_use = position + 1;
    }
    for (size_t i = 0; i < operand->count; i++)
        note_operand(l, &operand->items[i], position, is_first);
}

void survey_function(Lowering *l)
{
    for (size_t i = 0; i < l->function->code.count; i++) {
        const PtxInstruction *instruction = &l->function->code.items[i];
        note_operand(l, &(PtxOperand){.symbol = instruction->guard}, i, false);
        for (size_t k = 0; k < instruction->operand_count; k++)
            note_operand(l, &instruction->operands[k], i, k == 0);
    }
}

static bool lives_in_rows(const Lowering *l, const PtxSymbol *symbol)
{
    const SymbolInfo *info = &l->symbols[symbol->id];
    return symbol->space == SPACE_PARAM && !info->is_kernel_param && !info->needs_memory &&
           !l->is_recursive;
}

Slot piece_slot(Lowering *l, const PtxSymbol *param, uint64_t offset)
{
    if (!lives_in_rows(l, param))
        return NO_SLOT;
    SymbolInfo *info = &l->symbols[param->id];
    if (!info->slot) {
        info->slot = (Slot)l->slots.count;
        RowKind kind = piece_bytes(param) == PIECE_BYTES ? ROW_64 : ROW_32;
        for (uint64_t done = 0; done < param->size; done += PIECE_BYTES)
            VEC_PUSH(&l->slots, (SlotInfo){.kind = kind});
    }
    return info->slot + (Slot)(offset / PIECE_BYTES);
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

static void place(Lowering *l, const PtxSymbol *symbol, uint64_t align, uint64_t size,
                  uint64_t *end)
{
    l->symbols[symbol->id].offset = round_up(round_up(*end, symbol->align), align);
    *end = l->symbols[symbol->id].offset + size;
}

static void place_in_frame(Lowering *l, const PtxSymbols *symbols, uint64_t *end)
{
    VEC_FOR_EACH (item, symbols) {
        const PtxSymbol *symbol = *item;
        if (symbol->space == SPACE_LOCAL)
            place(l, symbol, 1, symbol->size, end);
        else if (symbol->space == SPACE_PARAM && !lives_in_rows(l, symbol))
            place(l, symbol, PIECE_BYTES, round_up(symbol->size, PIECE_BYTES), end);
        else if (lower_is_saved(l, symbol, NULL))
            place(l, symbol, PIECE_BYTES, PIECE_BYTES, end);
    }
}

void lay_out_frame(Lowering *l)
{
    const PtxFunction *function = l->function;
    Program *program = l->program;
    uint64_t end = l->is_recursive ? PIECE_BYTES : 0; /* the place to return to comes first */
    if (function->is_entry) {
        VEC_FOR_EACH (param, &function->params) {
            l->symbols[(*param)->id].is_kernel_param = true;
            place(l, *param, 1, (*param)->size, &program->param_bytes);
        }
    } else {
        place_in_frame(l, &function->results, &end);
        place_in_frame(l, &function->params, &end);
    }
    place_in_frame(l, &function->locals, &end);
    l->frame_bytes = round_up(end, FRAME_ALIGN);

    l->frame = l->is_recursive ? l->stack : lower_literal(l, ROW_64, program->local_bytes);
    program->local_bytes += l->is_recursive ? 0 : l->frame_bytes;
}
