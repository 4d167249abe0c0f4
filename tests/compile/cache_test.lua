-- The disk cache of compiled code. Each case runs shells of its own, over a cache of its own.
local t = require "harness"

local SCRIPT = [[
    local out = gpu.zeros(1, "i32")
    local k = gpu.kernel_file(arg[1], load("return " .. arg[2])())
    k:launch({ grid = 1, block = 1 }, out)
    local maps = io.open("/proc/self/maps"):read("a")
    local has_worker = io.open("/proc/thread-self/children"):read("a") ~= ""
    print(out:get(0), (has_worker or maps:find("libnvrtc")) and "compiled" or "cached")]]

local function new_case(name, source)
    local case = { folder = t.path(name), settings = "" }
    t.shell(("mkdir -p %s/near %s/far"):format(case.folder, case.folder))
    function case.write(file, text)
        return t.write_file(case.folder .. "/" .. file, text)
    end
    function case.command(options)
        return ("XDG_CACHE_HOME=%s/cache %s %s %s %s/k.cu %s"):format(
            case.folder,
            case.settings,
            t.quote(t.program),
            case.write("run.lua", SCRIPT),
            case.folder,
            t.quote(options or "{}")
        )
    end
    function case.run(options)
        return (t.shell(case.command(options)):gsub("\t", " "):gsub("\n$", ""))
    end
    function case.entries()
        local paths = {}
        for path in t.shell(("find %s/cache -type f"):format(case.folder)):gmatch("[^\n]+") do
            table.insert(paths, path)
        end
        return paths
    end
    case.write("k.cu", source .. '\nextern "C" __global__ void k(int *p) { *p = N; }')
    return case
end

t.test("a second shell does not load the compiler, until the source or a define changes", function()
    local case = new_case("plain", "#define N 1")
    t.equal(case.run(), "1 compiled")
    t.equal(case.run(), "1 cached")
    t.equal(case.run("{defines = {N = 2}}"), "2 compiled")
    t.equal(case.run("{defines = {N = 2}, options = '--use_fast_math'}"), "2 compiled")
    case.write("k.cu", "__global__ void k(int *p) { *p = 3; }")
    t.equal(case.run(), "3 compiled")
end)

t.test("a header that changes, appears or hides another is noticed", function()
    local case = new_case("headers", '#include "outer.h"')
    local options = ("{include = {%q, %q}}"):format(case.folder .. "/near", case.folder .. "/far")
    case.write("outer.h", "# /* far down */ include <inner.h>")
    t.contains(case.run(options), "inner.h")
    case.write("far/inner.h", "#define N 1")
    t.equal(case.run(options), "1 compiled")
    t.equal(case.run(options), "1 cached")
    case.write("far/inner.h", "#define N 2")
    t.equal(case.run(options), "2 compiled")
    case.write("near/inner.h", "#define N 3")
    t.equal(case.run(options), "3 compiled")
end)

t.test("a header that a macro or an option names is never stale", function()
    local by_macro = new_case("macro", '#define HEADER "n.h"\n#include HEADER')
    local by_option = new_case("option", "")
    local options = ("{options = '--pre-include=%s/n.h'}"):format(by_macro.folder)
    for n = 1, 2 do
        by_macro.write("n.h", "#define N " .. n)
        t.equal(by_macro.run(), n .. " compiled")
        t.equal(by_option.run(options), n .. " compiled")
    end
end)

t.test("a damaged entry is rebuilt", function()
    local case = new_case("damage", "#define N 41")
    case.run()
    local damages = {
        function(bytes)
            return (bytes:gsub("41;", "42;"))
        end,
        function(bytes)
            return bytes:sub(1, 9)
        end,
    }
    for _, damage in ipairs(damages) do
        for _, path in ipairs(case.entries()) do
            t.write_file(path, damage(t.read_file(path)))
        end
        t.equal(case.run(), "41 compiled")
        t.equal(case.run(), "41 cached")
    end
end)

t.test("shells that fill the cache at once all get their result", function()
    local case = new_case("together", "#define N 5")
    local output = t.shell((case.command() .. " & "):rep(3) .. "wait")
    t.equal(select(2, output:gsub("5\tc", "")), 3, output)
    t.equal(case.run(), "5 cached")
end)

t.test("the cache keeps to its limit, and is not needed", function()
    local case = new_case("limit", "#define N 6")
    local fill = "for n = 1, 24 do gpu.kernel('__global__ void k() {}', {defines = {N = n}}) end"
    local settings = ("XDG_CACHE_HOME=%s/cache GRIDSH_CACHE_MIB=0.0625"):format(case.folder)
    t.equal(t.shell(("%s %s -e %s"):format(settings, t.quote(t.program), t.quote(fill))), "")
    local kept = #case.entries()
    assert(kept > 1 and kept <= 16, kept .. " entries of 4 KiB in 64 KiB")

    case.settings = "GRIDSH_CACHE_MIB=0"
    t.equal(case.run(), "6 compiled")
    t.equal(#case.entries(), kept)
    case.settings = "XDG_CACHE_HOME=" .. case.write("a-file", "")
    t.equal(case.run(), "6 compiled")
end)
