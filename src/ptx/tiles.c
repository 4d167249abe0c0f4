/* tiles.c: each expansion is a scope with registers of its own, whose names start with %tile_. It
 * works in those, and touches the instruction's own registers only by moves. */
#include "ptx/tiles.h"

#include "base/text.h"
#include "ptx/fragments.h"
#include "ptx/splice.h"

#include <inttypes.h>
#include <stdlib.h>

/* What CUDA asks of a wmma tile's address, and of the distance between its rows. */
enum { TILE_ALIGNMENT = 32, STRIDE_ALIGNMENT = 16 };

typedef struct {
    const PtxModule *module;
    PtxExpansion how;
    Arena arena;
    const PtxInstruction *instruction;
    Text code;
} Expander;

static void emit(Expander *e, const char *format, ...) PRINTF_LIKE(2);
static void emit(Expander *e, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vprintf(&e->code, format, args);
    va_end(args);
    text_add(&e->code, "\n\t");
}

static const char *source_of(Expander *e, const PtxOperand *operand)
{
    PtxSpan span = operand->span;
    return arena_string(&e->arena, e->module->text + span.start, span.end - span.start);
}

static PtxSpace space_of(const Expander *e, const PtxOperand *address)
{
    const PtxSymbol *base = address->symbol;
    return base && base->kind == SYMBOL_VARIABLE ? base->space : e->instruction->space;
}

/* Sets a 64-bit register. */
static void take_address(Expander *e, const char *name, const PtxOperand *address)
{
    const PtxSymbol *base = address->symbol;
    bool is_narrow = base && base->kind == SYMBOL_REGISTER && base->size == sizeof(uint32_t);
    emit(e, ".reg .b64 %s;", name);
    emit(e, "%s %s, %s;", is_narrow ? "cvt.u64.u32" : "mov.u64", name, base ? base->name : "0");
    if (address->value)
        emit(e, "add.s64 %s, %s, %" PRId64 ";", name, name, (int64_t)address->value);
}

static void meet(Expander *e, PtxWarpCall call)
{
    emit(e, ".reg .b32 %%tile_all; mov.b32 %%tile_all, -1; bar.warp.sync %%tile_all;");
    if (e->how.is_for_instrumenting)
        emit(e, "gridsh.warp_call %%tile_all, %d;", call);
}

/* In a patch, a lane has the line %tile_line, and is number %tile_seat of the four in that line. */
static void begin_warp_work(Expander *e, PtxWarpCall call)
{
    meet(e, call);
    emit(e, ".reg .b32 %%tile_lane, %%tile_line, %%tile_seat, %%tile_t, %%tile_u, %%tile_from;");
    emit(e, ".reg .pred %%tile_p; .reg .b16 %%tile_half<4>; .reg .b8 %%tile_byte<4>;");
    emit(e, ".reg .b32 %%tile_word<%d>; .reg .b64 %%tile_wide<2>;", MOST_FRAGMENT_REGISTERS);
    emit(e, "mov.u32 %%tile_lane, %%laneid;");
    emit(e, "shr.u32 %%tile_line, %%tile_lane, 2; and.b32 %%tile_seat, %%tile_lane, 3;");
}

static void test_bit(Expander *e, const char *value, unsigned bit)
{
    emit(e, "and.b32 %%tile_t, %s, %u; setp.ne.u32 %%tile_p, %%tile_t, 0;", value, bit);
}

/* Transposes patches of 8 x 8 halves, which lie in the first `count` words. */
static void transpose_words(Expander *e, unsigned count)
{
    test_bit(e, "%tile_line", 1);
    emit(e, "shr.u32 %%tile_from, %%tile_line, 1;");
    emit(e, "mad.lo.u32 %%tile_from, %%tile_seat, 8, %%tile_from;");
    emit(e, "add.u32 %%tile_u, %%tile_from, 4;");
    for (unsigned i = 0; i < count; i++) {
        for (int half = 0; half < 2; half++) {
            emit(e, "shfl.sync.idx.b32 %%tile_t, %%tile_word%u, %s, 31, -1;", i,
                 half ? "%tile_u" : "%tile_from");
            emit(e, "mov.b32 {%%tile_half2, %%tile_half3}, %%tile_t;");
            emit(e, "selp.b16 %%tile_half%d, %%tile_half3, %%tile_half2, %%tile_p;", half);
        }
        emit(e, "mov.b32 %%tile_word%u, {%%tile_half0, %%tile_half1};", i);
    }
}

static void give_results(Expander *e, const PtxOperand *results, size_t count, size_t different,
                         bool is_wide)
{
    for (size_t i = 0; i < count; i++)
        emit(e, is_wide ? "mov.b64 %s, %%tile_wide%zu;" : "mov.b32 %s, %%tile_word%zu;",
             source_of(e, &results[i]), i % different);
}

/* A wmma.load or a wmma.store under way. In memory, a tile is a number of strips. */
typedef struct {
    PtxTileAccess access;
    const char *space;   /* ".shared", ".global" or "" */
    bool has_runs;       /* a lane's run of elements lies along a strip */
    bool is_transposing; /* whole words are moved as if it did, and each patch is transposed */
} Tile;

static unsigned strip_length(const PtxTileAccess *access)
{
    return access->is_column_major ? access->fragment.rows : access->fragment.columns;
}

/* Tiles that are narrower than the usual alignment may lie side by side. */
static void test_alignment(Expander *e, const Tile *tile)
{
    unsigned strip_bytes = strip_length(&tile->access) * tile->access.fragment.bytes;
    unsigned alignment = strip_bytes < TILE_ALIGNMENT ? strip_bytes : TILE_ALIGNMENT;
    unsigned of_stride = alignment < STRIDE_ALIGNMENT ? alignment : STRIDE_ALIGNMENT;
    emit(e, "cvt.u32.u64 %%tile_t, %%tile_start; and.b32 %%tile_t, %%tile_t, %u;", alignment - 1);
    emit(e, "and.b32 %%tile_u, %%tile_stride, %u;", of_stride - 1);
    emit(e, "or.b32 %%tile_t, %%tile_t, %%tile_u; setp.eq.u32 %%tile_p, %%tile_t, 0;");
    emit(e, "@%%tile_p bra tile_is_aligned;");
    emit(e,
         *tile->space ? "cvta%s.u64 %%tile_at, %%tile_start;"
                      : "mov%s.u64 %%tile_at, %%tile_start;",
         tile->space);
    emit(e, "gridsh.bad_tile %%tile_at, %%tile_stride, %u, %d;", alignment, tile->access.is_store);
    for (int i = 0; !tile->access.is_store && i < MOST_FRAGMENT_REGISTERS; i++)
        emit(e,
             tile->access.fragment.bytes == 8 ? "mov.b64 %%tile_wide%d, 0;"
                                              : "mov.b32 %%tile_word%d, 0;",
             tile->access.fragment.bytes == 8 ? i % 2 : i);
    emit(e, "bra tile_is_moved; tile_is_aligned:");
}

/* Sets %tile_own to the address of the lane's first element. */
static void find_own_start(Expander *e, const Tile *tile)
{
    const PtxFragment *fragment = &tile->access.fragment;
    bool has_runs = tile->has_runs || tile->is_transposing;
    emit(e, "mul.lo.u32 %%tile_t, %%tile_seat, %u;", fragment->run);
    emit(e, "mad.wide.u32 %%tile_own, %s, %u, %%tile_start;", has_runs ? "%tile_t" : "%tile_line",
         fragment->bytes);
    emit(e, "mad.wide.s32 %%tile_own, %s, %%tile_stride, %%tile_own;",
         has_runs ? "%tile_line" : "%tile_t");
}

/* Moves `value`, whose type is `type`, to or from the place of the lane's element `index`. */
static void move_element(Expander *e, const Tile *tile, unsigned index, const char *type,
                         const char *value)
{
    const PtxTileAccess *access = &tile->access;
    PtxPlace place = ptx_fragment_place(&access->fragment, (PtxHolder){0, index});
    unsigned strip = access->is_column_major ? place.column : place.row;
    unsigned offset = (access->is_column_major ? place.row : place.column) * access->fragment.bytes;
    emit(e, "mad.wide.s32 %%tile_at, %%tile_stride, %u, %%tile_own;", strip);
    if (access->is_store)
        emit(e, "st%s.%s [%%tile_at+%u], %s;", tile->space, type, offset, value);
    else
        emit(e, "ld%s.%s %s, [%%tile_at+%u];", tile->space, type, value, offset);
}

static void move_fragment(Expander *e, const Tile *tile)
{
    const PtxFragment *fragment = &tile->access.fragment;
    unsigned packing = ptx_fragment_packing(fragment);
    bool is_paired = tile->has_runs && fragment->run > packing, is_wide = fragment->bytes == 8;
    const char *name = is_wide ? "%tile_wide" : "%tile_word";
    for (unsigned i = 0; i < ptx_fragment_registers(fragment); i += 1 + is_paired) {
        if (is_paired) {
            move_element(e, tile, i, is_wide ? "v2.b64" : "v2.b32",
                         arena_printf(&e->arena, "{%s%u, %s%u}", name, i, name, i + 1));
        } else if (tile->has_runs || fragment->bytes > 1) {
            move_element(e, tile, i * packing, is_wide ? "b64" : "b32",
                         arena_printf(&e->arena, "%s%u", name, i));
        } else { /* only factors are bytes, and they are never stored */
            for (unsigned byte = 0; byte < packing; byte++)
                move_element(e, tile, i * packing + byte, "b8",
                             arena_printf(&e->arena, "%%tile_byte%u", byte));
            emit(e, "mov.b32 %s%u, {%%tile_byte0, %%tile_byte1, %%tile_byte2, %%tile_byte3};", name,
                 i);
        }
    }
}

static void expand_tile_access(Expander *e, const PtxTileAccess *access)
{
    const PtxFragment *fragment = &access->fragment;
    PtxSpace space = space_of(e, access->address);
    Tile tile = {*access, space ? arena_printf(&e->arena, ".%s", ptx_space_name(space)) : "",
                 .has_runs = fragment->is_by_columns == access->is_column_major};
    tile.is_transposing = !tile.has_runs && fragment->bytes == 2;
    unsigned count = ptx_fragment_registers(fragment);
    bool is_wide = fragment->bytes == 8;

    PtxWarpCall call = access->is_store ? CALL_WMMA_STORE : CALL_WMMA_LOAD;
    begin_warp_work(e, call);
    take_address(e, "%tile_start", access->address);
    emit(e, ".reg .b64 %%tile_own, %%tile_at; .reg .b32 %%tile_stride;");
    emit(e, "mul.lo.u32 %%tile_stride, %s, %u;",
         access->stride ? source_of(e, access->stride)
                        : arena_printf(&e->arena, "%u", strip_length(access)),
         fragment->bytes);
    if (e->how.is_for_instrumenting)
        emit(e, "gridsh.warp_call %%tile_all, %d, %%tile_start, %%tile_stride;", call);
    for (unsigned i = 0; access->is_store && i < count; i++)
        emit(e, is_wide ? "mov.b64 %%tile_wide%u, %s;" : "mov.b32 %%tile_word%u, %s;", i,
             source_of(e, &fragment->registers[i]));
    if (access->is_store && tile.is_transposing)
        transpose_words(e, count);
    if (e->how.is_for_instrumenting)
        test_alignment(e, &tile);
    find_own_start(e, &tile);
    move_fragment(e, &tile);
    if (e->how.is_for_instrumenting)
        emit(e, "tile_is_moved:");
    if (access->is_store)
        return;
    if (tile.is_transposing)
        transpose_words(e, count);
    give_results(e, fragment->registers, e->instruction->operands[0].count, count, is_wide);
}

/* Word n trades places with word n ^ `by`. */
static void swap_words(Expander *e, const char *by)
{
    for (unsigned bit = 1; bit <= 2; bit++) {
        test_bit(e, by, bit);
        for (unsigned low = 0; low < 4; low++) {
            if (low & bit)
                continue;
            unsigned high = low | bit;
            emit(e, "selp.b32 %%tile_t, %%tile_word%u, %%tile_word%u, %%tile_p;", high, low);
            emit(e, "selp.b32 %%tile_word%u, %%tile_word%u, %%tile_word%u, %%tile_p;", high, low,
                 high);
            emit(e, "mov.b32 %%tile_word%u, %%tile_t;", low);
        }
    }
}

static bool is_plain_ldmatrix(const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    return text_starts_with(instruction->spelling, "ldmatrix.") &&
           ptx_has_modifier(instruction, "m8n8") && instruction->types[0] == TYPE_B16 &&
           instruction->operand_count == 2 && operands[0].kind == OPERAND_LIST &&
           operands[0].count >= 1 && operands[0].count <= 4 && operands[1].kind == OPERAND_ADDRESS;
}

/* Lane 8 * m + r loads row r of matrix m, so each access keeps the pointer that it came from. Word
 * w of that row belongs in register m of lane 4 * r + w, and goes there in round m ^ w. */
static void expand_ldmatrix(Expander *e)
{
    const PtxOperand *results = e->instruction->operands, *address = results + 1;
    begin_warp_work(e, CALL_LDMATRIX);
    take_address(e, "%tile_start", address);
    if (!space_of(e, address)) { /* a generic address has to lead to shared memory too */
        emit(e, "cvta.to.shared.u64 %%tile_start, %%tile_start;");
        emit(e, ".reg .b32 %%tile_offset; cvt.u32.u64 %%tile_offset, %%tile_start;");
        emit(e, "cvt.u64.u32 %%tile_start, %%tile_offset;");
    }
    for (int i = 0; i < 4; i++)
        emit(e, "mov.b32 %%tile_word%d, 0;", i);
    emit(e, "shr.u32 %%tile_u, %%tile_lane, 3; setp.lt.u32 %%tile_p, %%tile_u, %zu;",
         results->count);
    emit(e,
         "%sld.shared.v4.b32 {%%tile_word0, %%tile_word1, %%tile_word2, %%tile_word3}, "
         "[%%tile_start];",
         results->count < 4 ? "@%tile_p " : "");
    swap_words(e, "%tile_u");
    for (int round = 0; round < 4; round++) {
        emit(e, "xor.b32 %%tile_from, %%tile_seat, %d;", round);
        emit(e, "mad.lo.u32 %%tile_from, %%tile_from, 8, %%tile_line;");
        emit(e, "shfl.sync.idx.b32 %%tile_word%d, %%tile_word%d, %%tile_from, 31, -1;", round,
             round);
    }
    swap_words(e, "%tile_seat");
    if (ptx_has_modifier(e->instruction, "trans"))
        transpose_words(e, (unsigned)results->count);
    give_results(e, results->items, results->count, results->count, false);
}

static bool is_movmatrix(const PtxInstruction *instruction)
{
    return text_equal(instruction->spelling, "movmatrix.sync.aligned.m8n8.trans.b16") &&
           instruction->operand_count == 2;
}

static void expand_movmatrix(Expander *e)
{
    begin_warp_work(e, CALL_MOVMATRIX);
    emit(e, "mov.b32 %%tile_word0, %s;", source_of(e, &e->instruction->operands[1]));
    transpose_words(e, 1);
    give_results(e, e->instruction->operands, 1, 1, false);
}

/* cp.async [to], [from], size, count, policy. The last two may each be missing. */
static bool is_copy(const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    return (text_starts_with(instruction->spelling, "cp.async.ca.") ||
            text_starts_with(instruction->spelling, "cp.async.cg.")) &&
           instruction->operand_count >= 3 && operands[0].kind == OPERAND_ADDRESS &&
           operands[1].kind == OPERAND_ADDRESS && operands[2].kind == OPERAND_INTEGER &&
           (operands[2].value == 4 || operands[2].value == 8 || operands[2].value == 16);
}

/* The bytes to take from the source, or a predicate that says to take none. NULL means all. */
static const PtxOperand *count_of_copy(const PtxInstruction *copy)
{
    const PtxOperand *count = copy->operands + 3;
    if (copy->operand_count <= 3U + ptx_has_modifier(copy, "L2::cache_hint"))
        return NULL;
    return count->kind == OPERAND_INTEGER && count->value >= copy->operands[2].value ? NULL : count;
}

static void copy_first_bytes(Expander *e)
{
    emit(e, "setp.eq.or.u32 %%tile_p, %%tile_count, 0, %%tile_p; @%%tile_p bra tile_is_copied;");
    emit(e, "tile_next_byte: ld.global.u8 %%tile_copy0, [%%tile_source];");
    emit(e, "st.shared.u8 [%%tile_target], %%tile_copy0;");
    emit(e, "add.u64 %%tile_source, %%tile_source, 1; add.u64 %%tile_target, %%tile_target, 1;");
    emit(e, "sub.u32 %%tile_count, %%tile_count, 1; setp.ne.u32 %%tile_p, %%tile_count, 0;");
    emit(e, "@%%tile_p bra tile_next_byte; tile_is_copied:");
}

/* The copy is done at once. What does not come from the source is zero. */
static void expand_copy(Expander *e)
{
    const PtxOperand *operands = e->instruction->operands, *count = count_of_copy(e->instruction);
    unsigned size = (unsigned)operands[2].value;
    const char *type = size == 16 ? "v4.b32" : size == 8 ? "v2.b32" : "b32";
    const char *words = size == 16  ? "{%tile_copy0, %tile_copy1, %tile_copy2, %tile_copy3}"
                        : size == 8 ? "{%tile_copy0, %tile_copy1}"
                                    : "%tile_copy0";
    bool is_choice = count && count->symbol && count->symbol->type == TYPE_PRED;
    emit(e, ".reg .b32 %%tile_copy<4>, %%tile_count; .reg .pred %%tile_p;");
    take_address(e, "%tile_target", &operands[0]);
    take_address(e, "%tile_source", &operands[1]);
    if (is_choice)
        emit(e, "selp.u32 %%tile_count, %u, %u, %s;", count->negated ? size : 0,
             count->negated ? 0 : size, count->symbol->name);
    else if (count)
        emit(e, "mov.u32 %%tile_count, %s;", source_of(e, count));
    for (unsigned i = 0; count && i < size / 4; i++)
        emit(e, "mov.b32 %%tile_copy%u, 0;", i);
    if (count)
        emit(e, "setp.ge.u32 %%tile_p, %%tile_count, %u;", size);
    emit(e, "%sld.global.%s %s, [%%tile_source];", count ? "@%tile_p " : "", type, words);
    emit(e, "st.shared.%s [%%tile_target], %s;", type, words);
    if (count && !is_choice)
        copy_first_bytes(e);
}

/* Leaves `code` empty for an instruction that stays as it is. */
static void expand_instruction(Expander *e)
{
    const PtxInstruction *instruction = e->instruction;
    PtxTileAccess access;
    if (e->how.includes_wmma && ptx_tile_access(instruction, &access)) {
        expand_tile_access(e, &access);
    } else if (is_plain_ldmatrix(instruction)) {
        expand_ldmatrix(e);
    } else if (is_movmatrix(instruction)) {
        expand_movmatrix(e);
    } else if (is_copy(instruction)) {
        expand_copy(e);
    } else if (e->how.is_for_instrumenting && ptx_product(instruction, &(PtxProduct){0})) {
        meet(e, text_starts_with(instruction->spelling, "wmma.") ? CALL_WMMA_PRODUCT : CALL_MMA);
        emit(e, "%s", source_of(e, &(PtxOperand){.span = instruction->span}));
    }
}

static const char *in_own_scope(Expander *e)
{
    return ptx_under_guard(&e->arena, e->instruction,
                           arena_printf(&e->arena, "{ %s}", e->code.chars));
}

bool ptx_expand_tiles(const PtxModule *module, PtxExpansion how, PtxModule **out, Error *err)
{
    Expander e = {.module = module, .how = how};
    PtxSplices replacements = {0};
    VEC_FOR_EACH (function, &module->functions) {
        VEC_FOR_EACH (instruction, &(*function)->code) {
            e.instruction = instruction;
            if (instruction->op == OP_OTHER)
                expand_instruction(&e);
            if (e.code.length)
                VEC_PUSH(&replacements, (PtxSplice){instruction->span, in_own_scope(&e)});
            text_free(&e.code);
        }
    }
    *out = replacements.count ? ptx_splice(module, &replacements, err) : NULL;
    free(replacements.items);
    arena_free(&e.arena);
    return *out || !replacements.count;
}

static bool starts_with_register(const PtxOperand *operand, const char *prefix)
{
    const PtxSymbol *symbol = (operand->count ? operand->items : operand)->symbol;
    return symbol && text_starts_with(symbol->name, prefix);
}

bool ptx_is_scaffolding(const PtxInstruction *instruction)
{
    if (instruction->op == OP_LD || instruction->op == OP_ST || !instruction->operand_count)
        return false;
    if (instruction->op == OP_BRA)
        return instruction->guard && text_starts_with(instruction->guard->name, "%tile_");
    return starts_with_register(instruction->operands, "%tile_");
}

bool ptx_is_async_access(const PtxInstruction *instruction)
{
    bool is_store = instruction->op == OP_ST;
    return (is_store || instruction->op == OP_LD) && instruction->operand_count == 2 &&
           starts_with_register(&instruction->operands[is_store], "%tile_copy");
}
