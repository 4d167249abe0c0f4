#define EACH(i, n) for (int i = 0; \
  i < n; i++)
template <typename T, int W = 4> __global__ void __launch_bounds__(64)
k(T *__restrict__ out, const float (*in)[W]) {
  /* } */ EACH(i, M) out[i] = in[0][i]; // }
}
