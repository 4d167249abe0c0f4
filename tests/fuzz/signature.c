/* signature.c: a kernel's signature, and the reading of C++ that is done in C. The first line is a
 * mangled name, and the rest is source, whose brackets, #defines and #includes are looked for. */
#include "compile/signature.h"
#include "compile/defines.h"
#include "cxx/brackets.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

static void name_and_declare(Signature *signature, Arena *arena)
{
    for (size_t i = 0; i < signature->param_count; i++)
        signature->params[i].name = "unnamed";
    signature_declare(signature, arena);
}

static size_t count_lines(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void replace_define(const char *source, Arena *arena)
{
    CompileRequest request = {.source = source, .defines = {(const char *[]){"N=16"}, 1, 1}};
    const char *replaced = defines_apply(&request, arena).source;
    fuzz_require(count_lines(replaced) == count_lines(source), "a new #define moves no line");
}

static void read_headers(CxxToken token)
{
    CxxDirective directive = cxx_directive(token);
    for (CxxToken header; cxx_next_header(&directive, &header);)
        fuzz_require(header.start > token.start && header.end <= token.end,
                     "a header lies inside its directive");
}

static void read_tokens(const char *source, size_t length)
{
    VEC(CxxToken) tokens = {0};
    CxxLexer lexer = {.cursor = source, .end = source + length};
    for (CxxToken token; (token = cxx_next(&lexer)).kind != CXX_END;) {
        fuzz_require(token.start < token.end && token.end <= lexer.end, "a token lies in the text");
        if (token.kind == CXX_DIRECTIVE)
            read_headers(token);
        VEC_PUSH(&tokens, token);
    }
    cxx_pair_brackets(tokens.items, tokens.count);
    VEC_FOR_EACH (token, &tokens)
        if (token->span > 0)
            fuzz_require(token[token->span].span == -token->span, "a closer knows its opener");
    free(tokens.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *line_end = memchr(data, '\n', size);
    size_t length = line_end ? (size_t)(line_end - data) : size;
    char *symbol = fuzz_string(data, length), *source = fuzz_string(data + length, size - length);

    Arena arena = {0};
    Signature signature;
    Error err = {0};
    if (signature_parse(symbol, symbol, &arena, &signature, &err))
        name_and_declare(&signature, &arena);
    else
        fuzz_require_message(&err);
    signature_variable_name(symbol, &arena);
    replace_define(source, &arena);
    read_tokens(source, size - length);

    arena_free(&arena);
    free(symbol);
    free(source);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_words(data, size, capacity, seed);
}
