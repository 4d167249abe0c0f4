/* observe.c: the steps and tables that an observed program has beside the usual ones. */
#include "device/emulator/lower/lower.h"
#include "device/emulator/observer.h"

uint32_t lower_site(const Lowering *l)
{
    return l->observation->first_sites[l->function->index] +
           (uint32_t)(l->instruction - l->function->code.items);
}

bool lower_keeps_registers(const Lowering *l)
{
    return l->observation && l->observation->is_reported;
}

void lower_report(Lowering *l, bool is_after)
{
    PtxOp op = l->instruction->op;
    bool is_due = op == OP_CALL || is_after == (op != OP_BRA);
    if (!is_due || !lower_keeps_registers(l) || !l->observation->is_reported[lower_site(l)])
        return;
    Step *step = lower_emit(l, step_report);
    step->site = lower_site(l);
    step->variant = is_after;
}

static void note_shared(const Lowering *l, const PtxSymbol *symbol)
{
    if (symbol->space == SPACE_SHARED && l->symbols[symbol->id].first_use)
        l->program->places[symbol->id] =
            window_address(REGION_SHARED) | l->symbols[symbol->id].offset;
}

void lower_note_variables(const Lowering *l)
{
    if (!l->program->places)
        return;
    uint64_t frame = window_address(REGION_LOCAL) | (l->program->local_bytes - l->frame_bytes);
    VEC_FOR_EACH (symbol, &l->function->locals) {
        note_shared(l, *symbol);
        if ((*symbol)->space == SPACE_LOCAL && !l->is_recursive)
            l->program->places[(*symbol)->id] = frame + l->symbols[(*symbol)->id].offset;
    }
    VEC_FOR_EACH (symbol, &l->module->variables)
        note_shared(l, *symbol);
}
