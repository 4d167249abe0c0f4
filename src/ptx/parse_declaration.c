/* parse_declaration.c: registers, variables and parameters. */
#include "ptx/parser.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_REGISTERS = 1 << 22, MAX_ALIGN = 1 << 20 };
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 40)

typedef VEC(PtxInitial) Initials;

/* attributes = (".reg" | space | type | ".align" integer | ".v2" | ".v4" | ".ptr" | ...)* */
static bool parse_attributes(Parser *p, PtxSymbol *model)
{
    uint64_t vector = 1;
    bool describes_pointee = false;
    while (p->token.kind == TOKEN_DOT_WORD) {
        const char *word = parser_take(p);
        uint64_t align;
        if (text_equal(word, "align")) {
            if (!parse_integer(p, &align))
                return false;
            if (align > MAX_ALIGN || (align & (align - 1)))
                return parser_fail(p, "an alignment that is a power of two");
            model->align = describes_pointee ? model->align : align;
        } else if (text_equal(word, "attribute")) {
            while (p->token.kind != TOKEN_END && !parser_accept(p, ")"))
                parser_advance(p);
        } else if (ptx_space_named(word) && !describes_pointee) {
            model->space = ptx_space_named(word);
        } else if (ptx_type_named(word)) {
            model->type = ptx_type_named(word);
        } else if (text_is_one_of(word, "v2 v4")) {
            vector = (uint64_t)(word[1] - '0');
        } else if (text_equal(word, "reg")) {
            model->kind = SYMBOL_REGISTER;
        }
        describes_pointee |= text_equal(word, "ptr");
        model->is_extern |= text_equal(word, "extern");
    }
    model->size = vector * ptx_type_size(model->type);
    if (!model->align)
        model->align = model->size ? model->size : 1;
    return true;
}

/* address = "generic" "(" name ")" ("+" integer)? | name ("+" integer)? */
static bool parse_initial_address(Parser *p, PtxInitial *out)
{
    bool wrapped = parser_accept(p, "generic") && parser_accept(p, "(");
    out->symbol = scope_find(&p->scope, 0, parser_take(p));
    if (!out->symbol)
        return parser_fail(p, "a declared name before this");
    if (out->symbol->function)
        out->symbol->function->address_taken = true;
    if (wrapped && !parser_expect(p, ")"))
        return false;
    return !parser_accept(p, "+") || parse_integer(p, &out->bits);
}

/* byte = mask "(" address ")", which is how a packed struct holds a pointer. The low byte stands
 * for the whole address, and the others for nothing. */
static bool parse_address_byte(Parser *p, PtxInitial *out)
{
    bool is_low_byte = out->bits == 0xff;
    *out = (PtxInitial){0};
    if (!parse_initial_address(p, out) || !parser_expect(p, ")"))
        return false;
    if (!is_low_byte)
        *out = (PtxInitial){0};
    return true;
}

/* initial = "{" initial ("," initial)* "}" | address | byte | literal */
static bool parse_initial(Parser *p, Initials *values)
{
    if (parser_accept(p, "{")) {
        if (++p->depth > PARSER_MAX_DEPTH)
            return parser_fail(p, "fewer nested braces");
        do {
            if (!parser_at(p, "}") && !parse_initial(p, values))
                return false;
        } while (parser_accept(p, ","));
        p->depth--;
        return parser_expect(p, "}");
    }

    PtxInitial value = {0};
    if (p->token.kind == TOKEN_WORD) {
        if (!parse_initial_address(p, &value))
            return false;
    } else {
        PtxOperand literal;
        if (!parse_literal(p, &literal))
            return false;
        value.bits = literal.value;
        if (parser_accept(p, "(") && !parse_address_byte(p, &value))
            return false;
    }
    VEC_PUSH(values, value);
    return true;
}

static bool parse_initializer(Parser *p, PtxSymbol *variable)
{
    Initials values = {0};
    bool parsed = parse_initial(p, &values);
    variable->initial =
        arena_copy(&p->module->arena, values.items, values.count * sizeof(PtxInitial));
    variable->initial_count = values.count;
    free(values.items);

    uint64_t bytes = values.count * ptx_type_size(variable->type);
    if (!variable->size)
        variable->size = bytes;
    return parsed && (bytes <= variable->size || parser_fail(p, "no more values than elements"));
}

static PtxSymbol *declare_like(Parser *p, const PtxSymbol *model, const char *name,
                               PtxSymbols *into)
{
    PtxSymbol *symbol = parser_declare(p, model->kind, name);
    size_t id = symbol->id;
    *symbol = *model;
    symbol->name = name;
    symbol->id = id;
    VEC_PUSH(into, symbol);
    return symbol;
}

/* numbered = name "<" count ">", which declares name0, name1, ... */
static bool parse_numbered(Parser *p, const PtxSymbol *model, const char *stem, PtxSymbols *into)
{
    uint64_t count;
    if (!parse_integer(p, &count))
        return false;
    if (count > MAX_REGISTERS || p->module->symbol_count > MAX_REGISTERS)
        return parser_fail(p, "fewer registers");
    for (uint64_t i = 0; i < count; i++) {
        char name[256];
        int length = snprintf(name, sizeof name, "%.200s%" PRIu64, stem, i);
        declare_like(p, model, arena_string(&p->module->arena, name, (size_t)length), into);
    }
    return parser_expect(p, ">");
}

/* declarator = numbered | name ("[" integer? "]")* ("=" initial)? */
static bool parse_declarator(Parser *p, const PtxSymbol *model, PtxSymbols *into)
{
    if (p->token.kind != TOKEN_WORD)
        return parser_fail(p, "a name");
    const char *name = parser_take(p);
    if (parser_accept(p, "<"))
        return parse_numbered(p, model, name, into);

    PtxSymbol *symbol = declare_like(p, model, name, into);
    while (parser_accept(p, "[")) {
        uint64_t extent = 0;
        if (!parser_at(p, "]") && !parse_integer(p, &extent))
            return false;
        if (__builtin_mul_overflow(symbol->size, extent, &symbol->size) ||
            symbol->size > MAX_VARIABLE_BYTES)
            return parser_fail(p, "a smaller array");
        symbol->is_array = true;
        if (!parser_expect(p, "]"))
            return false;
    }
    return !parser_accept(p, "=") || parse_initializer(p, symbol);
}

/* declaration = attributes declarator ("," declarator)* ";" */
bool parse_declaration(Parser *p, PtxSymbols *into, bool is_parameter)
{
    PtxSymbol model = {.kind = SYMBOL_VARIABLE};
    size_t start = parser_start(p), first = into->count;
    if (!parse_attributes(p, &model))
        return false;
    if (is_parameter)
        return parse_declarator(p, &model, into);
    do {
        if (!parse_declarator(p, &model, into))
            return false;
    } while (parser_accept(p, ","));
    if (!parser_expect(p, ";"))
        return false;
    for (size_t i = first; i < into->count; i++)
        ((PtxSymbol *)into->items[i])->span = (PtxSpan){start, parser_end(p)};
    return true;
}
