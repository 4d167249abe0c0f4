/* printer.h: puts what a launch's workers print in the order of their blocks. The text of the
 * lowest unfinished blocks is written at once, and that of later blocks is held. */
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "device/backend.h"

#include <pthread.h>

#define PRINTER_IDLE UINT64_MAX

typedef struct {
    uint64_t first_block; /* of a worker's run of blocks */
    Text text;
} Printout;

typedef struct {
    const Launch *launch;
    int workers;
    atomic_uint_fast64_t *positions; /* for each worker, the first block of its run */
    atomic_uint_fast64_t held_bytes;
    atomic_bool has_failed;

    pthread_mutex_t lock; /* guards the fields below, and standard output */
    VEC(Printout) held;   /* lowest block first */
    Text unwritten;       /* what fell due after a failure */
    Error error;
} Printer;

void printer_open(Printer *printer, const Launch *launch, int workers);
/* The worker will print nothing more for blocks before `first_block`. */
void printer_move(Printer *printer, int worker, uint64_t first_block);
/* Empties `text`. While too much is held, a worker with later blocks waits here. After Ctrl-C, the
 * timeout or a failed write, this fails and nothing more is written. */
bool printer_take(Printer *printer, int worker, Text *text, Error *err);
/* Once all the workers are idle. False if any text was not written. After a timeout, the end of
 * that text is shown. */
bool printer_close(Printer *printer, Error *err);
