-- What a program leaves behind to be looked at: its buffers as arrays, by name and in their shapes.
local binding = require "gridsh.program.binding"
local contents = require "gridsh.program.contents"
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local written = require "gridsh.array.written"

local arrays = {}

local function names_width(name)
    name = name:lower()
    return name:find("width") or name:find("col") or name:find("^n?_?[wx]$")
end

---The rows and columns of a flat buffer that a launch with two dimensions used. They are two of the
---launch's integer arguments, or else its extents, whose product is the size. Of two that fit the
---launch alike, a width by name comes first.
---@return integer[]?
local function infer_shape(size, record)
    local across, down = record.grid[1] * record.block[1], record.grid[2] * record.block[2]
    if down == 1 or record.grid[3] * record.block[3] > 1 then
        return nil
    end
    local numbers = {}
    for i, value in ipairs(record.arguments or {}) do
        if math.type(value) == "integer" and value > 1 then
            table.insert(
                numbers,
                names_width(record.kernel.params[i].name) and 1 or #numbers + 1,
                value
            )
        end
    end
    local root = math.tointeger(math.sqrt(size))
    local best, least = nil, math.huge
    for _, candidates in ipairs { numbers, { across, down }, { root } } do
        for _, width in ipairs(best and {} or candidates) do
            local misfit = math.min(
                math.abs(across - width) // record.block[1],
                math.abs(down - size // width) // record.block[2]
            )
            misfit = misfit + ((width > across or size // width > down) and 0.5 or 0)
            if
                size % width == 0
                and lists.contains(candidates, size // width)
                and misfit < least
            then
                best, least = { size // width, width }, misfit
            end
        end
    end
    return best
end

local function reshape(buffer)
    local a = buffer.array
    local extents = buffer.launch and not buffer.pitch and infer_shape(a.size, buffer.launch)
    if extents then
        local map = written.record(a)
        native.reinterpret(a, extents, a.dtype)
        if map then
            native.reinterpret(map, extents, "u8")
        end
    end
end

---`state.cells[2]` becomes `state_cells_2`.
local function lua_name(buffer)
    return buffer.name and buffer.name:gsub("[^%w_]+", "_"):gsub("_$", "")
        or "buffer" .. buffer.number
end

---Where several buffers went by one name, the latest has it.
---@param run gridsh.ProgramRun
---@return table<string, gridsh.Array>
function arrays.by_name(run)
    local latest, named = {}, {}
    for _, buffer in ipairs(run.buffers) do
        local name = lua_name(buffer)
        local is_wanted = buffer.array
            and buffer.kind ~= "symbol"
            and (buffer.name or buffer.site.is_direct or buffer.launch)
        if is_wanted and buffer.number > (latest[name] or { number = 0 }).number then
            latest[name] = buffer
        end
    end
    for name, buffer in pairs(latest) do
        contents.settle(buffer)
        reshape(buffer)
        named[name] = buffer.array
    end
    return named
end

---The launches as plain data. The arguments of one that ran with no plan are bound only now.
---@param run gridsh.ProgramRun
---@return table[]
function arrays.launches(run)
    for _, known in pairs(run.kernels) do
        if known.latest and not known.latest.arguments then
            errors.attempt({ interrupted = true }, binding.plan, run, known.latest, known.layout)
        end
    end
    return lists.map(run.launches, function(record)
        local launch = {}
        for key in ("kernel name grid block shared file line arguments"):gmatch("%S+") do
            launch[key] = record[key]
        end
        return launch
    end)
end

return arrays
