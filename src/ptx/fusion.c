/* fusion.c: the rule of CUDA 13.0's assembler, as read from its code for sm_80 and sm_90.
 * It fuses only where that may save the multiplication, so everything that uses the product must be
 * a sum that can take it. tests/support/conformance/subjects/fusion.lua has a form for each clause.
 *
 * A run is code with no way in or out but at its ends. A stretch is a part of a run that the
 * assembler keeps in one basic block. */
#include "ptx/fusion.h"

#include "base/text.h"
#include "ptx/flow.h"
#include "ptx/usage.h"

#include <math.h>
#include <stdlib.h>

/* An instruction's result, if it is a product. */
typedef struct {
    size_t run, stretch;
    size_t sums;
    bool is_doubling;
    bool travels;   /* it may be fused outside its stretch */
    bool is_needed; /* rounded, so no more sums will fuse it */
} Product;

/* What a register or an operand holds. */
typedef struct {
    Product *product;
    bool is_negated;
    bool is_constant; /* a literal, a kernel's argument or a __constant__ variable */
    bool is_literal;
    double number; /* of a literal; NaN if it was not worked out */
} Value;

typedef struct {
    size_t writes;
    size_t run;      /* of the latest write that was passed; runs count from 1 */
    bool is_carried; /* it is read where more than one write may have set it */
    Value value;
} Register;

typedef struct {
    size_t position;
    Value terms[2];
} Sum;

/* A register that holds a product when its run ends. */
typedef struct {
    const Register *holder;
    Product *product;
} Leftover;

typedef struct {
    const PtxFunction *function;
    bool is_unoptimised, is_recursive;
    Register *registers; /* by symbol id */
    Product *products;   /* by instruction */
    VEC(Sum) sums;
    VEC(Leftover) leftovers;
    size_t run, stretch;
} Survey;

bool ptx_may_fuse(const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    if ((op != OP_MUL && op != OP_ADD && op != OP_SUB) || instruction->operand_count != 3 ||
        ptx_type_class(instruction->types[0]) != CLASS_FLOAT)
        return false;
    for (size_t i = 0; i < instruction->modifier_count; i++)
        if (!text_is_one_of(instruction->modifiers[i], "ftz sat"))
            return false;
    return true;
}

/* Whether the assembler's code for the instruction has a branch or a call in it. */
static bool ends_stretch(const Survey *s, const PtxInstruction *instruction)
{
    PtxOp op = instruction->op;
    PtxType type = instruction->types[0];
    if (op == OP_CALL) /* the optimiser inlines most of them */
        return !s->is_unoptimised || s->is_recursive;
    if (op == OP_LD || op == OP_ST || op == OP_ATOM || op == OP_RED || op == OP_BAR)
        return instruction->guard;
    if (op == OP_RSQRT)
        return type == TYPE_F64 && !ptx_has_modifier(instruction, "ftz");
    if (op != OP_DIV && op != OP_REM && op != OP_RCP && op != OP_SQRT)
        return op == OP_MEMBAR || op == OP_FENCE;
    if (ptx_type_class(type) == CLASS_FLOAT)
        return !ptx_has_modifier(instruction, "approx") && !ptx_has_modifier(instruction, "full");
    return (op == OP_DIV && ptx_type_class(type) == CLASS_SIGNED) || ptx_type_size(type) == 8;
}

static Value literal(double number)
{
    return (Value){.is_constant = true, .is_literal = true, .number = number};
}

static Value read_register(Survey *s, const PtxSymbol *symbol)
{
    Register *source = &s->registers[symbol->id];
    if (source->run == s->run || (source->run && source->writes == 1))
        return source->value;
    source->is_carried = true;
    return (Value){0};
}

static Value read_value(Survey *s, const PtxOperand *operand)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } written = {operand->value};
    if (operand->kind == OPERAND_F32 || operand->kind == OPERAND_F64)
        return literal(operand->kind == OPERAND_F32 ? written.f32 : written.f64);
    if (operand->kind == OPERAND_INTEGER)
        return literal(NAN);
    return operand->symbol ? read_register(s, operand->symbol) : (Value){0};
}

static void need(Value value)
{
    if (value.product)
        value.product->is_needed = true;
}

static void need_operand(Survey *s, const PtxOperand *operand)
{
    need(read_value(s, operand));
    for (size_t i = 0; i < operand->count; i++)
        need_operand(s, &operand->items[i]);
}

static const PtxInstruction *mul_of(const Survey *s, const Product *product)
{
    return &s->function->code.items[product - s->products];
}

/* The value as `user` takes it, which can be as a product only if both do the same arithmetic. */
static Value taken_by(const Survey *s, Value value, const PtxInstruction *user)
{
    if (!value.product)
        return value;
    const PtxInstruction *mul = mul_of(s, value.product);
    bool flushes = ptx_has_modifier(user, "ftz");
    bool flushes_alike =
        flushes == ptx_has_modifier(mul, "ftz") || (user->op == OP_NEG && !flushes);
    if (user->types[0] == mul->types[0] && flushes_alike)
        return value;
    need(value);
    return (Value){0};
}

static Value negated(Value value)
{
    value.is_negated = !value.is_negated;
    value.number = -value.number;
    return value;
}

static Value note_product(Survey *s, const PtxInstruction *mul)
{
    Value factors[] = {read_value(s, &mul->operands[1]), read_value(s, &mul->operands[2])};
    if (factors[0].is_literal && factors[1].is_literal)
        return literal(NAN);
    bool is_doubling = false;
    for (size_t i = 0; i < 2; i++) {
        if (factors[i].is_literal && fabs(factors[i].number) == 1) {
            Value other = taken_by(s, factors[1 - i], mul);
            return factors[i].number < 0 ? negated(other) : other;
        }
        is_doubling |= factors[i].is_literal && factors[i].number == 2;
    }
    need(factors[0]);
    need(factors[1]);

    /* A constant needs no register, so keeping the factors costs no more than keeping the product.
     * The emulator does not keep them across a recursive call. */
    Product *product = &s->products[mul - s->function->code.items];
    *product = (Product){.run = s->run, .stretch = s->stretch, .is_doubling = is_doubling};
    product->travels = (factors[0].is_constant || factors[1].is_constant) && !s->is_recursive;
    return (Value){.product = product};
}

static bool reaches(const Survey *s, const Product *product, const PtxInstruction *sum)
{
    /* The optimiser fuses an add itself. It leaves a sub to the assembler, with x + x for 2 * x. */
    if (s->is_unoptimised && sum->op == OP_SUB && product->is_doubling)
        return false;
    if (s->is_unoptimised && !s->is_recursive && sum->op == OP_ADD && product->run == s->run)
        return true;
    return product->travels || product->stretch == s->stretch;
}

static void note_sum(Survey *s, const PtxInstruction *instruction)
{
    Sum sum = {.position = (size_t)(instruction - s->function->code.items)};
    for (size_t i = 0; i < 2; i++) {
        sum.terms[i] = taken_by(s, read_value(s, &instruction->operands[i + 1]), instruction);
        Product *product = sum.terms[i].product;
        if (product) {
            product->sums++;
            product->is_needed |= !reaches(s, product, instruction);
        }
    }
    if (sum.terms[0].product == sum.terms[1].product)
        need(sum.terms[0]);
    else
        VEC_PUSH(&s->sums, sum);
}

static bool loads_constant(const Survey *s, const PtxInstruction *instruction)
{
    if (instruction->op != OP_LD || instruction->operand_count != 2)
        return false;
    const PtxSymbol *base = instruction->operands[1].symbol;
    if (instruction->space == SPACE_PARAM && s->function->is_entry)
        VEC_FOR_EACH (param, &s->function->params)
            if (*param == base)
                return true;
    return instruction->space == SPACE_CONST && base && base->kind == SYMBOL_VARIABLE;
}

/* Notes what the instruction reads, and returns what it writes. */
static Value evaluate(Survey *s, const PtxInstruction *instruction, bool writes)
{
    const PtxOperand *operands = instruction->operands;
    if (ptx_may_fuse(instruction) && instruction->op != OP_MUL) {
        note_sum(s, instruction);
        return (Value){0};
    }
    if (!instruction->guard && writes && !operands[0].count) {
        bool has_one_source = instruction->operand_count == 2 && !operands[1].count;
        if (ptx_may_fuse(instruction) && !ptx_has_modifier(instruction, "sat"))
            return note_product(s, instruction);
        if (has_one_source && instruction->op == OP_MOV)
            return read_value(s, &operands[1]);
        if (has_one_source && instruction->op == OP_NEG)
            return negated(taken_by(s, read_value(s, &operands[1]), instruction));
    }
    for (size_t i = writes; i < instruction->operand_count; i++)
        need_operand(s, &operands[i]);
    return (Value){.is_constant = !instruction->guard && loads_constant(s, instruction)};
}

static void note_leftover(Survey *s, const Register *holder)
{
    if (holder->value.product)
        VEC_PUSH(&s->leftovers, (Leftover){holder, holder->value.product});
}

static void survey_instruction(Survey *s, const PtxInstruction *instruction)
{
    const PtxOperand *targets;
    size_t count = ptx_written_operands(instruction, &targets);
    Value value = evaluate(s, instruction, count > 0);
    for (size_t i = 0; i < count; i++) {
        if (!targets[i].symbol)
            continue;
        if (instruction->guard) /* some lanes keep the old value */
            need_operand(s, &targets[i]);
        Register *target = &s->registers[targets[i].symbol->id];
        if (target->run != s->run)
            note_leftover(s, target);
        target->run = s->run;
        target->value = value;
    }
    s->stretch += ends_stretch(s, instruction);
}

static void count_writes(Survey *s)
{
    VEC_FOR_EACH (instruction, &s->function->code) {
        const PtxOperand *targets;
        for (size_t i = ptx_written_operands(instruction, &targets); i-- > 0;)
            if (targets[i].symbol)
                s->registers[targets[i].symbol->id].writes++;
    }
}

static void survey_code(Survey *s)
{
    PtxFlow flow = ptx_flow(s->function);
    bool *continues = ptx_continuations(s->function, &flow);
    VEC_FOR_EACH (block, &flow.order) {
        s->run += !continues[*block];
        s->stretch += !continues[*block];
        for (size_t i = flow.blocks.items[*block].first; i < flow.blocks.items[*block].end; i++)
            survey_instruction(s, &s->function->code.items[i]);
    }
    free(continues);
    ptx_flow_free(&flow);

    VEC_FOR_EACH (local, &s->function->locals)
        note_leftover(s, &s->registers[(*local)->id]);
    VEC_FOR_EACH (leftover, &s->leftovers)
        leftover->product->is_needed |= leftover->holder->is_carried;
}

/* Of two products, a sum takes the one with fewer uses, or else the first. The other is rounded,
 * and so is lost to later sums, although earlier ones keep it. */
static void choose(const Survey *s, size_t most_uses, PtxFusion *fusions)
{
    VEC_FOR_EACH (sum, &s->sums) {
        size_t uses[2];
        for (size_t i = 0; i < 2; i++) {
            const Product *product = sum->terms[i].product;
            uses[i] = product && !product->is_needed ? product->sums : SIZE_MAX;
        }
        size_t chosen = uses[1] < uses[0];
        if (fusions[sum->position].is_fused || uses[chosen] > most_uses)
            continue;
        bool subtracts = s->function->code.items[sum->position].op == OP_SUB;
        size_t product = (size_t)(sum->terms[chosen].product - s->products);
        fusions[product].is_fused = true;
        fusions[sum->position] = (PtxFusion){
            .is_fused = true,
            .product = product,
            .addend = 2 - chosen,
            .negates_product = sum->terms[chosen].is_negated != (subtracts && chosen == 1),
            .negates_addend = subtracts && chosen == 0,
        };
        need(sum->terms[1 - chosen]);
    }
}

static bool has_loose_product(const PtxFunction *function)
{
    VEC_FOR_EACH (instruction, &function->code)
        if (instruction->op == OP_MUL && ptx_may_fuse(instruction))
            return true;
    return false;
}

PtxFusion *ptx_fusions(const PtxModule *module, const PtxFunction *function, bool is_unoptimised)
{
    PtxFusion *fusions = memory_new(function->code.count, sizeof *fusions);
    if (!has_loose_product(function))
        return fusions;
    Survey s = {.function = function,
                .is_unoptimised = is_unoptimised || module->target.is_for_debugging,
                .is_recursive = ptx_is_recursive(module, function)};
    s.registers = memory_new(module->symbol_count, sizeof *s.registers);
    s.products = memory_new(function->code.count, sizeof *s.products);
    count_writes(&s);
    survey_code(&s);
    choose(&s, 1, fusions);
    choose(&s, s.sums.count, fusions);

    free(s.leftovers.items);
    free(s.sums.items);
    free(s.products);
    free(s.registers);
    return fusions;
}
