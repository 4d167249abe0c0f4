-- The device in use, and its memory.
local format = require "gridsh.util.format"
local library = require "gridsh.array.library"
local native = require "gridsh.native"

local device = {}

---@class gridsh.Device
---@field name string
---@field backend "cuda"|"cpu"
---@field index integer? of a GPU
---@field reason string? why `auto` took the emulator
---@field capability string
---@field multiprocessors integer cores, on the emulator
---@field memory integer bytes
---@field warp_size integer
---@field max_threads integer in a block
---@field max_resident_threads integer on one multiprocessor
---@field max_resident_blocks integer
---@field max_resident_registers integer
---@field max_resident_shared integer bytes
---@field reserved_shared integer bytes that the driver takes of those for each block
---@field watchdog number? the seconds that one kernel may run, if there is a limit
---@field l2_cache integer bytes
---@field max_block integer[]
---@field max_grid integer[]
---@field max_shared integer bytes for a block

local Device = { result_type = "device" }

function Device.__tostring(info)
    local units = format.counted(info.multiprocessors, info.backend == "cpu" and "core" or "SM")
    local watchdog = info.watchdog and (", watchdog of %g s"):format(info.watchdog) or ""
    return ("%s (%s, %s%s)"):format(info.name, units, format.bytes(info.memory), watchdog)
end

local Devices = {}

function Devices.__tostring(list)
    local lines = {}
    for i, info in ipairs(list) do
        lines[i] = ("%3s  %s"):format(info.index or "cpu", info)
    end
    return table.concat(lines, "\n")
end

local Memory = { result_type = "memory" }

function Memory.__tostring(memory)
    return ("%s in %s; %s of %s is free"):format(
        format.bytes(memory.used),
        format.counted(memory.arrays, "array"),
        format.bytes(memory.free),
        format.bytes(memory.total)
    )
end

---@return gridsh.Device
function device.current()
    return setmetatable(native.device(), Device)
end

---Opens the device, and describes it for the banner, with the reason if it is the emulator.
---@return string
function device.introduce()
    local info = setmetatable(native.device(true), Device)
    if info.backend == "cuda" then
        return tostring(info)
    end
    return ("the %s%s"):format(info, info.reason and ", because " .. info.reason or "")
end

---The GPUs, and last the emulator.
---@return gridsh.Device[]
function device.list()
    local list = native.devices()
    for _, info in ipairs(list) do
        setmetatable(info, Device)
    end
    return setmetatable(list, Devices)
end

---`used` counts the user's arrays alone; `free` is what the device has left.
---@return {free: integer, total: integer, used: integer, arrays: integer}
function device.memory()
    local free, total, used, arrays = native.memory()
    local scratch_bytes, scratch_arrays = library.scratch_memory()
    used, arrays = used - scratch_bytes, arrays - scratch_arrays
    return setmetatable({ free = free, total = total, used = used, arrays = arrays }, Memory)
end

return device
