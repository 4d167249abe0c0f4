/* call.c: calls. Arguments, and later results, travel in rows that all functions share. */
#include "device/emulator/lower/lower.h"
#include "device/emulator/native/steps.h"
#include "ptx/usage.h"

#include <string.h>

/* Hands out, in order, the rows in which a call's arguments or results travel. */
typedef struct {
    size_t used[ROW_KINDS];
} RowCursor;

static Slot next_row(Lowering *l, RowCursor *cursor, const PtxSymbol *param)
{
    RowKind kind = piece_bytes(param) == 4 ? ROW_32 : ROW_64;
    if (cursor->used[kind] == l->passed[kind].count) {
        Slot row = lower_pinned_slot(l, kind);
        VEC_PUSH(&l->passed[kind], row);
    }
    return l->passed[kind].items[cursor->used[kind]++];
}

static bool is_passable(Lowering *l, const PtxSymbol *param)
{
    l->refused |= !param || param->space != SPACE_PARAM || l->symbols[param->id].is_kernel_param ||
                  !param->size || param->size > MAX_LOCAL_BYTES;
    return param && !l->refused;
}

static Slot read_piece(Lowering *l, const PtxSymbol *param, uint64_t offset)
{
    Slot piece = piece_slot(l, param, offset);
    if (piece)
        return piece;
    return load_from_frame(l, l->symbols[param->id].offset + offset, piece_bytes(param));
}

static void write_piece(Lowering *l, const PtxSymbol *param, uint64_t offset, Slot value)
{
    Slot piece = piece_slot(l, param, offset);
    if (piece)
        lower_move(l, piece, value);
    else
        store_to_frame(l, l->symbols[param->id].offset + offset, piece_bytes(param), value);
}

static void send(Lowering *l, RowCursor *cursor, const PtxSymbol *param)
{
    for (uint64_t done = 0; is_passable(l, param) && done < param->size; done += 8) {
        Slot piece = read_piece(l, param, done);
        lower_move(l, next_row(l, cursor, param), piece);
    }
}

static void receive(Lowering *l, RowCursor *cursor, const PtxSymbol *param)
{
    for (uint64_t done = 0; is_passable(l, param) && done < param->size; done += 8)
        write_piece(l, param, done, next_row(l, cursor, param));
}

static bool makes_calls(const PtxFunction *function)
{
    VEC_FOR_EACH (instruction, &function->code)
        if (instruction->op == OP_CALL)
            return true;
    return false;
}

void lower_prologue(Lowering *l)
{
    if (l->function->is_entry) {
        if (l->has_recursion)
            lower_move(l, l->stack, lower_literal(l, ROW_64, RECURSION_BYTES));
        return;
    }
    l->own_link = l->link;
    if (l->is_recursive) {
        Step *step = lower_emit(l, step_push_frame);
        step->out[0] = l->stack;
        step->immediate = l->frame_bytes;
        step->line = l->function->line;
        lower_join(l);
        store_to_frame(l, 0, 4, l->link);
    } else if (makes_calls(l->function)) {
        l->own_link = apply(l, "mov", "u32", l->link);
    }
    RowCursor cursor = {0};
    VEC_FOR_EACH (param, &l->function->params)
        receive(l, &cursor, *param);
}

void lower_return(Lowering *l)
{
    if (l->function->is_entry) {
        lower_emit_as(l, ROLE_LEAVE, step_exit);
        return;
    }
    RowCursor cursor = {0};
    VEC_FOR_EACH (param, &l->function->results)
        send(l, &cursor, *param);
    Slot link = l->own_link;
    if (l->is_recursive) {
        link = load_from_frame(l, 0, 4);
        lower_move(l, l->stack, frame_address(l, l->frame_bytes));
    }
    apply(l, "return", "u32", link);
    lower_last_step(l)->role = ROLE_LEAVE;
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

/* The functions that a GPU's driver would link in. Their steps take the arguments as inputs. */
static const struct {
    const char *name;
    StepFn *run;
    size_t input_count; /* all of 64 bits */
    RowKind result;
} library[] = {
    {"vprintf", step_printf, 2, ROW_32},
    {"__assertfail", step_assert_failed, 1, ROW_NONE},
    {"malloc", step_malloc, 1, ROW_64},
    {"free", step_free, 1, ROW_NONE},
};

static void call_library(Lowering *l, const PtxCall *call)
{
    size_t index = 0;
    while (index < COUNT_OF(library) &&
           !text_equal(library[index].name, call->callee->symbol->name))
        index++;
    if (index == COUNT_OF(library) || call->arguments.count < library[index].input_count) {
        l->missing = call->callee->symbol->name;
        lower_refuse(l);
        return;
    }

    Slot inputs[2] = {0};
    for (size_t i = 0; i < library[index].input_count; i++) {
        const PtxSymbol *param = call->arguments.items[i].symbol;
        if (is_passable(l, param))
            inputs[i] = resize(l, read_piece(l, param, 0), ROW_64, false);
    }
    Slot value = library[index].result ? lower_new_slot(l, library[index].result) : NO_SLOT;
    Step *step = lower_emit(l, library[index].run);
    l->program->uses_malloc |= step->run == step_malloc || step->run == step_free;
    step->in[0] = inputs[0];
    step->in[1] = inputs[1];
    step->out[0] = value;

    const PtxSymbol *returned = call->results.count ? call->results.items[0].symbol : NULL;
    if (value && returned && is_passable(l, returned))
        write_piece(l, returned, 0,
                    resize(l, value, piece_bytes(returned) == 4 ? ROW_32 : ROW_64, false));
}

static void call_native(Lowering *l, const PtxCall *call, StepFn *run)
{
    Slot inputs[STEP_INPUTS] = {0};
    for (size_t i = 0; i < call->arguments.count; i++) {
        const PtxSymbol *param = call->arguments.items[i].symbol;
        if (is_passable(l, param))
            inputs[i < STEP_INPUTS ? i : STEP_INPUTS - 1] = read_piece(l, param, 0);
    }
    const PtxSymbol *returned = call->results.count ? call->results.items[0].symbol : NULL;
    bool has_result = returned && is_passable(l, returned);
    Slot value =
        has_result ? lower_new_slot(l, piece_bytes(returned) == 4 ? ROW_32 : ROW_64) : NO_SLOT;
    Step *step = lower_emit(l, run);
    memcpy(step->in, inputs, sizeof inputs);
    step->out[0] = value;
    if (has_result)
        write_piece(l, returned, 0, value);
}

static void emit_call(Lowering *l, const PtxCall *call)
{
    lower_move(l, l->link, lower_word(l, (uint32_t)l->return_points.count));
    if (call->callee) {
        lower_emit_as(l, ROLE_CALL, step_call)->target_index = call->callee->index;
    } else {
        Slot address = read_operand(l, &call->target, TYPE_U64);
        lower_emit(l, step_call_indirect)->in[0] = address;
    }
    VEC_PUSH(&l->return_points, l->program->steps.count);
    lower_join(l);
}

void lower_call(Lowering *l)
{
    PtxCall call = ptx_call(l->instruction);
    take_modifier(l, "uni");
    l->operands_taken = l->instruction->operand_count;
    if (call.callee && (!call.callee->has_body || call.callee->is_entry)) {
        StepFn *native = native_step_named(call.callee->symbol->name);
        if (native)
            call_native(l, &call, native);
        else
            call_library(l, &call);
        return;
    }

    RowCursor arguments = {0}, results = {0};
    for (size_t i = 0; i < call.arguments.count; i++)
        send(l, &arguments, call.arguments.items[i].symbol);
    for_saved_registers(l, save_register);
    emit_call(l, &call);
    for_saved_registers(l, restore_register);
    for (size_t i = 0; i < call.results.count; i++)
        receive(l, &results, call.results.items[i].symbol);
}
