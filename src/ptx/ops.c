#include "ptx/ops.h"

#include "base/memory.h"
#include "base/text.h"

#define AS_SPELLING(id, spelling) [OP_##id] = (spelling),
static const char *const op_names[] = {[OP_OTHER] = "", PTX_OPS(AS_SPELLING)};

#define AS_TYPE_INFO(id, spelling, bytes, class) [TYPE_##id] = {spelling, bytes, CLASS_##class},
static const struct {
    const char *name;
    unsigned size;
    PtxClass class;
} types[] = {[TYPE_NONE] = {"", 0, CLASS_BITS}, PTX_TYPES(AS_TYPE_INFO)};

static const char *const space_names[] = {
    [SPACE_GENERIC] = "generic", [SPACE_GLOBAL] = "global", [SPACE_SHARED] = "shared",
    [SPACE_LOCAL] = "local",     [SPACE_CONST] = "const",   [SPACE_PARAM] = "param",
};

PtxOp ptx_op_named(const char *word)
{
    for (PtxOp op = OP_OTHER + 1; op < COUNT_OF(op_names); op++)
        if (text_equal(word, op_names[op]))
            return op;
    return OP_OTHER;
}

PtxType ptx_type_named(const char *word)
{
    for (PtxType type = TYPE_NONE + 1; type < COUNT_OF(types); type++)
        if (text_equal(word, types[type].name))
            return type;
    return TYPE_NONE;
}

PtxSpace ptx_space_named(const char *word)
{
    if (text_equal(word, "shared::cta"))
        return SPACE_SHARED;
    if (text_is_one_of(word, "param::entry param::func"))
        return SPACE_PARAM;
    for (PtxSpace space = SPACE_GENERIC + 1; space < COUNT_OF(space_names); space++)
        if (text_equal(word, space_names[space]))
            return space;
    return SPACE_GENERIC;
}

const char *ptx_op_name(PtxOp op)
{
    return op_names[op];
}

const char *ptx_type_name(PtxType type)
{
    return types[type].name;
}

const char *ptx_space_name(PtxSpace space)
{
    return space_names[space];
}

unsigned ptx_type_size(PtxType type)
{
    return types[type].size;
}

PtxClass ptx_type_class(PtxType type)
{
    return types[type].class;
}
