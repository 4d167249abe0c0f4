/* compare.c: comparisons and selections. Every comparison is one of a few, swapped or negated. */
#include "device/emulator/lower/lower.h"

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

static Slot comparable(Lowering *l, Slot value, PtxType type)
{
    bool is_half = type == TYPE_F16 || type == TYPE_BF16;
    if (is_half)
        value = apply(l, "widen_to_f32", ptx_type_name(type), value);
    if (take_modifier(l, "ftz"))
        value = apply(l, "ftz", ptx_type_name(type), value);
    return is_half ? value : extend(l, value, type);
}

static Slot compare(Lowering *l, PtxType type, Slot left, Slot right)
{
    bool is_float = ptx_type_class(type) == CLASS_FLOAT;
    const Comparison *comparison = is_float ? of_floats : of_integers;
    while (comparison->words && !take_one_of(l, comparison->words))
        comparison++;
    if (!comparison->words)
        return lower_refuse(l);

    const char *name = is_float && type != TYPE_F64 ? "f32" : working_type(type);
    if (!is_float && text_equal(comparison->verb, "eq"))
        name = row_type(row_kind_of(type));
    Slot a = comparable(l, left, type), b = comparable(l, right, type);
    Slot holds = comparison->swapped ? apply(l, comparison->verb, name, b, a)
                                     : apply(l, comparison->verb, name, a, b);
    lower_last_step(l)->immediate = comparison->negated ? ALL_LANES : 0;
    return holds;
}

static Slot combine(Lowering *l, Slot truth)
{
    const char *logic = take_one_of(l, "and or xor");
    return logic ? apply(l, logic, "pred", truth, source(l, 3, TYPE_PRED)) : truth;
}

typedef struct {
    Slot first, second;
} Truths;

/* The second truth is that of the upper halves of a pair, and otherwise the first's opposite. */
static Truths compare_sources(Lowering *l, PtxType type, bool wants_second)
{
    Slot a = source(l, 1, type), b = source(l, 2, type);
    Slot first = compare(l, part_type(type), a, b), second = NO_SLOT;
    if (wants_second && part_type(type) == type) {
        second = combine(l, apply(l, "not", "pred", first));
    } else if (wants_second) {
        a = upper_half(l, a);
        second = combine(l, compare(l, part_type(type), a, upper_half(l, b)));
    }
    return (Truths){combine(l, first), second};
}

/* setp p|q, a, b, c */
void lower_setp(Lowering *l)
{
    const PtxOperand *to = take_operand(l, 0);
    bool is_pair = to->kind == OPERAND_PAIR;
    Truths truths = compare_sources(l, l->instruction->types[0], is_pair);
    write_operand(l, is_pair ? &to->items[0] : to, truths.first, TYPE_PRED);
    if (is_pair)
        write_operand(l, &to->items[1], truths.second, TYPE_PRED);
}

/* True is 1.0 in a float, and all ones in an integer. */
static Slot truth_as(Lowering *l, PtxType type, Slot truth)
{
    uint32_t bits = UINT32_MAX;
    if (type == TYPE_F32)
        bits = F32_ONE;
    else if (type == TYPE_F16 || type == TYPE_BF16)
        bits = type == TYPE_F16 ? 0x3c00 : 0x3f80;
    return apply(l, "selp", "u32", lower_word(l, bits), lower_word(l, 0), truth);
}

/* set d, a, b, c */
void lower_set(Lowering *l)
{
    PtxType to = l->instruction->types[0], from = l->instruction->types[1];
    bool is_pair = part_type(from) != from;
    Truths truths = compare_sources(l, from, is_pair);
    Slot value = truth_as(l, part_type(to), truths.first);
    if (is_pair)
        value = lower_pack(l, value, truth_as(l, part_type(to), truths.second), 16);
    result(l, value, to);
}

static void select_by(Lowering *l, Slot takes_first)
{
    PtxType type = l->instruction->types[0];
    Slot first = source(l, 1, type), second = source(l, 2, type);
    result(l, apply(l, "selp", row_type(row_kind_of(type)), first, second, takes_first), type);
}

/* selp d, a, b, predicate */
void lower_selp(Lowering *l)
{
    select_by(l, source(l, 3, TYPE_PRED));
}

/* slct d, a, b, c: d = c >= 0 ? a : b */
void lower_slct(Lowering *l)
{
    PtxType type = l->instruction->types[1];
    Slot c = comparable(l, source(l, 3, type), type);
    if (type == TYPE_F32)
        select_by(l, apply(l, "le", "f32", lower_word(l, 0), c));
    else
        select_by(l, apply(l, "lt", "s32", lower_word(l, UINT32_MAX), c));
}

/* testp p, a. Each class of float is a range of magnitudes, read as integers. */
void lower_testp(Lowering *l)
{
    PtxType type = l->instruction->types[0];
    RowKind kind = row_kind_of(type);
    const char *word = row_type(kind);
    uint64_t largest = type == TYPE_F32 ? INT32_MAX : INT64_MAX;
    uint64_t normal = UINT64_C(1) << (type == TYPE_F32 ? 23 : 52), infinity = largest + 1 - normal;
    const struct {
        const char *name;
        uint64_t low, high;
    } classes[] = {
        {"finite", 0, infinity - 1},      {"infinite", infinity, infinity},
        {"number", 0, infinity},          {"notanumber", infinity + 1, largest},
        {"normal", normal, infinity - 1}, {"subnormal", 1, normal - 1},
    };

    size_t i = 0;
    while (i + 1 < COUNT_OF(classes) && !take_modifier(l, classes[i].name))
        i++;
    l->refused |= !take_modifier(l, classes[i].name);
    Slot magnitude = apply(l, "and", word, source(l, 1, type), lower_literal(l, kind, largest));
    Slot offset = apply(l, "sub", word, magnitude, lower_literal(l, kind, classes[i].low));
    Slot inside =
        apply(l, "lt", word, offset, lower_literal(l, kind, classes[i].high - classes[i].low + 1));
    if (text_equal(classes[i].name, "normal")) { /* PTX counts zero as normal */
        Slot is_zero = apply(l, "eq", word, magnitude, lower_literal(l, kind, 0));
        inside = apply(l, "or", "pred", inside, is_zero);
    }
    result(l, inside, TYPE_PRED);
}
