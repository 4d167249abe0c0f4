#include "device/emulator/heap.h"

#include "base/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* At 32 TiB, where Linux puts nothing of a process. */
enum { MAPPABLE_REGION = 32 };
enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, MAX_REGIONS = 1 << (63 - OFFSET_BITS) };

/* A quarter of the host's memory is left for everything but arrays. */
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
        if (region->base != heap->mappable.base)
            free(region->base);
    mappable_destroy(&heap->mappable);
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

    if (heap->regions.count == MAPPABLE_REGION)
        VEC_PUSH(&heap->regions, (Region){0});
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

bool heap_alloc_mappable(Heap *heap, uint64_t bytes, DevPtr *out, Error *err)
{
    uint64_t offset;
    if (bytes > heap->capacity - heap->used || !host_memory_has(bytes) ||
        !mappable_take(&heap->mappable, bytes, &offset))
        return fail(err, ERROR_OUT_OF_MEMORY, "out of memory");
    while (heap->regions.count <= MAPPABLE_REGION) {
        if (heap->regions.count < MAPPABLE_REGION)
            VEC_PUSH(&heap->vacant, heap->regions.count);
        VEC_PUSH(&heap->regions, (Region){0});
    }
    heap->regions.items[MAPPABLE_REGION] = (Region){heap->mappable.base, MAPPABLE_BYTES};
    heap->used += bytes;
    *out = (uint64_t)MAPPABLE_REGION << OFFSET_BITS | offset;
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
    if (address >> OFFSET_BITS == MAPPABLE_REGION) {
        heap->used -= mappable_give_back(&heap->mappable, address & OFFSET_MASK);
        return;
    }
    free(region.base);
    heap->used -= region.size;
    heap->regions.items[address >> OFFSET_BITS] = (Region){0};
    VEC_PUSH(&heap->vacant, address >> OFFSET_BITS);
}

/* A long run of zeros is left to the system, which clears a page when it is first used. Much of
 * check's shadow never is. */
void heap_fill(char *place, uint8_t byte, uint64_t bytes)
{
    enum { FEWEST_PAGES = 16 };
    uint64_t head = round_up((uintptr_t)place, HUGE_PAGE) - (uintptr_t)place;
    uint64_t body = bytes > head ? (bytes - head) / HUGE_PAGE * HUGE_PAGE : 0;
    if (byte || body < FEWEST_PAGES * (uint64_t)HUGE_PAGE ||
        madvise(place + head, body, MADV_DONTNEED) != 0) {
        memset(place, byte, bytes);
        return;
    }
    memset(place, 0, head);
    memset(place + head + body, 0, bytes - head - body);
}
