-- Memory stays flat over long runs.
local endurance = require "endurance"
local native = require "gridsh.native"
local report = require "report"

local MIB = 1 << 20
-- A GPU hands out memory in pieces of this size.
local MOST_DEVICE_MIB = 2

local function hold_flat(title, run, count, most_host_mib)
    local started = native.clock()
    local growth = run(report.program, count)
    local detail = ("%d KiB of it Lua's; %.1f s"):format(
        growth.lua // 1024,
        native.clock() - started
    )
    report.at_most(most_host_mib, title .. ": host growth, MiB", growth.host / MIB, detail)
    detail = ("%d arrays more"):format(growth.arrays)
    report.at_most(MOST_DEVICE_MIB, title .. ": device growth, MiB", growth.device / MIB, detail)
end

-- A leak of 48 bytes a round would miss this.
hold_flat("100,000 rounds", endurance.rounds, 100000, 4)
-- The history holds the latest 2,000 entries, and they are scattered over the heap.
hold_flat("1,000 redefinitions", endurance.redefinitions, 1000, 8)
