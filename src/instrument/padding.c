/* padding.c: a copy of a whole struct also reads its padding, which nothing need have written.
 * PTX has no types to tell that by, but unoptimised code loads padding a byte at a time, straight
 * after the member before it, and only stores it again. */
#include "instrument/rewriter.h"

static bool mentions(const PtxOperand *operand, const PtxSymbol *symbol)
{
    for (size_t i = 0; i < operand->count; i++)
        if (mentions(&operand->items[i], symbol))
            return true;
    return operand->symbol == symbol;
}

static bool is_only_stored(const PtxFunction *function, const PtxInstruction *load,
                           const PtxSymbol *value)
{
    VEC_FOR_EACH (instruction, &function->code) {
        size_t uses = instruction->op == OP_ST ? 1 : instruction->operand_count;
        for (size_t i = 0; instruction != load && i < uses && i < instruction->operand_count; i++)
            if (mentions(&instruction->operands[i], value))
                return false;
    }
    return true;
}

static bool continues_copy(const PtxFunction *function, const PtxInstruction *load)
{
    const PtxInstruction *earlier = load;
    while (earlier > function->code.items && earlier[-1].line == load->line) {
        const PtxOperand *address = access_address(--earlier);
        if (address)
            return earlier->op == OP_LD &&
                   address->value + access_width(earlier) == load->operands[1].value;
    }
    return false;
}

bool padding_may_be_read(const Rewriter *r, const PtxInstruction *instruction)
{
    if (r->request->mode != MODE_CHECK || instruction->op != OP_LD ||
        access_width(instruction) != 1 || !continues_copy(r->function, instruction))
        return false;
    const PtxOperand *values;
    for (size_t i = written_operands(instruction, &values); i-- > 0;)
        if (values[i].symbol && !is_only_stored(r->function, instruction, values[i].symbol))
            return false;
    return true;
}
