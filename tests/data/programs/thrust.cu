#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

int main(int argc, char **)
{
    thrust::device_vector<int> numbers(1000);
    thrust::sequence(numbers.begin(), numbers.end());
    printf("%d\n", thrust::reduce(numbers.begin(), numbers.end() + 100 * (argc - 1))); // sums
}
