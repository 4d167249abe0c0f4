-- Hands every report of a run to a listener, whether a command or Lua asked for it. `--json` is one.
local errors = require "gridsh.util.errors"
local set_of = require "gridsh.util.set_of"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"

local report_log = {}

local KERNEL_METHODS = "check test why trace time estimate profile tune"
local GPU_FUNCTIONS = "time compare diff"
local REPORTS = set_of "check test why trace time estimate profile tune compare diff program error"

---The path given to --json, for `restart` to pass on.
---@type string?
report_log.path = nil

local listeners, depth = {}, 0
local is_told = setmetatable({}, { __mode = "k" })

---Does nothing for a value that is no report, or that the listeners have had.
---@param value any
function report_log.add(value)
    if
        listeners[1]
        and REPORTS[require("gridsh.api.json").type_of(value)]
        and not is_told[value]
    then
        is_told[value] = true
        for _, listener in ipairs(listeners) do
            listener(value)
        end
    end
end

---@param raised any what ended an entry or a script
---@param message string
---@param where string? "file:line" in the user's code
---@return gridsh.Error
function report_log.failure_report(raised, message, where)
    local report = errors.new("lua", message)
    report.where = where
    for key, value in pairs(errors.is_error(raised) and raised or {}) do
        report[key] = value
    end
    return report
end

---@param raised any
---@param message string
---@param where string?
function report_log.add_failure(raised, message, where)
    report_log.add(report_log.failure_report(raised, message, where))
end

local leaving = setmetatable({}, {
    __close = function()
        depth = depth - 1
    end,
})

local function pass_on(is_wanted, first, ...)
    if is_wanted then
        report_log.add(first)
    end
    return first, ...
end

---`compare` calls `time` for itself. Any other call within a call comes from a user's callback.
local function overhear(functions, names)
    for name in names:gmatch("%S+") do
        local work = functions[name]
        functions[name] = function(...)
            local is_wanted = depth == 0 or name ~= "time"
            depth = depth + 1
            local _ <close> = leaving
            return pass_on(is_wanted, work(...))
        end
    end
end

---@param listener fun(report: table)
function report_log.listen(listener)
    if not listeners[1] then
        overhear(require("gridsh.api.kernel").methods, KERNEL_METHODS)
        overhear(require "gpu", GPU_FUNCTIONS)
        overhear(require "gridsh.program", "execute")
    end
    table.insert(listeners, listener)
end

---@return file*
local function open(path, appends)
    local file, problem = io.open(path, appends and "a" or "w")
    if not file then
        error(errors.new("file", "--json: cannot write " .. problem))
    end
    system.keep_from_children(file) -- or a program could write reports of its own
    return file
end

---Writes each report to a file, as a line of JSON.
---@param path string or "-" for the standard output
---@param appends boolean
function report_log.write_to(path, appends)
    if source_file.is_code(path) then
        errors.refuse(
            "--json would overwrite %s; name a file for the reports first, as in --json out.json %s",
            path,
            path
        )
    end
    local file = path == "-" and io.stdout or open(path, appends)
    report_log.path = path
    report_log.listen(function(report)
        local json = require "gridsh.api.json"
        -- A program that shares the standard output may have left a line unfinished.
        local start = path == "-" and json.type_of(report) == "program" and "\n" or ""
        local is_written, reason = file:write(start, json.encode(report), "\n")
        if is_written then
            is_written, reason = file:flush()
        end
        if not is_written then
            errors.raise("file", "--json: cannot write %s: %s", path, reason)
        end
    end)
end

return report_log
