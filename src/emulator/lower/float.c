/* float.c: floating-point arithmetic. The 16-bit types are computed in f64 and rounded once. */
#include "emulator/lower/lower.h"

#include <fenv.h>

void lower_rounding(Lowering *l, const char *word)
{
    if (!word || text_equal(word, "rn"))
        return;
    Step *step = lower_last_step(l);
    step->inner = step->run;
    step->run = step_rounded;
    step->immediate = FE_TOWARDZERO;
    if (!text_equal(word, "rz"))
        step->immediate = text_equal(word, "rm") ? FE_DOWNWARD : FE_UPWARD;
}

static size_t source_count(PtxOp op)
{
    if (op == OP_FMA || op == OP_MAD)
        return 3;
    bool is_binary = op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_MIN ||
                     op == OP_MAX || op == OP_COPYSIGN;
    return is_binary ? 2 : 1;
}

/* `type` is "f32" or "f64". */
static Slot compute(Lowering *l, const char *type, Slot inputs[4], bool flushes)
{
    PtxOp op = l->instruction->op;
    for (size_t i = 0; flushes && i < source_count(op); i++)
        inputs[i] = apply(l, "ftz", type, inputs[i]);

    Slot value = lower_apply(l, ptx_op_name(op), type, inputs);
    lower_rounding(l, take_one_of(l, "rn rz rm rp"));
    take_one_of(l, "approx full");
    if (take_modifier(l, "NaN"))
        value = apply(l, "nan_if_either", type, inputs[0], inputs[1], value);
    if (flushes)
        value = apply(l, "ftz", type, value);
    const char *clamp = take_one_of(l, "sat relu");
    return clamp ? apply(l, clamp, type, value) : value;
}

/* Works on the low 16 bits of each input. */
static Slot compute_half(Lowering *l, bool is_brain, const Slot halves[4])
{
    Slot inputs[4] = {0};
    for (size_t i = 0; i < source_count(l->instruction->op); i++)
        inputs[i] = apply(l, "cvt", is_brain ? "f64_bf16" : "f64_f16", halves[i]);
    return apply(l, "cvt", is_brain ? "bf16_f64" : "f16_f64", compute(l, "f64", inputs, false));
}

void lower_float(Lowering *l)
{
    PtxType type = l->instruction->types[0];
    size_t count = source_count(l->instruction->op);
    Slot inputs[4] = {0};
    for (size_t i = 0; i < count; i++)
        inputs[i] = source(l, i + 1, type);
    if (type == TYPE_F32 || type == TYPE_F64) {
        result(l, compute(l, ptx_type_name(type), inputs, take_modifier(l, "ftz")), type);
        return;
    }

    bool is_brain = type == TYPE_BF16 || type == TYPE_BF16X2;
    Slot value = compute_half(l, is_brain, inputs);
    if (type == TYPE_F16X2 || type == TYPE_BF16X2) {
        for (size_t i = 0; i < count; i++)
            inputs[i] = apply(l, "shr", "u32", inputs[i], lower_word(l, 16));
        value = lower_pack(l, value, compute_half(l, is_brain, inputs), 16);
    }
    result(l, value, type);
}
