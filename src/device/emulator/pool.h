/* pool.h: worker threads that all run one job together. */
#pragma once

typedef struct Pool Pool;
typedef void PoolJob(void *context, int worker);

/* The cores that this process may use. */
int pool_core_count(void);

/* Threads start when they are first needed. */
Pool *pool_new(int workers);
void pool_free(Pool *pool);
/* Calls `job` on up to `workers` threads, the caller's among them as worker 0, and waits for all.
 */
void pool_run(Pool *pool, int workers, PoolJob *job, void *context);
