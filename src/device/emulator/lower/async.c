/* async.c: cp.async and mbarrier. */
#include "device/emulator/lower/lower.h"

typedef struct {
    Slot state, is_over;
} Outputs;

static Outputs emit_mbarrier(Lowering *l, MbarrierOp op, size_t address, Slot operand)
{
    Outputs outputs = {lower_new_slot(l, ROW_64), lower_new_slot(l, ROW_PREDICATE)};
    Step *step = lower_emit_at(l, step_mbarrier, address);
    step->variant = (uint8_t)op;
    step->in[1] = operand;
    step->out[0] = outputs.state;
    step->out[1] = outputs.is_over;
    return outputs;
}

static void lower_arrival(Lowering *l, MbarrierOp op)
{
    take_modifier(l, "noComplete");
    bool has_count = l->instruction->operand_count > 2;
    Slot count = has_count ? source(l, 2, TYPE_U64) : lower_literal(l, ROW_64, 1);
    result(l, emit_mbarrier(l, op, 1, count).state, TYPE_B64);
}

void lower_mbarrier(Lowering *l)
{
    take_one_of(l, "release acquire relaxed cta");
    if (take_modifier(l, "init")) {
        emit_mbarrier(l, MBARRIER_INIT, 0, source(l, 1, TYPE_U64));
    } else if (take_modifier(l, "inval")) {
        take_operand(l, 0);
    } else if (take_modifier(l, "arrive")) {
        lower_arrival(l, MBARRIER_ARRIVE);
    } else if (take_modifier(l, "arrive_drop")) {
        lower_arrival(l, MBARRIER_ARRIVE_DROP);
    } else if (take_one_of(l, "test_wait try_wait")) {
        MbarrierOp op = take_modifier(l, "parity") ? MBARRIER_TEST_PARITY : MBARRIER_TEST_STATE;
        result(l, emit_mbarrier(l, op, 1, source(l, 2, TYPE_U64)).is_over, TYPE_PRED);
    } else if (take_modifier(l, "pending_count")) {
        result(l, source(l, 1, TYPE_U32), TYPE_U32);
    } else {
        lower_refuse(l);
    }
}

/* How many bytes come from the source: all, a count, or none if a predicate says to ignore it. */
static Slot bytes_copied(Lowering *l, uint32_t size)
{
    if (l->instruction->operand_count < 4)
        return lower_word(l, size);
    const PtxSymbol *symbol = take_operand(l, 3)->symbol;
    if (!symbol || symbol->type != TYPE_PRED)
        return source(l, 3, TYPE_U32);
    return apply(l, "selp", "u32", lower_word(l, 0), lower_word(l, size), source(l, 3, TYPE_PRED));
}

/* cp.async [to], [from], size, count */
static void lower_copy(Lowering *l)
{
    const PtxOperand *from = take_operand(l, 1);
    uint64_t size = take_operand(l, 2)->value;
    take_one_of(l, "global L2::64B L2::128B L2::256B");
    l->refused |=
        from->kind != OPERAND_ADDRESS || !from->symbol || (size != 4 && size != 8 && size != 16);
    if (l->refused)
        return;

    Slot base = read_operand(l, &(PtxOperand){OPERAND_SYMBOL, .symbol = from->symbol}, TYPE_U64);
    Slot address = apply(l, "add", "u64", base, lower_literal(l, ROW_64, from->value));
    Slot count = bytes_copied(l, (uint32_t)size);
    Step *step = lower_emit_at(l, step_copy, 0);
    step->variant = (uint8_t)size;
    step->in[1] = address;
    step->in[2] = count;
}

/* The emulator finishes each copy at once, so the instructions that wait for one do nothing. */
void lower_cp(Lowering *l)
{
    take_modifier(l, "async");
    if (take_one_of(l, "ca cg")) {
        lower_copy(l);
    } else if (take_modifier(l, "mbarrier") && take_modifier(l, "arrive")) {
        take_operand(l, 0);
        if (take_modifier(l, "noinc"))
            emit_mbarrier(l, MBARRIER_ARRIVE, 0, lower_literal(l, ROW_64, 1));
    } else if (take_modifier(l, "wait_group")) {
        take_operand(l, 0);
    } else if (!take_one_of(l, "commit_group wait_all")) {
        lower_refuse(l);
    }
}
