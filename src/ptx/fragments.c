#include "ptx/fragments.h"

#include "base/text.h"

#include <string.h>

enum { LANES = 32, LINES_OF_A_PATCH = 8, LANES_OF_A_LINE = 4 };

#define AS_ELEMENT_INFO(id, spelling, bytes) [ELEMENT_##id] = {spelling, bytes},
static const struct {
    const char *name;
    unsigned bytes;
} elements[] = {PTX_ELEMENTS(AS_ELEMENT_INFO)};

/* The factors that each instruction has in a shape. */
static const struct Shape {
    const char *name;
    unsigned m, n, k;
    const char *of_wmma, *of_mma;
} shapes[] = {
    {"m16n16k16", 16, 16, 16, "f16 bf16 s8 u8", ""},
    {"m32n8k16", 32, 8, 16, "f16 bf16 s8 u8", ""},
    {"m8n32k16", 8, 32, 16, "f16 bf16 s8 u8", ""},
    {"m16n16k8", 16, 16, 8, "tf32", ""},
    {"m8n8k4", 8, 8, 4, "f64", "f64"},
    {"m16n8k4", 16, 8, 4, "", "tf32"},
    {"m16n8k8", 16, 8, 8, "", "f16 bf16 tf32"},
    {"m16n8k16", 16, 8, 16, "", "f16 bf16 s8 u8"},
    {"m8n8k16", 8, 8, 16, "", "s8 u8"},
    {"m16n8k32", 16, 8, 32, "", "s8 u8"},
};

/* What an instruction's words say. */
typedef struct {
    bool is_wmma;
    const struct Shape *shape;
    PtxElement types[4];
    size_t type_count;
} Words;

/* The parser does not know tf32 as a type, so the order of the types is read from the spelling. */
static Words read_words(const PtxInstruction *instruction)
{
    Words words = {.is_wmma = text_starts_with(instruction->spelling, "wmma.")};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (ptx_has_modifier(instruction, shapes[i].name))
            words.shape = &shapes[i];
    for (const char *dot = instruction->spelling; (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ".");
        for (PtxElement type = ELEMENT_NONE + 1; type < COUNT_OF(elements); type++)
            if (strlen(elements[type].name) == length &&
                text_starts_with(dot + 1, elements[type].name) &&
                words.type_count < COUNT_OF(words.types))
                words.types[words.type_count++] = type;
    }
    return words;
}

static PtxElement usual_sum_of(PtxElement factor)
{
    if (factor == ELEMENT_S8 || factor == ELEMENT_U8)
        return ELEMENT_S32;
    return factor == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
}

static bool adds_up(PtxElement factor, PtxElement sum)
{
    return sum == usual_sum_of(factor) || (sum == ELEMENT_F16 && factor == ELEMENT_F16);
}

static bool has_factor(const Words *words, PtxElement type)
{
    return text_is_one_of(elements[type].name,
                          words->is_wmma ? words->shape->of_wmma : words->shape->of_mma);
}

static bool has_sum(const Words *words, PtxElement type)
{
    for (PtxElement factor = ELEMENT_NONE + 1; factor < COUNT_OF(elements); factor++)
        if (has_factor(words, factor) && adds_up(factor, type))
            return true;
    return false;
}

/* A product of 8 rows and 32 columns is done as its transpose, in which `a` and `b` swap roles. */
static void lay_out(PtxFragment *fragment, const struct Shape *shape, char matrix)
{
    bool is_transposed = shape->n == 32;
    fragment->run = matrix == 'c' ? 2 : ptx_fragment_packing(fragment);
    fragment->is_by_columns = matrix == 'b' || (matrix == 'c' && is_transposed);
    unsigned lines = fragment->is_by_columns ? fragment->columns : fragment->rows;
    if (lines == LINES_OF_A_PATCH)
        fragment->patches = "ll";
    else if (lines == 4 * LINES_OF_A_PATCH)
        fragment->patches = fragment->count / fragment->run == 4 ? "aa" : "ala";
    else
        fragment->patches = matrix == 'b' && fragment->bytes > 1 ? "la" : "al";
}

/* `matrix` is 'a', 'b' or 'c'. */
static bool describe(const Words *words, char matrix, PtxElement type, const PtxOperand *list,
                     PtxFragment *out)
{
    const struct Shape *shape = words->shape;
    if (!shape || !type || !(matrix == 'c' ? has_sum(words, type) : has_factor(words, type)))
        return false;
    *out = (PtxFragment){type, elements[type].bytes, matrix == 'b' ? shape->k : shape->m,
                         matrix == 'a' ? shape->k : shape->n, .registers = list->items};
    out->count = out->rows * out->columns / LANES;
    lay_out(out, shape, matrix);
    bool has_repeats = words->is_wmma && type == ELEMENT_F16 && matrix != 'c';
    return list->kind == OPERAND_LIST &&
           list->count == (has_repeats ? MOST_FRAGMENT_REGISTERS : ptx_fragment_registers(out));
}

bool ptx_product(const PtxInstruction *instruction, PtxProduct *out)
{
    if (instruction->op != OP_OTHER || instruction->operand_count != 4 ||
        !(text_starts_with(instruction->spelling, "wmma.mma.") ||
          text_starts_with(instruction->spelling, "mma.sync.")))
        return false;
    Words words = read_words(instruction);
    PtxElement *types = words.types;
    if (words.is_wmma && words.type_count == 2) {
        types[3] = types[1];
        types[1] = types[2] = ELEMENT_F16;
    }
    const PtxOperand *operands = instruction->operands;
    bool has_like_factors =
        types[1] == types[2] || (elements[types[1]].bytes == 1 && elements[types[2]].bytes == 1);
    return has_like_factors && adds_up(types[1], types[0]) && adds_up(types[1], types[3]) &&
           describe(&words, 'c', types[0], &operands[0], &out->d) &&
           describe(&words, 'a', types[1], &operands[1], &out->a) &&
           describe(&words, 'b', types[2], &operands[2], &out->b) &&
           describe(&words, 'c', types[3], &operands[3], &out->c);
}

bool ptx_tile_access(const PtxInstruction *instruction, PtxTileAccess *out)
{
    bool is_store = text_starts_with(instruction->spelling, "wmma.store.");
    if ((!is_store && !text_starts_with(instruction->spelling, "wmma.load.")) ||
        instruction->operand_count < 2 || instruction->operand_count > 3)
        return false;
    const PtxOperand *operands = instruction->operands;
    *out = (PtxTileAccess){.is_store = is_store,
                           .is_column_major = ptx_has_modifier(instruction, "col"),
                           .address = &operands[!is_store],
                           .stride = instruction->operand_count > 2 ? &operands[2] : NULL};
    Words words = read_words(instruction);
    char matrix = ptx_has_modifier(instruction, "b") ? 'b' : 'c';
    if (ptx_has_modifier(instruction, "a"))
        matrix = 'a';
    return out->address->kind == OPERAND_ADDRESS &&
           describe(&words, matrix, words.types[0], &operands[is_store], &out->fragment);
}

PtxPlace ptx_fragment_place(const PtxFragment *fragment, PtxHolder holder)
{
    unsigned run = fragment->run, across = LINES_OF_A_PATCH, lengthwise = LANES_OF_A_LINE * run;
    unsigned line = holder.lane / LANES_OF_A_LINE;
    unsigned position = holder.lane % LANES_OF_A_LINE * run + holder.index % run;
    const char *move = fragment->patches;
    for (unsigned patch = holder.index / run; patch; patch /= 2, move++) {
        unsigned *step = *move == 'a' ? &across : &lengthwise;
        *(*move == 'a' ? &line : &position) += patch % 2 * *step;
        *step *= 2;
    }
    return fragment->is_by_columns ? (PtxPlace){position, line} : (PtxPlace){line, position};
}

PtxHolder ptx_fragment_holder(const PtxFragment *fragment, PtxPlace place)
{
    unsigned line = fragment->is_by_columns ? place.column : place.row;
    unsigned position = fragment->is_by_columns ? place.row : place.column;
    PtxHolder holder = {
        line % LINES_OF_A_PATCH * LANES_OF_A_LINE + position / fragment->run % LANES_OF_A_LINE, 0};
    for (; holder.index + 1 < fragment->count; holder.index++) {
        PtxPlace held = ptx_fragment_place(fragment, holder);
        if (held.row == place.row && held.column == place.column)
            break;
    }
    return holder;
}

PtxType ptx_element_type(PtxElement element)
{
    return element == ELEMENT_TF32 ? TYPE_F32 : ptx_type_named(elements[element].name);
}
