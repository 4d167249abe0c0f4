/* history.c: holds each suspect access against the earlier ones at its granule. */
#include "base/interrupt.h"
#include "race/survey.h"

#include <stdlib.h>

/* A granule has a list for each class, so that thousands of reads need not meet each other. */
typedef enum { PLAIN_WRITE, PLAIN_READ, ATOMIC_WRITE, ATOMIC_READ, NARROW_ATOMIC, CLASSES } Class;

static const bool may_conflict[CLASSES][CLASSES] = {
    [PLAIN_WRITE] = {true, true, true, true, true},
    [PLAIN_READ] = {[PLAIN_WRITE] = true, [ATOMIC_WRITE] = true, [NARROW_ATOMIC] = true},
    [ATOMIC_WRITE] = {[PLAIN_WRITE] = true, [PLAIN_READ] = true, [NARROW_ATOMIC] = true},
    [ATOMIC_READ] = {[PLAIN_WRITE] = true, [NARROW_ATOMIC] = true},
    [NARROW_ATOMIC] = {true, true, true, true, true},
};

typedef struct {
    const Survey *survey;
    const RuntimeEvent *events;
    unsigned cures;
    Order order;
    uint32_t (*latest)[CLASSES]; /* by granule: 1 + a touch */
    uint32_t *earlier;           /* by touch: the next in its list */
    Clash *clashes;
    uint64_t steps;
} History;

static Class class_of(const History *h, const RuntimeEvent *event)
{
    if (!(event->access & ACCESS_ATOMIC))
        return event->access & ACCESS_WRITES ? PLAIN_WRITE : PLAIN_READ;
    if (event_scope(event, h->cures) == SCOPE_BLOCK)
        return NARROW_ATOMIC;
    return event->access & ACCESS_WRITES ? ATOMIC_WRITE : ATOMIC_READ;
}

/* Volatile data races as any other does. A volatile flag does not. */
static bool is_flag_traffic(const History *h, uint32_t write, uint32_t read)
{
    unsigned access = h->events[read].access;
    bool is_atomic_load = (access & (ACCESS_ATOMIC | ACCESS_WRITES)) == ACCESS_ATOMIC;
    bool is_after_fence = h->survey->facts[write].follows_fence;
    return event_signals(&h->events[write]) && event_acquires(&h->events[read]) &&
           (is_atomic_load || access & ACCESS_WAITS ||
            (is_after_fence && access & (ACCESS_TESTED | ACCESS_IN_HEADER)));
}

static bool are_in_conflict(const History *h, uint32_t a, uint32_t b, Scope needed)
{
    const RuntimeEvent *left = &h->events[a], *right = &h->events[b];
    if (left->thread == right->thread || !((left->access | right->access) & ACCESS_WRITES))
        return false;
    if (event_scope(left, h->cures) < needed || event_scope(right, h->cures) < needed)
        return true;
    return !(left->access & right->access & ACCESS_ATOMIC) && !is_flag_traffic(h, a, b) &&
           !is_flag_traffic(h, b, a);
}

static bool is_fenced_in(const History *h, const Facts *facts, Scope needed)
{
    Scope least = h->cures & CURE_SCOPE ? SCOPE_BLOCK : needed;
    return (facts->fence_after_take >= least || h->cures & CURE_ACQUIRE) &&
           (facts->fence_before_release >= least || h->cures & CURE_RELEASE);
}

/* A lock orders two accesses only if it would do so whichever thread took it first. */
static bool may_rely_on_lock(const History *h, uint32_t earlier, uint32_t later, Scope needed)
{
    const Facts *first = &h->survey->facts[earlier], *second = &h->survey->facts[later];
    const Section *section =
        second->section ? &h->survey->sections.items[second->section - 1] : NULL;
    if (!section || !section->is_contended || later == section->release)
        return true;
    if (!first->section)
        return second->has_learnt;
    return is_fenced_in(h, first, needed) && is_fenced_in(h, second, needed);
}

static bool is_race(const History *h, uint32_t earlier, uint32_t later)
{
    const Facts *facts = h->survey->facts;
    Scope needed = facts[earlier].block == facts[later].block ? SCOPE_BLOCK : SCOPE_DEVICE;
    if (!are_in_conflict(h, earlier, later, needed))
        return false;
    Knowledge known = may_rely_on_lock(h, earlier, later, needed) ? h->order.known[later]
                                                                  : h->order.before_take[later];
    /* A cure may move an access to before one that it really came after. */
    bool is_reversed = h->cures && needed == SCOPE_DEVICE &&
                       order_knows_of(&h->order, h->survey, h->order.known[earlier], later);
    return !order_knows_of(&h->order, h->survey, known, earlier) && !is_reversed;
}

/* The side that a race goes under: a plain write, an early line, a low thread. */
static bool is_more_to_blame(const RuntimeEvent *a, const RuntimeEvent *b)
{
    unsigned kinds = ACCESS_WRITES | ACCESS_ATOMIC;
    if ((a->access ^ b->access) & ACCESS_WRITES)
        return a->access & ACCESS_WRITES;
    if ((a->access ^ b->access) & kinds)
        return !(a->access & ACCESS_ATOMIC);
    return a->line != b->line ? a->line < b->line : a->thread < b->thread;
}

/* Timing decides which clash is met first, and must not decide which is reported. */
static bool is_better_example(const History *h, Clash a, Clash b)
{
    const RuntimeEvent *left = &h->events[a.write - 1], *right = &h->events[b.write - 1];
    if (is_more_to_blame(left, right) || is_more_to_blame(right, left))
        return is_more_to_blame(left, right);
    return h->events[a.other - 1].thread < h->events[b.other - 1].thread;
}

static void note_clash(History *h, const Touch *touch, uint32_t earlier)
{
    bool is_own = is_more_to_blame(&h->events[touch->event], &h->events[earlier]);
    Clash clash = {1 + (is_own ? touch->event : earlier), 1 + (is_own ? earlier : touch->event),
                   touch->offset};
    Clash *kept = &h->clashes[touch->element];
    if (!kept->write || is_better_example(h, clash, *kept))
        *kept = clash;
}

/* Only a plain write looks for every clash: it empties the list, so the walk is not repeated. */
static void meet_list(History *h, const Touch *touch, uint32_t link)
{
    bool wants_all = class_of(h, &h->events[touch->event]) == PLAIN_WRITE;
    for (; link; link = h->earlier[link - 1]) {
        uint32_t earlier = h->survey->touches.items[link - 1].event;
        h->steps += KNOWLEDGE_BRANCHES;
        if (!is_race(h, earlier, touch->event))
            continue;
        note_clash(h, touch, earlier);
        if (!wants_all)
            return;
    }
}

/* Whatever races with an access that a plain write has come after also races with that write. */
static void add_touch(History *h, uint32_t index)
{
    const Touch *touches = h->survey->touches.items, *touch = &touches[index];
    uint32_t *latest = h->latest[touch->granule];
    Class own = class_of(h, &h->events[touch->event]);
    for (Class other = 0; other < CLASSES; other++) {
        if (may_conflict[own][other])
            meet_list(h, touch, latest[other]);
        if (own == PLAIN_WRITE)
            latest[other] = 0;
    }
    uint32_t head = latest[own];
    bool replaces_head =
        head && h->events[touches[head - 1].event].thread == h->events[touch->event].thread &&
        own != NARROW_ATOMIC;
    h->earlier[index] = replaces_head ? h->earlier[head - 1] : head;
    latest[own] = index + 1;
}

Clash *history_find_clashes(const Survey *survey, unsigned cures, uint32_t *end)
{
    History h = {survey, survey->journal->events, cures, .order = order_follow(survey, cures)};
    h.latest = memory_new(survey->granules, sizeof *h.latest);
    h.earlier = memory_new(survey->touches.count, sizeof *h.earlier);
    h.clashes = memory_new(survey->elements, sizeof *h.clashes);
    *end = h.order.end < *end ? h.order.end : *end;
    for (uint32_t i = 0; i < survey->touches.count && survey->touches.items[i].event < *end; i++) {
        if (h.steps > MOST_STEPS || interrupt_requested())
            *end = survey->touches.items[i].event;
        else
            add_touch(&h, i);
    }
    free(h.earlier);
    free(h.latest);
    order_free(&h.order);
    return h.clashes;
}
