-- A grid that is rounded down, over a buffer that already has values. Nothing is then unwritten, so
-- the check has no finding, yet the last elements keep what they had.
local buffers = require "gridsh.program.buffers"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"

local short_grids = {}

---@class (partial) gridsh.Buffer
---@field short_grid {launch: gridsh.ProgramLaunch, left: integer, enough: gridsh.Geometry}?

---One more block along each axis whose blocks are an argument divided by their threads, rounded down.
---@return gridsh.Geometry?
local function rounded_up(record)
    local grid = {}
    for axis, threads in ipairs(record.block) do
        local is_rounded = lists.any(record.arguments, function(size)
            return math.type(size) == "integer"
                and size // threads == record.grid[axis]
                and size % threads > 0
        end)
        grid[axis] = record.grid[axis] + (is_rounded and 1 or 0)
    end
    return geometry.volume(grid) > geometry.volume(record.grid)
            and geometry.new(grid, { table.unpack(record.block) }, record.shared)
        or nil
end

---For a launch whose check found nothing. The larger grid is tried, and has to write every element.
---@param record gridsh.ProgramLaunch
function short_grids.examine(record)
    local enough = rounded_up(record)
    if not enough then
        return
    end
    local suggestions = require "gridsh.check.suggestions"
    local larger = suggestions.try(record.plan, { geometry = enough })
    local given = larger and not larger.findings[1] and suggestions.try(record.plan, {})
    for slot, left in pairs(given and given.untouched or {}) do
        local buffer = record.buffers[slot]
        if buffer and left > 0 and larger and larger.untouched[slot] == 0 then
            buffer.short_grid = { launch = record, left = left, enough = enough }
        end
    end
end

---Another launch may be there to do the rest.
---@param buffer gridsh.Buffer
---@param record gridsh.ProgramLaunch that may write it
function short_grids.note_write(buffer, record)
    local short = buffer.short_grid and buffer.short_grid.launch
    if
        short
        and (
            short.site ~= record.site
            or geometry.volume(short.grid) ~= geometry.volume(record.grid)
        )
    then
        buffer.short_grid = nil
    end
end

---@param run gridsh.ProgramRun
function short_grids.find(run)
    for _, buffer in ipairs(run.buffers) do
        local short = buffer.short_grid
        if short then
            local record, name = short.launch, buffers.name(buffer)
            local cause = "a division of integers rounds down, so the grid lacks its last block."
            mistakes.add(run, {
                kind = "unwritten",
                site = record.site,
                buffer = name,
                count = short.left,
                headline = ("%s leaves %s of %s as before"):format(
                    geometry.as_cuda(record.name, record.plan.geometry),
                    format.counted(short.left, "element"),
                    name
                ),
                reasons = { mistakes.reason(nil, cause) },
                cure = ("round up, as in (n + threads - 1) / threads. %s writes every element."):format(
                    geometry.as_cuda(record.name, short.enough)
                ),
            }, record.name)
        end
    end
end

return short_grids
