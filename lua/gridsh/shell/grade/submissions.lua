-- Finding the submissions that the paths on the command line stand for.
local errors = require "gridsh.util.errors"
local failure = require "gridsh.shell.failure"
local lists = require "gridsh.util.lists"
local program = require "gridsh.program"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"

local submissions = {}

---@class gridsh.Submission
---@field path string as the teacher would type it
---@field name string the last part of that
---@field full_path string
---@field is_folder boolean
---@field sources string[] full paths
---@field problem string? why it cannot be built

-- An archive often unpacks into a folder of its own, and may have src/ inside that.
local MOST_LEVELS = 4

local function paths_in(folder)
    local names = system.list_folder(folder)
    table.sort(names)
    return lists.map(names, function(name)
        return folder:gsub("/*$", "/", 1) .. name
    end)
end

local function is_source(path)
    return program.is_source(path) and system.file_kind(path) == "file"
end

---A teacher's script looks for the kernel in the first source.
local function cuda_first(paths)
    local cuda, others = {}, {}
    for _, path in ipairs(paths) do
        table.insert(source_file.extension(path) == "cu" and cuda or others, path)
    end
    return lists.append(cuda, others)
end

---Those nearest the top. Deeper ones are more likely a build's leavings, or old versions.
local function sources_in(folder)
    local folders = { folder }
    for _ = 1, MOST_LEVELS do
        local paths = {}
        for _, each in ipairs(folders) do
            lists.append(paths, paths_in(each))
        end
        if lists.any(paths, is_source) then
            return cuda_first(lists.filter(paths, is_source))
        end
        folders = lists.filter(paths, function(path)
            return system.file_kind(path) == "folder"
        end)
    end
    return {}
end

---@return gridsh.Submission
local function submission_at(path)
    local full_path = path:find("^/") and path or system.real_path(".") .. "/" .. path
    local found = { path = path, full_path = full_path, sources = { full_path } }
    found.name, found.is_folder = path:match("[^/]*$"), system.file_kind(path) == "folder"
    if found.is_folder then
        local unreadable, sources = errors.attempt({ interrupted = true }, sources_in, full_path)
        found.sources = sources or {}
        found.problem = unreadable and unreadable.message
            or not sources[1] and "the folder holds no source: no file ends in .cu, .cpp or .c"
            or nil
    elseif not is_source(path) then
        found.problem = "it is not a file that can be read"
    end
    return found
end

local function add(class, path)
    if program.is_source(path) or system.file_kind(path) == "folder" then
        table.insert(class, submission_at(path))
    else
        failure.warn(("gridsh: %s gets no row: it is neither a source nor a folder"):format(path))
    end
end

---@param paths string[]
---@param is_single boolean? whether a folder is one student's
---@param keep string? the folder for each run's output, which may lie among the submissions
---@return gridsh.Submission[]
function submissions.find(paths, is_single, keep)
    if not paths[1] then
        errors.refuse("--grade needs a folder of submissions, as in gridsh --grade class")
    end
    local class, kept_at = {}, keep and system.real_path(keep)
    for _, path in ipairs(paths) do
        local kind = system.file_kind(path)
        if not kind then
            errors.refuse("--grade: there is no file or folder %s", path)
        end
        local members = kind == "folder" and not is_single and paths_in(path)
        for _, member in ipairs(members or { (path:gsub("(.)/+$", "%1")) }) do
            if not (members and kept_at and system.real_path(member) == kept_at) then
                add(class, member)
            end
        end
    end
    if not class[1] and not is_single then
        errors.refuse("--grade: there is no submission in %s", table.concat(paths, ", "))
    end
    return class
end

return submissions
