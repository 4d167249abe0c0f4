#include "cxx/brackets.h"

#include "base/memory.h"

#include <stdlib.h>

/* The open brackets are a linked stack, so that each branch of an #if can start from the same. */
typedef struct Open {
    CxxToken *token;
    struct Open *outer;
} Open;

typedef struct {
    Open *before, *after;
} Conditional;

typedef VEC(Conditional) Conditionals;

static Open *follow_directive(CxxDirective directive, Conditionals *conditionals, Open *open)
{
    if (directive.nesting > 0)
        VEC_PUSH(conditionals, (Conditional){open, open});
    if (directive.nesting > 0 || !directive.is_conditional || !conditionals->count)
        return open;
    Conditional *innermost = &conditionals->items[conditionals->count - 1];
    if (innermost->after == innermost->before)
        innermost->after = open;
    conditionals->count -= directive.nesting < 0;
    return directive.nesting < 0 ? innermost->after : innermost->before;
}

/* A brace closes whatever was left open inside it. Any other closer abandons only a <. */
static Open *close_bracket(Open *open, CxxToken *closer, char opener)
{
    while (open && *open->token->start != opener && (opener == '{' || *open->token->start == '<'))
        open = open->outer;
    if (!open || *open->token->start != opener)
        return open;
    closer->span = open->token - closer;
    if (!open->token->span)
        open->token->span = -closer->span;
    return open->outer;
}

size_t cxx_pair_brackets(CxxToken *tokens, size_t count)
{
    Open *links = memory_new(count, sizeof *links), *open = NULL;
    Conditionals conditionals = {0};
    for (size_t i = 0; i < count; i++) {
        CxxToken *token = &tokens[i];
        char c = token->end == token->start + 1 ? *token->start : '\0';
        bool follows_name = i && token[-1].kind == CXX_NAME && !cxx_is(token[-1], "operator");
        if (token->kind == CXX_DIRECTIVE) {
            open = follow_directive(cxx_directive(*token), &conditionals, open);
        } else if (c == '(' || c == '[' || c == '{' || (c == '<' && follows_name)) {
            links[i] = (Open){token, open};
            open = &links[i];
        } else if (c == ')' || c == ']' || c == '}' || c == '>') {
            open = close_bracket(open, token,
                                 c == ')'   ? '('
                                 : c == ']' ? '['
                                 : c == '}' ? '{'
                                            : '<');
        } else if (c == ';') {
            open = close_bracket(open, token, '\0');
        }
    }
    size_t braces = 0;
    for (; open; open = open->outer)
        braces += *open->token->start == '{';
    free(conditionals.items);
    free(links);
    return braces;
}
