-- Grading kernels and whole programs with no GPU. A file either defines
--     __global__ void relu(float *out, const float *in, int n)
-- or has a main, which reads a count and then that many numbers, and prints the relu of each.
-- usage: gridsh --device cpu examples/grade.lua examples/submissions/*.cu

-- A size that no block divides shows a missing guard.
local SIZES, BLOCK, SECONDS = { 1, 1000, 4096 }, 256, 5

local function fault_of_kernel(path)
    local kernel = gpu.kernel_file(path, { name = "relu" })
    for _, n in ipairs(SIZES) do
        local input = gpu.randn(n)
        local config = { block = BLOCK, over = n, timeout = SECONDS }
        config.expect = { out = gpu.relu(input) }
        local report = kernel:check(config, gpu.empty(n), input, n)
        if not report.ok then
            return report.findings[1]
        end
    end
end

local function fault_of_program(path)
    for _, n in ipairs(SIZES) do
        local input = gpu.randn(n)
        local text = n .. "\n" .. table.concat(input:totable(), " ")
        local result = gpu.run(path, { stdin = text, timeout = 4 * SECONDS })
        local printed = {}
        for word in result.output:gmatch("%S+") do
            table.insert(printed, tonumber(word) or 0 / 0)
        end
        if result.findings[1] then
            return result.findings[1]
        elseif result.status ~= 0 or #printed ~= n then
            local message = ("exit status %d, after %d of %d numbers"):format(
                result.status,
                #printed,
                n
            )
            return { kind = "output", message = message }
        elseif not gpu.allclose(gpu.array(printed), gpu.relu(input), { atol = 1e-4 }) then
            return { kind = "mismatch", message = ("wrong numbers for a count of %d"):format(n) }
        end
    end
end

local function first_fault(path)
    local file <close> = assert(io.open(path))
    local has_main = file:read("a"):find("%f[%w_]main%s*%(")
    return (has_main and fault_of_program or fault_of_kernel)(path)
end

-- An error has a kind, like a finding, so a script can tell a student's fault from its own.
for _, path in ipairs(arg) do
    local _, fault = pcall(first_fault, path)
    assert(fault == nil or (fault.kind and fault.kind ~= "device"), fault)
    print(("%-16s %s"):format(fault and fault.kind or "pass", path))
    if fault then
        print((("\n" .. fault.message):gsub("\n", "\n    "):sub(2)))
    end
end
