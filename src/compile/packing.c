#include "compile/packing.h"

#include <string.h>

static void put_string(Text *packed, const char *string)
{
    text_append(packed, string, strlen(string) + 1);
}

static const char *take_string(const char **cursor)
{
    const char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

void compiled_pack(const Compiled *compiled, Text *packed)
{
    text_append(packed, (const char *)&compiled->object.length, sizeof compiled->object.length);
    text_append(packed, text_string(&compiled->object), compiled->object.length);
    put_string(packed, text_string(&compiled->ptx));
    put_string(packed, text_string(&compiled->log));
    VEC_FOR_EACH (name, &compiled->names) {
        put_string(packed, name->symbol);
        put_string(packed, name->type_symbol);
    }
}

void compiled_unpack(const Text *packed, size_t offset, Compiled *out)
{
    const char *cursor = packed->chars + offset, *end = packed->chars + packed->length;
    size_t object_bytes;
    memcpy(&object_bytes, cursor, sizeof object_bytes);
    text_append(&out->object, cursor + sizeof object_bytes, object_bytes);
    cursor += sizeof object_bytes + object_bytes;
    text_add(&out->ptx, take_string(&cursor));
    text_add(&out->log, take_string(&cursor));
    while (cursor < end) {
        const char *symbol = take_string(&cursor);
        compiled_add_name(out, symbol, take_string(&cursor));
    }
}

/* The struct carries the numbers and the lists' lengths. What it points to follows it. */
void request_pack(const CompileRequest *request, Text *packed)
{
    text_append(packed, (const char *)request, sizeof *request);
    put_string(packed, request->source);
    put_string(packed, request->source_name);
    const Strings *lists[] = {&request->defines, &request->options, &request->expressions};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FOR_EACH (string, lists[i])
            put_string(packed, *string);
}

CompileRequest request_unpack(const Text *packed, Arena *arena)
{
    CompileRequest request;
    memcpy(&request, packed->chars, sizeof request);
    const char *cursor = packed->chars + sizeof request;
    request.source = take_string(&cursor);
    request.source_name = take_string(&cursor);
    Strings *lists[] = {&request.defines, &request.options, &request.expressions};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        lists[i]->items = arena_alloc(arena, lists[i]->count * sizeof(char *));
        VEC_FOR_EACH (string, lists[i])
            *string = take_string(&cursor);
    }
    return request;
}
