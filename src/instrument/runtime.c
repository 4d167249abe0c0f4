/* runtime.c: the device runtime, as PTX to put in front of a kernel. */
#include "base/embedded.h"
#include "compile/compile.h"
#include "instrument/instrument.h"

#include <stdlib.h>
#include <string.h>

/* The oldest that every NVRTC compiles for. GRIDSH_LOCKSTEP then keeps out what sm_52 lacks. */
enum { LOCKSTEP_RUNTIME_CAPABILITY = 75 };

/* NVRTC emits every constexpr as a variable, which nothing uses, and whose name a user's may have.
 */
static PtxModule *without_foreign_variables(Text *ptx, Error *err)
{
    PtxModule *module = ptx_parse(ptx->chars, err);
    if (!module)
        return NULL;
    VEC_FOR_EACH (variable, &module->variables) {
        PtxSpan span = (*variable)->span;
        if (!text_starts_with((*variable)->name, "gridsh_"))
            memset(ptx->chars + span.start, ' ', span.end - span.start);
    }
    module->text = arena_string(&module->arena, ptx->chars, ptx->length);
    return module;
}

const PtxModule *instrument_runtime(const InstrumentRequest *wanted, int capability, Error *err)
{
    static const char *const paths[MODE_COUNT] = {[MODE_GUARD] = "kernels/runtime/guard.cu",
                                                  [MODE_CHECK] = "kernels/runtime/check.cu",
                                                  [MODE_PROFILE] = "kernels/runtime/profile.cu"};
    static PtxModule *runtimes[MODE_COUNT][2], *native;
    if (wanted->native_runtime)
        return native ? native : (native = ptx_parse(wanted->native_runtime, err));

    InstrumentMode mode = wanted->mode;
    bool is_lockstep = instrument_needs_lockstep(wanted->module);
    PtxModule **runtime = &runtimes[mode][is_lockstep];
    if (*runtime)
        return *runtime;
    CompileRequest request = {
        .source = embedded_find(paths[mode])->text,
        .source_name = paths[mode],
        .capability = capability,
        .omits_lines = true,
    };
    if (is_lockstep && capability > LOCKSTEP_RUNTIME_CAPABILITY)
        request.capability = LOCKSTEP_RUNTIME_CAPABILITY;
    if (is_lockstep)
        VEC_PUSH(&request.defines, "GRIDSH_LOCKSTEP=1");
    Compiled compiled = {0};
    if (compile_source(&request, &compiled, err))
        *runtime = without_foreign_variables(&compiled.ptx, err);
    compiled_free(&compiled);
    free(request.defines.items);
    return *runtime;
}
