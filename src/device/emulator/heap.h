/* heap.h: the emulator's device memory. An address is a region's number above an offset into it,
 * so one table look-up bounds any access, and none can reach other host memory. */
#pragma once

#include "base/memory.h"
#include "device/backend.h"
#include "device/emulator/allocator.h"
#include "device/emulator/mappable.h"

enum { OFFSET_BITS = 40 };
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

/* The first regions are windows, through which generic addresses reach the other state spaces. */
typedef enum { REGION_NULL, REGION_SHARED, REGION_LOCAL, REGION_PARAM, REGION_FIRST_FREE } Window;

static inline uint64_t window_address(Window window)
{
    return (uint64_t)window << OFFSET_BITS;
}

typedef struct {
    char *base;
    uint64_t size;
} Region;

typedef struct {
    VEC(Region) regions;
    VEC(size_t) vacant;
    uint64_t used, capacity;
    Allocator *allocator; /* for kernels that call malloc; NULL until there is one */
    DevPtr allocator_region;
    Mappable mappable;
} Heap;

void heap_init(Heap *heap);
void heap_destroy(Heap *heap);
/* How much of the host's memory the emulator offers. */
uint64_t heap_capacity(void);

bool heap_alloc(Heap *heap, uint64_t bytes, DevPtr *out, Error *err);
bool heap_alloc_mappable(Heap *heap, uint64_t bytes, DevPtr *out, Error *err);
/* Makes the allocator, if there is none yet. */
bool heap_serve_malloc(Heap *heap, Error *err);
void heap_release(Heap *heap, DevPtr address);
/* As memset, for bytes of one region. */
void heap_fill(char *place, uint8_t byte, uint64_t bytes);

static inline Region heap_region(const Heap *heap, uint64_t address)
{
    uint64_t number = address >> OFFSET_BITS;
    return number < heap->regions.count ? heap->regions.items[number] : (Region){0};
}

/* Where `bytes` bytes at `offset` lie on the host, or NULL if they leave the region. */
static inline char *region_locate(Region region, uint64_t offset, uint64_t bytes)
{
    return bytes <= region.size && offset <= region.size - bytes ? region.base + offset : NULL;
}

static inline char *heap_locate(const Heap *heap, uint64_t address, uint64_t bytes)
{
    return region_locate(heap_region(heap, address), address & OFFSET_MASK, bytes);
}
