#include "base/memory.h"

#include "base/text.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 64 * 1024 };

struct ArenaChunk {
    struct ArenaChunk *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *or_die(void *memory)
{
    if (!memory) {
        fputs("gridsh: the system is out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t item_size)
{
    return or_die(calloc(count ? count : 1, item_size));
}

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = 2 * wanted + 8;
    return or_die(reallocarray(items, *capacity, item_size));
}

void *arena_alloc(Arena *arena, size_t bytes)
{
    bytes = round_up(bytes, alignof(max_align_t));
    struct ArenaChunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < bytes) {
        size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        chunk = memory_new(1, sizeof *chunk + size);
        chunk->size = size;
        chunk->next = arena->chunks;
        arena->chunks = chunk;
    }
    void *memory = chunk->bytes + chunk->used;
    chunk->used += bytes;
    return memory;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes)
{
    void *copy = arena_alloc(arena, bytes);
    if (bytes)
        memcpy(copy, source, bytes);
    return copy;
}

char *arena_string(Arena *arena, const char *start, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    memcpy(copy, start, length);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    Text text = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&text, format, args);
    va_end(args);
    char *kept = arena_string(arena, text_string(&text), text.length);
    text_free(&text);
    return kept;
}

void arena_free(Arena *arena)
{
    while (arena->chunks) {
        struct ArenaChunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}
