---@meta gridsh.supervisor
-- What src/repl/supervisor.c provides. src/program/keeper.h explains the fields.

local supervisor = {}

---Whether this gridsh is a run of `gridsh --watch`.
---@type boolean
supervisor.is_watched = false

---@class gridsh.JobRequest
---@field words string[]
---@field settings string[]
---@field folder string?
---@field input string?
---@field output string?
---@field seconds number?
---@field memory_bytes integer?
---@field output_bytes integer?
---@field disk_bytes integer?
---@field disk_folder string?
---@field processes integer?

---@class gridsh.JobOutcome
---@field status integer? nil after a signal
---@field signal string? in words
---@field limit ("time"|"memory"|"output"|"disk"|"processes")?
---@field seconds number

---Closing it ends the command, with all that the command has started.
---@class gridsh.SupervisedJob
local Job = {}

---@return gridsh.JobOutcome? outcome nil while it runs
function Job:outcome() end

---@param request gridsh.JobRequest
---@return gridsh.SupervisedJob
function supervisor.start(request) end

---@param seconds number
function supervisor.pause(seconds) end

return supervisor
