/* ptx.c: small questions about a parsed module. */
#include "ptx/ptx.h"

#include "base/text.h"

#include <stdlib.h>

void ptx_free(PtxModule *module)
{
    if (!module)
        return;
    VEC_FOR_EACH (function, &module->functions) {
        free((*function)->results.items);
        free((*function)->params.items);
        free((*function)->locals.items);
        free((*function)->code.items);
        free((*function)->heads.items);
    }
    free(module->functions.items);
    free(module->variables.items);
    free(module->files.items);
    free(module->debug_sections.items);
    free(module->locations.items);
    arena_free(&module->arena);
    free(module);
}

const char *ptx_source_path(const PtxModule *module, const PtxFunction *function)
{
    VEC_FOR_EACH (file, &module->files)
        if (file->number == function->file)
            return file->path;
    return NULL;
}

PtxFunction *ptx_find_function(const PtxModule *module, const char *name)
{
    VEC_FOR_EACH (function, &module->functions)
        if (text_equal((*function)->symbol->name, name))
            return *function;
    return NULL;
}

bool ptx_has_modifier(const PtxInstruction *instruction, const char *word)
{
    for (size_t i = 0; i < instruction->modifier_count; i++)
        if (text_equal(instruction->modifiers[i], word))
            return true;
    return false;
}

PtxCall ptx_call(const PtxInstruction *instruction)
{
    PtxCall call = {0};
    const PtxOperand *operands = instruction->operands;
    size_t next = 0, count = instruction->operand_count;
    if (next < count && operands[next].kind == OPERAND_LIST)
        call.results = operands[next++];
    if (next < count)
        call.target = operands[next++];
    if (next < count && operands[next].kind == OPERAND_LIST)
        call.arguments = operands[next];
    if (call.target.symbol)
        call.callee = call.target.symbol->function;
    return call;
}

size_t ptx_written_operands(const PtxInstruction *instruction, const PtxOperand **first)
{
    PtxOp op = instruction->op;
    bool is_plain_barrier =
        (op == OP_BAR || op == OP_BARRIER) && !ptx_has_modifier(instruction, "red");
    if (!instruction->operand_count || op == OP_BRA || op == OP_CALL || op == OP_NANOSLEEP ||
        is_plain_barrier || instruction->operands[0].kind == OPERAND_ADDRESS)
        return 0;
    const PtxOperand *target = &instruction->operands[0];
    *first = target->count ? target->items : target;
    return target->count ? target->count : 1;
}
