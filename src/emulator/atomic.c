/* atomic.c: read-modify-write, atomic across the workers too. */
#include "base/half.h"
#include "emulator/machine.h"

#include <float.h>
#include <math.h>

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
    AtomicOp op;
    PtxType type;
    bool is_float, is_global;
} Update;

#define DEFINE_UPDATE(bits)                                                                   \
    static uint##bits##_t update_##bits(Update update, void *place, uint##bits##_t first,     \
                                        uint##bits##_t second)                                \
    {                                                                                         \
        _Atomic uint##bits##_t *word = place;                                                 \
        if (update.op == ATOMIC_CAS) {                                                        \
            atomic_compare_exchange_strong(word, &first, second);                             \
            return first;                                                                     \
        }                                                                                     \
        uint##bits##_t old = atomic_load(word);                                               \
        uint64_t updated;                                                                     \
        do                                                                                    \
            updated = update.is_float ? add_floats(update.type, old, first, update.is_global) \
                                      : atomic_combine(update.op, update.type, old, first);   \
        while (!atomic_compare_exchange_weak(word, &old, (uint##bits##_t)updated));           \
        return old;                                                                           \
    }

DEFINE_UPDATE(16)
DEFINE_UPDATE(32)
DEFINE_UPDATE(64)

const Step *step_atomic(Warp *warp, const Step *step)
{
    unsigned bytes = ptx_type_size(step->type);
    char *places[WARP_SIZE];
    if (!warp_locate_each(warp, step, bytes, "updates", places))
        return STEP_SUSPEND;
    warp->polled = true;

    void *out = warp_row(warp, step->out[0]);
    const void *first = warp_row(warp, step->in[1]), *second = warp_row(warp, step->in[2]);
    Update update = {step->variant, step->type,
                     .is_float = ptx_type_class(step->type) == CLASS_FLOAT};
    Region shared = warp->block->shared;
    FOR_EACH_LANE_IN (lane, warp->active) {
        update.is_global = (uintptr_t)places[lane] - (uintptr_t)shared.base >= shared.size;
        if (bytes == 8) {
            uint64_t a = ((const uint64_t *)first)[lane], b = ((const uint64_t *)second)[lane];
            ((uint64_t *)out)[lane] = update_64(update, places[lane], a, b);
            continue;
        }
        uint32_t a = ((const uint32_t *)first)[lane], b = ((const uint32_t *)second)[lane];
        uint64_t old = bytes == 4 ? update_32(update, places[lane], a, b)
                                  : update_16(update, places[lane], (uint16_t)a, (uint16_t)b);
        ((uint32_t *)out)[lane] = (uint32_t)old;
    }
    return step + 1;
}
