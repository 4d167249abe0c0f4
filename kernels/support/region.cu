/* region: fills or copies a box of elements, of up to four axes.
 * The innermost axis is `width` neighbouring elements. The others have `extents`, x innermost, and
 * strides in bytes.
 * Launch: a thread for each element, with the outer axes as the rows. */
#include "gridsh_elements.cuh"

template <typename T>
__device__ T *outer_row(T *first, ulonglong3 strides, ulonglong3 extents, u64 row)
{
    if (row < extents.x) /* spares the divisions where there is one outer axis */
        return row_of(first, strides.x, row);
    u64 plane = row / extents.x;
    u64 offset =
        row % extents.x * strides.x + plane % extents.y * strides.y + plane / extents.y * strides.z;
    return (T *)((char *)first + offset);
}

/* `Bits` is the unsigned type as wide as the element. */
template <typename Bits>
__global__ void fill_region(void *to, ulonglong3 strides, ulonglong3 extents, u64 width, i64 bits)
{
    u64 x = thread_x(), row = thread_y();
    if (x < width && row < extents.x * extents.y * extents.z)
        outer_row((Bits *)to, strides, extents, row)[x] = (Bits)bits;
}

template <typename To, typename From>
__global__ void copy_region(void *to, ulonglong3 to_strides, const void *from,
                            ulonglong3 from_strides, ulonglong3 extents, u64 width)
{
    u64 x = thread_x(), row = thread_y();
    if (x >= width || row >= extents.x * extents.y * extents.z)
        return;
    From value = outer_row((const From *)from, from_strides, extents, row)[x];
    outer_row((To *)to, to_strides, extents, row)[x] = convert<To>(value);
}
