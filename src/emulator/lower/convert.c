/* convert.c: mov, with its packing and unpacking, and cvt. */
#include "emulator/lower/lower.h"

#include <stdio.h>

Slot lower_pack(Lowering *l, Slot low, Slot high, unsigned low_bits)
{
    if (low_bits == 32)
        return apply(l, "join", "u32", low, high);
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

/* Holds `value`, a 64-bit integer that is signed if `is_signed`, within the range of `to`. */
static Slot clamp(Lowering *l, Slot value, bool is_signed, PtxType to)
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
        value = clamp(l, widen(l, value, from), ptx_type_class(from) == CLASS_SIGNED, to);
    else if (ptx_type_size(to) == 8)
        value = widen(l, value, from);
    bool narrows = l->slots.items[value].kind == ROW_64 && ptx_type_size(to) < 8;
    return narrows ? apply(l, "cvt", "u32_u64", value) : value;
}

static Slot float_to_integer(Lowering *l, PtxType to, PtxType from, Slot value)
{
    const char *rounding = take_one_of(l, "rni rzi rmi rpi");
    take_modifier(l, "sat"); /* it always does */
    if (rounding && !text_equal(rounding, "rzi"))
        value = apply(l, rounding, ptx_type_name(from), value);
    value = convert(l, working_type(to), ptx_type_name(from), value);
    if (ptx_type_size(to) >= 4)
        return value;
    value = clamp(l, widen(l, value, to), ptx_type_class(to) == CLASS_SIGNED, to);
    return apply(l, "cvt", "u32_u64", value);
}

static Slot to_float(Lowering *l, PtxType to, PtxType from, Slot value)
{
    const char *name = working_type(from), *rounding = take_one_of(l, "rn rz rm rp");
    const char *to_whole = take_one_of(l, "rni rzi rmi rpi");
    if (to_whole)
        value = apply(l, to_whole, name, value);
    if (!is_float(from) || to != from) {
        const char *wide = to == TYPE_F32 ? "f32" : "f64";
        value = convert(l, wide, name, value);
        if (!text_equal(wide, name))
            lower_rounding(l, rounding);
        name = wide;
    }
    const char *limit = take_one_of(l, "sat relu");
    if (limit)
        value = apply(l, limit, name, value);
    if (ptx_type_size(to) == 2) {
        value = convert(l, ptx_type_name(to), name, value);
        lower_rounding(l, rounding);
    }
    return value;
}

static Slot convert_operand(Lowering *l, size_t index, PtxType to, PtxType from)
{
    Slot value = source(l, index, from);
    bool flushes = take_modifier(l, "ftz");
    if (!is_float(from)) {
        value = extend(l, value, from);
    } else if (from == TYPE_F32) {
        value = flushes ? apply(l, "ftz", "f32", value) : value;
    } else {
        value = convert(l, "f64", ptx_type_name(from), value);
        from = TYPE_F64;
    }

    if (!is_float(to))
        return is_float(from) ? float_to_integer(l, to, from, value)
                              : integer_to_integer(l, to, from, value);
    value = to_float(l, to, from, value);
    return flushes && to == TYPE_F32 ? apply(l, "ftz", "f32", value) : value;
}

void lower_cvt(Lowering *l)
{
    PtxType to = l->instruction->types[0], from = l->instruction->types[1];
    if (l->instruction->type_count != 2 || !ptx_type_size(to) || !row_kind_of(to)) {
        lower_refuse(l);
    } else if (to == TYPE_F16X2 || to == TYPE_BF16X2) {
        PtxType half = to == TYPE_F16X2 ? TYPE_F16 : TYPE_BF16;
        Slot high = convert_operand(l, 1, half, from);
        result(l, lower_pack(l, convert_operand(l, 2, half, from), high, 16), to);
    } else {
        result(l, convert_operand(l, 1, to, from), to);
    }
}
