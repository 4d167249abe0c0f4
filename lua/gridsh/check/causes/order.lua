-- Causes of races in kernels that order their threads by atomics: with flags, counters and locks.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local target = require "gridsh.launch.target"
local tokens = require "gridsh.cxx.tokens"

local order = {}

local function name_of(plan, record, noun)
    local memory = target.of(plan, record)
    return memory.arg and ("the %s %s"):format(noun, memory.name) or "a " .. noun
end

local function on_line(record)
    return record.line and " on line " .. record.line or ""
end

local function for_lock(plan, race, cure)
    local lock, taken, released = name_of(plan, cure.wait, "lock"), cure.wait, cure.signal
    if cure.lock then
        local text = "one of these threads holds %s, taken%s, and the other does not. A lock protects "
            .. "only the accesses that are made while it is held."
        return finding.cause("missing-lock", text, lock, on_line(taken))
    end
    local parts = {}
    if cure.acquire or cure.broadcast then
        local text = "Put __threadfence() after it is taken%s, or its holder may use an old value."
        table.insert(parts, text:format(on_line(taken)))
    end
    if cure.release or cure.gather then
        local text = "Put __threadfence() before it is released%s, or the next holder may start "
            .. "before the write%s has arrived."
        table.insert(parts, text:format(on_line(released), on_line(race)))
    end
    local text = "an atomic does not order the accesses around it, so %s needs a fence. %s"
    return finding.cause("missing-fence", text, lock, table.concat(parts, " "))
end

local function for_flag(plan, cure)
    local flag, signal, wait = name_of(plan, cure.wait, "flag"), cure.signal, cure.wait
    local parts = {}
    if cure.gather then
        local text = "One thread sets it%s without waiting for the rest of its block: put "
            .. "__syncthreads() before that, and a __threadfence() after the barrier."
        table.insert(parts, text:format(on_line(signal)))
    elseif cure.release then
        local text = "Put __threadfence() before it is set%s, or it may arrive before the data."
        table.insert(parts, text:format(on_line(signal)))
    end
    if cure.broadcast then
        local text = "Only one thread of the block reads it%s: put __threadfence() after that, and "
            .. "then __syncthreads() to hold the others."
        table.insert(parts, text:format(on_line(wait)))
    elseif cure.acquire then
        local text =
            "Put __threadfence() after it is read%s, or a plain access may use an old value."
        table.insert(parts, text:format(on_line(wait)))
    end
    local id = (cure.gather or cure.broadcast) and "missing-barrier" or "missing-fence"
    local text = "%s does not put these accesses in order. %s"
    return finding.cause(id, text, flag, table.concat(parts, " "))
end

---What the source calls the narrow scope depends on the library that it uses.
local function narrow_scope(source)
    local is_change = {}
    for name in tokens.spelling((tokens.of_source(source))):gmatch("[%w_]+") do
        local wider = name:match("^(atomic%u%a+)_block$")
            or name == "__threadfence_block" and "__threadfence"
            or (name == "thread_scope_block" or name == "thread_scope_thread")
                and "thread_scope_device"
        if wider then
            is_change[("`%s` for `%s`"):format(wider, name)] = true
        end
    end
    local changes = lists.sorted_keys(is_change)
    local text = "the threads are in different blocks, but a fence or an atomic between them reaches "
        .. "only its own block. Give it the scope of the whole device%s."
    return finding.cause(
        "narrow-scope",
        text,
        changes[1] and ": write " .. format.list(changes) or ""
    )
end

local function for_claim(plan, cure)
    local text = "%s is tested%s and then set%s, in two steps, so several threads can find it free "
        .. "and all go on. Take it in one step, as in `while (atomicCAS(lock, 0, 1) != 0) {}`."
    local set = cure.signal.line ~= cure.wait.line and on_line(cure.signal) or ""
    local lock = name_of(plan, cure.wait, "lock")
    return finding.cause("non-atomic-lock", text, lock, on_line(cure.wait), set)
end

---The changes that removed the race when the journal was judged with them.
---@param plan gridsh.Plan
---@param race gridsh.RuntimeRecord
---@return gridsh.Cause[]? causes nil if there are none
function order.of_journal(plan, race)
    local cure, causes = race.cure or {}, {}
    if cure.claim then
        return { for_claim(plan, cure) }
    elseif cure.scope then
        table.insert(causes, narrow_scope(plan.kernel.recipe.source))
    end
    local adds = cure.release or cure.acquire or cure.gather or cure.broadcast or cure.lock
    if adds and cure.wait then
        table.insert(causes, cure.is_lock and for_lock(plan, race, cure) or for_flag(plan, cure))
    end
    return causes[1] and causes or nil
end

---A plain read whose value decides whether the atomic below it is done.
---@param race gridsh.RuntimeRecord of an atomic with a plain read
---@return gridsh.Cause?
function order.test_before_atomic(race)
    local read = race.other
    if not (race.is_extremum and read.is_tested and (read.line or 0) <= (race.line or 0)) then
        return nil
    end
    local text = "the plain read%s tests the element before an atomicMax or atomicMin changes it. "
        .. "That is harmless if the value read is used for nothing else, since an old value only "
        .. "costs a needless atomic. Otherwise, use the value that the atomic returns."
    return finding.cause("test-before-atomic", text, on_line(read))
end

return order
