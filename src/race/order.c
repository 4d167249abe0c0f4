/* order.c: replays a journal, to find what each thread knows to have happened before each event.
 * A fence takes a copy of what its thread has done and heard. A later signal leaves that copy at
 * the flag, a read of the flag hears it, and the reader's own fence makes it known. A barrier pools
 * all of that among its threads. */
#include "base/interrupt.h"
#include "race/survey.h"

#include <stdlib.h>

enum { MOST_NODES = 8 << 20 };

typedef struct {
    /* By the scope of the fence that it takes to make it known. Each holds the one before it.
     * Volatile and atomic accesses need no fence, so they go by the last. */
    Knowledge heard[SCOPES];
    Knowledge fenced[SCOPES]; /* what a signal passes on, to its own block and to all */
} Mind;

/* A thread, a warp, a block, or the current meeting at a barrier for part of a block. */
typedef struct {
    Mind mind;
    uint32_t since; /* 1 + the event at which the mind was last brought up to date */
    uint32_t syncs; /* of a warp or block; of a meeting, its arrivals */
    /* The threads with events since a warp's or a block's last sync are in a list. Each link is 1 +
     * a party, and the links of the two lists are indexed by IN_WARP and IN_BLOCK. */
    uint32_t first_member, next_member[2];
    uint32_t last_access; /* 1 + an event */
    uint32_t meeting; /* 1 + an index: the one that a thread is at, or that is open at a place */
    Knowledge left;   /* at a flag */
    Knowledge left_without_claims;
    const Claim *last_claim; /* the last to have set the flag */
} Party;

enum { IN_WARP, IN_BLOCK };

typedef struct {
    const Survey *survey;
    unsigned cures;
    Order *order;
    Party *parties;
    VEC(Party) meetings;
    Mind *before_take;     /* by section */
    Knowledge *broadcasts; /* by epoch */
} Replay;

static void join_into(Replay *r, Knowledge *into, Knowledge more)
{
    *into = knowledge_join(&r->order->store, *into, more);
}

/* Neighbouring entries are often the same, and then stay so. */
static void join_all(Replay *r, Knowledge into[SCOPES], const Knowledge more[SCOPES])
{
    Knowledge previous = 0;
    for (int scope = 0; scope < SCOPES; scope++) {
        bool is_repeat = scope && into[scope] == previous && more[scope] == more[scope - 1];
        previous = into[scope];
        into[scope] =
            is_repeat ? into[scope - 1] : knowledge_join(&r->order->store, previous, more[scope]);
    }
}

static void pool(Replay *r, Mind *into, const Mind *more)
{
    join_all(r, into->heard, more->heard);
    join_all(r, into->fenced, more->fenced);
}

static void learn(Replay *r, Mind *mind, uint32_t party, uint32_t time)
{
    Knowledge fact = knowledge_raise(&r->order->store, 0, party, time);
    join_all(r, mind->heard, (Knowledge[]){fact, fact, fact});
}

/* The first event after a sync of a whole warp or block is what shows the sync. */
static void sync_group(Replay *r, uint32_t party, int list, uint32_t now)
{
    Party *group = &r->parties[party];
    for (uint32_t link = group->first_member; link; link = r->parties[link - 1].next_member[list])
        pool(r, &group->mind, &r->parties[link - 1].mind);
    if (group->first_member)
        learn(r, &group->mind, party, now);
    group->first_member = 0;
    group->since = now + 1;
}

static void enlist(Replay *r, Party *group, uint32_t thread, int list)
{
    r->parties[thread].next_member[list] = group->first_member;
    group->first_member = thread + 1;
}

static Party *bring_up_to_date(Replay *r, uint32_t now)
{
    const RuntimeEvent *event = &r->survey->journal->events[now];
    const Facts *facts = &r->survey->facts[now];
    Party *thread = &r->parties[facts->thread], *warp = &r->parties[facts->warp],
          *block = &r->parties[facts->block];
    if (!block->since || event->barriers != block->syncs)
        sync_group(r, facts->block, IN_BLOCK, now);
    if (warp->since < block->since)
        *warp = (Party){block->mind, now + 1, .syncs = event->warp_syncs};
    if (event->warp_syncs != warp->syncs)
        sync_group(r, facts->warp, IN_WARP, now);
    block->syncs = event->barriers;
    warp->syncs = event->warp_syncs;

    if (thread->since < block->since)
        enlist(r, block, facts->thread, IN_BLOCK);
    if (thread->since < warp->since) {
        enlist(r, warp, facts->thread, IN_WARP);
        thread->mind = warp->mind;
        thread->last_access = 0; /* the sync has made it known */
    }
    thread->since = now + 1;
    return thread;
}

static void learn_own_accesses(Replay *r, uint32_t party)
{
    Party *thread = &r->parties[party];
    if (thread->last_access)
        learn(r, &thread->mind, party, thread->last_access);
    thread->last_access = 0;
}

static void fence(Replay *r, uint32_t party, unsigned how, Scope widest)
{
    Mind *mind = &r->parties[party].mind;
    if (how & FENCE_RELEASES)
        learn_own_accesses(r, party);
    for (Scope scope = SCOPE_BLOCK; scope <= widest; scope++) {
        if (how & FENCE_RELEASES)
            mind->fenced[scope] = mind->heard[SCOPE_DEVICE];
        if (how & FENCE_ACQUIRES)
            mind->heard[scope - 1] = mind->heard[widest];
    }
}

static const Claim *claim_of(const Replay *r, uint32_t event)
{
    uint32_t claim = r->survey->facts[event].claim;
    return claim ? &r->survey->claims.items[claim - 1] : NULL;
}

static void leave_at(Replay *r, Party *flag, Knowledge knowledge, const Claim *claim)
{
    bool are_same = flag->left == flag->left_without_claims;
    join_into(r, &flag->left, knowledge);
    if (!claim && are_same)
        flag->left_without_claims = flag->left;
    else if (!claim)
        join_into(r, &flag->left_without_claims, knowledge);
}

/* Whether this read tests a word that a rival has claimed, and could as well have come before that.
 */
static bool could_overtake(const Replay *r, uint32_t number)
{
    const Facts *facts = &r->survey->facts[number];
    const Claim *own = claim_of(r, number), *last = r->parties[facts->place].last_claim;
    return own && last && own->test == number && claims_are_rivals(r->survey, own, last) &&
           !order_knows_of(r->order, r->survey, r->order->known[number], last->set);
}

static void signal(Replay *r, uint32_t now)
{
    const Facts *facts = &r->survey->facts[now];
    Mind *mind = &r->parties[facts->thread].mind;
    if (r->cures & (CURE_RELEASE | CURE_GATHER))
        fence(r, facts->thread, FENCE_RELEASES, SCOPE_DEVICE);
    Knowledge to_all = mind->fenced[SCOPE_DEVICE];
    if (r->cures & CURE_GATHER)
        to_all = knowledge_raise(&r->order->store, to_all, facts->block,
                                 r->survey->epoch_ends.items[facts->epoch]);
    const Claim *claim = claim_of(r, now);
    if (claim && claim->set == now) {
        r->parties[facts->place].last_claim = claim;
        r->parties[facts->thread].last_access = now + 1;
    }
    leave_at(r, &r->parties[facts->place_in_block], mind->fenced[SCOPE_BLOCK], claim);
    if (event_scope(&r->survey->journal->events[now], r->cures) == SCOPE_DEVICE)
        leave_at(r, &r->parties[facts->place], to_all, claim);
}

/* A thread that acts on the value of a flag has also seen the writes that made that value. */
static void acquire(Replay *r, uint32_t number, uint32_t now)
{
    const RuntimeEvent *event = &r->survey->journal->events[number];
    const Facts *facts = &r->survey->facts[number];
    Mind *mind = &r->parties[facts->thread].mind;
    bool is_lucky = could_overtake(r, number);
    const Party *flag = &r->parties[facts->place], *in_block = &r->parties[facts->place_in_block];
    Knowledge from_block = is_lucky ? in_block->left_without_claims : in_block->left;
    Knowledge from_all = is_lucky ? flag->left_without_claims : flag->left;
    join_all(r, mind->heard, (Knowledge[]){0, from_block, from_block});
    if (event_scope(event, r->cures) == SCOPE_DEVICE) {
        join_into(r, &mind->heard[SCOPE_DEVICE], from_all);
        unsigned acts = event->access & ACCESS_ATOMIC ? ACCESS_TESTED : ACCESS_WAITS;
        if (event->kind == EVENT_SUSPECT && event->access & acts && !is_lucky)
            learn(r, mind, facts->place, now);
    }
    if (r->cures & (CURE_ACQUIRE | CURE_BROADCAST))
        fence(r, facts->thread, FENCE_ACQUIRES, SCOPE_DEVICE);
    if (r->cures & CURE_BROADCAST)
        join_into(r, &r->broadcasts[facts->epoch], from_all);
}

/* A meeting is closed when its count of threads has come, or when the first of them goes on. */
static void arrive(Replay *r, uint32_t now)
{
    const Facts *facts = &r->survey->facts[now];
    Party *place = &r->parties[facts->place], *thread = &r->parties[facts->thread];
    if (!place->meeting) {
        VEC_PUSH(&r->meetings, (Party){0});
        place->meeting = (uint32_t)r->meetings.count;
    }
    thread->meeting = place->meeting;
    Party *meeting = &r->meetings.items[place->meeting - 1];
    learn_own_accesses(r, facts->thread);
    pool(r, &meeting->mind, &thread->mind);
    if (++meeting->syncs == r->survey->journal->events[now].region)
        place->meeting = 0;
}

static void leave(Replay *r, uint32_t now)
{
    const Facts *facts = &r->survey->facts[now];
    Party *place = &r->parties[facts->place], *thread = &r->parties[facts->thread];
    if (!thread->meeting)
        return;
    thread->mind = r->meetings.items[thread->meeting - 1].mind;
    if (place->meeting == thread->meeting)
        place->meeting = 0;
}

/* Who takes a lock first is chance. So what a thread hears through a lock lasts only while it holds
 * the lock, unless it reads what an earlier holder wrote. */
static void follow_section(Replay *r, uint32_t now, Scope view)
{
    const Facts *facts = &r->survey->facts[now];
    const Section *section = &r->survey->sections.items[facts->section - 1];
    Mind *mind = &r->parties[facts->thread].mind, *before = &r->before_take[facts->section - 1];
    if (now == section->take)
        *before = *mind;
    r->order->before_take[now] = before->heard[view];
    if (now != section->release || !section->is_contended || facts->has_learnt)
        return;
    for (int scope = 0; scope < SCOPES; scope++)
        mind->heard[scope] = before->heard[scope];
    r->parties[facts->thread].last_access = now + 1;
}

static void replay_access(Replay *r, uint32_t now, Party *thread)
{
    const RuntimeEvent *event = &r->survey->journal->events[now];
    bool needs_no_fence = event->access & (ACCESS_ATOMIC | ACCESS_VOLATILE | ACCESS_UNCACHED);
    Scope view = needs_no_fence ? SCOPE_DEVICE : SCOPE_NONE;
    r->order->known[now] = thread->mind.heard[view];
    if (event_signals(event))
        signal(r, now);
    if (event->kind == EVENT_SUSPECT)
        thread->last_access = now + 1;
    if (r->survey->facts[now].section)
        follow_section(r, now, view);
}

static void replay_event(Replay *r, uint32_t now)
{
    const RuntimeEvent *event = &r->survey->journal->events[now];
    Party *thread = bring_up_to_date(r, now);
    if (event_is_access(event))
        replay_access(r, now, thread);
    else if (event->kind == EVENT_FENCE)
        fence(r, r->survey->facts[now].thread, (unsigned)event->offset,
              event_scope(event, r->cures));
    else if (event->kind == EVENT_ARRIVE)
        arrive(r, now);
    else
        leave(r, now);
}

/* A read acquires when it has ended. `first` has, by time, 1 + such a read, and `next` links them.
 */
static void list_endings(const Journal *journal, uint32_t *first, uint32_t *next)
{
    for (uint32_t i = journal->count; i-- > 0;) {
        uint32_t ended = journal->events[i].ended;
        if (event_acquires(&journal->events[i]) && ended > i && ended < journal->count) {
            next[i] = first[ended];
            first[ended] = i + 1;
        }
    }
}

static bool may_go_on(const Order *order)
{
    return order->store.nodes.count < MOST_NODES && order->store.steps < MOST_STEPS &&
           !interrupt_requested();
}

Order order_follow(const Survey *survey, unsigned cures)
{
    uint32_t count = survey->journal->count;
    Order order = {knowledge_store_new(survey->parties), memory_new(count, sizeof(Knowledge)),
                   memory_new(count, sizeof(Knowledge)), .end = 0};
    Replay r = {survey, cures, &order, .parties = memory_new(survey->parties, sizeof(Party))};
    r.before_take = memory_new(survey->sections.count, sizeof(Mind));
    r.broadcasts = memory_new(survey->epoch_ends.count, sizeof(Knowledge));
    uint32_t *first = memory_new(count, sizeof *first), *next = memory_new(count, sizeof *next);
    list_endings(survey->journal, first, next);

    for (; order.end < count && may_go_on(&order); order.end++) {
        for (uint32_t link = first[order.end]; link; link = next[link - 1])
            acquire(&r, link - 1, order.end);
        replay_event(&r, order.end);
    }
    for (uint32_t i = 0; cures & CURE_BROADCAST && i < order.end && may_go_on(&order); i++)
        join_into(&r, &order.known[i], r.broadcasts[survey->facts[i].epoch]);

    free(next);
    free(first);
    free(r.broadcasts);
    free(r.before_take);
    free(r.meetings.items);
    free(r.parties);
    return order;
}

bool order_knows_of(const Order *order, const Survey *survey, Knowledge knowledge, uint32_t number)
{
    const KnowledgeStore *store = &order->store;
    const Facts *facts = &survey->facts[number];
    return number < knowledge_time(store, knowledge, facts->block) ||
           number < knowledge_time(store, knowledge, facts->thread) ||
           number < knowledge_time(store, knowledge, facts->warp) ||
           (event_signals(&survey->journal->events[number]) &&
            number < knowledge_time(store, knowledge, facts->place));
}

void order_free(Order *order)
{
    knowledge_store_free(&order->store);
    free(order->known);
    free(order->before_take);
}
