-- What the calls of cuBLAS and cuRAND share: handles, statuses, and ways to fail. A handler stops
-- at its first fault by library_calls.fail, .skip or .stop, which do not return.
local buffers = require "gridsh.program.buffers"
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"

local library_calls = {}

---One call of a library, while it is answered.
---@class gridsh.LibraryCall
---@field run gridsh.ProgramRun
---@field call gridsh.ProgramCall
---@field name string
---@field output integer? the address that it writes to
---@field has_wrong_scalar boolean?

---@class gridsh.LibraryHandle
---@field stream integer the handle of a stream
---@field [string] any the library's own settings

local STATUSES = {
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CURAND_STATUS_NOT_INITIALIZED = 101,
    CURAND_STATUS_TYPE_ERROR = 103,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE = 105,
    CURAND_STATUS_LAUNCH_FAILURE = 201,
}

---By the start of a call's name.
local LIBRARIES = {
    cublas = { noun = "handle", maker = "cublasCreate", cannot_run = "EXECUTION_FAILED" },
    curand = { noun = "generator", maker = "curandCreateGenerator", cannot_run = "LAUNCH_FAILURE" },
}

---Apart from those of streams and events, so that one cannot pass for another.
local FIRST_HANDLE = 0x626c617300000000

local Stop = {}

local function library_of(asked)
    return LIBRARIES[asked.name:sub(1, #"cublas")]
end

local function full_name(asked, status)
    return ("%s_STATUS_%s"):format(asked.name:sub(1, #"cublas"):upper(), status)
end

---The call's inputs go unused and its output unwritten, and neither needs a second finding.
local function end_early(asked, code)
    local output = asked.output and buffers.at(asked.run, asked.output) or {}
    output.is_explained, asked.run.has_failed_copy = true, true
    error(setmetatable({ code = code }, Stop))
end

---Reports a fault that the library itself would not notice. The call goes on.
---@param asked gridsh.LibraryCall
---@param fields table its `headline` goes on from the name of the call
function library_calls.report(asked, fields)
    fields.site, fields.headline =
        sites.of(asked.run, asked.call), asked.name .. " " .. fields.headline
    mistakes.add(asked.run, fields)
end

---As `report`, but the call ends. It seems to succeed, and its work is left undone.
---@param asked gridsh.LibraryCall
---@param fields table
function library_calls.skip(asked, fields)
    library_calls.report(asked, fields)
    end_early(asked, 0)
end

---Ends a call whose fault has been reported.
---@param asked gridsh.LibraryCall
---@param status string such as "INVALID_VALUE"
function library_calls.stop(asked, status)
    end_early(asked, STATUSES[full_name(asked, status)])
end

---Ends a call that the library would refuse too.
---@param asked gridsh.LibraryCall
---@param status string such as "INVALID_VALUE"
---@param fields table
function library_calls.fail(asked, status, fields)
    local run, name = asked.run, full_name(asked, status)
    local of_runtime = run.last_failure
    fields.status_name = name
    mistakes.fail(run, asked.call, STATUSES[name], fields)
    run.last_failure = of_runtime
    library_calls.stop(asked, status)
end

---@param answer fun(asked: gridsh.LibraryCall, ...: integer): integer? given the call's numbers
---@return function handler for program/serve.lua
function library_calls.handler(answer)
    return function(run, call)
        local asked = { run = run, call = call, name = call.name }
        local succeeded, result = pcall(answer, asked, table.unpack(call))
        if succeeded then
            return 0, result
        elseif getmetatable(result) ~= Stop then
            error(result, 0)
        end
        return (result --[[@as {code: integer}]]).code
    end
end

---@param asked gridsh.LibraryCall
---@param settings table
---@return integer handle
function library_calls.new_handle(asked, settings)
    local run = asked.run
    run.handle_count = run.handle_count + 1
    settings.library, settings.stream = library_of(asked), 0
    run.library_handles[FIRST_HANDLE + 16 * run.handle_count] = settings
    return FIRST_HANDLE + 16 * run.handle_count
end

---@param asked gridsh.LibraryCall whose first argument is a handle
---@return gridsh.LibraryHandle
function library_calls.handle(asked)
    local library, handle = library_of(asked), asked.run.library_handles[asked.call[1]]
    if not (handle and handle.library == library) then
        local headline = "is given a %s that was never created, or has been destroyed"
        library_calls.fail(asked, "NOT_INITIALIZED", {
            headline = headline:format(library.noun),
            cure = ("call %s first."):format(library.maker),
        })
    end
    return handle
end

---@param asked gridsh.LibraryCall
---@return gridsh.Stream stream in which its work is queued
function library_calls.stream(asked)
    local stream = asked.run.streams[library_calls.handle(asked).stream]
    local status = library_of(asked).cannot_run
    if asked.run.sticky then
        library_calls.stop(asked, status)
    elseif not stream then
        local headline = "works in a stream that was never created, or has been destroyed"
        library_calls.fail(asked, status, { headline = headline })
    end
    return stream
end

library_calls.destroy = library_calls.handler(function(asked, handle)
    library_calls.handle(asked)
    asked.run.library_handles[handle] = nil
end)

---@param key string of a handle's setting
---@return function handler of a call that sets it
function library_calls.setter(key)
    return library_calls.handler(function(asked, _, value)
        library_calls.handle(asked)[key] = value
    end)
end

return library_calls
