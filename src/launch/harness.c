/* harness.c: making a harness, and describing a call's regions. */
#include "launch/harness.h"

#include "launch/accessors.h"
#include "launch/wmma_probe.h"
#include "ptx/tiles.h"

#include <stdlib.h>

enum { RESERVED_SHARED_BYTES = 1024 };
enum { REGISTERS_A_BLOCK = 65536, MOST_REGISTERS = 255, REGISTER_STEP = 8 };
enum { GUARD_EXTRA_REGISTERS = 8 };

/* A launch that works raw has to work instrumented too, so the added code may not use registers
 * that the largest block needs. The guard keeps a small kernel's occupancy too. */
static int register_limit(const Kernel *kernel, InstrumentMode mode)
{
    if (!kernel->raw.registers)
        return 0;
    const DeviceInfo *info = &kernel->module->context->device->info;
    int for_full_occupancy = info->registers_per_multiprocessor / info->threads_per_multiprocessor /
                             REGISTER_STEP * REGISTER_STEP;
    if (mode == MODE_GUARD && kernel->raw.registers + GUARD_EXTRA_REGISTERS <= for_full_occupancy)
        return for_full_occupancy;
    /* As many blocks have to be resident as fit raw. */
    if (kernel->usage.syncs_grid) {
        int own = (int)round_up((uint64_t)kernel->raw.registers, REGISTER_STEP);
        own = own < MOST_REGISTERS ? own : MOST_REGISTERS;
        return own > for_full_occupancy ? own : for_full_occupancy;
    }
    /* Warps get their registers four at a time. */
    int threads = (int)round_up((uint64_t)kernel->raw.max_threads, 4 * (uint64_t)WARP_SIZE);
    int limit = REGISTERS_A_BLOCK / threads / REGISTER_STEP * REGISTER_STEP;
    return limit < MOST_REGISTERS ? limit : MOST_REGISTERS;
}

/* A profile counts instructions, so it needs the code of a raw launch. */
static const PtxModule *code_for(Kernel *kernel, HarnessKind kind, Error *err)
{
    if (kind == HARNESS_CHECK)
        return kernel_module_unoptimised(kernel->module, err);
    if (kind != HARNESS_PROFILE && accessors_can_be_tested(kernel))
        return kernel_module_axis_tested(kernel->module, err);
    return kernel->module->ptx;
}

static bool rewrite(Harness *harness, HarnessKind kind, Error *err)
{
    static const InstrumentMode modes[HARNESS_KINDS] = {[HARNESS_GUARD] = MODE_GUARD,
                                                        [HARNESS_CHECK] = MODE_CHECK,
                                                        [HARNESS_CHECK_OPTIMISED] = MODE_CHECK,
                                                        [HARNESS_PROFILE] = MODE_PROFILE};
    Kernel *kernel = harness->kernel;
    if (kernel->usage.launches_kernels)
        return fail(err, ERROR_UNSUPPORTED,
                    "%s launches other kernels, which cannot be guarded, checked or profiled. It "
                    "runs only raw",
                    kernel->signature.name);
    InstrumentRequest request = {
        .mode = modes[kind],
        .signature = &kernel->signature,
        .is_unoptimised = kind == HARNESS_CHECK,
        .is_for_emulator = kernel->module->context->device->info.is_emulator,
        .must_stay_resident = kernel->usage.syncs_grid,
    };
    request.max_registers = register_limit(kernel, request.mode);
    request.module = code_for(kernel, kind, err);
    if (!request.module)
        return false;
    Backend *device = kernel->module->context->device;
    PtxExpansion expansion = {.is_for_instrumenting = true};
    if (!wmma_probe(device, request.module, kernel->entry->symbol->name, &expansion.includes_wmma,
                    err) ||
        !ptx_expand_tiles(request.module, expansion, &harness->expanded, err))
        return false;
    request.module = harness->expanded ? harness->expanded : request.module;
    if (request.is_unoptimised)
        request.layouts = kernel->module->layouts;
    if (request.mode == MODE_CHECK)
        request.native_runtime = device->native_runtime;
    request.runtime = instrument_runtime(&request, device->info.capability, err);
    if (!request.runtime)
        return false;
    request.entry = ptx_find_function(request.module, kernel->entry->symbol->name);
    if (!request.entry || request.entry->params.count != kernel->signature.param_count)
        return fail(err, ERROR_COMPILE, "%s has changed since it was compiled; compile it again",
                    kernel->signature.name);
    harness->ptx = request.module;
    instrument(&request, &harness->code);
    return true;
}

static bool load(Harness *harness, Error *err)
{
    const KernelModule *module = harness->kernel->module;
    Backend *device = module->context->device;
    size_t variables = harness->code.variables.count + 1;
    harness->variable_addresses = memory_new(variables, sizeof(DevPtr));
    harness->variable_shifts = memory_new(variables, sizeof(uint8_t));
    harness->fast = memory_new(harness->code.param_count, sizeof *harness->fast);

    DevPtr addresses;
    bool loaded =
        device->load(device, harness->code.ptx.chars, &harness->loaded, err) &&
        device->find_kernel(device, harness->loaded, harness->kernel->entry->symbol->name,
                            &harness->device_kernel, err) &&
        device->find_variable(device, harness->loaded, "gridsh_state", &harness->state_address,
                              err) &&
        device->find_variable(device, harness->loaded, VARIABLE_ADDRESSES, &addresses, err) &&
        backend_download(device, harness->variable_addresses, addresses, variables * sizeof(DevPtr),
                         err);
    if (!loaded && err->kind == ERROR_COMPILE)
        return fail(err, ERROR_UNSUPPORTED,
                    "%s cannot be instrumented, so it runs only with raw = true: %s",
                    harness->kernel->signature.name, err->text);
    return loaded;
}

Harness *harness_for(Kernel *kernel, HarnessKind kind, Error *err)
{
    if (kernel->harnesses[kind])
        return kernel->harnesses[kind];
    Harness *harness = memory_new(1, sizeof *harness);
    harness->kernel = kernel;
    if (kernel_load(kernel, err) && rewrite(harness, kind, err) && load(harness, err))
        kernel->harnesses[kind] = harness;
    else
        harness_free(harness);
    return kernel->harnesses[kind];
}

void harness_free(Harness *harness)
{
    if (!harness)
        return;
    Backend *device = harness_context(harness)->device;
    device->release(device, harness->tables);
    device->unload(device, harness->loaded);
    instrumented_free(&harness->code);
    ptx_free(harness->expanded);
    text_free(&harness->uploaded);
    free(harness->variable_addresses);
    free(harness->variable_shifts);
    free(harness->regions.items);
    free(harness->arrays.items);
    free(harness->fast);
    free(harness);
}

const VariableRegion *harness_variable(const Harness *harness, uint32_t region)
{
    uint32_t first = harness_param_region(harness->code.param_count);
    bool is_variable = region >= first && region - first < harness->code.variables.count;
    return is_variable ? &harness->code.variables.items[region - first] : NULL;
}

static void add_region(Harness *harness, RuntimeRegion region, Array *array)
{
    region.canonical = (unsigned)harness->regions.count;
    VEC_PUSH(&harness->regions, region);
    VEC_PUSH(&harness->arrays, array);
}

/* A null pointer's region is empty. */
static void add_array(Harness *harness, Array *array, const Array *map)
{
    RuntimeRegion region = {.memory = MEMORY_GLOBAL};
    if (array) {
        region.base = array->address;
        region.size = array_allocated_bytes(array);
        region.element_shift = (unsigned)__builtin_ctzll(dtype_size(array->dtype));
        region.written = map ? map->address : 0;
    }
    if (array && array->pitch != array->row_bytes) {
        region.pitch = array->pitch;
        region.row_bytes = array->row_bytes;
    }
    add_region(harness, region, array);
}

/* An array that is passed twice goes by its first parameter that can write to it. */
static size_t canonical_param(const Call *call, size_t param)
{
    const Signature *signature = &call->kernel->signature;
    size_t best = param;
    for (size_t i = signature->param_count; call->arrays[param] && i-- > 0;) {
        bool is_no_worse = !signature->params[i].is_const || signature->params[best].is_const;
        bool is_better = !signature->params[i].is_const && signature->params[best].is_const;
        if (call->arrays[i] == call->arrays[param] && (is_better || (is_no_worse && i < best)))
            best = i;
    }
    return best;
}

static void add_variables(Harness *harness, const Geometry *geometry)
{
    unsigned dynamic_shared = 0, names = 0; /* every extern array is the same memory */
    for (size_t i = 0; i < harness->code.variables.count; i++) {
        const VariableRegion *variable = &harness->code.variables.items[i];
        PtxSpace space = variable->symbol->space;
        RuntimeRegion region = {harness->variable_addresses[i], variable->size,
                                .memory = MEMORY_GLOBAL, .is_variable = true,
                                .is_constant = space == SPACE_CONST};
        if (space == SPACE_SHARED || space == SPACE_LOCAL)
            region.memory = space == SPACE_SHARED ? MEMORY_SHARED : MEMORY_LOCAL;
        add_region(harness, region, NULL);

        RuntimeRegion *added = &harness->regions.items[harness->regions.count - 1];
        if (variable->symbol->is_extern) {
            dynamic_shared = dynamic_shared ? dynamic_shared : added->canonical;
            added->canonical = dynamic_shared;
            added->name = ++names <= RUNTIME_MOST_NAMES ? names : 0;
            added->size = geometry->shared_bytes;
        }
    }
}

static bool has_slot(const Harness *harness, const Array *array)
{
    for (size_t slot = 0; slot < harness->slot_count; slot++)
        if (harness->arrays.items[harness_slot_region(harness, slot)] == array)
            return true;
    return false;
}

/* A kernel can have been handed a pointer to another array only inside an array of 64-bit or
 * untyped elements, or through a variable. Otherwise such a pointer is wild, wherever it lands. */
static bool may_know_other_arrays(const Harness *harness, const Call *call)
{
    for (size_t i = 0; i < harness->code.param_count; i++) {
        const Param *param = &call->kernel->signature.params[i];
        bool holds_addresses =
            dtype_size(param->dtype) == 8 && dtype_kind(param->dtype) != NUMBER_FLOAT;
        if (!param->has_dtype || holds_addresses)
            return true;
    }
    VEC_FOR_EACH (variable, &harness->code.variables)
        if (kernel_module_keeps_state_in(variable->symbol))
            return true;
    return false;
}

static int compare_bases(const void *a, const void *b, void *regions)
{
    const RuntimeRegion *all = regions;
    uint64_t left = all[*(const unsigned *)a].base, right = all[*(const unsigned *)b].base;
    return (left > right) - (left < right);
}

/* A matrix that is an array of pointers has a region for each row, and the runtime looks up every
 * pointer that is loaded. Returns the first region that is sorted. */
static unsigned sort_other_arrays(Harness *harness)
{
    enum { MOST_UNSORTED = 16 };
    RuntimeRegion *regions = harness->regions.items;
    unsigned first = harness_slot_region(harness, harness->code.param_count);
    size_t count = harness->regions.count - first;
    if (count <= MOST_UNSORTED)
        return (unsigned)harness->regions.count;
    unsigned *numbers = memory_new(count, sizeof *numbers);
    for (unsigned i = 0; i < count; i++)
        numbers[i] = first + i;
    qsort_r(numbers, count, sizeof *numbers, compare_bases, regions);
    for (size_t i = 0; i < count; i++)
        regions[first + i].by_address = numbers[i];
    free(numbers);
    return first;
}

void harness_describe(Harness *harness, const Call *call, const Geometry *geometry,
                      const Slots *slots)
{
    const LaunchContext *context = harness_context(harness);
    harness->regions.count = harness->arrays.count = 0;
    while (harness->regions.count < ORIGIN_FIRST_PARAM)
        add_region(harness, (RuntimeRegion){0}, NULL);
    for (size_t i = 0; i < harness->code.param_count; i++) {
        add_array(harness, call->arrays[i], slots ? slots->items[i].map : NULL);
        RuntimeRegion *region = &harness->regions.items[harness_param_region(i)];
        region->canonical = harness_param_region(canonical_param(call, i));
        harness->fast[i] = (RuntimeFastRegion){.base = region->base};
    }
    add_variables(harness, geometry);
    harness->slot_count = slots ? slots->count : harness->code.param_count;
    for (size_t i = harness->code.param_count; slots && i < slots->count; i++)
        add_array(harness, slots->items[i].array, slots->items[i].map);
    bool knows_others = harness->code.has_dynamic_origins && may_know_other_arrays(harness, call);
    if (knows_others)
        for (Array *array = LIST_FIRST(&context->arrays); array; array = LIST_NEXT(array, link))
            if (!has_slot(harness, array))
                add_array(harness, array, NULL);

    /* The rest of the stack is left for the runtime's own calls. */
    uint64_t stack_bytes = (uint64_t)context->device->info.stack_bytes;
    uint64_t reach = stack_bytes / 4 * (harness->code.is_recursive ? 3 : 1);
    harness->state = (RuntimeState){
        .first_sorted = sort_other_arrays(harness),
        .allows_unknown = harness->code.allocates || (knows_others && context->has_heap),
        .reserved_shared = harness->code.uses_reserved_shared ? RESERVED_SHARED_BYTES : 0,
        .stack_reach = (unsigned)(reach + harness->code.frame_bytes),
    };
}
