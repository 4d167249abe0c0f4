-- The plain kernels that several benchmarks run, each with its launch and its arguments.
local jobs = {}

local function job(name, side, inputs)
    return function()
        local arguments = { gpu.zeros { side, side } }
        for i = 1, inputs do
            arguments[i + 1] = gpu.randn { side, side }
        end
        table.insert(arguments, side)
        local kernel = gpu.kernel_file("tests/bench/plain.cu", { name = name })
        return kernel,
            gpu.dims({ side, side }, name == "product" and { 16, 16 } or { 32, 8 }),
            arguments
    end
end

jobs.relu = job("relu", 4096, 1)
jobs.stencil = job("stencil", 4096, 1)
jobs.product = job("product", 512, 2)

local BLOCK = 256

local function flat_job(name, n, results, inputs)
    return function()
        local arguments = { gpu.zeros(results) }
        for i = 1, inputs do
            arguments[i + 1] = gpu.full(n, i)
        end
        table.insert(arguments, n)
        local kernel = gpu.kernel_file("tests/bench/plain.cu", { name = name })
        return kernel, { grid = n // BLOCK, block = BLOCK }, arguments
    end
end

jobs.add = flat_job("add", 1 << 24, 1 << 24, 2)
jobs.tree_sum = flat_job("tree_sum", 1 << 22, (1 << 22) // BLOCK, 1)

---The kernels of an example, which has them in its first long string.
function jobs.example(name)
    local file <close> = assert(io.open("examples/" .. name .. ".lua"))
    return gpu.module(file:read("a"):match("%[%[(.-)\n%]%]"))
end

return jobs
