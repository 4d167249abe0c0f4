-- The transposes of the examples at three sizes. Run as a script, it launches each raw, for a
-- profiler to watch.
package.path = "tests/bench/?.lua;" .. package.path
local kernels, rungs = require("jobs").example("transpose"), {}

for _, side in ipairs { 256, 2048, 8192 } do
    local arguments = { gpu.zeros { side, side }, gpu.rand { side, side }, side }
    for _, name in ipairs { "naive", "tiled", "padded" } do
        local config =
            { grid = { side // 32, side // (name == "naive" and 8 or 32) }, block = { 32, 8 } }
        local title = ("%s %d"):format(name, side)
        table.insert(
            rungs,
            { title = title, kernel = kernels[name], config = config, arguments = arguments }
        )
    end
end

if ... ~= "ladder" then
    for _, rung in ipairs(rungs) do
        rung.config.raw = true
        rung.kernel:launch(rung.config, table.unpack(rung.arguments))
    end
end
return rungs
