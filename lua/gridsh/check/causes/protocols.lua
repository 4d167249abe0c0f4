-- Causes of races around a lock, a flag or a counter that does not do its job. The journal cannot
-- show these, since such a word gives no order at all.
local device_code = require "gridsh.cxx.device_code"
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local idioms = require "gridsh.cxx.idioms"
local lists = require "gridsh.util.lists"

local protocols = {}

---@param kernel gridsh.Kernel
---@return boolean
function protocols.has_flags(kernel)
    return idioms.has_flags(device_code.of_kernel(kernel))
end

local function is_between_stores(race)
    return not race.is_atomic and race.other and race.other.writes and race.other.line == race.line
end

---Whether stores that take their index from a counter clash, and `race` is that or the counter's.
local function recount_behind(evidence, code, found, race)
    return lists.find(idioms.recounts(code), function(recount)
        local is_of_counter = race.is_atomic
            and race.line == recount.atomic_line
            and found.arg == recount.counter
        return lists.any(evidence.findings, function(other)
            local clash = other.kind == "race" and evidence.record_of[other]
            local is_of_store = clash
                and clash.line == recount.store_line
                -- The second run, which finds the other side, may give its threads other indices.
                and (is_between_stores(clash) or not (clash.other or clash.is_atomic))
            return is_of_store and (clash == race or is_of_counter)
        end)
    end)
end

local function read_after_atomic(recount)
    local text = "the index on line %d comes from reading `%s` again, after other threads may have "
        .. "changed it, so several get the same index. The atomic on line %d returns the value that it "
        .. "found, which is different in each thread: index by that."
    return finding.cause(
        "read-after-atomic",
        text,
        recount.store_line,
        recount.counter,
        recount.atomic_line
    )
end

local function test_then_set(found, race)
    local text = "`%s` is tested on line %d and set on line %d in two steps, so several threads can "
        .. "pass the test. Do both with one atomicCAS or atomicExch, and go by the value that it returns."
    return finding.cause("test-then-set", text, found.arg, race.other.line, race.line)
end

local function lock_of_block(name)
    local text = "the lock `%s` is __shared__, so each block has its own, and these threads are in "
        .. "different blocks. Keep the lock in global memory, and clear it before the launch."
    return finding.cause("broken-lock", text, name)
end

---The cause that the source and the race show together.
---@param evidence gridsh.Evidence
---@param found gridsh.Finding
---@param race gridsh.RuntimeRecord
---@return gridsh.Cause?
function protocols.of_race(evidence, found, race)
    local kernel, other = evidence.plan.kernel, race.other
    local code = device_code.of_kernel(kernel)
    local recount = race.line and recount_behind(evidence, code, found, race)
    if recount then
        return read_after_atomic(recount)
    elseif not (race.line and other and other.line) or race.is_atomic or other.is_atomic then
        return nil
    elseif
        not other.writes and idioms.is_tested_and_set(code, found.arg, other.line, race.line)
    then
        return test_then_set(found, race)
    end
    local is_across_blocks = table.concat(race.block, " ") ~= table.concat(other.block, " ")
    local lock = is_across_blocks
        and idioms.shared_lock_around(kernel.recipe.source, code, race.line)
    return lock and lock_of_block(lock) or nil
end

local function with_fence(take)
    return { from = take.from, to = take.to, text = ("{ %s __threadfence(); }"):format(take.text) }
end

---A lock that nobody waits for, to be tried with a wait.
---@param kernel gridsh.Kernel
---@param otherwise gridsh.Cause?
---@return gridsh.Cause?
function protocols.idle_lock(kernel, otherwise)
    local source = kernel.recipe.source
    local takes = idioms.idle_takes(source, device_code.of_kernel(kernel))
    if not takes[1] then
        return otherwise
    end
    local text = "a thread goes on from line %d whether or not it got the lock. Wait for it, with "
        .. "`%s` and then __threadfence()."
    local cause = finding.cause("broken-lock", text, takes[1].line, takes[1].text)
    cause.source, cause.otherwise = edits.replace(source, { with_fence(takes[1]) }), otherwise
    return cause
end

return protocols
