-- Printing what an entry returns.
local globals = require "gridsh.shell.globals"
local kernel = require "gridsh.api.kernel"
local pretty = require "gridsh.util.pretty"
local report_log = require "gridsh.shell.report_log"

local results = {}

---What the latest entry of a file or a client gave, if anything.
---@type any
results.latest = nil

---Keeps a value in `_`, for an entry that does its own printing.
---@param value any
function results.keep(value)
    globals.scope._, results.latest = value, value
end

---Runs a chunk, prints its results and keeps the first in `_`. A launch prints its dimensions only
---if gridsh chose them, and then even when `is_quiet` is set.
---@param chunk function
---@param is_quiet boolean
---@param describe fun(value: any): string
---@return any first
function results.show(chunk, is_quiet, describe)
    kernel.last_given, kernel.last_chosen = nil, nil
    local values = table.pack(chunk())
    local first = values[1]
    if first ~= nil then
        results.keep(first)
        report_log.add(first)
    end
    local is_launch = first ~= nil and values.n == 1
    if is_launch and rawequal(first, kernel.last_chosen) then
        print(first)
    elseif
        values.n > 0
        and not is_quiet
        and not (is_launch and rawequal(first, kernel.last_given))
    then
        local texts = {}
        for i = 1, values.n do
            texts[i] = describe(values[i])
        end
        local line = table.concat(texts, "\t")
        print(line:find("\n") and table.concat(texts, "\n") or line)
    end
    return first
end

---Prints a value, and keeps it in `_`.
---@param value any
---@return any value
function results.show_value(value)
    return results.show(function()
        return value
    end, false, pretty.format)
end

return results
