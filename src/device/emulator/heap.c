#include "emulator/heap.h"

#include "base/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, MAX_REGIONS = 1 << (63 - OFFSET_BITS) };

/* A quarter is left for everything else. */
uint64_t heap_capacity(void)
{
    return host_memory_limit() / 4 * 3;
}

void heap_init(Heap *heap)
{
    *heap = (Heap){.capacity = heap_capacity()};
    while (heap->regions.count < REGION_FIRST_FREE)
        VEC_PUSH(&heap->regions, (Region){0});
}

void heap_destroy(Heap *heap)
{
    VEC_FOR_EACH (region, &heap->regions)
        free(region->base);
    free(heap->regions.items);
    free(heap->vacant.items);
    allocator_free(heap->allocator);
}

static void *host_memory(uint64_t bytes)
{
    bool large = bytes >= 2 * (uint64_t)HUGE_PAGE;
    void *memory;
    if (posix_memalign(&memory, large ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return NULL;
    if (large) /* otherwise page faults cost more than a simple kernel does */
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

bool heap_alloc(Heap *heap, uint64_t bytes, DevPtr *out, Error *err)
{
    bool has_number = heap->vacant.count || heap->regions.count < MAX_REGIONS;
    bool fits = bytes <= heap->capacity - heap->used && bytes < OFFSET_MASK / 2;
    char *base = has_number && fits && host_memory_has(bytes) ? host_memory(bytes) : NULL;
    if (!base)
        return fail(err, ERROR_OUT_OF_MEMORY, "out of memory");

    size_t number = heap->regions.count;
    if (heap->vacant.count)
        number = heap->vacant.items[--heap->vacant.count];
    else
        VEC_PUSH(&heap->regions, (Region){0});
    heap->regions.items[number] = (Region){base, bytes};
    heap->used += bytes;
    *out = (uint64_t)number << OFFSET_BITS;
    return true;
}

bool heap_serve_malloc(Heap *heap, Error *err)
{
    if (!heap->allocator && heap_alloc(heap, ALLOCATOR_REGION_BYTES, &heap->allocator_region, err))
        heap->allocator = allocator_new();
    return heap->allocator != NULL;
}

void heap_release(Heap *heap, DevPtr address)
{
    Region region = heap_region(heap, address);
    if (!region.base)
        return;
    free(region.base);
    heap->used -= region.size;
    heap->regions.items[address >> OFFSET_BITS] = (Region){0};
    VEC_PUSH(&heap->vacant, address >> OFFSET_BITS);
}
