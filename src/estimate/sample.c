#include "estimate/sample.h"

#include "base/clock.h"
#include "estimate/shortcuts.h"
#include "ptx/tiles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Work is counted in units of about the time to follow one instruction. */
enum { WORK_OF_A_PHASE = 3000000, WORK_OF_A_FETCH = 120, WORK_OF_A_START = 1000 };
enum { WORK_OF_A_TENSOR_USE = 4 };
enum { WORK_TO_HURRY = 3000000, WORK_TO_GIVE_UP = 16000000, WORK_BETWEEN_LOOKS = 4096 };
/* The neighbours are about as many blocks as a large GPU holds at once. */
enum { MOST_SPREAD_BLOCKS = 256, MOST_NEIGHBOURS = 2048 };
/* The assembler unrolls small loops further, so that the loads of several rounds overlap. */
enum { LONGEST_UNROLLED = 64, ROUNDS_UNROLLED = 4 };

typedef struct {
    Listener listener;
    Replay *replay;
    Sample *sample;
    Registers registers;
    Loops loops;
    Shortcuts shortcuts;
    Paths paths;
    Traffic traffic;
    double deadline;
    uint64_t work_of_a_phase, phase_end, other_work, next_look;
    uint64_t most_work; /* that a block has taken */

    /* Of the block in hand. */
    Work block;
    uint64_t work_at_start;
    bool has_accessed, is_abandoned;
    int abandoned_line;
} Sampler;

static uint64_t work_done(const Sampler *sampler)
{
    return sampler->other_work + sampler->traffic.work +
           WORK_OF_A_FETCH * sampler->replay->mirror.fetches;
}

static bool is_phase_over(const Sampler *sampler)
{
    return work_done(sampler) >= sampler->phase_end || clock_seconds() >= sampler->deadline;
}

static Work work_new(const Replay *replay)
{
    return (Work){.sites = memory_new(replay->sites.all.count, sizeof(SiteWork)),
                  .spans = memory_new(replay->mirror.spans.count, sizeof(SpanTraffic))};
}

static void work_free(Work *work)
{
    free(work->sites);
    free(work->spans);
}

static void add_work(const Replay *replay, Work *sum, const Work *part, double times)
{
    for (size_t i = 0; i < replay->sites.all.count; i++) {
        sum->sites[i].visits += times * part->sites[i].visits;
        sum->sites[i].lanes += times * part->sites[i].lanes;
        for (int kind = 0; kind < ACCESS_COUNT_KINDS; kind++)
            sum->sites[i].counts[kind] += times * part->sites[i].counts[kind];
    }
    for (size_t i = 0; i < replay->mirror.spans.count; i++) {
        sum->spans[i].lines += times * part->spans[i].lines;
        sum->spans[i].first_read_sectors += times * part->spans[i].first_read_sectors;
    }
    for (int i = 0; i < GAP_CLASSES; i++)
        sum->gaps[i] += times * part->gaps[i];
    sum->local_sectors += times * part->local_sectors;
    sum->requests += times * part->requests;
    sum->path.cycles += times * part->path.cycles;
    sum->path.loads += times * part->path.loads;
    sum->path.misses += times * part->path.misses;
}

static void note_access(Listener *listener, Replay *replay, const Event *event)
{
    Sampler *sampler = (Sampler *)listener;
    sampler->has_accessed = true;
    if (!replay->grid_count ||
        event->addresses[first_lane(event->warp->active)] != replay->grid_count)
        return;
    sampler->sample->has_passed_grid_sync = true;
    uint32_t loop = sampler->loops.places[event->site].loop;
    if (loop != NO_LOOP && !is_write_access(replay_site(replay, event->site)->instruction))
        sampler->loops.all.items[loop].watches_others = false; /* the barrier's own */
}

static void watch_budget(Sampler *sampler, const Event *event)
{
    uint64_t spent = work_done(sampler) - sampler->work_at_start;
    sampler->next_look = work_done(sampler) + WORK_BETWEEN_LOOKS;
    sampler->shortcuts.is_hurried |= spent > WORK_TO_HURRY;
    bool may_go_on = spent < WORK_TO_GIVE_UP && !sampler->shortcuts.waiting &&
                     clock_seconds() < sampler->deadline;
    if (may_go_on || sampler->is_abandoned)
        return;
    uint32_t loop = sampler->loops.places[event->site].loop;
    sampler->abandoned_line = loop != NO_LOOP ? sampler->loops.all.items[loop].line : 0;
    sampler->is_abandoned = event->warp->block->failed = true;
}

static bool ends_stretch(const Sampler *sampler, uint32_t site, uint64_t round)
{
    const PtxInstruction *instruction = replay_site(sampler->replay, site)->instruction;
    PtxOp op = instruction->op;
    if (op != OP_BRA || sampler->sample->costs[site].is_predicated)
        return op == OP_BRX || op == OP_CALL || op == OP_RET ||
               sampler->sample->costs[site].has_branch;
    if (ptx_is_scaffolding(instruction))
        return false;
    uint32_t number = sampler->loops.places[site].loop;
    const Loop *loop = number != NO_LOOP ? &sampler->loops.all.items[number] : NULL;
    bool is_unrolled = loop && loop->is_straight && loop->has_fixed_step && !loop->ends_by_data &&
                       loop->size <= LONGEST_UNROLLED;
    return instruction->guard && (!is_unrolled || round % ROUNDS_UNROLLED == 0);
}

static double most_requests(const Shortcuts *shortcuts)
{
    double most = 0;
    for (int i = 0; i < shortcuts->warp_count; i++)
        most = fmax(most, shortcuts->warps[i].requests);
    return most;
}

/* A warp's requests serve as its clock, and a barrier brings all warps to the same time. */
static void level_requests(Shortcuts *shortcuts)
{
    double most = most_requests(shortcuts);
    for (int i = 0; i < shortcuts->warp_count; i++)
        shortcuts->warps[i].requests = most;
}

static void note_instruction(Listener *listener, Replay *replay, const Event *event)
{
    Sampler *sampler = (Sampler *)listener;
    if (event->is_after && replay_site(replay, event->site)->instruction->op == OP_CALL)
        return;
    sampler->other_work++;
    if (work_done(sampler) >= sampler->next_look)
        watch_budget(sampler, event);
    uint64_t round = shortcuts_follow(&sampler->shortcuts, event);
    Progress *progress = &sampler->shortcuts.warps[event->warp->index];
    SiteWork *work = &sampler->block.sites[event->site];
    const Cost *cost = &sampler->sample->costs[event->site];
    unsigned tensor_work =
        WORK_OF_A_TENSOR_USE * (cost->uses[PIPE_TENSOR] + cost->uses[PIPE_TENSOR64]);
    progress->steps += tensor_work;
    sampler->other_work += tensor_work;
    work->visits += progress->weight;
    work->lanes += progress->weight * __builtin_popcount(event->warp->active);

    AccessDelay delay;
    uint64_t barriers = sampler->paths.barriers;
    if (sampler->has_accessed)
        delay = traffic_add(&sampler->traffic,
                            &(Request){event, progress->weight, &progress->requests, work->counts});
    paths_add(&sampler->paths, event, cost, sampler->has_accessed ? &delay : NULL,
              progress->weight);
    if (sampler->paths.barriers != barriers)
        level_requests(&sampler->shortcuts);
    if (ends_stretch(sampler, event->site, round))
        paths_end_stretch(&sampler->paths, event, cost);
    sampler->has_accessed = false;
}

static void start_block(Sampler *sampler)
{
    traffic_start_block(&sampler->traffic);
    for (int i = 0; i < sampler->shortcuts.warp_count; i++)
        sampler->shortcuts.warps[i].requests = 0;
    sampler->shortcuts.waiting = NULL;
    sampler->is_abandoned = sampler->has_accessed = false;
    sampler->work_at_start = work_done(sampler);
}

static bool run_blocks(Sampler *sampler, BlockRange blocks, Error *err)
{
    start_block(sampler);
    sampler->other_work += WORK_OF_A_START + sampler->replay->sites.all.count / 2;
    bool ran = replay_run(sampler->replay, blocks, &sampler->listener, err);
    sampler->sample->skipped_accesses += sampler->replay->skipped_accesses;
    sampler->sample->has_halted |= sampler->replay->observer.halted_threads > 0;
    return ran || sampler->is_abandoned;
}

/* A block that was abandoned counts as far as it got. It is left out if it only waited, or if the
 * time ran out before it showed itself longer than the others. Adds 1 to `count` if it counts. */
static bool add_block(Sampler *sampler, uint64_t number, Work *sum, uint64_t *count, Error *err)
{
    Work *block = &sampler->block;
    Sample *sample = sampler->sample;
    memset(block->sites, 0, sampler->replay->sites.all.count * sizeof *block->sites);
    if (!run_blocks(sampler, (BlockRange){number, number}, err))
        return false;
    block->path = paths_end_block(&sampler->paths);
    if (sampler->shortcuts.waiting)
        sample->dependent_line = sampler->shortcuts.waiting->line;
    uint64_t spent = work_done(sampler) - sampler->work_at_start;
    bool is_long = !sampler->shortcuts.waiting && spent > 2 * sampler->most_work;
    if (sampler->is_abandoned && sample->blocks && !is_long)
        return true;
    if (sampler->is_abandoned && is_long)
        sample->unfinished_line = sampler->abandoned_line;
    sampler->most_work = spent > sampler->most_work ? spent : sampler->most_work;

    const BlockTraffic *traffic = &sampler->traffic.current;
    memcpy(block->gaps, traffic->gaps, sizeof block->gaps);
    memcpy(block->spans, traffic->spans, sampler->replay->mirror.spans.count * sizeof(SpanTraffic));
    block->local_sectors = traffic->local_sectors;
    block->requests = most_requests(&sampler->shortcuts);
    add_work(sampler->replay, sum, block, 1);
    if (block->path.cycles > sample->longest_path.cycles)
        sample->longest_path = block->path;
    sample->blocks++;
    ++*count;
    return true;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Steps of the golden ratio spread any number of blocks evenly, along each axis of the grid. */
static uint64_t spreading_step(uint64_t count)
{
    uint64_t step = (uint64_t)((double)count * 0.6180339887498949);
    while (common_divisor(count, step) != 1)
        step++;
    return step;
}

/* The first block often has a job of its own, so it stands for itself alone if others ran too. */
static bool run_spread_blocks(Sampler *sampler, Error *err)
{
    const Replay *replay = sampler->replay;
    Work *total = &sampler->sample->work;
    uint64_t others = geometry_blocks(&replay->launch.geometry) - 1, firsts = 0, count = 0;
    Work first = work_new(replay), rest = work_new(replay);
    sampler->phase_end = sampler->work_of_a_phase;
    bool ran = add_block(sampler, 0, &first, &firsts, err);
    uint64_t step = others ? spreading_step(others) : 0, number = others / 2;
    for (uint64_t i = 0; ran && i < others && i < MOST_SPREAD_BLOCKS; i++) {
        if (sampler->sample->unfinished_line >= 0 || (i > 0 && is_phase_over(sampler)))
            break;
        ran = add_block(sampler, 1 + number, &rest, &count, err);
        number = (number + step) % others;
    }
    add_work(replay, total, &first, count ? 1 : 1 + (double)others);
    add_work(replay, total, &rest, count ? (double)others / (double)count : 0);
    work_free(&first);
    work_free(&rest);
    return ran;
}

static void end_neighbour(Listener *listener, Replay *replay)
{
    (void)replay;
    Sampler *sampler = (Sampler *)listener;
    paths_end_block(&sampler->paths);
    listener->has_heard_enough = is_phase_over(sampler);
    start_block(sampler);
}

/* Blocks that run at the same time find in the L2 cache what one of them has fetched. */
static bool run_neighbours(Sampler *sampler, Error *err)
{
    uint64_t count = geometry_blocks(&sampler->replay->launch.geometry);
    bool has_seen_all = sampler->sample->blocks == count;
    if (has_seen_all || sampler->sample->unfinished_line >= 0 ||
        clock_seconds() >= sampler->deadline)
        return true;
    BlockRange range = {.first = count > MOST_NEIGHBOURS ? (count - MOST_NEIGHBOURS) / 2 : 0};
    range.last = (count > MOST_NEIGHBOURS ? range.first + MOST_NEIGHBOURS : count) - 1;
    traffic_forget_lines(&sampler->traffic);
    sampler->phase_end = work_done(sampler) + sampler->work_of_a_phase;
    sampler->listener.on_block_end = end_neighbour;
    return run_blocks(sampler, range, err);
}

static void note_dependent_loops(Sampler *sampler)
{
    const SiteWork *sites = sampler->sample->work.sites;
    VEC_FOR_EACH (loop, &sampler->loops.all)
        if (loop->watches_others && loop->ends_by_data && sites[loop->header].visits > 0)
            sampler->sample->dependent_line = loop->line;
}

static bool run_phases(Sampler *sampler, Error *err)
{
    Sample *sample = sampler->sample;
    if (!run_spread_blocks(sampler, err))
        return false;
    double blocks = (double)geometry_blocks(&sampler->replay->launch.geometry);
    Contention contention = traffic_find_contention(&sampler->traffic);
    sample->atomic_queue =
        fmax(contention.single, contention.common * blocks / (double)sample->blocks);
    note_dependent_loops(sampler);
    if (!run_neighbours(sampler, err))
        return false;
    traffic_find_sharing(&sampler->traffic, sample->sharing);
    sample->has_cut_loops = sampler->shortcuts.has_cut;
    return true;
}

bool sample_take(Replay *replay, double effort, double seconds, Sample *sample, Error *err)
{
    Sampler sampler = {.listener = {.on_access = note_access, .on_report = note_instruction},
                       .replay = replay,
                       .sample = sample,
                       .registers = registers_new(&replay->sites),
                       .deadline = clock_seconds() + seconds,
                       .work_of_a_phase = (uint64_t)(effort * WORK_OF_A_PHASE),
                       .block = work_new(replay)};
    replay->passes_grid_barrier = true;
    mirror_use_small_chunks(&replay->mirror);
    sampler.loops = loops_new(&sampler.registers);
    *sample = (Sample){.work = work_new(replay),
                       .costs = costs_new(&sampler.registers, &sampler.loops),
                       .sharing = memory_new(replay->mirror.spans.count, sizeof(SpanSharing)),
                       .unfinished_line = -1,
                       .dependent_line = -1};
    int warps = (int)(round_up(geometry_threads(&replay->launch.geometry), WARP_SIZE) / WARP_SIZE);
    shortcuts_open(&sampler.shortcuts, &replay->sites, &sampler.loops, warps);
    paths_open(&sampler.paths, &sampler.registers, warps);
    traffic_open(&sampler.traffic, replay, sample->costs);

    bool ran = run_phases(&sampler, err);

    traffic_close(&sampler.traffic);
    paths_close(&sampler.paths);
    shortcuts_close(&sampler.shortcuts);
    loops_free(&sampler.loops);
    registers_free(&sampler.registers);
    work_free(&sampler.block);
    return ran;
}

void sample_free(Sample *sample)
{
    work_free(&sample->work);
    free(sample->costs);
    free(sample->sharing);
    *sample = (Sample){0};
}
