-- The prompt's Lua: launches, C's arithmetic, results and errors.
local t = require "harness"
local typing = require "typing"

local SIZES = [[
__global__ void sizes(int *out) {
    if (threadIdx.x + threadIdx.y + blockIdx.x + blockIdx.y) return;
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = blockDim.x, out[3] = blockDim.y;
}
out = gpu.zeros(4, "i32")
function seen() print(table.concat(out:totable(), " ")) end
]]

local FILL = [[
__global__ void fill(float *out, float value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = value;
}
a = gpu.zeros(100)
]]

t.test("<<< >>> takes numbers, tables, dim3 and configurations", function()
    t.equal(
        typing.results(SIZES .. [[
sizes<<<2, 3>>>(out) seen()
sizes<<<{2, 3}, dim3(4, 5), 0, 0>>>(out); seen() ; // as in C
dim3 g(6, 7), b = dim3(8); /* both */
g.y = 2
sizes << <g, b >> > (out) seen()
sizes<<<{grid = 9, block = {2, 2}}>>>(out) seen()
sizes<<<3,
        4>>>(
    out)
seen()]]),
        "2 1 3 1\n2 3 4 5\n6 2 8 1\n9 1 2 2\n3 1 4 1\n"
    )
end)

t.test("division in <<< >>> and dim3 is C's", function()
    t.equal(
        typing.results(SIZES .. [[
n = 100
sizes<<<(n + 15) / 16, n / 16 * 2>>>(out) seen()
sizes<<<dim3(n / 30, 2 * n / 30), n >> 4>>>(out) seen()
sizes<<<ceil(n / 16.0), (int)ceil((float)n / 16)>>>(out) seen()
sizes<<<math.ceil(n / 16), min(n / 3, 64)>>>(out) seen()
sizes<<<(2 ^ 7 + 15) / 16, sizeof(unsigned short) * 4>>>(out) seen()
dim3(5 + -7 / 2), n / 16]]),
        "7 1 12 1\n3 6 6 1\n7 1 7 1\n7 1 33 1\n8 1 8 1\n(2)\t6.25\n"
    )
end)

t.test("launches and declarations work in loops and functions", function()
    t.equal(
        typing.results(SIZES .. [[
kernels = {sizes}
for n = 17, 33, 16 do
    const dim3 grid((n + 15) / 16);
    int threads = n / 2
    kernels[1]<<<grid, threads>>>(out);
    seen()
end
print(grid, threads)]]),
        "2 1 8 1\n3 1 16 1\nnil\tnil\n"
    )
end)

t.test("C's literals and number declarations are understood", function()
    t.equal(
        typing.run [[
0.5f, 1.f, 2e-1F, 16u, 1ULL, 0xffu, 0x1f
int n = 1 << 4, half = n / 3;
float ratio = n / 3;
size_t bytes = n * sizeof(float);
n, half, ratio, bytes]],
        "0.5\t1.0\t0.2\t16\t1\t255\t31\n16\t5\t5.0\t64\n"
    )
end)

t.test("a variable may have the name of a C type", function()
    t.equal(typing.run("half = 3\nx = 1 + half y = 2\nx, y"), "4\t2\n")
end)

t.test("strings and comments are left alone", function()
    t.equal(
        typing.run [==[
"k<<<1, 2>>>(0.5f)", 'dim3(1 / 2) \' local' -- k<<<
--[[ k<<<
]] print [=[
local x = 1f; // ]]
__global__ ]=]
7 // 2]==],
        "k<<<1, 2>>>(0.5f)\tdim3(1 / 2) ' local\nlocal x = 1f; // ]]\n__global__ \n3\n"
    )
end)

t.test("only chosen dimensions are shown", function()
    local lines = typing.results(FILL .. [[
fill<<<4, 32>>>(a, 0.5f, 100)
fill:launch({grid = 4, block = 32}, a, 1, 100)
for i = 1, 3 do fill(a, i, 100) end
fill<<<{over = a, block = 64}>>>(a, 1, 100);
used = fill<<<4, 32>>>(a, 1, 100)
used]])
    t.equal(lines, "grid (2), block (64): 128 threads, 28 idle\ngrid (4), block (32)\n")
    t.contains(typing.results(FILL .. "fill(a, 1, 100)"), "grid (1), block (")
end)

t.test("mistakes in a launch are named", function()
    local mistakes = {
        ["fill<<<4, 32>>(a, 1, 100)"] = "<<< is closed by >>>",
        ["fill<<<4>>>(a, 1, 100)"] = "takes a grid and a block",
        ["fill<<<blocks, 32>>>(a, 1, 100)"] = "the grid in <<< >>> must be",
        ["fill<<<4, threads>>>(a, 1, 100)"] = "the block in <<< >>> must be",
        ["fill<<<4 / 0, 32>>>(a, 1, 100)"] = "division by zero",
        ["fill<<<2.5, 32>>>(a, 1, 100)"] = "not a whole number",
        ["fill<<<4, 32, 0, 1>>>(a, 1, 100)"] = "one stream",
        ["fill<<<4, 32>>> a"] = "arguments",
        ["fil<<<4, 32>>>(a, 1, 100)"] = "did you mean fill?",
        ["a<<<4, 32>>>()"] = "only a kernel",
        ["dim3(4, rows)"] = "dim3: size 2 must be a number, not nil",
    }
    for line, message in pairs(mistakes) do
        typing.fails(FILL .. line, "stdin:6: ", message)
    end
end)

t.test("top-level locals last, and others do not", function()
    t.equal(
        typing.run [[
local a, b <const> = 1, 2
local c <close> = gpu.ones(3)
local function f(x) local inner = x; return inner + a end
d = 4
local d
do local hidden = 5 end
local type = "f32"
print(a, b, c:sum(), f(10), d, hidden, inner, type)]],
        "1\t2\t3.0\t11\tnil\tnil\tnil\tf32\n"
    )
end)

t.test("_ is the last result, and a semicolon keeps it quiet", function()
    t.equal(typing.run("6 * 7\nx = 1\nnil\n_ + 1;\n_"), "42\nnil\n43\n")
end)

t.test("tables print readably", function()
    t.equal(
        typing.run [[
{1, "two\n", {x = 1.5}, [10] = true, ["end"] = print, a = gpu.zeros{2, 3}}
loop = {}; loop.self = loop
loop]],
        [[
{
  1,
  "two\n",
  {x = 1.5},
  [10] = true,
  a = <array 2 x 3 f32>,
  ["end"] = <function>,
}
{self = <cycle>}
]]
    )
    local long = typing.run("gpu.arange(5000, 'i32'):totable()")
    t.contains(long, "\n  0, 1, 2, ", "99, ... 4,900 more")
end)

t.test("a misspelt name gets a suggestion", function()
    local mistakes = {
        ["gpu.zeors(3)"] = "did you mean gpu.zeros?",
        ["zeros(3)"] = "did you mean gpu.zeros?",
        ["b = gpu.ones(3); gpu.sum(b)"] = "write b:sum()",
        ["pirnt(3)"] = "did you mean print?",
        ["a = gpu.ones(3); a:reshpe(3)"] = "did you mean a:reshape?",
        ["gpu.ones(3):summ()"] = "did you mean sum?",
        ["string.formt('')"] = "did you mean string.format?",
        ["gpu.ones(3, {pitch = true})"] = "did you mean 'pitched'?",
        ["shwo a"] = "shwo is not a command; did you mean show?",
        ["_global__ void k() {}"] = "did you mean __global__?",
        ["frobnicate a"] = "`help` lists them",
        ["image = gpu.ones(3)\nstats imgae"] = "imgae is not defined; did you mean image?",
        ["quit()"] = "the command takes no brackets",
    }
    for text, message in pairs(mistakes) do
        typing.fails(text, message)
    end
    t.lacks(typing.fails("xyzzy()", "xyzzy"), "did you mean")
    t.contains(typing.run("hlep"), "did you mean help?")
end)

t.test("C where Lua is due gets a pointer", function()
    local habits = {
        ["for (int i = 0; i < 4; i++) print(i);"] = "for i = 0, n - 1 do",
        ["if (x != 1) print(x)"] = "~=",
        ["# a comment"] = "a comment starts with --",
        ["# note"] = "a comment starts with --",
        ["x = 1 # a comment"] = "a comment starts with --",
        ["x = 1\nx += 1"] = "x = x + 1",
        ["cudaMalloc(&a, 400);"] = "no CUDA runtime",
        ["cudaDeviceSynchronize();"] = "no CUDA runtime",
        ["gpu.ones(2) % 1"] = "arrays have no %",
    }
    for text, message in pairs(habits) do
        typing.fails(text, message)
    end
end)

t.test("scripts get suggestions too", function()
    t.contains(t.gridsh("-e", "gpu.radn(3)"), "did you mean gpu.rand?")
    local path = t.write_file(t.path("typo.lua"), "local a = gpu.ones(3)\na:totabel()\n")
    t.contains(t.gridsh(path), "typo.lua:2:", "did you mean totable?")
end)

t.test("a long entry ends where it should, whatever its strings and comments hold", function()
    local filler = ("    n = n + 1 -- if {\n"):rep(60)
    local awkward = '    s = [[\n do (\n]] .. "if \\\n do"; /* {\n { */ n = n + 1;\n // if\n'
    local text = "n = 0\nrepeat\n" .. filler .. awkward .. filler .. "until true\nn\nn + 1\n"
    t.equal(typing.run(text), "121\n122\n")
end)
