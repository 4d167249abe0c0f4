-- Which elements of an input were used, in words and as a picture.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local words = require "gridsh.util.words"

local usage = {}

local PICTURE_ROWS, MOST_RUNS = 8, 4
local LEGEND = {
    [0] = { label = "not used", rgb = { 70, 70, 80 }, char = "." },
    [1] = { label = "used", rgb = { 255, 210, 60 }, char = "#" },
}

local function runs_of(numbers)
    local runs = {}
    for i, number in ipairs(numbers) do
        if numbers[i - 1] ~= number - 1 then
            table.insert(runs, { number, number })
        end
        runs[#runs][2] = number
    end
    return runs
end

---@param numbers integer[] sorted
---@return string? text such as "3 to 7 and 9"; nil if they follow no simple pattern
function usage.numbers_text(numbers)
    local runs, step = runs_of(numbers), numbers[2] and numbers[2] - numbers[1]
    if #runs <= MOST_RUNS then
        local texts = {}
        for _, run in ipairs(runs) do
            table.insert(
                texts,
                run[2] > run[1] + 1 and run[1] .. " to " .. run[2] or tostring(run[1])
            )
            texts[#texts + 1] = run[2] == run[1] + 1 and tostring(run[2]) or nil
        end
        return format.list(texts)
    end
    for i = 3, #numbers do
        if numbers[i] - numbers[i - 1] ~= step then
            return nil
        end
    end
    return ("%d to %d in steps of %d"):format(numbers[1], numbers[#numbers], step)
end

local function along_each_axis(extents, indices)
    local is_used = lists.map(extents, function()
        return {}
    end)
    for _, index in ipairs(indices) do
        for axis, position in ipairs(words.indices(extents, index)) do
            is_used[axis][position] = true
        end
    end
    return lists.map(is_used, lists.sorted_keys)
end

local function with_detail(text, noun, positions, extent)
    local detail = #positions < extent and usage.numbers_text(positions)
    return detail and ("%s (%s%s)"):format(text, noun, detail) or text
end

local function share(count, size)
    return count == size and "all " .. format.counted(size, "element")
        or ("%s of the %s"):format(format.count(count), format.counted(size, "element"))
end

---@param name string
---@param extents integer[]
---@param indices integer[] flat and sorted
---@return string text such as "32 of the 40 elements in row 0 of `a` (columns 0 to 31)"
function usage.text(name, extents, indices)
    local size = shape.size(extents)
    if #indices <= 3 then
        return format.list(lists.map(indices, function(index)
            return name .. words.position(words.indices(extents, index))
        end))
    end
    local whole = ("%s of `%s`"):format(share(#indices, size), name)
    if #extents ~= 2 or #indices == size then
        return #extents == 1 and with_detail(whole, "", indices, size) or whole
    end
    local rows, columns = table.unpack(along_each_axis(extents, indices))
    if not rows[2] then
        local text = ("%s in row %d of `%s`"):format(share(#indices, extents[2]), rows[1], name)
        return with_detail(text, "columns ", columns, extents[2])
    elseif not columns[2] then
        local text = ("%s in column %d of `%s`"):format(
            share(#indices, extents[1]),
            columns[1],
            name
        )
        return with_detail(text, "rows ", rows, extents[1])
    end
    local in_rows, in_columns = usage.numbers_text(rows), usage.numbers_text(columns)
    local relation = #rows * #columns == #indices and "" or "within "
    return in_rows
            and in_columns
            and ("%s (%srows %s, columns %s)"):format(whole, relation, in_rows, in_columns)
        or whole
end

---@param extents integer[]
---@param indices integer[] flat, each once
---@return string
function usage.picture(extents, indices)
    local library = require "gridsh.array.library"
    local mask <close> = native.allocate(extents, "u8")
    local listed <close> = require("gridsh.array.make").array(indices, "i64")
    native.fill_bytes(mask, 0)
    library.run("support/mark", "mark_listed", library.cover(#indices, 1), mask, listed, #indices)
    return require("gridsh.view.picture").categories(
        mask,
        LEGEND,
        { rows = #extents > 1 and PICTURE_ROWS or 1, counts = { mask.size - #indices, #indices } }
    )
end

return usage
