-- The marks along one line, such as the wrong elements or the wrong rows, as runs and in words.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local mask = require "gridsh.verify.mask"

local stripes = {}

---@class gridsh.Run
---@field from integer
---@field to integer the index after its last

---@class gridsh.Stripes
---@field extent integer
---@field count integer the marks
---@field number integer of runs
---@field runs gridsh.Run[] the first few
---@field last gridsh.Run
---@field period integer? if three runs or more repeat exactly, but for what the ends cut off

local MOST_LISTED, SMALLEST_TILE = 3, 8
local ORDINAL_ENDINGS = { "st", "nd", "rd" }

local function length(run)
    return run.to - run.from
end

local function period_of(line, marks)
    local first, second, last = line.runs[1], line.runs[2], line.last
    local period = second.to - first.to
    local function is_whole(run, is_at_an_end)
        return length(run) == length(second) or (is_at_an_end and length(run) < length(second))
    end
    local repeats = is_whole(first, first.from == 0)
        and is_whole(last, last.to == line.extent)
        and line.runs[3].from == second.from + period
        and mask.census(marks, period, first.from + period, last.to).count == 0
    return repeats and period or nil
end

---@param marks gridsh.Array a mask, taken in row-major order
---@return gridsh.Stripes? line nil if nothing is marked
function stripes.of(marks)
    local edges = mask.census(marks, 1)
    if edges.count == 0 then
        return nil
    end
    local line = { extent = marks.size, number = (edges.count + 1) // 2, runs = {} }
    local function run(number)
        local has_end = 2 * number <= edges.count
        local ends = edges:pick { 2 * number - 2, has_end and 2 * number - 1 or nil }
        return { from = ends[1], to = ends[2] or marks.size }
    end
    for number = 1, math.min(line.number, MOST_LISTED) do
        line.runs[number] = run(number)
    end
    line.last = line.runs[line.number] or run(line.number)
    line.count = line.number == 1 and length(line.last) or marks:sum()
    line.period = line.number >= 3 and period_of(line, marks) or nil
    return line
end

local function one_run(extent, from, to)
    local run = { from = from, to = to }
    return { extent = extent, count = to - from, number = 1, runs = { run }, last = run }
end

---@param line gridsh.Stripes
---@return gridsh.Stripes? gap the places that are not marked, if they make one run
function stripes.gap(line)
    local from = line.runs[1].from == 0 and line.runs[1].to or 0
    local to = line.last.to == line.extent and line.last.from or line.extent
    return to - from == line.extent - line.count and one_run(line.extent, from, to) or nil
end

---The one run from the first mark to the last.
---@param line gridsh.Stripes
---@return gridsh.Stripes
function stripes.span(line)
    return one_run(line.extent, line.runs[1].from, line.last.to)
end

---@param line gridsh.Stripes
---@return integer? leading the marks at the start; nil if there are marks that touch neither end
---@return integer? trailing
function stripes.at_ends(line)
    local leading = line.runs[1].from == 0 and length(line.runs[1]) or 0
    local trailing = line.last.to == line.extent and length(line.last) or 0
    -- Uneven runs that leave only a small gap are around a hole, and are no border.
    local is_hole = line.number == 2 and leading ~= trailing and 2 * line.count > line.extent
    if leading + trailing == line.count and not is_hole then
        return leading, trailing
    end
end

---@param line gridsh.Stripes
---@param block integer? the threads of a block along the line
---@return integer? period of the tiles, if the marks are all their seams and nothing else
function stripes.tile(line, block)
    local run, period = line.runs[2] or line.last, line.period
    if line.number == 1 and block and run.from + run.to == 2 * block then
        period = line.extent <= 2 * block and block or nil -- two blocks have only one seam
    end
    if not period or 2 * length(run) > period or (period < SMALLEST_TILE and period ~= block) then
        return nil
    end
    local touches_seam = run.from % period == 0 or run.from % period + length(run) >= period
    local has_all = line.runs[1].from <= period and line.extent - line.last.to <= period
    return touches_seam and has_all and period or nil
end

---@param line gridsh.Stripes
---@param block integer?
---@return integer? index of the block that the marks fill, and no more
function stripes.block(line, block)
    local run = line.last
    local fills = block
        and line.number == 1
        and run.from % block == 0
        and run.to == math.min(run.from + block, line.extent)
    return fills and run.from // block or nil
end

local function run_text(run)
    return length(run) == 1 and tostring(run.from) or ("%d to %d"):format(run.from, run.to - 1)
end

---@param line gridsh.Stripes
---@param noun string
---@return string? text such as "rows 2 to 3 and 7"; nil for many runs that do not repeat
function stripes.listed(line, noun)
    local runs = lists.map(line.runs, run_text)
    noun = line.count == 1 and noun or noun .. "s"
    if line.number <= MOST_LISTED then
        return ("%s %s"):format(noun, format.list(runs))
    end
    return line.period
        and ("%s %s, %s, ..., %s"):format(noun, runs[1], runs[2], run_text(line.last))
end

local function ordinal(number)
    local is_teen = number % 100 // 10 == 1
    return format.count(number) .. (not is_teen and ORDINAL_ENDINGS[number % 10] or "th")
end

local function several(count, noun)
    return count == 1 and noun or format.counted(count, noun)
end

local function of_blocks(line, noun, block)
    local index, listed = stripes.block(line, block), stripes.listed(line, noun)
    if index then
        local which = index == 0 and "the first block"
            or line.last.to == line.extent and "the last block"
            or "block " .. index
        return "block", ("%s, in blocks of %d: %s"):format(which, block, listed)
    elseif line.number == 1 and line.last.from == block and line.last.to == line.extent then
        return "block", ("all but the first block, in blocks of %d: %s"):format(block, listed)
    end
end

local function of_period(line, noun, block)
    local tile, run, listed = stripes.tile(line, block), line.runs[2], stripes.listed(line, noun)
    if tile then
        local relation = tile == block and ", the size of a block"
            or block and tile % block == 0 and (", the size of %d blocks"):format(tile // block)
            or ""
        return "seams", ("the seams of tiles of %d %ss%s: %s"):format(tile, noun, relation, listed)
    elseif not line.period or line.count < 3 * length(run) then -- fewer repeats may be chance
        return nil
    elseif length(run) == 1 then
        return "periodic", ("every %s %s: %s"):format(ordinal(line.period), noun, listed)
    end
    return "periodic", ("%d of every %d %ss: %s"):format(length(run), line.period, noun, listed)
end

local function of_ends(line, noun)
    local leading, trailing = stripes.at_ends(line)
    if not leading then
        return nil
    elseif leading > 0 and trailing > 0 then
        local text = "the first %s and the last %s"
        return "border", text:format(several(leading, noun), several(trailing, noun))
    end
    local span = run_text(line.last)
    local side, other = "first", "last"
    if leading == 0 then
        side, other = other, side
    end
    local text = 2 * line.count <= line.extent
            and ("the %s %s"):format(side, several(line.count, noun))
        or ("all but the %s %s"):format(other, several(line.extent - line.count, noun))
    return leading > 0 and "head" or "tail", ("%s (%s)"):format(text, span)
end

---@param line gridsh.Stripes with some places that are not marked
---@param noun string
---@param block integer? the threads of a block along the line
---@return string? id nil if the marks have no pattern
---@return string? text
function stripes.describe(line, noun, block)
    for _, describe in ipairs { of_blocks, of_period, of_ends } do
        local id, text = describe(line, noun, block)
        if id then
            return id, text
        end
    end
end

return stripes
