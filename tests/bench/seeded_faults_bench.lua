-- How many small faults in the examples' kernels k:test catches, of those that change any result.
-- FAULT_SEED=2 picks other faults.
local dense_trial = require "dense_trial"
local mutants = require "mutants"
local report = require "report"
local subjects = require "example_kernels"

local FAULTS_A_KERNEL = 10

local function source_of(subject)
    local file <close> = assert(io.open(subject.file))
    local text = file:read("a")
    return mutants.only(
        subject.file:find("%.cu$") and text or text:match("%[%[(.-\n)%]%]"),
        subject.name
    )
end

local function answer(subject, original, config, out, ...)
    if subject.expect then
        return subject.expect(...)
    end
    local reference = gpu.empty_like(out)
    original:launch(config, reference, select(2, ...))
    return reference
end

local function test(kernel, subject, original)
    local function with_expect(config, out, ...)
        config.expect = answer(subject, original, config, out, ...)
        return config, ...
    end
    return kernel:test {
        sizes = subject.sizes,
        launch = function(s, input)
            return with_expect(subject.launch(s, input))
        end,
    }
end

local counts = setmetatable({}, {
    __index = function()
        return 0
    end,
})

local function count(key)
    counts[key] = counts[key] + 1
end

local function try_mutant(kernel, mutant, subject, original, change)
    count("seeded")
    if not change then
        return
    end
    local failure = test(kernel, subject, original).failure
    -- A kernel that the dense trial saw to its end can time out only because the machine is busy.
    local is_caught = failure
        and (change == "fault" or failure.report.findings[1].kind ~= "timeout")
    for _, group in ipairs { "all", mutant.kind, change } do
        count(group)
        count(is_caught and "caught " .. group or "missed " .. group)
    end
    if not is_caught then
        print(("  missed in %s of %s: %s"):format(subject.name, subject.file, mutant.text))
    end
end

-- Ordinary launches of the faulty kernels would warn of them.
local errors = require "gridsh.util.errors"
local warn = errors.warn
errors.warn = function() end

math.randomseed(math.tointeger(os.getenv("FAULT_SEED") or 1))
for _, subject in ipairs(subjects) do
    local source = source_of(subject)
    local original = gpu.kernel(source)
    local verdict = test(original, subject, original)
    if not verdict.ok then
        count("rejected")
        print(verdict)
    end
    local change_of, wanted = dense_trial.new(original, subject), counts.seeded + FAULTS_A_KERNEL
    assert(not change_of(original), subject.name .. " does not repeat its own results")
    for _, mutant in ipairs(mutants.of(source, subject.functions)) do
        local compiles, kernel = pcall(gpu.kernel, mutant.source)
        if compiles then
            try_mutant(kernel, mutant, subject, original, change_of(kernel))
        end
        if counts.seeded == wanted then
            break
        end
    end
    collectgarbage()
end
errors.warn = warn

local function share(group)
    local caught = counts["caught " .. group]
    return 100 * caught / math.max(counts[group], 1), ("%d of %d"):format(caught, counts[group])
end

report.at_least(200, "faults seeded", counts.seeded, ("in %d kernels"):format(#subjects))
report.at_least(95, "% caught, of those that change a result", share("all"))
for _, kind in ipairs { "comparison", "index", "constant", "barrier" } do
    report.figure("  a changed " .. kind, share(kind))
end
report.figure("  those that only change values", share("value"))
report.figure("  those that fault under the guard, or hang", share("fault"))
report.at_most(0, "correct kernels rejected", counts.rejected, ("of %d"):format(#subjects))
