/* mark_flow.c: which registers need marks. In a graph of where values can flow, through calls and
 * memory, they are those on a path from a source to a use. Most kernels have none. */
#include "instrument/marks.h"

#include <stdlib.h>

/* The graph has a node for each of these, and then one for each symbol. */
enum {
    NODE_NONE,
    NODE_SOURCE,
    NODE_USE,
    NODE_LOCAL,
    NODE_SHARED,
    NODE_BY_POINTER, /* the parameters and results of all functions whose address is taken */
    NODE_FIRST_SYMBOL
};

typedef struct {
    size_t to;
    size_t previous; /* 1 + the place of the node's edge before this one, or 0 */
} Edge;

typedef struct {
    VEC(Edge) edges;
    size_t *last_edges; /* by node, counted as `previous` is */
} Graph;

typedef enum { UNJUDGED, MATH, NO_MATH } Verdict;

typedef struct {
    Rewriter *r;
    Graph forwards, backwards;
    Verdict *verdicts; /* by function */
    bool has_shared_memory;
} Flow;

static size_t node_of(const PtxSymbol *symbol)
{
    bool holds_value = symbol && (symbol->kind == SYMBOL_REGISTER || symbol->space == SPACE_PARAM);
    return holds_value ? NODE_FIRST_SYMBOL + symbol->id : NODE_NONE;
}

static void add_edge(Graph *graph, size_t from, size_t to)
{
    VEC_PUSH(&graph->edges, (Edge){to, graph->last_edges[from]});
    graph->last_edges[from] = graph->edges.count;
}

static void join(Flow *flow, size_t from, size_t to)
{
    if (from != NODE_NONE && to != NODE_NONE) {
        add_edge(&flow->forwards, from, to);
        add_edge(&flow->backwards, to, from);
    }
}

static void join_operands(Flow *flow, const PtxOperand *operands, size_t count, size_t to)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        join(flow, node_of(operand->symbol), to);
        join_operands(flow, operand->items, operand->count, to);
    }
}

static void join_to_targets(Flow *flow, size_t from, const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;)
        join(flow, from, node_of(targets[i].symbol));
}

unsigned marks_memories(Rewriter *r, const PtxInstruction *access)
{
    PtxSpace space = access->space;
    Origin origin = origin_of_operand(r, access_address(access));
    const VariableRegion *variable = origin_variable(r, origin);
    if (space == SPACE_GENERIC && variable)
        space = variable->symbol->space;
    else if (space == SPACE_GENERIC && (origin < ORIGIN_FIRST_PARAM || origin == ORIGIN_DYNAMIC))
        return MAY_BE_GLOBAL | MAY_BE_SHARED | MAY_BE_LOCAL;
    return space == SPACE_SHARED  ? MAY_BE_SHARED
           : space == SPACE_LOCAL ? MAY_BE_LOCAL
                                  : MAY_BE_GLOBAL;
}

bool marks_is_vote(const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    return (op == OP_VOTE || op == OP_MATCH || op == OP_REDUX) && instruction->operand_count == 3;
}

const PtxSymbol *marks_param(const PtxInstruction *instruction)
{
    bool loads = instruction->op == OP_LD;
    if ((!loads && instruction->op != OP_ST) || instruction->space != SPACE_PARAM ||
        instruction->operand_count != 2)
        return NULL;
    const PtxSymbol *param = instruction->operands[loads].symbol;
    return param && param->space == SPACE_PARAM ? param : NULL;
}

static void add_access(Flow *flow, const PtxInstruction *access)
{
    unsigned memories = marks_memories(flow->r, access);
    bool may_be_shared = memories & MAY_BE_SHARED && flow->has_shared_memory;
    const PtxOperand *address = access_address(access);
    join_operands(flow, address, 1, NODE_USE);
    if (!access_may_write(access)) {
        join_to_targets(flow, memories & MAY_BE_LOCAL ? NODE_LOCAL : NODE_NONE, access);
        join_to_targets(flow, may_be_shared ? NODE_SHARED : NODE_NONE, access);
        join(flow, NODE_SOURCE, may_be_shared && !access->line ? NODE_SHARED : NODE_NONE);
        return;
    }
    size_t values = access->operand_count - (size_t)(address + 1 - access->operands);
    bool passes_on = access->op == OP_ST && may_be_shared && !access->line;
    join_operands(flow, address + 1, values, memories & MAY_BE_LOCAL ? NODE_LOCAL : NODE_NONE);
    join_operands(flow, address + 1, values, passes_on ? NODE_SHARED : NODE_NONE);
    join_operands(flow, address + 1, values, memories != MAY_BE_LOCAL ? NODE_USE : NODE_NONE);
}

static bool is_math(Flow *flow, const PtxFunction *function);

static bool suits_math(Flow *flow, const PtxInstruction *instruction)
{
    Rewriter *r = flow->r;
    if (instruction->op == OP_CALL) {
        const PtxFunction *callee = ptx_call(instruction).callee;
        return callee &&
               (text_starts_with(callee->symbol->name, "__internal_") || is_math(flow, callee));
    }
    if (!access_address(instruction))
        return instruction->op != OP_SHFL && !marks_is_vote(instruction);
    const VariableRegion *variable =
        origin_variable(r, origin_of_operand(r, access_address(instruction)));
    unsigned memories = marks_memories(r, instruction);
    return variable && (memories == MAY_BE_LOCAL ||
                        (memories == MAY_BE_GLOBAL && !access_may_write(instruction)));
}

/* A C function from a header that only works out a result, as sinf does, counts as one operation.
 * Its slow path may have a local array and a table. */
static bool is_math(Flow *flow, const PtxFunction *function)
{
    Verdict *verdict = &flow->verdicts[function->index];
    if (*verdict != UNJUDGED)
        return *verdict == MATH;
    *verdict = NO_MATH;
    if (!function->has_body || function->line || function->address_taken ||
        text_starts_with(function->symbol->name, "_Z"))
        return false;
    VEC_FOR_EACH (param, &function->params)
        if ((*param)->is_array)
            return false;
    VEC_FOR_EACH (instruction, &function->code)
        if (!suits_math(flow, instruction))
            return false;
    *verdict = MATH;
    return true;
}

static void add_function(Flow *flow, const PtxFunction *function);

static bool may_be_by_pointer(const PtxCall *call)
{
    return !call->callee || (call->callee->address_taken && call->callee->has_body);
}

/* Whether the call is direct, and its callee has places of its own for marks. */
static bool passes_marks(const Rewriter *r, const PtxCall *call)
{
    const PtxFunction *callee = call->callee;
    return callee && r->marks->is_entered[callee->index] && !callee->address_taken &&
           call->arguments.count == callee->params.count &&
           call->results.count == callee->results.count;
}

static void add_call(Flow *flow, const PtxInstruction *instruction)
{
    PtxCall call = ptx_call(instruction);
    if (call.callee && !call.callee->has_body)
        return;
    if (call.callee && is_math(flow, call.callee)) {
        for (size_t i = 0; i < call.results.count; i++)
            join_operands(flow, &call.arguments, 1, node_of(call.results.items[i].symbol));
        return;
    }
    if (call.callee)
        add_function(flow, call.callee);
    if (may_be_by_pointer(&call)) {
        join_operands(flow, &call.target, 1, NODE_USE);
        join_operands(flow, &call.arguments, 1, NODE_BY_POINTER);
        for (size_t i = 0; i < call.results.count; i++)
            join(flow, NODE_BY_POINTER, node_of(call.results.items[i].symbol));
    }
    if (!passes_marks(flow->r, &call))
        return;
    for (size_t i = 0; i < call.arguments.count; i++)
        join_operands(flow, &call.arguments.items[i], 1, node_of(call.callee->params.items[i]));
    for (size_t i = 0; i < call.results.count; i++)
        join(flow, node_of(call.callee->results.items[i]), node_of(call.results.items[i].symbol));
}

static bool is_source(const Rewriter *r, const PtxInstruction *instruction)
{
    Declaration declaration;
    return instruction->op == OP_SHFL || sources_may_divide_by_zero(r, instruction) ||
           (sources_declaration(r->request->module, instruction, &declaration) &&
            !declaration.bytes);
}

/* A library may branch on a spare value to no effect, so only the kernel's own branches count. */
static void add_instruction(Flow *flow, const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands, *targets;
    if (instruction->line)
        join(flow, node_of(instruction->guard), NODE_USE);
    if (access_address(instruction)) {
        add_access(flow, instruction);
    } else if (instruction->op == OP_CALL) {
        add_call(flow, instruction);
    } else if (instruction->op == OP_ST && marks_param(instruction)) {
        join_operands(flow, operands + 1, 1, node_of(marks_param(instruction)));
    } else if (ptx_jump_table(instruction)) {
        join_operands(flow, operands, 1, instruction->line ? NODE_USE : NODE_NONE);
    } else {
        for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;)
            join_operands(flow, operands + 1, instruction->operand_count - 1,
                          node_of(targets[i].symbol));
        join_to_targets(flow, is_source(flow->r, instruction) ? NODE_SOURCE : NODE_NONE,
                        instruction);
    }
}

static void add_function(Flow *flow, const PtxFunction *function)
{
    Rewriter *r = flow->r;
    if (r->marks->is_entered[function->index])
        return;
    r->marks->is_entered[function->index] = true;
    sources_find_unset_reads(function, r->marks->unset_reads);
    VEC_FOR_EACH (local, &function->locals) {
        if (r->marks->unset_reads[(*local)->id])
            join(flow, NODE_SOURCE, node_of(*local));
        if ((*local)->space == SPACE_LOCAL)
            join(flow, NODE_SOURCE, NODE_LOCAL);
    }
    if (function->address_taken && !function->is_entry) {
        VEC_FOR_EACH (param, &function->params)
            join(flow, NODE_BY_POINTER, node_of(*param));
        VEC_FOR_EACH (result, &function->results)
            join(flow, node_of(*result), NODE_BY_POINTER);
    }
    VEC_FOR_EACH (instruction, &function->code) {
        r->function = function;
        r->out->marks.has_dynamic_frames |= text_starts_with(instruction->spelling, "alloca");
        add_instruction(flow, instruction);
    }
}

/* By node: whether a path leads there. The caller frees the result, and the graph is used up. */
static bool *reach(Graph *graph, size_t nodes, size_t start)
{
    bool *is_reached = memory_new(nodes, sizeof *is_reached);
    VEC(size_t) pending = {0};
    VEC_PUSH(&pending, start);
    while (pending.count && graph->edges.items) {
        size_t place = graph->last_edges[pending.items[--pending.count]];
        for (; place; place = graph->edges.items[place - 1].previous) {
            size_t next = graph->edges.items[place - 1].to;
            if (!is_reached[next])
                VEC_PUSH(&pending, next);
            is_reached[next] = true;
        }
    }
    free(pending.items);
    free(graph->edges.items);
    free(graph->last_edges);
    return is_reached;
}

/* A caller and its callee have different symbols for one parameter, which share a place. */
static void share_places(Rewriter *r, const PtxOperand *list, const PtxSymbols *params)
{
    unsigned *places = r->marks->places;
    for (size_t i = 0; i < list->count; i++) {
        const PtxSymbol *param = params->items[i], *passed = list->items[i].symbol;
        if (!marks_follow(r, param) || !passed)
            continue;
        if (!places[param->id]) {
            places[param->id] = 1 + r->out->marks.param_bytes;
            r->out->marks.param_bytes += (unsigned)round_up(param->size, 8);
        }
        places[passed->id] = places[param->id];
    }
}

/* Functions that may be called through a pointer all have the same places, which come first. */
static void take_common_place(Rewriter *r, const PtxSymbol *param, unsigned *used)
{
    if (!param)
        return;
    r->marks->places[param->id] = 1 + *used;
    *used += (unsigned)round_up(param->size, 8);
    if (*used > r->out->marks.param_bytes)
        r->out->marks.param_bytes = *used;
}

static void take_common_places(Rewriter *r, const PtxFunction *function)
{
    unsigned used = 0;
    if (function->address_taken && !function->is_entry) {
        VEC_FOR_EACH (param, &function->params)
            take_common_place(r, *param, &used);
        VEC_FOR_EACH (result, &function->results)
            take_common_place(r, *result, &used);
    }
    VEC_FOR_EACH (instruction, &function->code) {
        PtxCall call = instruction->op == OP_CALL ? ptx_call(instruction) : (PtxCall){0};
        used = 0;
        for (size_t i = 0; i < call.arguments.count && may_be_by_pointer(&call); i++)
            take_common_place(r, call.arguments.items[i].symbol, &used);
        for (size_t i = 0; i < call.results.count && may_be_by_pointer(&call); i++)
            take_common_place(r, call.results.items[i].symbol, &used);
    }
}

static void settle_instruction(Rewriter *r, const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;) {
        bool is_followed = marks_follow(r, targets[i].symbol);
        r->marks->follows_shuffles |= is_followed && instruction->op == OP_SHFL;
        r->marks->follows_votes |= is_followed && marks_is_vote(instruction);
    }
    PtxCall call = instruction->op == OP_CALL ? ptx_call(instruction) : (PtxCall){0};
    if (passes_marks(r, &call)) {
        share_places(r, &call.arguments, &call.callee->params);
        share_places(r, &call.results, &call.callee->results);
    }
}

static bool has_shared_variable(const Rewriter *r)
{
    PtxUsage usage = ptx_usage(r->request->module, r->request->entry);
    bool has_any = usage.shared.count;
    ptx_usage_free(&usage);
    return has_any;
}

void marks_analyse(Rewriter *r, const PtxFunctions *functions)
{
    const PtxModule *module = r->request->module;
    size_t symbols = module->symbol_count, nodes = NODE_FIRST_SYMBOL + symbols;
    Marks *marks = r->marks = arena_alloc(&r->arena, sizeof *marks);
    marks->is_entered = arena_alloc(&r->arena, module->functions.count * sizeof(bool));
    marks->is_followed = arena_alloc(&r->arena, symbols * sizeof(bool));
    marks->unset_reads = arena_alloc(&r->arena, symbols * sizeof(PtxInstruction *));
    marks->places = arena_alloc(&r->arena, symbols * sizeof(unsigned));

    Flow flow = {r, .has_shared_memory = has_shared_variable(r)};
    flow.verdicts = arena_alloc(&r->arena, module->functions.count * sizeof(Verdict));
    flow.forwards.last_edges = memory_new(nodes, sizeof(size_t));
    flow.backwards.last_edges = memory_new(nodes, sizeof(size_t));
    VEC_FOR_EACH (function, functions)
        if (*function == r->request->entry || (*function)->address_taken)
            add_function(&flow, *function);
    bool *may_be_unset = reach(&flow.forwards, nodes, NODE_SOURCE);
    bool *may_be_used = reach(&flow.backwards, nodes, NODE_USE);
    for (size_t id = 0; id < symbols; id++)
        marks->is_followed[id] =
            may_be_unset[NODE_FIRST_SYMBOL + id] && may_be_used[NODE_FIRST_SYMBOL + id];
    MarkNeeds *needs = &r->out->marks;
    needs->follows_local_memory = may_be_unset[NODE_LOCAL] && may_be_used[NODE_LOCAL];
    needs->follows_shared_memory = may_be_unset[NODE_SHARED] && may_be_used[NODE_SHARED];
    bool follows_pointers = may_be_unset[NODE_BY_POINTER] && may_be_used[NODE_BY_POINTER];
    bool is_needed = may_be_unset[NODE_USE];
    free(may_be_unset);
    free(may_be_used);

    VEC_FOR_EACH (function, functions)
        if (follows_pointers && marks->is_entered[(*function)->index])
            take_common_places(r, *function);
    VEC_FOR_EACH (function, functions)
        if (marks->is_entered[(*function)->index])
            VEC_FOR_EACH (instruction, &(*function)->code)
                settle_instruction(r, instruction);
    r->marks = is_needed ? marks : NULL;
}
