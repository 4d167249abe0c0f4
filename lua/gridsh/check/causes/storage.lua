-- Causes in the memory itself: its size, its alignment, and how it starts out.
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local model = require "gridsh.check.model"
local target = require "gridsh.check.target"

local storage = {}

local count = format.count

---@param plan gridsh.Plan
---@param subject gridsh.Target
---@param raws gridsh.RawFinding[] every access outside it
---@return gridsh.Cause?
function storage.dynamic_shared(plan, subject, raws)
    local MOST_PARTS = 3 -- arrays cut from it, of which the launch counts one
    local needed, size, given, is_written = 0, 1, subject.bytes, false
    for _, raw in ipairs(raws) do
        needed, size = math.max(needed, raw.offsets[2] + raw.size), raw.size
        is_written = is_written or raw.has_writes == true
        if raw.offsets[1] < 0 then
            return nil
        end
    end
    local cause
    if given == 0 then
        local text =
            "%s is `extern __shared__`, and the launch gives it no size. The kernel uses %s bytes."
        cause = { id = "shared-size", text = text:format(subject.name, count(needed)) }
    elseif given * size >= needed and given * size < 2 * needed and size > 1 then
        local text = "the launch gives %s as the size of %s, but that counts bytes, and %s elements "
            .. "take %s. Multiply by sizeof the element."
        needed = given * size
        text = text:format(count(given), subject.name, count(given), count(needed))
        cause = { id = "bytes-for-elements", text = text }
    elseif is_written and needed <= MOST_PARTS * given then
        local text = "the launch gives %s %s bytes, and the kernel uses %s. "
            .. "Unless its index is wrong, give it that many."
        cause =
            { id = "shared-size", text = text:format(subject.name, count(given), count(needed)) }
    else
        return nil
    end
    local launch = plan.geometry
    cause.launch = geometry.new(
        { table.unpack(launch.grid) },
        { table.unpack(launch.block) },
        needed
    )
    return cause
end

---Shared memory indexed as global memory is, so that each block starts further on.
---@param site gridsh.Site
---@return gridsh.Cause?
function storage.indexed_by_block(site)
    local fitted = site.target.space == "shared" and site.model
    for axis = 1, fitted and 3 or 0 do
        if (site.model.slopes[model.BLOCK + axis] or 0) ~= 0 then
            local text = "%s, but each block has its own %s, which starts at 0. Leave blockIdx.%s "
                .. "out of this index."
            text = text:format(site:formula(), site.target.name, geometry.AXES[axis])
            return { id = "global-index", text = text }
        end
    end
end

---A shared tile with an element for each thread of a smaller block.
---@param site gridsh.Site
---@return gridsh.Cause?
function storage.small_tile(site)
    local threads, elements = 1, site.target.bytes // site.trace.size
    local fitted = site.target.space == "shared" and site.model
    for _, driver in ipairs(fitted and fitted.drivers or {}) do
        if driver.role == "loop" or not model.is_unguarded(driver) then
            return nil
        end
        threads = threads * model.count(driver)
    end
    local is_one_block = threads <= geometry.volume(site.plan.geometry.block)
    if threads <= elements or not is_one_block or not fitted or fitted.base ~= 0 then
        return nil
    end
    local text = "%s. The block has %s, and %s only %s: make their sizes agree."
    return {
        id = "tile-too-small",
        text = text:format(
            site:formula(),
            format.counted(threads, "thread"),
            site.target.name,
            format.counted(elements, "element")
        ),
    }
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
    return {
        id = "offset-pointer",
        text = start_of(subject) .. ", and nothing before it is written.",
    }
end

---@param subject gridsh.Target
---@param raw gridsh.RawFinding
---@return gridsh.Cause?
function storage.wrapped_index(subject, raw)
    local element, size = raw.offset // subject.element_bytes, subject.bytes // subject.element_bytes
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
---@param raw gridsh.RawFinding
---@return gridsh.Cause?
function storage.one_beyond(subject, raw)
    local lowest, highest = table.unpack(raw.offsets)
    if lowest ~= highest or subject.bytes == 0 then
        return nil
    elseif lowest == target.last_offset(subject) + subject.element_bytes then
        local text = "only the element just past the end is touched: an index or a size is off by one. "
            .. "%s end at index %s."
        local elements = lowest // subject.element_bytes
        text = text:format(format.counted(elements, "element"), count(elements - 1))
        return { id = "off-by-one", text = text }
    elseif lowest == -subject.element_bytes then
        return { id = "off-by-one", text = "only element -1 is touched: an index is off by one." }
    end
end

---@param subject gridsh.Target
---@param raw gridsh.RawFinding
---@return gridsh.Cause?
function storage.ragged_rows(subject, raw)
    local a = subject.array
    local is_aligned_in_row = a and raw.offset % a.pitch % raw.alignment == 0
    if not a or not is_aligned_in_row or a.pitch % raw.alignment == 0 then
        return nil
    end
    local text = "rows of %s are %s bytes apart, which is no multiple of %d, so not every row starts "
        .. "aligned. Pad them with {pitched = true}, or use narrower accesses."
    return { id = "ragged-rows", text = text:format(subject.name, count(a.pitch), raw.alignment) }
end

---@param subject gridsh.Target
---@param raw gridsh.RawFinding
---@param is_raced boolean
---@return gridsh.Cause
function storage.starts_unwritten(subject, raw, is_raced)
    local text = "%s was made by gpu.empty, and holds whatever was in that memory, NaN included. "
        .. "Write it before reading it, or make it with gpu.zeros."
    if is_raced then
        text = "the read races with the write to %s, so it may come first."
    elseif subject.space == "shared" then
        text = "shared memory starts with whatever was there. Write every element of %s that is "
            .. "read, and then call __syncthreads()."
    end
    if not is_raced and raw.size > subject.element_bytes then
        text = text
            .. " A copy of a whole struct or vector reads its padding and unused members too."
    end
    return { id = is_raced and "race" or "never-set", text = text:format(subject.name) }
end

---Sites that write the same pixels, a channel each.
---@param writes gridsh.Site[]
---@param unwritten integer elements
---@return gridsh.Cause?
function storage.channels(writes, unwritten)
    local first, touched, distinct = writes[1], {}, 0
    local a, size = first.target.array, first.target.element_bytes
    for _, site in ipairs(writes) do
        local inner = site.model and site.model.drivers[1]
        if not a or not inner or inner.role == "loop" or site.trace.size ~= size then
            return nil
        end
        distinct = distinct + (touched[site.model.base // size] and 0 or 1)
        touched[site.model.base // size] = true
    end

    local inner, missing = first.model.drivers[1], {}
    for channel = 0, first.channels - 1 do
        missing[#missing + 1] = not touched[channel] and tostring(channel) or nil
    end
    local is_one_apart = inner.step == size and touched[0] and touched[distinct - 1]
    if first.channels == 1 and distinct > 1 and is_one_apart then
        local pixels = 1
        for _, driver in ipairs(first.model.drivers) do
            pixels = pixels * model.count(driver)
        end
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
