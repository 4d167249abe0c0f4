/* memory.h: host memory for bookkeeping: allocation, growable vectors and arenas.
 * These end the process when the system has no memory left, so anything whose size a user
 * chooses (array contents, above all) uses malloc and checks the result. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Zeroed memory, to be released with free. */
void *memory_new(size_t count, size_t item_size);

#define VEC(Item)        \
    struct {             \
        Item *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* The item must not be read from the vector itself, which may move. */
#define VEC_PUSH(vec, ...)                                                                    \
    ((vec)->items =                                                                           \
         vec_reserve((vec)->items, &(vec)->capacity, (vec)->count + 1, sizeof *(vec)->items), \
     (vec)->items[(vec)->count++] = (__VA_ARGS__))

#define VEC_FOR_EACH(item, vec) \
    for (__auto_type item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Many small allocations that are freed together. A zeroed Arena is empty. */
typedef struct {
    struct ArenaChunk *chunks;
} Arena;

/* Zeroed memory. */
void *arena_alloc(Arena *arena, size_t bytes);
void *arena_copy(Arena *arena, const void *source, size_t bytes);
char *arena_string(Arena *arena, const char *start, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void arena_free(Arena *arena);
