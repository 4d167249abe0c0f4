/* propagate.c: has steps read a copied value from its source, and moves whatever follows from
 * constants alone into the setup. Addresses in shared memory, and most of what the guard adds to
 * them, are then worked out once for a launch. liveness.c drops the moves that are left over. */
#include "device/emulator/lower/lower.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned writes;  /* in the whole program */
    unsigned version; /* rises with each write that is passed */
    /* Within `stretch`, a run of steps between two joins, the slot holds a copy of version
     * `source_version` of `source`. */
    Slot source;
    unsigned source_version;
    size_t stretch;
} Fact;

#define EVERY_STRETCH SIZE_MAX

typedef struct {
    Lowering *lowering;
    Fact *facts; /* by slot, with room for one new constant for each step */
    size_t stretch;
    size_t *known; /* a hash table of 1 + the index of each step of the setup */
    size_t known_size;
} Propagation;

static Slot source_of(const Propagation *p, Slot slot)
{
    const Fact *fact = &p->facts[slot];
    bool is_in_force = fact->stretch == p->stretch || fact->stretch == EVERY_STRETCH;
    bool holds =
        fact->source && is_in_force && p->facts[fact->source].version == fact->source_version;
    return holds ? fact->source : slot;
}

static bool is_same_computation(const Step *a, const Step *b)
{
    return a->run == b->run && a->inner == b->inner && a->immediate == b->immediate &&
           memcmp(a->in, b->in, sizeof a->in) == 0;
}

static size_t *entry_for(const Propagation *p, const Step *step)
{
    uint64_t hash = (uintptr_t)step->run;
    for (int i = 0; i < STEP_INPUTS; i++)
        hash = (hash ^ step->in[i]) * UINT64_C(0x100000001b3);
    const Step *setup = p->lowering->program->setup.items;
    size_t *entry = &p->known[hash % p->known_size];
    while (*entry && !is_same_computation(&setup[*entry - 1], step))
        entry = entry + 1 < p->known + p->known_size ? entry + 1 : p->known;
    return entry;
}

/* The constant that holds the step's result, or NO_SLOT if that is not one. */
static Slot constant_result(Propagation *p, const Step *step)
{
    Lowering *l = p->lowering;
    SlotInfo constant = {l->slots.items[step->out[0]].kind, .is_constant = true,
                         .is_uniform = true};
    for (int i = 0; i < STEP_INPUTS; i++) {
        const SlotInfo *input = &l->slots.items[step->in[i]];
        if (step->in[i] != NO_SLOT && (!input->is_constant || input->is_per_block))
            return NO_SLOT;
        constant.is_uniform &= step->in[i] == NO_SLOT || input->is_uniform;
    }

    size_t *entry = entry_for(p, step);
    if (!*entry) {
        Step hoisted = *step;
        hoisted.out[0] = (Slot)l->slots.count;
        VEC_PUSH(&l->slots, constant);
        VEC_PUSH(&l->program->setup, hoisted);
        *entry = l->program->setup.count;
    }
    return l->program->setup.items[*entry - 1].out[0];
}

static void note_writes(Propagation *p, const Step *step)
{
    for (int i = 0; i < STEP_OUTPUTS; i++) {
        p->facts[step->out[i]].version++;
        p->facts[step->out[i]].source = NO_SLOT;
    }
    if (step->role != ROLE_MOVE || step->in[0] == step->out[0])
        return;
    const SlotInfo *slots = p->lowering->slots.items;
    Fact *fact = &p->facts[step->out[0]];
    bool lasts =
        fact->writes == 1 && !slots[step->out[0]].is_pinned && slots[step->in[0]].is_constant;
    fact->source = step->in[0];
    fact->source_version = p->facts[step->in[0]].version;
    fact->stretch = lasts ? EVERY_STRETCH : p->stretch;
}

static void rewrite(Propagation *p, Step *step)
{
    const Lowering *l = p->lowering;
    for (int i = 0; i < STEP_INPUTS; i++)
        step->in[i] = source_of(p, step->in[i]);
    if (step->role == ROLE_ACCESS && l->slots.items[step->in[0]].is_uniform)
        step->addresses |= ADDRESSES_ALIKE;

    Slot constant = step->role == ROLE_COMPUTE ? constant_result(p, step) : NO_SLOT;
    if (constant) {
        int line = step->line;
        *step = move_step(l, step->out[0], constant);
        step->line = line;
    }
    note_writes(p, step);
}

void lower_propagate(Lowering *l)
{
    size_t count = l->program->steps.count;
    Propagation p = {.lowering = l, .known_size = 2 * count + 1};
    p.facts = memory_new(l->slots.count + count, sizeof *p.facts);
    p.known = memory_new(p.known_size, sizeof *p.known);
    VEC_FOR_EACH (step, &l->program->steps)
        for (int i = 0; i < STEP_OUTPUTS; i++)
            p.facts[step->out[i]].writes++;

    bool *is_join = lower_join_marks(l);
    for (size_t i = 0; i < count; i++) {
        p.stretch += is_join[i];
        rewrite(&p, &l->program->steps.items[i]);
    }
    free(is_join);
    free(p.known);
    free(p.facts);
}
