-- Which elements of each output a checked run wrote. The outputs are the arrays that it may write,
-- whether they are arguments or lie inside structs, lists and variables.
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local slots = require "gridsh.launch.slots"
local target = require "gridsh.launch.target"

local coverage = {}

---Which elements of one array the launch wrote.
---@class gridsh.CoveredOutput
---@field name string
---@field memory gridsh.Target
---@field array gridsh.Array
---@field coverage gridsh.Array as Report:coverage gives it
---@field inferred_shape integer[]? of a flat array
---@field untouched integer the elements that no thread wrote
---@field unwritten integer those of them that had not been written before, either
---@field non_finite integer the elements that it left NaN or infinite
---@field non_finite_range integer[] the first and the last of those
---@field unwritten_range integer[]? the first and the last of those

-- A GPU takes longer to allocate an array than to check one. So where each element was written by
-- one thread, the coverage is made only when it is asked for.
local WRITTEN_ONCE = {}

function WRITTEN_ONCE.__index(output, key)
    if key == "coverage" then
        output.coverage = native.allocate(output.memory.array.shape, "u8")
        native.fill_bytes(output.coverage, 1)
        return output.coverage
    end
end

---@param plan gridsh.Plan
---@param session gridsh.Check which has run
---@param only_totals boolean? leaves out each output's `coverage`
---@return gridsh.CoveredOutput[]
function coverage.take(plan, session, only_totals)
    local outputs = {}
    local function add(memory, a, needs_a_write)
        local output = session:totals(memory.slot)
        if not output or (needs_a_write and output.untouched == a.size) then
            return
        end
        output.name, output.memory, output.array = memory.arg, memory, a
        if output.untouched == 0 and output.written_by_several == 0 then
            setmetatable(output, WRITTEN_ONCE)
        elseif not only_totals then
            output.coverage = session:coverage(memory.slot)
        end
        table.insert(outputs, output)
    end
    for _, output in ipairs(launch.outputs(plan)) do
        add(target.of_param(plan, output.param))
    end
    for i, each in ipairs(slots.inner(plan)) do
        if each.writable then -- a variable's array may be there for the source's other kernels
            add(target.of_inner(each, #plan.kernel.params + i), each.array, each.is_in_variable)
        end
    end
    return outputs
end

return coverage
