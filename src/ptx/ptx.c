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
