/* survey.h: what the parts of the judge share: the facts that one reading of the journal gives.
 * Time is the number of an event. A party is a thread, a warp, a block or a place in memory. */
#pragma once

#include "race/knowledge.h"
#include "race/race.h"

typedef enum { SCOPE_NONE, SCOPE_BLOCK, SCOPE_DEVICE, SCOPES } Scope;

/* A section is what a thread does while it holds one lock or more. */
typedef struct {
    uint32_t take, release; /* of the outermost lock */
    bool is_contended;      /* another thread takes that lock too */
} Section;

/* The events with which a thread uses a word as a lock, without taking it atomically. */
typedef struct {
    uint32_t test, set, clear;
} Claim;

typedef struct {
    uint32_t thread, warp, block; /* parties */
    uint32_t place;               /* a party: where an access starts, or a barrier */
    uint32_t place_in_block;      /* a party for that place as its own block sees it */
    uint32_t epoch;               /* numbers its block's stretch between two barriers */
    uint32_t section;             /* 1 + an index, or 0 */
    uint32_t claim;               /* 1 + an index, for the three events of a claim */
    uint8_t fence_after_take, fence_before_release; /* the widest Scope of each */
    bool has_learnt; /* its section has read what another wrote, so their order means something */
    bool follows_fence; /* its thread's previous event is a fence */
} Facts;

/* One granule of a suspect event. */
typedef struct {
    uint32_t event, granule, element;
    int64_t offset;
} Touch;

typedef struct {
    const Journal *journal;
    Facts *facts; /* by event */
    VEC(Section) sections;
    VEC(Claim) claims;
    VEC(Touch) touches; /* in the journal's order */
    VEC(uint32_t) epoch_ends;
    uint32_t parties, granules, elements;
} Survey;

static inline bool event_is_access(const RuntimeEvent *event)
{
    return event->kind == EVENT_ACCESS || event->kind == EVENT_SUSPECT;
}

static inline bool event_is_fence(const RuntimeEvent *event, unsigned how)
{
    return event->kind == EVENT_FENCE && event->offset & how;
}

/* A write that another thread can wait for. */
static inline bool event_signals(const RuntimeEvent *event)
{
    return event_is_access(event) && event->access & ACCESS_WRITES &&
           event->access & (ACCESS_ATOMIC | ACCESS_VOLATILE);
}

static inline bool event_acquires(const RuntimeEvent *event)
{
    return event_is_access(event) && access_may_acquire(event->access);
}

/* Of a fence or an access, with `cures` applied. */
static inline Scope event_scope(const RuntimeEvent *event, unsigned cures)
{
    bool is_narrow = event->kind == EVENT_FENCE ? event->offset & FENCE_WITHIN_BLOCK
                                                : event->access & ACCESS_BLOCK_SCOPE;
    return is_narrow && !(cures & CURE_SCOPE) ? SCOPE_BLOCK : SCOPE_DEVICE;
}

/* survey.c */
Survey survey_new(const Journal *journal);
void survey_free(Survey *survey);

/* locks.c: fills in the sections, and the facts about them. */
void locks_find(Survey *survey);

/* claims.c */
void claims_find(Survey *survey);
/* Whether two threads test one word for the same value. */
bool claims_are_rivals(const Survey *survey, const Claim *a, const Claim *b);
/* The claim that an event's thread holds, or that its block shares by a barrier; or NULL. */
const Claim *claims_around(const Survey *survey, uint32_t event);

/* order.c: what each event's thread knows to have happened before it. */
typedef struct {
    KnowledgeStore store;
    Knowledge *known;       /* by event */
    Knowledge *before_take; /* by event in a section: what it would know without the lock */
    uint32_t end;           /* events from this one on were not reached */
} Order;

Order order_follow(const Survey *survey, unsigned cures);
bool order_knows_of(const Order *order, const Survey *survey, Knowledge knowledge, uint32_t number);
void order_free(Order *order);

/* history.c: the races, one for each element. */
typedef struct {
    uint32_t write, other; /* 1 + an event; 0 where the element has no race */
    int64_t offset;
} Clash;

/* By element; the caller frees them. Lowers `*end` if events before it were not reached. */
Clash *history_find_clashes(const Survey *survey, unsigned cures, uint32_t *end);

/* The judge gives up beyond this much work, which is a second or two. */
enum { MOST_STEPS = 200 * 1000 * 1000 };
