/* padding.c: a copy of a whole struct also reads its padding, which nothing need have written.
 * PTX has no types, so a copy is known by its shape: loads of neighbouring bytes, whose values are
 * only stored again. A large struct is copied by a loop of such loads. */
#include "instrument/rewriter.h"

#include <stdlib.h>
#include <string.h>

/* Both are in instructions. */
enum { LONGEST_COPY = 512, DEEPEST_SUM = 4 };

static bool mentions(const PtxOperand *operand, const PtxSymbol *symbol)
{
    for (size_t i = 0; i < operand->count; i++)
        if (mentions(&operand->items[i], symbol))
            return true;
    return operand->symbol == symbol;
}

static bool is_only_stored(const PtxFunction *function, const PtxInstruction *load,
                           const PtxSymbol *value)
{
    /* It starts just after the load, where most values are used, and goes round. */
    const PtxInstruction *code = function->code.items;
    for (size_t step = 1; step < function->code.count; step++) {
        const PtxInstruction *instruction =
            &code[((size_t)(load - code) + step) % function->code.count];
        size_t uses = instruction->op == OP_ST ? 1 : instruction->operand_count;
        for (size_t i = 0; i < uses && i < instruction->operand_count; i++)
            if (mentions(&instruction->operands[i], value))
                return false;
    }
    return true;
}

static bool continues_copy(const PtxFunction *function, const PtxInstruction *load)
{
    const PtxInstruction *earlier = load;
    while (earlier > function->code.items && earlier[-1].line == load->line) {
        const PtxOperand *address = access_address(--earlier);
        if (address)
            return earlier->op == OP_LD &&
                   address->value + access_width(earlier) == load->operands[1].value;
    }
    return false;
}

static bool is_copying(const PtxFunction *function, const PtxInstruction *load)
{
    const PtxOperand *address = load->op == OP_LD ? access_address(load) : NULL;
    /* %SP leads to the thread's own variables, which may be read unwritten. */
    if (!address || !address->symbol || text_equal(address->symbol->name, "%SP"))
        return false;
    const PtxOperand *values;
    for (size_t i = ptx_written_operands(load, &values); i-- > 0;)
        if (values[i].symbol && !is_only_stored(function, load, values[i].symbol))
            return false;
    return true;
}

static bool has_constant(const PtxInstruction *instruction, PtxOp op)
{
    return instruction->op == op && instruction->operand_count == 3 &&
           instruction->operands[2].kind == OPERAND_INTEGER;
}

/* A copy's loads follow one another, with only the sums for their addresses between them. */
static bool may_be_in_copy(const PtxInstruction *instruction, const PtxInstruction *load)
{
    PtxOp op = instruction->op;
    bool is_sum = (op == OP_ADD || op == OP_SHL || op == OP_MUL) && instruction->operand_count == 3;
    return (is_sum || (op == OP_LD && access_address(instruction))) &&
           instruction->line == load->line && labs(instruction - load) < LONGEST_COPY;
}

/* The sum that gives `symbol` its value, among those from `first` up to `use`. */
static const PtxInstruction *sum_for(const PtxSymbol *symbol, const PtxInstruction *first,
                                     const PtxInstruction *use)
{
    while (symbol && use-- > first)
        if (use->op != OP_LD && use->operands[0].symbol == symbol)
            return use;
    return NULL;
}

/* The address of a load, less the constants that were added to its register. */
static PtxOperand root_address(const PtxInstruction *first, const PtxInstruction *load)
{
    PtxOperand address = *access_address(load);
    const PtxInstruction *sum = load;
    while ((sum = sum_for(address.symbol, first, sum)) && has_constant(sum, OP_ADD)) {
        address.symbol = sum->operands[1].symbol;
        address.value += sum->operands[2].value;
    }
    return address;
}

/* Newer compilers work out `array + index * size` afresh for each member. */
static bool hold_same_value(const PtxSymbol *a, const PtxSymbol *b, const PtxInstruction *first,
                            const PtxInstruction *end, int depth)
{
    if (a == b || !depth)
        return a == b;
    const PtxInstruction *left = sum_for(a, first, end), *right = sum_for(b, first, end);
    if (!left || !right || left->op != right->op)
        return false;
    for (size_t i = 1; i < 3; i++)
        if (left->operands[i].value != right->operands[i].value ||
            !hold_same_value(left->operands[i].symbol, right->operands[i].symbol, first, end,
                             depth - 1))
            return false;
    return true;
}

typedef struct {
    uint64_t offset;        /* of the load within `bytes` */
    uint64_t bytes, rounds; /* moved in one round of a loop; 1 round without a loop */
    const char *progress;   /* a loop's register for the bytes that it has moved */
} Copy;

/* The compiler's own loop is: address = start + progress; loads; stores; test of a counter. */
static void find_loop(const PtxFunction *function, const PtxInstruction *sum, Copy *copy)
{
    if (!sum || sum->op != OP_ADD || !sum->operands[2].symbol || sum->operands[2].symbol->size != 8)
        return;
    const PtxInstruction *end = function->code.items + function->code.count;
    const PtxInstruction *test = NULL, *next = sum;
    for (; next < end && next->op != OP_BRA; next++)
        test = has_constant(next, OP_SETP) ? next : test;
    if (next < end && test && next->guard == test->operands[0].symbol &&
        ptx_has_modifier(test, "lt") && control_closes_loop(function, next)) {
        copy->rounds = test->operands[2].value;
        copy->progress = sum->operands[2].symbol->name;
    }
}

static Copy copy_around(const PtxFunction *function, const PtxInstruction *load)
{
    const PtxInstruction *code = function->code.items, *first = load, *end = load;
    while (first > code && may_be_in_copy(first - 1, load))
        first--;
    while (end < code + function->code.count && may_be_in_copy(end, load))
        end++;
    PtxOperand own = root_address(first, load);
    int64_t low = 0, high = 0;
    for (const PtxInstruction *other = first; other < end; other++) {
        PtxOperand address = other->op == OP_LD ? root_address(first, other) : (PtxOperand){0};
        int64_t start = (int32_t)(address.value - own.value);
        if (address.symbol &&
            hold_same_value(address.symbol, own.symbol, first, end, DEEPEST_SUM)) {
            low = start < low ? start : low;
            high = start + access_width(other) > high ? start + access_width(other) : high;
        }
    }
    Copy copy = {.offset = (uint64_t)-low, .bytes = (uint64_t)(high - low), .rounds = 1};
    find_loop(function, sum_for(own.symbol, first, load), &copy);
    return copy;
}

bool instrument_may_copy_structs(const PtxModule *module)
{
    VEC_FOR_EACH (function, &module->functions) {
        VEC_FOR_EACH (load, &(*function)->code) {
            if (load->line && load->has_unused_bytes)
                return true;
            if (!load->line || !is_copying(*function, load))
                continue;
            Copy copy = copy_around(*function, load);
            if (copy.bytes * copy.rounds > ptx_type_size(load->types[0]))
                return true;
        }
    }
    return false;
}

const char *padding_layout(const Rewriter *r, uint64_t bytes)
{
    VEC_FOR_EACH (layout, &r->request->layouts)
        if (bytes && strlen(*layout) == bytes)
            return *layout;
    return NULL;
}

static const char *layout_of(const Rewriter *r, const Copy *copy)
{
    uint64_t bytes;
    return __builtin_mul_overflow(copy->bytes, copy->rounds, &bytes) ? NULL
                                                                     : padding_layout(r, bytes);
}

/* A load that ends in padding needs only its data written, and one with a hole is excused. */
static unsigned for_layout(unsigned word, const char *layout)
{
    unsigned size = word & ACCESS_SIZE_MASK, data = 0;
    while (data < size && layout[data] == 'x')
        data++;
    if (!data || memchr(layout + data, 'x', size - data))
        return word | ACCESS_PADDING;
    return data < size ? (word - size + data) | ACCESS_ENDS_IN_PADDING : word;
}

static void note_doubt(Rewriter *r)
{
    if (r->instruction->line)
        VEC_PUSH(&r->out->doubtful_copies, r->instruction->line);
}

const char *padding_leave_out(Rewriter *r, unsigned word)
{
    const PtxInstruction *load = r->instruction;
    bool is_masked = load->has_unused_bytes && load->op == OP_LD && load->operands[1].symbol;
    if (r->request->mode != MODE_CHECK || !(is_masked || is_copying(r->function, load)))
        return rewriter_format(r, "%u", word);
    Copy copy = r->request->layouts.count ? copy_around(r->function, load) : (Copy){0};
    const char *layout = layout_of(r, &copy);
    if (!layout) {
        /* Then a lone byte straight after a member is the only sign of padding. */
        bool is_trailing_byte = access_width(load) == 1 && continues_copy(r->function, load);
        if (is_masked || is_trailing_byte)
            note_doubt(r);
        return rewriter_format(r, "%u", is_trailing_byte ? word | ACCESS_PADDING : word);
    }
    word &= ~(unsigned)ACCESS_PADDING;
    for (uint64_t moved = 0; moved < copy.bytes * copy.rounds; moved += copy.bytes)
        if (memchr(layout + moved + copy.offset, '?', word & ACCESS_SIZE_MASK))
            note_doubt(r);

    emit(&r->before, ".reg .b32 %%gridsh_access; mov.u32 %%gridsh_access, %u;",
         for_layout(word, layout + copy.offset));
    for (uint64_t moved = copy.bytes; moved < copy.bytes * copy.rounds; moved += copy.bytes) {
        unsigned later = for_layout(word, layout + moved + copy.offset);
        if (later != for_layout(word, layout + moved - copy.bytes + copy.offset))
            emit(&r->before,
                 "setp.ge.u64 %%gridsh_test, %s, %u; "
                 "selp.b32 %%gridsh_access, %u, %%gridsh_access, %%gridsh_test;",
                 copy.progress, (unsigned)moved, later);
    }
    return "%gridsh_access";
}
