-- Grading kernels with no GPU. Each file has to define
--     __global__ void relu(float *out, const float *in, int n)
-- usage: gridsh --device cpu examples/grade.lua examples/submissions/*.cu

-- A size that no block divides shows a missing guard.
local SIZES, BLOCK, SECONDS = { 1, 1000, 4096 }, 256, 5

local function first_fault(path)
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

-- An error has a kind, like a finding, so a script can tell a student's fault from its own.
for _, path in ipairs(arg) do
    local _, fault = pcall(first_fault, path)
    assert(fault == nil or (fault.kind and fault.kind ~= "device"), fault)
    print(("%-16s %s"):format(fault and fault.kind or "pass", path))
    if fault then
        print((("\n" .. fault.message):gsub("\n", "\n    "):sub(2)))
    end
end
