-- Operands and scalars whose declared type is not the one that a call of a library takes them for.
-- The calls that end in Ex take a `void *`, so the compiler lets any type through.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local library_sizes = require "gridsh.program.library_sizes"
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"

local library_types = {}

local FLOATS = { float = "f32", double = "f64", __half = "f16", __nv_bfloat16 = "bf16" }
local IS_DWARF_INTEGER = { [5] = true, [7] = true }

---An integer may hold the bits of a float on purpose, but then not a number that is this small.
local LEAST_BITS = { f16 = 1 << 10, f32 = 1 << 23, f64 = 1 << 52 }

local function is_wrong_integer(variable, element_type, bits)
    if not IS_DWARF_INTEGER[variable.encoding] then
        return false
    end
    return variable.bytes < dtype.size[element_type]
        or bits > 0 and bits < (LEAST_BITS[element_type] or 0)
end

---@param asked gridsh.LibraryCall
---@param role string
---@param address integer on the host
---@param element_type string
---@param bits integer that the call reads there
---@return table? fields of the fault
function library_types.of_scalar(asked, role, address, element_type, bits)
    local variable = sites.variable(asked.run, asked.call, address)
    if not variable or variable.is_pointer then
        return nil
    end
    local declared = FLOATS[variable.type_name]
    if declared and declared ~= element_type or is_wrong_integer(variable, element_type, bits) then
        local headline = "reads %s as %s, but `%s` has the type `%s`"
        return {
            kind = "wrong-size",
            headline = headline:format(role, element_type, variable.name, variable.type_name),
            cure = "give alpha and beta the type that the call computes in.",
        }
    end
end

---Whether the operand, in the declared type, ends within a column of its buffer's end.
local function is_sized_for(x, declared)
    local _, after = library_sizes.reach(x, { dtype = declared })
    local spare = x.buffer.bytes - after
    return spare >= 0 and spare < math.max(x.leading, 1) * dtype.size[declared]
end

---Memory is often lent to another type, so the declaration alone proves nothing. The buffer must be
---of the size for its declared floats, and nothing may have used it as the call's type, or filled only
---a part of it. Integers and structs are taken to be plain storage.
---@param x gridsh.LibraryOperand that has been found
---@return table? fields of the fault
function library_types.of_operand(x)
    local buffer = x.buffer
    local declared = FLOATS[buffer.type_name]
    local is_lent = x.dtype:find("^u") or buffer.last_fill or (buffer.used_as or {})[x.dtype]
    if not declared or declared == x.dtype or is_lent or not is_sized_for(x, declared) then
        return nil
    end
    local name = buffers.name(buffer)
    local cure = "the call does not convert. Keep the elements as %s, or make a call that takes %s."
    local text = "%s was allocated at %s with %s."
    local place = sites.with_callers(buffer.site)
    return {
        kind = "wrong-size",
        buffer = name,
        headline = ("takes the elements of %s for %s, but %s points to `%s`"):format(
            x.role,
            x.dtype,
            name,
            buffer.type_name
        ),
        reasons = { mistakes.reason(buffer.site, text, name, place, buffers.size(buffer)) },
        cure = cure:format(x.dtype, declared),
    }
end

return library_types
