-- A __device__ or __constant__ variable, read and set from Lua.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local past = require "gridsh.launch.past"
local symbols = require "gridsh.compile.symbols"

local variable = {}

---@class gridsh.Variable
---@field name string
---@field storages gridsh.State
---@field symbol string
local methods = {}
local Variable = symbols.Variable

local MAX_RANK, MOST_SHOWN_BYTES = 4, 64

-- The array methods that change nothing, and so can work on a copy of the variable.
local READ_ONLY_METHODS = "stats sum min max mean hist show save slice reshape astype"

-- This file is loaded at start-up, and most sessions never touch a variable.
local function packing()
    return require "gridsh.compile.packing"
end

local function storage_of(self, method)
    expect.colon(getmetatable(self) == Variable, "v", method)
    local debug_types, storage = require "gridsh.compile.debug_types", self.storages[self.symbol]
    storage.type = storage.type or debug_types.of_variable(storage.unit, storage.declared)
    return storage
end

---The type and the offset of the part that the indices pick.
---A lone value also counts as its own element 0.
local function part_at(self, ctype, indices)
    local offset = 0
    for i = 1, indices.n do
        if ctype.kind == "array" then
            local what = ("%s: index %d"):format(self.name, i)
            offset = offset
                + expect.integer(indices[i], what, 0, ctype.count - 1) * ctype.item.bytes
            ctype = ctype.item
        elseif i > 1 or indices[i] ~= 0 then
            errors.refuse("%s takes %d indices at most, and got %d", self.name, i - 1, indices.n)
        end
    end
    return ctype, offset
end

---@param ... integer indices, from 0
---@return any value a number, or tables for an array or a struct
function methods:get(...)
    local storage = storage_of(self, "get")
    local ctype, offset = part_at(self, storage.type, table.pack(...))
    return packing().unpack(ctype, storage.unit.handle:read(self.symbol, offset, ctype.bytes), 0)
end

---@return table
function methods:totable()
    local value = self:get()
    return type(value) == "table" and value or { value }
end

local function set_to_array(self, storage, ctype, offset, a)
    expect.array(a, self.name)
    if not ctype.is_untyped then
        packing().check_elements(ctype, a, self.name)
    end
    if a.bytes > ctype.bytes then
        errors.refuse(
            "%s has room for %d bytes, and the array has %d",
            self.name,
            ctype.bytes,
            a.bytes
        )
    end
    local _, extents = packing().as_array(ctype)
    if #a.shape > 1 and #a.shape == #extents and a.shape[#extents] ~= extents[#extents] then
        storage.unit.handle:write(self.symbol, offset, packing().pack(ctype, a, self.name, {}))
    else
        local dense = library.is_padded(a) and a:reshape(a.size) or a
        storage.unit.handle:copy(self.symbol, offset, dense, false)
    end
end

---An array or a list that is shorter than the variable sets its start.
---@param ... any indices, from 0, and then the value
function methods:set(...)
    local storage, indices = storage_of(self, "set"), table.pack(...)
    local value = indices[indices.n]
    past.variable_changes = past.variable_changes + 1
    indices.n = math.max(indices.n - 1, 0)
    local ctype, offset = part_at(self, storage.type, indices)
    if storage.type.is_const then
        errors.refuse("%s is const, so its value may be compiled into the kernels", self.name)
    elseif native.is_array(value) and ctype.kind ~= "pointer" then
        return set_to_array(self, storage, ctype, offset, value)
    end
    local reached = {}
    local bytes = packing().pack(ctype, value, self.name, reached)
    storage.unit.handle:write(self.symbol, offset, bytes)
    if #bytes < storage.type.bytes then
        lists.append(reached, storage.reached)
    end
    storage.reached = reached
end

---The shape and element type of a copy of the variable. A struct is copied as its bytes.
local function as_array(ctype)
    local dtype, extents = packing().as_array(ctype)
    if not dtype then
        return { ctype.bytes }, "u8"
    end
    while #extents > MAX_RANK do
        extents[1] = table.remove(extents, 1) * extents[1]
    end
    return extents[1] and extents or { 1 }, dtype
end

---@return gridsh.Array
function methods:copy()
    local storage = storage_of(self, "copy")
    local a = native.allocate(as_array(storage.type))
    storage.unit.handle:copy(self.symbol, 0, a, true)
    return a
end

---@param value number
function methods:fill(value)
    local storage = storage_of(self, "fill")
    if value ~= 0 and not packing().as_array(storage.type) then
        errors.refuse("%s does not hold plain numbers, so it can be filled only with 0", self.name)
    end
    local a <close> = self:copy()
    a:fill(value)
    set_to_array(self, storage, storage.type, 0, a)
end

for name in READ_ONLY_METHODS:gmatch("%S+") do
    methods[name] = function(self, ...)
        local a = methods.copy(self)
        return a[name](a, ...)
    end
end

function Variable:__index(key)
    if key == "shape" or key == "dtype" then
        return (select(key == "shape" and 1 or 2, as_array(storage_of(self).type)))
    elseif key == "bytes" then
        return self.storages[self.symbol].declared.bytes
    elseif type(key) ~= "string" then
        errors.refuse("variables are not indexed with [ ]; write %s:get(i)", self.name)
    end
    return methods[key]
end

function Variable:__newindex()
    errors.refuse(
        "a variable is set with :set, as in %s:set(value) or %s:set(i, value)",
        self.name,
        self.name
    )
end

local function declaration_of(ctype, name)
    if ctype.kind == "array" then
        return declaration_of(ctype.item, ("%s[%d]"):format(name, ctype.count))
    elseif ctype.kind == "pointer" then
        return declaration_of(ctype.target(), "*" .. name)
    end
    return ("%s %s"):format(ctype.name or "void", name)
end

---@param self gridsh.Variable
---@return string such as "__constant__ float mask[9]"
function variable.declaration(self)
    local storage = storage_of(self)
    local space = storage.declared.is_constant and "__constant__" or "__device__"
    return space .. " " .. declaration_of(storage.type, self.name)
end

function Variable.__tostring(self)
    local ctype, text = storage_of(self).type, variable.declaration(self)
    if ctype.kind == "array" and packing().as_array(ctype) then
        return text .. "\n" .. tostring(self:copy())
    elseif ctype.kind == "pointer" then
        return ("%s = 0x%x"):format(text, self:get())
    elseif ctype.bytes <= MOST_SHOWN_BYTES then
        return text .. " = " .. require("gridsh.util.pretty").format(self:get())
    end
    return text
end

return variable
