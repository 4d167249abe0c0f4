-- gridsh tests/bench/why_cost.lua KERNEL: prints the seconds and the KiB of host memory that `why` takes
-- on one element of a 4096 x 4096 launch, its text included, and how many inputs it finds.
local native = require "gridsh.native"

local SIDE = 4096

local function status_kib(field)
    local file <close> = assert(io.open("/proc/self/status"))
    return tonumber(file:read("a"):match(field .. ":%s*(%d+)"))
end

-- A define that no run has had keeps the kernel out of the cache, as one that was just edited is.
local options = { name = arg[1], defines = { UNCACHED = math.random(0) } }
local kernel = gpu.kernel_file("tests/bench/plain.cu", options)
local arguments = { gpu.zeros { SIDE, SIDE } }
for i = 2, #kernel.params - 1 do
    arguments[i] = gpu.rand { SIDE, SIDE }
end
table.insert(arguments, SIDE)
local config = { grid = { SIDE // 16, SIDE // 16 }, block = { 16, 16 } }
config.at = { [kernel.params[1].name] = { 3001, 1234 } }
gpu.sync()

local before, started = status_kib "VmRSS", native.clock()
local result = kernel:why(config, table.unpack(arguments))
assert(result.is_written and not result.is_cut and result.is_reproduced, tostring(result))
local seconds, inputs = native.clock() - started, 0
for _, indices in pairs(result.inputs) do
    inputs = inputs + #indices
end
print("cost", seconds, status_kib "VmHWM" - before, inputs)
