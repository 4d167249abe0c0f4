#include "ptx/flow.h"

#include <stdlib.h>

#define NO_BLOCK SIZE_MAX

const PtxSymbol *ptx_branch_target(const PtxInstruction *instruction)
{
    if (instruction->op != OP_BRA || instruction->operand_count != 1)
        return NULL;
    const PtxSymbol *target = instruction->operands[0].symbol;
    return target && target->kind == SYMBOL_LABEL ? target : NULL;
}

const PtxSymbol *ptx_jump_table(const PtxInstruction *instruction)
{
    if (instruction->op != OP_BRX || instruction->operand_count != 2)
        return NULL;
    const PtxSymbol *table = instruction->operands[1].symbol;
    return table && table->targets ? table : NULL;
}

/* The labels to which an instruction may jump. */
static size_t list_targets(const PtxInstruction *instruction, const PtxOperand **targets)
{
    const PtxSymbol *table = ptx_jump_table(instruction);
    *targets = table ? table->targets : instruction->operands;
    return table ? table->target_count : ptx_branch_target(instruction) != NULL;
}

static bool ends_block(const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    return op == OP_BRA || op == OP_BRX || op == OP_RET || op == OP_EXIT || op == OP_TRAP;
}

bool ptx_falls_through(const PtxInstruction *instruction)
{
    return instruction->guard || !ends_block(instruction);
}

bool *ptx_reach(const PtxFunction *function, size_t start, const bool *stops)
{
    bool *reached = memory_new(function->code.count, sizeof *reached);
    VEC(size_t) pending = {0};
    VEC_PUSH(&pending, start);
    while (pending.count) {
        size_t position = pending.items[--pending.count];
        const PtxInstruction *instruction = &function->code.items[position];
        const PtxOperand *targets;
        size_t jumps = list_targets(instruction, &targets);
        for (size_t i = 0; i < jumps + ptx_falls_through(instruction); i++) {
            size_t next = i < jumps ? targets[i].symbol->position : position + 1;
            if (next < function->code.count && !reached[next] && !stops[next]) {
                reached[next] = true;
                VEC_PUSH(&pending, next);
            }
        }
    }
    free(pending.items);
    return reached;
}

static void split_into_blocks(const PtxFunction *function, PtxFlow *flow)
{
    size_t count = function->code.count;
    bool *starts = memory_new(count + 1, sizeof *starts);
    starts[0] = starts[count] = true;
    for (size_t i = 0; i < count; i++) {
        const PtxOperand *targets;
        for (size_t k = list_targets(&function->code.items[i], &targets); k-- > 0;)
            starts[targets[k].symbol->position] = true;
        starts[i + 1] |= ends_block(&function->code.items[i]);
    }

    flow->block_of = memory_new(count + 1, sizeof *flow->block_of);
    for (size_t i = 0; i <= count; i++) {
        if (starts[i])
            VEC_PUSH(&flow->blocks, (PtxBlock){i, i});
        flow->block_of[i] = flow->blocks.count - 1;
        flow->blocks.items[flow->blocks.count - 1].end += i < count;
    }
    free(starts);
}

/* The later successor goes first, and so lands later in the order: a loop's exit stays after its
 * body. */
static size_t unvisited_successor(const PtxFunction *function, const PtxFlow *flow, size_t block,
                                  const bool *visited)
{
    PtxBlock range = flow->blocks.items[block];
    if (range.first == range.end)
        return NO_BLOCK;
    const PtxInstruction *last = &function->code.items[range.end - 1];

    size_t next = ptx_falls_through(last) && !visited[block + 1] ? block + 1 : NO_BLOCK;
    const PtxOperand *targets;
    for (size_t i = list_targets(last, &targets); i-- > 0;) {
        size_t target = flow->block_of[targets[i].symbol->position];
        if (!visited[target] && (next == NO_BLOCK || target > next))
            next = target;
    }
    return next;
}

PtxFlow ptx_flow(const PtxFunction *function)
{
    PtxFlow flow = {0};
    split_into_blocks(function, &flow);

    bool *visited = memory_new(flow.blocks.count, sizeof *visited);
    size_t *path = memory_new(flow.blocks.count, sizeof *path);
    size_t depth = 1;
    visited[0] = true;
    while (depth) {
        size_t next = unvisited_successor(function, &flow, path[depth - 1], visited);
        if (next == NO_BLOCK) {
            VEC_PUSH(&flow.order, path[--depth]);
        } else {
            visited[next] = true;
            path[depth++] = next;
        }
    }
    free(visited);
    free(path);

    for (size_t low = 0, high = flow.order.count - 1; low < high; low++, high--) {
        size_t swapped = flow.order.items[low];
        flow.order.items[low] = flow.order.items[high];
        flow.order.items[high] = swapped;
    }
    return flow;
}

bool *ptx_continuations(const PtxFunction *function, const PtxFlow *flow)
{
    size_t *ways_in = memory_new(flow->blocks.count, sizeof *ways_in);
    bool *continues = memory_new(flow->blocks.count, sizeof *continues);
    ways_in[0] = 1;
    VEC_FOR_EACH (block, &flow->order) {
        PtxBlock range = flow->blocks.items[*block];
        if (range.first == range.end)
            continue;
        const PtxInstruction *last = &function->code.items[range.end - 1];
        const PtxOperand *targets;
        size_t jumps = list_targets(last, &targets);
        for (size_t i = 0; i < jumps + ptx_falls_through(last); i++) {
            size_t next = i < jumps ? flow->block_of[targets[i].symbol->position] : *block + 1;
            bool is_only_way_on = !ends_block(last) || (!last->guard && jumps == 1);
            continues[next] = ways_in[next]++ == 0 && is_only_way_on;
        }
    }
    free(ways_in);
    return continues;
}

void ptx_flow_free(PtxFlow *flow)
{
    free(flow->blocks.items);
    free(flow->block_of);
    free(flow->order.items);
}
