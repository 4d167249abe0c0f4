-- Entries and scripts with odd spaces, curly quotes and other line ends, and odd names of files.
local t = require "harness"
local typing = require "typing"

local function file(name, bytes)
    return t.write_file(t.path(name), bytes)
end

local function piped_script(bytes)
    return t.shell(("%s - <%s"):format(t.quote(t.program), t.quote(file("piped", bytes))))
end

-- Each way to run Lua gives its output and its exit status.
local WAYS = {
    ["a pipe"] = typing.try,
    ["a script on the standard input"] = piped_script,
    ["-e"] = function(text)
        return t.gridsh("-e", text)
    end,
}
for _, name in ipairs { "a.lua", "a.gsh", "B.LUA", "B.GSH" } do
    WAYS[name] = function(text)
        return t.gridsh(file(name, text))
    end
    WAYS["load " .. name] = function(text)
        file(name, text)
        return typing.try("load " .. name)
    end
end

for way, run in pairs(WAYS) do
    t.test("odd spaces are plain in " .. way .. ", except in strings", function()
        local text = "\u{a0}\n\u{200b}x\u{a0}=\u{3000}6 -- it's\n\u{2003} \xa0\n"
            .. "pri\u{200b}nt(x,\u{202f}#'\u{a0}', #[[\n\u{200b}\n]])\u{feff}"
        t.equal({ run(text) }, { "6\t2\t4\n", 0 })
    end)

    t.test("a curly quote is named in " .. way, function()
        local output, status = run("x = 'é' -- ü\nprint(\u{201c}a\u{201d}, 'ö')")
        t.contains(output, ":2: ", "near '\u{201c}'", '(U+201C) is a curly quote; write "')
        t.lacks(output, "U+00")
        t.equal(status, 1)
        t.contains(run("x = 3 \u{2013} 1"), "is an en dash; write -")
        t.contains(run("größe = 1"), "ö (U+00F6) is not an ASCII character")
    end)

    t.test("lines may end in CR in " .. way, function()
        for _, line_end in ipairs { "\r", "\r\n" } do
            local text = (way == "-e" and "" or "#!gridsh")
                .. "\n-- first\nprint(1)\nerror 'stop'\n"
            t.contains(run((text:gsub("\n", line_end))), "1\n", ":4: stop")
        end
    end)
end

t.test("odd spaces are plain in CUDA and in commands", function()
    local text = [[
~#define~TWICE(x)~\~
~~(2 * (x))
#define~N~4
__global__~void~k(int~*out)~{~*out = TWICE(N) + sizeof("~");~}~
alloc~a~1~i32~
k<<<1,~1>>>(a)
a:get(0),~N]]
    local output = typing.results((text:gsub("~", "\u{a0}")))
    t.equal(output, "a: 1 i32, 4 bytes\n11\t4\n")
end)

t.test("a .gsh file of CUDA may have any line ends", function()
    local text = "// first\n#define N \\\n 4\n__global__ void k() {}\nN\n"
    for _, line_end in ipairs { "\r", "\r\n", "\r\r\n" } do
        t.equal(t.gridsh(file("A.Gsh", (text:gsub("\n", line_end)))), "kernel k()\n4\n")
    end
end)

t.test("a pipe may be in UTF-16", function()
    for _, form in ipairs { "\xff\xfe%0\0", "\xfe\xff\0%0" } do
        local text = form:sub(1, 2) .. ("x = 6\r\nprint(x * 7)\r\n"):gsub(".", form:sub(3))
        t.equal(typing.run(text), "42\n")
        t.equal(piped_script(text), "42\n")
    end
end)

t.test("a command names a curly quote or a look-alike", function()
    typing.fails("load \u{201c}a.csv\u{201d}", "is a curly quote")
    typing.fails("load \u{2018}two words.csv\u{2019}", "is a curly quote")
    typing.fails("stats gpu.ones(4\u{d7}4)", "is a multiplication sign")
end)

t.test("load takes a file's name whatever it starts with", function()
    for _, name in ipairs {
        "Übung",
        "数据",
        "or",
        "(1)",
        "-1",
        "\xdcb",
        "می\u{200c}شود",
        "a’b",
    } do
        file(name .. ".csv", "1,2,4\n")
        t.contains(typing.run(("load %s.csv a\na:sum()"):format(name)), "\n7.0\n")
    end
    t.equal(typing.run("load = {x = 3}\nload .x\nload = nil\nload ('return 4')()"), "3\n4\n")
end)

t.test("files whose names differ load into different variables", function()
    file("один.csv", "1,0\n")
    file("два.csv", "2,0\n")
    file("a-b.csv", "3,0\n")
    file("a_b.csv", "4,0\n")
    local output = typing.run [[
load один.csv
load два.csv
load один.csv
load два.csv
load a-b.csv
load a_b.csv
array__:sum(), array__2:sum(), array__3, a_b:sum(), a_b_2:sum()]]
    t.contains(output, "`load два.csv NAME`", "\n1.0\t2.0\tnil\t3.0\t4.0\n")
end)

t.test("gpu.kernel knows a file's name in capitals", function()
    t.contains(select(2, pcall(gpu.kernel, "K.CU")).message, "gpu.kernel_file")
end)
