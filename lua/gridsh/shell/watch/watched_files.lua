-- The files that one run has read, and whether someone else has changed any since.
-- The run tells of them in a log, whose form is in src/cudart/file_log.h.
local lists = require "gridsh.util.lists"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"

local watched_files = {}

local STAMP_BYTES = 32
local MISSING = ("\0"):rep(STAMP_BYTES)

---@class gridsh.WatchedFiles
---@field log file*
---@field unread string the start of a record that is still being written
---@field paths string[] that were read, in order
---@field stamps table<string, string> of each, when it was first read
---@field is_written table<string, boolean> by identity
---@field scratch_folders string[]
---@field commands {first: integer, last: integer?}[] when other programs were running for it
---@field open_commands integer
local WatchedFiles = {}
WatchedFiles.__index = WatchedFiles

local function stamp_of(path)
    return system.stamp(path) or MISSING
end

local function nanoseconds_of(stamp)
    local _, _, seconds, nanoseconds = ("i8i8i8i8"):unpack(stamp)
    return seconds * 1000000000 + nanoseconds
end

---The same for every spelling of a path, even if the file is missing.
local function identity(path)
    local folder, name = path:match("^(.+)/([^/]+)$")
    return system.real_path(path) or folder and identity(folder) .. "/" .. name or path
end

local function add_read(self, path, stamp)
    local is_ignored = self.stamps[path]
        or path:find("^/proc/")
        or path:find("^/sys/")
        or path:find("^/dev/std")
        or lists.any(self.scratch_folders, function(folder)
            return path:sub(1, #folder) == folder
        end)
    if not is_ignored then
        self.stamps[path] = stamp
        table.insert(self.paths, path)
    end
end

local function add_record(self, kind, stamp, path)
    if kind == "r" then
        add_read(self, path, stamp)
    elseif kind == "w" then
        self.is_written[identity(path)] = true
    elseif kind == "s" then
        table.insert(self.scratch_folders, path .. "/")
    elseif kind == "(" then
        self.open_commands = self.open_commands + 1
        if self.open_commands == 1 then
            table.insert(self.commands, { first = nanoseconds_of(stamp) })
        end
    elseif self.open_commands > 0 then
        self.open_commands = self.open_commands - 1
        if self.open_commands == 0 then
            self.commands[#self.commands].last = nanoseconds_of(stamp)
        end
    end
end

local function read_log(self)
    local text, at = self.unread .. self.log:read("a"), 1
    while text:find("\0", at + 1 + STAMP_BYTES, true) do
        local kind, stamp, path, next_at = ("c1c" .. STAMP_BYTES .. "z"):unpack(text, at)
        add_record(self, kind, stamp, path)
        at = next_at
    end
    self.unread = text:sub(at)
end

---A command such as os.execute starts does not tell what it writes. So data that changes while one
---runs is taken for its work. A source is far more likely to have been saved.
local function is_work_of_run(self, path, stamp)
    if self.is_written[identity(path)] then
        return true
    elseif source_file.is_code(path) then
        return false
    end
    local time = nanoseconds_of(stamp)
    return lists.any(self.commands, function(command)
        return stamp == MISSING or time >= command.first and time <= (command.last or time)
    end)
end

---@return string? path of a file that has changed since the run read it, and not by the run's doing
function WatchedFiles:find_change()
    read_log(self)
    local first
    for _, path in ipairs(self.paths) do
        local stamp = stamp_of(path)
        if stamp ~= self.stamps[path] then
            read_log(self) -- a write is noted before it is made
            if is_work_of_run(self, path, stamp) then
                self.stamps[path] = stamp
            else
                first = first or path
            end
        end
    end
    return first
end

---From now on every change counts, even to a file that the run wrote.
function WatchedFiles:end_run()
    self:find_change()
    self.is_written, self.commands = {}, {}
end

---@return integer count of those that exist, or 1 for a script that is missing
function WatchedFiles:count()
    local is_there = {}
    for _, path in ipairs(self.paths) do
        if self.stamps[path] ~= MISSING then
            is_there[identity(path)] = true
        end
    end
    return math.max(#lists.sorted_keys(is_there), 1)
end

---@return string snapshot which differs after any change
function WatchedFiles:snapshot()
    return table.concat(lists.map(self.paths, stamp_of))
end

function WatchedFiles:__close()
    self.log:close()
end

---@param log_path string an empty file
---@param named string[] files to watch even if the run never tells of them
---@return gridsh.WatchedFiles files to be closed
function watched_files.new(log_path, named)
    local self = setmetatable({
        log = assert(io.open(log_path, "rb")),
        unread = "",
        paths = {},
        stamps = {},
        is_written = {},
        scratch_folders = {},
        commands = {},
        open_commands = 0,
    }, WatchedFiles)
    for _, path in ipairs(named) do
        add_read(self, path:find("^/") and path or identity(".") .. "/" .. path, stamp_of(path))
    end
    return self
end

return watched_files
