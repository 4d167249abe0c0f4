-- The finding for a NaN or an infinity that arithmetic on finite inputs puts into an output. The
-- checked run only counts such elements. A replay then tells those that arithmetic made from those
-- that were stored on purpose, or copied from an input.
local errors = require "gridsh.util.errors"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local memory = require "gridsh.explain.memory"
local non_finite = require "gridsh.explain.non_finite"
local replay = require "gridsh.explain.replay"
local story = require "gridsh.explain.story"
local writers = require "gridsh.explain.writers"

local not_finite = {}

-- The work is in the replay's units, of which a core does several million a second.
local SECONDS, MOST_WORK, MOST_STORIES, ELEMENTS_A_STORY = 10, 4000000, 64, 256

local function is_fault(origins)
    return origins[1]
        and origins[#origins].kind == "operation"
        and origins[1].kind ~= "input"
        and origins[1].kind ~= "unset"
end

---@return table? fields of the finding
---@return boolean is_sure false if a story was cut before its origin
local function first_fault(run, blocks, a, addresses)
    local told = story.tell(run, blocks, a, addresses)
    local source_of, is_sure = non_finite.sources(told), true
    for i, root in ipairs(told.roots) do
        local origins = non_finite.origins(run, source_of, root)
        is_sure = is_sure and not (origins[1] and origins[1].kind == "unknown")
        if is_fault(origins) then
            local made = origins[1].kind == "operation" and origins[1] or origins[2]
            local fields = {
                kind = "not-finite",
                origins = origins,
                line = made.line,
                block = made.block,
                thread = made.thread,
            }
            fields.element, fields.stored =
                memory.index_of(run:store_of(a), addresses[i]), root.value
            local write = story.last_write(root)
            fields.other = { line = write.line, access = "write" }
            fields.other.block, fields.other.thread = run:indices_of(write)
            return fields, true
        end
    end
    return nil, is_sure
end

local function distinct(addresses)
    local set = {}
    for _, address in ipairs(addresses) do
        set[address] = true
    end
    return lists.sorted_keys(set)
end

---@return table? fields
---@return boolean is_sure
local function search(run, output)
    local a, first, work, stories, is_sure = output.array, 0, 0, 0, true
    while first < run.blocks and work < MOST_WORK do
        local scan = run.handle:find_non_finite(
            { first = first, last = run.blocks - 1 },
            a,
            MOST_WORK - work
        )
        local addresses = distinct(scan.addresses)
        local blocks =
            { first = scan.may_communicate and 0 or scan.last_block, last = scan.last_block }
        for from = 1, #addresses, ELEMENTS_A_STORY do
            local some =
                lists.slice(addresses, from, math.min(from + ELEMENTS_A_STORY - 1, #addresses))
            local fields, is_whole = first_fault(run, blocks, a, some)
            stories, is_sure = stories + 1, is_sure and is_whole
            if fields or stories == MOST_STORIES then
                return fields, false
            end
        end
        first, work = scan.last_block + 1, work + scan.work
    end
    return nil, is_sure and first == run.blocks
end

---In a grid too large to search, the blocks that wrote the first and the last such element.
local function search_ends(run, output)
    for _, index in ipairs(output.non_finite_range) do
        local blocks = writers.find(run, output.array, index).blocks
        local fields = blocks
            and first_fault(run, blocks, output.array, { memory.address_of(output.array, index) })
        if fields then
            return fields
        end
    end
end

local function judge(plan, output)
    local run <close> = replay.open(plan, nil, SECONDS)
    local fields = search_ends(run, output)
    if fields then
        return { fields = fields, is_sure = true }
    end
    local found, is_sure = search(run, output)
    return { fields = found, is_sure = is_sure }
end

---The arrays must be as they were before the launch.
---@param plan gridsh.Plan
---@param output gridsh.CoveredOutput which has such elements
---@return gridsh.Finding? found
---@return string? unjudged
function not_finite.examine(plan, output)
    local failure, verdict = errors.attempt({ interrupted = true }, judge, plan, output)
    local fields = verdict and verdict.fields
    if fields then
        fields.count, fields.memory = output.non_finite, output.memory
        fields.steps = lists.map(fields.origins, non_finite.text)
        return (finding.new(plan, fields))
    elseif failure or not verdict.is_sure then
        local text = "whether arithmetic made the %s of `%s` that %s NaN or infinite, since %s"
        local reason = failure and "a replay failed: " .. failure.message
            or "only some blocks could be replayed"
        return nil,
            text:format(
                format.counted(output.non_finite, "element"),
                output.name,
                output.non_finite == 1 and "is" or "are",
                reason
            )
    end
end

return not_finite
