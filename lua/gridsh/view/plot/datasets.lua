-- The many ways to write the data of a plot, read into one.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local written = require "gridsh.array.written"

local datasets = {}

---@alias gridsh.PlotStyle "lines"|"points"|"both"

---@class gridsh.PlotSeries
---@field name string?
---@field x (number|false)[]
---@field y (number|false)[] false where there is a gap
---@field style gridsh.PlotStyle? nil leaves it to the number of points
---@field rgb integer?

local STYLES = { lines = true, points = true, both = true }
local SERIES_KEYS = { "name", "x", "y", "points", "style" }

---Text that is safe on one line of a terminal, and in XML once it is escaped.
---@param value any
---@param what string
---@return string?
function datasets.label(value, what)
    if value == nil then
        return nil
    end
    local text = type(value) == "number" and tostring(value)
        or expect.type(value, "string", "gpu.plot: " .. what)
    if not utf8.len(text) then
        text = text:gsub("[\x80-\xff]", "?")
    end
    return (text:gsub("%c", " "):gsub("\xc2[\x80-\x9f]", " "):gsub("\xef\xbf[\xbe\xbf]", "?"))
end

local function number(value, what, index)
    if type(value) ~= "number" then
        expect.refuse(value, ("gpu.plot: item %s of %s"):format(index, what), "a number")
    end
    return value + 0.0
end

local function elements_of(a, what)
    expect.array(a, "gpu.plot: " .. what)
    if math.max(table.unpack(a.shape)) ~= a.size then
        errors.refuse(
            "gpu.plot: %s is %s, and a series has one axis; a:slice takes a row, and a:show draws it all",
            what,
            shape.describe(a)
        )
    end
    local function flattened(array)
        local flat <close> = array:reshape(array.size)
        return flat:totable()
    end
    local values, record = flattened(a), written.record(a)
    local marks = record and flattened(record)
    for i, value in ipairs(values) do
        values[i] = not (marks and marks[i] == 0) and value + 0.0
    end
    return values
end

local function numeric_keys(list)
    local keys = {}
    for key in pairs(list) do
        if type(key) == "number" then
            table.insert(keys, key)
        end
    end
    table.sort(keys)
    return keys
end

---@return (number|false)[] values
---@return number[] indices a table's keys, or an array's indices from 0
local function read_values(list, what)
    local values, indices = {}, {}
    if native.is_array(list) then
        values = elements_of(list, what)
        for i = 1, #values do
            indices[i] = i - 1.0
        end
        return values, indices
    elseif type(list) ~= "table" then
        expect.refuse(list, "gpu.plot: " .. what, "a list of numbers or an array")
    end
    for i, key in ipairs(numeric_keys(list)) do
        values[i], indices[i] = number(list[key], what, key), key + 0.0
    end
    return values, indices
end

local function is_point(value)
    return type(value) == "table"
        and (type(value.y) == "number" or (#value == 2 and type(value[1]) == "number"))
end

local function read_points(points, what)
    local xs, ys = {}, {}
    for i, key in ipairs(numeric_keys(expect.type(points, "table", "gpu.plot: " .. what))) do
        local point = points[key]
        if not is_point(point) then
            expect.refuse(point, ("gpu.plot: item %s of %s"):format(key, what), "a point, {x, y}")
        end
        xs[i], ys[i] =
            number(point.x or point[1], what, key), number(point.y or point[2], what, key)
    end
    return xs, ys
end

local function read_style(style)
    if style ~= nil and not STYLES[style] then
        expect.refuse(style, "gpu.plot: style", '"lines", "points" or "both"')
    end
    return style
end

local function named_fields(given)
    local fields = {}
    for key, value in pairs(given) do
        fields[key] = type(key) ~= "number" and value or nil
    end
    return fields
end

---@param defaults {x: any, style: any}
---@return gridsh.PlotSeries
local function read_one(given, name, what, defaults)
    if native.is_array(given) then
        given = { y = given }
    elseif type(given) ~= "table" then
        expect.refuse(given, "gpu.plot: " .. what, "a list of numbers or of points, or an array")
    end
    expect.options(named_fields(given), SERIES_KEYS, "gpu.plot: " .. what)
    local one = {
        name = datasets.label(given.name or name, "a name"),
        style = read_style(given.style or defaults.style),
    }
    if given.points or type(given[1]) == "table" then
        one.x, one.y = read_points(given.points or given, what)
        return one
    end
    one.y, one.x = read_values(given.y or given, what)
    local x = given.x or defaults.x
    if x ~= nil then
        one.x = read_values(x, "the x of " .. what)
    end
    if #one.x ~= #one.y then
        local counted = format.counted(#one.x, "value")
        errors.refuse("gpu.plot: %s has %s of x, but %s of y", what, counted, format.count(#one.y))
    end
    return one
end

local function is_one_series(data)
    if type(data) ~= "table" then
        return true
    end
    local first = data[numeric_keys(data)[1]]
    if first ~= nil then
        return type(first) == "number" or (is_point(first) and not first.name)
    end
    for key in pairs(data) do
        if not (key == "x" or key == "y" or key == "points" or type(data[key]) == "string") then
            return false
        end
    end
    return true
end

---@param data any
---@param options {x: any, style: any}
---@return gridsh.PlotSeries[] list the numbered series in order, then the named ones by name
function datasets.read(data, options)
    if options.x ~= nil then
        read_values(options.x, "x") -- even if every series has its own
    end
    if is_one_series(data) then
        return { read_one(data, nil, "the series", options) }
    end
    local defaults, list, names = { x = data.x or options.x, style = options.style }, {}, {}
    for i, key in ipairs(numeric_keys(data)) do
        list[i] = read_one(data[key], key ~= i and key or nil, "series " .. key, defaults)
    end
    for key in pairs(named_fields(data)) do
        if key ~= "x" then
            table.insert(names, expect.type(key, "string", "gpu.plot: a name"))
        end
    end
    table.sort(names)
    for _, name in ipairs(names) do
        if type(data[name]) == "string" or type(data[name]) == "boolean" then
            errors.refuse("gpu.plot: '%s' is not a series; options go in a second table", name)
        end
        table.insert(list, read_one(data[name], name, ("the series '%s'"):format(name), defaults))
    end
    return list
end

return datasets
