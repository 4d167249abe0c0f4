/* companion.c: where a register may point into one region or another, a second register follows it
 * and holds its origin. */
#include "instrument/rewriter.h"

#include <inttypes.h>

const char *companion_name(Rewriter *r, const PtxSymbol *symbol)
{
    return rewriter_format(r, "%%gridsh_origin%zu", symbol->id);
}

static const char *fixed_value(Rewriter *r, Text *code, Origin origin, const char *scratch)
{
    const VariableRegion *variable = origin_variable(r, origin);
    if (!variable || variable->symbol->space != SPACE_LOCAL)
        return rewriter_format(r, "%" PRIu32, origin);
    emit(code, "mov.u64 %s, %s;", scratch, variable->symbol->name);
    emit(code, "shl.b64 %s, %s, 32;", scratch, scratch);
    emit(code, "add.u64 %s, %s, %" PRIu64 ";", scratch, scratch, variable->offset << 32 | origin);
    return scratch;
}

const char *companion_value(Rewriter *r, Text *code, const PtxOperand *operand, const char *scratch)
{
    Origin origin = origin_of_operand(r, operand);
    return origin == ORIGIN_DYNAMIC ? companion_name(r, operand->symbol)
                                    : fixed_value(r, code, origin, scratch);
}

/* Emits code for the rules of evaluate() in origin.c. Returns the operand that holds the origin. */
static const char *combine(Rewriter *r, Rule rule)
{
    Text *code = &r->before;
    const char *a = companion_value(r, code, rule.a, "%gridsh_a");
    const char *b = companion_value(r, code, rule.b, "%gridsh_b");
    if (rule.kind == RULE_SELECT) {
        emit(code, "selp.b64 %%gridsh_a, %s, %s, %s;", a, b,
             rewriter_source(r, r->instruction->operands[3].span));
        return "%gridsh_a";
    }
    if (rule.kind != RULE_MIX && origin_of_operand(r, rule.b) == ORIGIN_UNKNOWN)
        return a;
    if (rule.kind == RULE_ADD && origin_of_operand(r, rule.a) == ORIGIN_UNKNOWN)
        return b;

    emit(code, "mov.b64 %%gridsh_a, %s; mov.b64 %%gridsh_b, %s;", a, b);
    if (rule.kind == RULE_MIX) {
        emit(code, "or.b64 %%gridsh_a, %%gridsh_a, %%gridsh_b;");
        emit(code, "min.u64 %%gridsh_a, %%gridsh_a, %d;", ORIGIN_MIXED);
        return "%gridsh_a";
    }
    bool adds = rule.kind == RULE_ADD;
    emit(code, "setp.eq.u64 %%gridsh_test, %%gridsh_a, %s;", adds ? "0" : "%gridsh_b");
    emit(code, "selp.b64 %%gridsh_c, %s, %d, %%gridsh_test;", adds ? "%gridsh_b" : "0",
         ORIGIN_MIXED);
    emit(code, "setp.eq.u64 %%gridsh_test, %%gridsh_b, 0;");
    emit(code, "selp.b64 %%gridsh_a, %%gridsh_a, %%gridsh_c, %%gridsh_test;");
    return "%gridsh_a";
}

/* A parameter or a result comes with its origin. Any other value's is looked up by address. */
static void update_loaded(Rewriter *r, const PtxOperand *target)
{
    const PtxSymbol *from = r->instruction->operands[1].symbol;
    const char *companion = companion_name(r, target->symbol), *guard = rewriter_guard(r, false);
    const SymbolFacts *facts = from ? &r->symbols[from->id] : &(SymbolFacts){0};
    if (facts->param_number && takes_hidden_params(r->function) && is_wide_scalar(from)) {
        emit(&r->after, "%sld.param.b64 %s, [gridsh_origin_of_param%zu];", guard, companion,
             facts->param_number - 1);
    } else if (facts->is_widened_result) {
        emit(&r->after, "%sld.param.b64 %s, [%s+8];", guard, companion, from->name);
    } else {
        Text *code = r->instruction->space == SPACE_PARAM ? &r->deferred : &r->after;
        call_runtime(code, guard, "gridsh_origin_of", "dd", companion, target->symbol->name);
    }
}

void companion_update(Rewriter *r)
{
    const PtxOperand *targets;
    size_t count = ptx_written_operands(r->instruction, &targets);
    for (size_t i = 0; i < count; i++) {
        if (!targets[i].symbol || !r->symbols[targets[i].symbol->id].has_companion)
            continue;
        Rule rule = origin_rule(r, r->instruction);
        if (rule.kind == RULE_LOADED) {
            update_loaded(r, &targets[i]);
            continue;
        }
        const char *value = rule.kind == RULE_FIXED
                                ? fixed_value(r, &r->before, rule.fixed, "%gridsh_a")
                                : combine(r, rule);
        emit(&r->before, "%smov.b64 %s, %s;", rewriter_guard(r, false),
             companion_name(r, targets[i].symbol), value);
    }
}

void companion_note_store(Rewriter *r)
{
    const PtxInstruction *store = r->instruction;
    if (r->request->mode != MODE_CHECK || store->op != OP_ST || !access_address(store) ||
        store->operand_count != 2)
        return;
    const PtxOperand *value = &store->operands[1];
    if (!value->symbol || value->symbol->kind != SYMBOL_REGISTER || value->symbol->size != 8)
        return;
    Origin origin = origin_of_operand(r, value);
    bool is_known = origin == ORIGIN_DYNAMIC ? r->symbols[value->symbol->id].has_companion
                                             : origin >= ORIGIN_FIRST_PARAM;
    const VariableRegion *variable = origin_variable(r, origin);
    if (is_known && !(variable && variable->symbol->space == SPACE_LOCAL))
        call_runtime(&r->before, rewriter_guard(r, false), "gridsh_store_pointer", "-ddw", NULL,
                     companion_value(r, &r->before, value, "%gridsh_a"), value->symbol->name,
                     rewriter_context(r, &r->before, false));
}
