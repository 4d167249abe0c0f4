-- The guard's inline test, on warps that run over either end of an array in every pattern. The
-- emulator has its own instructions for that test, so the stand-in driver runs the GPU's code too.
local fake_gpu = require "fake_gpu"
local t = require "harness"
local written = require "gridsh.array.written"

math.randomseed(tonumber(os.getenv("SEED")) or 20261226)

local SOURCE = [[
#define INDEX (start + (int)threadIdx.x % width * step + (int)threadIdx.x / width * pitch)
#define SHAPE int start, int step, int width, int pitch, int active
__global__ void put(SCALAR *a, SHAPE) {
    if (threadIdx.x < active) ((WORD *)a)[INDEX] = ONES;
}
__global__ void get(const SCALAR *a, SHAPE, int *out) {
    if (threadIdx.x < active) { WORD word = ((const WORD *)a)[INDEX]; out[threadIdx.x] = FIRST; }
}
__global__ void get_five(const SCALAR *a, SHAPE, int *out) {
    const SCALAR *p = a + INDEX;
    if (threadIdx.x < active) out[threadIdx.x] = p[-2] + p[-1] + p[0] + p[1] + p[2];
}
__global__ void get_shared(SHAPE, int *out) {
    __shared__ SCALAR tile[64];
    tile[threadIdx.x] = 1;
    __syncthreads();
    if (threadIdx.x < active) out[threadIdx.x] = tile[INDEX];
}]]

local THREADS, ROUNDS = 64, 60
local LAUNCH = { grid = 1, block = THREADS }
local TYPES = {
    { "u8", 1, { SCALAR = "unsigned char", WORD = "unsigned char", ONES = "1", FIRST = "word" } },
    { "f32", 1, { SCALAR = "float", WORD = "float", ONES = "1", FIRST = "word" } },
    { "f64", 1, { SCALAR = "double", WORD = "double", ONES = "1", FIRST = "word" } },
    {
        "i32",
        2,
        { SCALAR = "int", WORD = "int2", ONES = "make_int2(1, 1)", FIRST = "word.x * word.y" },
    },
}

local function pick(...)
    return (select(math.random(select("#", ...)), ...))
end

-- The arguments that the kernels call SHAPE, and the index of each active thread.
local function random_shape()
    local start, step, width = math.random(-2, 3), pick(1, 1, 1, 0, 2, -1), pick(8, 16, 64, 64)
    local pitch, active = width + math.random(0, 1), pick(THREADS, THREADS, math.random(THREADS))
    local indices = t.sequence(active, function(thread)
        return start + thread % width * step + thread // width * pitch
    end)
    return { start, step, width, pitch, active }, indices
end

local function faults_of(kernel, arguments, ...)
    local all = table.move(
        { ... },
        1,
        select("#", ...),
        #arguments + 1,
        { table.unpack(arguments) }
    )
    local is_sound, err = pcall(kernel.launch, kernel, LAUNCH, table.unpack(all))
    t.equal(is_sound or err.kind == "out-of-bounds", true, tostring(err))
    return is_sound and 0 or err.count
end

-- Each thread sums the ones within `reach` of its index, and those outside `size` read as 0.
local function hold_reads(kernel, arguments, indices, size, reach)
    local out, sums, faults = gpu.zeros(THREADS, "i32"), {}, 0
    for thread = 1, THREADS do
        local index = indices[thread]
        sums[thread] = 0
        if index then
            local low, high = math.max(index - reach, 0), math.min(index + reach, size - 1)
            sums[thread] = math.max(high - low + 1, 0)
            faults = faults + 2 * reach + 1 - sums[thread]
        end
    end
    t.equal({ faults_of(kernel, arguments, out), out:totable() }, { faults, sums }, kernel.name)
end

local function hold_writes(kernel, a, shape, indices, parts)
    local faults, is_written = 0, {}
    for _, index in ipairs(indices) do
        local fits = index >= 0 and index < a.size // parts
        is_written[index], faults = fits, faults + (fits and 0 or 1)
    end
    local marks = t.sequence(a.size, function(i)
        return is_written[i // parts] and 1 or 0
    end)
    t.equal(faults_of(kernel, { a, table.unpack(shape) }), faults)
    t.equal((written.record(a) or a):totable(), marks)
end

for _, row in ipairs(TYPES) do
    local dtype, parts, defines = table.unpack(row)
    t.test("every lane is judged, performed and marked by itself: " .. defines.WORD, function()
        local module = gpu.module(SOURCE, { defines = defines })
        for _ = 1, ROUNDS do
            local shape, indices = random_shape()
            local size = math.max(math.max(table.unpack(indices)) * parts + math.random(-2, 5), 1)
            local arguments = { gpu.full(size, 1, dtype), table.unpack(shape) }
            hold_reads(module.get, arguments, indices, size // parts, 0)
            hold_reads(module.get_five, arguments, indices, size, 2)
            hold_reads(module.get_shared, shape, indices, 64, 0)
            hold_writes(module.put, gpu.empty(size, dtype), shape, indices, parts)
        end
    end)
end

t.test("a warp whose run of addresses is misaligned performs nothing", function()
    local k =
        gpu.kernel "__global__ void k(char *a, int at) { ((int *)(a + at))[threadIdx.x] = -1; }"
    local a = gpu.zeros(512, "i8")
    local err = t.raises(function()
        k:launch(LAUNCH, a, 2)
    end)
    t.equal({ err.kind, err.count, a:sum() }, { "misaligned", THREADS, 0 })
end)

t.test("the code for a GPU passes these tests on the stand-in driver", function()
    if not t.on_emulator() then
        t.skip("this is the run on a GPU")
    end
    local command =
        "env -u CUDA_VISIBLE_DEVICES %s %s tests/run.lua --file tests/launch/bounds_test.lua"
    local output, status = t.shell(command:format(fake_gpu.environment(), t.quote(t.program)))
    t.equal(status, 0, output)
    t.equal(select(2, output:gsub("\1passed", "")), #t.tests - 1, output)
end)
