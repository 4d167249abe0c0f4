-- Running a file or a pipe as if it were typed.
local entry = require "gridsh.shell.entry"
local errors = require "gridsh.errors"
local failure = require "gridsh.shell.failure"
local session = require "gridsh.shell.session"

local replay = {}

local MOST_OPEN_FILES = 64

local function run(current)
    local outer = failure.replaying
    failure.replaying = current
    session.remember(current:text())
    current:run()
    failure.replaying = outer
end

---A file's CUDA goes by the file's line numbers. A pipe's is numbered by entry, as at the prompt.
local function run_lines(file, chunk_name, file_origin)
    local current, number = nil, 0
    while not session.has_quit do
        local line, problem = file:read("l")
        if problem then
            errors.raise("file", "cannot read %s: %s", chunk_name:sub(2), problem)
        elseif not line then
            break
        end
        number, line = number + 1, line:gsub("\r$", "")
        if number == 1 then
            line = line:gsub("^\u{feff}", ""):gsub("^#!.*", "")
        end
        if not current and line:find("%S") then
            local origin = file_origin or { name = "input", lines = {} }
            current =
                entry.new({ chunk_name = chunk_name, line = number }, origin, #origin.lines + 1)
        end
        local origin = current and current.origin or file_origin
        if origin then
            table.insert(origin.lines, line)
        end
        if current then
            current:add(line)
            if current:is_complete() then
                run(current)
                current = nil
            end
        end
    end
    if current then
        run(current)
    end
end

---Raises the first error.
---@param path string
function replay.file(path)
    if session.open_files == MOST_OPEN_FILES then
        errors.raise("file", "%s loads itself, or files are nested %d deep", path, MOST_OPEN_FILES)
    end
    local file <close>, problem = io.open(path)
    if not file then
        errors.raise("file", "cannot open %s", problem)
    end
    local _ <close> = session.enter_file()
    run_lines(file, "@" .. path, { name = path, lines = {} })
end

---Raises the first error.
function replay.standard_input()
    io.stdin:setvbuf("no") -- what has not been read stays in the pipe, for after `restart`
    run_lines(io.stdin, "=stdin")
end

return replay
