-- Source files: reading them, and noticing that they or their own headers have changed.
local characters = require "gridsh.cxx.characters"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local set_of = require "gridsh.util.set_of"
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

---@param path string
---@return string? extension in lower case, and without its dot
function source_file.extension(path)
    return path:lower():match("%.(%w+)$")
end

---UTF-16 and UTF-32 become UTF-8, and 8-bit text stays as it is.
---@param bytes string
---@param name string for messages
---@return string
function source_file.decode(bytes, name)
    local text, problem = native.decode_text(bytes)
    if not text then
        errors.raise("file", "cannot read %s: %s", name, problem)
    end
    return assert(text)
end

-- No source comes near this, but a data file that is named by mistake may, and /dev/zero does.
-- A .lua file may hold data, so it has no limit.
local MOST_BYTES, PIECE_BYTES = 256 << 20, 1 << 16

---Sources that are no files, such as a notebook's cells, by the names that they go by.
---@type table<string, string>
source_file.in_memory = {}

---Reads and decodes a source or a script.
---@param path string
---@return string
function source_file.read(path)
    if source_file.in_memory[path] then
        return source_file.in_memory[path]
    end
    local file <close>, open_problem = io.open(path, "rb")
    if not file then
        errors.raise("file", "cannot open %s", open_problem)
    end
    local pieces = {}
    repeat
        local piece, problem = assert(file):read(PIECE_BYTES)
        if
            piece
            and #pieces * PIECE_BYTES >= MOST_BYTES
            and source_file.extension(path) ~= "lua"
        then
            problem = ("source is limited to %s"):format(format.bytes(MOST_BYTES))
        end
        if problem then
            errors.raise("file", "cannot read %s: %s", path, problem)
        end
        table.insert(pieces, piece or "")
    until not piece
    return source_file.decode(table.concat(pieces), path)
end

---@param how "a"|"L" all of the standard input, or its next line
---@return string? bytes nil if there is no next line
function source_file.read_input(how)
    local bytes, problem = io.stdin:read(how)
    if problem then
        errors.raise("file", "cannot read stdin: %s", problem)
    end
    return bytes
end

---@param path string
---@return string? text nil if it cannot be read
function source_file.read_if_there(path)
    local is_read, text = pcall(source_file.read, path)
    return is_read and text or nil
end

---@param text string
---@return boolean whether it includes a "quoted" header, wherever that may lie
function source_file.has_own_headers(text)
    return lists.any(native.cxx_directives(text), function(directive)
        return (directive.header or ""):find('^"')
    end)
end

---The "quoted" headers of a text that lie beside its file.
---@param path string
---@param text string
---@return {name: string, path: string}[] headers each name has its quotes
function source_file.headers_beside(path, text)
    local headers = {}
    for _, directive in ipairs(native.cxx_directives(text)) do
        local name = (directive.header or ""):match('^"(.+)"$')
        local header = name and (name:find("^/") and name or (path:match(".*/") or "") .. name)
        if header and system.stamp(header) and not system.stamp(header .. "/.") then
            table.insert(headers, { name = directive.header, path = header })
        end
    end
    return headers
end

---@param is_macro table<string, any> gets each name that the text has a #define of
---@param text string
function source_file.add_macros(is_macro, text)
    for _, directive in ipairs(native.cxx_directives(text)) do
        if directive.word == "define" then
            is_macro[directive.subject] = true
        end
    end
end

---@param recipe gridsh.Recipe
---@return table<string, boolean> names that the headers beside its file define
function source_file.header_macros(recipe)
    local is_macro = {}
    for path in pairs(recipe.stamps or {}) do
        if path ~= recipe.source_name then
            source_file.add_macros(is_macro, source_file.read_if_there(path) or "")
        end
    end
    return is_macro
end

---@param text string
---@return string[]
function source_file.split_lines(text)
    local lines = {}
    for line in (characters.plain_line_ends(text) .. "\n"):gmatch("(.-)\n") do
        table.insert(lines, line)
    end
    return lines
end

---@param path string
---@return string[] lines none if it cannot be read
function source_file.lines_of(path)
    local text = source_file.read_if_there(path)
    return text and source_file.split_lines(text) or {}
end

-- Headers that include each other through ../ have ever longer paths, but the same stamps.
local function read_stamping(path, stamps, is_seen)
    stamps[path] = system.stamp(path)
    is_seen[stamps[path] or path] = true
    local text = characters.plain_line_ends(source_file.read(path))
    for _, header in ipairs(source_file.headers_beside(path, text)) do
        if not is_seen[system.stamp(header.path)] then
            read_stamping(header.path, stamps, is_seen)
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

local CODE = set_of "cu cuh cpp cc cxx c h hh hpp inl ptx lua gsh py"

---@param path string
---@return boolean whether its extension is that of a source, a header or a script
function source_file.is_code(path)
    return CODE[source_file.extension(path)] == true
end

return source_file
