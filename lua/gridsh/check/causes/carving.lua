-- Causes in dynamic shared memory that the kernel carves into several arrays.
local format = require "gridsh.util.format"

local carving = {}

local count = format.count

local function length_of(site)
    return site.trace.offsets[2] + site.trace.size - site.trace.offsets[1]
end

---A later array whose place was worked out in bytes, and then added to a pointer to its elements.
---@param site gridsh.Site
---@return gridsh.Cause?
function carving.offset_in_bytes(site)
    local start, size = site.trace.offsets[1], site.trace.size
    local meant = start // size
    if
        size == 1
        or start <= 0
        or start % size ~= 0
        or meant + length_of(site) ~= site.target.bytes
    then
        return nil
    end
    local text = "the part of {name} that is used here starts at byte %s, but the launch's %s bytes "
        .. "leave room for it at byte %s. Pointer arithmetic counts elements: leave the element's "
        .. "size out of the offset, or add it to a `char *`."
    return site:cause("carved-shared", text, count(start), count(site.target.bytes), count(meant))
end

---A later array whose place was worked out in elements, and then added to a `char *`.
---@param writes gridsh.Site[] all those of the memory
---@return gridsh.Cause?
function carving.overlap(writes)
    for _, first in ipairs(writes) do
        local size, length = first.trace.size, length_of(first)
        for _, second in ipairs(first.trace.offsets[1] == 0 and size > 1 and writes or {}) do
            local start = second.trace.offsets[1]
            if start * size == length and length + length_of(second) <= first.target.bytes then
                local text = "the first array in {name} has %s elements, which take %s bytes, but the "
                    .. "next starts at byte %s, so they overlap. Multiply the offset by the size of "
                    .. "the element."
                return first:cause("carved-shared", text, count(start), count(length), count(start))
            end
        end
    end
end

return carving
