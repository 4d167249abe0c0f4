/* shrink: reduces an array to the cells of a picture. Every element is read, so that a lone NaN
 * shows. A cell covers `cell_size` columns and rows, or fewer at the far edges.
 * Launch: a team of lanes.x * lanes.y threads for each result, in blocks of one dimension.
 * Moves:  the array once. */
#include "gridsh_reduce.cuh"

/* The part of the array that a team reads, and this thread's place in the team. */
struct Cell {
    u64 column, row;
    u64 left, top, right, bottom;
    u32 lane_x, lane_y;
    uint2 lanes;

    __device__ Cell(u64 number, u64 width, u64 height, ulonglong2 cell_size, uint2 team)
    {
        u64 columns = (width - 1) / cell_size.x + 1;
        column = number % columns;
        row = number / columns;
        left = column * cell_size.x;
        top = row * cell_size.y;
        right = min(left + cell_size.x, width);
        bottom = min(top + cell_size.y, height);
        lanes = team;
        lane_x = threadIdx.x % lanes.x;
        lane_y = threadIdx.x / lanes.x % lanes.y;
    }

    /* False also for the spare teams of the last block. */
    __device__ bool is_leader() const
    {
        return lane_x == 0 && lane_y == 0 && top < bottom;
    }

    template <typename Visit>
    __device__ void for_each(Visit visit) const
    {
        for (u64 y = top + lane_y; y < bottom; y += lanes.y) {
#pragma unroll 4
            for (u64 x = left + lane_x; x < right; x += lanes.x)
                visit(x, y);
        }
    }
};

/* The shades beyond the levels of a colour map; in a cell that has several, the last one shows.
 * view/show.lua has the same numbers. */
enum : u32 { TOP_LEVEL = 255, UNWRITTEN, MINUS_INFINITY, PLUS_INFINITY, NOT_A_NUMBER };

enum Reduction { MEAN, LOWEST, HIGHEST };

struct Blend {
    f64 value;
    u32 special;
};

/* As colormap_fraction() on the host. */
__device__ inline u32 level_of(f64 value, f64 low, f64 high)
{
    f64 fraction = (value - low) / (high - low);
    if (low == high)
        fraction = 0.5;
    else if (isinf(high - low))
        fraction = (value / 2 - low / 2) / (high / 2 - low / 2);
    return fmin(fmax(fraction, 0.0), 1.0) * TOP_LEVEL + 0.5;
}

/* A shade for each channel of each cell. `width` counts pixels. `written` may be null. */
template <Reduction reduction, typename T>
__global__ void shrink_values(u16 *shades, const T *in, u64 pitch, const u8 *written,
                              u64 written_pitch, u64 width, u64 height, u32 channels,
                              ulonglong2 cell_size, uint2 lanes, f64 low, f64 high)
{
    const u64 result = thread_x() / (lanes.x * lanes.y);
    const u32 channel = result % channels;
    const Cell cell(result / channels, width, height, cell_size, lanes);

    auto merge = [](Blend a, Blend b) -> Blend {
        u32 special = max(a.special, b.special);
        if (reduction == MEAN)
            return {a.value + b.value, special};
        return {reduction == LOWEST ? fmin(a.value, b.value) : fmax(a.value, b.value), special};
    };

    /* Weighing each element first keeps the sum from overflowing. A mean is taken of distances
     * from `low`, which keeps a small spread on a large value. */
    const f64 weight = 0.5 / f64((cell.right - cell.left) * (cell.bottom - cell.top));
    const f64 weighed_low = low * weight;
    const f64 infinity = __longlong_as_double(0x7ffll << 52);
    Blend blend = {reduction == MEAN ? 0 : reduction == LOWEST ? infinity : -infinity, 0};
    cell.for_each([&](u64 x, u64 y) {
        T element = row_of(in, pitch, y)[x * channels + channel];
        Blend one = {reduction == MEAN ? fma(f64(element), weight, -weighed_low) : f64(element), 0};
        if (!is_finite(element))
            one.special = +element > 0   ? PLUS_INFINITY
                          : +element < 0 ? MINUS_INFINITY
                                         : NOT_A_NUMBER;
        if (written && !row_of(written, written_pitch, y)[x * channels + channel])
            one.special = UNWRITTEN;
        blend = merge(blend, one);
    });

    blend = merge_lanes(blend, lanes.x * lanes.y, 1, merge);
    if (!cell.is_leader())
        return;
    if (blend.special)
        shades[result] = blend.special;
    else if (reduction == MEAN)
        shades[result] = level_of(blend.value, 0, high / 2 - low / 2);
    else
        shades[result] = level_of(blend.value, low, high);
}

constexpr int PATCHES = 6;

/* Sets of categories, a bit for each; view/picture.lua reads the fields in this order. */
struct Categories {
    u32 present, centre;
    u32 patch[PATCHES]; /* in squares of 1, 2, 4, ... elements a side */
};

/* The patches start from a spot that moves by `rove` from cell to cell, and they wrap around within
 * the cell. So they find stripes that repeat in step with the cells, which the centres would miss.
 * Categories are below 32, and `width` counts channels too. */
template <typename T>
__global__ void shrink_categories(Categories *cells, const T *in, u64 pitch, u64 width, u64 height,
                                  ulonglong2 cell_size, uint2 lanes, ulonglong2 rove)
{
    const u64 result = thread_x() / (lanes.x * lanes.y);
    const Cell cell(result, width, height, cell_size, lanes);
    auto bit_at = [=](u64 x, u64 y) { return 1u << row_of(in, pitch, y)[x]; };

    Categories found = {};
    cell.for_each([&](u64 x, u64 y) { found.present |= bit_at(x, y); });
    if (cell.top < cell.bottom) {
        const u64 across = cell.right - cell.left, down = cell.bottom - cell.top;
        const u64 spot_x = cell.column * rove.x, spot_y = cell.row * rove.y;
        const u64 side = 1 << (PATCHES - 1);
        found.centre = bit_at(cell.left + across / 2, cell.top + down / 2);
        for (u32 y = cell.lane_y; y < min(down, side); y += lanes.y) {
#pragma unroll 1
            for (u32 x = cell.lane_x; x < min(across, side); x += lanes.x) {
                u32 bit = bit_at(cell.left + (spot_x + x) % across, cell.top + (spot_y + y) % down);
#pragma unroll
                for (int i = 0; i < PATCHES; i++)
                    found.patch[i] |= max(x, y) < 1u << i ? bit : 0;
            }
        }
    }

    found = merge_lanes(found, lanes.x * lanes.y, 1, [](Categories a, Categories b) {
        a.present |= b.present;
#pragma unroll
        for (int i = 0; i < PATCHES; i++)
            a.patch[i] |= b.patch[i];
        return a;
    });
    if (cell.is_leader())
        cells[result] = found;
}
