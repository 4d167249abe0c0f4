-- The terms of a sum as a series: one expression, whose elements move by fixed steps from each term
-- to the next. That tells what the terms before, between and after them would be.
local ideal = require "gridsh.explain.ideal"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local memory = require "gridsh.explain.memory"
local native = require "gridsh.native"
local story = require "gridsh.explain.story"
local terms = require "gridsh.explain.terms"

local series = {}

---@class gridsh.SeriesTerm: gridsh.Term
---@field nodes gridsh.Node[] of its own, each after its inputs
---@field leaves gridsh.Node[] the elements that it reads
---@field at integer[] their flat indices

---@class gridsh.Series
---@field terms gridsh.SeriesTerm[] those of the commonest form, in the order of their elements
---@field step integer[]? for each leaf, if there are two different terms
---@field row_length integer? if the terms are the rows of a window, each of so many
---@field row_step integer[]?
---@field contents table<gridsh.Array, gridsh.Array>
local Series = {}
Series.__index = Series

local MOST_NODES_IN_A_TERM = 64

---What several terms share, such as the maximum in a softmax, is a constant of the series.
local function describe(term, is_shared)
    local visited = 0
    term.nodes = story.in_order({ term.node, term.factor }, function(node, i)
        visited = visited + 1
        local is_open = visited < 4 * MOST_NODES_IN_A_TERM
            and not (is_shared[node] and node.op and node.has_data)
        return is_open and node[i] or nil
    end)
    term.leaves, term.at = {}, {}
    local form = { term.is_negative and "-" or "+" }
    for _, node in ipairs(term.nodes) do
        local place = node.kind == "input" and node.place
        if place and place.index then
            table.insert(term.leaves, node)
            table.insert(term.at, place.index)
        end
        form[#form + 1] = place and place.store.name
            or node.core == node and node.has_data and node.op
            or nil
    end
    return term.leaves[1] and table.concat(form, " ")
end

local function difference(a, b)
    local step = {}
    for i = 1, #a.at do
        step[i] = b.at[i] - a.at[i]
    end
    return step
end

local function is_equal(a, b)
    return table.concat(a, " ") == table.concat(b, " ")
end

---@param at integer[]
---@param step integer[]
---@param times integer
---@return integer[]
function series.moved(at, step, times)
    local moved = {}
    for i = 1, #at do
        moved[i] = at[i] + times * step[i]
    end
    return moved
end

local function size_of(step)
    local size = 0
    for _, each in ipairs(step) do
        size = size + math.abs(each)
    end
    return size
end

local function find_steps(self)
    local list = self.terms
    for i = 2, #list do
        local step = difference(list[i - 1], list[i])
        self.step = size_of(step) > 0
                and (not self.step or size_of(step) < size_of(self.step))
                and step
            or self.step
    end
    local length = 1
    while
        list[length + 1]
        and self.step
        and is_equal(difference(list[length], list[length + 1]), self.step)
    do
        length = length + 1
    end
    local row_step = length > 1 and list[length + 1] and difference(list[1], list[length + 1])
    for i = length + 1, row_step and #list % length == 0 and #list or 0 do
        if not is_equal(difference(list[i - length], list[i]), row_step) then
            return
        end
        self.row_length, self.row_step = i == #list and length or nil, row_step
    end
end

---@param list gridsh.Term[]
---@param run gridsh.Replay
---@return gridsh.Series? series nil if no term reads an array
function series.of(list, run)
    local by_form, best, is_shared =
        {}, {}, setmetatable({}, {
            __index = function(_, node)
                return node.uses > 2
            end,
        })
    for _, term in ipairs(list) do
        local form = describe(term, is_shared)
        if form then
            by_form[form] = by_form[form] or {}
            table.insert(by_form[form], term)
            best = #by_form[form] > #best and by_form[form] or best
        end
    end
    table.sort(best, function(a, b)
        local first = 1
        while a.at[first + 1] and a.at[first] == b.at[first] do
            first = first + 1
        end
        return a.at[first] < b.at[first]
    end)
    local self = setmetatable({ terms = best, contents = run.contents }, Series)
    find_steps(self)
    return best[1] and self or nil
end

---The same terms as parts of a series with half the step, and with the least step that there can be.
---@return gridsh.Series[]
function Series:finer()
    local divisor = 0
    for _, each in ipairs(self.step) do
        divisor = integers.common_factor(divisor, math.abs(each))
    end
    local divisors =
        { divisor > 1 and divisor or nil, divisor > 2 and divisor % 2 == 0 and 2 or nil }
    return lists.map(divisors, function(by)
        local step = lists.map(self.step, function(each)
            return each // by
        end)
        return setmetatable({ terms = self.terms, contents = self.contents, step = step }, Series)
    end)
end

---The value that a term would have if it read these elements.
---@param at integer[]
---@return number? value nil if one of them is outside its array
function Series:value_at(at)
    local model, values = self.terms[1], {}
    for i, leaf in ipairs(model.leaves) do
        local a = assert(leaf.place.store.array)
        if at[i] < 0 or at[i] >= a.size or not leaf.place.dtype or self.contents[a] ~= a then
            return nil
        end
        values[leaf] = native.decode(a.dtype, native.read(a, at[i]))
    end
    return terms.value(model, ideal.evaluate(model.nodes, { values = values }))
end

---@param at integer[]
---@return string text such as "a[0,32] and b[32,1]"
function Series:elements_text(at)
    local names = {}
    for i, leaf in ipairs(self.terms[1].leaves) do
        names[i] = memory.element_name(leaf.place.store, at[i])
    end
    return table.concat(lists.slice(names, 1, math.min(#names, 3)), " with ")
end

return series
