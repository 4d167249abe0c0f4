/* convert.c: mov, with its packing and unpacking, and cvt. */
#include "device/emulator/lower/lower.h"
#include "device/emulator/operations.h"

#include <stdio.h>

Slot lower_pack(Lowering *l, Slot low, Slot high, unsigned low_bits)
{
    if (low_bits >= 16)
        return apply(l, "join", low_bits == 32 ? "u32" : "u16", low, high);
    Slot bits = lower_word(l, low_bits);
    return apply(l, "bfi", "u32", high, low, bits, bits);
}

static PtxType bits_type(size_t bits)
{
    if (bits == 8 || bits == 16)
        return bits == 8 ? TYPE_B8 : TYPE_B16;
    return bits == 32 ? TYPE_B32 : TYPE_NONE;
}

static Slot pack(Lowering *l, const PtxOperand *parts, size_t count, unsigned bits)
{
    if (count == 1)
        return read_operand(l, parts, bits_type(bits));
    Slot low = pack(l, parts, count / 2, bits / 2);
    return lower_pack(l, low, pack(l, parts + count / 2, count / 2, bits / 2), bits / 2);
}

static void unpack(Lowering *l, const PtxOperand *parts, size_t count, unsigned bits, Slot whole)
{
    if (count == 1) {
        write_operand(l, parts, whole, bits_type(bits));
        return;
    }
    Slot high = bits == 64 ? apply(l, "high", "u64", whole)
                           : apply(l, "shr", "u32", whole, lower_word(l, bits / 2));
    Slot low = apply(l, bits == 64 ? "cvt" : "mov", bits == 64 ? "u32_u64" : "u32", whole);
    unpack(l, parts, count / 2, bits / 2, low);
    unpack(l, parts + count / 2, count / 2, bits / 2, high);
}

void lower_mov(Lowering *l)
{
    PtxType type = l->instruction->types[0];
    unsigned bits = 8 * ptx_type_size(type);
    const PtxOperand *to = take_operand(l, 0), *from = take_operand(l, 1);
    const PtxOperand *list = to->kind == OPERAND_LIST ? to : from;
    if (list->kind != OPERAND_LIST)
        result(l, read_operand(l, from, type), type);
    else if ((list->count != 1 && list->count != 2 && list->count != 4) || bits > 64)
        lower_refuse(l);
    else if (list == to)
        unpack(l, to->items, to->count, bits, read_operand(l, from, type));
    else
        result(l, pack(l, from->items, from->count, bits), type);
}

static bool is_float(PtxType type)
{
    return ptx_type_class(type) == CLASS_FLOAT;
}

static Slot convert(Lowering *l, const char *to, const char *from, Slot value)
{
    char types[32];
    snprintf(types, sizeof types, "%s_%s", to, from);
    return text_equal(to, from) ? value : apply(l, "cvt", types, value);
}

Slot lower_clamp(Lowering *l, Slot value, bool is_signed, PtxType to)
{
    bool to_signed = ptx_type_class(to) == CLASS_SIGNED;
    uint64_t highest = UINT64_MAX >> (64 - 8 * ptx_type_size(to) + to_signed);
    if (is_signed)
        value = apply(l, "max", "s64", value, lower_literal(l, ROW_64, to_signed ? ~highest : 0));
    bool may_be_negative = is_signed && to_signed;
    return apply(l, "min", may_be_negative ? "s64" : "u64", value,
                 lower_literal(l, ROW_64, highest));
}

static Slot widen(Lowering *l, Slot value, PtxType type)
{
    bool is_signed = ptx_type_class(type) == CLASS_SIGNED;
    return convert(l, is_signed ? "s64" : "u64", working_type(type), value);
}

static Slot integer_to_integer(Lowering *l, PtxType to, PtxType from, Slot value)
{
    if (take_modifier(l, "sat"))
        value = lower_clamp(l, widen(l, value, from), ptx_type_class(from) == CLASS_SIGNED, to);
    else if (ptx_type_size(to) == 8)
        value = widen(l, value, from);
    bool narrows = l->slots.items[value].kind == ROW_64 && ptx_type_size(to) < 8;
    return narrows ? apply(l, "cvt", "u32_u64", value) : value;
}

static bool is_half(PtxType type)
{
    return type == TYPE_F16 || type == TYPE_BF16;
}

/* `from` is f32 or f64. */
static Slot float_to_integer(Lowering *l, PtxType to, PtxType from, Slot value)
{
    const char *rounding = take_one_of(l, "rni rzi rmi rpi");
    take_modifier(l, "sat"); /* the conversion saturates with or without .sat */
    if (rounding && !text_equal(rounding, "rzi"))
        value = apply(l, rounding, ptx_type_name(from), value);
    Slot whole = convert(l, working_type(to), ptx_type_name(from), value);
    if (ptx_type_size(to) >= 4)
        return whole;
    whole = lower_clamp(l, widen(l, whole, to), ptx_type_class(to) == CLASS_SIGNED, to);
    whole = apply(l, "cvt", "u32_u64", whole);
    if (from == TYPE_F32)
        return whole;
    Slot top_bit = lower_word(l, 1U << (8 * ptx_type_size(to) - 1));
    return apply(l, "selp", "u32", whole, top_bit, apply(l, "num", "f64", value, value));
}

static uint32_t narrowing(Lowering *l, const char *rounding)
{
    uint32_t how = take_modifier(l, "satfinite") ? NARROW_FINITE : 0;
    if (!rounding || text_equal(rounding, "rn"))
        return how | NARROW_NEAREST;
    if (text_equal(rounding, "rz"))
        return how;
    return how | (text_equal(rounding, "rp") ? NARROW_UP : NARROW_DOWN);
}

/* An f32 that narrows to 16 bits just as the value itself would. */
static Slot stand_in_for(Lowering *l, PtxType from, Slot value)
{
    if (from == TYPE_F32)
        return value;
    if (from == TYPE_U64 || from == TYPE_S64)
        value = apply(l, "odd", ptx_type_name(from), value);
    return apply(l, "cvt_odd", "f32_f64", convert(l, "f64", working_type(from), value));
}

static Slot to_half(Lowering *l, PtxType to, PtxType from, Slot value)
{
    uint32_t how = narrowing(l, take_one_of(l, "rn rz rm rp"));
    value = stand_in_for(l, from, value);
    const char *limit = take_one_of(l, "sat relu");
    if (limit)
        value = apply(l, limit, "f32", value);
    how |= from == TYPE_F64 ? NARROW_KEEPS_NAN : 0;
    return apply(l, "narrow", ptx_type_name(to), value, lower_word(l, how));
}

/* `to` is f32 or f64. */
static Slot to_float(Lowering *l, PtxType to, PtxType from, Slot value)
{
    const char *name = ptx_type_name(to), *rounding = take_one_of(l, "rn rz rm rp");
    if (to != from) {
        bool flushes = from == TYPE_F64 && ptx_has_modifier(l->instruction, "ftz");
        value = convert(l, flushes ? "ftz_f32" : name, working_type(from), value);
        lower_rounding(l, rounding);
    }
    return take_modifier(l, "sat") ? apply(l, "sat", name, value) : value;
}

/* Whether a GPU does the conversion as f32 arithmetic, and so drops a NaN's payload. */
static bool is_arithmetic(const Lowering *l, PtxType to, PtxType from)
{
    if (to == TYPE_F32 && from == TYPE_F16)
        return true;
    return from == TYPE_F32 && l->instruction->modifier_count > 0 &&
           (to == TYPE_F32 || ptx_has_modifier(l->instruction, "ftz"));
}

static Slot convert_operand(Lowering *l, size_t index, PtxType to, PtxType from)
{
    Slot value = source(l, index, from);
    bool settles = is_arithmetic(l, to, from);
    if (take_modifier(l, "ftz") && from == TYPE_F32 && !is_half(to))
        value = apply(l, "ftz", "f32", value);
    if (is_half(from)) {
        value = apply(l, "widen_to_f32", ptx_type_name(from), value);
        from = TYPE_F32;
    }
    if (!is_float(from))
        value = extend(l, value, from);
    if (!is_float(to))
        return is_float(from) ? float_to_integer(l, to, from, value)
                              : integer_to_integer(l, to, from, value);

    const char *to_whole = take_one_of(l, "rni rzi rmi rpi");
    if (to_whole)
        value = apply(l, to_whole, ptx_type_name(from), value);
    if (settles)
        value = lower_settle_nan(l, value);
    return is_half(to) ? to_half(l, to, from, value) : to_float(l, to, from, value);
}

/* cvt.pack.sat d, high, low, rest */
static Slot pack_saturated(Lowering *l, PtxType to)
{
    Slot parts[2];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = integer_to_integer(l, to, TYPE_S32, source(l, i + 1, TYPE_S32));
    Slot packed = lower_pack(l, parts[1], parts[0], 8 * ptx_type_size(to));
    return ptx_type_size(to) == 1 ? lower_pack(l, packed, source(l, 3, TYPE_B32), 16) : packed;
}

void lower_cvt(Lowering *l)
{
    PtxType to = l->instruction->types[0], from = l->instruction->types[1];
    if (to == TYPE_F32 && !from && take_modifier(l, "tf32") && take_modifier(l, "rna")) {
        result(l, apply(l, "narrow", "tf32", source(l, 1, TYPE_F32)), TYPE_B32);
    } else if (from == TYPE_S32 && take_modifier(l, "pack")) {
        result(l, pack_saturated(l, to), TYPE_B32);
    } else if (l->instruction->type_count != 2 || !ptx_type_size(to) || !row_kind_of(to)) {
        lower_refuse(l);
    } else if (part_type(to) != to) {
        Slot high = convert_operand(l, 1, part_type(to), from);
        result(l, lower_pack(l, convert_operand(l, 2, part_type(to), from), high, 16), to);
    } else {
        result(l, convert_operand(l, 1, to, from), to);
    }
}
