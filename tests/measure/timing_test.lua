-- What k:time and gpu.time report. How fast things are is for the benchmarks.
local t = require "harness"

local halve = gpu.kernel [[
__global__ void halve(float *a, const float *unread, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) { assert(a[i] == 8); out[i] = a[i] /= 2; }
}]]

local function arguments()
    return gpu.full(1000, 8), gpu.zeros(1000), gpu.zeros(1000), 500
end

t.test("every sample gets the same input", function()
    local a, unread, out, n = arguments()
    local result = halve:time({}, a, unread, out, n)
    t.equal({ a:min(), out:max(), result.warm }, { 8, 0, false })
    assert(
        result.samples >= 3
            and result.min_ms <= result.median_ms
            and result.median_ms <= result.max_ms
    )
    t.equal(halve:time({ warm = true }, arguments()).warm, true)
end)

t.test("bandwidth counts the bytes that are touched, on a GPU only", function()
    local result = halve:time({}, arguments())
    if t.on_emulator() then
        t.equal(result.bandwidth, nil)
        t.contains(result, "emulator")
        return
    end
    t.equal(result.bytes, 3 * 500 * 4)
    t.near(result.bandwidth * result.median_ms / 1000, result.bytes, 1e-6)
    t.contains(result, "cold cache", "of a copy's")
    t.equal(halve:time({ bytes = 123 }, arguments()).bytes, 123)
end)

t.test("transfers are timed for what is read and what is written", function()
    local a, unread, out, n = arguments()
    local result = halve:time({ transfers = true }, a, unread, out, n)
    t.equal({ result.upload_bytes, result.download_bytes, a:sum() }, { 4000, 8000, 8000 })
    assert(result.upload_ms > 0 and result.download_ms > 0)
    t.contains(result, "upload of", "download of")
end)

t.test("gpu.time says when the host's time is in it", function()
    local a = gpu.rand(1000)
    local out = gpu.relu(a)
    local queued = gpu.time(function()
        gpu.relu(a, out)
    end)
    local waited = gpu.time(function()
        return gpu.relu(a, out):get(0)
    end)
    t.equal({ queued.includes_host, waited.includes_host }, { nil, not t.on_emulator() or nil })
end)

t.test("a kernel that prints does not flood the screen", function()
    local output =
        t.gridsh("-e", [[gpu.kernel('__global__ void k() { printf("hello "); }'):time({})]])
    t.contains(output, "calls printf")
    t.equal(select(2, output:gsub("hello", "")), 4)
end)

t.test("options are checked", function()
    for problem, config in pairs {
        ["warm must be true or false"] = { warm = 1 },
        ["bytes must be at least 0"] = { bytes = -1 },
        ["unknown option 'space'"] = { space = {} },
    } do
        t.raises(function()
            halve:time(config, arguments())
        end, problem)
    end
end)

t.test("a quick raw launch checks and returns what any launch does", function()
    local put =
        gpu.kernel "__global__ void put(int *a, int v) { a[blockIdx.y * blockDim.x + threadIdx.x] = v; }"
    local a = gpu.zeros(8, "i32")
    for _, block in ipairs { 2, 2, 4 } do
        local used = put:launch({ grid = { 1, 2 }, block = block, raw = true }, a, block)
        t.equal(
            { used.grid, used.block, a:sum() },
            { { 1, 2, 1 }, { block, 1, 1 }, 2 * block * block }
        )
    end
    for problem, launch in pairs {
        ["the limit is 1,024"] = { { grid = 1, block = 2000, raw = true }, a, 1 },
        ["not a whole number"] = { { grid = 1.5, block = 1, raw = true }, a, 1 },
        ["unknown option 'blok'"] = { { grid = 1, block = 1, blok = 1, raw = true }, a, 1 },
        ["expected an array of i32"] = { { grid = 1, block = 1, raw = true }, gpu.zeros(1), 1 },
    } do
        t.raises(function()
            put:launch(table.unpack(launch))
        end, problem)
    end
end)
