-- A loop from -r to r whose counter indexes an array that starts at 0, as the mask of a convolution.
local device_code = require "gridsh.cxx.device_code"
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local tokens = require "gridsh.cxx.tokens"

local centring = {}

---What the code does with its names above the token at `last`.
---@return table<string, string> radius_of by the counter of a loop that starts below 0
---@return table<string, boolean> may_vary
local function survey(source, code, last)
    local radius_of, may_vary = {}, { threadIdx = true, blockIdx = true }
    for at = 1, last do
        local name = code[at].text
        if code[at].kind == "name" and code[at + 1].text == "=" then
            local opener, ending = code[at - 1].kind == "name" and at - 2 or at - 1, at + 3
            while ending < #code and not code[ending + 1].text:find("^[;,]$") do
                ending = ending + 1
            end
            local is_below = code[opener - 1].text == "for" and code[at + 2].text == "-"
            radius_of[name] = is_below and source:sub(code[at + 3].from, code[ending].to) or nil
            may_vary[name] = true
        end
    end
    return radius_of, may_vary
end

---Shifts the counters in the subscripts after the name at `at`, if nothing else in them varies.
local function shifts_at(source, code, at)
    local radius_of, may_vary = survey(source, code, at)
    local shifts, last = {}, at
    while code[last + 1].text == "[" do
        last = tokens.last_of(code, last + 1)
    end
    for _, token in ipairs(lists.slice(code, at + 1, last)) do
        local radius = radius_of[token.text]
        if radius then
            local shift = { from = token.from, to = token.to, counter = token.text }
            shift.sum = ("%s + %s"):format(token.text, radius)
            shift.text = ("(%s)"):format(shift.sum)
            table.insert(shifts, shift)
        elseif may_vary[token.text] then
            return {}
        end
    end
    return shifts
end

---@param kernel gridsh.Kernel
---@param found gridsh.Finding out-of-bounds
---@param otherwise gridsh.Cause?
---@return gridsh.Cause? cause to be tried with the counters shifted
function centring.from_below_zero(kernel, found, otherwise)
    local source, shifts, is_change = kernel.recipe.source, {}, {}
    local code = device_code.of_kernel(kernel)
    local name = found.arg -- a local array has none, and the first that fits is tried
    for at = 1, #code do
        local token = code[at]
        if
            token.line == found.line
            and token.kind == "name"
            and token.text == (name or token.text)
        then
            lists.append(shifts, shifts_at(source, code, at))
            name = shifts[1] and token.text or name
        end
    end
    if not shifts[1] then
        return otherwise
    end
    for _, shift in ipairs(shifts) do
        is_change[("`%s` for `%s`"):format(shift.sum, shift.counter)] = true
    end
    local text =
        "the loop starts below 0, but `%s` starts at 0, not at its centre. In its index, write %s."
    local cause =
        finding.cause("negative-start", text, name, format.list(lists.sorted_keys(is_change)))
    cause.source, cause.otherwise = edits.replace(source, shifts), otherwise
    return cause
end

return centring
