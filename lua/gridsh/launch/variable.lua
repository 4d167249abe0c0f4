-- A __device__ or __constant__ variable, read and set from Lua.
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local library = require "gridsh.library"
local lists = require "gridsh.lists"
local native = require "gridsh.native"
local packing = require "gridsh.packing"
local suggest = require "gridsh.suggest"
local types = require "gridsh.compile.types"

local variable = {}

---@class gridsh.Variable
---@field name string
---@field holdings gridsh.State
---@field symbol string
local methods = {}
local Variable = {}

local MAX_RANK, MOST_SHOWN_BYTES = 4, 64

-- Those of an array's methods that only look at it.
local LOOKING = "stats sum min max mean hist show save slice reshape astype"

local function holding_of(self, method)
    if getmetatable(self) ~= Variable then
        errors.refuse("%s is a method: write v:%s(...), with a colon", method, method)
    end
    local holding = self.holdings[self.symbol]
    holding.type = holding.type or types.of_variable(holding.unit, holding.declared)
    return holding
end

---The part that the indices pick. A lone value also counts as its own element 0.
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
    local holding = holding_of(self, "get")
    local ctype, offset = part_at(self, holding.type, table.pack(...))
    return packing.unpack(ctype, holding.unit.handle:read(self.symbol, offset, ctype.bytes), 0)
end

---@return table
function methods:totable()
    local value = self:get()
    return type(value) == "table" and value or { value }
end

local function set_to_array(self, holding, ctype, offset, a)
    expect.array(a, self.name)
    if not ctype.is_untyped then
        packing.check_elements(ctype, a, self.name)
    end
    if a.bytes > ctype.bytes then
        errors.refuse(
            "%s has room for %d bytes, and the array has %d",
            self.name,
            ctype.bytes,
            a.bytes
        )
    end
    local _, extents = packing.as_array(ctype)
    if #a.shape > 1 and #a.shape == #extents and a.shape[#extents] ~= extents[#extents] then
        holding.unit.handle:write(self.symbol, offset, packing.pack(ctype, a, self.name, {}))
    else
        local dense = library.is_padded(a) and a:reshape(a.size) or a
        holding.unit.handle:copy(self.symbol, offset, dense, false)
    end
end

---An array or a list that is shorter than the variable sets its start.
---@param ... any indices, from 0, and then the value
function methods:set(...)
    local holding, indices = holding_of(self, "set"), table.pack(...)
    local value = indices[indices.n]
    indices.n = math.max(indices.n - 1, 0)
    local ctype, offset = part_at(self, holding.type, indices)
    if holding.type.is_const then
        errors.refuse("%s is const, so its value may be compiled into the kernels", self.name)
    elseif native.is_array(value) and ctype.kind ~= "pointer" then
        return set_to_array(self, holding, ctype, offset, value)
    end
    local reached = {}
    local bytes = packing.pack(ctype, value, self.name, reached)
    holding.unit.handle:write(self.symbol, offset, bytes)
    if #bytes < holding.type.bytes then
        lists.append(reached, holding.reached)
    end
    holding.reached = reached
end

---The shape and type of a copy. That of a struct is its bytes.
local function as_array(ctype)
    local dtype, extents = packing.as_array(ctype)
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
    local holding = holding_of(self, "copy")
    local a = native.allocate(as_array(holding.type))
    holding.unit.handle:copy(self.symbol, 0, a, true)
    return a
end

---@param value number
function methods:fill(value)
    if value ~= 0 and not packing.as_array(holding_of(self, "fill").type) then
        errors.refuse("%s does not hold plain numbers, so it can be filled only with 0", self.name)
    end
    local a <close> = self:copy()
    a:fill(value)
    set_to_array(self, holding_of(self, "fill"), holding_of(self, "fill").type, 0, a)
end

for name in LOOKING:gmatch("%S+") do
    methods[name] = function(self, ...)
        local a = methods.copy(self)
        return a[name](a, ...)
    end
end

function Variable:__index(key)
    if key == "shape" or key == "dtype" then
        return (select(key == "shape" and 1 or 2, as_array(holding_of(self).type)))
    elseif key == "bytes" then
        return self.holdings[self.symbol].declared.bytes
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
    local holding = holding_of(self)
    local space = holding.declared.is_constant and "__constant__" or "__device__"
    return space .. " " .. declaration_of(holding.type, self.name)
end

function Variable.__tostring(self)
    local ctype, text = holding_of(self).type, variable.declaration(self)
    if ctype.kind == "array" and packing.as_array(ctype) then
        return text .. "\n" .. tostring(self:copy())
    elseif ctype.kind == "pointer" then
        return ("%s = 0x%x"):format(text, self:get())
    elseif ctype.bytes <= MOST_SHOWN_BYTES then
        return text .. " = " .. require("gridsh.shell.pretty").format(self:get())
    end
    return text
end

---@param value any
---@return boolean
function variable.is_variable(value)
    return getmetatable(value) == Variable
end

---@param holdings gridsh.State
---@param unit gridsh.Unit
---@return gridsh.Variable[]
function variable.all(holdings, unit)
    local all = {}
    for _, declared in ipairs(unit.variables) do
        if not declared.name:find("[()]") then -- it is not static in a function
            local fields = { name = declared.name, symbol = declared.symbol, holdings = holdings }
            table.insert(all, setmetatable(fields, Variable))
        end
    end
    return all
end

---The variables by name, in a table where assigning to a name sets the variable.
---@param all gridsh.Variable[]
---@return table<string, gridsh.Variable>
function variable.by_name(all)
    local named, names, short = {}, {}, {}
    for i, each in ipairs(all) do
        local last = each.name:match("[^:]*$")
        named[each.name], names[i] = each, each.name
        short[last] = short[last] == nil and each
    end
    local function find(_, name)
        return named[name] or short[name] or nil
    end
    return setmetatable({}, {
        __index = find,
        __newindex = function(_, name, value)
            if not find(nil, name) then
                local guess = suggest.aside(tostring(name), names)
                errors.refuse(
                    "there is no __device__ or __constant__ variable named %s%s",
                    name,
                    guess
                )
            end
            methods.set(assert(find(nil, name)), value)
        end,
        __pairs = function()
            return next, named
        end,
    })
end

return variable
