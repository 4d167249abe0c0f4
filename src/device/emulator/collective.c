/* collective.c: shuffles, votes and the other operations that join the lanes of a warp.
 * Lanes that name the same members for the same operation meet, even from different instructions.
 */
#include "device/emulator/machine.h"

#include <string.h>

typedef struct {
    uint32_t present;
    uint64_t values[WARP_SIZE];
} Meeting;

static void contribute(const Warp *warp, Group group, Meeting *meeting)
{
    const Step *step = group.at;
    const void *row = warp_row(warp, step->in[1]);
    meeting->present |= group.lanes;
    bool is_wide = ptx_type_size(step->type) == 8;
    FOR_EACH_LANE_IN (lane, group.lanes) {
        if (step->type == TYPE_PRED)
            meeting->values[lane] = *(const uint32_t *)row >> lane & 1;
        else if (is_wide)
            meeting->values[lane] = ((const uint64_t *)row)[lane];
        else
            meeting->values[lane] = ((const uint32_t *)row)[lane];
    }
}

static uint32_t input_of(const Warp *warp, const Step *step, int input, uint32_t lane)
{
    return ((const uint32_t *)warp_row(warp, step->in[input]))[lane];
}

static inline int shuffle_source(const Warp *warp, const Step *step, uint32_t lane)
{
    return shuffle_source_lane((CollectiveOp)step->variant, lane, input_of(warp, step, 2, lane),
                               input_of(warp, step, 3, lane));
}

static uint32_t lanes_holding(const Meeting *meeting, uint32_t members, uint64_t value)
{
    uint32_t lanes = 0;
    FOR_EACH_LANE (lane)
        lanes |= (uint32_t)(meeting->values[lane] == value) << lane;
    return lanes & members;
}

static uint32_t reduce(const Step *step, const Meeting *meeting, uint32_t members)
{
    uint64_t total = meeting->values[first_lane(members)];
    FOR_EACH_LANE_IN (lane, members & (members - 1))
        total = atomic_combine((AtomicOp)step->immediate, step->type, total, meeting->values[lane]);
    return (uint32_t)total;
}

/* Every collective yields a word, for out[0], and a truth value, for out[1]. */
typedef struct {
    uint32_t word;
    bool truth;
} Outcome;

static Outcome outcome_for(const Warp *warp, const Step *step, const Meeting *meeting,
                           uint32_t lane, uint32_t members)
{
    uint64_t own = meeting->values[lane];
    int source;
    switch ((CollectiveOp)step->variant) {
    case COLLECTIVE_SYNC:
        break;
    case SHUFFLE_UP:
    case SHUFFLE_DOWN:
    case SHUFFLE_BUTTERFLY:
    case SHUFFLE_INDEX:
        source = shuffle_source(warp, step, lane);
        if (source < 0)
            return (Outcome){(uint32_t)own, false};
        return (Outcome){
            (uint32_t)(members >> source & 1 ? meeting->values[source] : UNSET_PATTERN), true};
    case VOTE_ALL:
        return (Outcome){.truth = lanes_holding(meeting, members, 0) == 0};
    case VOTE_ANY:
    case VOTE_BALLOT:
        members = lanes_holding(meeting, members, 1);
        return (Outcome){members, members != 0};
    case MATCH_ANY:
        return (Outcome){.word = lanes_holding(meeting, members, own)};
    case VOTE_UNIFORM:
    case MATCH_ALL:
        return lanes_holding(meeting, members, own) == members ? (Outcome){members, true}
                                                               : (Outcome){0, false};
    case REDUCE:
        return (Outcome){.word = reduce(step, meeting, members)};
    }
    return (Outcome){0};
}

static void deliver(const Warp *warp, Group group, const Meeting *meeting)
{
    const Step *step = group.at;
    uint32_t *words = warp_row(warp, step->out[0]);
    bool depends_on_members_alone = step->variant >= VOTE_ALL && step->variant != MATCH_ANY;
    uint32_t truths = 0, previous_members = 0;
    Outcome outcome = {0};
    FOR_EACH_LANE_IN (lane, group.lanes) {
        uint32_t members = (input_of(warp, step, 0, lane) | 1U << lane) & meeting->present;
        if (members != previous_members || !depends_on_members_alone)
            outcome = outcome_for(warp, step, meeting, lane, members);
        previous_members = members;
        words[lane] = outcome.word;
        truths |= (uint32_t)outcome.truth << lane;
    }
    warp_set_predicate(warp, step->out[1], group.lanes, truths);
}

/* The usual shuffle: the whole warp takes part, and no lane has to wait. */
static void shuffle_whole_warp(const Warp *warp, const Step *step)
{
    uint32_t values[WARP_SIZE], inside = 0;
    memcpy(values, warp_row(warp, step->in[1]), sizeof values);
    uint32_t *words = warp_row(warp, step->out[0]);
    FOR_EACH_LANE (lane) {
        int source = shuffle_source(warp, step, (uint32_t)lane);
        bool is_absent = source >= 0 && !(input_of(warp, step, 0, (uint32_t)lane) >> source & 1);
        words[lane] = is_absent ? (uint32_t)UNSET_PATTERN : values[source < 0 ? lane : source];
        inside |= (uint32_t)(source >= 0) << lane;
    }
    warp_set_predicate(warp, step->out[1], ALL_LANES, inside);
}

const Step *step_collective(Warp *warp, const Step *step)
{
    bool is_shuffle = step->variant >= SHUFFLE_UP && step->variant <= SHUFFLE_INDEX;
    if (is_shuffle && warp->active == ALL_LANES) {
        shuffle_whole_warp(warp, step);
        return step + 1;
    }
    uint32_t named = 0;
    FOR_EACH_LANE_IN (lane, warp->active)
        named |= input_of(warp, step, 0, lane);
    if (named & warp->live & ~warp->active)
        return warp_park(warp, &warp->at_collective, step);

    if (step->variant != COLLECTIVE_SYNC) {
        Meeting meeting = {0};
        Group group = {step, warp->active};
        contribute(warp, group, &meeting);
        deliver(warp, group, &meeting);
    }
    return step + 1;
}

/* What each waiting lane asks for: its operation, above its mask. */
static Meeting list_requests(const Warp *warp)
{
    const Groups *waiting = &warp->at_collective;
    Meeting requests = {0};
    for (const Group *group = waiting->items; group < waiting->items + waiting->count; group++) {
        requests.present |= group->lanes;
        FOR_EACH_LANE_IN (lane, group->lanes)
            requests.values[lane] =
                (uint64_t)group->at->variant << 32 | input_of(warp, group->at, 0, lane);
    }
    return requests;
}

static uint32_t missing_partners(const Warp *warp, const Meeting *requests, uint32_t lane)
{
    uint32_t came = lanes_holding(requests, requests->present, requests->values[lane]);
    return (uint32_t)requests->values[lane] & warp->live & ~came;
}

static const Step *place_among(const Groups *waiting, uint32_t lane)
{
    for (int i = 0; i < waiting->count; i++)
        if (waiting->items[i].lanes >> lane & 1)
            return waiting->items[i].at;
    return NULL;
}

static void strand(Warp *warp, const Meeting *requests)
{
    FOR_EACH_LANE_IN (lane, requests->present & ~warp->stranded) {
        uint32_t absent = first_lane(missing_partners(warp, requests, lane));
        const Groups *waiting =
            requests->present >> absent & 1 ? &warp->at_collective : &warp->at_barrier;
        warp->absentees[lane] = (Absentee){place_among(waiting, absent), absent};
    }
    warp->stranded |= requests->present;
}

void warp_release_collectives(Warp *warp, bool force)
{
    Meeting requests = list_requests(warp);
    uint32_t released = 0;
    FOR_EACH_LANE_IN (lane, requests.present)
        released |= (uint32_t)!missing_partners(warp, &requests, lane) << lane;
    if (!released && force) {
        strand(warp, &requests);
        released = requests.present;
    }

    Groups *waiting = &warp->at_collective;
    Meeting meeting = {0};
    for (int i = 0; i < waiting->count; i++)
        contribute(warp, (Group){waiting->items[i].at, waiting->items[i].lanes & released},
                   &meeting);

    int kept = 0;
    for (int i = 0; i < waiting->count; i++) {
        Group group = waiting->items[i];
        if (group.lanes & released) {
            deliver(warp, (Group){group.at, group.lanes & released}, &meeting);
            warp_make_ready(warp, group.at + 1, group.lanes & released);
        }
        if (group.lanes & ~released)
            waiting->items[kept++] = (Group){group.at, group.lanes & ~released};
    }
    waiting->count = kept;
}
