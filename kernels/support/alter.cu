/* alter_marked: sets to `bits` the elements from `from` up to `to` whose mark is `wanted`.
 * Launch: a thread for each of those indices, along x. */
#include "gridsh_elements.cuh"

template <typename T>
__global__ void alter_marked(void *a, u64 pitch, u64 width, const u8 *marks, u8 wanted, u64 from,
                             u64 to, i64 bits)
{
    u64 i = from + thread_x();
    if (i < to && marks[i] == wanted)
        row_of((T *)a, pitch, i / width)[i % width] = T(bits);
}
