/* replay.h: runs chosen blocks of a launch again, one after another on the emulator, whichever
 * device is in use. The same blocks always run in the same way, so one run can find the events that
 * matter and the next can read their values. As under the guard, bad accesses are skipped, and a
 * failed assert ends only its thread. A cooperative launch always runs whole; see resident.h. */
#pragma once

#include "device/emulator/machine.h"
#include "device/emulator/module.h"
#include "device/emulator/observer.h"
#include "explain/mirror.h"
#include "explain/sites.h"
#include "launch/call.h"
#include "ptx/expand.h"

/* What the active lanes of one warp do at one site. */
typedef struct {
    const Warp *warp;
    uint32_t site;
    bool is_after;
    uint64_t block;
    uint64_t number;           /* of the report, counting from 0 in each run */
    const uint64_t *addresses; /* of an access, by lane; 0 where it was skipped */
} Event;

typedef struct Replay Replay;
typedef struct Listener Listener;

/* Any function may be NULL. Without `on_report`, a run is several times faster. */
struct Listener {
    void (*on_access)(Listener *, Replay *, const Event *);
    void (*on_report)(Listener *, Replay *, const Event *);
    void (*on_block_end)(Listener *, Replay *);
    bool has_heard_enough; /* ends the run after this block */
};

/* Blocks are numbered through the grid, x fastest. */
typedef struct {
    uint64_t first, last;
} BlockRange;

enum { MOST_THREADS = MAX_WARPS * WARP_SIZE };

struct Replay {
    Observer observer;
    Heap heap;
    Mirror mirror;
    Module *module;
    DevPtr *addresses; /* of the module's variables, by symbol id */
    Sites sites;
    Program *quick, *reported;
    Launch launch;
    DevPtr zeros, junk; /* where skipped accesses go */
    const Call *call;
    PtxGridMode grid_mode;
    DevPtr grid_count;        /* the word at which blocks meet in grid.sync(), or 0 */
    bool passes_grid_barrier; /* without waiting, so that a block can run alone */

    /* Of the run in hand, or the last. */
    Listener *listener;
    Block *running;
    bool has_arrived; /* that block, at grid.sync() */
    uint64_t block, reports;
    uint64_t work; /* a measure of its time that is the same on every machine */
    uint64_t skipped_accesses;
    bool has_global_atomics;
    uint64_t accessed[WARP_SIZE];
    int call_lines[MOST_THREADS];
};

typedef struct {
    const Array *array;
    const Array *contents; /* has as many bytes: the array itself, or an earlier copy */
} ReplayArray;

/* An earlier copy of a __device__ variable. */
typedef struct {
    const char *symbol;
    const Array *contents;
} ReplayVariable;

typedef struct {
    const Call *call;
    Geometry geometry;
    const char *ptx; /* of the call's source, best with debug information */
    const ReplayArray *arrays;
    size_t array_count;
    const ReplayVariable *variables;
    size_t variable_count;
    const VariableRegister *registers;
    size_t register_count;
    bool reports_all; /* see sites_report_all */
    double timeout;   /* for all its runs together, in seconds; 0 for none */
} ReplayRequest;

/* The replay must not move, nor outlive the call. The caller closes it after a failure too. */
bool replay_open(Replay *replay, const ReplayRequest *request, Error *err);
/* Accepts a zeroed or closed replay. */
void replay_close(Replay *replay);
/* Starts from the memory as it was before the launch. */
bool replay_run(Replay *replay, BlockRange blocks, Listener *listener, Error *err);

/* Whether a run has all the blocks, whichever are asked for, and their events are interleaved. */
static inline bool replay_runs_whole_grid(const Replay *replay)
{
    return replay->call->kernel->usage.syncs_grid && replay->grid_mode == GRID_RESIDENT &&
           !replay->passes_grid_barrier;
}

static inline const Site *replay_site(const Replay *replay, uint32_t site)
{
    return &replay->sites.all.items[site];
}

static inline uint32_t event_thread(const Event *event, uint32_t lane)
{
    return (uint32_t)event->warp->index * WARP_SIZE + lane;
}

/* In a function from a header, the line of the call that led there. */
static inline int replay_line(const Replay *replay, uint32_t site, uint32_t thread)
{
    int line = replay_site(replay, site)->line;
    return line ? line : replay->call_lines[thread];
}

/* The bits of a register or a literal; 0 for any other operand. */
static inline uint64_t event_operand(const Event *event, const PtxOperand *operand, uint32_t lane)
{
    if (register_of(operand))
        return observer_read(event->warp, operand->symbol, lane) ^ operand->negated;
    return is_literal(operand) ? operand->value : 0;
}

static inline bool is_global_address(uint64_t address)
{
    return address >> OFFSET_BITS >= REGION_FIRST_FREE;
}
