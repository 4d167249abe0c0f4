/* parse_instruction.c: one instruction and its operands. */
#include "ptx/parser.h"

#include "base/text.h"

#include <stdlib.h>

static bool parse_operand(Parser *p, PtxOperand *out);

/* operands = (operand ("," operand)*)? close */
static bool parse_operands(Parser *p, const char *close, PtxOperand **items, size_t *count)
{
    if (++p->depth > PARSER_MAX_DEPTH)
        return parser_fail(p, "fewer nested brackets");
    VEC(PtxOperand) list = {0};
    bool parsed = true;
    if (!parser_at(p, close)) {
        do {
            PtxOperand operand = {0};
            parsed = parse_operand(p, &operand);
            VEC_PUSH(&list, operand);
        } while (parsed && parser_accept(p, ","));
    }
    *items = arena_copy(&p->module->arena, list.items, list.count * sizeof(PtxOperand));
    *count = list.count;
    free(list.items);
    p->depth--;
    return parsed && parser_expect(p, close);
}

/* offset = (("+" | "-") integer)? */
static bool parse_offset(Parser *p, PtxOperand *out)
{
    bool has_offset = parser_accept(p, "+") || parser_at(p, "-");
    return !has_offset || parse_integer(p, &out->value);
}

/* named = name ("." component)? offset
 * What is not declared is a special register, or a label that comes later. */
static bool parse_named(Parser *p, PtxOperand *out)
{
    const char *start = p->token.start;
    parser_advance(p);
    while (p->token.kind == TOKEN_DOT_WORD)
        parser_advance(p);
    out->name = arena_string(&p->module->arena, start, (size_t)(p->read_to - start));
    out->symbol = scope_find(&p->scope, 0, out->name);
    out->kind = out->symbol ? OPERAND_SYMBOL : OPERAND_SPECIAL;
    return parse_offset(p, out);
}

/* address = "[" (named | integer) ("," operands)? "]"; only textures have the further operands */
static bool parse_address(Parser *p, PtxOperand *out)
{
    if (p->token.kind == TOKEN_WORD) {
        if (!parse_named(p, out))
            return false;
        if (!out->symbol)
            return parser_fail(p, "a declared name before this");
    } else if (!parse_integer(p, &out->value)) {
        return false;
    }
    out->kind = OPERAND_ADDRESS;
    if (parser_accept(p, ","))
        return parse_operands(p, "]", &out->items, &out->count);
    return parser_expect(p, "]");
}

/* simple = "_" | "!"? named | address | "{" operands "}" | "(" operands ")" | literal */
static bool parse_simple_operand(Parser *p, PtxOperand *out)
{
    if (parser_accept(p, "_")) {
        out->kind = OPERAND_SINK;
        return true;
    }
    out->negated = parser_accept(p, "!");
    if (p->token.kind == TOKEN_WORD)
        return parse_named(p, out);
    if (parser_accept(p, "["))
        return parse_address(p, out);
    if (parser_at(p, "{") || parser_at(p, "(")) {
        const char *close = parser_at(p, "{") ? "}" : ")";
        parser_advance(p);
        out->kind = OPERAND_LIST;
        return parse_operands(p, close, &out->items, &out->count);
    }
    return parse_literal(p, out);
}

static bool parse_spanned_operand(Parser *p, PtxOperand *out)
{
    out->span.start = parser_start(p);
    bool parsed = parse_simple_operand(p, out);
    out->span.end = parser_end(p);
    return parsed;
}

/* operand = simple ("|" simple)? */
static bool parse_operand(Parser *p, PtxOperand *out)
{
    if (!parse_spanned_operand(p, out))
        return false;
    if (!parser_accept(p, "|"))
        return true;

    PtxOperand *pair = arena_alloc(&p->module->arena, 2 * sizeof *pair);
    pair[0] = *out;
    bool parsed = parse_spanned_operand(p, &pair[1]);
    PtxSpan span = {pair[0].span.start, pair[1].span.end};
    *out = (PtxOperand){.kind = OPERAND_PAIR, .items = pair, .count = 2, .span = span};
    return parsed;
}

/* opcode = word ("." word)* */
static bool parse_opcode(Parser *p, PtxInstruction *out)
{
    if (p->token.kind != TOKEN_WORD)
        return parser_fail(p, "an instruction");
    const char *start = p->token.start;
    out->op = ptx_op_named(parser_take(p));
    while (p->token.kind == TOKEN_DOT_WORD) {
        const char *word = parser_take(p);
        if (ptx_type_named(word) && out->type_count < PTX_MAX_TYPES)
            out->types[out->type_count++] = ptx_type_named(word);
        else if (ptx_space_named(word) && !out->space)
            out->space = ptx_space_named(word);
        else if (text_is_one_of(word, "v2 v4 v8"))
            out->vector = (unsigned)(word[1] - '0');
        else if (out->modifier_count < PTX_MAX_MODIFIERS)
            out->modifiers[out->modifier_count++] = word;
        else
            return parser_fail(p, "fewer modifiers");
    }
    out->spelling = arena_string(&p->module->arena, start, (size_t)(p->read_to - start));
    return true;
}

/* guard = ("@" "!"? predicate)? */
static bool parse_guard(Parser *p, PtxInstruction *out)
{
    if (!parser_accept(p, "@"))
        return true;
    out->guard_negated = parser_accept(p, "!");
    out->guard = scope_find(&p->scope, 0, parser_take(p));
    return (out->guard && out->guard->type == TYPE_PRED) ||
           parser_fail(p, "a predicate before this");
}

static void note_references(Parser *p, PtxInstruction *instruction)
{
    for (size_t i = 0; i < instruction->operand_count; i++) {
        PtxOperand *operand = &instruction->operands[i];
        /* Even a known label may be hidden by one further down in this block. */
        if (instruction->op == OP_BRA && operand->name)
            VEC_PUSH(&p->unresolved, operand);
        else if (instruction->op != OP_CALL && operand->symbol && operand->symbol->function)
            operand->symbol->function->address_taken = true;
    }
}

/* jump table = ".branchtargets" operands ";" */
bool parse_jump_table(Parser *p, PtxSymbol *table)
{
    PtxOperand *targets;
    if (!parse_operands(p, ";", &targets, &table->target_count))
        return false;
    table->targets = targets;
    for (size_t i = 0; i < table->target_count; i++) {
        if (!targets[i].name)
            return parser_fail(p, "only labels before this");
        VEC_PUSH(&p->unresolved, &targets[i]);
    }
    return true;
}

/* instruction = guard opcode operands ";" */
bool parse_instruction(Parser *p)
{
    PtxInstruction instruction = {.vector = 1, .line = p->line, .span.start = parser_start(p)};
    if (!parse_guard(p, &instruction) || !parse_opcode(p, &instruction) ||
        !parse_operands(p, ";", &instruction.operands, &instruction.operand_count))
        return false;
    instruction.span.end = parser_end(p);
    if (p->used_bytes) {
        instruction.has_unused_bytes = true;
        instruction.mask_pragma = p->mask_pragma;
        instruction.used_bytes = (uint32_t)strtoul(p->used_bytes, NULL, 0);
        p->used_bytes = NULL;
    }
    note_references(p, &instruction);
    VEC_PUSH(&p->function->code, instruction);
    return true;
}
