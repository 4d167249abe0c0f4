/* compare.c: setp and selp. Every comparison is one of a few, swapped or negated. */
#include "emulator/lower/lower.h"

typedef struct {
    const char *words, *verb;
    bool swapped, negated;
} Comparison;

static const Comparison of_integers[] = {
    {"eq", "eq", false, false},
    {"ne", "eq", false, true},
    {"lt lo", "lt", false, false},
    {"le ls", "lt", true, true},
    {"gt hi", "lt", true, false},
    {"ge hs", "lt", false, true},
    {0},
};

/* An unordered comparison is the negation of the opposite ordered one. */
static const Comparison of_floats[] = {
    {"eq", "eq", false, false},   {"ne", "ne", false, false},  {"lt", "lt", false, false},
    {"le", "le", false, false},   {"gt", "lt", true, false},   {"ge", "le", true, false},
    {"equ", "ne", false, true},   {"neu", "eq", false, true},  {"ltu", "le", true, true},
    {"leu", "lt", true, true},    {"gtu", "le", false, true},  {"geu", "lt", false, true},
    {"num", "num", false, false}, {"nan", "num", false, true}, {0},
};

static Slot comparable(Lowering *l, size_t index, PtxType type)
{
    Slot value = source(l, index, type);
    if (type == TYPE_F16 || type == TYPE_BF16)
        return apply(l, "cvt", type == TYPE_F16 ? "f64_f16" : "f64_bf16", value);
    if (type == TYPE_F32 && take_modifier(l, "ftz"))
        return apply(l, "ftz", "f32", value);
    return extend(l, value, type);
}

static Slot compare(Lowering *l, PtxType type)
{
    bool is_float = ptx_type_class(type) == CLASS_FLOAT;
    const Comparison *comparison = is_float ? of_floats : of_integers;
    while (comparison->words && !take_one_of(l, comparison->words))
        comparison++;
    if (!comparison->words)
        return lower_refuse(l);

    const char *name = type == TYPE_F16 || type == TYPE_BF16 ? "f64" : working_type(type);
    if (!is_float && text_equal(comparison->verb, "eq"))
        name = row_type(row_kind_of(type));
    Slot a = comparable(l, 1, type), b = comparable(l, 2, type);
    Slot holds = comparison->swapped ? apply(l, comparison->verb, name, b, a)
                                     : apply(l, comparison->verb, name, a, b);
    lower_last_step(l)->immediate = comparison->negated ? ALL_LANES : 0;
    return holds;
}

/* setp p|q, a, b, c: p = (a ? b) op c, and q = !(a ? b) op c */
void lower_setp(Lowering *l)
{
    const PtxOperand *to = take_operand(l, 0);
    bool is_pair = to->kind == OPERAND_PAIR;
    Slot holds = compare(l, l->instruction->types[0]);
    Slot fails = is_pair ? apply(l, "not", "pred", holds) : NO_SLOT;

    const char *logic = take_one_of(l, "and or xor");
    if (logic) {
        Slot other = source(l, 3, TYPE_PRED);
        holds = apply(l, logic, "pred", holds, other);
        fails = is_pair ? apply(l, logic, "pred", fails, other) : NO_SLOT;
    }
    if (is_pair)
        write_operand(l, &to->items[1], fails, TYPE_PRED);
    write_operand(l, is_pair ? &to->items[0] : to, holds, TYPE_PRED);
}

void lower_selp(Lowering *l)
{
    PtxType type = l->instruction->types[0];
    Slot chosen = apply(l, "selp", row_type(row_kind_of(type)), source(l, 1, type),
                        source(l, 2, type), source(l, 3, TYPE_PRED));
    result(l, chosen, type);
}
