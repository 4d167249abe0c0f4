#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

int main(int argc, char **argv)
{
    thrust::device_vector<int> numbers(1000);
    thrust::sequence(numbers.begin(), numbers.end());
    int *plain = thrust::raw_pointer_cast(numbers.data());
    if (argc > 1 && argv[1][0] == 'p')
        return thrust::reduce(plain, plain + 1000);
    if (argc > 1 && argv[1][0] == 'g') {
        numbers.resize(100000);
        return cudaMemset(plain, 0, sizeof(int));
    }
    printf("%d\n", thrust::reduce(numbers.begin(), numbers.end() + 100 * (argc - 1))); // sums
}
