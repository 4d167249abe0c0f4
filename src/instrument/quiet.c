/* quiet.c: finds the loads of shared memory that no write can race with, because the code between
 * the barriers around them does not write that memory. Most loads of a tiled kernel are like that,
 * and need only an inline test that the memory has been set. Threads that wait at different
 * barriers are reported as such. */
#include "instrument/rewriter.h"
#include "ptx/usage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each barrier costs a walk over the code. */
enum { MOST_BARRIERS = 256 };

static bool writes_unseen(const PtxInstruction *instruction)
{
    return control_is_blind_spot(instruction) ||
           (instruction->op == OP_CALL && !ptx_call(instruction).callee);
}

static bool callee_may_write(const Rewriter *r, const PtxFunction *callee)
{
    PtxFunctions functions = ptx_reachable(r->request->module, callee);
    bool writes = false;
    VEC_FOR_EACH (function, &functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            writes |= access_may_write(instruction) || writes_unseen(instruction);
    free(functions.items);
    return writes;
}

/* Every extern array is the same memory, which goes by ORIGIN_MIXED here. */
static Origin memory_of(Rewriter *r, const PtxInstruction *access)
{
    Origin origin = origin_of_operand(r, access_address(access));
    const VariableRegion *variable = origin_variable(r, origin);
    if (origin < ORIGIN_FIRST_PARAM)
        return ORIGIN_DYNAMIC;
    return variable && variable->symbol->is_extern ? ORIGIN_MIXED : origin;
}

/* The memory that an instruction may write: ORIGIN_UNSEEN for none, and ORIGIN_DYNAMIC for any. */
static Origin written_by(Rewriter *r, const PtxInstruction *instruction)
{
    if (access_may_write(instruction))
        return memory_of(r, instruction);
    bool may_write =
        writes_unseen(instruction) ||
        (instruction->op == OP_CALL && callee_may_write(r, ptx_call(instruction).callee));
    return may_write ? ORIGIN_DYNAMIC : ORIGIN_UNSEEN;
}

static bool loads_shared(Rewriter *r, const PtxInstruction *instruction)
{
    if (instruction->op != OP_LD || !access_address(instruction) || instruction->has_unused_bytes)
        return false;
    const VariableRegion *variable =
        origin_variable(r, origin_of_operand(r, access_address(instruction)));
    /* The runtime has to see which name each load of aliased memory goes by. */
    return variable && variable->symbol->space == SPACE_SHARED &&
           !(variable->symbol->is_extern && r->out->has_shared_aliases);
}

/* `reached` is what threads can run between one barrier and the next. */
static void rule_out(Rewriter *r, const bool *reached, const Origin *written)
{
    const PtxFunction *function = r->function;
    size_t regions = ORIGIN_FIRST_PARAM + r->out->param_count + r->out->variables.count;
    bool *is_written = memory_new(regions, sizeof *is_written), writes_anywhere = false;
    for (size_t i = 0; i < function->code.count; i++) {
        writes_anywhere |= reached[i] && written[i] == ORIGIN_DYNAMIC;
        if (reached[i] && written[i] < regions)
            is_written[written[i]] = true;
    }
    for (size_t i = 0; i < function->code.count; i++)
        if (reached[i] && r->is_quiet[i])
            r->is_quiet[i] =
                !writes_anywhere && !is_written[memory_of(r, &function->code.items[i])];
    free(is_written);
}

void quiet_find(Rewriter *r)
{
    const PtxFunction *function = r->function;
    size_t count = function->code.count, barriers = 0;
    r->is_quiet = arena_alloc(&r->arena, count * sizeof *r->is_quiet);
    bool *is_barrier = arena_alloc(&r->arena, count * sizeof *is_barrier);
    for (size_t i = 0; i < count; i++) {
        const PtxInstruction *instruction = &function->code.items[i];
        is_barrier[i] = !instruction->guard && sync_is_block_barrier(instruction);
        barriers += is_barrier[i];
    }
    if (!function->is_entry || !barriers || barriers > MOST_BARRIERS)
        return;

    Origin *written = arena_alloc(&r->arena, count * sizeof *written);
    for (size_t i = 0; i < count; i++) {
        r->is_quiet[i] = loads_shared(r, &function->code.items[i]);
        written[i] = written_by(r, &function->code.items[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (i && !is_barrier[i])
            continue;
        bool *reached = ptx_reach(function, i, is_barrier);
        reached[i] = true;
        rule_out(r, reached, written);
        free(reached);
    }
}

/* The register that says where the shadow lies, for the loads of one width from one variable. */
static const char *shadow_register(Rewriter *r, const PtxInstruction *load)
{
    return rewriter_format(r, "%%gridsh_shadow%" PRIu32 "_%u",
                           origin_of_operand(r, access_address(load)), access_width(load));
}

void quiet_declare(Rewriter *r, Text *code)
{
    for (size_t i = 0; i < r->function->code.count; i++) {
        const PtxInstruction *load = &r->function->code.items[i];
        const char *declaration =
            r->is_quiet[i] ? rewriter_format(r, ".reg .b64 %s;", shadow_register(r, load)) : "";
        if (strstr(text_string(code), declaration))
            continue;
        emit(code, "%s", declaration);
        call_runtime(code, "", "gridsh_quiet_shadow", "dww", shadow_register(r, load),
                     rewriter_format(r, "%" PRIu32, origin_of_operand(r, access_address(load))),
                     rewriter_format(r, "%d", __builtin_ctz(access_width(load))));
    }
}

void quiet_emit_test(Rewriter *r, const Access *access)
{
    if (!r->is_quiet[r->instruction - r->function->code.items])
        return;
    Text *code = &r->before;
    const char *shadow = shadow_register(r, r->instruction);
    bounds_emit_test(r, access);
    emit(code, "@!%%gridsh_test bra gridsh_ask; setp.eq.u64 %%gridsh_test, %s, 0;", shadow);
    emit(code, "@%%gridsh_test bra gridsh_ask;");
    int shift = __builtin_ctz(sizeof(uint64_t)) - __builtin_ctz(access->alignment);
    emit(code, "%s.b64 %%gridsh_map, %%gridsh_offset, %d;", shift < 0 ? "shr" : "shl", abs(shift));
    emit(code, "add.u64 %%gridsh_map, %%gridsh_map, %s;", shadow);
    emit(code, "ld.global.u64 %%gridsh_map, [%%gridsh_map];");
    emit(code, "and.b64 %%gridsh_map, %%gridsh_map, %d;", RUNTIME_SET_MASK);
    emit(code, "setp.ne.u64 %%gridsh_test, %%gridsh_map, 0; @%%gridsh_test bra gridsh_perform;");
    emit(code, "gridsh_ask:");
}
