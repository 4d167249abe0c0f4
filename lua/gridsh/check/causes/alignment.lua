-- Causes of misaligned accesses: the start of the memory, an offset into it, or the step of an index.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"

local alignment = {}

local count, counted = format.count, format.counted

---A pointer or a variable that is misaligned before any index is added.
---@param subject gridsh.Target
---@param record gridsh.RuntimeRecord
---@return gridsh.Cause?
function alignment.of_start(subject, record)
    local needed, start = record.alignment, subject.start or 0
    if start % needed ~= 0 and (record.offset - start) % needed == 0 then
        local text = "%s was passed as a pointer %s into its array, which is no multiple of %d. "
            .. "Start at a multiple of %d elements, or use narrower accesses."
        local elements = needed // subject.element_bytes
        return finding.cause(
            "offset-pointer",
            text,
            subject.name,
            counted(start, "byte"),
            needed,
            elements
        )
    elseif not subject.array and record.offset % needed == 0 then
        local text = "%s is aligned only for its own type, but is cast to a type that needs a "
            .. "multiple of %d bytes. Declare it with __align__(%d)."
        return finding.cause("misaligned-cast", text, subject.name, needed, needed)
    end
end

---A surface's rows are aligned, so only its x can be at fault.
---@param kernel gridsh.Kernel
---@param subject gridsh.Target
---@param record gridsh.RuntimeRecord
---@return gridsh.Cause?
function alignment.of_surface(kernel, subject, record)
    local line = record.line and finding.source_line(kernel, record.line) or ""
    local call = line:match("surf%w+read") or line:match("surf%w+write")
    local is_pointer = subject.param and kernel.params[subject.param].type:find("%*")
    if call and subject.array and not is_pointer then
        local text = "the x of %s counts bytes, and not elements. Multiply the column by the size "
            .. "of the value, which is %d here, as in x * sizeof(value)."
        return finding.cause("surface-bytes", text, call, record.alignment)
    end
end

local function ragged_rows(site, pitch, needed)
    local cure = site.is_inferred and "Pad each row to a multiple of that,"
        or "Pad them with {pitched = true} and step by the pitch,"
    local text = "rows of {name} are %s bytes apart, which is no multiple of %d, so not every row "
        .. "starts aligned. %s or use narrower accesses."
    return site:cause("ragged-rows", text, count(pitch), needed, cure)
end

local function short_step(site, term, needed)
    local text = "{formula}, so the address moves by %s with %s, but an access of this width has to "
        .. "start at a multiple of %d. "
    local unit = site.target.element_bytes
    local cure = "Pad that step to a multiple of it, or use narrower accesses."
    if math.abs(term.step) == unit then
        cure = ("Cast the pointer first and index the result, or multiply the index by %d."):format(
            needed // unit
        )
    end
    local step = counted(math.abs(term.step), "byte")
    return site:cause("misaligned-cast", text .. cure, step, term.name, needed)
end

local function odd_offset(site, offset, needed)
    if site.target.is_dynamic then
        local text = "the part of {name} that is used here starts at byte %s, but its type has to be "
            .. "aligned to %d bytes. Put the widest type first, or round the offset up to %s and "
            .. "give the launch that much more."
        local rounded = integers.divide_up(offset, needed) * needed
        return site:cause("carved-shared", text, count(offset), needed, count(rounded))
    end
    local text = "{formula}. The offset of %s is no multiple of %d, so the cast pointer is not "
        .. "aligned for its type. Use narrower accesses here, or an offset that is such a multiple."
    return site:cause("misaligned-cast", text, counted(offset, "byte"), needed)
end

---@param site gridsh.Site
---@param record gridsh.RuntimeRecord
---@return gridsh.Cause?
function alignment.of_index(site, record)
    local needed, rows = record.alignment, site.axes[2]
    local lowest, highest = table.unpack(site.trace.offsets)
    if site.trace.alignment ~= needed or record.offset < lowest or record.offset > highest then
        return nil
    end
    local uneven = lists.find(site.model and site.model.terms or {}, function(term)
        return term.step % needed ~= 0
    end)
    local is_aligned_in_row = rows and record.offset % rows.step % needed == 0
    if is_aligned_in_row and rows.step % needed ~= 0 and not (uneven and uneven.step < needed) then
        return ragged_rows(site, rows.step, needed)
    elseif uneven then
        return short_step(site, uneven, needed)
    elseif site.model and site.model.base % needed ~= 0 then
        return odd_offset(site, site.model.base, needed)
    elseif site.target.is_dynamic and lowest % needed ~= 0 and (highest - lowest) % needed == 0 then
        return odd_offset(site, lowest, needed)
    end
end

return alignment
