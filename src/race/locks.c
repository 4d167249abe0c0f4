/* locks.c: finds the locks in a journal. A thread takes a lock with an atomic that finds 0 and
 * leaves something else, and releases it with its next write to that place. A lock that is held
 * across a barrier is left to be judged as any other flag is. */
#include "base/numbering.h"
#include "race/survey.h"

#include <stdlib.h>

typedef enum { ROLE_NONE, ROLE_TAKE, ROLE_RELEASE } Role;

/* What is known of a place that is a lock. */
typedef struct {
    uint32_t first_taker; /* 1 + a party */
    bool is_contended;
} Lock;

static void pair_up(const Survey *survey, uint8_t *roles, Lock *locks)
{
    Numbering holders = {0};
    VEC(uint32_t) takes = {0}; /* by holder: 1 + an event */
    for (uint32_t i = 0; i < survey->journal->count; i++) {
        const RuntimeEvent *event = &survey->journal->events[i];
        const Facts *facts = &survey->facts[i];
        if (!event_is_access(event) || !(event->access & ACCESS_WRITES))
            continue;
        uint32_t holder = numbering_of(&holders, facts->thread, facts->place);
        while (holder >= takes.count)
            VEC_PUSH(&takes, 0);
        uint32_t take = takes.items[holder];
        bool takes_lock = event->effect == EFFECT_TAKES_LOCK;
        takes.items[holder] = takes_lock ? i + 1 : 0;
        if (!take || takes_lock || survey->facts[take - 1].epoch != facts->epoch ||
            survey->journal->events[take - 1].warp_syncs != event->warp_syncs)
            continue;
        roles[take - 1] = ROLE_TAKE;
        roles[i] = ROLE_RELEASE;
        Lock *lock = &locks[facts->place];
        lock->first_taker = lock->first_taker ? lock->first_taker : facts->thread + 1;
        lock->is_contended |= lock->first_taker != facts->thread + 1;
    }
    numbering_end(&holders);
    free(takes.items);
}

typedef struct {
    uint32_t section, depth;
    uint8_t fence;
    bool has_learnt;
} Holder;

static void widen_to(uint8_t *fence, const RuntimeEvent *event, unsigned how)
{
    if (event_is_fence(event, how) && event_scope(event, 0) > *fence)
        *fence = (uint8_t)event_scope(event, 0);
}

/* `writers` has, by place, 1 + the thread that last wrote it, if that was in a section. */
static bool learns(const RuntimeEvent *event, const Facts *facts, const uint32_t *writers,
                   const Lock *locks)
{
    if (!event_is_access(event) || !(event->access & ACCESS_READS) ||
        locks[facts->place].first_taker)
        return false;
    uint32_t writer = writers[facts->place];
    return (writer && writer != facts->thread + 1) ||
           (event_acquires(event) && event->access & (ACCESS_ATOMIC | ACCESS_WAITS));
}

static void mark_sections(Survey *survey, const uint8_t *roles, const Lock *locks)
{
    Holder *holders = memory_new(survey->parties, sizeof *holders);
    uint32_t *writers = memory_new(survey->parties, sizeof *writers);
    for (uint32_t i = 0; i < survey->journal->count; i++) {
        const RuntimeEvent *event = &survey->journal->events[i];
        Facts *facts = &survey->facts[i];
        Holder *holder = &holders[facts->thread];
        if (roles[i] == ROLE_TAKE && !holder->depth++) {
            VEC_PUSH(&survey->sections, (Section){i, i, locks[facts->place].is_contended});
            *holder = (Holder){(uint32_t)survey->sections.count, .depth = 1};
        }
        holder->fence = roles[i] == ROLE_TAKE ? SCOPE_NONE : holder->fence;
        widen_to(&holder->fence, event, FENCE_ACQUIRES);
        holder->has_learnt |= learns(event, facts, writers, locks);
        facts->section = holder->section;
        facts->fence_after_take = holder->fence;
        facts->has_learnt = holder->has_learnt;
        if (event_is_access(event) && event->access & ACCESS_WRITES)
            writers[facts->place] = holder->section ? facts->thread + 1 : 0;
        if (roles[i] == ROLE_RELEASE && !--holder->depth) {
            survey->sections.items[holder->section - 1].release = i;
            holder->section = 0;
        }
    }
    free(writers);
    free(holders);
}

static void mark_fences_before_releases(Survey *survey, const uint8_t *roles)
{
    uint8_t *fences = memory_new(survey->parties, sizeof *fences);
    for (uint32_t i = survey->journal->count; i-- > 0;) {
        uint8_t *fence = &fences[survey->facts[i].thread];
        survey->facts[i].fence_before_release = *fence;
        *fence = roles[i] == ROLE_RELEASE ? SCOPE_NONE : *fence;
        widen_to(fence, &survey->journal->events[i], FENCE_RELEASES);
    }
    free(fences);
}

void locks_find(Survey *survey)
{
    uint8_t *roles = memory_new(survey->journal->count, sizeof *roles);
    Lock *locks = memory_new(survey->parties, sizeof *locks);
    pair_up(survey, roles, locks);
    mark_sections(survey, roles, locks);
    mark_fences_before_releases(survey, roles);
    free(locks);
    free(roles);
}
