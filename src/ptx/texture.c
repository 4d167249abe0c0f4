/* texture.c: the only place that knows how a texture is sampled. The arithmetic is what an H200's
 * texture units were seen to do; tests/data/programs/textures.txt has their results. */
#include "ptx/texture.h"

#include <string.h>

/* A descriptor: the address of the texels, the low half of the handle, the flags, then the width,
 * height, depth and pitch, and then the border's four channels. */
enum { AT_TAG = 8, AT_EXTENTS = 16, AT_BORDER = 32, DESCRIPTOR_BYTES = 48, DESCRIPTORS = 256 };
/* The flags start with two bits for each axis. */
enum { WRAP, CLAMP, MIRROR, BORDER };
enum {
    FILTERED = 1 << 6,
    NORMALIZED = 1 << 7,
    READS_AS_FLOAT = 1 << 8,
    HAS_SIGNED = 1 << 9,
    HAS_FLOATS = 1 << 10,
    REFUSES_FLOAT_READS = 1 << 11,
    REFUSES_INTEGER_READS = 1 << 12,
    CHANNEL_BYTES_SHIFT = 16,
    CHANNELS_SHIFT = 24,
};
enum { FAULT_HANDLE, FAULT_FLOAT_READ, FAULT_INTEGER_READ, FAULT_OUTSIDE, FAULT_NO_CUBE };
enum { FACES = 6, LAYER_MASK = 0xffff };
/* The bits after the point that are kept of a coordinate, and then of a weight. */
enum { COORDINATE_BITS = 21, WEIGHT_BITS = 8, WHOLE = 1 << WEIGHT_BITS, FARTHEST = 1 << 24 };

typedef struct {
    const PtxModule *module;
    const PtxInstruction *instruction;
    const PtxOperand *place, *values;
    int axes;          /* within a layer or a face */
    bool is_wanted[4]; /* by channel */
    Text *out;
} Expansion;

/* In `format`, ~ starts the name of one of the expansion's own registers. */
PRINTF_LIKE(2) static void put(const Expansion *e, const char *format, ...)
{
    Text code = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&code, format, args);
    va_end(args);
    for (const char *c = text_string(&code); *c; c++)
        text_append(e->out, *c == '~' ? "%tex_" : c, *c == '~' ? strlen("%tex_") : 1);
    text_add(e->out, "\n");
    text_free(&code);
}

static void put_with(const Expansion *e, const char *before, const PtxOperand *operand,
                     const char *after)
{
    put(e, "%s%.*s%s", before, (int)(operand->span.end - operand->span.start),
        e->module->text + operand->span.start, after);
}

/* Sets ~p to whether any of the flags is set. */
static void test_flags(const Expansion *e, int flags)
{
    put(e, "and.b32 ~t, ~flags, %d; setp.ne.u32 ~p, ~t, 0;", flags);
}

/* For 0f%08X, the spelling of a float that every reader of PTX takes in the same way. */
static unsigned bits_of(float value)
{
    unsigned bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool is_named(const PtxInstruction *instruction, const char *opcodes)
{
    char opcode[8] = "";
    size_t length = strcspn(instruction->spelling, ".");
    if (instruction->op != OP_OTHER || length >= sizeof opcode)
        return false;
    memcpy(opcode, instruction->spelling, length);
    return text_is_one_of(opcode, opcodes);
}

static bool has_shape(const PtxInstruction *instruction, const char *shapes)
{
    for (size_t i = 0; i < instruction->modifier_count; i++)
        if (text_is_one_of(instruction->modifiers[i], shapes))
            return true;
    return false;
}

static int axes_of(const PtxInstruction *instruction)
{
    return has_shape(instruction, "1d a1d")              ? 1
           : has_shape(instruction, "2d a2d cube acube") ? 2
           : has_shape(instruction, "3d")                ? 3
                                                         : 0;
}

/* The number of the layer then comes before the coordinates. */
static bool is_layered(const PtxInstruction *instruction)
{
    return has_shape(instruction, "a1d a2d acube");
}

static bool is_cubemap(const PtxInstruction *instruction)
{
    return has_shape(instruction, "cube acube");
}

static const PtxOperand *place_of(const PtxInstruction *instruction)
{
    return &instruction->operands[!is_named(instruction, "sust")];
}

static const PtxOperand *values_of(const PtxInstruction *instruction)
{
    return &instruction->operands[is_named(instruction, "sust")];
}

static const PtxOperand *item_of(const PtxOperand *list, size_t index)
{
    return list->kind == OPERAND_LIST ? &list->items[index] : list;
}

static size_t length_of(const PtxOperand *list)
{
    return list->kind == OPERAND_LIST ? list->count : 1;
}

static const PtxOperand *coordinate_of(const Expansion *e, int a)
{
    return item_of(e->place->items, (size_t)a + is_layered(e->instruction));
}

static bool has_plain_types(const PtxInstruction *instruction)
{
    const PtxType *types = instruction->types;
    if (!is_named(instruction, "tex"))
        return ptx_has_modifier(instruction, "b") && instruction->type_count == 1 &&
               ptx_type_size(types[0]);
    return instruction->type_count == 2 && instruction->vector == 4 &&
           (types[0] == TYPE_F32 || types[0] == TYPE_S32 || types[0] == TYPE_U32) &&
           (types[1] == TYPE_F32 || (types[1] == TYPE_S32 && has_shape(instruction, "1d")));
}

bool ptx_texture_can_expand(const PtxInstruction *instruction)
{
    if (!is_named(instruction, "tex suld sust") || instruction->operand_count != 2 ||
        !axes_of(instruction) || !has_plain_types(instruction))
        return false;
    for (size_t i = 0; i < instruction->modifier_count; i++)
        if (!text_is_one_of(instruction->modifiers[i],
                            "1d 2d 3d a1d a2d cube acube b trap clamp zero ca cg cs cv wb wt"))
            return false;
    const PtxOperand *place = place_of(instruction), *values = values_of(instruction);
    return place->kind == OPERAND_ADDRESS && place->symbol &&
           place->symbol->kind == SYMBOL_REGISTER && place->count == 1 &&
           length_of(place->items) >=
               (size_t)axes_of(instruction) + is_layered(instruction) + is_cubemap(instruction) &&
           values->kind != OPERAND_PAIR && length_of(values) == instruction->vector;
}

const char *ptx_texture_missing_feature(const PtxInstruction *instruction)
{
    if (!is_named(instruction, "tex tld4 txq suld sust sured suq"))
        return NULL;
    if (is_named(instruction, "tld4"))
        return "gathers from textures";
    if (ptx_has_modifier(instruction, "level") || ptx_has_modifier(instruction, "grad"))
        return "mipmapped textures";
    return "this use of textures and surfaces";
}

void ptx_texture_declare_table(Text *out)
{
    text_printf(out, "\n.const .align 16 .b8 " PTX_TEXTURE_TABLE "[%d];",
                DESCRIPTORS * DESCRIPTOR_BYTES);
}

static void fault_if_p(const Expansion *e, int fault)
{
    put(e, "mov.b64 ~fault, %d; @~p bra tex_faulty;", fault);
}

static void read_descriptor(const Expansion *e)
{
    put(e, "cvt.u32.u64 ~u, %s; and.b32 ~t, ~u, %d;", e->place->symbol->name, DESCRIPTORS - 1);
    put(e, "mov.u64 ~entry, " PTX_TEXTURE_TABLE "; mad.wide.u32 ~entry, ~t, %d, ~entry;",
        DESCRIPTOR_BYTES);
    put(e, "ld.const.v2.u32 {~t, ~flags}, [~entry+%d];", AT_TAG);
    put(e, "ld.const.v4.u32 {~n0, ~n1, ~n2, ~pitch}, [~entry+%d];", AT_EXTENTS);
    put(e, "setp.ne.u32 ~p, ~t, ~u; setp.eq.or.u32 ~p, ~n0, 0, ~p;");
    fault_if_p(e, FAULT_HANDLE);
    put(e, "ld.const.u64 ~data, [~entry];");
    put(e, "shr.u32 ~bytes, ~flags, %d; and.b32 ~bytes, ~bytes, 255;", CHANNEL_BYTES_SHIFT);
    put(e, "shr.u32 ~channels, ~flags, %d; mul.lo.u32 ~texel, ~bytes, ~channels;", CHANNELS_SHIFT);
}

/* Sets ~i2 to the layer. Layers of one dimension are all the rows of the array. */
static void read_layer(const Expansion *e)
{
    put_with(e, "mov.b32 ~i2, ", item_of(e->place->items, 0), ";");
    if (e->axes == 1)
        put(e,
            "mul.lo.u32 ~n2, ~n2, ~n1; mov.u32 ~n1, 1; and.b32 ~flags, ~flags, %d; "
            "or.b32 ~flags, ~flags, %d;",
            ~(3 << 2), CLAMP << 2);
}

/* Sets ~address from ~i0, ~i1 and ~i2. A step along x is `step` bytes. */
static void find_address(const Expansion *e, const char *step)
{
    put(e, "mad.lo.u32 ~t, ~i2, ~n1, ~i1; mad.wide.u32 ~address, ~t, ~pitch, ~data;");
    put(e, "mad.wide.u32 ~address, ~i0, %s, ~address;", step);
}

/* Sets ~t to the largest value of a channel of integers. */
static void find_largest(const Expansion *e, const char *bits)
{
    test_flags(e, HAS_SIGNED);
    put(e, "selp.u32 ~t, 1, 0, ~p; sub.u32 ~t, %s, ~t; shl.b32 ~t, 1, ~t; sub.u32 ~t, ~t, 1;",
        bits);
}

static void load_narrow_channel(const Expansion *e, int c)
{
    put(e, "setp.eq.u32 ~p, ~bytes, 1;");
    put(e, "@~p ld.global.u8 ~v%d, [~address+%d];", c, c);
    put(e, "@!~p ld.global.u16 ~v%d, [~address+%d];", c, 2 * c);
    test_flags(e, HAS_FLOATS);
    put(e, "@~p cvt.u16.u32 ~half, ~v%d; @~p cvt.f32.f16 ~v%d, ~half; @~p bra tex_loaded;", c, c);
    test_flags(e, HAS_SIGNED);
    put(e, "shl.b32 ~u, ~bytes, 3; @~p bfe.s32 ~v%d, ~v%d, 0, ~u;", c, c);
    test_flags(e, READS_AS_FLOAT);
    put(e, "@!~p bra tex_loaded;");
    find_largest(e, "~u");
    put(e, "cvt.rn.f32.s32 ~f, ~v%d; cvt.rn.f32.s32 ~g, ~t; div.rn.f32 ~v%d, ~f, ~g;", c, c);
    put(e, "@~p max.f32 ~v%d, ~v%d, 0f%08X;", c, c, bits_of(-1));
}

/* Sets ~v0 to ~v3 to the texel at ~i0, ~i1 and ~i2, or to the border if ~outside. */
static void load_texel(const Expansion *e)
{
    find_address(e, "~texel");
    for (int c = 0; c < 4; c++) {
        if (!e->is_wanted[c])
            continue;
        put(e, "{ mov.b32 ~v%d, 0; setp.le.u32 ~p, ~channels, %d; @~p bra tex_loaded;", c, c);
        put(e, "@~outside ld.const.b32 ~v%d, [~entry+%d];", c, AT_BORDER + 4 * c);
        put(e, "@~outside bra tex_loaded; setp.eq.u32 ~p, ~bytes, 4; @!~p bra tex_narrow;");
        put(e, "ld.global.%s ~v%d, [~address+%d];", ptx_type_name(e->instruction->types[0]), c,
            4 * c);
        put(e, "bra tex_loaded; tex_narrow:");
        load_narrow_channel(e, c);
        put(e, "tex_loaded: }");
    }
}

static void give_results(const Expansion *e, const char *from)
{
    for (int c = 0; c < 4; c++)
        if (e->is_wanted[c])
            put(e, "mov.b32 %s, ~%s%d;", e->values->items[c].symbol->name, from, c);
}

/* tex1Dfetch goes through the rows of an array one after another. */
static void fetch(const Expansion *e)
{
    put_with(e, "mov.b32 ~i0, ", item_of(e->place->items, 0), ";");
    put(e, "mul.lo.u32 ~u, ~n1, ~n2; mul.lo.u32 ~t, ~u, ~n0; setp.ge.u32 ~outside, ~i0, ~t;");
    put(e, "setp.eq.u32 ~p, ~u, 1; @~p bra tex_placed;");
    put(e, "div.u32 ~i1, ~i0, ~n0; rem.u32 ~i0, ~i0, ~n0; tex_placed:");
    load_texel(e);
    give_results(e, "v");
}

/* Splits a coordinate into ~first, its lower texel, and ~share, the weight of the one after. */
static void split_coordinate(const Expansion *e, int a)
{
    if (is_cubemap(e->instruction))
        put(e, "mov.f32 ~f, ~on_face%d;", a);
    else if (a < e->axes)
        put_with(e, "mov.f32 ~f, ", coordinate_of(e, a), ";");
    else
        put(e, "mov.f32 ~f, 0f00000000;");
    put(e, "{ max.f32 ~f, ~f, 0f%08X; min.f32 ~f, ~f, 0f%08X;", bits_of(-FARTHEST),
        bits_of(FARTHEST));
    put(e, "mul.rn.f32 ~f, ~f, 0f%08X; cvt.rmi.s64.f32 ~fixed, ~f;", bits_of(1 << COORDINATE_BITS));
    put(e, "shr.u32 ~mode%d, ~flags, %d; and.b32 ~mode%d, ~mode%d, 3;", a, 2 * a, a, a);
    put(e, "cvt.u64.u32 ~wide, ~n%d;", a);
    test_flags(e, NORMALIZED);
    put(e, "@!~p bra tex_scaled;");
    put(e, "setp.eq.u32 ~p, ~mode%d, %d; @~p and.b64 ~fixed, ~fixed, %d;", a, WRAP,
        (1 << COORDINATE_BITS) - 1);
    put(e, "setp.eq.u32 ~p, ~mode%d, %d; @~p and.b64 ~fixed, ~fixed, %d;", a, MIRROR,
        (2 << COORDINATE_BITS) - 1);
    put(e, "mul.lo.s64 ~fixed, ~fixed, ~wide; tex_scaled:");
    /* A filter counts from the centres of texels, and rounds to the nearest weight. */
    enum { DROPPED = COORDINATE_BITS - WEIGHT_BITS };
    put(e, "@~filters add.s64 ~fixed, ~fixed, %d; shr.s64 ~fixed, ~fixed, %d;",
        (1 << (DROPPED - 1)) - (1 << (COORDINATE_BITS - 1)), DROPPED);
    put(e, "setp.ne.u32 ~p, ~mode%d, %d; @~p bra tex_limited;", a, CLAMP);
    put(e, "mad.lo.s64 ~wide, ~wide, %d, %d;", WHOLE, -WHOLE);
    put(e, "max.s64 ~fixed, ~fixed, 0; min.s64 ~fixed, ~fixed, ~wide; tex_limited:");
    put(e, "cvt.u32.u64 ~share%d, ~fixed; and.b32 ~share%d, ~share%d, %d;", a, a, a, WHOLE - 1);
    put(e, "shr.s64 ~fixed, ~fixed, %d; cvt.sat.s32.s64 ~first%d, ~fixed; }", WEIGHT_BITS, a);
}

/* The hardware deals 256 parts out along z, then x, then y. At each step it rounds the side that is
 * named here, and the other side gets the rest, so the weights always add up to 1. */
static void take_share(const Expansion *e, int a, const char *rounds_upper)
{
    put(e, "sub.u32 ~t, %d, ~share%d; selp.u32 ~t, ~share%d, ~t, %s;", WHOLE, a, a, rounds_upper);
    put(e, "mad.lo.u32 ~t, ~t, ~weight, %d; shr.u32 ~t, ~t, %d;", WHOLE / 2, WEIGHT_BITS);
    put(e, "sub.u32 ~u, ~weight, ~t; xor.pred ~p, ~upper%d, %s; selp.u32 ~weight, ~u, ~t, ~p;", a,
        rounds_upper);
}

static void weigh_corner(const Expansion *e, int axes)
{
    for (int a = 0; a < axes; a++)
        put(e, "and.b32 ~t, ~corner, %d; setp.ne.u32 ~upper%d, ~t, 0;", 1 << a, a);
    put(e, "mov.u32 ~weight, %d;", WHOLE);
    if (axes == 3)
        take_share(e, 2, "~filters");
    take_share(e, 0, "~filters");
    take_share(e, 1, "~upper0");
}

/* A coordinate that wraps or mirrors has been brought within one period already. */
static void place_corner(const Expansion *e, int a)
{
    put(e, "{ shr.u32 ~t, ~corner, %d; and.b32 ~t, ~t, 1; add.s32 ~i%d, ~first%d, ~t;", a, a, a);
    put(e, "setp.lt.u32 ~p, ~i%d, ~n%d; @~p bra tex_placed;", a, a);
    put(e, "setp.eq.u32 ~p, ~mode%d, %d; or.pred ~outside, ~outside, ~p;", a, BORDER);
    put(e, "setp.lt.s32 ~p, ~i%d, 0; sub.s32 ~t, ~n%d, 1; selp.s32 ~u, ~t, 0, ~p;", a, a);
    put(e, "add.s32 ~t, ~t, ~n%d; sub.s32 ~t, ~t, ~i%d; max.s32 ~t, ~t, 0; @~p mov.s32 ~t, 0;", a,
        a);
    put(e, "setp.eq.u32 ~p, ~mode%d, %d; selp.s32 ~i%d, ~t, ~u, ~p; tex_placed: }", a, MIRROR, a);
}

/* A filter of narrow texels gives 16 bits. */
static void round_sums(const Expansion *e)
{
    put(e, "setp.eq.u32 ~p, ~bytes, 4; @~p bra tex_rounded;");
    find_largest(e, "16");
    put(e, "cvt.rn.f32.s32 ~g, ~t;");
    test_flags(e, HAS_FLOATS);
    for (int c = 0; c < 4; c++) {
        if (!e->is_wanted[c])
            continue;
        put(e, "@~p cvt.rn.f16.f32 ~half, ~sum%d; @~p cvt.f32.f16 ~sum%d, ~half;", c, c);
        put(e, "mul.rn.f32 ~f, ~sum%d, ~g; cvt.rni.f32.f32 ~f, ~f;", c);
        put(e, "@!~p div.rn.f32 ~sum%d, ~f, ~g;", c);
    }
    put(e, "tex_rounded:");
}

/* The hardware samples a texture of one dimension as a row, at y = 0. A texel of no weight is not
 * read. */
static void sample(const Expansion *e)
{
    int axes = e->axes == 3 ? 3 : 2;
    test_flags(e, FILTERED);
    put(e, "mov.pred ~filters, ~p; mov.u32 ~corner, 0;");
    for (int a = 0; a < axes; a++)
        split_coordinate(e, a);
    for (int c = 0; c < 4; c++)
        if (e->is_wanted[c])
            put(e, "mov.b32 ~sum%d, 0;", c);
    put(e, "mov.u32 ~weight, %d; tex_corner: @!~filters bra tex_weighed;", WHOLE);
    weigh_corner(e, axes);
    put(e, "setp.eq.u32 ~p, ~weight, 0; @~p bra tex_next;");
    put(e, "tex_weighed: setp.eq.u32 ~outside, ~weight, 0;");
    for (int a = 0; a < axes; a++)
        place_corner(e, a);
    load_texel(e);
    put(e, "@~filters bra tex_blend;");
    give_results(e, "v");
    put(e, "bra tex_done; tex_blend: cvt.rn.f32.u32 ~f, ~weight; mul.rn.f32 ~f, ~f, 0f%08X;",
        bits_of(1.0F / WHOLE));
    for (int c = 0; c < 4; c++)
        if (e->is_wanted[c])
            put(e, "fma.rn.f32 ~sum%d, ~f, ~v%d, ~sum%d;", c, c, c);
    put(e, "tex_next: add.u32 ~corner, ~corner, 1; setp.lt.u32 ~p, ~corner, %d;", 1 << axes);
    put(e, "@~p bra tex_corner;");
    round_sums(e);
    give_results(e, "sum");
}

/* Scales the direction to reach the cube, in ~d0 to ~d2. What is then not a number counts as 0. */
static void scale_direction(const Expansion *e)
{
    put(e, "mov.f32 ~g, 0f00000000;");
    for (int a = 0; a < 3; a++) {
        put(e, "mov.f32 ~d%d,", a);
        put_with(e, "", coordinate_of(e, a), ";");
        put(e, "abs.f32 ~f, ~d%d; max.f32 ~g, ~g, ~f;", a);
    }
    put(e, "rcp.rn.ftz.f32 ~g, ~g;");
    for (int a = 0; a < 3; a++)
        put(e, "mul.rn.f32 ~d%d, ~d%d, ~g; setp.nan.f32 ~p, ~d%d, ~d%d; @~p mov.b32 ~d%d, 0;", a, a,
            a, a, a);
}

/* Turns ~i2 from a cube into one of its faces, and sets the normalized coordinates ~on_face. The
 * faces are +x, -x, +y, -y, +z and -z. The last of the longest axes wins. */
static void choose_face(const Expansion *e)
{
    put(e, "{ .reg .f32 ~d<3>;");
    scale_direction(e);
    put(e, "mov.u32 ~u, 0; mov.f32 ~g, ~d0;");
    for (int a = 1; a < 3; a++) {
        put(e, "abs.f32 ~on_face0, ~g; abs.f32 ~f, ~d%d; setp.ge.f32 ~p, ~f, ~on_face0;", a);
        put(e, "@~p mov.u32 ~u, %d; @~p mov.f32 ~g, ~d%d;", 2 * a, a);
    }
    put(e, "setp.lt.f32 ~p, ~g, 0f00000000; @~p add.u32 ~u, ~u, 1;");
    put(e, "mad.lo.u32 ~i2, ~i2, %d, ~u;", FACES);
    /* Across a face runs z on those of x, and else x. Down it runs z on those of y, and else y. */
    enum { BACKWARDS_ACROSS = 1 << 0 | 1 << 5, BACKWARDS_DOWN = 0x3f & ~(1 << 2) };
    for (int a = 0; a < 2; a++) {
        put(e, "shr.u32 ~t, ~u, 1; setp.eq.u32 ~p, ~t, %d; selp.f32 ~f, ~d2, ~d%d, ~p;", a, a);
        put(e, "shr.u32 ~t, %d, ~u; and.b32 ~t, ~t, 1; setp.ne.u32 ~p, ~t, 0; @~p neg.f32 ~f, ~f;",
            a ? BACKWARDS_DOWN : BACKWARDS_ACROSS);
        put(e, "fma.rm.f32 ~on_face%d, ~f, 0f%08X, 0f%08X;", a, bits_of(0.5F), bits_of(0.5F));
    }
    put(e, "or.b32 ~flags, ~flags, %d; }", NORMALIZED);
}

/* A layer that does not exist, be it a negative one, stands for the last. */
static void choose_plane(const Expansion *e)
{
    if (is_cubemap(e->instruction)) {
        put(e, "div.u32 ~u, ~n2, %d; mul.lo.u32 ~t, ~u, %d;", FACES, FACES);
        put(e, "setp.ne.u32 ~p, ~t, ~n2; setp.ne.or.u32 ~p, ~n0, ~n1, ~p;");
        fault_if_p(e, FAULT_NO_CUBE);
        put(e, "sub.u32 ~u, ~u, 1; min.u32 ~i2, ~i2, ~u;");
        choose_face(e);
    } else if (is_layered(e->instruction)) {
        put(e, "sub.u32 ~u, ~n2, 1; min.u32 ~i2, ~i2, ~u;");
    }
}

static void read_texture(const Expansion *e)
{
    bool reads_floats = e->instruction->types[0] == TYPE_F32;
    test_flags(e, reads_floats ? REFUSES_FLOAT_READS : REFUSES_INTEGER_READS);
    fault_if_p(e, reads_floats ? FAULT_FLOAT_READ : FAULT_INTEGER_READ);
    choose_plane(e);
    if (e->instruction->types[1] == TYPE_F32)
        sample(e);
    else
        fetch(e);
}

static void leave_surface(const Expansion *e)
{
    if (!ptx_has_modifier(e->instruction, "zero")) {
        put(e, "mov.b64 ~fault, %d;", FAULT_OUTSIDE);
        for (int a = 0; a < 3; a++)
            put(e, "cvt.u64.u32 ~wide, ~i%d; bfi.b64 ~fault, ~wide, ~fault, %d, %d;", a,
                a ? 4 + 20 * a : 2, a ? 20 : 22);
        put(e, "bra tex_faulty;");
        return;
    }
    for (size_t i = 0; is_named(e->instruction, "suld") && i < length_of(e->values); i++) {
        const PtxSymbol *result = item_of(e->values, i)->symbol;
        if (result)
            put(e, "mov.b%d %s, 0;", 8 * (int)result->size, result->name);
    }
}

/* Along x, a surface counts in bytes. */
static void access_surface(const Expansion *e)
{
    const PtxInstruction *instruction = e->instruction;
    unsigned bytes = ptx_type_size(instruction->types[0]) * instruction->vector;
    put(e, "mul.lo.u32 ~t, ~n0, ~texel; setp.lt.u32 ~outside, ~t, %u;", bytes);
    for (int a = 0; a < e->axes; a++) {
        put(e, "sub.s32 ~u, %s, %u; mov.b32 ~i%d,",
            a == 0   ? "~t"
            : a == 1 ? "~n1"
                     : "~n2",
            a ? 1 : bytes, a);
        put_with(e, "", coordinate_of(e, a), ";");
        if (ptx_has_modifier(instruction, "clamp"))
            put(e, "min.s32 ~i%d, ~i%d, ~u; max.s32 ~i%d, ~i%d, 0;", a, a, a, a);
        put(e, "setp.gt.or.u32 ~outside, ~i%d, ~u, ~outside;", a);
    }
    if (is_layered(instruction)) {
        put(e, "and.b32 ~t, ~i2, %d; sub.u32 ~u, ~n2, 1;", LAYER_MASK);
        if (ptx_has_modifier(instruction, "clamp"))
            put(e, "min.u32 ~t, ~t, ~u;");
        put(e, "setp.gt.or.u32 ~outside, ~t, ~u, ~outside; @!~outside mov.u32 ~i2, ~t;");
    }
    put(e, "@~outside bra tex_outside;");
    find_address(e, "1");
    bool loads = is_named(instruction, "suld");
    const char *vector = instruction->vector == 4 ? ".v4" : instruction->vector == 2 ? ".v2" : "";
    put(e, "%s.global%s.%s", loads ? "ld" : "st", vector, ptx_type_name(instruction->types[0]));
    put_with(e, loads ? "" : "[~address], ", *vector ? e->values : item_of(e->values, 0),
             loads ? ", [~address];" : ";");
    put(e, "bra tex_done; tex_outside:");
    leave_surface(e);
}

void ptx_texture_expand(const PtxModule *module, const PtxInstruction *instruction,
                        const unsigned *mentions, Text *out)
{
    Expansion e = {
        module,    instruction, place_of(instruction), values_of(instruction), axes_of(instruction),
        .out = out};
    bool is_texture = is_named(instruction, "tex");
    for (int c = 0; is_texture && c < 4; c++)
        e.is_wanted[c] = e.values->items[c].symbol && mentions[e.values->items[c].symbol->id] > 1;
    put(&e, "{ .reg .b64 ~entry, ~data, ~address, ~fixed, ~wide, ~fault; .reg .b16 ~half;");
    put(&e, ".reg .b32 ~t, ~u, ~flags, ~pitch, ~bytes, ~channels, ~texel, ~corner, ~weight;");
    put(&e, ".reg .b32 ~n<3>, ~i<3>, ~mode<3>, ~first<3>, ~share<3>, ~v<4>;");
    put(&e,
        ".reg .f32 ~f, ~g, ~sum<4>, ~on_face<2>; .reg .pred ~p, ~outside, ~filters, ~upper<3>;");
    put(&e, "mov.u32 ~i1, 0; mov.u32 ~i2, 0;");
    read_descriptor(&e);
    if (is_layered(instruction))
        read_layer(&e);
    if (is_texture)
        read_texture(&e);
    else
        access_surface(&e);
    put(&e, "bra tex_done; tex_faulty: trap;" PTX_TEXTURE_FAULT_MARKER);
    put(&e, "tex_done: }");
}
