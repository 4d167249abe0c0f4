local samples = require "look_samples"
local t = require "harness"

local METHODS = { "sum", "min", "max", "mean" }
local NAN, INF = 0 / 0, math.huge

local function flat(a)
    return a:reshape(a.size):totable()
end

-- The expected results along an axis, from 0, in row-major order.
local function along(values, extents, axis, method)
    local length, inner = extents[axis + 1], 1
    for i = axis + 2, #extents do
        inner = inner * extents[i]
    end
    return t.sequence(#values // length, function(result)
        local first = result // inner * length * inner + result % inner
        return samples[method](t.sequence(length, function(i)
            return values[first + i * inner + 1]
        end))
    end)
end

local function check_axes(extents, dtype, options)
    local a, values = samples.scattered(extents, dtype, options)
    for axis = 0, #extents - 1 do
        local kept = { table.unpack(extents) }
        table.remove(kept, axis + 1)
        for _, method in ipairs(METHODS) do
            local label = ("%s of %s %s along %d"):format(method, a.shape, dtype, axis)
            local result = a[method](a, { axis = axis })
            t.equal(result.shape, kept, label)
            local expected = gpu.array(along(values, extents, axis, method), result.dtype)
            t.equal(flat(result), expected:totable(), label)
        end
    end
end

t.test("whole arrays of every type and layout", function()
    samples.each_layout(function(dtype, options, label)
        for _, extents in ipairs { { 1 }, { 15 }, { 7, 131 }, { 150, 257 }, { 5, 6, 3 } } do
            local a, values = samples.scattered(extents, dtype, options)
            for _, method in ipairs(METHODS) do
                t.equal(a[method](a), samples[method](values), method .. " of " .. label)
            end
        end
    end)
end)

t.test("every position counts, whatever the length", function()
    for _, length in ipairs { 2, 17, 1023, 1025, 4099, 8193, 70001 } do
        for _, index in ipairs { 0, length // 2, length - 2, length - 1 } do
            local a = gpu.ones(length)
            a:set(index, -5)
            t.equal({ a:sum(), a:min() }, { length - 6, -5 }, ("%d of %d"):format(index, length))
        end
    end
end)

t.test("the padding of a pitched array is left out", function()
    local a = gpu.full({ 9, 5 }, 255, "u8", { pitched = true })
    a:set({ 0, 9 }, { 0, 5 }, gpu.full({ 9, 5 }, 2, "u8"))
    t.equal({ a:sum(), a:max(), a:max { axis = 1 }:max() }, { 90, 2, 2 })
end)

t.test("sums are wider than their elements", function()
    t.equal(gpu.full(100000, 255, "u8"):sum(), 25500000)
    t.equal(gpu.full(3, -(1 << 31), "i32"):sum(), -3 * (1 << 31))
    t.equal(gpu.full(100000, 60000, "f16"):sum(), 6e9)
    t.equal(gpu.array({ 1e8, 1, -1e8 }):sum(), 1)
    t.equal(gpu.full(4, 1 << 62, "i64"):mean(), 2.0 ^ 62)
    t.equal(gpu.array({ (1 << 60) + 1, 1 << 60 }, "i64"):max(), (1 << 60) + 1)
    t.equal(math.type(gpu.ones(3, "u8"):sum()), "integer")
end)

t.test("NaN wins, and infinities are ordinary values", function()
    for _, dtype in ipairs { "f16", "bf16", "f32", "f64" } do
        local a = gpu.ones({ 100, 300 }, dtype)
        a:set(3, 4, -INF)
        t.equal({ a:min(), a:max(), a:sum() }, { -INF, 1, -INF }, dtype)
        a:set(77, 299, NAN)
        t.equal({ a:min(), a:max(), a:sum(), a:mean() }, { NAN, NAN, NAN, NAN }, dtype)
        local highest = a:max { axis = 1 }
        t.equal({ highest:get(76), highest:get(77) }, { 1, NAN }, dtype)
    end
end)

t.test("a sum that rounds is the same on every device", function()
    local script = 'print(("%a"):format(gpu.rand({700, 1001}, "f64", {seed = 1}):sum()))'
    local here = ("%a"):format(gpu.rand({ 700, 1001 }, "f64", { seed = 1 }):sum())
    t.contains(t.gridsh("--device", "cpu", "-e", script), here)
end)

t.test("along an axis, for every type and layout", function()
    samples.each_layout(function(dtype, options)
        check_axes({ 19, 37 }, dtype, options)
    end)
end)

t.test("along each axis of every rank", function()
    for _, extents in ipairs { { 1, 1 }, { 6, 7, 3 }, { 3, 9, 70 }, { 2, 3, 4, 5 }, { 5, 2, 7, 3 } } do
        check_axes(extents, "f32", {})
        check_axes(extents, "i16", { pitched = true })
    end
end)

t.test("along a long axis with few results", function()
    check_axes({ 20000, 3 }, "f32", {})
    check_axes({ 2, 40000 }, "i16", { pitched = true })
    check_axes({ 200, 300 }, "f32", { pitched = true })
end)

t.test("along rows that start anywhere in a pack", function()
    for _, dtype in ipairs { "i8", "u16", "bf16", "f32", "f64" } do
        check_axes({ 17, 259 }, dtype, {})
    end
    check_axes({ 3, 2, 4099 }, "u8", {})
    check_axes({ 3, 5, 1100 }, "f16", { pitched = true })
end)

t.test("across rows, in packs of every width", function()
    for _, dtype in ipairs { "u8", "i16", "f16" } do
        for _, width in ipairs { 16, 24, 20, 18, 528 } do
            check_axes({ 45, width }, dtype, { pitched = width == 24 })
        end
    end
    check_axes({ 3, 40, 32 }, "i8", { pitched = true })
    check_axes({ 40, 16, 3 }, "u8", { pitched = true })
    check_axes({ 2, 3, 70, 4 }, "i16", {})
end)

t.test("down ragged rows that are taken several at a time", function()
    for _, rows in ipairs { 1024, 1025, 1039 } do
        check_axes({ rows, 7 }, "i8", {})
        check_axes({ rows, 6 }, "f16", {})
    end
    check_axes({ 601, 35 }, "u8", {})
    check_axes({ 601, 5, 3 }, "f32", {})
    check_axes({ 3000, 1 }, "u8", {})
end)

t.test("every place in a pack counts, with the extremes of its type", function()
    local limits = { u8 = 255, i8 = -128, u16 = 65535, i16 = -32768, f16 = NAN, bf16 = NAN }
    for dtype, limit in pairs(limits) do
        local method = limit < 0 and "min" or "max"
        for column = 0, 159, 7 do
            local a = gpu.ones({ 3, 160 }, dtype)
            a:set(1, column, limit)
            local columns, rows = a[method](a, { axis = 0 }), a[method](a, { axis = 1 })
            t.equal({ a[method](a), a:sum() }, { limit, limit + 479 }, dtype)
            t.equal({ columns:get(column), columns:get(column ~ 1) }, { limit, 1 }, dtype)
            t.equal(rows:totable(), { 1, limit, 1 }, dtype)
        end
    end
end)

t.test("sums of small integers along an axis do not overflow", function()
    for dtype, value in pairs { u16 = 65535, i16 = -32768 } do
        for _, length in ipairs { 28000, 70000 } do
            local tall = gpu.full({ length, 8 }, value, dtype)
            t.equal(tall:sum({ axis = 0 }):get(7), length * value, dtype)
            t.equal(tall:mean({ axis = 0 }):get(0), value, dtype)
            t.equal(tall:reshape({ 8, length }):sum({ axis = 1 }):get(7), length * value, dtype)
        end
    end
end)

t.test("results along an axis have NumPy's types", function()
    local function types(dtype)
        local a = gpu.ones({ 2, 2 }, dtype)
        return t.sequence(#METHODS, function(i)
            return a[METHODS[i + 1]](a, { axis = 0 }).dtype
        end)
    end
    t.equal(types("u8"), { "u64", "u8", "u8", "f64" })
    t.equal(types("i32"), { "i64", "i32", "i32", "f64" })
    t.equal(types("f16"), { "f16", "f16", "f16", "f16" })
end)

t.test("a negative axis counts from the last, and rank 1 gives a number", function()
    t.equal(gpu.arange({ 2, 3 }):sum({ axis = -1 }):totable(), { 3, 12 })
    t.equal(gpu.arange(5):sum { axis = 0 }, 10)
end)

t.test("reducing leaves no memory behind", function()
    local a = gpu.ones { 300, 300 }
    collectgarbage()
    local before = gpu.memory().arrays
    a:sum({ axis = 0 }):free()
    t.equal(a:sum(), 90000)
    t.equal(gpu.memory().arrays, before)
end)

t.test("bad arguments are refused", function()
    samples.refuses(gpu.ones { 2, 3 }, {
        { "a:sum{axis = 2}", "no axis 2", "axes 0 to 1" },
        { "a:min{axis = -3}", "no axis -3" },
        { "a:max{axis = 0.5}", "whole number" },
        { "a:mean{axes = 0}", "unknown option 'axes'" },
        { "a:sum(0)", "a:sum{axis = 0}" },
        { "a.sum()", "with a colon" },
        { "a:free() a:sum()", "freed" },
    })
end)

t.test("a reduction that is cut short does not spoil the next one", function()
    local library, native = require "gridsh.array.library", require "gridsh.native"
    local a, run = gpu.full(100000, 1), library.run
    library.run = function(_, _, _, _, gathering)
        native.write(gathering, 0, 1) -- as if one block had arrived
        error("interrupted")
    end
    local has_finished = pcall(a.sum, a)
    library.run = run
    t.equal(has_finished, false)
    t.equal((a * 2):sum(), 200000)
end)
