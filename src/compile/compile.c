#include "compile/compile.h"

#include "compile/cache.h"
#include "compile/key.h"
#include "compile/run_nvrtc.h"

#include <stdlib.h>
#include <string.h>

/* A message starts "NAME(LINE): error". One in a header is followed by the lines that led there. */
static int first_error_line(const char *log, const char *source_name)
{
    const char *first = strstr(log, "error");
    while (first && first > log && first[-1] != '\n')
        first--;
    size_t length = strlen(source_name);
    for (const char *name = first; name && (name = strstr(name, source_name)); name++) {
        if (name[length] != '(')
            continue;
        char *end;
        long line = strtol(name + length + 1, &end, 10);
        if (text_starts_with(end, "): error") || text_starts_with(end, "): catastrophic error"))
            return (int)line;
    }
    const char *cause = strstr(log, "at line ");
    return cause && strstr(cause, source_name) ? (int)strtol(cause + strlen("at line "), NULL, 10)
                                               : 0;
}

/* Errors are kept too: a program may have to fail one way before another is tried. */
static bool find_or_compile(const CompileRequest *request, Compiled *out, Error *err)
{
    const Toolkit *toolkit = toolkit_find(err);
    if (!toolkit)
        return false;
    Digest key, key_afterwards;
    bool has_key = cache_is_on() && key_of_request(request, toolkit, &key);
    if (has_key && cache_find(key, out))
        return true;
    if (!run_nvrtc(request, out, err))
        return false;
    /* A header may have been saved while the compiler ran. */
    if (has_key && key_of_request(request, toolkit, &key_afterwards) && key_afterwards == key)
        cache_store(key, out);
    return true;
}

bool compile_source(const CompileRequest *request, Compiled *out, Error *err)
{
    if (!find_or_compile(request, out, err))
        return false;
    const char *log = text_string(&out->log);
    return out->ptx.length ||
           fail_at(err, ERROR_COMPILE, first_error_line(log, request->source_name), "%s", log);
}

const char *compile_header_name(const char *embedded_path)
{
    if (text_starts_with(embedded_path, "kernels/include/"))
        return embedded_path + strlen("kernels/include/");
    if (text_starts_with(embedded_path, "kernels/runtime/"))
        return embedded_path + strlen("kernels/");
    return NULL;
}

const char *compile_option_value(const Strings *options, size_t *index, const char *short_name,
                                 const char *long_name)
{
    const char *option = options->items[*index];
    const char *name = text_starts_with(option, long_name) ? long_name : short_name;
    if (!text_starts_with(option, name))
        return NULL;
    const char *value = option + strlen(name);
    if (*value)
        return value + strspn(value, "= ");
    return *index + 1 < options->count ? options->items[++*index] : NULL;
}

static char *copy_of(const char *string)
{
    return memcpy(memory_new(strlen(string) + 1, 1), string, strlen(string) + 1);
}

void compiled_add_name(Compiled *compiled, const char *symbol, const char *type_symbol)
{
    VEC_PUSH(&compiled->names, (CompiledName){copy_of(symbol), copy_of(type_symbol)});
}

void compiled_free(Compiled *compiled)
{
    text_free(&compiled->ptx);
    text_free(&compiled->log);
    VEC_FOR_EACH (name, &compiled->names) {
        free(name->symbol);
        free(name->type_symbol);
    }
    free(compiled->names.items);
    *compiled = (Compiled){0};
}
