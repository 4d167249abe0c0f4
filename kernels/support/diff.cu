/* diff: where two arrays of one shape are not close by NumPy's rule. Every comparison of
 *       values with an answer goes through this kernel.
 * Launch: any grid of one or two dimensions.
 * Moves:  each array once. */
#include "gridsh_close.cuh"

struct Span {
    u64 first, last;

    __device__ Span joined(Span other) const
    {
        return {min(first, other.first), max(last, other.last)};
    }
};

/* verify/diff.lua unpacks these fields. */
struct Differences {
    u64 count, nan;
    Span indices, rows, columns;
    u64 worst;
    f64 distance; /* at `worst` */

    /* NaN is the worst of all, and the earlier element wins a tie. */
    __device__ bool is_worse_than(const Differences &other) const
    {
        if (isnan(distance) != isnan(other.distance))
            return isnan(distance);
        return distance > other.distance || (!(distance < other.distance) && worst < other.worst);
    }

    __device__ static Differences merge(Differences a, Differences b)
    {
        if (a.count == 0 || b.count == 0)
            return a.count == 0 ? b : a;
        Differences both = a.is_worse_than(b) ? a : b;
        both.count = a.count + b.count;
        both.nan = a.nan + b.nan;
        both.indices = a.indices.joined(b.indices);
        both.rows = a.rows.joined(b.rows);
        both.columns = a.columns.joined(b.columns);
        return both;
    }
};

/* `width` counts channels too, and `height` the rows of all planes. Unless `marks` is null, it has
 * a byte for each element, without padding, and the bytes of those that differ are set to 1. */
template <typename A, typename B>
__global__ void diff(Reply<Differences> *reply, Gathering<Differences> *gathering, u8 *marks,
                     const A *a, u64 a_pitch, const B *b, u64 b_pitch, u64 width, u64 height,
                     u64 plane_height, f64 rtol, f64 atol, bool nan_matches)
{
    constexpr int IN_FLIGHT = 4;
    const u64 stride = threads_along_x();
    Differences found = {};

    auto compare = [&](u64 x, u64 y, A left, B right) {
        if (!is_far(left, right, rtol, atol, nan_matches))
            return;
        u64 index = y * width + x;
        if (marks)
            marks[index] = 1;
        u64 row = y % plane_height;
        f64 distance = distance_between(left, right);
        Differences one = {1, isnan(distance), {index, index}, {row, row}, {x, x}, index, distance};
        found = Differences::merge(found, one);
    };

    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
        for (u64 x = thread_x(); x < width; x += IN_FLIGHT * stride) {
            A left[IN_FLIGHT];
            B right[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                u64 column = min(x + i * stride, width - 1);
                left[i] = row_of(a, a_pitch, y)[column];
                right[i] = row_of(b, b_pitch, y)[column];
            }
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                if (x + i * stride < width)
                    compare(x + i * stride, y, left[i], right[i]);
            }
        }
    }
    store_grid_total(reply, gathering, found, Differences::merge);
}
