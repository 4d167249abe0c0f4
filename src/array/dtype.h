/* dtype.h: element types, and single elements on the host. */
#pragma once

#include "base/text.h"

typedef enum { NUMBER_UNSIGNED, NUMBER_SIGNED, NUMBER_FLOAT } NumberKind;

/* Columns: id, name, bytes, kind. */
#define DTYPES(X)              \
    X(U8, "u8", 1, UNSIGNED)   \
    X(I8, "i8", 1, SIGNED)     \
    X(U16, "u16", 2, UNSIGNED) \
    X(I16, "i16", 2, SIGNED)   \
    X(U32, "u32", 4, UNSIGNED) \
    X(I32, "i32", 4, SIGNED)   \
    X(U64, "u64", 8, UNSIGNED) \
    X(I64, "i64", 8, SIGNED)   \
    X(F16, "f16", 2, FLOAT)    \
    X(BF16, "bf16", 2, FLOAT)  \
    X(F32, "f32", 4, FLOAT)    \
    X(F64, "f64", 8, FLOAT)

#define AS_DTYPE(id, name, bytes, kind) DTYPE_##id,
typedef enum { DTYPES(AS_DTYPE) DTYPE_COUNT } DType;

/* The value of an element of any type, without loss. */
typedef struct {
    NumberKind kind;
    union {
        uint64_t as_unsigned;
        int64_t as_signed;
        double as_float;
    };
} Number;

const char *dtype_name(DType dtype);
size_t dtype_size(DType dtype);
NumberKind dtype_kind(DType dtype);
bool dtype_parse(const char *name, DType *out, Error *err);

/* Elements need no alignment. */
Number dtype_read(DType dtype, const void *element);
/* Floats round. An integer type refuses a fraction, or a value outside its range. */
bool dtype_write(DType dtype, Number value, void *element, Error *err);

double number_to_double(Number value);
/* The shortest text that reads back as the same element; "nan", "inf" and "-inf" included. */
Phrase dtype_format(DType dtype, const void *element);
