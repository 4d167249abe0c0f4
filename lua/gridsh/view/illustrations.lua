-- For a notebook: real pictures, to be shown in place of those that are drawn in characters.
-- The text of a result stays plain, and the exchange is made only as that text is printed.
local illustrations = {}

---@alias gridsh.Picture {pixels: integer[][][]?, svg: string?} pixels are rows of {red, green, blue}

---Lines of text, with a picture in place of one of them.
---@alias gridsh.Illustration (string|gridsh.Picture)[]

-- No result has this many pictures, and one that is never printed must not be kept for ever.
local MOST_KEPT = 32

illustrations.are_wanted = false

---@type {text: string, lines: gridsh.Illustration}[]
local recent = {}

---@param text string a drawing in characters
---@param lines gridsh.Illustration what a notebook shows instead
function illustrations.add(text, lines)
    table.insert(recent, { text = text, lines = lines })
    if #recent > MOST_KEPT then
        table.remove(recent, 1)
    end
end

function illustrations.forget()
    recent = {}
end

local function last_unclaimed(printed, text, claimed)
    local found, at = nil, printed:find(text, 1, true)
    while at do
        found = not claimed[at] and at or found
        at = printed:find(text, at + #text, true)
    end
    return found
end

---Two pictures may look the same in characters, so the latest takes the last place.
---@param printed string
---@return {at: integer, text: string, lines: gridsh.Illustration}[] found in order, none overlapping
function illustrations.within(printed)
    local claimed, found = {}, {}
    for i = #recent, 1, -1 do
        local text = recent[i].text
        local at = last_unclaimed(printed, text, claimed)
        for _, other in ipairs(found) do
            at = at and (at + #text <= other.at or other.at + #other.text <= at) and at or nil
        end
        if at then
            claimed[at] = true
            table.insert(found, { at = at, text = text, lines = recent[i].lines })
        end
    end
    table.sort(found, function(a, b)
        return a.at < b.at
    end)
    return found
end

return illustrations
