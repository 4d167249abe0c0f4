/* bits.c: the instructions that take a word apart, into bits, bytes or halves. */
#include "device/emulator/lower/lower.h"
#include "device/emulator/operations.h"

static Slot find_top_bit(Lowering *l, PtxType type)
{
    Slot position = apply(l, "bfind", working_type(type), source(l, 1, type));
    if (!take_modifier(l, "shiftamt"))
        return position;
    Slot shift = apply(l, "sub", "u32", lower_word(l, 8 * ptx_type_size(type) - 1), position);
    Slot none = apply(l, "shr", "s32", position, lower_word(l, 31)); /* all ones, or zero */
    return apply(l, "or", "u32", shift, none);
}

/* A count of bits, which .clamp holds to 32 and .wrap takes modulo 32. */
static Slot bit_count(Lowering *l, size_t index)
{
    Slot count = source(l, index, TYPE_U32);
    if (take_modifier(l, "wrap"))
        return apply(l, "and", "u32", count, lower_word(l, 31));
    take_modifier(l, "clamp");
    return apply(l, "min", "u32", count, lower_word(l, 32));
}

static Slot funnel_shift(Lowering *l)
{
    Slot count = bit_count(l, 3);
    const char *verb = take_modifier(l, "l") || !take_modifier(l, "r") ? "shf_l" : "shf_r";
    return apply(l, verb, "u32", source(l, 1, TYPE_U32), source(l, 2, TYPE_U32), count);
}

/* With a mode, the low two bits of the selector pick one of four ordinary ones. */
static Slot permute(Lowering *l)
{
    static const struct {
        const char *name;
        uint64_t selectors;
    } modes[] = {
        {"f4e", 0x6543543243213210}, {"b4e", 0x0123701267015670}, {"rc8", 0x3333222211110000},
        {"ecl", 0x3333322232113210}, {"ecr", 0x3210221011100000}, {"rc16", 0x3232101032321010},
    };
    Slot selector = source(l, 3, TYPE_B32);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!take_modifier(l, modes[i].name))
            continue;
        Slot choice = apply(l, "and", "u32", selector, lower_word(l, 3));
        Slot shift = apply(l, "shl", "u32", choice, lower_word(l, 4));
        Slot all = lower_literal(l, ROW_64, modes[i].selectors);
        selector = apply(l, "cvt", "u32_u64", apply(l, "shr", "u64", all, shift));
    }
    return apply(l, "prmt", "u32", source(l, 1, TYPE_B32), source(l, 2, TYPE_B32), selector);
}

/* dp2a, dp4a and vabsdiff, whose last two types are those of the parts of a and of b. */
static Slot packed_operation(Lowering *l)
{
    const PtxInstruction *instruction = l->instruction;
    if (instruction->type_count < 2)
        return lower_refuse(l);
    const PtxType *types = instruction->types + instruction->type_count - 2;
    uint32_t how = take_modifier(l, "add") ? ADDS_PARTS : 0;
    how |= types[0] == TYPE_S32 ? FIRST_IS_SIGNED : 0;
    how |= types[1] == TYPE_S32 ? SECOND_IS_SIGNED : 0;

    Slot b = source(l, 2, TYPE_B32);
    if (!take_modifier(l, "lo") && take_modifier(l, "hi"))
        b = upper_half(l, b);
    return apply(l, ptx_op_name(instruction->op), "u32", source(l, 1, TYPE_B32), b,
                 source(l, 3, TYPE_B32), lower_word(l, how));
}

void lower_bits(Lowering *l)
{
    PtxOp op = l->instruction->op;
    PtxType type = l->instruction->types[0];
    Slot value;
    if (op == OP_BFIND)
        value = find_top_bit(l, type);
    else if (op == OP_SHF)
        value = funnel_shift(l);
    else if (op == OP_PRMT)
        value = permute(l);
    else if (op == OP_BMSK)
        value = apply(l, "bmsk", "u32", bit_count(l, 1), bit_count(l, 2));
    else if (op == OP_SZEXT)
        value = apply(l, "bfe", working_type(type), source(l, 1, type), lower_word(l, 0),
                      bit_count(l, 2));
    else
        value = packed_operation(l);
    result(l, value, TYPE_B32);
}
