-- gpu.poisson: a direct solver. A sine transform of the rows leaves a tridiagonal system in each
-- column, and another transform brings their solutions back. It works in f64 whatever the type.
local builtins = require "gridsh.builtins"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local map = require "gridsh.builtins.map"
local native = require "gridsh.native"
local output = require "gridsh.builtins.output"
local reduce = require "gridsh.array.reduce"
local shape = require "gridsh.util.shape"
local written = require "gridsh.array.written"

local poisson = {}

---@class gridsh.Solution
---@field iterations integer direct solves: one, and one more for each refinement
---@field residual number the 2-norm of f + laplace(u), divided by that of f
---@field tol number
---@field converged boolean whether the residual is within `tol`

-- As in the kernels under kernels/builtins/poisson/.
local STRIP, RESIDUAL_ROWS, FFT_THREADS, LEAST_BITS, POINT_BYTES = 32, 4, 512, 6, 16
local POINTS_A_THREAD, WARP, THREADS = 16, geometry.WARP, library.THREADS
local SINES, COLUMNS = "builtins/poisson/sines", "builtins/poisson/columns"
local SQUARES = { file = "builtins/poisson/residual", layout = "dd" }
local LEAST_SAFE_SQUARES, MOST_SAFE_SQUARES = 1e-200, 1e200
-- The transforms leave an error in u of a few roundings of f64.
local SOLVER_ERROR, MAX_ITERATIONS = 2.0 ^ -51, 4

local function thread_for_each(count)
    return { grid = { integers.divide_up(count, THREADS), 1, 1 }, block = { THREADS, 1, 1 } }
end

---Prepares the sine transform of rows of `n` elements.
---@return fun(out: gridsh.Array, from: gridsh.Array, scale: number)
local function sine_transform(n, height)
    local bits = LEAST_BITS
    while 1 << bits < 2 * n do
        bits = bits + 1
    end
    local size, device = 1 << bits, native.device()
    local is_mirrored = size == 2 * (n + 1)
    local is_shared = size * POINT_BYTES <= device.max_shared
    local variant = ("%d, %s"):format(bits, is_shared)

    local jobs = is_mirrored and integers.divide_up(height, 2) or height
    local blocks = math.min(jobs, is_shared and 1 << 20 or device.multiprocessors)
    local block = { math.max(WARP, math.min(size // POINTS_A_THREAD, FFT_THREADS)), 1, 1 }
    local shared = is_shared and size * POINT_BYTES or 0
    local slabs = is_shared and native.null or library.scratch("slabs", "f64", 2 * size * blocks)

    local tables = library.scratch("tables", "f64", 2 * 3 * size)
    library.run(SINES, "sine_tables", thread_for_each(size), tables, bits, n)
    if not is_mirrored then
        local one_block = { grid = { 1, 1, 1 }, block = block, shared = shared }
        library.run(SINES, ("sine_filter<%s>"):format(variant), one_block, tables, slabs)
    end

    local name = is_mirrored and "sines_by_mirror" or "sines_by_chirp"
    return function(out, from, scale)
        library.run(
            SINES,
            ("%s<%s, %s, %s>"):format(name, variant, out.dtype, from.dtype),
            { grid = { blocks, 1, 1 }, block = block, shared = shared },
            out,
            out.pitch,
            from,
            from.pitch,
            n,
            height,
            scale,
            tables,
            slabs
        )
    end
end

local function solve_columns(g)
    local width, height = g.width, g.height
    local strips = integers.divide_up(height, STRIP)
    local ratios = library.scratch("ratios", "f64", width)
    local sums = library.scratch("sums", "f64", 2 * (strips + 1) * width)
    local function run(name, rows, ...)
        library.run(COLUMNS, name, library.cover(width, rows), ...)
    end
    library.run(COLUMNS, "column_ratios", thread_for_each(width), ratios, width)
    run("sum_strips", strips, sums, g, g.pitch, ratios, width, height, strips)
    run("carry_sums", 2, sums, ratios, width, strips)
    run("solve_strips", strips, g, g.pitch, sums, ratios, width, height, strips)
end

---Solves once, with no refinement. `u` may be `f`.
local function solve_directly(u, f, h)
    -- Short rows keep the transform in shared memory, and long columns keep their sums accurate.
    if f.width > f.height then
        local turned <close> = builtins.transpose(f)
        solve_directly(turned, turned, h)
        if #u.shape == 1 then
            u:set({}, turned:reshape(u.size))
        else
            builtins.transpose(turned, u)
        end
        return
    end
    local wide <close> = u.dtype ~= "f64" and native.allocate(u.shape, "f64") or nil
    local work = wide or u
    local transform = sine_transform(f.width, f.height)
    transform(work, f, h * h)
    solve_columns(work)
    transform(u, work, 2 / (f.width + 1))
end

local function sum_squares(u, f, h, residuals, scale)
    return reduce.summarise(
        SQUARES,
        ("residual<%s>"):format(u.dtype),
        reduce.geometry(u.width, integers.divide_up(u.height, RESIDUAL_ROWS)),
        residuals or native.null,
        u,
        u.pitch,
        f,
        f.pitch,
        u.width,
        u.height,
        1 / (h * h),
        scale
    )
end

---@param residuals gridsh.Array? gets f + laplace(u)
local function relative_residual(u, f, h, residuals)
    local of_residual, of_source = sum_squares(u, f, h, residuals, 1)
    if not (of_source > LEAST_SAFE_SQUARES and of_source < MOST_SAFE_SQUARES) then
        local found = f:stats()
        if found.nan + found.inf > 0 then
            local count = format.counted(found.nan + found.inf, "element")
            errors.refuse("gpu.poisson: f must be finite, but NaN or infinity is in %s", count)
        end
        local largest = math.max(-found.min, found.max)
        if not (largest > 0) then
            return 0.0
        end
        of_residual, of_source = sum_squares(u, f, h, nil, math.min(1 / largest, 1e300))
    end
    -- The sum is NaN if u has overflowed.
    return of_residual == of_residual and math.sqrt(of_residual / of_source) or math.huge
end

---Rounding u moves the residual by up to the type's precision times the condition number.
local function reachable_tolerance(f)
    local function least_eigenvalue(extent)
        return 4 * math.sin(math.pi / (2 * (extent + 1))) ^ 2
    end
    local condition = 8 / (least_eigenvalue(f.width) + least_eigenvalue(f.height))
    return (2.0 ^ -dtype.digits[f.dtype] + SOLVER_ERROR) * condition
end

local function refine(u, f, h)
    local correction <close> = native.allocate(u.shape, "f64")
    relative_residual(u, f, h, correction)
    solve_directly(correction, correction, h)
    map.map("u + correction", { u = u, correction = correction }, u)
end

local Solution = { result_type = "poisson" }

function Solution.__tostring(solution)
    return ("relative residual %.2g after %s, %s the tolerance of %.2g"):format(
        solution.residual,
        format.counted(solution.iterations, "direct solve"),
        solution.converged and "within" or "which is over",
        solution.tol
    )
end

local function warn_of_miss(u, solution)
    local advice = u.dtype == "f32" and ' (try f:astype("f64"))' or ""
    local problem = ("%s cannot do better at this size%s"):format(u.dtype, advice)
    if solution.residual == math.huge then
        problem = "the solution is too large for " .. u.dtype
    end
    errors.warn("gpu.poisson did not reach tol, since %s. It left a %s", problem, solution)
end

local function positive(value, what)
    if expect.finite(value, what) <= 0 then
        expect.refuse(value, what, "above 0")
    end
    return value + 0.0
end

---Solves -laplace(u) = f with the five-point stencil, for a u that is zero outside the array.
---@param f gridsh.Array f32 or f64
---@param options {h: number?, tol: number?}?
---@param out gridsh.Array?
---@return gridsh.Array u
---@return gridsh.Solution
function poisson.solve(f, options, out)
    expect.array(f, "gpu.poisson: f")
    options = expect.options(options, { "h", "tol" }, "gpu.poisson")
    if #f.shape > 2 then
        errors.refuse("gpu.poisson takes rows and columns, not %s", shape.describe(f))
    elseif f.dtype ~= "f32" and f.dtype ~= "f64" then
        errors.refuse('gpu.poisson works on f32 and f64, not %s; try f:astype("f64")', f.dtype)
    elseif written.record(f) then
        errors.refuse("gpu.poisson: f has elements that were never written")
    elseif out == f then
        errors.refuse("gpu.poisson cannot work in place: out must be another array")
    end
    local h = positive(options.h or (1 / (f.width + 1)), "gpu.poisson: h")
    local tol = positive(options.tol or reachable_tolerance(f), "gpu.poisson: tol")
    if not (h > 1e-150 and h < 1e150) then
        errors.refuse("gpu.poisson: the square of h = %g is outside the range of f64", h)
    end
    local u = output("gpu.poisson", out, f.shape, f.dtype, f)

    solve_directly(u, f, h)
    local iterations, residual, before = 1, relative_residual(u, f, h), math.huge
    while residual > tol and residual < before / 2 and iterations < MAX_ITERATIONS do
        refine(u, f, h)
        iterations, residual, before = iterations + 1, relative_residual(u, f, h), residual
    end

    local solution = setmetatable(
        { iterations = iterations, residual = residual, tol = tol, converged = residual <= tol },
        Solution
    )
    if not solution.converged then
        warn_of_miss(u, solution)
    end
    return u, solution
end

return poisson
