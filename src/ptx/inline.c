/* inline.c: a wrapper is a short function from a header that runs straight through, takes and gives
 * only scalars, and calls only other wrappers. It may access memory by atomics, or by one load or
 * store with a modifier, as `__ldcg` does. Ordinary accesses stay in their functions, because the
 * checker is lenient with those of libraries. The functions of PyTorch's accessors are inlined too,
 * although they load sizes and give structs. */
#include "ptx/inline.h"

#include "ptx/accessor_frames.h"
#include "ptx/flow.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_WRAPPER = 200, TYPE_COUNT = TYPE_F64 + 1 };

typedef struct {
    unsigned calls;      /* that have it as an argument or result */
    bool needs_memory;   /* something other than a call or a plain move names it */
    const char *renamed; /* the register that stands for it in the code being written, or NULL */
} SymbolUse;

typedef struct {
    bool is_judged, is_wrapper;
    size_t length, loads_and_stores; /* with those of its callees */
} Verdict;

typedef struct {
    const PtxModule *module;
    Arena arena;
    char *text;        /* the module's, in which declarations are blanked as they fall idle */
    size_t first_body; /* what is declared before this can be named in every function */
    SymbolUse *symbols;
    Verdict *verdicts;
    Text code;                    /* of the function being written */
    size_t registers[TYPE_COUNT]; /* how many it has gained */
    PtxSymbols structs;           /* the results that have become registers, one for each member */
} Inliner;

static bool is_scalar_param(const PtxSymbol *symbol)
{
    return symbol && symbol->space == SPACE_PARAM && !symbol->is_array && symbol->size >= 2 &&
           symbol->size <= 8 && symbol->size == ptx_type_size(symbol->type);
}

static bool is_integer(PtxType type)
{
    return ptx_type_size(type) && ptx_type_class(type) != CLASS_FLOAT;
}

static bool is_struct_param(const PtxSymbol *symbol)
{
    return symbol && symbol->space == SPACE_PARAM && symbol->is_array;
}

/* Both sides of a call move a struct by the same members. */
static bool moves_members(const PtxInstruction *instruction, const PtxOperand *address,
                          const PtxOperand *values)
{
    uint64_t size = ptx_type_size(instruction->types[0]);
    bool moves = !instruction->guard && (size == 4 || size == 8) && address->value % size == 0;
    for (size_t i = 0; i < (values->count ? values->count : 1); i++) {
        const PtxOperand *value = values->count ? &values->items[i] : values;
        moves &= value->symbol
                     ? value->symbol->kind == SYMBOL_REGISTER && value->symbol->size == size
                     : value->kind == OPERAND_INTEGER;
    }
    return moves;
}

/* The parameter that an instruction loads or stores, if a register could take its place. A `short`
 * or a `char` is passed as a whole word, of which the callee loads a part. */
static const PtxSymbol *moved_param(const PtxInstruction *instruction)
{
    bool loads = instruction->op == OP_LD;
    if ((!loads && instruction->op != OP_ST) || instruction->space != SPACE_PARAM ||
        instruction->operand_count != 2)
        return NULL;
    const PtxOperand *address = &instruction->operands[loads];
    const PtxSymbol *param = address->symbol, *value = instruction->operands[!loads].symbol;
    if (is_struct_param(param))
        return moves_members(instruction, address, &instruction->operands[!loads]) ? param : NULL;
    if (address->kind != OPERAND_ADDRESS || address->value || instruction->vector != 1 ||
        !is_scalar_param(param) || (value && value->kind != SYMBOL_REGISTER))
        return NULL;
    PtxType type = instruction->types[0];
    bool is_whole = ptx_type_size(type) == param->size && (!value || value->size == param->size);
    bool is_part = loads && value && is_integer(type) && is_integer(value->type) &&
                   ptx_type_size(type) < param->size;
    return is_whole || is_part ? param : NULL;
}

static void note_uses(Inliner *in, const PtxOperand *operands, size_t count, bool is_call)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        if (operand->symbol) {
            in->symbols[operand->symbol->id].calls += is_call;
            in->symbols[operand->symbol->id].needs_memory |= !is_call;
        }
        note_uses(in, operand->items, operand->count, is_call);
    }
}

static void survey(Inliner *in)
{
    VEC_FOR_EACH (function, &in->module->functions) {
        if ((*function)->has_body && (*function)->body_start < in->first_body)
            in->first_body = (*function)->body_start;
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (!moved_param(instruction))
                note_uses(in, instruction->operands, instruction->operand_count,
                          instruction->op == OP_CALL);
    }
}

static bool can_be_register(const Inliner *in, const PtxSymbol *param, unsigned calls)
{
    return (is_scalar_param(param) || is_struct_param(param)) &&
           !in->symbols[param->id].needs_memory && in->symbols[param->id].calls == calls;
}

static bool has_own_declaration(const Inliner *in, const PtxSymbol *symbol)
{
    PtxSpan span = symbol->span;
    return span.end && !memchr(in->module->text + span.start, ',', span.end - span.start);
}

static bool passes_in_registers(const Inliner *in, const PtxOperand *list, const PtxSymbols *params,
                                bool allows_structs)
{
    bool passes = list->count == params->count;
    for (size_t i = 0; passes && i < list->count; i++) {
        const PtxSymbol *passed = list->items[i].symbol;
        passes = can_be_register(in, passed, 1) && (allows_structs || !passed->is_array) &&
                 passed->is_array == params->items[i]->is_array &&
                 has_own_declaration(in, passed) && can_be_register(in, params->items[i], 0) &&
                 passed->size == params->items[i]->size;
    }
    return passes;
}

static const Verdict *judge(Inliner *in, const PtxFunction *function);

static bool calls_wrapper(Inliner *in, const PtxInstruction *instruction)
{
    if (instruction->op != OP_CALL || instruction->guard)
        return false;
    PtxCall call = ptx_call(instruction);
    return call.callee && judge(in, call.callee)->is_wrapper &&
           passes_in_registers(in, &call.arguments, &call.callee->params, false) &&
           passes_in_registers(in, &call.results, &call.callee->results,
                               ptx_is_accessor_code(call.callee));
}

static bool only_goes_on(const PtxFunction *function, const PtxInstruction *instruction)
{
    const PtxSymbol *target = ptx_branch_target(instruction);
    size_t next = (size_t)(instruction - function->code.items) + 1;
    return target ? target->position == next
                  : instruction->op == OP_RET && next == function->code.count;
}

static bool is_special_load_or_store(const PtxInstruction *instruction)
{
    bool is_special = false;
    for (size_t i = 0; i < instruction->modifier_count; i++)
        is_special |= text_is_one_of(instruction->modifiers[i],
                                     "nc ca cg cs lu cv wb wt relaxed acquire release");
    return is_special && (instruction->op == OP_LD || instruction->op == OP_ST) &&
           !instruction->has_unused_bytes;
}

/* Whether the operands mean the same in any function, once registers are renamed. */
static bool can_travel(const Inliner *in, const PtxOperand *operands, size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        const PtxSymbol *symbol = operand->symbol;
        bool is_common = symbol && symbol->span.end && symbol->span.end < in->first_body;
        if ((symbol && symbol->kind != SYMBOL_REGISTER && !is_common) ||
            !can_travel(in, operand->items, operand->count))
            return false;
    }
    return true;
}

static bool suits_wrapper(Inliner *in, const PtxInstruction *instruction, bool may_load,
                          Verdict *verdict)
{
    PtxOp op = instruction->op;
    if (calls_wrapper(in, instruction)) {
        const Verdict *callee = judge(in, ptx_call(instruction).callee);
        verdict->length += callee->length;
        verdict->loads_and_stores += callee->loads_and_stores;
        return true;
    }
    if (moved_param(instruction))
        return true;
    /* Inlining would lose the comment that makes a move one of check's markers. */
    bool is_marker = text_starts_with(in->module->text + instruction->span.end, " // gridsh_");
    if (is_marker || op == OP_CALL || op == OP_RET ||
        text_starts_with(instruction->spelling, "alloca") ||
        !can_travel(in, instruction->operands, instruction->operand_count))
        return false;
    if (may_load && op == OP_LD && instruction->space != SPACE_PARAM)
        return true;
    verdict->loads_and_stores += op == OP_LD || op == OP_ST;
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == OPERAND_ADDRESS)
            return op == OP_ATOM || op == OP_RED || is_special_load_or_store(instruction);
    return true;
}

static bool has_plain_locals(const Inliner *in, const PtxFunction *function)
{
    VEC_FOR_EACH (local, &function->locals) {
        const PtxSymbol *symbol = *local;
        bool is_scalar_register = symbol->kind == SYMBOL_REGISTER && symbol->type &&
                                  symbol->size == ptx_type_size(symbol->type);
        if (symbol->kind != SYMBOL_LABEL && !is_scalar_register && !can_be_register(in, symbol, 1))
            return false;
    }
    return true;
}

/* A function that is still being judged counts as no wrapper, which rules out recursion. */
static const Verdict *judge(Inliner *in, const PtxFunction *function)
{
    Verdict *verdict = &in->verdicts[function->index];
    if (verdict->is_judged)
        return verdict;
    *verdict = (Verdict){.is_judged = true, .length = function->code.count};
    if (!function->has_body || function->is_entry || !has_plain_locals(in, function))
        return verdict;
    bool is_of_accessor = ptx_is_accessor_code(function);
    VEC_FOR_EACH (instruction, &function->code)
        if (instruction->line || !(only_goes_on(function, instruction) ||
                                   suits_wrapper(in, instruction, is_of_accessor, verdict)))
            return verdict;
    verdict->is_wrapper =
        (is_of_accessor || verdict->length <= LONGEST_WRAPPER) && verdict->loads_and_stores <= 1;
    return verdict;
}

static const char *name_of(const Inliner *in, const PtxSymbol *symbol)
{
    const char *renamed = in->symbols[symbol->id].renamed;
    return renamed ? renamed : symbol->name;
}

static void give_register(Inliner *in, const PtxSymbol *symbol)
{
    static const PtxType bits[] = {[2] = TYPE_B16, [4] = TYPE_B32, [8] = TYPE_B64};
    if (is_struct_param(symbol)) {
        in->symbols[symbol->id].renamed =
            arena_printf(&in->arena, "%sstruct%zu", PTX_INLINED, in->structs.count);
        VEC_PUSH(&in->structs, symbol);
        return;
    }
    PtxType type = symbol->kind == SYMBOL_REGISTER ? symbol->type : bits[symbol->size];
    in->symbols[symbol->id].renamed = arena_printf(&in->arena, "%s%s_%zu", PTX_INLINED,
                                                   ptx_type_name(type), in->registers[type]++);
}

/* Writes the text from `*copied` up to `end`. */
static void copy_text(Inliner *in, size_t *copied, size_t end)
{
    text_append(&in->code, in->text + *copied, end - *copied);
    *copied = end;
}

static void copy_operand(Inliner *in, size_t *copied, const PtxOperand *operand)
{
    if (operand->symbol) {
        const char *name = strstr(in->text + operand->span.start, operand->symbol->name);
        copy_text(in, copied, (size_t)(name - in->text));
        text_add(&in->code, name_of(in, operand->symbol));
        *copied += strlen(operand->symbol->name);
    }
    for (size_t i = 0; i < operand->count; i++)
        copy_operand(in, copied, &operand->items[i]);
    copy_text(in, copied, operand->span.end);
}

static void write_operand(Inliner *in, const char *before, const PtxOperand *operand)
{
    size_t copied = operand->span.start;
    text_add(&in->code, before);
    copy_operand(in, &copied, operand);
}

static void write_move(Inliner *in, const PtxInstruction *instruction, const PtxSymbol *param)
{
    PtxType type = instruction->types[0];
    if (ptx_type_size(type) == param->size)
        text_printf(&in->code, "mov.%s ", ptx_type_name(type));
    else
        text_printf(&in->code, "cvt.%c%u.u%u ", ptx_type_class(type) == CLASS_SIGNED ? 's' : 'u',
                    8 * ptx_type_size(type), 8 * (unsigned)param->size);
    if (instruction->op == OP_LD) {
        write_operand(in, "", &instruction->operands[0]);
        text_printf(&in->code, ", %s", name_of(in, param));
    } else {
        text_add(&in->code, name_of(in, param));
        write_operand(in, ", ", &instruction->operands[1]);
    }
}

static void write_members(Inliner *in, const PtxInstruction *instruction, const PtxSymbol *param)
{
    bool loads = instruction->op == OP_LD;
    const PtxOperand *values = &instruction->operands[!loads];
    size_t size = ptx_type_size(instruction->types[0]);
    for (size_t i = 0; i < (values->count ? values->count : 1); i++) {
        const char *member = arena_printf(&in->arena, "%s_b%zu_%zu", name_of(in, param), 8 * size,
                                          (size_t)instruction->operands[loads].value / size + i);
        text_printf(&in->code, "%smov.b%zu %s", i ? "; " : "", 8 * size, loads ? "" : member);
        write_operand(in, loads ? "" : ", ", values->count ? &values->items[i] : values);
        if (loads)
            text_printf(&in->code, ", %s", member);
    }
}

static void write_instruction(Inliner *in, const PtxInstruction *instruction);

static void bind_params(Inliner *in, const PtxSymbols *params, const PtxOperand *list)
{
    for (size_t i = 0; i < params->count; i++)
        in->symbols[params->items[i]->id].renamed = name_of(in, list->items[i].symbol);
}

static void forget_names(Inliner *in, const PtxSymbols *symbols)
{
    VEC_FOR_EACH (symbol, symbols)
        in->symbols[(*symbol)->id].renamed = NULL;
}

static void write_body(Inliner *in, const PtxCall *call)
{
    const PtxFunction *wrapper = call->callee;
    bind_params(in, &wrapper->params, &call->arguments);
    bind_params(in, &wrapper->results, &call->results);
    VEC_FOR_EACH (local, &wrapper->locals)
        if ((*local)->kind != SYMBOL_LABEL)
            give_register(in, *local);
    VEC_FOR_EACH (instruction, &wrapper->code)
        if (!only_goes_on(wrapper, instruction))
            write_instruction(in, instruction);
    forget_names(in, &wrapper->params);
    forget_names(in, &wrapper->results);
    forget_names(in, &wrapper->locals);
}

static void write_instruction(Inliner *in, const PtxInstruction *instruction)
{
    if (instruction->op == OP_CALL) {
        PtxCall call = ptx_call(instruction);
        write_body(in, &call);
        return;
    }
    if (instruction->guard)
        text_printf(&in->code, "@%s%s ", instruction->guard_negated ? "!" : "",
                    name_of(in, instruction->guard));
    const PtxSymbol *param = moved_param(instruction);
    if (is_struct_param(param)) {
        write_members(in, instruction, param);
    } else if (param) {
        write_move(in, instruction, param);
    } else {
        text_add(&in->code, instruction->spelling);
        for (size_t i = 0; i < instruction->operand_count; i++)
            write_operand(in, i ? ", " : " ", &instruction->operands[i]);
    }
    text_add(&in->code, ";\n\t");
}

static void replace_declarations(Inliner *in, const PtxOperand *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const PtxSymbol *param = list->items[i].symbol;
        give_register(in, param);
        memset(in->text + param->span.start, ' ', param->span.end - param->span.start);
    }
}

/* Writes the function's body to `out`, as far as its last change. Returns where that ends. */
static size_t rewrite_body(Inliner *in, const PtxFunction *function, Text *out)
{
    memset(in->registers, 0, sizeof in->registers);
    in->structs.count = 0;
    VEC_FOR_EACH (instruction, &function->code) {
        if (calls_wrapper(in, instruction)) {
            PtxCall call = ptx_call(instruction);
            replace_declarations(in, &call.arguments);
            replace_declarations(in, &call.results);
        }
    }
    size_t copied = function->body_start + 1;
    VEC_FOR_EACH (instruction, &function->code) {
        const PtxSymbol *param = moved_param(instruction);
        if (param ? in->symbols[param->id].renamed != NULL : calls_wrapper(in, instruction)) {
            copy_text(in, &copied, instruction->span.start);
            write_instruction(in, instruction);
            copied = instruction->span.end;
        }
    }
    forget_names(in, &function->locals);

    for (PtxType type = 0; type < (PtxType)TYPE_COUNT; type++)
        if (in->registers[type])
            text_printf(out, "\n\t.reg .%s %s%s_<%zu>;", ptx_type_name(type), PTX_INLINED,
                        ptx_type_name(type), in->registers[type]);
    for (size_t i = 0; i < in->structs.count; i++)
        for (size_t bits = 32; bits <= 64; bits *= 2)
            text_printf(out, "\n\t.reg .b%zu %sstruct%zu_b%zu_<%zu>;", bits, PTX_INLINED, i, bits,
                        (size_t)in->structs.items[i]->size * 8 / bits + 1);
    text_add(out, text_string(&in->code));
    text_free(&in->code);
    return copied;
}

static int by_place(const void *a, const void *b)
{
    const PtxFunction *left = *(PtxFunction *const *)a, *right = *(PtxFunction *const *)b;
    return (left->body_start > right->body_start) - (left->body_start < right->body_start);
}

void ptx_inline_wrappers(const PtxModule *module, Text *out)
{
    size_t count = module->functions.count, copied = 0;
    Inliner in = {.module = module, .first_body = SIZE_MAX};
    in.text = arena_string(&in.arena, module->text, strlen(module->text));
    in.symbols = arena_alloc(&in.arena, module->symbol_count * sizeof *in.symbols);
    in.verdicts = arena_alloc(&in.arena, count * sizeof *in.verdicts);
    survey(&in);

    PtxFunction **functions =
        arena_copy(&in.arena, module->functions.items, count * sizeof(PtxFunction *));
    qsort(functions, count, sizeof(PtxFunction *), by_place);
    for (size_t i = 0; i < count; i++) {
        if (!functions[i]->has_body)
            continue;
        text_append(out, in.text + copied, functions[i]->body_start + 1 - copied);
        copied = rewrite_body(&in, functions[i], out);
    }
    text_add(out, in.text + copied);
    free(in.structs.items);
    arena_free(&in.arena);
}
