/* A buddy system. Node 1 is the region, and the halves of node n are 2n and 2n + 1. */
#include "device/emulator/allocator.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

enum { GRAIN = 16, GRAINS = ALLOCATOR_REGION_BYTES / GRAIN };

struct Allocator {
    pthread_mutex_t lock;
    uint64_t used;
    /* By node: how many halvings down its largest free block lies; 0 if it is all free. */
    uint8_t depth_of_free[2 * GRAINS];
    uint32_t sizes[GRAINS]; /* of the block that starts at each grain, in grains, as asked for */
};

enum { NONE_FREE = 64 };

Allocator *allocator_new(void)
{
    Allocator *allocator = memory_new(1, sizeof *allocator);
    pthread_mutex_init(&allocator->lock, NULL);
    return allocator;
}

void allocator_free(Allocator *allocator)
{
    if (allocator)
        pthread_mutex_destroy(&allocator->lock);
    free(allocator);
}

/* How many times the region can be halved and still hold that many grains. */
static unsigned level_for(uint64_t grains)
{
    unsigned level = 0;
    while ((uint64_t)GRAINS >> (level + 1) >= grains)
        level++;
    return level;
}

static void set_node(Allocator *allocator, size_t node, uint8_t depth)
{
    uint8_t *depths = allocator->depth_of_free;
    depths[node] = depth;
    for (node /= 2; node > 0; node /= 2) {
        uint8_t left = depths[2 * node], right = depths[2 * node + 1];
        depths[node] = left == 0 && right == 0 ? 0 : 1 + (left < right ? left : right);
    }
}

static bool take(Allocator *allocator, uint64_t grains, uint64_t *offset)
{
    unsigned level = level_for(grains);
    if (allocator->used + grains > ALLOCATOR_CAPACITY / GRAIN ||
        allocator->depth_of_free[1] > level)
        return false;
    size_t node = 1;
    for (unsigned below = level; below-- > 0;)
        node = 2 * node + (allocator->depth_of_free[2 * node] > below);
    set_node(allocator, node, NONE_FREE);

    size_t first_grain = (node - ((size_t)1 << level)) * (GRAINS >> level);
    allocator->sizes[first_grain] = (uint32_t)grains;
    allocator->used += grains;
    *offset = first_grain * GRAIN;
    return true;
}

bool allocator_take(Allocator *allocator, uint64_t bytes, uint64_t *offset)
{
    if (bytes > ALLOCATOR_CAPACITY)
        return false;
    pthread_mutex_lock(&allocator->lock);
    bool taken = take(allocator, bytes ? round_up(bytes, GRAIN) / GRAIN : 1, offset);
    pthread_mutex_unlock(&allocator->lock);
    return taken;
}

bool allocator_give_back(Allocator *allocator, uint64_t offset)
{
    if (offset >= ALLOCATOR_REGION_BYTES || offset % GRAIN)
        return false;
    size_t first_grain = offset / GRAIN;
    pthread_mutex_lock(&allocator->lock);
    uint32_t grains = allocator->sizes[first_grain];
    if (grains) {
        unsigned level = level_for(grains);
        set_node(allocator, ((size_t)1 << level) + first_grain / (GRAINS >> level), 0);
        allocator->sizes[first_grain] = 0;
        allocator->used -= grains;
    }
    pthread_mutex_unlock(&allocator->lock);
    return grains != 0;
}
