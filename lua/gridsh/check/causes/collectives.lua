-- Races inside a library's code, on shared memory that the kernel lends to one call after another.
local device_code = require "gridsh.cxx.device_code"
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"

local collectives = {}

local function lines_of_calls(traces, race)
    local is_call = {}
    for _, trace in ipairs(traces) do
        if
            trace.is_in_header
            and trace.line
            and trace.region.canonical == race.region.canonical
        then
            is_call[trace.line] = true
        end
    end
    return is_call
end

local function with_barriers(kernel, is_call)
    local source, changes, done = kernel.recipe.source, {}, 0
    local code = device_code.of_kernel(kernel)
    for at = 1, #code do
        local token = code[at]
        local first = is_call[token.line]
            and token.text == "("
            and device_code.statement_start(code, at)
        if first and first > done and code[first].text ~= "else" then
            local from = code[first].from
            table.insert(changes, { from = from, to = from - 1, text = "__syncthreads(); " })
            done = first
        end
    end
    return changes[1] and edits.replace(source, changes)
end

---Storage such as CUB's TempStorage, to be tried with a barrier before each call that uses it.
---@param evidence gridsh.Evidence
---@param found gridsh.Finding
---@param race gridsh.RuntimeRecord
---@return gridsh.Cause?
function collectives.reused_storage(evidence, found, race)
    if not (found.memory.space == "shared" and race.is_in_header and race.other) then
        return nil
    end
    local is_call = lines_of_calls(evidence.traces, race)
    local lines = lists.map(lists.sorted_keys(is_call), tostring)
    local source = race.other.is_in_header and with_barriers(evidence.plan.kernel, is_call)
    if not source then
        return nil
    end
    local text = "a call starts to use %s while slower threads are still in the call before it. Put "
        .. "__syncthreads() between each call and the next, on %s %s."
    local noun = lines[2] and "lines" or "line"
    local cause =
        finding.cause("missing-barrier", text, found.memory.name, noun, format.list(lines))
    cause.source = source
    return cause
end

return collectives
