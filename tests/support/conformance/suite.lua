-- Turns a subject's forms into a kernel and runs it: each thread takes one case of every form.
local forms = require "conformance.forms"
local values = require "conformance.values"

local suite = {}

suite.SUBJECTS = {
    "integer",
    "float",
    "half",
    "fusion",
    "convert",
    "compare",
    "memory",
    "warp",
    "maths",
    "intrinsics",
    "random",
    "tensor",
    "grid",
}

local BLOCK, MOST_CASES = 128, 1024
-- A GPU's assembler takes more than linear time in a kernel's length.
local FORMS_A_KERNEL = 64

local PRELUDE = [[
typedef unsigned short u16, b16, u8, s8, s16, f16, bf16;
typedef unsigned u32, b32, f16x2, bf16x2, count, byte, lane, thread;
typedef int s32, small;
typedef unsigned long long u64, b64;
typedef long long s64;
typedef float f32;
typedef double f64;

template <int BYTES> struct Word;
template <> struct Word<2> { typedef u16 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<8> { typedef u64 Type; };
template <typename T> using Bits = typename Word<sizeof(T)>::Type;

template <typename T> __device__ T value_of(Bits<T> bits) { return (T)bits; }
template <> __device__ f32 value_of<f32>(u32 bits) { return __uint_as_float(bits); }
template <> __device__ f64 value_of<f64>(u64 bits) { return __longlong_as_double(bits); }
template <typename T> __device__ Bits<T> bits_of(T value) { return value; }
__device__ u32 bits_of(f32 value) { return __float_as_uint(value); }
__device__ u64 bits_of(f64 value) { return __double_as_longlong(value); }

#define OPERAND(T, name, row) \
    Bits<T> name##_bits = in[(row) * CASES + i]; T name = value_of<T>(name##_bits); (void)name;
]]

local KERNEL_HEAD = [[
__global__ void part%d(s64 *out, const s64 *in, s64 *cells) {
    __shared__ s64 shared_cells[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    s64 *cell = cells + i, *shared = shared_cells + threadIdx.x; (void)cell, (void)shared;]]

---@class Suite
---@field forms Form[]
---@field cases table<Form, Cases>
---@field inputs integer[][] rows of operands, padded with zeros
---@field source string
---@field kernels table<string, gridsh.Kernel>? once it has run

local function padded(list)
    local row = table.move(list, 1, #list, 1, {})
    for i = #list + 1, MOST_CASES do
        row[i] = 0
    end
    return row
end

---Forms with the same operand types share their cases, and their rows of the input.
local function inputs_of(form, built, known)
    local key = table.concat(form.operands, " ")
    if not known[key] then
        known[key] = { cases = values.cases(form.operands), first_row = #built.inputs }
        for _, list in ipairs(known[key].cases) do
            assert(#list <= MOST_CASES, key)
            table.insert(built.inputs, padded(list))
        end
    end
    return known[key].cases, known[key].first_row
end

local function form_source(form, index, first_row)
    local declarations = {}
    for i, type_name in ipairs(form.operands) do
        declarations[i] = ("OPERAND(%s, %s, %d)"):format(
            type_name,
            forms.OPERAND_NAMES[i],
            first_row + i - 1
        )
    end
    return ("{ %s Bits<%s> d; %s out[%d * CASES + i] = d; }"):format(
        table.concat(declarations, " "),
        form.result,
        form.statement,
        index
    )
end

---@param subject string
---@return Suite
function suite.build(subject)
    local built = { forms = require("conformance.subjects." .. subject), cases = {}, inputs = {} }
    local lines = { ("constexpr int CASES = %d, BLOCK = %d;"):format(MOST_CASES, BLOCK), PRELUDE }
    for _, header in ipairs(built.forms.headers or {}) do
        table.insert(lines, 1, ("#include <%s>"):format(header))
    end
    table.insert(lines, built.forms.helpers)
    local known = {}
    for i, form in ipairs(built.forms) do
        if i % FORMS_A_KERNEL == 1 then
            table.insert(lines, KERNEL_HEAD:format(i // FORMS_A_KERNEL))
        end
        local cases, first_row = inputs_of(form, built, known)
        built.cases[form] = cases
        table.insert(lines, form_source(form, i - 1, first_row))
        if i % FORMS_A_KERNEL == 0 or i == #built.forms then
            table.insert(lines, "}")
        end
    end
    built.source = table.concat(lines, "\n")
    return built
end

local function launch_raw(kernel, config, ...)
    config.raw = true
    kernel:launch(config, ...)
end

---@param built Suite
---@param launch fun(kernel: gridsh.Kernel, config: table, ...: gridsh.Array)? by default, a raw one
---@return gridsh.Array outputs a row for each form
function suite.run(built, launch)
    launch = launch or launch_raw
    built.kernels = built.kernels or gpu.module(built.source)
    local outputs = gpu.zeros({ #built.forms, MOST_CASES }, "i64")
    local inputs <close> = gpu.array(built.inputs, "i64")
    local cells <close> = gpu.zeros(MOST_CASES, "i64")
    for part = 0, (#built.forms - 1) // FORMS_A_KERNEL do
        local config = { grid = MOST_CASES // BLOCK, block = BLOCK }
        launch(built.kernels["part" .. part], config, outputs, inputs, cells)
    end
    return outputs
end

---@param built Suite
---@param outputs gridsh.Array
---@return table<string, integer[]> results by the form's name, one for each case
function suite.results(built, outputs)
    local rows, results = outputs:totable(), {}
    for i, form in ipairs(built.forms) do
        assert(not results[form.name], "two forms are called " .. form.name)
        results[form.name] = table.move(rows[i], 1, #built.cases[form][1], 1, {})
    end
    return results
end

return suite
