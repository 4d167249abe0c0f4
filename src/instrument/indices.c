/* indices.c: tests the inner indices of an access, such as the x of tile[y][x]. PTX has only their
 * sum, so each index passes through a marker (kernels/include/gridsh_index.h), and an access is
 * tested against the markers that its address was made from. An address that is not used is not
 * tested. */
#include "instrument/rewriter.h"

#include <inttypes.h>

enum { EXTENT_BITS = 28, ITEM_BITS = 20, MOST_MARKERS = 8, LONGEST_SEARCH = 128 };

typedef struct {
    const PtxInstruction *items[MOST_MARKERS];
    size_t count, visits;
} Markers;

static bool is_marker(const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    return instruction->op == OP_MAD && instruction->operand_count == 4 &&
           operands[1].kind == OPERAND_INTEGER && operands[1].value >> (EXTENT_BITS + ITEM_BITS) &&
           operands[2].kind == OPERAND_INTEGER && !operands[2].value;
}

/* The one instruction that sets a 64-bit register, or NULL. */
static const PtxInstruction *definition_of(const Rewriter *r, const PtxSymbol *symbol)
{
    const SymbolFacts *facts = symbol && symbol->size == 8 ? &r->symbols[symbol->id] : NULL;
    return facts && facts->writes == 1 ? facts->last_write : NULL;
}

static void search(const Rewriter *r, const PtxSymbol *symbol, Markers *found)
{
    const PtxInstruction *source = definition_of(r, symbol);
    if (!source || found->visits++ >= LONGEST_SEARCH)
        return;
    PtxOp op = source->op;
    if (is_marker(source)) {
        if (found->count < MOST_MARKERS)
            found->items[found->count++] = source;
    } else if (op == OP_ADD || op == OP_MOV || op == OP_CVTA || op == OP_SHL || op == OP_MUL ||
               op == OP_MAD) {
        for (size_t i = 1; i < source->operand_count; i++)
            search(r, source->operands[i].symbol, found);
    }
}

/* The leftmost subscript comes first. */
static Markers markers_of(const Rewriter *r, const PtxSymbol *address)
{
    Markers found = {0};
    if (r->has_markers)
        search(r, address, &found);
    return found;
}

void indices_survey(Rewriter *r)
{
    r->has_markers = false;
    VEC_FOR_EACH (instruction, &r->function->code) {
        r->has_markers |= is_marker(instruction);
        const PtxOperand *value = calls_value_passed(r, instruction);
        if (value && value->symbol)
            r->symbols[value->symbol->id].is_passed = true;
    }
}

bool indices_apply_to(const Rewriter *r, const PtxOperand *address)
{
    return markers_of(r, address->symbol).count;
}

/* The subscript's place in the kernel's list, to which it is added if it is new. */
static size_t place_of(Rewriter *r, const PtxInstruction *marker)
{
    uint64_t facts = marker->operands[1].value;
    Subscript wanted = {facts >> (EXTENT_BITS + ITEM_BITS), facts & ((1U << EXTENT_BITS) - 1),
                        facts >> EXTENT_BITS & ((1U << ITEM_BITS) - 1)};
    VEC_FOR_EACH (known, &r->out->subscripts)
        if (known->number == wanted.number && known->extent == wanted.extent &&
            known->item_bytes == wanted.item_bytes)
            return (size_t)(known - r->out->subscripts.items);
    VEC_PUSH(&r->out->subscripts, wanted);
    return r->out->subscripts.count - 1;
}

/* Such an index is no inner one, and the test of the whole variable says more about it. */
static bool spans_variable(const Rewriter *r, const Access *access, const Subscript *subscript)
{
    const VariableRegion *variable = origin_variable(r, access->origin);
    return variable && variable->size &&
           variable->size == subscript->extent * subscript->item_bytes;
}

/* A bad index of an access is reported in place of the access, which is skipped. */
void indices_emit_tests(Rewriter *r, const Access *access)
{
    Text *code = &r->before;
    Markers markers = markers_of(r, access->address->symbol);
    for (size_t i = 0; i < markers.count; i++) {
        const char *index = markers.items[i]->operands[0].symbol->name;
        size_t place = place_of(r, markers.items[i]);
        if (spans_variable(r, access, &r->out->subscripts.items[place]))
            continue;
        emit(code, "setp.lt.u64 %%gridsh_test, %s, %" PRIu64 ";", index,
             r->out->subscripts.items[place].extent);
        emit(code, "@%%gridsh_test bra gridsh_index%zu;", i);

        bool is_static = access_is_static(r, access);
        bounds_emit_place(r, access, is_static);
        const char *origin = is_static ? rewriter_format(r, "%" PRIu32, access->origin)
                                       : access_make_generic(r, access);
        call_runtime(code, "", is_static ? "gridsh_bad_index" : "gridsh_bad_index_via", "-ddddw",
                     NULL, origin, is_static ? "%gridsh_offset" : "%gridsh_address", index,
                     rewriter_format(r, "%" PRIu64, (uint64_t)place << 32 | access_word(r, access)),
                     rewriter_site(r, code));
        r->sites--; /* the access has one site, whether its index is good or bad */
        if (access->flags)
            access_emit_skip(r);
        else
            emit(code, "bra gridsh_done;");
        emit(code, "gridsh_index%zu:", i);
    }
}

/* A reference that goes to another function is tested before it leaves, since the markers stay
 * here. Nothing may come between a call's arguments, so the test follows the sum that gives the
 * address. */
static void test_reference(Rewriter *r, const PtxOperand *target)
{
    Text before = r->before;
    r->before = r->after;
    Access access = {.address = target, .space = SPACE_GENERIC, .size = 1, .alignment = 1};
    access.origin = origin_of_operand(r, target);
    bounds_open_scope(r);
    indices_emit_tests(r, &access);
    emit(&r->before, "gridsh_done: }");
    r->after = r->before;
    r->before = before;
}

void indices_rewrite(Rewriter *r)
{
    const PtxInstruction *instruction = r->instruction;
    const PtxOperand *target = instruction->operands;
    if (!r->has_markers || ptx_written_operands(instruction, &target) != 1 || !target->symbol)
        return;
    if (is_marker(instruction))
        rewriter_replace(r, instruction->span,
                         rewriter_format(r, "mov.b64 %s, %s;", target->symbol->name,
                                         rewriter_source(r, instruction->operands[3].span)));
    else if (r->symbols[target->symbol->id].is_passed && indices_apply_to(r, target))
        test_reference(r, target);
}
