/* text.c: any bytes as a text file of numbers; the first byte and the length pick the options.
 * What loads must survive being saved and loaded again. */
#include "fuzz.h"
#include "io/formats.h"

#include <stdlib.h>

static LoadOptions options_from(uint8_t byte)
{
    unsigned dtype = byte % 16, mark = byte / 16 % 4, skip = byte / 64;
    return (LoadOptions){.has_dtype = dtype<DTYPE_COUNT, .dtype = dtype % DTYPE_COUNT,
                                            .decimal_mark = ",.\0"[mark], .has_skip = skip> 0,
                         .skip = skip ? (int)skip - 1 : 0};
}

static void require_round_trip(const HostArray *array, char separator)
{
    Error err;
    Bytes saved;
    FILE *stream = open_memstream((char **)&saved.data, &saved.size);
    fuzz_require(io_write_text(stream, array, separator, &err), "what was loaded can be saved");
    fclose(stream);

    HostArray again = {0};
    LoadOptions options = {.has_dtype = true, .dtype = array->dtype};
    fuzz_require(io_read_text(saved, &options, &again, &err), "what was saved can be loaded");
    fuzz_require(fuzz_arrays_equal(array, &again), "the array comes back as it was");
    host_array_free(&again);
    free(saved.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    Bytes file = fuzz_bytes(data + 1, size - 1);
    LoadOptions options = options_from(data[0]);
    Text warnings = {0};
    options.warnings = &warnings;
    options.separator = "\0\0\0\0\0\0,;\t| "[size % 11];
    options.index = size % 7 == 0 ? INDEX_DROP : INDEX_UNSAID;
    HostArray array = {0};
    Error err = {0};
    if (io_read_text(file, &options, &array, &err)) {
        require_round_trip(&array, size % 2 ? ',' : ' ');
    } else {
        fuzz_require_message(&err);
    }
    host_array_free(&array);
    text_free(&warnings);
    free(file.data);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_words(data, size, capacity, seed);
}
