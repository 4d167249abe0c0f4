-- Arrays whose addresses are inside structs, lists and variables.
local t = require "harness"

local SOURCE = [[
struct Job { float *out; const float *in; int n; };
__device__ float *spare;
__global__ void twice(Job job) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.n) job.out[i] = 2 * job.in[i];
}
__global__ void add(float **planes) { planes[blockIdx.x][threadIdx.x] += 1; }
__global__ void clash(Job job) { job.out[threadIdx.x] = blockIdx.x; }
__global__ void fill_spare() { spare[threadIdx.x] = 1; }
__global__ void both(const float *in, Job job) { job.out[threadIdx.x] = in ? 1 : 2; }]]

local function kernel(name)
    return gpu.kernel(SOURCE, { name = name })
end

local function summary(report)
    local found = {}
    for i, each in ipairs(report.findings) do
        found[i] = ("%s %s %d %s"):format(each.kind, each.arg, each.count, each.causes[1])
    end
    return found
end

local function job(out, input)
    return { out = out, ["in"] = input or gpu.ones(out.size), n = out.size }
end

t.test("an output in a struct is unwritten, with a cause, a cure and coverage", function()
    local k, out = kernel "twice", gpu.empty(100)
    local report = k:check({ grid = 3, block = 32 }, job(out))
    t.equal(summary(report), { "unwritten job.out 4 grid-rounded-down" })
    t.equal({ report.findings[1].launch.grid[1], report:coverage(out):sum() }, { 4, 96 })
    assert(k:check({ grid = 4, block = 32 }, job(out)).ok)
end)

t.test("unwritten elements are found when read through a struct or a list", function()
    local report = kernel("twice"):check({ grid = 1, block = 8 }, job(gpu.empty(8), gpu.empty(8)))
    t.equal(summary(report), { "uninitialized job.in 8 never-set" })
    report = kernel("add"):check({ grid = 2, block = 8 }, { gpu.zeros(8), gpu.empty(8) })
    t.equal(summary(report), { "uninitialized planes[1] 8 never-set" })
end)

t.test("a race in a struct's array has a cause and coverage", function()
    local out = gpu.zeros(16)
    local report = kernel("clash"):check({ grid = 2, block = 8 }, job(out))
    t.equal(summary(report), { "race job.out 8 missing-index" })
    t.equal({ report:coverage("job.out"):sum(), out:sum() }, { 16, 0 })
end)

t.test("a variable's array is unwritten only for a launch that writes part of it", function()
    local fill, other = kernel "fill_spare", kernel "twice"
    fill.variables.spare, other.variables.spare = gpu.empty(8), gpu.empty(8)
    local found = fill:check({ grid = 1, block = 6 }).findings[1]
    t.equal({ found.kind, found.arg, found.count }, { "unwritten", "spare", 2 })
    assert(other:check({ grid = 1, block = 8 }, job(gpu.empty(8))).ok)
end)

local function count_unwritten(a)
    local report = kernel("twice"):check({ grid = 1, block = a.size }, job(gpu.zeros(a.size), a))
    return report.ok and 0 or report.findings[1].count
end

t.test("a guarded launch keeps their records exact, and a raw one completes them", function()
    local out = gpu.empty(8)
    kernel("twice"):launch({ grid = 1, block = 5 }, job(out))
    t.equal(count_unwritten(out), 3)
    kernel("both"):launch({ grid = 1, block = 6 }, out, job(out))
    t.equal(count_unwritten(out), 2)
    kernel("twice"):launch({ grid = 1, block = 1, raw = true }, job(out))
    t.equal(count_unwritten(out), 0)
end)

t.test("among many arrays in no order, a pointer is traced to its own", function()
    local count = 101
    local made = t.sequence(count, function()
        return gpu.zeros(8)
    end)
    local planes = t.sequence(count, function(i)
        return made[i * 37 % count + 1]
    end)
    kernel("add"):launch({ grid = count, block = 8 }, planes)
    for _, plane in ipairs(planes) do
        t.equal(plane:sum(), 8)
    end
    for _, short in ipairs { 1, 50, count } do
        local whole = planes[short]
        planes[short] = gpu.zeros(7)
        local found = kernel("add"):check({ grid = count, block = 8 }, planes).findings
        t.equal(
            { found[1].kind, found[1].arg },
            { "out-of-bounds", ("planes[%d]"):format(short - 1) }
        )
        planes[short] = whole
    end
end)
