#include "launch/module.h"

#include "compile/source.h"
#include "launch/harness.h"

#include <stdlib.h>
#include <string.h>

static bool is_kernel(const PtxFunction *function)
{
    return function->is_entry && function->has_body;
}

static bool compile(KernelModule *module, Error *err)
{
    compiled_free(&module->compiled);
    ptx_free(module->ptx);
    module->ptx = NULL;
    if (!compile_source(&module->request, &module->compiled, err))
        return false;
    module->ptx = ptx_parse(text_string(&module->compiled.ptx), module->request.source_name, err);
    return module->ptx != NULL;
}

static const char *type_symbol_of(const KernelModule *module, const char *symbol)
{
    VEC_FOR_EACH (name, &module->compiled.names)
        if (text_equal(name->symbol, symbol))
            return name->type_symbol;
    return symbol;
}

/* The symbol of an extern "C" kernel says nothing of its types, so they take a second compile. */
static bool ask_for_missing_types(KernelModule *module)
{
    size_t asked_before = module->request.expressions.count;
    VEC_FOR_EACH (function, &module->ptx->functions) {
        const char *symbol = (*function)->symbol->name;
        if (is_kernel(*function) && !text_starts_with(type_symbol_of(module, symbol), "_Z"))
            VEC_PUSH(&module->request.expressions,
                     arena_string(&module->arena, symbol, strlen(symbol)));
    }
    return module->request.expressions.count > asked_before;
}

static void name_params(KernelModule *module, Kernel *kernel)
{
    Signature *signature = &kernel->signature;
    const char **names = memory_new(signature->param_count, sizeof *names);
    source_parameter_names(module->request.source, signature->base_name, kernel->entry->line,
                           &module->arena, names, signature->param_count);
    for (size_t i = 0; i < signature->param_count; i++) {
        Text fallback = {0};
        text_printf(&fallback, "arg%zu", i + 1);
        signature->params[i].name =
            names[i] ? names[i] : arena_string(&module->arena, fallback.chars, fallback.length);
        text_free(&fallback);
    }
    free(names);
}

static void lay_out_params(Kernel *kernel)
{
    for (size_t i = 0; i < kernel->signature.param_count; i++) {
        const PtxSymbol *declared = kernel->entry->params.items[i];
        Param *param = &kernel->signature.params[i];
        param->offset = round_up(kernel->param_bytes, declared->align);
        param->size = declared->size;
        kernel->param_bytes = param->offset + param->size;

        bool is_enum =
            !param->is_pointer && !param->has_dtype && !declared->is_array && param->size == 4;
        if (is_enum) {
            param->has_dtype = true;
            param->dtype = DTYPE_I32;
            param->components = 1;
        }
    }
}

static bool add_kernel(KernelModule *module, const PtxFunction *entry, Error *err)
{
    Kernel kernel = {.module = module, .entry = entry};
    const char *symbol = entry->symbol->name;
    if (!signature_parse(symbol, type_symbol_of(module, symbol), &module->arena, &kernel.signature,
                         err))
        return false;
    if (kernel.signature.param_count != entry->params.count)
        return fail(err, ERROR_UNSUPPORTED, "cannot match the parameters of %s with its PTX",
                    kernel.signature.name);
    name_params(module, &kernel);
    lay_out_params(&kernel);
    kernel.usage = ptx_usage(module->ptx, entry);
    VEC_PUSH(&module->kernels, kernel);

    /* Only a GPU's assembler would notice, and the emulator must not be more lenient. */
    if (kernel.usage.static_shared_bytes > MAX_STATIC_SHARED_BYTES)
        return fail_at(err, ERROR_COMPILE, entry->line,
                       "%s declares %s bytes of __shared__ memory; the limit is %s. More has to be "
                       "`extern __shared__`, with its size given at the launch",
                       kernel.signature.name, text_count(kernel.usage.static_shared_bytes).chars,
                       text_count(MAX_STATIC_SHARED_BYTES).chars);
    return true;
}

bool kernel_module_build(KernelModule *module, Error *err)
{
    module->request.capability = module->device->info.capability;
    if (!compile(module, err) || (ask_for_missing_types(module) && !compile(module, err)))
        return false;
    VEC_FOR_EACH (function, &module->ptx->functions)
        if (is_kernel(*function) && !add_kernel(module, *function, err))
            return false;
    return true;
}

void kernel_module_free(KernelModule *module)
{
    VEC_FOR_EACH (kernel, &module->kernels) {
        for (HarnessKind kind = 0; kind < HARNESS_KINDS; kind++)
            harness_free(kernel->harnesses[kind]);
        ptx_usage_free(&kernel->usage);
    }
    free(module->kernels.items);
    if (module->loaded)
        module->device->unload(module->device, module->loaded);
    ptx_free(module->ptx);
    ptx_free(module->unoptimised);
    compiled_free(&module->compiled);
    free(module->request.defines.items);
    free(module->request.options.items);
    free(module->request.expressions.items);
    arena_free(&module->arena);
    *module = (KernelModule){0};
}

bool kernel_load(Kernel *kernel, Error *err)
{
    KernelModule *module = kernel->module;
    Backend *device = module->device;
    if (!module->loaded &&
        !device->load(device, module->ptx->text, module->request.source_name, &module->loaded, err))
        return false;
    return kernel->raw.handle ||
           device->find_kernel(device, module->loaded, kernel->entry->symbol->name, &kernel->raw,
                               err);
}

const PtxModule *kernel_module_unoptimised(KernelModule *module, Error *err)
{
    if (module->unoptimised)
        return module->unoptimised;
    CompileRequest request = module->request;
    request.is_unoptimised = true;
    Compiled compiled = {0};
    if (compile_source(&request, &compiled, err))
        module->unoptimised = ptx_parse(text_string(&compiled.ptx), request.source_name, err);
    compiled_free(&compiled);
    return module->unoptimised;
}
