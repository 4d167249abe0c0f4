-- The headers that a source finds through `include` folders. They may be whole libraries, so they are
-- compiled as they are, without the markers on inner indices and unset variables.
local inner_indices = require "gridsh.cxx.inner_indices"
local lists = require "gridsh.util.lists"
local marked_source = require "gridsh.compile.marked_source"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"
local tokens = require "gridsh.cxx.tokens"
local unset_locals = require "gridsh.cxx.unset_locals"

local far_headers = {}

local answers = setmetatable({}, { __mode = "k" }) -- by unit

local function include_folders(options)
    local folders = {}
    for i, option in ipairs(options) do
        local folder = option:match("^%-I=?(.*)") or option:match("^%-%-include%-path=?(.*)")
        folders[#folders + 1] = folder == "" and options[i + 1] or folder
    end
    return folders
end

local function find(header, folders)
    for _, folder in ipairs(folders) do
        local path = folder .. "/" .. header:sub(2, -2)
        if system.stamp(path) and not system.stamp(path .. "/.") then
            return path
        end
    end
    return nil
end

---The PTX names each file that gave it code. The optimiser may leave none, and a macro gives none.
local function needs_markers(text, path, ptx)
    local is_on_device = text:find("__device__", 1, true)
        or ptx:find(path:match("/[^/]*$") .. '"', 1, true)
    return is_on_device and unset_locals.find(text, path)[1]
        or lists.any(inner_indices.find(text, path), function(subscript)
            return is_on_device or subscript.is_indirect
        end)
end

local function search(text, near, within)
    for _, directive in ipairs(tokens.directives(text)) do
        local header = directive.header
        local path = header
            and (header:find('^"') and find(header, near) or find(header, within.folders))
        local stamp = path and system.stamp(path)
        if path and stamp and not within.is_seen[stamp] then
            within.is_seen[stamp] = true
            local inner = source_file.read_if_there(path) or ""
            local found = needs_markers(inner, path, within.ptx) and header
                or search(inner, { path:match("(.*)/") }, within)
            if found then
                return found
            end
        end
    end
    return false
end

---@param kernel gridsh.Kernel
---@return string|false header the first that would have had a marker, as its #include names it
function far_headers.first_unmarked(kernel)
    local unit, folders = kernel.unit, include_folders(kernel.recipe.options)
    if answers[unit] == nil and folders[1] and not unit.is_ptx then
        answers[unit] = search(
            marked_source.whole(unit),
            {},
            { folders = folders, ptx = unit.ptx, is_seen = {} }
        )
    end
    return answers[unit] or false
end

return far_headers
