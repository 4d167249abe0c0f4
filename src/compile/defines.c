#include "compile/defines.h"

#include "compile/source.h"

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
    /* Where the source has its own, the headers above that line are spared a macro such as N. */
    VEC_FOR_EACH (define, &request->defines) {
        const char *name = name_of(*define, arena);
        if (source_replace_define(&defined.source, name, directive_of(*define, arena), arena))
            text_printf(&header, "#undef %s\n", name);
        else
            predefine(&header, *define, arena);
    }
    defined.header = arena_printf(arena, "%s", text_string(&header));
    text_free(&header);
    return defined;
}
