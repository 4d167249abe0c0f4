/* stats: the extremes, mean and spread of the finite elements, and a count of the others.
 * Idea:   sums of squares cancel badly when the mean dwarfs the spread. So each thread measures
 *         from the first element it meets, and threads are merged by the pairwise update of Chan,
 *         Golub and LeVeque, with the mean carried in two parts.
 * Launch: any grid of one or two dimensions.
 * Moves:  the array once. */
#include "gridsh_reduce.cuh"

/* view/stats.lua unpacks these fields. `Wide` is f64, i64 or u64. */
template <typename Wide>
struct Moments {
    u64 count, nan, plus_infinity, minus_infinity;
    Wide lowest, highest;
    f64 mean, mean_error;
    f64 squares; /* the sum of the squared distances from the mean */

    __device__ void move_mean(f64 step)
    {
        f64 remainder = mean_error + step, moved = mean + remainder;
        mean_error = remainder - (moved - mean);
        mean = moved;
    }

    __device__ static Moments merge(Moments a, Moments b)
    {
        Moments both = a.count ? a : b;
        both.count = a.count + b.count;
        both.nan = a.nan + b.nan;
        both.plus_infinity = a.plus_infinity + b.plus_infinity;
        both.minus_infinity = a.minus_infinity + b.minus_infinity;
        if (a.count == 0 || b.count == 0)
            return both;

        f64 gap = (b.mean - a.mean) + (b.mean_error - a.mean_error);
        f64 step = gap * (f64(b.count) / f64(both.count));
        both.move_mean(step);
        both.squares = a.squares + b.squares + gap * step * f64(a.count);
        both.lowest = min(a.lowest, b.lowest);
        both.highest = max(a.highest, b.highest);
        return both;
    }
};

/* What one thread has seen. */
template <typename T>
struct Tally {
    using Value = decltype(+T());

    f64 scale, origin, sum, squares;
    Value lowest, highest;
    u32 count, nan, plus_infinity, minus_infinity;

    template <int N>
    __device__ void add_finite(Pack<T, N> pack)
    {
        if (count == 0) {
            lowest = highest = pack.item[0];
            origin = f64(lowest) * scale;
        }
        count += N;
#pragma unroll
        for (Value value : pack.item) {
            f64 distance = fma(f64(value), scale, -origin);
            sum += distance;
            squares = fma(distance, distance, squares);
            lowest = min(lowest, value);
            highest = max(highest, value);
        }
    }

    template <int N>
    __device__ void operator()(Pack<T, N> pack)
    {
        bool all_finite = true;
#pragma unroll
        for (T element : pack.item)
            all_finite &= is_finite(element);
        if (all_finite) {
            add_finite(pack);
            return;
        }
#pragma unroll
        for (T element : pack.item) {
            Value value = element;
            if (is_finite(element)) {
                add_finite(Pack<T, 1>{element});
            } else {
                nan += value != value;
                plus_infinity += value > 0;
                minus_infinity += value < 0;
            }
        }
    }
};

/* The mean and the squares are those of the elements times `scale`, a power of two. */
template <typename Wide, typename T>
__global__ void stats(Moments<Wide> *partials, const T *in, u64 pitch, const u8 *written,
                      u64 written_pitch, u64 width, u64 height, f64 scale)
{
    Tally<T> tally = {scale};
    if (written)
        for_each_written(in, pitch, written, written_pitch, width, height, tally);
    else
        for_each_pack(in, pitch, width, height, tally);

    Moments<Wide> mine = {tally.count,          tally.nan,          tally.plus_infinity,
                          tally.minus_infinity, Wide(tally.lowest), Wide(tally.highest),
                          tally.origin};
    if (tally.count) {
        f64 offset = tally.sum / tally.count;
        mine.move_mean(offset);
        mine.squares = fmax(tally.squares - offset * tally.sum, 0.0);
    }
    store_block_total(partials, mine, Moments<Wide>::merge);
}
