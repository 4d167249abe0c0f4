#include "emulator/grid.h"

#include "base/clock.h"
#include "emulator/block.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Workers take runs of neighbouring blocks, long enough to make sharing the counter cheap and
 * short enough to keep the load even. */
enum { RUNS_A_WORKER = 16, MAX_RUN = 64 };
/* What a launch prints is held until it ends. A GPU drops far sooner. */
enum { MAX_HELD_BYTES = 256 << 20 };

typedef struct {
    uint64_t first_block;
    Text text;
} Printout;

typedef struct {
    const Program *program;
    const Heap *heap;
    const Launch *launch;
    int workers;
    uint64_t block_count, run_length;
    atomic_uint_fast64_t next_block;
    atomic_bool abandoned;

    pthread_mutex_t lock; /* for the rest */
    VEC(Printout) printouts;
    uint64_t printed_bytes;
    bool failed;
    uint64_t failed_block;
    Error error;
} Grid;

/* The lowest block's failure is the one reported, whichever came first. */
static void record_failure(Grid *grid, uint64_t block, const Error *error)
{
    pthread_mutex_lock(&grid->lock);
    if (!grid->failed || block < grid->failed_block) {
        grid->failed = true;
        grid->failed_block = block;
        grid->error = *error;
    }
    pthread_mutex_unlock(&grid->lock);
}

/* A kernel that polls a stop word is left to stop itself, as it must on a GPU. */
static bool may_go_on(void *context, Error *err)
{
    Grid *grid = context;
    if (atomic_load(&grid->abandoned))
        return fail(err, ERROR_INTERRUPTED, "abandoned");
    if (backend_launch_may_go_on(grid->launch, err))
        return true;
    if (!grid->launch->stop)
        return false;
    atomic_store(grid->launch->stop, 1);
    atomic_store(&grid->next_block, grid->block_count);
    record_failure(grid, UINT64_MAX, err);
    return true;
}

static void keep_printout(Grid *grid, uint64_t first_block, Block *block)
{
    if (!block->printed.length)
        return;
    pthread_mutex_lock(&grid->lock);
    grid->printed_bytes += block->printed.length;
    if (grid->printed_bytes <= MAX_HELD_BYTES)
        VEC_PUSH(&grid->printouts, (Printout){first_block, block->printed});
    else
        text_free(&block->printed);
    pthread_mutex_unlock(&grid->lock);
    block->printed = (Text){0};
}

static void run_blocks(Grid *grid, Block *block, uint64_t first)
{
    uint64_t number = first;
    block->failed = !may_go_on(grid, &block->error);
    for (; !block->failed && number < first + grid->run_length && number < grid->block_count;
         number++) {
        block_move_to(block, number);
        block_run(block);
    }
    keep_printout(grid, first, block);

    bool is_consequence = block->error.kind == ERROR_INTERRUPTED && atomic_load(&grid->abandoned);
    if (block->failed && !is_consequence)
        record_failure(grid, number, &block->error);
}

static void work(void *context, int worker)
{
    Grid *grid = context;
    Block *block = block_new(grid->program, grid->heap, grid->launch, worker, grid->workers);
    if (!block) {
        Error error = {ERROR_OUT_OF_MEMORY, 0, "out of host memory for a block's threads"};
        record_failure(grid, 0, &error);
        atomic_store(&grid->abandoned, true);
        return;
    }
    block->may_go_on = may_go_on;
    block->context = grid;
    while (!block->failed) {
        uint64_t first = atomic_fetch_add(&grid->next_block, grid->run_length);
        if (first >= grid->block_count)
            break;
        run_blocks(grid, block, first);
    }
    if (block->failed)
        atomic_store(&grid->abandoned, true);
    block_free(block);
}

static int by_first_block(const void *a, const void *b)
{
    uint64_t left = ((const Printout *)a)->first_block, right = ((const Printout *)b)->first_block;
    return (left > right) - (left < right);
}

static void print_in_order(Grid *grid)
{
    if (!grid->printouts.count)
        return;
    qsort(grid->printouts.items, grid->printouts.count, sizeof(Printout), by_first_block);
    VEC_FOR_EACH (printout, &grid->printouts) {
        fwrite(printout->text.chars, 1, printout->text.length, stdout);
        text_free(&printout->text);
    }
    fflush(stdout);
    if (grid->printed_bytes > MAX_HELD_BYTES)
        fprintf(stderr, "warning: the kernel printed over %s, and the rest is left out\n",
                text_bytes(MAX_HELD_BYTES).chars);
    free(grid->printouts.items);
}

bool grid_run(Pool *pool, int workers, const Program *program, const Heap *heap,
              const Launch *launch, Error *err)
{
    Grid grid = {.program = program, .heap = heap, .launch = launch, .workers = workers};
    grid.block_count = geometry_blocks(&launch->geometry);
    grid.run_length = grid.block_count / ((uint64_t)workers * RUNS_A_WORKER) + 1;
    if (grid.run_length > MAX_RUN)
        grid.run_length = MAX_RUN;
    double started = clock_seconds();
    pthread_mutex_init(&grid.lock, NULL);

    pool_run(pool, grid.block_count < (uint64_t)workers ? (int)grid.block_count : workers, work,
             &grid);

    if (launch->milliseconds)
        *launch->milliseconds = (clock_seconds() - started) * 1e3;
    pthread_mutex_destroy(&grid.lock);
    print_in_order(&grid);
    if (grid.failed)
        *err = grid.error;
    return !grid.failed;
}
