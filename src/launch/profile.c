#include "launch/profile.h"

#include <stdlib.h>

enum { BLOCKS_A_WAVE = 1 << 18 };

typedef struct {
    RuntimeTraffic traffic[RUNTIME_COUNTER_COPIES][RUNTIME_FINDING_SLOTS];
    RuntimeVisits visits[][RUNTIME_COUNTER_COPIES];
} Counters;

static void add_up(const Counters *counters, size_t basic_blocks, Profile *profile)
{
    profile->traffic = memory_new(RUNTIME_FINDING_SLOTS, sizeof *profile->traffic);
    profile->visits = memory_new(basic_blocks, sizeof *profile->visits);
    for (size_t copy = 0; copy < RUNTIME_COUNTER_COPIES; copy++) {
        VEC_FOR_EACH (finding, &profile->findings) {
            const RuntimeTraffic *part = &counters->traffic[copy][finding->slot];
            RuntimeTraffic *sum = &profile->traffic[finding->slot];
            sum->requests += part->requests;
            sum->asked_bytes += part->asked_bytes;
            sum->needed_bytes += part->needed_bytes;
            sum->taken += part->taken;
            sum->fewest += part->fewest;
        }
        for (size_t block = 0; block < basic_blocks; block++) {
            profile->visits[block].warps += counters->visits[block][copy].warps;
            profile->visits[block].lanes += counters->visits[block][copy].lanes;
        }
    }
}

bool profile_run(Harness *harness, const Call *call, const Geometry *geometry, double timeout,
                 Profile *profile, Error *err)
{
    KernelModule *module = harness->kernel->module;
    Backend *device = module->context->device;
    size_t basic_blocks = harness->code.basic_blocks;
    size_t bytes = sizeof(Counters) + basic_blocks * sizeof(RuntimeVisits[RUNTIME_COUNTER_COPIES]);
    DevPtr on_device;
    if (!device->alloc(device, bytes, &on_device, err))
        return false;
    harness_describe(harness, call, geometry, NULL);
    harness->state.traffic = on_device + offsetof(Counters, traffic);
    harness->state.visits = on_device + offsetof(Counters, visits);

    Counters *counters = memory_new(1, bytes);
    HarnessRun run = {.timeout = timeout, .blocks_a_wave = BLOCKS_A_WAVE};
    bool ran = device->fill(device, on_device, 0, bytes, err) &&
               kernel_module_copy_state(module, harness->ptx, harness->loaded, err) &&
               harness_run(harness, call, geometry, &run, &profile->findings, err) &&
               backend_download(device, counters, on_device, bytes, err);
    if (ran)
        add_up(counters, basic_blocks, profile);
    free(counters);
    device->release(device, on_device);
    return ran;
}

void profile_free(Profile *profile)
{
    free(profile->findings.items);
    free(profile->traffic);
    free(profile->visits);
    *profile = (Profile){0};
}
