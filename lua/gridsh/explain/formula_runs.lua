-- Which terms of a long sum to show. Dots stand only for terms that carry on in the step of the two
-- before them, since a gap that they hid could be the very mistake that the reader is looking for.
local lists = require "gridsh.util.lists"
local terms = require "gridsh.explain.terms"

local formula_runs = {}

local ENOUGH_SHOWN, MOST_LEFT_OVER, SHORTEST_RUN, MOST_DEPTH = 6, 3, 5, 5

---The maximum in a softmax is part of every term, and says nothing of how they move.
local function is_common_part(node)
    local family = terms.family(node)
    return node.op and node.uses > 2 * SHORTEST_RUN
        or (family == "max" or family == "min")
            and lists.any(node, function(input)
                return terms.family(input.core) == family
            end)
end

local function add_parts(pattern, node, depth)
    local place = node.kind == "input" and node.place
    if place and place.index then
        pattern.form = pattern.form .. " " .. place.store.name
        table.insert(pattern, place.index)
    elseif node.has_data and depth < MOST_DEPTH and not (depth > 0 and is_common_part(node)) then
        -- A product may be fused in one term and not in the next.
        pattern.form = pattern.form .. (node.op ~= "mul" and node.op or "")
        for _, input in ipairs(node) do
            add_parts(pattern, input.core, depth + 1)
        end
    end
end

---@return {form: string, [integer]: number} pattern the indices that the term reads, or else its value
local function pattern_of(term)
    local pattern = { form = term.is_negative and "-" or "+" }
    add_parts(pattern, term.node, 0)
    if term.factor then
        add_parts(pattern, term.factor, 1)
    end
    pattern[1] = pattern[1] or terms.value(term) or 0 / 0
    return pattern
end

local function carries_on(first, second, third)
    if first.form ~= second.form or second.form ~= third.form then
        return false
    end
    for i = 1, #first do
        local is_still = first[i] == second[i] and second[i] == third[i] -- as infinities can be
        if not is_still and second[i] - first[i] ~= third[i] - second[i] then
            return false
        end
    end
    return true
end

local function end_of_run(list, start)
    local last = start + 1
    local before, latest = pattern_of(list[start]), pattern_of(list[last])
    while list[last + 1] do
        local following = pattern_of(list[last + 1])
        if not carries_on(before, latest, following) then
            break
        end
        before, latest, last = latest, following, last + 1
    end
    return last
end

---@param list gridsh.Term[] in the order of their elements
---@return (gridsh.Term|string)[] shown with text in place of the terms that are left out
function formula_runs.fold(list)
    local shown, count, at = {}, 0, 1
    while count < ENOUGH_SHOWN and list[at + 1] do
        local last = end_of_run(list, at)
        if last - at + 1 >= SHORTEST_RUN then
            lists.append(shown, { list[at], list[at + 1], "...", list[last] })
            count, at = count + 3, last + 1
        else
            table.insert(shown, list[at])
            count, at = count + 1, at + 1
        end
    end
    if #list - at < MOST_LEFT_OVER then
        return lists.append(shown, lists.slice(list, at, #list))
    end
    return lists.append(shown, { ("<%d more terms>"):format(#list - at), list[#list] })
end

return formula_runs
