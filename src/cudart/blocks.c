/* blocks.c: notes the size of each block from malloc, so that a copy past its end can be named.
 * These functions replace the C library's, and hand the work on to it. */
#include "cudart/runtime.h"

#include <stdatomic.h>

/* NOLINTBEGIN: the C library's own names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
/* NOLINTEND */

/* A block takes the place of another that hashes alike, so sizes can be lost but are never wrong.
 */
enum { BLOCK_BITS = 14, BLOCK_SLOTS = 1 << BLOCK_BITS };

static struct {
    uintptr_t start;
    size_t size;
} blocks[BLOCK_SLOTS];
static atomic_flag blocks_lock = ATOMIC_FLAG_INIT;

static size_t slot_of_block(const void *block)
{
    return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLOCK_BITS);
}

static void lock_blocks(void)
{
    while (atomic_flag_test_and_set_explicit(&blocks_lock, memory_order_acquire)) {
    }
}

static void unlock_blocks(void)
{
    atomic_flag_clear_explicit(&blocks_lock, memory_order_release);
}

static void *note_block(void *block, size_t size)
{
    if (!block)
        return NULL;
    lock_blocks();
    blocks[slot_of_block(block)].start = (uintptr_t)block;
    blocks[slot_of_block(block)].size = size;
    unlock_blocks();
    return block;
}

static void forget_block(const void *block)
{
    lock_blocks();
    if (blocks[slot_of_block(block)].start == (uintptr_t)block)
        blocks[slot_of_block(block)].start = blocks[slot_of_block(block)].size = 0;
    unlock_blocks();
}

void *malloc(size_t size)
{
    return note_block(__libc_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
    return note_block(__libc_calloc(count, size), count * size);
}

void *realloc(void *block, size_t size)
{
    forget_block(block);
    return note_block(__libc_realloc(block, size), size);
}

void free(void *block)
{
    forget_block(block);
    __libc_free(block);
}

void gridsh_find_block(const void *address, uint64_t *start, uint64_t *size)
{
    *start = *size = 0;
    lock_blocks();
    for (size_t i = 0, first = slot_of_block(address); i < BLOCK_SLOTS && !*start; i++) {
        size_t slot = (first + i) % BLOCK_SLOTS;
        if ((uintptr_t)address - blocks[slot].start < blocks[slot].size) {
            *start = blocks[slot].start;
            *size = blocks[slot].size;
        }
    }
    unlock_blocks();
}
