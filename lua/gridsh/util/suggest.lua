-- "Did you mean": the known name that a misspelt one is nearest to.
local suggest = {}

local SHORTEST_STEM = 3

---Counts the insertions, deletions, changes and swaps that turn one word into the other.
local function distance(a, b)
    local rows = {}
    for i = 0, #a do
        rows[i] = { [0] = i }
    end
    for j = 1, #b do
        rows[0][j] = j
    end
    for i = 1, #a do
        for j = 1, #b do
            local change = a:byte(i) == b:byte(j) and 0 or 1
            local best =
                math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + change)
            if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
                best = math.min(best, rows[i - 2][j - 2] + 1)
            end
            rows[i][j] = best
        end
    end
    return rows[#a][#b]
end

---How far `word` is from `name`, or nil if it is too far to be a misspelling.
local function score(word, name)
    local allowed = #word < 3 and 0 or #word < 6 and 1 or 2
    if math.abs(#word - #name) <= allowed and distance(word, name) <= allowed then
        return distance(word, name)
    end
    local stem = math.min(#word, #name)
    if stem >= SHORTEST_STEM and word:sub(1, stem) == name:sub(1, stem) then
        return allowed + math.abs(#word - #name)
    end
end

---@param word any
---@param names string[]
---@return string?
function suggest.nearest(word, names)
    if type(word) ~= "string" then
        return nil
    end
    local best, best_score = nil, math.huge
    for _, name in ipairs(names) do
        local found = name ~= word and score(word:lower(), name:lower())
        if found and (found < best_score or (found == best_score and name < best)) then
            best, best_score = name, found
        end
    end
    return best
end

---@param word any
---@param names string[]
---@return string " (did you mean 'seed'?)", or nothing
function suggest.aside(word, names)
    local nearest = suggest.nearest(word, names)
    return nearest and (" (did you mean '%s'?)"):format(nearest) or ""
end

return suggest
