-- Writes to __constant__ memory, under check and the guard.
local t = require "harness"

local function kernel(statement)
    local source = [[
__constant__ float table[4] = {1, 2, 3, 4};
__device__ __noinline__ void put(float *p) { p[threadIdx.x] = 9; }
__global__ void k(float *out, int n) {
    %s
    out[threadIdx.x] = table[threadIdx.x];
}]]
    return gpu.kernel(source:format(statement))
end

local CONFIG = { grid = 1, block = 4 }
local CHOSEN = "(n ? table : out)[threadIdx.x] = 9;"

t.test("check reports a write to constant memory, however it is made", function()
    for _, statement in ipairs {
        "table[threadIdx.x] = 9;",
        "int *words = (int *)table; words[1] = 9;",
        "put(table);",
        "atomicAdd(table + threadIdx.x, 9);",
        CHOSEN,
    } do
        local report = kernel(statement):check(CONFIG, gpu.zeros(4), 1)
        local found = report.findings[1]
        t.equal({ #report.findings, found.kind, found.count }, { 1, "out-of-bounds", 4 }, statement)
        t.equal({ found.arg, found.causes }, { "table", { "constant-write" } })
    end
end)

t.test("a pointer that could lead to constant memory, but does not, is no finding", function()
    assert(kernel(CHOSEN):check(CONFIG, gpu.zeros(4), 0).ok)
end)

t.test("the guard skips the write, and the device goes on working", function()
    local k, out = kernel(CHOSEN), gpu.zeros(4)
    local err = t.raises(function()
        k:launch(CONFIG, out, 1)
    end, "4 writes into the read-only `table`", "writes `table[0]`")
    t.equal({ err.kind, err.line, out:totable() }, { "out-of-bounds", 4, { 1, 2, 3, 4 } })
end)

t.test("the guard explains the trap that the compiler makes of a write that it can see", function()
    local warnings = t.warnings(function()
        t.raises(function()
            kernel("table[threadIdx.x] = 9;"):launch(CONFIG, gpu.zeros(4), 1)
        end, "constant memory", "ine 4")
    end)
    t.equal(warnings, "")
end)
