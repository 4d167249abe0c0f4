/* mask: counts and finds the marked elements of a mask, which has a byte for each element, 0 or 1,
 *       and no padding. */
#include "gridsh_reduce.cuh"

/* With a lag, what counts is an element that differs from the one so far before it. */
__device__ bool counts_at(const u8 *marks, u64 index, u64 lag)
{
    return marks[index] != (lag && index >= lag ? marks[index - lag] : 0);
}

/* Launch: a thread for each chunk of the elements from `from` up to `to`. */
__global__ void count_chunks(u64 *counts, const u8 *marks, u64 lag, u64 from, u64 to, u64 chunk)
{
    u64 start = from + thread_x() * chunk, end = min(start + chunk, to), count = 0;
    if (start >= to)
        return;
    for (u64 index = start; index < end; index++)
        count += counts_at(marks, index, lag);
    counts[thread_x()] = count;
}

/* Moves each place on to an element that counts, after it has passed `skips` of them.
 * Launch: a thread for each place. */
__global__ void find_marked(u64 *places, const u64 *skips, u64 count, const u8 *marks, u64 lag)
{
    if (thread_x() >= count)
        return;
    u64 index = places[thread_x()];
    for (u64 left = skips[thread_x()] + 1; left > 0; index++)
        left -= counts_at(marks, index, lag);
    places[thread_x()] = index - 1;
}

/* Launch: a thread for each total. */
__global__ void mark_at_least(u8 *marks, const u64 *totals, u64 count, u64 least)
{
    if (thread_x() < count)
        marks[thread_x()] = totals[thread_x()] >= least;
}

/* verify/mask.lua unpacks these fields. */
struct Parts {
    u64 above, diagonal, elsewhere;

    __device__ static Parts merge(Parts a, Parts b)
    {
        return {a.above + b.above, a.diagonal + b.diagonal, a.elsewhere + b.elsewhere};
    }
};

/* Counts the marks above the diagonal, on it, and in none of the marked `rows` and `columns`.
 * `width` counts channels too, and `height` the rows of all planes.
 * Launch: any grid of one or two dimensions. */
__global__ void count_parts(Reply<Parts> *reply, Gathering<Parts> *gathering, const u8 *marks,
                            u64 width, u64 height, u64 plane_height, u64 channels, const u8 *rows,
                            const u8 *columns)
{
    Parts found = {};
    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
        u64 row = y % plane_height;
        for (u64 x = thread_x(); x < width; x += threads_along_x()) {
            if (!marks[y * width + x])
                continue;
            u64 column = channels > 1 ? x / channels : x;
            found =
                Parts::merge(found, {column > row, column == row, !rows[row] && !columns[column]});
        }
    }
    store_grid_total(reply, gathering, found, Parts::merge);
}
