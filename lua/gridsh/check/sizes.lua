-- What a kernel's signature and arguments say about the sizes of its arrays.
local lists = require "gridsh.util.lists"

local sizes = {}

---@class gridsh.SizeArgument
---@field name string "`n`"
---@field value integer
---@field param integer
---@field measures string? "columns", "rows", "planes", "channels" or "pitch", if its name is usual for one

sizes.AXES = { "columns", "rows", "planes" }

local USUAL_NAMES = {
    columns = lists.of_words "^w$ width cols$ columns$ ^nx$ dim_?x$ size_?x$",
    rows = lists.of_words "^h$ height rows$ ^ny$ dim_?y$ size_?y$",
    planes = lists.of_words "^d$ depth planes$ slices$ ^nz$ dim_?z$ size_?z$",
    pitch = lists.of_words "stride pitch ^ld%a?$",
    channels = lists.of_words "channels$ ^ch$ ^bpp$",
}

local function measure_of(name)
    return lists.find(lists.sorted_keys(USUAL_NAMES), function(measure)
        return lists.any(USUAL_NAMES[measure], function(pattern)
            return name:lower():find(pattern)
        end)
    end)
end

---@param plan gridsh.Plan
---@return gridsh.SizeArgument[] arguments those that are integers
function sizes.arguments(plan)
    local found = {}
    for i, param in ipairs(plan.kernel.params) do
        local value = type(plan.arguments[i]) == "number" and math.tointeger(plan.arguments[i])
        local is_float = param.type:find("float") or param.type:find("double")
        if value and not is_float then
            local argument = { name = ("`%s`"):format(param.name), value = value, param = i }
            argument.measures = measure_of(param.name)
            table.insert(found, argument)
        end
    end
    return found
end

---@param plan gridsh.Plan
---@param subject gridsh.Target
---@return integer components 4 for a `float4 *`, and 1 for a `float *`
function sizes.components(plan, subject)
    local pointer = subject.param and plan.kernel.params[subject.param].type or ""
    return math.tointeger(tonumber(pointer:match("%a([234]) ?%*"))) or 1
end

return sizes
