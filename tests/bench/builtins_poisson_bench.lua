-- gpu.poisson against CuPy's conjugate gradients, and against a sine transform by its FFT.
local peers = require "peers"
local report = require "report"

if not report.has_gpu() then
    return
end

local TOL = 1e-8

local function time_solving(f, out)
    return peers.time(function()
        local u, solution = gpu.poisson(f, { tol = TOL }, out)
        assert(solution.converged)
        if not out then
            u:free()
        end
    end)
end

---The time includes making and freeing u, and working out the residual.
local function measure(f)
    local u, solution = gpu.poisson(f, { tol = TOL })
    local milliseconds = time_solving(f)
    local detail = ("%.2f into a given array; residual %.1e"):format(
        time_solving(f, u),
        solution.residual
    )
    report.figure(("poisson, %s f64, in ms"):format(f.shape), milliseconds, detail)
    return milliseconds, u
end

local f <close> = gpu.rand({ 4095, 4095 }, "f64")
local results = peers.run({ "CuPy" }, "poisson", f)
local milliseconds, u = measure(f)
local digest = peers.digest(f:reshape(f.size), u)
local targets = { ["CuPy's cg"] = 1000, ["CuPy's FFT"] = 1 }
peers.compare(results.poisson, milliseconds, digest, TOL * digest, targets)

-- One more column takes the transform for any length, and twice as many leave shared memory.
measure(gpu.rand({ 4096, 4096 }, "f64"))
measure(gpu.rand({ 8191, 8191 }, "f64"))
