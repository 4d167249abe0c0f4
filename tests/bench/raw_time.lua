-- gridsh tests/bench/raw_time.lua JOB: prints the milliseconds of a raw launch, to be run under a tool.
package.path = "tests/bench/?.lua;" .. package.path
local report = require "report"

local kernel, config, arguments = require("jobs")[arg[1]]()
config.raw = true
print(
    "milliseconds",
    report.median(3, function()
        return report.device_time(kernel.launch, kernel, config, table.unpack(arguments))
    end)
)
