-- What gridsh adds to the driver: for each raw launch, and before a first result.
local native = require "gridsh.native"
local report = require "report"

if not report.has_gpu() then
    return
end

local LAUNCHES, ROUNDS = 100000, 5
local SOURCE = "__global__ void put(int *out, const int *in, int value) { *out = value; }"
local bare = report.program:gsub("[^/]*$", "") .. "bare_driver"

local bare_times = {}
for microseconds in report.output_of(bare .. " loop"):gmatch("%S+") do
    table.insert(bare_times, tonumber(microseconds))
end
local bare_launch = report.median_of(bare_times)

local put, out = gpu.kernel(SOURCE), gpu.zeros(1, "i32")
local config = { grid = 1, block = 1, raw = true }
local from_lua = report.median(ROUNDS, function()
    local started = native.clock()
    for i = 1, LAUNCHES do
        put:launch(config, out, out, i)
    end
    gpu.sync()
    return (native.clock() - started) / LAUNCHES * 1e6
end)
assert(out:get(0) == LAUNCHES)
local detail = ("%.2f us against %.2f us"):format(from_lua, bare_launch)
report.at_most(1.25, "a raw launch from Lua over cuLaunchKernel", from_lua / bare_launch, detail)

---Until the result arrives, which is before the process has ended.
local function first_result(command)
    local started = native.clock()
    local pipe <close> = assert(io.popen("exec stdbuf -oL " .. command))
    assert(pipe:read("n") == 7, command .. " gave no result")
    return 1000 * (native.clock() - started)
end

local script = ("local a = gpu.empty(1, 'i32'); gpu.kernel('%s')(a, a, 7); print(a:get(0))"):format(
    SOURCE
)
local command, ours, theirs = ('%s -e "%s"'):format(report.program, script), {}, {}
first_result(command)
for i = 1, ROUNDS do
    ours[i], theirs[i] = first_result(command), first_result(bare .. " first")
end
ours, theirs = report.median_of(ours), report.median_of(theirs)
detail = ("%.0f ms against %.0f ms"):format(ours, theirs)
report.at_most(50, "ms more than C until a first result", ours - theirs, detail)
