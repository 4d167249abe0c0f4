-- `extern __shared__` arrays that are used as if they were different memory, and what follows from that.
local finding = require "gridsh.launch.finding"
local lists = require "gridsh.util.lists"

local aliases = {}

---@param alias gridsh.Finding
---@return gridsh.Cause
function aliases.cause(alias)
    local text = "every `extern __shared__` array starts at the same address, so `%s` and `%s` are the "
        .. "same memory. Declare one, and make the other a pointer past its elements, as in "
        .. "`%s = (T *)(%s + count)`. Give the launch the size of both."
    local first, second = table.unpack(alias.names)
    return finding.cause("shared-alias", text, first, second, second, first)
end

local function uses_name(evidence, name, side)
    return lists.any(evidence.traces, function(trace)
        local is_here = trace.line == side.line and trace.writes == (side.access ~= "read")
        return is_here and trace.region.is_dynamic and trace.region.name == name
    end)
end

---@return gridsh.Finding? alias whose two names are those of the race's two sides
local function behind_race(evidence, race)
    local other = race.kind == "race" and race.memory.is_dynamic and race.other
    return other
            and lists.find(evidence.findings, function(alias)
                local a, b = table.unpack(alias.names or {})
                return a
                    and (
                        uses_name(evidence, a, race) and uses_name(evidence, b, other)
                        or uses_name(evidence, b, race) and uses_name(evidence, a, other)
                    )
            end)
        or nil
end

---The cause of a race between the two names of an alias, or of an unwritten read in such a race.
---@param evidence gridsh.Evidence
---@param found gridsh.Finding
---@return gridsh.Cause?
function aliases.behind(evidence, found)
    local is_unwritten = found.kind == "uninitialized" and found.memory.is_dynamic
    for _, race in ipairs(is_unwritten and evidence.findings or { found }) do
        local alias = behind_race(evidence, race)
        if alias and (race == found or race.other.line == found.line) then
            return aliases.cause(alias)
        end
    end
end

return aliases
