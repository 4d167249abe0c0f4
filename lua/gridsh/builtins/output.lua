-- The array that a built-in writes: the caller's, checked, or a new one.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local library = require "gridsh.array.library"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local written = require "gridsh.array.written"

---@param owner string
---@param out any nil to allocate one
---@param extents integer[]
---@param element_type string
---@param like gridsh.Array? a new array is padded if this one is
---@return gridsh.Array
return function(owner, out, extents, element_type, like)
    if out == nil then
        return native.allocate(extents, element_type, like and library.is_padded(like))
    end
    expect.array(out, owner .. ": out")
    if not shape.equal(out.shape, extents) or out.dtype ~= element_type then
        errors.refuse(
            "%s: out must be %s %s, not %s",
            owner,
            shape.format(extents),
            element_type,
            shape.describe(out)
        )
    end
    written.complete(out)
    return out
end
