/* reduce: one partial result for each block. Running it again on those gives the whole.
 * The order of the additions depends on the shape alone, so all devices give the same sum.
 * Launch: THREADS threads a block, in any shape, and any grid of one or two dimensions. */
#include "gridsh_elements.cuh"

constexpr int THREADS = 256;

struct Sum {
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a + b;
    }
};

/* NaN wins, as in NumPy. */
struct Min {
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a < b || a != a ? a : b;
    }
};

struct Max {
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a > b || a != a ? a : b;
    }
};

template <typename Op, typename Total, typename Term>
__device__ void reduce_terms(Total *partials, u64 width, u64 height, Total total, Term term)
{
    for (u64 y = thread_y(); y < height; y += (u64)gridDim.y * blockDim.y) {
#pragma unroll 4
        for (u64 x = thread_x(); x < width; x += (u64)gridDim.x * blockDim.x)
            total = Op::combine(total, term(x, y));
    }

    __shared__ Total totals[THREADS];
    int thread = threadIdx.y * blockDim.x + threadIdx.x;
    totals[thread] = total;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half)
            totals[thread] = Op::combine(totals[thread], totals[thread + half]);
    }
    if (thread == 0)
        partials[blockIdx.y * gridDim.x + blockIdx.x] = totals[0];
}

/* `Total` is f64, i64 or u64. A minimum or maximum may start from any element. */
template <typename Op, typename Total, typename T>
__global__ void reduce(Total *partials, const T *in, u64 pitch, u64 width, u64 height,
                       bool from_zero)
{
    auto element = [=](u64 x, u64 y) { return Total(row_of(in, pitch, y)[x]); };
    reduce_terms<Op>(partials, width, height, from_zero ? Total(0) : element(0, 0), element);
}

/* Counts the elements that are not close by NumPy's rule. NaN is close to nothing. */
template <typename A, typename B>
__global__ void count_far(u64 *partials, const A *a, u64 a_pitch, const B *b, u64 b_pitch,
                          u64 width, u64 height, f64 rtol, f64 atol)
{
    reduce_terms<Sum>(partials, width, height, 0ull, [=](u64 x, u64 y) -> u64 {
        A left = row_of(a, a_pitch, y)[x];
        B right = row_of(b, b_pitch, y)[x];
        f64 distance = fabs(f64(left) - f64(right));
        if constexpr (!is_float<A> && !is_float<B>) {
            /* f64 cannot tell large 64-bit integers apart. */
            if ((left < 0) == (right < 0))
                distance = u64(left) > u64(right) ? u64(left) - u64(right) : u64(right) - u64(left);
        } else if (isinf(f64(left)) || isinf(f64(right))) {
            return f64(left) != f64(right);
        }
        return !(distance <= atol + rtol * fabs(f64(right)));
    });
}
