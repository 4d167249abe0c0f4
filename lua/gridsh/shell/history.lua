-- The history file. It has one entry a line, with backslashes and line breaks escaped.
local lists = require "gridsh.util.lists"
local session = require "gridsh.shell.session"
local system = require "gridsh.system"
local terminal = require "gridsh.terminal"

local history = {}

local KEPT = 2000

local function folder()
    local state, home = os.getenv("XDG_STATE_HOME") or "", os.getenv("HOME") or ""
    if state:find("^/") then
        return state .. "/gridsh"
    end
    return home ~= "" and home .. "/.local/state/gridsh" or nil
end

---@return string? path nil if there is nowhere to keep it
local function prepare_path()
    local path = folder()
    if not path then
        return nil
    end
    for stop in (path .. "/"):gmatch("[^/]()/") do
        system.make_private_folder(path:sub(1, stop - 1))
    end
    return path .. "/history"
end

local function write(path, mode, entries)
    local file <close> = io.open(path, mode)
    if not file then
        return false
    end
    local lines = {}
    for i, text in ipairs(entries) do
        lines[i] = text:gsub("[\\\n]", { ["\\"] = "\\\\", ["\n"] = "\\n" }) .. "\n"
    end
    file:setvbuf("no") -- in one piece, since another shell may be appending too
    return file:write(table.concat(lines)) ~= nil
end

local function read(path)
    local file <close> = io.open(path)
    local entries = {}
    for line in (file and file:read("a") or ""):gmatch("[^\n]+") do
        table.insert(entries, (line:gsub("\\(.)", { ["\\"] = "\\", n = "\n" })))
    end
    return entries
end

local path

---Reads the entries of earlier runs. Without a folder to write to, history lasts for this run.
function history.load()
    path = prepare_path()
    local entries = path and read(path) or {}
    session.history = lists.slice(entries, math.max(#entries - KEPT + 1, 1), #entries)
    if path and #entries > 2 * KEPT and write(path .. ".new", "w", session.history) then
        os.rename(path .. ".new", path)
    end
    for _, text in ipairs(session.history) do
        terminal.remember(text)
    end
end

---The entry goes to the file at once, so that it outlives a crash or a restart.
---@param text string
function history.add(text)
    text = text:match("^.*%S") or ""
    if text == "" or text == session.history[#session.history] then
        return
    end
    table.insert(session.history, text)
    terminal.remember(text)
    if path then
        write(path, "a", { text })
    end
end

return history
