#include "launch/guard.h"

/* A GPU gets through this many empty blocks in a few milliseconds. */
enum { BLOCKS_A_WAVE = 1 << 21 };

/* Padded rows take the slow path. So do writes that must be marked, if their type is unknown or
 * has another size than the array's elements. */
static void open_fast_paths(Harness *harness)
{
    for (size_t i = 0; i < harness->code.param_count; i++) {
        const RuntimeRegion *region = &harness->regions.items[harness_param_region(i)];
        RuntimeFastRegion *fast = &harness->fast[i];
        const Param *param = &harness->kernel->signature.params[i];
        bool can_mark = param->has_dtype && dtype_size(param->dtype) == 1U << region->element_shift;
        fast->read_size = region->pitch ? 0 : region->size;
        fast->write_size = region->written && !can_mark ? 0 : fast->read_size;
        fast->written = region->written;
    }
}

bool guard_launch(Harness *harness, const Call *call, const Geometry *geometry, const Slots *slots,
                  HarnessRun *run, Findings *findings, Error *err)
{
    KernelModule *module = harness->kernel->module;
    harness_describe(harness, call, geometry, slots);
    open_fast_paths(harness);
    run->blocks_a_wave = BLOCKS_A_WAVE;
    return kernel_module_move_state(module, harness->loaded, err) &&
           harness_run(harness, call, geometry, run, findings, err);
}
