/* book.h: a stand-in for the header of the book "CUDA by Example". It follows errors.h. */
#include <pthread.h>

#define HANDLE_ERROR(call) GRIDSH_MUST_SUCCEED(call)
#define HANDLE_NULL(pointer) \
    GRIDSH_MUST_SUCCEED((pointer) ? cudaSuccess : cudaErrorMemoryAllocation)

template <typename T>
void swap(T &first, T &second)
{
    T kept = first;
    first = second;
    second = kept;
}

static inline void *big_random_block(int bytes)
{
    unsigned char *block = (unsigned char *)malloc(bytes);
    HANDLE_NULL(block);
    while (bytes-- > 0)
        block[bytes] = (unsigned char)rand();
    return block;
}

static inline int *big_random_block_int(int count)
{
    int *block = (int *)malloc(count * sizeof *block);
    HANDLE_NULL(block);
    while (count-- > 0)
        block[count] = rand();
    return block;
}

#ifdef __CUDACC__
/* Draws values from 0 to 1 as black through red and yellow to white. A pixel is 4 bytes. */
template <typename Pixel>
__global__ void float_to_color(Pixel *pixels, const float *values)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = y * gridDim.x * blockDim.x + x;
    float heat = 3 * values[at];
    ((uchar4 *)pixels)[at] = make_uchar4(255 * __saturatef(heat), 255 * __saturatef(heat - 1),
                                         255 * __saturatef(heat - 2), 255);
}
#endif

typedef pthread_t CUTThread;
typedef void *(*CUT_THREADROUTINE)(void *);
#define CUT_THREADPROC void
#define CUT_THREADEND

static inline CUTThread start_thread(CUT_THREADROUTINE routine, void *argument)
{
    CUTThread thread;
    pthread_create(&thread, NULL, routine, argument);
    return thread;
}

static inline void end_thread(CUTThread thread)
{
    pthread_join(thread, NULL);
}
