-- The calls of cuBLAS on vectors: axpy, scal, dot and nrm2.
local blas_overlaps = require "gridsh.program.blas_overlaps"
local blas_scalars = require "gridsh.program.blas_scalars"
local dtype = require "gridsh.util.dtype"
local library = require "gridsh.array.library"
local library_arrays = require "gridsh.program.library_arrays"
local library_calls = require "gridsh.program.library_calls"
local native = require "gridsh.native"
local product = require "gridsh.builtins.product"

local blas_vectors = { calls = {} }

---A long sum is a batch of sums of this many terms, so that it fills a GPU.
local PIECE = 1 << 14

local function run_kernel(name, element_type, count, ...)
    library.run(
        "support/vectors",
        ("%s<%s>"):format(name, element_type),
        library.along_x(count),
        ...
    )
end

local function axpy(asked, element_type, n, alpha_address, x_address, incx, y_address, incy)
    local list = {}
    local alpha = n > 0 and blas_scalars.read(asked, "alpha", alpha_address, element_type, list)
        or 0
    if alpha ~= 0 then
        local x = library_arrays.vector("x", x_address, element_type, n, incx, "reads")
        local y = library_arrays.vector("y", y_address, element_type, n, incy, "updates")
        library_arrays.work_on(asked, { x, y, table.unpack(list) }, function()
            local to, to_step = library_arrays.start(y)
            local from, from_step = library_arrays.start(x)
            run_kernel("add_multiple", element_type, n, to, to_step, from, from_step, n, alpha)
        end)
        if x_address ~= y_address or incx ~= incy then -- an element may be added to itself
            blas_overlaps.judge(asked, { x, y })
        end
    end
end

local function scal(asked, element_type, n, alpha_address, x_address, incx)
    if n > 0 and incx > 0 then
        local list = { library_arrays.vector("x", x_address, element_type, n, incx, "updates") }
        local alpha = blas_scalars.read(asked, "alpha", alpha_address, element_type, list)
        library_arrays.work_on(asked, list, function()
            run_kernel(
                "scale_vector",
                element_type,
                n,
                (library_arrays.start(list[1])),
                incx,
                n,
                alpha
            )
        end)
    end
end

---The elements of `x` from `first` on, as a row or a column for each piece.
local function in_pieces(x, first)
    local start, step = library_arrays.start(x)
    local address = native.address(start) + first * step * dtype.size[x.dtype]
    start = native.untyped_pointer(nil, address)
    return { start = start, dtype = x.dtype, down = step, across = step, batch = PIECE * step }
end

local function sum_pieces(x, y, first, length, pieces)
    if length * pieces == 0 then
        return 0.0
    end
    local sums = library.scratch("dot", "f64", pieces)
    product.by_kernel {
        a = in_pieces(x, first),
        b = in_pieces(y, first),
        c = { start = sums, dtype = "f64", down = 1, across = 1, batch = 1 },
        m = 1,
        n = 1,
        k = length,
        batches = pieces,
        alpha = 1,
        beta = 0,
    }
    local bytes, total = native.read_range(native.address(sums), 8 * pieces), 0.0
    for at = 1, #bytes, 8 do
        total = total + string.unpack("<d", bytes, at)
    end
    return total
end

---In doubles, where no square of a float overflows.
local function sum_of_products(x, y, n)
    local rest = n % PIECE
    return sum_pieces(x, y, 0, PIECE, n // PIECE) + sum_pieces(x, y, n - rest, rest, 1)
end

local function dot(asked, element_type, n, x_address, incx, y_address, incy, result)
    local x = library_arrays.vector("x", x_address, element_type, n, incx, "reads")
    local y = library_arrays.vector("y", y_address, element_type, n, incy, "reads")
    blas_scalars.produce(asked, result, element_type, n > 0 and { x, y } or {}, function()
        return n > 0 and sum_of_products(x, y, n) or 0
    end)
end

local function nrm2(asked, element_type, n, x_address, incx, result)
    local x = n > 0
        and incx > 0
        and library_arrays.vector("x", x_address, element_type, n, incx, "reads")
    blas_scalars.produce(asked, result, element_type, { x or nil }, function()
        return x and math.sqrt(sum_of_products(x, x, n)) or 0
    end)
end

for name, answer in pairs { axpy = axpy, scal = scal, dot = dot, nrm2 = nrm2 } do
    for letter, element_type in pairs { S = "f32", D = "f64" } do
        blas_vectors.calls["cublas" .. letter .. name] = library_calls.handler(
            function(asked, _, ...)
                library_calls.handle(asked)
                answer(asked, element_type, ...)
            end
        )
    end
end

return blas_vectors
