-- What a check could not follow, and so which kinds of finding it has to hold back.
local format = require "gridsh.format"

local unjudged = {}

local BY_KIND = {
    ["trusted-fence"] = {
        "races across a fence: accesses after a fence and an atomic were taken to be ordered, without "
            .. "following which flag each thread waited for",
    },
    ["out-of-time"] = {
        "races, unwritten elements and reads of them, after a thread's first million barriers",
        { "unwritten" },
    },
    ["gave-up"] = {
        "what some threads would have done after their first million bad accesses",
        { "unwritten", "uninitialized" },
    },
}

local function add(result, text, kinds)
    if not result.seen[text] then
        result.seen[text] = true
        table.insert(result.notes, text)
    end
    for _, kind in ipairs(kinds or {}) do
        result.withheld[kind] = true
    end
end

local function add_blind_spot(result, spot)
    local what = ("the accesses of `%s`%s"):format(
        spot.instruction,
        spot.line and " on line " .. spot.line or ""
    )
    if spot.may_write then
        local kinds = { "unwritten", "uninitialized", "race" }
        add(result, what .. ", and so races, unwritten elements and reads of them", kinds)
    else
        add(result, what)
    end
end

---@param raws gridsh.RawFinding[]
---@param limits gridsh.Limits
---@return string[] notes
---@return table<string, boolean> withheld the kinds that could be false alarms
function unjudged.list(raws, limits)
    local result = { notes = {}, withheld = {}, seen = {} }
    for _, raw in ipairs(raws) do
        if BY_KIND[raw.kind] then
            add(result, table.unpack(BY_KIND[raw.kind]))
        end
    end
    for _, spot in ipairs(limits.blind_spots) do
        add_blind_spot(result, spot)
    end
    if limits.has_partial_barriers then
        add(
            result,
            "races, since the kernel has barriers for part of a block",
            { "race", "uninitialized" }
        )
    end
    if limits.allocates then
        add(result, "accesses to memory from malloc or new")
    end
    if #raws >= limits.finding_slots then
        add(result, "faults beyond the first " .. format.count(limits.finding_slots))
    end
    table.sort(result.notes)
    return result.notes, result.withheld
end

return unjudged
