-- Where in a kernel's source a fault lies, with the calls of __device__ functions that lead there.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"

local kernel_lines = {}

---@class (partial) gridsh.Side
---@field callers integer[][]? in a whole program: the lines that may have made each call, innermost first

---A longer list of lines that may have made a call tells the reader little.
local MOST_ALTERNATIVES = 4

---Unoptimised code has the calls that the optimiser drops, but loses those that are forced inline.
local function all_callers(kernel, line)
    local optimised, unoptimised = kernel.handle:callers(line), kernel.handle:callers(line, true)
    local has_all = lists.all(optimised, function(caller)
        return lists.contains(unoptimised, caller)
    end)
    return has_all and unoptimised or optimised
end

---A finding has only its line, so every call that the kernel makes of that function is a candidate.
---@param kernel gridsh.Kernel
---@param line integer
---@return integer[][] callers as far out as all the candidates were reached in the same way
function kernel_lines.callers(kernel, line)
    local chain, is_seen = {}, { [line] = true }
    local function callers_of(inner)
        local lines = lists.filter(all_callers(kernel, inner), function(outer)
            return not is_seen[outer]
        end)
        table.sort(lines)
        return lines
    end
    local level = callers_of(line)
    while level[1] and #level <= MOST_ALTERNATIVES do
        table.insert(chain, level)
        for _, inner in ipairs(level) do
            is_seen[inner] = true
        end
        local outer = callers_of(level[1])
        local is_common = lists.all(level, function(inner)
            return table.concat(callers_of(inner), " ") == table.concat(outer, " ")
        end)
        level = is_common and outer or {}
    end
    return chain
end

---@param side gridsh.Side
---@return string? place such as "a.cu:3 (called from a.cu:6 or a.cu:7, called from a.cu:12)"
function kernel_lines.describe(side)
    local function place(line)
        return ("%s:%d"):format(side.file, line)
    end
    local calls = lists.map(side.callers or {}, function(level)
        return "called from " .. format.list(lists.map(level, place), "or")
    end)
    return side.line
        and place(side.line) .. (calls[1] and (" (%s)"):format(table.concat(calls, ", ")) or "")
end

return kernel_lines
