local samples = require "look_samples"
local t = require "harness"

-- Worked out here, and not by the solver's own kernel.
local function residual_of(u, f, h)
    local us = u:reshape({ u.height, u.width }):totable()
    local fs = f:reshape({ f.height, f.width }):totable()
    local function at(y, x)
        return us[y] and us[y][x] or 0
    end
    local errors, sources = 0, 0
    for y, row in ipairs(fs) do
        for x, source in ipairs(row) do
            local neighbours = at(y, x - 1) + at(y, x + 1) + at(y - 1, x) + at(y + 1, x)
            errors = errors + (source + (neighbours - 4 * at(y, x)) / h ^ 2) ^ 2
            sources = sources + source ^ 2
        end
    end
    return math.sqrt(errors / sources)
end

t.test("any shape, to what each type can reach", function()
    local shapes = { { 1, 1 }, { 50 }, { 50, 1 }, { 2, 3 }, { 32, 32 }, { 65, 63 }, { 81, 81 } }
    table.move({ { 1000, 37 }, { 37, 1000 } }, 1, 2, #shapes + 1, shapes)
    for i, shape in ipairs(shapes) do
        for dtype, bound in pairs { f32 = 1e-4, f64 = 1e-12 } do
            local f = gpu.rand(shape, dtype, { pitched = i % 2 == 0 })
            local u, solution = gpu.poisson(f)
            local label = ("%s %s"):format(f.shape, dtype)
            t.equal({ u.shape, u.dtype, solution.converged }, { shape, dtype, true }, label)
            local residual = residual_of(u, f, 1 / (f.width + 1))
            t.near(residual, 0, bound, label)
            t.near(solution.residual, residual, residual / 10 + 1e-15, label)
        end
    end
end)

t.test("the error falls with the square of the spacing", function()
    local function worst_error(n)
        local inputs = { h = 1 / (n + 1) }
        local function sampled(expression)
            expression = expression:gsub("X", "((x + 1) * h)"):gsub("Y", "((y + 1) * h)")
            return gpu.map(expression, inputs, gpu.empty({ n, n }, "f64"))
        end
        local exact = sampled "X * (1 - X) * exp(X) * sinpi(2 * Y)"
        local f = sampled "(X * (X + 3) + 4 * M_PI * M_PI * X * (1 - X)) * exp(X) * sinpi(2 * Y)"
        return gpu.map("fabs(u - exact)", { u = gpu.poisson(f), exact = exact }):max()
    end
    for _, sizes in ipairs { { 19, 39, 79 }, { 15, 31, 63 } } do
        local coarse, middle, fine =
            worst_error(sizes[1]), worst_error(sizes[2]), worst_error(sizes[3])
        t.near(coarse / middle, 4, 0.05)
        t.near(middle / fine, 4, 0.05)
    end
end)

t.test("the solution is where Jacobi sweeps stay", function()
    local f, out = gpu.randn({ 20, 30 }, "f64"), gpu.empty({ 20, 30 }, "f64")
    assert(gpu.poisson(f, { h = 0.25 }, out) == out)
    assert(gpu.allclose(gpu.jacobi(out, f, 0.25), out, { rtol = 0, atol = 1e-14 }))
end)

t.test("rows too long for shared memory", function()
    local native = require "gridsh.native"
    local device = native.device
    native.device = function()
        local info = device()
        info.max_shared = 512
        return info
    end
    local residuals = {}
    for i, shape in ipairs { { 301, 31 }, { 301, 30 } } do
        local f = gpu.rand(shape, "f64")
        residuals[i] = residual_of(gpu.poisson(f, { h = 1 }), f, 1)
    end
    native.device = device
    t.near(residuals[1] + residuals[2], 0, 1e-12)
end)

t.test("it refines for a tight tolerance, and says when that is out of reach", function()
    local f = gpu.rand({ 81, 81 }, "f64")
    local _, first = gpu.poisson(f)
    local _, refined = gpu.poisson(f, { tol = first.residual / 2 })
    t.equal({ first.iterations, refined.iterations, refined.converged }, { 1, 2, true })

    local output, status = t.gridsh(
        "-e",
        [[
        local _, solution = gpu.poisson(gpu.rand {31, 31}, {tol = 1e-9})
        print(solution.converged, solution.residual > 1e-7)]]
    )
    t.equal(status, 0, output)
    t.contains(output, "did not reach tol", "f64", "false\ttrue")
end)

t.test("sources of any size, and zero", function()
    local _, usual = gpu.poisson(gpu.ones({ 9, 9 }, "f64"))
    for _, value in ipairs { 2.0 ^ 700, -2.0 ^ -700 } do
        local _, solution = gpu.poisson(gpu.full({ 9, 9 }, value, "f64"))
        t.equal(solution.residual, usual.residual)
    end
    local u, solution = gpu.poisson(gpu.zeros { 9, 9 })
    t.equal({ u:min(), u:max(), solution.residual, solution.converged }, { 0, 0, 0, true })
end)

t.test("a solution that overflows is not passed off as one", function()
    local output = t.gridsh("-e", "print(gpu.poisson(gpu.full({9, 9}, 1e38), {h = 100}))")
    t.contains(output, "too large for f32", "residual inf")
end)

t.test("bad arguments are refused", function()
    samples.refuses(gpu.ones { 4, 4 }, {
        { "gpu.poisson(a, {h = 0})", "h must be above 0" },
        { "gpu.poisson(a, {h = 1e-200})", "the square of h" },
        { "gpu.poisson(a, {tol = -1})", "tol must be above 0" },
        { "gpu.poisson(a, {tolerance = 1})", "unknown option" },
        { "gpu.poisson(gpu.empty_like(a))", "never written" },
        { "gpu.poisson(a, {}, a)", "in place" },
        { "gpu.poisson(a:astype('i32'))", "f32 and f64" },
        { "gpu.poisson(gpu.ones {2, 2, 2})", "rows and columns" },
        { "a:set(1, 1, 0 / 0) gpu.poisson(a)", "NaN or infinity is in 1 element" },
    })
end)
