#include "index.cuh"

__global__ void relu(float *out, const float *in, int n)
{
    int i = global_index();
    if (i < n)
        out[i] = in[i] > 0 ? in[i] : 0;
}
