/* npy.c: any bytes as a .npy file. What loads must survive being saved and loaded again. */
#include "fuzz.h"
#include "io/formats.h"

#include <stdlib.h>

static void require_round_trip(const HostArray *array)
{
    Error err;
    Bytes saved;
    FILE *stream = open_memstream((char **)&saved.data, &saved.size);
    fuzz_require(io_write_npy(stream, array, &err), "what was loaded can be saved");
    fclose(stream);

    HostArray again = {0};
    fuzz_require(io_read_npy(saved, &again, &err), "what was saved can be loaded");
    fuzz_require(fuzz_arrays_equal(array, &again), "the array comes back as it was");
    host_array_free(&again);
    free(saved.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    Bytes file = fuzz_bytes(data, size);
    HostArray array = {0};
    Error err = {0};
    if (io_read_npy(file, &array, &err)) {
        require_round_trip(&array);
    } else {
        fuzz_require_message(&err);
    }
    host_array_free(&array);
    free(file.data);
    return 0;
}
