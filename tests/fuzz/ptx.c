/* ptx.c: any text as a PTX file. Each kernel in it is instrumented in every mode, and is lowered
 * and run by the emulator. */
#include "base/clock.h"
#include "device/emulator/emulator.h"
#include "fuzz.h"
#include "instrument/instrument.h"
#include "launch/module.h"
#include "ptx/counters.h"
#include "ptx/tiles.h"

#include <stdlib.h>
#include <string.h>

/* A warp and a part of another. */
enum { THREADS = 40, SHARED_BYTES = 256, ARRAY_BYTES = 1024, MOST_PARAM_BYTES = 1 << 15 };
#define SECONDS_TO_RUN 0.002

static void instrument_every_way(const Kernel *kernel)
{
    PtxModule *expanded = NULL;
    Error err = {0};
    PtxExpansion how = {.includes_wmma = true, .is_for_instrumenting = true};
    if (!ptx_expand_tiles(kernel->module->ptx, how, &expanded, &err)) {
        fuzz_require_message(&err);
        return;
    }
    const PtxModule *module = expanded ? expanded : kernel->module->ptx;
    const PtxFunction *entry = ptx_find_function(module, kernel->entry->symbol->name);
    for (InstrumentMode mode = 0; mode < MODE_COUNT; mode++) {
        InstrumentRequest request = {.mode = mode,
                                     .module = module,
                                     .entry = entry,
                                     .signature = &kernel->signature,
                                     .runtime = &(PtxModule){.text = ""},
                                     .is_unoptimised = mode == MODE_CHECK,
                                     .is_for_emulator = mode == MODE_GUARD};
        Instrumented code;
        instrument(&request, &code);
        instrumented_free(&code);
    }
    ptx_free(expanded);
}

/* Every pointer leads to one small array, and every number is 3. */
static void run(Kernel *kernel, DevPtr array)
{
    char *params = memory_new(kernel->param_bytes, 1);
    for (size_t i = 0; i < kernel->signature.param_count; i++) {
        const Param *param = &kernel->signature.params[i];
        uint64_t value = param->is_pointer ? array : 3;
        memcpy(params + param->offset, &value,
               param->size < sizeof value ? param->size : sizeof value);
    }
    Launch launch = {.kernel = &kernel->raw,
                     .geometry = {{1, 1, 1}, {THREADS, 1, 1}, SHARED_BYTES},
                     .params = params,
                     .param_bytes = kernel->param_bytes,
                     .timeout = SECONDS_TO_RUN,
                     .started = clock_seconds()};
    Backend *device = kernel->module->context->device;
    Error err = {0};
    if (!device->fill(device, array, 1, ARRAY_BYTES, &err) ||
        !device->launch(device, &launch, &err))
        fuzz_require_message(&err);
    free(params);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static LaunchContext context;
    static DevPtr array;
    Error err = {0};
    if (!context.device) {
        Backend *device = context.device = emulator_open();
        fuzz_require(device->alloc(device, ARRAY_BYTES, &array, &err), "there is memory");
    }

    char *text = fuzz_string(data, size);
    KernelModule module = {.context = &context};
    module.request =
        (CompileRequest){.compiler = COMPILER_NONE, .source = text, .source_name = "input.ptx"};
    if (kernel_module_build(&module, &err)) {
        if (!kernel_module_unoptimised(&module, &err)) /* this inlines its wrappers */
            fuzz_require_message(&err);
        VEC_FOR_EACH (kernel, &module.kernels) {
            ptx_repeats_work(module.ptx, kernel->entry, true);
            instrument_every_way(kernel);
            if (kernel_load(kernel, &err) && kernel->param_bytes <= MOST_PARAM_BYTES)
                run(kernel, array);
        }
    } else {
        fuzz_require_message(&err);
    }
    kernel_module_free(&module);
    free(text);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_words(data, size, capacity, seed);
}
