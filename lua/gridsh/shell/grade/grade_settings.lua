-- The options of --grade.
local errors = require "gridsh.util.errors"
local load_script = require "gridsh.shell.load_script"
local program = require "gridsh.program"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"

local grade_settings = {}

---@class gridsh.GradeSettings
---@field script string? the teacher's, as it was named
---@field seconds number
---@field memory_bytes integer
---@field jobs integer
---@field keep string? a folder
---@field single boolean?
---@field no_header boolean?
---@field header_only boolean?
---@field words string[] that start each submission's gridsh

local DEFAULT_SECONDS, DEFAULT_BYTES = 60, 2 << 30
local UNITS = { k = 1 << 10, m = 1 << 20, g = 1 << 30, t = 1 << 40 }
local LEAST_BYTES, MOST_BYTES = 64 << 20, 1 << 60

local FLAGS =
    { ["--single"] = "single", ["--no-header"] = "no_header", ["--header-only"] = "header_only" }
local readers = {}

local function require_that(is_sound, option, wanted, text)
    if not is_sound then
        errors.refuse("%s must be %s, not '%s'", option, wanted, text)
    end
end

readers["--time-limit"] = function(settings, text)
    local seconds = tonumber((text:gsub("s$", "")))
    require_that(seconds and seconds > 0, "--time-limit", "a number of seconds above 0", text)
    settings.seconds = seconds
end

readers["--memory-limit"] = function(settings, text)
    local number, unit = text:lower():match("^([%d.]+) ?([kmgt])i?b?$")
    local bytes = (tonumber(number) or 0) * (UNITS[unit] or 0)
    local wanted = "a size with its unit, such as 512M or 2G, and at least 64M"
    require_that(bytes >= LEAST_BYTES, "--memory-limit", wanted, text)
    settings.memory_bytes = math.floor(math.min(bytes, MOST_BYTES))
end

readers["--jobs"] = function(settings, text)
    local jobs = math.tointeger(tonumber(text))
    require_that(jobs and jobs > 0, "--jobs", "a whole number above 0", text)
    settings.jobs = jobs
end

readers["--keep"] = function(settings, text)
    require_that(text ~= "", "--keep", "the name of a folder", text)
    settings.keep = source_file.expand(text)
end

---A slip in the script would otherwise fail the whole class.
readers["--with"] = function(settings, text)
    local path, extension = source_file.expand(text), source_file.extension(text)
    require_that(extension == "lua" or extension == "gsh", "--with", "a .lua or .gsh file", text)
    if system.file_kind(path) ~= "file" then
        errors.refuse("--with: there is no file %s", text)
    elseif extension == "lua" then
        local _, problem = load_script.file(path, "bt", {})
        if problem then
            errors.refuse("--with: %s", problem)
        end
    end
    settings.script = path
end

---Each submission works in a folder of its own, so -I needs a full path.
local function add_program_options(words, given)
    for i, word in ipairs(given) do
        local checks = given[i - 1] == "--checks" and word or word:match("^%-%-checks=(.*)")
        require_that(
            not checks or program.CHECKS[checks],
            "--checks",
            "all, first, guard or none",
            checks
        )
        if word:find("^%-%-stop%-") then
            errors.refuse("%s does not go with --grade, which judges whole runs", word)
        end
        local flag, folder = word:match("^(%-I)(.+)")
        if given[i - 1] == "-I" then
            flag, folder = "", word
        end
        table.insert(words, flag and flag .. (system.real_path(folder) or folder) or word)
    end
end

---@param options gridsh.CommandLine
---@return gridsh.GradeSettings
function grade_settings.read(options)
    ---@type table<string, any>
    local settings = { seconds = DEFAULT_SECONDS, memory_bytes = DEFAULT_BYTES, jobs = 1 }
    local given, at = options.grade_options, 1
    while given[at] do
        local name, value = given[at]:match("^(.-)=(.*)")
        if FLAGS[given[at]] then
            settings[FLAGS[given[at]]] = true
        elseif name then
            readers[name](settings, value)
        else
            readers[given[at]](settings, given[at + 1])
            at = at + 1
        end
        at = at + 1
    end
    if settings.script and options.program_options[1] then
        errors.refuse(
            "%s does not go with --with; the script says how a submission is built and run",
            options.program_options[1]
        )
    end
    local device = not options.device and "auto" or options.device < 0 and "cpu" or options.device
    settings.words = { system.real_path("/proc/self/exe"), "--device", tostring(device) }
    add_program_options(settings.words, options.program_options)
    return settings
end

return grade_settings
