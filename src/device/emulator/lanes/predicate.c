/* predicate.c: operations that make or use predicates. Each result is XORed with the step's
 * `immediate`, so that an operation serves for its negation too. */
#include "device/emulator/lanes/lanes.h"

/* Columns: name, inputs, an unsigned type as wide, condition. */
#define OF_FLOAT(X, F, Word)              \
    X(eq_##F, F, Word, a == b)            \
    X(ne_##F, F, Word, (a < b) | (a > b)) \
    X(lt_##F, F, Word, a < b)             \
    X(le_##F, F, Word, a <= b)            \
    X(num_##F, F, Word, (a == a) & (b == b))

#define COMPARISONS(X)          \
    X(eq_u32, u32, u32, a == b) \
    X(eq_u64, u64, u64, a == b) \
    X(lt_u32, u32, u32, a < b)  \
    X(lt_s32, s32, u32, a < b)  \
    X(lt_u64, u64, u64, a < b)  \
    X(lt_s64, s64, u64, a < b)  \
    OF_FLOAT(X, f32, u32)       \
    OF_FLOAT(X, f64, u64)

#define DEFINE_COMPARISON(name, Input, Word, condition)                  \
    static const Step *name(Warp *warp, const Step *step)                \
    {                                                                    \
        const void *const inputs[] = INPUT_ROWS(warp, step);             \
        _Alignas(32) Word masks[WARP_SIZE];                              \
        VECTORISED FOR_EACH_LANE (lane)                                  \
        {                                                                \
            Input a = INPUT(Input, 0), b = INPUT(Input, 1);              \
            masks[lane] = -(Word)(condition);                            \
        }                                                                \
        return store_predicate(warp, step, bits_of_masks_##Word(masks)); \
    }
COMPARISONS(DEFINE_COMPARISON)

/* Columns: name, value. */
#define LOGIC(X)         \
    X(mov_pred, a)       \
    X(not_pred, ~a)      \
    X(and_pred, (a & b)) \
    X(or_pred, a | b)    \
    X(xor_pred, a ^ b)

#define DEFINE_LOGIC(name, expression)                                                    \
    static const Step *name(Warp *warp, const Step *step)                                 \
    {                                                                                     \
        u32 a = warp_predicate(warp, step->in[0]), b = warp_predicate(warp, step->in[1]); \
        (void)b;                                                                          \
        return store_predicate(warp, step, expression);                                   \
    }
LOGIC(DEFINE_LOGIC)

#define DEFINE_SELECT(Word)                                                           \
    static const Step *selp_##Word(Warp *warp, const Step *step)                      \
    {                                                                                 \
        const void *const inputs[] = INPUT_ROWS(warp, step);                          \
        u32 first = warp_predicate(warp, step->in[2]);                                \
        STORE_LANES(Word, blend_##Word(first, lane, INPUT(Word, 0), INPUT(Word, 1))); \
        return step + 1;                                                              \
    }
DEFINE_SELECT(u32)
DEFINE_SELECT(u64)

/* in[0] is the number of the call to go back to. A raw kernel can have overwritten it. */
static const Step *return_u32(Warp *warp, const Step *step)
{
    const Program *program = warp->block->program;
    const u32 *calls = warp_row(warp, step->in[0]);
    for (;;) {
        u32 first = first_lane(warp->active), call = calls[first];
        if (call >= program->return_points.count)
            return warp_fault(warp, step, first, ERROR_OUT_OF_BOUNDS, "has overwritten its stack");
        _Alignas(32) u32 masks[WARP_SIZE];
        VECTORISED FOR_EACH_LANE (lane) masks[lane] = -(u32)(calls[lane] == call);
        u32 alike = bits_of_masks_u32(masks) & warp->active;
        if (alike == warp->active)
            return program->return_points.items[call];
        warp_make_ready(warp, program->return_points.items[call], alike);
        warp->active &= ~alike;
    }
}

#define AS_PREDICATE(name, ...) {#name, name, ROW_PREDICATE},

OPERATION_TABLE(predicate) = {
    {"return_u32", return_u32, ROW_NONE},
    {"selp_u32", selp_u32, ROW_32},
    {"selp_u64", selp_u64, ROW_64},
    COMPARISONS(AS_PREDICATE) LOGIC(AS_PREDICATE){0},
};
