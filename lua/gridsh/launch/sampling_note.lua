-- Tells the user that a measurement of a kernel with textures is not of the texture units.
local errors = require "gridsh.util.errors"

local sampling_note = {}

local has_heard = {} -- by the name of a kernel

---@param names string of one kernel or several
---@return string
function sampling_note.text(names)
    local text = "gridsh samples textures with ordinary loads and arithmetic, so what it measures "
        .. "of %s is not the work of a GPU's texture units"
    return text:format(names)
end

---Warns once for each kernel that uses textures or surfaces.
---@param kernel gridsh.Kernel
function sampling_note.warn(kernel)
    if kernel.uses_textures and not has_heard[kernel.name] then
        has_heard[kernel.name] = true
        errors.warn("%s", sampling_note.text(kernel.name))
    end
end

return sampling_note
