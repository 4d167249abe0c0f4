/* mark_listed: sets the listed elements of a mask to 1.
 * Launch: a thread for each index, along x. */
#include "gridsh_elements.cuh"

__global__ void mark_listed(u8 *mask, const i64 *indices, u64 count)
{
    if (thread_x() < count)
        mask[indices[thread_x()]] = 1;
}
