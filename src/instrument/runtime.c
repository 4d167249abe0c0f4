/* runtime.c: the device runtime, as PTX to put in front of a kernel. */
#include "base/embedded.h"
#include "compile/compile.h"
#include "instrument/instrument.h"

#include <string.h>

const char *instrument_runtime(InstrumentMode mode, int capability, Error *err)
{
    static const char *const paths[MODE_COUNT] = {
        [MODE_GUARD] = "kernels/runtime/guard.cu", [MODE_CHECK] = "kernels/runtime/check.cu"};
    static Compiled runtimes[MODE_COUNT];

    Compiled *runtime = &runtimes[mode];
    CompileRequest request = {
        .source = embedded_find(paths[mode])->text,
        .source_name = paths[mode],
        .capability = capability,
        .omits_lines = true,
    };
    if (!runtime->ptx.length && !compile_source(&request, runtime, err)) {
        compiled_free(runtime);
        return NULL;
    }
    const char *last_of_header = strstr(runtime->ptx.chars, ".address_size");
    return last_of_header + strcspn(last_of_header, "\n");
}
