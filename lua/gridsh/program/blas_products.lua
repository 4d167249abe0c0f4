-- The calls of cuBLAS on matrices: gemv, and gemm in its several forms.
local blas_overlaps = require "gridsh.program.blas_overlaps"
local blas_scalars = require "gridsh.program.blas_scalars"
local errors = require "gridsh.util.errors"
local library_arrays = require "gridsh.program.library_arrays"
local library_calls = require "gridsh.program.library_calls"
local library_sizes = require "gridsh.program.library_sizes"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local product = require "gridsh.builtins.product"
local set_of = require "gridsh.util.set_of"
local tables = require "gridsh.util.tables"

local blas_products = { calls = {} }

---By cudaDataType.
local TYPES = { [0] = "f32", [1] = "f64", [2] = "f16", [3] = "i8", [10] = "i32", [14] = "bf16" }

---By cublasComputeType_t: the type of alpha and beta. Older code passes a cudaDataType instead.
local COMPUTE_TYPES = tables.merged(TYPES)
for name, codes in pairs {
    f16 = { 64, 65 },
    f32 = { 68, 69, 74, 75, 77, 78 },
    f64 = { 70, 71, 79 },
    i32 = { 72, 73 },
} do
    for _, code in ipairs(codes) do
        COMPUTE_TYPES[code] = name
    end
end

---The types that cuBLAS allows together: of A and B, of C, and to compute in.
local MIXTURES = set_of [[f16,f16,f16 i8,i32,i32 f16,f16,f32 bf16,bf16,f32 i8,f32,f32 f16,f32,f32
    bf16,f32,f32 f32,f32,f32 f64,f64,f64]]

local PLAIN, CONJUGATE = 0, 2
local MATRIX, POINTER_BYTES = "<i8i8i8i8", 8

local function refuse_arguments(asked, operations, sizes, matrices)
    if
        math.min(table.unpack(operations)) < PLAIN
        or math.max(table.unpack(operations)) > CONJUGATE
    then
        library_calls.fail(
            asked,
            "INVALID_VALUE",
            { headline = "is given an operation that is no cublasOperation_t" }
        )
    elseif math.min(table.unpack(sizes)) < 0 then
        local headline = ("is given the size %d, which is negative"):format(
            math.min(table.unpack(sizes))
        )
        library_calls.fail(asked, "INVALID_VALUE", { kind = "wrong-size", headline = headline })
    end
    for _, x in ipairs(matrices) do
        if x.leading < math.max(x.rows, 1) then
            local reason, cure = library_sizes.row_major_cause(x)
            local headline = "is given ld%s = %d, which is less than the %d rows of %s"
            library_calls.fail(asked, "INVALID_VALUE", {
                kind = "wrong-pitch",
                headline = headline:format(x.role:lower(), x.leading, x.rows, x.role),
                reasons = { reason },
                cure = cure
                    or "a leading dimension is the distance from one column to the next, in elements.",
            })
        end
    end
end

---`rows` and `columns` are those after the operation.
local function matrix(fields, operation, rows, columns)
    fields.is_matrix, fields.is_transposed, fields.reads = true, operation ~= PLAIN, true
    fields.rows, fields.columns = rows, columns
    if fields.is_transposed then
        fields.rows, fields.columns = columns, rows
    end
    return fields
end

---A vector is stored as a row and used as a column, so it too is transposed.
---@return gridsh.StridedMatrix
local function strided(x)
    local start, step = native.null, 0
    if x.buffer then
        start, step = library_arrays.start(x)
    end
    local is_transposed = x.is_transposed or not x.is_matrix
    local down, across = is_transposed and step or 1, is_transposed and 1 or step
    return { start = start, dtype = x.dtype, down = down, across = across, batch = x.stride or 0 }
end

---With no terms to add, A and B are not looked at.
---@param triples gridsh.LibraryOperand[][] the A, B and C of each product
---@param list gridsh.LibraryOperand[] what else the call reads
local function multiply(asked, sizes, triples, list)
    local k = sizes.alpha ~= 0 and sizes.k or 0
    local cure =
        "beta is %g, so the call adds to what %s holds. Pass a beta of 0, or fill %s first."
    local matrices = {}
    for _, triple in ipairs(triples) do
        local c = triple[3]
        c.writes, c.reads, c.cure_of_reading =
            true, sizes.beta ~= 0, cure:format(sizes.beta, c.role, c.role)
        lists.append(matrices, k > 0 and triple or { c })
    end
    library_arrays.work_on(asked, lists.append(list, matrices), function()
        for _, triple in ipairs(triples) do
            local a, b, c = table.unpack(lists.map(triple, strided))
            product.run(tables.merged(sizes, { a = a, b = b, c = c, k = k }))
        end
    end)
    blas_overlaps.judge(asked, matrices)
end

---@return gridsh.LibraryOperand[] scalars that are on the device
local function read_factors(asked, sizes, element_type, alpha, beta)
    local scalars = {}
    sizes.alpha = blas_scalars.read(asked, "alpha", alpha, element_type, scalars)
    sizes.beta = blas_scalars.read(asked, "beta", beta, element_type, scalars)
    return scalars
end

---The matrices of a gemmBatched are behind three lists of pointers.
local function multiply_listed(asked, sizes, matrices, others)
    local pointers, count = {}, sizes.batches
    for i, x in ipairs(matrices) do
        pointers[i] = library_arrays.vector(
            ("the list of each %s"):format(x.role),
            x.address,
            "u64",
            count,
            1,
            "reads"
        )
        pointers[i].cure_of_host = "copy the list of pointers to the device too."
    end
    library_arrays.find(asked, pointers)
    local triples = {}
    for i, x in ipairs(matrices) do
        local bytes = native.read_range(
            native.address((library_arrays.start(pointers[i]))),
            count * POINTER_BYTES
        )
        for batch = 1, count do
            local address = string.unpack("<i8", bytes, (batch - 1) * POINTER_BYTES + 1)
            triples[batch] = lists.append(
                triples[batch] or {},
                { tables.merged(x, { address = address, batches = 1 }) }
            )
        end
    end
    multiply(asked, tables.merged(sizes, { batches = 1 }), triples, lists.append(others, pointers))
end

local function read_matrices(asked, batches)
    local matrices, at = {}, 1
    for i, role in ipairs { "A", "B", "C" } do
        local x = { role = role, batches = batches }
        local code
        x.address, code, x.leading, x.stride, at = string.unpack(MATRIX, asked.call.bytes, at)
        x.dtype = TYPES[code]
            or errors.raise(
                "unsupported",
                "gridsh's %s lacks the cudaDataType %d, which %s has",
                asked.name,
                code,
                role
            )
        matrices[i] = x
    end
    return table.unpack(matrices)
end

local gemm = library_calls.handler(
    function(asked, _, transa, transb, m, n, k, alpha, beta, batches, compute)
        local a, b, c = read_matrices(asked, batches)
        asked.output = c.address
        library_calls.handle(asked)
        local matrices =
            { matrix(a, transa, m, k), matrix(b, transb, k, n), matrix(c, PLAIN, m, n) }
        refuse_arguments(asked, { transa, transb }, { m, n, k, batches }, matrices)
        local sums = COMPUTE_TYPES[compute] or "an unknown type"
        if a.dtype ~= b.dtype or not MIXTURES[("%s,%s,%s"):format(a.dtype, c.dtype, sums)] then
            local headline = "cannot multiply %s by %s into %s while it computes in %s"
            library_calls.fail(
                asked,
                "NOT_SUPPORTED",
                { headline = headline:format(a.dtype, b.dtype, c.dtype, sums) }
            )
        elseif math.min(m, n, batches) == 0 then
            return
        end
        local sizes = { m = m, n = n, k = k, batches = batches }
        local scalars = read_factors(asked, sizes, sums, alpha, beta)
        if asked.name:find("gemmBatched") then
            multiply_listed(asked, sizes, matrices, scalars)
        else
            a.other_factor, b.other_factor = b, a
            multiply(asked, sizes, { matrices }, scalars)
        end
    end
)

local gemv = library_calls.handler(
    function(asked, _, trans, m, n, alpha, a_address, lda, x_address, incx, beta, y_address, incy)
        asked.output = y_address
        library_calls.handle(asked)
        local element_type = asked.name == "cublasSgemv" and "f32" or "f64"
        local sizes =
            { m = trans == PLAIN and m or n, n = 1, k = trans == PLAIN and n or m, batches = 1 }
        local a = {
            role = "A",
            address = a_address,
            dtype = element_type,
            leading = lda,
            is_of_gemv = true,
        }
        local x = library_arrays.vector("x", x_address, element_type, sizes.k, incx, "reads")
        local y = library_arrays.vector("y", y_address, element_type, sizes.m, incy, "writes")
        refuse_arguments(asked, { trans }, { m, n }, { matrix(a, trans, sizes.m, sizes.k) })
        if incy == 0 then
            library_calls.fail(
                asked,
                "INVALID_VALUE",
                { kind = "wrong-pitch", headline = "is given an increment of 0 for y" }
            )
        elseif m > 0 and n > 0 then
            multiply(
                asked,
                sizes,
                { { a, x, y } },
                read_factors(asked, sizes, element_type, alpha, beta)
            )
        end
    end
)

blas_products.calls.cublasSgemv, blas_products.calls.cublasDgemv = gemv, gemv
for name in ("SgemmEx GemmEx GemmStridedBatchedEx"):gmatch("%S+") do
    blas_products.calls["cublas" .. name] = gemm
end
for letter in ("SDH"):gmatch(".") do
    for _, form in ipairs { "", "Batched", "StridedBatched" } do
        blas_products.calls[("cublas%sgemm%s"):format(letter, form)] = gemm
    end
end

return blas_products
