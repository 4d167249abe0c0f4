/* transpose: out[x][y] = in[y][x]; in has `height` rows and `width` columns.
 * Idea:   a block reads a square tile along the rows of in, turns it in shared memory, and writes
 *         it along the rows of out, so both sides are coalesced, N cells an access.
 * Launch: THREADS threads and a block for each tile, with x running down the rows of in.
 *         With N over 1, both extents and both pitches must be multiples of N cells.
 * Moves:  each array once. */
#include "gridsh_elements.cuh"

constexpr int THREADS = 256;

/* An image's channels travel together. */
template <typename T, int CHANNELS>
struct Pixel {
    T channel[CHANNELS];
};

/* Packs are aligned to their size, which a lone three-channel pixel cannot be. */
template <typename Cell, int N>
struct alignas(N > 1 ? sizeof(Cell) * N : alignof(Cell)) Run {
    Cell cell[N];
};

template <typename T, int CHANNELS, int TILE, int N>
__global__ void __launch_bounds__(THREADS)
    transpose(void *out, u64 out_pitch, const void *in, u64 in_pitch, u64 width, u64 height)
{
    typedef Pixel<T, CHANNELS> Cell;
    constexpr int RUNS_A_ROW = TILE / N, ROWS_A_PASS = THREADS / RUNS_A_ROW;
    constexpr int PASSES = TILE / ROWS_A_PASS;
    __shared__ Cell tile[TILE][TILE + 1]; /* the extra column spreads a column over the banks */

    u64 x0 = block_y() * TILE, y0 = (u64)blockIdx.x * TILE;
    int column = threadIdx.x % RUNS_A_ROW * N, first_row = threadIdx.x / RUNS_A_ROW;

    /* All the loads are issued before the first is waited for. */
    Run<Cell, N> runs[PASSES] = {};
    for (int pass = 0; pass < PASSES; pass++) {
        u64 x = x0 + column, y = y0 + first_row + pass * ROWS_A_PASS;
        if (x < width && y < height)
            runs[pass] = *(const Run<Cell, N> *)(row_of((const Cell *)in, in_pitch, y) + x);
    }
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < N; i++)
            tile[first_row + pass * ROWS_A_PASS][column + i] = runs[pass].cell[i];
    __syncthreads();

    for (int pass = 0; pass < PASSES; pass++) {
        int row = first_row + pass * ROWS_A_PASS;
        Run<Cell, N> run;
        for (int i = 0; i < N; i++)
            run.cell[i] = tile[column + i][row];
        u64 x = x0 + row, y = y0 + column;
        if (x < width && y < height)
            *(Run<Cell, N> *)(row_of((Cell *)out, out_pitch, x) + y) = run;
    }
}
