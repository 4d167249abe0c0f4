/* journal.c: the runs that keep a journal, for src/race to judge. */
#include "launch/workspace.h"

#include <stdlib.h>

/* Most journals fit the first size, and a GPU takes its time to allocate the second. */
enum { FEW_EVENTS = 1 << 14, MOST_EVENTS = 1 << 20 };
/* Where timing decides the addresses, each run may find conflicts that the last did not. */
enum { MOST_RUNS = 4 };

static bool has_kind(const Findings *findings, RuntimeFindingKind kind)
{
    VEC_FOR_EACH (finding, findings)
        if (finding_kind(finding) == kind)
            return true;
    return false;
}

/* Replaces the check's events. `*count` is above `capacity` if some were lost. */
static bool record(Check *check, uint32_t capacity, Findings *findings, uint32_t *count, Error *err)
{
    Backend *device = harness_context(check->harness)->device;
    RuntimeJournal head = {0};
    RunExtras extras = {.journal_capacity = capacity};
    if (!device->alloc(device, sizeof head + capacity * sizeof(RuntimeEvent), &extras.journal, err))
        return false;
    bool ran = backend_upload(device, extras.journal, &head, sizeof head, err) &&
               workspace_run(check, &extras, findings, err) &&
               backend_download(device, &head, extras.journal, sizeof head, err);
    size_t kept = head.count < capacity ? head.count : capacity;
    free(check->events);
    check->events = memory_new(kept, sizeof(RuntimeEvent));
    ran = ran && (!kept || backend_download(device, check->events, extras.journal + sizeof head,
                                            kept * sizeof(RuntimeEvent), err));
    device->release(device, extras.journal);
    *count = head.count;
    return ran;
}

static bool judge(Check *check, Findings *findings, bool *is_whole, Error *err)
{
    uint32_t capacity = FEW_EVENTS, count;
    for (int runs = 1;; runs++) {
        if (!record(check, capacity, findings, &count, err))
            return false;
        *is_whole = count <= capacity && !has_kind(findings, FINDING_NEW_SUSPECT);
        if (*is_whole || count > MOST_EVENTS || runs == MOST_RUNS)
            break;
        capacity = count > capacity ? MOST_EVENTS : capacity;
    }
    const Harness *harness = check->harness;
    Journal journal = {check->events, count < capacity ? count : capacity, harness->regions.items,
                       harness->regions.count, (uint32_t)check_block_size(check)};
    free(check->verdict.races.items);
    bool judged = race_judge(&journal, &check->verdict, err);
    *is_whole &= !check->verdict.is_partial;
    return judged;
}

/* Without fences, the journal can clear only the flags themselves. */
static void drop_cleared_races(Check *check)
{
    VEC_FOR_EACH (finding, &check->findings) {
        bool is_confirmed = false;
        VEC_FOR_EACH (race, &check->verdict.races)
            is_confirmed |= race->write->region == finding_region(finding);
        if (finding_kind(finding) == FINDING_RACE && !is_confirmed)
            finding->count = 0;
    }
}

bool check_order(Check *check, Error *err)
{
    const Instrumented *code = &check->harness->code;
    bool needs_journal = code->needs_journal || has_kind(&check->findings, FINDING_NEEDS_JOURNAL);
    if (!has_kind(&check->findings, FINDING_NEW_SUSPECT) || !(needs_journal || code->reads_flags))
        return true;

    Findings findings = {0};
    bool is_whole, judged = judge(check, &findings, &is_whole, err);
    if (judged && needs_journal) {
        check->race_source = is_whole ? RACES_BY_JOURNAL : RACES_PARTLY_KNOWN;
        free(check->findings.items);
        check->findings = findings;
        return true;
    }
    if (judged && is_whole)
        drop_cleared_races(check);
    free(findings.items);
    return judged;
}
