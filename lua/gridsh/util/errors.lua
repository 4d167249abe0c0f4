-- Errors are tables, {kind, message, line}, that print as their message.
local format = require "gridsh.util.format"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"

local errors = {}

---@class gridsh.Error
---@field kind string
---@field message string
---@field line integer?
---@field arg string? this field and the later ones come from a guarded launch's gridsh.Finding
---@field count integer?
---@field file string?
---@field block integer[]?
---@field thread integer[]?
---@field element integer?
---@field access string?
---@field where string? of a contender that disagrees, as is `likeness`
---@field likeness table?
---@field explanations gridsh.Cause[]? of a kernel that disagrees, with the rest of a gridsh.Finding
---@field other gridsh.Side?
---@field missing_inputs table<string, integer[]>? what only the reference uses for `element`
---@field extra_inputs table<string, integer[]>? what only the contender uses
---@field partial_inputs {missing: boolean, extra: boolean}? whether each may have more
---@field inputs_text string? the two in words
---@field sizes table<string, integer>? for which the launch function of a test failed
---@field lacks_instruction boolean? of a card that a kernel cannot be assembled for

local metatable = native.error_metatable
metatable.result_type = "error"

function metatable.__tostring(err)
    return err.message
end

function metatable.__concat(left, right)
    return tostring(left) .. tostring(right)
end

---@param kind string
---@param message string
---@param line integer?
---@return gridsh.Error
function errors.new(kind, message, line)
    return setmetatable({ kind = kind, message = message, line = line }, metatable)
end

---@param value any
---@return boolean
function errors.is_error(value)
    return getmetatable(value) == metatable
end

---@param kind string
---@param template string as for string.format
---@param ... any
function errors.raise(kind, template, ...)
    error(errors.new(kind, template:format(...)))
end

---Raises an error of the kind `argument`.
---@param template string as for string.format
---@param ... any
function errors.refuse(template, ...)
    errors.raise("argument", template, ...)
end

---Calls `work`, and catches gridsh's own errors. Other errors, and the `fatal` kinds, pass through.
---@param fatal table<string, boolean>
---@param work function
---@param ... any its arguments
---@return gridsh.Error? failure
---@return any result
function errors.attempt(fatal, work, ...)
    local succeeded, result = pcall(work, ...)
    if succeeded then
        return nil, result
    end
    local failure = result --[[@as gridsh.Error]]
    if not errors.is_error(failure) or fatal[failure.kind] then
        error(failure, 0)
    end
    return failure
end

---Writes a line to the standard error, after what has been printed so far.
---@param text string
function errors.write(text)
    progress.stop()
    io.stdout:flush()
    io.stderr:write(text, "\n")
end

---@param template string as for string.format
---@param ... any
function errors.warn(template, ...)
    local text = format.paragraph("warning: ", template:format(...))
    errors.write(require("gridsh.util.colour").paint("warning", text))
end

return errors
