#include "explain/scan.h"

enum { MOST_LISTED = 1 << 14 };

/* Of two writes that are equally far, the one before the element is the nearer. */
static uint64_t remoteness(uint64_t write, uint64_t element)
{
    return write <= element ? element - write : write - element + 1;
}

static void note_write(WriteScan *scan, Write write)
{
    if (write.address == scan->address) {
        scan->first_hit = scan->hits++ ? scan->first_hit : write;
        scan->last_hit = write;
    }
    if (remoteness(write.address, scan->address) < remoteness(scan->nearest.address, scan->address))
        scan->nearest = write;
    if (scan->lists_writes && scan->writes.count < MOST_LISTED)
        VEC_PUSH(&scan->writes, write);
}

static void hear_access(Listener *listener, Replay *replay, const Event *event)
{
    WriteScan *scan = (WriteScan *)listener;
    const PtxInstruction *instruction = replay_site(replay, event->site)->instruction;
    listener->has_heard_enough = scan->most_work && replay->work > scan->most_work;
    if (!is_write_access(instruction) || event->block < scan->blocks.first ||
        event->block > scan->blocks.last)
        return;
    unsigned bytes = bytes_accessed(instruction);
    FOR_EACH_LANE_IN (lane, event->warp->active) {
        uint64_t start = event->addresses[lane] & -(uint64_t)scan->element_bytes;
        if (start - scan->array_start >= scan->array_bytes)
            continue;
        for (uint64_t address = start; address < start + bytes; address += scan->element_bytes)
            note_write(scan,
                       (Write){address, event->block, event_thread(event, lane), event->site});
    }
}

bool scan_for_writes(Replay *replay, BlockRange blocks, WriteScan *scan, Error *err)
{
    scan->listener = (Listener){.on_access = hear_access};
    scan->blocks = blocks;
    return replay_run(replay, blocks, &scan->listener, err);
}

typedef enum { FINITE, INFINITE, NOT_A_NUMBER } Finiteness;

static Finiteness finiteness(uint64_t bits, PtxType type)
{
    if (type == TYPE_F16X2 || type == TYPE_BF16X2) {
        PtxType half = type == TYPE_F16X2 ? TYPE_F16 : TYPE_BF16;
        Finiteness low = finiteness(bits, half), high = finiteness(bits >> 16, half);
        return low > high ? low : high;
    }
    static const uint64_t infinities[TYPE_F64 + 1] = {[TYPE_F16] = 0x7c00,
                                                      [TYPE_BF16] = 0x7f80,
                                                      [TYPE_F32] = 0x7f800000,
                                                      [TYPE_F64] = UINT64_C(0x7ff) << 52};
    if (!infinities[type])
        return FINITE;
    uint64_t magnitude = bits & UINT64_MAX >> (65 - 8 * ptx_type_size(type));
    return magnitude < infinities[type]    ? FINITE
           : magnitude == infinities[type] ? INFINITE
                                           : NOT_A_NUMBER;
}

/* The arguments of a closed call are not in registers, so its result is taken to be new. */
static bool makes_non_finite(const Site *site, const Event *event, uint32_t lane)
{
    const PtxInstruction *instruction = site->instruction;
    PtxType type = instruction->types[0];
    Finiteness made = finiteness(event_operand(event, instruction->operands, lane), type);
    if (made == FINITE || site->closed_call)
        return made != FINITE;
    PtxType source_type = instruction->types[instruction->type_count - 1];
    for (size_t i = 1; i < instruction->operand_count; i++) {
        const PtxOperand *source = &instruction->operands[i];
        bool is_overwritten =
            register_of(source) && source->symbol == instruction->operands->symbol;
        if (!is_overwritten && finiteness(event_operand(event, source, lane), source_type) >= made)
            return false;
    }
    return true;
}

static bool is_float_arithmetic(const Site *site)
{
    const PtxInstruction *instruction = site->instruction;
    PtxOp op = instruction->op;
    bool only_copies = op == OP_MOV || op == OP_SELP || op == OP_LD || op == OP_LDU;
    return instruction->type_count && ptx_type_class(instruction->types[0]) == CLASS_FLOAT &&
           has_result(instruction) && !site->is_constant && (!only_copies || site->closed_call);
}

static void note_non_finite(NonFiniteScan *scan, Replay *replay, uint64_t start, unsigned bytes)
{
    unsigned size = ptx_type_size(scan->type);
    for (uint64_t address = start & -(uint64_t)size; address < start + bytes; address += size) {
        uint64_t bits;
        if (scan->addresses.count < MOST_LISTED &&
            mirror_read(&replay->mirror, address, size, &bits, &(Error){0}) &&
            finiteness(bits, scan->type) != FINITE)
            VEC_PUSH(&scan->addresses, address);
    }
}

static void hear_report(Listener *listener, Replay *replay, const Event *event)
{
    NonFiniteScan *scan = (NonFiniteScan *)listener;
    const Site *site = replay_site(replay, event->site);
    bool is_atomic = is_atomic_access(site->instruction);
    bool may_be_from_others = replay->has_global_atomics || replay->sites.has_fences;
    bool has_birth = scan->block_with_birth == event->block + 1 ||
                     (scan->block_with_birth && may_be_from_others);
    if (is_write_access(site->instruction) && (has_birth || is_atomic)) {
        FOR_EACH_LANE_IN (lane, event->warp->active)
            if (event->addresses[lane] - scan->array_start < scan->array_bytes)
                note_non_finite(scan, replay, event->addresses[lane],
                                bytes_accessed(site->instruction));
    }
    if (!has_birth && is_float_arithmetic(site)) {
        FOR_EACH_LANE_IN (lane, event->warp->active)
            if (is_atomic || makes_non_finite(site, event, lane))
                scan->block_with_birth = event->block + 1;
    }
    listener->has_heard_enough = scan->addresses.count || replay->work > scan->most_work;
}

bool scan_for_non_finite(Replay *replay, BlockRange blocks, NonFiniteScan *scan, Error *err)
{
    scan->listener = (Listener){.on_report = hear_report};
    return replay_run(replay, blocks, &scan->listener, err);
}
