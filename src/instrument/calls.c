/* calls.c: a device function gets hidden parameters after its own: the context of its call, and the
 * origin of each 64-bit argument. A 64-bit result is widened to carry its origin back. */
#include "instrument/rewriter.h"

bool is_wide_scalar(const PtxSymbol *param)
{
    return param->space == SPACE_PARAM && param->size == 8 && !param->is_array;
}

static bool has_wide_result(const PtxFunction *function)
{
    return function->results.count == 1 && is_wide_scalar(function->results.items[0]);
}

static bool only_computes(const PtxFunction *function)
{
    VEC_FOR_EACH (instruction, &function->code) {
        PtxOp op = instruction->op;
        if (access_address(instruction) || op == OP_CALL || op == OP_BRA || op == OP_TRAP ||
            op == OP_BAR || op == OP_BARRIER || op == OP_NANOSLEEP || op == OP_SHFL)
            return false;
    }
    return !has_wide_result(function);
}

/* A function that may be called through a pointer has to keep its signature. */
bool takes_hidden_params(const PtxFunction *function)
{
    return function && function->has_body && !function->is_entry && !function->address_taken &&
           !only_computes(function);
}

static bool returns_origin(const PtxFunction *function)
{
    return takes_hidden_params(function) && has_wide_result(function);
}

/* `list` is the span of "(...)", or is empty where there is no list yet. */
static void extend_list(Rewriter *r, PtxSpan list, size_t count, const char *more)
{
    if (list.start == list.end)
        rewriter_insert(r, list.end, rewriter_format(r, "(%s)", more));
    else
        rewriter_insert(r, list.end - 1, rewriter_format(r, "%s%s", count ? ", " : "", more));
}

static const char *hidden_params(Rewriter *r, const PtxFunction *function)
{
    if (function->is_entry)
        return rewriter_format(r, ".param .align 8 .b8 gridsh_launch[%zu]",
                               sizeof(RuntimeWave) +
                                   function->params.count * sizeof(RuntimeFastRegion));
    const char *params = ".param .b32 gridsh_context_of_call";
    for (size_t i = 0; i < function->params.count; i++)
        if (is_wide_scalar(function->params.items[i]))
            params = rewriter_format(r, "%s, .param .b64 gridsh_origin_of_param%zu", params, i);
    return params;
}

void calls_rewrite_heads(Rewriter *r, const PtxFunction *function)
{
    if (!function->is_entry && !takes_hidden_params(function))
        return;
    VEC_FOR_EACH (head, &function->heads) {
        extend_list(r, head->params, function->params.count, hidden_params(r, function));
        if (returns_origin(function))
            rewriter_replace(r, head->results,
                             rewriter_format(r, " (.param .align 8 .b8 %s[16])",
                                             function->results.items[0]->name));
    }
}

/* Whether `param` is an argument of the next call, and the callee takes origins. */
static bool is_passed_with_origin(const Rewriter *r, const PtxInstruction *store,
                                  const PtxSymbol *param)
{
    const PtxInstruction *end = r->function->code.items + r->function->code.count;
    while (store < end && store->op != OP_CALL)
        store++;
    if (store == end)
        return false;
    PtxCall call = ptx_call(store);
    for (size_t i = 0; i < call.arguments.count; i++)
        if (call.arguments.items[i].symbol == param)
            return takes_hidden_params(call.callee);
    return false;
}

const PtxOperand *calls_value_passed(const Rewriter *r, const PtxInstruction *instruction)
{
    if (instruction->op != OP_ST || instruction->space != SPACE_PARAM ||
        instruction->operand_count != 2)
        return NULL;
    const PtxSymbol *param = instruction->operands[0].symbol;
    if (!param || !is_wide_scalar(param) || instruction->operands[0].value)
        return NULL;
    bool is_result = has_wide_result(r->function) && param == r->function->results.items[0];
    bool is_passed =
        is_result ? returns_origin(r->function) : is_passed_with_origin(r, instruction, param);
    return is_passed ? &instruction->operands[1] : NULL;
}

/* Stores a result's origin. An argument is only noted, since its position is known at the call. */
void calls_pass_origin(Rewriter *r)
{
    const PtxOperand *value = calls_value_passed(r, r->instruction);
    if (!value)
        return;
    const PtxSymbol *param = r->instruction->operands[0].symbol;
    r->symbols[param->id].value_passed = value;
    if (r->function->results.count && param == r->function->results.items[0]) {
        const char *origin = companion_value(r, &r->before, value, "%gridsh_a");
        emit(&r->after, "%sst.param.b64 [%s+8], %s;", rewriter_guard(r, false), param->name,
             origin);
    }
}

static void widen_result(Rewriter *r, const PtxSymbol *result)
{
    r->symbols[result->id].is_widened_result = true;
    rewriter_replace(r, result->span,
                     rewriter_format(r, ".param .align 8 .b8 %s[16];", result->name));
}

static void pass_hidden(Rewriter *r, const PtxCall *call, bool passes_origins)
{
    Text *code = &r->before;
    const char *context = rewriter_context(r, code, true), *names = "gridsh_context_out";
    emit(code, "{ .param .b32 gridsh_context_out; st.param.b32 [gridsh_context_out], %s;", context);
    for (size_t i = 0;
         passes_origins && i < call->arguments.count && i < call->callee->params.count; i++) {
        if (!is_wide_scalar(call->callee->params.items[i]))
            continue;
        const PtxSymbol *param = call->arguments.items[i].symbol;
        const char *origin = companion_value(
            r, code, param ? r->symbols[param->id].value_passed : NULL, "%gridsh_a");
        emit(code, ".param .b64 gridsh_origin_out%zu; st.param.b64 [gridsh_origin_out%zu], %s;", i,
             i, origin);
        names = rewriter_format(r, "%s, gridsh_origin_out%zu", names, i);
    }
    emit(&r->after, "}");

    if (call->arguments.kind == OPERAND_LIST)
        extend_list(r, call->arguments.span, call->arguments.count, names);
    else
        rewriter_insert(r, call->target.span.end, rewriter_format(r, ", (%s)", names));
}

void calls_rewrite_call(Rewriter *r)
{
    PtxCall call = ptx_call(r->instruction);
    if (!call.callee)
        return;
    const char *name = call.callee->symbol->name;
    r->out->allocates |= text_equal(name, "malloc");
    r->out->prints |= text_equal(name, "vprintf") && r->request->mode == MODE_GUARD;
    if (text_equal(name, "__assertfail")) {
        rewriter_replace(r, call.target.span, "gridsh_assert_failed");
        pass_hidden(r, &call, false);
    } else if (text_equal(name, "vprintf") && r->request->mode != MODE_GUARD) {
        rewriter_replace(r, call.target.span, "gridsh_print_nothing");
    } else if (takes_hidden_params(call.callee)) {
        pass_hidden(r, &call, true);
        if (returns_origin(call.callee) && call.results.count == 1 && call.results.items[0].symbol)
            widen_result(r, call.results.items[0].symbol);
    }
}
