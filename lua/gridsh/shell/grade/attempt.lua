-- One submission's run: its scratch folder, its gridsh, and the row that comes of it.
local as_utf8 = require "gridsh.util.as_utf8"
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local supervisor = require "gridsh.supervisor"
local system = require "gridsh.system"
local toolchain = require "gridsh.measure.cfunc.toolchain"
local verdicts = require "gridsh.shell.grade.verdicts"

local attempt = {}

local OUTPUT_BYTES, DISK_BYTES, PROCESSES = 64 << 20, 1 << 30, 256
local MOST_CELL_CHARACTERS = 1000

---@class gridsh.GradeAttempt
---@field submission gridsh.Submission
---@field settings gridsh.GradeSettings
---@field scratch gridsh.BuildFolder
---@field request gridsh.JobRequest
---@field job gridsh.SupervisedJob? nil if there is nothing to run
local Attempt = {}
Attempt.__index = Attempt

local function words_of(self)
    local submission, script = self.submission, self.settings.script
    local words = lists.append({}, self.settings.words)
    lists.append(words, { "--json", self.scratch.path .. "reports" })
    if script then
        lists.append(words, { system.real_path(script) or script, submission.full_path })
    elseif submission.is_folder then -- these name the working folder's copy
        local top = submission.sources[1]:sub(#submission.full_path + 2):match("^(.*/)") or ""
        lists.append(words, { "-I.", "-Iinclude" })
        words[#words + 1] = top:find("^[%w_./-]+$") and "-I./" .. top .. "../include" or nil
    end
    return lists.append(words, submission.sources)
end

---`require` looks beside the teacher's script first.
local function settings_of(self)
    local settings = { "TMPDIR=" .. self.scratch.path .. "tmp", "PWD=" .. self.request.folder }
    local folder = self.settings.script and system.real_path(self.settings.script)
    if folder then
        local path = folder:match(".*/") .. "?.lua;" .. package.path
        table.insert(settings, "LUA_PATH_5_4=" .. path)
    end
    return settings
end

function Attempt:start()
    if self.submission.problem then
        return
    end
    local scratch = self.scratch.path
    system.make_private_folder(scratch .. "work")
    system.make_private_folder(scratch .. "tmp")
    self.request = {
        words = words_of(self),
        settings = {},
        folder = scratch .. "work",
        input = "/dev/null",
        output = scratch .. "output",
        seconds = self.settings.seconds,
        memory_bytes = self.settings.memory_bytes,
        output_bytes = OUTPUT_BYTES,
        disk_bytes = DISK_BYTES,
        disk_folder = scratch,
        processes = PROCESSES,
    }
    self.request.settings = settings_of(self)
    if self.submission.is_folder then -- a shell makes the copy, so that the limits cover that too
        local copy_first = 'cp -R --no-preserve=mode -- "$0/." . ; exec "$@"'
        self.request.words = lists.append(
            { "/bin/sh", "-c", copy_first, self.submission.full_path },
            self.request.words
        )
    end
    self.job = supervisor.start(self.request)
end

local function read(path, most_bytes)
    local file <close> = system.file_kind(path) == "file" and io.open(path, "rb") or nil
    return file and file:read(most_bytes or "a") or ""
end

local function keep(self, extension, text)
    local path = ("%s/%s.%s"):format(self.settings.keep, self.submission.name, extension)
    native.save_text(path, text)
end

local function replace(text, old, new)
    return (text:gsub(patterns.literal(old), (new:gsub("%%", "%%%%"))))
end

---One line of a readable length, in which paths are as the teacher gave them.
local function as_cell(self, text)
    local submission, script = self.submission, self.settings.script
    text = replace(text, "\0", " ") -- that byte is about to stand for the submission
    for _, full_path in ipairs { submission.full_path, system.real_path(submission.path) } do
        text = replace(text, as_utf8(full_path, "ISO-8859-1"), "\0")
    end
    text = replace(text, self.scratch.path .. "work", "\0")
    text = script and replace(text, system.real_path(script) or script, script) or text
    text = text:gsub("[\1- \127]+", " "):gsub("^ ", ""):gsub(" $", "")
    text = replace(text, "\0", as_utf8(submission.path, "ISO-8859-1"))
    local cut = (utf8.len(text) or 0) > MOST_CELL_CHARACTERS
        and utf8.offset(text, MOST_CELL_CHARACTERS)
    return cut and text:sub(1, cut - 1) .. "..." or text
end

---@return table? row nil while it runs
function Attempt:row()
    local outcome = self.job and self.job:outcome()
    if self.job and not outcome then
        return nil
    end
    local output = read(self.scratch.path .. "output", OUTPUT_BYTES)
    local reports = read(self.scratch.path .. "reports")
    if self.settings.keep then
        keep(self, "txt", output)
        keep(self, "json", reports)
    end
    local row = outcome and verdicts.of_run(self.request, outcome, reports, output)
        or { verdict = "does-not-build", kind = "file", message = self.submission.problem }
    for column, text in pairs(row) do
        row[column] = as_cell(self, text)
    end
    row.submission = self.submission.path
    row.seconds = ("%.2f"):format(outcome and outcome.seconds or 0)
    return row
end

function Attempt:__close()
    local _ <close> = self.scratch
    local _ <close> = self.job
end

---@param submission gridsh.Submission
---@param settings gridsh.GradeSettings
---@return gridsh.GradeAttempt attempt to be closed
function attempt.new(submission, settings)
    local self = { submission = submission, settings = settings, scratch = toolchain.open() }
    return setmetatable(self, Attempt)
end

---Makes the folder of --keep, and refuses if one submission's files would replace another's.
---@param class gridsh.Submission[]
---@param folder string
function attempt.prepare_to_keep(class, folder)
    local path_of = {}
    for _, submission in ipairs(class) do
        local other = path_of[submission.name]
        if other and other ~= submission.path then
            errors.refuse("--keep: %s and %s would be kept under one name", other, submission.path)
        end
        path_of[submission.name] = submission.path
    end
    for after in (folder .. "/"):gmatch("[^/]()/") do
        system.make_private_folder(folder:sub(1, after - 1))
    end
    if system.file_kind(folder) ~= "folder" then
        errors.refuse("--keep: cannot make the folder %s", folder)
    end
end

return attempt
