-- Arrays with known values, for the tests of reductions and of looking at arrays.
local t = require "harness"

local samples = {}

samples.TYPES =
    { "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64" }

function samples.is_float(dtype)
    return dtype:find("f") ~= nil
end

-- Calls body(dtype, options, label) for every type, without padding and with it.
function samples.each_layout(body)
    for _, dtype in ipairs(samples.TYPES) do
        body(dtype, {}, dtype)
        body(dtype, { pitched = true }, "pitched " .. dtype)
    end
end

local function nest(values, extents, axis, first)
    local stride = 1
    for inner = axis + 1, #extents do
        stride = stride * extents[inner]
    end
    return t.sequence(extents[axis], function(i)
        local start = first + i * stride
        return axis == #extents and values[start] or nest(values, extents, axis + 1, start)
    end)
end

-- An array of scattered values that every type holds exactly, and those values in row-major order.
-- None is 0, so that padding would show in a minimum.
function samples.scattered(extents, dtype, options)
    local size = 1
    for _, extent in ipairs(extents) do
        size = size * extent
    end
    local values = t.sequence(size, function(i)
        local value = (i * i * 31 + i * 17 + 5) % 101 + 3
        if dtype:sub(1, 1) ~= "u" and i % 3 == 1 then
            value = -value
        end
        return samples.is_float(dtype) and value / 4 or value
    end)
    return gpu.array(nest(values, extents, 1, 1), dtype, options), values
end

function samples.sum(values)
    local total = 0
    for _, value in ipairs(values) do
        total = total + value
    end
    return total
end

function samples.mean(values)
    return samples.sum(values) / #values
end

local function extreme(values, pick)
    local found = values[1]
    for _, value in ipairs(values) do
        found = pick(found, value)
    end
    return found
end

function samples.min(values)
    return extreme(values, math.min)
end

function samples.max(values)
    return extreme(values, math.max)
end

function samples.std(values)
    local mean, squares = samples.mean(values), 0
    for _, value in ipairs(values) do
        squares = squares + (value - mean) ^ 2
    end
    return math.sqrt(squares / #values)
end

function samples.lines(text)
    local lines = {}
    for line in tostring(text):gmatch("[^\r\n]+") do
        table.insert(lines, line)
    end
    return lines
end

-- Each case is Lua that must fail, with `a` as given, and then parts of its message.
function samples.refuses(a, cases)
    for _, case in ipairs(cases) do
        local body = assert(load(case[1], case[1], "t", { a = a, gpu = gpu }))
        t.equal(t.raises(body, table.unpack(case, 2)).kind, "argument", case[1])
    end
end

return samples
