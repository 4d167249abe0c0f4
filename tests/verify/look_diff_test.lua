local samples = require "look_samples"
local t = require "harness"

local NAN, INF = 0 / 0, math.huge

local function close(left, right, options)
    return gpu.allclose(gpu.array({ left }, "f64"), gpu.array({ right }, "f64"), options)
end

t.test("every type and layout", function()
    samples.each_layout(function(dtype, options, label)
        local a, values = samples.scattered({ 70, 131 }, dtype, options)
        local b = samples.scattered({ 70, 131 }, dtype)
        t.equal({ gpu.allclose(a, b), gpu.diff(a, b).count }, { true, 0 }, label)

        local function raise(row, column, amount)
            local index = row * 131 + column
            b:set(row, column, values[index + 1] + amount)
            local value = values[index + 1]
            return {
                index = index,
                at = { row, column },
                a = value,
                b = value + amount,
                difference = amount,
            }
        end
        local first, worst = raise(2, 100, 1), raise(40, 7, 9)
        raise(69, 130, 2)
        local diff = gpu.diff(a, b, { picture = false })
        t.equal({ gpu.allclose(a, b), diff.count, diff.size }, { false, 3, 9170 }, label)
        t.equal({ diff.first, diff.worst }, { first, worst }, label)
        t.equal(diff.box, { rows = { 2, 70 }, cols = { 7, 131 } }, label)
    end)
end)

t.test("closeness is NumPy's rule", function()
    t.equal({ close(1 + 9e-6, 1), close(1 + 2e-5, 1) }, { true, false })
    t.equal({ close(9e-9, 0), close(2e-8, 0) }, { true, false })
    local half = { rtol = 0.5, atol = 0 }
    t.equal({ close(1, 2, half), close(2, 1, half) }, { true, false })
    t.equal(close(1, 3, { rtol = 0.5, atol = 0.5 }), true)
    t.equal({ close(INF, INF), close(INF, -INF), close(1, INF, half) }, { true, false, false })
    t.equal({ close(NAN, NAN), close(NAN, 1), close(1, NAN) }, { false, false, false })
end)

t.test("types may differ", function()
    t.equal(gpu.allclose(gpu.arange(200, "u8"), gpu.arange(200, "f16")), true)
    t.equal(gpu.allclose(gpu.full(1, 255, "u8"), gpu.full(1, -1, "i8")), false)
end)

t.test("diff holds integers to equality, unless given a tolerance", function()
    local a, b = gpu.full(2, 1 << 60, "i64"), gpu.array({ 1 << 60, (1 << 60) + 1 }, "i64")
    local diff = gpu.diff(a, b)
    t.equal({ diff.count, diff.first.difference }, { 1, 1 })
    t.contains(diff, "1 of 2 elements (50%) differs", "1152921504606846977, off by 1")
    t.equal(gpu.diff(a, b, { atol = 1 }).count, 0)
    t.equal(gpu.allclose(a, b, { rtol = 0, atol = 0 }), false)
end)

t.test("the worst is the first NaN, or else the first of the largest", function()
    local a, b = gpu.zeros(100000), gpu.zeros(100000)
    a:set(5, 1)
    a:set(70001, 8)
    a:set(3000, -8)
    t.equal(gpu.diff(a, b).worst.index, 3000)
    a:set(99, INF)
    t.equal(gpu.diff(a, b).worst.index, 99)
    b:set(99999, NAN)
    a:set(50000, NAN)
    local diff = gpu.diff(a, b)
    t.equal({ diff.worst.index, diff.nan, diff.count }, { 50000, 2, 6 })
    t.contains(diff, "worst: [50000] is nan against 0", "elements 5 to 99999", "in 2 of them")
end)

t.test("the box is in planes, rows and pixels", function()
    local function box(extents, ...)
        local a = gpu.zeros(extents, { pitched = true })
        for _, at in ipairs { ... } do
            at[#at + 1] = 1
            a:set(table.unpack(at))
        end
        return gpu.diff(a, gpu.zeros(extents)).box
    end
    t.equal(box({ 8, 9, 3 }, { 2, 4, 2 }, { 3, 6, 0 }), { rows = { 2, 4 }, cols = { 4, 7 } })
    t.equal(
        box({ 2, 3, 8, 9 }, { 0, 1, 6, 0 }, { 1, 1, 2, 5 }),
        { planes = { 1, 5 }, rows = { 2, 7 }, cols = { 0, 6 } }
    )
end)

t.test("the report says how many, which and where", function()
    local a, b = gpu.ones { 100, 100 }, gpu.ones { 100, 100 }
    t.equal(
        tostring(gpu.diff(a, b)),
        "no differences in 10,000 elements: within rtol 1e-05, atol 1e-08"
    )
    a:set({ 0, 100 }, 99, 0)
    a:set(50, 99, -2.5)
    local diff = gpu.diff(a, b)
    t.equal({ table.unpack(samples.lines(diff), 1, 4) }, {
        "100 of 10,000 elements (1%) differ beyond rtol 1e-05, atol 1e-08",
        "  first: [0, 99] is 0 against 1, off by 1",
        "  worst: [50, 99] is -2.5 against 1, off by 3.5",
        "  where: the last column (99)",
    })
    t.contains(diff, diff.picture, "....#\n", "# differ (100)")
end)

t.test("a small difference is printed with the digits that show it", function()
    local diff = gpu.diff(gpu.full(1, 1 + 1e-12, "f64"), gpu.ones(1, "f64"), { rtol = 0, atol = 0 })
    t.contains(diff, "1.000000000001 against 1")
end)

t.test("diff points out elements that were never written", function()
    local a = gpu.empty(10)
    a:set({ 0, 6 }, 1)
    local diff = gpu.diff(a, gpu.ones(10))
    t.equal(diff.unwritten, 4)
    t.contains(diff, "nothing has written 4 elements")
end)

t.test("bad arguments are refused", function()
    samples.refuses(gpu.ones { 2, 3 }, {
        { "gpu.diff(a, gpu.ones{3, 2})", "2 x 3 and 3 x 2" },
        { "gpu.allclose(a, gpu.ones(6))", "shapes differ" },
        { "gpu.diff(a, 1)", "second argument must be an array" },
        { "gpu.diff(a, a, {tol = 1})", "unknown option 'tol'" },
        { "gpu.allclose(a, a, {picture = true})", "unknown option 'picture'" },
        { "gpu.allclose(a, a, {rtol = -1})", "rtol must be at least 0" },
        { "gpu.diff(a, a, {atol = false})", "atol must be a finite number" },
    })
end)
