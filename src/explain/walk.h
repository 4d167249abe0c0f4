/* walk.h: the state of a backward walk through a tape, and the steps from which slice.c makes its
 * rule for each instruction. */
#pragma once

#include "explain/tape.h"
#include "explain/wants.h"

enum { WORD = 8 };

/* A want that the entry in hand answers: `first` bytes into that element of its result. */
typedef struct {
    NodeId node;
    uint32_t lane;
    unsigned element, first;
} Answer;

typedef struct {
    const Replay *replay;
    Story *story;
    Wants wants;
    TapeCursor at;
    const Site *site;
    bool is_interleaved;    /* the entries of different blocks */
    uint16_t *depths;       /* of calls; only recursion needs them */
    uint32_t *wanted_lanes; /* by warp and symbol; may have too many */
    VEC(Answer) answers;
    bool is_tape_cut;
} Walk;

/* The walk starts after the tape's last entry, and wants nothing. */
void walk_begin(Walk *w, const Replay *replay, const Tape *tape, Story *story);
/* Settles the wants that are left, and frees the walk. */
void walk_end(Walk *w);

Node *walk_node(const Walk *w, NodeId node);
uint32_t walk_thread(const Walk *w, uint32_t lane);
uint16_t *walk_depth(const Walk *w, uint32_t lane);
unsigned register_bytes(const PtxSymbol *reg);

Extent walk_in_memory(const Walk *w, uint32_t lane, uint64_t address, unsigned bytes);
Extent walk_in_symbol(const Walk *w, uint32_t lane, const PtxSymbol *symbol, uint64_t offset,
                      unsigned bytes);
/* The same, for an extent that is about to be wanted. */
Extent walk_wanted_in_symbol(const Walk *w, uint32_t lane, const PtxSymbol *symbol, uint64_t offset,
                             unsigned bytes);
bool walk_may_want(const Walk *w, uint32_t lane, const PtxSymbol *symbol);
/* The active lanes that may want a symbol which the entry sets. */
uint32_t walk_take_wanted_lanes(const Walk *w, const PtxSymbol *symbol);

/* Turns the wants within an extent into answers. */
void walk_collect(Walk *w, uint32_t lane, Extent extent, unsigned element);
/* For instructions that copy bytes. A result is set in `pieces` equal parts, which then count as
 * its elements. */
void walk_collect_results(Walk *w, unsigned pieces);

/* Ties a node to the entry in hand. Returns whether there is room to go on to its inputs. */
bool walk_define(Walk *w, NodeId id, NodeKind kind, uint32_t lane, const PtxOperand *holder,
                 unsigned first);
void walk_set_input(Walk *w, NodeId node, NodeId input);
NodeId walk_ask_operand(Walk *w, uint32_t lane, const PtxOperand *operand, unsigned first,
                        unsigned bytes);
NodeId walk_ask_whole_operand(Walk *w, uint32_t lane, const PtxOperand *operand);
