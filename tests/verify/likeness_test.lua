-- Arrays that are their answer transposed, shifted, scaled or offset, and look-alikes that are not.
local likeness = require "gridsh.verify.likeness"
local t = require "harness"
local tolerance = require "gridsh.verify.tolerance"

---A number from 0 up to 1 that has no pattern in its arguments.
local function noise(y, x)
    local bits = (y * 7919 + (x or 0) + 12345) * 6364136223846793005
    bits = (bits ~ bits >> 31) * 2685821657736338717
    return ((bits ~ bits >> 29) >> 40) / (1 << 24)
end

local function line(count, f, dtype)
    local items = {}
    for i = 0, count - 1 do
        items[i + 1] = f(i)
    end
    return gpu.array(items, dtype)
end

local function grid(rows, columns, f, dtype)
    return line(rows * columns, function(i)
        return f(i // columns, i % columns)
    end, dtype):reshape { rows, columns }
end

local function find(actual, expected)
    return likeness.find(actual, expected, tolerance.of_array(actual, expected, {})) or {}
end

local function spoilt(a, ...)
    local copy, at = a:copy(), { ... }
    copy:set(table.unpack(table.move({ 77 }, 1, 1, #at + 1, at)))
    return copy
end

t.test("a square array is transposed, unless one element says otherwise", function()
    local expected = grid(40, 40, noise)
    local turned = grid(40, 40, function(y, x)
        return noise(x, y)
    end)
    t.contains(find(turned, expected).text, "transposed: rows and columns have changed places")
    t.equal(find(spoilt(turned, 39, 38), expected), {})
    t.equal(find(spoilt(turned, 7, 7), expected), {})
    local padded = gpu.zeros({ 40, 40 }, { pitched = true })
    padded:set({ 0, 40 }, { 0, 40 }, turned)
    t.equal(find(padded, expected).id, "transposed")
end)

t.test("an oblong is found turned in its own buffer, and in a flat one", function()
    local expected = grid(12, 35, noise)
    local turned = grid(35, 12, function(y, x)
        return noise(x, y)
    end)
    for _, extents in ipairs { { 12, 35 }, { 420 } } do
        local found = find(turned:reshape(extents), expected:reshape(extents))
        t.equal({ found.id, found.rows, found.cols }, { "transposed", 12, 35 })
        t.contains(found.text, "holds 35 x 12 elements, not 12 x 35")
    end
end)

t.test("the pixels of an image, and the planes of a stack, are transposed whole", function()
    local function image(is_turned)
        return grid(81, 3, function(pixel, channel)
            return noise(is_turned and pixel % 9 * 9 + pixel // 9 or pixel, channel)
        end):reshape { 9, 9, 3 }
    end
    local function stack(is_turned)
        return grid(3, 81, function(plane, i)
            return noise(plane, is_turned and i % 9 * 9 + i // 9 or i)
        end):reshape { 3, 9, 9 }
    end
    t.contains(find(image(true), image(false)).text, "rows and columns have changed places")
    t.contains(find(stack(true), stack(false)).text, "rows and columns have changed places")
end)

t.test("shifts along any axes, with other values where the edge fell off", function()
    local expected = grid(40, 600, noise)
    for _, by in ipairs { { 0, 1 }, { -1, 0 }, { 2, -3 }, { -5, -5 }, { 0, 250 } } do
        local moved = grid(40, 600, function(y, x)
            return noise(y - by[1], x - by[2])
        end)
        local found = find(moved, expected)
        t.equal({ found.id, found.by, found.is_rotated }, { "shifted", by, false })
        t.equal(find(spoilt(moved, 20, 400), expected), {})
    end
end)

t.test("a narrow margin is excused and counted, and a wide one is not", function()
    local function with_margin(width)
        return line(200, function(i)
            return i < width and 0 or noise(i + 2)
        end)
    end
    local text = find(with_margin(2), line(200, noise)).text
    t.contains(text, "2 places earlier: [i] holds what belongs at [i + 2]", "but for 2 elements")
    t.equal(find(with_margin(9), line(200, noise)), {})
end)

t.test("rotations, up to half of each axis", function()
    for _, by in ipairs { { 0, -3 }, { 8, 10 } } do
        local moved = grid(16, 20, function(y, x)
            return noise((y - by[1]) % 16, (x - by[2]) % 20)
        end)
        local found = find(moved, grid(16, 20, noise))
        t.equal({ found.by[1] % 16, found.by[2] % 20 }, { by[1], by[2] % 20 })
        t.contains(found.text, "rotated")
    end
end)

t.test("an exclusive scan is a shifted inclusive one", function()
    local inclusive, exclusive = { 3, 4, 11, 11, 15, 16, 22, 25 }, { 0, 3, 4, 11, 11, 15, 16, 22 }
    t.equal(find(gpu.array(exclusive, "i32"), gpu.array(inclusive, "i32")).by, { 1 })
    t.equal(find(gpu.array(inclusive, "i32"), gpu.array(exclusive, "i32")).by, { -1 })
end)

t.test("a ramp that fits a shift and an offset gets neither", function()
    local ramp = gpu.arange(100)
    t.equal(find(ramp + 1, ramp), {})
    t.equal(find(spoilt(ramp + 1, 99), ramp), {})
    t.equal(find(ramp + 0.5, ramp).amount, 0.5)
    local rotated = line(100, function(i)
        return (i + 1) % 100
    end)
    t.equal(find(rotated, ramp).by, { -1 })
end)

t.test("a factor is named plainly", function()
    local expected = line(500, function(i)
        return noise(i) - 0.5
    end)
    for name, factor in pairs {
        ["2"] = 2,
        ["-1"] = -1,
        ["1/3"] = 1 / 3,
        ["9/25"] = 9 / 25,
        ["1/255"] = 1 / 255,
        ["99/100"] = 0.99,
        ["3.14159[23]"] = math.pi,
    } do
        local found = find(expected * factor, expected)
        assert(found.text:find("times " .. name:gsub("^%-", "%%-") .. "$"), found.text)
        t.near(found.factor, factor, 1e-6)
        t.equal(find(spoilt(expected * factor, 321), expected), {})
    end
end)

t.test("integers are scaled to within rounding", function()
    local function sums_over(divisor, added)
        return line(2000, function(i)
            return math.floor(noise(i) * 2295) // divisor + (added or 0)
        end, "i32")
    end
    t.contains(find(sums_over(25), sums_over(9)).text, "times 9/25, to within rounding")
    t.contains(find(sums_over(9), sums_over(25)).text, "times 25/9, to within rounding")
    t.contains(find(sums_over(3), sums_over(1)).text, "times 1/3, to within rounding")
    t.equal(find(sums_over(9) * 3, sums_over(9)).text, "the output is the reference times 3")
    t.equal(find(sums_over(9) * 2 + 1, sums_over(9)), {})
    t.equal(find(sums_over(2000), sums_over(9)), {})
    t.equal(find(sums_over(9, -4), sums_over(9)).amount, -4)
end)

t.test("a lost fraction is no factor", function()
    local exact = line(500, noise) * 200
    t.equal(find(exact:astype "i32", exact), {})
end)

t.test("an amount is added to every element", function()
    local expected = line(500, noise)
    t.equal(find(expected + 0.1, expected).text, "the output is the reference plus 0.1")
    t.equal(find(expected - 5000, expected).amount, -5000)
    t.equal(find(spoilt(expected + 0.1, 499), expected), {})
    t.equal(find(expected * 2 + 1, expected), {})
end)

t.test("vacuous matches are not given", function()
    local expected = line(64, noise)
    t.equal(find(expected, expected), {})
    t.equal(find(gpu.zeros(64), expected), {})
    t.equal(find(expected, gpu.zeros(64)), {})
    t.equal(find(gpu.full(64, 2), gpu.ones(64)), {})
    t.equal(find(gpu.full(64, 0 / 0), expected), {})
    t.equal(find(gpu.array { 2 }, gpu.array { 1 }), {})
    t.equal(find(gpu.array { 9, 8, 1, 2 }, gpu.array { 1, 2, 5, 3 }), {})
    t.equal(find(spoilt(gpu.zeros(64), 20), spoilt(gpu.zeros(64), 22)), {})
    t.equal(find(spoilt(gpu.ones(64), { 0, 4 }), gpu.ones(64)), {})
end)

t.test("an antisymmetric matrix is as much negated as transposed", function()
    local expected = grid(9, 9, function(y, x)
        return noise(y, x) - noise(x, y)
    end)
    t.equal(find(expected * -1, expected), {})
end)

t.test("unrelated arrays of few values have no likeness", function()
    for seed = 1, 40 do
        local function bits(row)
            return line(8 + seed, function(i)
                return math.floor(noise(row, i) * 2)
            end, "u8")
        end
        t.equal(find(bits(seed), bits(seed + 100)), {}, "seed " .. seed)
    end
end)
