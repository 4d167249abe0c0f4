-- Holding contenders to the results of a reference, each from the same start.
local errors = require "gridsh.errors"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local output = require "gridsh.compare.output"
local set_of = require "gridsh.set_of"
local state = require "gridsh.compile.state"
local words = require "gridsh.look.words"

local trial = {}

---@class gridsh.Trial
---@field snapshot gridsh.Snapshot
---@field is_written table<gridsh.Array, boolean> by any contender
---@field config gridsh.Config
---@field outputs gridsh.Output[]
---@field reference gridsh.Contender?
---@field value any what the reference returned
local Trial = {}
Trial.__index = Trial

-- These say nothing about a contender.
local ENDS_THE_TRIAL = set_of "interrupted device file"
-- A run from an altered start may be endless; it gets this many times the first run's time.
local PATIENCE, LEAST_PATIENCE_SECONDS = 10, 1
local VALUE_TOLERANCE = 1e-4

---Binds every contender's arguments, so that a mistake in them is raised before anything runs.
---@param list gridsh.Contender[]
---@param config gridsh.Config
---@return gridsh.Trial closing it puts everything back
function trial.new(list, config)
    local plans, arrays, is_written = {}, {}, {}
    local function add(a)
        arrays[#arrays + 1] = not is_written[a] and a or nil
        is_written[a] = true
    end
    for i, contender in ipairs(list) do
        plans[i] = contender:plan()
        for _, each in ipairs(launch.writable_arrays(plans[i])) do
            add(each.array)
        end
    end
    local snapshot = native.snapshot(table.unpack(arrays))
    for _, plan in ipairs(plans) do
        snapshot = state.add_to_snapshot(snapshot, plan.kernel)
    end
    return setmetatable(
        { snapshot = snapshot, is_written = is_written, config = config, outputs = {} },
        Trial
    )
end

function Trial:free_outputs()
    for _, each in ipairs(self.outputs) do
        each:free()
    end
    self.outputs = {}
end

function Trial:reset()
    self.snapshot:restore()
    for _, each in ipairs(self.outputs) do
        each:reset()
    end
end

---Catches the errors that are a contender's fault.
---@param work function
---@param ... any its arguments
---@return gridsh.Error? fault
---@return any result
function trial.attempt(work, ...)
    return errors.attempt(ENDS_THE_TRIAL, work, ...)
end

local function try(contender, timeout)
    return trial.attempt(contender.run, contender, timeout)
end

---@return gridsh.Error? how the first output that differs does
function Trial:difference()
    for _, each in ipairs(self.outputs) do
        local why, kind = each:difference(self.reference.name)
        if why then
            local err = errors.new(kind --[[@as string]], why)
            err.arg = each.name
            return err
        end
    end
end

---An element that starts as the answer, say from an earlier launch, would let a contender pass
---without writing it. Those are made wrong, as far as the reference still gets its answer: first
---all of them, and then only those that it put right. What it reads or leaves alone stays.
---@param each gridsh.Output
---@param timeout number
function Trial:spoil(each, timeout)
    local original <close> = output.copy_of(each.start)
    local witness = original
    for _ = 1, 2 do
        if not each:spoil(original, witness) then
            break
        end
        self:reset()
        if try(self.reference, timeout) then
            break
        elseif not self:difference() then
            return
        end
        witness = each.array
    end
    each:unspoil(original)
end

function Trial:find_outputs(plan)
    local is_listed = {}
    local function add(name, a)
        if self.is_written[a] and not is_listed[a] then
            is_listed[a] = true
            table.insert(self.outputs, output.new(name, a))
        end
    end
    for number, param in ipairs(plan.kernel.params) do
        add(param.name, native.pointee(plan.arguments[number]))
    end
    for _, each in ipairs(plan.reached) do
        add(each.name, each.array)
    end
end

---@return gridsh.Error? fault
function Trial:take_reference(contender)
    self:find_outputs(contender:plan())
    self:reset()
    local started = native.clock()
    local fault, value = try(contender)
    if fault then
        self:free_outputs()
        return fault
    end
    local timeout = PATIENCE * (native.clock() - started) + LEAST_PATIENCE_SECONDS
    self.reference, self.value = contender, value
    for _, each in ipairs(self.outputs) do
        each:keep_answer(self.config)
    end
    for _, each in ipairs(self.outputs) do
        if not each:starts_as_zeros() then
            self:spoil(each, timeout)
        end
    end
end

local function is_close(value, answer, config)
    if value == answer or (value ~= value and answer ~= answer) then
        return true
    elseif type(value) ~= "number" or type(answer) ~= "number" then
        return false
    end
    local rtol = config.rtol or (math.type(answer) == "float" and VALUE_TOLERANCE or 0)
    local tolerance = (config.atol or 0) + rtol * math.abs(answer)
    return tolerance < math.huge and math.abs(value - answer) <= tolerance
end

---@return gridsh.Error?
function Trial:value_difference(value)
    if value == nil or self.value == nil or is_close(value, self.value, self.config) then
        return nil
    end
    local function text(number)
        return type(number) == "number" and words.number(number, 9) or tostring(number)
    end
    local why = ("it returns %s where %s returns %s"):format(
        text(value),
        self.reference.name,
        text(self.value)
    )
    return errors.new("mismatch", why)
end

---A kernel that adds into its output with atomics is right, but was given the wrong start.
---@return boolean
function Trial:agrees_from_zeros(contender, name, timeout)
    for _, each in ipairs(self.outputs) do
        if each.name == name and not each:starts_as_zeros() then
            self:reset()
            native.fill_bytes(each.array, 0)
            return not try(contender, timeout) and not self:difference()
        end
    end
    return false
end

---The first that runs without a fault becomes the reference.
---@param contender gridsh.Contender
---@return gridsh.Error? why it fails
function Trial:judge(contender)
    self:reset()
    if not self.reference then
        return self:take_reference(contender)
    end
    local started = native.clock()
    local fault, value = try(contender)
    local timeout = PATIENCE * (native.clock() - started) + LEAST_PATIENCE_SECONDS
    local difference = not fault and self:difference()
    if difference and self:agrees_from_zeros(contender, difference.arg, timeout) then
        difference.message = ("%s. It agrees if `%s` starts as zeros"):format(
            difference,
            difference.arg
        )
    end
    return fault or difference or self:value_difference(value)
end

---Whether there is anything by which to tell a wrong contender.
---@return boolean
function Trial:has_results()
    for _, each in ipairs(self.outputs) do
        if each.reference:stats().nan < each.reference.size then
            return true
        end
    end
    return self.value ~= nil
end

return trial
