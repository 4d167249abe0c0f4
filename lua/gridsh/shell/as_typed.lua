-- Running a file or a pipe as if it were typed.
local characters = require "gridsh.cxx.characters"
local entry = require "gridsh.shell.entry"
local errors = require "gridsh.util.errors"
local failure = require "gridsh.shell.failure"
local native = require "gridsh.native"
local results = require "gridsh.shell.results"
local session = require "gridsh.shell.session"
local source_file = require "gridsh.cxx.source_file"

local as_typed = {}

local MOST_OPEN_FILES = 64

local function run(current)
    local outer = failure.replaying
    failure.replaying = current
    session.remember(current:text())
    if not current:text():find("^%s*([-/])%1[^\n]*$") then -- a comment leaves the last value
        results.latest = nil
    end
    current:run()
    failure.replaying = outer
end

---CUDA in a file keeps the file's line numbers. In a pipe, as at the prompt, each entry starts at 1.
local function run_lines(next_line, chunk_name, file_origin)
    local current, number = nil, 0
    while not session.has_quit do
        local line = next_line()
        if not line then
            break
        end
        number = number + 1
        line = number == 1 and line:gsub("^#!.*", "") or line
        if not current and not characters.is_blank(line) then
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

local function lines_of(text)
    return characters.plain_line_ends(text):gmatch("([^\n]*)\n?")
end

---Stops at the first error, and raises it.
---@param path string
function as_typed.file(path)
    if session.open_files == MOST_OPEN_FILES then
        errors.raise("file", "%s loads itself, or files are nested %d deep", path, MOST_OPEN_FILES)
    end
    local next_line = lines_of(source_file.read(path))
    local _ <close> = session.enter_file()
    run_lines(next_line, "@" .. path, { name = path, lines = {} })
end

---Stops at the first error, and raises it.
---@param text string
---@return integer lines_taken fewer than all, after `quit`
function as_typed.text(text)
    local origin = { name = "input", lines = {} }
    run_lines(lines_of(text), "=input", origin)
    return #origin.lines
end

---A pipe is read one line at a time. But a line feed's byte ends no line of UTF-16, so a pipe that
---needs decoding is read whole.
local function yield_piped_lines()
    local text = source_file.read_input("L")
    text = text and text:gsub("^\u{feff}", "")
    if text and native.decode_text(text) ~= text then
        text = source_file.decode(text .. source_file.read_input("a"), "stdin")
    end
    while text do
        for line in lines_of(text) do
            coroutine.yield(line)
        end
        text = source_file.read_input("L")
    end
end

---Stops at the first error, and raises it.
function as_typed.standard_input()
    io.stdin:setvbuf("no") -- what has not been read stays in the pipe, for after `restart`
    run_lines(coroutine.wrap(yield_piped_lines), "=stdin")
end

return as_typed
