-- Findings from the records of the device runtime. Guarded launches and check share this.
local axes = require "gridsh.launch.axes"
local finding = require "gridsh.launch.finding"
local declared = require "gridsh.launch.declared"
local lists = require "gridsh.util.lists"
local target = require "gridsh.launch.target"

local faults = {}

---@param record gridsh.RuntimeRecord
---@return "read"|"write"|"atomic"|"reference"
function faults.access(record)
    if record.subscript and not (record.reads or record.writes) then
        return "reference"
    end
    return record.reads and record.writes and "atomic" or record.writes and "write" or "read"
end

---Whether an instruction for shared memory was given a pointer to an array or a global variable.
---@param record gridsh.RuntimeRecord
---@return boolean?
function faults.takes_for_shared(record)
    local region = record.region
    return record.kind == "out-of-bounds"
        and record.is_of_shared
        and (region.param ~= nil or region.other_array ~= nil or region.space == "global")
end

local function thread_of(record)
    return { line = record.line, block = record.block, thread = record.thread }
end

local function access_of(record, memory)
    local side = thread_of(record)
    side.access, side.element =
        faults.access(record), target.element(memory, record.offset, record.size)
    return side
end

local function of_access(records, plan)
    local first = records[1]
    local memory = target.of(plan, first)
    local found = access_of(first, memory)
    found.memory, found.other = memory, first.other and access_of(first.other, memory)
    found.offset, found.offsets, found.size = first.offset, first.offsets, first.size
    return found
end

---An access that is outside a row, and not just outside its whole variable.
---@class gridsh.BadIndex
---@field row string the array that was indexed: "tile[0]", or else as the source has it, "tile[y]"
---@field index integer
---@field extent integer
---@field is_member boolean?
---@field indices integer[]? the lowest and the highest, if every access of the finding is of this kind

---@return gridsh.BadIndex
local function bad_index_of(records, plan, memory)
    local first = records[1]
    local subscript = assert(first.subscript)
    local in_source = plan.kernel.unit.subscripts[subscript.number]
    local row = memory.layout and declared.row_of(memory.layout, first.offset, subscript)
    local name = in_source.row:match("^([%w_]+)%b[]$")
    if memory.start and name == memory.arg and subscript.item_bytes > 0 then -- a pointer to rows
        local items = (first.offset - memory.start) // subscript.item_bytes - subscript.index
        row = ("%s[%d]"):format(name, items // subscript.extent)
    end
    local bad = { row = row or in_source.row, index = subscript.index, extent = subscript.extent }
    bad.is_member, bad.indices = in_source.is_member, { subscript.index, subscript.index }
    for _, record in ipairs(records) do
        local range = bad.indices and record.subscript and record.subscript.indices
        bad.indices = range
            and { math.min(bad.indices[1], range[1]), math.max(bad.indices[2], range[2]) }
    end
    return bad
end

local function count_by_access(records)
    local accesses = {}
    for _, record in ipairs(records) do
        local access = faults.access(record)
        local same = lists.find(accesses, function(each)
            return each.access == access
        end)
        if same then
            same.count = same.count + record.count
        else
            table.insert(accesses, { access = access, count = record.count })
        end
    end
    return accesses
end

local function of_skipped_access(records, plan)
    local found, first = of_access(records, plan), records[1]
    found.alignment, found.remainder = first.remainder and first.alignment, first.remainder
    found.tile_stride = first.tile_stride
    found.accesses = count_by_access(records)
    found.bad_index = first.subscript and bad_index_of(records, plan, found.memory)
    found.bad_axis = axes.of_finding(plan, found)
    found.is_not_shared = faults.takes_for_shared(first) or nil
    if found.bad_axis or found.is_not_shared then -- they tell of no place
        found.offset, found.offsets, found.element = nil, nil, nil
    end
    return found
end

local function of_alias(records, plan)
    local found, first = of_access(records, plan), records[1]
    local written = assert(first.write_region)
    found.other = { line = first.write_line, access = "write", arg = written.name }
    found.names = { first.region.name, written.name }
    return found
end

local function of_early_use(records, plan)
    local found, first = of_access(records, plan), records[1]
    found.other =
        { line = first.write_line, access = "write", block = first.block, thread = first.copier }
    return found
end

local function of_barriers(records)
    local found = { line = records[1].line, other = { line = records[1].later_line } }
    for _, record in ipairs(records) do
        local side = record.is_later_site and found.other or found
        side.block, side.thread = record.block, record.thread
    end
    return found
end

local function of_halt(records)
    local found = thread_of(records[1])
    found.condition = records[1].condition
    return found
end

---By the number that src/ptx/texture.c gives each.
local TEXTURE_FAULTS = { [0] = "handle", "float-read", "integer-read", "outside", "no-cube" }

local function of_texture(records)
    local found, detail = thread_of(records[1]), records[1].offset
    local function signed(first, bits)
        return (detail << 64 - first - bits) // (1 << 64 - bits)
    end
    found.texture_fault = TEXTURE_FAULTS[detail & 3 == 3 and 3 or detail]
    found.place = found.texture_fault == "outside"
            and { signed(2, 22), signed(24, 20), signed(44, 20) }
        or nil
    return found
end

---By kind: a function that gives a finding's fields from its records, the lowest thread's first.
---Records of other kinds are no fault of the kernel.
local FIELDS = {
    ["out-of-bounds"] = of_skipped_access,
    misaligned = of_skipped_access,
    uninitialized = of_access,
    race = of_access,
    ["shared-alias"] = of_alias,
    ["missing-wait"] = of_early_use,
    ["barrier-divergence"] = of_barriers,
    assert = of_halt,
    trap = of_halt,
    ["bad-texture"] = of_texture,
    ["not-cooperative"] = of_halt,
    ["stack-overflow"] = of_halt,
}

local function group_key(record)
    if record.write_region then -- two names are one fault, wherever they are used
        local a, b = record.region.number, record.write_region.number
        return ("%s %d %d"):format(record.kind, math.min(a, b), math.max(a, b))
    end
    local where = record.kind == "barrier-divergence" and record.later_line
        or record.region and record.region.number
    return ("%s %s %s"):format(record.kind, record.line, where)
end

local function comes_first(a, b)
    if a.rank ~= b.rank then
        return a.rank < b.rank
    elseif a.line ~= b.line then
        return (a.line or 0) < (b.line or 0)
    end
    return a.variant < b.variant -- a read before a write
end

local function in_source_order(a, b)
    if a[1].line ~= b[1].line then
        return (a[1].line or 0) < (b[1].line or 0)
    end
    return group_key(a[1]) < group_key(b[1])
end

---Sorts a group, and widens its first record to stand for all of them.
local function finding_of(plan, group)
    table.sort(group, comes_first)
    local first, count = group[1], 0
    for _, record in ipairs(group) do
        count = count + record.count
        first.subscripts = lists.append(first.subscripts or {}, { record.subscript })
        first.has_writes = first.has_writes or record.writes
        if first.offsets then
            first.offsets[1] = math.min(first.offsets[1], record.offsets[1])
            first.offsets[2] = math.max(first.offsets[2], record.offsets[2])
        end
    end
    if first.kind == "not-cooperative" then
        local fits, refusal = pcall(plan.call.check_resident, plan.call, plan.geometry)
        if not fits then
            ---@cast refusal gridsh.Error
            return require("gridsh.launch.dimensions").refused(plan, refusal)
        end
    end
    local fields = FIELDS[first.kind](group, plan)
    fields.kind, fields.count = first.kind, count
    return finding.new(plan, fields)
end

---One finding for each kind of fault, line and region, in the order of the source.
---@param plan gridsh.Plan
---@param records gridsh.RuntimeRecord[]
---@return gridsh.Finding[] findings not yet finished
---@return table<gridsh.Finding, gridsh.RuntimeRecord> record_of the lowest thread's
function faults.list(plan, records)
    local groups, by_key = {}, {}
    for _, record in ipairs(records) do
        if FIELDS[record.kind] and record.count > 0 and record.rank then
            local key = group_key(record)
            if not by_key[key] then
                by_key[key] = {}
                table.insert(groups, by_key[key])
            end
            table.insert(by_key[key], record)
        end
    end
    table.sort(groups, in_source_order)
    local findings, record_of = {}, {}
    for i, group in ipairs(groups) do
        findings[i] = finding_of(plan, group)
        record_of[findings[i]] = group[1]
    end
    return findings, record_of
end

return faults
