-- --grade: judges each submission in another gridsh, under limits, and writes a CSV of verdicts.
local as_utf8 = require "gridsh.util.as_utf8"
local attempt = require "gridsh.shell.grade.attempt"
local errors = require "gridsh.util.errors"
local failure = require "gridsh.shell.failure"
local format = require "gridsh.util.format"
local grade_settings = require "gridsh.shell.grade.grade_settings"
local lists = require "gridsh.util.lists"
local progress = require "gridsh.util.progress"
local records = require "gridsh.util.records"
local submissions = require "gridsh.shell.grade.submissions"
local supervisor = require "gridsh.supervisor"
local terminal = require "gridsh.terminal"

local grade = {}

local COLUMNS = { "submission", "verdict", "kind", "place", "message", "unjudged", "seconds" }
local LOOK_SECONDS, MISUSED, INTERRUPTED = 0.02, 2, 130

local function write_line(line)
    progress.stop()
    io.stdout:write(line, "\n")
    io.stdout:flush()
end

local function write_row(row)
    for _, column in ipairs(COLUMNS) do
        row[column] = row[column] and as_utf8(row[column], "ISO-8859-1")
    end
    write_line(records.csv_row(COLUMNS, row))
end

---The attempts that are running, by the number of their submission.
local Running = {}

function Running.__close(running)
    for _, each in pairs(running) do
        local _ <close> = each
    end
end

---Rows come in the order of `class`, each as soon as those before it are done.
---@param class gridsh.Submission[]
---@param settings gridsh.GradeSettings
---@return table[] rows
local function grade_all(class, settings)
    local running <close> = setmetatable({}, Running)
    local rows, started, finished = {}, 0, 0
    for number, submission in ipairs(class) do
        local _ <close> =
            progress.start(("grading %d of %d:"):format(number, #class), submission.name)
        while not rows[number] do
            while started < #class and started - finished < settings.jobs do
                started = started + 1
                running[started] = attempt.new(class[started], settings)
                running[started]:start()
            end
            supervisor.pause(LOOK_SECONDS)
            for index, each in pairs(running) do
                rows[index] = each:row()
                if rows[index] then
                    local _ <close> = each
                    running[index], finished = nil, finished + 1
                end
            end
        end
        write_row(rows[number])
    end
    return rows
end

local function tally(rows)
    local counts = {}
    for _, row in ipairs(rows) do
        counts[row.verdict] = (counts[row.verdict] or 0) + 1
    end
    local parts = lists.map(lists.sorted_keys(counts), function(verdict)
        return counts[verdict] .. " " .. verdict
    end)
    return ("%s: %s"):format(format.counted(#rows, "submission"), table.concat(parts, ", "))
end

local function grade_class(options)
    local settings = grade_settings.read(options)
    if settings.header_only then
        return write_line(table.concat(COLUMNS, ","))
    end
    local class = submissions.find(options.submissions, settings.single, settings.keep)
    if settings.keep then
        attempt.prepare_to_keep(class, settings.keep)
    end
    if not settings.no_header then
        write_line(table.concat(COLUMNS, ","))
    end
    local rows = grade_all(class, settings)
    if #rows > 1 then
        failure.note(tally(rows))
    end
end

---@param options gridsh.CommandLine
---@return integer status 0 if every submission has its row, whatever the verdicts
function grade.run(options)
    local status, failed = terminal.try(grade_class, options)
    if status == 0 then
        return status
    end
    failure.report(failed)
    local is_misused = errors.is_error(failed.error) and failed.error.kind == "argument"
    return status ~= INTERRUPTED and is_misused and MISUSED or status
end

return grade
