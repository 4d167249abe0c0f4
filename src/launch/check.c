/* check.c: decides what gets a shadow, and runs the kernel over it.
 * The first run guesses what needs a shadow, and how fine. Where the kernel shows the guess to be
 * wrong, by writing through a const pointer or touching half an element, it is run again. So it is
 * if its frames need more room for their marks than was guessed. */
#include "launch/workspace.h"

#include <stdlib.h>

enum { WIDEST_GRANULE_SHIFT = 4, SUMMARY_THREADS = 256, SUMMARY_BLOCKS_EACH = 16 };

static void want_shadow(Check *check, uint32_t number, unsigned granule_shift)
{
    Harness *harness = check->harness;
    Shadow *shadow = NULL;
    VEC_FOR_EACH (known, &check->shadows)
        shadow = known->region == number ? known : shadow;
    if (!shadow) {
        Array *array = harness->arrays.items[number];
        unsigned widest =
            array ? harness->regions.items[number].element_shift : WIDEST_GRANULE_SHIFT;
        VEC_PUSH(&check->shadows, (Shadow){number, widest, array, 0});
        shadow = &check->shadows.items[check->shadows.count - 1];
    }
    if (granule_shift < shadow->granule_shift)
        shadow->granule_shift = granule_shift;

    const VariableRegion *variable = harness_variable(harness, number);
    if (variable)
        harness->variable_shifts[variable - harness->code.variables.items] =
            (uint8_t)(shadow->granule_shift + 1);
}

static void guess_shadows(Check *check)
{
    Harness *harness = check->harness;
    harness_describe(harness, check->call, &check->geometry, check->slots);
    for (size_t i = 0; i < check->slots->count; i++) {
        const Slot *slot = &check->slots->items[i];
        if (slot->array && (slot->is_output || slot->map))
            want_shadow(check, harness->regions.items[harness_slot_region(harness, i)].canonical,
                        WIDEST_GRANULE_SHIFT);
    }
    for (size_t i = 0; i < harness->code.variables.count; i++) {
        uint32_t number = harness_param_region(harness->code.param_count + i);
        const RuntimeRegion *region = &harness->regions.items[number];
        unsigned learnt = harness->variable_shifts[i];
        unsigned declared =
            (unsigned)__builtin_ctzll(harness->code.variables.items[i].symbol->align);
        if (region->size && (region->memory == MEMORY_SHARED || learnt))
            want_shadow(check, region->canonical, learnt ? learnt - 1 : declared);
    }
}

static bool refine_shadows(Check *check)
{
    bool refined = false;
    VEC_FOR_EACH (finding, &check->findings) {
        if (finding_kind(finding) == FINDING_NEEDS_SHADOW) {
            want_shadow(check, finding_region(finding), finding_variant(finding));
            refined = true;
        } else if (finding_kind(finding) == FINDING_NEEDS_MARKS) {
            check->harness->frame_span = finding->offsets.highest ^ RUNTIME_BIAS;
            refined = true;
        }
    }
    return refined;
}

bool check_run(Check *check, Error *err)
{
    uint64_t blocks = geometry_blocks(&check->geometry);
    uint64_t most_threads = workspace_most_threads(check->harness) - 2;
    if (blocks > most_threads / check_block_size(check))
        return fail(err, ERROR_UNSUPPORTED,
                    "check can follow %s threads, and this launch has %s blocks of %s",
                    text_count(most_threads).chars, text_count(blocks).chars,
                    text_count(geometry_threads(&check->geometry)).chars);
    guess_shadows(check);
    do {
        if (!workspace_run(check, &(RunExtras){0}, &check->findings, err))
            return false;
    } while (refine_shadows(check));
    return true;
}

bool check_coverage(Check *check, size_t slot, Array *coverage, RuntimeCoverage *totals, Error *err)
{
    Backend *device = harness_context(check->harness)->device;
    static const uint64_t exponents[DTYPE_COUNT] = {
        [DTYPE_F16] = 0x7c00, [DTYPE_BF16] = 0x7f80, [DTYPE_F32] = 0x7f80, [DTYPE_F64] = 0x7ff0};
    const Array *array = check->slots->items[slot].array;
    struct {
        uint64_t array;
        DevPtr coverage, totals;
        uint64_t size;
    } params = {exponents[array->dtype] << 32 | harness_slot_region(check->harness, slot),
                coverage ? coverage->address : 0,
                totals ? check->coverage_totals + slot * sizeof *totals : 0,
                shape_size(&array->shape)};
    uint64_t blocks = params.size / SUMMARY_THREADS + 1,
             most_blocks = SUMMARY_BLOCKS_EACH * (uint64_t)device->info.multiprocessors;
    DeviceKernel *summarise = &check->harness->summary_kernel;
    Launch launch = {
        .kernel = summarise,
        .geometry = {{blocks < most_blocks ? blocks : most_blocks, 1, 1},
                     {SUMMARY_THREADS, 1, 1},
                     0},
        .params = &params,
        .param_bytes = sizeof params,
        .runtime_state = &check->harness->state,
        .runtime_regions = check->harness->regions.items,
    };
    return (summarise->handle || device->find_kernel(device, check->harness->loaded,
                                                     "gridsh_summarise", summarise, err)) &&
           device->launch(device, &launch, err) &&
           (!totals || backend_download(device, totals, params.totals, sizeof *totals, err));
}

void check_end(Check *check)
{
    workspace_release(check);
    free(check->events);
    free(check->verdict.races.items);
    free(check->slots);
    free(check->findings.items);
    free(check->watched.items);
    free(check->other_sides.items);
    free(check->traces.items);
    free(check->samples);
    free(check->shadows.items);
    *check = (Check){0};
}
