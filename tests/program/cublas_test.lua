-- Programs that call cuBLAS and cuRAND.
local marked_place = require "marked_place"
local t = require "harness"

local FOLDER = "tests/data/programs/"
local MISTAKES = FOLDER .. "cublas_mistakes.cu"

local function on_one_line(text)
    return (tostring(text):gsub("%s+", " "))
end

t.test("each call gives what NVIDIA's libraries gave", function()
    local options = { "-lcublas", "-lcurand" }
    local right = gpu.run(FOLDER .. "cublas.cu", { options = options })
    local wrong = gpu.run(FOLDER .. "cublas.cu", { options = options, args = { "refusals" } })
    assert(right.ok, tostring(right))
    t.contains(on_one_line(right), "which are not cuRAND's")
    assert(tostring(right):find("cublasSgemmBatched[^\n]* 1 call\n"), tostring(right))
    t.equal(#wrong.findings, select(2, wrong.output:gsub(": [1-9]%d*\n", "")))

    local split_lines = require("gridsh.cxx.source_file").split_lines
    t.equal(
        split_lines(right.output .. wrong.output),
        split_lines(t.read_file(FOLDER .. "cublas.txt"))
    )
end)

-- Columns: the group, the case, its kind, its line, a part of its message, and the mended output.
for _, case in ipairs {
    { "row-major", "tall", "wrong-pitch", "as row-major", "suits a row-major matrix", 5 },
    { "row-major", "wide", "out-of-bounds", "as row-major", "swap A with B and m with n", 8 },
    { "squares", "host-matrix", "host-pointer", "the product", "`host`, which is host memory", 4 },
    {
        "squares",
        "device-alpha",
        "device-pointer",
        "the product",
        "takes alpha to be on the host",
        4,
    },
    { "squares", "host-alpha", "host-pointer", "the product", "has CUBLAS_POINTER_MODE_DEVICE", 4 },
    { "squares", "unset-c", "uninitialized", "the product", "beta is 1", 4 },
    {
        "squares",
        "too-wide",
        "out-of-bounds",
        "the product",
        "needs 80 bytes, and there are 64",
        4,
    },
    {
        "squares",
        "too-narrow",
        "unwritten",
        "the fetch",
        "4 elements of `c` that nothing wrote",
        4,
    },
    { "squares", "freed", "use-after-free", "the product", "`b`, which has been freed, as B", 4 },
    { "squares", "two-streams", "stream-race", "the product", "the cublasSgemm in `second`", 8 },
    { "other", "long-stride", "out-of-bounds", "the batch", "4 times with a stride of 16", 2 },
    { "other", "alpha-in-doubles", "wrong-size", "the Ex", "has the type `double`", 4 },
    { "other", "count-in-bytes", "out-of-bounds", "the draw", "the output, of 64 elements", 5 },
    {
        "other",
        "size-as-count",
        "out-of-bounds",
        "the bare draw",
        "hold 16 elements, pass that",
        5,
    },
    { "other", "axpy-in-bytes", "out-of-bounds", "the long sum", "is given bytes in `bytes`.", 4 },
    { "other", "transfer-in-bytes", "wrong-size", "the long transfer", "bytes in `bytes`.", 4 },
    { "other", "short-stride", "overlap", "the close batch", "strideC is 1", 2 },
    { "other", "shared-rows", "overlap", "the update", "writes C over elements of B", 2 },
    { "squares", "in-place", "overlap", "the product", "writes C over elements of B", 4 },
    { "row-major", "half-swapped", "out-of-bounds", "half swapped", "swap both", 3 },
    { "types", "half-scalars", "wrong-size", "the mixed product", "has the type `__half`", 4 },
    { "types", "whole-alpha", "wrong-size", "the mixed product", "has the type `int`", 4 },
    { "types", "floats-as-halves", "wrong-size", "the mixed product", "`a` points to `float`", 4 },
    { "other", "no-wait", "missing-sync", "the touch", "the cublasSaxpy", 3 },
} do
    local group, name, kind, mark, part, output = table.unpack(case)
    t.test(("%s %s is found, and its mended twin passes"):format(group, name), function()
        local result = gpu.run(MISTAKES, { args = { group, name } })
        t.equal(#result.findings, 1, tostring(result))
        local found = result.findings[1]
        t.equal(found.kind, kind, found.message)
        t.equal(("%s:%d"):format(found.file, found.line), marked_place(MISTAKES, mark))
        t.contains(on_one_line(found), part)

        local mended = gpu.run(MISTAKES, { args = { group, name, "mended" } })
        assert(mended.ok, tostring(mended))
        t.equal(mended.output, output .. "\n")
    end)
end

t.test("the command line takes the libraries as nvcc does", function()
    local output, status = t.gridsh("-lcublas", "-lcurand", MISTAKES, "row-major", "tall", "mended")
    t.equal(status, 0, output)
end)

t.test("with no header, any other call is refused by name", function()
    t.write_file(
        t.path("solve.cpp"),
        '#include "absent/curand.h"\nint main() { return curandGeneratePoisson(0, 0, 0, 1); }\n'
    )
    local err = select(2, pcall(gpu.run, t.path("solve.cpp")))
    t.equal(err.kind, "unsupported", tostring(err))
    t.contains(err.message, "cuRAND lacks curandGeneratePoisson")
end)
