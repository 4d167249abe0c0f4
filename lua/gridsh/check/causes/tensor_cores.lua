-- Causes of the faults that come with tensor cores and asynchronous copies.
local finding = require "gridsh.launch.finding"

local tensor_cores = {}

local STRIDE_ALIGNMENT = 16

---@param found gridsh.Finding a misaligned tile
---@return gridsh.Cause
function tensor_cores.of_tile(found)
    local needed = math.min(found.alignment, STRIDE_ALIGNMENT)
    if found.tile_stride % needed ~= 0 then
        local text = "the leading dimension comes to %d bytes, but wmma needs a multiple of %d. "
            .. "Pad the rows of %s to such a multiple."
        return finding.cause("tile-stride", text, found.tile_stride, needed, found.memory.name)
    elseif not found.memory.array and found.offset % found.alignment == 0 then
        local text = "%s is aligned only for its own type. Declare it with __align__(32)."
        return finding.cause("tile-start", text, found.memory.name)
    end
    local text = "wmma needs a tile to start at a multiple of %d bytes. Step through %s by whole "
        .. "tiles, or copy the tile to shared memory first."
    return finding.cause("tile-start", text, found.alignment, found.memory.name)
end

---@param found gridsh.Finding an access to global memory by an instruction for shared memory
---@return gridsh.Cause
function tensor_cores.of_global_pointer(found)
    local text = "this instruction %s only shared memory, and %s is in global memory. "
        .. "__cvta_generic_to_shared() does not move it. %s"
    local reads = found.access == "read"
    local cure = reads and "Copy the data to a __shared__ array first."
        or "Give it a place in a __shared__ array."
    return finding.cause("not-shared", text, reads and "reads" or "writes", found.memory.name, cure)
end

---@param found gridsh.Finding a missing wait
---@return gridsh.Cause
function tensor_cores.of_copy(found)
    local text = "an asynchronous copy has landed only when its thread has committed it and waited "
        .. "for its group, as by __pipeline_commit() and __pipeline_wait_prior(0)."
    if table.concat(found.thread, " ") ~= table.concat(found.other.thread, " ") then
        text = text .. " Other threads need a __syncthreads() after that wait."
    end
    return finding.cause("missing-wait", "%s", text)
end

return tensor_cores
