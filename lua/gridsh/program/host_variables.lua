-- Host code that uses a __device__ or __constant__ variable as if it were its own. The host has only a
-- stand-in of such a variable, so nothing fails as the program runs, and the compiler's warning is all
-- that there is to go by.
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"

local host_variables = {}

local WARNING =
    '([^\n]*)%((%d+)%): warning[^:]*: a (__%a+__) variable "([^"]*)" cannot be directly (%a+) in a host function'

---@param run gridsh.ProgramRun
function host_variables.find_direct_uses(run)
    for _, source in ipairs(run.built.sources) do
        for file, line, space, name, how in source.unit.log:gmatch(WARNING) do
            local is_write = how == "written"
            local cause =
                "host code has only a stand-in for a %s variable, and kernels never see that."
            mistakes.add(run, {
                kind = "bad-symbol",
                site = sites.at(run, file, tonumber(line) --[[@as integer]]),
                buffer = ("`%s`"):format(name),
                headline = ("the host %s `%s` directly"):format(
                    is_write and "writes" or "reads",
                    name
                ),
                reasons = { mistakes.reason(nil, cause, space) },
                cure = ("use cudaMemcpy%sSymbol."):format(is_write and "To" or "From"),
            })
        end
    end
end

return host_variables
