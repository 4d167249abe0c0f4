-- Long runs of another gridsh, and how much more memory it holds at their end than near their start.
-- The benchmark and its smaller twin among the tests share this.
local endurance = {}

-- Finalisers free their objects only in the next cycle, so there are two.
local PREAMBLE = [[
function sample()
    collectgarbage()
    collectgarbage()
    local status <close> = assert(io.open("/proc/self/status"))
    local resident, memory = status:read("a"):match("VmRSS:%s*(%d+)"), gpu.memory()
    local lua = math.floor(collectgarbage("count") * 1024)
    print("sample", resident * 1024, lua, memory.total - memory.free, memory.arrays)
end
]]

local KERNEL = [[
__global__ void fill(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = %d;
}
]]

-- A third each are freed, closed, and left to the collector. Now and then a launch fails.
-- The latest launch's small arrays are kept for `why`, so every run counts down to the same round.
local ROUNDS = [[
function run_rounds(count)
    for round = count, 1, -1 do
        local n = 200 + round % 56
        local a = round % 2 == 0 and gpu.empty(n) or gpu.zeros(n)
        fill:launch({grid = 1, block = 256, raw = round % 5 == 0}, a, n)
        if round % 500 == 0 then
            assert(a:get(n - 1) == 1)
            assert(not pcall(fill.launch, fill, {grid = 1, block = 256}, a, 256))
        end
        local closed <close> = round % 3 == 0 and a
        if round % 3 == 1 then a:free() end
    end
end
]]

-- Few enough that the caches of compiled code serve nearly all.
local VERSIONS = 4

---@return {host: integer, lua: integer, device: integer, arrays: integer} growth
local function measure(program, entries)
    local path = os.tmpname()
    local file = assert(io.open(path, "w"))
    assert(file:write(PREAMBLE, entries))
    assert(file:close())
    local backend = gpu.device().index or "cpu"
    local pipe = assert(io.popen(("%s --device %s <%s 2>&1"):format(program, backend, path)))
    local output, has_succeeded = pipe:read("a"), pipe:close()
    os.remove(path)
    assert(has_succeeded, output:sub(-2000))

    local next_sample = output:gmatch("sample\t(%d+)\t(%d+)\t(%d+)\t(%d+)")
    local first, last, growth = { next_sample() }, { next_sample() }, {}
    for i, name in ipairs { "host", "lua", "device", "arrays" } do
        growth[name] = last[i] - first[i]
    end
    return growth
end

---Allocates, launches and drops, `count` times after a tenth as many to warm up.
function endurance.rounds(program, count)
    local runs = ("run_rounds(%d)\nsample()\nrun_rounds(%d)\nsample()\n"):format(count // 10, count)
    return measure(program, KERNEL:format(1) .. ROUNDS .. runs)
end

---Types a kernel again and launches it, `count` times after a tenth as many to warm up.
function endurance.redefinitions(program, count)
    local entries = { "a = gpu.zeros(64)\n" }
    for _, repeats in ipairs { math.max(count // 10, 2 * VERSIONS), count } do
        for i = 1, repeats do
            local launch = ("fill<<<1, 64>>>(a, 64); assert(a:get(63) == %d);\n"):format(
                i % VERSIONS
            )
            table.insert(entries, KERNEL:format(i % VERSIONS) .. launch)
        end
        table.insert(entries, "sample()\n")
    end
    return measure(program, table.concat(entries))
end

return endurance
