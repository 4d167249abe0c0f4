-- The functions and types of preprocessed C. It has compiled, so it is well formed.
local lists = require "gridsh.lists"
local tokens = require "gridsh.cxx.tokens"

local outline = {}

---@class gridsh.CFunctionHead
---@field name string
---@field is_static boolean
---@field params string[][] the words of each
---@field uses table<string, boolean> the words of its body

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}" }
local ATTRIBUTES = { __attribute__ = true, __attribute = true, __asm__ = true }
local TAGS = { struct = true, union = true, enum = true }

---The line markers say which files are the system's.
local function without_system_headers(preprocessed)
    local kept, is_system, is_skipping = {}, {}, false
    for line in preprocessed:gmatch("[^\n]+") do
        local file, flags = line:match('^# %d+ "(.*)"(.*)')
        if file then
            is_system[file] = is_system[file] or flags:find("1 3") ~= nil
            is_skipping = is_system[file]
        elseif not is_skipping and not line:find("^%s*#") then
            table.insert(kept, line)
        end
    end
    return table.concat(kept, "\n")
end

---@param words string[]
---@param from integer of an opening bracket
---@return integer index of the bracket that closes it
function outline.closing(words, from)
    local depth = 0
    for at = from, #words do
        depth = depth
            + (words[at] == words[from] and 1 or words[at] == CLOSERS[words[from]] and -1 or 0)
        if depth == 0 then
            return at
        end
    end
    return #words
end

local function without_attributes(words)
    local kept, at = {}, 1
    while words[at] do
        if ATTRIBUTES[words[at]] then
            at = outline.closing(words, at + 1)
        else
            table.insert(kept, words[at])
        end
        at = at + 1
    end
    return kept
end

local function split_params(words)
    local params, from, at = {}, 1, 1
    while words[from] do
        if words[at] == "," or not words[at] then
            table.insert(params, lists.slice(words, from, at - 1))
            from = at + 1
        elseif CLOSERS[words[at]] then
            at = outline.closing(words, at)
        end
        at = at + 1
    end
    return #words == 1 and words[1] == "void" and {} or params
end

---@return gridsh.CFunctionHead? nil if the braces after `head` are not a function's
local function read_function(head, body)
    head = without_attributes(head)
    local found, at = { uses = {}, is_static = false }, 1
    while head[at] and head[at] ~= "=" do
        local last = CLOSERS[head[at]] and outline.closing(head, at) or at
        found.is_static = found.is_static or head[at] == "static"
        if head[at] == "(" and last == #head then
            found.name, found.params =
                head[at - 1], split_params(lists.slice(head, at + 1, last - 1))
        end
        at = last + 1
    end
    for _, word in ipairs(body) do
        found.uses[word] = true
    end
    return found.name and found or nil
end

local function declares_type(words)
    local plain = without_attributes(words)
    return plain[1] == "typedef" or (TAGS[plain[1]] and plain[#plain - 1] == "}")
end

---@param preprocessed string
---@return gridsh.CFunctionHead[] functions
---@return string[][] types the words of each typedef, struct, union and enum
function outline.read(preprocessed)
    local words, functions, types = {}, {}, {}
    for i, token in ipairs((tokens.of_source(without_system_headers(preprocessed)))) do
        words[i] = token.text
    end
    local from, at = 1, 1
    while words[at] do
        local last = CLOSERS[words[at]] and outline.closing(words, at) or at
        local found = words[at] == "{"
            and read_function(lists.slice(words, from, at - 1), lists.slice(words, at, last))
        if found then
            table.insert(functions, found)
        elseif words[at] == ";" and declares_type(lists.slice(words, from, at)) then
            table.insert(types, lists.slice(words, from, at))
        end
        from = (found or words[at] == ";") and last + 1 or from
        at = last + 1
    end
    return functions, types
end

return outline
