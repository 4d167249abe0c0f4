// usage: slips CASE [mended]. Mistakes whose cause lies away from the line that shows them. Each
// case prints one number, and marks its faulty line with its name.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utility>
#include <vector>

#define BARE_SUM 976 + 24

const int N = 1000, THREADS = 256, BLOCKS = (N + THREADS - 1) / THREADS;
static bool mended;
static float host[N];

struct Owner {
    float *p;
    Owner()
    {
        cudaMalloc(&p, sizeof host);
    }
    ~Owner()
    {
        cudaFree(p);
    }
};

struct Span {
    float *values;
};

__constant__ float weights[9];

__global__ void increment(float *a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] += 1;
}

__global__ void step(float *out, const float *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i] + 1;
}

__global__ void smooth(float *a, const float *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
    if (i < n - 1)
        a[i] = in[i - 1] + in[i + 1] + 1;
}

__global__ void set_span(const Span *span)
{
    span->values[threadIdx.x] = 1;
}

__global__ void last_weight(float *out)
{
    *out = weights[8];
}

static float *zeros(size_t bytes = sizeof host)
{
    float *d;
    cudaMalloc(&d, bytes);
    cudaMemset(d, 0, bytes);
    return d;
}

static float last_of(const float *d)
{
    cudaMemcpy(host, d, sizeof host, cudaMemcpyDeviceToHost);
    return host[N - 1];
}

static float grid_rounded_down()
{
    float *d = zeros();
    increment<<<mended ? BLOCKS : N / THREADS, THREADS>>>(d, N); // here: grid_rounded_down
    return last_of(d);
}

static float tail_by_another_launch()
{
    float *d = zeros();
    increment<<<N / THREADS, THREADS>>>(d, N);
    increment<<<1, N % THREADS>>>(d + N / THREADS * THREADS, N % THREADS);
    return last_of(d);
}

static float tail_first()
{
    float *d = zeros();
    increment<<<1, N % THREADS>>>(d + N / THREADS * THREADS, N % THREADS);
    increment<<<N / THREADS, THREADS>>>(d, N);
    return last_of(d);
}

static float in_rounds()
{
    float *d = zeros();
    for (int first = 0; first < N; first += 3 * THREADS)
        increment<<<3, THREADS>>>(d + first, N - first);
    return last_of(d);
}

static float tail_unused()
{
    float *d = zeros();
    increment<<<N / THREADS, THREADS>>>(d, N);
    cudaMemcpy(host, d, THREADS * 3 * sizeof(float), cudaMemcpyDeviceToHost);
    return host[0];
}

static float every_frame()
{
    float *now = zeros(), *next = zeros(), frame = 0;
    for (int i = 0; i < 2; i++) {
        step<<<BLOCKS, THREADS>>>(next, now, N);
        frame = last_of(now);
        std::swap(now, next);
    }
    return frame;
}

static float three_in_turn()
{
    float *past, *now, *next;
    cudaMalloc(&past, sizeof host);
    cudaMalloc(&now, sizeof host);
    cudaMalloc(&next, sizeof host);
    cudaMemset(now, 0, sizeof host);
    for (int i = 0; i < 4; i++) {
        step<<<BLOCKS, THREADS>>>(next, now, N);
        std::swap(past, now);
        std::swap(now, next);
    }
    return last_of(mended ? now : past) - 3; // here: three_in_turn
}

static float border_left_alone()
{
    float *out = zeros(), *in = zeros();
    smooth<<<2, (N - 2) / 2>>>(out, in, N);
    return last_of(out) + host[N - 2];
}

static float macro_with_a_sum()
{
    float *d;
    if (mended)
        cudaMalloc(&d, (BARE_SUM) * sizeof(float));
    else
        cudaMalloc(&d, BARE_SUM * sizeof(float)); // here: macro_with_a_sum
    step<<<BLOCKS, THREADS>>>(d, zeros(), N);
    return last_of(d);
}

static float short_allocation()
{
    float *d = zeros(mended ? sizeof host : 400); // here: short_allocation
    increment<<<4, N / 4>>>(d, N);
    return last_of(d);
}

static float size_of_vector()
{
    std::vector<float> v(N);
    float *d;
    cudaMalloc(&d, sizeof host);
    if (mended)
        cudaMemcpy(d, v.data(), v.size() * sizeof(float), cudaMemcpyDefault);
    else
        cudaMemcpy(d, v.data(), sizeof(v), cudaMemcpyDefault); // here: size_of_vector
    increment<<<BLOCKS, THREADS>>>(d, N);
    return last_of(d);
}

static float symbol_by_pointer()
{
    const float ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1}, *given = ones;
    float *d = zeros();
    if (mended)
        cudaMemcpyToSymbol(weights, given, sizeof ones);
    else
        cudaMemcpyToSymbol(weights, given, sizeof(given)); // here: symbol_by_pointer
    last_weight<<<1, 1>>>(d + N - 1);
    return last_of(d);
}

static float offset_by_name()
{
    float *d = zeros();
    size_t half = N / 2 * sizeof(float);
    increment<<<BLOCKS, THREADS>>>(d, N);
    if (mended)
        cudaMemcpy(host, d + N / 2, half, cudaMemcpyDeviceToHost);
    else
        cudaMemcpy(host, d + half, half, cudaMemcpyDeviceToHost); // here: offset_by_name
    return host[0];
}

static float table_of_rows()
{
    float *d = zeros(), **rows = (float **)malloc(10 * sizeof *rows);
    for (int i = 0; i < 10; i++)
        rows[i] = host + i * N / 10;
    void *source = mended ? (void *)host : rows;
    cudaMemcpy(d, source, sizeof host, cudaMemcpyHostToDevice); // here: table_of_rows
    increment<<<BLOCKS, THREADS>>>(d, N);
    return last_of(d);
}

static float uploaded_twice()
{
    float *a, *b;
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy(mended ? b : a, host, sizeof host, cudaMemcpyHostToDevice); // here: uploaded_twice
    step<<<BLOCKS, THREADS>>>(a, b, N);
    return last_of(a);
}

static float stale_half()
{
    float *now, *next;
    cudaMalloc(&now, sizeof host);
    cudaMalloc(&next, sizeof host);
    cudaMemset(now, 0, sizeof host);
    for (int i = 0; i < 3; i++) {
        step<<<BLOCKS, THREADS>>>(next, now, N);
        std::swap(now, next);
    }
    return last_of(mended ? now : next) - 2; // here: stale_half
}

static void clear(Owner &owner)
{
    cudaMemset(owner.p, 0, sizeof host);
}

static void clear_copy(Owner owner)
{
    clear(owner);
}

static float owner_by_value()
{
    Owner owner;
    mended ? clear(owner) : clear_copy(owner); // here: owner_by_value
    increment<<<BLOCKS, THREADS>>>(owner.p, N);
    return last_of(owner.p);
}

static float freed_by_reset()
{
    Owner owner;
    if (!mended)
        cudaDeviceReset(); // here: freed_by_reset
    return 1;
}

static float pinned_to_free()
{
    float *pinned, *neighbour;
    cudaMallocHost(&pinned, sizeof host);
    cudaMallocHost(&neighbour, sizeof host);
    if (mended)
        cudaFreeHost(pinned);
    else
        free(pinned); // here: pinned_to_free
    return 1;
}

static float struct_copied_back()
{
    Span span = {zeros()}, back = {host}, *d;
    cudaMalloc(&d, sizeof span);
    cudaMemcpy(d, &span, sizeof span, cudaMemcpyHostToDevice);
    set_span<<<1, 32>>>(d);
    if (mended)
        cudaMemcpy(back.values, span.values, sizeof host, cudaMemcpyDeviceToHost);
    else
        cudaMemcpy(&back, d, sizeof back, cudaMemcpyDeviceToHost); // here: struct_copied_back
    return back.values[0];
}

static float event_too_early()
{
    float *a = zeros(), *b = zeros();
    cudaStream_t first, second;
    cudaEvent_t done;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaEventCreate(&done);
    cudaEventRecord(done, first); // here: event_too_early
    increment<<<BLOCKS, THREADS, 0, first>>>(a, N);
    if (mended)
        cudaEventRecord(done, first);
    cudaStreamWaitEvent(second, done);
    step<<<BLOCKS, THREADS, 0, second>>>(b, a, N);
    return last_of(b) - 1;
}

static float same_chunk()
{
    float *d = zeros();
    for (int i = 0; i < 2; i++) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        float *chunk = mended ? d + i * N / 2 : d;
        increment<<<2, THREADS, 0, stream>>>(chunk, N / 2); // here: same_chunk
    }
    return last_of(d);
}

static float two_calls_on_a_line()
{
    float *a = zeros(), *b = zeros();
    cudaMemset(a, 63, sizeof host), cudaMemset(b, 0, sizeof host);
    increment<<<BLOCKS, THREADS>>>(b, N);
    return last_of(b);
}

#define CASE(name)               \
    if (!strcmp(argv[1], #name)) \
    printf("%g\n", name())

int main(int argc, char **argv)
{
    mended = argc > 2;
    CASE(grid_rounded_down);
    CASE(tail_by_another_launch);
    CASE(tail_first);
    CASE(in_rounds);
    CASE(tail_unused);
    CASE(every_frame);
    CASE(three_in_turn);
    CASE(border_left_alone);
    CASE(macro_with_a_sum);
    CASE(short_allocation);
    CASE(size_of_vector);
    CASE(symbol_by_pointer);
    CASE(offset_by_name);
    CASE(table_of_rows);
    CASE(uploaded_twice);
    CASE(stale_half);
    CASE(owner_by_value);
    CASE(freed_by_reset);
    CASE(pinned_to_free);
    CASE(struct_copied_back);
    CASE(event_too_early);
    CASE(same_chunk);
    CASE(two_calls_on_a_line);
}
