#include "device/gpu/loader.h"

#include "base/ending.h"
#include "base/interrupt.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { NANOSECONDS_BETWEEN_POLLS = 20000000, NANOSECONDS_A_SECOND = 1000000000 };

/* It owns all that its thread reads, because the caller may be long gone. */
struct LoadJob {
    const Driver *cu;
    CUcontext context;
    CUmodule searched; /* if set, `text` names a kernel of this module; otherwise it is PTX */
    pthread_t thread;
    sem_t done;
    LoadedPtx loaded;
    CUfunction function;
    char text[];
};

static atomic_int threads_in_driver;

static void exit_if_driver_is_busy(int status, void *unused)
{
    (void)unused;
    if (threads_in_driver)
        ending_exit_at_once(status);
}

/* The driver's own exit handlers would take it apart under a thread that is still inside it. The
 * latest handler runs first, so they are never reached. */
static void forestall_exit_handlers(void)
{
    on_exit(exit_if_driver_is_busy, NULL);
}

static void *work(void *argument)
{
    LoadJob *job = argument;
    job->loaded.result = job->cu->CtxSetCurrent(job->context);
    if (job->loaded.result == CUDA_SUCCESS && job->searched)
        job->loaded.result = job->cu->ModuleGetFunction(&job->function, job->searched, job->text);
    else if (job->loaded.result == CUDA_SUCCESS)
        job->loaded = load_ptx(job->cu, job->text);
    threads_in_driver--;
    sem_post(&job->done);
    return NULL;
}

/* The thread blocks every signal, so that Ctrl-C reaches the one that runs Lua. */
static int start_thread(LoadJob *job)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    threads_in_driver++;
    int failure = pthread_create(&job->thread, NULL, work, job);
    if (failure)
        threads_in_driver--;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static bool ends_soon(LoadJob *job)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NANOSECONDS_BETWEEN_POLLS;
    until.tv_sec += until.tv_nsec / NANOSECONDS_A_SECOND;
    until.tv_nsec %= NANOSECONDS_A_SECOND;
    return sem_timedwait(&job->done, &until) == 0;
}

/* The finished job, which the caller frees; or NULL. */
static LoadJob *run(Loader *loader, CUmodule searched, const char *text, Error *err)
{
    size_t bytes = strlen(text) + 1;
    LoadJob *job = memory_new(1, sizeof *job + bytes);
    *job = (LoadJob){.cu = loader->cu, .context = loader->context, .searched = searched};
    memcpy(job->text, text, bytes);
    sem_init(&job->done, 0, 0);
    int failure = start_thread(job);
    if (failure) {
        free(job);
        error_fill(err, ERROR_DEVICE, 0, "cannot start a thread to load the kernel: %s",
                   strerror(failure));
        return NULL;
    }
    while (!ends_soon(job)) {
        if (!interrupt_poll(err)) {
            VEC_PUSH(&loader->abandoned, job);
            forestall_exit_handlers(); /* os.exit does not close the loader */
            return NULL;
        }
    }
    pthread_join(job->thread, NULL);
    return job;
}

bool loader_load(Loader *loader, const char *ptx, LoadedPtx *out, Error *err)
{
    LoadJob *job = run(loader, NULL, ptx, err);
    if (!job)
        return false;
    *out = job->loaded;
    free(job);
    return true;
}

bool loader_find(Loader *loader, CUmodule module, const char *name, CUfunction *out,
                 CUresult *result, Error *err)
{
    LoadJob *job = run(loader, module, name, err);
    if (!job)
        return false;
    *out = job->function;
    *result = job->loaded.result;
    free(job);
    return true;
}

bool loader_collect(Loader *loader)
{
    size_t running = 0;
    VEC_FOR_EACH (each, &loader->abandoned) {
        LoadJob *job = *each;
        if (sem_trywait(&job->done) != 0) {
            loader->abandoned.items[running++] = job;
            continue;
        }
        pthread_join(job->thread, NULL);
        if (!job->searched && job->loaded.result == CUDA_SUCCESS)
            loader->cu->ModuleUnload(job->loaded.module);
        free(job);
    }
    loader->abandoned.count = running;
    return running > 0;
}

void loader_close(Loader *loader)
{
    if (loader->abandoned.count)
        forestall_exit_handlers(); /* the driver may have added more since */
    free(loader->abandoned.items);
}
