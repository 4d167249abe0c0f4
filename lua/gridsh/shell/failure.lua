-- How failures of the user's code, and warnings, are reported.
local errors = require "gridsh.util.errors"
local report_log = require "gridsh.shell.report_log"
local source_file = require "gridsh.cxx.source_file"
local terminal = require "gridsh.terminal"

local failure = {}

---@class gridsh.Failure
---@field error any what was raised
---@field where string? "file:line" in the user's code
---@field traceback string[]?

---The entry of a file or pipe that is running.
---@type gridsh.Entry?
failure.replaying = nil

---The code of the latest -e.
failure.command_line_code = ""

local function message_of(value)
    if type(value) == "string" then -- the user's endless recursion is no fault of gridsh's own file
        value = value:gsub("^gridsh/[%w_/]+%.lua:%d+: ([C ]*stack overflow)", "%1")
    end
    local metatable = debug.getmetatable(value)
    local has_text = type(value) == "string" or type(value) == "number"
    local to_text = (has_text or (metatable and metatable.__tostring)) and tostring
        or (type(value) == "table" and require("gridsh.util.pretty").format)
    if to_text then
        local status, text = terminal.try(to_text, value)
        if status == 0 then
            return text
        end
    end
    return ("(the error is a %s value)"):format(type(value))
end

local function paint(style, text)
    return terminal.errors_reach_terminal and require("gridsh.util.colour").paint(style, text)
        or text
end

---@param text string?
function failure.warn(text)
    if text then
        errors.write(paint("warning", text))
    end
end

---@param text string?
function failure.note(text)
    if text then
        errors.write(paint("note", text))
    end
end

---@param read_source fun(): string
local function with_hint(message, read_source, at_prompt)
    if not message:find("a nil value %(") then
        return message
    end
    local status, hint = terminal.try(function()
        return require("gridsh.shell.hints").for_error(message, read_source(), at_prompt)
    end)
    if at_prompt then
        message =
            message:gsub("attempt to call a nil value %((method '[%w_]+')%)", "there is no %1")
        message = message:gsub(
            "attempt to call a nil value %(field ('[%w_]+')%)",
            "there is no function %1"
        )
        message =
            message:gsub("attempt to [%a ]- a nil value %(global '([%w_]+)'%)", "%1 is not defined")
    end
    return status == 0 and hint and message .. "; " .. hint or message
end

local function line_at(where)
    local path, wanted = (where or ""):match("^(.*):(%d+)$")
    if path == "(command line)" then
        return failure.command_line_code
    end
    return source_file.lines_of(path)[tonumber(wanted)] or ""
end

---The words for a failure at the prompt, where the entry is in sight and needs no traceback.
---@param failed gridsh.Failure
---@param text string the entry
---@param is_one_line boolean whether a line number would say nothing
---@return string
function failure.brief_message(failed, text, is_one_line)
    local message = message_of(failed.error)
    local where = failed.where
    terminal.try(report_log.add_failure, failed.error, message, where)
    if errors.is_error(failed.error) and failed.error.kind == "interrupted" then
        return message
    elseif errors.is_error(failed.error) and where and not where:find("^input:") then
        message = where .. ": " .. message
    elseif is_one_line then
        message = message:gsub("^input:1: ", "")
    end
    return with_hint(message, function()
        return (where or "input:"):find("^input:") and text or line_at(where)
    end, true)
end

---@param failed gridsh.Failure
---@param text string the entry
---@param is_one_line boolean whether a line number would say nothing
function failure.report_briefly(failed, text, is_one_line)
    local message = failure.brief_message(failed, text, is_one_line)
    if errors.is_error(failed.error) and failed.error.kind == "interrupted" then
        errors.write("\r" .. message)
        return
    end
    local has_label = message:find("^[^\n]-%(%d+%): [%a ]*error")
    errors.write(has_label and message or paint("error", "error: ") .. message)
end

---Reports a failure in a script, with a traceback of the user's code.
---@param failed gridsh.Failure
function failure.report(failed)
    local running = failure.replaying
    local message, where = message_of(failed.error), failed.where
    if running and not where then
        where = ("%s:%d"):format(running.place.chunk_name:sub(2), running.place.line)
    end
    terminal.try(report_log.add_failure, failed.error, message, where)
    if errors.is_error(failed.error) and where then
        message = where .. ": " .. message
    end
    local lines = {
        with_hint(message, function()
            return running and running:text() or line_at(where)
        end, running ~= nil),
    }
    for level = 2, #(failed.traceback or {}) do
        table.insert(lines, "  called from " .. failed.traceback[level])
    end
    errors.write("gridsh: " .. table.concat(lines, "\n"))
end

return failure
