#include "explain/tape.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BYTES ((size_t)160 << 20)

static size_t count_details(const TapeEntry *entry)
{
    if (entry->details_form == DETAILS_LISTED)
        return (size_t)__builtin_popcount(entry->active);
    return entry->details_form == DETAILS_LINEAR ? 2 : 0;
}

/* An entry that starts a block has, before its details, the number of the block before it. */
static size_t count_words(const TapeEntry *entry)
{
    return count_details(entry) + entry->starts_block;
}

static void drop_older_half(Tape *tape)
{
    size_t entries = tape->entries.count / 2, words = 0;
    for (size_t i = 0; i < entries; i++)
        words += count_words(&tape->entries.items[i]);
    tape->dropped += entries;
    tape->entries.count -= entries;
    tape->details.count -= words;
    memmove(tape->entries.items, tape->entries.items + entries,
            tape->entries.count * sizeof(TapeEntry));
    memmove(tape->details.items, tape->details.items + words,
            tape->details.count * sizeof(uint64_t));
}

static DetailsForm add_details(Tape *tape, uint32_t active, const uint64_t *details)
{
    uint32_t first = first_lane(active);
    uint64_t step = active >> first & 2 ? details[first + 1] - details[first] : 0;
    uint64_t base = details[first] - first * step;
    bool is_linear = true;
    FOR_EACH_LANE_IN (lane, active)
        is_linear &= details[lane] == base + lane * step;
    if (is_linear) {
        VEC_PUSH(&tape->details, base);
        VEC_PUSH(&tape->details, step);
        return DETAILS_LINEAR;
    }
    FOR_EACH_LANE_IN (lane, active)
        VEC_PUSH(&tape->details, details[lane]);
    return DETAILS_LISTED;
}

static uint64_t shuffle_source(const PtxInstruction *instruction, const Event *event, uint32_t lane)
{
    CollectiveOp mode = ptx_has_modifier(instruction, "up")     ? SHUFFLE_UP
                        : ptx_has_modifier(instruction, "down") ? SHUFFLE_DOWN
                        : ptx_has_modifier(instruction, "bfly") ? SHUFFLE_BUTTERFLY
                                                                : SHUFFLE_INDEX;
    const PtxOperand *operands = instruction->operands;
    int source = shuffle_source_lane(mode, lane, (uint32_t)event_operand(event, operands + 2, lane),
                                     (uint32_t)event_operand(event, operands + 3, lane));
    uint32_t members = event->warp->active;
    if (instruction->operand_count > 4)
        members &= (uint32_t)event_operand(event, operands + 4, lane);
    return source < 0 ? lane : members >> source & 1 ? (uint64_t)source : WARP_SIZE;
}

static const uint64_t *find_details(const PtxInstruction *instruction, const Event *event,
                                    uint64_t room[WARP_SIZE])
{
    if (is_memory_access(instruction))
        return event->addresses;
    if (instruction->op == OP_SHFL) {
        FOR_EACH_LANE_IN (lane, event->warp->active)
            room[lane] = shuffle_source(instruction, event, lane);
        return room;
    }
    if (instruction->op != OP_CALL || ptx_call(instruction).callee)
        return NULL;
    PtxOperand target = ptx_call(instruction).target;
    FOR_EACH_LANE_IN (lane, event->warp->active)
        room[lane] = event_operand(event, &target, lane) - FUNCTION_ADDRESS_BASE;
    return room;
}

static uint32_t find_chosen(const PtxInstruction *instruction, const Event *event)
{
    const PtxOperand *operands = instruction->operands;
    uint32_t chosen = 0;
    if (instruction->op == OP_SELP) {
        FOR_EACH_LANE_IN (lane, event->warp->active)
            chosen |= (uint32_t)(event_operand(event, operands + 3, lane) != 0) << lane;
    } else if (instruction->op == OP_ATOM && ptx_has_modifier(instruction, "cas")) {
        uint64_t mask = UINT64_MAX >> (64 - 8 * bytes_accessed(instruction));
        FOR_EACH_LANE_IN (lane, event->warp->active) {
            uint64_t old = event_operand(event, operands, lane);
            chosen |= (uint32_t)(old == (event_operand(event, operands + 2, lane) & mask)) << lane;
        }
    }
    return chosen;
}

static void hear(Listener *listener, Replay *replay, const Event *event)
{
    Tape *tape = (Tape *)listener;
    const PtxInstruction *instruction = replay_site(replay, event->site)->instruction;
    TapeEntry entry = {event->site,
                       event->warp->active,
                       find_chosen(instruction, event),
                       (uint8_t)event->warp->index,
                       DETAILS_NONE,
                       event->is_after,
                       event->block != tape->last_block};
    if (entry.starts_block)
        VEC_PUSH(&tape->details, tape->last_block);
    tape->last_block = event->block;

    uint64_t room[WARP_SIZE];
    const uint64_t *details = find_details(instruction, event, room);
    if (details)
        entry.details_form = add_details(tape, entry.active, details);
    VEC_PUSH(&tape->entries, entry);
    if (tape->entries.count * sizeof entry + tape->details.count * sizeof *details > MOST_BYTES)
        drop_older_half(tape);
}

bool tape_record(Replay *replay, BlockRange blocks, Tape *tape, Error *err)
{
    *tape = (Tape){.listener = {.on_report = hear}, .last_block = UINT64_MAX};
    return replay_run(replay, blocks, &tape->listener, err);
}

void tape_free(Tape *tape)
{
    free(tape->entries.items);
    free(tape->details.items);
    *tape = (Tape){0};
}

TapeCursor tape_end(const Tape *tape)
{
    const uint64_t *end = tape->details.items ? tape->details.items + tape->details.count : NULL;
    return (TapeCursor){{0}, tape->dropped + tape->entries.count, tape->last_block, end};
}

bool tape_step_back(const Tape *tape, TapeCursor *cursor)
{
    if (cursor->number == tape->dropped)
        return false;
    if (cursor->entry.starts_block)
        cursor->block = *--cursor->details;
    cursor->entry = tape->entries.items[--cursor->number - tape->dropped];
    cursor->details -= count_details(&cursor->entry);
    return true;
}

uint64_t tape_detail(const TapeCursor *cursor, uint32_t lane)
{
    if (cursor->entry.details_form == DETAILS_LINEAR)
        return cursor->details[0] + lane * cursor->details[1];
    return cursor->details[__builtin_popcount(cursor->entry.active & ((1U << lane) - 1))];
}
