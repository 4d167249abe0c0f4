-- What the guard and check cost, against a raw launch and against compute-sanitizer.
local guard = require "gridsh.launch.guard"
local jobs = require "jobs"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local report = require "report"
local written = require "gridsh.array.written"

local function wall_time(work, ...)
    local started = native.clock()
    local result = work(...)
    return 1000 * (native.clock() - started), result
end

if gpu.device().backend == "cpu" then
    local k =
        gpu.kernel_file("tests/cases/julia-stride-uses-block-index.cu", { defines = { FIXED = 0 } })
    local image = gpu.empty({ 1024, 1024, 4 }, "u8")
    local milliseconds = wall_time(k.check, k, gpu.dims(image, { 16, 16 }), image, 1024)
    report.at_most(
        5,
        "check of a faulty 1024 x 1024 Julia, seconds",
        milliseconds / 1000,
        tostring(gpu.device())
    )
end
if not report.has_gpu() then
    return
end

local function ms(milliseconds)
    return ("%.3f ms"):format(milliseconds)
end

local function measure_guard(name, plan, raw)
    local guarded = report.median(51, function()
        return select(2, guard.run(plan, {}))
    end)
    report.at_most(
        1.5,
        name .. ", guarded over raw",
        guarded / raw,
        ms(guarded) .. " against " .. ms(raw)
    )

    local map <close> = written.new_map(plan.arguments[1])
    local marking = report.median(51, function()
        native.fill_bytes(map, 0)
        return select(2, guard.run(plan, { map }))
    end)
    report.figure(name .. ", the same into a fresh empty", marking / raw, ms(marking))
end

local function measure_check(plan)
    local calls, kernels = {}, {}
    for i = 1, 6 do
        local out <close> = gpu.empty_like(plan.arguments[1])
        written.record(out)
        local milliseconds, checked = wall_time(
            plan.kernel.check,
            plan.kernel,
            plan.config,
            out,
            table.unpack(plan.arguments, 2)
        )
        assert(checked.ok and #checked.unjudged == 0, checked)
        calls[i], kernels[i] = milliseconds, checked.kernel_ms
    end
    return report.median_of(kernels), report.median_of(calls)
end

local function under_sanitizer(tool, name)
    local command = "compute-sanitizer --tool %s %s bench/raw_time.lua %s"
    return tonumber(
        report.output_of(command:format(tool, report.program, name)):match("milliseconds%s+(%S+)")
    )
end

local has_sanitizer = report.has_program("compute-sanitizer")
for _, job in ipairs {
    { "relu", "memcheck", 3 },
    { "stencil", "memcheck", 3 },
    { "product", "racecheck", 20 },
} do
    local name, tool, target = table.unpack(job)
    local kernel, config, arguments = jobs[name]()
    local plan = launch.plan(kernel, config, table.unpack(arguments))
    local raw = report.median(51, function()
        return report.device_time(plan.call.launch_raw, plan.call, plan.geometry)
    end)
    if tool == "memcheck" then
        measure_guard(name, plan, raw)
    else
        report.figure(name .. ", guarded over raw", report.median(51, function()
            return select(2, guard.run(plan, {}))
        end) / raw, "raw: " .. ms(raw))
    end

    local checked, whole_call = measure_check(plan)
    report.figure(
        name .. ", checked over raw",
        checked / raw,
        ("%s; the whole call %s"):format(ms(checked), ms(whole_call))
    )
    if has_sanitizer then
        local sanitized = under_sanitizer(tool, name)
        report.at_least(
            target,
            ("%s, %s over check"):format(name, tool),
            sanitized / checked,
            ms(sanitized)
        )
    end
end
