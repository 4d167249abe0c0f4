#include "compile/toolkit.h"

#include "base/library.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef GRIDSH_CUDA_ROOT
#define GRIDSH_CUDA_ROOT NULL
#endif

static void *open_matching(const char *root, const char *name_pattern)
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
        return NULL;
    void *library = dlopen(found.gl_pathv[0], RTLD_LAZY);
    globfree(&found);
    return library;
}

/* Like scripts/cuda, this passes over toolkits older than CUDA 12. */
static void *open_under(const char *root)
{
    void *library = open_matching(root, "libnvrtc.so.1[2-9]*");
    /* NVRTC opens its built-ins by name alone, which finds them only if they are loaded already. */
    if (library)
        open_matching(root, "libnvrtc-builtins.so.1[2-9]*");
    return library;
}

static void find_headers(Toolkit *toolkit, const char *root)
{
    char header[PATH_MAX];
    snprintf(header, sizeof header, "%s/include/cuda_fp16.h", root);
    if (access(header, R_OK) == 0)
        snprintf(toolkit->include_folder, sizeof toolkit->include_folder, "%s/include", root);
}

static void *open_library(Toolkit *toolkit)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), GRIDSH_CUDA_ROOT,
                           "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        void *library = roots[i] && *roots[i] ? open_under(roots[i]) : NULL;
        if (library) {
            find_headers(toolkit, roots[i]);
            return library;
        }
    }
    find_headers(toolkit, "/usr");
    void *library = dlopen("libnvrtc.so.13", RTLD_LAZY);
    return library ? library : dlopen("libnvrtc.so.12", RTLD_LAZY);
}

static bool start(Toolkit *toolkit, Error *err)
{
    void *library = open_library(toolkit);
    if (!library)
        return fail(err, ERROR_DEVICE,
                    "cannot find NVRTC, the CUDA compiler library (libnvrtc.so.12 or .13). Set "
                    "CUDA_HOME to a CUDA toolkit, or run `make deps` in gridsh's source folder");
#define AND_FIND(name) &&library_function(library, "NVRTC", "nvrtc" #name, &toolkit->name, err)
    if (!(true NVRTC_FUNCTIONS(AND_FIND)))
        return false;
    toolkit->Version(&toolkit->major, &toolkit->minor);
    return true;
}

const Toolkit *toolkit_open(Error *err)
{
    static Toolkit toolkit;
    static bool started;
    started = started || start(&toolkit, err);
    return started ? &toolkit : NULL;
}

bool toolkit_architecture(const Toolkit *toolkit, int capability, int *out, Error *err)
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
