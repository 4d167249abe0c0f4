-- k:profile, and how its result prints.
local advice = require "gridsh.profile.advice"
local colour = require "gridsh.colour"
local counts = require "gridsh.profile.counts"
local errors = require "gridsh.errors"
local finding = require "gridsh.check.finding"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local timing = require "gridsh.timing"
local traffic = require "gridsh.timing.traffic"

local profile = {}

---@class gridsh.Profile: gridsh.Counts
---@field launch string as CUDA
---@field advice string[]
---@field registers integer? this and the rest are there on a GPU
---@field spill_bytes integer?
---@field shared_bytes integer?
---@field occupancy number? the share of a multiprocessor's threads that are resident
---@field occupancy_limit ("blocks"|"shared"|"registers")?
---@field timing gridsh.Timing?

local SECTOR_BYTES, REGISTERS = 32, 65536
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
        table.insert(
            rows,
            1,
            { number, format.percent(work), format.percent(entry.active), source }
        )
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
        for _, row in ipairs(line_rows(result, entry)) do
            table.insert(rows, row)
        end
    end
    local lines = format.columns(rows, "rrrl")
    lines[1] = colour.paint("heading", lines[1])
    table.insert(lines, 1, result.launch)
    local totals = "in all: %s by warps, with %s of lanes active"
    table.insert(
        lines,
        totals:format(
            format.counted(result.instructions, "PTX instruction"),
            format.percent(result.active)
        )
    )
    if result.timing then
        table.insert(lines, describe_resources(result))
        table.insert(lines, (tostring(result.timing):gsub("\nmedian of[^\n]*", "")))
    end
    for _, note in ipairs(result.unjudged) do
        table.insert(lines, "not counted: " .. note)
    end
    table.insert(lines, colour.paint("heading", "most worth changing:"))
    for i, text in ipairs(result.advice) do
        table.insert(
            lines,
            format.paragraph(result.advice[2] and ("  %d. "):format(i) or "  ", text)
        )
    end
    return table.concat(lines, "\n")
end

local function add_occupancy(result, plan, resources)
    local device, threads = native.device(), geometry.volume(plan.geometry.block)
    local lanes, dynamic = geometry.lanes(plan.geometry.block), plan.geometry.shared or 0
    local blocks = plan.kernel.handle:occupancy(threads, dynamic)
    result.registers, result.spill_bytes = resources.registers, resources.spill_bytes
    result.shared_bytes = resources.static_shared + dynamic
    result.occupancy = blocks * lanes / device.max_resident_threads
    if (blocks + 1) * result.shared_bytes > 0.9 * device.max_shared then
        result.occupancy_limit = "shared"
    elseif (blocks + 1) * lanes * result.registers > 0.8 * REGISTERS then
        result.occupancy_limit = "registers"
    else
        result.occupancy_limit = "blocks"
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
        result.timing = timing.of_launch(plan, traffic.counted(result.accesses))
    end
    result.advice = advice.of(plan, result)
    return setmetatable(result, Profile)
end

return profile
