-- A series as lines and marks inside the frame of a plot, whose sides run from 0 to 1.
local strokes = {}

---@alias gridsh.Point [number, number]

---@class gridsh.Strokes
---@field paths gridsh.Point[][] each of two points or more
---@field marks {[1]: number, [2]: number, index: integer}[] with the point's index in its series

local MOST_MARKED, EDGE, FAR = 40, 1e-9, 1e9

local function is_inside(point)
    return math.abs(point[1] - 0.5) <= 0.5 + EDGE and math.abs(point[2] - 0.5) <= 0.5 + EDGE
end

local function between(from, to, share)
    return { from[1] + share * (to[1] - from[1]), from[2] + share * (to[2] - from[2]) }
end

---The part of a segment that is inside the frame. An end that is inside is returned itself.
---@return gridsh.Point?, gridsh.Point?
local function clip(from, to)
    if is_inside(from) and is_inside(to) then
        return from, to
    end
    local enters, leaves = 0.0, 1.0
    for side = 1, 2 do
        local run = to[side] - from[side]
        if run ~= 0 then
            local at_low, at_high = -from[side] / run, (1 - from[side]) / run
            enters = math.max(enters, math.min(at_low, at_high))
            leaves = math.min(leaves, math.max(at_low, at_high))
        elseif from[side] < 0 or from[side] > 1 then
            return nil
        end
    end
    if enters > leaves then
        return nil
    end
    return is_inside(from) and from or between(from, to, enters),
        is_inside(to) and to or between(from, to, leaves)
end

---Of each run of points within one column, keeps the first, the last, the lowest and the highest,
---which draw the same picture as the whole run.
local function thinned(path, columns)
    local kept, first = {}, 1
    while path[first] do
        local column, last, lowest, highest = path[first][1] * columns // 1, first, first, first
        while path[last + 1] and path[last + 1][1] * columns // 1 == column do
            last = last + 1
            lowest = path[last][2] < path[lowest][2] and last or lowest
            highest = path[last][2] > path[highest][2] and last or highest
        end
        for _, i in ipairs { first, math.min(lowest, highest), math.max(lowest, highest), last } do
            if kept[#kept] ~= path[i] then
                table.insert(kept, path[i])
            end
        end
        first = last + 1
    end
    return kept
end

local function paths_through(points, columns)
    local paths, path = {}, {}
    for i = 2, #points do
        local from, to
        if points[i - 1] and points[i] then
            from, to = clip(points[i - 1], points[i])
        end
        if from and from ~= path[#path] then
            path = { from }
            table.insert(paths, path)
        end
        if to then
            table.insert(path, to)
        end
    end
    for i, whole in ipairs(paths) do
        paths[i] = thinned(whole, columns)
    end
    return paths
end

---A point with no neighbour is marked in any style, since no line shows it.
local function marks_among(points, marks_all, columns)
    local marks, is_taken = {}, {}
    for i, point in ipairs(points) do
        if point and (marks_all or not (points[i - 1] or points[i + 1])) and is_inside(point) then
            local cell = point[1] * columns // 1 * (columns + 2) + point[2] * columns // 1
            if not is_taken[cell] then
                is_taken[cell], point.index = true, i
                table.insert(marks, point)
            end
        end
    end
    return marks
end

local function bounded(place)
    return math.max(-FAR, math.min(place, FAR))
end

---@param one gridsh.PlotSeries
---@param x gridsh.PlotAxis
---@param y gridsh.PlotAxis
---@param columns integer the dots across the frame; finer detail is dropped
---@return gridsh.Strokes
function strokes.of(one, x, y, columns)
    local points = {}
    for i, value in ipairs(one.y) do
        points[i] = value and { bounded(x.place(one.x[i] or 0)), bounded(y.place(value)) }
    end
    local style = strokes.style(one)
    return {
        paths = style == "points" and {} or paths_through(points, columns),
        marks = marks_among(points, style ~= "lines", columns),
    }
end

---@param one gridsh.PlotSeries
---@return gridsh.PlotStyle
function strokes.style(one)
    return one.style or (#one.y <= MOST_MARKED and "both" or "lines")
end

return strokes
