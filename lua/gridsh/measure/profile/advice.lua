-- What is most worth changing in a profiled kernel. Each rule guesses how many times faster its cure
-- would make the kernel; the guess only ranks them, and is never shown.
local counts = require "gridsh.profile.counts"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local native = require "gridsh.native"

local advice = {}

local count, percent = format.count, format.percent

local WARP, WORTHWHILE, MOST_ADVICE = 32, 1.2, 2
local SECTOR_BYTES, USUAL_SHARED_BYTES = 32, 48 << 10
local AT_THE_LIMIT, TINY_MS, LOW_OCCUPANCY = 0.85, 0.01, 0.4
-- What keeps a large GPU busy, for when there is none to ask.
local USUAL_THREADS, LONG_THREAD = 32768, 400

---@alias gridsh.Advice {gain: number, text: string, cure: string?} those with one cure are given once

local function gain_of(profile, cycles)
    return profile.cost / math.max(profile.cost - cycles, profile.cost / WARP)
end

local function at(line)
    return line and line > 0 and ("line %d: "):format(line) or ""
end

local function partial_warp(plan)
    local threads = geometry.volume(plan.geometry.block)
    local lanes = geometry.lanes(plan.geometry.block)
    local text = "%s a block leaves %d of %d lanes idle. Threads run in warps of 32, so give a block "
        .. "a multiple of that, such as 256."
    local block = format.counted(threads, "thread")
    return { gain = lanes / threads, text = text:format(block, lanes - threads, lanes) }
end

local function divergence(plan, profile)
    local possible, worst, lost, most_lost = 1 / partial_warp(plan).gain, nil, 0, 0
    for _, entry in ipairs(profile.lines) do
        local idle = entry.instructions * (1 - entry.active / possible)
        lost = lost + idle
        if idle > most_lost then
            worst, most_lost = entry, idle
        end
    end
    local text = "%sonly %s of the lanes are active, since the threads of a warp take different "
        .. "paths. Give neighbouring threads alike work."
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
    local text = "%s in %s, each with a long job, leave most of the GPU idle: %s. Split the work "
        .. "over more threads, such as one for each element."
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

local function cure_of_scatter(access)
    local fits_in_shared = access.array and access.array.bytes <= USUAL_SHARED_BYTES
    if access.kind == "atomics" and fits_in_shared then
        return "Give each block its own copy in shared memory, and add that in once at the end."
    end
    return "Where the order is yours to choose, give neighbouring threads neighbouring elements; "
        .. "where the data choose, sorting them helps."
end

local function cure_of_stride(plan, access)
    if plan.geometry.block[1] == 1 and plan.kernel.reads.threadIdx[1] then
        return "A block is 1 thread wide, so a warp runs down a column: make block.x 32."
    elseif math.abs(access.stride) < SECTOR_BYTES then
        return "If those are the members of a struct or a pixel, give each an array of its own, or "
            .. "move them together as one vector."
    end
    return "Let consecutive threadIdx.x touch consecutive elements, through a shared tile if the "
        .. "reads and the writes need different orders."
end

local function uncoalesced(plan, access)
    local fact, cure
    if not access.stride then
        fact = "neighbouring threads are scattered over " .. access.name
        cure = cure_of_scatter(access)
    elseif math.abs(access.stride) > access.width then
        local distance = format.counted(math.abs(access.stride), "byte")
        fact = ("neighbouring threads are %s apart in %s"):format(distance, access.name)
        cure = cure_of_stride(plan, access)
    else
        local text = "the runs of %s that a warp touches are short, or start within a sector"
        fact = text:format(access.name)
        cure = plan.geometry.block[1] < WARP and "Make block.x 32." or "Pad the rows."
    end
    local used = percent(access.needed_bytes / (access.sectors * SECTOR_BYTES))
    return ("%s, so its %s use %s of the bytes that they move. %s"):format(
        fact,
        access.kind,
        used,
        cure
    )
end

local function conflicted(access)
    local text =
        "%s of %s take %.3g turns where one would do, since threads of a warp meet in a bank. %s"
    local cure = "Spread them over the 32 banks, which take 4 bytes each in turn."
    if access.stride and access.stride % 8 == 0 and access.stride >= 32 then
        local advice_text = "Neighbours are %s bytes apart: make the rows one element longer."
        cure = advice_text:format(count(access.stride))
    end
    return text:format(access.kind, access.name, access.taken / access.fewest, cure)
end

---The toolkit's sine and cosine reduce a huge argument with this table, in a local array.
local function reduces_angle(profile, line)
    for _, access in ipairs(profile.accesses) do
        if access.line == line and access.arg and access.arg:find("^__cudart_i2opi") then
            return true
        end
    end
    return false
end

local function in_local_memory(plan, profile, access)
    if reduces_angle(profile, access.line) then
        return "a sine or cosine of a huge argument takes a slow path. Keep the angle small, or use "
            .. "sinpif and cospif."
    elseif plan.kernel.prints and access.kind == "writes" then -- the arguments of printf
        return nil
    end
    return "a local array is indexed by a variable, so it lives in memory and not in registers. "
        .. "Unroll the loop, or use shared memory."
end

local function wasteful_access(plan, profile, access)
    local wasted = (access.taken - access.fewest) * counts.CYCLES[access.space]
    local text
    if wasted == 0 then
        return nil
    elseif access.space == "global" then
        text = uncoalesced(plan, access)
    elseif access.space == "shared" then
        text = conflicted(access)
    elseif access.space == "const" then
        text = ("threads of a warp read different elements of %s, which constant memory serves one "):format(
            access.name
        ) .. "at a time. Put it in shared or global memory."
    else
        text = in_local_memory(plan, profile, access)
    end
    local gain = gain_of(profile, wasted)
    return text and { gain = gain, text = at(access.line) .. text, cure = access.space }
end

local function contended_atomics(profile, access)
    if
        access.kind ~= "atomics"
        or access.space ~= "global"
        or access.bytes < 8 * access.needed_bytes
    then
        return nil
    end
    local text = "%s%s atomics queue for a few elements of %s. Add up within each block first, and "
        .. "let one thread add that."
    local atomics = access.bytes // access.width
    return {
        gain = gain_of(profile, atomics),
        text = text:format(at(access.line), count(atomics), access.name),
    }
end

local function rereading(profile, access)
    local MANY_TIMES = 32
    local times = access.array and access.kind == "reads" and access.bytes // access.array.bytes or 0
    local fits_in_cache = access.array and access.array.bytes <= 64 << 10
    if times < MANY_TIMES or fits_in_cache then
        return nil
    end
    local text = "%seach element of %s is read about %s times. Load a tile into shared memory once, "
        .. "and let the block read it there."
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
    local text =
        "a multiprocessor is only %s full, which leaves too few warps to hide waiting for memory. "
    local cures = {
        blocks = "Its blocks are small: use 128 or 256 threads.",
        shared = "Shared memory is the limit: use less for each block.",
        registers = "Registers are the limit: try __launch_bounds__, or keep fewer values at once.",
    }
    return {
        gain = 0.5 / profile.occupancy,
        text = text:format(percent(profile.occupancy)) .. cures[profile.occupancy_limit],
    }
end

local function spills(_, profile)
    local text = "registers spill %s a thread to memory. Keep fewer values at once, or allow more "
        .. "registers with a smaller block in __launch_bounds__."
    local bytes = profile.spill_bytes or 0
    return bytes > 0 and { gain = 1.3, text = text:format(format.bytes(bytes)) } or nil
end

local function candidates(plan, profile)
    local found = { partial_warp(plan) }
    for _, rule in ipairs { divergence, few_threads, low_occupancy, spills } do
        found[#found + 1] = rule(plan, profile)
    end
    for _, access in ipairs(profile.accesses) do
        found[#found + 1] = wasteful_access(plan, profile, access)
        found[#found + 1] = contended_atomics(profile, access)
        found[#found + 1] = rereading(profile, access)
    end
    table.sort(found, function(a, b)
        return a.gain > b.gain or (a.gain == b.gain and a.text < b.text)
    end)
    return found
end

local function nothing_wasted(timing)
    if timing and timing.median_ms < TINY_MS then
        return "nothing: there is so little work that starting the kernel is most of its time."
    elseif timing and timing.share then
        local text = "no lane, sector or bank is wasted much. At %s of the copy bandwidth, what is left is "
            .. "arithmetic or waiting: try `tune`, or several elements for each thread, as with float4."
        return text:format(percent(timing.share))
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
        local cure = candidate.cure or candidate.text
        if candidate.gain >= WORTHWHILE and #texts < MOST_ADVICE and not is_given[cure] then
            is_given[cure] = true
            table.insert(texts, candidate.text)
        end
    end
    return texts[1] and texts or { nothing_wasted(profile.timing) }
end

return advice
