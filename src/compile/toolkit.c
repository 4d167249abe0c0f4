#include "compile/toolkit.h"

#include "base/library.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef GRIDSH_CUDA_ROOT
#define GRIDSH_CUDA_ROOT NULL
#endif

/* Later architectures go through another code generator, whose debug information differs. */
enum { LAST_DEBUG_CAPABILITY = 90 };

static Toolkit the_toolkit;

static bool find_library(const char *root, const char *name_pattern, char path[PATH_MAX])
{
    char literal_root[PATH_MAX];
    size_t length = 0;
    for (const char *c = root; *c && length + 2 < sizeof literal_root; c++) {
        if (strchr("*?[{},\\", *c))
            literal_root[length++] = '\\';
        literal_root[length++] = *c;
    }
    literal_root[length] = '\0';

    char pattern[2 * PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/{lib64,lib,lib/*-gnu}/%s", literal_root, name_pattern);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return false;
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

bool toolkit_find_program(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name);
        if (*folder == '/' && access(path, X_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    *path = '\0';
    return false;
}

static void settle_on(Toolkit *toolkit, const char *root)
{
    char header[PATH_MAX];
    snprintf(toolkit->root, sizeof toolkit->root, "%s", root);
    snprintf(header, sizeof header, "%s/include/cuda_fp16.h", root);
    if (access(header, R_OK) == 0)
        snprintf(toolkit->include_folder, sizeof toolkit->include_folder, "%s/include", root);
    snprintf(toolkit->nvcc, sizeof toolkit->nvcc, "%s/bin/nvcc", root);
    if (access(toolkit->nvcc, X_OK) != 0)
        toolkit_find_program("nvcc", toolkit->nvcc);
}

/* Like scripts/cuda, this passes over toolkits older than CUDA 12. */
static bool find_under_roots(Toolkit *toolkit)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), GRIDSH_CUDA_ROOT,
                           "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (roots[i] && *roots[i] &&
            find_library(roots[i], "libnvrtc.so.1[2-9]*", toolkit->library)) {
            settle_on(toolkit, roots[i]);
            return true;
        }
    }
    return false;
}

static bool find_in_system(Toolkit *toolkit)
{
    void *library = dlopen("libnvrtc.so.13", RTLD_LAZY);
    library = library ? library : dlopen("libnvrtc.so.12", RTLD_LAZY);
    const struct link_map *loaded;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return false;
    snprintf(toolkit->library, sizeof toolkit->library, "%s", loaded->l_name);
    settle_on(toolkit, "/usr");
    return true;
}

const Toolkit *toolkit_find(Error *err)
{
    if (*the_toolkit.root || find_under_roots(&the_toolkit) || find_in_system(&the_toolkit))
        return &the_toolkit;
    error_fill(err, ERROR_DEVICE, 0,
               "cannot find NVRTC, the CUDA compiler library (libnvrtc.so.12 or .13). Set "
               "CUDA_HOME to a CUDA toolkit, or run `make deps` in gridsh's source folder");
    return NULL;
}

bool toolkit_find_library(const char *name, char path[PATH_MAX])
{
    return toolkit_find(&(Error){0}) && find_library(the_toolkit.root, name, path);
}

static bool start(Toolkit *toolkit, Error *err)
{
    void *library = dlopen(toolkit->library, RTLD_LAZY);
    if (!library)
        return fail(err, ERROR_DEVICE, "cannot load NVRTC: %s", dlerror());
    /* NVRTC opens its built-ins by name alone, which finds them only if they are loaded already. */
    char built_ins[PATH_MAX];
    if (find_library(toolkit->root, "libnvrtc-builtins.so.1[2-9]*", built_ins))
        dlopen(built_ins, RTLD_LAZY);
#define AND_FIND(name) &&library_function(library, "NVRTC", "nvrtc" #name, &toolkit->name, err)
    if (!(true NVRTC_FUNCTIONS(AND_FIND)))
        return false;
    toolkit->Version(&toolkit->major, &toolkit->minor);
    return true;
}

const Toolkit *toolkit_open(Error *err)
{
    bool is_open = the_toolkit.major || (toolkit_find(err) && start(&the_toolkit, err));
    return is_open ? &the_toolkit : NULL;
}

/* The newest that both NVRTC and a device of this capability know. */
static bool choose_architecture(const Toolkit *toolkit, int capability, int *out, Error *err)
{
    int count = 0, best = 0;
    toolkit->GetNumSupportedArchs(&count);
    int *known = memory_new((size_t)count, sizeof *known);
    toolkit->GetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] <= capability && known[i] > best)
            best = known[i];
    free(known);
    *out = best;
    return best ||
           fail(err, ERROR_DEVICE,
                "NVRTC %d.%d no longer compiles for this GPU (compute capability %d.%d). Set "
                "CUDA_HOME to an older toolkit, or use `--device cpu`",
                toolkit->major, toolkit->minor, capability / 10, capability % 10);
}

bool toolkit_add_options(const Toolkit *toolkit, const CompileRequest *request, Arena *arena,
                         Strings *options, Error *err)
{
    int capability = request->capability, architecture;
    if (request->has_debug_info && capability > LAST_DEBUG_CAPABILITY)
        capability = LAST_DEBUG_CAPABILITY;
    if (!choose_architecture(toolkit, capability, &architecture, err))
        return false;
    VEC_PUSH(options, arena_printf(arena, "-arch=compute_%d", architecture));

    bool has_fast_compile = 100 * toolkit->major + toolkit->minor >= 1209;
    if (request->has_debug_info || (request->is_unoptimised && !has_fast_compile)) {
        VEC_PUSH(options, "-G");
        return true;
    }
    if (request->is_unoptimised)
        VEC_PUSH(options, "--Ofast-compile=max");
    if (!request->omits_lines)
        VEC_PUSH(options, "-lineinfo");
    return true;
}
