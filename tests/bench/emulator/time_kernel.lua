-- gridsh time_kernel.lua KERNEL N raw|guarded|checked: its least time, in milliseconds.
-- A process of its own, since the emulator counts its cores when it starts.
local name, n, mode = arg[1], math.tointeger(arg[2]), arg[3]
local clock = require("gridsh.native").clock

local ROUNDS = mode == "checked" and 2 or 5

local function signed(shape)
    return gpu.rand(shape, "f32", { low = -0.5, high = 0.5 })
end

local launches = {}

function launches.julia()
    return { grid = { n // 16, n // 16 }, block = { 16, 16 } }, gpu.zeros({ n, n }, "i32"), n, n
end

function launches.relu()
    return { grid = n // 256, block = 256 }, gpu.zeros(n), signed(n), n
end

function launches.matmul()
    local config = { grid = { n // 16, n // 16 }, block = { 16, 16 } }
    return config, gpu.zeros { n, n }, signed { n, n }, signed { n, n }, n
end

local kernel = name == "matmul" and gpu.kernel_file("tests/bench/plain.cu", { name = "product" })
    or gpu.kernel_file("tests/bench/emulator/kernels.cu", { name = name })
local launch = { launches[name]() }
launch[1].raw = mode == "raw" or nil
local run = mode == "checked" and kernel.check or kernel.launch

local least = math.huge
for _ = 1, ROUNDS do
    local started = clock()
    run(kernel, table.unpack(launch))
    least = math.min(least, clock() - started)
end
print(least * 1e3)
