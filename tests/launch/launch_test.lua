-- Launch dimensions, their limits, and timing.
local t = require "harness"

local count_1d = gpu.kernel [[__global__ void count(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += 1;
}]]

local count_3d = gpu.kernel [[__global__ void count(int *out, int w, int h, int d) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < w && y < h && z < d) out[(z * h + y) * w + x] += 1;
}]]

local function assert_all_ones(a)
    t.equal({ a:min(), a:max() }, { 1, 1 }, tostring(a.shape))
end

t.test("chosen dimensions cover every element once", function()
    for _, extents in ipairs {
        { 1 },
        { 1000 },
        { 81, 81 },
        { 700, 1 },
        { 5, 17, 33 },
        { 2, 3, 4, 5 },
        { 600000, 32 },
    } do
        local flat, boxed = gpu.zeros(extents, "i32"), gpu.zeros(extents, "i32")
        local used = count_1d(flat, flat.size)
        t.equal({ used.grid[2], used.grid[3], used.block[2], used.block[3] }, { 1, 1, 1, 1 })
        count_3d(boxed, boxed.width, boxed.height, boxed.size // (boxed.width * boxed.height))
        assert_all_ones(flat)
        assert_all_ones(boxed)
    end
end)

t.test("over fills in whichever of grid and block is missing, x first", function()
    local a = gpu.zeros({ 400, 500 }, "i32")
    local function used(config)
        return count_3d:launch(config, a, 500, 400, 1)
    end
    t.equal(used { over = a, block = { 16, 16 } }, { grid = { 32, 25, 1 }, block = { 16, 16, 1 } })
    t.equal(used { over = { 400, 500 }, grid = { 50, 50 } }.block, { 10, 8, 1 })
    t.equal(
        used { over = gpu.empty({ 400, 500, 4 }, "u8"), block = { x = 10, y = 10 } }.grid,
        { 50, 40, 1 }
    )
    t.equal(used(gpu.dims(a, { 25, 20 })).grid, { 20, 20, 1 })
    t.equal({ a:min(), a:max() }, { 4, 4 })
end)

t.test("grid, block and shared may be functions of the defines and the block", function()
    local k = gpu.kernel(
        [[__global__ void k(int *out) {
        extern __shared__ int s[];
        s[threadIdx.x] = threadIdx.x;
        __syncthreads();
        out[blockIdx.x * blockDim.x + threadIdx.x] = s[T - 1 - threadIdx.x];
    }]],
        { defines = { T = 4 } }
    )
    local out = gpu.zeros(8, "i32")
    local config = {}
    function config.block(p)
        return p.T
    end
    function config.grid(p)
        return 8 // p.block.x
    end
    function config.shared(p)
        return 4 * p.block[1]
    end
    k:launch(config, out)
    t.equal(out:totable(), { 3, 2, 1, 0, 3, 2, 1, 0 })
end)

t.test("it asks rather than guesses", function()
    local cases = {
        { "a[blockIdx.x * blockDim.x + threadIdx.x] = b[0];", "different shapes", 9 },
        { "a[blockIdx.x * 16 + threadIdx.x] = 1;", "Give `block`", 8 },
        { "a[threadIdx.x] = 1;", "Give `block`", 8 },
        { "a[blockIdx.x] = 1;", "Give `grid`", 8 },
        {
            "__shared__ int s[64]; s[threadIdx.x] = 1; a[blockIdx.x * blockDim.x] = s[1];",
            "tile",
            8,
        },
    }
    for _, case in ipairs(cases) do
        local k = gpu.kernel("__global__ void k(float *a, float *b) {" .. case[1] .. "}")
        t.raises(function()
            k(gpu.zeros(8), gpu.zeros(case[3]))
        end, case[2])
    end
    local by_block, out =
        gpu.kernel("__global__ void k(float *a) { a[blockIdx.x] = 1; }"), gpu.zeros(8)
    t.equal(by_block:launch({ grid = 8 }, out).block, { 1, 1, 1 })
    assert_all_ones(out)
end)

t.test("a launch past a limit gives the number and the limit", function()
    local a = gpu.zeros(4, "i32")
    local cases = {
        { { grid = 1, block = 2048 }, "2,048", "1,024" },
        { { grid = 1, block = { 81, 81 } }, "6,561", "1,024" },
        { { grid = 1, block = { 1, 1, 65 } }, "block.z is 65", "64" },
        { { grid = { 1, 70000 }, block = 1 }, "70,000", "65,535" },
        { { grid = 1 << 32, block = 1 }, "4,294,967,296", "2,147,483,647" },
        { { grid = 4 // 256, block = 256 }, "grid.x is 0", "at least 1" },
        { { grid = -1, block = 256 }, "grid.x is -1", "at least 1" },
        { { grid = 1, block = 1, shared = 1000000 }, "1,000,000", "the limit is" },
    }
    for _, case in ipairs(cases) do
        local err = t.raises(function()
            count_1d:launch(case[1], a, 4)
        end, case[2], case[3])
        t.equal(err.kind, "bad-launch")
    end
    t.equal(a:max(), 0)
end)

t.test("launch bounds limit both given and chosen blocks", function()
    local k = gpu.kernel [[__global__ void __launch_bounds__(64) k(int *out) {
        out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
    }]]
    local a = gpu.zeros(1024, "i32")
    t.equal(k(a).block[1], 64)
    t.raises(function()
        k:launch({ grid = 8, block = 128 }, a)
    end, "128", "64", "__launch_bounds__")
end)

t.test("a wrong configuration is named", function()
    local a = gpu.zeros(4, "i32")
    for expected, config in pairs {
        ["'blocks'"] = { blocks = 4 },
        ["2.5"] = { grid = 5 / 2, block = 1 },
        ["{} will do"] = a,
    } do
        t.raises(function()
            count_1d:launch(config, a, 4)
        end, expected)
    end
end)

t.test("dims gives the grid and the idle threads", function()
    local dims = gpu.dims({ 400, 500 }, { 16, 16 })
    t.equal({ dims.grid, dims.block, dims.idle }, { { 32, 25, 1 }, { 16, 16, 1 }, 4800 })
    t.contains(dims, "(32, 25)", "4,800 idle")
    t.raises(function()
        gpu.dims(100, 2000)
    end, "2,000")
end)

t.test("the device describes itself", function()
    local device, all = gpu.device(), gpu.devices()
    t.equal(device.backend, os.getenv("GRIDSH_DEVICE") == "cpu" and "cpu" or "cuda")
    t.equal({ device.max_threads, device.max_block }, { 1024, { 1024, 1024, 64 } })
    t.equal(all[#all].backend, "cpu")
end)

t.test("time leaves the arrays alone, and says where it measured", function()
    local a = gpu.zeros(5000, "i32")
    local result = count_1d:time({}, a, a.size)
    t.equal(a:max(), 0)
    assert(
        0 < result.min_ms
            and result.min_ms <= result.median_ms
            and result.median_ms <= result.max_ms
    )
    assert(result.samples >= 3 and result.noise >= 0)
    t.contains(result, t.on_emulator() and "emulator" or gpu.device().name)
end)

t.test("gpu.time repeats its function", function()
    local a, calls = gpu.zeros(10, "i32"), 0
    local result = gpu.time(function()
        calls = calls + 1
        count_1d(a, 10)
    end)
    assert(calls > result.samples)
    t.equal(a:min(), calls)
end)

t.test("the automatic block is narrow where neighbouring elements lie along y", function()
    local a, b = gpu.zeros { 256, 256 }, gpu.zeros { 256, 256 }
    for statement, width in pairs {
        ["out[y * n + x] = in[y * n + x]"] = 32,
        ["out[x * n + y] = in[y * n + x]"] = 4,
        ["out[y * 256 + x] = in[(x << 8) + y]"] = 8,
    } do
        local k = gpu.kernel(([[__global__ void k(float *out, const float *in, int n) {
            int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
            %s;
        }]]):format(statement))
        t.equal(k(b, a, 256).block[1], width, statement)
    end
end)
