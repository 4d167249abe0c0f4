-- A whole program under gridsh, against its build and its run with nvcc alone. Times are of whole
-- commands.
local native = require "gridsh.native"
local report = require "report"

local SOURCE = "tests/bench/busy_program.cu"
local MOST_EXTRA_SECONDS, MOST_CACHED_SECONDS, MOST_RATIO = 0.5, 0.2, 1.5

local toolkit = assert(native.toolkit())
local folder = report.output_of("mktemp -d"):match("[^\n]+")
local is_emulator = gpu.device().backend == "cpu"
local gridsh = ("XDG_CACHE_HOME=%s %s --device %s"):format(
    folder,
    report.program,
    is_emulator and "cpu" or gpu.device().index
)

local function seconds_of(command)
    local start = native.clock()
    report.output_of(command)
    return native.clock() - start
end

local function median_seconds(count, command)
    return report.median(count, function()
        return seconds_of(command)
    end)
end

local built = median_seconds(
    3,
    ("%s -L%s/lib -o %s/plain %s"):format(toolkit.nvcc, toolkit.root, folder, SOURCE)
)
local idle = median_seconds(5, is_emulator and "true" or folder .. "/plain")

-- A new define misses the cache. The run that does not count builds gridsh's runtime, which all
-- programs share.
for _, checks in ipairs { "first", "none" } do
    local edits = 0
    local first = report.median(3, function()
        edits = edits + 1
        return seconds_of(
            ("%s --checks %s -DEDIT_%s=%d %s"):format(gridsh, checks, checks, edits, SOURCE)
        )
    end)
    local detail = ("%.2f s; nvcc builds in %.2f s, and its program runs in %.2f s"):format(
        first,
        built,
        idle
    )
    report.at_most(
        MOST_EXTRA_SECONDS,
        ("first run, --checks %s, seconds more"):format(checks),
        first - built - idle,
        detail
    )
end

local cached = median_seconds(5, ("%s %s"):format(gridsh, SOURCE))
report.at_most(
    MOST_CACHED_SECONDS,
    "cached run, seconds more",
    cached - idle,
    ("%.3f s in all"):format(cached)
)

for _, job in ipairs(report.has_gpu() and { "launches", "copies" } or {}) do
    local plain = median_seconds(3, ("%s/plain %s"):format(folder, job))
    local ours = median_seconds(3, ("%s --checks none %s %s"):format(gridsh, SOURCE, job))
    local title = job == "launches" and "10,000 small launches" or "copies of 1 GB"
    report.at_most(
        MOST_RATIO,
        title .. ", --checks none",
        ours / plain,
        ("%.2f s against %.2f s"):format(ours, plain)
    )
end
report.output_of("rm -r " .. folder)
