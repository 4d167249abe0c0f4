-- The commands.
local t = require "harness"
local typing = require "typing"

local ADD = [[
__global__ void add(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += 1;
}
a = gpu.zeros(40)
]]

-- An editor that replaces text in the last of its arguments.
local function editor(old, new)
    local script = ('for file; do :; done; sed -i "s/%s/%s/" "$file"'):format(old, new)
    local path = t.write_file(t.path("my editor"), script)
    return "VISUAL= " .. "EDITOR=" .. t.quote(('sh "%s" --wait'):format(path))
end

t.test("alloc takes a shape, a type and a filling", function()
    t.equal(
        typing.run [[
alloc a 400x500
alloc b 2 x 3 ones i32 -- a comment
n = 4
alloc c nxn double 2.5;
alloc d {n, 2} u8 rand low=5 high=6
alloc e 3x3 pitched zeros
b:sum(), c:sum(), d:sum(), e.pitch > 12]],
        [[
a: 400 x 500 f32, 781.2 KiB
b: 2 x 3 i32, 24 bytes
c: 4 x 4 f64, 128 bytes
d: 4 x 2 u8, 8 bytes
e: 3 x 3 f32, 36 bytes
6	40.0	40	true
]]
    )
end)

t.test("a part of an array prints under its own indices", function()
    local start = "a = gpu.arange({20, 30}, 'i32')\n"
    t.equal(
        typing.run(start .. "a[9:11, -2:]\n_:sum()\na[-1, 1]\na['size']"),
        [[
[9:11, 28:30] of 20 x 30 i32
      [28]  [29]
 [9]   298   299
[10]   328   329
1254
571
600
]]
    )
    t.contains(typing.run("a = gpu.ones{4, 5, 6}\na[2, 3]"), "plane [2]", "\n[3] ")
    typing.fails(start .. "a[20, 0]", "index 20 is outside")
    typing.fails(start .. "a[::2]", "no step")
    typing.fails(start .. "a[]", "an index is missing")
    t.equal(typing.run(start .. "x = a[0:2]\nx.height"), "2\n")
end)

t.test("a part of an array knows what was never written", function()
    local start = "alloc a 4x4\na:set(0, 0, 7)\n"
    t.contains(typing.run(start .. "stats a[0, :]\n_.unwritten"), "\n3\n")
    t.contains(typing.run(start .. "a[1, 1]"), "never written: 1 of 1 element")
    t.contains(typing.run(start .. "save a[0:2, :] a.npy"), "never written: 7 of 8 elements")
end)

t.test("an option that takes a string needs no quotes", function()
    local start = "a, text, max, map = gpu.arange(4), 1, 2, 'grey'\n"
    t.contains(typing.run(start .. "show a mode=256"), "\27[48;5;")
    t.lacks(typing.run(start .. "show a mode=text reduce=max cmap=map"), "\27")
end)

t.test("a shape may have commas, and a decimal mark needs no quotes", function()
    t.write_file(t.path("column.csv"), "3,5\n4,5\n")
    local output = typing.run [[
alloc a 4,5
alloc b (math.max(1, 2), 3) u8
alloc c math.max(6, 7)
load column.csv one decimal=,
load column.csv two decimal=.]]
    t.contains(output, "a: 4 x 5 f32", "b: 2 x 3 u8", "c: 7 f32", "one: 2 f32", "two: 2 x 2 f32")
end)

t.test("! runs a line in the system's shell", function()
    t.equal(typing.run("print 'a'\n!echo b | tr b c\nprint 'd'"), "a\nc\nd\n")
    typing.fails("!false", "!false failed")
end)

t.test("the habits of other shells are answered", function()
    typing.fails("k<<1, 2>>(3, 4)", "three of each")
    typing.fails("print x", "print(x)")
    typing.fails("stats(1)", "stats is not defined", "no brackets: stats A")
    typing.fails("a = gpu.ones(2)\nsave a.png a", "the array comes first")
    t.contains(typing.run("whos"), "`ls`")
    t.equal(typing.run("gpu.zeros?"), typing.run("help gpu.zeros"))
    t.contains(typing.run("a = gpu.ones(2)\na?\na.slice"), "2 f32", "totable", "a:slice(")
end)

t.test("bad arguments are named, with the usage", function()
    local mistakes = {
        ["alloc a"] = "write alloc NAME SHAPE",
        ["alloc 4x4 f32"] = "'4x4' cannot be a name",
        ["alloc print 4"] = "Lua has its own print",
        ["alloc a 4x0"] = "at least 1",
        ["alloc a 4x"] = "cannot read '4x'",
        ["alloc a 4 zeroes"] = "did you mean 'zeros'?",
        ["alloc a 4 f32 i32"] = "a second type",
        ["n = 1\nfree n"] = "free: n must be an array",
        ["show"] = "write show A",
        ["a = gpu.ones(4)\nfree a\nshow a"] = "a has been freed",
        ["a = gpu.ones(4)\nshow a cmpa=grey"] = "did you mean 'cmap'?",
        ["a = gpu.ones(4)\nstats a[2:9]"] = "outside",
        ["a = gpu.ones(4)\nsave a"] = "write save A FILE",
        ["load missing.csv"] = "missing.csv",
        ["load missing.lua"] = "missing.lua",
        ["ls all"] = "one word too many",
        ["ptx print"] = "print is not a kernel",
        ["check print(1)"] = "print is not a kernel",
        ["time"] = "write time LAUNCH",
        ["edit nothing"] = "nothing is not defined",
        ["history many"] = "not a count",
        ["device 1"] = "--device",
    }
    for text, message in pairs(mistakes) do
        typing.fails(text, message)
    end
end)

t.test("a command's word is Lua when it is called, indexed or assigned to", function()
    t.equal(
        typing.run [[
time = 3
time + 1
time
stats, free = {mean = 2}, 5
stats.mean, stats ["mean"]
function show(x) return x * 2 end
show(4)
show (5)
load "return 6" ()
ls_count = 7
ls_count]],
        "4\n3\n2\t2\n8\n10\n6\n7\n"
    )
end)

t.test("ls lists arrays and kernels, and free takes arrays away", function()
    local output = typing.run(ADD .. "alloc big 256x256 u8\nalloc c 1\nfree a, c\nls")
    t.contains(
        output,
        "\nbig  256 x 256 u8  64.0 KiB\nadd  kernel add(float *out, int n)\n",
        "in 1 array"
    )
end)

t.test("dims gives the grid and the idle threads", function()
    local expected = "grid (16, 50), block (32, 8): 204,800 threads, 4,800 idle\n"
    t.equal(typing.run("dims 400x500 32x8"), expected)
    t.equal(typing.run("a = gpu.empty{400, 500}\ndims a dim3(32, 8)"), expected)
end)

t.test("time takes a launch in any form and leaves the arrays, or takes any Lua", function()
    local output = typing.results(ADD .. [[
time add<<<2, 32>>>(a, 40);
time add(a,
         40)
time add:launch({over = a}, a, 40)
print("sum", a:sum(), _.samples > 0)
runs = 0
time for _ = 1, 2 do runs = runs + 1 end
print("ran", runs > 2)]])
    t.equal(select(2, output:gsub("median of", "")), 4)
    t.contains(output, "sum\t0.0\ttrue\n", "ran\ttrue\n")
end)

t.test("stats, hist, diff and show take arrays, parts of them and options", function()
    local start = "a = gpu.arange{10, 10}\n"
    t.equal(
        typing.run(start .. "stats a[2:4, -2:]"),
        typing.run(start .. "a:slice({2, 4}, {8, 10}):stats()")
    )
    t.equal(typing.run(start .. "hist a bins = 2"), typing.run(start .. "a:hist{bins = 2}"))
    t.equal(
        typing.run(start .. "diff a[0] a[1] atol=3"),
        typing.run(start .. "gpu.diff(a:slice(0), a:slice(1), {atol = 3})")
    )
    t.equal(
        typing.run(start .. "show a[0:4, 5:] range={0, 50}"),
        typing.run(start .. "a:show{rows = {0, 4}, cols = {5, 10}, range = {0, 50}}")
    )
    t.equal(typing.run(start .. "all = {a}\nshow all[1]"), typing.run(start .. "a:show()"))
end)

t.test("save and load take file names as a shell does", function()
    local output = typing.run [[
a = gpu.arange{2, 3}
save a out/my-data.csv
save a "two words.npy"
load ./out/my-data.csv dtype=i32
load "two words.npy" b
load two\ words.npy
my_data:sum(), b:sum(), two_words:sum()]]
    t.contains(
        output,
        "saved 2 x 3 f32 to out/my-data.csv\n",
        "my_data: 2 x 3 i32",
        "\n15\t15.0\t15.0\n"
    )
end)

t.test("load takes kernels and scripts", function()
    t.write_file(
        t.path("two.cu"),
        "__global__ void up(int *n) { *n += N; }\n__global__ void idle() {}"
    )
    t.write_file(t.path("make.gsh"), "alloc n 1 i32 zeros\n")
    t.write_file(t.path("run.lua"), "up(n)")
    local output = typing.run("load two.cu defines={N = 3}\nload make.gsh\nload run.lua\nn:get(0)")
    t.equal(output, "kernel up(int *n)\nkernel idle()\nn: 1 i32, 4 bytes\n3\n")
end)

t.test("ptx prints a kernel's PTX", function()
    t.contains(typing.run(ADD .. "ptx add"), ".entry _Z3addPfi")
    t.contains(
        typing.run("template <int N> __global__ void k() {}\nptx k<3>"),
        ".entry _Z1kILi3EEvv"
    )
end)

t.test("device describes the device", function()
    t.contains(typing.run("device"), gpu.device().name, "1,024 threads", "is free")
end)

t.test("edit recompiles a typed kernel, or a helper and its users", function()
    local ending = "add<<<1, 1>>>(a, 1)\na:get(0)"
    t.contains(typing.run(ADD .. "edit add\n" .. ending, editor("+= 1", "+= 5")), "\n5.0\n")
    local with_helper = "__device__ int one() { return 1; }\n" .. ADD:gsub("+= 1", "+= one()")
    t.contains(
        typing.run(with_helper .. "edit one\n" .. ending, editor("return 1", "return 7")),
        "recompiled\n7.0\n"
    )
    t.contains(typing.run(ADD .. "edit add", editor("absent", "")), "add is unchanged")
end)

t.test("a raw launch after an edit runs the new code", function()
    local launch = "k:launch({grid = 1, block = 1, raw = true}, n)\n"
    local start =
        "k = gpu.kernel '__global__ void k(int *n) { *n += 1; }'\nn = gpu.zeros(1, 'i32')\n"
    local entries = start .. launch:rep(2) .. "edit k\n" .. launch .. "n:get(0)"
    t.contains(typing.run(entries, editor("+= 1", "+= 50")), "\n52\n")
end)

t.test("edit opens the file of a kernel, whatever its name, or the source of gpu.kernel", function()
    local source = "__global__ void k(int *n) { *n = 1; }"
    local ending = "\nedit k\nn = gpu.zeros(1, 'i32')\nk<<<1, 1>>>(n)\nn:get(0)"
    local path = t.write_file(t.path("it's $HOME; a.cu"), source)
    t.contains(
        typing.run(("k = gpu.kernel_file(%q)"):format(path) .. ending, editor("= 1", "= 2")),
        "\n2\n"
    )
    t.contains(t.read_file(path), "= 2")
    t.contains(
        typing.run(("k = gpu.kernel(%q)"):format(source) .. ending, editor("= 1", "= 3")),
        "\n3\n"
    )
end)

t.test("an editor that is missing or fails is an error", function()
    t.contains(typing.try(ADD .. "edit add", "VISUAL=no-such-editor"), "cannot run no-such-editor")
    t.contains(typing.try(ADD .. "edit add", "VISUAL=false"), "false failed")
end)

t.test("history, restart and quit work in a pipe", function()
    t.equal(typing.run("x = 1\ny = 2\nhistory 2"), "    2  y = 2\n    3  history 2\n")
    t.equal(typing.run("x = 1\nrestart\nprint(x)\nexit\nprint 'ran on'"), "nil\n")
    t.contains(t.gridsh(t.write_file(t.path("again.gsh"), "restart")), "would be lost")
end)

t.test("a separator needs no quotes", function()
    for _, separator in ipairs { ";", ",", "|" } do
        t.write_file(t.path("row.csv"), "1 200" .. separator .. "5\n")
        local output = typing.run(("load row.csv separator=%s\nrow:totable()"):format(separator))
        t.contains(output, "{1200.0, 5.0}")
    end
end)

t.test("a shape may be written with the multiplication sign", function()
    t.equal(
        typing.run("n = 3\nalloc a 2\u{d7}n\nalloc b 2 \u{d7} 4"),
        "a: 2 x 3 f32, 24 bytes\nb: 2 x 4 f32, 32 bytes\n"
    )
end)
