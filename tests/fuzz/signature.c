/* signature.c: a kernel's signature. The first line is its mangled name, and the rest is the source
 * in which its parameters' names, its #defines and its #includes are looked for. */
#include "compile/signature.h"
#include "compile/source.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

static void name_and_write(Signature *signature, const char *source, Arena *arena)
{
    const char **names = arena_alloc(arena, (signature->param_count + 1) * sizeof *names);
    source_parameter_names(source, signature->base_name, 1, arena, names, signature->param_count);
    for (size_t i = 0; i < signature->param_count; i++)
        signature->params[i].name = names[i] ? names[i] : "unnamed";
    Text written = {0};
    signature_write(signature, &written);
    text_free(&written);
}

static size_t count_lines(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void read_directives(const char *source, Arena *arena)
{
    const char *replaced = source, *header;
    source_replace_define(&replaced, "N", "#define N 16", arena);
    fuzz_require(count_lines(replaced) == count_lines(source), "a new #define moves no line");
    while (source_next_include(&source, arena, &header))
        continue;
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
        name_and_write(&signature, source, &arena);
    else
        fuzz_require_message(&err);
    signature_variable_name(symbol, &arena);
    read_directives(source, &arena);

    arena_free(&arena);
    free(symbol);
    free(source);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_words(data, size, capacity, seed);
}
