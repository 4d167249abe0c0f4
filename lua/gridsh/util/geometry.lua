-- The grid, block and shared memory of a launch, as users write them and as they print.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"

local geometry = {}

---@class gridsh.Geometry
---@field grid integer[] x, y and z
---@field block integer[]
---@field shared integer? bytes, if any

geometry.AXES = { "x", "y", "z" }
geometry.AXIS_NUMBERS = { x = 1, y = 2, z = 3 }

---The same on every GPU: the threads in a warp, the bytes in a sector of global memory, and the
---most blocks along y or z.
geometry.WARP, geometry.SECTOR_BYTES, geometry.MAX_GRID_YZ = 32, 32, 65535
---The most registers that a thread can have.
geometry.THREAD_REGISTERS = 255

---@param sizes integer[]
---@return string "(16, 16)"; trailing ones are left out
function geometry.format_dim3(sizes)
    local count = sizes[3] ~= 1 and 3 or sizes[2] ~= 1 and 2 or 1
    return "(" .. table.concat(sizes, ", ", 1, count) .. ")"
end

local Dim3 = { __tostring = geometry.format_dim3 }
geometry.Dim3 = Dim3

function Dim3.__index(sizes, key)
    return rawget(sizes, geometry.AXIS_NUMBERS[key] or 0)
end

local function check_size(size, what)
    if math.type(size) == "float" and size ~= math.floor(size) then
        errors.refuse(
            "%s is %s, not a whole number. Lua's / gives a float; "
                .. "(n + block - 1) // block rounds up",
            what,
            size
        )
    end
    size = expect.integer(size, what)
    if size < 0 then
        errors.raise("bad-launch", "%s is %d, and must be at least 1", what, size)
    end
    return size
end

---@param value any a number, {x, y, z} or {x = , y = , z = }; what is left out is 1
---@param what string "grid" or "block"
---@return integer[]
function geometry.dim3(value, what)
    if type(value) == "number" then
        value = { value }
    elseif type(value) ~= "table" or next(value) == nil then
        expect.refuse(value, what, "a number or a table such as {16, 16}")
    end
    local sizes = { 1, 1, 1 }
    for key, size in pairs(value) do
        local axis = geometry.AXIS_NUMBERS[key] or key
        if not geometry.AXES[axis] then
            errors.refuse(
                "%s has x, y and z at most, and no %s",
                what,
                type(key) == "number" and "item " .. key or ("'%s'"):format(key)
            )
        end
        sizes[axis] = check_size(size, what .. "." .. geometry.AXES[axis])
    end
    return setmetatable(sizes, Dim3)
end

---@param sizes integer[]
---@return integer
function geometry.volume(sizes)
    return sizes[1] * sizes[2] * sizes[3]
end

---The threads of a block, rounded up to whole warps.
---@param block integer[]
---@return integer
function geometry.lanes(block)
    return integers.divide_up(geometry.volume(block), geometry.WARP) * geometry.WARP
end

local function as_dim3(sizes)
    return sizes[2] == 1 and sizes[3] == 1 and sizes[1] or "dim3" .. geometry.format_dim3(sizes)
end

---@param name string the kernel's
---@param launch gridsh.Geometry
---@return string "scale<<<dim3(6, 6), dim3(16, 16)>>>"
function geometry.as_cuda(name, launch)
    local parts = { as_dim3(launch.grid), as_dim3(launch.block), launch.shared }
    return ("%s<<<%s>>>"):format(name, table.concat(parts, ", "))
end

local function describe(launch)
    local text = ("grid %s, block %s"):format(launch.grid, launch.block)
    if launch.shared then
        text = ("%s, %s shared"):format(text, format.bytes(launch.shared))
    end
    if launch.idle then
        text = ("%s: %s, %s idle"):format(
            text,
            format.counted(launch.threads, "thread"),
            format.count(launch.idle)
        )
    end
    return text
end

---`threads` and `idle` are in the metatable, so that the result can be passed as a configuration.
---@param grid integer[]
---@param block integer[]
---@param shared integer?
---@param covered integer? how many elements it was chosen to cover
---@return gridsh.Geometry
function geometry.new(grid, block, shared, covered)
    local threads = geometry.volume(grid) * geometry.volume(block)
    local figures =
        { threads = threads, idle = covered and threads >= covered and threads - covered or nil }
    local launch = { grid = setmetatable(grid, Dim3), block = setmetatable(block, Dim3) }
    launch.shared = shared ~= 0 and shared or nil
    return setmetatable(launch, { has_figures = true, __index = figures, __tostring = describe })
end

return geometry
