/* evidence.c: the run that explains a check's findings (kernels/runtime/evidence.h). */
#include "launch/workspace.h"

#include <stdlib.h>

static int by_key(const void *a, const void *b)
{
    RuntimeWide left = ((const RuntimeFinding *)a)->key, right = ((const RuntimeFinding *)b)->key;
    return (left > right) - (left < right);
}

static void choose_watches(Check *check, RuntimeWatch *watches)
{
    if (check->findings.count)
        qsort(check->findings.items, check->findings.count, sizeof(RuntimeFinding), by_key);
    check->watched.count = 0;
    for (size_t i = 0; i < check->findings.count && check->watched.count < RUNTIME_WATCHES; i++) {
        const RuntimeFinding *race = &check->findings.items[i];
        if (finding_kind(race) != FINDING_RACE || !race->count)
            continue;
        uint32_t region = finding_region(race);
        unsigned size = 1U << check->harness->regions.items[region].granule_shift;
        watches[check->watched.count] = (RuntimeWatch){
            race->offset,
            (unsigned)~race->rank,
            region,
            size,
            race->access,
            .epoch = (unsigned)(race->detail >> DETAIL_EPOCH_SHIFT),
            .levels = (uint16_t)(race->detail >> DETAIL_LEVELS_SHIFT),
        };
        VEC_PUSH(&check->watched, i);
    }
}

/* Sound accesses to local and constant memory pass the inline test, so only the others are traced.
 */
static bool *choose_traces(const Check *check, const bool *wanted)
{
    const Harness *harness = check->harness;
    bool *is_traced = memory_new(harness->regions.count, sizeof *is_traced);
    for (size_t i = 0; i < harness->slot_count; i++)
        is_traced[harness->regions.items[harness_slot_region(harness, i)].canonical] |= wanted[i];
    VEC_FOR_EACH (finding, &check->findings) {
        uint32_t region = finding_region(finding);
        bool is_known = harness_variable(harness, region) || harness->arrays.items[region];
        if (is_known && finding_kind(finding) != FINDING_DIVERGENCE)
            is_traced[harness->regions.items[region].canonical] = true;
    }
    VEC_FOR_EACH (race, &check->verdict.races)
        is_traced[race->write->region] = true;
    return is_traced;
}

/* Timing decides which traces get into a table that fills up, so a full table is discarded. */
static bool download_traces(Check *check, Error *err)
{
    Backend *device = harness_context(check->harness)->device;
    const RuntimeState *state = &check->harness->state;
    if (!findings_download(device, state->traces, RUNTIME_TRACE_SLOTS, &check->traces, err))
        return false;
    if (check->traces.count == RUNTIME_TRACE_SLOTS)
        check->traces.count = 0;

    check->samples_a_trace = workspace_samples(check);
    size_t bytes = check->samples_a_trace * sizeof(RuntimeSample);
    free(check->samples);
    check->samples = memory_new(check->traces.count, bytes);
    for (size_t i = 0; i < check->traces.count; i++)
        if (!backend_download(device, check->samples + i * check->samples_a_trace,
                              state->samples + check->traces.items[i].slot * bytes, bytes, err))
            return false;
    return true;
}

bool check_investigate(Check *check, const bool *wanted, Error *err)
{
    bool *is_traced = choose_traces(check, wanted);
    RuntimeWatch watches[RUNTIME_WATCHES];
    choose_watches(check, watches);
    RunExtras extras = {.is_traced = is_traced, .watches = watches};
    bool ran =
        workspace_run(check, &extras, &check->other_sides, err) && download_traces(check, err);
    free(is_traced);
    return ran;
}
