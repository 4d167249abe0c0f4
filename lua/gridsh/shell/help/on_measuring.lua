-- Help on checking, timing, tuning and profiling.

local EXPECT =
    { "expect", "What outputs should hold, by parameter name, as in `{out = reference}`" }
local TOLERANCE =
    { "rtol, atol", "How far floats may be from that; by default, what rounding explains" }
local WARM = { "warm", "`true` leaves the arrays in the L2 cache between samples" }

---@type gridsh.Topic[]
return {
    {
        name = "k:check",
        usage = "k:check(configuration, arguments...)",
        summary = "Looks for faults in a launch, and leaves the arrays as they were.",
        details = [[
The report has `ok`, `findings` and `unjudged`. A finding has a `kind`, a `message`, a `line`, an
`arg` and a `count`, a word for each of its `causes`, and the corrected `launch` if there is one.

`report:coverage(a)` is an array that holds 0 where no thread wrote `a`, 1 where one did and 2 where
several did. `report:save(path, a)` draws that as a PNG.]],
        options = { EXPECT, TOLERANCE },
        example = [[
report = scale:check({grid = {3, 3}, block = {16, 16}}, gpu.empty{48, 64}, a, 64, 48)
report
report:save("coverage.png")]],
    },
    {
        name = "k:time",
        usage = "k:time(configuration, arguments...)",
        summary = "Times a launch, and leaves the arrays as they were.",
        details = [[
Each sample starts from the same arrays and a cold cache, and the host's delay is left out. The
result has `median_ms`, `min_ms`, `max_ms`, `noise` and `samples`. On a GPU it also has the `bytes`
moved, the `bandwidth` in bytes a second, and that as a `share` of a plain copy's.]],
        options = {
            WARM,
            {
                "transfers",
                "`true` adds `upload_ms` for the arrays read, and `download_ms` for those written",
            },
            { "bytes", "The bytes moved, if you would rather count them yourself" },
        },
        example = "scale:time({transfers = true}, b, a, 64, 48)",
    },
    {
        name = "gpu.time",
        usage = "gpu.time(work, options)",
        summary = "Times a function, with a result like that of `k:time`.",
        details = [[
It runs once guarded and then many times with raw launches, so its effects repeat. If it waits for
the device, or computes for long in Lua, the time includes that, and the result says so.]],
        options = { WARM, { "bytes", "The bytes that it moves, to get a bandwidth" } },
        example = "gpu.time(function() scale(b, a, 64, 48) end)",
    },
    {
        name = "k:tune",
        usage = "k:tune(configuration, arguments...)",
        summary = "Searches for the fastest block and defines, and leaves the arrays as they were.",
        details = [[
Every candidate first runs guarded, and has to write what the configuration as given does. The result
has `best`, a configuration for `k:launch`, and `results`, fastest first, each with its `grid`,
`block`, `defines`, `status`, and `median_ms` or the `reason` that it was rejected.
`result:save(path)` writes those as .csv or .json.

With a `space`, a `block` that is given stays as it is, so make it a function of the defines if it
depends on them. On the emulator, candidates are ranked by a profile's counts, as their `cost`.]],
        options = {
            {
                "space",
                "Values to try for defines or template parameters, as in `{TILE = {8, 16}}`",
            },
            { "blocks", "The blocks to try, in place of the usual ones" },
            WARM,
            EXPECT,
            TOLERANCE,
        },
        example = "result = scale:tune({}, b, a, 64, 48)\nscale:launch(result.best, b, a, 64, 48)",
    },
    {
        name = "k:profile",
        usage = "k:profile(configuration, arguments...)",
        summary = "Counts what each line costs, and leaves the arrays as they were.",
        details = [[
The result has `lines`, each with its `instructions` and the share of lanes `active`; `accesses`, each
with its `line`, `arg`, `bytes`, and `sectors` or `bank_conflicts`; the totals of those; and `advice`.
On a GPU it also has `registers`, `spill_bytes`, `occupancy` and `timing`.]],
        example = "scale:profile({block = {1, 32}}, b, a, 64, 48)",
    },
}
