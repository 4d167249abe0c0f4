-- A teacher's script for the class in examples/class. Each student hands in
--     __global__ void relu(float *out, const float *in, int n)
-- usage: gridsh --grade examples/class --with examples/class_tests.lua

-- arg[1] is the submission, which may be a folder. Its sources follow.
local source = assert(arg[2], "run this through gridsh --grade, as the top of the file shows")
local relu = gpu.kernel_file(source, { name = "relu" })

-- A size that no block divides shows a missing guard.
for _, n in ipairs { 256, 1000 } do
    local input = gpu.randn(n)
    local config = { block = 256, over = n, timeout = 2, expect = { out = gpu.relu(input) } }
    local report = relu:check(config, gpu.empty(n), input, n)
    print(report)
    if not report.ok then
        break
    end
end
