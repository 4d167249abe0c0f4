/* bounds.c: the inline code that passes a sound access without a call of the runtime.
 * The emulator pays for each instruction about what it pays for the access, so it has two of its
 * own for this work. They are described in device/emulator/lower/bounds.c. */
#include "instrument/rewriter.h"

#include <inttypes.h>

void bounds_open_scope(Rewriter *r)
{
    emit(&r->before, "{ .reg .b64 %%gridsh_start, %%gridsh_address, %%gridsh_base, %%gridsh_size, "
                     "%%gridsh_limit, %%gridsh_offset, %%gridsh_map; .reg .b32 %%gridsh_word;");
}

static void emit_address(Rewriter *r, const Access *access)
{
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

/* Sets %gridsh_base and %gridsh_size. */
static void emit_region(Rewriter *r, const Access *access)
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
}

void bounds_emit_place(Rewriter *r, const Access *access, bool knows_region)
{
    emit_address(r, access);
    if (!knows_region)
        return;
    emit_region(r, access);
    emit(&r->before, "sub.s64 %%gridsh_offset, %%gridsh_address, %%gridsh_base;");
    if (has_window(access->space))
        emit(&r->before, "cvt.s64.s32 %%gridsh_offset, %%gridsh_offset;");
}

/* The emulator's instructions take one region for a whole warp, but lanes that have recursed to
 * different depths have different frames. */
static bool suits_emulator(const Rewriter *r, const Access *access)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    bool may_vary = variable && variable->symbol->space == SPACE_LOCAL && r->out->is_recursive;
    return r->request->is_for_emulator && !may_vary;
}

static const char *address_operand(Rewriter *r, const Access *access)
{
    return rewriter_format(r, "[%s+%" PRId64 "]", access->address->symbol->name,
                           (int64_t)access->address->value);
}

static void emit_emulator_test(Rewriter *r, const Access *access)
{
    emit_region(r, access);
    emit(&r->before, "gridsh.within.u%d %%gridsh_test, %s, %%gridsh_base, %%gridsh_size, %u, %u;",
         has_window(access->space) ? 32 : 64, address_operand(r, access), access->size,
         access->alignment);
}

static void emit_plain_test(Rewriter *r, const Access *access)
{
    bounds_emit_place(r, access, true);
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

void bounds_emit_test(Rewriter *r, const Access *access)
{
    if (suits_emulator(r, access))
        emit_emulator_test(r, access);
    else
        emit_plain_test(r, access);
}

void bounds_emit_shortcut(Rewriter *r, const Access *access)
{
    bounds_emit_test(r, access);
    emit(&r->before, "@%%gridsh_test bra gridsh_fast;");
    if (suits_emulator(r, access))
        bounds_emit_place(r, access, true);
}

/* An array whose element size is not in the signature leaves its marking to the runtime. */
void bounds_emit_marking(Rewriter *r, const Access *access)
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
    if (suits_emulator(r, access)) {
        emit_region(r, access);
        emit(code, "gridsh.mark %s, %%gridsh_base, %%gridsh_map, %u, %u;",
             address_operand(r, access), element, marks);
        return;
    }
    emit(code, "setp.eq.u64 %%gridsh_test, %%gridsh_map, 0;");
    emit(code, "@%%gridsh_test bra gridsh_perform;");
    emit(code, "shr.u64 %%gridsh_offset, %%gridsh_offset, %d;", __builtin_ctz(element));
    emit(code, "add.u64 %%gridsh_offset, %%gridsh_offset, %%gridsh_map;");
    for (unsigned done = 0; done < marks; done += piece)
        emit(code, "st.global.u%u [%%gridsh_offset+%u], %" PRIu64 ";", 8 * piece, done,
             UINT64_C(0x0101010101010101) >> (64 - 8 * piece));
}
