/* Kernels as a newcomer would first write them, with a thread for each element. The first three
 * take n by n arrays. */

__global__ void relu(float *out, const float *in, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n)
        out[y * n + x] = fmaxf(in[y * n + x], 0.0f);
}

__global__ void stencil(float *out, const float *in, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int i = y * n + x;
    bool is_edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
    out[i] = is_edge ? 0.0f : in[i - n] + in[i - 1] - 4.0f * in[i] + in[i + 1] + in[i + n];
}

/* n is a multiple of TILE, and the block is TILE by TILE. */
#define TILE 16
__global__ void product(float *out, const float *a, const float *b, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * TILE + tx, y = blockIdx.y * TILE + ty;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        left[ty][tx] = a[y * n + start + tx];
        right[ty][tx] = b[(start + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    out[y * n + x] = sum;
}

/* These two take flat arrays of n elements, and blocks of BLOCK threads. */
#define BLOCK 256
__global__ void add(float *out, const float *a, const float *b, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = a[i] + b[i];
}

/* Each block writes the sum of its own elements. */
__global__ void tree_sum(float *out, const float *in, int n)
{
    __shared__ float sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            sums[t] += sums[t + half];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = sums[0];
}
