/* accessor_frames.c: PTX shows a frame's variables only by where their addresses are taken, as
 * `add.u64 a, %SP, start`. So each variable is taken to reach as far as the next. */
#include "ptx/accessor_frames.h"

#include "base/text.h"
#include "ptx/inline.h"
#include "ptx/splice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 4 };

/* A word of the frame. */
typedef struct {
    bool starts_variable;
    bool is_accessor, must_stay; /* of the variable that it starts */
    bool is_split;               /* the two words from here are also moved one at a time */
} Word;

typedef struct {
    unsigned writes;
    bool is_address, is_frame_pointer;
    uint64_t offset; /* in the frame */
    uint64_t start;  /* of the variable that it points into */
} Register;

typedef struct {
    Arena arena;
    Register *registers; /* by symbol */
    PtxSplices splices;

    const PtxFunction *function;
    const PtxSymbol *frame;
    Word *words;
    const char *prefix; /* of the new registers */
} Lifter;

bool ptx_is_accessor_code(const PtxFunction *function)
{
    const char *name = function->symbol->name;
    if (!text_starts_with(name, "_ZN"))
        return false;
    name += strlen("_ZN") + text_starts_with(name, "_ZNK");
    return text_starts_with(name, "2at") &&
           text_starts_with(name + 3 + strspn(name + 3, "0123456789"), "gridsh_");
}

bool ptx_has_accessor_code(const PtxModule *module)
{
    VEC_FOR_EACH (function, &module->functions)
        if (ptx_is_accessor_code(*function))
            return true;
    return false;
}

/* NULL unless the operand has a register that always holds one address in the frame. */
static const Register *address_in(const Lifter *l, const PtxOperand *operand)
{
    const Register *held = operand->symbol ? &l->registers[operand->symbol->id] : NULL;
    return held && held->is_address ? held : NULL;
}

static Word *variable_at(const Lifter *l, uint64_t offset)
{
    Word *word = &l->words[offset / WORD];
    while (!word->starts_variable)
        word--;
    return word;
}

static bool is_move_or_sum(const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    if (instruction->op == OP_ADD)
        return instruction->operand_count == 3 && operands[2].kind == OPERAND_INTEGER;
    return (instruction->op == OP_MOV || instruction->op == OP_CVTA) &&
           instruction->operand_count == 2;
}

/* Notes it if the instruction's result is an address in the frame. */
static void follow_address(Lifter *l, const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    if (!is_move_or_sum(instruction) || instruction->guard || !operands[0].symbol ||
        operands[0].symbol->size != sizeof(uint64_t) || operands[1].value)
        return;
    Register *result = &l->registers[operands[0].symbol->id];
    const Register *source = address_in(l, &operands[1]);
    if (result->writes != 1 || !source)
        return;
    bool is_sum = instruction->op == OP_ADD;
    uint64_t offset = source->offset + (is_sum ? operands[2].value : 0);
    if (offset >= l->frame->size)
        return;
    bool is_start = source->is_frame_pointer && is_sum;
    *result = (Register){1, true, source->is_frame_pointer && !is_sum, offset,
                         is_start ? offset : source->start};
    l->words[offset / WORD].starts_variable |= is_start;
    l->words[offset / WORD].must_stay |= is_start && offset % WORD;
}

static bool makes_address(const Lifter *l, const PtxInstruction *instruction)
{
    return is_move_or_sum(instruction) && address_in(l, instruction->operands);
}

/* A load or a store at a known place in the frame. */
typedef struct {
    const PtxOperand *address, *values;
    uint64_t offset, size; /* the size of each value */
    Word *variable;
} Move;

static bool find_move(const Lifter *l, const PtxInstruction *instruction, Move *move)
{
    bool loads = instruction->op == OP_LD;
    if ((!loads && instruction->op != OP_ST) || instruction->operand_count != 2)
        return false;
    const PtxOperand *address = &instruction->operands[loads],
                     *value = &instruction->operands[!loads];
    const Register *base = address_in(l, address);
    if (!base || base->offset + address->value >= l->frame->size)
        return false;
    *move = (Move){address, value->kind == OPERAND_LIST ? value->items : value,
                   base->offset + address->value, ptx_type_size(instruction->types[0]), NULL};
    move->variable = variable_at(l, base->is_frame_pointer ? move->offset : base->start);
    return true;
}

/* Whether it moves whole words within its variable, and does nothing else. */
static bool is_plain(const Lifter *l, const PtxInstruction *instruction, const Move *move)
{
    const PtxOperand *value = &instruction->operands[instruction->op == OP_ST];
    size_t count = value->kind == OPERAND_LIST ? value->count : 1;
    uint64_t last = move->offset + count * move->size - 1;
    if (instruction->guard || instruction->modifier_count || instruction->has_unused_bytes ||
        (move->size != WORD && move->size != 2 * (uint64_t)WORD) || move->offset % move->size ||
        count != instruction->vector || last >= l->frame->size ||
        variable_at(l, move->offset) != move->variable || variable_at(l, last) != move->variable)
        return false;
    for (size_t i = 0; i < count; i++) {
        const PtxSymbol *symbol = move->values[i].symbol;
        bool is_widened = symbol && instruction->op == OP_LD && symbol->size > move->size &&
                          ptx_type_class(instruction->types[0]) != CLASS_FLOAT;
        if (symbol ? symbol->kind != SYMBOL_REGISTER || (symbol->size != move->size && !is_widened)
                   : move->values[i].kind != OPERAND_INTEGER)
            return false;
    }
    return true;
}

/* The addresses among these operands may lead anywhere in their variables. */
static void let_escape(Lifter *l, const PtxOperand *operands, size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        const Register *held = address_in(l, operand);
        if (held)
            variable_at(l, held->start)->must_stay = true;
        for (size_t i = 0; held && held->is_frame_pointer && i * WORD < l->frame->size; i++)
            l->words[i].must_stay = true;
        let_escape(l, operand->items, operand->count);
    }
}

static void note_use(Lifter *l, const PtxInstruction *instruction)
{
    Move move;
    if (makes_address(l, instruction))
        return;
    if (!find_move(l, instruction, &move)) {
        let_escape(l, instruction->operands, instruction->operand_count);
        return;
    }
    let_escape(l, &instruction->operands[instruction->op == OP_ST], 1);
    uint64_t end = move.offset + instruction->vector * move.size;
    bool can_move = is_plain(l, instruction, &move);
    move.variable->must_stay |= !can_move;
    move.variable->is_accessor |= ptx_is_accessor_code(l->function) ||
                                  text_starts_with(move.address->symbol->name, PTX_INLINED);
    for (uint64_t at = move.offset; at < end && at < l->frame->size; at++) {
        variable_at(l, at)->must_stay |= !can_move;
        l->words[at / WORD & ~1ULL].is_split |= move.size == WORD;
    }
}

static bool is_lifted(const Word *variable)
{
    return variable->is_accessor && !variable->must_stay;
}

static void write_move(Lifter *l, const PtxInstruction *instruction, const Move *move, Text *code)
{
    for (unsigned i = 0; i < instruction->vector; i++) {
        const PtxOperand *value = &move->values[i];
        uint64_t word = (move->offset + i * move->size) / WORD;
        const char *place = arena_printf(&l->arena, "%sword%" PRIu64, l->prefix, word);
        if (move->size > WORD && l->words[word].is_split)
            place = arena_printf(&l->arena, "{%s, %sword%" PRIu64 "}", place, l->prefix, word + 1);
        else if (move->size > WORD)
            place = arena_printf(&l->arena, "%spair%" PRIu64, l->prefix, word / 2);
        const char *other = value->symbol
                                ? value->symbol->name
                                : arena_printf(&l->arena, "%" PRId64, (int64_t)value->value);
        if (value->symbol && value->symbol->size > move->size)
            text_add(code, ptx_type_class(instruction->types[0]) == CLASS_SIGNED ? "cvt.s64.s32"
                                                                                 : "cvt.u64.u32");
        else
            text_printf(code, "mov.b%" PRIu64, 8 * move->size);
        bool loads = instruction->op == OP_LD;
        text_printf(code, " %s, %s; ", loads ? other : place, loads ? place : other);
    }
}

/* Where any variable stays, the others' addresses are still taken, since they mark its end. */
static void rewrite_function(Lifter *l)
{
    bool lifts_any = false, lifts_all = true;
    for (const Word *word = l->words; word < l->words + l->frame->size / WORD; word++) {
        lifts_any |= word->starts_variable && is_lifted(word);
        lifts_all &= !word->starts_variable || is_lifted(word);
    }
    if (!lifts_any)
        return;
    size_t start = l->function->body_start + 1;
    uint64_t words = l->frame->size / WORD;
    VEC_PUSH(&l->splices, (PtxSplice){{start, start},
                                      arena_printf(&l->arena,
                                                   "\n\t.reg .b32 %sword<%" PRIu64
                                                   ">; .reg .b64 %spair<%" PRIu64 ">;",
                                                   l->prefix, words, l->prefix, words / 2 + 1)});
    if (lifts_all)
        VEC_PUSH(&l->splices, (PtxSplice){l->frame->span, ""});
    VEC_FOR_EACH (instruction, &l->function->code) {
        Move move;
        Text code = {0};
        if (find_move(l, instruction, &move) && is_lifted(move.variable))
            write_move(l, instruction, &move, &code);
        if (code.length || (lifts_all && makes_address(l, instruction)))
            VEC_PUSH(&l->splices, (PtxSplice){instruction->span,
                                              arena_printf(&l->arena, "%s", text_string(&code))});
        text_free(&code);
    }
}

static void count_writes(Lifter *l)
{
    VEC_FOR_EACH (instruction, &l->function->code) {
        const PtxOperand *targets;
        for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;)
            if (targets[i].symbol)
                l->registers[targets[i].symbol->id].writes++;
    }
}

static void lift_from(Lifter *l, const PtxFunction *function, const PtxSymbol *frame)
{
    l->function = function;
    l->frame = frame;
    /* The count keeps the names apart from those of an earlier pass. */
    l->prefix = arena_printf(&l->arena, "%%lifted%zu_", function->locals.count);
    l->words = memory_new(frame->size / WORD, sizeof *l->words);
    l->words[0].starts_variable = true;
    l->registers[frame->id] = (Register){.is_address = true, .is_frame_pointer = true};
    count_writes(l);
    VEC_FOR_EACH (instruction, &function->code)
        follow_address(l, instruction);
    VEC_FOR_EACH (instruction, &function->code)
        note_use(l, instruction);
    rewrite_function(l);
    free(l->words);
}

PtxModule *ptx_lift_accessors(const PtxModule *module, Error *err)
{
    Lifter l = {0};
    l.registers = memory_new(module->symbol_count, sizeof *l.registers);
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (local, &(*function)->locals)
            if (text_starts_with((*local)->name, "__local_depot") && (*local)->size &&
                (*local)->size % WORD == 0)
                lift_from(&l, *function, *local);
    PtxModule *lifted = ptx_splice(module, &l.splices, err);
    free(l.splices.items);
    free(l.registers);
    arena_free(&l.arena);
    return lifted;
}
