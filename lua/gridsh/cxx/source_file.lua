-- Source files: reading them, and noticing that they or their own headers have changed.
local errors = require "gridsh.errors"
local format = require "gridsh.format"
local system = require "gridsh.system"

local source_file = {}

---What each file was like when it was read.
---@alias gridsh.Stamps table<string, string>

---A leading ~/ becomes the home folder. A leading - gets ./, or compilers would see an option.
---@param path string
---@return string
function source_file.expand(path)
    if path:find("^%-") then
        return "./" .. path
    end
    local home = os.getenv("HOME")
    return home and path:find("^~/") and home .. path:sub(2) or path
end

-- No source comes near this, but a data file that is named by mistake may, and /dev/zero does.
local MOST_BYTES, PIECE_BYTES = 256 << 20, 1 << 16

---@param path string
---@return string
function source_file.read(path)
    local file <close>, open_problem = io.open(path, "rb")
    if not file then
        errors.raise("file", "cannot open %s", open_problem)
    end
    local pieces = {}
    repeat
        local piece, problem = assert(file):read(PIECE_BYTES)
        if piece and #pieces * PIECE_BYTES >= MOST_BYTES then
            problem = ("source is limited to %s"):format(format.bytes(MOST_BYTES))
        end
        if problem then
            errors.raise("file", "cannot read %s: %s", path, problem)
        end
        pieces[#pieces + 1] = piece
    until not piece
    return table.concat(pieces)
end

---The "quoted" headers of a text that lie beside its file.
---@param path string
---@param text string
---@return fun(): string?, string? iterator of each one's name and path
function source_file.headers_beside(path, text)
    local next_name = text:gmatch('#%s*include%s*"([^"\n]+)"')
    return function()
        for name in next_name do
            local header = name:find("^/") and name or (path:match(".*/") or "") .. name
            if system.stamp(header) and not system.stamp(header .. "/.") then
                return name, header
            end
        end
    end
end

---@param text string
---@return string[]
function source_file.split_lines(text)
    local lines = {}
    for line in (text .. "\n"):gmatch("(.-)\r?\n") do
        table.insert(lines, line)
    end
    return lines
end

---@param path string
---@return string[] lines none if it cannot be read
function source_file.lines_of(path)
    local is_read, text = pcall(source_file.read, path)
    return is_read and source_file.split_lines(text) or {}
end

-- Headers that include each other through ../ have ever longer paths, but the same stamps.
local function read_stamping(path, stamps, is_seen)
    stamps[path] = system.stamp(path)
    is_seen[stamps[path] or path] = true
    local text = source_file.read(path)
    for _, header in source_file.headers_beside(path, text) do
        if not is_seen[system.stamp(header)] then
            read_stamping(header, stamps, is_seen)
        end
    end
    return text
end

---@param path string
---@return string text, gridsh.Stamps stamps of the file, and of the "quoted" headers beside it
function source_file.read_and_stamp(path)
    local stamps = {}
    return read_stamping(path, stamps, {}), stamps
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
