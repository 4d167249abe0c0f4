/* mark_sources.c: where unset values come from, and what only looks as if it made one. */
#include "instrument/marks.h"

#include <stdlib.h>
#include <string.h>

bool sources_declaration(const PtxModule *module, const PtxInstruction *instruction,
                         Declaration *out)
{
    static const char comment[] = " // gridsh_unset ";
    char *cursor = (char *)module->text + instruction->span.end;
    if (instruction->op != OP_MOV || instruction->operand_count != 2 ||
        !text_starts_with(cursor, comment))
        return false;
    out->local.line = (int)strtol(cursor + strlen(comment), &cursor, 10);
    out->bytes = (unsigned)strtoul(cursor, &cursor, 10);
    out->struct_bytes = (unsigned)strtoul(cursor, &cursor, 10);
    out->local.name = cursor + strspn(cursor, " ");
    out->local.name_length = strcspn(out->local.name, " \t\r\n");
    out->local.is_scalar = !out->bytes;
    return true;
}

bool instrument_declares_structs(const PtxModule *module)
{
    Declaration declaration;
    VEC_FOR_EACH (function, &module->functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (sources_declaration(module, instruction, &declaration) && declaration.struct_bytes)
                return true;
    return false;
}

/* For each basic block, a bit for each register that may be unset when the block starts. */
typedef struct {
    const PtxFunction *function;
    PtxFlow flow;
    size_t first_id, words;
    uint64_t *by_block, *unset; /* `unset` is for the instruction in hand */
    const PtxInstruction **reads;
} Search;

static bool is_register(const PtxSymbol *symbol)
{
    return symbol && symbol->kind == SYMBOL_REGISTER;
}

static uint64_t *word_for(const Search *search, const PtxSymbol *symbol, uint64_t *bit)
{
    size_t index = symbol->id - search->first_id;
    *bit = is_register(symbol) && index / 64 < search->words ? UINT64_C(1) << index % 64 : 0;
    return &search->unset[*bit ? index / 64 : 0];
}

static void note_reads(Search *search, const PtxInstruction *reader, const PtxOperand *operands,
                       size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        uint64_t bit;
        const PtxSymbol *symbol = operand->symbol;
        if (symbol && *word_for(search, symbol, &bit) & bit && !search->reads[symbol->id])
            search->reads[symbol->id] = reader;
        note_reads(search, reader, operand->items, operand->count);
    }
}

static void pass_instruction(Search *search, const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    size_t written = ptx_written_operands(instruction, &targets), first_read = written != 0;
    note_reads(search, instruction, &(PtxOperand){.symbol = instruction->guard}, 1);
    note_reads(search, instruction, instruction->operands + first_read,
               instruction->operand_count - first_read);
    for (size_t i = 0; i < written && !instruction->guard; i++) {
        if (targets[i].symbol) {
            uint64_t bit, *word = word_for(search, targets[i].symbol, &bit);
            *word &= ~bit;
        }
    }
}

/* Returns whether the block that starts at `position` has learnt anything. */
static bool flow_into(Search *search, size_t position)
{
    uint64_t *known = search->by_block + search->flow.block_of[position] * search->words, news = 0;
    for (size_t i = 0; i < search->words; i++) {
        news |= search->unset[i] & ~known[i];
        known[i] |= search->unset[i];
    }
    return news;
}

static bool pass_block(Search *search, size_t block)
{
    PtxBlock range = search->flow.blocks.items[block];
    if (range.first == range.end)
        return false;
    memcpy(search->unset, search->by_block + block * search->words,
           search->words * sizeof(uint64_t));
    for (size_t i = range.first; i < range.end; i++)
        pass_instruction(search, &search->function->code.items[i]);

    const PtxInstruction *last = &search->function->code.items[range.end - 1];
    const PtxSymbol *label = ptx_branch_target(last), *table = ptx_jump_table(last);
    bool has_news = ptx_falls_through(last) && flow_into(search, range.end);
    has_news |= label && flow_into(search, label->position);
    for (size_t i = 0; table && i < table->target_count; i++)
        has_news |= flow_into(search, table->targets[i].symbol->position);
    return has_news;
}

void sources_find_unset_reads(const PtxFunction *function, const PtxInstruction **by_symbol)
{
    size_t lowest = SIZE_MAX, highest = 0;
    VEC_FOR_EACH (local, &function->locals) {
        lowest = (*local)->id < lowest ? (*local)->id : lowest;
        highest = (*local)->id > highest ? (*local)->id : highest;
    }
    if (lowest > highest)
        return;
    Search search = {function, ptx_flow(function), lowest, (highest - lowest) / 64 + 1,
                     .reads = by_symbol};
    search.by_block = memory_new(search.flow.blocks.count * search.words, sizeof(uint64_t));
    search.unset = memory_new(search.words, sizeof(uint64_t));
    VEC_FOR_EACH (local, &function->locals) {
        uint64_t bit, *word = word_for(&search, *local, &bit);
        *word |= bit;
    }
    for (bool has_news = flow_into(&search, 0); has_news;) {
        has_news = false;
        VEC_FOR_EACH (block, &search.flow.order)
            has_news |= pass_block(&search, *block);
    }
    free(search.by_block);
    free(search.unset);
    ptx_flow_free(&search.flow);
}

/* The instruction before `use` that sets the symbol, if no other does. */
static const PtxInstruction *only_write(const Rewriter *r, const PtxSymbol *symbol,
                                        const PtxInstruction *use)
{
    if (!is_register(symbol) || r->symbols[symbol->id].writes != 1)
        return NULL;
    const PtxOperand *target;
    while (use-- > r->function->code.items)
        if (ptx_written_operands(use, &target) == 1 && target->symbol == symbol)
            return use;
    return NULL;
}

bool sources_may_divide_by_zero(const Rewriter *r, const PtxInstruction *instruction)
{
    if ((instruction->op != OP_DIV && instruction->op != OP_REM) ||
        instruction->operand_count != 3 || ptx_type_class(instruction->types[0]) == CLASS_FLOAT)
        return false;
    const PtxOperand *divisor = &instruction->operands[2];
    while ((instruction = only_write(r, divisor->symbol, instruction)) &&
           instruction->op == OP_MOV && instruction->operand_count == 2)
        divisor = &instruction->operands[1];
    if (divisor->kind == OPERAND_SPECIAL)
        return !text_starts_with(divisor->name, "%ntid") &&
               !text_starts_with(divisor->name, "%nctaid") && !text_equal(divisor->name, "WARP_SZ");
    return divisor->kind != OPERAND_INTEGER || !divisor->value;
}

/* The compiler loads the word, changes it with a constant, and soon stores it where it was. */
bool sources_sets_bit_field(const Rewriter *r, const PtxInstruction *instruction)
{
    enum { FARTHEST_STORE = 24 };
    if ((instruction->op != OP_AND && instruction->op != OP_OR) ||
        instruction->operand_count != 3 || instruction->operands[2].kind != OPERAND_INTEGER)
        return false;
    const PtxInstruction *load = only_write(r, instruction->operands[1].symbol, instruction);
    const PtxOperand *from = load && load->op == OP_LD ? access_address(load) : NULL;
    const PtxInstruction *end = r->function->code.items + r->function->code.count;
    for (const PtxInstruction *next = instruction;
         from && next < end && next < instruction + FARTHEST_STORE && next->op != OP_BRA; next++) {
        const PtxOperand *to = next->op == OP_ST ? access_address(next) : NULL;
        if (to && to->symbol == from->symbol && to->value == from->value)
            return true;
    }
    return false;
}

/* The loads of a copy follow one another, with only the sums for their addresses between them. */
static bool has_load_beside(const Rewriter *r, const PtxInstruction *load, ptrdiff_t step)
{
    const PtxInstruction *code = r->function->code.items;
    for (size_t i = (size_t)(load - code + step); i < r->function->code.count; i += (size_t)step)
        if (code[i].op != OP_ADD && code[i].op != OP_SHL && code[i].op != OP_MUL)
            return code[i].op == OP_LD && access_address(&code[i]);
    return false;
}

bool sources_loads_member(const Rewriter *r, const PtxInstruction *load)
{
    bool is_alone = !has_load_beside(r, load, -1) && !has_load_beside(r, load, 1);
    return load->vector == 1 && (ptx_type_class(load->types[0]) == CLASS_FLOAT ||
                                 (is_alone && ptx_type_size(load->types[0]) > 1));
}
