-- The error for a C function that did not return.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local shared_object = require "gridsh.measure.cfunc.shared_object"
local source_file = require "gridsh.cxx.source_file"
local toolchain = require "gridsh.measure.cfunc.toolchain"

local crash = {}

local NULL_PAGES = 1 << 20
local SIGNALS = {
    SIGFPE = "divides an integer by zero",
    SIGABRT = "is aborted, by abort() or by the C library on finding its memory damaged",
    SIGSEGV = "uses a wild or misaligned pointer, or has overrun a local array",
    SIGBUS = "uses a wild or misaligned pointer",
    SIGILL = "reaches an illegal instruction, from undefined behaviour or for another processor",
    SIGTRAP = "reaches a trap",
}

---For each way to end, a function that gives the kind of the error, and what happened.
---@type table<string, fun(outcome: gridsh.COutcome, plan: gridsh.CPlan): string, string>
local endings = {}

function endings.overran(outcome, plan)
    local name = plan.kernel.params[outcome.param].name
    local a = assert(native.pointee(plan.arguments[outcome.param]))
    local size = dtype.size[a.dtype]
    local element, count = outcome.offset // size, a.size // (a.width * a.channels) * a.pitch // size
    if element >= 0 and element < count then
        return "out-of-bounds",
            ("writes element %s of `%s`, which is const"):format(format.count(element), name)
    end
    local text = ("%s element %s, %s of `%s` (%s)"):format(
        outcome.access,
        format.count(element),
        element < 0 and "before the start" or "past the end",
        name,
        shape.describe(a)
    )
    return "out-of-bounds", text
end

endings["bad-address"] = function(outcome)
    if outcome.offset >= 0 and outcome.offset < NULL_PAGES then
        return "out-of-bounds", outcome.access .. " through a null pointer"
    end
    return "out-of-bounds",
        ("%s address 0x%x, which is in no array"):format(outcome.access, outcome.offset)
end

function endings.overflowed()
    return "crash", "overflows its stack, by endless recursion or a large local array"
end

function endings.signalled(outcome)
    return "crash", ("%s (%s)"):format(SIGNALS[outcome.signal], outcome.signal)
end

function endings.asserted(outcome)
    return "assert", ("fails the assertion `%s`"):format(outcome.text)
end

function endings.threw(outcome)
    return "crash", outcome.text
end

endings["timed-out"] = function(_, plan)
    return "timeout", ("is still running after its timeout of %g s"):format(plan.config.timeout)
end

function endings.exited(outcome)
    return "crash", ("calls exit(%s) instead of returning"):format(outcome.status or "")
end

function endings.vanished(outcome)
    if outcome.status then
        return "crash",
            ("ends its process, with status %d, instead of returning"):format(outcome.status)
    end
    return "crash", "is killed by a signal, perhaps for taking too much memory"
end

---@param plan gridsh.CPlan
---@param outcome gridsh.COutcome
---@return gridsh.Error
function crash.of(plan, outcome)
    local f = plan.cfunc
    local kind, deed = endings[outcome.ending](outcome, plan)
    local line = toolchain.line_among(f.library, outcome.frames, shared_object.FILE)
    local lines = {
        format.paragraph(
            "",
            ("%s: %s %s%s"):format(kind, f.name, deed, line and ", line " .. line or "")
        ),
    }
    local text = source_file.split_lines(f.recipe.source)[line]
    if text then
        table.insert(lines, ("%5d | %s"):format(line, text))
    end
    table.insert(lines, "  note: the arrays are as they were")

    local err = errors.new(kind, table.concat(lines, "\n"), line)
    err.arg = outcome.ending == "overran" and f.params[outcome.param].name or nil
    return err
end

return crash
