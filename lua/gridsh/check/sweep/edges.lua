-- The sizes at which a kernel is likely to change its behaviour: its block, its tiles and a warp.
local constants = require "gridsh.cxx.constants"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local survey = require "gridsh.cxx.survey"
local tokens = require "gridsh.cxx.tokens"

local edges = {}

local MOST_CONSTANTS, LARGEST_TILE = 12, 1 << 16
local POWERS_OF_TWO = { 4, 8, 16, 64, 128, 256, 512, 1024, 2048, 4096 }

local function add(list, value)
    value = type(value) == "number" and math.tointeger(value)
    if value and value > 1 and value <= LARGEST_TILE and not lists.contains(list, value) then
        table.insert(list, value)
    end
end

---The whole numbers that the source spells or names: first from the kernel's definition onwards, and
---then from what precedes it, where its helpers are.
---@param kernel gridsh.Kernel
---@return integer[]
function edges.constants(kernel)
    local recipe, found = kernel.recipe, {}
    for digits in (kernel.name:match("<.*") or ""):gmatch("%f[%w_]%d+") do
        add(found, tonumber(digits))
    end
    local named = constants.values(survey.declarations(recipe.source) or {}, recipe.defines)
    local list, start = tokens.of_source(recipe.source), nil
    for at, token in ipairs(list) do
        start = start or token.text == kernel.base_name and at or nil
    end
    for offset = 0, #list - 1 do
        local token = list[((start or 1) - 1 + offset) % #list + 1]
        local spelt = token.kind == "number" and not token.text:find("%.")
        add(found, spelt and tonumber((token.text:gsub("[uUlL]+$", ""))) or named[token.text])
    end
    return lists.slice(found, 1, math.min(#found, MOST_CONSTANTS))
end

---@param plan gridsh.Plan? of a run; without one, the edges are those of any kernel
---@return integer[] edges the likeliest first
function edges.of_plan(plan)
    local found, block = {}, plan and plan.geometry.block or { 1, 1, 1 }
    add(found, block[1])
    add(found, geometry.WARP)
    add(found, block[2])
    add(found, block[3])
    for _, tile in ipairs(plan and edges.constants(plan.kernel) or {}) do
        add(found, tile)
    end
    add(found, geometry.volume(block))
    for _, factor in ipairs { 2, 4 } do -- a thread may take several elements
        add(found, factor * block[1])
    end
    for _, power in ipairs(POWERS_OF_TWO) do
        add(found, power)
    end
    return found
end

return edges
