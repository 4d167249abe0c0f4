#include "cfunc/cfunc.h"

#include "compile/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* All that the runner is given lives in memory, so a crash leaves no file behind. */
enum { RUNNER_FILE, JOB_FILE, LIBRARY_FILE, OUTPUT_FILE, ERROR_OUTPUT_FILE, FILE_COUNT };

typedef struct {
    const Call *call;
    Array *arrays[JOB_MAX_PARAMS]; /* without repeats */
    size_t first_params[JOB_MAX_PARAMS];
    Job plan; /* gridsh's own copy: the function may scribble on the shared one */
    uint64_t bytes;
    Job *shared;
    int files[FILE_COUNT];
} Run;

static int number_of_array(Run *run, size_t param)
{
    Job *plan = &run->plan;
    Array *array = run->call->arrays[param];
    for (int i = 0; i < plan->array_count; i++)
        if (run->arrays[i] == array)
            return i;
    int number = plan->array_count++;
    run->arrays[number] = array;
    run->first_params[number] = param;
    plan->arrays[number] = (JobArray){.start = run->bytes, .bytes = array_allocated_bytes(array)};
    run->bytes += round_up(array_allocated_bytes(array), alignof(Job));
    return number;
}

static bool plan_job(Run *run, Error *err)
{
    const Call *call = run->call;
    const Signature *signature = &call->kernel->signature;
    Job *plan = &run->plan;
    if (signature->param_count > JOB_MAX_PARAMS ||
        call->kernel->param_bytes > sizeof plan->arguments)
        return fail(err, ERROR_UNSUPPORTED, "a C function can take at most %d arguments",
                    JOB_MAX_PARAMS);
    memcpy(plan->arguments, call->bytes, call->kernel->param_bytes);
    plan->param_count = (int)signature->param_count;
    run->bytes = sizeof(Job);
    for (size_t i = 0; i < signature->param_count; i++) {
        const Param *param = &signature->params[i];
        plan->params[i] = (JobParam){.place = param->offset, .array = JOB_NONE};
        if (!call->arrays[i])
            continue;
        DevPtr address;
        memcpy(&address, call->bytes + param->offset, sizeof address);
        int number = plan->params[i].array = number_of_array(run, i);
        plan->params[i].offset = address - call->arrays[i]->address;
        plan->arrays[number].is_writable |= !param->is_const;
    }
    return true;
}

static bool cannot_prepare(Error *err)
{
    return fail(err, ERROR_FILE, "cannot prepare to run the C function: %s", strerror(errno));
}

static bool open_binary(const Binary *binary, int *file, Error *err)
{
    *file = memfd_create("gridsh-cfunc", 0);
    return (*file >= 0 && write(*file, binary->data, binary->size) == (ssize_t)binary->size) ||
           cannot_prepare(err);
}

/* The runner makes a second copy. Asking for more than there is would get the shell killed. */
static bool share_job(Run *run, Error *err)
{
    uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (2 * run->bytes > host_bytes)
        return fail(err, ERROR_DEVICE,
                    "a C function needs %s of host memory for these arrays; "
                    "there is %s",
                    text_bytes(2 * run->bytes).chars, text_bytes(host_bytes).chars);
    int file = run->files[JOB_FILE] = memfd_create("gridsh-job", 0);
    if (file < 0 || ftruncate(file, (off_t)run->bytes) != 0)
        return cannot_prepare(err);
    Job *shared = mmap(NULL, run->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        return cannot_prepare(err);
    run->shared = shared;
    *shared = run->plan;
    return true;
}

/* Every array goes to the host, and those that the function may write come back. */
static bool copy_arrays(const Run *run, Direction direction, Error *err)
{
    for (int i = 0; i < run->plan.array_count; i++) {
        const JobArray *copy = &run->plan.arrays[i];
        const Array *array = run->arrays[i];
        char *shared = (char *)run->shared + copy->start;
        if (direction == TO_HOST &&
            !backend_download(array->device, shared, array->address, copy->bytes, err))
            return false;
        if (direction == TO_DEVICE && copy->is_writable &&
            !backend_upload(array->device, array->address, shared, copy->bytes, err))
            return false;
    }
    return true;
}

/* Once the function has started, any way in which the process ends is its outcome. */
static bool start_runner(const Run *run, int *exit_status, Error *err)
{
    Scratch scratch;
    if (!scratch_make(&scratch, err))
        return false;
    Phrase paths[LIBRARY_FILE + 1];
    for (int i = 0; i <= LIBRARY_FILE; i++)
        snprintf(paths[i].chars, sizeof paths[i].chars, "/proc/self/fd/%d", run->files[i]);
    const char *words[] = {paths[RUNNER_FILE].chars, paths[JOB_FILE].chars,
                           paths[LIBRARY_FILE].chars, NULL};
    Text log = {0};
    fflush(NULL);
    bool ran = process_run(&(Strings){.items = words, .count = COUNT_OF(words)}, &scratch,
                           &(Text){0}, &log, exit_status, err);
    if (ran || err->kind != ERROR_INTERRUPTED) {
        *exit_status = ran ? *exit_status : JOB_NONE;
        ran = run->shared->outcome.ending != JOB_UNSTARTED ||
              fail(err, ERROR_FILE, "cannot start the C function: %s",
                   ran ? text_string(&log) : err->text);
    }
    text_free(&log);
    scratch_remove(&scratch);
    return ran;
}

static void take_outcome(const Run *run, CFuncResult *out)
{
    JobOutcome *outcome = &out->outcome;
    *outcome = run->shared->outcome;
    outcome->text[sizeof outcome->text - 1] = '\0';
    bool is_sound = outcome->ending <= JOB_SIGNALLED && outcome->access <= JOB_WRITES &&
                    (unsigned)outcome->array < JOB_MAX_PARAMS &&
                    (unsigned)outcome->frame_count <= JOB_MAX_FRAMES &&
                    (unsigned)outcome->sample_count <= JOB_MAX_SAMPLES;
    if (!is_sound)
        *outcome = (JobOutcome){.ending = JOB_VANISHED};
    out->param = run->first_params[outcome->array];
}

static bool carry_out(Run *run, const CFuncRequest *request, CFuncResult *out, Error *err)
{
    if (!request->is_quiet) {
        run->files[OUTPUT_FILE] = dup(STDOUT_FILENO);
        run->files[ERROR_OUTPUT_FILE] = dup(STDERR_FILENO);
    }
    run->plan.options = (JobOptions){request->is_timed, request->needs_alignment, request->timeout,
                                     run->files[OUTPUT_FILE], run->files[ERROR_OUTPUT_FILE]};
    if (!plan_job(run, err) || !open_binary(&request->runner, &run->files[RUNNER_FILE], err) ||
        !open_binary(&request->library, &run->files[LIBRARY_FILE], err) || !share_job(run, err) ||
        !copy_arrays(run, TO_HOST, err) || !start_runner(run, &out->exit_status, err))
        return false;
    take_outcome(run, out);
    return out->outcome.ending != JOB_RETURNED || request->is_timed ||
           copy_arrays(run, TO_DEVICE, err);
}

bool cfunc_run(const CFuncRequest *request, const Call *call, CFuncResult *out, Error *err)
{
    Run run = {.call = call};
    for (int i = 0; i < FILE_COUNT; i++)
        run.files[i] = JOB_NONE;
    bool ran = carry_out(&run, request, out, err);
    if (run.shared)
        munmap(run.shared, run.bytes);
    for (int i = 0; i < FILE_COUNT; i++)
        if (run.files[i] != JOB_NONE)
            close(run.files[i]);
    return ran;
}
