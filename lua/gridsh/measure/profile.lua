-- k:profile, and how its result prints.
local advice = require "gridsh.measure.profile.advice"
local cards = require "gridsh.measure.cards"
local colour = require "gridsh.util.colour"
local counts = require "gridsh.measure.profile.counts"
local errors = require "gridsh.util.errors"
local estimate = require "gridsh.measure.estimate"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local timing = require "gridsh.measure.timing"
local traffic = require "gridsh.measure.timing.traffic"
local verdict = require "gridsh.measure.profile.verdict"

local profile = {}

---@class gridsh.Profile: gridsh.Counts
---@field launch string as CUDA
---@field advice string[]
---@field gains number[] how many times faster each piece of advice would make the launch
---@field estimate gridsh.Estimate? missing, as the verdict is, if the emulator cannot run the kernel
---@field verdict gridsh.ProfileVerdict?
---@field registers integer? this field and the next four need ptxas or a GPU
---@field spill_bytes integer?
---@field shared_bytes integer?
---@field occupancy number? the share of a multiprocessor's threads that are resident
---@field occupancy_limit ("blocks"|"shared"|"registers")?
---@field timing gridsh.Timing? on a GPU

local SECTOR_BYTES = geometry.SECTOR_BYTES
local NOTABLE_SHARE, LONGEST_SOURCE = 0.05, 76

local function describe_access(access)
    local text = ("%s %s: %s"):format(access.kind, access.name, format.bytes(access.bytes))
    if access.sectors == access.requests and access.bytes >= 8 * access.needed_bytes then
        return text .. ", with a warp's threads at the same place"
    elseif access.sectors then
        local used = access.needed_bytes / (access.sectors * SECTOR_BYTES)
        local sectors = format.counted(access.sectors, "sector")
        return ("%s in %s, %s used"):format(text, sectors, format.percent(used))
    elseif access.bank_conflicts == 0 then
        return text .. " shared, no bank conflicts"
    elseif access.bank_conflicts then
        local conflicts = format.counted(access.bank_conflicts, "bank conflict")
        return ("%s shared, %s (%.3g-way)"):format(text, conflicts, access.taken / access.fewest)
    end
    return ("%s of %s memory"):format(text, access.space == "const" and "constant" or "local")
end

local function line_rows(result, entry)
    local rows, work = {}, entry.instructions / result.instructions
    for _, access in ipairs(result.accesses) do
        if (access.line or 0) == entry.line then
            table.insert(rows, { "", "", "", "  " .. describe_access(access) })
        end
    end
    if rows[1] or work >= NOTABLE_SHARE then
        local source = entry.source or "(elsewhere)"
        source = #source > LONGEST_SOURCE and source:sub(1, LONGEST_SOURCE - 3) .. "..." or source
        local number = entry.line > 0 and tostring(entry.line) or ""
        local row = { number, format.percent(work), format.percent(entry.active), source }
        table.insert(rows, 1, row)
    end
    return rows
end

local function describe_resources(result)
    local spills = result.spill_bytes > 0 and format.bytes(result.spill_bytes) .. " spilled"
        or "no spills"
    local shared = result.shared_bytes > 0
        and (", %s shared"):format(format.bytes(result.shared_bytes))
    local text = "%d registers a thread, %s%s; occupancy %s"
    return text:format(result.registers, spills, shared or "", format.percent(result.occupancy))
end

local Profile = { result_type = "profile" }

function Profile.__tostring(result)
    local rows = { { "line", "work", "lanes", "" } }
    for _, entry in ipairs(result.lines) do
        lists.append(rows, line_rows(result, entry))
    end
    local lines = format.columns(rows, "rrrl")
    lines[1] = colour.paint("heading", lines[1])
    local opening = lists.append({ result.launch }, result.verdict and verdict.lines(result) or {})
    table.insert(lines, 1, table.concat(opening, "\n"))
    local totals = "in all: %s by warps, with %s of lanes active"
    local instructions = format.counted(result.instructions, "PTX instruction")
    table.insert(lines, totals:format(instructions, format.percent(result.active)))
    if result.occupancy then
        table.insert(lines, describe_resources(result))
    end
    if result.timing then
        table.insert(lines, (tostring(result.timing):gsub("\nmedian of[^\n]*", "")))
    end
    for _, note in ipairs(result.unjudged) do
        table.insert(lines, "not counted: " .. note)
    end
    table.insert(lines, colour.paint("heading", "most worth changing:"))
    for i, text in ipairs(result.advice) do
        local label = result.advice[2] and ("  %d. "):format(i) or "  "
        table.insert(lines, format.paragraph(label, text))
    end
    return table.concat(lines, "\n")
end

---@param resources {registers: integer, spill_bytes: integer, static_shared: integer}
local function add_occupancy(result, plan, card, resources)
    local block = plan.geometry.block
    result.registers, result.spill_bytes = resources.registers, resources.spill_bytes
    result.shared_bytes = resources.static_shared + (plan.geometry.shared or 0)
    local blocks, limit =
        cards.occupancy(card, geometry.volume(block), result.registers, result.shared_bytes)
    result.occupancy = blocks * geometry.lanes(block) / card.max_resident_threads
    result.occupancy_limit = limit == "threads" and "blocks" or limit
end

---Counting says little of the kernel's own time, so a watchdog calls for a guarded run as well.
local function add_timing(result, plan)
    local reason
    if native.device().watchdog then
        local _ <close> = launch.snapshot(plan)
        reason = guard.too_long_for_raw(plan, select(2, guard.run(plan, {})))
    end
    if reason then
        table.insert(result.unjudged, "its time. " .. reason)
    else
        result.timing = timing.of_launch(plan, traffic.counted(result.accesses))
    end
end

local function count_once(plan)
    local _ <close> = launch.snapshot(plan)
    return counts.take(plan)
end

---@param plan gridsh.Plan
---@return gridsh.Profile
function profile.run(plan)
    if plan.config.raw then
        errors.refuse("profile: a raw launch cannot be counted; leave out `raw`")
    end
    local card = cards.find(plan.config.gpu)
    plan.call:check_limits(plan.geometry)
    guard.warn_of_unused_dimension(plan)
    local result = count_once(plan) --[[@as gridsh.Profile]]
    result.launch = geometry.as_cuda(plan.kernel.name, plan.geometry)
    for _, entry in ipairs(result.lines) do
        entry.source = entry.line > 0 and finding.source_line(plan.kernel, entry.line) or nil
    end
    local is_on_card = native.device().backend == "cuda" and card.name == cards.find().name
    local estimated, basis, reason = estimate.attempt(plan)
    if is_on_card then
        add_timing(result, plan)
    end
    if estimated and basis then
        result.estimate = estimated
        result.verdict = verdict.of(estimated, basis, result.timing and result.timing.median_ms)
    else
        table.insert(result.unjudged, ("what limits the kernel, and the gains. %s"):format(reason))
    end
    local resources = is_on_card and result.resources or basis and basis.resources
    if resources then
        add_occupancy(result, plan, card, resources)
    end
    result.advice, result.gains = advice.of(plan, result, card, basis)
    return setmetatable(result, Profile)
end

return profile
