/* Device functions that stay calls. Every kernel sets out[t] for each of 96 threads. */

struct Wide {
    char tag;
    short halves[5];
    double value;
};

__device__ __noinline__ Wide doubled(Wide wide, int *calls)
{
    ++*calls;
    wide.halves[wide.tag % 5] += 1;
    wide.value *= 2;
    return wide;
}

__device__ __noinline__ signed char negated(signed char byte, bool wanted, float2 pair)
{
    return wanted ? -byte : pair.x * pair.y;
}

__global__ void arguments(long long *out)
{
    int t = threadIdx.x, calls = 0;
    Wide wide = {(char)t, {0, 10, 20, 30, 40}, (double)t};
    for (int i = 0; i < t % 3; i++)
        wide = doubled(wide, &calls);
    out[t] = wide.value + 1000 * (wide.halves[t % 5] + calls) +
             100000 * negated(t, t % 2, make_float2(2, 3));
}

__device__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ bool is_odd(unsigned n);

__device__ __noinline__ bool is_even(unsigned n)
{
    return n == 0 || is_odd(n - 1);
}

__device__ __noinline__ bool is_odd(unsigned n)
{
    return n != 0 && is_even(n - 1);
}

struct Link {
    const Link *previous;
    int value;
};

/* Each call adds a link in its own frame, and the deepest walks back through them all. */
__device__ __noinline__ int sum_of_chain(const Link *previous, int depth)
{
    Link link = {previous, depth};
    if (depth)
        return sum_of_chain(&link, depth - 1) + link.value;
    int sum = 0;
    for (const Link *at = &link; at; at = at->previous)
        sum += at->value;
    return sum;
}

__device__ __noinline__ Wide grown(Wide wide, int rounds)
{
    if (rounds == 0)
        return wide;
    Wide inner = grown(wide, rounds - 1);
    inner.value += wide.value + rounds;
    return inner;
}

__global__ void recursion(long long *out)
{
    int t = threadIdx.x;
    out[t] = fibonacci(t % 10) + 100 * is_even(t % 7) + 1000 * sum_of_chain(nullptr, t % 5) +
             100000 * grown({0, {}, 1}, t % 4).value;
}

typedef int (*Operation)(int, const int *);

__device__ int added(int a, const int *b)
{
    return a + *b;
}

__device__ int multiplied(int a, const int *b)
{
    return a * *b;
}

__device__ int subtracted(int a, const int *b)
{
    return a - *b;
}

__device__ Operation operations[] = {added, multiplied, subtracted};

__device__ __noinline__ int twice(Operation operation, int a, const int *b)
{
    return operation(operation(a, b), b);
}

__global__ void pointers(long long *out)
{
    __shared__ int three;
    int t = threadIdx.x, five = 5;
    if (t == 0)
        three = 3;
    __syncthreads();
    out[t] = twice(operations[t % 3], t, t % 2 ? &three : &five);
}

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape()
    {
    }
};

struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side)
    {
    }
    __device__ int area() const override
    {
        return side * side;
    }
};

struct Pair : Shape {
    const Shape *first, *second;
    __device__ Pair(const Shape *first, const Shape *second) : first(first), second(second)
    {
    }
    __device__ int area() const override
    {
        return first->area() + second->area();
    }
};

__global__ void virtual_calls(long long *out)
{
    int t = threadIdx.x;
    Square small(2), large(t);
    Pair both(&small, &large), nested(&both, &small);
    const Shape *shapes[] = {&large, &both, &nested};
    out[t] = shapes[t % 3]->area();
}

__global__ void new_and_delete(long long *out)
{
    int t = threadIdx.x;
    Shape *square = new Square(t);
    Shape *shape = t % 2 ? new Pair(square, square) : square;
    out[t] = shape->area();
    if (shape != square)
        delete shape;
    delete square;
}

/* Each thread reads its neighbour's block. */
__global__ void heap(long long *out)
{
    __shared__ int *blocks[96];
    int t = threadIdx.x, neighbour = (t + 1) % 96;
    blocks[t] = (int *)malloc((t + 1) * sizeof(int));
    memset(blocks[t], 0, (t + 1) * sizeof(int));
    blocks[t][t] = t;
    __syncthreads();
    out[t] = blocks[neighbour][neighbour] + blocks[neighbour][0] + 1000 * !malloc(1ull << 40);
    __syncthreads();
    free(blocks[t]);
}

__device__ __noinline__ int sum_of_block(int value, int *scratch)
{
    scratch[threadIdx.x] = value;
    __syncthreads();
    int sum = 0;
    for (int i = 0; i < blockDim.x; i++)
        sum += scratch[i];
    __syncthreads();
    return sum + __shfl_xor_sync(~0u, value, 1);
}

__global__ void barrier_in_a_call(long long *out)
{
    __shared__ int scratch[96];
    int t = threadIdx.x;
    out[t] = sum_of_block(t, scratch) + 10000 * sum_of_block(1, scratch);
}

__global__ void jump_table(long long *out)
{
    int t = threadIdx.x, value;
    asm("{ targets: .branchtargets zero, one, two; brx.idx %1, targets;\n"
        "one: mov.u32 %0, 11; bra done; zero: mov.u32 %0, 7; bra done; two: mov.u32 %0, 13;\n"
        "done: }"
        : "=r"(value)
        : "r"(t % 3));
    out[t] = value;
}
