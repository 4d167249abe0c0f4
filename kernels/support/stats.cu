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

    __device__ void start_at(Value value)
    {
        lowest = highest = value;
        origin = f64(value) * scale;
    }

    __device__ void add_finite(Value value)
    {
        f64 distance = fma(f64(value), scale, -origin);
        sum += distance;
        squares = fma(distance, distance, squares);
        lowest = min(lowest, value);
        highest = max(highest, value);
        count++;
    }

    template <int N>
    __device__ void operator()(Loaded<T, N> pack)
    {
        if (are_finite(pack)) {
            if (count == 0)
                start_at(pack[0]);
#pragma unroll
            for (int i = 0; i < N; i++)
                add_finite(pack[i]);
            return;
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            Value value = pack[i];
            if (is_finite(value)) {
                if (count == 0)
                    start_at(value);
                add_finite(value);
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
__global__ void __launch_bounds__(THREADS, 4)
    stats(Reply<Moments<Wide>> *reply, Gathering<Moments<Wide>> *gathering, const T *in, u64 pitch,
          const u8 *written, u64 written_pitch, u64 width, u64 height, f64 scale)
{
    Tally<T> tally = {scale};
    scan(in, pitch, written, written_pitch, width, height, tally);

    Moments<Wide> mine = {tally.count,          tally.nan,          tally.plus_infinity,
                          tally.minus_infinity, Wide(tally.lowest), Wide(tally.highest),
                          tally.origin};
    if (tally.count) {
        f64 offset = tally.sum / tally.count;
        mine.move_mean(offset);
        mine.squares = fmax(tally.squares - offset * tally.sum, 0.0);
    }
    store_grid_total(reply, gathering, mine, Moments<Wide>::merge);
}

/* view/stats.lua unpacks these fields too. */
struct ExactSums {
    u64 count;
    i64 sum;
    u64 squares;
    i32 lowest, highest;

    template <typename T, int N>
    __device__ void operator()(Loaded<T, N> pack)
    {
        count += N;
        sum += sum_of(pack);
        if constexpr (sizeof(T) == 1 && N >= 4) {
            i32 part = 0;
#pragma unroll
            for (u32 word : pack.words.item)
                part = add_byte_products<T>(word, word, part);
            squares += u32(part);
        } else {
#pragma unroll
            for (int i = 0; i < N; i++)
                squares += i64(pack[i]) * pack[i];
        }
        lowest = min(lowest, extreme_of<false>(pack));
        highest = max(highest, extreme_of<true>(pack));
    }

    __device__ static ExactSums merge(ExactSums a, ExactSums b)
    {
        if (a.count == 0 || b.count == 0)
            return a.count ? a : b;
        return {a.count + b.count, a.sum + b.sum, a.squares + b.squares, min(a.lowest, b.lowest),
                max(a.highest, b.highest)};
    }
};

/* For integers of one or two bytes, so few that their squares fit. Their sums need no care, and so
 * are much quicker both to take and to merge. */
template <typename T>
__global__ void __launch_bounds__(THREADS, 4)
    exact_sums(Reply<ExactSums> *reply, Gathering<ExactSums> *gathering, const T *in, u64 pitch,
               const u8 *written, u64 written_pitch, u64 width, u64 height)
{
    ExactSums mine = {0, 0, 0, 1 << 16, -(1 << 16)};
    scan<8>(in, pitch, written, written_pitch, width, height, mine);
    store_grid_total(reply, gathering, mine, ExactSums::merge);
}
