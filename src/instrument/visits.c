/* visits.c: for a profile, each basic block counts the warps and lanes that enter it. */
#include "instrument/rewriter.h"
#include "ptx/expand.h"
#include "ptx/tiles.h"

static bool starts_block(const Rewriter *r)
{
    size_t position = (size_t)(r->instruction - r->function->code.items);
    return position == 0 || r->flow.block_of[position] != r->flow.block_of[position - 1];
}

/* The first instruction of the current basic block that is of a group's barrier, and is `wanted`.
 */
static const PtxInstruction *find_in_barrier(const Rewriter *r,
                                             bool (*wanted)(const PtxInstruction *))
{
    const PtxInstruction *code = r->function->code.items;
    size_t first = (size_t)(r->instruction - code);
    for (size_t i = first;
         i < r->function->code.count && r->flow.block_of[i] == r->flow.block_of[first]; i++)
        if (wanted(&code[i]) && ptx_is_in_group_barrier(r->request->module, &code[i]))
            return &code[i];
    return NULL;
}

static bool is_access(const PtxInstruction *instruction)
{
    return access_address(instruction);
}

/* One thread of a block polls in grid.sync() for as long as the other blocks take, which is no work
 * of the kernel's. Its warp is whole again only after the next barrier, so it is counted there. */
static void begin_block(Rewriter *r)
{
    const PtxInstruction *barrier = find_in_barrier(r, sync_is_block_barrier);
    r->visited_at = barrier ? barrier : find_in_barrier(r, is_access) ? NULL : r->instruction;
    r->out->basic_blocks++;
}

void visits_count(Rewriter *r)
{
    Instrumented *out = r->out;
    if (r->request->mode != MODE_PROFILE)
        return;
    /* A lone `ret` is not counted: the emulator rejoins a warp for it, and a GPU does not. */
    if (starts_block(r) && r->instruction->op == OP_RET && !r->instruction->guard)
        return;
    if (starts_block(r))
        begin_block(r);
    bool is_of_barrier = ptx_is_in_group_barrier(r->request->module, r->instruction);
    if (r->instruction == r->visited_at)
        call_runtime(
            is_of_barrier && sync_is_block_barrier(r->instruction) ? &r->after : &r->before, "",
            "gridsh_visit", "-w", NULL, rewriter_format(r, "%zu", out->basic_blocks - 1));
    if (is_of_barrier || !r->visited_at || ptx_is_scaffolding(r->instruction) ||
        ptx_is_grid_scaffolding(r->instruction))
        return;

    Stretch stretch = {out->basic_blocks - 1, r->instruction->line, 1};
    Stretch *last = out->stretches.count ? &out->stretches.items[out->stretches.count - 1] : NULL;
    if (last && last->basic_block == stretch.basic_block && last->line == stretch.line)
        last->instructions++;
    else
        VEC_PUSH(&out->stretches, stretch);
}
