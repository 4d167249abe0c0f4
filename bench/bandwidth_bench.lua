-- The memory-bound built-ins, as a share of the bandwidth of a device-to-device copy.
local report = require "report"

if not report.has_gpu() then
    return
end

local SIDE = 16384
local a, f = gpu.randn { SIDE, SIDE }, gpu.randn { SIDE, SIDE }
local vector, out = gpu.randn(SIDE), gpu.zeros { SIDE, SIDE }

---Bytes a second, for work that moves `arrays` arrays.
local function bandwidth(arrays, work, ...)
    local arguments = { ... }
    local milliseconds = gpu.time(function()
        work(table.unpack(arguments))
    end).median_ms
    local rate = arrays * a.bytes / (milliseconds / 1000)
    return rate, ("%.3f ms, %.0f GB/s"):format(milliseconds, rate / 1e9)
end

local copy, copy_detail = bandwidth(2, out.set, out, {}, {}, a)
report.figure("copy, 16384 x 16384 f32", 1, copy_detail)

local Y, X = SIDE - 2, 5
local neighbours = a:get(Y - 1, X) + a:get(Y + 1, X) + a:get(Y, X - 1) + a:get(Y, X + 1)
local jobs = {
    { "relu", 2, math.max(a:get(Y, X), 0), 0.85, { a, out } },
    { "add_rows", 2, a:get(Y, X) + vector:get(X), 0.85, { a, vector, out } },
    { "transpose", 2, a:get(X, Y), 0.85, { a, out } },
    { "jacobi", 3, (neighbours + f:get(Y, X)) / 4, 0.85, { a, f, 1, out } },
}
for _, job in ipairs(jobs) do
    local name, arrays, expected, target, arguments = table.unpack(job)
    out:fill(0 / 0)
    local rate, detail = bandwidth(arrays, gpu[name], table.unpack(arguments))
    assert(math.abs(out:get(Y, X) - expected) < 1e-5, name .. " gave a wrong result")
    report.at_least(target, name .. ", share of the copy's bandwidth", rate / copy, detail)
end
