__device__ P operator+(P a, P b) { return a; }
extern "C" { __global__ void c(char *s = R"x(")x"); }
int main() { k<float><<<1, 2>>>(0, 0); }
