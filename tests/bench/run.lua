-- gridsh tests/bench/run.lua [WORD]: runs tests/bench/*WORD*_bench.lua. It fails if a target is missed.
package.path = "tests/bench/?.lua;" .. package.path
local report = require "report"

print("on " .. tostring(gpu.device()))
for path in report.output_of("ls tests/bench/*_bench.lua"):gmatch("[^\n]+") do
    if path:find(arg[1] or "", 1, true) then
        print(path)
        dofile(path)
        collectgarbage()
    end
end
os.exit(report.missed == 0, true)
