-- The cause of a wrong value in a float that overflows or underflows. Doubles cure that as they cure
-- rounding, but it is another mistake, and no tolerance allows for it.
local dtype = require "gridsh.util.dtype"
local formula = require "gridsh.explain.formula"
local ideal = require "gridsh.explain.ideal"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local non_finite = require "gridsh.explain.non_finite"

local float_range = {}

local MOST_SITES_TRIED = 8
local LEAST_NORMAL = { f16 = 2.0 ^ -14, bf16 = 2.0 ^ -126, f32 = 2.0 ^ -126, f64 = 2.0 ^ -1022 }
local BASES = { exp = math.exp(1), expf = math.exp(1), ex2 = 2, exp2 = 2, exp2f = 2 }

local function rounded(element_type, value)
    return (native.decode(element_type, (native.encode(element_type, value))))
end

local function is_finite(value)
    return value ~= nil and non_finite.rank(value) == 0
end

---@return "large"|"small"|nil
local function side_left(element_type, value)
    if not is_finite(value) or value == 0 then
        return nil
    end
    return math.abs(value) < LEAST_NORMAL[element_type] and "small"
        or not is_finite(rounded(element_type, value)) and "large"
        or nil
end

---The operations that leave their type's range, whether or not those before them were rounded.
---@return {side: string, [integer]: gridsh.Node}[] groups by site and side
local function escapes(told, wide)
    local groups, group_of = {}, {}
    for _, node in ipairs(told.nodes) do
        local side = node.op and dtype.is_float(node.dtype) and side_left(node.dtype, wide[node])
        local own = side and ideal.evaluate({ node }, { is_wide = true })[node]
        if side and own ~= node.value and side_left(node.dtype, own) == side then
            local key = side .. node.site.number
            if not group_of[key] then
                group_of[key] = { side = side }
                table.insert(groups, group_of[key])
            end
            table.insert(group_of[key], node)
        end
    end
    return groups
end

---Whether the element is wrong even if every operation but these is done in doubles.
local function spoils(wrong, groups, wide)
    local values = {}
    for _, group in ipairs(groups) do
        for _, node in ipairs(group) do
            values[node] = node.value == 0 and 0.0 or rounded(node.dtype, wide[node])
        end
    end
    return groups[1] ~= nil
        and not wrong:is_right((wrong:value_with { is_wide = true, values = values }))
end

---@param wrong gridsh.WrongElement one that is right in doubles
---@param wide table<gridsh.Node, number?> its nodes' values in doubles
---@return boolean
function float_range.is_to_blame(wrong, wide)
    return spoils(wrong, escapes(wrong.told, wide), wide)
end

local function exponentials(told)
    return lists.filter(told.nodes, function(node)
        return BASES[node.op] ~= nil and node[1].value ~= nil
    end)
end

local function is_mended_by_maximum(wrong)
    local powers, top, shifted = exponentials(wrong.told), -math.huge, {}
    for _, node in ipairs(powers) do
        top = math.max(top, node[1].value)
    end
    for _, node in ipairs(powers) do
        shifted[node] = rounded(node.dtype, BASES[node.op] ^ (node[1].value - top))
    end
    local value, values = wrong:value_with { values = shifted }
    return powers[2] ~= nil
        and wrong:is_right(value)
        and not lists.any(wrong.told.nodes, function(node)
            return dtype.is_float(node.dtype) and side_left(node.dtype, values[node]) == "large"
        end)
end

local function account_for(wrong, node, side, key, ending)
    return wrong:account(
        "float-range",
        side .. key,
        node.line,
        "%s%s is too %s for a %s, and becomes %s. " .. ending,
        formula.with_numbers(node),
        node.line and " on line " .. node.line or "",
        side,
        formula.C_TYPES[node.dtype],
        formula.number(node.value)
    )
end

local SUBTRACT = "Subtract the true maximum of the arguments before each exponential, which gives "
    .. "{expected} for {name}."

---An exponential can be beyond a double too, and then only the cure shows that it is to blame.
local function beyond_doubles(wrong)
    local powers = lists.filter(exponentials(wrong.told), function(node)
        return is_finite(node[1].value)
    end)
    local large = lists.find(powers, function(node)
        return node.value == math.huge
    end)
    local node = large
        or lists.all(powers, function(each)
                return each.value == 0
            end)
            and powers[1]
    return node
            and is_mended_by_maximum(wrong)
            and account_for(wrong, node, large and "large" or "small", " shifted", SUBTRACT)
        or nil
end

---@param wrong gridsh.WrongElement
---@return gridsh.Account[]
function float_range.accounts(wrong)
    local value, wide = wrong:value_with { is_wide = true }
    if not wrong:is_right(value) then
        return { not is_finite(value) and beyond_doubles(wrong) or nil }
    end
    local groups = escapes(wrong.told, wide)
    local group = lists.find(
        lists.slice(groups, 1, math.min(#groups, MOST_SITES_TRIED)),
        function(each)
            return spoils(wrong, { each }, wide)
        end
    )
    if not group then
        return {}
    end
    local node, accounts = group[1], {}
    if is_mended_by_maximum(wrong) then
        accounts[1] = account_for(wrong, node, group.side, " shifted", SUBTRACT)
    end
    local fact = "In doubles, which have a wider range, the same steps give {expected} for {name}."
    table.insert(accounts, account_for(wrong, node, group.side, "", fact))
    return accounts
end

return float_range
