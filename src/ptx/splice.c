#include "ptx/splice.h"

#include "base/text.h"

#include <stdlib.h>

static int by_place(const void *a, const void *b)
{
    const PtxSplice *left = a, *right = b;
    return (left->span.start > right->span.start) - (left->span.start < right->span.start);
}

PtxModule *ptx_splice(const PtxModule *module, PtxSplices *splices, Error *err)
{
    Text text = {0};
    size_t copied = 0;
    if (splices->count)
        qsort(splices->items, splices->count, sizeof *splices->items, by_place);
    VEC_FOR_EACH (splice, splices) {
        text_append(&text, module->text + copied, splice->span.start - copied);
        text_add(&text, splice->text);
        copied = splice->span.end;
    }
    text_add(&text, module->text + copied);
    PtxModule *spliced = ptx_parse(text.chars, err);
    text_free(&text);
    return spliced;
}

const char *ptx_under_guard(Arena *arena, const PtxInstruction *instruction, const char *code)
{
    if (!instruction->guard)
        return code;
    return arena_printf(arena, "{ @%s%s bra expansion_end;\n%s\nexpansion_end: }",
                        instruction->guard_negated ? "" : "!", instruction->guard->name, code);
}
