/* fuzz.h: what the fuzz targets share. */
#pragma once

#include "array/host_array.h"
#include "io/stream.h"

/* libFuzzer calls this first, in place of a `main` of ours. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
/* A target may define this, which is given its name before the clock starts. */
void fuzz_prepare(const char *target);
/* Each target defines this. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Those whose input is a language define this too, as fuzz_mutate_words. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* Changes whole words and lines as often as bytes, so that more of the results still parse. */
size_t fuzz_mutate_words(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* Copies, for the caller to free. They have no byte to spare, so that an overrun is seen. */
char *fuzz_string(const uint8_t *data, size_t size);
Bytes fuzz_bytes(const uint8_t *data, size_t size);

/* Ends the run, as a crash does. */
void fuzz_require(bool condition, const char *expectation);
/* A refusal has to say something. */
void fuzz_require_message(const Error *err);
/* Both have one shape and type, and the same elements; any NaN equals any other. */
bool fuzz_arrays_equal(const HostArray *a, const HostArray *b);
