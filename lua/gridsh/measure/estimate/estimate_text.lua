-- The words for an estimate: its limit, the reason for that, and what makes it less sure.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"

local estimate_text = {}

local count, counted, percent = format.count, format.counted, format.percent
local SECTOR_BYTES = geometry.SECTOR_BYTES
local MOST_BARS, BAR_WIDTH, NOTABLE_SHARE = 4, 30, 0.1

---@type table<gridsh.Limit, string>
estimate_text.NAMES = {
    launch = "launch overhead",
    latency = "latency",
    memory = "the memory's bandwidth",
    l2_cache = "the L2 cache's bandwidth",
    l1_cache = "the L1 cache's bandwidth",
    atomics = "the rate of atomics",
    shared = "shared memory",
    constant = "constant memory",
    fp32 = "float arithmetic",
    fp64 = "double arithmetic",
    fp16 = "half arithmetic",
    integer = "integer arithmetic",
    special = "the special-function unit",
    tensor = "the rate of the tensor cores",
    issue = "the rate of instructions",
}

---Sampled counts are not exact, so they are given to three digits.
local function about(amount)
    return amount < 2 ^ 53 and count(math.floor(tonumber(("%.3g"):format(amount)) + 0.5))
        or ("%.3g"):format(amount)
end

local function bytes(amount)
    return format.bytes(math.floor(math.min(amount, 2 ^ 62)))
end

local function per_arithmetic(demand)
    local turns = demand.shared_turns + demand.shuffle + demand.cache_turns + demand.local_turns
    local arithmetic, accesses = demand.fp32 + demand.fp64, demand.accesses + demand.shuffle
    local text = ("a warp's access takes %.1f cycles on average"):format(turns / accesses)
    if turns < 2 * accesses and arithmetic > accesses / 8 then
        return ("the kernel makes %.2g accesses for each multiply or add"):format(
            accesses / arithmetic
        )
    end
    return text .. ", and a multiprocessor serves one at a time"
end

local function pipe_reason(pipe, what)
    return function(demand, card)
        local text =
            "%s of the instructions are %s, and a multiprocessor does that for %s in a cycle"
        local used = demand[pipe] + (pipe == "fp64" and demand.convert64 or 0)
        return text:format(
            percent(math.min(used / demand.issue, 1)),
            what,
            counted(card[pipe], "thread")
        )
    end
end

local function latency_reason(demand, card)
    local room = card.multiprocessors * card.max_resident_threads
    local waves = demand.blocks / (demand.resident * card.multiprocessors)
    local awaited = demand.path.misses * card.l2_latency > demand.path.cycles and "memory"
        or "the results of earlier instructions"
    if waves <= 0.5 then
        local text = "%s cannot hide the wait for %s, on a card with room for %s"
        return text:format(counted(demand.blocks * demand.threads, "thread"), awaited, count(room))
    elseif demand.longest_path.cycles > 2 * demand.path.cycles * math.ceil(waves) then
        return "the slowest block runs on long after the others"
    end
    local text = "threads mostly wait for %s, and a multiprocessor holds only %s of them at once"
    return text:format(awaited, count(demand.resident * demand.threads))
end

---@type table<gridsh.Limit, fun(demand: gridsh.Demand, card: gridsh.Card): string>
local REASONS = {
    launch = function(demand, card)
        local starting_us = demand.blocks * card.block_cycles / card.clock_mhz
        if starting_us < card.launch_us / 10 then
            return "even an empty kernel takes " .. format.duration(card.launch_us / 1000)
        end
        local text = "an empty kernel takes %s, and starting %s takes %s more"
        return text:format(
            format.duration(card.launch_us / 1000),
            counted(demand.blocks, "block"),
            format.duration(starting_us / 1000)
        )
    end,
    latency = latency_reason,
    memory = function(demand, card)
        local rate = format.bandwidth(card.memory_share * card.memory_gbs * 1e9)
        return ("the launch moves %s, at up to %s"):format(bytes(demand.memory_bytes), rate)
    end,
    l2_cache = function(demand)
        local sent = demand.written_sectors + demand.atomic_turns
        local requests = demand.read_lines + demand.written_lines + demand.atomic_turns
        local piece = SECTOR_BYTES * (demand.read_sectors + sent) / requests
        local text =
            "the multiprocessors read %s from that cache and write %s, with %.0f bytes in an average request"
        local read, written = demand.read_sectors * SECTOR_BYTES, sent * SECTOR_BYTES
        local is_local = demand.local_turns + demand.spill_turns > demand.cache_turns
        return text:format(bytes(read), bytes(written), piece)
            .. (is_local and "; most accesses are to local memory" or "")
    end,
    atomics = function(demand, card)
        local spread = demand.atomic_turns * card.atomic_cycles / card.multiprocessors
        local is_queued = demand.atomic_queue * card.queued_atomic_cycles > spread
        if is_queued then
            local what = demand.atomic_queue > 3 * demand.atomic_turns
                    and "plain writes, just like atomics,"
                or "they"
            return what .. " queue for a few addresses, which the L2 cache updates one at a time"
        end
        return ("they make about %s updates of a sector in the L2 cache"):format(
            about(demand.atomic_turns)
        )
    end,
    shared = per_arithmetic,
    l1_cache = per_arithmetic,
    constant = function()
        return "threads of a warp read different elements, which it serves one at a time"
    end,
    fp32 = pipe_reason("fp32", "on floats"),
    fp64 = pipe_reason("fp64", "on doubles"),
    fp16 = pipe_reason("fp16", "on halves"),
    integer = pipe_reason("integer", "on integers, or comparisons"),
    special = pipe_reason("special", "steps of divisions, library functions or conversions"),
    tensor = function(demand)
        return ("they have about %s multiply-adds to do"):format(about(demand.tensor_flops / 2))
    end,
    issue = function(demand, card)
        local text = "warps run about %s instructions, and a multiprocessor starts %d in a cycle"
        return text:format(about(demand.issue), card.schedulers)
    end,
}

---@param result gridsh.Estimate
---@param basis gridsh.Basis
---@return string
function estimate_text.reason(result, basis)
    local name, reason = estimate_text.NAMES[result.limit], REASONS[result.limit]
    return ("The limit is %s: %s."):format(name, reason(basis.demand, basis.card))
end

local function loop_at(line)
    return line > 0 and "the loop at line " .. line or "a loop"
end

---@param plan gridsh.Plan
---@param basis gridsh.Basis
---@return string[]
function estimate_text.notes(plan, basis)
    local sample, notes = basis.sample, {}
    local function add(is_due, text, ...)
        notes[#notes + 1] = is_due and text:format(...) or nil
    end
    add(
        sample.unfinished_line,
        "A sampled block was still running%s when the time for sampling ran out, so only its work up "
            .. "to then is counted.",
        (sample.unfinished_line or 0) > 0 and " " .. loop_at(sample.unfinished_line) or ""
    )
    add(
        sample.dependent_line,
        "How long %s runs depends on other blocks, and each block is sampled alone. The estimate may "
            .. "be far off.",
        loop_at(sample.dependent_line or 0)
    )
    add(
        sample.has_passed_grid_sync,
        "The wait at grid.sync() is not counted, and a sampled block does not see what the others "
            .. "wrote before it."
    )
    add(
        sample.skipped_accesses > 0,
        "Some accesses are out of bounds or misaligned, and were skipped. %s",
        sample.has_cut_loops
                and "Cutting loops short can cause that; `check` says whether the fault is real."
            or "`check` explains them."
    )
    add(
        basis.demand.clock_uses > 0,
        "The time that the kernel sleeps, or waits for the clock, is not counted."
    )
    add(
        sample.has_halted and not sample.has_cut_loops,
        "An assert fails, or a thread traps. `check` explains that."
    )
    add(plan.kernel.prints, "The time that printf takes is not counted.")
    add(plan.kernel.allocates, "The time that malloc takes is not counted.")
    add(
        not basis.resources,
        "Registers, spills and static shared memory are not counted, since %s.",
        basis.why_no_resources
    )
    return notes
end

---@param result gridsh.Estimate
---@return string such as "about 3.4 ms on the T4 (an estimate, from its data sheet)"
function estimate_text.headline(result)
    local digits = assert(tonumber(("%.2g"):format(result.ms)))
    return ("%s %s on the %s%s (an estimate%s)"):format(
        result.is_lower_bound and "at least" or "about",
        (format.duration(digits):gsub("%.?0+ s$", " s")),
        result.gpu,
        result.warm and " with a warm cache" or "",
        result.from_data_sheet and ", from the card's data sheet" or ""
    )
end

local function bars(result)
    local names, rows = lists.sorted_keys(result.limits), {}
    table.sort(names, function(a, b)
        local first, second = result.limits[a], result.limits[b]
        return first > second or first == second and a < b
    end)
    for _, name in ipairs(lists.slice(names, 1, MOST_BARS)) do
        local share = math.min(result.limits[name] / result.ms, 1)
        if share >= NOTABLE_SHARE then
            local bar = ("#"):rep(math.floor(share * BAR_WIDTH + 0.5))
            local label = "  " .. estimate_text.NAMES[name]:gsub("^the ", "")
            table.insert(rows, { label, format.duration(result.limits[name]), bar })
        end
    end
    return format.columns(rows, "lrl")
end

---@param result gridsh.Estimate
---@return string[] lines the headline, the reason and the notes
function estimate_text.brief(result)
    local lines = { estimate_text.headline(result), format.paragraph("", result.reason) }
    for _, note in ipairs(result.notes) do
        table.insert(lines, format.paragraph("note: ", note))
    end
    return lines
end

---@param result gridsh.Estimate
---@return string
function estimate_text.whole(result)
    local lines = estimate_text.brief(result)
    table.insert(lines, 3, "each by itself would take:\n" .. table.concat(bars(result), "\n"))
    return table.concat(lines, "\n")
end

return estimate_text
