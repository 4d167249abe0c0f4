-- How a failure of the user's code is reported.
local errors = require "gridsh.errors"
local terminal = require "gridsh.terminal"

local failure = {}

---@class gridsh.Failure
---@field error any what was raised
---@field where string? "file:line" in the user's code
---@field traceback string[]?

local function message_of(value)
    local metatable = debug.getmetatable(value)
    if type(value) == "string" or type(value) == "number" or (metatable and metatable.__tostring) then
        local status, text = terminal.try(tostring, value)
        if status == 0 then
            return text
        end
    end
    return ("(the error is a %s value)"):format(type(value))
end

local function write(text)
    io.stdout:flush()
    io.stderr:write(text, "\n")
end

---At the prompt, where the line that failed is in sight.
---@param failed gridsh.Failure
function failure.report_briefly(failed)
    write("error: " .. message_of(failed.error):gsub("^input:1: ", ""))
end

---In a script, with the lines of the user's code that led there.
---@param failed gridsh.Failure
function failure.report(failed)
    local lines = { message_of(failed.error) }
    if errors.is_error(failed.error) and failed.where then
        lines[1] = failed.where .. ": " .. lines[1]
    end
    for level = 2, #(failed.traceback or {}) do
        table.insert(lines, "  called from " .. failed.traceback[level])
    end
    write("gridsh: " .. table.concat(lines, "\n"))
end

return failure
