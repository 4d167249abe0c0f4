/* mark_registers.c: the code that keeps a register's mark in step with its value, and that reports
 * a marked value which decides a branch. */
#include "instrument/marks.h"

#include <string.h>

/* What is left of a mark once its value has been computed on. */
static const unsigned WHOLLY_UNSET = ~(unsigned)(MARK_SET_BYTES | MARK_MAY_BE_PADDING);

const char *mark_of(Rewriter *r, const PtxSymbol *symbol)
{
    return marks_follow(r, symbol) ? rewriter_format(r, "%%gridsh_mark%zu", symbol->id) : "0";
}

void mark_set(Rewriter *r, const PtxSymbol *target, const char *mark)
{
    if (marks_follow(r, target))
        emit(&r->before, "%smov.b32 %s, %s;", rewriter_guard(r, false), mark_of(r, target), mark);
}

static const char *larger_mark(Rewriter *r, const char *so_far, const PtxOperand *operands,
                               size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        if (marks_follow(r, operand->symbol) && so_far) {
            emit(&r->before, "max.u32 %%gridsh_mark, %s, %s;", so_far, mark_of(r, operand->symbol));
            so_far = "%gridsh_mark";
        } else if (marks_follow(r, operand->symbol)) {
            so_far = mark_of(r, operand->symbol);
        }
        so_far = larger_mark(r, so_far, operand->items, operand->count);
    }
    return so_far;
}

static const char *computed_on(Rewriter *r, const char *mark)
{
    emit(&r->before, "and.b32 %%gridsh_mark, %s, %u;", mark, WHOLLY_UNSET);
    return "%gridsh_mark";
}

const char *mark_combine(Rewriter *r, const PtxOperand *operands, size_t count)
{
    const char *mark = larger_mark(r, NULL, operands, count);
    return mark ? computed_on(r, mark) : "0";
}

void mark_test(Rewriter *r, Text *code, const char *mark)
{
    const PtxInstruction *instruction = r->instruction;
    if (instruction->guard)
        emit(code, "setp.ne.and.u32 %%gridsh_is_marked, %s, 0, %s%s;", mark,
             instruction->guard_negated ? "!" : "", instruction->guard->name);
    else
        emit(code, "setp.ne.u32 %%gridsh_is_marked, %s, 0;", mark);
}

static void report_if_marked(Rewriter *r, const char *mark, MarkUse use)
{
    call_runtime(&r->before, "@%gridsh_is_marked ", "gridsh_use_unset", "-www", NULL, mark,
                 rewriter_format(r, "%d", use), rewriter_context(r, &r->before, false));
}

void mark_report_use(Rewriter *r, const PtxOperand *operand, MarkUse use)
{
    const char *mark = larger_mark(r, NULL, operand, 1);
    if (mark) {
        mark_test(r, &r->before, mark);
        report_if_marked(r, mark, use);
    }
}

/* Variables past the limit of a mark's detail go without their names. */
unsigned mark_declare(Rewriter *r, const Declaration *declaration)
{
    const UnsetLocal *local = &declaration->local;
    MarkNeeds *needs = &r->out->marks;
    size_t place = 0;
    for (; place < needs->locals.count; place++) {
        const UnsetLocal *known = &needs->locals.items[place];
        if (known->line == local->line && known->name_length == local->name_length &&
            !memcmp(known->name, local->name, local->name_length))
            break;
    }
    if (place == needs->locals.count)
        VEC_PUSH(&needs->locals, *local);
    return mark_new(SOURCE_LOCAL, place < MARK_DETAIL_MASK ? (unsigned)place + 1 : 0);
}

/* An operand that holds `mark` with the current instruction's line. */
static const char *at_line(Rewriter *r, Text *code, unsigned mark)
{
    emit(code, "and.b32 %%gridsh_other_mark, %s, %d;", rewriter_context(r, code, false),
         CONTEXT_LINE_MASK);
    emit(code, "mad.lo.u32 %%gridsh_other_mark, %%gridsh_other_mark, %d, %u;", 1 << MARK_LINE_SHIFT,
         mark);
    return "%gridsh_other_mark";
}

static unsigned all_bytes(uint64_t size)
{
    return size < 8 ? (1U << size) - 1 : MARK_SET_BYTES;
}

/* The mark of a value that has only some bytes of another: those in `kept`, counted from `first`.
 */
static const char *of_part(Rewriter *r, const PtxSymbol *whole, unsigned first, unsigned kept)
{
    if (!marks_follow(r, whole))
        return "0";
    Text *code = &r->before;
    const char *mark = mark_of(r, whole);
    emit(code, "shr.u32 %%gridsh_other_mark, %s, %u;", mark, first);
    emit(code, "and.b32 %%gridsh_other_mark, %%gridsh_other_mark, %u;", kept);
    emit(code, "setp.ne.u32 %%gridsh_is_marked, %%gridsh_other_mark, %u;", kept);
    emit(code, "setp.ne.and.u32 %%gridsh_is_marked, %s, 0, %%gridsh_is_marked;", mark);
    emit(code, "and.b32 %%gridsh_mark, %s, %u;", mark, ~(unsigned)MARK_SET_BYTES);
    emit(code, "or.b32 %%gridsh_mark, %%gridsh_mark, %%gridsh_other_mark;");
    emit(code, "selp.b32 %%gridsh_mark, %%gridsh_mark, 0, %%gridsh_is_marked;");
    return "%gridsh_mark";
}

/* mov whole, {parts} */
static const char *of_packed(Rewriter *r, const PtxOperand *parts, unsigned part_bytes)
{
    Text *code = &r->before;
    const char *source = larger_mark(r, NULL, parts, 1);
    if (!source)
        return "0";
    emit(code, "and.b32 %%gridsh_mark, %s, %u;", source, ~(unsigned)MARK_SET_BYTES);
    for (size_t i = 0; i < parts->count && (i + 1) * part_bytes <= 8; i++) {
        const char *mark = mark_of(r, parts->items[i].symbol);
        emit(code, "setp.eq.u32 %%gridsh_is_marked, %s, 0;", mark);
        emit(code, "selp.b32 %%gridsh_other_mark, %d, %s, %%gridsh_is_marked;", MARK_SET_BYTES,
             mark);
        emit(code, "and.b32 %%gridsh_other_mark, %%gridsh_other_mark, %u;", all_bytes(part_bytes));
        emit(code, "mad.lo.u32 %%gridsh_mark, %%gridsh_other_mark, %u, %%gridsh_mark;",
             1U << i * part_bytes);
    }
    emit(code, "setp.gt.u32 %%gridsh_is_marked, %%gridsh_mark, %d;", MARK_SET_BYTES);
    emit(code, "selp.b32 %%gridsh_mark, %%gridsh_mark, 0, %%gridsh_is_marked;");
    return "%gridsh_mark";
}

static const char *operand_text(Rewriter *r, size_t index)
{
    return rewriter_source(r, r->instruction->operands[index].span);
}

static const char *of_selected(Rewriter *r)
{
    const PtxOperand *operands = r->instruction->operands;
    emit(&r->before, "selp.b32 %%gridsh_other_mark, %s, %s, %s;", mark_of(r, operands[1].symbol),
         mark_of(r, operands[2].symbol), operand_text(r, 3));
    return larger_mark(r, "%gridsh_other_mark", &operands[3], 1);
}

/* A proper 0 settles an `and` or a product whatever the other operand is, and so does a proper
 * `true` an `or`. That is how `a && b` and `a || b` are often compiled. */
static const char *of_maskable(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    Text *code = &r->before;
    const char *mark = mark_combine(r, instruction->operands + 1, 2);
    for (size_t i = 1; i <= 2; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (!operand->symbol || !marks_follow(r, instruction->operands[3 - i].symbol))
            continue;
        const char *own = mark_of(r, operand->symbol);
        if (instruction->types[0] == TYPE_PRED) {
            emit(code, "setp.eq.and.u32 %%gridsh_is_marked, %s, 0, %s%s;", own,
                 (instruction->op == OP_AND) != operand->negated ? "!" : "", operand->symbol->name);
        } else {
            emit(code, "setp.eq.b%u %%gridsh_is_marked, %s, 0;",
                 8 * ptx_type_size(instruction->types[0]), operand->symbol->name);
            emit(code, "setp.eq.and.u32 %%gridsh_is_marked, %s, 0, %%gridsh_is_marked;", own);
        }
        emit(code, "selp.b32 %%gridsh_mark, 0, %%gridsh_mark, %%gridsh_is_marked;");
    }
    return mark;
}

static const char *of_quotient(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    Text *code = &r->before;
    const char *own = at_line(r, code, mark_new(SOURCE_DIVISION, instruction->op == OP_REM));
    const char *inherited = mark_combine(r, instruction->operands + 1, 2);
    emit(code, "setp.eq.%s %%gridsh_is_marked, %s, 0;", ptx_type_name(instruction->types[0]),
         operand_text(r, 2));
    emit(code, "setp.eq.and.u32 %%gridsh_is_marked, %s, 0, %%gridsh_is_marked;", inherited);
    emit(code, "selp.b32 %%gridsh_mark, %s, %s, %%gridsh_is_marked;", own, inherited);
    return "%gridsh_mark";
}

static bool is_integer(PtxType type)
{
    return ptx_type_size(type) && ptx_type_class(type) != CLASS_FLOAT;
}

static unsigned nonzero_bytes(uint64_t value)
{
    unsigned bytes = 0;
    for (unsigned i = 0; i < 8; i++)
        bytes |= (unsigned)((value >> 8 * i & 0xff) != 0) << i;
    return bytes;
}

/* The mark of the result of an instruction with two inputs. */
static const char *of_binary(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const PtxOperand *operands = instruction->operands;
    PtxOp op = instruction->op;
    PtxType type = instruction->types[0];
    unsigned size = ptx_type_size(type);
    bool has_constant = operands[2].kind == OPERAND_INTEGER && is_integer(type);
    if (sources_may_divide_by_zero(r, instruction))
        return of_quotient(r);
    if (sources_sets_bit_field(r, instruction))
        return "0";
    if (op == OP_AND && has_constant)
        return computed_on(r, of_part(r, operands[1].symbol, 0,
                                      nonzero_bytes(operands[2].value) & all_bytes(size)));
    if (op == OP_SHR && has_constant && operands[2].value % 8 == 0 && operands[2].value / 8 < size)
        return of_part(r, operands[1].symbol, (unsigned)operands[2].value / 8,
                       all_bytes(size - operands[2].value / 8));
    if (op == OP_AND || (op == OP_OR && type == TYPE_PRED) || (op == OP_MUL && is_integer(type)))
        return of_maskable(r);
    return mark_combine(r, operands + 1, 2);
}

/* The mark of the current instruction's result, or of one of its several. */
static const char *of_result(Rewriter *r, size_t index, size_t results)
{
    const PtxInstruction *instruction = r->instruction;
    const PtxOperand *input = &instruction->operands[1];
    PtxOp op = instruction->op;
    unsigned size = ptx_type_size(instruction->types[0]);
    if (instruction->operand_count == 3)
        return of_binary(r);
    if (op == OP_SELP && instruction->operand_count == 4)
        return of_selected(r);
    if (instruction->operand_count != 2)
        return mark_combine(r, input, instruction->operand_count - 1);

    if (op == OP_MOV && instruction->vector == 1 && input->count)
        return of_packed(r, input, size / (unsigned)input->count);
    if (op == OP_MOV && instruction->vector == 1 && results > 1)
        return of_part(r, input->symbol, (unsigned)(index * size / results) % 8,
                       all_bytes(size / results));
    if (op == OP_MOV && !input->count)
        return mark_of(r, input->symbol);
    if (op == OP_CVT && is_integer(instruction->types[0]) && is_integer(instruction->types[1]))
        return of_part(r, input->symbol, 0,
                       all_bytes(size) & all_bytes(ptx_type_size(instruction->types[1])));
    return mark_combine(r, input, 1);
}

/* The arguments and the result of a math function have marks in registers too. */
static void mark_call(Rewriter *r)
{
    PtxCall call = ptx_call(r->instruction);
    mark_report_use(r, &call.target, REACHES_ADDRESS);
    for (size_t i = 0; i < call.results.count; i++) {
        const PtxSymbol *result = call.results.items[i].symbol;
        if (marks_follow(r, result) && !r->marks->places[result->id])
            mark_set(r, result, mark_combine(r, &call.arguments, 1));
    }
}

static void mark_results(Rewriter *r)
{
    Declaration declaration;
    const PtxOperand *targets;
    size_t count = ptx_written_operands(r->instruction, &targets);
    bool declares = sources_declaration(r->request->module, r->instruction, &declaration);
    if (declares && declaration.bytes)
        mark_declared_memory(r, &declaration);
    mark_param_copy(r);
    for (size_t i = 0; i < count; i++)
        if (marks_follow(r, targets[i].symbol))
            mark_set(r, targets[i].symbol,
                     declares ? rewriter_format(r, "%u", mark_declare(r, &declaration))
                              : of_result(r, i, count));
}

static bool is_entered(const Rewriter *r)
{
    return r->marks && r->marks->is_entered[r->function->index];
}

void marks_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    if (!is_entered(r))
        return;
    if (instruction->line && marks_follow(r, instruction->guard)) {
        const char *mark = mark_of(r, instruction->guard);
        emit(&r->before, "setp.ne.u32 %%gridsh_is_marked, %s, 0;", mark);
        report_if_marked(r, mark, REACHES_BRANCH);
    }
    if (access_address(instruction))
        mark_access(r);
    else if (marks_param(instruction))
        mark_param_move(r);
    else if (instruction->op == OP_CALL)
        mark_call(r);
    else if (ptx_jump_table(instruction) && instruction->line)
        mark_report_use(r, instruction->operands, REACHES_BRANCH);
    else if (instruction->op == OP_SHFL && instruction->operand_count >= 4)
        mark_shuffle(r);
    else if (marks_is_vote(instruction))
        mark_vote(r);
    else
        mark_results(r);
}

static void declare_marks(Rewriter *r, Text *code, const PtxSymbols *symbols)
{
    VEC_FOR_EACH (symbol, symbols) {
        if (!marks_follow(r, *symbol))
            continue;
        const char *mark = mark_of(r, *symbol);
        emit(code, ".reg .b32 %s;", mark);
        r->instruction = r->marks->unset_reads[(*symbol)->id];
        if (r->instruction)
            emit(code, "mov.b32 %s, %s;", mark, at_line(r, code, mark_new(SOURCE_LOCAL, 0)));
        else if ((*symbol)->kind != SYMBOL_REGISTER)
            emit(code, "mov.b32 %s, 0;", mark);
    }
}

void marks_begin_function(Rewriter *r, Text *code)
{
    if (!is_entered(r))
        return;
    emit(code, ".reg .b32 %%gridsh_mark, %%gridsh_other_mark; .reg .b64 %%gridsh_marked_at;");
    emit(code, ".reg .pred %%gridsh_is_marked;");
    declare_marks(r, code, &r->function->params);
    declare_marks(r, code, &r->function->results);
    declare_marks(r, code, &r->function->locals);
    mark_frame(r, code);
}

static bool has_followed(const Rewriter *r, const PtxOperand *operands, size_t count)
{
    for (const PtxOperand *operand = operands; count--; operand++)
        if (marks_follow(r, operand->symbol) || has_followed(r, operand->items, operand->count))
            return true;
    return false;
}

bool marks_concern(const Rewriter *r, const PtxInstruction *instruction)
{
    Declaration declaration;
    return r->marks && (marks_follow(r, instruction->guard) ||
                        has_followed(r, instruction->operands, instruction->operand_count) ||
                        sources_declaration(r->request->module, instruction, &declaration));
}
