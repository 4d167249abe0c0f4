/* parser.h: what the parts of the PTX parser share. Each parse_* function handles one grammar
 * rule, and returns false after filling the parser's error. */
#pragma once

#include "ptx/lexer.h"
#include "ptx/ptx.h"
#include "ptx/scope.h"

typedef struct {
    PtxModule *module;
    Error *err;
    Token token;         /* the next one */
    const char *read_to; /* the end of the one before it */
    Scope scope;
    int depth; /* of nested braces, bounded to protect the C stack */

    PtxFunction *function;        /* the one being read, or NULL */
    VEC(PtxOperand *) unresolved; /* names of labels that may come later */
    int line;
    const char *used_bytes; /* the mask in a pragma for the next instruction, or NULL */
    PtxSpan mask_pragma;
} Parser;

enum { PARSER_MAX_DEPTH = 200 };

void parser_advance(Parser *p);
bool parser_at(const Parser *p, const char *text);
bool parser_accept(Parser *p, const char *text);
bool parser_expect(Parser *p, const char *text);
/* Consumes the token and returns its text, less the dot of a dot word. */
const char *parser_take(Parser *p);
/* Reports that `wanted` was expected here. */
void parser_complain(Parser *p, const char *wanted);
#define parser_fail(p, wanted) (parser_complain(p, wanted), false)

/* Where the next token starts, and where the last one ended. */
size_t parser_start(const Parser *p);
size_t parser_end(const Parser *p);

PtxSymbol *parser_declare(Parser *p, PtxSymbolKind kind, const char *name);

bool parse_literal(Parser *p, PtxOperand *out);
bool parse_integer(Parser *p, uint64_t *out);
/* Adds each declared symbol to `into`. A parameter list declares one name at a time. */
bool parse_declaration(Parser *p, PtxSymbols *into, bool is_parameter);
bool parse_instruction(Parser *p);
bool parse_jump_table(Parser *p, PtxSymbol *table);
