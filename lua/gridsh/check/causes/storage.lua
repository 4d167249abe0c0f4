-- Causes in the memory itself: its size, and how it starts out.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"
local shape = require "gridsh.util.shape"
local target = require "gridsh.launch.target"

local storage = {}

local count = format.count

---@param plan gridsh.Plan
---@param subject gridsh.Target
---@param records gridsh.RuntimeRecord[] every access outside `subject`
---@return gridsh.Cause?
function storage.dynamic_shared(plan, subject, records)
    local MOST_PARTS = 3 -- the kernel may cut the memory into arrays, of which the launch counts one
    local needed, size, given, is_written = 0, 1, subject.bytes, false
    for _, record in ipairs(records) do
        needed, size = math.max(needed, record.offsets[2] + record.size), record.size
        is_written = is_written or record.has_writes == true
        if record.offsets[1] < 0 then
            return nil
        end
    end
    local is_bytes_already = given == geometry.volume(plan.geometry.block) * size
    local least = is_bytes_already and given * size or given * size // 2 + 1
    local cause
    if given == 0 then
        local text =
            "%s is `extern __shared__`, and the launch gives it no size. The kernel uses %s bytes."
        cause = { id = "shared-size", text = text:format(subject.name, count(needed)) }
    elseif given * size >= needed and needed >= least and size > 1 then
        local text = "the launch gives %s as the size of %s, but that counts bytes, and %s elements "
            .. "take %s. Multiply by sizeof the element."
        needed = given * size
        local bytes = count(given)
        cause = finding.cause("bytes-for-elements", text, bytes, subject.name, bytes, count(needed))
    elseif is_written and needed <= MOST_PARTS * given then
        local text = "the launch gives %s %s bytes, and the kernel uses %s. "
            .. "Unless its index is wrong, give it that many."
        cause = finding.cause("shared-size", text, subject.name, count(given), count(needed))
    else
        return nil
    end
    local grid, block = plan.geometry.grid, plan.geometry.block
    cause.launch = geometry.new({ table.unpack(grid) }, { table.unpack(block) }, needed)
    return cause
end

---A remark if the index is outside even without its block's part.
local function still_outside(site, variable)
    local lowest, highest = math.maxinteger, math.mininteger
    for _, sample in ipairs(site.samples) do
        local start = site.model.slopes[variable] * sample[variable]
        lowest = math.min(lowest, sample.first - start, sample.last - start)
        highest = math.max(highest, sample.first - start, sample.last - start)
    end
    local unit, bytes = site.target.element_bytes, site.target.bytes
    if lowest >= 0 and highest < bytes then
        return ""
    end
    local text = " That is not all: the rest of it runs from %s to %s, and there is room for %s."
    return text:format(count(lowest // unit), count(highest // unit), count(bytes // unit))
end

---Shared memory indexed as global memory is, so that each block starts further on.
---@param site gridsh.Site
---@return gridsh.Cause?
function storage.indexed_by_block(site)
    local fitted = site.target.space == "shared" and site.model
    for axis = 1, fitted and 3 or 0 do
        if (site.model.slopes[model.BLOCK + axis] or 0) ~= 0 then
            local text = "{formula}, but each block has its own {name}, which starts at 0. "
                .. "Leave blockIdx.%s out of this index.%s"
            local remark = still_outside(site, model.BLOCK + axis)
            return site:cause("global-index", text, geometry.AXES[axis], remark)
        end
    end
end

---A shared tile with an element for each thread of a smaller block.
---@param site gridsh.Site
---@return gridsh.Cause?
function storage.small_tile(site)
    local threads, elements = 1, site.target.bytes // site.trace.size
    local fitted = site.target.space == "shared" and site.model
    for _, term in ipairs(fitted and fitted.terms or {}) do
        if term.role == "loop" or term.step < 0 or not model.is_unguarded(term) then
            return nil
        end
        threads = threads * model.count(term)
    end
    local is_one_block = threads <= geometry.volume(site.plan.geometry.block)
    if threads <= elements or not is_one_block or not fitted or fitted.base ~= 0 then
        return nil
    elseif not fitted.terms[1] or fitted.terms[1].step ~= site.trace.size then
        return nil -- with gaps between the threads, an element for each is not enough
    end
    local needed, room = format.counted(threads, "thread"), format.counted(elements, "element")
    local text = "{formula}. The block has %s, and {name} only %s: make their sizes agree."
    return site:cause("tile-too-small", text, needed, room)
end

local function start_of(subject)
    local text = "%s was passed as a pointer to %s of its array"
    return text:format(subject.name, target.locate(subject, subject.start))
end

---An index that would stay inside, if the argument pointed at the start of its array.
---@param site gridsh.Site
---@return gridsh.Cause?
function storage.offset_pointer(site)
    local subject, lowest, highest = site.target, table.unpack(site.trace.offsets)
    local start, reach = subject.start or 0, highest + site.trace.size
    if start <= 0 or lowest < start or reach - start > subject.bytes or reach <= subject.bytes then
        return nil
    end
    local text = "%s, which leaves %s, but the kernel uses %s."
    local left = format.counted((subject.bytes - start) // subject.element_bytes, "element")
    local used = count((reach - start) // subject.element_bytes)
    return { id = "offset-pointer", text = text:format(start_of(subject), left, used) }
end

---@param subject gridsh.Target
---@param writes gridsh.Site[]
---@return gridsh.Cause?
function storage.before_pointer(subject, writes)
    local lowest = math.maxinteger
    for _, site in ipairs(writes) do
        lowest = math.min(lowest, site.trace.offsets[1])
    end
    if lowest == 0 or lowest ~= subject.start then
        return nil
    end
    local text = start_of(subject) .. ", and nothing before it is written."
    return { id = "offset-pointer", text = text }
end

---@param subject gridsh.Target
---@param record gridsh.RuntimeRecord
---@return gridsh.Cause?
function storage.wrapped_index(subject, record)
    local element, size =
        record.offset // subject.element_bytes, subject.bytes // subject.element_bytes
    local below_zero = (1 << 32) - element
    if below_zero > 0 and below_zero <= size and size < 1 << 31 then
        local text = "%s is -%s as an unsigned number: the index went below 0, and wrapped round."
        return { id = "wrapped", text = text:format(count(element), count(below_zero)) }
    elseif element < 0 and element + (1 << 32) < size and size > 1 << 31 then
        local text = "the index is past 2^31, and has overflowed an int. Work it out in size_t."
        return { id = "wrapped", text = text }
    end
end

---@param subject gridsh.Target
---@param record gridsh.RuntimeRecord
---@return gridsh.Cause?
function storage.one_beyond(subject, record)
    local lowest, highest = table.unpack(record.offsets)
    if lowest ~= highest or subject.bytes == 0 then
        return nil
    elseif lowest == target.last_offset(subject) + subject.element_bytes then
        local text = "only the element just past the end is touched: an index or a size is off by one. "
            .. "With %s, the last index is %s."
        local elements = lowest // subject.element_bytes
        text = text:format(format.counted(elements, "element"), count(elements - 1))
        return { id = "off-by-one", text = text }
    elseif lowest == -subject.element_bytes then
        return { id = "off-by-one", text = "only element -1 is touched: an index is off by one." }
    end
end

---@param subject gridsh.Target
---@param record gridsh.RuntimeRecord
---@param is_raced boolean
---@return gridsh.Cause
function storage.starts_unwritten(subject, record, is_raced)
    local text = "%s was made by gpu.empty, and holds whatever was in that memory, NaN included. "
        .. "Write it before reading it, or make it with gpu.zeros."
    if is_raced then
        text = "the read races with the write to %s, so it may come first."
    elseif subject.space == "shared" then
        text = "shared memory starts with whatever was there. Write every element of %s that is "
            .. "read, and then call __syncthreads()."
    end
    if not is_raced and record.size > subject.element_bytes then
        text = text
            .. " A copy of a whole struct or vector reads its padding and unused members too."
    end
    return { id = is_raced and "race" or "never-set", text = text:format(subject.name) }
end

---@param subject gridsh.Target
---@return gridsh.Cause
function storage.constant_write(subject)
    local text = "%s is in constant memory, which only the host can write. Declare it __device__ if "
        .. "a kernel has to change it."
    return finding.cause("constant-write", text, subject.name)
end

---Sites that write the same pixels, a channel each.
---@param writes gridsh.Site[]
---@param unwritten integer elements
---@return gridsh.Cause?
function storage.channels(writes, unwritten)
    local first, touched, distinct = writes[1], {}, 0
    local a, size = first.target.array, first.target.element_bytes
    for _, site in ipairs(writes) do
        local inner = site.model and site.model.terms[1]
        if not a or not inner or inner.role == "loop" or site.trace.size ~= size then
            return nil
        end
        distinct = distinct + (touched[site.model.base // size] and 0 or 1)
        touched[site.model.base // size] = true
    end

    local inner, missing = first.model.terms[1], {}
    for channel = 0, first.channels - 1 do
        if not touched[channel] then
            table.insert(missing, tostring(channel))
        end
    end
    local is_one_apart = inner.step == size and touched[0] and touched[distinct - 1]
    if first.channels == 1 and distinct > 1 and is_one_apart then
        local pixels = shape.size(lists.map(first.model.terms, model.count))
        local text = "each thread writes %d elements side by side, but the next thread starts only 1 "
            .. "further on. Multiply the index by %d, and then add the channel."
        local cause = { id = "channel-stride", text = text:format(distinct, distinct) }
        return pixels * distinct == a.size and cause or nil
    elseif first.channels > 1 and unwritten == #missing * a.size // first.channels then
        local text = "no thread writes channel %s of any pixel."
        return { id = "missing-channel", text = text:format(format.list(missing, "or")) }
    end
end

return storage
