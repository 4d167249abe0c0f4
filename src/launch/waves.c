/* waves.c: running a harness. A large grid goes in waves, so that a stop need not wait for blocks
 * that have not started, so that check needs shadow memory for one wave only, and so that no
 * launch outlasts the display's watchdog. */
#include "launch/harness.h"

#include "base/clock.h"
#include "device/watchdog.h"
#include "launch/cooperative.h"
#include "launch/pace.h"

#include <stdlib.h>
#include <string.h>

#define FINDINGS_BYTES (RUNTIME_FINDING_SLOTS * sizeof(RuntimeFinding))

static bool open_mailbox(LaunchContext *context, Error *err)
{
    Backend *device = context->device;
    if (!context->mailbox && !device->map(device, sizeof(RuntimeMailbox), &context->mailbox,
                                          &context->mailbox_address, err))
        return false;
    *(RuntimeMailbox *)context->mailbox = (RuntimeMailbox){0};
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
    state->mailbox = harness_context(harness)->mailbox_address;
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

/* The next blocks in order: whole planes of the grid if they fit, else whole rows, else part of a
 * row. A row or a plane that has been begun is finished first. */
static void choose_box(const RuntimeWave *wave, uint64_t most_blocks, uint64_t box[3])
{
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = wave->grid[axis], left = extent - wave->first_block[axis];
        box[axis] = left < most_blocks ? left : most_blocks;
        most_blocks = extent && box[axis] == extent ? most_blocks / extent : 1;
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

/* Waves take places in the wave memory one after another, and it is zeroed when it is used up. */
static bool take_places(Harness *harness, const HarnessRun *run, uint64_t blocks, Error *err)
{
    Backend *device = harness_context(harness)->device;
    RuntimeWide *first = &harness->state.first_place;
    if (*first + blocks > run->blocks_a_wave)
        *first = 0;
    return *first || !run->wave_bytes ||
           device->fill(device, run->wave_memory, 0, run->wave_bytes, err);
}

/* Stops the wave at the launch's timeout, or before the watchdog fires if that is sooner. */
static bool launch_wave(Backend *device, Launch launch, HarnessRun *run, Error *err)
{
    double usable = WATCHDOG_USABLE_SHARE * device->info.watchdog_seconds, now = clock_seconds();
    bool watchdog_is_sooner =
        usable > 0 && (launch.timeout == 0 || now + usable < launch.started + launch.timeout);
    if (watchdog_is_sooner) {
        launch.started = now;
        launch.timeout = usable;
    }
    if (device->launch(device, &launch, err))
        return true;
    run->met_watchdog = watchdog_is_sooner && err->kind == ERROR_TIMEOUT;
    if (run->met_watchdog)
        error_fill(err, ERROR_TIMEOUT, 0,
                   "stopped after %g s, as the display's watchdog was about to reset the GPU",
                   usable);
    return false;
}

static bool run_waves(Harness *harness, const Call *call, const Geometry *geometry, HarnessRun *run,
                      Error *err)
{
    Backend *device = harness_context(harness)->device;
    Pace pace;
    if (!pace_start(&pace, harness, geometry, run->blocks_a_wave, err) ||
        !cooperative_reset_barrier(call, cooperative_mode(call, geometry), harness->loaded, err))
        return false;
    bool is_cooperative = call_is_cooperative(call, geometry);
    if (is_cooperative)
        pace.blocks = geometry_blocks(geometry);
    RuntimeWave *wave = &harness->state.wave;
    *wave = (RuntimeWave){.grid = {(unsigned)geometry->grid[0], (unsigned)geometry->grid[1],
                                   (unsigned)geometry->grid[2]}};
    harness->state.first_place = 0;

    double milliseconds = 0;
    Launch launch = {&harness->device_kernel, *geometry, .stop = harness_context(harness)->mailbox,
                     .milliseconds = &milliseconds};
    launch.is_cooperative = is_cooperative;
    launch.prints = harness->code.prints;
    launch.runtime_state = &harness->state;
    launch.runtime_regions = harness->regions.items;
    launch.timeout = run->timeout;
    launch.started = clock_seconds();
    if (harness->code.is_recursive)
        launch.stack_bytes = (uint64_t)device->info.stack_bytes + 3 * harness->code.frame_bytes;

    Text params = {0};
    bool ran;
    do {
        choose_box(wave, pace.blocks, launch.geometry.grid);
        uint64_t blocks = geometry_blocks(&launch.geometry);
        pack_params(harness, call, &params);
        launch.params = params.chars;
        launch.param_bytes = params.length;
        ran = backend_launch_may_go_on(&launch, err) && take_places(harness, run, blocks, err) &&
              upload_tables(harness, device, err) && launch_wave(device, launch, run, err);
        harness->state.first_place += blocks;
        run->milliseconds += milliseconds;
        pace_adjust(&pace, blocks, milliseconds / 1000);
    } while (ran && advance(wave, launch.geometry.grid));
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

static void advise_on_watchdog(const Harness *harness, Error *err)
{
    Harness *const *harnesses = harness->kernel->harnesses;
    const char *advice = "`check` slows a kernel down a lot. If an ordinary launch of this one "
                         "ends, check it with less work for each thread";
    if (harness == harnesses[HARNESS_GUARD])
        advice = "If the kernel is meant to run that long, spread its work over more blocks or "
                 "over several launches";
    else if (harness == harnesses[HARNESS_PROFILE])
        advice = "Counting slows a kernel down a lot. If an ordinary launch of this one ends, "
                 "profile it with less work for each thread";
    error_fill(err, err->kind, err->line,
               "%s. %s. If this GPU allows a kernel more than %g s, set GRIDSH_WATCHDOG to the "
               "seconds, or to 0 for no limit",
               err->text, advice, harness_context(harness)->device->info.watchdog_seconds);
}

/* After Ctrl-C the kernel has stopped, so this does not wait, and the stop stays the error. */
static bool collect_findings(Harness *harness, bool ran, Findings *findings, Error *err)
{
    Backend *device = harness_context(harness)->device;
    Error *collect_error = ran ? err : &(Error){0};
    bool collected =
        findings_download(device, harness->tables, RUNTIME_FINDING_SLOTS, findings, collect_error);
    if (!ran)
        locate_stop(harness, findings, err);
    return device->fill(device, harness->tables, 0, FINDINGS_BYTES, collect_error) && collected &&
           ran;
}

bool harness_run(Harness *harness, const Call *call, const Geometry *geometry, HarnessRun *run,
                 Findings *findings, Error *err)
{
    LaunchContext *context = harness_context(harness);
    Backend *device = context->device;
    findings->count = 0;
    if (!device->sync(device, err) || !open_mailbox(context, err) ||
        !reserve_tables(harness, device, err))
        return false;
    bool ran = run_waves(harness, call, geometry, run, err);
    bool has_findings = ((const RuntimeMailbox *)context->mailbox)->has_findings;
    if (!ran || has_findings)
        harness->uploaded.length = 0; /* the device may have noted a stop in its copy */
    if (has_findings)
        ran = collect_findings(harness, ran, findings, err);
    if (run->met_watchdog)
        advise_on_watchdog(harness, err);
    return ran;
}
