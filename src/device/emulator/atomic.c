/* atomic.c: read-modify-write, atomic across the workers too. Neighbouring lanes that update one
 * place do it in one exchange. */
#include "base/half.h"
#include "device/emulator/machine.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef union {
    uint64_t bits;
    float f32;
    double f64;
} Word;

static float flushed(float value)
{
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static uint64_t add_halves(HalfFormat format, uint64_t a, uint64_t b)
{
    double sum = half_to_double(format, (uint16_t)a) + half_to_double(format, (uint16_t)b);
    return half_from_double(format, sum);
}

/* Global memory adds in units of its own, which flush f32 denormals and leave NaNs as they are. */
static uint64_t add_f32(Word a, Word b, bool is_global)
{
    if (is_global) {
        a.f32 = flushed(a.f32);
        b.f32 = flushed(b.f32);
    }
    a.f32 = is_global ? flushed(a.f32 + b.f32) : a.f32 + b.f32;
    return isnan(a.f32) ? INT32_MAX : a.bits;
}

static uint64_t add_f64(Word a, Word b, bool is_global)
{
    if (is_global && (isnan(a.f64) || isnan(b.f64)))
        return isnan(b.f64) ? b.bits : a.bits;
    a.f64 = (isnan(a.f64) ? a.f64 : b.f64) + a.f64;
    return a.bits;
}

static uint64_t add_floats(PtxType type, uint64_t a, uint64_t b, bool is_global)
{
    if (type == TYPE_F32)
        return add_f32((Word){a}, (Word){b}, is_global);
    if (type == TYPE_F64)
        return add_f64((Word){a}, (Word){b}, is_global);
    HalfFormat format = type == TYPE_F16 || type == TYPE_F16X2 ? HALF_IEEE : HALF_BRAIN;
    return add_halves(format, a, b) | add_halves(format, a >> 16, b >> 16) << 16;
}

static bool is_less(PtxType type, uint64_t a, uint64_t b)
{
    if (type == TYPE_S32)
        return (int32_t)a < (int32_t)b;
    return type == TYPE_S64 ? (int64_t)a < (int64_t)b : a < b;
}

uint64_t atomic_combine(AtomicOp op, PtxType type, uint64_t old, uint64_t operand)
{
    switch (op) {
    case ATOMIC_ADD:
        return old + operand;
    case ATOMIC_MIN:
        return is_less(type, operand, old) ? operand : old;
    case ATOMIC_MAX:
        return is_less(type, old, operand) ? operand : old;
    case ATOMIC_AND:
        return old & operand;
    case ATOMIC_OR:
        return old | operand;
    case ATOMIC_XOR:
        return old ^ operand;
    case ATOMIC_INC:
        return old >= operand ? 0 : old + 1;
    case ATOMIC_DEC:
        return old == 0 || old > operand ? operand : old - 1;
    case ATOMIC_EXCH:
    case ATOMIC_CAS:
        break;
    }
    return operand;
}

typedef struct {
    uint64_t first[WARP_SIZE], second[WARP_SIZE];
    uint64_t mask; /* of the type's bits */
    bool are_floats, are_global;
} Operands;

/* What `lanes`, one after another, make of `value`. Each gets what it found in `olds`. */
static inline uint64_t update(const Step *step, const Operands *operands, uint32_t lanes,
                              uint64_t value, uint64_t *olds)
{
    FOR_EACH_LANE_IN (lane, lanes) {
        uint64_t first = operands->first[lane];
        olds[lane] = value;
        if (step->variant == ATOMIC_CAS)
            value = value == first ? operands->second[lane] : value;
        else if (operands->are_floats)
            value = add_floats(step->type, value, first, operands->are_global);
        else
            value = atomic_combine(step->variant, step->type, value, first);
        value &= operands->mask;
    }
    return value;
}

/* Shared memory belongs to one worker, and a value that stays the same need not be stored. */
#define DEFINE_UPDATE(bits)                                                                    \
    static void update_##bits(const Step *step, const Operands *operands, uint32_t lanes,      \
                              void *place, uint64_t *olds)                                     \
    {                                                                                          \
        _Atomic uint##bits##_t *word = place;                                                  \
        uint##bits##_t old = atomic_load(word);                                                \
        for (;;) {                                                                             \
            uint##bits##_t updated = (uint##bits##_t)update(step, operands, lanes, old, olds); \
            if (!operands->are_global)                                                         \
                atomic_store_explicit(word, updated, memory_order_relaxed);                    \
            else if (updated != old && !atomic_compare_exchange_weak(word, &old, updated))     \
                continue;                                                                      \
            return;                                                                            \
        }                                                                                      \
    }

DEFINE_UPDATE(16)
DEFINE_UPDATE(32)
DEFINE_UPDATE(64)

static void read_row(const void *row, unsigned bytes, uint64_t mask, uint64_t *restrict values)
{
    if (bytes == sizeof(uint64_t)) {
        memcpy(values, row, WARP_SIZE * sizeof *values);
        return;
    }
    FOR_EACH_LANE (lane)
        values[lane] = ((const uint32_t *)row)[lane] & mask;
}

/* The first of `lanes` and those straight after it that have the same place. */
static uint32_t leading_lanes(char *const *places, uint32_t lanes)
{
    const char *place = places[first_lane(lanes)];
    uint32_t rest = lanes & (lanes - 1);
    while (rest && places[first_lane(rest)] == place)
        rest &= rest - 1;
    return lanes & ~rest;
}

/* Whether a lane's atomic left the word as it was, as those of a wait do. */
static bool only_looks(const Step *step, const Operands *operands, uint32_t lane, uint64_t old)
{
    if (step->variant == ATOMIC_CAS)
        return old != operands->first[lane] || old == operands->second[lane];
    if (step->variant == ATOMIC_EXCH)
        return old == operands->first[lane];
    return step->variant == ATOMIC_OR ? !(operands->first[lane] & ~old) : !operands->first[lane];
}

const Step *step_atomic(Warp *warp, const Step *step)
{
    unsigned bytes = ptx_type_size(step->type);
    char *places[WARP_SIZE];
    if (!warp_locate_each(warp, step, bytes, "updates", places))
        return STEP_SUSPEND;
    warp->polled = true;

    Operands operands;
    operands.mask = UINT64_MAX >> (64 - 8 * bytes);
    operands.are_floats = ptx_type_class(step->type) == CLASS_FLOAT;
    read_row(warp_row(warp, step->in[1]), bytes, operands.mask, operands.first);
    if (step->variant == ATOMIC_CAS)
        read_row(warp_row(warp, step->in[2]), bytes, operands.mask, operands.second);

    uint64_t olds[WARP_SIZE];
    Region shared = warp->block->shared;
    for (uint32_t rest = warp->active, lanes; rest; rest &= ~lanes) {
        char *place = places[first_lane(rest)];
        lanes = leading_lanes(places, rest);
        operands.are_global = (uintptr_t)place - (uintptr_t)shared.base >= shared.size;
        if (bytes == sizeof(uint64_t))
            update_64(step, &operands, lanes, place, olds);
        else if (bytes == sizeof(uint32_t))
            update_32(step, &operands, lanes, place, olds);
        else
            update_16(step, &operands, lanes, place, olds);
    }

    bool is_futile = true;
    FOR_EACH_LANE_IN (lane, warp->active)
        if (!(is_futile = only_looks(step, &operands, lane, olds[lane])))
            break;
    warp->futile_polls += is_futile;
    warp->block->has_progressed |= !is_futile && !warp->has_read_clock;

    void *out = warp_row(warp, step->out[0]);
    FOR_EACH_LANE_IN (lane, warp->active) {
        if (bytes == sizeof(uint64_t))
            ((uint64_t *)out)[lane] = olds[lane];
        else
            ((uint32_t *)out)[lane] = (uint32_t)olds[lane];
    }
    return step + 1;
}
