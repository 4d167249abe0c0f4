/* control.c: the rewriting of loops, traps and the grid's indices. */
#include "instrument/rewriter.h"
#include "ptx/expand.h"
#include "ptx/flow.h"
#include "ptx/texture.h"

#include <stdlib.h>
#include <string.h>

/* A stop has to be noticed before the display's watchdog fires. Under check a round can take a
 * millisecond, as when every thread of the card races for one element. */
enum { ROUNDS_BETWEEN_POLLS = 1024, CHECKED_ROUNDS_BETWEEN_POLLS = 64 };

static void poll_for_stop(Rewriter *r)
{
    call_runtime(&r->before, "", "gridsh_poll", "-w", NULL, rewriter_context(r, &r->before, false));
}

/* Every loop has a branch that goes back. */
static void poll_in_loop(Rewriter *r)
{
    Text *code = &r->before;
    emit(code, "{ .reg .pred %%gridsh_test; sub.u32 %%gridsh_rounds, %%gridsh_rounds, 1;");
    emit(code, "setp.ne.u32 %%gridsh_test, %%gridsh_rounds, 0; @%%gridsh_test bra gridsh_polled;");
    poll_for_stop(r);
    emit(code, "mov.u32 %%gridsh_rounds, %d; gridsh_polled: }",
         r->request->mode == MODE_CHECK ? CHECKED_ROUNDS_BETWEEN_POLLS : ROUNDS_BETWEEN_POLLS);
}

bool control_closes_loop(const PtxFunction *function, const PtxInstruction *instruction)
{
    const PtxSymbol *target = ptx_branch_target(instruction);
    bool is_table_jump = text_starts_with(instruction->spelling, "brx");
    return is_table_jump || (target && function->code.items + target->position <= instruction);
}

/* A large grid is launched in waves, but blockIdx and gridDim must describe the whole grid. */
static void restore_grid_register(Rewriter *r, const PtxOperand *operand)
{
    bool is_index = text_starts_with(operand->name, "%ctaid.");
    if (!is_index && !text_starts_with(operand->name, "%nctaid."))
        return;
    size_t axis = (size_t)(operand->name[strlen(operand->name) - 1] - 'x');
    if (axis > 2)
        return;
    size_t field = (is_index ? offsetof(RuntimeWave, first_block) : offsetof(RuntimeWave, grid)) +
                   axis * sizeof(unsigned);
    Text *code = &r->before;
    emit(code, "{ .reg .b32 %%gridsh_real, %%gridsh_wave, %%gridsh_whole;");
    emit(code,
         r->function->is_entry ? "ld.param.u32 %%gridsh_wave, [gridsh_launch+%zu];"
                               : "ld.global.u32 %%gridsh_wave, [gridsh_state+%zu];",
         field);
    if (is_index)
        emit(code,
             "mov.u32 %%gridsh_real, %s; add.u32 %%gridsh_whole, %%gridsh_wave, %%gridsh_real;",
             operand->name);
    rewriter_replace(r, operand->span, is_index ? "%gridsh_whole" : "%gridsh_wave");
    emit(&r->after, "}");
}

/* Cooperative groups keep their barriers for tiles of several warps in reserved shared memory. */
static void note_reserved_shared(Rewriter *r, const PtxOperand *operand)
{
    if (!text_starts_with(operand->name, "%reserved_smem_offset"))
        return;
    r->out->uses_reserved_shared = true;
    const PtxSymbol *offset = r->instruction->operands[0].symbol;
    if (r->request->mode == MODE_CHECK && offset && offset->size == sizeof(uint32_t)) {
        emit(&r->after, "cvt.u64.u32 %%gridsh_a, %s;", offset->name);
        call_runtime(&r->after, "", "gridsh_publish", "-wd", NULL,
                     rewriter_format(r, "%d", ORIGIN_TRUSTED), "%gridsh_a");
    }
}

/* 1 + the position of the address through which it reaches memory unseen, or 0. */
static size_t unseen_address(const PtxInstruction *instruction)
{
    bool is_access = instruction->op == OP_LD || instruction->op == OP_ST ||
                     instruction->op == OP_RED || instruction->op == OP_ATOM;
    if (instruction->op != OP_OTHER &&
        !(is_access && instruction->space != SPACE_PARAM && !access_address(instruction)))
        return 0;
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == OPERAND_ADDRESS)
            return i + 1;
    return 0;
}

bool control_is_blind_spot(const PtxInstruction *instruction)
{
    return unseen_address(instruction);
}

static void note_blind_spot(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    size_t address = unseen_address(instruction);
    bool may_write = address == 1 || text_starts_with(instruction->spelling, "mbarrier");
    if (address)
        VEC_PUSH(&r->out->blind_spots, (BlindSpot){instruction, may_write});
}

/* grid_group::sync traps unless a cooperative launch has given it the address of a barrier. */
static bool is_trap_of_grid_sync(const Rewriter *r)
{
    const PtxModule *module = r->request->module;
    return strstr(module->text, PTX_GRID_BARRIER) && ptx_is_grid_trap(module, r->instruction);
}

static void report_trap(Rewriter *r)
{
    const char *after = r->request->module->text + r->instruction->span.end;
    bool is_of_texture = text_starts_with(after, PTX_TEXTURE_FAULT_MARKER);
    int kind = is_of_texture             ? FINDING_BAD_TEXTURE
               : is_trap_of_grid_sync(r) ? FINDING_GRID_SYNC
                                         : FINDING_TRAP;
    call_runtime(&r->before, rewriter_guard(r, false), "gridsh_trap", "-wwd", NULL,
                 rewriter_format(r, "%d", kind), rewriter_context(r, &r->before, false),
                 is_of_texture ? PTX_TEXTURE_FAULT : "0");
    rewriter_replace(r, rewriter_opcode_span(r), "exit");
}

void control_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    if (control_closes_loop(r->function, instruction))
        poll_in_loop(r);
    if (instruction->op == OP_NANOSLEEP) /* it can last as long as thousands of rounds */
        poll_for_stop(r);
    if (instruction->op == OP_TRAP)
        report_trap(r);
    if (instruction->operand_count == 2 && instruction->operands[1].kind == OPERAND_SPECIAL) {
        restore_grid_register(r, &instruction->operands[1]);
        note_reserved_shared(r, &instruction->operands[1]);
    }
    note_blind_spot(r);
}
