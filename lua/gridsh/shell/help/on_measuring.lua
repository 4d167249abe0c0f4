-- Help on checking, explaining, timing, estimating, tuning and profiling.

local EXPECT = {
    "expect",
    "What the one output should equal (an array, or a number for one element), or a table such as `{out = reference}`",
}
local TOLERANCE =
    { "rtol, atol", "How far floats may be from `expect`; by default, enough for rounding" }
local WARM = { "warm", "`true` leaves the arrays in the L2 cache between samples" }

local CARD =
    { "gpu", 'The card to estimate for, such as `"T4"`; by default the GPU in use, or an H100' }

---@type gridsh.Topic[]
return {
    {
        name = "k:check",
        usage = "k:check(configuration, arguments...)",
        summary = "Looks for faults in a launch, and leaves the arrays as they were.",
        details = [[
The report has `ok`, a list of `findings`, and a list of what was left `unjudged`. A finding has a
`kind`, a `message`, a `count`, and a word for each of its `causes`. Where they apply, it also has
the `file` and `line`, the parameter's name as `arg`, and a corrected `launch`.

`block` and `thread` (x first) name the lowest thread at fault, `element` is the flat index that it
touched, and `access` is `"read"`, `"write"` or `"atomic"`. For a race, `other` has the same fields for
the other thread.

A `mismatch` has `where` and `likeness` as `gpu.diff` gives them, and up to six wrong elements as
`samples`, each with `index`, `got` and `expected`. Its `formula` is that of the first.

`report:coverage(a)` is an array that holds 0 where no thread wrote `a`, 1 where one did and 2 where
several did. `report:save(path, a)` draws that array as a PNG.]],
        options = { EXPECT, TOLERANCE },
        example = [[
report = scale:check({grid = {3, 3}, block = {16, 16}}, gpu.empty{48, 64}, a, 64, 48)
report
report:save("coverage.png")]],
    },
    {
        name = "k:test",
        usage = "k:test(options)",
        summary = "Runs `k:check` over the sizes and inputs that break kernels, and shrinks a failure.",
        details = [[
`launch(s, input)` is called for each run, with the sizes in `s`. It returns what `k:check` takes, or
nothing to skip those sizes. `input(shape, dtype, options)` makes an array of this run's kind of
values, such as negative, large or tied ones. Its options are `low`, `high` and `pitched`.

The result has `ok`, the number of `runs`, the `seed`, and a list of what was left `unjudged`.
`is_cut_short` says whether the time ran out. A `failure` has the smallest failing `sizes`, their
`report`, and the kind of `inputs`. `result:paste()` gives the lines that repeat it at the prompt.
Where sizes of 1 or equal sizes could hide the cause, `failure.explained` has the `sizes` and the
`report` of the same fault at sizes that differ.]],
        options = {
            {
                "sizes",
                "By name: `{low, high}`, `{low, high, multiple = 16}`, `{values = {3, 5}}` or a number",
            },
            { "launch", "The function that makes the launch of one run" },
            { "seed", "Picks the runs and their inputs; 1 by default" },
            { "seconds", "The time budget; 10 by default" },
            { "runs", "The most runs; 200 by default" },
        },
        example = [[
scale:test{sizes = {w = {1, 99}, h = {1, 99}}, runs = 20, launch = function(s, input)
    return {}, gpu.empty{s.h, s.w}, input{s.h, s.w}, s.w, s.h
end}]],
    },
    {
        name = "k:why",
        usage = "k:why(configuration, arguments...)",
        summary = "Says how one element gets its value, and leaves the arrays as they were.",
        details = [[
The result has the element's `value`, and the `block`, `thread` and `line` that wrote it. `variables`
are those of that line. `formula` gives the element in terms of the inputs, and `inputs` has the flat
indices that flow into it, by parameter. `steps` are the variables and stores that the value passed
through, each with a `line`, a `name` or a `place`, and a `value`.

If `is_written` is false, `nearest` has the `block` and `thread` that came nearest, and the `line` of
the test that stopped that thread. `origins` say where a NaN or an infinity was made. `is_cut` and
`is_reproduced` say whether the story is whole, and whether the replay gave the launch's value.]],
        options = {
            {
                "at",
                "The element, as in `{out = {row, column}}`; by default the first mismatch or NaN",
            },
            EXPECT,
            TOLERANCE,
        },
        example = "scale:why({at = {out = {2, 5}}}, b, a, 64, 48)",
    },
    {
        name = "k:trace",
        usage = "k:trace(configuration, arguments...)",
        summary = "Lists what one thread does, and leaves the arrays as they were.",
        details = [[
Each of the result's `steps` has a `kind` and a `line`. A `"set"` has the variable's `name` and
`value`. A `"read"`, `"write"` or `"atomic"` has its `place` as text, the array as `arg`, a flat
`element` and a `value`. A `"branch"` has the `to_line` at which the thread goes on. The other kinds
are `"barrier"`, `"call"` and `"return"`. Only the printed trace has its loops folded.]],
        options = {
            { "who", "The thread, as in `{block = {0, 1}, thread = {0, 3}}`, with x first" },
            { "only", "The name of a variable or an array, or a list of names" },
            { "lines", "A line, or `{first, last}`" },
        },
        example = "scale:trace({who = {thread = {3, 1}}}, b, a, 64, 48)",
    },
    {
        name = "k:time",
        usage = "k:time(configuration, arguments...)",
        summary = "Times a launch, and leaves the arrays as they were.",
        details = [[
Each sample starts from the same arrays and a cold L2 cache, and counts only the kernel's own time.
The result has `median_ms`, `min_ms`, `max_ms`, `noise` and `samples`. On a GPU it also has the
`bytes` moved, the `bandwidth` in bytes a second, and its `share` of the bandwidth of a plain copy.
On the emulator, or if you give `gpu`, its `estimate` is that of `k:estimate`.]],
        options = {
            WARM,
            CARD,
            {
                "transfers",
                "`true` adds `upload_ms` for the arrays read, and `download_ms` for those written",
            },
            { "bytes", "The bytes moved, if you would rather count them yourself" },
        },
        example = "scale:time({transfers = true}, b, a, 64, 48)",
    },
    {
        name = "k:estimate",
        usage = "k:estimate(configuration, arguments...)",
        summary = "Works out the time that `k:time` would measure on a card, without running the launch.",
        details = [[
The result has `ms`, the card's name as `gpu`, and the resource that sets the time as `limit`. That is
one of `launch`, `latency`, `memory`, `l2_cache`, `l1_cache`, `shared`, `constant`, `atomics`, `fp32`,
`fp64`, `fp16`, `integer`, `special`, `tensor` and `issue`. `limits` gives the milliseconds that each
would take by itself, and `reason` explains the limit in a sentence.

The result also has `registers`, `occupancy`, `waves`, `flops`, and the `bytes` to and from the card's
memory. `from_data_sheet` is true for a card that was not measured. `notes` say what makes the estimate
less sure, and `is_lower_bound` is true if a loop had not ended when the time for sampling ran out.]],
        options = { CARD, { "warm", "`true` takes the arrays to be in the L2 cache, if they fit" } },
        example = 'scale:estimate({gpu = "T4"}, b, a, 64, 48)',
    },
    {
        name = "gpu.time",
        usage = "gpu.time(work, options)",
        summary = "Times a function, with a result like that of `k:time`.",
        details = [[
The function runs once with guarded launches, and then many times with unguarded ones, so its
effects repeat. If it waits for the device, or computes for long in Lua, the time includes that
delay, and the result says so.]],
        options = { WARM, { "bytes", "The bytes that the function moves, to get a bandwidth" } },
        example = "gpu.time(function() scale(b, a, 64, 48) end)",
    },
    {
        name = "k:tune",
        usage = "k:tune(configuration, arguments...)",
        summary = "Searches for the fastest block and defines, and leaves the arrays as they were.",
        details = [[
Each candidate first runs guarded, and must give the same output as the configuration that you
passed. The result has `best`, a configuration for `k:launch`, and `results`, which lists the
candidates, fastest first. Each has its `grid`, `block`, `defines` and `status`, and either
`median_ms` or the `reason` that it was rejected. `result:save(path)` writes the list as .csv or
.json.

If you give both `space` and `block`, the block is not varied, but it may be a function of the
defines. On the emulator, or if you give `gpu`, candidates are ranked by their `estimate_ms` in place
of `median_ms`. Each then also has a `cost`, which is worked out from the counts of `k:profile`.]],
        options = {
            {
                "space",
                "Values to try for defines or template parameters, as in `{TILE = {8, 16}}`",
            },
            { "blocks", "The blocks to try, in place of the usual ones" },
            WARM,
            CARD,
            EXPECT,
            TOLERANCE,
        },
        example = "result = scale:tune({}, b, a, 64, 48)\nscale:launch(result.best, b, a, 64, 48)",
    },
    {
        name = "k:profile",
        usage = "k:profile(configuration, arguments...)",
        summary = "Says what limits a launch and what each line costs, and leaves the arrays as they were.",
        details = [[
In the result, each of the `lines` has its `instructions`, and the share of a warp's threads that
are `active`. Each of the `accesses` has its `line`, `arg` and `bytes`, and either its
`bank_conflicts` or its `sectors`, the 32-byte pieces of global memory that it touches. The result
also has the totals of those counts, `registers`, `spill_bytes`, `occupancy`, an `estimate`, and on a
GPU a `timing`.

Its `verdict` has the `limit`, the `share` of the time that the limit takes, and a `roofline`.
`advice` is a list of sentences, and `gains` says how many times faster each would make the launch.]],
        options = { CARD, WARM },
        example = "scale:profile({block = {1, 32}}, b, a, 64, 48)",
    },
}
