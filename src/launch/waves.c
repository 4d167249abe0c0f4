/* waves.c: running a harness. A large grid goes in waves, so that a stop need not wait for blocks
 * that have not started, and so that check needs shadow memory for one wave only. */
#include "launch/harness.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

#define FINDINGS_BYTES (RUNTIME_FINDING_SLOTS * sizeof(RuntimeFinding))

static bool open_mailbox(Backend *device, Error *err)
{
    if (!device->mailbox && !device->map(device, sizeof(RuntimeMailbox), &device->mailbox,
                                         &device->mailbox_address, err))
        return false;
    *(RuntimeMailbox *)device->mailbox = (RuntimeMailbox){0};
    return true;
}

static bool reserve_tables(Harness *harness, Backend *device, Error *err)
{
    if (harness->tables && harness->regions.count <= harness->region_capacity)
        return true;
    device->release(device, harness->tables);
    harness->tables = 0;
    harness->region_capacity = 2 * harness->regions.count;
    text_free(&harness->uploaded);
    return device->alloc(device, FINDINGS_BYTES + harness->region_capacity * sizeof(RuntimeRegion),
                         &harness->tables, err) &&
           device->fill(device, harness->tables, 0, FINDINGS_BYTES, err);
}

static bool upload_tables(Harness *harness, Backend *device, Error *err)
{
    RuntimeState *state = &harness->state;
    state->mailbox = device->mailbox_address;
    state->findings = harness->tables;
    state->regions = harness->tables + FINDINGS_BYTES;
    state->region_count = (unsigned)harness->regions.count;

    Text *uploaded = &harness->uploaded;
    const char *regions = (const char *)harness->regions.items;
    size_t region_bytes = harness->regions.count * sizeof(RuntimeRegion);
    bool is_comparable = uploaded->length == sizeof *state + region_bytes;
    bool has_state = is_comparable && memcmp(uploaded->chars, state, sizeof *state) == 0;
    bool has_regions =
        is_comparable && memcmp(uploaded->chars + sizeof *state, regions, region_bytes) == 0;
    uploaded->length = 0;
    if ((!has_state &&
         !backend_upload(device, harness->state_address, state, sizeof *state, err)) ||
        (!has_regions && !backend_upload(device, state->regions, regions, region_bytes, err)))
        return false;
    text_append(uploaded, (const char *)state, sizeof *state);
    text_append(uploaded, regions, region_bytes);
    return true;
}

/* Whole planes of the grid if they fit, else whole rows, else part of a row. */
static void choose_box(const uint64_t grid[3], uint64_t most_blocks, uint64_t box[3])
{
    for (int axis = 0; axis < 3; axis++) {
        box[axis] = grid[axis] < most_blocks ? grid[axis] : most_blocks;
        most_blocks = grid[axis] && box[axis] == grid[axis] ? most_blocks / grid[axis] : 1;
    }
}

static bool advance(RuntimeWave *wave, const uint64_t box[3])
{
    for (int axis = 0; axis < 3; axis++) {
        wave->first_block[axis] += (unsigned)box[axis];
        if (wave->first_block[axis] < wave->grid[axis])
            return true;
        wave->first_block[axis] = 0;
    }
    return false;
}

static void pack_params(const Harness *harness, const Call *call, Text *params)
{
    static const char padding[8];
    size_t own = call->kernel->param_bytes;
    params->length = 0;
    text_append(params, call->bytes, own);
    text_append(params, padding, round_up(own, sizeof padding) - own);
    text_append(params, (const char *)&harness->state.wave, sizeof(RuntimeWave));
    text_append(params, (const char *)harness->fast,
                harness->code.param_count * sizeof(RuntimeFastRegion));
}

static bool run_waves(Harness *harness, const Call *call, const Geometry *geometry, HarnessRun *run,
                      Error *err)
{
    Backend *device = harness->kernel->module->device;
    RuntimeWave *wave = &harness->state.wave;
    *wave = (RuntimeWave){.grid = {(unsigned)geometry->grid[0], (unsigned)geometry->grid[1],
                                   (unsigned)geometry->grid[2]}};
    uint64_t box[3];
    choose_box(geometry->grid, run->blocks_a_wave, box);

    double milliseconds = 0;
    Launch launch = {&harness->device_kernel, *geometry, .stop = device->mailbox,
                     .milliseconds = &milliseconds};
    launch.timeout = run->timeout;
    launch.started = clock_seconds();
    if (harness->code.is_recursive)
        launch.stack_bytes = (uint64_t)device->info.stack_bytes + 3 * harness->code.frame_bytes;

    Text params = {0};
    bool ran;
    do {
        for (int axis = 0; axis < 3; axis++) {
            uint64_t left = geometry->grid[axis] - wave->first_block[axis];
            launch.geometry.grid[axis] = left < box[axis] ? left : box[axis];
        }
        pack_params(harness, call, &params);
        launch.params = params.chars;
        launch.param_bytes = params.length;
        ran =
            backend_launch_may_go_on(&launch, err) && upload_tables(harness, device, err) &&
            (!run->wave_bytes || device->fill(device, run->wave_memory, 0, run->wave_bytes, err)) &&
            device->launch(device, &launch, err);
        run->milliseconds += milliseconds;
    } while (ran && advance(wave, box));
    text_free(&params);
    return ran;
}

bool findings_download(Backend *device, DevPtr table, size_t slots, Findings *out, Error *err)
{
    RuntimeFinding *all = memory_new(slots, sizeof *all);
    bool downloaded = backend_download(device, all, table, slots * sizeof *all, err);
    out->count = 0;
    for (size_t slot = 0; downloaded && slot < slots; slot++) {
        all[slot].slot = (unsigned)slot;
        if (all[slot].key)
            VEC_PUSH(out, all[slot]);
    }
    free(all);
    return downloaded;
}

/* Adds to the error of a stopped kernel where its lowest looping thread was. */
static void locate_stop(const Harness *harness, const Findings *findings, Error *err)
{
    const RuntimeFinding *lowest = NULL;
    VEC_FOR_EACH (finding, findings)
        if (finding_kind(finding) == FINDING_STOPPED && (!lowest || finding->rank > lowest->rank))
            lowest = finding;
    int line = lowest ? harness->code.lines.items[finding_line_index(lowest)] : 0;
    if (line)
        error_fill(err, err->kind, line, "%s; %s was in a loop at line %d", err->text,
                   harness->kernel->signature.name, line);
}

bool harness_run(Harness *harness, const Call *call, const Geometry *geometry, HarnessRun *run,
                 Findings *findings, Error *err)
{
    Backend *device = harness->kernel->module->device;
    findings->count = 0;
    if (!device->sync(device, err) || !open_mailbox(device, err) ||
        !reserve_tables(harness, device, err))
        return false;
    bool ran = run_waves(harness, call, geometry, run, err);
    if (!ran)
        harness->uploaded.length = 0; /* the device has noted the stop in its copy */
    if (!((const RuntimeMailbox *)device->mailbox)->has_findings)
        return ran;

    /* After Ctrl-C the kernel has stopped, so this does not wait, and the stop stays the error. */
    Error *collect_error = ran ? err : &(Error){0};
    bool collected =
        findings_download(device, harness->tables, RUNTIME_FINDING_SLOTS, findings, collect_error);
    if (!ran)
        locate_stop(harness, findings, err);
    return device->fill(device, harness->tables, 0, FINDINGS_BYTES, collect_error) && collected &&
           ran;
}
