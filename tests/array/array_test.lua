local t = require "harness"

local TYPES = { "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64" }

local function each_layout(body)
    for _, dtype in ipairs(TYPES) do
        body(dtype, {})
        body(dtype, { pitched = true })
    end
end

local function constant(rows, columns, value)
    return t.matrix(rows, columns, function()
        return value
    end)
end

local function counting(rows, columns)
    return t.matrix(rows, columns, function(y, x)
        return y * columns + x
    end)
end

t.test("the makers fill every type, padded or not", function()
    each_layout(function(dtype, options)
        t.equal(gpu.zeros({ 3, 5 }, dtype, options):totable(), constant(3, 5, 0), dtype)
        t.equal(gpu.ones({ 3, 5 }, dtype, options):totable(), constant(3, 5, 1), dtype)
        t.equal(gpu.full({ 3, 5 }, 7, dtype, options):totable(), constant(3, 5, 7), dtype)
        t.equal(gpu.arange({ 3, 5 }, dtype, options):totable(), counting(3, 5), dtype)
        t.equal(gpu.array(counting(3, 5), dtype, options):totable(), counting(3, 5), dtype)
    end)
end)

t.test("arrays describe themselves", function()
    local function facts(a)
        return { a.shape, a.dtype, a.size, a.bytes, a.height, a.width, a.pitch }
    end
    t.equal(facts(gpu.empty(10)), { { 10 }, "f32", 10, 40, 1, 10, 40 })
    t.equal(facts(gpu.empty({ 4, 5 }, "f64")), { { 4, 5 }, "f64", 20, 160, 4, 5, 40 })
    t.equal(facts(gpu.empty({ 4, 5, 3 }, "u8")), { { 4, 5, 3 }, "u8", 60, 60, 4, 5, 15 })
    t.equal(facts(gpu.empty({ 2, 4, 5 }, "u8")), { { 2, 4, 5 }, "u8", 40, 40, 4, 5, 5 })
    t.equal(gpu.empty({ 4, 129 }, "f32", { pitched = true }).pitch, 1024)
    t.equal(gpu.zeros_like(gpu.ones({ 2, 3 }, "i16", { pitched = true })).pitch, 512)
    t.raises(function()
        return gpu.empty(3).shape[0]
    end, "starts at 1")
end)

t.test("get and set count from 0", function()
    each_layout(function(dtype, options)
        local a = gpu.zeros({ 2, 3 }, dtype, options)
        a:set(1, 2, 9)
        a:set(0, 0, 4)
        t.equal(a:totable(), { { 4, 0, 0 }, { 0, 0, 9 } }, dtype)
        t.equal(a:get(1, 2), 9)
    end)
end)

t.test("extreme values survive", function()
    local a = gpu.array({ math.mininteger, math.maxinteger }, "i64")
    t.equal(a:totable(), { math.mininteger, math.maxinteger })
    t.equal(gpu.array({ 2 ^ 63 }, "u64"):get(0), 2 ^ 63)
    t.equal(
        gpu.array({ 65504, 65520, 2 ^ -24, 2 ^ -25, 0 / 0 }, "f16"):totable(),
        { 65504, 1 / 0, 2 ^ -24, 0, 0 / 0 }
    )
    t.equal(gpu.array({ 257, 259, -1 / 0 }, "bf16"):totable(), { 256, 260, -1 / 0 })
end)

t.test("regions are half-open", function()
    each_layout(function(dtype, options)
        local a = gpu.arange({ 4, 5 }, dtype, options)
        t.equal(a:slice({ 1, 3 }, { 2, 5 }):totable(), { { 7, 8, 9 }, { 12, 13, 14 } }, dtype)
        a:set({ 0, 2 }, { 1, 3 }, 99)
        a:set({ 2, 4 }, { 3, 5 }, gpu.array { { 1, 2 }, { 3, 4 } })
        local expected =
            { { 0, 99, 99, 3, 4 }, { 5, 99, 99, 8, 9 }, { 10, 11, 12, 1, 2 }, { 15, 16, 17, 3, 4 } }
        t.equal(a:totable(), expected, dtype)
    end)
end)

t.test("regions work at rank 3 and 4, and an index drops its axis", function()
    local a = gpu.arange({ 2, 3, 4, 5 }, "i32", { pitched = true })
    local part = a:slice({ 0, 2 }, { 1, 3 }, { 2, 4 }, { 3, 5 })
    t.equal(part:totable()[2], { { { 93, 94 }, { 98, 99 } }, { { 113, 114 }, { 118, 119 } } })
    t.equal(a:slice(1, 2, {}, 0):totable(), { 100, 105, 110, 115 })
    local image = gpu.zeros({ 2, 2, 3 }, "u8")
    image:set({}, {}, 1, 255)
    t.equal(image:slice(1):totable(), { { 0, 255, 0 }, { 0, 255, 0 } })
end)

t.test("copy and reshape make copies", function()
    local a = gpu.arange({ 2, 6 }, "i16", { pitched = true })
    local copy, reshaped = a:copy(), a:reshape { 3, 4 }
    a:fill(0)
    t.equal(copy:totable(), counting(2, 6))
    t.equal(reshaped:totable(), counting(3, 4))
end)

t.test("astype converts between every pair of kinds", function()
    for _, from in ipairs { "u8", "i64", "f16", "bf16", "f64" } do
        for _, to in ipairs { "i8", "u64", "f16", "bf16", "f32" } do
            t.equal(
                gpu.arange({ 3, 5 }, from):astype(to):totable(),
                counting(3, 5),
                from .. " to " .. to
            )
        end
    end
    local floats = gpu.array { -1.9, 2.9, 300, -300, 0 / 0, 1e30 }
    t.equal(floats:astype("u8"):totable(), { 0, 2, 255, 0, 0, 255 })
    t.equal(floats:astype("i64"):totable(), { -1, 2, 300, -300, 0, math.maxinteger })
    t.equal(gpu.array({ 257, -1 }, "i32"):astype("u8"):totable(), { 1, 255 })
end)

t.test("rand stays in its range, for every type", function()
    for _, dtype in ipairs(TYPES) do
        local a = gpu.rand(20000, dtype)
        local bits = tonumber(dtype:match("%d+")) - (dtype:find("^i") and 1 or 0)
        local span = dtype:find("f") and 1 or 2 ^ bits
        assert(a:min() >= 0 and a:max() < span, dtype)
        t.near(a:mean() / span, 0.5, 0.015, dtype)
    end
    local dice = gpu.rand(1000, "i8", { low = -3, high = 3 })
    t.equal({ dice:min(), dice:max() }, { -3, 2 })
    local narrow = gpu.rand(1000, "bf16", { low = 1.001, high = 1.02 })
    assert(narrow:min() >= 1.001 and narrow:max() < 1.02)
end)

t.test("each call of rand differs; a seed, a run and a device do not", function()
    assert(not gpu.allclose(gpu.rand(100), gpu.rand(100)))
    local dense, padded =
        gpu.rand({ 9, 9 }, "f32", { seed = 1 }), gpu.rand({ 9, 9 }, { seed = 1, pitched = true })
    t.equal(dense:totable(), padded:totable())
    local script = 'print(("%a %a"):format(gpu.rand(5000):sum(), gpu.randn(5000, "f64"):sum()))'
    t.equal({ t.gridsh("-e", script) }, { t.gridsh("--device", "cpu", "-e", script) })
end)

t.test("randn is normal", function()
    local values, squares, beyond_two = gpu.randn(100000, "f64"):totable(), 0, 0
    for _, value in ipairs(values) do
        squares = squares + value * value
        beyond_two = beyond_two + (value > 2 and 1 or 0)
    end
    t.near(squares / #values, 1, 0.02, "variance")
    t.near(beyond_two / #values, 0.02275, 0.002, "tail")
end)

t.test("mistakes are named", function()
    local a = gpu.zeros({ 2, 3 }, "u8")
    local mistakes = {
        { "gpu.zeros{0, 3}", "at least 1" },
        { "gpu.zeros(2.5)", "whole number" },
        { "gpu.zeros(3, 4)", "braces" },
        { "gpu.zeros{1, 2, 3, 4, 5}", "1 to 4" },
        { "gpu.zeros{1 << 40, 1 << 40}", "too large" },
        { "gpu.zeros(3, 'float')", "unknown type 'float'" },
        { "gpu.zeros(3, 'f32', {padded = true})", "unknown option 'padded'" },
        { "gpu.rand(3, 'u8', {high = 300})", "range of u8" },
        { "gpu.randn(3, 'i32')", "float" },
        { "gpu.array{{1, 2}, {3}}", "[2]" },
        { "gpu.array{1, 'two'}", "two" },
        { "gpu.array{}", "no elements" },
        { "a:get(2, 0)", "from 0 to 1" },
        { "a:get(0)", "2 indices" },
        { "a.get(0, 0)", "colon" },
        { "a:set(0, 0, 256)", "0 to 255" },
        { "a:set(0, 0, 1.5)", "whole number" },
        { "a:set({0, 2}, {0, 2}, gpu.ones{2, 3})", "2 x 2" },
        { "a:slice({1, 1})", "empty" },
        { "a:slice({0, 3})", "{0, 2}" },
        { "a:reshape{4, 2}", "6 elements" },
        { "return a[0]", "a:get" },
    }
    for _, mistake in ipairs(mistakes) do
        local err =
            t.raises(assert(load(mistake[1], "=mistake", "t", { gpu = gpu, a = a })), mistake[2])
        t.equal(err.kind, "argument", mistake[1])
    end
    t.equal(a:totable(), constant(2, 3, 0))
end)

t.test("free, <close> and the collector give memory back", function()
    collectgarbage()
    local before = gpu.memory().used
    local a = gpu.zeros(1000)
    t.equal(gpu.memory().used, before + 4000)
    a:free()
    a:free()
    t.raises(function()
        a:sum()
    end, "freed")
    do
        local _ <close> = gpu.zeros(1000)
    end
    t.equal(gpu.memory().used, before)

    local most = 0
    for _ = 1, 100 do
        gpu.empty(1 << 22)
        most = math.max(most, gpu.memory().used - before)
    end
    assert(most <= 4 * (4 << 22), "the collector lets garbage pile up: " .. most)
end)

t.test("garbage is collected before memory is said to have run out", function()
    local size = gpu.memory().free * 3 // 5
    collectgarbage("stop")
    local all_fitted, err = pcall(function()
        for _ = 1, 3 do
            gpu.empty(size, "u8")
        end
    end)
    collectgarbage("restart")
    collectgarbage()
    assert(all_fitted, err)
    err = t.raises(function()
        gpu.empty(gpu.memory().total, "f64")
    end, "out of memory", "is free")
    t.equal(err.kind, "device")
end)
