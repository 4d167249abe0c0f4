/* rounding.c: spells out which products are fused into sums. The assembler decides that within
 * basic blocks, which the added code splits, so left to itself it would round an instrumented
 * kernel's floats in other places than the raw kernel's. */
#include "instrument/rewriter.h"

#include <string.h>

/* Half types have no registers of their own. */
static const char *register_type(PtxType type)
{
    if (type == TYPE_F32 || type == TYPE_F64)
        return ptx_type_name(type);
    return ptx_type_size(type) == 2 ? "b16" : "b32";
}

static const char *factor_name(Rewriter *r, size_t product, size_t operand)
{
    return rewriter_format(r, "%%gridsh_factor%zu_%zu", product, operand);
}

void rounding_begin_function(Rewriter *r, Text *prologue)
{
    r->fusions = ptx_fusions(r->request->module, r->function, r->request->is_unoptimised);
    for (size_t i = 0; i < r->function->code.count; i++) {
        const PtxInstruction *instruction = &r->function->code.items[i];
        if (r->fusions[i].is_fused && instruction->op == OP_MUL)
            emit(prologue, ".reg .%s %s, %s;", register_type(instruction->types[0]),
                 factor_name(r, i, 1), factor_name(r, i, 2));
    }
}

static const char *operand_text(Rewriter *r, const PtxInstruction *instruction, size_t operand)
{
    return rewriter_source(r, instruction->operands[operand].span);
}

/* The instruction's guard, `opcode` rounding to nearest, its modifiers and its destination. */
static const char *head(Rewriter *r, const PtxInstruction *instruction, const char *opcode)
{
    const char *guard = instruction->guard_negated ? "@!" : "@";
    return rewriter_format(r, "%s%s %s.rn%s %s", instruction->guard ? guard : "",
                           instruction->guard ? instruction->guard->name : "", opcode,
                           strchr(instruction->spelling, '.'), operand_text(r, instruction, 0));
}

static void emit_product(Rewriter *r, Text *code, const PtxInstruction *mul, size_t position)
{
    for (size_t i = 1; i <= 2 && r->fusions[position].is_fused; i++)
        emit(code, "mov.%s %s, %s;", register_type(mul->types[0]), factor_name(r, position, i),
             operand_text(r, mul, i));
    emit(code, "%s, %s, %s;", head(r, mul, "mul"), operand_text(r, mul, 1),
         operand_text(r, mul, 2));
}

static const char *emit_negation(Text *code, PtxType type, const char *name, const char *value)
{
    emit(code, ".reg .%s %s; neg.%s %s, %s;", register_type(type), name, ptx_type_name(type), name,
         value);
    return name;
}

static void emit_sum(Rewriter *r, Text *code, const PtxInstruction *sum, PtxFusion fusion)
{
    const char *factor = factor_name(r, fusion.product, 2);
    const char *addend = operand_text(r, sum, fusion.addend);
    emit(code, "{");
    if (fusion.negates_product)
        factor = emit_negation(code, sum->types[0], "%gridsh_factor", factor);
    if (fusion.negates_addend)
        addend = emit_negation(code, sum->types[0], "%gridsh_addend", addend);
    emit(code, "%s, %s, %s, %s; }", head(r, sum, "fma"), factor_name(r, fusion.product, 1), factor,
         addend);
}

static bool is_respelled(const Rewriter *r, const PtxInstruction *instruction)
{
    return r->fusions[instruction - r->function->code.items].is_fused ||
           (instruction->op == OP_MUL && ptx_may_fuse(instruction));
}

const char *rounding_source(Rewriter *r, const PtxInstruction *instruction)
{
    if (!is_respelled(r, instruction))
        return rewriter_source(r, instruction->span);
    size_t position = (size_t)(instruction - r->function->code.items);
    Text code = {0};
    if (instruction->op == OP_MUL)
        emit_product(r, &code, instruction, position);
    else
        emit_sum(r, &code, instruction, r->fusions[position]);
    const char *source = rewriter_format(r, "%s", text_string(&code));
    text_free(&code);
    return source;
}

void rounding_rewrite(Rewriter *r)
{
    if (is_respelled(r, r->instruction))
        rewriter_replace(r, r->instruction->span, rounding_source(r, r->instruction));
}
