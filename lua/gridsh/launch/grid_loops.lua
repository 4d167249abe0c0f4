-- Whether a kernel has a loop that steps by its grid, and so is meant for fewer blocks than cover its data.
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"

local grid_loops = {}

---What a load gives does not grow with its address, so only arithmetic counts.
local function arithmetic_of(kernel)
    local _, start = kernel.ptx:find(".entry " .. kernel.symbol .. "(", 1, true)
    local body, found = kernel.ptx:match("%b{}", start), {}
    for op, operands in body:gmatch("%s(%l+)%.[%w.:]+%s+(%%[^;%[\n]*);") do
        local registers = {}
        for register in operands:gmatch("%%[%w_.]+") do
            table.insert(registers, register)
        end
        table.insert(found, { op = op, result = table.remove(registers, 1), sources = registers })
    end
    return found
end

local function made_from(users, register, found)
    for _, user in ipairs(users[register] or {}) do
        if not found[user] then
            found[user] = true
            made_from(users, user, found)
        end
    end
    return found
end

---A counter is made from itself, and is compared. A pointer that steps through rows is not compared.
local function steps_counter(instruction, users, is_step)
    local later = made_from(users, instruction.result, {})
    local has_step = lists.any(instruction.sources, function(source)
        return is_step[source] and not later[source]
    end)
    local has_counter = lists.any(instruction.sources, function(source)
        return later[source]
    end)
    return has_step
        and has_counter
        and lists.any(lists.sorted_keys(later), function(register)
            return register:find("^%%p%d")
        end)
end

---@param kernel gridsh.Kernel
---@param axis integer
---@return boolean
function grid_loops.has_one(kernel, axis)
    if not kernel.reads.gridDim[axis] then
        return false
    end
    local instructions, users = arithmetic_of(kernel), {}
    for _, instruction in ipairs(instructions) do
        for _, source in ipairs(instruction.sources) do
            users[source] = users[source] or {}
            table.insert(users[source], instruction.result)
        end
    end
    local is_step = made_from(users, "%nctaid." .. geometry.AXES[axis], {})
    return lists.any(instructions, function(instruction)
        local adds = instruction.op == "add" or instruction.op == "sub" or instruction.op == "mad"
        return adds and is_step[instruction.result] and steps_counter(instruction, users, is_step)
    end)
end

return grid_loops
