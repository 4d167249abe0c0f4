/* matmul: c = alpha * a b + beta * c, for a batch of matrices; a is m x k, and b is k x n.
 * Every matrix has a step for each axis, so a transposed or column-major one needs no copy.
 * Idea:   a block keeps a square tile of c in its threads' registers, and walks along k with a
 *         slab of a and one of b in shared memory. A thread then loads 2 * SIDE values for
 *         SIDE * SIDE multiply-adds. Where c is too narrow for tiles, matmul_thin gives each
 *         element to a team of threads.
 * Launch: THREADS threads. matmul has a block for each tile, with x across c, and the tiles of all
 *         the batch's rows along y and z. matmul_thin has TEAM threads for each element, along x.
 * Sums:   in the type Sum, which for integers is unsigned, so that they wrap round. */
#include "gridsh_elements.cuh"

constexpr int THREADS = 256, SLAB = 16;

/* In elements. */
struct Steps {
    i64 down, across, batch;
};

/* With a beta of 0, c is not read, and so may hold anything. */
template <typename Out, typename Sum>
__device__ void finish(Out *c, Sum sum, f64 alpha, f64 beta)
{
    auto factor = [](f64 value) { return is_float<Sum> ? Sum(value) : Sum(i64(value)); };
    sum *= factor(alpha);
    *c = Out(beta == 0 ? sum : multiply_add(factor(beta), Sum(*c), sum));
}

/* One thread's share of a slab, on its way from a matrix to shared memory. A `line` is a row of a
 * or a column of b. Neighbouring threads go along whichever axis is contiguous. */
template <typename T, typename Sum, int TILE>
struct Share {
    static constexpr int COUNT = TILE * SLAB / THREADS;
    const T *next;
    i64 item_step, slab_step;
    int line, depth, line_stride, depth_stride, lines;
    T held[COUNT];

    __device__ Share(const T *corner, i64 line_step, i64 depth_step, i64 lines_left)
    {
        const bool is_along_depth = depth_step == 1;
        line = is_along_depth ? threadIdx.x / SLAB : threadIdx.x % TILE;
        depth = is_along_depth ? threadIdx.x % SLAB : threadIdx.x / TILE;
        line_stride = is_along_depth ? THREADS / SLAB : 0;
        depth_stride = is_along_depth ? 0 : THREADS / TILE;
        lines = lines_left < TILE ? lines_left : TILE;
        next = corner + line * line_step + depth * depth_step;
        item_step = line_stride * line_step + depth_stride * depth_step;
        slab_step = SLAB * depth_step;
    }

    __device__ void fetch(i64 depth_left)
    {
        const int depths = depth_left < SLAB ? depth_left : SLAB;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            bool is_inside = line + i * line_stride < lines && depth + i * depth_stride < depths;
            held[i] = is_inside ? next[i * item_step] : T{};
        }
        next += slab_step;
    }

    __device__ void put(Sum (*slab)[TILE + 4]) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            slab[depth + i * depth_stride][line + i * line_stride] = Sum(held[i]);
    }
};

/* A thread's rows and columns come in runs of four, 64 apart, so a warp reads a slab in wide loads
 * that are next to each other. */
__device__ inline int place_in_tile(int thread, int i)
{
    return i / 4 * 64 + thread * 4 + i % 4;
}

template <typename T, typename Out, typename Sum, int SIDE>
__global__ void __launch_bounds__(THREADS, 2)
    matmul(Out *c, Steps in_c, const T *a, Steps in_a, const T *b, Steps in_b, i64 m, i64 n, i64 k,
           i64 batches, f64 alpha, f64 beta)
{
    constexpr int TILE = 16 * SIDE;
    /* The four extra columns spread a slab's depth over the banks. */
    __shared__ alignas(16) Sum left[SLAB][TILE + 4];
    __shared__ alignas(16) Sum right[SLAB][TILE + 4];

    const i64 tiles_down = (m + TILE - 1) / TILE, batch = block_y() / tiles_down;
    const i64 row0 = block_y() % tiles_down * TILE, column0 = (i64)blockIdx.x * TILE;
    if (batch >= batches)
        return;
    typedef Share<T, Sum, TILE> Part;
    Part of_a(a + batch * in_a.batch + row0 * in_a.down, in_a.down, in_a.across, m - row0);
    Part of_b(b + batch * in_b.batch + column0 * in_b.across, in_b.across, in_b.down, n - column0);

    const int x = threadIdx.x % 16, y = threadIdx.x / 16;
    Sum sums[SIDE][SIDE] = {};
    of_a.fetch(k);
    of_b.fetch(k);
    for (i64 depth_left = k; depth_left > 0; depth_left -= SLAB) {
        of_a.put(left);
        of_b.put(right);
        __syncthreads();
        of_a.fetch(depth_left - SLAB); /* the next slab arrives while this one is used */
        of_b.fetch(depth_left - SLAB);
#pragma unroll 4
        for (int depth = 0; depth < SLAB; depth++) {
#pragma unroll
            for (int i = 0; i < SIDE; i++)
#pragma unroll
                for (int j = 0; j < SIDE; j++)
                    sums[i][j] = multiply_add(left[depth][place_in_tile(y, i)],
                                              right[depth][place_in_tile(x, j)], sums[i][j]);
        }
        __syncthreads();
    }

    c += batch * in_c.batch;
#pragma unroll
    for (int i = 0; i < SIDE; i++) {
#pragma unroll
        for (int j = 0; j < SIDE; j++) {
            i64 row = row0 + place_in_tile(y, i), column = column0 + place_in_tile(x, j);
            if (row < m && column < n)
                finish(c + row * in_c.down + column * in_c.across, sums[i][j], alpha, beta);
        }
    }
}

template <typename T, typename Out, typename Sum, int TEAM>
__global__ void __launch_bounds__(THREADS)
    matmul_thin(Out *c, Steps in_c, const T *a, Steps in_a, const T *b, Steps in_b, i64 m, i64 n,
                i64 k, i64 batches, f64 alpha, f64 beta)
{
    __shared__ Sum partial[THREADS];
    const i64 element = thread_x() / TEAM, member = threadIdx.x % TEAM;
    const i64 column = element % n, row = element / n % m, batch = element / n / m;
    a += batch * in_a.batch + row * in_a.down;
    b += batch * in_b.batch + column * in_b.across;

    Sum sum = 0;
    for (i64 i = member; i < k && batch < batches; i += TEAM)
        sum = multiply_add(Sum(a[i * in_a.across]), Sum(b[i * in_b.down]), sum);
    for (int half = TEAM / 2; half > 0; half /= 2) {
        if (member >= half && member < 2 * half)
            partial[threadIdx.x] = sum;
        __syncthreads();
        if (member < half)
            sum += partial[threadIdx.x + half];
    }
    if (member == 0 && batch < batches)
        finish(c + batch * in_c.batch + row * in_c.down + column * in_c.across, sum, alpha, beta);
}
