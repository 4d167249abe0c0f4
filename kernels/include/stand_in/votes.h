/* votes.h: __any, __all and __ballot for whole programs. nvcc still compiles them, but to an
 * instruction that no GPU since Volta loads. The toolkit's headers use the same names for other
 * things, so they are renamed everywhere. */
#define __any gridsh_any
#define __all gridsh_all
#define __ballot gridsh_ballot

__device__ __forceinline__ int __any(int condition)
{
    return __any_sync(__activemask(), condition);
}

__device__ __forceinline__ int __all(int condition)
{
    return __all_sync(__activemask(), condition);
}

__device__ __forceinline__ unsigned __ballot(int condition)
{
    return __ballot_sync(__activemask(), condition);
}
