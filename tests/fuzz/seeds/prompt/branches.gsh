#define WIDE 2
template <
#if WIDE > 1
typename T, int N = (4 > 2)
#else
class T /* ; */
#endif
> __global__ void k(T *out,
#if 0
int no) {
#else
float (*rows)[4]) {
#endif
}
