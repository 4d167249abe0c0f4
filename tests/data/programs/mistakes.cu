// usage: mistakes GROUP CASE [mended]. Each case marks its faulty line with its name.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <vector>

const int N = 2048;
static bool mended;
static float host[N], result[N];

struct Pair {
    float *values;
    int count;
};

struct Padded {
    char tag;
    double weight;
};

__device__ float table[N];
__managed__ int tally = 5;

__global__ void twice(float *out, const float *in, int first, int count)
{
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < first + count)
        out[i] = 2 * in[i] + 1;
}

__global__ void raise_pair(Pair pair)
{
    pair.values[threadIdx.x] += 1;
}

__global__ void raise_rows(float **rows)
{
    rows[blockIdx.x][threadIdx.x] += 1;
}

__global__ void weigh(Padded *items)
{
    items[threadIdx.x].tag = 'a';
    items[threadIdx.x].weight = threadIdx.x;
}

__global__ void count_threads()
{
    atomicAdd(&tally, table[blockIdx.x + threadIdx.x + 1] > 0);
}

static float *uploaded()
{
    float *d;
    cudaMalloc(&d, sizeof host);
    cudaMemcpy(d, host, sizeof host, cudaMemcpyHostToDevice);
    return d;
}

static void allocate_into(float *copy_of_pointer)
{
    cudaMalloc(&copy_of_pointer, sizeof host); // here: pointer-by-value
}

static void upload(float *d, size_t bytes)
{
    cudaMemcpy(d, host, bytes, cudaMemcpyHostToDevice);
}

static void fetch(const float *d, size_t bytes = sizeof result)
{
    cudaMemcpy(result, d, bytes, cudaMemcpyDeviceToHost);
}

static void run(float *out, const float *in)
{
    twice<<<N / 256, 256>>>(out, in, 0, N);
}

static void overflow()
{
    volatile float large[4096][4096];
    large[0][0] = large[1][1];
}

static double now()
{
    timeval time;
    gettimeofday(&time, NULL);
    return time.tv_sec + time.tv_usec / 1e6;
}

static void sizes(const char *name)
{
    float *in = uploaded(), *out = uploaded();
    if (!strcmp(name, "allocation-in-elements")) {
        cudaMalloc(&out, mended ? sizeof host : N); // here: allocation-in-elements
        run(out, in);
        fetch(out, mended ? sizeof result : N);
    } else if (!strcmp(name, "download-in-elements")) {
        run(out, in);
        if (mended)
            fetch(out);
        else
            cudaMemcpy(result, out, N, cudaMemcpyDeviceToHost); // here: download-in-elements
    } else if (!strcmp(name, "short-through-a-helper")) {
        cudaMalloc(&in, sizeof host);
        upload(in, mended ? sizeof host : N); // here: short-through-a-helper
        run(out, in);
        fetch(out);
    } else if (!strcmp(name, "copy-of-nothing")) {
        cudaMalloc(&in, sizeof host);
        upload(in, mended ? sizeof host : 0); // here: copy-of-nothing
        run(out, in);
        fetch(out);
    } else if (!strcmp(name, "swapped-launch")) {
        twice<<<mended ? N : 32, mended ? 32 : N>>>(out, in, 0, N); // here: swapped-launch
        fetch(out);
    } else if (!strcmp(name, "wrong-type")) {
        double *wide;
        std::vector<double> values(N);
        cudaMalloc(&wide, N * sizeof(double));
        if (mended)
            cudaMemcpy(wide, values.data(), N * sizeof(double), cudaMemcpyHostToDevice);
        else
            cudaMemcpy(wide, &values[0], N * sizeof(float), cudaMemcpyDefault); // here: wrong-type
    } else if (!strcmp(name, "past-the-heap")) {
        float *small = (float *)malloc(mended ? sizeof host : N);
        cudaMemcpy(small, in, sizeof host, cudaMemcpyDeviceToHost); // here: past-the-heap
    } else if (!strcmp(name, "address-of-pointer")) {
        float *p = result;
        void *to = mended ? (void *)p : &p;
        cudaMemcpy(to, in, sizeof host, cudaMemcpyDeviceToHost); // here: address-of-pointer
    } else if (!strcmp(name, "first-quarter")) {
        size_t bytes = N * sizeof(float), quarter = bytes / 4;
        cudaMemcpy(result, in, quarter, cudaMemcpyDeviceToHost);
    } else if (!strcmp(name, "offset-in-bytes")) {
        if (mended)
            cudaMemset(out + N / 2, 0, 8);
        else
            cudaMemset(out + N / 2 * sizeof(float), 0, 8); // here: offset-in-bytes
    } else if (!strcmp(name, "symbol-in-elements")) {
        if (mended)
            cudaMemcpyToSymbol(table, host, sizeof host);
        else
            cudaMemcpyToSymbol(table, host, N); // here: symbol-in-elements
    } else if (!strcmp(name, "address-of-vector")) {
        std::vector<float> v(N);
        void *to = mended ? (void *)v.data() : &v;
        cudaMemcpy(to, in, sizeof host, cudaMemcpyDeviceToHost); // here: address-of-vector
    } else if (!strcmp(name, "large-local")) {
        if (!mended)
            overflow(); // here: large-local
    } else if (!strcmp(name, "pieces")) {
        for (int piece = 0; piece < 4; piece++)
            cudaMemcpy(host + piece * N / 4, in + piece * N / 4, N, cudaMemcpyDeviceToHost);
    } else if (!strcmp(name, "small-grid")) {
        cudaMalloc(&out, sizeof host);
        twice<<<mended ? 8 : 7, 256>>>(out, in, 0, N); // here: small-grid
        fetch(out);
    } else if (!strcmp(name, "halves")) {
        cudaMalloc(&out, sizeof host);
        twice<<<4, 256>>>(out, in, 0, N / 2);
        twice<<<4, 256>>>(out, in, N / 2, N / 2);
        fetch(out);
    } else if (!strcmp(name, "never-uploaded")) {
        if (!mended)
            cudaMalloc(&in, sizeof host); // here: never-uploaded
        run(out, in);
        fetch(out);
    } else if (!strcmp(name, "flat-copy-of-rows")) {
        size_t pitch;
        cudaMallocPitch(&out, &pitch, 40, 10);
        if (mended)
            cudaMemcpy2D(out, pitch, host, 40, 40, 10, cudaMemcpyHostToDevice);
        else
            cudaMemcpy(out, host, 400, cudaMemcpyHostToDevice); // here: flat-copy-of-rows
    } else if (!strcmp(name, "memset-of-a-fraction")) {
        if (mended)
            cudaMemset(out, 0x7f, sizeof host);
        else
            cudaMemset(out, 0.5f, sizeof host); // here: memset-of-a-fraction
    }
}

static void pointers(const char *name)
{
    float *in = uploaded(), *out = uploaded();
    if (!strcmp(name, "swapped")) {
        void *to = mended ? result : out, *from = mended ? out : result;
        cudaMemcpy(to, from, sizeof host, cudaMemcpyDeviceToHost); // here: swapped
    } else if (!strcmp(name, "struct-argument")) {
        raise_pair<<<1, 32>>>({mended ? out : host, N}); // here: struct-argument
        fetch(out);
        printf("%g\n", result[3]);
    } else if (!strcmp(name, "rows")) {
        float *rows[] = {in, mended ? out : host}, **d_rows;
        cudaMalloc(&d_rows, sizeof rows);
        cudaMemcpy(d_rows, rows, sizeof rows, cudaMemcpyHostToDevice); // here: rows
        raise_rows<<<2, 32>>>(d_rows);
        fetch(out);
        printf("%g\n", result[3]);
    } else if (!strcmp(name, "callers")) {
        run(out, mended ? in : host); // here: callers
        fetch(out);
    } else if (!strcmp(name, "symbol-as-argument")) {
        cudaMemcpyToSymbol(table, host, sizeof host);
        in = table;
        if (mended)
            cudaGetSymbolAddress((void **)&in, table);
        twice<<<8, 256>>>(out, in, 0, N); // here: symbol-as-argument
        fetch(out);
        printf("%g\n", result[3]);
    } else if (!strcmp(name, "pointer-by-value")) {
        float *d = mended ? in : NULL;
        allocate_into(d);
        cudaMemcpy(d, host, sizeof host, cudaMemcpyHostToDevice);
    } else if (!strcmp(name, "freed-twice")) {
        cudaFree(in);
        cudaFree(mended ? out : in); // here: freed-twice
    } else if (!strcmp(name, "free-of-the-c-library")) {
        free(mended ? NULL : in); // here: free-of-the-c-library
    } else if (!strcmp(name, "wrong-buffer")) {
        run(out, in);
        float *from = mended ? out : in;
        cudaMemcpy(result, from, sizeof host, cudaMemcpyDeviceToHost); // here: wrong-buffer
    } else if (!strcmp(name, "many-buffers")) {
        float *all[6];
        for (float *&each : all)
            each = uploaded();
        for (float *each : all)
            fetch(each);
    } else if (!strcmp(name, "dropped")) {
        std::vector<float *> kept;
        for (int i = 0; i < 20; i++) {
            float *d;
            cudaMalloc(&d, 4); // here: dropped
            cudaMemset(d, 0, 4);
            if (mended)
                kept.push_back(d);
        }
    } else if (!strcmp(name, "padding")) {
        Padded *items, copy[32];
        cudaMalloc(&items, sizeof copy);
        weigh<<<1, 32>>>(items);
        cudaMemcpy(copy, items, sizeof copy, cudaMemcpyDeviceToHost);
    } else if (!strcmp(name, "managed-variable")) {
        cudaMemcpyToSymbol(table, host, sizeof host);
        tally += 2;
        count_threads<<<2, 32>>>();
        cudaDeviceSynchronize();
        printf("%d\n", tally);
    } else if (!strcmp(name, "handled-failure")) {
        twice<<<1, N>>>(out, in, 0, N); // here: handled-failure
        if (cudaGetLastError() != cudaSuccess)
            run(out, in);
        fetch(out);
    }
}

static void order(const char *name)
{
    float *in = uploaded(), *out = uploaded(), *pinned, *managed;
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMallocHost(&pinned, sizeof host);
    memcpy(pinned, host, sizeof host);
    if (!strcmp(name, "upload-in-another-stream")) {
        cudaMemcpyAsync(in, pinned, sizeof host, cudaMemcpyHostToDevice, streams[mended]);
        twice<<<8, 256, 0, streams[1]>>>(out, in, 0, N); // here: upload-in-another-stream
        cudaDeviceSynchronize();
        fetch(out);
    } else if (!strcmp(name, "overlapping-chunks")) {
        for (int i = 0; i < 2; i++) {
            int first = i * (mended ? N / 2 : N / 2 - 1), bytes = sizeof host / 2;
            cudaStream_t s = streams[i];
            cudaMemcpyAsync(in + i * N / 2, pinned + i * N / 2, bytes, cudaMemcpyDefault, s);
            twice<<<4, 256, 0, s>>>(out, in, first, N / 2); // here: overlapping-chunks
            cudaMemcpyAsync(pinned + i * N / 2, out + i * N / 2, bytes, cudaMemcpyDefault, s);
        }
        cudaDeviceSynchronize();
        printf("%g\n", pinned[N - 1]);
    } else if (!strcmp(name, "source-reused")) {
        cudaMemcpyAsync(in, pinned, sizeof host, cudaMemcpyHostToDevice, streams[0]);
        printf("%g\n", pinned[3]);
        if (mended)
            cudaStreamSynchronize(streams[0]);
        pinned[3] = 0; // here: source-reused
    } else if (!strcmp(name, "wrong-stream-awaited")) {
        cudaMemcpyAsync(pinned, in, 4, cudaMemcpyDeviceToHost, streams[0]);
        cudaStreamSynchronize(streams[!mended]);
        printf("%g\n", pinned[0]); // here: wrong-stream-awaited
    } else if (!strcmp(name, "managed-halves")) {
        cudaMallocManaged(&managed, 2 * sizeof host);
        memcpy(managed + N, host, sizeof host);
        run(managed, in);
        printf("%g\n", managed[mended ? N + 3 : 3]); // here: managed-halves
        cudaDeviceSynchronize();
        fwrite(managed + 3, 4, 1, fopen("/dev/null", "w"));
        printf("%g\n", managed[3]);
    } else if (!strcmp(name, "mapped")) {
        run(pinned, pinned);
        run(pinned, pinned);
        if (mended)
            cudaDeviceSynchronize();
        printf("%g\n", pinned[3]); // here: mapped
    }
}

static void timing(const char *name)
{
    if (mended)
        cudaFree(0);
    double start = now();
    float *in = uploaded(), *out = uploaded(), milliseconds;
    cudaEvent_t events[2];
    for (cudaEvent_t &event : events)
        cudaEventCreate(&event);
    if (!strcmp(name, "start-up")) {
        printf("%d\n", now() > start); // here: start-up
    } else if (!strcmp(name, "elapsed-too-soon")) {
        cudaEventRecord(events[0]);
        twice<<<64, 256>>>(out, in, 0, N);
        cudaEventRecord(events[1]);
        if (mended)
            cudaEventSynchronize(events[1]);
        cudaEventElapsedTime(&milliseconds, events[0], events[1]); // here: elapsed-too-soon
        fetch(out);
    } else if (!strcmp(name, "small-launch")) {
        cudaEventRecord(events[0]);
        twice<<<mended ? 64 : 1, 256>>>(out, in, 0, N); // here: small-launch
        cudaEventRecord(events[1]);
        fetch(out);
        cudaEventElapsedTime(&milliseconds, events[0], events[1]);
    } else if (!strcmp(name, "copy-by-element")) {
        for (int i = 0; i < (mended ? 1 : N); i++)
            cudaMemcpy(in + i, host + i, 4, cudaMemcpyHostToDevice); // here: copy-by-element
    }
}

int main(int argc, char **argv)
{
    mended = argc > 3;
    for (int i = 0; i < N; i++)
        host[i] = i;
    const char *group = argv[1];
    (group[0] == 's'   ? sizes
     : group[0] == 'p' ? pointers
     : group[0] == 'o' ? order
                       : timing)(argv[2]);
}
