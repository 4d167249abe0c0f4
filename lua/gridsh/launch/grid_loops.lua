-- Whether a kernel has a loop that steps by its grid, and so is meant for fewer blocks than cover its data.
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"

local grid_loops = {}

local function body_of(kernel)
    local _, start = kernel.ptx:find(".entry " .. kernel.symbol .. "(", 1, true)
    return kernel.ptx:match("%b{}", start)
end

---What a load gives does not grow with its address, so only arithmetic counts.
local function arithmetic_of(body)
    local found = {}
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

local function users_of(instructions)
    local users = {}
    for _, instruction in ipairs(instructions) do
        for _, source in ipairs(instruction.sources) do
            users[source] = users[source] or {}
            table.insert(users[source], instruction.result)
        end
    end
    return users
end

---@param is_step table<string, boolean> by register
local function has_loop(instructions, users, is_step)
    return lists.any(instructions, function(instruction)
        local adds = instruction.op == "add" or instruction.op == "sub" or instruction.op == "mad"
        return adds and is_step[instruction.result] and steps_counter(instruction, users, is_step)
    end)
end

---@param kernel gridsh.Kernel
---@param axis integer
---@param is_by_threads boolean? the step has to count the threads of the grid, and not just its blocks
---@return boolean
function grid_loops.has_one(kernel, axis, is_by_threads)
    if not kernel.reads.gridDim[axis] then
        return false
    end
    local instructions = arithmetic_of(body_of(kernel))
    local users, name = users_of(instructions), geometry.AXES[axis]
    local is_step = made_from(users, "%nctaid." .. name, {})
    if is_by_threads then
        local has_block = made_from(users, "%ntid." .. name, {})
        for register in pairs(is_step) do
            is_step[register] = has_block[register]
        end
    end
    return has_loop(instructions, users, is_step)
end

---@param kernel gridsh.Kernel
---@param axis integer
---@param param integer of a pointer
---@return boolean whether there is such a loop, and a store through the pointer moves with the grid's size
function grid_loops.writes_in_one(kernel, axis, param)
    if not kernel.reads.gridDim[axis] then
        return false
    end
    local body = body_of(kernel)
    local instructions = arithmetic_of(body)
    local users, from_pointer = users_of(instructions), {}
    local from_grid = made_from(users, "%nctaid." .. geometry.AXES[axis], {})
    if not has_loop(instructions, users, from_grid) then
        return false
    end
    for register in body:gmatch("ld%.param%.%w+%s+(%%%w+), %[[%w_$]+_param_" .. param - 1 .. "%]") do
        made_from(users, register, from_pointer)
    end
    for address in body:gmatch("%sst%.[%w.:]+%s+%[(%%%w+)") do
        if from_pointer[address] and from_grid[address] then
            return true
        end
    end
    return false
end

return grid_loops
