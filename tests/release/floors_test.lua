-- scripts/floors.lua, which `make lint` runs, on small trees that break each of its rules.
local t = require "harness"

local trees = 0

local function lint(files)
    trees = trees + 1
    local root = t.path("tree" .. trees)
    for path, text in pairs(files) do
        t.shell("mkdir -p " .. t.quote((root .. "/" .. path):match("(.*)/")))
        t.write_file(root .. "/" .. path, text)
    end
    return t.gridsh("scripts/floors.lua", root)
end

local function refuses(files, ...)
    local output, status = lint(files)
    t.contains(output, ...)
    t.equal(status, 1)
end

t.test("a floor may require itself, those below it, and the C modules", function()
    local output, status = lint {
        ["util/low.lua"] = 'require "gridsh.native"\n---@class gridsh.Thing',
        ["check/init.lua"] = 'require "gridsh.util.low"\n---@class (partial) gridsh.Thing',
        ["check/high.lua"] = 'require "gridsh.check" require "gridsh.util.low"',
        ["shell/top.lua"] = 'require "gpu"',
    }
    t.equal({ output, status }, { "", 0 })
end)

t.test("a require of a higher floor is refused, however it is written", function()
    for _, line in ipairs {
        'local high = require "gridsh.check.high"',
        "return function() return require('gridsh.check').run() end",
        'require "gridsh.util.other" on_demand("gridsh.check.high", "run")',
    } do
        refuses({ ["util/low.lua"] = "\n" .. line }, "util/low.lua:2: util requires check")
    end
    refuses({ ["api/kernel.lua"] = 'require "gpu"' }, "api requires gpu")
end)

t.test("a circle within one floor is refused", function()
    refuses({
        ["view/a.lua"] = 'require "gridsh.view.b"',
        ["view/b.lua"] = 'require "gridsh.view"',
        ["view/init.lua"] = 'require "gridsh.view.a"',
    }, "view.a -> view.b -> view -> view.a")
end)

t.test("a shared name, or a file on no floor, is refused", function()
    refuses({ ["util/twin.lua"] = "", ["view/twin.lua"] = "" }, "another module twin")
    local class = "---@class gridsh.Twin"
    refuses({ ["util/a.lua"] = class, ["view/b.lua"] = class }, "another class gridsh.Twin")
    refuses({ ["loose.lua"] = "", ["attic/box.lua"] = "" }, "loose.lua: this", "box.lua: this")
end)
