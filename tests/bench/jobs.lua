-- The plain kernels that several benchmarks run, each with its launch and its arguments.
local jobs = {}

local function job(name, side, inputs)
    return function()
        local arguments = { gpu.zeros { side, side } }
        for i = 1, inputs do
            arguments[i + 1] = gpu.randn { side, side }
        end
        table.insert(arguments, side)
        local kernel = gpu.kernel_file("bench/plain.cu", { name = name })
        return kernel,
            gpu.dims({ side, side }, name == "product" and { 16, 16 } or { 32, 8 }),
            arguments
    end
end

jobs.relu = job("relu", 4096, 1)
jobs.stencil = job("stencil", 4096, 1)
jobs.product = job("product", 512, 2)

---The kernels of an example, which has them in its first long string.
function jobs.example(name)
    local file <close> = assert(io.open("examples/" .. name .. ".lua"))
    return gpu.module(file:read("a"):match("%[%[(.-)\n%]%]"))
end

return jobs
