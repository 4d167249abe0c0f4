/* claims.c: finds the locks that are not taken atomically. A thread claims a word by testing it
 * with a read that changes nothing, setting it without looking, and later putting back what it
 * found. Two threads can both pass the test before either sets the word, whatever they did in this
 * run. */
#include "base/numbering.h"
#include "race/survey.h"

#include <stdlib.h>

/* How far one thread has come at one place. Each is 1 + an event. */
typedef struct {
    uint32_t test, set;
} Progress;

static bool is_test(const RuntimeEvent *event)
{
    return event_acquires(event) && event->effect == EFFECT_LOOKS && event->access & ACCESS_TESTED;
}

static void follow(Survey *survey, Progress *progress, uint32_t now)
{
    const RuntimeEvent *events = survey->journal->events, *event = &events[now];
    if (is_test(event) || !progress->test || (event_acquires(event) && !progress->set)) {
        *progress = (Progress){.test = is_test(event) ? now + 1 : 0};
        return;
    }
    if (!(event->access & ACCESS_WRITES))
        return;
    bool is_known = event->effect == EFFECT_STORES;
    bool restores = is_known && event->value == events[progress->test - 1].value;
    if (!progress->set) {
        progress->set = restores ? 0 : now + 1;
    } else if (restores || !is_known) {
        VEC_PUSH(&survey->claims, (Claim){progress->test - 1, progress->set - 1, now});
        uint32_t claim = (uint32_t)survey->claims.count;
        survey->facts[progress->test - 1].claim = survey->facts[progress->set - 1].claim = claim;
        survey->facts[now].claim = claim;
        *progress = (Progress){0};
    }
}

void claims_find(Survey *survey)
{
    Numbering users = {0};
    VEC(Progress) progress = {0};
    for (uint32_t i = 0; i < survey->journal->count; i++) {
        if (!event_is_access(&survey->journal->events[i]))
            continue;
        uint32_t user = numbering_of(&users, survey->facts[i].thread, survey->facts[i].place);
        while (user >= progress.count)
            VEC_PUSH(&progress, (Progress){0});
        follow(survey, &progress.items[user], i);
    }
    numbering_end(&users);
    free(progress.items);
}

bool claims_are_rivals(const Survey *survey, const Claim *a, const Claim *b)
{
    const RuntimeEvent *left = &survey->journal->events[a->test],
                       *right = &survey->journal->events[b->test];
    return left->thread != right->thread && left->value == right->value &&
           survey->facts[a->test].place == survey->facts[b->test].place;
}

const Claim *claims_around(const Survey *survey, uint32_t event)
{
    const Facts *facts = &survey->facts[event];
    const Claim *of_block = NULL;
    VEC_FOR_EACH (claim, &survey->claims) {
        const Facts *holder = &survey->facts[claim->test];
        if (event < claim->test || event > claim->clear || holder->block != facts->block)
            continue;
        if (holder->thread == facts->thread)
            return claim;
        if (holder->epoch != facts->epoch)
            of_block = claim;
    }
    return of_block;
}
