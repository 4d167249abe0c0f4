-- The emulator on one core, against the same loop in scalar C at -O2.
local report = require "report"

local ROUNDS = 5
local core = report.output_of("taskset -cp $$"):match(": (%d+)")
local on_one_core = "taskset -c " .. core .. " "
local scalar_program = report.program:gsub("[^/]*$", "scalar_julia", 1)
local picture = os.tmpname()

local emulated, scalar = math.huge, math.huge
for _ = 1, ROUNDS do
    local example = ("%s --device cpu examples/julia.lua %s.png"):format(report.program, picture)
    local median, unit =
        report.output_of(on_one_core .. example):match("([%d.]+) (m?s) on the emulator")
    emulated = math.min(emulated, tonumber(median) * (unit == "s" and 1000 or 1))
    local output = report.output_of(on_one_core .. scalar_program .. " 1024 1024")
    scalar = math.min(scalar, tonumber(output:match("^# (%S+)")))
end
os.remove(picture)
os.remove(picture .. ".png")

report.at_most(
    1.5,
    "Julia 1024 x 1024, emulator over scalar C",
    emulated / scalar,
    ("%.0f ms against %.0f ms"):format(emulated, scalar)
)
