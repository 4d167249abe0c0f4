/* lanes.c: for check, tests of the mask of each instruction that joins the lanes of a warp. */
#include "instrument/rewriter.h"

bool lanes_has_mask(const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    bool joins = op == OP_SHFL || op == OP_VOTE || op == OP_MATCH || op == OP_REDUX ||
                 (op == OP_BAR && ptx_has_modifier(instruction, "warp"));
    return joins && instruction->operand_count && ptx_has_modifier(instruction, "sync");
}

/* A GPU may fault on such a call, so the thread ends before it. */
static void test_own_lane(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const char *guard = rewriter_guard(r, false);
    Text *code = &r->before;
    emit(code, "mov.b32 %%gridsh_members, 0; %smov.b32 %%gridsh_members, %s;", guard,
         rewriter_source(r, instruction->operands[instruction->operand_count - 1].span));
    emit(code, "{ .reg .b32 %%gridsh_own; .reg .pred %%gridsh_is_out;");
    emit(code, "mov.u32 %%gridsh_own, %%lanemask_eq;");
    emit(code, "and.b32 %%gridsh_own, %%gridsh_own, %%gridsh_members;");
    emit(code, "mov.pred %%gridsh_is_out, 0; %ssetp.eq.u32 %%gridsh_is_out, %%gridsh_own, 0;",
         guard);
    call_runtime(code, "@%gridsh_is_out ", "gridsh_outside_mask", "-ww", NULL, "%gridsh_members",
                 rewriter_context(r, code, false));
    emit(code, "}");
}

/* A GPU shows which lanes did not come, but not where they are. Nothing here waits. */
static void note_missed_lanes(Rewriter *r)
{
    Text *code = &r->after;
    emit(code, "{ .reg .b32 %%gridsh_missed; .reg .pred %%gridsh_misses;");
    emit(code, "activemask.b32 %%gridsh_missed; not.b32 %%gridsh_missed, %%gridsh_missed;");
    emit(code, "and.b32 %%gridsh_missed, %%gridsh_missed, %%gridsh_members;");
    emit(code, "setp.ne.u32 %%gridsh_misses, %%gridsh_missed, 0;");
    call_runtime(code, "@%gridsh_misses ", "gridsh_missed_lanes", "-ww", NULL, "%gridsh_missed",
                 rewriter_context(r, code, false));
    emit(code, "}");
}

void lanes_rewrite(Rewriter *r)
{
    if (r->request->mode != MODE_CHECK || !lanes_has_mask(r->instruction))
        return;
    test_own_lane(r);
    if (r->request->native_runtime)
        call_runtime(&r->after, "", "gridsh_after_meeting", "-ww", NULL, "%gridsh_members",
                     rewriter_context(r, &r->after, false));
    else
        note_missed_lanes(r);
}
