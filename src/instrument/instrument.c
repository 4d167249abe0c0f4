/* instrument.c: the pass as a whole, and what each function does before its own first instruction.
 */
#include "instrument/rewriter.h"
#include "ptx/usage.h"

#include <stdlib.h>

/* The first poll comes early, so that a stopped kernel's remaining blocks leave quickly. */
enum { ROUNDS_BEFORE_FIRST_POLL = 64 };

static int by_value(const void *a, const void *b)
{
    int left = *(const int *)a, right = *(const int *)b;
    return (left > right) - (left < right);
}

static bool needs_line(const PtxFunction *function, const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    return access_address(instruction) || op == OP_CALL || op == OP_TRAP || op == OP_BAR ||
           op == OP_BARRIER || op == OP_MEMBAR || op == OP_FENCE || lanes_has_mask(instruction) ||
           control_closes_loop(function, instruction) || instruction == function->code.items;
}

/* Lines past the table's limit share its last entry. */
static void list_lines(Rewriter *r, const PtxFunctions *functions)
{
    Instrumented *out = r->out;
    VEC_PUSH(&out->lines, 0);
    VEC_FOR_EACH (function, functions)
        VEC_FOR_EACH (instruction, &(*function)->code)
            if (needs_line(*function, instruction) || marks_concern(r, instruction))
                VEC_PUSH(&out->lines, instruction->line);
    qsort(out->lines.items, out->lines.count, sizeof(int), by_value);

    size_t distinct = 1;
    for (size_t i = 1; i < out->lines.count && distinct <= CONTEXT_LINE_MASK; i++)
        if (out->lines.items[i] != out->lines.items[distinct - 1])
            out->lines.items[distinct++] = out->lines.items[i];
    out->shares_last_line =
        out->lines.items[distinct - 1] != out->lines.items[out->lines.count - 1];
    out->lines.count = distinct;
}

static bool names_several_extern_arrays(const PtxFunctions *functions)
{
    const PtxSymbol *first = NULL;
    VEC_FOR_EACH (function, functions) {
        VEC_FOR_EACH (instruction, &(*function)->code) {
            for (size_t i = 0; i < instruction->operand_count; i++) {
                const PtxSymbol *symbol = instruction->operands[i].symbol;
                if (!symbol || !symbol->is_extern || symbol->space != SPACE_SHARED)
                    continue;
                if (first && first != symbol)
                    return true;
                first = symbol;
            }
        }
    }
    return false;
}

static bool reads_call_result(const Rewriter *r, const PtxInstruction *instruction)
{
    const PtxInstruction *end = r->function->code.items + r->function->code.count;
    return instruction < end && instruction->op == OP_LD && instruction->space == SPACE_PARAM;
}

static void rewrite_instruction(Rewriter *r, const PtxInstruction *instruction)
{
    r->instruction = instruction;
    if (instruction->has_unused_bytes) /* the pragma would apply to the first added load */
        rewriter_replace(r, instruction->mask_pragma, "");
    visits_count(r);
    batch_begin(r);
    lanes_rewrite(r);
    marks_rewrite(r);
    control_rewrite(r);
    sync_rewrite(r);
    tiles_rewrite(r);
    warp_calls_rewrite(r);
    companion_note_store(r);
    if (access_address(instruction))
        access_protect(r);
    if (instruction->op == OP_CALL)
        calls_rewrite_call(r);
    calls_pass_origin(r);
    companion_update(r);
    indices_rewrite(r);
    rounding_rewrite(r);
    batch_end(r);
    if (!reads_call_result(r, instruction + 1)) {
        text_add(&r->after, text_string(&r->deferred));
        text_free(&r->deferred);
    }

    rewriter_insert(r, instruction->span.start, text_string(&r->before));
    if (r->after.length)
        rewriter_insert(r, instruction->span.end, rewriter_format(r, "\n\t%s", r->after.chars));
    text_free(&r->before);
    text_free(&r->after);
}

static void declare_registers(Rewriter *r, Text *code)
{
    emit(code, ".reg .b64 %%gridsh_a, %%gridsh_b, %%gridsh_c; .reg .pred %%gridsh_test;");
    emit(code, ".reg .b32 %%gridsh_context, %%gridsh_path, %%gridsh_rounds, %%gridsh_faults;");
    emit(code, ".reg .b32 %%gridsh_members;");
    VEC_FOR_EACH (local, &r->function->locals) {
        if (r->symbols[(*local)->id].has_companion) {
            const char *companion = companion_name(r, *local);
            emit(code, ".reg .b64 %s; mov.b64 %s, 0;", companion, companion);
        }
    }
    if (takes_hidden_params(r->function))
        emit(code, "ld.param.b32 %%gridsh_context, [gridsh_context_of_call];");
    if (r->has_loops)
        emit(code, "mov.u32 %%gridsh_rounds, %d; mov.u32 %%gridsh_faults, 0;",
             ROUNDS_BEFORE_FIRST_POLL);
}

static void emit_frame_address(Text *code)
{
    emit(code, ".local .align 4 .b8 gridsh_frame[4];");
    emit(code, "mov.u64 %%gridsh_a, gridsh_frame; cvta.local.u64 %%gridsh_a, %%gridsh_a;");
}

static void rewrite_function(Rewriter *r, const PtxFunction *function)
{
    r->function = function;
    r->has_loops = false;
    VEC_FOR_EACH (instruction, &function->code)
        r->has_loops |= control_closes_loop(function, instruction);
    VEC_FOR_EACH (local, &function->locals)
        r->out->frame_bytes += (*local)->space == SPACE_LOCAL ? (*local)->size : 0;
    if (r->request->mode == MODE_CHECK) {
        indices_survey(r);
        uses_survey(r);
        quiet_find(r);
    }

    Text prologue = {0};
    declare_registers(r, &prologue);
    rounding_begin_function(r, &prologue);
    marks_begin_function(r, &prologue);
    if (r->request->mode == MODE_CHECK)
        quiet_declare(r, &prologue);
    if (ptx_is_recursive(r->request->module, function)) {
        r->out->is_recursive = true;
        r->instruction = function->code.items;
        emit_frame_address(&prologue);
        call_runtime(&prologue, "", "gridsh_descend", "-dw", NULL, "%gridsh_a",
                     rewriter_context(r, &prologue, false));
    }
    rewriter_insert(r, function->code_start, prologue.chars);
    text_free(&prologue);
    /* An empty edit, which publish_addresses fills in if the kernel turns out to need it. */
    r->publications[function->index] = r->edits.count;
    rewriter_replace(r, (PtxSpan){function->code_start, function->code_start}, "");

    r->flow = ptx_flow(function);
    VEC_FOR_EACH (instruction, &function->code)
        rewrite_instruction(r, instruction);
    ptx_flow_free(&r->flow);
    free(r->fusions);
}

static bool declares(const PtxFunction *function, const PtxSymbol *symbol)
{
    VEC_FOR_EACH (local, &function->locals)
        if (*local == symbol)
            return true;
    return false;
}

/* Tells the runtime where the stack and each shared variable lie. A variable that is declared in a
 * function can be named only there; the kernel names the others. */
static void publish_addresses(Rewriter *r, const PtxFunctions *functions,
                              const PtxFunction *function)
{
    Text code = {0};
    if (function->is_entry) {
        emit_frame_address(&code);
        call_runtime(&code, "", "gridsh_publish", "-wd", NULL,
                     rewriter_format(r, "%d", ORIGIN_STACK), "%gridsh_a");
    }
    for (size_t i = 0; i < r->out->variables.count; i++) {
        const PtxSymbol *symbol = r->out->variables.items[i].symbol;
        const PtxFunction *home = r->request->entry;
        VEC_FOR_EACH (candidate, functions)
            if (symbol->space == SPACE_SHARED && declares(*candidate, symbol))
                home = *candidate;
        if (symbol->space != SPACE_SHARED || home != function)
            continue;
        emit(&code, "mov.u64 %%gridsh_a, %s; cvta.shared.u64 %%gridsh_a, %%gridsh_a;",
             symbol->name);
        call_runtime(&code, "", "gridsh_publish", "-wd", NULL,
                     rewriter_format(r, "%zu", ORIGIN_FIRST_PARAM + r->out->param_count + i),
                     "%gridsh_a");
    }
    r->edits.items[r->publications[function->index]].text =
        rewriter_format(r, "%s", text_string(&code));
    text_free(&code);
}

static bool is_device_wide(const PtxSymbol *symbol)
{
    return symbol->space == SPACE_GLOBAL || symbol->space == SPACE_CONST;
}

/* A pointer of unknown origin may lead to a variable that the kernel never names. */
static void list_variable_addresses(Rewriter *r)
{
    VEC_FOR_EACH (variable, &r->request->module->variables)
        if (is_device_wide(*variable))
            origin_of_operand(r, &(PtxOperand){.symbol = *variable});

    Text *ptx = &r->out->ptx;
    text_printf(ptx, "\n.visible .global .align 8 .u64 " VARIABLE_ADDRESSES "[%zu] = {",
                r->out->variables.count + 1);
    VEC_FOR_EACH (variable, &r->out->variables) {
        if (is_device_wide(variable->symbol))
            text_printf(ptx, "generic(%s), ", variable->symbol->name);
        else
            text_add(ptx, "0, ");
    }
    text_add(ptx, "0};\n");
}

static bool is_among(const PtxFunctions *functions, const PtxFunction *function)
{
    VEC_FOR_EACH (member, functions)
        if (*member == function)
            return true;
    return false;
}

/* A function that the kernel cannot reach would call others without their hidden parameters. */
static void drop_function(Rewriter *r, const PtxFunction *function)
{
    VEC_FOR_EACH (head, &function->heads) {
        bool is_definition = function->has_body && head->whole.start < function->body_start &&
                             function->body_start < head->whole.end;
        if (!function->address_taken)
            rewriter_replace(r, head->whole, "");
        else if (is_definition) /* a variable's value may still name it */
            rewriter_replace(r, (PtxSpan){function->body_start, head->whole.end}, "{ ret; }");
    }
}

void instrument(const InstrumentRequest *request, Instrumented *out)
{
    const PtxModule *module = request->module;
    Rewriter r = {.request = request, .out = out};
    r.symbols = memory_new(module->symbol_count, sizeof *r.symbols);
    r.publications = memory_new(module->functions.count, sizeof *r.publications);
    *out = (Instrumented){.param_count = request->entry->params.count};

    r.reachable = ptx_reachable(module, request->entry);
    VEC_FOR_EACH (function, &module->functions) {
        r.function = *function;
        if (is_among(&r.reachable, *function))
            origin_analyse(&r);
    }
    if (request->is_unoptimised)
        marks_analyse(&r, &r.reachable);
    list_lines(&r, &r.reachable);
    out->has_shared_aliases = names_several_extern_arrays(&r.reachable);
    tiles_survey(&r);
    target_rewrite(&r);
    if (request->max_registers &&
        (request->must_stay_resident || !request->entry->limits_registers))
        rewriter_insert(&r, request->entry->body_start,
                        rewriter_format(&r, ".maxnreg %d\n", request->max_registers));

    VEC_FOR_EACH (function, &module->functions) {
        if (!is_among(&r.reachable, *function)) {
            drop_function(&r, *function);
            continue;
        }
        calls_rewrite_heads(&r, *function);
        if ((*function)->code.count)
            rewrite_function(&r, *function);
    }
    VEC_FOR_EACH (function, &r.reachable)
        if ((*function)->code.count && (out->has_dynamic_origins || out->is_recursive))
            publish_addresses(&r, &r.reachable, *function);
    rewriter_apply_edits(&r);
    list_variable_addresses(&r);

    free(r.reachable.items);
    free(r.publications);
    free(r.symbols);
    free(r.edits.items);
    arena_free(&r.arena);
}

void instrumented_free(Instrumented *instrumented)
{
    text_free(&instrumented->ptx);
    free(instrumented->variables.items);
    free(instrumented->lines.items);
    free(instrumented->subscripts.items);
    free(instrumented->doubtful_copies.items);
    free(instrumented->blind_spots.items);
    free(instrumented->barrier_lines.items);
    free(instrumented->stretches.items);
    free(instrumented->marks.locals.items);
    *instrumented = (Instrumented){0};
}
