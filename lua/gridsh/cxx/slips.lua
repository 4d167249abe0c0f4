-- Places in a kernel's source that look like a common slip, each with its mend. They go by the look
-- of the tokens, so the caller has to run the mended source to learn whether it was a slip.
local device_code = require "gridsh.cxx.device_code"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local slips = {}

---@class gridsh.Slip
---@field kind "index"|"step"|"copied"|"half"|"divisor"|"factor"|"byte"|"connective"|"bound"|"sign"
---@field line integer
---@field from integer bytes of the source
---@field to integer
---@field old string those bytes
---@field text string what takes their place
---@field operand string? sign: what is compared with 0
---@field relation (">="|"<")? sign: how it is compared

local IS_BUILT_IN = set_of "threadIdx blockIdx blockDim gridDim"
local ENDS_OPERAND = set_of "( ) [ ] { } ; , ? : = += && || return"
local IS_RELATION = set_of "< <= > >="

local function text_at(list, at)
    return list[at] and list[at].text or ""
end

local function text_between(source, list, first, last)
    return (source:sub(list[first].from, list[last].to):gsub("%s+", " "))
end

local function new_slip(source, list, first, last, kind, text)
    local slip = { kind = kind, line = list[first].line, text = text }
    slip.from, slip.to, slip.old =
        list[first].from, list[last].to, text_between(source, list, first, last)
    return slip
end

---The last token of the operand that goes on from `at`, to the right or to the left.
local function end_of_operand(list, at, direction)
    while true do
        local following = list[at + direction]
        local span = following and following.span or 0
        if span * direction > 0 and following.text ~= "{" and following.text ~= "}" then
            at = at + direction + span
        elseif not following or ENDS_OPERAND[following.text] or following.kind == "directive" then
            return at
        else
            at = at + direction
        end
    end
end

---A sum of products of built-in variables that starts at `at`, spelled in a fixed order.
---@return string? spelling, integer? last
local function built_ins_at(list, at)
    local products, factors = {}, {}
    while IS_BUILT_IN[text_at(list, at)] and text_at(list, at + 1) == "." do
        table.insert(factors, tokens.spelling(lists.slice(list, at, at + 2), ""))
        local operator = text_at(list, at + 3)
        if operator ~= "*" then
            table.sort(factors)
            table.insert(products, table.concat(factors, "*"))
            factors = {}
        end
        if operator ~= "*" and not (operator == "+" and IS_BUILT_IN[text_at(list, at + 4)]) then
            table.sort(products)
            return table.concat(products, "+"), at + 2
        end
        at = at + 4
    end
end

local function commonest_axis(spelling)
    local axes = { "x", "y", "z" }
    local function uses(axis)
        return select(2, spelling:gsub("%." .. axis, ""))
    end
    table.sort(axes, function(a, b)
        return uses(a) > uses(b) or (uses(a) == uses(b) and a < b)
    end)
    return axes[1]
end

local NEXT_AXIS = { x = "y", y = "z" }

---Whether the rest of a loop's header halves its counter.
local function is_halved(list, at)
    local LONGEST_HEADER = 9 -- ; s > 0 ; s >>= 1
    local rest = tokens.spelling(lists.slice(list, at + 1, at + LONGEST_HEADER), "")
    return rest:find("^;[^;]*;[%w_]+>>=1") or rest:find("^;[^;]*;[%w_]+/=2")
end

local GRID_STEP = "gridDim.? * blockDim.?"

---Notes the axes that have an index in `seen`, and the steps by the whole grid in `steps`.
local function in_built_ins(source, list, at, seen, steps)
    local is_start = ENDS_OPERAND[text_at(list, at - 1)]
    local spelling, last = built_ins_at(list, at)
    if not (is_start and spelling) then
        return nil
    end
    local axis = commonest_axis(spelling)
    local is_usual = spelling == ("blockDim.?*blockIdx.?+threadIdx.?"):gsub("%?", axis)
    if spelling:find("threadIdx") and spelling:find("block") then
        -- A line that was copied for the next axis may still name the first.
        local meant = is_usual and seen[axis] and NEXT_AXIS[axis] or not is_usual and axis
        seen[axis] = true
        local text = meant and ("blockIdx.? * blockDim.? + threadIdx.?"):gsub("%?", meant)
        return text and new_slip(source, list, at, last, "index", text)
    elseif spelling == "blockDim." .. axis and is_halved(list, last) then
        return new_slip(source, list, at, last, "half", spelling .. " / 2")
    elseif spelling == ("blockDim.?*gridDim.?"):gsub("%?", axis) then
        table.insert(steps, { first = at, last = last, axis = axis })
    elseif not spelling:find("Idx") then
        local is_step = text_at(list, at - 1):find("=$") and text_at(list, last + 1):find("^[;,)]$")
        local text = GRID_STEP:gsub("%?", axis)
        return is_step and new_slip(source, list, at, last, "step", text)
    end
end

---Where an axis has an index but no step, a step for it may have been copied from another axis.
local function in_copied_steps(source, list, seen, steps)
    local found, stepped = {}, lists.pluck(steps, "axis")
    for _, axis in ipairs(lists.sorted_keys(seen)) do
        local text = GRID_STEP:gsub("%?", axis)
        for _, step in ipairs(lists.contains(stepped, axis) and {} or steps) do
            table.insert(found, new_slip(source, list, step.first, step.last, "copied", text))
        end
    end
    return found
end

local function relation_in(list, first, last)
    local found = lists.find(lists.slice(list, first, last), function(token)
        return IS_RELATION[token.text]
    end)
    return found and found.text or ""
end

local function in_connective(source, list, at)
    local first, last = end_of_operand(list, at, -1), end_of_operand(list, at, 1)
    local relations = relation_in(list, first, at) .. " " .. relation_in(list, at, last)
    local mend = list[at].text == "||" and relations:find("^<=? <") and "&&"
        or list[at].text == "&&" and relations:find("^>=? >") and "||"
    local left, right =
        text_between(source, list, first, at - 1), text_between(source, list, at + 1, last)
    return mend
        and new_slip(
            source,
            list,
            first,
            last,
            "connective",
            ("%s %s %s"):format(left, mend, right)
        )
end

local function in_bound(source, list, at)
    local first, last = end_of_operand(list, at, -1), end_of_operand(list, at, 1)
    local is_exit = tokens.spelling(lists.slice(list, last + 1, last + 3)):find("^%) {? ?return")
    local mend = list[at].text == "<=" and "<"
        or (is_exit or text_at(list, last + 1) == "||") and ">="
    if not mend or first == at or last == at then
        return nil
    end
    local left, right =
        text_between(source, list, first, at - 1), text_between(source, list, at + 1, last)
    return new_slip(source, list, first, last, "bound", ("%s %s %s"):format(left, mend, right))
end

---Row and column from one index, as in `r = i / h, c = i % h`, with each size that may be the width.
local function in_divisors(source, list, at, sizes)
    local LONGEST_GAP, found = 12, {}
    local wanted = list[at].text == "/" and "%" or "/"
    for other = at + 2, math.min(at + LONGEST_GAP, #list - 1) do
        local is_partner = list[other].text == wanted and list[other - 1].text == list[at - 1].text
        for _, size in ipairs(is_partner and sizes or {}) do
            if list[at + 1].text ~= size or list[other + 1].text ~= size then
                local between = source:sub(list[at + 1].to + 1, list[other + 1].from - 1)
                local start = source:sub(list[at - 1].from, list[at + 1].from - 1)
                local text = (start .. size .. between .. size)
                    :gsub("//[^\n]*", "")
                    :gsub("%s+", " ")
                table.insert(found, new_slip(source, list, at - 1, other + 1, "divisor", text))
            end
        end
    end
    return found
end

---A product of one size and something else, with each other size in its place.
local function in_factor(source, list, at, sizes)
    local left, right = text_at(list, at - 1), text_at(list, at + 1)
    local is_left = lists.contains(sizes, left)
    local first = text_at(list, at - 2) == "." and at - 3 or at - 1
    local last = text_at(list, at + 2) == "." and at + 3 or at + 1
    if is_left == lists.contains(sizes, right) or list[first].span or list[last].span then
        return {}
    end
    local others = lists.filter(sizes, function(size)
        return size ~= left and size ~= right
    end)
    return lists.map(others, function(size)
        local text = is_left and size .. " * " .. text_between(source, list, at + 1, last)
            or text_between(source, list, first, at - 1) .. " * " .. size
        return new_slip(source, list, first, last, "factor", text)
    end)
end

local function in_byte(source, list, at)
    local last = tokens.last_of(list, at + 1)
    local text = "(unsigned char)" .. text_between(source, list, at, last)
    return text_at(list, last + 1) ~= "=" and new_slip(source, list, at, last, "byte", text)
end

local KINDS =
    { "index", "half", "byte", "connective", "divisor", "step", "copied", "bound", "factor" }

---@param source string
---@param name string of the kernel
---@param params {name: string, type: string}[]
---@return gridsh.Slip[] slips the likeliest kinds first
function slips.list(source, name, params)
    local list, found, sizes, is_text = device_code.tokens(source, name), {}, {}, {}
    local seen, steps = {}, {}
    for _, param in ipairs(params) do
        is_text[param.name] = param.type:find("char ?%*") and not param.type:find("unsigned")
        local is_size = not param.type:find("*", 1, true)
            and (param.type:find("int") or param.type:find("long"))
        sizes[#sizes + 1] = is_size and param.name or nil
    end
    for at, token in ipairs(list) do
        local text = token.text
        local slip = IS_BUILT_IN[text] and in_built_ins(source, list, at, seen, steps)
            or (text == "||" or text == "&&") and in_connective(source, list, at)
            or (text == "<=" or text == ">") and in_bound(source, list, at)
            or is_text[text] and text_at(list, at + 1) == "[" and in_byte(source, list, at)
        found[#found + 1] = slip or nil
        if text == "/" or text == "%" then
            lists.append(found, in_divisors(source, list, at, sizes))
        elseif text == "*" then
            lists.append(found, in_factor(source, list, at, sizes))
        end
    end
    lists.append(found, in_copied_steps(source, list, seen, steps))
    local sorted = {}
    for _, kind in ipairs(KINDS) do
        lists.append(
            sorted,
            lists.filter(found, function(slip)
                return slip.kind == kind
            end)
        )
    end
    return sorted
end

---Tests of a sign. Each mend reads the operand as an int if it is unsigned, and otherwise changes
---nothing.
---@param source string
---@param name string of the kernel
---@return gridsh.Slip[]
function slips.of_sign(source, name)
    local list, found, done = device_code.tokens(source, name), {}, 0
    for at, token in ipairs(list) do
        local first, last = at, at
        if IS_RELATION[token.text] then
            first, last = end_of_operand(list, at, -1), end_of_operand(list, at, 1)
        end
        if first > done and first < at and at < last then
            local left, right =
                text_between(source, list, first, at - 1), text_between(source, list, at + 1, last)
            local relation = right == "0" and token.text
                or left == "0" and token.text:gsub("[<>]", { ["<"] = ">", [">"] = "<" })
            if relation == ">=" or relation == "<" then
                local operand = right == "0" and left or right
                local text = ("(decltype(+(@))(-1) > 0 ? (int)(@) # 0 : (@) # 0)"):gsub(
                    "[@#]",
                    { ["@"] = operand, ["#"] = relation }
                )
                local slip = new_slip(source, list, first, last, "sign", text)
                slip.operand, slip.relation, done = operand, relation, last
                table.insert(found, slip)
            end
        end
    end
    return found
end

return slips
