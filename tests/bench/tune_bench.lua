-- How long k:tune takes, and how close it and the automatic choice come to the best block.
local jobs = require "jobs"
local native = require "gridsh.native"
local report = require "report"

if not report.has_gpu() then
    return
end

---Every block of whole warps whose x is a multiple of 4.
local function all_blocks()
    local blocks = {}
    for x = 4, 1024, 4 do
        for y = 1, 1024 // x do
            blocks[#blocks + 1] = x * y % 32 == 0 and { x, y } or nil
        end
    end
    return blocks
end

local function compare(kernel, config, best, arguments)
    local own = kernel:time(config, table.unpack(arguments)).median_ms
    local least = kernel:time(best, table.unpack(arguments)).median_ms
    return own / least, ("%.3f ms against %.3f ms with block %s"):format(own, least, best.block)
end

local stencil, _, stencil_arguments = jobs.stencil()
local started = native.clock()
local tuned = stencil:tune({}, table.unpack(stencil_arguments))
local tried = ("%d blocks; the best is %s"):format(#tuned.results, tuned.best.block)
report.at_most(3, "tune of a 4096 x 4096 stencil, seconds", native.clock() - started, tried)

local exhaustive = stencil:tune({ blocks = all_blocks() }, table.unpack(stencil_arguments))
local title = ("its winner over the best of %d"):format(#exhaustive.results)
report.at_most(1.03, title, compare(stencil, tuned.best, exhaustive.best, stencil_arguments))

local N = 4096
local out, a, v = gpu.zeros { N, N }, gpu.rand { N, N }, gpu.rand(N)
local image = gpu.julia { N, N }
for _, job in ipairs {
    { "julia", "julia", { gpu.zeros_like(image), N, N } },
    { "relu_break_even", "relu", { out, a, N * N } },
    { "add_rows", "by_element", { out, a, v, N } },
    { "poisson_stride", "sweep", { out, a, gpu.ones { N, N }, N, 0.1 } },
    { "render", "by_pixel", { out, N, N } },
    { "transpose", "naive", { out, a, N } },
    { "blur", "blur", { gpu.zeros_like(image), image, N, N, 3 } },
    { "heat", "step", { out, a, N } },
} do
    local example, name, arguments = table.unpack(job)
    local kernel = jobs.example(example)[name]
    local best = kernel:tune({}, table.unpack(arguments)).best
    report.at_most(1.15, example .. ", automatic over best", compare(kernel, {}, best, arguments))
end
