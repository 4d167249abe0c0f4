-- What is most worth changing in a profiled kernel. Each rule guesses how many times faster its cure
-- would make the kernel; the guess only ranks them, and is never shown. A rule words its advice only
-- if that is to be shown, since it may have to try the cure first.
local counts = require "gridsh.measure.profile.counts"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local memory_advice = require "gridsh.measure.profile.memory_advice"
local native = require "gridsh.native"
local timing = require "gridsh.measure.timing"
local trials = require "gridsh.measure.profile.trials"

local advice = {}

local count, percent = format.count, format.percent

local WARP, WORTHWHILE, MOST_ADVICE = geometry.WARP, 1.2, 2
local AT_THE_LIMIT, LOW_OCCUPANCY = 0.85, 0.4
-- The threads that keep a large GPU busy, for the emulator; and the instructions of a long job.
local USUAL_THREADS, LONG_THREAD = 32768, 400

local OCCUPANCY_LIMITS = {
    blocks = "The number of blocks that it can hold is the limit, and these blocks are small.",
    shared = "Shared memory is the limit: use less for each block.",
    registers = "Registers are the limit: try __launch_bounds__, or keep fewer values at once.",
}

---@class gridsh.Advice
---@field gain number
---@field text string|fun(): string?
---@field cure string? only one is shown for each cure

local function gain_of(profile, cycles)
    return profile.cost / math.max(profile.cost - cycles, profile.cost / WARP)
end

local function at(line)
    return line and line > 0 and ("line %d: "):format(line) or ""
end

local function filled_share(plan)
    return geometry.volume(plan.geometry.block) / geometry.lanes(plan.geometry.block)
end

---@return string? " Launch ...", or nil if the kernel depends on the size of its blocks
local function other_blocks(plan, profile, is_better)
    local launch, indices = trials.blocks(plan, profile, is_better)
    if not launch then
        return nil
    end
    local lead = indices[1] and ("Index by %s, and launch"):format(format.list(indices)) or "Launch"
    local text = " %s %s, which gave the same results here."
    return text:format(lead, geometry.as_cuda(plan.kernel.name, launch))
end

local function partial_warp(plan, profile)
    local threads = geometry.volume(plan.geometry.block)
    local lanes = geometry.lanes(plan.geometry.block)
    local function text()
        local fact = "%s a block leaves %d of %d lanes idle. Threads run in warps of 32, so only a "
            .. "multiple of that fills a block's warps."
        local cure = other_blocks(plan, profile, function(after)
            return after.cost < profile.cost and after.active > profile.active
        end)
        return fact:format(format.counted(threads, "thread"), lanes - threads, lanes)
            .. (cure or "")
    end
    return { gain = lanes / threads, text = text }
end

local function divergence(plan, profile)
    local possible, worst, lost, most_lost = filled_share(plan), nil, 0, 0
    for _, entry in ipairs(profile.lines) do
        local idle = entry.instructions * (1 - entry.active / possible)
        lost = lost + idle
        if idle > most_lost then
            worst, most_lost = entry, idle
        end
    end
    local text = "%sonly %s of the lanes are active, since the threads of a warp take different "
        .. "paths. A warp runs every path that any of its threads takes."
    return worst
        and {
            gain = gain_of(profile, lost * counts.CYCLES.instruction),
            text = text:format(at(worst.line), percent(worst.active)),
        }
end

local function few_threads(plan, profile)
    local device, launch = native.device(), plan.geometry
    local blocks = geometry.volume(launch.grid)
    local threads = blocks * geometry.volume(launch.block)
    local warps = blocks * (geometry.lanes(launch.block) // WARP)
    local is_gpu = device.backend == "cuda"
    local room = is_gpu and device.multiprocessors * device.max_resident_threads
    if profile.instructions / warps < LONG_THREAD then
        return nil
    end
    local text = "%s in %s, each with a long job, leave most of the GPU idle: %s."
    local has_several_each = lists.any(profile.accesses, function(access)
        return access.array and access.array.size >= 2 * threads
    end)
    if has_several_each then
        text = text
            .. " If the parts of a job do not wait for each other, give each its own thread."
    end
    local capacity = room and ("it holds %s at once"):format(count(room))
        or "one holds tens of thousands at once"
    return {
        gain = math.min((room and room / 4 or USUAL_THREADS) / threads, WARP),
        text = text:format(
            format.counted(threads, "thread"),
            format.counted(blocks, "block"),
            capacity
        ),
    }
end

local function wasteful_access(plan, profile, access)
    local wasted = (access.taken - access.fewest) * counts.CYCLES[access.space]
    local function text()
        local words, line = memory_advice.of(plan, profile, access)
        return words and at(line or access.line) .. words
    end
    return { gain = gain_of(profile, wasted), text = text, cure = access.space }
end

local function contended_atomics(plan, profile, access)
    if
        access.kind ~= "atomics"
        or access.space ~= "global"
        or access.bytes < 8 * access.needed_bytes
    then
        return nil
    end
    local atomics = access.bytes // access.width
    local function text()
        local fact = "%s%s atomics queue for a few elements of %s."
        local cure = " Combine the values within each block first, and let one thread pass that on."
        return fact:format(at(access.line), count(atomics), access.name)
            .. (memory_advice.can_combine(plan, access) and cure or "")
    end
    return { gain = gain_of(profile, atomics), text = text }
end

---A tile saves only what one block reads more than once, so a tiled kernel has nothing to gain.
local function rereading(plan, profile, access)
    local MANY_TIMES = 32
    local times = access.array and access.kind == "reads" and access.bytes // access.array.bytes or 0
    local fits_in_cache = access.array and access.array.bytes <= 64 << 10
    if times < MANY_TIMES or fits_in_cache or plan.kernel.has_shared_tile then
        return nil
    end
    local text = "%sthe elements of %s are read about %s times each. "
    if access.bytes >= 2 * access.needed_bytes then
        text = text .. "Load a tile into shared memory once, and let the block read it there."
    else
        text = text
            .. "If threads of one block read the same ones, load those into shared memory once."
    end
    return {
        gain = gain_of(profile, access.fewest * counts.CYCLES.global + access.requests),
        text = text:format(at(access.line), access.name, count(times)),
    }
end

local function low_occupancy(plan, profile)
    local threads = geometry.volume(plan.geometry.block)
    if not profile.occupancy or profile.occupancy >= LOW_OCCUPANCY or threads < WARP then
        return nil
    end
    local device = native.device()
    local resident = profile.occupancy * device.multiprocessors * device.max_resident_threads
    if geometry.volume(plan.geometry.grid) * geometry.lanes(plan.geometry.block) <= resident then
        return nil -- the whole grid fits as it is, so more room would stay empty
    end
    local function text()
        local fact =
            "a multiprocessor is only %s full, which leaves few warps to hide waiting for memory. %s%s"
        local cure = profile.occupancy_limit == "blocks"
            and other_blocks(plan, profile, function(after, launch)
                return geometry.volume(launch.block) > threads
                    and after.cost < WORTHWHILE * profile.cost
            end)
        return fact:format(
            percent(profile.occupancy),
            OCCUPANCY_LIMITS[profile.occupancy_limit],
            cure or ""
        )
    end
    return { gain = 0.5 / profile.occupancy, text = text }
end

local function spills(plan, profile)
    local text = "registers spill %s a thread to memory. Keep fewer values at once."
    if
        plan.kernel.ptx:find(".maxntid", 1, true)
        and (profile.registers or 0) < geometry.THREAD_REGISTERS
    then
        text = text .. " Smaller numbers in __launch_bounds__ allow a thread more registers."
    end
    local bytes = profile.spill_bytes or 0
    return bytes > 0 and { gain = 1.3, text = text:format(format.bytes(bytes)) } or nil
end

local function candidates(plan, profile)
    local found = {}
    local function add(candidate)
        if candidate then
            table.insert(found, candidate)
            candidate.place = #found
        end
    end
    for _, rule in ipairs { partial_warp, divergence, few_threads, low_occupancy, spills } do
        add(rule(plan, profile))
    end
    for _, access in ipairs(profile.accesses) do
        add(wasteful_access(plan, profile, access))
        add(contended_atomics(plan, profile, access))
        add(rereading(plan, profile, access))
    end
    table.sort(found, function(a, b)
        return a.gain > b.gain or (a.gain == b.gain and a.place < b.place)
    end)
    return found
end

local function nothing_wasted(timed)
    if timed and timed.median_ms < timing.TINY_MS then
        return "nothing: there is so little work that starting the kernel is most of its time."
    elseif timed and timed.share then
        local text = "no lane, sector or bank is wasted much. At %s of the copy bandwidth, what is left is "
            .. "arithmetic or waiting: try `tune`, or several elements for each thread, as with float4."
        return text:format(percent(timed.share))
    end
    return "nothing stands out: no lane, sector or bank is wasted much."
end

---@param plan gridsh.Plan
---@param profile gridsh.Profile
---@return string[]
function advice.of(plan, profile)
    local share, texts = profile.timing and profile.timing.share, {}
    if share and share >= AT_THE_LIMIT then
        local text =
            "nothing: at %s of the copy bandwidth, only moving fewer bytes would make it faster."
        return { text:format(percent(share)) }
    end
    local is_given = {}
    for _, candidate in ipairs(candidates(plan, profile)) do
        local cure, text = candidate.cure or candidate, candidate.text
        if candidate.gain >= WORTHWHILE and #texts < MOST_ADVICE and not is_given[cure] then
            if type(text) == "function" then
                text = text()
            end
            if text then
                is_given[cure] = true
                table.insert(texts, text)
            end
        end
    end
    return texts[1] and texts or { nothing_wasted(profile.timing) }
end

return advice
