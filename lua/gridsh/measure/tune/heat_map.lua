-- How each block's x and y compare with the best, as a table of shaded ratios.
local colour = require "gridsh.util.colour"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"

local heat_map = {}

local CELL, WORST_SHADE, DARK_TEXT_BELOW = "%6s", 2, 1.35

local function cell(ratio)
    if not ratio then
        return CELL:format(ratio == false and "x" or "") .. " "
    end
    local text, mode =
        CELL:format((ratio < 9.995 and "%.2f" or "%.0f"):format(ratio)) .. " ", colour.mode()
    if mode == "text" then
        return text
    end
    local shade = native.map_color("viridis", -WORST_SHADE, -1, -math.min(ratio, WORST_SHADE))
    local ink = ratio < DARK_TEXT_BELOW and 0x000000 or 0xffffff
    return colour.background(shade, mode) .. colour.foreground(ink, mode) .. text .. colour.RESET
end

---Each cell has the best of the results with that x and y.
---@param results gridsh.TuneResult[] best first
---@return string[] lines none if only one block was tried
function heat_map.draw(results)
    local ratios, columns, cells, has_rejects = {}, {}, 0, false
    for _, result in ipairs(results) do
        local x, y = table.unpack(result.block or {})
        if x and (ratios[y] or {})[x] == nil then
            ratios[y], columns[x], cells = ratios[y] or {}, true, cells + 1
            ratios[y][x] = result.ratio or false
            has_rejects = has_rejects or not result.ratio
        end
    end
    if cells < 2 then
        return {}
    end

    local header = { " y \\ x" }
    for _, x in ipairs(lists.sorted_keys(columns)) do
        table.insert(header, CELL:format(x) .. " ")
    end
    local title = "against the best, by block" .. (has_rejects and "; x is rejected:" or ":")
    local lines = { title, (table.concat(header):gsub(" +$", "")) }
    for _, y in ipairs(lists.sorted_keys(ratios)) do
        local row = { ("%5d "):format(y) }
        for _, x in ipairs(lists.sorted_keys(columns)) do
            table.insert(row, cell(ratios[y][x]))
        end
        table.insert(lines, (table.concat(row):gsub(" +$", "")))
    end
    return lines
end

return heat_map
