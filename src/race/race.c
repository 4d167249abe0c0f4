/* race.c: groups the races of a journal, and finds what would cure each group. */
#include "base/interrupt.h"
#include "base/numbering.h"
#include "race/survey.h"

#include <stdlib.h>

typedef struct {
    Survey survey;
    const RuntimeEvent *events;
    Verdict *verdict;
    Clash *clashes;
    uint32_t *race_of; /* by element that has a clash */
    uint32_t end;
} Judge;

static void group_clashes(Judge *j)
{
    Numbering groups = {0};
    for (uint32_t element = 0; element < j->survey.elements; element++) {
        Clash clash = j->clashes[element];
        if (!clash.write)
            continue;
        const RuntimeEvent *write = &j->events[clash.write - 1];
        j->race_of[element] = numbering_of(&groups, write->region, write->line);
        if (j->race_of[element] == j->verdict->races.count)
            VEC_PUSH(&j->verdict->races, (Race){0});
        Race *race = &j->verdict->races.items[j->race_of[element]];
        if (!race->elements++ || write->thread < race->write->thread ||
            (write->thread == race->write->thread && clash.offset < race->offset))
            *race =
                (Race){race->elements, write, &j->events[clash.other - 1], .offset = clash.offset};
    }
    numbering_end(&groups);
}

/* Gives `cures` to each race that has none yet, and that they remove from all its elements.
 * Returns whether any race is still without. */
static bool try_cures(Judge *j, unsigned cures)
{
    uint32_t end = j->end;
    Clash *left = history_find_clashes(&j->survey, cures, &end);
    bool *remains = memory_new(j->verdict->races.count, sizeof *remains), has_uncured = false;
    for (uint32_t element = 0; element < j->survey.elements; element++)
        if (j->clashes[element].write && left[element].write)
            remains[j->race_of[element]] = true;
    for (size_t i = 0; i < j->verdict->races.count; i++) {
        Race *race = &j->verdict->races.items[i];
        if (!race->cures && !remains[i] && end == j->end)
            race->cures = cures;
        has_uncured |= !race->cures;
    }
    free(remains);
    free(left);
    return has_uncured && end == j->end;
}

/* The smallest change comes first. */
static void find_cures(Judge *j)
{
    static const unsigned changes[] = {
        CURE_SCOPE,
        CURE_RELEASE,
        CURE_ACQUIRE,
        CURE_RELEASE | CURE_ACQUIRE,
        CURE_SCOPE | CURE_RELEASE | CURE_ACQUIRE,
        CURE_GATHER,
        CURE_GATHER | CURE_ACQUIRE,
        CURE_BROADCAST,
        CURE_BROADCAST | CURE_RELEASE,
        CURE_GATHER | CURE_BROADCAST,
    };
    bool may_have_cure = false;
    for (uint32_t i = 0; i < j->end; i++)
        may_have_cure |= event_acquires(&j->events[i]) || j->events[i].access & ACCESS_BLOCK_SCOPE;
    for (size_t i = 0; i < COUNT_OF(changes) && may_have_cure && j->verdict->races.count; i++)
        may_have_cure = try_cures(j, changes[i]);
}

static const Facts *facts_of(const Judge *j, const RuntimeEvent *event)
{
    return &j->survey.facts[event - j->events];
}

static const Section *section_of(const Judge *j, const RuntimeEvent *event)
{
    uint32_t section = facts_of(j, event)->section;
    return section ? &j->survey.sections.items[section - 1] : NULL;
}

static void point_at_lock(const Judge *j, Race *race, const RuntimeEvent *holder)
{
    race->is_lock = true;
    race->wait = &j->events[section_of(j, holder)->take];
    race->signal = &j->events[section_of(j, holder)->release];
}

static unsigned fences_of(const Judge *j, const RuntimeEvent *event)
{
    return (unsigned)facts_of(j, event)->fence_after_take +
           facts_of(j, event)->fence_before_release;
}

/* The signal that the first access's thread, or else its block, gives after that access; and the
 * read of the same flag that comes before the second access. */
static bool point_at_flag(const Judge *j, Race *race, const RuntimeEvent *first,
                          const RuntimeEvent *second)
{
    const Facts *from = facts_of(j, first), *to = facts_of(j, second);
    const RuntimeEvent **signals = memory_new(j->survey.parties, sizeof(RuntimeEvent *));
    for (const RuntimeEvent *event = j->events + j->end; event-- > j->events;) {
        const Facts *facts = facts_of(j, event);
        bool is_after = event > first || (race->cures & CURE_GATHER && facts->epoch == from->epoch);
        bool has_own = signals[facts->place] && signals[facts->place]->thread == first->thread;
        if (event_signals(event) && facts->block == from->block && is_after &&
            facts->place != from->place && (event->thread == first->thread || !has_own))
            signals[facts->place] = event;
    }
    for (const RuntimeEvent *event = j->events; event < j->events + j->end; event++) {
        const Facts *facts = facts_of(j, event);
        bool is_before =
            event < second || (race->cures & CURE_BROADCAST && facts->epoch == to->epoch);
        bool has_own = race->wait && race->wait->thread == second->thread;
        bool may_be_wait = event->access & (ACCESS_ATOMIC | ACCESS_TESTED | ACCESS_WAITS);
        if (event_acquires(event) && may_be_wait && facts->block == to->block && is_before &&
            signals[facts->place] && (event->thread == second->thread || !has_own)) {
            race->wait = event;
            race->signal = signals[facts->place];
        }
    }
    free(signals);
    return race->wait;
}

/* A barrier holds back other threads, and only at what comes after it in the source. */
static bool has_room_for_barriers(const Race *race, const RuntimeEvent *first,
                                  const RuntimeEvent *second)
{
    bool can_gather = race->signal->thread != first->thread && first->line <= race->signal->line;
    bool can_broadcast = race->wait->thread != second->thread && race->wait->line <= second->line;
    return (can_gather || !(race->cures & CURE_GATHER)) &&
           (can_broadcast || !(race->cures & CURE_BROADCAST));
}

static bool fits_flag(const Judge *j, Race *race, const RuntimeEvent *first,
                      const RuntimeEvent *second)
{
    if (point_at_flag(j, race, first, second) && has_room_for_barriers(race, first, second))
        return true;
    race->signal = race->wait = NULL;
    return false;
}

static bool blame_claims(const Judge *j, Race *race)
{
    const Claim *own = claims_around(&j->survey, (uint32_t)(race->write - j->events)),
                *others = claims_around(&j->survey, (uint32_t)(race->other - j->events));
    if (!own || !others || !claims_are_rivals(&j->survey, own, others))
        return false;
    race->cures = CURE_CLAIM;
    race->wait = &j->events[own->test];
    race->signal = &j->events[own->set];
    return true;
}

static void place_cures(const Judge *j, Race *race)
{
    const RuntimeEvent *write = race->write, *other = race->other;
    const Section *own = section_of(j, write), *others = section_of(j, other);
    bool have_one_lock =
        own && others && j->survey.facts[own->take].place == j->survey.facts[others->take].place;
    if (race->cures && have_one_lock) {
        point_at_lock(j, race, fences_of(j, other) < fences_of(j, write) ? other : write);
    } else if (!own != !others) {
        race->cures = CURE_LOCK;
        point_at_lock(j, race, own ? write : other);
    } else if (race->cures) {
        bool moves = race->cures & (CURE_GATHER | CURE_BROADCAST);
        const RuntimeEvent *likely = moves || write < other ? write : other;
        const RuntimeEvent *unlikely = likely == write ? other : write;
        if (!fits_flag(j, race, likely, unlikely) && !fits_flag(j, race, unlikely, likely))
            race->cures = race->cures == CURE_SCOPE ? CURE_SCOPE : 0;
    }
}

bool race_judge(const Journal *journal, Verdict *out, Error *err)
{
    *out = (Verdict){0};
    Judge j = {survey_new(journal), journal->events, out, .end = journal->count};
    j.clashes = history_find_clashes(&j.survey, 0, &j.end);
    j.race_of = memory_new(j.survey.elements, sizeof *j.race_of);
    out->is_partial = j.end < journal->count;
    group_clashes(&j);
    find_cures(&j);
    VEC_FOR_EACH (race, &out->races)
        if (!blame_claims(&j, race))
            place_cures(&j, race);
    free(j.race_of);
    free(j.clashes);
    survey_free(&j.survey);
    return interrupt_poll(err);
}
