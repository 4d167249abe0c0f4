-- Source whose text misleads: #if, macros, overloads, and comments or strings that look like code.
local t = require "harness"
local typing = require "typing"

local function result_of(k, defines)
    local out = gpu.zeros(1, "i32")
    k:launch({ grid = 1, block = 1, defines = defines }, out)
    return out:get(0)
end

-- Each condition, with defines that make it true, and with defines that make it false.
local CONDITIONS = {
    { "#if 0", nil, {} },
    { "#if 1", {}, nil },
    { "#ifdef WIDE", { WIDE = 1 }, {} },
    { "#if WIDE > 1", { WIDE = 2 }, { WIDE = 1 } },
}

-- Calls `check` with the shape's @ replaced by each condition, and whether its first branch is taken.
local function for_each_condition(shape, check)
    for _, condition in ipairs(CONDITIONS) do
        for position = 2, 3 do
            if condition[position] then
                check(shape:gsub("@", condition[1]), condition[position], position == 2)
            end
        end
    end
end

local function as_directives(defines)
    local text = "#undef WIDE\n"
    for name, value in pairs(defines) do
        text = text .. ("#define %s %s\n"):format(name, value)
    end
    return text
end

local FUNCTIONS = {
    "__global__ void k(int *out,\n@\nint yes\n#else\nint no\n#endif\n) { *out = 1; }",
    "@\n__global__ void k(int *out, int yes)\n#else\n__global__ void k(int *out, int no)\n#endif\n{}",
    "@\n__global__ void k(int *out, int yes) {}\n#else\n__global__ void k(int *out, int no) {}\n#endif",
    "__global__ void k(int *out,\n@\nint yes)\n#else\nint no)\n#endif\n{}",
}
local TWO_OPENING_BRACES =
    "@\n__global__ void k(int *out, int yes) {\n#else\n__global__ void k(int *out, int no) {\n#endif\n}"

local function signature(is_taken)
    return ("k(int *out, int %s)"):format(is_taken and "yes" or "no")
end

t.test("a kernel's parameters are those of the branch that is compiled", function()
    for _, shape in ipairs { TWO_OPENING_BRACES, table.unpack(FUNCTIONS) } do
        for_each_condition(shape, function(source, defines, is_taken)
            local options = { defines = defines }
            t.equal(gpu.kernel(source, options).signature, signature(is_taken), source)
            t.equal(gpu.module(source, options).k.signature, signature(is_taken), source)
        end)
    end
    local source = 'extern "C" ' .. FUNCTIONS[1]:gsub("@", "#if 0")
    t.equal(gpu.kernel(source).signature, signature(false))
end)

t.test("so are those of a kernel typed at the prompt", function()
    for _, shape in ipairs(FUNCTIONS) do
        for_each_condition(shape, function(source, defines, is_taken)
            local output = typing.run(as_directives(defines) .. source)
            t.equal(output, "kernel " .. signature(is_taken) .. "\n", source)
        end)
    end
end)

t.test("so are those of a C function", function()
    for _, shape in ipairs { FUNCTIONS[1], TWO_OPENING_BRACES } do
        for_each_condition(shape:gsub("__global__ ", ""), function(source, defines, is_taken)
            t.equal(gpu.cfunc(source, { defines = defines }).signature, signature(is_taken), source)
        end)
    end
end)

local BODY = "__global__ void k(int *out) { *out = 10 * A + B; }"
local TEMPLATES = {
    "template <\n@\nint A, int B\n#else\nint B, int A\n#endif\n>\n" .. BODY,
    "@\ntemplate <int A, int B>\n#else\ntemplate <int B, int A>\n#endif\n" .. BODY,
    ("@\ntemplate <int A, int B> %s\n#else\ntemplate <int B, int A> %s\n#endif"):format(BODY, BODY),
}

t.test("a define sets the template parameter of the branch that is compiled", function()
    for _, shape in ipairs(TEMPLATES) do
        for_each_condition(shape, function(source, defines, is_taken)
            local k = gpu.module(source, { defines = defines })["k<1, 2>"]
            t.equal(result_of(k, { A = 7 }), is_taken and 72 or 71, source)
        end)
    end
end)

t.test("a template at the prompt has the head of the branch that is compiled", function()
    for _, shape in ipairs(TEMPLATES) do
        for_each_condition(shape, function(source, defines, is_taken)
            local head = is_taken and "int A, int B" or "int B, int A"
            local output = typing.run(as_directives(defines) .. source)
            t.equal(output, ("kernel k<%s>(int *out)\n"):format(head), source)
        end)
    end
end)

t.test("a template at the prompt deduces its type past an #if, and follows the macro", function()
    local output = typing.run [[
template <typename T> __global__ void k(
#ifdef COUNTED
    int n,
#endif
    T *out) { *out = sizeof(T); }
a = gpu.zeros(1, "f64");
k<<<1, 1>>>(a)
print(a:get(0))
#define COUNTED
b = gpu.zeros(1, "i16");
k<<<1, 1>>>(0, b)
print(b:get(0))]]
    t.contains(output, "k<typename T>(T *out)\n8", "k<typename T>(int n, T *out)", "\n2\n")
end)

t.test("`load` takes its templates and numbers from the branches that are compiled", function()
    t.write_file(t.path("choice.h"), "#define WIDE 1\n")
    local source = '#include "choice.h"\n#if BIG\n#define N 9\n#else\n#define N 2\n#endif\n'
    t.write_file(t.path("choice.cu"), source .. TEMPLATES[3]:gsub("@", "#if WIDE"))
    t.equal(typing.run "load choice.cu defines={BIG=1}\nN", "kernel k<int A, int B>(int *out)\n9\n")
end)

t.test("macros and overloads do not hide the names", function()
    local sources = {
        "#define PARAMS int *out, int yes\n__global__ void k(PARAMS) {}",
        "#define LAST int yes\n__global__ void k(int *out, LAST) {}",
        "#define NAME yes\n__global__ void k(int *out, int NAME) {}",
        "#define UNUSED\n__global__ void k(int *out, int yes UNUSED) {}",
        "#define IN(type, name) type name\n__global__ void k(int *out, IN(int, yes)) {}",
        "#define BOUNDS(n) __launch_bounds__(n)\n__global__ void BOUNDS(32) k(int *out, int yes) {}",
        "__global__ void k(int *out, int yes = int{}) {}",
    }
    for _, source in ipairs(sources) do
        t.equal(gpu.kernel(source).signature, signature(true), source)
    end
    local named =
        gpu.kernel("__global__ void k(int *out, int NAME) {}", { defines = { NAME = "yes" } })
    t.equal(named.signature, signature(true))
    local m = gpu.module "__global__ void k(int *whole) {} __global__ void k(float *real) {}"
    t.equal({ m["k(int *whole)"].name, m["k(float *real)"].name }, { "k", "k" })
end)

t.test("an ordinary kernel is compiled once", function()
    local k = gpu.kernel [[
        #define N 4
        #define real float
        template <typename T> __global__ void k(T *, real rows[][N], int);
        #ifdef DEBUG
        #endif
        template <typename T> __global__ void k(T *out, real rows[][N], int) {
        #if N > 2
            for (int k = 0; k < N; k++) { out[k] = rows[0][k]; }
        #endif
        }
        template __global__ void k<int>(int *, real[][N], int);]]
    t.equal(k.signature, "k<int>(int *out, float (*rows) [4], int arg3)")
    t.equal(k.unit.debug_info, nil)
end)

local DECOYS =
    { ";", "{", "}", ">", ",", ")", "template <int M> void k(int no) {", '#include "no.h"' }

t.test("a comment may hold anything, anywhere in a heading", function()
    local shape = "@ template @ <int N @> @ __global__ void @ k @ (int *out @) @ { @ *out = N; }"
    for _, decoy in ipairs(DECOYS) do
        for _, comment in ipairs { "/* " .. decoy .. " */", "// " .. decoy .. "\n" } do
            local source = shape:gsub("@", comment)
            local k = gpu.kernel(source, { name = "k<1>" })
            t.equal({ k.signature, result_of(k, { N = 5 }) }, { "k<1>(int *out)", 5 }, source)
            t.equal(k.unit.debug_info, nil)
        end
    end
    local comment = "/* " .. table.concat(DECOYS, " ") .. " */"
    t.equal(typing.run((shape:gsub("@", comment))), "kernel k<int N>(int *out)\n")
    local f = gpu.cfunc((("@ void @ k(int *out @, int yes @) @ { @ }"):gsub("@", comment)))
    t.equal(f.signature, signature(true))
end)

t.test("a string may hold anything", function()
    local k = gpu.kernel(
        [[
        __device__ const char *text = R"(template <int M> __global__ void k(int *no) {
        #define K 1
        )";
        template <char C, int N> __global__ void k(int *out) { *out = N + (C == ',') + sizeof("#define K"); }]],
        { name = "k<',', 1>", defines = { K = 3 } }
    )
    t.equal({ k.params[1].name, result_of(k, { N = 20 }) }, { "out", 31 })
end)

t.test("a header that only a comment names is not watched", function()
    local unused = t.write_file(t.path("unused.h"), "")
    local source = '// #include "unused.h"\n# /**/ include "used.h"\n'
    t.write_file(t.path("used.h"), "#define N 1\n")
    local k = gpu.kernel_file(
        t.write_file(t.path("watch.cu"), source .. "__global__ void k(int *out) { *out = N; }")
    )
    t.equal(k.recipe.stamps[unused], nil)
    t.write_file(t.path("used.h"), "#define N 22\n")
    t.equal(result_of(k), 22)
end)

t.test("a built-in's messages name its kernel's parameters", function()
    t.raises(function()
        gpu.julia({ 8, 8 }, { scale = 1e300 })
    end, "(float scale)")
end)

t.test("an attribute or parentheses change neither a parameter's name nor its type", function()
    for _, parameter in ipairs {
        "int n __attribute__((unused))",
        "__attribute__((unused)) int n",
        "int __attribute__((unused)) n",
        "[[maybe_unused]] int n",
        "int (n)",
    } do
        local source = ("void k(int *(out), %s) { out[0] = n; }"):format(parameter)
        t.equal(gpu.kernel("__global__ " .. source).signature, "k(int *out, int n)", parameter)
        local out = gpu.zeros(1, "i32")
        gpu.cfunc(source)(out, 7)
        t.equal(out:get(0), 7, parameter)
    end
end)

t.test("an #if on CUDA's own macros picks the template that the compiler does", function()
    local source = [[
#if %s
template <int A, int B> __global__ void k(int *out) { *out = 100 * A + B; }
#else
template <int B, int A> __global__ void k(int *out) { *out = 100 * A + B; }
#endif]]
    for condition, wanted in pairs {
        ["__CUDA_ARCH__ >= 500"] = 702,
        ["__CUDA_ARCH__ < 500"] = 701,
        ["__cplusplus >= 201103L"] = 702,
        ["__CUDACC_VER_MAJOR__ >= 12"] = 702,
    } do
        local k = gpu.kernel(source:format(condition), { name = "k<1, 2>" })
        t.equal(result_of(k, { A = 7 }), wanted, condition)
    end
end)

t.test("macros in or before a heading do not hide a template's parameters", function()
    local macros = "#define bounds(n) __launch_bounds__(n)\n#define NOTE(x)\n#define NOTHING\n"
    for _, heading in ipairs {
        "template <int N> __global__ bounds(N * 32) void",
        "template <int N> bounds(N * 32) __global__ void",
        "template <int N> __global__ void bounds(N * 32)",
        "NOTE(a)\ntemplate <int N> __global__ void",
        "NOTHING\ntemplate <int N> __global__ void",
        '_Pragma("nv_diag_suppress 177")\ntemplate <int N> __global__ void',
    } do
        local k = gpu.kernel(macros .. heading .. " k(int *out) { *out = N; }", { name = "k<1>" })
        t.equal(result_of(k, { N = 5 }), 5, heading)
    end
end)

t.test("the numbers that load exports follow its defines", function()
    local source =
        "#ifndef N\n#define N 1000\n#endif\n#define BLOCKS (N / 8)\n__global__ void k() {}"
    local path = t.write_file(t.path("sized.cu"), source)
    t.contains(typing.run(("load %s defines={N=64}\nN, BLOCKS"):format(path)), "\n64\t8\n")
end)
