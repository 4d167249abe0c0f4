-- What gpu.compare says of a kernel that disagrees: its line, its cause, and the inputs that differ.
local t = require "harness"

local PARAMETERS = "(T *out, const T *in, const int *map)"

local function kernel(body, c_type, name)
    local source = "typedef %s T;\n__global__ void %s%s {\nint i = threadIdx.x;\n%s\n}"
    return {
        gpu.kernel(source:format(c_type or "float", name or "mine", PARAMETERS, body)),
        grid = 1,
        block = 4,
    }
end

local function in_c(body, c_type)
    local source = "typedef %s T;\nvoid theirs%s {\nfor (int i = 0; i < 4; i++) {\n%s\n}}"
    return gpu.cfunc(source:format(c_type or "float", PARAMETERS, body))
end

local function compare(reference, contender, out, input)
    input = input or gpu.rand(32) + 1
    out = out or gpu.zeros(4, input.dtype)
    local before = input:totable()
    local result = gpu.compare(reference, contender, out, input, gpu.array({ 3, 2, 1, 0 }, "i32"))
    t.equal(input:totable(), before)
    return result.results[2].error, (tostring(result):gsub("%s+", " "))
end

local function sum(from, to, term)
    local text = "T sum = 0;\nfor (int j = %d; j < %d; j++)\nsum += %s;\nout[i] = sum;"
    return text:format(from, to, term or "in[i * 6 + j]")
end

---Runs the test with a C function as the reference, and then with a kernel.
local function test_both(name, right, wrong, options, expectations)
    for _, kind in ipairs { "a C function", "a kernel" } do
        t.test(("%s, against %s"):format(name, kind), function()
            local reference = kind == "a kernel" and kernel(right, options.type, "theirs")
                or in_c(right, options.type)
            local out, input = options.out and options.out(), options.input and options.input()
            expectations(compare(reference, kernel(wrong, options.type), out, input))
        end)
    end
end

local function inputs_are(missing, extra)
    return function(err, text)
        t.equal({ err.missing_inputs, err.extra_inputs }, { missing, extra }, text)
    end
end

test_both("a loop that stops short", sum(0, 6), sum(0, 4), {}, function(err, text)
    inputs_are({ ["in"] = { 4, 5 } }, {})(err, text)
    t.equal({ err.kind, err.causes, err.line }, { "mismatch", { "missing-terms" }, 6 }, text)
    t.contains(text, "6 | sum += in[i * 6 + j];", "from: [0] = in[0] + in[1]", "cause: ")
    t.contains(text, "for out[0], theirs uses in[4] and in[5], which mine does not.")
end)

test_both("a window one place off", sum(0, 6), sum(1, 7), {}, function(err, text)
    inputs_are({ ["in"] = { 0 } }, { ["in"] = { 6 } })(err, text)
    t.contains(text, "mine uses in[6], which theirs does not.")
end)

test_both("integers", sum(0, 6), sum(1, 7), {
    type = "int",
    input = function()
        return gpu.arange(32, "i32")
    end,
}, inputs_are({ ["in"] = { 0 } }, { ["in"] = { 6 } }))

test_both(
    "an index that both read is not missing",
    "out[i] = in[map[i]];",
    "out[i] = in[map[i] + 1];",
    {},
    inputs_are({ ["in"] = { 3 } }, { ["in"] = { 4 } })
)

test_both(
    "an element that only decides a branch is not missing",
    "out[i] = in[i] < 5 ? 7 : in[i];",
    "if (in[i] >= 5) out[i] = in[i]; else out[i] = 8;",
    {},
    inputs_are({}, {})
)

local function rising()
    return gpu.arange(32)
end
local BY_TEST =
    "T m = -1;\nfor (int j = 0; j < %d; j++) if (in[i + j] > m) m = in[i + j];\nout[i] = m;"
local BY_CALL = "T m = -1;\nfor (int j = 0; j < %d; j++) m = fmaxf(m, in[i + j]);\nout[i] = m;"
test_both(
    "the losers of a maximum are not missing",
    BY_CALL:format(6),
    BY_TEST:format(5),
    { input = rising },
    inputs_are({ ["in"] = { 5 } }, {})
)
test_both(
    "the losers of a maximum are not extra",
    BY_TEST:format(6),
    BY_CALL:format(5),
    { input = rising },
    inputs_are({ ["in"] = { 5 } }, {})
)

test_both(
    "an element that the reference leaves alone",
    "if (i) out[i] = in[i];",
    "out[i] = in[i];",
    {},
    inputs_are(nil, nil)
)

test_both(
    "an element that the contender leaves alone",
    "out[i] = in[i];",
    "if (i < 3)\nout[i] = in[i];",
    {},
    function(err, text)
        t.equal({ err.kind, err.causes, err.line }, { "unwritten", { "never-written" }, 4 }, text)
    end
)

t.test("a C function that rejects NaN in any way gives no false claim", function()
    for _, reaction in ipairs { "abort()", "return", "{ out[i] = NAN; return; }" } do
        local test = ("for (int j = 0; j < 32; j++) if (isnan(in[j])) %s;\n"):format(reaction)
        local err, text = compare(in_c(test .. sum(0, 6)), kernel(sum(0, 5)))
        for _, index in ipairs(err.missing_inputs["in"] or {}) do
            t.equal(index, 5, text)
        end
        t.equal({ err.extra_inputs, err.partial_inputs.missing }, { {}, true }, text)
    end
end)

t.test("a weight of 0 does not make an input extra", function()
    local term = "in[i * 6 + j] * map[j]"
    local err, text = compare(
        in_c(sum(0, 4, term), "int"),
        kernel(sum(0, 4, term) .. "out[i]++;", "int"),
        nil,
        gpu.arange(32, "i32") + 1
    )
    t.equal({ err.missing_inputs, err.extra_inputs["in"] }, { {} }, text)
end)

t.test("a search that is cut short says so", function()
    local err, text =
        compare(in_c(sum(0, 20000, "in[j]")), kernel(sum(0, 2, "in[j]")), nil, gpu.rand(20000))
    t.equal({ err.partial_inputs.missing, err.missing_inputs["in"][1] >= 2 }, { true, true })
    t.contains(text, "theirs uses at least")
end)

t.test("an output that held its answer is followed from the start that the kernel had", function()
    local input, reference = gpu.rand(32), in_c "out[i] = in[i];"
    local err, text = compare(reference, kernel "out[i] += in[i];", input:slice { 0, 4 }, input)
    t.equal({ err.line, err.causes, err.extra_inputs }, { 4, {}, { out = { 0 } } }, text)
    t.contains(text, "It agrees if `out` starts as zeros")
end)
