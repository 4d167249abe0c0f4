-- The emulator gives the results that were recorded on a GPU; see conformance/record.lua.
local agreement = require "conformance.agreement"
local fixture = require "conformance.fixture"
local suite = require "conformance.suite"
local t = require "harness"

local SHOWN = 12

local function hold_to_recording(subject)
    local recorded, recorder = fixture.read(subject)
    if not t.on_emulator() and gpu.device().name ~= recorder then
        t.skip("what PTX leaves open may differ from the " .. recorder)
    end
    local built = suite.build(subject)
    local results, faults = suite.run(built), {}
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

for _, subject in ipairs(suite.SUBJECTS) do
    t.test(subject .. " instructions agree with the GPU's recording", function()
        hold_to_recording(subject)
    end)
end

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
