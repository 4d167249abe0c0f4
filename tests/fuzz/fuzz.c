#include "fuzz.h"

#include "base/memory.h"
#include "compile/worker.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct {
    size_t start, end;
} Stretch;

static const char *const edge_numbers[] = {
    "0",     "1",          "3",          "33",         "256",           "65536",
    "-1",    "2147483647", "2147483648", "4294967295", "1099511627776", "9223372036854775807",
    "1e999", "0.5",
};

static bool is_in_word(int c)
{
    return isalnum(c) || c == '_' || c == '%' || c == '$';
}

static bool is_in_line(int c)
{
    return c != '\n';
}

static Stretch pick(const uint8_t *data, size_t size, bool (*is_inside)(int), unsigned *seed)
{
    size_t start = (size_t)rand_r(seed) % size;
    while (start < size && !is_inside(data[start]))
        start++;
    size_t end = start;
    while (start > 0 && is_inside(data[start - 1]))
        start--;
    while (end < size && is_inside(data[end]))
        end++;
    return (Stretch){start, end};
}

/* Returns the new size. `text` may lie in `data`. */
static size_t replace(uint8_t *data, size_t size, size_t capacity, Stretch old, const void *text,
                      size_t length)
{
    size_t new_size = size - (old.end - old.start) + length;
    if (new_size > capacity)
        return size;
    Bytes copy = fuzz_bytes(text, length);
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, copy.data, length);
    free(copy.data);
    return new_size;
}

size_t fuzz_mutate_words(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (!size || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    bool (*is_inside)(int) = rand_r(&seed) % 3 ? is_in_word : is_in_line;
    Stretch old = pick(data, size, is_inside, &seed), other = pick(data, size, is_inside, &seed);
    const char *number = edge_numbers[(size_t)rand_r(&seed) % COUNT_OF(edge_numbers)];
    switch (rand_r(&seed) % 6) {
    case 0:
        return replace(data, size, capacity, old, number, strlen(number));
    case 1: /* with the dot or blank before it */
        old.start -= old.start > 0;
        return replace(data, size, capacity, old, "", 0);
    case 2: /* likewise, and the old one stays */
        other.start -= other.start > 0;
        old.start = old.end;
        break;
    default:
        break;
    }
    return replace(data, size, capacity, old, data + other.start, other.end - other.start);
}

char *fuzz_string(const uint8_t *data, size_t size)
{
    return memcpy(memory_new(size + 1, 1), data, size);
}

Bytes fuzz_bytes(const uint8_t *data, size_t size)
{
    return (Bytes){memcpy(memory_new(size, 1), data, size), size};
}

void fuzz_require(bool condition, const char *expectation)
{
    if (!condition) {
        fprintf(stderr, "it is not so that %s\n", expectation);
        abort();
    }
}

void fuzz_require_message(const Error *err)
{
    fuzz_require(err->text[0] != '\0', "a refusal has a message");
}

static bool is_nan(const HostArray *array, uint64_t index)
{
    return isnan(number_to_double(dtype_read(array->dtype, host_array_element(array, index))));
}

bool fuzz_arrays_equal(const HostArray *a, const HostArray *b)
{
    if (a->dtype != b->dtype ||
        !text_equal(shape_format(&a->shape).chars, shape_format(&b->shape).chars))
        return false;
    for (uint64_t i = 0; i < shape_size(&a->shape); i++) {
        bool differs =
            memcmp(host_array_element(a, i), host_array_element(b, i), dtype_size(a->dtype)) != 0;
        if (differs && !(is_nan(a, i) && is_nan(b, i)))
            return false;
    }
    return true;
}

__attribute__((weak)) void fuzz_prepare(const char *target)
{
    (void)target;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    worker_serve_if_asked(*argc, *argv);
    fuzz_prepare(basename(**argv));
    return 0;
}
