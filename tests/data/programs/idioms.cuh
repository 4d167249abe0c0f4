__global__ void overrun(int *out)
{
    out[threadIdx.x] = 1;
}
