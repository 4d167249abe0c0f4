-- Source files: reading them, and noticing that they or their own headers have changed.
local errors = require "gridsh.errors"
local system = require "gridsh.system"

local source_file = {}

---What each file was like when it was read.
---@alias gridsh.Stamps table<string, string>

---@param path string
---@return string the path, with a leading ~/ replaced by the home folder
function source_file.expand(path)
    local home = os.getenv("HOME")
    return home and path:find("^~/") and home .. path:sub(2) or path
end

---@param path string
---@return string
function source_file.read(path)
    local file <close>, open_problem = io.open(path, "rb")
    if not file then
        errors.raise("file", "cannot open %s", open_problem)
    end
    local text, read_problem = assert(file):read("a")
    if not text then
        errors.raise("file", "cannot read %s: %s", path, read_problem)
    end
    return text
end

-- Headers that include each other through ../ have ever longer paths.
local MAX_INCLUDE_DEPTH = 8

local function read_stamping(path, stamps, depth)
    stamps[path] = system.stamp(path)
    local text = source_file.read(path)
    for name in text:gmatch('#%s*include%s*"([^"\n]+)"') do
        local header = name:find("^/") and name or (path:match(".*/") or "") .. name
        if depth < MAX_INCLUDE_DEPTH and not stamps[header] and system.stamp(header) then
            read_stamping(header, stamps, depth + 1)
        end
    end
    return text
end

---@param path string
---@return string text, gridsh.Stamps stamps of the file, and of the "quoted" headers beside it
function source_file.read_and_stamp(path)
    local stamps = {}
    return read_stamping(path, stamps, 0), stamps
end

---A file that is gone has not changed: there is nothing newer to compile.
---@param stamps gridsh.Stamps
---@return boolean
function source_file.has_changed(stamps)
    for path, stamp in pairs(stamps) do
        if (system.stamp(path) or stamp) ~= stamp then
            return true
        end
    end
    return false
end

return source_file
