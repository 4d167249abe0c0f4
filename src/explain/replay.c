#include "explain/replay.h"

#include "base/clock.h"
#include "base/text.h"
#include "device/emulator/block.h"
#include "explain/resident.h"
#include "launch/cooperative.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_ACCESS = 32, WORK_OF_A_BLOCK = 4, WORK_OF_A_TURN = 64 };

static DevPtr skip_access(Replay *replay, const PtxInstruction *instruction, uint32_t lane)
{
    replay->skipped_accesses++;
    replay->accessed[lane] = 0;
    if (!is_write_access(instruction))
        return replay->zeros;
    DevPtr junk = replay->junk + (DevPtr)lane * WIDEST_ACCESS;
    memset(heap_locate(&replay->heap, junk, WIDEST_ACCESS), 0, WIDEST_ACCESS);
    return junk;
}

/* The toolkit's code adds to the count, and then polls until its highest bit has flipped. */
static void meet_grid_barrier(Replay *replay, Warp *warp, const PtxInstruction *instruction,
                              uint64_t *address)
{
    Block *block = warp->block;
    bool arrives = is_atomic_access(instruction);
    if (replay->grid_mode == GRID_TOO_LARGE) {
        block->failed |= !cooperative_check(replay->call, block->geometry, &block->error);
    } else if (replay->passes_grid_barrier) {
        uint32_t count = arrives ? 0 : UINT32_C(1) << 31;
        *address = replay->junk;
        memcpy(heap_locate(&replay->heap, *address, sizeof count), &count, sizeof count);
    } else if (arrives) {
        replay->has_arrived = true;
        warp->fuel = 0; /* which ends the block's turn */
    }
}

static void redirect(Observer *observer, Warp *warp, uint32_t site, uint64_t addresses[WARP_SIZE])
{
    Replay *replay = (Replay *)observer;
    Block *block = warp->block;
    const PtxInstruction *instruction = replay_site(replay, site)->instruction;
    unsigned bytes = bytes_accessed(instruction);
    bool writes = is_write_access(instruction);
    const MirrorSpan *span = NULL;
    memcpy(replay->accessed, addresses, sizeof replay->accessed);
    FOR_EACH_LANE_IN (lane, warp->active) {
        uint64_t address = addresses[lane];
        if (!span || !mirror_span_holds(span, address, bytes))
            span = is_global_address(address) ? mirror_find(&replay->mirror, address, bytes) : NULL;
        if (address & (bytes - 1) || (!span && !warp_locate(warp, lane, address, bytes))) {
            addresses[lane] = skip_access(replay, instruction, lane);
        } else if (span) {
            addresses[lane] = mirror_locate(&replay->mirror, span, address, writes, &block->error);
            block->failed |= !addresses[lane];
        } else if (address == replay->grid_count) {
            meet_grid_barrier(replay, warp, instruction, &addresses[lane]);
        }
    }
    replay->has_global_atomics |= span && is_atomic_access(instruction);
    replay->work++;
    if (replay->listener->on_access)
        replay->listener->on_access(
            replay->listener, replay,
            &(Event){warp, site, false, replay->block, replay->reports, replay->accessed});
}

static void report(Observer *observer, Warp *warp, uint32_t number, bool is_after)
{
    Replay *replay = (Replay *)observer;
    const Site *site = replay_site(replay, number);
    Event event = {warp, number, is_after, replay->block, replay->reports++, replay->accessed};
    if (!is_after && site->line && site->instruction->op == OP_CALL)
        FOR_EACH_LANE_IN (lane, warp->active)
            replay->call_lines[event_thread(&event, lane)] = site->line;
    replay->listener->on_report(replay->listener, replay, &event);
}

static bool may_go_on(void *context, Error *err)
{
    Replay *replay = context;
    replay->running->printed.length = 0;
    replay->work += WORK_OF_A_TURN;
    mirror_trim(&replay->mirror);
    return backend_launch_may_go_on(&replay->launch, err);
}

Block *replay_new_block(Replay *replay, const Program *program, Error *err)
{
    Block *block = block_new(program, &replay->heap, &replay->launch, 0, 1);
    if (!block) {
        error_fill(err, ERROR_OUT_OF_MEMORY, 0, "out of host memory for a block's threads");
        return NULL;
    }
    block->may_go_on = may_go_on;
    block->context = replay;
    block->observer = &replay->observer;
    return block;
}

bool replay_start_block(Replay *replay, Block *block, uint64_t number)
{
    replay->running = block;
    replay->block = number;
    replay->work += WORK_OF_A_BLOCK + (uint64_t)block->warp_count;
    block->printed.length = 0;
    mirror_trim(&replay->mirror);
    block_move_to(block, number);
    block_start(block);
    return backend_launch_may_go_on(&replay->launch, &block->error);
}

static bool run_in_turn(Replay *replay, const Program *program, BlockRange blocks, Error *err)
{
    Listener *listener = replay->listener;
    Block *block = replay_new_block(replay, program, err);
    if (!block)
        return false;
    bool ran = true;
    for (uint64_t number = blocks.first; ran && number <= blocks.last; number++) {
        ran = replay_start_block(replay, block, number);
        if (ran)
            block_run(block, INT_MAX);
        ran = ran && !block->failed;
        if (ran && listener->on_block_end)
            listener->on_block_end(listener, replay);
        if (listener->has_heard_enough)
            break;
    }
    if (!ran)
        *err = block->error;
    block_free(block);
    return ran;
}

/* A variable that starts as an address is not mirrored, and must point to those that are. */
static void reset_own_variables(Replay *replay)
{
    VEC_FOR_EACH (variable, &replay->module->ptx->variables) {
        DevPtr own = replay->module->addresses[(*variable)->id];
        if (own && own == replay->addresses[(*variable)->id])
            module_initialise(replay->addresses, *variable,
                              heap_locate(&replay->heap, own, (*variable)->size));
    }
    if (replay->grid_count)
        memset(heap_locate(&replay->heap, replay->grid_count - PTX_GRID_COUNT_OFFSET,
                           PTX_GRID_BARRIER_BYTES),
               (int)replay->grid_mode, PTX_GRID_BARRIER_BYTES);
}

bool replay_run(Replay *replay, BlockRange blocks, Listener *listener, Error *err)
{
    if (blocks.first > blocks.last || blocks.last >= geometry_blocks(&replay->launch.geometry))
        return fail(err, ERROR_ARGUMENT, "the launch has no such block");
    const Program *program = listener->on_report ? replay->reported : replay->quick;
    mirror_reset(&replay->mirror);
    reset_own_variables(replay);
    replay->observer.halted_threads = 0;
    replay->listener = listener;
    replay->reports = replay->work = replay->skipped_accesses = 0;

    return replay_runs_whole_grid(replay) ? resident_run(replay, program, err)
                                          : run_in_turn(replay, program, blocks, err);
}

/* The replay's own memory takes numbers of regions that no address of the device has. */
static void mirror_span(Replay *replay, DevPtr address, uint64_t bytes, DevPtr source)
{
    mirror_add(&replay->mirror, address, bytes, source);
    while (replay->heap.regions.count <= (address + bytes) >> OFFSET_BITS)
        VEC_PUSH(&replay->heap.regions, (Region){0});
}

static DevPtr source_of(const ReplayRequest *request, const PtxSymbol *variable, DevPtr address)
{
    for (size_t i = 0; i < request->variable_count; i++) {
        const ReplayVariable *copy = &request->variables[i];
        if (text_equal(copy->symbol, variable->name) &&
            array_allocated_bytes(copy->contents) >= variable->size)
            return copy->contents->address;
    }
    return address;
}

/* Gives the device's address of each variable of the call's module, by symbol id, or 0. */
static bool mirror_variables(Replay *replay, const ReplayRequest *request, DevPtr *addresses,
                             Error *err)
{
    KernelModule *module = request->call->kernel->module;
    VEC_FOR_EACH (variable, &module->ptx->variables) {
        DevPtr *address = &addresses[(*variable)->id];
        if (!kernel_module_keeps_state_in(*variable))
            continue;
        if (!kernel_module_find_variable(module, *variable, address, err))
            return false;
        mirror_span(replay, *address, (*variable)->size, source_of(request, *variable, *address));
    }
    return true;
}

static void adopt_variables(Replay *replay, const PtxModule *original, const DevPtr *addresses)
{
    const PtxModule *ptx = replay->module->ptx;
    replay->addresses = memory_new(ptx->symbol_count, sizeof(DevPtr));
    memcpy(replay->addresses, replay->module->addresses, ptx->symbol_count * sizeof(DevPtr));
    VEC_FOR_EACH (variable, &ptx->variables) {
        const PtxSymbol *own = kernel_module_counterpart(original, *variable);
        if (own && addresses[own->id])
            replay->addresses[(*variable)->id] = addresses[own->id];
        if (text_equal((*variable)->name, PTX_GRID_BARRIER))
            replay->grid_count = replay->addresses[(*variable)->id] + PTX_GRID_COUNT_OFFSET;
    }
}

static bool load(Replay *replay, const ReplayRequest *request, Error *err)
{
    for (const ReplayArray *a = request->arrays; a < request->arrays + request->array_count; a++)
        mirror_span(replay, a->array->address, array_allocated_bytes(a->array),
                    a->contents->address);
    KernelModule *original = request->call->kernel->module;
    DevPtr *addresses = memory_new(original->ptx->symbol_count, sizeof *addresses);
    PtxModule *expanded = ptx_parse_expanded(request->ptx, err);
    if (expanded && mirror_variables(replay, request, addresses, err))
        replay->module = module_load(&replay->heap, expanded->text, err);
    ptx_free(expanded);
    if (replay->module)
        adopt_variables(replay, original->ptx, addresses);
    free(addresses);
    if (!replay->module || !heap_alloc(&replay->heap, WIDEST_ACCESS, &replay->zeros, err))
        return false;
    memset(heap_locate(&replay->heap, replay->zeros, WIDEST_ACCESS), 0, WIDEST_ACCESS);
    return heap_alloc(&replay->heap, (uint64_t)WARP_SIZE * WIDEST_ACCESS, &replay->junk, err);
}

static bool lower(Replay *replay, Error *err)
{
    const Sites *sites = &replay->sites;
    Observation quick = {sites->first_sites, NULL},
                reported = {sites->first_sites, sites->is_reported};
    replay->quick = program_lower(sites->module, sites->entry, replay->addresses, &quick, err);
    if (!replay->quick)
        return false;
    replay->reported =
        program_lower(sites->module, sites->entry, replay->addresses, &reported, err);
    return replay->reported &&
           (!replay->quick->uses_malloc || heap_serve_malloc(&replay->heap, err));
}

bool replay_open(Replay *replay, const ReplayRequest *request, Error *err)
{
    const Kernel *kernel = request->call->kernel;
    replay->observer = (Observer){.redirect = redirect, .report = report};
    heap_init(&replay->heap);
    replay->mirror = mirror_new(kernel->module->context->device, &replay->heap);
    replay->launch = (Launch){.geometry = request->geometry,
                              .params = request->call->bytes,
                              .param_bytes = kernel->param_bytes,
                              .timeout = request->timeout,
                              .started = clock_seconds()};
    if (!call_check(request->call, &request->geometry, err) || !load(replay, request, err))
        return false;
    replay->call = request->call;
    replay->grid_mode = cooperative_mode(request->call, &request->geometry);
    const PtxFunction *entry = ptx_find_function(replay->module->ptx, kernel->entry->symbol->name);
    if (!entry)
        return fail(err, ERROR_COMPILE, "%s is missing when it is compiled for a replay",
                    kernel->signature.name);
    replay->sites =
        sites_new(replay->module->ptx, entry, request->registers, request->register_count);
    if (request->reports_all)
        sites_report_all(&replay->sites);
    return lower(replay, err);
}

void replay_close(Replay *replay)
{
    program_free(replay->quick);
    program_free(replay->reported);
    sites_free(&replay->sites);
    free(replay->addresses);
    if (replay->module)
        module_free(&replay->heap, replay->module);
    mirror_free(&replay->mirror);
    heap_destroy(&replay->heap);
    memset(replay, 0, sizeof *replay);
}
