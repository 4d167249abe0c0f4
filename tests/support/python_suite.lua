-- Runs a file of Python's unittest, and makes a test here of each of its tests.
local t = require "harness"

local python_suite = {}

local function interpreter_with(modules)
    for _, python in ipairs { ".deps/python/bin/python", "python3" } do
        local probe = "import sys, %s; assert sys.version_info >= (3, 10)"
        if select(2, t.shell(python .. " -c " .. t.quote(probe:format(modules)))) == 0 then
            return python
        end
    end
end

---@param path string of a test_*.py
---@param modules string what it imports, such as "numpy, nbclient"
function python_suite.add(path, modules)
    local python = interpreter_with(modules)
    if not python then
        t.test(path, function()
            t.skip(("no Python 3.10 or later here has all of %s"):format(modules))
        end)
        return
    end
    local command = 'PYTHONPATH="$PWD/src/python" GRIDSH_PROGRAM="$(realpath %s)" '
        .. "%s -B tests/support/unittest_outcomes.py %s %s"
    local outcomes = t.path("outcomes.json")
    local output, status = t.shell(command:format(t.quote(t.program), python, path, outcomes))
    assert(status == 0, output)
    for _, outcome in ipairs(t.decode_json(t.read_file(outcomes))) do
        t.test(outcome.name, function()
            if outcome.skipped then
                t.skip(outcome.skipped)
            end
            assert(not outcome.failure, outcome.failure)
        end)
    end
end

return python_suite
