-- Errors are tables, {kind, message, line}, that print as their message.
local native = require "gridsh.native"

local errors = {}

---@class gridsh.Error
---@field kind string
---@field message string
---@field line integer?
---@field arg string? of a bad access
---@field count integer?

local metatable = native.error_metatable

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

---Calls `work`, and catches gridsh's own errors but for those of the `fatal` kinds.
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

---Writes to the standard error, after what has been printed so far.
---@param template string as for string.format
---@param ... any
function errors.warn(template, ...)
    local text = require("gridsh.format").paragraph("warning: ", template:format(...))
    require("gridsh.progress").stop()
    io.stdout:flush()
    io.stderr:write(
        native.screen() and require("gridsh.colour").paint("warning", text) or text,
        "\n"
    )
end

return errors
