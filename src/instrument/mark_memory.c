/* mark_memory.c: the calls that take marks into memory and out again, along with their values. */
#include "instrument/marks.h"

#include <inttypes.h>
#include <string.h>

static const char *number(Rewriter *r, uint64_t value)
{
    return rewriter_format(r, "%" PRIu64, value);
}

static void mark_variable(Rewriter *r, Text *code, const PtxSymbol *variable, unsigned mark)
{
    emit(code, "mov.u64 %%gridsh_marked_at, %s;", variable->name);
    emit(code, "cvta.local.u64 %%gridsh_marked_at, %%gridsh_marked_at;");
    call_runtime(code, "", "gridsh_mark_local", "-dwwwd", NULL, "%gridsh_marked_at",
                 number(r, variable->size), number(r, mark), "1", "0");
}

/* Nothing tells what a frame holds, so any of its bytes may be padding. */
void mark_frame(Rewriter *r, Text *code)
{
    VEC_FOR_EACH (local, &r->function->locals)
        if (r->out->marks.follows_local_memory && (*local)->space == SPACE_LOCAL &&
            (*local)->span.start < r->function->code_start)
            mark_variable(r, code, *local, mark_new(SOURCE_LOCAL, 0) | MARK_MAY_BE_PADDING);
}

/* Taking the address of a function's parameter copies it to the stack, over the marks of whatever
 * lay there before. */
void mark_param_copy(Rewriter *r)
{
    const PtxInstruction *move = r->instruction;
    const PtxSymbol *param =
        move->op == OP_MOV && move->operand_count == 2 ? move->operands[1].symbol : NULL;
    if (param && param->space == SPACE_PARAM && !r->function->is_entry &&
        r->out->marks.follows_local_memory)
        mark_variable(r, &r->before, param, 0);
}

/* A bit for each word of the struct that may hold padding. */
static uint64_t padded_words(const Rewriter *r, unsigned struct_bytes)
{
    const char *layout = padding_layout(r, struct_bytes);
    if (!layout || (struct_bytes % 4 && strpbrk(layout, ".?")))
        return UINT64_MAX;
    uint64_t words = 0;
    for (unsigned i = 0; i < struct_bytes; i++)
        words |= (uint64_t)(layout[i] != 'x') << i / 4 % 64;
    return words;
}

void mark_declared_memory(Rewriter *r, const Declaration *declaration)
{
    unsigned struct_bytes = declaration->struct_bytes;
    if (r->out->marks.follows_local_memory)
        call_runtime(&r->after, "", "gridsh_mark_local", "-dwwwd", NULL,
                     rewriter_source(r, r->instruction->operands[0].span),
                     number(r, declaration->bytes), number(r, mark_declare(r, declaration)),
                     number(r, struct_bytes),
                     number(r, struct_bytes ? padded_words(r, struct_bytes) : 0));
}

static size_t list_values(const PtxOperand *operand, const PtxOperand **first)
{
    *first = operand->count ? operand->items : operand;
    return operand->count ? operand->count : 1;
}

/* Sets %gridsh_marked_at to the generic address, before a load can overwrite its own register. */
static void find_address(Rewriter *r)
{
    Text *code = &r->before;
    const PtxOperand *address = access_address(r->instruction);
    const PtxSymbol *base = address->symbol;
    bool is_register = base && base->kind == SYMBOL_REGISTER;
    PtxSpace space = base && !is_register ? base->space : r->instruction->space;
    emit(code, "%s %%gridsh_marked_at, %s;",
         is_register && base->size == 4 ? "cvt.u64.u32" : "mov.u64", base ? base->name : "0");
    emit(code, "add.s64 %%gridsh_marked_at, %%gridsh_marked_at, %" PRId64 ";",
         (int64_t)address->value);
    if (has_window(space))
        emit(code, "and.b64 %%gridsh_marked_at, %%gridsh_marked_at, 0xffffffff;");
    if (space != SPACE_GENERIC)
        emit(code, "cvta.%s.u64 %%gridsh_marked_at, %%gridsh_marked_at;", ptx_space_name(space));
}

static bool has_marks_in_memory(Rewriter *r)
{
    unsigned memories = marks_memories(r, r->instruction);
    return (memories & MAY_BE_LOCAL && r->out->marks.follows_local_memory) ||
           (memories & MAY_BE_SHARED && r->out->marks.follows_shared_memory);
}

/* What follows the access runs only if the access was performed. */
static void move_marks(Rewriter *r, const PtxOperand *operand, bool is_kept)
{
    const PtxInstruction *access = r->instruction;
    const PtxOperand *values;
    size_t count = list_values(operand, &values);
    unsigned size = ptx_type_size(access->types[0]);
    bool stores = access_may_write(access), is_member = !stores && sources_loads_member(r, access);
    const char *move =
        number(r, size | (access->line ? 0 : MOVE_IN_HEADER) | (is_member ? MOVE_OF_MEMBER : 0));
    const char *context = rewriter_context(r, &r->before, false), *guard = rewriter_guard(r, false);
    find_address(r);
    for (size_t i = 0; i < count; i++) {
        const char *mark = mark_of(r, values[i].symbol);
        if (i)
            emit(&r->after, "add.u64 %%gridsh_marked_at, %%gridsh_marked_at, %u;", size);
        if (!marks_follow(r, values[i].symbol) && !(stores && is_kept))
            continue;
        if (!is_kept)
            mark_test(r, &r->after, mark);
        if (stores)
            call_runtime(&r->after, is_kept ? guard : "@%gridsh_is_marked ", "gridsh_store_mark",
                         "-dwww", NULL, "%gridsh_marked_at", move, mark, context);
        else
            call_runtime(&r->after, guard, "gridsh_load_mark", "wdww", mark, "%gridsh_marked_at",
                         move, context);
    }
}

void mark_access(Rewriter *r)
{
    const PtxInstruction *access = r->instruction;
    const PtxOperand *address = access_address(access), *targets;
    const PtxOperand *end = access->operands + access->operand_count;
    bool is_kept = has_marks_in_memory(r),
         is_atomic = access->op == OP_ATOM || access->op == OP_RED;
    mark_report_use(r, address, REACHES_ADDRESS);
    for (const PtxOperand *value = address + 1; is_atomic && value < end; value++)
        mark_report_use(r, value, REACHES_MEMORY);
    for (size_t i = ptx_written_operands(access, &targets); i-- > 0;)
        mark_set(r, targets[i].symbol, "0");

    bool is_wanted = marks_concern(r, access);
    if (is_atomic && is_kept)
        move_marks(r, &(PtxOperand){0}, true);
    else if (access->op == OP_ST && address + 1 < end && (is_kept || is_wanted))
        move_marks(r, address + 1, is_kept);
    else if (!access_may_write(access) && is_kept && is_wanted)
        move_marks(r, access->operands, true);
}

static bool stores_param(const Rewriter *r, const PtxInstruction *instruction)
{
    const PtxInstruction *code = r->function->code.items;
    return instruction < code + r->function->code.count && instruction->op == OP_ST &&
           marks_param(instruction);
}

/* `move` is an `ld.param` or an `st.param`. */
static void move_param_marks(Rewriter *r, const PtxInstruction *move)
{
    const PtxSymbol *param = marks_param(move);
    bool loads = move->op == OP_LD;
    const PtxOperand *values;
    size_t count = list_values(&move->operands[!loads], &values);
    unsigned size = ptx_type_size(move->types[0]), place = r->marks->places[param->id];
    for (size_t i = 0; i < count; i++) {
        const PtxSymbol *value = values[i].symbol;
        uint64_t offset = move->operands[loads].value + i * size;
        if (!place || offset >= param->size || size > round_up(param->size, 8) - offset)
            mark_set(r, loads ? value : param, mark_of(r, loads ? param : value));
        else if (!loads)
            call_runtime(&r->before, "", "gridsh_pass_mark", "-www", NULL,
                         number(r, place - 1 + offset), number(r, size), mark_of(r, value));
        else if (marks_follow(r, value))
            call_runtime(&r->deferred, "", "gridsh_receive_mark", "www", mark_of(r, value),
                         number(r, place - 1 + offset), number(r, size));
    }
}

/* No call may come among the stores of another's arguments, so the first store passes the marks of
 * them all. */
void mark_param_move(Rewriter *r)
{
    const PtxInstruction *move = r->instruction;
    if (move->op == OP_LD)
        move_param_marks(r, move);
    else if (move == r->function->code.items || !stores_param(r, move - 1))
        for (; stores_param(r, move); move++)
            move_param_marks(r, move);
}
