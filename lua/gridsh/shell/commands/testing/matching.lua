-- Which of a launch's integer arguments are sizes, and how the shape of each array follows from them.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local globals = require "gridsh.shell.globals"
local lists = require "gridsh.util.lists"
local literal = require "gridsh.check.sweep.literal"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local sizes = require "gridsh.check.sizes"
local tables = require "gridsh.util.tables"
local wording = require "gridsh.shell.commands.testing.wording"

local matching = {}

---@class gridsh.TypedSize
---@field name string its first parameter's
---@field value integer as typed
---@field params integer[]
---@field names string[] of those parameters, and of the variables that were passed for them
---@field variables string[]
---@field is_used boolean? whether it varies
---@field is_named boolean? by the option `sizes`
---@field is_doubled boolean? it stands for arguments that may be equal only by chance

---A number times some sizes, or the number of blocks in the grid.
---@class gridsh.SizeProduct
---@field factor integer
---@field is_blocks boolean?
---@field is_of_output boolean?
---@field [integer] gridsh.TypedSize

---@class gridsh.TypedArray
---@field array gridsh.Array
---@field name string its first parameter's
---@field params integer[]
---@field extents gridsh.SizeProduct[]
---@field is_output boolean? the kernel may write it
---@field is_unmatched boolean? it has an extent that no argument explains
---@field is_doubtful boolean? other arguments explain its size too

local MOST_CHANNELS = 4

---@param extent gridsh.SizeProduct
---@param values gridsh.Sizes? by default, as typed
---@return integer
function matching.value(extent, values)
    local value = extent.factor
    for _, size in ipairs(extent) do
        value = value * (values and values[size.name] or size.value)
    end
    return value
end

---@param extent gridsh.SizeProduct
---@param prefix string for each name, such as "s."
---@return string
function matching.spell(extent, prefix)
    local factors = lists.map(extent, function(size)
        local is_plain = prefix == "" or literal.is_name(size.name)
        return is_plain and prefix .. size.name or ("s[%q]"):format(size.name)
    end)
    if extent.factor ~= 1 or not factors[1] then
        table.insert(factors, 1, tostring(extent.factor))
    end
    return table.concat(factors, " * ")
end

---An argument such as `n - 1` follows another, and is no size of its own.
local function is_derived(text, all_texts)
    return not literal.is_name(text)
        and lists.any(wording.names(text), function(name)
            return type(globals.get(name)) == "number" and lists.contains(all_texts, name)
        end)
end

---Arguments of equal value make one size.
---@return gridsh.TypedSize[]
local function read_integers(plan, texts)
    local found, by_value = {}, {}
    for _, argument in ipairs(sizes.arguments(plan)) do
        local name, text = plan.kernel.params[argument.param].name, texts[argument.param]
        local size = by_value[argument.value]
        if argument.value > 0 and not (text and is_derived(text, texts)) then
            if not size then
                size =
                    { name = name, value = argument.value, params = {}, names = {}, variables = {} }
                table.insert(found, size)
            end
            local is_variable = literal.is_name(text)
            size.is_doubled = size.is_doubled
                or size.params[1] ~= nil and not (is_variable and text == texts[size.params[1]])
            table.insert(size.params, argument.param)
            lists.append(size.names, { name, is_variable and text or nil })
            lists.append(size.variables, { is_variable and text or nil })
            by_value[argument.value] = argument.value > 1 and size or nil
        end
    end
    return found
end

---The products of one, two or three of the integers, in that order, that make `total`.
local function products_of(total, integers, factor)
    local fits, level = {}, { { factor = factor, from = 1 } }
    for _ = 1, 3 do
        local longer = {}
        for _, product in ipairs(level) do
            for i = product.from, #integers do
                local extent = tables.merged(product, { [#product + 1] = integers[i], from = i })
                local value = integers[i].value <= total // matching.value(product)
                    and matching.value(extent)
                table.insert(value == total and fits or value and longer or {}, extent)
            end
        end
        level = longer
    end
    return fits
end

---A shape whose extents are all arguments, but for ones and an image's channels.
local function match_extents(a, integers)
    local extents, is_whole = {}, true
    for axis, extent in ipairs(a.shape) do
        local size = lists.find(integers, function(each)
            return each.value == extent
        end)
        local is_channels = axis > 1 and axis == #a.shape and extent <= MOST_CHANNELS
        extents[axis] = { size, factor = size and 1 or extent }
        is_whole = is_whole and (size ~= nil or extent == 1 or is_channels)
    end
    return extents, is_whole
end

local function match_array(typed, plan, integers)
    local a = typed.array
    local extents, is_whole = match_extents(a, integers)
    typed.extents = extents
    local fits = products_of(a.size, integers, 1)
    local components = sizes.components(plan, { param = typed.params[1] } --[[@as any]])
    if is_whole then
        typed.is_doubtful = #a.shape == 1 and fits[2] and fits[2][1] ~= fits[2][2]
        return
    elseif a.size == geometry.volume(plan.geometry.grid) and not fits[1] then
        typed.extents = { { factor = 1, is_blocks = true } }
        return
    end
    for factor = 2, MOST_CHANNELS do
        fits = fits[1] and fits or products_of(a.size, integers, factor)
    end
    typed.extents = fits[1] and { fits[1] } or typed.extents
    typed.is_unmatched = not fits[1]
    typed.is_doubtful = fits[2] or fits[1] and fits[1].factor ~= 1 and fits[1].factor ~= components
end

local function read_arrays(plan)
    local found, by_array = {}, {}
    for number, param in ipairs(plan.kernel.params) do
        local a = native.pointee(plan.arguments[number])
        if a and not by_array[a] then
            by_array[a] = { array = a, name = param.name, params = {} }
            table.insert(found, by_array[a])
        end
        if a then
            table.insert(by_array[a].params, number)
            by_array[a].is_output = by_array[a].is_output or param.writable
        end
    end
    return found
end

---@param plan gridsh.Plan
---@param texts string[] of its arguments; none for a program's launch
---@return gridsh.TypedSize[] integers
---@return gridsh.TypedArray[]
function matching.read(plan, texts)
    local integers, arrays = read_integers(plan, texts), read_arrays(plan)
    local telling = lists.filter(integers, function(size)
        return size.value > 1
    end)
    for _, typed in ipairs(arrays) do
        match_array(typed, plan, telling)
        for _, extent in ipairs(typed.extents) do
            for _, size in ipairs(extent) do
                size.is_used = true
            end
        end
    end
    return integers, arrays
end

---@param typed gridsh.TypedArray
---@return gridsh.SizeProduct product of its extents
function matching.size_of(typed)
    local product = { factor = 1 }
    for _, extent in ipairs(typed.extents) do
        lists.append(product, extent)
        product.factor = product.factor * extent.factor
    end
    return product
end

---@param arrays gridsh.TypedArray[]
---@return string text such as "`out` is 40 x 50 and `in` is 2000"
function matching.describe(arrays)
    return format.list(lists.map(arrays, function(typed)
        return ("`%s` is %s"):format(typed.name, shape.format(typed.array.shape))
    end))
end

return matching
