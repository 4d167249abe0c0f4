-- The __device__ and __constant__ variables of a source. It may be compiled many times, under other
-- defines or after an edit, and each variable's value follows the compilation that is in use.
local native = require "gridsh.native"

local state = {}

---@class gridsh.DeclaredVariable
---@field name string
---@field symbol string
---@field bytes integer
---@field is_constant boolean

---Where a variable's current value is kept.
---@class gridsh.Storage
---@field unit gridsh.Unit the compilation that has the value
---@field declared gridsh.DeclaredVariable
---@field reached gridsh.Reached[] the arrays that it has been set to point into

---@alias gridsh.State table<string, gridsh.Storage> by symbol

---Carries the values of the variables over to a compilation that is about to be used.
---@param storages gridsh.State
---@param unit gridsh.Unit
function state.move_to(storages, unit)
    for _, declared in ipairs(unit.variables) do
        local old = storages[declared.symbol]
        if not old or old.unit ~= unit then
            local is_inherited = old and unit.handle:inherit(old.unit.handle, declared.symbol)
            local reached = is_inherited and old.reached or {}
            storages[declared.symbol] = { unit = unit, declared = declared, reached = reached }
        end
    end
end

---@param snapshot gridsh.Snapshot of arrays
---@param kernel gridsh.Kernel
---@return gridsh.Snapshot snapshot that also puts back the variables that the kernel can change
function state.add_to_snapshot(snapshot, kernel)
    local storages, saved = kernel.recipe.state, {}
    for _, declared in ipairs(kernel.unit.variables) do
        if not declared.is_constant then
            local symbol, copy = declared.symbol, native.allocate({ declared.bytes }, "u8")
            storages[symbol].unit.handle:copy(symbol, 0, copy, true)
            saved[symbol] = copy
        end
    end
    local function restore_variables()
        for symbol, copy in pairs(saved) do
            if storages[symbol].declared.bytes == copy.bytes then
                storages[symbol].unit.handle:copy(symbol, 0, copy, false)
            end
        end
    end
    local whole = {}
    function whole.restore()
        snapshot:restore()
        restore_variables()
    end
    function whole.__close()
        local _ <close> = snapshot
        restore_variables()
    end
    return next(saved) and setmetatable(whole, whole) or snapshot
end

return state
