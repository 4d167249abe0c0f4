-- The rule behind a grid that was given as plain numbers, so that it can follow the sizes.
local edges = require "gridsh.check.sweep.edges"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local matching = require "gridsh.shell.commands.testing.matching"

local grid_rules = {}

---Along one axis there are (quantity + spare) // per blocks. A fixed count has a constant quantity.
---@class gridsh.GridRule
---@field quantity gridsh.SizeProduct
---@field per integer
---@field spare integer
---@field most integer? blocks, however large the quantity
---@field rivals gridsh.GridRule[]? other rules that give the typed count

---@param rule gridsh.GridRule
---@param values gridsh.Sizes?
---@return integer
function grid_rules.blocks(rule, values)
    local count = (matching.value(rule.quantity, values) + rule.spare) // rule.per
    return math.min(count, rule.most or count)
end

---@param rules gridsh.GridRule[] for x, y and z
---@param prefix string "" for C's spelling; "s." for that of a launch function
---@return string
function grid_rules.spell(rules, prefix)
    local texts = lists.map(rules, function(rule)
        local text = matching.spell(rule.quantity, prefix)
        text = rule.spare > 0 and ("(%s + %d)"):format(text, rule.spare) or text
        return rule.per > 1 and ("%s %s %d"):format(text, prefix == "" and "/" or "//", rule.per)
            or text
    end)
    while texts[2] and texts[#texts] == "1" do
        table.remove(texts)
    end
    local joined = table.concat(texts, ", ")
    return texts[2] and (prefix == "" and "dim3(%s)" or "{%s}"):format(joined) or joined
end

---Each size, and then the elements of each array, with and without its channels.
local function quantities_of(sizes, arrays)
    local found, is_listed = {}, {}
    local function add(quantity)
        local key = matching.spell(quantity, "")
        found[#found + 1] = quantity[1] and not is_listed[key] and quantity or nil
        is_listed[key] = true
    end
    for _, typed in ipairs(arrays) do -- a grid usually covers an output
        for _, size in ipairs(typed.is_output and matching.size_of(typed) or {}) do
            add { size, factor = 1, is_of_output = true }
        end
    end
    for _, size in ipairs(sizes) do
        add { size, factor = 1 }
    end
    for _, typed in ipairs(arrays) do
        local elements = matching.size_of(typed)
        add(lists.append({ factor = 1 }, elements))
        add(elements)
    end
    return found
end

---What one block may cover, the likeliest first, each with what is added before dividing.
local function strides_of(plan, axis)
    local block, strides = plan.geometry.block, {}
    local function add(per, spare)
        table.insert(strides, { per = per, spare = spare or per - 1 })
    end
    add(block[axis])
    add(1)
    if plan.kernel.reads.gridDim[axis] then -- it strides by the grid, so any other count is chance
        return strides
    end
    add(block[axis], block[axis])
    for _, factor in ipairs { 2, 4, 8, 16 } do
        add(factor * block[axis])
    end
    for _, per in ipairs(lists.append({ block[1], block[2] }, edges.constants(plan.kernel))) do
        add(per)
    end
    add(block[axis], 0)
    return strides
end

local function is_as_likely(rule, rival)
    local one, other = rule.quantity, rival.quantity
    return rival.per == rule.per
        and #other == #one
        and other[1] ~= one[1]
        and other.is_of_output == one.is_of_output
end

---@return gridsh.GridRule? rule
---@return string? problem
local function rule_of(plan, axis, quantities)
    local count, reads, fitting = plan.geometry.grid[axis], plan.kernel.reads, {}
    for _, stride in ipairs(reads.blockIdx[axis] and strides_of(plan, axis) or {}) do
        for _, quantity in ipairs(quantities) do
            local rule = { quantity = quantity, per = stride.per, spare = stride.spare }
            fitting[#fitting + 1] = grid_rules.blocks(rule) == count and rule or nil
        end
    end
    local first, second = fitting[1], fitting[2]
    local name = ("grid.%s, which is %d,"):format(geometry.AXES[axis], count)
    if not first then
        local is_free = count == 1 or reads.gridDim[axis] or not reads.blockIdx[axis]
        return { quantity = { factor = count }, per = 1, spare = 0 },
            not is_free and ("%s follows from the sizes by no plain rule"):format(name) or nil
    end
    first.rivals = lists.slice(fitting, 2, #fitting)
    if second and is_as_likely(first, second) then
        local one, other = matching.spell(first.quantity, ""), matching.spell(second.quantity, "")
        return first, ("%s may cover either %s or %s"):format(name, one, other)
    end
    return first
end

---@param plan gridsh.Plan
---@param sizes gridsh.TypedSize[]
---@param arrays gridsh.TypedArray[]
---@return gridsh.GridRule[] rules for x, y and z
---@return string? problem if they are not plain
function grid_rules.infer(plan, sizes, arrays)
    local quantities, rules, first_problem = quantities_of(sizes, arrays), {}, nil
    for axis = 1, 3 do
        local problem
        rules[axis], problem = rule_of(plan, axis, quantities)
        first_problem = first_problem or problem
    end
    return rules, first_problem
end

return grid_rules
