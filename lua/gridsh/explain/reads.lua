-- The lines on which the inputs of a value are read. A wrong index lies there, and not on the line
-- that writes the value.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local usage = require "gridsh.explain.usage"

local reads = {}

---@class gridsh.LineOfReads
---@field line integer
---@field stores gridsh.Store[] the arrays that it reads
---@field is_read table<gridsh.Store, table<integer, boolean>> by flat index
---@field threads table<integer, {block: integer, thread: integer}>

local MOST_LINES = 6

local function add_load(of_line, load)
    local place = load[1].place
    if not of_line.is_read[place.store] then
        of_line.is_read[place.store] = {}
        table.insert(of_line.stores, place.store)
    end
    of_line.is_read[place.store][place.index] = true
    of_line.threads[load.block << 10 | load.thread] = load
end

---@param told gridsh.Story
---@return gridsh.LineOfReads[] lines in order; none if the line of the write is the only one
function reads.of(told)
    local by_line = {}
    for _, node in ipairs(told.nodes) do
        local place = node.kind == "load" and node[1] and node[1].kind == "input" and node[1].place
        if place and place.index and node.line then
            by_line[node.line] = by_line[node.line]
                or { line = node.line, stores = {}, is_read = {}, threads = {} }
            add_load(by_line[node.line], node)
        end
    end
    local lines = lists.map(lists.sorted_keys(by_line), function(line)
        return by_line[line]
    end)
    return lines[1] and (lines[2] or lines[1].line ~= told.roots[1].line) and lines or {}
end

---Which elements a line reads is news only if another line reads the same array.
local function store_text(lines, of_line, store)
    local is_shared = lists.any(lines, function(other)
        return other ~= of_line and other.is_read[store] ~= nil
    end)
    return is_shared
            and usage.text(store.name, store.array.shape, lists.sorted_keys(of_line.is_read[store]))
        or ("`%s`"):format(store.name)
end

---@param lines gridsh.LineOfReads[]
---@param name_of (fun(who: {block: integer, thread: integer}): string?)? for a line's only thread
---@return string[] clauses such as "line 7 reads `a` and `b`"
function reads.clauses(lines, name_of)
    local clauses = lists.map(lists.slice(lines, 1, math.min(#lines, MOST_LINES)), function(of_line)
        local texts = lists.map(of_line.stores, function(store)
            return store_text(lines, of_line, store)
        end)
        local key, who = next(of_line.threads)
        local name = name_of and not next(of_line.threads, key) and name_of(assert(who))
        return ("line %d reads %s%s"):format(
            of_line.line,
            format.list(texts),
            name and " in " .. name or ""
        )
    end)
    if #lines > MOST_LINES then
        table.insert(
            clauses,
            "there are reads on " .. format.counted(#lines - MOST_LINES, "more line")
        )
    end
    return clauses
end

return reads
