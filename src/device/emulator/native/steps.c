#include "device/emulator/native/steps.h"

#include "device/emulator/native/platform.h"

#include "runtime/check.h"

#include <string.h>

static bool enter(Warp *warp, const Step *step)
{
    const Block *block = warp->block;
    if (!block->launch->runtime_state) {
        warp_fault(warp, step, first_lane(warp->active), ERROR_UNSUPPORTED,
                   "calls a function that only `check` has");
        return false;
    }
    running.state = block->launch->runtime_state;
    running.regions = block->launch->runtime_regions;
    running.heap = block->heap->regions.items;
    for (int axis = 0; axis < 3; axis++) {
        running.block[axis] = (u32)block->geometry->block[axis];
        running.wave[axis] = (u32)block->geometry->grid[axis];
        running.index[axis] = (u32)block->index[axis];
    }
    running.ended_lanes = 0;
    return true;
}

static const Step *leave(Warp *warp, const Step *step)
{
    warp->live &= ~running.ended_lanes;
    warp->active &= ~running.ended_lanes;
    return warp->active ? step + 1 : STEP_SUSPEND;
}

#define WORD(n) (((const u32 *)warp_row(warp, step->in[n]))[lane])
#define WIDE(n) (((const u64 *)warp_row(warp, step->in[n]))[lane])
#define RESULT(Type) (((Type *)warp_row(warp, step->out[0]))[lane])

#define FOR_EACH_THREAD(lanes)       \
    FOR_EACH_LANE_IN (lane, (lanes)) \
        if ((running.thread = (u32)warp->index * WARP_SIZE + lane), true)

/* Columns: function, what a lane does. */
#define EACH_LANE_CALLS(X)                                                                     \
    X(gridsh_access_via, RESULT(u32) = gridsh_access_via(WIDE(0), WIDE(1), WORD(2), WORD(3)))  \
    X(gridsh_origin_of, RESULT(u64) = gridsh_origin_of(WIDE(0)))                               \
    X(gridsh_publish, gridsh_publish(WORD(0), WIDE(1)))                                        \
    X(gridsh_summarise_part, summarise(WIDE(0), WIDE(1), WIDE(2), WIDE(3)))                    \
    X(gridsh_quiet_shadow, RESULT(u64) = gridsh_quiet_shadow(WORD(0), WORD(1)))                \
    X(gridsh_bad_index, gridsh_bad_index(WIDE(0), WIDE(1), WIDE(2), WIDE(3), WORD(4)))         \
    X(gridsh_bad_index_via, gridsh_bad_index_via(WIDE(0), WIDE(1), WIDE(2), WIDE(3), WORD(4))) \
    X(gridsh_store_pointer, gridsh_store_pointer(WIDE(0), WIDE(1), WORD(2)))                   \
    X(gridsh_halt, gridsh_halt(WORD(0), WORD(1)))                                              \
    X(gridsh_trap, gridsh_trap(WORD(0), WORD(1), WIDE(2)))                                     \
    X(gridsh_assert_failed, gridsh_assert_failed(WIDE(0), 0, 0, 0, 0, WORD(4)))                \
    X(gridsh_print_nothing, RESULT(u32) = gridsh_print_nothing(WIDE(0), WIDE(1)))              \
    X(gridsh_descend, gridsh_descend(WIDE(0), WORD(1)))                                        \
    X(gridsh_before_warp_sync, gridsh_before_warp_sync(WORD(0), WORD(1)))                      \
    X(gridsh_after_warp_sync, gridsh_after_warp_sync(WORD(0), WORD(1)))                        \
    X(gridsh_outside_mask, gridsh_outside_mask(WORD(0), WORD(1)))                              \
    X(gridsh_in_grid_sync, gridsh_in_grid_sync(WORD(0)))                                       \
    X(gridsh_bad_warp_call, gridsh_bad_warp_call(WORD(0), WORD(1), WORD(2)))                   \
    X(gridsh_named_barrier, gridsh_named_barrier(WORD(0), WORD(1), WORD(2), WORD(3)))          \
    X(gridsh_fence, gridsh_fence(WORD(0), WORD(1)))                                            \
    X(gridsh_use_unset, gridsh_use_unset(WORD(0), WORD(1), WORD(2)))                           \
    X(gridsh_absent_lane, RESULT(u32) = gridsh_absent_lane(WORD(0), WORD(1), WORD(2)))         \
    X(gridsh_load_mark, RESULT(u32) = gridsh_load_mark(WIDE(0), WORD(1), WORD(2)))             \
    X(gridsh_store_mark, gridsh_store_mark(WIDE(0), WORD(1), WORD(2), WORD(3)))                \
    X(gridsh_pass_mark, gridsh_pass_mark(WORD(0), WORD(1), WORD(2)))                           \
    X(gridsh_receive_mark, RESULT(u32) = gridsh_receive_mark(WORD(0), WORD(1)))                \
    X(gridsh_mark_local, gridsh_mark_local(WIDE(0), WORD(1), WORD(2), WORD(3), WIDE(4)))       \
    X(gridsh_bad_tile, gridsh_bad_tile(WIDE(0), WORD(1), WORD(2), WORD(3)))                    \
    X(gridsh_commit_copies, gridsh_commit_copies())                                            \
    X(gridsh_await_copies, gridsh_await_copies(WORD(0)))                                       \
    X(gridsh_have_stored, gridsh_have_stored(WORD(0), WORD(1)))                                \
    X(gridsh_have_read, gridsh_have_read(WORD(0), WORD(1), WORD(2)))

#define DEFINE_STEP(function, work)                                  \
    static const Step *step_##function(Warp *warp, const Step *step) \
    {                                                                \
        if (!enter(warp, step))                                      \
            return STEP_SUSPEND;                                     \
        FOR_EACH_THREAD(warp->active)                                \
        (work);                                                      \
        return leave(warp, step);                                    \
    }
EACH_LANE_CALLS(DEFINE_STEP)

/* The region is a constant of the call, so what follows from it is worked out once. */
#define DEFINE_ACCESS_STEP(function, work)                                                 \
    static const Step *step_##function(Warp *warp, const Step *step)                       \
    {                                                                                      \
        if (!enter(warp, step))                                                            \
            return STEP_SUSPEND;                                                           \
        u32 number = ((const u32 *)warp_row(warp, step->in[0]))[first_lane(warp->active)]; \
        const RuntimeRegion region = *region_numbered(number);                             \
        const View view = view_of(&region);                                                \
        FOR_EACH_THREAD(warp->active)                                                      \
        RESULT(u32) = (work);                                                              \
        return step + 1;                                                                   \
    }
DEFINE_ACCESS_STEP(gridsh_access, check_access(&view, number, WIDE(1), WIDE(2), WORD(3), WORD(4)))
DEFINE_ACCESS_STEP(gridsh_try_access, try_access(&view, WIDE(1), WIDE(2), WORD(3), WORD(4)))
DEFINE_ACCESS_STEP(gridsh_try_read,
                   try_access(&view, WIDE(1), WIDE(2), as_plain(WORD(3), ACCESS_READS), WORD(4)))
DEFINE_ACCESS_STEP(gridsh_try_write,
                   try_access(&view, WIDE(1), WIDE(2), as_plain(WORD(3), ACCESS_WRITES), WORD(4)))

static const Step *step_gridsh_before_barrier(Warp *warp, const Step *step)
{
    if (!enter(warp, step))
        return STEP_SUSPEND;
    u64 previous = UINT64_MAX;
    FOR_EACH_THREAD(warp->active)
    {
        if (WORD(0) != previous)
            reach_barrier(WORD(0));
        previous = WORD(0);
    }
    return step + 1;
}

static const Step *step_gridsh_after_barrier(Warp *warp, const Step *step)
{
    if (!enter(warp, step))
        return STEP_SUSPEND;
    RuntimeThread *threads = thread_states();
    const RuntimeBlock *block = block_state();
    FOR_EACH_THREAD(warp->active)
    pass_barrier(&threads[thread_in_block()], block, WORD(0));
    return step + 1;
}

static void report_absentee(Absentee absentee, u32 members, u32 context)
{
    bool is_at_barrier = absentee.at->run == step_barrier;
    report_meeting(is_at_barrier ? MEETING_LANE_AT_BARRIER : MEETING_LANE_ELSEWHERE, members,
                   (u64)absentee.at->line << MEETING_LINE_SHIFT | absentee.lane, context);
}

static u32 lanes_with_another_mask(const Warp *warp, const Step *step, u32 members)
{
    u32 lanes = 0;
    FOR_EACH_LANE (lane)
        lanes |= (u32)(WORD(0) && WORD(0) != members) << lane;
    return lanes & members & warp->active;
}

/* Only the emulator knows where the other lanes of a mask are. A lane that was predicated off has a
 * mask of 0. */
static const Step *step_gridsh_after_meeting(Warp *warp, const Step *step)
{
    const u32 *masks = warp_row(warp, step->in[0]);
    if (!warp->stranded && memcmp(masks, masks + 1, (WARP_SIZE - 1) * sizeof *masks) == 0)
        return step + 1;
    if (!enter(warp, step))
        return STEP_SUSPEND;
    u32 members = 0, others = 0;
    FOR_EACH_THREAD(warp->active)
    {
        if (WORD(0) != members)
            others = lanes_with_another_mask(warp, step, members = WORD(0));
        if (others)
            report_meeting(MEETING_OTHER_MASK, members, first_lane(others), WORD(1));
        else if (warp->stranded >> lane & 1)
            report_absentee(warp->absentees[lane], members, WORD(1));
    }
    warp->stranded &= ~warp->active;
    return step + 1;
}

/* Reading the clock once serves the whole warp. */
static const Step *step_gridsh_poll(Warp *warp, const Step *step)
{
    if (!enter(warp, step))
        return STEP_SUSPEND;
    FOR_EACH_THREAD(must_stop() ? warp->active : 0)
    gridsh_poll(WORD(0));
    return leave(warp, step);
}

#define ALL_CALLS(X)       \
    EACH_LANE_CALLS(X)     \
    X(gridsh_access, )     \
    X(gridsh_try_access, ) \
    X(gridsh_try_read, )   \
    X(gridsh_try_write, )  \
    X(gridsh_before_barrier, ) X(gridsh_after_barrier, ) X(gridsh_after_meeting, ) X(gridsh_poll, )
#define AS_DECLARATION(function, work) ".extern .func " #function "();\n"
#define AS_ENTRY(function, work) {#function, step_##function},

_Static_assert(sizeof(RuntimeState) <= 512, "the variable below has room for the state");

const char native_runtime[] =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .global .align 8 .b8 gridsh_state[512];\n" ALL_CALLS(
        AS_DECLARATION) ".visible .entry gridsh_summarise(.param .align 8 .b8 "
                        "gridsh_arguments[32]) {\n"
                        "    .reg .b64 %value; .param .b64 a; .param .b64 b; .param .b64 c; .param "
                        ".b64 d;\n"
                        "    ld.param.b64 %value, [gridsh_arguments]; st.param.b64 [a], %value;\n"
                        "    ld.param.b64 %value, [gridsh_arguments+8]; st.param.b64 [b], %value;\n"
                        "    ld.param.b64 %value, [gridsh_arguments+16]; st.param.b64 [c], "
                        "%value;\n"
                        "    ld.param.b64 %value, [gridsh_arguments+24]; st.param.b64 [d], "
                        "%value;\n"
                        "    call gridsh_summarise_part, (a, b, c, d);\n"
                        "    ret;\n"
                        "}\n";

StepFn *native_step_named(const char *name)
{
    static const struct {
        const char *name;
        StepFn *run;
    } steps[] = {ALL_CALLS(AS_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (text_equal(steps[i].name, name))
            return steps[i].run;
    return NULL;
}
