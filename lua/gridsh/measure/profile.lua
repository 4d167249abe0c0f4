-- k:profile, and how its result prints.
local advice = require "gridsh.measure.profile.advice"
local colour = require "gridsh.util.colour"
local counts = require "gridsh.measure.profile.counts"
local errors = require "gridsh.util.errors"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local guard = require "gridsh.launch.guard"
local integers = require "gridsh.util.integers"
local launch = require "gridsh.launch"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local timing = require "gridsh.measure.timing"
local traffic = require "gridsh.measure.timing.traffic"

local profile = {}

---@class gridsh.Profile: gridsh.Counts
---@field launch string as CUDA
---@field advice string[]
---@field registers integer? this field and the later ones are set only on a GPU
---@field spill_bytes integer?
---@field shared_bytes integer?
---@field occupancy number? the share of a multiprocessor's threads that are resident
---@field occupancy_limit ("blocks"|"shared"|"registers")?
---@field timing gridsh.Timing?

local SECTOR_BYTES, REGISTER_STEP = geometry.SECTOR_BYTES, 8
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

local Profile = {}

function Profile.__tostring(result)
    local rows = { { "line", "work", "lanes", "" } }
    for _, entry in ipairs(result.lines) do
        lists.append(rows, line_rows(result, entry))
    end
    local lines = format.columns(rows, "rrrl")
    lines[1] = colour.paint("heading", lines[1])
    table.insert(lines, 1, result.launch)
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

---What keeps a multiprocessor from holding more than `blocks`.
local function occupancy_limit(device, result, blocks, lanes)
    local is_full = (blocks + 1) * lanes > device.max_resident_threads
    if is_full or blocks >= device.max_resident_blocks then
        return "blocks"
    end
    local shared = result.shared_bytes + device.reserved_shared
    local registers = lanes * integers.divide_up(result.registers, REGISTER_STEP) * REGISTER_STEP
    local is_shared = shared / device.max_resident_shared
        > registers / device.max_resident_registers
    return is_shared and "shared" or "registers"
end

local function add_occupancy(result, plan, resources)
    local device, threads = native.device(), geometry.volume(plan.geometry.block)
    local lanes, dynamic = geometry.lanes(plan.geometry.block), plan.geometry.shared or 0
    local blocks = plan.kernel.handle:occupancy(threads, dynamic)
    result.registers, result.spill_bytes = resources.registers, resources.spill_bytes
    result.shared_bytes = resources.static_shared + dynamic
    result.occupancy = blocks * lanes / device.max_resident_threads
    result.occupancy_limit = occupancy_limit(device, result, blocks, lanes)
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
    plan.call:check_limits(plan.geometry)
    guard.warn_of_unused_dimension(plan)
    local result = count_once(plan) --[[@as gridsh.Profile]]
    result.launch = geometry.as_cuda(plan.kernel.name, plan.geometry)
    for _, entry in ipairs(result.lines) do
        entry.source = entry.line > 0 and finding.source_line(plan.kernel, entry.line) or nil
    end
    if native.device().backend == "cuda" then
        add_occupancy(result, plan, result.resources)
        add_timing(result, plan)
    end
    result.advice = advice.of(plan, result)
    return setmetatable(result, Profile)
end

return profile
