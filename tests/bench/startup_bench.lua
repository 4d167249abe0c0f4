-- From process start to exit, for a script that needs no device.
local native = require "gridsh.native"
local report = require "report"

local RUNS = 100
local loop = "for i in $(seq %d); do %s -e 'print(1)'; done"
local started = native.clock()
report.output_of(loop:format(RUNS, report.program))
local milliseconds = (native.clock() - started) * 1000 / RUNS
report.at_most(20, "gridsh -e 'print(1)', in ms", milliseconds, ("mean of %d runs"):format(RUNS))
