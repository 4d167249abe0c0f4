#include "device/emulator/pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    PoolJob *job;
    void *context;
    int unclaimed; /* the highest worker number that no thread has taken yet */
    int running;
    bool closing;
    int thread_count, max_threads;
    pthread_t threads[];
};

int pool_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static void *serve(void *argument)
{
    Pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (!pool->unclaimed) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        int worker = pool->unclaimed--;
        pool->running++;
        pthread_mutex_unlock(&pool->lock);
        pool->job(pool->context, worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->running == 0)
            pthread_cond_signal(&pool->work_done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

Pool *pool_new(int workers)
{
    Pool *pool = memory_new(1, sizeof *pool + (size_t)workers * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->work_done, NULL);
    pool->max_threads = workers - 1;
    return pool;
}

void pool_free(Pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->work_posted);
    pthread_cond_destroy(&pool->work_done);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* The threads block every signal, so that Ctrl-C reaches the one that runs Lua. */
static void start_threads(Pool *pool, int wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->thread_count < wanted &&
           pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0)
        pool->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pool_run(Pool *pool, int workers, PoolJob *job, void *context)
{
    int helpers = workers - 1 < pool->max_threads ? workers - 1 : pool->max_threads;
    if (pool->thread_count < helpers)
        start_threads(pool, helpers);

    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->unclaimed = helpers;
    for (int i = 0; i < helpers; i++)
        pthread_cond_signal(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);

    job(context, 0);

    pthread_mutex_lock(&pool->lock);
    pool->unclaimed = 0; /* a thread that has not woken by now would find nothing left to do */
    while (pool->running)
        pthread_cond_wait(&pool->work_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
