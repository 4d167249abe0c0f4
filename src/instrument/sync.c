/* sync.c: the rewriting of barriers, fences, and the accesses that order others. */
#include "instrument/rewriter.h"
#include "ptx/expand.h"

static bool is_barrier(const PtxInstruction *instruction)
{
    return instruction->op == OP_BAR || instruction->op == OP_BARRIER;
}

/* The operand that names the barrier. A count of threads may follow it. */
static size_t name_position(const PtxInstruction *instruction)
{
    return ptx_has_modifier(instruction, "red");
}

bool sync_is_block_barrier(const PtxInstruction *instruction)
{
    return is_barrier(instruction) &&
           instruction->operand_count == 1 + 2 * name_position(instruction) &&
           !ptx_has_modifier(instruction, "arrive") && !ptx_has_modifier(instruction, "warp") &&
           !ptx_has_modifier(instruction, "cluster");
}

/* An aligned barrier is undefined unless the whole warp reaches it together. The other kind waits
 * for the threads one by one, wherever they are, so a faulty kernel cannot hang the device.
 * Before sm_70 the two kinds are the same, and nothing is gained.
 * On a GPU a plain __syncthreads goes through the runtime, and the rest stay where they are. */
static void loosen_barrier(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const PtxOperand *number = &instruction->operands[0];
    if (instruction->operand_count == 1 && number->kind == OPERAND_INTEGER && number->value == 0 &&
        !r->request->is_for_emulator) {
        const char *call =
            rewriter_format(r, "%scall gridsh_barrier, ();", rewriter_guard(r, false));
        rewriter_replace(r, instruction->span, call);
        return;
    }
    Text spelling = {0};
    text_add(&spelling, "barrier");
    for (size_t i = 0; i < r->instruction->modifier_count; i++)
        if (!text_equal(r->instruction->modifiers[i], "aligned"))
            text_printf(&spelling, ".%s", r->instruction->modifiers[i]);
    if (r->instruction->type_count)
        text_printf(&spelling, ".%s", ptx_type_name(r->instruction->types[0]));
    rewriter_replace(r, rewriter_opcode_span(r), spelling.chars);
    text_free(&spelling);
}

static const char *operand_text(Rewriter *r, size_t index)
{
    return rewriter_source(r, r->instruction->operands[index].span);
}

static void count_block_barrier(Rewriter *r)
{
    const char *guard = rewriter_guard(r, false), *context = rewriter_context(r, &r->before, true);
    call_runtime(&r->before, guard, "gridsh_before_barrier", "-w", NULL, context);
    call_runtime(&r->after, guard, "gridsh_after_barrier", "-w", NULL, context);
    if (ptx_is_in_group_barrier(r->request->module, r->instruction))
        call_runtime(&r->after, guard, "gridsh_in_grid_sync", "-w", NULL, context);
}

static void count_warp_sync(Rewriter *r)
{
    const char *guard = rewriter_guard(r, false), *context = rewriter_context(r, &r->before, false);
    r->out->syncs_warps = true;
    call_runtime(&r->before, guard, "gridsh_before_warp_sync", "-ww", NULL, operand_text(r, 0),
                 context);
    call_runtime(&r->after, guard, "gridsh_after_warp_sync", "-ww", NULL, operand_text(r, 0),
                 context);
}

static void record_named_barrier(Rewriter *r)
{
    size_t name = name_position(r->instruction);
    const char *guard = rewriter_guard(r, false), *context = rewriter_context(r, &r->before, false);
    r->out->has_named_barriers = true;
    bool waits = !ptx_has_modifier(r->instruction, "arrive");
    for (int kind = EVENT_ARRIVE; kind <= (waits ? EVENT_LEAVE : EVENT_ARRIVE); kind++)
        call_runtime(kind == EVENT_ARRIVE ? &r->before : &r->after, guard, "gridsh_named_barrier",
                     "-wwww", NULL, rewriter_format(r, "%d", kind), operand_text(r, name),
                     operand_text(r, name + 1), context);
}

static void rewrite_barrier(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    bool checks = r->request->mode == MODE_CHECK;
    r->out->synchronises = true;
    if (sync_is_block_barrier(instruction)) {
        VEC_PUSH(&r->out->barrier_lines, instruction->line);
        if (checks)
            count_block_barrier(r);
        loosen_barrier(r);
    } else if (ptx_has_modifier(instruction, "cluster")) {
        r->out->has_cluster_barriers = true;
    } else if (ptx_has_modifier(instruction, "warp")) {
        if (checks && instruction->operand_count == 1)
            count_warp_sync(r);
    } else if (checks && instruction->operand_count >= name_position(instruction) + 2) {
        record_named_barrier(r);
    }
}

static void record_fence(Rewriter *r, Text *code, unsigned how)
{
    r->out->needs_journal = true;
    how |= ptx_has_modifier(r->instruction, "cta") ? FENCE_WITHIN_BLOCK : 0;
    call_runtime(code, rewriter_guard(r, false), "gridsh_fence", "-ww", NULL,
                 rewriter_format(r, "%u", how), rewriter_context(r, code, false));
}

static unsigned ordering_of(const PtxInstruction *instruction)
{
    bool both = ptx_has_modifier(instruction, "acq_rel");
    return (both || ptx_has_modifier(instruction, "release") ? FENCE_RELEASES : 0) |
           (both || ptx_has_modifier(instruction, "acquire") ? FENCE_ACQUIRES : 0);
}

void sync_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    bool is_fence = (instruction->op == OP_MEMBAR || instruction->op == OP_FENCE) &&
                    !ptx_has_modifier(instruction, "proxy");
    if (is_barrier(instruction))
        rewrite_barrier(r);
    if (is_fence && r->request->mode == MODE_CHECK)
        record_fence(r, &r->before,
                     ordering_of(instruction) ? ordering_of(instruction)
                                              : FENCE_RELEASES | FENCE_ACQUIRES);
}

static unsigned bits_of(const PtxInstruction *access)
{
    return 8 * ptx_type_size(access->types[0]);
}

/* Sets %gridsh_found to the low bits of an operand, if it is one register or one number. */
static bool take_value(Rewriter *r, Text *code, size_t index)
{
    const PtxOperand *operand = &r->instruction->operands[index];
    uint64_t size = operand->kind == OPERAND_SYMBOL && operand->symbol->kind == SYMBOL_REGISTER
                        ? operand->symbol->size
                        : 0;
    const char *text = operand_text(r, index);
    if (operand->kind == OPERAND_INTEGER || operand->kind == OPERAND_F32)
        emit(code, "mov.b32 %%gridsh_found, %u;", (unsigned)operand->value);
    else if (size == 2)
        emit(code, "mov.b32 %%gridsh_found, {%s, %s};", text, text);
    else if (size == 4)
        emit(code, "mov.b32 %%gridsh_found, %s;", text);
    else if (size == 8)
        emit(code, "mov.b64 %%gridsh_a, %s; cvt.u32.u64 %%gridsh_found, %%gridsh_a;", text);
    else
        return false;
    if (bits_of(r->instruction) < 32)
        emit(code, "and.b32 %%gridsh_found, %%gridsh_found, %u;",
             (1U << bits_of(r->instruction)) - 1);
    return true;
}

/* An atomic's result may replace one of its operands, so those are tested before it. */
static void find_effect_of_atomic(Rewriter *r)
{
    const PtxInstruction *atomic = r->instruction;
    bool compares = ptx_has_modifier(atomic, "cas"), ors = ptx_has_modifier(atomic, "or");
    unsigned bits = bits_of(atomic);
    if (atomic->operand_count < 3U + compares || bits < 16 || bits > 64 ||
        ptx_type_class(atomic->types[0]) == CLASS_FLOAT)
        return;
    if (compares || ors || ptx_has_modifier(atomic, "add") || ptx_has_modifier(atomic, "xor")) {
        emit(&r->before, "setp.eq.b%u %%gridsh_is_so, %s, %s;", bits, operand_text(r, 2),
             compares ? operand_text(r, 3) : "0");
        emit(&r->before, "selp.b32 %%gridsh_effect, %d, 0, %%gridsh_is_so;", EFFECT_LOOKS);
    }
    if (!compares && !ors && !ptx_has_modifier(atomic, "exch"))
        return;
    emit(&r->before, "setp.ne.b%u %%gridsh_is_so, %s, 0;", bits, operand_text(r, 2 + compares));
    if (compares)
        emit(&r->before, "setp.eq.and.b%u %%gridsh_is_so, %s, 0, %%gridsh_is_so;", bits,
             operand_text(r, 2));
    emit(&r->after, "setp.eq.and.b%u %%gridsh_is_so, %s, 0, %%gridsh_is_so;", bits,
         operand_text(r, 0));
    emit(&r->after, "selp.b32 %%gridsh_effect, %d, %%gridsh_effect, %%gridsh_is_so;",
         EFFECT_TAKES_LOCK);
}

static void record_read(Rewriter *r, unsigned flags)
{
    emit(&r->before, ".reg .b32 %%gridsh_effect, %%gridsh_found; .reg .pred %%gridsh_is_so;");
    emit(&r->before, "mov.b32 %%gridsh_effect, 0; mov.b32 %%gridsh_found, 0;");
    bool has_value = take_value(r, &r->after, 0);
    if (has_value && r->instruction->op == OP_ATOM)
        find_effect_of_atomic(r);
    else if (has_value)
        emit(&r->after, "mov.b32 %%gridsh_effect, %d;", EFFECT_LOOKS);
    call_runtime(&r->after, "", "gridsh_have_read", "-www", NULL, rewriter_format(r, "%u", flags),
                 "%gridsh_effect", "%gridsh_found");
}

static void record_store(Rewriter *r, unsigned flags)
{
    bool is_store = r->instruction->op == OP_ST;
    size_t value = is_store ? 1 : 2;
    if (!(is_store || ptx_has_modifier(r->instruction, "exch")) ||
        r->instruction->operand_count <= value)
        return;
    emit(&r->before, ".reg .b32 %%gridsh_found;");
    if (take_value(r, &r->before, value))
        call_runtime(&r->after, "", "gridsh_have_stored", "-ww", NULL,
                     rewriter_format(r, "%u", flags), "%gridsh_found");
}

void sync_before_access(Rewriter *r)
{
    if (r->request->mode == MODE_CHECK && ordering_of(r->instruction) & FENCE_RELEASES)
        record_fence(r, &r->before, FENCE_RELEASES);
}

void sync_around_access(Rewriter *r, unsigned flags)
{
    if (r->request->mode != MODE_CHECK)
        return;
    /* The shadow has no exact rule for these two. */
    bool is_atomic_load = (flags & (ACCESS_ATOMIC | ACCESS_WRITES)) == ACCESS_ATOMIC;
    r->out->needs_journal |= is_atomic_load || flags & ACCESS_BLOCK_SCOPE;
    if (access_may_acquire(flags)) {
        r->out->reads_flags |= flags & (ACCESS_ATOMIC | ACCESS_TESTED | ACCESS_WAITS);
        record_read(r, flags);
    } else if (flags & ACCESS_WRITES && flags & (ACCESS_ATOMIC | ACCESS_VOLATILE)) {
        record_store(r, flags);
    }
    if (ordering_of(r->instruction) & FENCE_ACQUIRES)
        record_fence(r, &r->after, FENCE_ACQUIRES);
}
