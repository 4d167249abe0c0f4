-- NaNs and infinities that arithmetic makes, and those that are no fault.
local t = require "harness"

local function check(body, options)
    options = options or {}
    local c_type, size = options.c_type or "float", options.size or 64
    local frame = "#include <cuda_fp16.h>\n__global__ void k(const float *in, %s *out) {\n"
        .. "int i = blockIdx.x * blockDim.x + threadIdx.x; float x = in[i];\n%s\n}"
    local input = options.input or gpu.arange(size)
    return gpu.kernel(frame:format(c_type, body))
        :check({ grid = size // 32, block = 32 }, input, gpu.zeros(size, options.dtype))
end

local function assert_found(report, line, element, count, ...)
    local found = assert(report.findings[1], report)
    t.equal(
        { #report.findings, found.kind, found.line, found.element, found.count },
        { 1, "not-finite", line, element, count }
    )
    t.contains((found.message:gsub("%s+", " ")), ...)
end

local function assert_clean(report)
    assert(report.ok and #report.unjudged == 0, report)
end

t.test("the first operation that made the value is named, with its operands", function()
    assert_found(
        check "float d = x - 40;\nfloat r = 1 / d;\nout[i] = r + 1;",
        5,
        40,
        1,
        "1 / 0 = inf",
        "thread 8 of block 1"
    )
    assert_found(check "out[i] = sqrtf(x - 2);", 4, 0, 2, "sqrtf(-2) = nan")
    assert_found(
        check("out[i] = log((double)x);", { c_type = "double", dtype = "f64" }),
        4,
        0,
        1,
        "log(0) = -inf"
    )
    assert_found(
        check("out[i] = __float2half(x * 1100);", { c_type = "__half", dtype = "f16" }),
        4,
        60,
        4,
        "66000"
    )
    assert_found(check "atomicAdd(out + 3, x * 1e36f);", 4, 3, 1, "= inf")
end)

t.test(
    "a NaN that arithmetic makes from a deliberate infinity is found among those infinities",
    function()
        local report =
            check "float mask = i % 2 ? 0 : -INFINITY;\nout[i] = i == 36 ? mask * (x - 36) : mask + x;"
        assert_found(report, 5, 36, 32, "-inf*0 = nan")
    end
)

t.test("the value is followed through its halves, its bytes, or an integer", function()
    local made = "auto v = 1 / (x - 3);\n"
    local doubles = { c_type = "double", dtype = "f64" }
    local shuffled = "double v = 1 / (x - 3.0);\nout[i] = __shfl_xor_sync(~0, v, 1);"
    assert_found(check(shuffled, doubles), 4, 2, 1, "1 / 0 = inf")
    assert_found(check(made .. "memcpy(out + i, &v, 4);"), 4, 3, 1, "1 / 0 = inf")
    for _, update in ipairs { "v + __int_as_float(seen)", "fmaxf(v, __int_as_float(seen))" } do
        local loop = "int old = 0, seen;\n"
            .. "do old = atomicCAS((int *)out, seen = old, __float_as_int(%s)); while (old != seen);"
        assert_found(check(made .. loop:format(update)), 4, 0, 1, "1 / 0 = inf")
    end
end)

t.test("an infinity on purpose, or an overflow that ends finite, is no finding", function()
    assert_clean(check "out[i] = i % 3 ? x : -INFINITY;")
    assert_clean(check "out[i] = x + (i % 3 ? 0 : -INFINITY);")
    assert_clean(check 'out[i] = i ? x : nanf("");')
    assert_clean(check "out[i] = 1 / (1 + expf(10 * x));")
    assert_clean(check "out[i] = i % 2 ? fminf(expf(10 * x), 5) : INFINITY;")
    assert_clean(check("out[i] = i % 3 ? x : -INFINITY;", { size = 1 << 18 }))
    assert_clean(check "((int *)out)[i] = ~i;")
    assert_clean(check "out[i] = x + __uint_as_float(0x7f800000u | i << 31);")
    assert_clean(check "float v = __uint_as_float(0x7f800000u | i << 31); out[i] = x + v;")
end)

t.test("what comes from an input that is not finite is no finding", function()
    local input = gpu.arange(64)
    input:set(3, 0 / 0)
    input:set(9, math.huge)
    assert_clean(check("out[i] = expf(x / 64) + (x - x);", { input = input }))
    assert_found(check("out[i] = x / (i - 20);", { input = input }), 4, 20, 3, "20 / 0")
end)

t.test("a NaN that follows from another fault is not reported again", function()
    local report = check "out[i] = 1 / in[i + 1];"
    t.equal({ #report.findings, report.findings[1].kind }, { 1, "out-of-bounds" })
end)
