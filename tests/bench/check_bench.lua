-- What the guard and check cost against a raw launch, on the device in use.
local costs = require "costs"
local guard = require "gridsh.launch.guard"
local native = require "gridsh.native"
local report = require "report"
local written = require "gridsh.array.written"

---Holds the ratio against `target`, if there is one.
local function over_raw(target, title, milliseconds, raw)
    local detail = costs.ms(milliseconds) .. " against " .. costs.ms(raw)
    if target then
        report.at_most(target, title, milliseconds / raw, detail)
    else
        report.figure(title, milliseconds / raw, detail)
    end
end

---The ways take turns, so that a busy spell hits them all.
local function least_times(rounds, ways)
    local least = {}
    for _ = 1, rounds do
        for name, measure in pairs(ways) do
            least[name] = math.min(least[name] or math.huge, (measure()))
        end
    end
    return least
end

local function on_emulator(name)
    local plan = costs.plan(name)
    local kernel, out = plan.kernel, plan.arguments[1]
    local function launch_into(array, is_raw)
        local config = { grid = plan.config.grid, block = plan.config.block, raw = is_raw }
        return costs.wall_time(
            kernel.launch,
            kernel,
            config,
            array,
            table.unpack(plan.arguments, 2)
        )
    end
    local function into_fresh(is_raw)
        local fresh <close> = gpu.empty_like(out)
        return launch_into(fresh, is_raw)
    end

    local least = least_times(9, {
        raw = function()
            return launch_into(out, true)
        end,
        guarded = function()
            return launch_into(out, false)
        end,
        fresh_raw = function()
            return into_fresh(true)
        end,
        fresh_guarded = function()
            return into_fresh(false)
        end,
    })
    over_raw(1.5, name .. ", guarded over raw", least.guarded, least.raw)
    over_raw(nil, name .. ", the same into a fresh empty", least.fresh_guarded, least.fresh_raw)

    local checked = least_times(3, {
        whole_call = function()
            return costs.check_into(plan, out)
        end,
    })
    over_raw(15, name .. ", check over raw", checked.whole_call, least.raw)
end

local function faulty_julia()
    local path = "tests/data/cases/julia-stride-uses-block-index.cu"
    local k = gpu.kernel_file(path, { defines = { FIXED = 0 } })
    local image = gpu.empty({ 1024, 1024, 4 }, "u8")
    local seconds = costs.wall_time(k.check, k, gpu.dims(image, { 16, 16 }), image, 1024) / 1000
    report.at_most(5, "check of a faulty 1024 x 1024 Julia, seconds", seconds, "")
end

local function on_gpu(name, targets)
    local plan = costs.plan(name)
    local raw = costs.raw(plan)
    local guarded = report.median(51, function()
        return select(2, guard.run(plan, {}))
    end)
    over_raw(targets.guard, name .. ", guarded over raw", guarded, raw)

    local map <close> = written.new_map(plan.arguments[1])
    local marking = report.median(51, function()
        native.fill_bytes(map, 0)
        return select(2, guard.run(plan, { map }))
    end)
    over_raw(nil, name .. ", the same into a fresh empty", marking, raw)

    local whole_call, kernel_alone = costs.check(plan)
    over_raw(targets.check, name .. ", check over raw", whole_call, raw)
    over_raw(targets.checked_kernel, name .. ", its kernel alone", kernel_alone, raw)
end

local function memory()
    local device = gpu.device().backend == "cpu" and "cpu" or gpu.device().index
    local command = ("%s --device %s tests/bench/peak_memory.lua"):format(report.program, device)
    local peak, array = report.output_of(command):match("bytes%s+(%d+)%s+(%d+)")
    local detail = ("%.1f MiB for %.1f MiB"):format(peak / 2 ^ 20, array / 2 ^ 20)
    report.at_most(5, "check's memory over a written f32 array's", peak / array, detail)
end

if gpu.device().backend == "cpu" then
    on_emulator("add")
    on_emulator("tree_sum")
    on_emulator("product")
    faulty_julia()
else
    on_gpu("relu", { guard = 1.5, check = 12, checked_kernel = 6 })
    on_gpu("stencil", { guard = 1.5, check = 12, checked_kernel = 6 })
    on_gpu("product", { check = 50 })
end
memory()
