/* likeness: tests guesses at how a wrong array `a` follows from its answer `b`.
 * Neither array has padding. A probe is an element where they differ. */
#include "gridsh_close.cuh"

constexpr int AXES = 4, LAST = AXES - 1;

/* Element i of `a`, seen in these extents, comes from element i - by of `b`, seen with these
 * strides. The core is from `low` up to `high`. */
struct Move {
    i64 extents[AXES], by[AXES], strides[AXES], low[AXES], high[AXES];
};

/* verify/likeness/evidence.lua unpacks these fields. */
struct Outcome {
    u64 misses;         /* anywhere, if what falls off one edge comes back at the other */
    u64 overlap_misses; /* where nothing fell off */
    u64 core_misses, last_core_miss;
    u64 core_mended;     /* the wrong elements in the core that the guess gets right */
    u64 mended;          /* all such elements that are finite */
    f64 least, greatest; /* of those */

    __device__ static Outcome merge(Outcome a, Outcome b)
    {
        return {a.misses + b.misses,
                a.overlap_misses + b.overlap_misses,
                a.core_misses + b.core_misses,
                max(a.last_core_miss, b.last_core_miss),
                a.core_mended + b.core_mended,
                a.mended + b.mended,
                !b.mended || (a.mended && a.least < b.least) ? a.least : b.least,
                !b.mended || (a.mended && a.greatest > b.greatest) ? a.greatest : b.greatest};
    }
};

struct Source {
    i64 index;
    bool is_in_overlap, is_in_core;

    __device__ Source along(const Move &move, int axis, i64 at) const
    {
        i64 extent = move.extents[axis], from = at - move.by[axis];
        i64 wrapped = from < 0 ? from + extent : from >= extent ? from - extent : from;
        return {index + wrapped * move.strides[axis], is_in_overlap && from == wrapped,
                is_in_core && at >= move.low[axis] && at < move.high[axis]};
    }
};

/* Tests a = factor * moved b + amount, for every element. `wrong` marks where a and b differ.
 * Launch: any grid of one or two dimensions, over the last axis and the others. */
template <typename A, typename B>
__global__ void test_guess(Reply<Outcome> *reply, Gathering<Outcome> *gathering, const A *a,
                           const B *b, const u8 *wrong, const i64 *numbers, f64 factor, f64 amount,
                           f64 rtol, f64 atol, bool nan_matches)
{
    const Move move = *(const Move *)numbers;
    const u64 width = move.extents[LAST];
    const u64 height = move.extents[0] * move.extents[1] * move.extents[2];
    const bool keeps_values = factor == 1 && amount == 0;
    Outcome found = {};
    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
        u64 plane = y / move.extents[2];
        Source row = Source{0, true, true}
                         .along(move, 0, plane / move.extents[1])
                         .along(move, 1, plane % move.extents[1])
                         .along(move, 2, y % move.extents[2]);
        for (u64 x = thread_x(); x < width; x += threads_along_x()) {
            u64 index = y * width + x;
            Source source = row.along(move, LAST, x);
            A got = a[index];
            B wanted = b[source.index];
            /* The change is undone, so that the tolerance keeps the scale of the answer. */
            bool misses = keeps_values ? is_far(got, wanted, rtol, atol, nan_matches)
                                       : is_far((f64(got) - amount) / factor, wanted, rtol, atol,
                                                nan_matches);
            if (misses) {
                found.misses++;
                found.overlap_misses += source.is_in_overlap;
                found.core_misses += source.is_in_core;
                found.last_core_miss = source.is_in_core ? index : found.last_core_miss;
            } else if (wrong[index]) {
                found.core_mended += source.is_in_core;
                if (is_finite(got)) {
                    found.least = found.mended ? fmin(found.least, f64(got)) : f64(got);
                    found.greatest = found.mended ? fmax(found.greatest, f64(got)) : f64(got);
                    found.mended++;
                }
            }
        }
    }
    store_grid_total(reply, gathering, found, Outcome::merge);
}

/* Launch: a thread for each probe. */
template <typename A, typename B>
__global__ void read_probes(f64 *pairs, const A *a, const B *b, const u64 *probes, u64 count)
{
    u64 i = thread_x();
    if (i < count) {
        pairs[2 * i] = f64(a[probes[i]]);
        pairs[2 * i + 1] = f64(b[probes[i]]);
    }
}

/* Each turn is {rows, columns, channels}: `b` holds such matrices, and `a` may hold them turned.
 * Launch: a thread for each turn. */
template <typename A, typename B>
__global__ void screen_turns(u8 *passed, const A *a, const B *b, const u64 *probes, u64 probe_count,
                             const u64 *turns, u64 count, f64 rtol, f64 atol, bool nan_matches)
{
    if (thread_x() >= count)
        return;
    const u64 *turn = turns + 3 * thread_x(), rows = turn[0], columns = turn[1], channels = turn[2];
    bool fits = true;
    for (u64 i = 0; i < probe_count && fits; i++) {
        u64 index = probes[i], cell = index / channels % (rows * columns);
        u64 source = index + (cell % rows * columns + cell / rows - cell) * channels;
        fits = !is_far(a[index], b[source], rtol, atol, nan_matches);
    }
    passed[thread_x()] = fits;
}

/* The shifts to try: `counts` of them along each axis, from `lowest` on. */
struct Search {
    i64 extents[AXES], lowest[AXES], counts[AXES];
    i64 window, margin_share; /* as in verify/likeness/moves.lua */
};

/* Finds the shortest shift that suits the probes in its core. A shift's key has its length above
 * its 32-bit number, and only keys above `after` count. `places` has the indices of each probe.
 * Launch: a thread for each shift. */
template <typename A, typename B>
__global__ void screen_shifts(u64 *least_key, u64 after, const A *a, const B *b, const i64 *places,
                              u64 probe_count, const i64 *numbers, f64 rtol, f64 atol,
                              bool nan_matches)
{
    const Search search = *(const Search *)numbers;
    i64 by[AXES], low[AXES], high[AXES], rest = thread_x();
    u64 length = 0;
#pragma unroll
    for (int axis = LAST; axis >= 0; axis--) {
        by[axis] = search.lowest[axis] + rest % search.counts[axis];
        rest /= search.counts[axis];
        length += abs(by[axis]);
        i64 extent = search.extents[axis];
        i64 margin = min(max(abs(by[axis]), search.window), extent / search.margin_share);
        low[axis] = max(by[axis], 0ll) + margin;
        high[axis] = extent + min(by[axis], 0ll) - margin;
    }
    u64 key = length << 32 | thread_x(), suited = 0;
    if (rest > 0 || length == 0 || key <= after)
        return;
    for (u64 i = 0; i < probe_count; i++) {
        i64 index = 0, source = 0;
        bool is_in_core = true;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            i64 at = places[AXES * i + axis];
            is_in_core &= at >= low[axis] && at < high[axis];
            index = index * search.extents[axis] + at;
            source = source * search.extents[axis] + at - by[axis];
        }
        if (is_in_core && is_far(a[index], b[source], rtol, atol, nan_matches))
            return;
        suited += is_in_core;
    }
    if (suited >= 2)
        atomicMin(least_key, key);
}
