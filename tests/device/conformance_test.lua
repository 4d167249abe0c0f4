-- The emulator gives the results that were recorded on a GPU; see conformance/record.lua.
local agreement = require "conformance.agreement"
local every_way = require "every_way"
local fixture = require "conformance.fixture"
local suite = require "conformance.suite"
local t = require "harness"

local SHOWN = 12

local function hold_to_recording(subject, built, outputs)
    local recorded = fixture.read(subject)
    local results, faults = suite.results(built, outputs), {}
    for _, form in ipairs(built.forms) do
        local actual, expected = results[form.name], recorded[form.name] or {}
        t.equal(#expected, #actual, form.name .. " has to be recorded again; its number of cases")
        local lines = agreement.disagreements(form, built.cases[form], actual, expected)
        if lines[1] then
            table.insert(faults, ("%s (%d of %d cases differ)"):format(lines[1], #lines, #actual))
        end
    end
    if faults[1] then
        local shown = table.concat(faults, "\n", 1, math.min(#faults, SHOWN))
        error(("%d of %d forms differ:\n%s"):format(#faults, #built.forms, shown))
    end
end

local function check_and_launch(kernel, config, ...)
    every_way.no_findings(kernel:check(config, ...))
    kernel:launch(config, ...)
end

-- The libraries have tables and local arrays, which the guard and the checker must follow. And the
-- guard's branches must not change what is fused.
local ALSO_GUARDED = { maths = true, random = true, fusion = true }

for _, subject in ipairs(suite.SUBJECTS) do
    t.test(subject .. " agrees with the GPU's recording", function()
        if not t.on_emulator() and gpu.device().capability ~= fixture.CAPABILITY then
            t.skip("what PTX leaves open may differ between kinds of GPU")
        elseif not fixture.exists(subject) then
            t.skip("it has not been recorded on a GPU; see tests/support/conformance/record.lua")
        end
        local built = suite.build(subject)
        for _, header in ipairs(built.forms.headers or {}) do
            every_way.needs_header(header)
        end
        hold_to_recording(subject, built, suite.run(built))
        if ALSO_GUARDED[subject] then
            hold_to_recording(subject, built, suite.run(built, check_and_launch))
        end
    end)
end

-- QEMU refuses what the processor that it mimics lacks. The compiles come from the cache.
t.test("the emulator gives the same on a processor without AVX2", function()
    local _, status = t.shell("command -v qemu-x86_64 && test $(uname -m) = x86_64")
    if not t.on_emulator() then
        t.skip("it is about the emulator")
    elseif status ~= 0 then
        t.skip("it needs an x86-64 machine with qemu-x86_64, which `make dev-deps` installs")
    elseif t.shell("ldd " .. t.quote(t.program)):find("san%.so") then
        t.skip("QEMU has no room for a sanitizer's shadow memory")
    end

    local subjects =
        { "integer", "float", "half", "convert", "compare", "memory", "warp", "tensor" }
    local script = t.write_file(
        t.path("run.lua"),
        [[package.path = "tests/support/?.lua;" .. package.path
        local suite = require "conformance.suite"
        for i = 2, #arg do suite.run(suite.build(arg[i])):save(arg[1] .. arg[i] .. ".npy") end]]
    )
    local command = ("qemu-x86_64 -cpu Nehalem %s %s %s"):format(
        t.quote(t.program),
        script,
        t.path("")
    )
    t.equal({ t.shell(command .. " " .. table.concat(subjects, " ")) }, { "", 0 })
    for _, subject in ipairs(subjects) do
        hold_to_recording(subject, suite.build(subject), gpu.load(t.path(subject .. ".npy")))
    end
end)

t.test("a tolerance admits what it says, and no more", function()
    local function admits(tolerance, actual, recorded)
        local form = { name = "f", result = "f32", operands = { "f32" }, tolerance = tolerance }
        return #agreement.disagreements(form, { { 0 } }, { actual }, { recorded }) == 0
    end
    local ONE, INFINITY, NAN = 0x3f800000, 0x7f800000, 0x7fffffff
    t.equal({ admits(nil, ONE, ONE), admits(nil, ONE, ONE + 1) }, { true, false })
    t.equal(admits(nil, NAN, NAN - 1), false)
    local ulps = { ulps = 2 }
    t.equal({ admits(ulps, ONE, ONE + 2), admits(ulps, ONE, ONE + 3) }, { true, false })
    t.equal({ admits(ulps, NAN, NAN - 1), admits(ulps, NAN, ONE) }, { true, false })
    t.equal({ admits(ulps, INFINITY, INFINITY - 1), admits(ulps, 0, 1 << 31) }, { false, false })
    local relative = { relative = 2 ^ -20 }
    t.equal({ admits(relative, ONE, ONE + 8), admits(relative, ONE, ONE + 9) }, { true, false })
    t.equal(admits(relative, INFINITY, ONE), false)
end)
