/* uses.c: what a function does with the value that an access reads. That tells a wait on a flag
 * from a read of data, and finds the reads that cannot be part of a race. */
#include "instrument/marks.h"

#include <stdlib.h>

static const PtxInstruction *code_end(const Rewriter *r)
{
    return r->function->code.items + r->function->code.count;
}

static bool is_marked(const PtxOperand *operand, const bool *marks)
{
    for (size_t i = 0; i < operand->count; i++)
        if (is_marked(&operand->items[i], marks))
            return true;
    return operand->symbol && marks[operand->symbol->id];
}

/* Returns whether that marks anything new. */
static bool mark(const PtxOperand *operand, bool *marks)
{
    bool is_news = operand->symbol && !marks[operand->symbol->id];
    if (is_news)
        marks[operand->symbol->id] = true;
    for (size_t i = 0; i < operand->count; i++)
        is_news |= mark(&operand->items[i], marks);
    return is_news;
}

/* Whether the first operand takes a value from the others: a register, or an argument or result of
 * a call. What an access reads is a new value. */
static bool passes_value_on(const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    if (access_address(instruction))
        return false;
    return ptx_written_operands(instruction, &targets) ||
           (instruction->op == OP_ST && instruction->space == SPACE_PARAM) ||
           (instruction->op == OP_CALL && ptx_call(instruction).results.count);
}

static bool reads_marked(const PtxInstruction *instruction, const bool *marks)
{
    for (size_t i = 1; i < instruction->operand_count; i++)
        if (is_marked(&instruction->operands[i], marks))
            return true;
    return false;
}

/* By symbol: whether it may hold something made from `value`. The caller frees the marks.
 * With `only_first`, the search does not go on through a register that is also set elsewhere. */
static bool *follow_forwards(const Rewriter *r, const PtxOperand *value, bool only_first)
{
    bool *marks = memory_new(r->request->module->symbol_count, sizeof *marks);
    for (bool grew = mark(value, marks); grew;) {
        grew = false;
        VEC_FOR_EACH (instruction, &r->function->code) {
            if (!passes_value_on(instruction) || !reads_marked(instruction, marks))
                continue;
            const PtxSymbol *target = instruction->operands[0].symbol;
            if (!only_first || !target || r->symbols[target->id].writes <= 1)
                grew |= mark(instruction->operands, marks);
        }
    }
    return marks;
}

/* By symbol: whether `value` may be made from it. The caller frees the marks. */
static bool *follow_backwards(const Rewriter *r, const PtxOperand *value)
{
    bool *marks = memory_new(r->request->module->symbol_count, sizeof *marks);
    for (bool grew = mark(value, marks); grew;) {
        grew = false;
        for (const PtxInstruction *at = code_end(r); at-- > r->function->code.items;)
            for (size_t i = 1; i < at->operand_count; i++)
                if (passes_value_on(at) && is_marked(at->operands, marks))
                    grew |= mark(&at->operands[i], marks);
    }
    return marks;
}

static bool is_returned(const Rewriter *r, const bool *marks)
{
    return r->function->results.count && marks[r->function->results.items[0]->id];
}

static bool is_tested_by(const PtxInstruction *instruction, const bool *marks)
{
    return instruction->guard && marks[instruction->guard->id];
}

static bool is_used(const Rewriter *r, const bool *marks)
{
    VEC_FOR_EACH (instruction, &r->function->code) {
        const PtxOperand *address = access_address(instruction);
        bool acts = address || instruction->op == OP_CALL || !passes_value_on(instruction);
        if (is_tested_by(instruction, marks) || (address && is_marked(address, marks)) ||
            (acts && reads_marked(instruction, marks)))
            return true;
    }
    return is_returned(r, marks);
}

static bool is_tested(const Rewriter *r, const bool *marks)
{
    VEC_FOR_EACH (instruction, &r->function->code)
        if (is_tested_by(instruction, marks))
            return true;
    return false;
}

/* A round of a wait leaves memory as it is, meets nobody, and keeps to the same address. */
static bool ends_wait(const Rewriter *r, const PtxInstruction *instruction, const bool *address)
{
    const PtxOperand *target;
    bool moves_address = ptx_written_operands(instruction, &target) == 1 && target->symbol &&
                         address[target->symbol->id] && r->symbols[target->symbol->id].writes > 1;
    return moves_address || access_may_write(instruction) || instruction->op == OP_BAR ||
           instruction->op == OP_BARRIER;
}

/* `load` may be a call of the function that has the load, and `place` is then its arguments. */
static bool is_waited_for(const Rewriter *r, const PtxInstruction *load, const PtxOperand *place,
                          const bool *marks)
{
    const PtxFunction *function = r->function;
    bool *address = follow_backwards(r, place);
    bool *stops = memory_new(function->code.count, sizeof *stops), waits = false;
    for (size_t i = 0; i < function->code.count; i++)
        stops[i] =
            &function->code.items[i] != load && ends_wait(r, &function->code.items[i], address);
    for (size_t i = 0; i < function->code.count && !waits; i++) {
        if (!is_tested_by(&function->code.items[i], marks))
            continue;
        bool *reached = ptx_reach(function, i, stops);
        waits = reached[load - function->code.items];
        free(reached);
    }
    free(stops);
    free(address);
    return waits;
}

static bool is_kept_on_stack(Rewriter *r, const bool *marks)
{
    VEC_FOR_EACH (instruction, &r->function->code)
        if (access_may_write(instruction) && reads_marked(instruction, marks) &&
            marks_memories(r, instruction) & MAY_BE_LOCAL)
            return true;
    return false;
}

enum { MAY_WAIT = ACCESS_WAITS | ACCESS_TESTED };

/* What the callers do with the current function's result. Where the value is lost from sight, they
 * may be waiting. `is_seen` is by function. */
static unsigned flags_from_callers(Rewriter *r, bool *is_seen)
{
    const PtxFunction *callee = r->function;
    unsigned flags = callee->address_taken ? MAY_WAIT : 0;
    is_seen[callee->index] = true;
    VEC_FOR_EACH (caller, &r->reachable) {
        VEC_FOR_EACH (instruction, &(*caller)->code) {
            PtxCall call = instruction->op == OP_CALL ? ptx_call(instruction) : (PtxCall){0};
            if (call.callee != callee || flags == MAY_WAIT)
                continue;
            r->function = *caller;
            bool *marks = follow_forwards(r, &call.results, false);
            if (is_kept_on_stack(r, marks) || is_waited_for(r, instruction, &call.arguments, marks))
                flags = MAY_WAIT;
            else if (is_returned(r, marks) && !is_seen[(*caller)->index])
                flags |= flags_from_callers(r, is_seen);
            flags |= is_tested(r, marks) ? ACCESS_TESTED : 0;
            free(marks);
        }
    }
    r->function = callee;
    return flags;
}

/* An atomic races with no other, so it costs nothing to take one for a wait. */
static unsigned flags_of_result(Rewriter *r, bool is_atomic)
{
    if (is_atomic)
        return MAY_WAIT;
    bool *is_seen = memory_new(r->request->module->functions.count, sizeof *is_seen);
    unsigned flags = flags_from_callers(r, is_seen);
    free(is_seen);
    return flags;
}

static bool is_compare_and_swap(const PtxInstruction *instruction)
{
    return instruction->op == OP_ATOM && instruction->operand_count == 4 &&
           access_address(instruction);
}

/* An operand as a constant and a symbol, which is not just a copy of another. */
typedef struct {
    uint64_t constant;
    const PtxSymbol *symbol;
    const PtxInstruction *maker; /* the one instruction that sets the symbol, or NULL */
} Sum;

static Sum as_sum(const Rewriter *r, const PtxOperand *operand)
{
    Sum sum = {operand->value, operand->symbol, NULL};
    for (size_t steps = 0; sum.symbol && steps < r->function->code.count; steps++) {
        const SymbolFacts *facts = &r->symbols[sum.symbol->id];
        const PtxInstruction *maker = sum.maker = facts->writes == 1 ? facts->last_write : NULL;
        bool copies = maker && (maker->op == OP_MOV || maker->op == OP_CVTA);
        bool adds = maker && maker->op == OP_ADD && maker->operand_count == 3 &&
                    maker->operands[2].kind == OPERAND_INTEGER;
        if (!(copies || adds) || maker->operand_count < 2 || !maker->operands[1].symbol)
            break;
        sum.constant += adds ? maker->operands[2].value : 0;
        sum.symbol = maker->operands[1].symbol;
    }
    return sum;
}

/* What an instruction multiplies its registers by before it adds them, or 0 if it does more. */
static uint64_t scale_of(const PtxInstruction *instruction)
{
    if (instruction->op == OP_ADD || instruction->op == OP_CVT)
        return 1;
    if (instruction->operand_count != 3 || instruction->operands[2].kind != OPERAND_INTEGER)
        return 0;
    uint64_t number = instruction->operands[2].value;
    if (instruction->op == OP_SHL)
        return number < 64 ? UINT64_C(1) << number : 0;
    return instruction->op == OP_MUL && !ptx_has_modifier(instruction, "hi") ? number : 0;
}

/* The constant term of an operand once it is multiplied out: 4 for (i + 1) * 4. */
static uint64_t constant_term(const Rewriter *r, const PtxOperand *operand, int depth)
{
    Sum sum = as_sum(r, operand);
    uint64_t scale = sum.maker && depth ? scale_of(sum.maker) : 0;
    for (size_t i = 1; scale && i < sum.maker->operand_count; i++)
        if (sum.maker->operands[i].symbol)
            sum.constant += scale * constant_term(r, &sum.maker->operands[i], depth - 1);
    return sum.constant;
}

/* Whether two operands may be one expression that is written twice. A value that is loaded, or that
 * changes in a loop, may be anything. With `any_term`, their constant terms may differ. */
static bool may_be_alike(const Rewriter *r, const PtxOperand *a, const PtxOperand *b, int depth,
                         bool any_term)
{
    Sum left = as_sum(r, a), right = as_sum(r, b);
    bool constants_agree = left.constant == right.constant || (any_term && left.symbol);
    if (left.symbol == right.symbol)
        return constants_agree;
    if (!depth || !left.maker || !right.maker || access_address(left.maker) ||
        access_address(right.maker))
        return true;
    const PtxOperand *first = left.maker->operands, *second = right.maker->operands;
    size_t count = left.maker->operand_count;
    if (left.maker->op != right.maker->op || !constants_agree ||
        count != right.maker->operand_count)
        return false;
    any_term = any_term && scale_of(left.maker);
    bool in_order = true;
    for (size_t i = 1; in_order && i < count; i++)
        in_order = may_be_alike(r, &first[i], &second[i], depth - 1, any_term);
    bool may_be_swapped = count == 3 && first[2].symbol && second[2].symbol;
    return in_order ||
           (may_be_swapped && may_be_alike(r, &first[1], &second[2], depth - 1, any_term) &&
            may_be_alike(r, &first[2], &second[1], depth - 1, any_term));
}

static bool may_be_one_place(Rewriter *r, const PtxInstruction *a, const PtxInstruction *b)
{
    enum { DEEPEST = 6 };
    const PtxOperand *left = access_address(a), *right = access_address(b);
    bool terms_agree = constant_term(r, left, DEEPEST) == constant_term(r, right, DEEPEST);
    return origin_of_operand(r, left) == origin_of_operand(r, right) &&
           may_be_alike(r, left, right, DEEPEST, terms_agree);
}

/* A wrong guess only makes the swap fail, so the read that gives it needs no order. */
static bool is_first_guess(Rewriter *r, const PtxInstruction *load, const bool *marks)
{
    bool *first = follow_forwards(r, load->operands, true);
    bool is_compared = false, is_stored = false;
    VEC_FOR_EACH (instruction, &r->function->code) {
        if (is_compare_and_swap(instruction))
            is_compared |= is_marked(&instruction->operands[2], marks) &&
                           may_be_one_place(r, load, instruction);
        else if (access_may_write(instruction))
            is_stored |= reads_marked(instruction, first);
    }
    free(first);
    return is_compared && !is_stored;
}

static bool is_extremum(const PtxInstruction *instruction)
{
    return (instruction->op == OP_ATOM || instruction->op == OP_RED) &&
           (ptx_has_modifier(instruction, "max") || ptx_has_modifier(instruction, "min"));
}

void uses_survey(Rewriter *r)
{
    r->has_conditional_atomics = false;
    VEC_FOR_EACH (instruction, &r->function->code)
        r->has_conditional_atomics |= is_compare_and_swap(instruction) || is_extremum(instruction);
}

static bool is_compared_for_equality(const Rewriter *r, const bool *marks)
{
    VEC_FOR_EACH (instruction, &r->function->code)
        if (instruction->op == OP_SETP && reads_marked(instruction, marks) &&
            (ptx_has_modifier(instruction, "eq") || ptx_has_modifier(instruction, "ne")))
            return true;
    return false;
}

static unsigned flags_from_marks(Rewriter *r, unsigned flags, const bool *marks)
{
    const PtxInstruction *instruction = r->instruction;
    bool is_atomic = flags & ACCESS_ATOMIC;
    if (is_atomic && !is_used(r, marks))
        return ACCESS_DISCARDED | (ptx_has_modifier(instruction, "exch") ? ACCESS_PADDING : 0);
    if (!is_atomic && r->has_conditional_atomics && is_first_guess(r, instruction, marks))
        return ACCESS_QUIET | ACCESS_DISCARDED;
    bool may_be_flag = flags & (ACCESS_ATOMIC | ACCESS_VOLATILE);
    if (may_be_flag && is_waited_for(r, instruction, access_address(instruction), marks))
        return MAY_WAIT;
    bool is_acted_on = is_atomic ? is_compared_for_equality(r, marks) : is_tested(r, marks);
    return (is_acted_on ? ACCESS_TESTED : 0) |
           (may_be_flag && is_returned(r, marks) ? flags_of_result(r, is_atomic) : 0);
}

unsigned uses_flags(Rewriter *r, unsigned flags)
{
    const PtxInstruction *instruction = r->instruction;
    unsigned found = is_extremum(instruction) ? ACCESS_EXTREMUM : 0;
    if (instruction->op == OP_RED)
        return found | ACCESS_DISCARDED;
    bool is_of_interest = flags & (ACCESS_ATOMIC | ACCESS_VOLATILE) || r->has_conditional_atomics;
    if (!(flags & ACCESS_READS) || !is_of_interest)
        return found;
    bool *marks = follow_forwards(r, instruction->operands, false);
    found |= flags_from_marks(r, flags, marks);
    free(marks);
    return found;
}
