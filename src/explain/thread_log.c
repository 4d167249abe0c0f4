#include "explain/thread_log.h"

#include <stdlib.h>

enum { MOST_ENTRIES = 200000 };

static bool is_worth_logging(const Site *site)
{
    const PtxInstruction *instruction = site->instruction;
    PtxOp op = instruction->op;
    if (op == OP_CALL || op == OP_BRA)
        return site->line && (op == OP_CALL || instruction->guard);
    return site->variable || is_memory_access(instruction) || op == OP_BAR || op == OP_BARRIER;
}

static void read_bits(const PtxInstruction *instruction, const Event *event, uint32_t lane,
                      uint64_t bits[STEP_OUTPUTS])
{
    const PtxOperand *operands = instruction->operands;
    if (instruction->op == OP_BRA) {
        bits[0] = observer_read(event->warp, instruction->guard, lane) ^ instruction->guard_negated;
    } else if (is_atomic_access(instruction)) {
        bits[0] = event_operand(event, operands + instruction->operand_count - 1, lane);
        bits[1] = event_operand(event, operands, lane);
    } else if (instruction->op == OP_ST || has_result(instruction)) {
        const PtxOperand *values = operands + (instruction->op == OP_ST);
        for (size_t i = 0; i < element_count(values) && i < STEP_OUTPUTS; i++)
            bits[i] = event_operand(event, element_of(values, i), lane);
    }
}

static void hear(Listener *listener, Replay *replay, const Event *event)
{
    ThreadLog *log = (ThreadLog *)listener;
    uint32_t lane = log->thread % WARP_SIZE;
    if (event->block != log->block || event_thread(event, lane) != log->thread ||
        !(event->warp->active >> lane & 1) || event->number > log->last_event)
        return;
    const Site *site = replay_site(replay, event->site);
    if (log->only_site ? event->site != log->only_site - 1 : !is_worth_logging(site))
        return;

    LogEntry *entry = &log->latest[event->site];
    *entry = (LogEntry){.site = event->site,
                        .line = replay_line(replay, event->site, log->thread),
                        .is_after = event->is_after,
                        .event = event->number,
                        .address = is_memory_access(site->instruction) ? event->addresses[lane] : 0,
                        .times = entry->times + 1};
    read_bits(site->instruction, event, lane, entry->bits);
    log->is_cut = log->entries.count == MOST_ENTRIES;
    if (!log->keeps_only_latest && !log->is_cut)
        VEC_PUSH(&log->entries, *entry);
}

static int by_event(const void *a, const void *b)
{
    uint64_t left = ((const LogEntry *)a)->event, right = ((const LogEntry *)b)->event;
    return (left > right) - (left < right);
}

bool thread_log_take(Replay *replay, BlockRange blocks, ThreadLog *log, Error *err)
{
    size_t sites = replay->sites.all.count;
    log->listener = (Listener){.on_report = hear};
    log->latest = memory_new(sites, sizeof *log->latest);
    bool ran = replay_run(replay, blocks, &log->listener, err);
    for (size_t site = 0; log->keeps_only_latest && site < sites; site++)
        if (log->latest[site].times)
            VEC_PUSH(&log->entries, log->latest[site]);
    if (log->keeps_only_latest && log->entries.count)
        qsort(log->entries.items, log->entries.count, sizeof(LogEntry), by_event);
    free(log->latest);
    log->latest = NULL;
    return ran;
}
