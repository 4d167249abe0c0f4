-- The part of a source that one kernel may run.
local lists = require "gridsh.util.lists"
local tokens = require "gridsh.cxx.tokens"

local device_code = {}

local function number_as_compiled(list)
    local place = { file = "", shift = 0 }
    for _, token in ipairs(list) do
        if token.word == "line" then
            tokens.follow_line_directive(place, token)
        else
            token.line = token.line + place.shift
        end
    end
end

---The tokens of the kernel's body, and those of the device functions.
---@param source string
---@param name string of the kernel
---@return gridsh.CudaToken[]
function device_code.tokens(source, name)
    local list, code, at, is_wanted = tokens.of_source(source), {}, 1, false
    number_as_compiled(list)
    while list[at] do
        local text = list[at].text
        is_wanted = text ~= ";" and (is_wanted or text == "__device__" or text == name)
        if text == "{" and is_wanted then
            lists.append(code, lists.slice(list, at, tokens.last_of(list, at)))
            at, is_wanted = tokens.last_of(list, at), false
        elseif text == "{" and list[at - 1] and list[at - 1].text == ")" then
            at = tokens.last_of(list, at)
        end
        at = at + 1
    end
    return code
end

-- By a kernel's handle, so that the source is read once for all the findings.
local known = setmetatable({}, { __mode = "k" })

---@param kernel gridsh.Kernel
---@return gridsh.CudaToken[] code padded, and shared by all callers
function device_code.of_kernel(kernel)
    known[kernel.handle] = known[kernel.handle]
        or tokens.padded(device_code.tokens(kernel.recipe.source, kernel.base_name))
    return known[kernel.handle]
end

---@param list gridsh.CudaToken[]
---@param at integer
---@return integer index of the first token of the statement, with any unbraced `if` or loop before it
function device_code.statement_start(list, at)
    while at > 1 and not list[at - 1].text:find("^[;{}]$") and list[at - 1].kind ~= "directive" do
        at = tokens.first_of(list, at - 1)
    end
    return at
end

return device_code
