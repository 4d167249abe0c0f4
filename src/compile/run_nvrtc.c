#include "compile/run_nvrtc.h"

#include "base/embedded.h"
#include "compile/defines.h"
#include "compile/toolkit.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Toolkit *toolkit;
    const CompileRequest *request;
    Arena arena; /* for the strings below */
    const char *source;
    Strings options, header_names, header_texts;
    bool has_anchor; /* see gridsh_anchor.h */
} Job;

static void add_header(Job *job, const char *name, const char *text)
{
    VEC_PUSH(&job->header_names, name);
    VEC_PUSH(&job->header_texts, text);
}

/* NVRTC has no standard headers. What these would declare for device code is built into it. */
static const char *const built_in_headers[] = {
    "assert.h",
    "cassert",
    "stdio.h",
    "cstdio",
    "stdlib.h",
    "cstdlib",
    "string.h",
    "cstring",
    "stdbool.h",
    "cuda.h",
    "device_launch_parameters.h",
};

static const char *const header_aliases[][2] = {
    {"cstdint", "stdint.h"},
    {"inttypes.h", "stdint.h"},
    {"cmath", "math.h"},
    {"cfloat", "float.h"},
    {"climits", "limits.h"},
    {"cstddef", "stddef.h"},
    {"cuda_runtime_api.h", "cuda_runtime.h"},
};

static void add_headers(Job *job)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (compile_header_name(file->path))
            add_header(job, compile_header_name(file->path), file->text);
    for (size_t i = 0; i < COUNT_OF(built_in_headers); i++)
        add_header(job, built_in_headers[i], "");
    for (size_t i = 0; i < COUNT_OF(header_aliases); i++)
        add_header(job, header_aliases[i][0],
                   arena_printf(&job->arena, "#include <%s>\n", header_aliases[i][1]));
}

static bool add_options(Job *job, Error *err)
{
    if (!toolkit_add_options(job->toolkit, job->request, &job->arena, &job->options, err))
        return false;
    VEC_PUSH(&job->options, "--device-int128");
    VEC_PUSH(&job->options, "--pre-include=gridsh_probe.h");
    job->has_anchor = strstr(job->source, "namespace");
    if (job->has_anchor)
        VEC_PUSH(&job->options, "--pre-include=gridsh_anchor.h");
    /* NVRTC's cache is the driver's, which it would start even for the emulator. */
    if (toolkit_is_at_least(job->toolkit, 12, 9))
        VEC_PUSH(&job->options, "--no-cache");

    Strings folders = {0};
    toolkit_list_header_folders(job->toolkit, &job->arena, &folders);
    VEC_FOR_EACH (folder, &folders)
        VEC_PUSH(&job->options, arena_printf(&job->arena, "-I%s", *folder));
    free(folders.items);
    return true;
}

static const char *type_probe(Job *job, const char *expression)
{
    return arena_printf(&job->arena, "&gridsh_probe<decltype(&%s)>", expression);
}

static const char *lowered_name(Job *job, nvrtcProgram program, const char *expression)
{
    const char *name = "";
    job->toolkit->GetLoweredName(program, expression, &name);
    return name;
}

typedef nvrtcResult SizeGetter(nvrtcProgram, size_t *);
typedef nvrtcResult TextGetter(nvrtcProgram, char *);

static void fetch(nvrtcProgram program, SizeGetter *get_size, TextGetter *get_text, Text *out)
{
    size_t size = 0;
    get_size(program, &size);
    char *chars = memory_new(size + 1, 1);
    get_text(program, chars);
    text_add(out, chars);
    free(chars);
}

/* From 12.8 on, NVRTC gives this warning with every kernel for an older card, and has no option
 * against it.
 */
static void drop_warning_of_age(Text *log)
{
    char *line = log->length ? strstr(log->chars, "nvrtc: warning: Architectures prior to") : NULL;
    if (!line)
        return;
    const char *rest = line + strcspn(line, "\n");
    rest += strspn(rest, "\n");
    memmove(line, rest, strlen(rest) + 1);
    log->length -= (size_t)(rest - line);
}

static nvrtcResult run_once(Job *job, Compiled *out)
{
    const Toolkit *nvrtc = job->toolkit;
    const Strings *expressions = &job->request->expressions;
    nvrtcProgram program;
    nvrtcResult result = nvrtc->CreateProgram(&program, job->source, job->request->source_name,
                                              (int)job->header_names.count, job->header_texts.items,
                                              job->header_names.items);
    if (result != NVRTC_SUCCESS)
        return result;
    VEC_FOR_EACH (expression, expressions) {
        nvrtc->AddNameExpression(program, *expression);
        nvrtc->AddNameExpression(program, type_probe(job, *expression));
    }

    result = nvrtc->CompileProgram(program, (int)job->options.count, job->options.items);
    fetch(program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog, &out->log);
    drop_warning_of_age(&out->log);
    if (result == NVRTC_SUCCESS) {
        fetch(program, nvrtc->GetPTXSize, nvrtc->GetPTX, &out->ptx);
        VEC_FOR_EACH (expression, expressions)
            compiled_add_name(out, lowered_name(job, program, *expression),
                              lowered_name(job, program, type_probe(job, *expression)));
    }
    nvrtc->DestroyProgram(&program);
    return result;
}

/* The usual types and constants are there without an #include, unless the source has its own. */
static nvrtcResult run_with_usual_headers(Job *job, Compiled *out)
{
    VEC_PUSH(&job->options, "--pre-include=gridsh_usual.h");
    VEC_PUSH(&job->options, "--pre-include=gridsh_defines.h");
    nvrtcResult result = run_once(job, out);

    const char *log = text_string(&out->log);
    if (result != NVRTC_ERROR_COMPILATION ||
        !(strstr(log, "stdint.h") || strstr(log, "gridsh_usual.h")))
        return result;
    compiled_free(out);
    job->options.count -= 2;
    VEC_PUSH(&job->options, "--pre-include=gridsh_defines.h");
    return run_once(job, out);
}

/* NVRTC 12.0 declares __dp4a and __dp2a, but leaves their bodies in a header of the toolkit. */
static bool lacks_dot_products(const Job *job, const Compiled *out)
{
    const char *ptx = text_string(&out->ptx);
    for (const char *line = ptx; (line = strstr(line, ".extern .func")); line++) {
        const char *name = strstr(line, " _Z");
        bool is_on_line = name && name < line + strcspn(line, "\n");
        if (is_on_line &&
            (text_starts_with(name, " _Z6__dp4a") || text_starts_with(name, " _Z9__dp2a")))
            return *job->toolkit->include_folder;
    }
    return false;
}

/* A header may have an unnamed namespace that the source does not show. */
static bool lacks_anchor(const Job *job, const Compiled *out)
{
    const char *ptx = text_string(&out->ptx);
    for (const char *line = ptx; !job->has_anchor && (line = strstr(line, ".entry ")); line++) {
        const char *unnamed = strstr(line, "_GLOBAL__N_");
        if (!unnamed || unnamed < line + strcspn(line, "\n"))
            return unnamed;
    }
    return false;
}

static bool run_job(Job *job, Compiled *out, Error *err)
{
    Defined defined = defines_apply(job->request, &job->arena);
    job->source = defined.source;
    job->options = defined.options;
    add_header(job, "gridsh_defines.h", defined.header);
    add_headers(job);
    if (!add_options(job, err))
        return false;

    nvrtcResult result = run_with_usual_headers(job, out);
    if (lacks_dot_products(job, out)) {
        compiled_free(out);
        VEC_PUSH(&job->options, "--pre-include=sm_61_intrinsics.hpp");
        result = run_once(job, out);
    }
    if (lacks_anchor(job, out)) {
        compiled_free(out);
        VEC_PUSH(&job->options, "--pre-include=gridsh_anchor.h");
        result = run_once(job, out);
    }
    if (result == NVRTC_SUCCESS)
        return true;
    if (!out->log.length)
        text_add(&out->log, job->toolkit->GetErrorString(result));
    bool is_about_source = result == NVRTC_ERROR_COMPILATION && strstr(out->log.chars, "): ");
    return compile_had_enough_memory(&out->log, err) &&
           (is_about_source || fail(err, ERROR_COMPILE, "%s", out->log.chars));
}

bool run_nvrtc(const CompileRequest *request, Compiled *out, Error *err)
{
    Job job = {.toolkit = toolkit_open(err), .request = request};
    bool compiled = job.toolkit && run_job(&job, out, err);
    free(job.options.items);
    free(job.header_names.items);
    free(job.header_texts.items);
    arena_free(&job.arena);
    return compiled;
}
