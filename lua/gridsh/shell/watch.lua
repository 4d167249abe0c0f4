-- --watch: runs a script or a program in another gridsh, and again when a file that it read is saved.
local errors = require "gridsh.util.errors"
local failure = require "gridsh.shell.failure"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local source_file = require "gridsh.cxx.source_file"
local supervisor = require "gridsh.supervisor"
local system = require "gridsh.system"
local terminal = require "gridsh.terminal"
local toolchain = require "gridsh.measure.cfunc.toolchain"
local watched_files = require "gridsh.shell.watch.watched_files"

local watch = {}

local LOOK_SECONDS, INTERRUPTED = 0.1, 130

-- An editor may move the old file away before it writes the new one.
local QUIET_SECONDS, QUIET_SECONDS_IF_MISSING = 0.15, 0.5

local function say(template, ...)
    failure.note("watch: " .. template:format(...))
end

---The command line without --watch.
local function words_of_run(options)
    local words, first = { system.real_path("/proc/self/exe") }, 0
    while arg[first - 1] do
        first = first - 1
    end
    for i = first + 1, #arg do
        words[#words + 1] = i ~= options.watch_index and arg[i] or nil
    end
    return words
end

---A file on the standard input is opened anew for each run.
local function input_file()
    return system.file_kind("/dev/stdin") == "file" and system.real_path("/dev/stdin") or nil
end

local function short_name(path)
    local folder = (system.real_path(".") or "") .. "/"
    return path:sub(1, #folder) == folder and path:sub(#folder + 1):gsub("^%./", "") or path
end

---@param outcome gridsh.JobOutcome
local function describe(outcome)
    return ("%s after %s"):format(
        outcome.signal and ("killed by a signal (%s)"):format(outcome.signal)
            or "exit status " .. outcome.status,
        format.duration(1000 * outcome.seconds)
    )
end

---@param files gridsh.WatchedFiles
---@return string? changed the file that cut the run short
local function run_once(request, files)
    local job <close> = supervisor.start(request)
    while true do
        supervisor.pause(LOOK_SECONDS)
        local outcome = job:outcome()
        if outcome then
            files:end_run()
            say(
                "%s. Waiting for a change to %s; Ctrl-C ends the watch",
                describe(outcome),
                format.counted(files:count(), "file")
            )
            return nil
        end
        local changed = files:find_change()
        if changed then
            return changed
        end
    end
end

---@param files gridsh.WatchedFiles
local function wait_for_change(files)
    local changed = files:find_change()
    while not changed do
        supervisor.pause(LOOK_SECONDS)
        changed = files:find_change()
    end
    return changed
end

---A burst of saves gives one run.
---@param files gridsh.WatchedFiles
local function wait_for_quiet(files, changed)
    repeat
        local before = files:snapshot()
        supervisor.pause(system.stamp(changed) and QUIET_SECONDS or QUIET_SECONDS_IF_MISSING)
    until files:snapshot() == before
end

local function watch_for_ever(options)
    local scratch <close> = toolchain.open()
    local request = { words = words_of_run(options), input = input_file() }
    local named = lists.append({ source_file.expand(options.script) }, { request.input })
    local input = request.input
    while true do
        local log = scratch:write("files", "")
        request.settings = { "GRIDSH_WATCH_LOG=" .. log }
        request.input = input and (system.stamp(input) and input or "/dev/null")
        local files <close> = watched_files.new(log, named)
        local interrupting = run_once(request, files)
        local changed = interrupting or wait_for_change(files)
        wait_for_quiet(files, changed)
        errors.write("")
        say(
            "%s %s, so the run %s",
            short_name(changed),
            system.stamp(changed) and "has changed" or "is gone",
            interrupting and "was stopped and starts again" or "starts again"
        )
    end
end

---@param options gridsh.CommandLine
---@return integer status
function watch.run(options)
    local status, failed = terminal.try(watch_for_ever, options)
    if status ~= INTERRUPTED then
        failure.report(failed)
    end
    return status
end

return watch
