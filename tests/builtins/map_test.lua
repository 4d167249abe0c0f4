local library = require "gridsh.array.library"
local samples = require "look_samples"
local t = require "harness"

local NAN = 0 / 0

local function flat(a)
    return a:reshape(a.size):totable()
end

-- The element of `values` that broadcasting puts at a row-major index of the result.
local function broadcast_at(values, extents, result_extents, index)
    local own, stride = 0, 1
    for back = 0, #extents - 1 do
        local extent, result_extent =
            extents[#extents - back], result_extents[#result_extents - back]
        own = own + (extent > 1 and index % result_extent * stride or 0)
        index, stride = index // result_extent, stride * extent
    end
    return values[own + 1]
end

t.test("a * b + c at every length", function()
    for _, length in ipairs { 1, 3, 4, 5, 1023, 1024, 1029 } do
        local a, values = samples.scattered({ length }, "f32")
        local out = gpu.full(length, NAN)
        assert(gpu.map("a * b + c", { a = a, b = 2.5, c = a }, out) == out)
        local expected = t.sequence(length, function(i)
            return values[i + 1] * 3.5
        end)
        t.equal(out:totable(), expected)
    end
end)

t.test("shapes broadcast as in NumPy, with and without padding", function()
    local cases = {
        { { 5, 7 }, { 7 }, { 5, 7 } },
        { { 6, 8 }, { 6, 1 }, { 6, 8 } },
        { { 9, 1 }, { 1, 6 }, { 9, 6 } },
        { { 9, 1 }, { 9, 1 }, { 9, 1 } },
        { { 1 }, { 1, 1 }, { 1, 1 } },
        { { 4, 5, 3 }, { 3 }, { 4, 5, 3 } },
        { { 4, 5, 3 }, { 4, 5, 1 }, { 4, 5, 3 } },
        { { 4, 5, 3 }, { 5, 3 }, { 4, 5, 3 } },
        { { 2, 1, 4, 1 }, { 3, 1, 5 }, { 2, 3, 4, 5 } },
        { { 2, 1, 4, 1 }, { 3, 4, 1 }, { 2, 3, 4, 1 } },
    }
    for _, case in ipairs(cases) do
        local left, right, both = table.unpack(case)
        for _, options in ipairs { {}, { pitched = true } } do
            local a, a_values = samples.scattered(left, "f32", options)
            local b, b_values = samples.scattered(right, "f32", options)
            local result = gpu.map("1000 * a + b", { a = a, b = b })
            t.equal(result.shape, both)
            local expected = t.sequence(result.size, function(i)
                return 1000 * broadcast_at(a_values, left, both, i)
                    + broadcast_at(b_values, right, both, i)
            end)
            t.equal(flat(result), expected, tostring(result.shape))
            local out = gpu.full(both, NAN, "f32", options)
            t.equal(flat(gpu.map("1000 * a + b", { a = a, b = b }, out)), expected)
        end
    end
end)

t.test("x and y are the column and the row, unless inputs have those names", function()
    local function place(y, x)
        return 100 * y + x
    end
    t.equal(gpu.map("100 * y + x", {}, { 5, 9 }):totable(), t.matrix(5, 9, place))
    t.equal(gpu.map("100 * y + x", nil, 3):totable(), { 0, 1, 2 })
    local image = gpu.map("100 * y + x", {}, gpu.zeros({ 2, 6, 3 }, "u8", { pitched = true }))
    t.equal(image:slice({}, {}, 2):totable(), t.matrix(2, 6, place))
    local planes = gpu.map("100 * y + x", { a = gpu.ones { 2, 3, 8 } })
    t.equal(planes:totable(), { t.matrix(3, 8, place), t.matrix(3, 8, place) })
    t.equal(gpu.map("a * x + y", { a = 2, x = gpu.ones(2), y = gpu.ones(2) }):totable(), { 3, 3 })
end)

t.test("out may be an input", function()
    local a = gpu.ones { 7, 5 }
    gpu.map("a + row", { a = a, row = gpu.arange(5) }, a)
    t.equal(a:sum { axis = 0 }:totable(), { 7, 14, 21, 28, 35 })
end)

t.test("the result's type", function()
    local function of(expression, inputs)
        for name, value in pairs(inputs) do
            inputs[name] = type(value) == "string" and gpu.full(1, 3, value) or value
        end
        local result = gpu.map(expression, inputs)
        return { result.dtype, result:get(0) }
    end
    t.equal(of("a * 0.5", { a = "f32" }), { "f32", 1.5 })
    t.equal(of("a * b", { a = "f16", b = 0.5 }), { "f16", 1.5 })
    t.equal(of("a * b", { a = "f64", b = 0.1 }), { "f64", 3 * 0.1 })
    t.equal(of("a * b", { a = "u8", b = 100 }), { "u8", 44 })
    t.equal(of("a * b", { a = "u8", b = 0.1 }), { "f64", 3 * 0.1 })
    t.equal(of("a * 0.5f", { a = "u8" }), { "f32", 1.5 })
    t.equal(of("a / 2", { a = "i32" }), { "i32", 1 })
    t.equal(of("-b - a", { a = "u32", b = "i32" }), { "i64", -6 })
    t.equal(of("a / (b + 4)", { a = "i32", b = "f32" }), { "f64", 3 / 7 })
    t.equal(of("a & 1 ? b : 0", { a = "u8", b = "f32" }), { "f32", 3 })
    t.equal(of("a + b", { a = "i64", b = 1 << 60 }), { "i64", (1 << 60) + 3 })
end)

t.test("a result goes into out as astype would put it", function()
    local a = gpu.array { -5, 1.9, 300, NAN }
    t.equal(gpu.map("a", { a = a }, gpu.empty(4, "u8")):totable(), { 0, 1, 255, 0 })
    t.equal(gpu.map("x * h", { h = 0.1 }, gpu.empty(2, "f64")):totable(), { 0, 0.1 })
end)

t.test("functions take integers and mixed types", function()
    local result = gpu.map("sqrt(x) + pow(a, 0.5) + max(a, 0) + min(x, 1)", { a = gpu.full(5, 9) })
    t.equal({ result:get(0), result:get(4) }, { 12, 15 })
    t.equal(gpu.map("max(a, 0)", { a = gpu.array { NAN, -1 } }):totable(), { NAN, 0 })
end)

t.test("an expression is compiled once for its types", function()
    local compile, compiles = library.compile, 0
    library.compile = function(...)
        compiles = compiles + 1
        return compile(...)
    end
    for length = 8, 12 do
        t.equal(gpu.map("a - 7 * b", { a = gpu.ones(length), b = length }):max(), 1 - 7 * length)
        compiles = length == 8 and 0 or compiles
    end
    library.compile = compile
    t.equal(compiles, 0)
end)

t.test("operators", function()
    local a, row = gpu.array { { 1, 4 }, { 9, 16 } }, gpu.array { 2, 4 }
    t.equal((a + row):totable(), { { 3, 8 }, { 11, 20 } })
    t.equal((10 - a):totable(), { { 9, 6 }, { 1, -6 } })
    t.equal((-a * 0.5):totable(), { { -0.5, -2 }, { -4.5, -8 } })
    t.equal((row / a):totable()[1], { 2, 1 })
    t.equal({ (a ^ 2):get(1, 0), (a ^ 0.5):get(1, 0), (a ^ -1):get(0, 1) }, { 81, 3, 0.25 })
    t.near((a ^ 1.5):get(1, 0), 27, 1e-5)
    t.near((2 ^ row):get(1), 16, 1e-5)
end)

t.test("operators have NumPy's types", function()
    local function typed(result)
        return { result.dtype, result:get(0) }
    end
    local byte, int = gpu.full(1, 200, "u8"), gpu.full(1, -3, "i32")
    t.equal(typed(byte + 100), { "u8", 44 })
    t.equal(typed(-byte), { "u8", 56 })
    t.equal(typed(byte + 100.0), { "f64", 300 })
    t.equal(typed(byte / 16), { "f64", 12.5 })
    t.equal(typed(byte * int), { "i32", -600 })
    t.equal(typed(int ^ 19), { "i32", -1162261467 })
    t.equal(typed(gpu.full(1, 3, "i64") ^ 39), { "i64", 4052555153018976267 })
    t.equal(typed(gpu.full(1, 3, "bf16") / 2), { "bf16", 1.5 })
    t.equal(typed(gpu.full(1, 2.0 ^ -100) * 2.0 ^ 200), { "f32", 2.0 ^ 100 })
    t.equal((gpu.array({ 1, -1, 2 }, "i32") ^ int):totable(), { 1, -1, 0 })
end)

t.test("mistakes are named", function()
    samples.refuses(gpu.ones { 2, 3 }, {
        { "gpu.map('a + b', {a = a, b = gpu.ones(2)})", "a is 2 x 3 and b is 2" },
        { "gpu.map('a', {a = a}, gpu.ones(3))", "out is 3" },
        { "gpu.map('1', {})", "a shape as out" },
        { "gpu.map('a', a)", "a table such as" },
        { "gpu.map('a', {a})", "needs a name" },
        { "gpu.map('a', {['a b'] = a})", '"a b"' },
        { "gpu.map('a', {a = a, float = 1})", '"float"' },
        { "gpu.map('a', {a = {1}})", "an array or a number" },
        { "gpu.map(a)", "the expression" },
        { "return a + gpu.ones(2)", "2 x 3 and 2" },
        { "return a + {}", "the right side of +" },
        { "return a:astype('u8') + 300", "300 is outside the range of u8" },
        { "return a:astype('i32') ^ -1", "negative powers" },
        { "return a < 1", "gpu.map(" },
        { "local _ = a + 1; a:free(); return a + 1", "freed" },
    })
    for expression, advice in pairs {
        ["alpah * a"] = "did you mean 'alpha'",
        ["a ^ 2"] = "pow(a, b)",
        ["a[1]"] = "no index",
        ["a +"] = "expected an expression",
    } do
        local err = t.raises(function()
            gpu.map(expression, { a = gpu.ones(2), alpha = 1 })
        end, expression, advice)
        t.equal(err.kind, "compile")
    end
end)
