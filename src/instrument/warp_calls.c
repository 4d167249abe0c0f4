/* warp_calls.c: for check, tests that all 32 lanes make a call of the tensor cores, and alike. */
#include "instrument/rewriter.h"

/* A lane that has exited, or was never launched, matches no other. The call is undefined if any
 * lane differs, so the thread ends before it. */
static void require_alike(Rewriter *r, MeetingFault fault, int bits, const char *value)
{
    Text *code = &r->before;
    emit(code, "{ .reg .b%d %%gridsh_own; .reg .b32 %%gridsh_alike; .reg .pred %%gridsh_differs;",
         bits);
    emit(code, "mov.b%d %%gridsh_own, %s;", bits, value);
    emit(code, "match.any.sync.b%d %%gridsh_alike, %%gridsh_own, -1;", bits);
    emit(code, "setp.ne.b32 %%gridsh_differs, %%gridsh_alike, -1;");
    uint64_t variant = r->instruction->operands[1].value * MEETING_FAULT_COUNT + fault;
    call_runtime(code, "@%gridsh_differs ", "gridsh_bad_warp_call", "-www", NULL,
                 rewriter_format(r, "%u", (unsigned)variant), "%gridsh_alike",
                 rewriter_context(r, code, false));
    emit(code, "}");
}

void warp_calls_rewrite(Rewriter *r)
{
    const PtxInstruction *marker = r->instruction;
    if (marker->op != OP_OTHER || !text_equal(marker->spelling, "gridsh.warp_call"))
        return;
    rewriter_replace(r, marker->span, "");
    if (r->request->mode != MODE_CHECK)
        return;
    if (marker->operand_count == 2) { /* lanes at different calls may meet, so each names its own */
        require_alike(r, MEETING_PART_OF_WARP, 32, rewriter_context(r, &r->before, true));
    } else if (marker->operand_count == 4) {
        require_alike(r, MEETING_OTHER_TILE, 64, rewriter_source(r, marker->operands[2].span));
        require_alike(r, MEETING_OTHER_STRIDE, 32, rewriter_source(r, marker->operands[3].span));
    }
}
