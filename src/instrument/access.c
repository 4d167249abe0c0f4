/* access.c: the code around a load, store or atomic:
 *
 *         if an inline test passes, go to fast
 *         ask the runtime; if it agrees, go to perform
 *         zero the results, and go to done
 *     fast:    mark the elements as written, if the array keeps a record
 *     perform: the instruction itself
 *     done:
 */
#include "instrument/rewriter.h"
#include "ptx/tiles.h"

#include <assert.h>
#include <inttypes.h>

/* A loop may never end once its reads give 0, so a thread that keeps faulting is stopped. */
static const unsigned most_faults[MODE_COUNT] = {
    [MODE_GUARD] = 1U << 16, [MODE_CHECK] = 1U << 20, [MODE_PROFILE] = 1U << 16};

const PtxOperand *access_address(const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    size_t index = op == OP_LD || op == OP_LDU || op == OP_ATOM;
    if ((!index && op != OP_ST && op != OP_RED) || index >= instruction->operand_count)
        return NULL;
    const PtxOperand *address = &instruction->operands[index];
    bool is_ordinary = instruction->space != SPACE_PARAM && ptx_type_size(instruction->types[0]) &&
                       !ptx_has_modifier(instruction, "shared::cluster") &&
                       !ptx_has_modifier(instruction, "async");
    return is_ordinary && address->kind == OPERAND_ADDRESS ? address : NULL;
}

bool access_may_write(const PtxInstruction *instruction)
{
    return access_address(instruction) && instruction->op != OP_LD && instruction->op != OP_LDU;
}

static unsigned flags_of(const PtxInstruction *instruction)
{
    unsigned scope = ptx_has_modifier(instruction, "cta") ? ACCESS_BLOCK_SCOPE : 0;
    if (instruction->op == OP_ATOM || instruction->op == OP_RED)
        return ACCESS_READS | ACCESS_WRITES | ACCESS_ATOMIC | scope;
    unsigned flags = instruction->op == OP_ST ? ACCESS_WRITES : ACCESS_READS;
    if (ptx_has_modifier(instruction, "relaxed") || ptx_has_modifier(instruction, "acquire") ||
        ptx_has_modifier(instruction, "release"))
        flags |= ACCESS_ATOMIC | scope;
    if (ptx_has_modifier(instruction, "volatile"))
        flags |= ACCESS_VOLATILE;
    return instruction->has_unused_bytes ? flags | ACCESS_PADDING : flags;
}

/* What only check wants to know of the current access. */
static unsigned flags_for_check(Rewriter *r, unsigned flags)
{
    const PtxInstruction *instruction = r->instruction;
    bool is_uncached = ptx_has_modifier(instruction, "cg") || ptx_has_modifier(instruction, "cv");
    bool is_quiet = r->is_quiet[instruction - r->function->code.items];
    bool is_indexed = instruction->line && origin_is_indexed(r, access_address(instruction));
    bool is_async = instruction->op == OP_ST && ptx_is_async_access(instruction);
    return uses_flags(r, flags) | (is_async ? ACCESS_ASYNC : 0) |
           (is_indexed ? ACCESS_INDEXED : 0) | (is_uncached ? ACCESS_UNCACHED : 0) |
           (is_quiet ? ACCESS_QUIET | ACCESS_DISCARDED : 0);
}

unsigned access_width(const PtxInstruction *instruction)
{
    return ptx_type_size(instruction->types[0]) * instruction->vector;
}

static Access describe(Rewriter *r, const PtxInstruction *instruction)
{
    Access access = {.address = access_address(instruction), .space = instruction->space};
    assert(access.address);
    access.alignment = access.size = access_width(instruction);
    access.flags = flags_of(instruction);
    access.origin = origin_of_operand(r, access.address);
    while (instruction->has_unused_bytes && access.size > 1 &&
           !(instruction->used_bytes >> (access.size - 1) % 32 & 1))
        access.size--;

    const PtxSymbol *base = access.address->symbol;
    if (base && base->kind == SYMBOL_VARIABLE)
        access.space = base->space;
    return access;
}

bool has_window(PtxSpace space)
{
    return space == SPACE_SHARED || space == SPACE_LOCAL;
}

/* Whether the access's region is known when compiling, and lies in the space that it addresses. */
bool access_is_static(const Rewriter *r, const Access *access)
{
    if (access->origin < ORIGIN_FIRST_PARAM || access->origin == ORIGIN_DYNAMIC)
        return false;
    const VariableRegion *variable = origin_variable(r, access->origin);
    PtxSpace home = variable ? variable->symbol->space : SPACE_GLOBAL;
    return access->space == SPACE_GENERIC || access->space == home;
}

/* The runtime must see every access in a profile, and in a check those to shared and global
 * variables. It is also the one to refuse a write to constant memory. */
static bool is_watched(const Rewriter *r, const Access *access, const VariableRegion *variable)
{
    PtxSpace space = variable->symbol->space;
    if (space == SPACE_CONST && access->flags & ACCESS_WRITES)
        return true;
    bool is_common = space == SPACE_SHARED || space == SPACE_GLOBAL;
    return r->request->mode == MODE_PROFILE || (r->request->mode == MODE_CHECK && is_common);
}

static bool has_inline_test(const Rewriter *r, const Access *access)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    return access_is_static(r, access) && r->request->mode != MODE_PROFILE &&
           (!variable || !is_watched(r, access, variable));
}

static bool is_plainly_safe(const Rewriter *r, const Access *access)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    if (!variable || is_watched(r, access, variable))
        return access->origin == ORIGIN_TRUSTED;
    const PtxSymbol *base = access->address->symbol;
    uint64_t offset = access->address->value;
    bool starts_at_variable = base == variable->symbol || text_is_one_of(base->name, "%SP %SPL");
    return starts_at_variable && offset < variable->size &&
           offset + access->size <= variable->size && offset % access->alignment == 0 &&
           variable->symbol->align >= access->alignment;
}

unsigned access_word(const Rewriter *r, const Access *access)
{
    return access->size | (unsigned)__builtin_ctz(access->alignment) << ACCESS_ALIGN_SHIFT |
           access->flags | (r->instruction->line ? 0 : ACCESS_IN_HEADER);
}

const char *access_make_generic(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    r->out->has_dynamic_origins = true;
    if (has_window(access->space))
        emit(code, "and.b64 %%gridsh_address, %%gridsh_address, 0xffffffff;");
    if (access->space != SPACE_GENERIC)
        emit(code, "cvta.%s.u64 %%gridsh_address, %%gridsh_address;",
             ptx_space_name(access->space));
    return companion_value(r, code, access->address, "%gridsh_a");
}

/* Sets %gridsh_word to whether the access is to be performed. */
static void emit_question(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    const char *description = padding_leave_out(r, access_word(r, access));
    const char *context = rewriter_site(r, code);
    if (access_is_static(r, access)) {
        const char *const arguments[] = {rewriter_format(r, "%" PRIu32, access->origin),
                                         "%gridsh_offset", "%gridsh_address", description, context};
        if (access->flags & ACCESS_QUIET) {
            quiet_emit_test(r, access);
        } else if (r->request->mode == MODE_CHECK) {
            const char *attempt = access->flags & ACCESS_ATOMIC   ? "gridsh_try_access"
                                  : access->flags & ACCESS_WRITES ? "gridsh_try_write"
                                                                  : "gridsh_try_read";
            emit_call(code, "", attempt, "wwddww", "%gridsh_word", arguments);
            emit(code,
                 "setp.ne.u32 %%gridsh_test, %%gridsh_word, 0; @%%gridsh_test bra gridsh_perform;");
        }
        emit_call(code, "", "gridsh_access", "wwddww", "%gridsh_word", arguments);
        return;
    }
    const char *origin = access_make_generic(r, access);
    call_runtime(code, "", "gridsh_access_via", "wddww", "%gridsh_word", origin, "%gridsh_address",
                 description, context);
}

void access_emit_skip(Rewriter *r)
{
    Text *code = &r->before;
    const PtxOperand *results;
    for (size_t i = ptx_written_operands(r->instruction, &results); i-- > 0;) {
        const PtxSymbol *symbol = results[i].symbol;
        if (symbol && symbol->size >= 2 && symbol->size <= 8)
            emit(code, "mov.b%" PRIu64 " %s, 0;", 8 * symbol->size, symbol->name);
    }
    if (r->has_loops) {
        emit(code, "add.u32 %%gridsh_faults, %%gridsh_faults, 1;");
        emit(code, "setp.lt.u32 %%gridsh_test, %%gridsh_faults, %u;",
             most_faults[r->request->mode]);
        emit(code, "@%%gridsh_test bra gridsh_done;");
        call_runtime(code, "", "gridsh_halt", "-ww", NULL,
                     rewriter_format(r, "%d", FINDING_GAVE_UP), rewriter_context(r, code, false));
    }
    emit(code, "bra gridsh_done;");
}

bool access_is_plain_load(Rewriter *r, const PtxInstruction *instruction)
{
    if (instruction->op != OP_LD || !access_address(instruction))
        return false;
    Access access = describe(r, instruction);
    int64_t offset = (int64_t)access.address->value;
    bool is_near = offset >= INT32_MIN && offset <= INT32_MAX;
    return access.flags == ACCESS_READS && is_near && has_inline_test(r, &access) &&
           !indices_apply_to(r, access.address);
}

void access_test_reach(Rewriter *r, const PtxInstruction *load, int64_t start, int64_t end)
{
    Access access = describe(r, load);
    PtxOperand address = *access.address;
    address.value = (uint64_t)start;
    access.address = &address;
    access.size = (unsigned)(end - start);
    bounds_open_scope(r);
    bounds_emit_test(r, &access);
    emit(&r->before, "}");
}

static void note_params_used(const Rewriter *r, const Access *access)
{
    uint64_t number = (uint64_t)access->origin - ORIGIN_FIRST_PARAM, params = 0;
    bool is_unknown = access->origin <= ORIGIN_MIXED || access->origin >= ORIGIN_UNSEEN;
    if (is_unknown && !has_window(access->space))
        params = UINT64_MAX;
    else if (number < r->out->param_count)
        params = UINT64_C(1) << (number < 63 ? number : 63);
    r->out->read_params |= r->instruction->op == OP_ST ? 0 : params;
    r->out->written_params |= access->flags & ACCESS_WRITES ? params : 0;
}

void access_protect(Rewriter *r)
{
    Access access = describe(r, r->instruction);
    note_params_used(r, &access);
    if (is_plainly_safe(r, &access) && !indices_apply_to(r, access.address))
        return;
    Text *code = &r->before;
    if (access.space == SPACE_SHARED && !access_is_static(r, &access))
        access.flags |= ACCESS_OF_SHARED;
    if (r->request->mode == MODE_CHECK)
        access.flags |= flags_for_check(r, access.flags);
    sync_before_access(r);
    bounds_open_scope(r);
    emit(code, ".reg .pred %%gridsh_test;");
    if (r->instruction->guard)
        emit(code, "%sbra gridsh_done;", rewriter_guard(r, true));
    indices_emit_tests(r, &access);

    bool has_fast_path = has_inline_test(r, &access);
    if (has_fast_path)
        bounds_emit_shortcut(r, &access);
    else
        bounds_emit_place(r, &access, access_is_static(r, &access));
    emit_question(r, &access);
    emit(code, "setp.ne.u32 %%gridsh_test, %%gridsh_word, 0;");
    emit(code, "@%%gridsh_test bra gridsh_perform;");
    access_emit_skip(r);
    if (has_fast_path) {
        emit(code, "gridsh_fast:");
        bounds_emit_marking(r, &access);
    }
    emit(code, "gridsh_perform:");
    sync_around_access(r, access.flags);
    emit(&r->after, "gridsh_done: }");
}
