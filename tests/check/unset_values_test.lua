-- check follows undefined values, and reports those that reach memory, an address or a branch.
local every_way = require "every_way"
local t = require "harness"

local HEAD = "__global__ void k(float *out, const float *in, int n) { int i = threadIdx.x;\n"

---Checks one block, with `in` counting from 0 and n = 20. The body starts on line 2.
local function check(body, options)
    options = options or {}
    local kernel = gpu.kernel((options.before or "") .. HEAD .. body .. "\n}")
    local launch = { grid = options.grid or 1, block = options.block or 32 }
    return kernel:check(launch, gpu.zeros(1024), gpu.arange(1024), 20)
end

local function the_finding(body, options)
    local report = check(body, options)
    t.equal(#report.findings, 1, body .. "\n" .. tostring(report))
    return report.findings[1]
end

local function expect_clean(body, options)
    local report = check(body, options)
    t.equal(report.findings, {}, body .. "\n" .. tostring(report))
    t.equal(report.unjudged, {}, body)
end

---`twins` has a faulty body and a correct one, for each way to make the mistake.
local function expect_twins(twins, cause, name, options)
    for _, pair in ipairs(twins) do
        local found = the_finding(pair[1], options)
        t.equal({ found.causes, found.value.name }, { { cause }, name }, pair[1])
        expect_clean(pair[2], options)
    end
end

t.test("a division by zero has its line and thread, and says what became of the result", function()
    local found = the_finding "int q = n / (i - 5);\nout[i] = q;"
    t.equal({ found.kind, found.line, found.other.line }, { "divide-by-zero", 2, 3 })
    t.equal({ found.count, found.thread, found.value.use }, { 1, { 5, 0, 0 }, "memory" })
    t.contains(found.message, "integer division by zero", "stores the result on line 3")
    t.equal(the_finding("if (n % i > 3) out[i] = 1;").value.use, "branch")
    t.equal(the_finding("out[i] = in[(n / i) & 7];").value.use, "address")
end)

t.test(
    "divisions of every width and sign are followed, and one that is not used is no fault",
    function()
        expect_twins({
            { "out[i] = 7u % (unsigned)i;", "out[i] = i ? 7u % (unsigned)i : 0;" },
            {
                "out[i] = (1ll << 40) / i;",
                "long long q = (1ll << 40) / i; out[i] = i > 0 ? q : 0;",
            },
            { "out[i] = (size_t)n % (size_t)i;", "out[i] = n / ((long long)(i + 1) << 32);" },
            { "out[i] = (short)n / (short)i;", "out[i] = n / in[i] > 0;" },
            {
                "int q = n / i; if (i < 9 && q > 2) out[i] = 1;",
                "int q = n / i; if (i > 0 && q > 2) out[i] = 1;",
            },
            {
                "int q = n / i; out[i] = i == 1 || q > 2;",
                "int q = n / i; out[i] = i == 0 || q > 2;",
            },
            { "int q = n / i; out[i] = q * (i < 9);", "int q = n / i; out[i] = q * (i > 0);" },
            { "int c = 0; out[i] = n / c;", "int c = 0; c += n; out[i] = n / c;" },
            { "atomicAdd(out, n / i);", "int q = n / i; if (i) atomicAdd(out, q);" },
            { "out[i] = sinf(n / i);", "float s = sinf(n / i * 1e9f); if (i) out[i] = s;" },
        }, "zero-divisor")
    end
)

t.test("the 0 of a skipped read is not blamed as a divisor, and the report says so", function()
    local report = check "out[i] = n / (int)in[i + 1000];"
    t.equal({ #report.findings, report.findings[1].kind }, { 1, "out-of-bounds" })
    t.contains(report.unjudged[1], "divisions by zero")
end)

local SUM =
    "for (int s = 16; s; s /= 2) v += __shfl_down_sync(%s, v, s);\nif (i %% 32 == 0) out[i] = v;"

t.test("a shuffle from an absent lane says which lane, and why it is absent", function()
    local gone = the_finding("if (i >= n) return; float v = in[i];\n" .. SUM:format "~0u")
    t.equal({ gone.kind, gone.line, gone.other.line }, { "uninitialized", 4, 3 })
    t.equal({ gone.thread, gone.value.absence }, { { 0, 0, 0 }, "not-there" })
    assert(gone.value.lane >= 20)

    local masked = the_finding "if (i < 8) out[i] = __shfl_down_sync(0xff, in[i], 1);"
    t.equal({ masked.thread[1], masked.value.lane, masked.value.absence }, { 7, 8, "not-named" })

    local short = the_finding("float v = in[i];\n" .. SUM:format "~0u", { block = 48 })
    t.equal({ short.thread[1], short.value.absence }, { 32, "not-launched" })
    t.contains(short.explanations[1].text, "48 threads has only 16 lanes")
end)

t.test("every kind of shuffle is followed, within its width", function()
    local function within_20(expression)
        return "if (i < n) out[i] = " .. expression:gsub("M", "0xfffff") .. ";"
    end
    local twins = {
        { "__shfl_sync(M, in[i], 20)", "__shfl_sync(M, in[i], 19)" },
        { "__shfl_sync(M, in[i], 5, 8)", "__shfl_sync(M, in[i], 11, 8)" },
        { "__shfl_xor_sync(M, in[i], 4)", "__shfl_xor_sync(M, in[i], 3)" },
        { "__shfl_down_sync(M, in[i], 1, 8)", "__shfl_down_sync(M, in[i], 1, 4)" },
        { "__shfl_down_sync(M, (double)i, 1)", "__shfl_up_sync(M, (double)i, 1)" },
    }
    for _, pair in ipairs(twins) do
        pair[1], pair[2] = within_20(pair[1]), within_20(pair[2])
    end
    table.insert(twins, {
        "if (i >= 4) out[i] = __shfl_up_sync(~15u, in[i], 1);",
        "if (i >= 4) { float v = __shfl_up_sync(~15u, in[i], 1); out[i] = i > 4 ? v : 0; }",
    })
    expect_twins(twins, "absent-lane")
end)

t.test("a sum over the first lanes may read absent ones, if only its first lane is used", function()
    expect_clean [[if (i >= 16) return; float v = in[i];
for (int s = 8; s; s /= 2) v += __shfl_down_sync(0xffff, v, s);
if (i == 0) out[0] = v;]]
    expect_clean "if (i < 16) out[i] = __shfl_xor_sync(~0u, in[i], 16); else __shfl_xor_sync(~0u, 1.f, 16);"
end)

t.test("an unset scalar is named, with the line of its declaration", function()
    local found = the_finding "float sum;\nfor (int j = 0; j < n; j++) sum += in[j];\nout[i] = sum;"
    t.equal(
        { found.kind, found.line, found.other.line, found.count },
        { "uninitialized", 4, 2, 32 }
    )
    t.contains(found.message, "`sum` is declared on line 2")
end)

t.test("so is one that the compiler would fold away", function()
    expect_twins({
        {
            "float x; if (i < n) x = 1; out[i] = x;",
            "float x; if (i < n) x = 1; if (i < n) out[i] = x;",
        },
        { "int x; out[i] = x + n;", "int x; x = 3; out[i] = x + n;" },
        {
            "bool x; if (i > 3) x = true; if (x) out[i] = 1;",
            "bool x; x = i > 3; if (x) out[i] = 1;",
        },
        {
            "int a = 1, x, b = 2; out[i] = in[x + a + b];",
            "int x, a = (x = 1), b = 2; out[i] = in[x + a + b];",
        },
        { "for (int x; x < n; x++) out[i] = 1;", "for (int x; (x = out[i]) < n;) out[i]++;" },
        { "double x; out[i] = i ? 0 : x;", "double x; out[i] = n > 0 ? 0 : x;" },
        {
            "for (int j = 0; j < 2; j++) { float x; if (j == 0) x = in[i]; out[i] += x; }",
            "float x; for (int j = 0; j < 2; j++) { if (j == 0) x = in[i]; out[i] += x; }",
        },
        {
            "unsigned char x; switch (i) { case 0: x = 1; break; case 1: x = 5; } out[i] = x;",
            "unsigned char x; switch (i) { case 0: int y; y = 2; x = y; break; default: x = 5; } out[i] = x;",
        },
        {
            "float x; if (i < n) x = in[i]; x = __shfl_xor_sync(~0u, x, 16); if (i < n) out[i] = x;",
            "float x; if (i == 0) x = in[0]; out[i] = __shfl_sync(~0u, x, 0);",
        },
        {
            "int x; if (i < n) x = i; int any = __any_sync(~0u, x > 3); if (i == 0) out[0] = any;",
            "int x; if (i < n) x = i; out[i] = __any_sync(~0u, i < n && x > 3);",
        },
        {
            "__shared__ float s[32]; float x; if (i < n) x = 1; s[i] = x; out[i] = s[i];",
            "__shared__ float s[32]; float x; if (i < n) x = 1; if (i < n) { s[i] = x; out[i] = s[i]; }",
        },
    }, "unset-local", "x")
end)

t.test("marks pass through arguments, results, pointers, templates and recursion", function()
    local before = "template <class T> __device__ T pick(bool c, T a, T b) { T r; r = c ? a : b; return r; } "
        .. "__device__ void set_if(bool c, float *p) { if (c) *p = 1; } "
        .. "template <class T> __device__ T total(const T *p, int n) { T x; while (n--) x += p[n]; return x; } "
        .. "__device__ float deep(int d, float v) { float a[2] = {v, 1}; return d ? deep(d - 1, a[d / 99]) : v; } "
    expect_twins({
        { "float x; out[i] = pick(i < n, 1.f, x);", "float x; out[i] = pick(n > 0, 1.f, x);" },
        { "float x; set_if(i < n, &x); out[i] = x;", "float x; set_if(n, &x); out[i] = x;" },
        { "out[i] = total(in, n);", "total(in, n); out[i] = 1;" },
        {
            "float x; out[i] = deep(n / 7, x);",
            "float x; deep(n / 7, x); out[i] = deep(n / 7, 1);",
        },
        {
            "float x; out[i] = cosf(x);",
            "float x, y; sincosf(in[i] * 1e9f, &x, &y); out[i] = x + y;",
        },
    }, "unset-local", "x", { before = before })
end)

t.test("local arrays are followed element by element, in every block", function()
    expect_twins({
        {
            "float x[4]; x[i % 4] += 1; out[i] = x[i % 4];",
            "float x[4] = {}; x[i % 4] += 1; out[i] = x[0];",
        },
        {
            "char x[7]; x[i % 7] = 1; out[i] = x[(i + 1) % 7];",
            "char x[7]; x[i % 7] = 1; out[i] = x[i % 7];",
        },
        {
            "double x[2][3]; for (int j = 0; j < 5; j++) x[j / 3][j % 3] = j; out[i] = x[1][i % 3];",
            "double x[2][3], y[2][3]; x[1][0] = 1; memcpy(y, x, sizeof x); out[i] = y[1][n - 20];",
        },
    }, "unset-local", "x")
    local last = the_finding(
        "int x[2]; x[0] = 0; if (blockIdx.x != 2999) x[1] = 1; if (x[n - 19] == 77) out[i] = 1;",
        { grid = 3000 }
    )
    t.equal({ last.block, last.count }, { { 2999, 0, 0 }, 32 })
end)

t.test("a struct's unset members count, and its padding and other bit fields do not", function()
    local before = "struct P { char c; double d; int k; }; struct B { unsigned a : 3, b : 1, c : 20; }; "
        .. "union U { char c; double d; }; struct alignas(8) Two { int a, b; }; "
        .. "struct Half { int a, b; __device__ Half() { a = 1; } }; "
        .. "__device__ int first(Two t) { return t.a; } __device__ int second(Two t) { return t.b; } "
    expect_twins({
        {
            "P x; x.c = 1; x.k = 2; ((P *)out)[i] = x;",
            "P x; x.c = 1; x.d = 2; x.k = 3; P y = x, z = {1, 2, 3}; ((P *)out)[i] = i < n ? y : z;",
        },
        {
            "B x; out[i] = x.b;",
            "B x, y[2]; x.b = 1; x.a = i; y[i % 2].c = n; out[i] = x.a + x.b + y[i % 2].c;",
        },
        { "U x; x.c = 1; out[i] = x.d;", "U x; x.c = 1; ((U *)out)[i] = x;" },
        {
            "Two x; x.a = 1; out[i] = second(x);",
            "Two x; x.a = 1; Two y = x; out[i] = first(y) + y.a;",
        },
        {
            "float4 x; x.x = x.y = x.z = 1; ((float4 *)out)[i] = x;",
            "float4 x; x.x = x.y = x.z = 1; float4 y = x; out[i] = y.z;",
        },
    }, "unset-local", "x", { before = before })
    expect_twins(
        { { "Half h; out[i] = h.b;", "Half h; out[i] = h.a;" } },
        "unset-local",
        nil,
        { before = before }
    )
end)

t.test("half2 keeps its halves apart, and printf's buffer may have gaps", function()
    local options = { before = "#include <cuda_fp16.h>\n" }
    expect_twins({
        {
            "half2 x; x.x = in[i]; out[i] = __high2float(x);",
            "half2 x; x.x = in[i]; out[i] = __low2float(x);",
        },
    }, "unset-local", "x", options)
    expect_clean 'printf("%d %f %c\\n", i, in[i], 65);'
end)

t.test("declarations that only look unset are left alone", function()
    local before = "#define SHARED __shared__\nstruct Zero { int v = 0; }; typedef float real; "
    expect_clean(
        [[SHARED float s; static __shared__ int u; Zero z; struct In { int a; float b; }; In w = {};
if (i == 0) { s = 1; u = 2; } __syncthreads();
real r; enum { A, B } e = B; auto f = [&](int a) { real y; y = a; return y; }; r = f(i);
const float *p; if (i < n) p = in; else p = in + 1;
out[i] = s + u + z.v + w.a + r + e + *p;]],
        { before = before }
    )
end)

t.test("what cannot be followed is announced", function()
    local huge = check "float x[9000]; x[i] = 1; out[i] = x[n];"
    t.equal(huge.findings, {})
    t.contains(huge.unjudged[1], "unset values in local arrays")
end)

t.test("marks pass through function pointers", function()
    local before =
        "__device__ int f(int x, int) { return x; } __device__ int g(int, int y) { return y; } "
    expect_twins({
        {
            "out[i] = (i < n ? f : g)(n / i, 1);",
            "out[i] = (i < n ? g : f)(n / i, 1) + g(n / i, 2);",
        },
    }, "zero-divisor", nil, { before = before })
end)

t.test("a header's read of unwritten shared memory counts once the value is used", function()
    t.write_file(
        t.path("tile.cuh"),
        "__device__ float sum_of(const float *p, int n) { float s = 0; while (n--) s += p[n]; return s; }"
    )
    local options = { before = ('#include "%s"\n'):format(t.path("tile.cuh")) }
    local fill = "__shared__ float s[32]; if (i < n) s[i] = in[i]; __syncthreads();\n"
    local found = the_finding(fill .. "float v = sum_of(s, 32);\nout[i] = v;", options)
    t.equal({ found.causes, found.other.line, found.line }, { { "unwritten-shared" }, 4, 5 })
    expect_clean(fill .. "float v = sum_of(s, i); if (i <= n) out[i] = v;", options)
end)

t.test("a variable in a header beside the source is named too", function()
    t.write_file(
        t.path("clip.cuh"),
        "\n\n\n__device__ int clip(int v) { int r; if (v < 9) r = v; return r; }"
    )
    t.write_file(t.path("k.cu"), '#include "clip.cuh"\n' .. HEAD .. "out[i] = clip(i); }")
    local report = gpu.module(t.path("k.cu")).k
        :check({ grid = 1, block = 32 }, gpu.zeros(32), gpu.ones(1), 0)
    t.equal({ #report.findings, report.findings[1].line, report.findings[1].count }, { 1, 3, 23 })
    t.contains(report.findings[1].message, "`r` is declared in a header")
end)

t.test("cooperative groups give no false alarm", function()
    every_way.needs_header "cooperative_groups/scan.h"
    expect_clean(
        [[namespace cg = cooperative_groups;
auto tile = cg::tiled_partition<8>(cg::this_thread_block());
float v = cg::reduce(tile, in[i], cg::plus<float>()) + cg::inclusive_scan(tile, in[i]);
if (i % 3) { auto g = cg::coalesced_threads(); v += cg::reduce(g, v, cg::greater<float>()) + cg::exclusive_scan(g, v) + g.shfl_up(v, 1); }
out[i] = v;]],
        {
            before = "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n"
                .. "#include <cooperative_groups/scan.h>\n",
            block = 40,
        }
    )
end)

t.test("nor does cuRAND, whose states are stored whole", function()
    every_way.needs_header "curand_kernel.h"
    expect_clean(
        [[curandState a; curandStatePhilox4_32_10_t b; curand_init(1, i, 0, &a); curand_init(1, i, 0, &b);
out[i] = curand_normal(&a) + curand_uniform4(&b).y + curand_normal_double(&b);
((curandState *)(out + 64))[i] = a; ((curandStatePhilox4_32_10_t *)(out + 512))[i] = b;]],
        { before = "#include <curand_kernel.h>\n", block = 2 }
    )
end)

t.test(
    "CUB may compute on the spare items of a partial tile, unless they get into a result",
    function()
        every_way.needs_header "cub/version.cuh"
        local kernel = gpu.kernel [[
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
__global__ void k(float *out, const float *in, int n, int counted) {
    using Load = cub::BlockLoad<float, 48, 2, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<float, 48, 2, cub::BLOCK_STORE_TRANSPOSE>;
    using Scan = cub::BlockScan<float, 48>;
    using Reduce = cub::BlockReduce<float, 48>;
    using Sort = cub::BlockRadixSort<float, 48, 2>;
    __shared__ Load::TempStorage load; __shared__ Store::TempStorage store, store_sorted;
    __shared__ Scan::TempStorage scan; __shared__ Reduce::TempStorage reduce;
    __shared__ Sort::TempStorage sort; __shared__ cub::WarpReduce<float>::TempStorage warp;
    int i = threadIdx.x;
    float items[2], keys[2], mine;
    Load(load).Load(in, items, n);
    Scan(scan).InclusiveSum(items, items);
    Store(store).Store(out, items, n);
    __syncthreads();
    Load(load).Load(in, keys, n, 1e9f);
    Sort(sort).Sort(keys);
    Store(store_sorted).Store(out + 100, keys, n);
    if (i < n) mine = in[i];
    float total = Reduce(reduce).Sum(mine, counted);
    if (i == 0) out[200] = total;
    if (i >= 32) total = cub::WarpReduce<float>(warp).Sum(in[i], 16);
    if (i == 32) out[201] = total;
}]]
        local function findings(counted)
            return kernel:check(
                { grid = 1, block = 48 },
                gpu.zeros(256),
                gpu.arange(96),
                37,
                counted
            ).findings
        end
        t.equal(findings(37), {})
        local found = findings(48)
        t.equal({ #found, found[1].value.name, found[1].line }, { 1, "mine", 27 })
    end
)
