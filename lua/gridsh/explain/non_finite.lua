-- Where a NaN or an infinity in a story comes from.
local formula = require "gridsh.explain.formula"
local lists = require "gridsh.util.lists"
local rejoin = require "gridsh.explain.rejoin"

local non_finite = {}

---The first operation that made a value which is not finite, or the place that such a value came from.
---@class gridsh.ValueOrigin
---@field kind "operation"|"input"|"literal"|"unset"|"bits"|"unknown"
---@field text string such as "expf(96) = inf", or "a[3]"
---@field value number
---@field line integer?
---@field source string?
---@field operands number[]? of an operation
---@field block integer[]?
---@field thread integer[]?

---@param value any
---@return integer rank 0 for a finite number or anything else, 1 for an infinity, and 2 for a NaN
function non_finite.rank(value)
    return value ~= value and 2 or (value == math.huge or value == -math.huge) and 1 or 0
end

local rank = non_finite.rank
local KINDS =
    { input = "input", given = "input", literal = "literal", unset = "unset", cut = "unknown" }

---An operation on integers may set a float variable, but only by its bits.
local function is_arithmetic(node)
    return node.kind == "call" or node.op ~= nil and (node.site.type or ""):find("^b?f") ~= nil
end

local function describe(run, node)
    local first = node.core
    local origin = { kind = is_arithmetic(node) and "operation" or KINDS[first.kind] or "bits" }
    local value = formula.number(node.value)
    origin.value, origin.line, origin.source = node.value, node.line, run:source_line(node.line)
    if origin.kind == "operation" then
        origin.text = ("%s = %s"):format(formula.with_numbers(node), value)
        origin.operands = lists.pluck(node, "value")
    elseif first.kind == "given" and first.site.param then
        origin.text = run.plan.kernel.params[first.site.param].name
    else
        origin.text = first.place and first.place.text or first.label and first.label.name or value
    end
    if node.block then
        origin.block, origin.thread = run:indices_of(node)
    end
    return origin
end

---Arithmetic comes before an input or a literal, since only arithmetic can be the kernel's fault.
local function earlier_of(a, b)
    local is_b_earlier = a
        and b
        and is_arithmetic(b)
        and (not is_arithmetic(a) or b.event < a.event)
    return is_b_earlier and b or a or b
end

---Finds, for each node that is not finite, the earliest node that made a value of its sort.
---A copy has that of its original, since the value may travel as an integer.
---@param told gridsh.Story
---@return table<gridsh.Node, gridsh.Node>
function non_finite.sources(told)
    local source_of = {}
    for _, node in ipairs(told.nodes) do
        local own = rank(node.value)
        for _, input in ipairs(own > 0 and node or {}) do
            source_of[node] =
                earlier_of(source_of[node], rank(input.value) >= own and source_of[input] or nil)
        end
        local copied = rejoin.COPIES[node.kind] and source_of[node[1]]
        source_of[node] = source_of[node] or copied or own > 0 and node or nil
    end
    return source_of
end

---A NaN is often made from infinities, whose own origin then comes first.
---@param run gridsh.Replay
---@param source_of table<gridsh.Node, gridsh.Node>
---@param root gridsh.Node
---@return gridsh.ValueOrigin[] origins none, one or two
function non_finite.origins(run, source_of, root)
    local made, earlier = rank(root.value) > 0 and source_of[root] or nil, nil
    for _, input in ipairs(made and is_arithmetic(made) and made or {}) do
        earlier = earlier_of(earlier, rank(input.value) > 0 and source_of[input] or nil)
    end
    return lists.map(earlier and { earlier, made } or { made }, function(node)
        return describe(run, node)
    end)
end

local SENTENCES = {
    input = "`%s` is already %s before the launch",
    literal = "%s is written in the source as %s",
    unset = "%s was never set, and holds %s",
    bits = "integers gave %s the bits of %s",
    unknown = "%s is %s, from a part of the story that was cut",
}

---@param origin gridsh.ValueOrigin
---@return string text a sentence without its full stop
function non_finite.text(origin)
    local place = origin.line and origin.kind ~= "input" and " on line " .. origin.line or ""
    if origin.kind == "operation" then
        return origin.text .. place
    end
    local value = formula.number(origin.value)
    return SENTENCES[origin.kind]:format(origin.text == value and "a value" or origin.text, value)
        .. place
end

return non_finite
