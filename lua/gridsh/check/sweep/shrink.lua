-- From a failing case to the smallest one. A kernel may fail at 33 and pass at 34 to 64, so the small
-- values are tried one by one, and only what lies beyond them is halved.
local fillings = require "gridsh.check.sweep.fillings"
local tables = require "gridsh.util.tables"

local shrink = {}

local SCANNED_ALONE, SCANNED_AMONG_OTHERS = 1100, 70
-- So few values may lack the one that shows a fault, so every filling is tried on them.
local FEW_ELEMENTS = 8

local function lower(range, scanned, case, fails)
    local function fails_at(place)
        local sizes = tables.merged(case.sizes, { [range.name] = range:at(place) })
        local tries_all = place <= FEW_ELEMENTS and case.inputs ~= fillings.NAMES[1]
        for _, inputs in ipairs { case.inputs, table.unpack(tries_all and fillings.NAMES or {}) } do
            local smaller = { sizes = sizes, inputs = inputs }
            if fails(smaller) then
                return smaller
            end
        end
    end
    local failing, least = range:place_of(case.sizes[range.name]), nil
    for place = 1, math.min(failing - 1, scanned) do
        least = fails_at(place)
        if least then
            return least
        end
    end
    local passing = scanned
    while failing - passing > 1 do
        local middle = (failing + passing) // 2
        local smaller = fails_at(middle)
        least = smaller or least
        failing, passing = smaller and middle or failing, smaller and passing or middle
    end
    return least
end

---Tries smaller cases until no size can be lowered. The last that fails is the smallest.
---@param case gridsh.TestCase which fails
---@param all gridsh.SizeRange[]
---@param fails fun(case: gridsh.TestCase): boolean
function shrink.search(case, all, fails)
    local plain = { sizes = case.sizes, inputs = fillings.NAMES[1] }
    case = case.inputs ~= plain.inputs and fails(plain) and plain or case
    repeat
        local before = case
        for _, range in ipairs(all) do
            case = lower(range, all[2] and SCANNED_AMONG_OTHERS or SCANNED_ALONE, case, fails)
                or case
        end
    until case == before or not all[2]
end

return shrink
