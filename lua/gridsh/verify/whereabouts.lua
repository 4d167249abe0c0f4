-- Words for where the wrong elements of an array lie, if they have a pattern.
-- Each rule proposes an area that holds them all. Its size then shows whether they fill it.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local mask = require "gridsh.verify.mask"
local shape = require "gridsh.util.shape"
local stripes = require "gridsh.verify.stripes"

local whereabouts = {}

---The marked indices of one axis.
---@class gridsh.MarkedAxis
---@field noun string
---@field block integer? the threads of a block along it
---@field line gridsh.Stripes

-- A wrong formula gives some right values by chance, most of all in small integers. So the wrong
-- elements may fill only this share of an area, if it and the rest are large enough to tell.
local NEARLY, SMALLEST_AREA, SMALLEST_REST = 0.8, 16, 8
local SMALLEST_TRIANGLE = 3
local NOUNS = { "column", "row", "plane", "batch item" }
local SIDES = { row = { "top", "bottom" }, column = { "left", "right" } }
local TRIANGLES = {
    above = "the upper triangle, without the diagonal",
    ["above on"] = "the upper triangle, with the diagonal",
    below = "the lower triangle, without the diagonal",
    ["on below"] = "the lower triangle, with the diagonal",
    on = "the diagonal",
    ["above below"] = "all but the diagonal",
}

local Survey = {}

function Survey:__close()
    for _, a in ipairs(self.owned) do
        a:free()
    end
end

local function own(survey, a)
    table.insert(survey.owned, a)
    return a
end

local function block_along(survey, launch_axis)
    local threads = survey.block and survey.block[launch_axis]
    return threads and threads > 1 and threads or nil
end

---A mask of the indices along `axis` at which at least `share` of the elements, and one, are wrong.
local function marked_along(survey, axis, share)
    local marks = survey.marks
    survey.totals[axis] = survey.totals[axis] or own(survey, mask.totals(marks, axis))
    local least = math.max(math.ceil(share * (marks.size // marks.shape[axis])), 1)
    return own(survey, mask.at_least(survey.totals[axis], least))
end

---@return gridsh.MarkedAxis[] axes those where some indices are marked, but not all
local function marked_axes(survey, share)
    local axes, columns = {}, shape.column_axis(survey.marks.shape)
    for axis = 1, #survey.marks.shape do
        local line, launch_axis = stripes.of(marked_along(survey, axis, share)), columns + 1 - axis
        if line and line.count < line.extent then
            local noun = NOUNS[launch_axis] or "channel"
            table.insert(
                axes,
                { noun = noun, line = line, block = block_along(survey, launch_axis) }
            )
        end
    end
    return axes
end

local function listed(axes, separator)
    local texts = {}
    for i, axis in ipairs(axes) do
        texts[i] = stripes.listed(axis.line, axis.noun)
        if not texts[i] then
            return nil
        end
    end
    return table.concat(texts, separator)
end

---@return any[]? sizes what `measure` gives for each axis, if it gives one for all
local function of_each(axes, measure)
    local sizes = {}
    for i, axis in ipairs(axes) do
        sizes[i] = measure(axis.line, axis.block)
        if not sizes[i] then
            return nil
        end
    end
    return sizes
end

local function is_rows_and_columns(axes)
    return #axes == 2 and axes[1].noun == "row" and axes[2].noun == "column"
end

---@param widths_of fun(line: gridsh.Stripes): integer?, integer?
local function border_text(axes, widths_of)
    local sides, widths, is_even = {}, {}, true
    for _, axis in ipairs(axes) do
        local ends = { widths_of(axis.line) }
        if not ends[1] then
            return nil
        end
        for i, width in ipairs(ends) do
            if width > 0 then
                table.insert(sides, SIDES[axis.noun][i])
                table.insert(widths, width)
                is_even = is_even and width == widths[1]
            end
        end
    end
    if is_even then
        local which = #sides < 4 and ", at the " .. format.list(sides) or ""
        return ("the border, %d wide%s"):format(widths[1], which)
    end
    return "the border, "
        .. format.list(lists.map(sides, function(side, i)
            return ("%d wide at the %s"):format(widths[i], side)
        end))
end

local function block_text(axes)
    return shape.format(lists.pluck(axes, "block"))
end

local function one_axis_text(axis)
    if axis.noun == "channel" then
        return "all of " .. stripes.listed(axis.line, axis.noun)
    end
    local _, text = stripes.describe(axis.line, axis.noun, axis.block)
    local few = listed({ axis }, "")
    return text or (few and ("all of " .. few))
end

local function narrow_ends(line)
    local leading, trailing = stripes.at_ends(line)
    if leading and 2 * math.max(leading, trailing) < line.extent then
        return leading, trailing
    end
end

local function union_text(axes)
    local few = listed(axes, ", and all of ")
    if #axes == 1 or not few then
        return few and one_axis_text(axes[1])
    end
    local is_after_first = of_each(axes, function(line, block)
        return line.number == 1 and line.last.from == block and line.last.to == line.extent
    end)
    local tiles = is_rows_and_columns(axes) and of_each(axes, stripes.tile)
    if is_after_first then
        return ("all but the first block of %s"):format(block_text(axes))
    elseif tiles then
        local is_block = tiles[1] == axes[1].block and tiles[2] == axes[2].block
        local relation = is_block and ", the size of a block" or ""
        local text = "the seams of tiles of %s%s: %s"
        return text:format(shape.format(tiles), relation, listed(axes, ", and "))
    end
    local gaps = of_each(axes, stripes.gap)
    local border = is_rows_and_columns(axes) and border_text(axes, narrow_ends)
    if gaps and not border then
        for i, axis in ipairs(axes) do
            gaps[i] = stripes.listed(gaps[i], axis.noun)
        end
        return "all but " .. table.concat(gaps, " of ")
    end
    return border or ("all of " .. few)
end

local function union_area(survey, axes)
    local rest = survey.marks.size
    for _, axis in ipairs(axes) do
        rest = rest // axis.line.extent * (axis.line.extent - axis.line.count)
    end
    return union_text(axes), survey.marks.size - rest
end

---Whole rows, columns, planes or channels.
local function whole_lines(survey)
    local axes = marked_axes(survey, 1)
    local text, size = union_area(survey, axes)
    return size == survey.count and text or nil, size
end

local function parts_of(survey)
    local columns = shape.column_axis(survey.marks.shape)
    survey.parts = survey.parts
        or {
            mask.parts(
                survey.marks,
                marked_along(survey, columns - 1, NEARLY),
                marked_along(survey, columns, NEARLY)
            ),
        }
    return table.unpack(survey.parts)
end

local function nearly_whole_lines(survey)
    local axes = lists.filter(marked_axes(survey, NEARLY), function(axis)
        return SIDES[axis.noun]
    end)
    if axes[1] and select(3, parts_of(survey)) == 0 then
        return union_area(survey, axes)
    end
end

local function around_one_run(line)
    if line.number == 1 then
        return line.last.from, line.extent - line.last.to
    end
end

local function crossing_text(axes)
    local few = listed(axes, " of ")
    if #axes == 1 or not few then
        return few and one_axis_text(axes[1])
    end
    local blocks = of_each(axes, stripes.block)
    if blocks then
        local is_last = of_each(axes, function(line)
            return line.last.to == line.extent
        end)
        local which = math.max(table.unpack(blocks)) == 0 and "the first"
            or is_last and "the last"
            or "one"
        return ("%s block of %s: %s"):format(which, block_text(axes), few)
    end
    local is_interior = is_rows_and_columns(axes)
        and of_each(axes, function(line)
            local before, after = around_one_run(line)
            return before and before > 0 and before == after and line.count > before + after
        end)
    return is_interior and "all but " .. border_text(axes, around_one_run) or few
end

---The elements at which some rows cross some columns, as in a box.
local function crossing(survey)
    local axes, size = marked_axes(survey, 0), survey.marks.size
    for _, axis in ipairs(axes) do
        size = size // axis.line.extent * axis.line.count
    end
    -- A few stray elements beside a box would otherwise pass for nearly filling a larger crossing.
    local is_regular = of_each(axes, function(line)
        return line.number == 1 or line.period
    end)
    return axes[1] and (is_regular or size == survey.count) and crossing_text(axes) or nil, size
end

local function triangle(survey)
    local columns, rows = table.unpack(shape.xyz(survey.marks.shape))
    local side = math.min(rows, columns)
    if side < SMALLEST_TRIANGLE then
        return nil
    end
    local above, on = parts_of(survey)
    local counts = { above = above, on = on, below = survey.count - above - on }
    local sizes = { above = side * columns - side * (side + 1) // 2, on = side }
    sizes.below = rows * columns - sizes.above - side
    local parts, size = {}, 0
    for _, part in ipairs { "above", "on", "below" } do
        if counts[part] > 0 then
            table.insert(parts, part)
            size = size + sizes[part] * (survey.marks.size // (rows * columns))
        end
    end
    return TRIANGLES[table.concat(parts, " ")], size
end

---A block of one dimension takes elements in the order that they have in memory.
local function describe_in_order(survey, line)
    local is_one_dimension = not block_along(survey, 2) and not block_along(survey, 3)
    local block = is_one_dimension and block_along(survey, 1) or nil
    local id, text = stripes.describe(line, "element", block)
    if id == "border" and not survey.is_flat then
        return nil
    elseif not id and line.number == 1 then
        text = "all of " .. stripes.listed(line, "element")
    end
    return text and text .. (survey.is_flat and "" or ", counted row by row"), line.count, id
end

local function elements_of(survey)
    survey.elements = survey.elements or stripes.of(survey.marks)
    return survey.elements
end

local function in_order(survey)
    return describe_in_order(survey, elements_of(survey))
end

local function blocks_in_order(survey)
    if survey.block then
        local text, size, id = in_order(survey)
        return id == "block" and text or nil, size
    end
end

local function span_in_order(survey)
    local span = stripes.span(elements_of(survey))
    if span.count < span.extent then
        return describe_in_order(survey, span)
    end
end

local FLAT_RULES = { in_order, span_in_order }
local RULES = {
    blocks_in_order,
    whole_lines,
    crossing,
    triangle,
    in_order,
    nearly_whole_lines,
    span_in_order,
}

---@param marks gridsh.Array from mask.of
---@param count integer the elements that it marks
---@param block integer[]? x, y and z of the launch that wrote the array
---@return string? words nil if there is no pattern
function whereabouts.describe(marks, count, block)
    if count < 2 then
        return nil
    elseif count == marks.size then
        return "every element"
    end
    local survey <close> = setmetatable(
        { marks = marks, count = count, block = block, totals = {}, owned = {} },
        Survey
    )
    survey.is_flat = lists.contains(marks.shape, marks.size)
    local nearest, nearest_size = nil, marks.size - SMALLEST_REST + 1
    for _, rule in ipairs(survey.is_flat and FLAT_RULES or RULES) do
        local text, size = rule(survey)
        if text and size == count then
            return text
        elseif
            text
            and size < nearest_size
            and size >= SMALLEST_AREA
            and count >= NEARLY * size
        then
            nearest, nearest_size = text, assert(size)
        end
    end
    return nearest
        and ("%s, except for %s right"):format(
            nearest,
            format.counted(nearest_size - count, "element that is", "elements that are")
        )
end

return whereabouts
