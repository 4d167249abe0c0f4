-- The fields of a finding, and those of the error that a guarded launch raises.
local message = require "gridsh.launch.message"
local t = require "harness"

local ONE = { grid = 1, block = 1 }
local ORIGIN = { 0, 0, 0 }
local SIDE = { "file", "line", "block", "thread", "element", "access" }

local function side_of(found)
    local side = {}
    for _, key in ipairs(SIDE) do
        side[key] = found[key]
    end
    return side
end

local function assert_plain(value, path)
    if type(value) == "table" then
        for key, each in pairs(value) do
            assert_plain(each, path .. "." .. key)
        end
    else
        assert(("number string boolean"):find(type(value)), path .. " is a " .. type(value))
    end
end

local function copy_of(value)
    if type(value) ~= "table" then
        return value
    end
    local copy = {}
    for key, each in pairs(value) do
        copy[key] = copy_of(each)
    end
    return copy
end

-- The first finding of a kind. Each finding has to be plain data that gives its own message.
local function find(kind, k, config, ...)
    local report, wanted = k:check(config, ...), nil
    for _, found in ipairs(report.findings) do
        assert_plain(found, found.kind)
        t.equal(message.render(copy_of(found)), found.message)
        wanted = wanted or found.kind == kind and found
    end
    return assert(wanted, report)
end

-- Both check and the guard have to give `side`, whose file is kernel.cu unless it says otherwise.
local function expect_both(kind, side, k, config, ...)
    side.file = side.file or "kernel.cu"
    local found = find(kind, k, config, ...)
    t.equal(side_of(found), side, "check")
    local is_sound, err = pcall(k.launch, k, config, ...)
    assert(not is_sound)
    t.equal(side_of(err), side, "the guard")
    t.equal({ err.kind, err.arg, err.count }, { kind, found.arg, found.count })
    return found
end

local function write_by_one(element)
    return { line = 2, block = ORIGIN, thread = ORIGIN, element = element, access = "write" }
end

local poke = gpu.kernel [[
__global__ void poke(float *out, int bytes) {
    *(float *)((char *)out + bytes) = 7;
}]]

local fill = gpu.kernel [[
__global__ void fill(float *out, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    out[(z * h + y) * w + x] = 1;
}]]

t.test("out-of-bounds names the lowest thread, in one, two and three dimensions", function()
    for _, case in ipairs {
        { { 10 }, { grid = 3, block = 4 }, { 2, 0, 0 }, { 2, 0, 0 }, 10 },
        { { 3, 8 }, { grid = { 2, 2 }, block = { 4, 2 } }, { 0, 1, 0 }, { 0, 1, 0 }, 24 },
        { { 5, 4, 8 }, { grid = { 2, 2, 2 }, block = { 4, 2, 3 } }, { 0, 0, 1 }, { 0, 0, 2 }, 160 },
    } do
        local shape, config, block, thread, element = table.unpack(case)
        local side =
            { line = 4, block = block, thread = thread, element = element, access = "write" }
        local found = expect_both("out-of-bounds", side, fill, config, gpu.zeros(shape), 8, 4)
        t.equal({ found.arg, found.other }, { "out" })
    end
end)

t.test("an element counts from the start of its array, wherever the pointer is", function()
    local a = gpu.zeros(10)
    expect_both("out-of-bounds", write_by_one(-2), poke, ONE, a, -8)
    expect_both("out-of-bounds", write_by_one(11), poke, ONE, a:ptr(4), 28)
    expect_both("out-of-bounds", write_by_one(-1), poke, ONE, a:ptr(4), -20)
end)

t.test("an element does not count the padding of rows", function()
    local a = gpu.zeros({ 3, 5 }, "f32", { pitched = true })
    expect_both("out-of-bounds", write_by_one(17), poke, ONE, a, 3 * a.pitch + 8)
    expect_both("out-of-bounds", write_by_one(-3), poke, ONE, a, 8 - a.pitch)
    local image = gpu.zeros({ 2, 5, 3 }, "f32", { pitched = true })
    expect_both("out-of-bounds", write_by_one(44), poke, ONE, image, 2 * image.pitch + 56)
end)

t.test("padding, a null pointer and a place between elements have no element", function()
    local a = gpu.zeros({ 3, 5 }, "f32", { pitched = true })
    expect_both("out-of-bounds", write_by_one(nil), poke, ONE, a, a.pitch + 20)
    expect_both("out-of-bounds", write_by_one(nil), poke, ONE, gpu.null, 8)
    local found = expect_both("misaligned", write_by_one(nil), poke, ONE, a, 6)
    t.equal({ found.offset, found.size, found.alignment, found.remainder }, { 6, 4, 4, 2 })
end)

t.test("a misaligned vector names the element that it starts at", function()
    local k = gpu.kernel [[
__global__ void k(float *a, int i) {
    *(float4 *)(a + i) = make_float4(1, 1, 1, 1);
}]]
    expect_both("misaligned", write_by_one(3), k, ONE, gpu.zeros(8), 3)
end)

t.test("reads, writes and atomics are told apart, and counted", function()
    local k = gpu.kernel [[
__global__ void k(int *a, int r, int w, int m) {
    int t = threadIdx.x; a[t + w] = a[t + r + 8]; atomicAdd(a + t + m + 16, 1);
}]]
    local config, a = { grid = 1, block = 4 }, gpu.zeros(20, "i32")
    for access, arguments in pairs { read = { 9, 0, 0 }, write = { 0, 17, 0 }, atomic = { 0, 0, 1 } } do
        local side =
            { line = 2, block = ORIGIN, thread = { 3, 0, 0 }, element = 20, access = access }
        expect_both("out-of-bounds", side, k, config, a, table.unpack(arguments))
    end
    local found = find("out-of-bounds", k, config, a, 9, 18, 0)
    t.equal(found.accesses, { { access = "write", count = 2 }, { access = "read", count = 1 } })
end)

t.test("shared memory has elements too", function()
    local k = gpu.kernel [[
__global__ void k(double *out, int s, int d) {
    __shared__ double fixed[8];
    extern __shared__ double dynamic[];
    fixed[threadIdx.x + s] = 1;
    dynamic[(int)threadIdx.x + d] = 2;
    __syncthreads();
    out[threadIdx.x] = fixed[7 - threadIdx.x] + dynamic[7 - threadIdx.x];
}]]
    local config, out = { grid = 1, block = 8, shared = 64 }, gpu.zeros(8, "f64")
    local side = { line = 4, block = ORIGIN, thread = { 6, 0, 0 }, element = 8, access = "write" }
    t.equal(expect_both("out-of-bounds", side, k, config, out, 2, 0).arg, "fixed")
    side = { line = 5, block = ORIGIN, thread = ORIGIN, element = -3, access = "write" }
    t.equal(expect_both("out-of-bounds", side, k, config, out, 0, -3).arg, "dynamic")
    t.equal(side_of(find("uninitialized", k, config, out, 2, 0)), {
        file = "kernel.cu",
        line = 7,
        block = ORIGIN,
        thread = { 6, 0, 0 },
        element = 1,
        access = "read",
    })
end)

t.test("the file is the source as it was named, or the header that has the kernel", function()
    local body = "__global__ void %s(float *out) {\n    out[5] = 1;\n}\n"
    local header = t.write_file(t.path("far.cuh"), body:format("far"))
    local path = t.write_file(t.path("near.cu"), body:format("near") .. '#include "far.cuh"\n')
    for name, file in pairs { near = path, far = header } do
        local side = write_by_one(5)
        side.file = file
        local k = gpu.kernel_file(path, { name = name })
        t.equal(expect_both("out-of-bounds", side, k, ONE, gpu.zeros(5)).source, "out[5] = 1;")
    end
end)

t.test("an assert, a trap and a stack overflow have a thread, and no access", function()
    local k = gpu.kernel [[
__device__ __noinline__ int down(volatile int *n) { int own = *n + 1; return own ? down(&own) + own : 0; }
__global__ void k(int *a, int way) {
    if (blockIdx.y != 1 || threadIdx.x != 2) return;
    assert(way != 0);
    if (way == 1) __trap();
    *a = down(a);
}]]
    local config, a = { grid = { 1, 2 }, block = 4 }, gpu.zeros(1, "i32")
    for way, case in ipairs { { "assert", 4 }, { "trap", 5 }, { "stack-overflow", 1 } } do
        local side = { line = case[2], block = { 0, 1, 0 }, thread = { 2, 0, 0 } }
        local found = expect_both(case[1], side, k, config, a, way - 1)
        t.equal(found.condition, way == 1 and "way != 0" or nil)
    end
end)

-- In each of these races only two threads meet, so the other side is the same on every device.
t.test("a race has both its sides", function()
    local k = gpu.kernel [[
__global__ void k(int *a, int *out, int pitch, int way) {
    int *cell = a + 2 * pitch / 4 + 3;
    if (blockIdx.y == 0 && threadIdx.x == 1 && threadIdx.y == 1) *cell = 1;
    if (blockIdx.y == 0 || threadIdx.x != 2 || threadIdx.y != 0) return;
    if (way == 5) *out = *cell;
    if (way == 6) atomicAdd(cell, 1);
    if (way == 7) *cell = 2;
}]]
    local config = { grid = { 1, 2 }, block = { 4, 2 } }
    local a, out = gpu.zeros({ 3, 5 }, "i32", { pitched = true }), gpu.zeros(1, "i32")
    local first = { file = "kernel.cu", line = 3, block = ORIGIN, thread = { 1, 1, 0 } }
    first.element, first.access = 13, "write"
    for line, access in pairs { [5] = "read", [6] = "atomic", [7] = "write" } do
        local found = find("race", k, config, a, out, a.pitch, line)
        local other = { file = "kernel.cu", line = line, block = { 0, 1, 0 }, thread = { 2, 0, 0 } }
        other.element, other.access = 13, access
        t.equal({ side_of(found), side_of(found.other) }, { first, other })
    end
end)

t.test("a race in shared memory is between threads of one block", function()
    local k = gpu.kernel [[
__global__ void k(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.z + 2] = 1;
    out[threadIdx.z] = tile[33 - threadIdx.z];
}]]
    local found = find("race", k, { grid = 1, block = { 1, 1, 32 } }, gpu.zeros(32, "i32"))
    t.equal({ found.arg, found.line, found.thread, found.element }, { "tile", 3, ORIGIN, 2 })
    t.equal(side_of(found.other), {
        file = "kernel.cu",
        line = 4,
        block = ORIGIN,
        thread = { 0, 0, 31 },
        element = 2,
        access = "read",
    })
end)

t.test("each barrier of a divergence goes with the thread that waits at it", function()
    local k = gpu.kernel [[
__global__ void k(int *a, int first) {
    if ((threadIdx.y < 2) == first) { __syncthreads(); a[threadIdx.y] = 1; }
    else { a[threadIdx.y] = 2; __syncthreads(); }
}]]
    for first, threads in pairs { [1] = { ORIGIN, { 0, 2, 0 } }, [0] = { { 0, 2, 0 }, ORIGIN } } do
        local config = { grid = 1, block = { 1, 4 } }
        local found = find("barrier-divergence", k, config, gpu.zeros(4, "i32"), first)
        t.equal({ side_of(found), side_of(found.other) }, {
            { file = "kernel.cu", line = 2, block = ORIGIN, thread = threads[1] },
            { file = "kernel.cu", line = 3, block = ORIGIN, thread = threads[2] },
        })
        t.contains(found.message, "first: thread (0,0) of block 0 waits on line " .. 3 - first)
    end
end)

t.test("unwritten, uninitialized and mismatch name their first element", function()
    local k = gpu.kernel [[
__global__ void k(float *out, const float *in, int pitch) {
    int at = threadIdx.y * pitch / 4 + threadIdx.x;
    if (threadIdx.y == 0 || threadIdx.x < 2) out[at] = threadIdx.y == 2 ? in[at] : 0;
}]]
    local function padded(make)
        return make({ 3, 5 }, "f32", { pitched = true })
    end
    local config, out = { grid = 1, block = { 5, 3 } }, padded(gpu.empty)
    local found = find("unwritten", k, config, out, padded(gpu.zeros), out.pitch)
    t.equal({ side_of(found), found.last_element }, { { element = 7 }, 14 })
    t.equal(side_of(find("uninitialized", k, config, out, padded(gpu.empty), out.pitch)), {
        file = "kernel.cu",
        line = 3,
        block = ORIGIN,
        thread = { 0, 2, 0 },
        element = 10,
        access = "read",
    })

    local input = padded(gpu.zeros)
    input:set(2, 0, 1.5)
    input:set(2, 1, 4)
    config.expect = { out = gpu.zeros { 3, 5 } }
    found = find("mismatch", k, config, padded(gpu.zeros), input, out.pitch)
    t.equal(side_of(found), {
        file = "kernel.cu",
        line = 3,
        block = ORIGIN,
        thread = { 0, 2, 0 },
        element = 10,
        access = "write",
    })
    t.equal({ found.first.a, found.first.b, found.worst.index, found.worst.a }, { 1.5, 0, 11, 4 })
end)

t.test("a fault of the launch has no place, and its cause is data", function()
    local found = find("unused-dimension", poke, { grid = 1, block = { 1, 2 } }, gpu.zeros(1), 0)
    t.equal({ side_of(found), found.unused }, { {}, { "threadIdx.y" } })
    t.equal({ found.causes, found.launch.block }, { { "extra-dimension" }, { 1, 1, 1 } })
    found = find("bad-launch", fill, { grid = 1, block = 2048 }, gpu.zeros(2048), 1, 1)
    t.equal({ side_of(found), found.geometry.block }, { {}, { 2048, 1, 1 } })
    t.contains(found.explanations[1].text, "only a tile")
end)

t.test("a finding keeps no array alive", function()
    local arrays = setmetatable({}, { __mode = "v" })
    local function check(a)
        arrays[1] = a
        return fill:check({ grid = 3, block = 4 }, a, 1, 1).findings
    end
    local findings = check(gpu.empty(10))
    collectgarbage()
    collectgarbage()
    t.equal({ findings[1].memory.array.shape, arrays[1] }, { { 10 } })
end)

t.test("a report gives a cause once, though it holds for two arrays", function()
    local k = gpu.kernel [[
__global__ void k(float *out, const float *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}]]
    local report = k:check({ grid = 3, block = 4 }, gpu.zeros(10), gpu.zeros(10))
    t.equal(select(2, tostring(report):gsub("cause: ", "")), 2)
    t.equal(select(2, tostring(report):gsub("cause: as above", "")), 1)
    t.contains(report.findings[2].message, "cause: the launch has 12 threads")
end)

t.test("tune and compare pass the guard's error on with its fields", function()
    local k = gpu.kernel "__global__ void k(float *out) {\n out[5] = 1; }"
    local side = write_by_one(5)
    side.file = "kernel.cu"
    local err = t.raises(function()
        k:tune({ grid = 1, block = 1, blocks = { 1 } }, gpu.zeros(5))
    end)
    t.equal(side_of(err), side)
    local sound = gpu.kernel "__global__ void sound(float *out) { out[4] = 1; }"
    local result =
        gpu.compare({ { sound, grid = 1, block = 1 }, { k, grid = 1, block = 1 } }, gpu.zeros(5))
    t.equal(side_of(result.results[2].error), side)
end)
