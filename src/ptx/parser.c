/* parser.c: moving through tokens, and literals. */
#include "ptx/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void parser_advance(Parser *p)
{
    p->read_to = p->token.start + p->token.length;
    p->token = lexer_token_at(p->read_to);
}

bool parser_at(const Parser *p, const char *text)
{
    return strncmp(p->token.start, text, p->token.length) == 0 && !text[p->token.length];
}

bool parser_accept(Parser *p, const char *text)
{
    if (!parser_at(p, text))
        return false;
    parser_advance(p);
    return true;
}

bool parser_expect(Parser *p, const char *text)
{
    return parser_accept(p, text) || parser_fail(p, text);
}

const char *parser_take(Parser *p)
{
    size_t dot = p->token.kind == TOKEN_DOT_WORD;
    const char *text = arena_string(&p->module->arena, p->token.start + dot, p->token.length - dot);
    parser_advance(p);
    return text;
}

void parser_complain(Parser *p, const char *wanted)
{
    int ptx_line = 1;
    for (const char *c = p->module->text; c < p->token.start; c++)
        ptx_line += *c == '\n';
    if (p->token.kind == TOKEN_END)
        error_fill(p->err, ERROR_COMPILE, p->line, "the PTX ends where %s should be", wanted);
    else
        error_fill(p->err, ERROR_COMPILE, p->line, "PTX line %d: expected %s, found '%.*s'",
                   ptx_line, wanted, (int)p->token.length, p->token.start);
}

size_t parser_start(const Parser *p)
{
    return (size_t)(p->token.start - p->module->text);
}

size_t parser_end(const Parser *p)
{
    return (size_t)(p->read_to - p->module->text);
}

PtxSymbol *parser_declare(Parser *p, PtxSymbolKind kind, const char *name)
{
    PtxSymbol *symbol = arena_alloc(&p->module->arena, sizeof *symbol);
    *symbol = (PtxSymbol){.kind = kind, .name = name, .id = p->module->symbol_count++};
    scope_bind(&p->scope, symbol);
    return symbol;
}

static const char *read_number(Token token, PtxOperand *out)
{
    int prefix = token.start[0] == '0' ? tolower((unsigned char)token.start[1]) : 0;
    char *end;
    out->kind = OPERAND_INTEGER;
    if (prefix == 'f' || prefix == 'd') {
        out->kind = prefix == 'f' ? OPERAND_F32 : OPERAND_F64;
        out->value = strtoull(token.start + 2, &end, 16);
    } else if (prefix == 'b') {
        out->value = strtoull(token.start + 2, &end, 2);
    } else {
        out->value = strtoull(token.start, &end, 0);
        if (*end == '.' || *end == 'e' || *end == 'E') {
            double real = strtod(token.start, &end);
            out->kind = OPERAND_F64;
            memcpy(&out->value, &real, sizeof real);
        }
    }
    return end + (*end == 'U');
}

/* literal = "-"? number */
bool parse_literal(Parser *p, PtxOperand *out)
{
    bool negative = parser_accept(p, "-");
    if (p->token.kind != TOKEN_NUMBER ||
        read_number(p->token, out) != p->token.start + p->token.length)
        return parser_fail(p, "a number");
    parser_advance(p);

    if (negative && out->kind == OPERAND_INTEGER)
        out->value = -out->value;
    else if (negative)
        out->value ^= UINT64_C(1) << (out->kind == OPERAND_F32 ? 31 : 63);
    return true;
}

bool parse_integer(Parser *p, uint64_t *out)
{
    PtxOperand literal;
    if (!parse_literal(p, &literal))
        return false;
    *out = literal.value;
    return literal.kind == OPERAND_INTEGER || parser_fail(p, "a whole number");
}
