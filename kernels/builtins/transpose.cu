/* transpose: out[x][y] = in[y][x]; in has `height` rows and `width` columns.
 * Idea:   a block reads a square tile along the rows of in, turns it in shared memory, and writes
 *         it along the rows of out, so both sides are coalesced. A load moves READ cells and a
 *         store WRITE. Writing part of a 32-byte sector is slow. So if rows of out start within
 *         a sector, the block reads SECTOR more rows, and starts each write where a sector does.
 * Launch: THREADS threads and a block for each tile of height + SECTOR by width, with x running
 *         down the rows of in. READ must divide the width and the pitch of in.
 * Moves:  each array once. The rows that two blocks read come from cache. */
#include "gridsh_elements.cuh"

constexpr int THREADS = 512;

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

template <typename T, int CHANNELS, int TILE, int READ, int WRITE, int SECTOR>
__global__ void __launch_bounds__(THREADS)
    transpose(void *out, u64 out_pitch, const void *in, u64 in_pitch, u64 width, u64 height)
{
    typedef Pixel<T, CHANNELS> Cell;
    constexpr int ROWS = SECTOR + TILE;
    __shared__ Cell tile[ROWS][TILE + 1]; /* the extra column spreads a column over the banks */

    /* A y before the first row wraps round, and so fails the same test as one after the last. */
    const u64 x0 = block_y() * TILE, y0 = (u64)blockIdx.x * TILE - SECTOR;

    /* All the loads are issued before the first is waited for. */
    constexpr int ROWS_A_PASS = THREADS / (TILE / READ), PASSES = (ROWS - 1) / ROWS_A_PASS + 1;
    const int column = threadIdx.x % (TILE / READ) * READ, first_row = threadIdx.x / (TILE / READ);
    Run<Cell, READ> runs[PASSES] = {};
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
        int row = first_row + pass * ROWS_A_PASS;
        const Cell *from = row_of((const Cell *)in, in_pitch, y0 + row) + x0 + column;
        if (row < ROWS && x0 + column < width && y0 + row < height)
            runs[pass] = *(const Run<Cell, READ> *)from;
    }
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
        int row = first_row + pass * ROWS_A_PASS;
        for (int i = 0; i < READ && row < ROWS; i++)
            tile[row][column + i] = runs[pass].cell[i];
    }
    __syncthreads();

    constexpr int RUNS_A_ROW = TILE / WRITE;
#pragma unroll
    for (int first = 0; first < TILE; first += THREADS / RUNS_A_ROW) {
        int x = first + threadIdx.x / RUNS_A_ROW, y = threadIdx.x % RUNS_A_ROW * WRITE;
        if (x >= TILE || x0 + x >= width)
            break;
        if constexpr (SECTOR > 0)
            y += SECTOR - (x0 + x) * out_pitch / sizeof(Cell) % SECTOR;

        Run<Cell, WRITE> run;
        for (int i = 0; i < WRITE; i++)
            run.cell[i] = tile[y + i][x];
        Cell *to = row_of((Cell *)out, out_pitch, x0 + x) + y0 + y;
        if (y0 + y < height && y0 + y + WRITE <= height) {
            *(Run<Cell, WRITE> *)to = run;
        } else {
            for (int i = 0; i < WRITE; i++)
                if (y0 + y + i < height)
                    to[i] = run.cell[i];
        }
    }
}

/* The instance that you get from gpu.kernel(gpu.source("transpose")). */
template __global__ void transpose<f32, 1, 64, 4, 4, 0>(void *, u64, const void *, u64, u64, u64);
