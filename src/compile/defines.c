#include "compile/defines.h"

#include "cxx/lexer.h"

#include <string.h>

/* "N=16" or "N" as a directive. */
static const char *directive_of(const char *define, Arena *arena)
{
    int length = (int)strcspn(define, "=");
    return arena_printf(arena, "#define %.*s %s", length, define,
                        define[length] ? define + length + 1 : "1");
}

static const char *name_of(const char *define, Arena *arena)
{
    return arena_string(arena, define, strcspn(define, "=("));
}

static void predefine(Text *header, const char *define, Arena *arena)
{
    text_printf(header, "#undef %s\n%s\n", name_of(define, arena), directive_of(define, arena));
}

/* Puts `define` in the place of each #define of its name, keeping line numbers as they are.
 * Returns whether one of them is sure to take effect. */
static bool replace_define(const char **source, const char *define, Arena *arena)
{
    Text result = {0};
    const char *copied = *source, *name = name_of(define, arena);
    CxxLexer lexer = {.cursor = *source, .end = *source + strlen(*source)};
    int open_ifs = 0;
    bool is_sure = false, follows_own_test = false;
    for (CxxToken token; (token = cxx_next(&lexer)).kind != CXX_END;) {
        if (token.kind != CXX_DIRECTIVE)
            continue;
        CxxDirective directive = cxx_directive(token);
        bool is_about_name = cxx_is(directive.subject, name);
        if (is_about_name && cxx_is(directive.word, "define")) {
            is_sure |= open_ifs == (follows_own_test ? 1 : 0);
            text_append(&result, copied, (size_t)(token.start - copied));
            text_add(&result, directive_of(define, arena));
            for (copied = token.start; copied < token.end; copied++)
                text_add(&result, *copied == '\n' ? "\n" : "");
        }
        open_ifs += directive.nesting;
        follows_own_test = is_about_name && cxx_is(directive.word, "ifndef");
    }
    *source = arena_printf(arena, "%s%s", text_string(&result), copied);
    text_free(&result);
    return is_sure;
}

Defined defines_apply(const CompileRequest *request, Arena *arena)
{
    Defined defined = {.source = request->source};
    Text header = {0};
    for (size_t i = 0; i < request->options.count; i++) {
        const char *define = compile_option_value(&request->options, &i, "-D", "--define-macro");
        if (define)
            predefine(&header, define, arena);
        else
            VEC_PUSH(&defined.options, request->options.items[i]);
    }
    /* Replacing the source's own #define spares the headers above it a macro such as N. */
    VEC_FOR_EACH (define, &request->defines) {
        if (replace_define(&defined.source, *define, arena))
            text_printf(&header, "#undef %s\n", name_of(*define, arena));
        else
            predefine(&header, *define, arena);
    }
    defined.header = arena_printf(arena, "%s", text_string(&header));
    text_free(&header);
    return defined;
}
