-- Tables, scripts and sources in each encoding.
local native = require "gridsh.native"
local t = require "harness"

local UNITS =
    { ["UTF-16LE"] = "<I2", ["UTF-16BE"] = ">I2", ["UTF-32LE"] = "<I4", ["UTF-32BE"] = ">I4" }

local function widen(text, unit)
    local units = {}
    for _, code in utf8.codes(text, true) do
        if code > 0xffff and string.packsize(unit) == 2 then
            table.insert(units, unit:pack(0xd7c0 + (code >> 10)))
            code = 0xdc00 | code & 0x3ff
        end
        table.insert(units, unit:pack(code))
    end
    return table.concat(units)
end

local function file(name, bytes)
    return t.write_file(t.path(name), bytes)
end

local function typed(line)
    return t.gridsh(file("typed.gsh", line))
end

local function stored_by(k)
    local out = gpu.zeros(1, "i32")
    k:launch({ grid = 1, block = 1 }, out)
    return out:totable()[1]
end

local TEXT = "é€\u{1f600}"
local SCRIPT = '#!/usr/bin/env gridsh\r\nprint("' .. TEXT .. '")\r\n'
local KERNEL = '__global__ void k(int *p) { *p = sizeof("%s"); }\r\n'
local PTX = [[
.version 7.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 p) {
    .reg .b64 %rd<2>;
    ld.param.u64 %rd1, [p];
    st.global.u32 [%rd1], 7;
    ret;
}
]]

for name, unit in pairs(UNITS) do
    for with, mark in pairs { with = "\u{feff}", without = "" } do
        t.test(("scripts and sources may be in %s %s a mark"):format(name, with), function()
            for _, script in ipairs { "a.lua", "a.gsh" } do
                local path = file(script, widen(mark .. SCRIPT, unit))
                t.equal({ t.gridsh(path) }, { TEXT .. "\n", 0 })
                t.equal({ typed("load " .. path) }, { TEXT .. "\n", 0 })
            end
            local source = file("k.cu", widen(mark .. KERNEL:format(TEXT), unit))
            t.equal(stored_by(gpu.kernel_file(source)), #TEXT + 1)
            t.equal(stored_by(gpu.kernel_file(file("k.ptx", widen(mark .. PTX, unit)))), 7)
        end)
    end

    t.test("a lone surrogate in " .. name .. " is replaced", function()
        local bytes = widen("a\u{dc00}b\u{d800}c\u{d800}", unit)
        t.equal(native.decode_text(bytes), "a\u{fffd}b\u{fffd}c\u{fffd}")
        local path = file("a.csv", widen("x\u{d800},y\n1,2\n", unit))
        t.equal(gpu.load(path):totable(), { 1, 2 })
    end)

    t.test("megabytes of " .. name .. " lose no character between the pieces", function()
        assert(native.decode_text(widen(TEXT, unit):rep(300000)) == TEXT:rep(300000))
    end)
end

t.test("a C file may be in UTF-16", function()
    local path = file("f.c", widen("\u{feff}int f(void) { return 42; }\r\n", "<I2"))
    t.equal(gpu.cfunc(path)(), 42)
end)

t.test("an error in a UTF-16 script has its line and its hint", function()
    local text = "#!gridsh\nlocal a = 1\ngpu.zeroes(3)\n"
    local plain = t.gridsh(file("a.lua", text))
    t.contains(plain, "a.lua:3:", "zeros")
    t.equal(t.gridsh(file("a.lua", widen(text, "<I2"))), plain)
end)

t.test("a script that is cut off inside a character is refused", function()
    local output, status = t.gridsh(file("a.lua", widen("print(1)", "<I2") .. "x"))
    t.contains(output, "a.lua", "cut off", "UTF-16")
    t.equal(status, 1)
end)

t.test("8-bit bytes in strings stay as they are", function()
    local bytes = "\xe9\x81\x93é"
    for _, name in ipairs { "a.lua", "a.gsh" } do
        t.equal(t.gridsh(file(name, 'io.stdout:write("' .. bytes .. '", "\\n");')), bytes .. "\n")
    end
    t.equal(stored_by(gpu.kernel_file(file("k.cu", KERNEL:format(bytes)))), #bytes + 1)
end)

t.test("a source may mix UTF-8 with any 8-bit byte", function()
    local comment = "// é \x80 \x81 \x8d \x8f \x90 \x9d \xff\n"
    t.equal(stored_by(gpu.kernel(comment .. "\u{a0} \xa0" .. KERNEL:format(""))), 1)
end)

t.test("a precompiled script runs, after a #! line too, but `load` takes only text", function()
    local chunk = string.dump(assert(load("print(6 * 7)")))
    t.equal(t.gridsh(file("a.lua", chunk)), "42\n")
    t.equal(t.gridsh(file("a.lua", "#!/usr/bin/env gridsh\n" .. chunk)), "42\n")
    t.contains(typed("load " .. t.path("a.lua")), "binary chunk")
end)
