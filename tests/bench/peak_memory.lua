-- gridsh tests/bench/peak_memory.lua: prints the most bytes that a check takes, and the bytes of the
-- f32 array that it writes. A process of its own, since check keeps its workspace for the next call.
local native = require "gridsh.native"
local written = require "gridsh.array.written"

local relu = gpu.kernel_file("tests/bench/plain.cu", { name = "relu" })

local function peak(side)
    local out, input = gpu.empty { side, side }, gpu.zeros { side, side }
    written.record(out) -- any launch makes this, and it belongs to the array
    collectgarbage() -- what is freed during the check would hide what the check takes
    return native.peak_memory(function()
        local checked = relu:check(gpu.dims({ side, side }, { 32, 8 }), out, input, side)
        assert(checked.ok, checked)
    end)
end

local SIDE = 4096
peak(32) -- loads the code, whose memory does not depend on the array
print("bytes", peak(SIDE), SIDE * SIDE * 4)
