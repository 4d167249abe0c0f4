-- Findings about values that are used though they are undefined: unset locals, what a shuffle gets
-- from an absent lane, what a library reads from unwritten shared memory, and quotients by zero.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"

local values = {}

---Where an undefined value came from, and what the lowest thread first did with it.
---@class gridsh.UnsetValue
---@field source "local"|"lane"|"shared"|"division"
---@field line integer? of the read, the shuffle or the division
---@field use "memory"|"address"|"branch" what it reached
---@field use_line integer?
---@field name string? local: the variable
---@field declared_line integer? local, unless it is in a header
---@field is_result boolean? local: it stands for the result of a function that ends without `return`
---@field is_scalar boolean? local
---@field lane integer? lane
---@field absence ("not-named"|"not-there"|"not-launched")? lane
---@field is_remainder boolean? division

local WARP_SIZE = 32

local function on_line(line)
    return line and " on line " .. line or ""
end

---@type table<string, fun(value: gridsh.UnsetValue, plan: gridsh.Plan): gridsh.Cause>
local CAUSES = {}

CAUSES["local"] = function(value)
    if value.is_result then
        local text = "a function reaches its end%s without `return`, and its result is used. Return a "
            .. "value on every path."
        local place = value.declared_line and on_line(value.declared_line) or " in a header"
        return finding.cause("missing-return", text, place)
    elseif not value.name then
        local text = "the code%s reads a local variable, or a part of one, that nothing has set, or "
            .. "the result of a function that ends without `return`. Give it a value on every path."
        return finding.cause("unset-local", text, on_line(value.line))
    end
    local place = value.declared_line and on_line(value.declared_line) or " in a header"
    if value.is_scalar then
        local text = "`%s` is declared%s without a value, and is read before anything sets "
            .. "it. Give it a value where it is declared, or set it on every path."
        return finding.cause("unset-local", text, value.name, place)
    end
    local text = "`%s` is declared%s without values, and the code%s reads a part of it that "
        .. "nothing has set. Set that part first, or add `= {}` to the declaration to start from zeros."
    return finding.cause("unset-local", text, value.name, place, on_line(value.line))
end

local function lane_absence(value, block)
    local threads = block[1] * block[2] * block[3]
    if value.absence == "not-launched" then
        local text = "does not exist: a block of %s has only %s in its last warp"
        return text:format(
            format.counted(threads, "thread"),
            format.counted(threads % WARP_SIZE, "lane")
        ),
            "Launch whole warps"
    elseif value.absence == "not-named" then
        return "its mask leaves out", "Let the whole warp shuffle"
    end
    return "is in its mask but has returned or gone another way", "Let the whole warp shuffle"
end

function CAUSES.lane(value, plan)
    local absence, cure = lane_absence(value, plan.geometry.block)
    local text = "the shuffle%s reads lane %d, which %s. What comes from such a lane is undefined, not "
        .. "0. %s, and give the spare lanes a neutral value, such as 0 for a sum. Or use the result "
        .. "only if its lane takes part."
    return finding.cause("absent-lane", text, on_line(value.line), value.lane, absence, cure)
end

function CAUSES.shared(value)
    local text = "the function that is called%s reads shared memory that no thread has written yet. "
        .. "Shared memory does not start as zeros."
    return finding.cause("unwritten-shared", text, on_line(value.line))
end

function CAUSES.division(value)
    local text = "the divisor%s is 0. A GPU does not stop there, but goes on with an undefined "
        .. "integer. Test the divisor first, as in `d != 0 ? x %s d : 0`."
    return finding.cause(
        "zero-divisor",
        text,
        on_line(value.line),
        value.is_remainder and "%" or "/"
    )
end

local function origin_line(value)
    return value.declared_line or value.line
end

local function in_order_of_origin(a, b)
    if origin_line(a.value) ~= origin_line(b.value) then
        return (origin_line(a.value) or 0) < (origin_line(b.value) or 0)
    elseif a.variant ~= b.variant then
        return a.variant < b.variant
    elseif a.rank ~= b.rank then
        return a.rank < b.rank
    end
    return (a.value.line or 0) < (b.value.line or 0)
end

---A division is at fault where it is done, and an unset value where it is used.
local function finding_of(plan, record)
    local value = record.value
    local fields = { kind = "uninitialized", count = record.count, value = value }
    fields.block, fields.thread = record.block, record.thread
    local line, other_line = value.use_line, origin_line(value)
    if value.source == "division" then
        fields.kind, line, other_line = "divide-by-zero", other_line, line
    end
    fields.line, fields.other =
        line or other_line, other_line and line and { line = other_line } or nil
    return finding.new(plan, fields, CAUSES[value.source](value, plan))
end

local function is_skipped_read(record)
    return record.reads and (record.kind == "out-of-bounds" or record.kind == "misaligned")
end

---One finding for each variable, shuffle, read or division that gives an undefined value.
---@param plan gridsh.Plan
---@param records gridsh.RuntimeRecord[]
---@param withheld table<string, boolean> the kinds that could be false alarms
---@param notes string[] what is not judged, which this may add to
---@return gridsh.Finding[] findings not yet finished
function values.findings(plan, records, withheld, notes)
    local uses = lists.filter(records, function(record)
        local value = record.value
        return value and record.rank and not (value.source == "shared" and withheld.uninitialized)
    end)
    table.sort(uses, in_order_of_origin)

    local findings, last, doubts_zeros = {}, nil, false
    for _, record in ipairs(uses) do
        if record.value.source == "division" and lists.any(records, is_skipped_read) then
            doubts_zeros = true
        elseif last and record.value.name and record.variant == last.variant then
            findings[#findings].count = findings[#findings].count + record.count
        else
            table.insert(findings, finding_of(plan, record))
            last = record
        end
    end
    if doubts_zeros then
        table.insert(notes, "divisions by zero, since a bad read is skipped and gives 0")
    end
    return findings
end

---The optimiser may drop all the code that depends on an unset local or a known zero divisor,
---reads of an index included.
---@param found gridsh.Finding
---@return boolean
function values.may_mislead_optimiser(found)
    return found.value ~= nil and (found.value.source == "local" or found.kind == "divide-by-zero")
end

return values
