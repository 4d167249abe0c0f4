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

#include <assert.h>
#include <inttypes.h>

/* A loop may never end once its reads give 0, so a thread that keeps faulting is stopped. */
static const unsigned most_faults[MODE_COUNT] = {
    [MODE_GUARD] = 1U << 16, [MODE_CHECK] = 1U << 20, [MODE_PROFILE] = 1U << 16};

typedef struct {
    const PtxOperand *address;
    PtxSpace space;
    unsigned size;      /* the bytes that matter */
    unsigned alignment; /* the whole width of the instruction */
    unsigned flags;
    Origin origin;
} Access;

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

static unsigned flags_of(const PtxInstruction *instruction)
{
    if (instruction->op == OP_ATOM || instruction->op == OP_RED)
        return ACCESS_READS | ACCESS_WRITES | ACCESS_ATOMIC;
    unsigned flags = instruction->op == OP_ST ? ACCESS_WRITES : ACCESS_READS;
    if (ptx_has_modifier(instruction, "relaxed") || ptx_has_modifier(instruction, "acquire") ||
        ptx_has_modifier(instruction, "release"))
        flags |= ACCESS_ATOMIC;
    if (ptx_has_modifier(instruction, "volatile"))
        flags |= ACCESS_VOLATILE;
    return instruction->has_unused_bytes ? flags | ACCESS_PADDING : flags;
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

static bool has_window(PtxSpace space)
{
    return space == SPACE_SHARED || space == SPACE_LOCAL;
}

/* Whether the access can be measured against its origin where it stands. */
static bool is_static(const Rewriter *r, const Access *access)
{
    if (access->origin < ORIGIN_FIRST_PARAM || access->origin == ORIGIN_DYNAMIC)
        return false;
    const VariableRegion *variable = origin_variable(r, access->origin);
    PtxSpace home = variable ? variable->symbol->space : SPACE_GLOBAL;
    return access->space == SPACE_GENERIC || access->space == home;
}

/* Check wants to hear of every access to memory that threads share and may write, and a profile of
 * all. */
static bool is_watched(const Rewriter *r, const VariableRegion *variable)
{
    PtxSpace space = variable->symbol->space;
    bool is_common = space == SPACE_SHARED || space == SPACE_GLOBAL;
    return r->request->mode == MODE_PROFILE || (r->request->mode == MODE_CHECK && is_common);
}

static bool has_inline_test(const Rewriter *r, const Access *access)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    return is_static(r, access) && r->request->mode != MODE_PROFILE &&
           (!variable || !is_watched(r, variable));
}

static bool is_plainly_safe(const Rewriter *r, const Access *access)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    if (!variable || is_watched(r, variable))
        return access->origin == ORIGIN_TRUSTED;
    const PtxSymbol *base = access->address->symbol;
    uint64_t offset = access->address->value;
    bool starts_at_variable = base == variable->symbol || text_is_one_of(base->name, "%SP %SPL");
    return starts_at_variable && offset < variable->size &&
           offset + access->size <= variable->size && offset % access->alignment == 0 &&
           variable->symbol->align >= access->alignment;
}

/* Opens a scope, which the caller closes. */
static void emit_address(Rewriter *r, const Access *access)
{
    emit(&r->before, "{ .reg .b64 %%gridsh_start, %%gridsh_address, %%gridsh_base, %%gridsh_size, "
                     "%%gridsh_limit, %%gridsh_offset, %%gridsh_map; .reg .b32 %%gridsh_word;");
    const PtxSymbol *base = access->address->symbol;
    if (base && base->kind == SYMBOL_REGISTER && base->size == 4)
        emit(&r->before, "cvt.u64.u32 %%gridsh_start, %s;", base->name);
    else
        emit(&r->before, "mov.u64 %%gridsh_start, %s;", base ? base->name : "0");
    emit(&r->before, "add.s64 %%gridsh_address, %%gridsh_start, %" PRId64 ";",
         (int64_t)access->address->value);
}

static size_t fast_field(const Access *access, size_t field)
{
    return sizeof(RuntimeWave) + (access->origin - ORIGIN_FIRST_PARAM) * sizeof(RuntimeFastRegion) +
           field;
}

/* Sets %gridsh_offset, and %gridsh_size to the size of the region. */
static void emit_offset(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    const VariableRegion *variable = origin_variable(r, access->origin);
    if (!variable) {
        size_t size = access->flags & ACCESS_WRITES ? offsetof(RuntimeFastRegion, write_size)
                                                    : offsetof(RuntimeFastRegion, read_size);
        emit(code, "ld.param.u64 %%gridsh_base, [gridsh_launch+%zu];", fast_field(access, 0));
        emit(code, "ld.param.u64 %%gridsh_size, [gridsh_launch+%zu];", fast_field(access, size));
    } else {
        const PtxSymbol *symbol = variable->symbol;
        emit(code, "mov.u64 %%gridsh_base, %s;", symbol->name);
        if (variable->offset)
            emit(code, "add.u64 %%gridsh_base, %%gridsh_base, %" PRIu64 ";", variable->offset);
        if (access->space == SPACE_GENERIC)
            emit(code, "cvta.%s.u64 %%gridsh_base, %%gridsh_base;", ptx_space_name(symbol->space));
        if (symbol->is_extern)
            emit(code, "mov.u32 %%gridsh_word, %%dynamic_smem_size; cvt.u64.u32 %%gridsh_size, "
                       "%%gridsh_word;");
        else
            emit(code, "mov.u64 %%gridsh_size, %" PRIu64 ";", variable->size);
    }
    emit(code, "sub.s64 %%gridsh_offset, %%gridsh_address, %%gridsh_base;");
    if (has_window(access->space))
        emit(code, "cvt.s64.s32 %%gridsh_offset, %%gridsh_offset;");
}

static void emit_inline_test(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    const VariableRegion *variable = origin_variable(r, access->origin);
    if (variable && !variable->symbol->is_extern) {
        uint64_t starts = variable->size >= access->size ? variable->size - access->size + 1 : 0;
        emit(code, "mov.u64 %%gridsh_limit, %" PRIu64 ";", starts);
    } else {
        emit(code, "sub.s64 %%gridsh_limit, %%gridsh_size, %u;", access->size - 1);
        emit(code, "max.s64 %%gridsh_limit, %%gridsh_limit, 0;");
    }
    emit(code, "setp.lt.u64 %%gridsh_test, %%gridsh_offset, %%gridsh_limit;");
    if (access->alignment > 1) {
        emit(code, "cvt.u32.u64 %%gridsh_word, %%gridsh_address;");
        emit(code, "and.b32 %%gridsh_word, %%gridsh_word, %u;", access->alignment - 1);
        emit(code, "setp.eq.and.u32 %%gridsh_test, %%gridsh_word, 0, %%gridsh_test;");
    }
}

/* Sets %gridsh_word to whether the access is to be performed. */
static void emit_question(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    unsigned word = access->size |
                    (unsigned)__builtin_ctz(access->alignment) << ACCESS_ALIGN_SHIFT |
                    access->flags | ++r->sites << ACCESS_SITE_SHIFT;
    word |= r->instruction->line ? 0 : ACCESS_IN_HEADER;
    word |= padding_may_be_read(r, r->instruction) ? ACCESS_PADDING : 0;
    const char *description = rewriter_format(r, "%u", word),
               *context = rewriter_context(r, code, false);
    if (is_static(r, access)) {
        call_runtime(code, "", "gridsh_access", "wwddww", "%gridsh_word",
                     rewriter_format(r, "%" PRIu32, access->origin), "%gridsh_offset",
                     "%gridsh_address", description, context);
        return;
    }
    r->out->has_dynamic_origins = true;
    if (has_window(access->space))
        emit(code, "and.b64 %%gridsh_address, %%gridsh_address, 0xffffffff;");
    if (access->space != SPACE_GENERIC)
        emit(code, "cvta.%s.u64 %%gridsh_address, %%gridsh_address;",
             ptx_space_name(access->space));
    const char *origin = companion_value(r, code, access->address, "%gridsh_a");
    call_runtime(code, "", "gridsh_access_via", "wddww", "%gridsh_word", origin, "%gridsh_address",
                 description, context);
}

static void emit_skip(Rewriter *r)
{
    Text *code = &r->before;
    const PtxOperand *results;
    for (size_t i = written_operands(r->instruction, &results); i-- > 0;) {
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

/* An array whose element size is not in the signature leaves its marking to the runtime. */
static void emit_marking(Rewriter *r, const Access *access)
{
    if (r->request->mode != MODE_GUARD || !(access->flags & ACCESS_WRITES) ||
        origin_variable(r, access->origin))
        return;
    const Param *param = &r->request->signature->params[access->origin - ORIGIN_FIRST_PARAM];
    if (!param->has_dtype)
        return;
    Text *code = &r->before;
    unsigned element = (unsigned)dtype_size(param->dtype);
    unsigned marks = access->size > element ? access->size / element : 1,
             piece = marks < 8 ? marks : 8;
    emit(code, "ld.param.u64 %%gridsh_map, [gridsh_launch+%zu];",
         fast_field(access, offsetof(RuntimeFastRegion, written)));
    emit(code, "setp.eq.u64 %%gridsh_test, %%gridsh_map, 0;");
    emit(code, "@%%gridsh_test bra gridsh_perform;");
    emit(code, "shr.u64 %%gridsh_offset, %%gridsh_offset, %d;", __builtin_ctz(element));
    emit(code, "add.u64 %%gridsh_offset, %%gridsh_offset, %%gridsh_map;");
    for (unsigned done = 0; done < marks; done += piece)
        emit(code, "st.global.u%u [%%gridsh_offset+%u], %" PRIu64 ";", 8 * piece, done,
             UINT64_C(0x0101010101010101) >> (64 - 8 * piece));
}

bool access_is_plain_load(Rewriter *r, const PtxInstruction *instruction)
{
    if (instruction->op != OP_LD || !access_address(instruction))
        return false;
    Access access = describe(r, instruction);
    int64_t offset = (int64_t)access.address->value;
    bool is_near = offset >= INT32_MIN && offset <= INT32_MAX;
    return access.flags == ACCESS_READS && is_near && has_inline_test(r, &access);
}

void access_test_reach(Rewriter *r, const PtxInstruction *load, int64_t start, int64_t end)
{
    Access access = describe(r, load);
    PtxOperand address = *access.address;
    address.value = (uint64_t)start;
    access.address = &address;
    access.size = (unsigned)(end - start);
    emit_address(r, &access);
    emit_offset(r, &access);
    emit_inline_test(r, &access);
    emit(&r->before, "}");
}

void access_protect(Rewriter *r)
{
    Access access = describe(r, r->instruction);
    if (is_plainly_safe(r, &access))
        return;
    Text *code = &r->before;
    emit_address(r, &access);
    emit(code, ".reg .pred %%gridsh_test;");
    if (r->instruction->guard)
        emit(code, "%sbra gridsh_done;", rewriter_guard(r, true));
    if (is_static(r, &access))
        emit_offset(r, &access);

    bool has_fast_path = has_inline_test(r, &access);
    if (has_fast_path) {
        emit_inline_test(r, &access);
        emit(code, "@%%gridsh_test bra gridsh_fast;");
    }
    emit_question(r, &access);
    emit(code, "setp.ne.u32 %%gridsh_test, %%gridsh_word, 0;");
    emit(code, "@%%gridsh_test bra gridsh_perform;");
    emit_skip(r);
    if (has_fast_path) {
        emit(code, "gridsh_fast:");
        emit_marking(r, &access);
    }
    emit(code, "gridsh_perform:");
    emit(&r->after, "gridsh_done: }");
}
