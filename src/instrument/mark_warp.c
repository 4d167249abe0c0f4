/* mark_warp.c: marks that pass between the lanes of a warp, by shuffles and votes of their own. */
#include "instrument/marks.h"

static const char *operand_text(Rewriter *r, size_t index)
{
    return rewriter_source(r, r->instruction->operands[index].span);
}

/* How the added instructions name the lanes that the current one names. */
typedef struct {
    const char *guard, *sync, *last_operand, *members;
} Lanes;

/* Opens a scope, which the caller closes. */
static Lanes begin_meeting(Rewriter *r)
{
    emit(&r->before, "{ .reg .b32 %%gridsh_self, %%gridsh_lane, %%gridsh_segment, %%gridsh_bound, "
                     "%%gridsh_lanes;");
    Lanes lanes = {rewriter_guard(r, false), "", "", "0"};
    if (ptx_has_modifier(r->instruction, "sync")) {
        lanes.sync = ".sync";
        lanes.members = operand_text(r, r->instruction->operand_count - 1);
        lanes.last_operand = rewriter_format(r, ", %s", lanes.members);
    }
    return lanes;
}

/* Sets %gridsh_lanes to the lanes that take part and have %gridsh_is_marked. */
static void take_ballot(Rewriter *r, const Lanes *lanes)
{
    emit(&r->before, "%svote%s.ballot.b32 %%gridsh_lanes, %%gridsh_is_marked%s;", lanes->guard,
         lanes->sync, lanes->last_operand);
}

/* Sets %gridsh_mark to what `mark` holds in %gridsh_lane. */
static void fetch_mark(Rewriter *r, const Lanes *lanes, const char *mark)
{
    emit(&r->before, "mov.b32 %%gridsh_mark, %s;", mark);
    emit(&r->before, "%sshfl%s.idx.b32 %%gridsh_mark, %%gridsh_mark, %%gridsh_lane, 31%s;",
         lanes->guard, lanes->sync, lanes->last_operand);
}

/* Sets %gridsh_lane to the lane that `shfl d, value, lane, bounds` reads. */
static void find_source_lane(Rewriter *r)
{
    const PtxInstruction *shuffle = r->instruction;
    Text *code = &r->before;
    bool is_up = ptx_has_modifier(shuffle, "up");
    emit(code, "mov.u32 %%gridsh_self, %%laneid; and.b32 %%gridsh_lane, %s, 31;",
         operand_text(r, 2));
    emit(code, "shr.u32 %%gridsh_segment, %s, 8; and.b32 %%gridsh_bound, %s, 31;",
         operand_text(r, 3), operand_text(r, 3));
    /* This table takes the bits in the segment's mask from the lane, and the rest from the input.
     */
    static const char *const within_segment =
        "lop3.b32 %%gridsh_%s, %%gridsh_segment, %%gridsh_self, %%gridsh_%s, 0xca;";
    emit(code, within_segment, "bound", "bound");
    if (ptx_has_modifier(shuffle, "idx"))
        emit(code, within_segment, "lane", "lane");
    else
        emit(code, "%s %%gridsh_lane, %%gridsh_self, %%gridsh_lane;",
             is_up                               ? "sub.s32"
             : ptx_has_modifier(shuffle, "down") ? "add.s32"
                                                 : "xor.b32");
    emit(code, "setp.%s.s32 %%gridsh_is_marked, %%gridsh_lane, %%gridsh_bound;",
         is_up ? "ge" : "le");
    emit(code, "selp.b32 %%gridsh_lane, %%gridsh_lane, %%gridsh_self, %%gridsh_is_marked;");
}

void mark_shuffle(Rewriter *r)
{
    if (!r->marks->follows_shuffles)
        return;
    const PtxOperand *operands = r->instruction->operands, *targets;
    size_t count = ptx_written_operands(r->instruction, &targets);
    Text *code = &r->before;
    Lanes lanes = begin_meeting(r);
    find_source_lane(r);
    fetch_mark(r, &lanes, mark_of(r, operands[1].symbol));
    emit(code, "mov.pred %%gridsh_is_marked, 1;");
    take_ballot(r, &lanes);
    if (*lanes.sync)
        emit(code, "and.b32 %%gridsh_lanes, %%gridsh_lanes, %s;", lanes.members);
    emit(code, "shr.u32 %%gridsh_lanes, %%gridsh_lanes, %%gridsh_lane;");
    emit(code,
         "not.b32 %%gridsh_lanes, %%gridsh_lanes; and.b32 %%gridsh_lanes, %%gridsh_lanes, 1;");
    mark_test(r, code, "%gridsh_lanes");
    call_runtime(code, "@%gridsh_is_marked ", "gridsh_absent_lane", "wwww", "%gridsh_mark",
                 "%gridsh_lane", lanes.members, rewriter_context(r, code, false));
    if (marks_follow(r, operands[2].symbol))
        emit(code, "max.u32 %%gridsh_mark, %%gridsh_mark, %s;", mark_of(r, operands[2].symbol));
    for (size_t i = 0; i < count; i++) /* a second result says whether the lane was in range */
        mark_set(r, targets[i].symbol, i ? "0" : "%gridsh_mark");
    emit(code, "}");
}

/* Every lane's result depends on every lane's input, so all get the mark of one that has any. */
void mark_vote(Rewriter *r)
{
    if (!r->marks->follows_votes)
        return;
    const PtxOperand *targets;
    Text *code = &r->before;
    Lanes lanes = begin_meeting(r);
    const char *own = mark_combine(r, &r->instruction->operands[1], 1);
    emit(code, "setp.ne.u32 %%gridsh_is_marked, %s, 0;", own);
    take_ballot(r, &lanes);
    emit(code, "bfind.u32 %%gridsh_lane, %%gridsh_lanes;");
    fetch_mark(r, &lanes, own);
    emit(code, "setp.ne.u32 %%gridsh_is_marked, %%gridsh_lanes, 0;");
    emit(code, "selp.b32 %%gridsh_mark, %%gridsh_mark, 0, %%gridsh_is_marked;");
    for (size_t i = ptx_written_operands(r->instruction, &targets); i-- > 0;)
        mark_set(r, targets[i].symbol, "%gridsh_mark");
    emit(code, "}");
}
