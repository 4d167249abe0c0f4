/* nvcc runs its tools through a shell, which would expand a $(...) in a path. So it sees none of
 * the user's: the source comes on standard input under a #line, and the folders of headers are in a
 * file that only the host preprocessor reads. */
#include "compile/run_nvcc.h"

#include "compile/defines.h"
#include "compile/files.h"
#include "compile/process.h"
#include "compile/toolkit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NAME_TABLE "gridsh_name_table"
/* What a kernel gets without an #include under NVRTC, and would not under nvcc. */
#define USUAL_HEADERS \
    "#include <assert.h>\n#include <float.h>\n#include <stdint.h>\n#include <stdio.h>\n"

typedef struct {
    const Toolkit *toolkit;
    const CompileRequest *request;
    Arena arena;
    Scratch scratch;
    Strings words;
    Text source, preprocessor_options;
} Job;

/* As a C string, which is also how the preprocessor's file of options quotes. */
static void add_quoted(Text *out, const char *string)
{
    text_add(out, "\"");
    for (; *string; string++) {
        if (*string == '"' || *string == '\\')
            text_add(out, "\\");
        text_append(out, *string == '\n' ? " " : string, 1);
    }
    text_add(out, "\"\n");
}

/* The table makes the PTX spell out the symbols of each expression and of its type. The function
 * is there because names in an unnamed namespace are random in a file that exports nothing. */
static void add_epilogue(Job *job)
{
    Text *source = &job->source;
    text_add(source, "\n\n#line 1 \"<gridsh>\"\nvoid gridsh_anchor() {}\n");
    if (!job->request->expressions.count)
        return;
    text_add(source, "template <typename GridshKernelType> __device__ char gridsh_probe;\n");
    text_add(source, "__device__ const void *" NAME_TABLE "[] = {\n");
    VEC_FOR_EACH (expression, &job->request->expressions)
        text_printf(source, "(void *)&%s, &gridsh_probe<decltype(&%s)>,\n", *expression,
                    *expression);
    text_add(source, "};\n");
}

static void write_source(Job *job, const Defined *defined)
{
    text_add(&job->source, USUAL_HEADERS);
    text_printf(&job->source, "%s#line 1 ", defined->header);
    add_quoted(&job->source, job->request->source_name);
    text_add(&job->source, defined->source);
    add_epilogue(job);
}

static void add_preprocessor_option(Job *job, const char *option, const char *path)
{
    text_printf(&job->preprocessor_options, "%s ", option);
    add_quoted(&job->preprocessor_options, path);
}

static void add_users_options(Job *job, const Strings *options)
{
    Text folder = {0};
    files_add_folder_of(&folder, job->request->source_name);
    add_preprocessor_option(job, "-iquote", folder.length ? folder.chars : ".");
    text_free(&folder);
    for (size_t i = 0; i < options->count; i++) {
        const char *path;
        if ((path = compile_option_value(options, &i, "-I", "--include-path")))
            add_preprocessor_option(job, "-I", path);
        else if ((path = compile_option_value(options, &i, "-include", "--pre-include")))
            add_preprocessor_option(job, "-include", path);
        else
            VEC_PUSH(&job->words, options->items[i]);
    }
}

static const char *scratch_file(Job *job, const char *name)
{
    return arena_printf(&job->arena, "%s/%s", job->scratch.path, name);
}

static bool write_command(Job *job, const Strings *users_options, Error *err)
{
    static const char *const always[] = {
        "-ptx",
        "-x=cu",
        "/dev/fd/0",
        "--expt-relaxed-constexpr",
        "--extended-lambda",
        "-Wno-deprecated-gpu-targets",
        "-allow-unsupported-compiler", /* it only preprocesses */
    };
    VEC_PUSH(&job->words, job->toolkit->nvcc);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        VEC_PUSH(&job->words, always[i]);
    if (!toolkit_add_options(job->toolkit, job->request, &job->arena, &job->words, err))
        return false;
    add_users_options(job, users_options);
    VEC_PUSH(&job->words,
             arena_printf(&job->arena, "-Xcompiler=@%s", scratch_file(job, "options")));
    VEC_PUSH(&job->words, arena_printf(&job->arena, "-o=%s", scratch_file(job, "out.ptx")));
    VEC_PUSH(&job->words, NULL);
    return true;
}

/* An item is `symbol` or `generic(symbol)`. */
static const char *take_symbol(Job *job, const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, "{,) ");
    start += text_starts_with(start, "generic(") ? strlen("generic(") : 0;
    *cursor = start + strcspn(start, ",)}\n");
    return arena_string(&job->arena, start, (size_t)(*cursor - start));
}

/* The table is then blanked, since it would make each kernel a function whose address is taken. */
static void take_names(Job *job, Compiled *out)
{
    char *table = strstr(out->ptx.chars, " " NAME_TABLE "[");
    const char *cursor = table ? strchr(table, '{') : NULL;
    if (!cursor)
        return;
    for (size_t i = 0; i < job->request->expressions.count; i++) {
        const char *symbol = take_symbol(job, &cursor);
        compiled_add_name(out, symbol, take_symbol(job, &cursor));
    }
    while (table > out->ptx.chars && table[-1] != '\n')
        table--;
    memset(table, ' ', strcspn(table, "\n"));
}

/* Anything else, such as a missing g++ or a full disk, is no verdict on the source. */
static bool blames_source(const char *log)
{
    bool has_error = strstr(log, "): error") || strstr(log, "): catastrophic error") ||
                     strstr(log, ": error: ") || strstr(log, ": fatal error: ");
    return has_error && !strstr(log, "cc1plus") && !strstr(log, "No space left") &&
           !strstr(log, "error writing") && !strstr(log, "nvcc fatal");
}

static bool run_job(Job *job, Compiled *out, Error *err)
{
    if (!files_write(scratch_file(job, "options"), &job->preprocessor_options))
        return fail(err, ERROR_FILE, "cannot write in %s: %s", job->scratch.path, strerror(errno));
    int status;
    if (!process_run(&job->words, &job->scratch, &job->source, &out->log, &status, err))
        return false;
    /* For newer GPUs nvcc shows the finished PTX to ptxas. That is for the device to judge, once
     * the quotes in its paths have been respelt. */
    bool is_finished = status == 0 || strstr(text_string(&out->log), "ptxas fatal");
    if (is_finished && files_read(scratch_file(job, "out.ptx"), &out->ptx) && out->ptx.length) {
        take_names(job, out);
        return true;
    }
    text_free(&out->ptx);
    const char *log = text_string(&out->log);
    return blames_source(log) ||
           fail(err, ERROR_UNSUPPORTED, "nvcc, which needs g++, does not work: %s", log);
}

bool run_nvcc(const CompileRequest *request, Compiled *out, Error *err)
{
    Job job = {.toolkit = toolkit_open(err), .request = request};
    if (!job.toolkit)
        return false;
    if (!*job.toolkit->nvcc)
        return fail(err, ERROR_UNSUPPORTED,
                    "there is no nvcc in %s/bin or on PATH. Install it and g++, or set CUDA_HOME "
                    "to a whole CUDA toolkit",
                    job.toolkit->root);
    if (!scratch_make(&job.scratch, err))
        return false;
    Defined defined = defines_apply(request, &job.arena);
    write_source(&job, &defined);
    bool ran = write_command(&job, &defined.options, err) && run_job(&job, out, err);

    scratch_remove(&job.scratch);
    free(defined.options.items);
    free(job.words.items);
    text_free(&job.source);
    text_free(&job.preprocessor_options);
    arena_free(&job.arena);
    return ran;
}
