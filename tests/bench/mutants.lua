-- Small faults in CUDA source, made by rule: a changed comparison, index, constant or barrier.
local tokens = require "gridsh.cxx.tokens"

local mutants = {}

local KINDS = { "comparison", "index", "constant", "barrier" }
local COMPARISONS = {
    ["<"] = { "<=", ">" },
    ["<="] = { "<" },
    [">"] = { ">=", "<" },
    [">="] = { ">", "<" },
    ["=="] = { "!=" },
    ["!="] = { "==" },
}
local OTHER_AXIS = { x = "y", y = "x" }

---The bodies of the named functions, as ranges of tokens.
local function bodies(list, names)
    local found, at = {}, 1
    while list[at] do
        local closer = names[list[at].text]
            and list[at + 1].text == "("
            and tokens.last_of(list, at + 1)
        if closer and list[closer + 1].text == "{" then
            table.insert(found, { closer + 1, tokens.last_of(list, closer + 1) })
        end
        at = list[at].text == "{" and tokens.last_of(list, at) + 1 or at + 1
    end
    return found
end

local function add_edits(source, list, at, add)
    local token = list[at]
    local operator = source:match("^ ([<>=!]=?) ", token.from - 1) -- a template's < has no blanks
    for _, other in ipairs(COMPARISONS[operator] or {}) do
        add("comparison", token.from, token.from + #operator - 1, other)
    end
    if token.text == "[" and (token.span or 0) > 1 then
        local closer = list[at + token.span]
        local inside = source:sub(token.from, closer.from - 1)
        add("index", token.from, closer.to, inside .. " + 1]")
        add("index", token.from, closer.to, inside .. " - 1]")
    elseif OTHER_AXIS[token.text] and source:find("^[ID][di][xm]%.", token.from - 4) then
        add("index", token.from, token.to, OTHER_AXIS[token.text])
    elseif token.kind == "number" and token.text:find("^%d+$") then
        add("constant", token.from, token.to, tostring(token.text + 1))
        add("constant", token.from, token.to, ("(%d)"):format(token.text - 1))
    elseif token.kind == "number" and token.text:find("^[%d.]+f$") then
        add("constant", token.from, token.to, ("%.4ff"):format(token.text:sub(1, -2) * 1.1 + 0.01))
    elseif token.text == "INFINITY" or token.text == "INT_MIN" then
        add("constant", token.from, token.to, "0")
    elseif token.text == "__syncthreads" then
        add("barrier", token.from, list[at + 2].to, "")
        add("barrier", token.from, token.to, "__syncwarp")
    end
end

---Every fault of the rules in the named functions. The kinds take turns, and each kind's faults are
---in an order that math.random gives.
---@return {kind: string, source: string, line: integer, text: string}[]
function mutants.of(source, names)
    local list, by_kind, count = tokens.of_source(source), {}, 0
    local function add(kind, from, to, text)
        local changed = source:sub(1, from - 1) .. text .. source:sub(to + 1)
        local line = source:sub(1, from - 1):match("[^\n]*$") .. changed:match("^[^\n]*", from)
        local mutant = { kind = kind, source = changed, text = line:match("^%s*(.*)") }
        by_kind[kind], count = by_kind[kind] or {}, count + 1
        table.insert(by_kind[kind], math.random(#by_kind[kind] + 1), mutant)
    end
    for _, body in ipairs(bodies(list, names)) do
        for at = body[1], body[2] do
            add_edits(source, list, at, add)
        end
    end
    local ordered = {}
    for round = 1, count do
        for _, kind in ipairs(KINDS) do
            ordered[#ordered + 1] = (by_kind[kind] or {})[round]
        end
    end
    return ordered
end

---The source without its other kernels, which would only slow each compile.
function mutants.only(source, name)
    source = source:gsub("#if __CUDA_ARCH__.-#endif", ""):gsub("#include <mma.h>", "")
    source = source:gsub("__launch_bounds__%b()", ""):gsub("\nint main%b()%s*%b{}", "")
    return (
        source
            :gsub("#include <stdio.h>", "")
            :gsub("__global__ void%s+([%w_]+)%b()%s*%b{}", function(own)
                return own ~= name and "" or nil
            end)
    )
end

return mutants
