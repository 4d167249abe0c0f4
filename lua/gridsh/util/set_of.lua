-- Sets of words, written as text.

---@param words string separated by blanks
---@return table<string, boolean>
return function(words)
    local set = {}
    for word in words:gmatch("%S+") do
        set[word] = true
    end
    return set
end
