-- The prompt, through a terminal.
local screen = require "screen"
local t = require "harness"

local SET = "__global__ void set(int *out) {\n\t*out = %s;\n}"
local RESULT = "out = gpu.zeros(1, 'i32'); set<<<1, 1>>>(out); print(out:get(0))"

-- It gives up after some 20 seconds, on a GPU or the emulator, should nothing stop it.
local SPIN = [[
__global__ void spin(int *out) {
    long long start = clock64();
    while (clock64() - start < 30000000000LL) *out += 1;
}]]

t.test("the banner names the device, and Ctrl-D leaves", function()
    local s <close> = screen.prompt()
    t.contains(s:text(), "gridsh " .. gpu.version .. " on ", gpu.device().name, "Type help.")
    t.equal(s:enter("6 * 7"), "42")
    s:press("C-d")
    s:wait_for("exit 0")
end)

t.test("lines can be edited, and continued", function()
    local s <close> = screen.prompt()
    s:type("2 + 30")
    s:press("BSpace", "C-a", "1", "Enter")
    s:wait_for_end("> 12 + 3\n15\n>")
    s:type("for i = 1, 2 do\n")
    s:wait_for_end("\n>>")
    s:type("print(i * 11) end\n")
    s:wait_for_end(">> print(i * 11) end\n11\n22\n>")
end)

t.test("no mistake ends the shell", function()
    local s <close> = screen.prompt()
    t.equal(s:enter("error 'boom'"), "error: boom")
    t.equal(s:enter("error {code = 3}"), "error: {code = 3}")
    t.contains(s:enter("x = = 1"), "error: unexpected symbol")
    t.contains(s:enter("function f() return 1 + f() end f()"), "stack overflow")
    t.contains(s:enter("setmetatable({}, {__tostring = function() error 'odd' end})"), "odd")
    t.equal(s:enter("type, table, string, print, pairs, require = 1, 2, 3, 4, 5, 6"), "")
    t.equal(s:enter("{type, gpu.ones(3):sum()}"), "{1, 3.0}")
end)

t.test("a paste may mix CUDA, commands and Lua", function()
    local s <close> = screen.prompt()
    local output =
        s:enter("// sets it\n#define N 5\n\n" .. SET:format("N") .. "\n\nalloc a 4\n" .. RESULT)
    t.equal(output, "kernel set(int *out)\na: 4 f32, 16 bytes\n5")
end)

t.test("lines are numbered from the start of the paste, and an error drops the rest", function()
    local s <close> = screen.prompt()
    s:enter("#define N 1\n__device__ int one() { return N; }")
    local output = s:enter("// first\n\n" .. SET:format("one() + nothing") .. "\nprint 'ran on'")
    t.contains(output, "input(4): error", '"nothing" is undefined')
    t.lacks(output, "ran on")
    s:enter("// first\n\n" .. SET:format("one()"))
    t.equal(s:enter("set.source_lines[4]:match '%S.*'"), "*out = one();")
end)

t.test("a definition that fails leaves all that it would have replaced", function()
    local s <close> = screen.prompt()
    s:enter("#define N 1\n" .. SET:format("N"))
    t.contains(s:enter("#define N 2\n" .. SET:format("N +")), "error")
    t.equal(s:enter("N"), "1")
    t.equal(s:enter(RESULT), "1")
    s:enter(SET:format("N + 10"))
    t.equal(s:enter(RESULT), "11")
end)

t.test("a paste without brackets keeps its tabs out of completion", function()
    local s <close> = screen.prompt()
    s:type("__global__ void set(int *out) {\n\t*out = 9;\t// nine\n\n}\n" .. RESULT .. "\n")
    s:wait_for_end("\n9\n>")
end)

t.test("Tab completes globals, fields, methods, commands and files", function()
    local s <close> = screen.prompt()
    s:enter("picture = gpu.zeros(4); settings = {inner = {width = 3}}")
    t.write_file(s.home .. "/measurements.csv", "1,2\n")
    local completions = {
        { "x = 1/pict", "x = 1/picture" },
        { "gpu.kernel_f", "gpu.kernel_file" },
        { "settings.inner.w", "settings.inner.width" },
        { "picture:resh", "picture:reshape" },
        { "picture.dt", "picture.dtype" },
        { "resta", "restart" },
        { "show p", "show picture" },
        { "help allc", "help allclose" },
        { "alloc a 4 ze", "alloc a 4 zeros" },
        { "load meas", "load measurements.csv" },
        { "save picture meas", "save picture measurements.csv" },
        { 'gpu.load("meas', 'gpu.load("measurements.csv"' },
    }
    for _, case in ipairs(completions) do
        s:type(case[1])
        s:press("Tab")
        s:wait_for_end("> " .. case[2])
        s:press("C-u")
    end
    s:type("gpu.ze")
    s:press("Tab")
    s:wait_for_end("> gpu.zeros")
    s:press("Tab", "Tab")
    s:wait_for("gpu.zeros_like")
end)

t.test("history lasts across runs, with an entry of several lines whole", function()
    local first <close> = screen.prompt()
    first:type("for i = 1, 2 do\n  print(i .. '\\\\n')\nend\n")
    first:wait_for_end("2\\n\n>")
    first:paste("quit")
    first:wait_for("exit 0")

    local second <close> = screen.prompt { home = first.home }
    second:press("Up", "Up")
    second:wait_for_end("> for i = 1, 2 do\n  print(i .. '\\\\n')\nend")
    second:press("Enter")
    second:wait_for_end("1\\n\n2\\n\n>")
    t.contains(second:enter("history"), "    2  quit\n    3  for i = 1, 2 do\n")
    t.contains(t.read_file(first.home .. "/.local/state/gridsh/history"), "quit")
end)

t.test("an entry of several lines is edited in place", function()
    local s <close> = screen.prompt()
    s:enter("for i = 1, 2 do\n  print(i)\n  print 'old'\nend")
    s:press("Up", "Down", "Down", "C-a", "C-k", "Up", "End", "BSpace")
    s:type(" * 10)")
    s:press("M-Enter")
    s:type("x = i")
    s:press("Enter")
    s:wait_for_end("  print(i * 10)\n  x = i\n\nend\n10\n20\n>")
    s:press("Up", "Down", "End", "C-u", "Enter")
    s:wait_for_end("do\n\n  x = i\n\nend\n>")
end)

t.test("Ctrl-C leaves a search of the history", function()
    local s <close> = screen.prompt()
    s:enter("x = 41")
    s:press("C-r", "4")
    s:wait_for("search")
    s:press("C-c")
    s:wait_for_end("\n> x = 41^C\n>")
    t.equal(s:enter("x + 1"), "42")
end)

t.test("history follows XDG_STATE_HOME, and does without a folder", function()
    local s <close> =
        screen.prompt { environment = "XDG_STATE_HOME=" .. t.quote(t.path("state/deep")) }
    s:enter("x = 1")
    t.equal(t.read_file(t.path("state/deep/gridsh/history")), "x = 1\n")

    local homeless <close> = screen.prompt { environment = "XDG_STATE_HOME=/dev/null/state" }
    t.equal(homeless:enter("1 + 1"), "2")
    homeless:press("Up")
    homeless:wait_for_end("> 1 + 1")
end)

t.test("~/.inputrc is read", function()
    local home = t.path("with-inputrc")
    t.shell("mkdir " .. t.quote(home))
    t.write_file(home .. "/.inputrc", '$if gridsh\n"\\C-t": "gpu.version"\n$endif\n')
    local s <close> = screen.prompt { home = home }
    s:press("C-t")
    s:wait_for_end("> gpu.version")
end)

t.test("Ctrl-C drops the line, or an unfinished entry", function()
    local s <close> = screen.prompt()
    s:type("x = 1")
    s:wait_for_end("> x = 1")
    s:press("C-c")
    s:wait_for_end("x = 1^C\n>")
    s:type("__global__ void k() {\n")
    s:wait_for_end("\n>>")
    s:press("C-c")
    t.equal(s:enter("x"), "nil")
end)

t.test("Ctrl-D in an unfinished entry says what it lacks", function()
    local s <close> = screen.prompt()
    s:type("__global__ void k() { if (1) {\n")
    s:wait_for_end("\n>>")
    s:press("C-d")
    s:wait_for_end("it lacks 2 closing braces\n>")
end)

t.test("Ctrl-C stops Lua, also in a coroutine, and keeps the variables", function()
    local s <close> = screen.prompt()
    s:enter("function spin() print('spinning ' .. n) for _ = 1, 5e9 do end end")
    for n, call in ipairs { "spin()", "coroutine.wrap(spin)()", "pcall(spin)" } do
        s:paste(("n = %d; %s"):format(n, call))
        s:wait_for("spinning " .. n)
        s:press("C-c")
        s:wait_for_end("\ninterrupted\n>")
    end
    t.equal(s:enter("n"), "3")
end)

t.test("a long kernel shows progress, and Ctrl-C stops it", function()
    local s <close> = screen.prompt()
    s:enter(SPIN .. "\nout = gpu.zeros(1, 'i32')")
    s:paste("spin<<<1, 1>>>(out)")
    s:wait_for("running spin, ")
    s:press("C-c")
    s:wait_for("interrupted")
    t.equal(s:enter("gpu.ones(3):sum()"), "3.0")
    t.lacks(s:text(), "Ctrl-C stops")
end)

t.test("Ctrl-C ends a script with status 130", function()
    local s <close> = screen.open { arguments = [[-e "print 'spinning' for _ = 1, 5e9 do end"]] }
    s:wait_for("spinning")
    s:press("C-c")
    s:wait_for("exit 130")
end)

t.test("restart forgets the variables, and keeps the device and the history", function()
    local s <close> =
        screen.prompt { environment = "GRIDSH_DEVICE=99", arguments = "--device cpu -i -e 'x = 1'" }
    t.equal(s:enter("x"), "1")
    t.contains(s:enter("restart"), "emulator", "Type help.")
    t.equal(s:enter("x"), "nil")
    t.contains(s:enter("history"), "1  x\n", "2  restart\n")
end)

t.test("edit keeps changes that did not compile for the next time", function()
    local editor = t.write_file(t.path("editor"), 'sed -i "s/1 +;/1 + 2;/; s/= 1;/= 1 +;/" "$1"')
    local s <close> = screen.prompt { environment = t.quote("EDITOR=sh " .. editor) }
    s:enter(SET:format(1))
    t.contains(s:enter("edit set"), "error", "set is as it was")
    t.equal(s:enter(RESULT), "1")
    t.equal(s:enter("edit set"), "kernel set(int *out)")
    t.equal(s:enter(RESULT), "3")
end)

t.test("the tour goes one step at a time", function()
    local s <close> = screen.prompt()
    t.lacks(s:enter("help tour"), "2 of ")
    t.contains(s:enter("help tour"), "2 of ")
    t.contains(s:enter("help tour 1"), "1 of ")
end)

t.test("there is colour on a terminal, unless NO_COLOR is set", function()
    local coloured <close> = screen.prompt()
    coloured:enter("error 'boom'")
    t.contains(coloured:text(true), "\27[31merror: ")
    local plain <close> = screen.prompt { environment = "NO_COLOR=1" }
    plain:enter("error 'boom'")
    plain:enter("help zeros")
    t.lacks(plain:text(true), "\27[3")
end)
