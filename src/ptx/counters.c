#include "ptx/counters.h"

#include "base/text.h"
#include "ptx/usage.h"

#include <stdlib.h>

/* What a value may be made from. A ticket is the number that an atomic counter hands to a thread,
 * and an input is what a thread loads from an element that no ticket chose. */
enum { FROM_INDEX = 1, FROM_LOOP = 2, FROM_TICKET = 4, FROM_INPUT = 8 };

typedef struct {
    unsigned sources;      /* of a variable: those of all that is stored in it */
    const PtxSymbol *home; /* the shared or local variable that it points into */
    const PtxInstruction *definition;
} Value;

typedef struct {
    Value *values; /* by symbol id */
    bool among_blocks, has_changed;
} Walk;

static Value value_of(const Walk *walk, const PtxOperand *operands, size_t count)
{
    Value all = {0};
    for (const PtxOperand *operand = operands; count--; operand++) {
        const PtxSymbol *symbol = operand->symbol;
        Value one = value_of(walk, operand->items, operand->count);
        if (operand->kind == OPERAND_SPECIAL)
            one.sources = text_starts_with(operand->name, "%tid.") ||
                                  text_starts_with(operand->name, "%ctaid.")
                              ? FROM_INDEX
                              : 0;
        else if (symbol && (symbol->space == SPACE_SHARED || symbol->space == SPACE_LOCAL))
            one.home = symbol;
        else if (symbol)
            one = walk->values[symbol->id];
        all.sources |= one.sources;
        all.home = all.home ? all.home : one.home;
    }
    return all;
}

static void add_to_symbol(Walk *walk, const PtxSymbol *symbol, Value more)
{
    Value *value = &walk->values[symbol->id];
    walk->has_changed |= (more.sources & ~value->sources) || (more.home && !value->home);
    value->sources |= more.sources;
    value->home = value->home ? value->home : more.home;
}

static void assign(Walk *walk, const PtxInstruction *by, const PtxOperand *target, Value more)
{
    for (size_t i = 0; i < target->count; i++)
        assign(walk, by, &target->items[i], more);
    if (!target->symbol)
        return;
    /* The compiler sets a register twice only in a loop, or where branches join. */
    Value *value = &walk->values[target->symbol->id];
    value->definition = value->definition ? value->definition : by;
    if (value->definition != by && target->symbol->kind == SYMBOL_REGISTER)
        more.sources |= FROM_LOOP;
    add_to_symbol(walk, target->symbol, more);
}

typedef struct {
    bool reads, writes, is_atomic;
    bool is_common; /* every thread in question can reach the memory */
    Value address, stored;
    uint64_t displacement;
} Access;

static bool find_access(const Walk *walk, const PtxInstruction *instruction, Access *access)
{
    PtxOp op = instruction->op;
    bool reads = op == OP_LD || op == OP_LDU || op == OP_ATOM;
    bool writes = op == OP_ST || op == OP_ATOM || op == OP_RED;
    if (!(reads || writes) || instruction->space == SPACE_PARAM || instruction->operand_count < 2)
        return false;
    const PtxOperand *address = &instruction->operands[reads];
    *access = (Access){
        .reads = reads,
        .writes = writes,
        .is_atomic = op == OP_ATOM || op == OP_RED,
        .address = value_of(walk, address, 1),
        .stored = value_of(walk, address + 1, instruction->operand_count - 1 - reads),
        .displacement = address->value,
    };
    const PtxSymbol *home = access->address.home;
    access->is_common = !home || (home->space == SPACE_SHARED && !walk->among_blocks);
    return true;
}

static bool hands_out_tickets(const PtxInstruction *instruction)
{
    return instruction->op == OP_ATOM && ptx_type_class(instruction->types[0]) != CLASS_FLOAT &&
           (ptx_has_modifier(instruction, "add") || ptx_has_modifier(instruction, "inc") ||
            ptx_has_modifier(instruction, "dec"));
}

static void follow_access(Walk *walk, const PtxInstruction *instruction, const Access *access)
{
    const PtxSymbol *home = access->address.home;
    if (home && access->writes)
        add_to_symbol(walk, home, (Value){.sources = access->stored.sources & ~FROM_LOOP});
    if (!access->reads)
        return;
    unsigned sources = home ? walk->values[home->id].sources : 0;
    if (access->address.sources & FROM_TICKET ||
        (access->is_common && hands_out_tickets(instruction)))
        sources |= FROM_TICKET;
    else if (hands_out_tickets(instruction)) /* each block hands out the same numbers */
        sources |= FROM_INDEX;
    else if (!home && access->address.sources)
        sources |= FROM_INPUT;
    assign(walk, instruction, instruction->operands, (Value){.sources = sources});
}

static void follow_call(Walk *walk, const PtxInstruction *instruction)
{
    PtxCall call = ptx_call(instruction);
    if (!call.callee || !call.callee->has_body) {
        assign(walk, instruction, &call.results, value_of(walk, &call.arguments, 1));
        return;
    }
    for (size_t i = 0; i < call.arguments.count && i < call.callee->params.count; i++)
        add_to_symbol(walk, call.callee->params.items[i],
                      value_of(walk, &call.arguments.items[i], 1));
    VEC_FOR_EACH (result, &call.callee->results)
        assign(walk, instruction, &call.results, walk->values[(*result)->id]);
}

/* A comparison passes nothing on: `threadIdx.x == 0` picks a thread, and is not its work. */
static void follow(Walk *walk, const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    Access access;
    if (find_access(walk, instruction, &access))
        follow_access(walk, instruction, &access);
    else if (op == OP_CALL)
        follow_call(walk, instruction);
    else if (instruction->operand_count > 1 && op != OP_SETP && op != OP_SET)
        assign(walk, instruction, instruction->operands,
               value_of(walk, instruction->operands + 1, instruction->operand_count - 1));
}

typedef struct {
    bool has_atomics;
    bool has_output;      /* it may store outside shared and local memory */
    bool draws;           /* a ticket chooses what a thread reads, or goes into what it stores */
    bool uses_same_data;  /* it reads inputs, or computes with its index */
    bool uses_same_place; /* a plain store goes to an element that an index chose */
} Habits;

/* Each thread goes through all the jobs, and does those whose flag it was the first to set. */
static bool claims_jobs(const PtxInstruction *instruction, const Access *access)
{
    bool sets_flag = ptx_has_modifier(instruction, "cas") || ptx_has_modifier(instruction, "exch");
    return sets_flag && !access->stored.sources &&
           (access->address.sources & (FROM_LOOP | FROM_INPUT)) == FROM_LOOP;
}

static void note_access(Habits *habits, const PtxInstruction *instruction, const Access *access)
{
    unsigned place = access->address.sources, stored = access->stored.sources;
    habits->has_atomics |= access->is_atomic && access->is_common;
    if (access->address.home)
        return;
    habits->draws |= (access->writes ? stored : place) & FROM_TICKET;
    habits->draws |= claims_jobs(instruction, access);
    if (place & FROM_TICKET)
        return;
    if (access->is_atomic)
        habits->uses_same_data |= stored & FROM_INDEX;
    else if (access->reads) /* an unrolled loop reads at fixed displacements */
        habits->uses_same_data |= place || access->displacement;
    else
        habits->uses_same_place |= (place & (FROM_INDEX | FROM_LOOP)) == FROM_INDEX;
}

static bool is_output(const Walk *walk, const PtxInstruction *instruction)
{
    Access access;
    if (instruction->op == OP_CALL) {
        const PtxFunction *callee = ptx_call(instruction).callee;
        return callee && text_starts_with(callee->symbol->name, PTX_DEVICE_RUNTIME_PREFIX);
    }
    if (instruction->space == SPACE_SHARED || instruction->space == SPACE_LOCAL)
        return false;
    if (instruction->op == OP_OTHER) /* such as a store to a surface, or from tensor cores */
        return instruction->operand_count && instruction->operands[0].kind == OPERAND_ADDRESS;
    return find_access(walk, instruction, &access) && access.writes &&
           (instruction->space == SPACE_GLOBAL || !access.address.home);
}

static void note(const Walk *walk, Habits *habits, const PtxInstruction *instruction)
{
    Access access;
    habits->has_output |= is_output(walk, instruction);
    if (find_access(walk, instruction, &access))
        note_access(habits, instruction, &access);
    else if (instruction->op == OP_CVT && ptx_type_class(instruction->types[0]) == CLASS_FLOAT)
        habits->uses_same_data |= value_of(walk, instruction->operands, 1).sources & FROM_INDEX;
}

/* Most kernels store to global memory and have no atomics, which needs no walk to tell. */
static bool plainly_repeats(const PtxFunctions *functions)
{
    bool has_output = false;
    VEC_FOR_EACH (function, functions) {
        VEC_FOR_EACH (instruction, &(*function)->code) {
            if (instruction->op == OP_ATOM || instruction->op == OP_RED)
                return false;
            has_output |= instruction->op == OP_ST && instruction->space == SPACE_GLOBAL;
        }
    }
    return has_output;
}

static Habits find_habits(const PtxModule *module, const PtxFunctions *functions, bool among_blocks)
{
    Walk walk = {memory_new(module->symbol_count, sizeof(Value)), among_blocks, true};
    while (walk.has_changed) {
        walk.has_changed = false;
        VEC_FOR_EACH (function, functions)
            VEC_FOR_EACH (instruction, &(*function)->code)
                follow(&walk, instruction);
    }
    Habits habits = {0};
    VEC_FOR_EACH (function, functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            note(&walk, &habits, instruction);
    free(walk.values);
    return habits;
}

bool ptx_repeats_work(const PtxModule *module, const PtxFunction *entry, bool among_blocks)
{
    PtxFunctions functions = ptx_reachable(module, entry);
    Habits habits = {.has_output = true};
    if (!plainly_repeats(&functions))
        habits = find_habits(module, &functions, among_blocks);
    free(functions.items);
    bool works_by_counters =
        habits.has_atomics && !habits.uses_same_place && (habits.draws || !habits.uses_same_data);
    return habits.has_output && !works_by_counters;
}
