#include "ptx/direction.h"

#include "base/text.h"

#include <stdlib.h>

enum { AXES = 2, WIDEST_ACCESS = 16, FAR = 1 << 20 };

/* How much a value changes from one thread to the next: FAR if that is large or not constant. */
typedef int64_t Slope;

typedef struct {
    Slope *slopes;     /* by symbol id */
    const char *index; /* "%tid.x" */
} Walk;

static Slope slope_of(const Walk *walk, const PtxOperand *operand)
{
    if (operand->kind == OPERAND_SPECIAL)
        return text_equal(operand->name, walk->index);
    return operand->symbol ? walk->slopes[operand->symbol->id] : 0;
}

static Slope clamped(Slope slope)
{
    return llabs(slope) >= FAR / 2 ? FAR : slope;
}

static Slope scaled(Slope slope, int64_t factor)
{
    return slope && (factor >= FAR || factor <= -FAR) ? FAR : clamped(slope * factor);
}

static Slope of_product(const Walk *walk, const PtxOperand *a, const PtxOperand *b)
{
    if (b->kind == OPERAND_INTEGER)
        return scaled(slope_of(walk, a), (int64_t)b->value);
    return slope_of(walk, a) || slope_of(walk, b) ? FAR : 0;
}

static Slope of_result(const Walk *walk, const PtxInstruction *instruction)
{
    const PtxOperand *in = instruction->operands + 1;
    size_t inputs = instruction->operand_count - 1;
    PtxOp op = instruction->op;
    if (inputs == 1 && (op == OP_MOV || op == OP_CVT || op == OP_CVTA))
        return slope_of(walk, in);
    if (inputs == 2 && op == OP_ADD)
        return clamped(slope_of(walk, &in[0]) + slope_of(walk, &in[1]));
    if (inputs == 2 && op == OP_MUL)
        return of_product(walk, &in[0], &in[1]);
    if (inputs == 3 && op == OP_MAD)
        return clamped(of_product(walk, &in[0], &in[1]) + slope_of(walk, &in[2]));
    if (inputs == 2 && op == OP_SHL && in[1].kind == OPERAND_INTEGER && in[1].value < 32)
        return scaled(slope_of(walk, in), INT64_C(1) << in[1].value);
    if (inputs == 2 && op == OP_SUB && !slope_of(walk, &in[1]))
        return slope_of(walk, in);
    for (size_t i = 0; i < inputs; i++)
        if (slope_of(walk, &in[i]))
            return FAR;
    return 0;
}

static void count_access(const Walk walks[AXES], const PtxOperand *address, unsigned counts[AXES])
{
    for (int axis = 0; axis < AXES; axis++) {
        Slope along = llabs(slope_of(&walks[axis], address));
        Slope across = llabs(slope_of(&walks[1 - axis], address));
        counts[axis] += along > 0 && along <= WIDEST_ACCESS && across > WIDEST_ACCESS;
    }
}

PtxDirections ptx_directions(const PtxModule *module, const PtxFunction *entry)
{
    Walk walks[AXES] = {{memory_new(module->symbol_count, sizeof(Slope)), "%tid.x"},
                        {memory_new(module->symbol_count, sizeof(Slope)), "%tid.y"}};
    PtxDirections directions = {0};
    VEC_FOR_EACH (instruction, &entry->code) {
        if (instruction->operand_count < 2)
            continue;
        directions.loads_any |= instruction->op == OP_LD && instruction->space != SPACE_PARAM;
        const PtxOperand *first = &instruction->operands[0];
        if (instruction->op == OP_LD && instruction->space == SPACE_GLOBAL)
            count_access(walks, &instruction->operands[1], directions.loads);
        if (instruction->op == OP_ST && instruction->space == SPACE_GLOBAL)
            count_access(walks, first, directions.stores);
        for (int axis = 0; axis < AXES && first->kind == OPERAND_SYMBOL; axis++)
            walks[axis].slopes[first->symbol->id] = of_result(&walks[axis], instruction);
    }
    free(walks[0].slopes);
    free(walks[1].slopes);
    return directions;
}
