/* thread_log.h: what one thread does: the variables that it sets, and its accesses, branches,
 * barriers and calls. */
#pragma once

#include "explain/replay.h"

typedef struct {
    uint32_t site;
    int line;
    bool is_after;
    uint64_t event, address;
    /* What it set, loaded or stored; of an atomic, the operand and then the old value; of a branch,
     * whether it was taken. */
    uint64_t bits[STEP_OUTPUTS];
    uint64_t times; /* that the thread has run the site, this time included */
} LogEntry;

typedef struct {
    Listener listener;
    uint64_t block;
    uint32_t thread;
    uint64_t last_event;    /* later ones are left out */
    bool keeps_only_latest; /* of each site, which needs no limit */
    uint32_t only_site;     /* 1 + the one site to log, whatever it does; or 0 */

    VEC(LogEntry) entries; /* in order */
    LogEntry *latest;
    bool is_cut; /* the log has only the first entries */
} ThreadLog;

/* The caller frees the entries' items. */
bool thread_log_take(Replay *replay, BlockRange blocks, ThreadLog *log, Error *err);
