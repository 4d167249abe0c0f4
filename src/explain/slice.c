/* slice.c: how each instruction is undone, as a walk goes back through the tape. */
#include "explain/slice.h"

#include "base/interrupt.h"
#include "explain/product_slice.h"

enum { ENTRIES_BETWEEN_POLLS = 1 << 16 };

/* A copy gets a node of its own only if that tells a user something. */
static void answer_by_copy(Walk *w, const Answer *answer, const PtxOperand *holder,
                           unsigned held_at, uint32_t from_lane, const PtxOperand *from,
                           unsigned first)
{
    unsigned bytes = walk_node(w, answer->node)->bytes;
    if (w->site->variable || from_lane != answer->lane) {
        if (walk_define(w, answer->node, NODE_COPY, answer->lane, holder, held_at))
            walk_set_input(w, answer->node, walk_ask_operand(w, from_lane, from, first, bytes));
    } else if (register_of(from)) {
        wants_pass_on(&w->wants, answer->node,
                      walk_wanted_in_symbol(w, from_lane, from->symbol, first, bytes));
    } else {
        walk_define(w, answer->node, is_literal(from) ? NODE_LITERAL : NODE_GIVEN, answer->lane,
                    holder, held_at);
    }
}

/* A move may pack several registers into one, or unpack them. */
static void undo_move(Walk *w)
{
    const PtxInstruction *instruction = w->site->instruction;
    const PtxOperand *to = instruction->operands, *from = to + 1;
    unsigned packed = (unsigned)element_count(from), bytes = ptx_type_size(instruction->types[0]);
    walk_collect_results(w, packed);
    VEC_FOR_EACH (answer, &w->answers) {
        unsigned i = answer->element, first = answer->first;
        if (from->kind == OPERAND_LIST)
            answer_by_copy(w, answer, to, i * bytes / packed + first, answer->lane, &from->items[i],
                           first);
        else
            answer_by_copy(w, answer, element_of(to, i), first, answer->lane, from,
                           i * bytes / (unsigned)element_count(to) + first);
    }
}

static void undo_choice(Walk *w)
{
    const PtxOperand *operands = w->site->instruction->operands;
    walk_collect_results(w, 1);
    VEC_FOR_EACH (answer, &w->answers) {
        const PtxOperand *from = operands + (w->at.entry.chosen >> answer->lane & 1 ? 1 : 2);
        answer_by_copy(w, answer, operands, answer->first, answer->lane, from, answer->first);
    }
}

static void undo_shuffle(Walk *w)
{
    const PtxOperand *operands = w->site->instruction->operands;
    walk_collect_results(w, 1);
    VEC_FOR_EACH (answer, &w->answers) {
        const PtxOperand *to = element_of(operands, answer->element);
        uint32_t source = (uint32_t)tape_detail(&w->at, answer->lane);
        if (answer->element || source == WARP_SIZE)
            walk_define(w, answer->node, answer->element ? NODE_GIVEN : NODE_UNSET, answer->lane,
                        to, answer->first);
        else
            answer_by_copy(w, answer, to, answer->first, source, operands + 1, answer->first);
    }
}

/* A register may be wider than what is loaded into it. */
static void clip_to_load(const Walk *w, const Answer *answer, uint64_t *offset, unsigned *bytes)
{
    unsigned size = ptx_type_size(w->site->instruction->types[0]);
    *bytes = walk_node(w, answer->node)->bytes;
    *offset = (uint64_t)answer->element * size;
    if (answer->first + *bytes <= size)
        *offset += answer->first;
    else
        *bytes = size;
}

static void answer_by_load(Walk *w, const Answer *answer, const PtxOperand *holder)
{
    uint64_t start = tape_detail(&w->at, answer->lane), offset;
    unsigned bytes;
    clip_to_load(w, answer, &offset, &bytes);
    if (!walk_define(w, answer->node, NODE_LOAD, answer->lane, holder, answer->first) || !start)
        return;
    walk_node(w, answer->node)->address = start + offset;
    walk_set_input(w, answer->node,
                   wants_ask(&w->wants, walk_in_memory(w, answer->lane, start + offset, bytes)));
}

static void answer_by_closed_call(Walk *w, const Answer *answer, const PtxOperand *holder)
{
    PtxCall call = ptx_call(w->site->closed_call);
    NodeId inputs[STEP_INPUTS];
    size_t count = 0;
    if (!walk_define(w, answer->node, NODE_CALL, answer->lane, holder, answer->first))
        return;
    for (; call.callee->has_body && count < call.arguments.count && count < STEP_INPUTS; count++) {
        const PtxSymbol *argument = call.arguments.items[count].symbol;
        unsigned bytes = argument->size < WORD ? (unsigned)argument->size : WORD;
        inputs[count] =
            wants_ask(&w->wants, walk_wanted_in_symbol(w, answer->lane, argument, 0, bytes));
    }
    wants_set_inputs(&w->wants, answer->node, inputs, count);
}

static void answer_by_param(Walk *w, const Answer *answer, const PtxOperand *holder)
{
    const PtxInstruction *instruction = w->site->instruction;
    const PtxOperand *address = instruction->operands + 1;
    uint64_t offset;
    unsigned bytes;
    clip_to_load(w, answer, &offset, &bytes);
    if (!address->symbol || address->symbol->kind == SYMBOL_REGISTER ||
        sites_loaded_param(&w->replay->sites, instruction) >= 0) {
        walk_define(w, answer->node, NODE_GIVEN, answer->lane, holder, answer->first);
        walk_node(w, answer->node)->address = address->value + offset;
        return;
    }
    Extent from =
        walk_wanted_in_symbol(w, answer->lane, address->symbol, address->value + offset, bytes);
    if (!w->site->variable && bytes == walk_node(w, answer->node)->bytes)
        wants_pass_on(&w->wants, answer->node, from);
    else if (walk_define(w, answer->node, NODE_COPY, answer->lane, holder, answer->first))
        walk_set_input(w, answer->node, wants_ask(&w->wants, from));
}

static void undo_load(Walk *w)
{
    const PtxInstruction *instruction = w->site->instruction;
    walk_collect_results(w, 1);
    VEC_FOR_EACH (answer, &w->answers) {
        const PtxOperand *holder = element_of(instruction->operands, answer->element);
        if (w->site->closed_call)
            answer_by_closed_call(w, answer, holder);
        else if (instruction->space == SPACE_PARAM)
            answer_by_param(w, answer, holder);
        else
            answer_by_load(w, answer, holder);
    }
}

static uint32_t last_lane(uint32_t lanes)
{
    return 31 - (uint32_t)__builtin_clz(lanes);
}

static void answer_by_store(Walk *w, const Answer *answer, NodeKind kind, const PtxOperand *from)
{
    unsigned size = ptx_type_size(w->site->instruction->types[0]);
    if (!walk_define(w, answer->node, kind, answer->lane, from, answer->first))
        return;
    Node *node = walk_node(w, answer->node);
    node->address =
        tape_detail(&w->at, answer->lane) + (uint64_t)answer->element * size + answer->first;
    walk_set_input(w, answer->node,
                   walk_ask_operand(w, answer->lane, from, answer->first, node->bytes));
}

/* Where lanes write the same bytes, the highest comes last. */
static void undo_store(Walk *w)
{
    const PtxInstruction *instruction = w->site->instruction;
    const PtxOperand *address = instruction->operands, *values = address + 1;
    bool is_param = instruction->space == SPACE_PARAM;
    if (is_param && (!address->symbol || address->symbol->kind == SYMBOL_REGISTER))
        return;
    unsigned size = ptx_type_size(instruction->types[0]);
    uint32_t lanes = is_param ? walk_take_wanted_lanes(w, address->symbol) : w->at.entry.active;
    for (; lanes; lanes &= ~(1U << last_lane(lanes))) {
        uint32_t lane = last_lane(lanes);
        uint64_t start = is_param ? address->value : tape_detail(&w->at, lane);
        for (unsigned i = 0; i < element_count(values) && (start || is_param); i++, start += size)
            walk_collect(w, lane,
                         is_param ? walk_in_symbol(w, lane, address->symbol, start, size)
                                  : walk_in_memory(w, lane, start, size),
                         i);
    }
    VEC_FOR_EACH (answer, &w->answers) {
        const PtxOperand *from = element_of(values, answer->element);
        if (is_param)
            answer_by_copy(w, answer, from, answer->first, answer->lane, from, answer->first);
        else
            answer_by_store(w, answer, NODE_STORE, from);
    }
}

static void answer_by_update(Walk *w, NodeId node, uint32_t lane, const PtxOperand *operand)
{
    const PtxInstruction *instruction = w->site->instruction;
    unsigned bytes = bytes_accessed(instruction);
    if (!walk_define(w, node, NODE_ATOMIC, lane, NULL, 0))
        return;
    walk_node(w, node)->address = tape_detail(&w->at, lane);
    NodeId inputs[2] = {wants_new_node(&w->wants, NODE_UNSET, bytes), 0};
    answer_by_load(w, &(Answer){inputs[0], lane, 0, 0},
                   instruction->op == OP_ATOM ? instruction->operands : NULL);
    inputs[1] = walk_ask_operand(w, lane, operand, 0, bytes);
    wants_set_inputs(&w->wants, node, inputs, 2);
}

/* The lanes go one after another, and each finds what the one before it left. */
static void undo_atomic(Walk *w)
{
    const PtxInstruction *instruction = w->site->instruction;
    bool is_cas = ptx_has_modifier(instruction, "cas");
    bool replaces = is_cas || ptx_has_modifier(instruction, "exch");
    const PtxOperand *operand = instruction->operands + (instruction->op == OP_ATOM) + 1 + is_cas;
    const PtxSymbol *old = instruction->op == OP_ATOM ? register_of(instruction->operands) : NULL;
    uint32_t wanting_old = old ? walk_take_wanted_lanes(w, old) : 0;
    for (uint32_t lanes = w->at.entry.active; lanes; lanes &= ~(1U << last_lane(lanes))) {
        uint32_t lane = last_lane(lanes);
        uint64_t address = tape_detail(&w->at, lane);
        bool writes = address && (!is_cas || w->at.entry.chosen >> lane & 1);
        Extent memory = walk_in_memory(w, lane, address, bytes_accessed(instruction));
        NodeId node;
        w->answers.count = 0;
        if (wanting_old >> lane & 1)
            walk_collect(w, lane, walk_in_symbol(w, lane, old, 0, register_bytes(old)), 0);
        if (writes && wants_take_whole(&w->wants, memory, &node)) {
            if (replaces)
                answer_by_store(w, &(Answer){node, lane, 0, 0}, NODE_STORE, operand);
            else
                answer_by_update(w, node, lane, operand);
        }
        VEC_FOR_EACH (answer, &w->answers)
            answer_by_load(w, answer, instruction->operands);
    }
}

static void answer_by_operation(Walk *w, const Answer *answer, bool is_packed)
{
    const PtxInstruction *instruction = w->site->instruction;
    PtxOp op = instruction->op;
    NodeId inputs[WARP_SIZE];
    size_t count = 0;
    NodeKind kind = w->site->is_constant ? NODE_LITERAL : NODE_OPERATION;
    if (!walk_define(w, answer->node, kind, answer->lane,
                     element_of(instruction->operands, answer->element), answer->first) ||
        kind == NODE_LITERAL)
        return;
    if (is_packed && op == OP_CVT) { /* the first source becomes the upper half */
        inputs[count++] = walk_ask_whole_operand(w, answer->lane,
                                                 instruction->operands + (answer->first ? 1 : 2));
    } else if (op == OP_REDUX || op == OP_VOTE || op == OP_MATCH) {
        FOR_EACH_LANE_IN (lane, w->at.entry.active)
            inputs[count++] = walk_ask_whole_operand(w, lane, instruction->operands + 1);
    } else if (op != OP_BAR && op != OP_BARRIER && op != OP_OTHER) {
        for (size_t i = 1; i < instruction->operand_count && count < WARP_SIZE; i++) {
            const PtxOperand *source = instruction->operands + i;
            inputs[count++] = is_packed
                                  ? walk_ask_operand(w, answer->lane, source, answer->first, 2)
                                  : walk_ask_whole_operand(w, answer->lane, source);
        }
    }
    wants_set_inputs(&w->wants, answer->node, inputs, count);
}

/* Arithmetic on a pair of halves is two operations. */
static void undo_operation(Walk *w)
{
    const PtxInstruction *instruction = w->site->instruction;
    PtxType type = instruction->types[0];
    bool is_packed = (type == TYPE_F16X2 || type == TYPE_BF16X2) && instruction->op != OP_SETP &&
                     (instruction->op != OP_CVT || instruction->operand_count == 3);
    for (unsigned i = 0; i < element_count(instruction->operands); i++) {
        const PtxSymbol *reg = register_of(element_of(instruction->operands, i));
        unsigned bytes = is_packed ? 2 : reg ? register_bytes(reg) : 0;
        FOR_EACH_LANE_IN (lane, reg ? walk_take_wanted_lanes(w, reg) : 0) {
            for (Answer answer = {0, lane, i, 0}; answer.first < register_bytes(reg);
                 answer.first += bytes)
                if (wants_take_whole(&w->wants, walk_in_symbol(w, lane, reg, answer.first, bytes),
                                     &answer.node))
                    VEC_PUSH(&w->answers, answer);
        }
    }
    VEC_FOR_EACH (answer, &w->answers)
        answer_by_operation(w, answer, is_packed);
}

/* Moves the wants of `to` over to `from`, which lies `deeper` calls away. */
static void pass_parameter(Walk *w, uint32_t lane, const PtxSymbol *to, const PtxSymbol *from,
                           int deeper)
{
    if (!walk_may_want(w, lane, to))
        return;
    uint16_t *depth = walk_depth(w, lane);
    w->answers.count = 0;
    for (uint64_t offset = 0; offset < to->size; offset += WORD)
        walk_collect(w, lane, walk_in_symbol(w, lane, to, offset, WORD), (unsigned)offset);
    *depth = (uint16_t)(*depth + deeper);
    VEC_FOR_EACH (answer, &w->answers)
        wants_pass_on(&w->wants, answer->node,
                      walk_wanted_in_symbol(w, lane, from, answer->element + answer->first,
                                            walk_node(w, answer->node)->bytes));
    *depth = (uint16_t)(*depth - deeper);
}

static void undo_call(Walk *w)
{
    const PtxModule *module = w->replay->sites.module;
    PtxCall call = ptx_call(w->site->instruction);
    bool is_return = w->at.entry.is_after;
    int deeper = !w->replay->sites.is_recursive ? 0 : is_return ? 1 : -1;
    FOR_EACH_LANE_IN (lane, w->at.entry.active) {
        const PtxFunction *callee = call.callee;
        if (!callee && tape_detail(&w->at, lane) < module->functions.count)
            callee = module->functions.items[tape_detail(&w->at, lane)];
        if (callee && is_return && call.results.count && callee->results.count)
            pass_parameter(w, lane, call.results.items[0].symbol, callee->results.items[0], deeper);
        for (size_t i = 0;
             callee && !is_return && i < call.arguments.count && i < callee->params.count; i++)
            pass_parameter(w, lane, callee->params.items[i], call.arguments.items[i].symbol,
                           deeper);
        *walk_depth(w, lane) = (uint16_t)(*walk_depth(w, lane) + deeper);
    }
}

static void undo_entry(Walk *w)
{
    w->site = replay_site(w->replay, w->at.entry.site);
    w->answers.count = 0;
    PtxOp op = w->site->instruction->op;
    PtxProduct product;
    if (op == OP_MOV)
        undo_move(w);
    else if (op == OP_SELP)
        undo_choice(w);
    else if (op == OP_SHFL)
        undo_shuffle(w);
    else if (op == OP_LD || op == OP_LDU)
        undo_load(w);
    else if (op == OP_ST)
        undo_store(w);
    else if (op == OP_ATOM || op == OP_RED)
        undo_atomic(w);
    else if (op == OP_CALL)
        undo_call(w);
    else if (op == OP_OTHER && ptx_product(w->site->instruction, &product))
        product_slice_undo(w, &product);
    else if (has_result(w->site->instruction))
        undo_operation(w);
}

bool slice_tape(const Replay *replay, const Tape *tape, const uint64_t *addresses, size_t count,
                unsigned bytes, Story *story, Error *err)
{
    Walk w;
    walk_begin(&w, replay, tape, story);
    for (size_t i = 0; i < count; i++)
        wants_pass_on(&w.wants, wants_new_node(&w.wants, NODE_UNSET, bytes),
                      walk_in_memory(&w, 0, addresses[i], bytes));
    while (w.wants.open && tape_step_back(tape, &w.at) &&
           (w.at.number % ENTRIES_BETWEEN_POLLS || !interrupt_requested()))
        undo_entry(&w);
    walk_end(&w);
    return interrupt_poll(err);
}
