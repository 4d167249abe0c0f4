#include "launch/workspace.h"

#include "launch/cooperative.h"
#include "runtime/mark.h"

/* A GPU wants a wave to fill it many times over. The emulator wants one to stay in the cache. */
#define GPU_WAVE_BYTES (UINT64_C(256) << 20)
#define EMULATOR_WAVE_BYTES (UINT64_C(8) << 20)
/* A GPU takes longer to allocate than to check, so a workspace up to this size is kept. */
#define KEPT_WORKSPACE_BYTES (UINT64_C(1) << 30)
enum { WORKSPACE_ALIGN = 256, MOST_THREAD_BITS = 31, MOST_EPOCH_BITS = 31 };

/* How many bits it takes to number `count` things. */
static unsigned bits_for(uint64_t count)
{
    return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0;
}

static unsigned bits_after_line(const Harness *harness)
{
    return 64 - RUNTIME_FIXED_BITS - bits_for(harness->code.lines.count);
}

uint64_t workspace_most_threads(const Harness *harness)
{
    unsigned bits = bits_after_line(harness);
    return UINT64_C(1) << (bits < MOST_THREAD_BITS ? bits : MOST_THREAD_BITS);
}

static void lower_limit(unsigned *limit, unsigned bits)
{
    *limit = *limit && *limit < 1U << bits ? *limit : 1U << bits;
}

static RuntimeLayout choose_layout(Check *check, RuntimeMemory memory)
{
    Harness *harness = check->harness;
    uint64_t blocks = memory == MEMORY_SHARED ? 1 : geometry_blocks(&check->geometry);
    unsigned epoch = bits_after_line(harness) - bits_for(blocks * check_block_size(check));
    epoch = epoch < MOST_EPOCH_BITS ? epoch : MOST_EPOCH_BITS;
    unsigned warp_syncs = harness->code.syncs_warps ? epoch / 2 : 0;
    lower_limit(&harness->state.most_barriers, epoch - warp_syncs);
    lower_limit(&harness->state.most_warp_syncs, warp_syncs);
    return (RuntimeLayout){(uint8_t)epoch, (uint8_t)warp_syncs,
                           (uint8_t)bits_for(harness->code.lines.count), 0};
}

/* Hands out parts of the workspace. With a base of 0, it serves to add up their sizes. */
typedef struct {
    DevPtr base;
    uint64_t used;
} Allocator;

static DevPtr place(Allocator *allocator, uint64_t count, uint64_t item_bytes)
{
    DevPtr part = allocator->base + allocator->used;
    allocator->used += round_up(count * item_bytes, WORKSPACE_ALIGN);
    return part;
}

static uint64_t count_units(const RuntimeRegion *region, unsigned shift)
{
    return ((region->size - 1) >> shift) + 1;
}

static void place_suspects(Check *check, Allocator *allocator)
{
    VEC_FOR_EACH (shadow, &check->shadows) {
        RuntimeRegion *region = &check->harness->regions.items[shadow->region];
        region->suspects =
            place(allocator, count_units(region, shadow->granule_shift) / 32 + 1, sizeof(uint32_t));
    }
}

static void place_shadows(Check *check, Allocator *allocator, RuntimeMemory memory, uint64_t copies)
{
    VEC_FOR_EACH (shadow, &check->shadows) {
        RuntimeRegion *region = &check->harness->regions.items[shadow->region];
        if (region->memory != memory)
            continue;
        region->layout = choose_layout(check, memory);
        region->granule_shift = shadow->granule_shift;
        if (!shadow->array)
            region->element_shift = shadow->granule_shift;
        region->granules =
            place(allocator, copies * count_units(region, region->granule_shift), sizeof(uint64_t));
        region->marks =
            place(allocator, copies * count_units(region, region->element_shift), sizeof(uint32_t));
        if (memory == MEMORY_SHARED && check->harness->code.follows_copies)
            region->copies = place(allocator, copies * count_units(region, region->granule_shift),
                                   sizeof(uint64_t));
        if (region->name && check->harness->code.has_shared_aliases)
            region->names = place(allocator, copies * count_units(region, region->granule_shift),
                                  sizeof(uint32_t));
    }
}

static unsigned local_mark_bytes(const Harness *harness)
{
    enum { SLACK = 64, MOST_BYTES = 32 << 10 };
    const Instrumented *code = &harness->code;
    uint64_t guess =
        code->frame_bytes + SLACK < MOST_BYTES ? code->frame_bytes + SLACK : MOST_BYTES;
    uint64_t span = harness->frame_span ? harness->frame_span : guess;
    bool can_follow = span <= MOST_BYTES && !code->marks.has_dynamic_frames;
    return code->marks.follows_local_memory && can_follow ? 1U << bits_for(span) : 0;
}

static void place_value_marks(Check *check, Allocator *allocator, uint64_t blocks)
{
    enum { BEFORE_AND_BETWEEN = 2048 }; /* the toolkit's own shared memory, and alignment */
    Harness *harness = check->harness;
    RuntimeState *state = &harness->state;
    uint64_t shared = (uint64_t)harness->device_kernel.static_shared_bytes +
                      check->geometry.shared_bytes + BEFORE_AND_BETWEEN;
    state->shared_mark_bytes = harness->code.marks.follows_shared_memory ? round_up(shared, 16) : 0;
    state->param_mark_bytes = harness->code.marks.param_bytes;
    state->local_mark_bytes = local_mark_bytes(harness);
    uint64_t of_thread = MARKS_HEAD_BYTES + state->param_mark_bytes + state->local_mark_bytes;
    if (state->shared_mark_bytes || of_thread > MARKS_HEAD_BYTES)
        state->value_marks = place(allocator, blocks,
                                   state->shared_mark_bytes + of_thread * check_block_size(check));
}

/* A run with a journal must find everything where the run before it left the suspects, so a kernel
 * that might have one always has room for its threads' state. */
static void place_wave(Check *check, Allocator *allocator, uint64_t blocks)
{
    Harness *harness = check->harness;
    place_shadows(check, allocator, MEMORY_SHARED, blocks);
    place_value_marks(check, allocator, blocks);
    if (harness->code.synchronises || harness->code.needs_journal || harness->code.reads_flags) {
        harness->state.threads =
            place(allocator, blocks * check_block_size(check), sizeof(RuntimeThread));
        harness->state.blocks = place(allocator, blocks, sizeof(RuntimeBlock));
    }
}

static uint64_t blocks_a_wave(Check *check)
{
    Allocator one_block = {0};
    place_wave(check, &one_block, 1);
    const DeviceInfo *info = &harness_context(check->harness)->device->info;
    uint64_t blocks = geometry_blocks(&check->geometry);
    /* Blocks that wait for each other have to share a wave. */
    bool may_wait = check->harness->code.reads_flags && blocks <= MOST_RESIDENT_BLOCKS &&
                    blocks * check_block_size(check) <= MOST_RESIDENT_THREADS;
    uint64_t bytes = info->is_emulator && !may_wait ? EMULATOR_WAVE_BYTES : GPU_WAVE_BYTES;
    uint64_t fit = bytes / (one_block.used + 1) + (uint64_t)info->multiprocessors;
    return blocks < fit || call_is_cooperative(check->call, &check->geometry) ? blocks : fit;
}

size_t workspace_samples(const Check *check)
{
    uint64_t count = check_block_size(check);
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = check->geometry.grid[axis];
        count *= extent < RUNTIME_SAMPLED_BLOCKS ? extent : RUNTIME_SAMPLED_BLOCKS;
    }
    return count;
}

/* The workspace holds the suspects, then what is zeroed for each run, then what is zeroed for each
 * wave, and last the saved arrays. */
typedef struct {
    DevPtr after_suspects, saved;
    uint64_t bytes;
} Parts;

static Parts lay_out(Check *check, DevPtr base, const RunExtras *extras, HarnessRun *run)
{
    RuntimeState *state = &check->harness->state;
    Allocator allocator = {base, 0};
    place_suspects(check, &allocator);
    Parts parts = {.after_suspects = base + allocator.used};
    check->coverage_totals = place(&allocator, check->slots->count + 1, sizeof(RuntimeCoverage));
    if (extras->is_traced) {
        state->watches = place(&allocator, RUNTIME_WATCHES, sizeof(RuntimeWatch));
        state->traces = place(&allocator, RUNTIME_TRACE_SLOTS, sizeof(RuntimeFinding));
        state->samples = place(&allocator, RUNTIME_TRACE_SLOTS * workspace_samples(check),
                               sizeof(RuntimeSample));
    } else { /* evidence leaves the shadow alone, and needs only to know that there is one */
        place_shadows(check, &allocator, MEMORY_GLOBAL, 1);
    }
    run->wave_memory = base + allocator.used;
    place_wave(check, &allocator, run->blocks_a_wave);
    parts.saved = base + allocator.used;
    run->wave_bytes = parts.saved - run->wave_memory;
    VEC_FOR_EACH (shadow, &check->shadows)
        if (shadow->array)
            place(&allocator, array_allocated_bytes(shadow->array), 1);
    parts.bytes = allocator.used;
    return parts;
}

static bool reserve_workspace(Check *check, uint64_t bytes, Error *err)
{
    LaunchContext *context = harness_context(check->harness);
    Backend *device = context->device;
    if (!check->workspace) {
        check->workspace = context->spare_workspace;
        check->workspace_bytes = context->spare_bytes;
        context->spare_workspace = context->spare_bytes = 0;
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
    Allocator allocator = {start, 0};
    VEC_FOR_EACH (shadow, &check->shadows) {
        if (!shadow->array)
            continue;
        uint64_t bytes = array_allocated_bytes(shadow->array);
        DevPtr saved = place(&allocator, bytes, 1);
        if (!backend_copy(shadow->array->device, saved, shadow->array->address, bytes, err))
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
            restored &= backend_copy(shadow->array->device, shadow->array->address, shadow->saved,
                                     array_allocated_bytes(shadow->array), err);
        shadow->saved = 0;
    }
    return restored;
}

/* Regions that are the same memory share a shadow. A region without one is only read, and needs no
 * more than the guard's inline test. */
static void finish_regions(Check *check, const RunExtras *extras)
{
    Harness *harness = check->harness;
    VEC_FOR_EACH (region, &harness->regions) {
        const RuntimeRegion *canonical = &harness->regions.items[region->canonical];
        region->granules = canonical->granules;
        region->marks = canonical->marks;
        region->suspects = canonical->suspects;
        region->names = canonical->names;
        region->copies = canonical->copies;
        region->layout = canonical->layout;
        region->granule_shift = canonical->granule_shift;
        region->element_shift = canonical->element_shift;
        region->is_traced = extras->is_traced && extras->is_traced[region->canonical];
        region->is_simple = region->granules && !region->pitch && !region->names &&
                            !region->copies && !extras->is_traced && !extras->journal;
    }
    for (size_t i = 0; i < harness->code.param_count; i++) {
        const RuntimeRegion *region = &harness->regions.items[harness_param_region(i)];
        bool is_plain = !region->granules && !region->pitch && !region->is_traced;
        harness->fast[i].read_size = is_plain ? region->size : 0;
    }
}

bool workspace_run(Check *check, const RunExtras *extras, Findings *findings, Error *err)
{
    Harness *harness = check->harness;
    Backend *device = harness_context(harness)->device;
    HarnessRun run = {.timeout = check->timeout, .blocks_a_wave = blocks_a_wave(check)};
    if (!restore_arrays(check, err) ||
        !reserve_workspace(check, lay_out(check, 0, extras, &run).bytes, err))
        return false;
    Parts parts = lay_out(check, check->workspace, extras, &run);
    finish_regions(check, extras);
    RuntimeState *state = &harness->state;
    state->stopped = false;
    state->other_orders = (harness->code.has_named_barriers ? ORDERS_BY_NAMED_BARRIERS : 0) |
                          (harness->code.reads_flags ? ORDERS_BY_FLAGS : 0);
    state->journal = extras->journal;
    state->journal_capacity = extras->journal_capacity;
    state->gathers_evidence = extras->is_traced != NULL;
    state->watch_count = extras->watches ? (unsigned)check->watched.count : 0;

    DevPtr cleared = extras->journal ? parts.after_suspects : check->workspace;
    bool ran =
        save_arrays(check, parts.saved, err) &&
        device->fill(device, cleared, 0, run.wave_memory - cleared, err) &&
        (!state->watch_count || backend_upload(device, state->watches, extras->watches,
                                               state->watch_count * sizeof(RuntimeWatch), err)) &&
        kernel_module_copy_state(harness->kernel->module, harness->ptx, harness->loaded, err) &&
        harness_run(harness, check->call, &check->geometry, &run, findings, err);
    if (!extras->journal && !extras->is_traced)
        check->milliseconds = run.milliseconds;
    return ran;
}

void workspace_release(Check *check)
{
    if (!check->workspace)
        return;
    LaunchContext *context = harness_context(check->harness);
    Backend *device = context->device;
    restore_arrays(check, &(Error){0});
    if (!device->info.is_emulator && !context->spare_workspace &&
        check->workspace_bytes <= KEPT_WORKSPACE_BYTES) {
        context->spare_workspace = check->workspace;
        context->spare_bytes = check->workspace_bytes;
    } else {
        device->release(device, check->workspace);
    }
}
