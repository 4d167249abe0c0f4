-- `extern __shared__` arrays, which are all the same memory.
local t = require "harness"

local function check(body, before)
    local source = [[%s
__global__ void k(float *out) {
    extern __shared__ float a[];
    extern __shared__ int b[];
    int i = threadIdx.x, mirror = 63 - i;
    %s
}]]
    local k = gpu.kernel(source:format(before or "", body))
    return k:check({ grid = 3, block = 64, shared = 1024 }, gpu.zeros(192))
end

local STORE = "out[blockIdx.x * 64 + i] = "

local function kinds_and_causes(report)
    local causes = {}
    for _, found in ipairs(report.findings) do
        causes[found.kind] = table.concat(found.causes, " ")
    end
    return causes
end

t.test("two arrays that overwrite each other are one finding, which names both", function()
    local report = check("a[i] = 1;\nb[i] = 2;\n__syncthreads();\n" .. STORE .. "a[mirror] + b[i];")
    t.equal(kinds_and_causes(report), { ["shared-alias"] = "shared-alias" })
    local found = report.findings[1]
    t.equal({ found.count, found.arg, found.line, found.element }, { 192, "a", 9, 63 })
    t.equal({ found.other.arg, found.other.line, found.names }, { "b", 7, { "a", "b" } })
    t.contains(found.message:gsub("%s+", " "), "`a[63]`", "`b = (T *)(a + count)`")
end)

t.test("a function's own array that overwrites its caller's is found", function()
    local helper = [[__device__ float twice(float v) {
        extern __shared__ float scratch[];
        scratch[threadIdx.x] = v;
        return 2 * scratch[threadIdx.x];
    }]]
    local report = check("a[i] = 1; float v = twice(3);" .. STORE .. "a[i] + v;", helper)
    t.equal(report.findings[1].names, { "a", "scratch" })
end)

t.test("an atomic finds the other array's value too", function()
    local report =
        check("b[i] = 0; a[i] = 1; __syncthreads(); atomicAdd(&b[mirror], 1);" .. STORE .. "1;")
    t.equal(kinds_and_causes(report), { ["shared-alias"] = "shared-alias" })
end)

t.test("a race between the two arrays has the alias as its cause", function()
    local report = check("a[i] = 1;\nb[mirror] = 2;\n__syncthreads();\n" .. STORE .. "a[i] + b[i];")
    t.equal(kinds_and_causes(report), { ["shared-alias"] = "shared-alias", race = "shared-alias" })
end)

t.test("a missing barrier between two names is not blamed on them", function()
    local report = check("a[i] = 1;\n" .. STORE .. "b[mirror];")
    t.equal(kinds_and_causes(report), { race = "missing-barrier", uninitialized = "race" })
end)

local CORRECT = {
    ["carved by offsets"] = "a[i] = 1; b[64 + i] = 2; __syncthreads();"
        .. STORE
        .. "a[mirror] + b[64 + mirror];",
    ["used in phases"] = [[float sum = 0;
        for (int round = 0; round < 3; round++) {
            a[i] = i; __syncthreads(); sum += a[mirror]; __syncthreads();
            b[i] = i; __syncthreads(); sum += b[mirror]; __syncthreads();
        }]] .. STORE .. "sum;",
    ["written by one name and read by the other"] = "a[i] = 1; __syncthreads();"
        .. STORE
        .. "b[mirror];",
    ["handed over and back"] = "for (int round = 0; round < 3; round++) { a[i] = 1; b[i] += 1; }"
        .. STORE
        .. "a[i];",
    ["reached through a pointer in memory"] = "int *volatile p = b; b[i] = 1; p[i] = 2;"
        .. STORE
        .. "b[i] + a[i];",
}

for name, body in pairs(CORRECT) do
    t.test("one buffer under two names is no finding: " .. name, function()
        local report = check(body)
        assert(report.ok, tostring(report))
    end)
end
