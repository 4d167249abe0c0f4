-- Names and labels are data: no shell expands them, and no file format takes them for its own.
local t = require "harness"
local typing = require "typing"

-- Any shell that saw it would make a file.
local AWKWARD = [[a b'c"d;touch ran;$(touch ran)`touch ran`&|*]]

local function run_script(text, environment)
    t.write_file(t.path("script.lua"), ("local NAME = %q\n%s"):format(AWKWARD, text))
    local command = "cd %s && rm -f ran && XDG_CACHE_HOME=$(mktemp -d -p $PWD) %s %s script.lua"
    local output =
        t.shell(command:format(t.quote(t.path("")), environment or "", t.quote(typing.program)))
    t.equal(t.shell("find " .. t.quote(t.path("")) .. " -name ran"), "", "what a shell made")
    return output
end

local folder = t.path(AWKWARD)
t.shell("mkdir " .. t.quote(folder))
t.write_file(folder .. "/value.h", "#define VALUE 7\n")
t.write_file(
    folder .. "/" .. AWKWARD .. ".cu",
    "#include <stdlib.h>\n#include <value.h>\n__global__ void k(int *out) { *out = VALUE + sizeof(TEXT); }\n"
        .. "int main() { k<<<1, 1>>>((int *)malloc(4)); }\n"
)
t.write_file(
    folder .. "/" .. AWKWARD .. ".c",
    "#include <value.h>\nint f(void) { return VALUE + sizeof(TEXT); }\n"
)

local OPTIONS = [[{include = NAME, defines = {TEXT = '"$(touch ran)"'}}]]
local IN_AWKWARD_FOLDER = "TMPDIR=" .. t.quote(folder)

t.test("nvcc gets files, folders and defines as they are", function()
    local script = [[
        local a = gpu.zeros(1, "i32")
        gpu.kernel_file(NAME .. "/" .. NAME .. ".cu", %s)(a)
        print(a:get(0))]]
    t.equal(run_script(script:format(OPTIONS), IN_AWKWARD_FOLDER), "20\n")
end)

t.test("the C compiler gets files, folders and defines as they are", function()
    local script = [[print(gpu.cfunc(NAME .. "/" .. NAME .. ".c", %s)())]]
    t.equal(run_script(script:format(OPTIONS), IN_AWKWARD_FOLDER), "20\n")
end)

t.test("a name that starts with a dash is no option", function()
    t.shell("mkdir " .. t.quote(t.path("-")))
    t.write_file(t.path("-/seven.h"), "#define SEVEN 7\n")
    local kernel = "#include <seven.h>\n__global__ void k(int *out) { *out += SEVEN; }\n"
    t.write_file(t.path("-k.cu"), kernel)
    t.write_file(t.path("-whole.cu"), "#include <vector>\n" .. kernel .. "int main() {}\n")
    t.write_file(t.path("-f.c"), "#include <seven.h>\nvoid f(int *out) { *out += SEVEN; }\n")
    local script = [[
        local a, options = gpu.zeros(1, "i32"), {include = "-"}
        gpu.kernel_file("-k.cu", options)(a)
        gpu.module("-whole.cu", options).k(a)
        gpu.cfunc("-f.c", options)(a)
        print(a:get(0))]]
    t.equal(run_script(script), "21\n")
end)

t.test("the editor gets a file's name as it is", function()
    local editor = t.write_file(t.path("editor"), '#!/bin/sh\nfor word; do echo "[$word]"; done\n')
    t.shell("chmod +x " .. t.quote(editor))
    t.write_file(t.path(AWKWARD .. ".cu"), "__global__ void k() {}\n")
    local entries = ("k = gpu.kernel_file(%q)\nedit k\n"):format(AWKWARD .. ".cu")
    t.contains(typing.run(entries, "VISUAL= EDITOR=./editor"), AWKWARD .. ".cu]")
    t.lacks(t.shell("ls " .. t.quote(t.path("")) .. " | grep -x ran"), "ran")
end)

t.test("nothing in the current folder is read at start-up", function()
    for name in
        ("gpu.lua init.lua gridsh.lua gridshrc .gridshrc .gridsh.lua gridsh/help.lua"):gmatch("%S+")
    do
        t.shell("mkdir -p " .. t.quote(t.path("gridsh")))
        t.write_file(t.path(name), "print('was read')\n")
    end
    t.lacks(typing.run("help gpu.zeros\ngpu.zeros(2)\n"), "was read")
end)

local LABEL = [[<b a="1">&amp;'</b>, ]] .. "\\"

local function read_by_python(code, path)
    if select(2, t.shell("command -v python3")) ~= 0 then
        t.skip("it needs Python")
    end
    local command = "python3 -c %s %s"
    return (
        t.shell(command:format(t.quote("import sys; path = sys.argv[1]; " .. code), t.quote(path)))
    )
end

t.test("labels come back from SVG as they were", function()
    local path = t.path("labels.svg")
    gpu.plot(
        { { name = LABEL .. 1, y = { 1, 2 } }, { name = "other", y = { 2, 1 } } },
        { title = LABEL .. 2, xlabel = LABEL .. 3, ylabel = LABEL .. 4, file = path, show = false }
    )
    local texts = read_by_python(
        "import xml.etree.ElementTree as x; print(*x.parse(path).getroot().itertext())",
        path
    )
    t.contains(texts, LABEL .. 1, LABEL .. 2, LABEL .. 3, LABEL .. 4)
end)

t.test("a tuning's values come back from CSV and JSON as they were", function()
    local value = [["a, \"b\"\\"]]
    local k = gpu.kernel(
        "__global__ void k(int *out) { *out = sizeof(TEXT); }",
        { defines = { TEXT = value } }
    )
    local result =
        k:tune({ grid = 1, block = 1, space = { TEXT = { value } } }, gpu.zeros(1, "i32"))
    for extension, rows in pairs { csv = "csv.DictReader", json = "json.load" } do
        local path = t.path("tuning." .. extension)
        result:save(path)
        local code = ("import csv, json; print(list(%s(open(path)))[0]['TEXT'])"):format(rows)
        t.equal(read_by_python(code, path), value .. "\n", extension)
    end
end)
