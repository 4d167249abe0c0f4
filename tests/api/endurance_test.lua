-- Shorter runs of tests/bench/endurance_bench.lua. They are too short to show in the size of the process;
-- under SANITIZE=1 a leak in C fails them.
local endurance = dofile "tests/bench/endurance.lua"
local t = require "harness"

local function require_flat(growth, lua_bytes)
    t.equal(growth.arrays, 0, "further arrays")
    assert(growth.lua <= lua_bytes, ("Lua holds %d bytes more"):format(growth.lua))
    if t.on_emulator() then -- other tests share a GPU
        t.equal(growth.device, 0, "further bytes on the device")
    end
end

t.test("rounds of allocate, launch and drop leave nothing behind", function()
    local ROUNDS = 5000
    require_flat(endurance.rounds(t.quote(t.program), ROUNDS), 8 * ROUNDS)
end)

t.test("a kernel that is typed again leaves only its line in the history", function()
    local REDEFINITIONS, HISTORY_BYTES = 40, 500
    local growth = endurance.redefinitions(t.quote(t.program), REDEFINITIONS)
    require_flat(growth, REDEFINITIONS * HISTORY_BYTES)
end)
