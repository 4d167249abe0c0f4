-- An array as text: its shape, its type and its corners. Only what is shown is fetched.
local dtype = require "gridsh.dtype"
local library = require "gridsh.library"
local native = require "gridsh.native"
local shape = require "gridsh.shape"

local GAP = "..."

---The indices to show along an axis: all of a short one, or `edge` at each end with GAP between.
local function shown(extent, edge)
    local indices = {}
    local is_short = extent <= 2 * edge + 2
    for index = 0, is_short and extent - 1 or edge - 1 do
        table.insert(indices, index)
    end
    if not is_short then
        table.insert(indices, GAP)
        for index = extent - edge, extent - 1 do
            table.insert(indices, index)
        end
    end
    return indices
end

local function element_text(a, index)
    local value, exact = native.decode(a.dtype, native.read(a, index))
    if not dtype.is_float(a.dtype) or value ~= value then
        return exact
    end
    local short = ("%.6g"):format(value)
    return #exact <= #short and exact or short
end

local function cell_text(a, cell)
    if not shape.is_image(a.shape) then
        return element_text(a, cell)
    end
    local channels = {}
    for channel = 1, a.channels do
        channels[channel] = element_text(a, cell * a.channels + channel - 1)
    end
    return "(" .. table.concat(channels, " ") .. ")"
end

local function label(index)
    return index == GAP and GAP or ("[%d]"):format(index)
end

local function append_aligned(lines, table_of_cells)
    local widths = {}
    for _, cells in ipairs(table_of_cells) do
        for column, cell in ipairs(cells) do
            widths[column] = math.max(widths[column] or 0, #cell)
        end
    end
    for _, cells in ipairs(table_of_cells) do
        for column, cell in ipairs(cells) do
            cells[column] = (" "):rep(widths[column] - #cell) .. cell
        end
        table.insert(lines, table.concat(cells, "  "))
    end
end

local function append_plane(lines, a, plane)
    local columns = shown(a.width, shape.is_image(a.shape) and 2 or 3)
    local header = { "" }
    for i, column in ipairs(columns) do
        header[i + 1] = label(column)
    end
    local cells = { header }
    for _, row in ipairs(shown(a.height, 3)) do
        local line = { #a.shape > 1 and label(row) or "" }
        for i, column in ipairs(columns) do
            local is_gap = row == GAP or column == GAP
            line[i + 1] = is_gap and GAP
                or cell_text(a, (plane * a.height + row) * a.width + column)
        end
        table.insert(cells, line)
    end
    append_aligned(lines, cells)
end

local function plane_title(extents, plane)
    if #extents == 4 then
        return ("plane [%d][%d]"):format(plane // extents[2], plane % extents[2])
    end
    return ("plane [%d]"):format(plane)
end

function native.array_metatable.__tostring(a)
    if not select(2, native.is_array(a)) then
        return shape.describe(a) .. " (freed)"
    end
    local extents = a.shape
    local lines = {
        shape.describe(a) .. (library.is_padded(a) and (", pitch %d bytes"):format(a.pitch) or ""),
    }
    local has_planes = #extents > 2 and not shape.is_image(extents)
    for _, plane in ipairs(shown(shape.xyz(extents)[3], 1)) do
        if plane == GAP then
            table.insert(lines, GAP)
        else
            lines[#lines + 1] = has_planes and plane_title(extents, plane) or nil
            append_plane(lines, a, plane)
        end
    end
    return table.concat(lines, "\n")
end
