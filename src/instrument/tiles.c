/* tiles.c: what is left to do for the instructions that src/ptx/tiles.c has spelled out. */
#include "ptx/tiles.h"
#include "instrument/rewriter.h"

static const char *operand_text(Rewriter *r, size_t index)
{
    return rewriter_source(r, r->instruction->operands[index].span);
}

/* A copy that is awaited through a barrier in memory is not followed, nor is that barrier. */
void tiles_survey(Rewriter *r)
{
    bool copies = false, has_mbarrier = false;
    VEC_FOR_EACH (function, &r->reachable) {
        VEC_FOR_EACH (instruction, &(*function)->code) {
            copies |= ptx_is_async_access(instruction);
            has_mbarrier |= text_starts_with(instruction->spelling, "mbarrier.");
        }
    }
    r->out->follows_copies = r->request->mode == MODE_CHECK && copies && !has_mbarrier;
    r->out->loses_copies = copies && has_mbarrier;
    r->out->synchronises |= r->out->follows_copies;
}

static void report_bad_tile(Rewriter *r)
{
    const PtxOperand *operands = r->instruction->operands;
    unsigned access = 1 | (unsigned)__builtin_ctzll(operands[2].value) << ACCESS_ALIGN_SHIFT |
                      (operands[3].value ? ACCESS_WRITES : ACCESS_READS);
    r->out->has_dynamic_origins = true; /* so that the runtime knows where shared variables lie */
    call_runtime(&r->before, "", "gridsh_bad_tile", "-dwww", NULL, operand_text(r, 0),
                 operand_text(r, 1), rewriter_format(r, "%u", access),
                 rewriter_context(r, &r->before, false));
    rewriter_replace(r, r->instruction->span, "");
}

static void count_groups(Rewriter *r)
{
    const char *spelling = r->instruction->spelling, *guard = rewriter_guard(r, false);
    bool waits_for_all = text_equal(spelling, "cp.async.wait_all");
    if (waits_for_all || text_equal(spelling, "cp.async.commit_group"))
        emit_call(&r->before, guard, "gridsh_commit_copies", "-", NULL, NULL);
    if (waits_for_all ||
        (text_equal(spelling, "cp.async.wait_group") && r->instruction->operand_count))
        call_runtime(&r->before, guard, "gridsh_await_copies", "-w", NULL,
                     waits_for_all ? "0" : operand_text(r, 0));
}

void tiles_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    if (instruction->op != OP_OTHER)
        return;
    if (text_equal(instruction->spelling, "gridsh.bad_tile") && instruction->operand_count == 4 &&
        instruction->operands[2].value)
        report_bad_tile(r);
    else if (r->out->follows_copies)
        count_groups(r);
}
