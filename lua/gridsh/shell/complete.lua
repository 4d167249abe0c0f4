-- What the word before the cursor may become.
local commands = require "gridsh.shell.commands"
local globals = require "gridsh.shell.globals"
local names = require "gridsh.shell.names"

local CUDA_WORDS = [[
    __global__ __device__ __host__ __shared__ __constant__ __restrict__ __syncthreads __syncwarp
    threadIdx blockIdx blockDim gridDim atomicAdd]]

local function is_in_string(line)
    local rest = line:gsub("\\.", ""):gsub("([\"']).-%1", "")
    return rest:find("[\"']") ~= nil
end

local function starting_with(stem, candidates, prefix)
    local matches = {}
    for _, candidate in ipairs(candidates) do
        if candidate:sub(1, #stem) == stem then
            table.insert(matches, prefix .. candidate)
        end
    end
    return matches
end

local function first_words(is_line_start, stem)
    local words = globals.names()
    for keyword in pairs(globals.is_keyword) do
        table.insert(words, keyword)
    end
    for word in (#stem >= 3 and CUDA_WORDS or ""):gmatch("%S+") do
        table.insert(words, word)
    end
    for _, command in ipairs(is_line_start and commands.list or {}) do
        table.insert(words, command.name)
    end
    return words
end

local function complete_lua(line, word)
    local prefix, stem = word:match("^(.-)([%w_]*)$")
    local path, separator = prefix:match("([%a_][%w_.]*)([.:])$")
    if path then
        local owner = globals.resolve(path)
        return starting_with(stem, owner ~= nil and names.members(owner, separator) or {}, prefix)
    elseif prefix:find("[.:]$") then
        return starting_with(stem, prefix:find(":$") and names.all_methods() or {}, prefix)
    end
    return starting_with(stem, first_words(not (line .. prefix):find("%S"), stem), prefix)
end

---@param before string the text up to the word
---@param word string
---@return string[]|true candidates or true for file names
return function(before, word)
    local line = before:match("[^\n]*$")
    if is_in_string(line) then
        return true
    end
    local name, arguments = line:gsub("^%s*%?", "help "):match("^%s*(%l+)%s+(.*)")
    local command = commands.find(name)
    if command and command.complete and not arguments:find("^=") then
        local _, count = arguments:gsub("%b[]", ""):gsub("%b()", ""):gsub("%S+", "")
        local candidates = not arguments:find("[(<]") and command.complete(count + 1)
        if candidates then
            return candidates == true or starting_with(word, candidates, "")
        end
    end
    return complete_lua(line, word)
end
