/* ops.h: the PTX opcodes, types and state spaces that gridsh knows by name. */
#pragma once

#include <stdbool.h>

/* Columns: id, spelling. Any other opcode parses as OP_OTHER. */
#define PTX_OPS(X)                    \
    X(ABS, "abs")                     \
    X(ACTIVEMASK, "activemask")       \
    X(ADD, "add")                     \
    X(ADDC, "addc")                   \
    X(AND, "and")                     \
    X(APPLYPRIORITY, "applypriority") \
    X(ATOM, "atom")                   \
    X(BAR, "bar")                     \
    X(BARRIER, "barrier")             \
    X(BFE, "bfe")                     \
    X(BFI, "bfi")                     \
    X(BFIND, "bfind")                 \
    X(BMSK, "bmsk")                   \
    X(BRA, "bra")                     \
    X(BREV, "brev")                   \
    X(BRX, "brx")                     \
    X(CALL, "call")                   \
    X(CLZ, "clz")                     \
    X(CNOT, "cnot")                   \
    X(COPYSIGN, "copysign")           \
    X(COS, "cos")                     \
    X(CREATEPOLICY, "createpolicy")   \
    X(CVT, "cvt")                     \
    X(CVTA, "cvta")                   \
    X(DISCARD, "discard")             \
    X(DIV, "div")                     \
    X(DP2A, "dp2a")                   \
    X(DP4A, "dp4a")                   \
    X(EX2, "ex2")                     \
    X(EXIT, "exit")                   \
    X(FENCE, "fence")                 \
    X(FMA, "fma")                     \
    X(FNS, "fns")                     \
    X(ISSPACEP, "isspacep")           \
    X(LD, "ld")                       \
    X(LDU, "ldu")                     \
    X(LG2, "lg2")                     \
    X(LOP3, "lop3")                   \
    X(MAD, "mad")                     \
    X(MAD24, "mad24")                 \
    X(MADC, "madc")                   \
    X(MATCH, "match")                 \
    X(MAX, "max")                     \
    X(MEMBAR, "membar")               \
    X(MIN, "min")                     \
    X(MOV, "mov")                     \
    X(MUL, "mul")                     \
    X(MUL24, "mul24")                 \
    X(NANOSLEEP, "nanosleep")         \
    X(NEG, "neg")                     \
    X(NOT, "not")                     \
    X(OR, "or")                       \
    X(PMEVENT, "pmevent")             \
    X(POPC, "popc")                   \
    X(PREFETCH, "prefetch")           \
    X(PREFETCHU, "prefetchu")         \
    X(PRMT, "prmt")                   \
    X(RCP, "rcp")                     \
    X(RED, "red")                     \
    X(REDUX, "redux")                 \
    X(REM, "rem")                     \
    X(RET, "ret")                     \
    X(RSQRT, "rsqrt")                 \
    X(SAD, "sad")                     \
    X(SELP, "selp")                   \
    X(SET, "set")                     \
    X(SETP, "setp")                   \
    X(SHF, "shf")                     \
    X(SHFL, "shfl")                   \
    X(SHL, "shl")                     \
    X(SHR, "shr")                     \
    X(SIN, "sin")                     \
    X(SLCT, "slct")                   \
    X(SQRT, "sqrt")                   \
    X(ST, "st")                       \
    X(SUB, "sub")                     \
    X(SUBC, "subc")                   \
    X(SZEXT, "szext")                 \
    X(TANH, "tanh")                   \
    X(TESTP, "testp")                 \
    X(TRAP, "trap")                   \
    X(VABSDIFF2, "vabsdiff2")         \
    X(VABSDIFF4, "vabsdiff4")         \
    X(VOTE, "vote")                   \
    X(XOR, "xor")

#define AS_OP(id, spelling) OP_##id,
typedef enum { OP_OTHER, PTX_OPS(AS_OP) } PtxOp;

typedef enum { CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT, CLASS_PREDICATE } PtxClass;

/* Columns: id, spelling, bytes, class. */
#define PTX_TYPES(X)              \
    X(PRED, "pred", 0, PREDICATE) \
    X(B8, "b8", 1, BITS)          \
    X(B16, "b16", 2, BITS)        \
    X(B32, "b32", 4, BITS)        \
    X(B64, "b64", 8, BITS)        \
    X(B128, "b128", 16, BITS)     \
    X(U8, "u8", 1, UNSIGNED)      \
    X(U16, "u16", 2, UNSIGNED)    \
    X(U32, "u32", 4, UNSIGNED)    \
    X(U64, "u64", 8, UNSIGNED)    \
    X(S8, "s8", 1, SIGNED)        \
    X(S16, "s16", 2, SIGNED)      \
    X(S32, "s32", 4, SIGNED)      \
    X(S64, "s64", 8, SIGNED)      \
    X(F16, "f16", 2, FLOAT)       \
    X(BF16, "bf16", 2, FLOAT)     \
    X(F16X2, "f16x2", 4, FLOAT)   \
    X(BF16X2, "bf16x2", 4, FLOAT) \
    X(F32, "f32", 4, FLOAT)       \
    X(F64, "f64", 8, FLOAT)

#define AS_TYPE(id, spelling, bytes, class) TYPE_##id,
typedef enum { TYPE_NONE, PTX_TYPES(AS_TYPE) } PtxType;

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONST,
    SPACE_PARAM,
} PtxSpace;

/* Words come without their dot. An unknown one gives OP_OTHER, TYPE_NONE or SPACE_GENERIC. */
PtxOp ptx_op_named(const char *word);
PtxType ptx_type_named(const char *word);
PtxSpace ptx_space_named(const char *word);

const char *ptx_op_name(PtxOp op);
const char *ptx_type_name(PtxType type);
const char *ptx_space_name(PtxSpace space);
unsigned ptx_type_size(PtxType type);
PtxClass ptx_type_class(PtxType type);
