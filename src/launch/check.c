/* check.c: lays out the shadow memory and runs the kernel over it.
 * The first run guesses what needs a shadow, and how fine. Where the kernel shows the guess to be
 * wrong, by writing through a const pointer or touching half an element, it is run again. */
#include "launch/check.h"

#include <stdlib.h>
#include <string.h>

#define WAVE_BYTES (UINT64_C(256) << 20)
/* A GPU takes longer to allocate than to check, so this much is kept for the next time. */
#define KEPT_WORKSPACE_BYTES (UINT64_C(1) << 30)
enum {
    WIDEST_GRANULE_SHIFT = 4,
    WORKSPACE_ALIGN = 256,
    SUMMARY_THREADS = 256,
    SUMMARY_BLOCKS = 4096
};

/* What a run gathers besides findings. */
typedef struct {
    const bool *is_traced; /* by canonical region */
    size_t region_count;
    RuntimeWatch watches[RUNTIME_WATCHES];
} Inquiry;

static Backend *device_of(const Check *check)
{
    return check->harness->kernel->module->device;
}

static uint64_t padded_block_size(const Check *check)
{
    return round_up(geometry_threads(&check->geometry), WARP_SIZE);
}

static void want_shadow(Check *check, uint32_t number, unsigned granule_shift)
{
    Harness *harness = check->harness;
    Shadow *shadow = NULL;
    VEC_FOR_EACH (known, &check->shadows)
        shadow = known->region == number ? known : shadow;
    if (!shadow) {
        Array *array = harness->arrays.items[number];
        unsigned widest =
            array ? harness->regions.items[number].element_shift : WIDEST_GRANULE_SHIFT;
        VEC_PUSH(&check->shadows, (Shadow){number, widest, array, 0});
        shadow = &check->shadows.items[check->shadows.count - 1];
    }
    if (granule_shift < shadow->granule_shift)
        shadow->granule_shift = granule_shift;

    const VariableRegion *variable = harness_variable(harness, number);
    if (variable)
        harness->variable_shifts[variable - harness->code.variables.items] =
            (uint8_t)(shadow->granule_shift + 1);
}

static void guess_shadows(Check *check)
{
    Harness *harness = check->harness;
    harness_describe(harness, check->call, &check->geometry, check->maps);
    for (size_t i = 0; i < harness->code.param_count; i++) {
        bool may_change = !harness->kernel->signature.params[i].is_const;
        if (check->call->arrays[i] && (may_change || check->maps[i]))
            want_shadow(check, harness->regions.items[harness_param_region(i)].canonical,
                        WIDEST_GRANULE_SHIFT);
    }
    for (size_t i = 0; i < harness->code.variables.count; i++) {
        uint32_t number = harness_param_region(harness->code.param_count + i);
        const RuntimeRegion *region = &harness->regions.items[number];
        unsigned learnt = harness->variable_shifts[i];
        unsigned declared =
            (unsigned)__builtin_ctzll(harness->code.variables.items[i].symbol->align);
        if (region->size && (region->memory == MEMORY_SHARED || learnt))
            want_shadow(check, region->canonical, learnt ? learnt - 1 : declared);
    }
}

/* Hands out parts of the workspace. Before there is one, it only adds up their sizes. */
typedef struct {
    DevPtr base;
    uint64_t used;
} Carver;

static DevPtr carve(Carver *carver, uint64_t count, uint64_t item_bytes)
{
    DevPtr part = carver->base + carver->used;
    carver->used += round_up(count * item_bytes, WORKSPACE_ALIGN);
    return part;
}

static void carve_shadows(Check *check, Carver *carver, RuntimeMemory memory, uint64_t copies)
{
    Harness *harness = check->harness;
    VEC_FOR_EACH (shadow, &check->shadows) {
        RuntimeRegion *region = &harness->regions.items[shadow->region];
        if (region->memory != memory)
            continue;
        region->granule_shift = shadow->granule_shift;
        if (!shadow->array)
            region->element_shift = shadow->granule_shift;
        uint64_t last = region->size - 1;
        region->granules =
            carve(carver, copies * ((last >> region->granule_shift) + 1), sizeof(RuntimeGranule));
        region->elements =
            carve(carver, copies * ((last >> region->element_shift) + 1), sizeof(RuntimeElement));
    }
}

static void carve_wave(Check *check, Carver *carver, uint64_t blocks)
{
    Harness *harness = check->harness;
    uint64_t threads = blocks * padded_block_size(check);
    carve_shadows(check, carver, MEMORY_SHARED, blocks);
    if (harness->code.synchronises) {
        harness->state.threads = carve(carver, threads, sizeof(RuntimeThread));
        harness->state.blocks = carve(carver, blocks, sizeof(RuntimeBlock));
    }
    if (harness->code.syncs_warps)
        harness->state.lanes_known = carve(carver, threads, WARP_SIZE * sizeof(unsigned));
}

/* A fence can order blocks of any two waves, so a kernel with one keeps the state of them all. */
static uint64_t blocks_a_wave(Check *check)
{
    Carver one_block = {0};
    carve_wave(check, &one_block, 1);
    uint64_t blocks = geometry_blocks(&check->geometry),
             fit = WAVE_BYTES / (one_block.used + 1) + 1;
    return check->harness->code.has_fences || blocks < fit ? blocks : fit;
}

static size_t count_samples(const Check *check)
{
    uint64_t count = padded_block_size(check);
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = check->geometry.grid[axis];
        count *= extent < RUNTIME_SAMPLED_BLOCKS ? extent : RUNTIME_SAMPLED_BLOCKS;
    }
    return count;
}

/* The workspace holds what is zeroed once, then what is zeroed for each wave, then the saved
 * arrays, which start at `*saved`. */
static uint64_t lay_out(Check *check, DevPtr base, const Inquiry *inquiry, HarnessRun *run,
                        DevPtr *saved)
{
    RuntimeState *state = &check->harness->state;
    Carver carver = {base, 0};
    check->coverage_totals =
        carve(&carver, check->harness->code.param_count + 1, sizeof(RuntimeCoverage));
    carve_shadows(check, &carver, MEMORY_GLOBAL, 1);
    if (inquiry) {
        state->watches = carve(&carver, RUNTIME_WATCHES, sizeof(RuntimeWatch));
        state->traces = carve(&carver, RUNTIME_TRACE_SLOTS, sizeof(RuntimeFinding));
        state->samples =
            carve(&carver, RUNTIME_TRACE_SLOTS * count_samples(check), sizeof(RuntimeSample));
    }
    run->wave_memory = base + carver.used;
    carve_wave(check, &carver, run->blocks_a_wave);
    *saved = base + carver.used;
    run->wave_bytes = *saved - run->wave_memory;
    VEC_FOR_EACH (shadow, &check->shadows)
        if (shadow->array)
            carve(&carver, array_allocated_bytes(shadow->array), 1);
    return carver.used;
}

static bool reserve_workspace(Check *check, uint64_t bytes, Error *err)
{
    Backend *device = device_of(check);
    if (!check->workspace) {
        check->workspace = device->spare;
        check->workspace_bytes = device->spare_bytes;
        device->spare = device->spare_bytes = 0;
    }
    if (bytes <= check->workspace_bytes)
        return true;
    device->release(device, check->workspace);
    check->workspace = check->workspace_bytes = 0;
    uint64_t available;
    if (device->alloc(device, bytes, &check->workspace, err)) {
        check->workspace_bytes = bytes;
        return true;
    }
    if (err->kind != ERROR_OUT_OF_MEMORY || !device->free_bytes(device, &available, err))
        return false;
    return fail(err, ERROR_OUT_OF_MEMORY,
                "out of memory: checking this launch needs %s of working memory, and %s is free. "
                "Check a smaller size, or make const the pointers that are only read",
                text_bytes(bytes).chars, text_bytes(available).chars);
}

static bool save_arrays(Check *check, DevPtr start, Error *err)
{
    Carver carver = {start, 0};
    VEC_FOR_EACH (shadow, &check->shadows) {
        if (!shadow->array)
            continue;
        uint64_t bytes = array_allocated_bytes(shadow->array);
        DevPtr saved = carve(&carver, bytes, 1);
        if (!backend_copy(device_of(check), saved, shadow->array->address, bytes, err))
            return false;
        shadow->saved = saved;
    }
    return true;
}

static bool restore_arrays(Check *check, Error *err)
{
    bool restored = true;
    VEC_FOR_EACH (shadow, &check->shadows) {
        if (shadow->saved && shadow->array->address)
            restored &= backend_copy(device_of(check), shadow->array->address, shadow->saved,
                                     array_allocated_bytes(shadow->array), err);
        shadow->saved = 0;
    }
    return restored;
}

/* Regions that are the same memory share a shadow. One that has none, and so is only read, needs no
 * more than the guard's inline test. */
static void finish_regions(Check *check, const Inquiry *inquiry)
{
    Harness *harness = check->harness;
    VEC_FOR_EACH (region, &harness->regions) {
        const RuntimeRegion *canonical = &harness->regions.items[region->canonical];
        region->granules = canonical->granules;
        region->elements = canonical->elements;
        region->granule_shift = canonical->granule_shift;
        region->element_shift = canonical->element_shift;
        region->is_traced = inquiry && region->canonical < inquiry->region_count &&
                            inquiry->is_traced[region->canonical];
    }
    for (size_t i = 0; i < harness->code.param_count; i++) {
        const RuntimeRegion *region = &harness->regions.items[harness_param_region(i)];
        bool is_plain = !region->granules && !region->pitch && !region->is_traced;
        harness->fast[i].read_size = is_plain ? region->size : 0;
    }
}

static bool run_once(Check *check, Inquiry *inquiry, Findings *findings, Error *err)
{
    Harness *harness = check->harness;
    Backend *device = device_of(check);
    harness->state.threads = harness->state.blocks = harness->state.lanes_known = 0;
    HarnessRun run = {.timeout = check->timeout, .blocks_a_wave = blocks_a_wave(check)};
    DevPtr saved;
    if (!restore_arrays(check, err) ||
        !reserve_workspace(check, lay_out(check, 0, inquiry, &run, &saved), err))
        return false;
    lay_out(check, check->workspace, inquiry, &run, &saved);
    finish_regions(check, inquiry);
    harness->state.has_fences = harness->code.has_fences;
    harness->state.is_inquiry = inquiry != NULL;
    harness->state.watch_count = inquiry ? (unsigned)check->watched.count : 0;

    bool ran =
        save_arrays(check, saved, err) &&
        device->fill(device, check->workspace, 0, run.wave_memory - check->workspace, err) &&
        (!inquiry || backend_upload(device, harness->state.watches, inquiry->watches,
                                    sizeof inquiry->watches, err)) &&
        kernel_module_lend_state(harness->kernel->module, harness->ptx, harness->loaded, err) &&
        harness_run(harness, check->call, &check->geometry, &run, findings, err);
    if (!inquiry)
        check->milliseconds = run.milliseconds;
    return ran && (!inquiry || backend_download(device, inquiry->watches, harness->state.watches,
                                                sizeof inquiry->watches, err));
}

static bool refine_shadows(Check *check)
{
    bool refined = false;
    VEC_FOR_EACH (finding, &check->findings) {
        if (finding_kind(finding) == FINDING_NEEDS_SHADOW) {
            want_shadow(check, finding_region(finding), finding_variant(finding));
            refined = true;
        }
    }
    return refined;
}

bool check_run(Check *check, Error *err)
{
    uint64_t blocks = geometry_blocks(&check->geometry);
    if (blocks > RUNTIME_MAX_CHECKED_THREADS / padded_block_size(check))
        return fail(err, ERROR_UNSUPPORTED,
                    "check can follow %s threads, and this launch has %s blocks of %s",
                    text_count(RUNTIME_MAX_CHECKED_THREADS).chars, text_count(blocks).chars,
                    text_count(geometry_threads(&check->geometry)).chars);
    guess_shadows(check);
    do {
        if (!run_once(check, NULL, &check->findings, err))
            return false;
    } while (refine_shadows(check));
    return true;
}

bool check_cover(Check *check, size_t param, Array *coverage, RuntimeCoverage *totals, Error *err)
{
    Backend *device = device_of(check);
    struct {
        DevPtr coverage, totals;
        uint64_t size;
        uint32_t region;
    } params = {coverage->address, check->coverage_totals + param * sizeof *totals,
                shape_size(&coverage->shape), harness_param_region(param)};
    uint64_t blocks = params.size / SUMMARY_THREADS + 1;
    DeviceKernel summarise;
    Launch launch = {
        .kernel = &summarise,
        .geometry = {{blocks < SUMMARY_BLOCKS ? blocks : SUMMARY_BLOCKS, 1, 1},
                     {SUMMARY_THREADS, 1, 1},
                     0},
        .params = &params,
        .param_bytes = offsetof(__typeof__(params), region) + sizeof params.region,
    };
    if (!check->harness->regions.items[params.region].granules)
        return fail(err, ERROR_ARGUMENT, "that array was not watched");
    return device->find_kernel(device, check->harness->loaded, "gridsh_summarise", &summarise,
                               err) &&
           device->launch(device, &launch, err) &&
           backend_download(device, totals, params.totals, sizeof *totals, err);
}

static int by_key(const void *a, const void *b)
{
    RuntimeWide left = ((const RuntimeFinding *)a)->key, right = ((const RuntimeFinding *)b)->key;
    return (left > right) - (left < right);
}

static void choose_watches(Check *check, Inquiry *inquiry)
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
        inquiry->watches[check->watched.count] =
            (RuntimeWatch){race->offset, ~race->rank, region, size, .time = race->detail};
        VEC_PUSH(&check->watched, i);
    }
}

/* Local and constant memory pass the inline test unseen, so they leave no trace. */
static bool *choose_traces(const Check *check, const bool *wanted)
{
    const Harness *harness = check->harness;
    bool *is_traced = memory_new(harness->regions.count, sizeof *is_traced);
    for (size_t i = 0; i < harness->code.param_count; i++)
        is_traced[harness->regions.items[harness_param_region(i)].canonical] |= wanted[i];
    VEC_FOR_EACH (finding, &check->findings) {
        uint32_t region = finding_region(finding);
        const VariableRegion *variable = harness_variable(harness, region);
        bool is_seen = variable ? variable->symbol->space == SPACE_SHARED
                                : harness->arrays.items[region] != NULL;
        if (is_seen && finding_kind(finding) != FINDING_DIVERGENCE)
            is_traced[harness->regions.items[region].canonical] = true;
    }
    return is_traced;
}

/* Which traces a full table holds depends on timing, so then none is used. */
static bool download_traces(Check *check, Error *err)
{
    Backend *device = device_of(check);
    const RuntimeState *state = &check->harness->state;
    if (!findings_download(device, state->traces, RUNTIME_TRACE_SLOTS, &check->traces, err))
        return false;
    if (check->traces.count == RUNTIME_TRACE_SLOTS)
        check->traces.count = 0;

    check->samples_a_trace = count_samples(check);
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
    Inquiry inquiry = {.is_traced = is_traced, .region_count = check->harness->regions.count};
    choose_watches(check, &inquiry);
    bool must_learn_times = check->watched.count && check->harness->code.synchronises;
    bool ran = (!must_learn_times || run_once(check, &inquiry, &check->rivals, err)) &&
               run_once(check, &inquiry, &check->rivals, err) && download_traces(check, err);
    free(is_traced);
    return ran;
}

void check_end(Check *check)
{
    if (check->workspace) {
        Backend *device = device_of(check);
        restore_arrays(check, &(Error){0});
        if (!device->info.is_emulator && !device->spare &&
            check->workspace_bytes <= KEPT_WORKSPACE_BYTES) {
            device->spare = check->workspace;
            device->spare_bytes = check->workspace_bytes;
        } else {
            device->release(device, check->workspace);
        }
    }
    free(check->maps);
    free(check->findings.items);
    free(check->watched.items);
    free(check->rivals.items);
    free(check->traces.items);
    free(check->samples);
    free(check->shadows.items);
    *check = (Check){0};
}
