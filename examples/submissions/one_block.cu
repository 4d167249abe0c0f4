__global__ void relu(float *out, const float *in, int n)
{
    int i = threadIdx.x;
    if (i < n)
        out[i] = fmaxf(in[i], 0.0f);
}
