/* control.c: the rewriting of everything but accesses and calls. */
#include "instrument/rewriter.h"
#include "ptx/flow.h"

#include <string.h>

enum { ROUNDS_BETWEEN_POLLS = 1024 };

/* Every loop has a branch that goes back. */
static void poll_in_loop(Rewriter *r)
{
    Text *code = &r->before;
    emit(code, "{ .reg .pred %%gridsh_test; sub.u32 %%gridsh_rounds, %%gridsh_rounds, 1;");
    emit(code, "setp.ne.u32 %%gridsh_test, %%gridsh_rounds, 0; @%%gridsh_test bra gridsh_polled;");
    call_runtime(code, "", "gridsh_poll", "-w", NULL, rewriter_context(r, code, false));
    emit(code, "mov.u32 %%gridsh_rounds, %d; gridsh_polled: }", ROUNDS_BETWEEN_POLLS);
}

bool control_closes_loop(const PtxFunction *function, const PtxInstruction *instruction)
{
    const PtxSymbol *target = ptx_branch_target(instruction);
    bool is_table_jump = text_starts_with(instruction->spelling, "brx");
    return is_table_jump || (target && function->code.items + target->position <= instruction);
}

static PtxSpan opcode_span(const Rewriter *r)
{
    const char *text = r->request->module->text;
    size_t start =
        (size_t)(strstr(text + r->instruction->span.start, r->instruction->spelling) - text);
    return (PtxSpan){start, start + strlen(r->instruction->spelling)};
}

/* An aligned barrier is undefined unless the whole warp reaches it together. The other kind waits
 * for the threads one by one, wherever they are, so a faulty kernel cannot hang the device.
 * A plain __syncthreads goes through the runtime, and the rest stay where they are. */
static void loosen_barrier(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const PtxOperand *number = &instruction->operands[0];
    if (instruction->operand_count == 1 && number->kind == OPERAND_INTEGER && number->value == 0) {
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
    rewriter_replace(r, opcode_span(r), spelling.chars);
    text_free(&spelling);
}

static bool is_for_whole_block(const PtxInstruction *instruction)
{
    size_t operands = ptx_has_modifier(instruction, "red") ? 3 : 1;
    return instruction->operand_count == operands && !ptx_has_modifier(instruction, "arrive");
}

static void rewrite_barrier(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const char *guard = rewriter_guard(r, false);
    bool checks = r->request->mode == MODE_CHECK;
    if (ptx_has_modifier(instruction, "warp")) {
        if (checks && instruction->operand_count == 1) {
            r->out->synchronises = r->out->syncs_warps = true;
            call_runtime(&r->before, guard, "gridsh_sync_warp", "-w", NULL,
                         rewriter_source(r, instruction->operands[0].span));
        }
        return;
    }
    if (ptx_has_modifier(instruction, "cluster") || !is_for_whole_block(instruction)) {
        r->out->has_partial_barriers = true;
        return;
    }
    VEC_PUSH(&r->out->barrier_lines, instruction->line);
    if (checks) {
        r->out->synchronises = true;
        const char *context = rewriter_context(r, &r->before, true);
        call_runtime(&r->before, guard, "gridsh_before_barrier", "-w", NULL, context);
        call_runtime(&r->after, guard, "gridsh_after_barrier", "-w", NULL, context);
    }
    loosen_barrier(r);
}

/* A release is a fence and then the access. */
static void note_fence(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    bool is_fence = instruction->op == OP_MEMBAR || instruction->op == OP_FENCE;
    bool releases =
        ptx_has_modifier(instruction, "release") || ptx_has_modifier(instruction, "acq_rel");
    if (r->request->mode != MODE_CHECK || !(is_fence || (releases && access_address(instruction))))
        return;
    r->out->synchronises = r->out->has_fences = true;
    int scope = ptx_has_modifier(instruction, "cta") ? SCOPE_BLOCK : SCOPE_DEVICE;
    call_runtime(&r->before, rewriter_guard(r, false), "gridsh_fence", "-w", NULL,
                 rewriter_format(r, "%d", scope));
}

/* The device sees one wave of the grid; the kernel has to see the whole. */
static void restore_grid_register(Rewriter *r, const PtxOperand *operand)
{
    bool is_index = text_starts_with(operand->name, "%ctaid.");
    if (!is_index && !text_starts_with(operand->name, "%nctaid."))
        return;
    size_t axis = (size_t)(operand->name[strlen(operand->name) - 1] - 'x');
    if (axis > 2)
        return;
    size_t field = (is_index ? offsetof(RuntimeWave, first_block) : offsetof(RuntimeWave, grid)) +
                   axis * sizeof(unsigned);
    Text *code = &r->before;
    emit(code, "{ .reg .b32 %%gridsh_real, %%gridsh_wave, %%gridsh_whole;");
    emit(code,
         r->function->is_entry ? "ld.param.u32 %%gridsh_wave, [gridsh_launch+%zu];"
                               : "ld.global.u32 %%gridsh_wave, [gridsh_state+%zu];",
         field);
    if (is_index)
        emit(code,
             "mov.u32 %%gridsh_real, %s; add.u32 %%gridsh_whole, %%gridsh_wave, %%gridsh_real;",
             operand->name);
    rewriter_replace(r, operand->span, is_index ? "%gridsh_whole" : "%gridsh_wave");
    emit(&r->after, "}");
}

/* Cooperative groups build barriers for tiles of several warps out of atomics there. */
static void note_reserved_shared(Rewriter *r, const PtxOperand *operand)
{
    if (text_starts_with(operand->name, "%reserved_smem_offset"))
        r->out->uses_reserved_shared = true;
}

static void note_blind_spot(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    bool is_access = instruction->op == OP_LD || instruction->op == OP_ST ||
                     instruction->op == OP_RED || instruction->op == OP_ATOM;
    if (instruction->op != OP_OTHER &&
        !(is_access && instruction->space != SPACE_PARAM && !access_address(instruction)))
        return;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind == OPERAND_ADDRESS) {
            VEC_PUSH(&r->out->blind_spots,
                     (BlindSpot){instruction,
                                 .may_write = i == 0 ||
                                              text_starts_with(instruction->spelling, "mbarrier")});
            return;
        }
    }
}

void control_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    if (control_closes_loop(r->function, instruction))
        poll_in_loop(r);
    if (instruction->op == OP_BAR || instruction->op == OP_BARRIER)
        rewrite_barrier(r);
    if (instruction->op == OP_TRAP) {
        call_runtime(&r->before, rewriter_guard(r, false), "gridsh_halt", "-ww", NULL,
                     rewriter_format(r, "%d", FINDING_TRAP),
                     rewriter_context(r, &r->before, false));
        rewriter_replace(r, opcode_span(r), "exit");
    }
    if (instruction->operand_count == 2 && instruction->operands[1].kind == OPERAND_SPECIAL) {
        restore_grid_register(r, &instruction->operands[1]);
        note_reserved_shared(r, &instruction->operands[1]);
    }
    note_fence(r);
    note_blind_spot(r);
}
