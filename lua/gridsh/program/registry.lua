-- The kernels and variables that a program announces as it starts, and the variables' memory.
local buffers = require "gridsh.program.buffers"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local past = require "gridsh.launch.past"
local sites = require "gridsh.program.sites"
local status = require "gridsh.program.status"

local registry = { calls = {} }
local calls = registry.calls

---@class gridsh.KnownKernel
---@field kernel gridsh.Kernel
---@field layout gridsh.KernelLayout
---@field most_shared integer dynamic bytes that a launch may ask for
---@field plan gridsh.Plan? of its last launch, if that can be repeated raw
---@field accepted gridsh.ProgramCall? its last launch that was accepted

---A __device__, __constant__ or __managed__ variable.
---@class gridsh.KnownVariable
---@field unit gridsh.Unit
---@field declared gridsh.DeclaredVariable
---@field shadow integer the address of its stand-in on the host
---@field has_addresses boolean it starts out as the address of a function or a variable
---@field is_managed boolean? the shadow then has the contents, between launches
---@field first_value string? if the program calls cudaDeviceReset
---@field as_buffer table what judging the sizes of its copies needs
---@field twin gridsh.Buffer? has the contents between launches, once the program has asked for its address

calls["register binary"] = function(run)
    run.binary_count = run.binary_count + 1
end

local function registering(run)
    return run.built.sources[run.binary_count] or { kernels = {}, unit = { variables = {} } }
end

calls["register kernel"] = function(run, call)
    local kernel = lists.find(registering(run).kernels, function(each)
        return each.symbol == call.bytes
    end)
    run.kernels[call[1]] = run.kernels[call[1]] or kernel and { kernel = kernel }
end

local function register_variable(run, call)
    local unit = registering(run).unit
    local function is_named(each)
        return each.symbol == call.bytes
    end
    local plain = lists.find(unit.variables, is_named)
    local declared = plain or unit.handle and lists.find(unit.handle:variables(true), is_named)
    if declared then
        run.variables[call[1]] =
            { unit = unit, declared = declared, shadow = call[1], has_addresses = not plain }
        table.insert(run.variable_list, run.variables[call[1]])
        if plain and run.built.can_reset then
            run.variables[call[1]].first_value = unit.handle:read(plain.symbol, 0, plain.bytes)
        end
    end
    return run.variables[call[1]]
end

calls["register variable"] = register_variable

local function whole_value(variable)
    return variable.unit.handle:read(variable.declared.symbol, 0, variable.declared.bytes)
end

calls["register managed variable"] = function(run, call)
    local variable = register_variable(run, call)
    if variable then
        variable.is_managed = true
        local declared = variable.declared -- through a pointer, it is used as registered memory is
        buffers.add(run, {
            kind = "pinned",
            address = variable.shadow,
            bytes = declared.bytes,
            name = declared.name,
            site = sites.of(run, call),
        })
        run.child:write(variable.shadow, whole_value(variable))
        run.unjudged["whether the host touches a __managed__ variable before its synchronise"] =
            true
    end
    return status.Success
end

---@param run gridsh.ProgramRun
---@param address integer
---@return gridsh.KnownVariable? variable whose stand-in on the host holds the address
function registry.variable_around(run, address)
    return lists.find(run.variable_list, function(each)
        return each.shadow <= address and address < each.shadow + each.declared.bytes
    end)
end

---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
---@param position integer of the argument that should have been a symbol
---@param address integer
---@return integer status
function registry.refuse_symbol(run, call, position, address)
    local text = sites.arguments(run, sites.of(run, call), call.name)[position] or ""
    local buffer, inside = buffers.at(run, address), registry.variable_around(run, address)
    local fields = {
        kind = "bad-symbol",
        headline = "is given something that is not a __device__ or __constant__ variable",
    }
    if inside then
        fields.headline = ("is given an address inside `%s`, and not the variable"):format(
            inside.declared.name
        )
        fields.cure = "pass the variable itself, and give the offset in bytes after the size."
    elseif text:find('^"') then
        fields.headline = "is given the variable's name as a string, which CUDA 5 stopped accepting"
        fields.cure = "leave out the quotes."
    elseif text:find("^&") then
        fields.headline = ("is given `%s`, an address, where it wants the variable itself"):format(
            text
        )
        fields.cure = "leave out the &."
    elseif
        buffer
        or text:find("^[%w_]+$") and buffers.at(run, buffers.read_pointer(run, address) or 0)
    then
        fields.headline =
            "is given a pointer from an allocation, and not a __device__ or __constant__ variable"
        fields.cure = "use cudaMemcpy for memory from cudaMalloc."
    end
    return mistakes.fail(run, call, status.InvalidSymbol, fields)
end

---A variable moves whenever a kernel runs in another form, so the program gets the address of a twin.
function calls.cudaGetSymbolAddress(run, call)
    local variable = run.variables[call[1]]
    if not variable then
        return registry.refuse_symbol(run, call, 2, call[1])
    elseif variable.is_managed then
        return status.Success, variable.shadow
    elseif not variable.twin then
        local declared = variable.declared
        variable.unit.host_has_addresses = variable.unit.host_has_addresses
            or variable.has_addresses
        local a = buffers.new_twin(declared.bytes)
        variable.unit.handle:copy(declared.symbol, 0, a, true)
        variable.twin = buffers.add(run, {
            kind = "symbol",
            array = a,
            address = native.address(a),
            bytes = declared.bytes,
            name = declared.name,
            site = sites.of(run, call),
        })
    end
    return status.Success, variable.twin.address
end

function calls.cudaGetSymbolSize(run, call)
    local variable = run.variables[call[1]]
    if not variable then
        return registry.refuse_symbol(run, call, 2, call[1])
    end
    return status.Success, variable.declared.bytes
end

---@param run gridsh.ProgramRun
function registry.reset(run)
    for _, variable in ipairs(run.variable_list) do
        if variable.first_value and not variable.is_managed then
            variable.unit.handle:write(variable.declared.symbol, 0, variable.first_value)
            variable.twin, past.variable_changes = nil, past.variable_changes + 1
        end
    end
end

---@param run gridsh.ProgramRun
---@param unit gridsh.Unit of the kernel that is about to run
function registry.before_launch(run, unit)
    for _, variable in ipairs(run.variable_list) do
        local declared = variable.declared
        if variable.unit == unit and variable.is_managed then
            unit.handle:write(declared.symbol, 0, run:read(variable.shadow, declared.bytes))
            past.variable_changes = past.variable_changes + 1
        elseif variable.unit == unit and variable.twin then
            unit.handle:copy(declared.symbol, 0, variable.twin.array, false)
        end
    end
end

---@param run gridsh.ProgramRun
---@param unit gridsh.Unit
---@param is_written table<gridsh.Buffer, boolean> through a pointer
function registry.after_launch(run, unit, is_written)
    for _, variable in ipairs(run.variable_list) do
        if variable.unit == unit and variable.is_managed then
            run.child:write(variable.shadow, whole_value(variable))
        elseif variable.unit == unit and variable.twin and not is_written[variable.twin] then
            unit.handle:copy(variable.declared.symbol, 0, variable.twin.array, true)
        end
    end
end

return registry
