#include "compile/toolkit.h"

#include "base/library.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef GRIDSH_CUDA_ROOT
#define GRIDSH_CUDA_ROOT NULL
#endif

/* Later architectures go through another code generator, whose debug information differs. */
enum { LAST_DEBUG_CAPABILITY = 90 };

enum { OLDEST_CAPABILITY_OF_CUDA_12 = 50 };

static Toolkit the_toolkit;

/* conda keeps the headers under targets/ alone, and each wheel of CUDA 12 has a folder to itself.
 */
#define LIBRARY_FOLDERS "{lib64,lib,lib/*-gnu,targets/*/lib,cuda_nvrtc/lib}/"
#define PROGRAM_FOLDERS "{bin,cuda_nvcc/bin}/"
#define HEADER_FOLDERS "{include,targets/*/include,cuda_runtime/include}/"

/* The first file that matches. `root` is no pattern. */
static bool find_under(const char *root, const char *pattern, char path[PATH_MAX])
{
    Text whole = {0};
    for (const char *c = root; *c; c++)
        text_printf(&whole, "%s%c", strchr("*?[{},\\", *c) ? "\\" : "", *c);
    text_printf(&whole, "/%s", pattern);
    glob_t found;
    bool is_found = glob(whole.chars, GLOB_BRACE, NULL, &found) == 0;
    if (is_found) {
        snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
        globfree(&found);
    }
    text_free(&whole);
    return is_found;
}

static void drop_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
}

/* "a" of "a/bin/program", once links are followed; empty if there is no such file. */
static const char *prefix_of(const char *file, char prefix[PATH_MAX])
{
    if (!realpath(file, prefix))
        *prefix = '\0';
    drop_last_name(prefix);
    drop_last_name(prefix);
    return prefix;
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

/* nvcc looks for its tools beside the name that it is called by, so a link to it does not work. A
 * link to something else, such as ccache, needs that name. */
static void follow_link_to_nvcc(char nvcc[PATH_MAX])
{
    char target[PATH_MAX];
    struct stat facts;
    bool is_link = lstat(nvcc, &facts) == 0 && S_ISLNK(facts.st_mode);
    if (is_link && realpath(nvcc, target) && text_equal(strrchr(target, '/'), "/nvcc"))
        snprintf(nvcc, PATH_MAX, "%s", target);
}

/* The folder of one wheel of CUDA 12 stands for the folder that holds them all. */
static const char *whole_toolkit(const char *folder, char whole[PATH_MAX])
{
    snprintf(whole, PATH_MAX, "%s", folder);
    bool is_wheel = fnmatch("?(*/)cuda_@(nvrtc|runtime)*(/)", folder, FNM_EXTMATCH) == 0;
    return is_wheel ? dirname(whole) : whole;
}

static void settle_on(Toolkit *toolkit, const char *root)
{
    snprintf(toolkit->root, sizeof toolkit->root, "%s", root);
    if (find_under(root, HEADER_FOLDERS "cuda_fp16.h", toolkit->include_folder))
        drop_last_name(toolkit->include_folder);
    snprintf(toolkit->nvcc, sizeof toolkit->nvcc, "%s/bin/nvcc", root);
    if (access(toolkit->nvcc, X_OK) != 0)
        toolkit_find_program("nvcc", toolkit->nvcc);
    follow_link_to_nvcc(toolkit->nvcc);
}

/* Like scripts/cuda, this passes over toolkits older than CUDA 12. */
static bool try_root(Toolkit *toolkit, const char *root)
{
    if (!root || !*root)
        return false;
    char whole[PATH_MAX];
    root = whole_toolkit(root, whole);
    if (!find_under(root, LIBRARY_FOLDERS "libnvrtc.so.1[2-9]*", toolkit->library))
        return false;
    settle_on(toolkit, root);
    return true;
}

/* Where `make install` puts a toolkit that the build had to download. */
static bool try_installed_copy(Toolkit *toolkit)
{
    char prefix[PATH_MAX];
    Text root = {0};
    text_printf(&root, "%s/lib/gridsh/cuda", prefix_of("/proc/self/exe", prefix));
    bool is_found = try_root(toolkit, root.chars);
    text_free(&root);
    return is_found;
}

static bool try_root_of_nvcc(Toolkit *toolkit)
{
    char nvcc[PATH_MAX], root[PATH_MAX];
    return toolkit_find_program("nvcc", nvcc) && try_root(toolkit, prefix_of(nvcc, root));
}

/* The pip installation's launcher names NVIDIA's packages. They give way to /usr/local/cuda, unless
 * that has libraries alone, as in the images that NVIDIA makes for running programs. */
static bool try_usual_place_or_packages(Toolkit *toolkit)
{
    bool is_whole = access("/usr/local/cuda/bin/nvcc", X_OK) == 0;
    return (is_whole && try_root(toolkit, "/usr/local/cuda")) ||
           try_root(toolkit, getenv("GRIDSH_CUDA_PACKAGES")) ||
           try_root(toolkit, "/usr/local/cuda");
}

static bool find_under_roots(Toolkit *toolkit)
{
    return try_root(toolkit, getenv("CUDA_HOME")) || try_root(toolkit, getenv("CUDA_PATH")) ||
           try_installed_copy(toolkit) || try_root(toolkit, GRIDSH_CUDA_ROOT) ||
           try_root_of_nvcc(toolkit) || try_usual_place_or_packages(toolkit);
}

static bool find_in_system(Toolkit *toolkit)
{
    void *library = dlopen("libnvrtc.so.13", RTLD_LAZY);
    library = library ? library : dlopen("libnvrtc.so.12", RTLD_LAZY);
    const struct link_map *loaded;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return false;
    snprintf(toolkit->library, sizeof toolkit->library, "%s", loaded->l_name);
    char prefix[PATH_MAX], whole[PATH_MAX], header[PATH_MAX];
    const char *root = whole_toolkit(prefix_of(toolkit->library, prefix), whole);
    bool has_own_headers = *root && find_under(root, HEADER_FOLDERS "cuda_fp16.h", header);
    settle_on(toolkit, has_own_headers ? root : "/usr");
    return true;
}

const Toolkit *toolkit_find(Error *err)
{
    if (*the_toolkit.root || find_under_roots(&the_toolkit) || find_in_system(&the_toolkit))
        return &the_toolkit;
    error_fill(err, ERROR_DEVICE, 0,
               "cannot find NVRTC, the CUDA compiler library (libnvrtc.so.12 or .13). Set "
               "CUDA_HOME to a CUDA toolkit; `gridsh --doctor` says how to get one");
    return NULL;
}

void toolkit_adopt(const Toolkit *found)
{
    the_toolkit = *found;
    the_toolkit.major = 0; /* NVRTC is not loaded in this process */
}

void toolkit_list_header_folders(const Toolkit *toolkit, Arena *arena, Strings *folders)
{
    const char *first = toolkit->include_folder;
    if (!*first)
        return;
    VEC_PUSH(folders, first);
    if (fnmatch("*/cuda_runtime/include", first, 0) != 0) {
        VEC_PUSH(folders, arena_printf(arena, "%s/cccl", first));
        return;
    }
    static const char *const wheels[] = {"cuda_nvcc", "cuda_cccl", "curand"};
    for (size_t i = 0; i < COUNT_OF(wheels); i++)
        VEC_PUSH(folders, arena_printf(arena, "%s/%s/include", toolkit->root, wheels[i]));
}

bool toolkit_find_library(const char *name, char path[PATH_MAX])
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, LIBRARY_FOLDERS "%s", name);
    return toolkit_find(&(Error){0}) && find_under(the_toolkit.root, pattern, path);
}

bool toolkit_find_own_program(const char *name, char path[PATH_MAX])
{
    char pattern[PATH_MAX], prefix[PATH_MAX];
    snprintf(pattern, sizeof pattern, PROGRAM_FOLDERS "%s", name);
    const Toolkit *toolkit = toolkit_find(&(Error){0});
    if (toolkit && find_under(toolkit->root, pattern, path))
        return true;
    if (toolkit && *prefix_of(toolkit->nvcc, prefix) && find_under(prefix, pattern, path))
        return true;
    return toolkit_find_program(name, path);
}

/* NVRTC opens its library of built-ins by name alone, which works only if that is loaded already.
 * The libraries of other versions may lie beside it. */
static void load_built_ins(const Toolkit *toolkit)
{
    Text path = {0};
    text_append(&path, toolkit->library, text_folder_length(toolkit->library));
    text_printf(&path, "libnvrtc-builtins.so.%d.%d", toolkit->major, toolkit->minor);
    dlopen(path.chars, RTLD_LAZY);
    text_free(&path);
}

static bool start(Toolkit *toolkit, Error *err)
{
    void *library = dlopen(toolkit->library, RTLD_LAZY);
    if (!library)
        return fail(err, ERROR_DEVICE, "cannot load NVRTC: %s", dlerror());
#define AND_FIND(name) &&library_function(library, "NVRTC", "nvrtc" #name, &toolkit->name, err)
    if (!(true NVRTC_FUNCTIONS(AND_FIND)))
        return false;
    toolkit->Version(&toolkit->major, &toolkit->minor);
    load_built_ins(toolkit);
    return true;
}

bool toolkit_is_at_least(const Toolkit *toolkit, int major, int minor)
{
    return toolkit->major > major || (toolkit->major == major && toolkit->minor >= minor);
}

const Toolkit *toolkit_open(Error *err)
{
    bool is_open = the_toolkit.major || (toolkit_find(err) && start(&the_toolkit, err));
    return is_open ? &the_toolkit : NULL;
}

/* The newest architecture that both NVRTC and a device of this capability know. */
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
    const char *cure = capability >= OLDEST_CAPABILITY_OF_CUDA_12
                           ? "Set CUDA_HOME to CUDA 12 (`gridsh --doctor` says how to get it), or"
                           : "Nor does any other that gridsh can load, so";
    return best || fail(err, ERROR_DEVICE,
                        "NVRTC %d.%d no longer compiles for this GPU (compute capability %d.%d). "
                        "%s use `--device cpu`",
                        toolkit->major, toolkit->minor, capability / 10, capability % 10, cure);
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

    bool has_fast_compile = toolkit_is_at_least(toolkit, 12, 9);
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
