#include "explain/walk.h"

#include <stdlib.h>

enum { MOST_NODES = 200000 };

/* The low bits of an owner say what it has. Global memory's owner is 0. */
enum { OWNS_SHARED = 1, OWNS_LOCAL, OWNS_SYMBOLS, OWNER_KIND_BITS = 2 };
enum { THREAD_BITS = 10, DEPTH_BITS = 16 };

Node *walk_node(const Walk *w, NodeId node)
{
    return &w->story->nodes.items[node];
}

uint32_t walk_thread(const Walk *w, uint32_t lane)
{
    return w->at.entry.warp * WARP_SIZE + lane;
}

uint16_t *walk_depth(const Walk *w, uint32_t lane)
{
    return &w->depths[(w->is_interleaved ? w->at.block * MOST_THREADS : 0) + walk_thread(w, lane)];
}

/* The high bits of a block's number are lost, but no tape has two blocks that far apart. */
static uint64_t owner_of(const Walk *w, unsigned kind, uint32_t thread, uint16_t depth)
{
    return ((w->at.block << THREAD_BITS | thread) << DEPTH_BITS | depth) << OWNER_KIND_BITS | kind;
}

Extent walk_in_memory(const Walk *w, uint32_t lane, uint64_t address, unsigned bytes)
{
    uint64_t window = address >> OFFSET_BITS, owner = 0;
    if (window == REGION_SHARED)
        owner = owner_of(w, OWNS_SHARED, 0, 0);
    else if (!is_global_address(address))
        owner = owner_of(w, OWNS_LOCAL, walk_thread(w, lane), 0);
    return (Extent){owner, address / WORD, address % WORD, bytes};
}

static uint32_t *wanted_lanes(const Walk *w, const PtxSymbol *symbol)
{
    return &w->wanted_lanes[symbol->id * MAX_WARPS + w->at.entry.warp];
}

Extent walk_in_symbol(const Walk *w, uint32_t lane, const PtxSymbol *symbol, uint64_t offset,
                      unsigned bytes)
{
    uint32_t thread = walk_thread(w, lane);
    return (Extent){owner_of(w, OWNS_SYMBOLS, thread, *walk_depth(w, lane)),
                    (uint64_t)symbol->id << 32 | offset / WORD, offset % WORD, bytes};
}

Extent walk_wanted_in_symbol(const Walk *w, uint32_t lane, const PtxSymbol *symbol, uint64_t offset,
                             unsigned bytes)
{
    *wanted_lanes(w, symbol) |= 1U << lane;
    return walk_in_symbol(w, lane, symbol, offset, bytes);
}

bool walk_may_want(const Walk *w, uint32_t lane, const PtxSymbol *symbol)
{
    return *wanted_lanes(w, symbol) >> lane & 1;
}

unsigned register_bytes(const PtxSymbol *reg)
{
    return reg->type == TYPE_PRED ? 1 : (unsigned)reg->size;
}

bool walk_define(Walk *w, NodeId id, NodeKind kind, uint32_t lane, const PtxOperand *holder,
                 unsigned first)
{
    bool is_leaf = kind == NODE_LITERAL || kind == NODE_GIVEN || kind == NODE_UNSET;
    bool is_cut = !is_leaf && w->story->nodes.count > MOST_NODES;
    Node *node = walk_node(w, id);
    *node = (Node){.kind = is_cut ? NODE_CUT : kind,
                   .first_byte = (uint8_t)first,
                   .bytes = node->bytes,
                   .has_site = true,
                   .is_result = holder == w->site->instruction->operands,
                   .site = w->at.entry.site,
                   .thread = walk_thread(w, lane),
                   .block = w->at.block,
                   .event = w->at.number,
                   .holder = holder};
    VEC_PUSH(&w->story->timeline, id);
    w->story->is_cut |= is_cut;
    return !is_cut;
}

NodeId walk_ask_operand(Walk *w, uint32_t lane, const PtxOperand *operand, unsigned first,
                        unsigned bytes)
{
    if (register_of(operand))
        return wants_ask(&w->wants, walk_wanted_in_symbol(w, lane, operand->symbol, first, bytes));
    NodeId node = wants_new_node(&w->wants, NODE_UNSET, bytes);
    walk_define(w, node, is_literal(operand) ? NODE_LITERAL : NODE_GIVEN, lane,
                is_literal(operand) ? operand : NULL, first);
    return node;
}

NodeId walk_ask_whole_operand(Walk *w, uint32_t lane, const PtxOperand *operand)
{
    const PtxInstruction *instruction = w->site->instruction;
    PtxType type = instruction->types[instruction->type_count ? instruction->type_count - 1 : 0];
    unsigned bytes = register_of(operand) ? register_bytes(operand->symbol) : ptx_type_size(type);
    return walk_ask_operand(w, lane, operand, 0, bytes ? bytes : 1);
}

void walk_set_input(Walk *w, NodeId node, NodeId input)
{
    wants_set_inputs(&w->wants, node, &input, 1);
}

void walk_collect(Walk *w, uint32_t lane, Extent extent, unsigned element)
{
    Answer answer = {.lane = lane, .element = element};
    while (wants_take(&w->wants, extent, &answer.node, &answer.first))
        VEC_PUSH(&w->answers, answer);
}

uint32_t walk_take_wanted_lanes(const Walk *w, const PtxSymbol *symbol)
{
    uint32_t *lanes = wanted_lanes(w, symbol), taken = *lanes & w->at.entry.active;
    if (symbol->kind == SYMBOL_REGISTER && !w->replay->sites.is_recursive && !w->is_interleaved)
        *lanes &= ~taken;
    return taken;
}

void walk_collect_results(Walk *w, unsigned pieces)
{
    const PtxOperand *results = w->site->instruction->operands;
    for (unsigned i = 0; i < element_count(results); i++) {
        const PtxSymbol *reg = register_of(element_of(results, i));
        unsigned bytes = reg ? register_bytes(reg) / pieces : 0;
        FOR_EACH_LANE_IN (lane, reg ? walk_take_wanted_lanes(w, reg) : 0)
            for (unsigned piece = 0; piece < pieces; piece++)
                walk_collect(w, lane, walk_in_symbol(w, lane, reg, (uint64_t)piece * bytes, bytes),
                             i + piece);
    }
}

void walk_begin(Walk *w, const Replay *replay, const Tape *tape, Story *story)
{
    *w = (Walk){replay,
                story,
                .wants = {.story = story},
                .at = tape_end(tape),
                .is_tape_cut = tape->dropped,
                .is_interleaved = replay_runs_whole_grid(replay)};
    uint64_t blocks = w->is_interleaved ? geometry_blocks(&replay->launch.geometry) : 1;
    w->depths = memory_new(blocks * MOST_THREADS, sizeof *w->depths);
    w->wanted_lanes = memory_new(replay->sites.module->symbol_count * MAX_WARPS, sizeof(uint32_t));
}

/* What no entry has set is from before the tape. */
static void settle(void *context, NodeId id, Extent extent)
{
    Walk *w = context;
    Node *node = walk_node(w, id);
    if ((extent.owner & ((1U << OWNER_KIND_BITS) - 1)) != OWNS_SYMBOLS)
        node->address = extent.word * WORD + extent.first;
    bool may_be_lost = w->is_tape_cut &&
                       (extent.owner || mirror_may_be_written(&w->replay->mirror, node->address));
    node->kind = may_be_lost ? NODE_CUT : extent.owner ? NODE_UNSET : NODE_INPUT;
    w->story->is_cut |= may_be_lost;
}

void walk_end(Walk *w)
{
    wants_end(&w->wants, settle, w);
    free(w->answers.items);
    free(w->wanted_lanes);
    free(w->depths);
}
