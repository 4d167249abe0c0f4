-- Races between one round of a loop and the next.
local device_code = require "gridsh.cxx.device_code"
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local tokens = require "gridsh.cxx.tokens"

local rounds = {}

local function opens_loop(code, at)
    local before = code[at - 1]
    local head = before.text == ")" and before.span and code[tokens.first_of(code, at - 1) - 1]
    return before.text == "do" or head and (head.text == "for" or head.text == "while")
end

---A race on shared memory, to be tried with a barrier at the end of each loop that holds both its
---sides, from the innermost outwards. The addresses need no formula, so double buffers count too.
---@param kernel gridsh.Kernel
---@param found gridsh.Finding
---@param race gridsh.RuntimeRecord
---@return gridsh.Cause?
function rounds.missing_barrier(kernel, found, race)
    local line, other_line = race.line, race.other and race.other.line
    if not (found.memory.space == "shared" and line and other_line) then
        return nil
    end
    local text = "fast threads start the loop's next round while slower ones still use %s in this "
        .. "one. Put __syncthreads() at the end of the loop's body, which closes on line %d."
    local source, cause = kernel.recipe.source, nil
    local code = device_code.of_kernel(kernel)
    for at = 1, #code do
        local token = code[at]
        local closer = token.text == "{" and opens_loop(code, at) and code[tokens.last_of(code, at)]
        if
            closer
            and token.line <= math.min(line, other_line)
            and closer.line >= math.max(line, other_line)
        then
            local outer = cause
            local barrier = { from = closer.from, to = closer.from - 1, text = "__syncthreads(); " }
            cause = finding.cause("missing-barrier", text, found.memory.name, closer.line)
            cause.source, cause.otherwise = edits.replace(source, { barrier }), outer
        end
    end
    return cause
end

return rounds
