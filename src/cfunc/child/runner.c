/* runner.c: the program in which a user's C function runs, so that nothing it does can harm the
 * shell. It is built by the user's own compiler. Usage: runner JOB LIBRARY
 *
 * Each array lies in a fence of inaccessible pages. It ends where they begin, and what remains of
 * its first page holds a canary. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "job.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { VECTOR_ALIGNMENT = 64, SIGNAL_STACK_BYTES = 1 << 17, DEEPEST_TRACE = 64 };
enum { LARGEST_STACK_BYTES = 1 << 29, FEWEST_SAMPLES = 3, CALIBRATION_SAMPLES = 100 };
/* Wide enough for any int index into floats. */
static const uint64_t WIDEST_FENCE = UINT64_C(8) << 30;
static const double WARM_UP_SECONDS = 0.025, SAMPLING_SECONDS = 0.25, LONGEST_SECONDS = 3;
static const double LONGEST_TIMEOUT = 1e8, SHORTEST_SAMPLE = 1e-9;

typedef char Invoke(void **arguments, long double *value);

typedef struct {
    unsigned char *fence_start, *pages_start, *start, *end, *pages_end, *fence_end;
} Placement;

static Job *job;
static Placement placements[JOB_MAX_PARAMS];
static void *arguments[JOB_MAX_PARAMS];
static Invoke *invoke;
static const struct link_map *library;
static uintptr_t stack_top;

static _Noreturn void give_up(const char *action)
{
    perror(action);
    _exit(1);
}

/* Records the frames of the user's code. A return address lies just past its call, so 1 is taken
 * off each, except off that of frame number `exact`, which is where a fault happened. */
__attribute__((noinline)) static void record_frames(int exact)
{
    void *frames[DEEPEST_TRACE];
    JobOutcome *outcome = &job->outcome;
    int count = backtrace(frames, DEEPEST_TRACE);
    for (int i = 0; i < count && outcome->frame_count < JOB_MAX_FRAMES; i++) {
        uintptr_t address = (uintptr_t)frames[i] - (i != exact);
        /* A library's code comes before its dynamic section. */
        if (address >= library->l_addr && address < (uintptr_t)library->l_ld)
            outcome->frames[outcome->frame_count++] = address - library->l_addr;
    }
}

static JobAccess access_of(const ucontext_t *context)
{
#ifdef __x86_64__
    enum { PAGE_FAULT_BY_WRITE = 2 };
    return context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_BY_WRITE ? JOB_WRITES : JOB_READS;
#else
    (void)context;
    return JOB_TOUCHES;
#endif
}

static JobEnding locate(const unsigned char *address)
{
    JobOutcome *outcome = &job->outcome;
    for (int i = 0; i < job->array_count; i++) {
        if (address >= placements[i].fence_start && address < placements[i].fence_end) {
            outcome->array = i;
            outcome->offset = address - placements[i].start;
            return JOB_OVERRAN;
        }
    }
    outcome->offset = (int64_t)(uintptr_t)address;
    return stack_top - (uintptr_t)address < WIDEST_FENCE ? JOB_OVERFLOWED : JOB_BAD_ADDRESS;
}

/* The ending is recorded first, since a damaged stack may be too much for the trace. */
static void on_signal(int number, siginfo_t *facts, void *context)
{
    enum { FRAME_THAT_FAULTED = 3 }; /* after record_frames, on_signal and Linux's signal frame */
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_ending)) /* another thread has faulted too */
        pause();
    JobOutcome *outcome = &job->outcome;
    outcome->signal = number;
    outcome->access = access_of(context);
    if (number == SIGSEGV && (facts->si_code == SEGV_MAPERR || facts->si_code == SEGV_ACCERR))
        outcome->ending = locate(facts->si_addr);
    else
        outcome->ending = number == SIGALRM ? JOB_TIMED_OUT : JOB_SIGNALLED;
    record_frames(FRAME_THAT_FAULTED);
    _exit(1);
}

static void on_exit_call(void)
{
    job->outcome.ending = JOB_EXITED;
    record_frames(JOB_NONE);
}

static _Noreturn void end_with_text(JobEnding ending, const char *text)
{
    job->outcome.ending = ending;
    snprintf(job->outcome.text, sizeof job->outcome.text, "%s", text);
    if (library) /* a global's constructor runs while the library is still being opened */
        record_frames(JOB_NONE);
    fflush(NULL);
    _exit(1);
}

/* The C library's assert calls this. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
_Noreturn void __assert_fail(const char *assertion, const char *file, unsigned line,
                             const char *function)
{
    (void)file, (void)line, (void)function;
    end_with_text(JOB_ASSERTED, assertion);
}

/* invoke.hpp calls this for an exception that nothing catches. */
_Noreturn void gridsh_threw(const char *description);
_Noreturn void gridsh_threw(const char *description)
{
    end_with_text(JOB_THREW, description);
}

static void catch_endings(void)
{
    static const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGALRM};
    static char signal_stack[SIGNAL_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask); /* so that a fault in the handler ends the process */
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        sigaction(caught[i], &action, NULL);
    atexit(on_exit_call);
    /* The first trace loads a library, which a signal handler must not do. */
    backtrace((void *[1]){0}, 1);
}

/* The byte that marks memory beside an array. As a float the pattern is NaN, so that reading it
 * shows too. */
static unsigned char canary_at(const unsigned char *address)
{
    return (uintptr_t)address % 2 ? 0xff : 0xa5;
}

static uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static void copy_in(int number)
{
    const JobArray *array = &job->arrays[number];
    memcpy(placements[number].start, (char *)job + array->start, array->bytes);
}

static unsigned char *reserve(uint64_t bytes)
{
    return mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void place(int number)
{
    const JobArray *array = &job->arrays[number];
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), bytes = round_up(array->bytes, page);
    uint64_t fence = WIDEST_FENCE;
    unsigned char *reserved = reserve(bytes + 2 * fence);
    if (reserved == MAP_FAILED) { /* address space may be limited */
        fence = page;
        reserved = reserve(bytes + 2 * fence);
    }
    if (reserved == MAP_FAILED || mprotect(reserved + fence, bytes, PROT_READ | PROT_WRITE) != 0)
        give_up("no memory for the arrays");

    Placement *at = &placements[number];
    bool is_aligned = job->options.needs_alignment || job->options.is_timed;
    at->fence_start = reserved;
    at->pages_start = reserved + fence;
    at->pages_end = at->pages_start + bytes;
    at->fence_end = at->pages_end + fence;
    at->start = at->pages_end - round_up(array->bytes, is_aligned ? VECTOR_ALIGNMENT : 1);
    at->end = at->start + array->bytes;
    for (unsigned char *byte = at->pages_start; byte < at->start; byte++)
        *byte = canary_at(byte);
    for (unsigned char *byte = at->end; byte < at->pages_end; byte++)
        *byte = canary_at(byte);
    copy_in(number);
    if (!array->is_writable)
        mprotect(at->pages_start, bytes, PROT_READ);
}

static void check_canary(const unsigned char *from, const unsigned char *to)
{
    for (const unsigned char *byte = from; byte < to; byte++) {
        if (*byte != canary_at(byte)) {
            job->outcome.access = JOB_WRITES;
            job->outcome.ending = locate(byte);
            _exit(1);
        }
    }
}

static void point_to_arguments(void)
{
    for (int i = 0; i < job->param_count; i++) {
        const JobParam *param = &job->params[i];
        arguments[i] = job->arguments + param->place;
        if (param->array != JOB_NONE)
            *(void **)arguments[i] = placements[param->array].start + param->offset;
    }
}

static void redirect(int from, int to)
{
    dup2(to == JOB_NONE ? open("/dev/null", O_WRONLY | O_CLOEXEC) : to, from);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* An alarm of 0 seconds is none. */
static void set_alarm(double seconds)
{
    seconds = seconds < LONGEST_TIMEOUT ? seconds : LONGEST_TIMEOUT;
    time_t whole = (time_t)seconds;
    suseconds_t micro = (suseconds_t)((seconds - (double)whole) * 1e6);
    if (job->options.timeout > 0)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {whole, micro | (seconds > 0)}},
                  NULL);
}

/* Returns the seconds that the user's function took. */
static double call(void)
{
    set_alarm(job->options.timeout);
    double started = now();
    job->outcome.value_kind = invoke(arguments, &job->outcome.value);
    double seconds = now() - started;
    set_alarm(0);
    return seconds;
}

static double call_afresh(void)
{
    for (int i = 0; i < job->array_count; i++)
        if (job->arrays[i].is_writable)
            copy_in(i);
    return call();
}

static double cost_of_clock(void)
{
    double least = 1;
    for (int i = 0; i < CALIBRATION_SAMPLES; i++) {
        double started = now(), cost = now() - started;
        least = cost < least ? cost : least;
    }
    return least;
}

static void take_samples(void)
{
    JobOutcome *outcome = &job->outcome;
    double started = now();
    do
        call_afresh();
    while (now() - started < WARM_UP_SECONDS);

    double overhead = cost_of_clock(), allowed;
    started = now();
    do {
        double seconds = call_afresh() - overhead;
        outcome->samples[outcome->sample_count++] = seconds > 0 ? seconds : SHORTEST_SAMPLE;
        allowed = outcome->sample_count < FEWEST_SAMPLES ? LONGEST_SECONDS : SAMPLING_SECONDS;
    } while (outcome->sample_count < JOB_MAX_SAMPLES && now() - started < allowed);
}

/* Without a limit, endless recursion would take all the machine's memory. */
static void limit_stack(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur > LARGEST_STACK_BYTES) {
        limit.rlim_cur = LARGEST_STACK_BYTES;
        setrlimit(RLIMIT_STACK, &limit);
    }
}

static void open_job(const char *path)
{
    struct stat facts;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0 || fstat(file, &facts) != 0)
        give_up("cannot open the job");
    job = mmap(NULL, (size_t)facts.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (job == MAP_FAILED)
        give_up("cannot map the job");
}

static void open_library(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);
    invoke = handle ? (Invoke *)dlsym(handle, "gridsh_invoke") : NULL;
    if (!invoke || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0) {
        fputs(dlerror(), stderr);
        _exit(1);
    }
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTTOU, SIG_IGN); /* the runner prints from outside the terminal's process group */
    stack_top = (uintptr_t)words;
    limit_stack();
    open_job(words[1]);
    open_library(words[2]);
    for (int i = 0; i < job->array_count; i++)
        place(i);
    point_to_arguments();
    catch_endings();
    fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0); /* gridsh heeds Ctrl-C until this pipe closes */
    redirect(STDOUT_FILENO, job->options.output);
    redirect(STDERR_FILENO, job->options.error_output);
    if (!job->options.is_timed) /* so that what is printed before a crash is not lost */
        setvbuf(stdout, NULL, _IONBF, 0);

    job->outcome.ending = JOB_VANISHED;
    if (job->options.is_timed)
        take_samples();
    else
        call();
    fflush(NULL);
    for (int i = 0; i < job->array_count; i++) {
        const Placement *at = &placements[i];
        check_canary(at->end, at->pages_end);
        check_canary(at->pages_start, at->start);
        if (job->arrays[i].is_writable && !job->options.is_timed)
            memcpy((char *)job + job->arrays[i].start, at->start, job->arrays[i].bytes);
    }
    job->outcome.ending = JOB_RETURNED;
    _exit(0);
}
