/* atomic.c: read-modify-write, atomic across the workers too. */
#include "base/half.h"
#include "emulator/machine.h"

typedef union {
    uint64_t bits;
    float f32;
    double f64;
} Word;

static uint64_t add_halves(HalfFormat format, uint64_t a, uint64_t b)
{
    double sum = half_to_double(format, (uint16_t)a) + half_to_double(format, (uint16_t)b);
    return half_from_double(format, sum);
}

static uint64_t add(PtxType type, uint64_t a, uint64_t b)
{
    HalfFormat format = type == TYPE_F16 || type == TYPE_F16X2 ? HALF_IEEE : HALF_BRAIN;
    Word sum = {a}, addend = {b};
    if (type == TYPE_F32)
        sum.f32 += addend.f32;
    else if (type == TYPE_F64)
        sum.f64 += addend.f64;
    else if (ptx_type_class(type) == CLASS_FLOAT)
        sum.bits = add_halves(format, a, b) | add_halves(format, a >> 16, b >> 16) << 16;
    else
        sum.bits += b;
    return sum.bits;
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
        return add(type, old, operand);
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

#define DEFINE_UPDATE(bits)                                                                  \
    static uint64_t update_##bits(const Step *step, void *place, uint##bits##_t first,       \
                                  uint##bits##_t second)                                     \
    {                                                                                        \
        _Atomic uint##bits##_t *word = place;                                                \
        if (step->variant == ATOMIC_CAS) {                                                   \
            atomic_compare_exchange_strong(word, &first, second);                            \
            return first;                                                                    \
        }                                                                                    \
        uint##bits##_t old = atomic_load(word), updated;                                     \
        do                                                                                   \
            updated = (uint##bits##_t)atomic_combine(step->variant, step->type, old, first); \
        while (!atomic_compare_exchange_weak(word, &old, updated));                          \
        return old;                                                                          \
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
    FOR_EACH_LANE_IN (lane, warp->active) {
        if (bytes == 8) {
            uint64_t a = ((const uint64_t *)first)[lane], b = ((const uint64_t *)second)[lane];
            ((uint64_t *)out)[lane] = update_64(step, places[lane], a, b);
            continue;
        }
        uint32_t a = ((const uint32_t *)first)[lane], b = ((const uint32_t *)second)[lane];
        uint64_t old = bytes == 4 ? update_32(step, places[lane], a, b)
                                  : update_16(step, places[lane], (uint16_t)a, (uint16_t)b);
        ((uint32_t *)out)[lane] = (uint32_t)old;
    }
    return step + 1;
}
