/* runtime.c: the device runtime, as PTX to put in front of a kernel. */
#include "base/embedded.h"
#include "compile/compile.h"
#include "instrument/instrument.h"

#include <string.h>

/* NVRTC emits every constexpr as a variable, which nothing uses, and whose name a user's may have.
 */
static bool blank_foreign_variables(Text *ptx, Error *err)
{
    PtxModule *module = ptx_parse(ptx->chars, err);
    if (!module)
        return false;
    VEC_FOR_EACH (variable, &module->variables) {
        PtxSpan span = (*variable)->span;
        if (!text_starts_with((*variable)->name, "gridsh_"))
            memset(ptx->chars + span.start, ' ', span.end - span.start);
    }
    ptx_free(module);
    return true;
}

const char *instrument_runtime(InstrumentMode mode, int capability, Error *err)
{
    static const char *const paths[MODE_COUNT] = {[MODE_GUARD] = "kernels/runtime/guard.cu",
                                                  [MODE_CHECK] = "kernels/runtime/check.cu",
                                                  [MODE_PROFILE] = "kernels/runtime/profile.cu"};
    static Compiled runtimes[MODE_COUNT];

    Compiled *runtime = &runtimes[mode];
    CompileRequest request = {
        .source = embedded_find(paths[mode])->text,
        .source_name = paths[mode],
        .capability = capability,
        .omits_lines = true,
    };
    if (!runtime->ptx.length &&
        !(compile_source(&request, runtime, err) && blank_foreign_variables(&runtime->ptx, err))) {
        compiled_free(runtime);
        return NULL;
    }
    const char *last_of_header = strstr(runtime->ptx.chars, ".address_size");
    return last_of_header + strcspn(last_of_header, "\n");
}
