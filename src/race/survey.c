#include "race/survey.h"

#include "base/numbering.h"
#include "device/backend.h"

#include <stdlib.h>

typedef struct {
    Survey *survey;
    Numbering parties, epochs, granules, elements;
} Surveyor;

enum { PARTY_THREAD, PARTY_WARP, PARTY_BLOCK, PARTY_MEETING, PARTY_IN_BLOCK, PARTY_FIRST_REGION };

static uint32_t block_of(const Journal *journal, const RuntimeEvent *event)
{
    return event->thread / journal->block_size;
}

/* Each block has shared memory of its own. */
static uint64_t memory_of(const Journal *journal, const RuntimeEvent *event)
{
    bool is_shared = event->region == ORIGIN_TRUSTED ||
                     (event->region < journal->region_count &&
                      journal->regions[event->region].memory == MEMORY_SHARED);
    uint64_t owner = is_shared ? block_of(journal, event) : 0;
    return owner << 32 | (PARTY_FIRST_REGION + (event->region & ORIGIN_NUMBER_MASK));
}

static void list_touches(Surveyor *s, uint32_t number)
{
    const Journal *journal = s->survey->journal;
    const RuntimeEvent *event = &journal->events[number];
    if (event->kind != EVENT_SUSPECT || event->region >= journal->region_count)
        return;
    const RuntimeRegion *region = &journal->regions[event->region];
    uint64_t memory = memory_of(journal, event), start = (uint64_t)event->offset;
    for (unsigned at = 0; at < (event->access & ACCESS_SIZE_MASK);
         at += 1U << region->granule_shift) {
        Touch touch = {number, .offset = (int64_t)(start + at)};
        touch.granule = numbering_of(&s->granules, memory, (start + at) >> region->granule_shift);
        touch.element = numbering_of(&s->elements, memory, (start + at) >> region->element_shift);
        VEC_PUSH(&s->survey->touches, touch);
    }
}

static void number_parties(Surveyor *s, const RuntimeEvent *event, Facts *facts)
{
    const Journal *journal = s->survey->journal;
    facts->thread = numbering_of(&s->parties, PARTY_THREAD, event->thread);
    facts->warp = numbering_of(&s->parties, PARTY_WARP, event->thread / WARP_SIZE);
    facts->block = numbering_of(&s->parties, PARTY_BLOCK, block_of(journal, event));
    if (event_is_access(event)) {
        facts->place =
            numbering_of(&s->parties, memory_of(journal, event), (uint64_t)event->offset);
        if (event_signals(event) || event_acquires(event))
            facts->place_in_block = numbering_of(&s->parties, PARTY_IN_BLOCK,
                                                 (uint64_t)facts->block << 32 | facts->place);
    } else if (event->kind != EVENT_FENCE) {
        uint64_t host = (uint64_t)event->offset & MEETING_OF_WARPS ? facts->block : facts->warp;
        facts->place =
            numbering_of(&s->parties, host << 32 | PARTY_MEETING, (uint64_t)event->offset);
    }
}

static void note_fences(Survey *survey)
{
    bool *has_fenced = memory_new(survey->parties, sizeof *has_fenced);
    for (uint32_t i = 0; i < survey->journal->count; i++) {
        Facts *facts = &survey->facts[i];
        facts->follows_fence = has_fenced[facts->thread];
        has_fenced[facts->thread] = event_is_fence(&survey->journal->events[i], FENCE_RELEASES);
    }
    free(has_fenced);
}

Survey survey_new(const Journal *journal)
{
    Survey survey = {journal, .facts = memory_new(journal->count, sizeof(Facts))};
    Surveyor s = {.survey = &survey};
    for (uint32_t i = 0; i < journal->count; i++) {
        Facts *facts = &survey.facts[i];
        number_parties(&s, &journal->events[i], facts);
        facts->epoch = numbering_of(&s.epochs, facts->block, journal->events[i].barriers);
        if (facts->epoch == survey.epoch_ends.count)
            VEC_PUSH(&survey.epoch_ends, 0);
        survey.epoch_ends.items[facts->epoch] = i + 1;
        list_touches(&s, i);
    }
    numbering_end(&s.epochs);
    survey.parties = numbering_end(&s.parties);
    survey.granules = numbering_end(&s.granules);
    survey.elements = numbering_end(&s.elements);
    note_fences(&survey);
    locks_find(&survey);
    claims_find(&survey);
    return survey;
}

void survey_free(Survey *survey)
{
    free(survey->facts);
    free(survey->sections.items);
    free(survey->claims.items);
    free(survey->touches.items);
    free(survey->epoch_ends.items);
}
