#include "device/emulator/mappable.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A gap lies after each block, so that a small overrun is in no other. */
enum { PAGE = 4096, GAP = PAGE };

static size_t first_from(const Mappable *mappable, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = mappable->blocks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (mappable->blocks.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t end_of(MappableBlock block)
{
    return block.offset + round_up(block.bytes, PAGE) + GAP;
}

static bool find_room(Mappable *mappable, uint64_t bytes, size_t *place)
{
    const MappableBlock *blocks = mappable->blocks.items;
    for (*place = first_from(mappable, mappable->cursor);; ++*place) {
        uint64_t limit = *place < mappable->blocks.count ? blocks[*place].offset : MAPPABLE_BYTES;
        if (end_of((MappableBlock){mappable->cursor, bytes}) <= limit)
            return true;
        if (*place == mappable->blocks.count)
            return false;
        mappable->cursor = end_of(blocks[*place]);
    }
}

bool mappable_take(Mappable *mappable, uint64_t bytes, uint64_t *offset)
{
    if (!mappable->base) {
        void *base = mmap(NULL, MAPPABLE_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (base == MAP_FAILED)
            return false;
        mappable->base = base;
    }
    size_t place;
    if (!find_room(mappable, bytes, &place)) {
        mappable->cursor = 0;
        if (!find_room(mappable, bytes, &place))
            return false;
    }
    MappableBlock block = { *offset = mappable->cursor, bytes};
    VEC_PUSH(&mappable->blocks, block);
    MappableBlock *at = mappable->blocks.items + place;
    memmove(at + 1, at, (mappable->blocks.count - 1 - place) * sizeof *at);
    *at = block;
    mappable->cursor = end_of(block);
    return true;
}

uint64_t mappable_give_back(Mappable *mappable, uint64_t offset)
{
    size_t place = first_from(mappable, offset);
    MappableBlock *at = mappable->blocks.items + place;
    if (place == mappable->blocks.count || at->offset != offset)
        return 0;
    uint64_t bytes = at->bytes;
    madvise(mappable->base + offset, round_up(bytes, PAGE), MADV_DONTNEED);
    memmove(at, at + 1, (--mappable->blocks.count - place) * sizeof *at);
    return bytes;
}

void mappable_destroy(Mappable *mappable)
{
    if (mappable->base)
        munmap(mappable->base, MAPPABLE_BYTES);
    free(mappable->blocks.items);
}
