-- Why nothing wrote an element: the thread that came nearest, and the test that turned it away.
local thread = require "gridsh.explain.thread"
local writers = require "gridsh.explain.writers"

local unwritten = {}

---@class gridsh.NearMiss
---@field block integer[]
---@field thread integer[]
---@field is_expected boolean it would write the element, if it wrote as its neighbours do
---@field wrote string the nearest element that any thread wrote
---@field line integer? of the test
---@field source string?
---@field variables gridsh.NamedValue[]

local function steps_of(run, who)
    local request = { block = who.block, thread = who.thread }
    return (thread.steps(run, { first = who.block, last = who.block }, request))
end

---By site: how the writer's branches last went before its nearest write.
local function path_to(steps, place)
    local path, before = {}, {}
    for position, step in ipairs(steps) do
        if step.kind == "branch" then
            before[thread.source_of[step].site] = { taken = step.taken, position = position }
        elseif step.place == place and step.kind ~= "read" then
            for site, branch in pairs(before) do
                path[site] = branch
            end
        end
    end
    return path
end

---Of the branches that last went the other way, the one that lies nearest to the write.
local function parting(steps, path)
    local last, found = {}, nil
    for position, step in ipairs(steps) do
        last[thread.source_of[step].site] = step.kind == "branch" and position or nil
    end
    for site, position in pairs(last) do
        local differs = path[site] and path[site].taken ~= steps[position].taken
        if differs and (not found or path[site].position > found.rank) then
            found = { position = position, rank = path[site].position }
        end
    end
    return found and found.position
end

---@param run gridsh.Replay
---@param a gridsh.Array
---@param index integer flat
---@param nearest gridsh.ReplayWrite
---@return gridsh.NearMiss
function unwritten.explain(run, a, index, nearest)
    local wrote = assert(run.memory:locate(nearest.address, a.bytes // a.size)).text
    local own_steps = steps_of(run, nearest)
    local path = path_to(own_steps, wrote)
    local expected = writers.expected(run, a, index, nearest)
    local steps = expected and steps_of(run, expected)
    local position = steps and parting(steps, path)
    local who = position and expected or nearest
    if not position then
        steps, position = own_steps, parting(own_steps, path)
    end

    local miss = { is_expected = who == expected, wrote = wrote, variables = {} }
    miss.block, miss.thread = run:indices_of(who)
    if steps and position then
        miss.line = steps[position].line
        miss.source = run:source_line(miss.line)
        miss.variables = thread.variables_on(run, table.move(steps, 1, position, 1, {}), miss.line)
    end
    return miss
end

return unwritten
