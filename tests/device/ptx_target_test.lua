-- The target of instrumented PTX has to suit both the kernel and gridsh's runtime.
local fake_gpu = require "fake_gpu"
local native = require "gridsh.native"
local t = require "harness"

local BLOCK = { grid = 1, block = 64 }
local WITH_LOCKSTEP = t.read_file("tests/data/kernels/sm_52.ptx")
local PLAIN = WITH_LOCKSTEP:gsub("// out%[t%] = in%[t ^ 1%].*", "")

local function counting()
    return gpu.array(
        t.sequence(64, function(i)
            return i
        end),
        "i32"
    )
end

local function use_every_way(kernel, expected)
    local out = gpu.empty(64, "i32")
    kernel:launch(BLOCK, out, counting())
    t.equal(out:totable(), t.sequence(64, expected))
    t.equal(kernel:check(BLOCK, out, counting()).findings, {})
    t.contains(kernel:profile(BLOCK, out, counting()), "100%")
    assert(kernel:time(BLOCK, out, counting()).median_ms > 0)
    t.raises(function()
        kernel:launch(BLOCK, gpu.empty(63, "i32"), counting())
    end, "out-of-bounds")
end

t.test("PTX for sm_52 is guarded, checked, profiled and timed", function()
    use_every_way(gpu.kernel(PLAIN), function(i)
        return 63 - i
    end)
end)

t.test("so is PTX that shuffles and votes without .sync", function()
    use_every_way(gpu.module(WITH_LOCKSTEP).lockstep, function(i)
        return (i ~ 1) + 16
    end)
end)

local function find_ptxas()
    local root = t.quote(native.toolkit().root)
    local found = t.shell(("ls %s/bin/ptxas %s/cuda_nvcc/bin/ptxas 2>/dev/null"):format(root, root))
    return found:match("[^\n]+") or t.skip("the toolkit has no ptxas")
end

-- The paths of the PTX that a driver is given for the guard, check and profile of one kernel.
-- There are more than three if profile also tries a changed copy of the kernel.
local function instrumented(file_name, source, name)
    t.write_file(t.path(file_name), source)
    t.shell("rm -f " .. t.quote(t.path("")) .. "[0-9]*.ptx")
    local entries = ("k, a = gpu.module(%q).%s, gpu.zeros(64, 'i32')\n"):format(file_name, name)
        .. "for _, way in ipairs {'launch', 'check', 'profile'} do "
        .. "k[way](k, {grid = 1, block = 64}, gpu.zeros(64, 'i32'), a) end"
    fake_gpu.run("FAKE_KEEP=. FAKE_CAPABILITY=90", entries)
    local paths = {}
    for path in t.shell("grep -l gridsh_state " .. t.quote(t.path("")) .. "*.ptx"):gmatch("[^\n]+") do
        table.insert(paths, path)
    end
    assert(#paths >= 3, #paths)
    return paths
end

local function assemble(path)
    local command = "%s -v -arch=sm_90 -o /dev/null %s"
    local log, status = t.shell(command:format(t.quote(find_ptxas()), t.quote(path)))
    t.equal(status, 0, log)
    return log
end

t.test("NVIDIA's assembler takes old PTX for a new card once it is instrumented", function()
    for name, source in pairs { reverse = PLAIN, lockstep = WITH_LOCKSTEP } do
        for _, path in ipairs(instrumented("old.ptx", source, name)) do
            assemble(path)
        end
    end
end)

t.test("a kernel with launch bounds that syncs its grid gains no registers", function()
    require("every_way").needs_header "cooperative_groups.h"
    local source = [[
        #include <cooperative_groups.h>
        __global__ void __launch_bounds__(64) k(int *out, const int *in) {
            out[threadIdx.x] = *in;
            cooperative_groups::this_grid().sync();
        }]]
    for _, path in ipairs(instrumented("bounded.cu", source, "k")) do
        local log = assemble(path) -- the stand-in says that the kernel has 32
        assert(tonumber(log:match("Used (%d+) registers")) <= 32, log)
    end
end)

t.test("instrumented PTX is not marked for a debugger, which would stop optimisation", function()
    local source = "__device__ int twice(int x) { return 2 * x; }\n"
        .. "__global__ void k(int *out, const int *in) { out[threadIdx.x] = twice(*in); }"
    local writer = "io.write(gpu.kernel(%q, {options = '-G'}).ptx)"
    local for_debugger = t.gridsh("--device", "cpu", "-e", writer:format(source))
    t.contains(for_debugger, ", debug", ".debug_info")
    for file_name, text in pairs { ["k.cu"] = source, ["k.ptx"] = for_debugger } do
        for _, path in ipairs(instrumented(file_name, text, "k")) do
            t.lacks(t.read_file(path):match("\n%.target[^\n]*"), "debug")
            t.lacks(t.read_file(path), ".debug_info")
            assemble(path)
        end
    end
end)

t.test("the tests of inner indices assemble, and leave a tile's loads quiet", function()
    local source = [[
__device__ void bump(int &cell) { cell++; }
__device__ int get(int (*rows)[4], int i) { return rows[1][i]; }
__global__ void k(int *out, const int *in) {
    __shared__ int tile[2][4];
    int i = threadIdx.x % 4, own[2][4] = {};
    tile[threadIdx.x / 4 % 2][i] = in[i];
    __syncthreads();
    out[0] = tile[1][i];
    __syncthreads();
    bump(own[1][i]);
    out[1] = get(own, i);
}]]
    local marked = {}
    for _, path in ipairs(instrumented("k.cu", source, "k")) do
        assemble(path)
        local body = t.read_file(path):match("%.entry _Z1k.-\n}")
        table.insert(marked, body and body:find("gridsh_bad_index", 1, true) and body or nil)
    end
    t.equal(#marked, 1)
    t.contains(marked[1], "gridsh_quiet_shadow")
    t.lacks(marked[1], "gridsh_access_via,")
end)

t.test("check's PTX has the toolkit's wrappers inlined, and still assembles", function()
    local source = [[
__device__ int own(int x) { return x + 1; }
__global__ void k(int *out, const int *in) {
    int i = threadIdx.x;
    atomicCAS(out, 0, own(i));
    atomicMax_block(out + 1, min(__ldcg(in + i), __ballot_sync(~0u, i & 1)));
    __syncwarp();
    __threadfence();
    __stcg((short *)(out + 2) + i, __shfl_xor_sync(~0u, fmax(i * 0.5, 3.0), 1));
}]]
    local bodies = {}
    for _, path in ipairs(instrumented("k.cu", source, "k")) do
        assemble(path)
        local ptx = t.read_file(path)
        if ptx:find("%inlined_", 1, true) then
            table.insert(bodies, ptx:match("%.entry _Z1k.-\n}"))
            t.lacks(ptx, "gridsh_access_via,")
        end
    end
    t.equal(#bodies, 1)
    t.contains(bodies[1], "atom.cas", "atom.cta.max", "ld.global.cg", "st.global.cg", "shfl.sync")
    t.contains(bodies[1], "vote.sync", "bar.warp.sync", "membar.gl", "_Z3owni")
end)

local function checked_body(source)
    for _, path in ipairs(instrumented("k.cu", source, "k")) do
        assemble(path)
        local ptx = t.read_file(path)
        if ptx:find("gridsh_summarise", 1, true) then
            return ptx:match("%.entry _Z1k.-\n}")
        end
    end
    error("no PTX is check's")
end

t.test("the code that follows unset values assembles", function()
    local body = checked_body [=[
struct Pair { char c; double d; };
struct Long { int items[40]; };
__device__ Pair mix(Pair p, int k) { Pair q; q.c = p.c; if (k) q.d = p.d; return q; }
__device__ int item(Long l, int k) { return l.items[k]; }
__global__ void k(int *out, const int *in) {
    int i = threadIdx.x, x, a[4];
    Pair p;
    Long l;
    if (in[i]) x = i / in[i] + (int)(1ll % in[i]);
    a[i % 4] = __shfl_up_sync(~0u, x, 1) & __ballot_sync(~0u, x > 0 || in[0]);
    p.c = l.items[i % 40] = a[in[i]];
    out[i] = sinf(mix(p, i).c) + __shfl_sync(~0u, p.d, 3, 8) + item(l, i % 40);
}]=]
    t.contains(body, "gridsh_load_mark", "gridsh_pass_mark", "gridsh_absent_lane")
end)

t.test("the code that tests masks and records the values of flags assembles", function()
    local body = checked_body [[
template <typename T> __device__ void claim(int *at) {
    volatile T *word = (T *)at;
    while (*word);
    *word = 1;
}
__global__ void k(int *out, const int *in) {
    if (in[0]) {
        claim<bool>(out), claim<short>(out), claim<float>(out), claim<double>(out);
        claim<long long>(out);
        while (atomicAdd(out, 0) || atomicAdd((float *)out, 0) || atomicXor(out, 0));
        while (atomicCAS((unsigned short *)out, 0, 1) || atomicOr((unsigned long long *)out, 1));
        atomicExch((float *)out, 1), atomicExch((unsigned long long *)out, 2);
        asm volatile("st.volatile.f32 [%0], 0f3F800000; bar.sync 1, 64;" :: "l"(out));
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @!p bar.warp.sync -1; }" :: "r"(in[1]));
    }
    out[threadIdx.x] = __reduce_add_sync(~0u, __match_any_sync(~0u, in[1]));
}]]
    t.contains(body, "gridsh_have_stored", "gridsh_outside_mask", "gridsh_missed_lanes")
end)

t.test("a kernel in which no value can be unset gets none of that code", function()
    local body = checked_body [[
__global__ void k(int *out, const int *in) {
    __shared__ int tile[64];
    int i, sum;
    i = threadIdx.x;
    tile[i] = sinf(in[i]);
    __syncthreads();
    for (sum = 0; i < 64; i++) sum += tile[i] / 3 + i % blockDim.x;
    out[threadIdx.x] = sum;
}]]
    t.lacks(body, "gridsh_mark")
end)
