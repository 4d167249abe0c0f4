-- Whole programs that do what real ones do, and which must not be misjudged.
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local marked_place = require "marked_place"
local t = require "harness"

local FOLDER = "tests/data/programs/"

local function idiom(name, options)
    return gpu.run(FOLDER .. "idioms.cu", { args = { name }, options = options })
end

local function outcome(result)
    return { result.output, lists.pluck(result.findings, "kind") }
end

t.test("a write marks its own bytes, whatever type the buffer first had", function()
    local result = idiom "arena"
    t.equal(outcome(result), { "", { "unwritten" } })
    t.contains(
        result.findings[1].message,
        "32 elements of `words` that nothing wrote, from element 32",
        marked_place(FOLDER .. "idioms.cu", "half is unwritten")
    )
end)

t.test("kernels of one name are counted apart", function()
    t.equal(idiom("arena").unjudged, {})
end)

t.test("an object with virtual functions passes from one kernel to another", function()
    local result = idiom "objects"
    t.equal(outcome(result), { "49\n", {} })
    t.contains(result.unjudged[1], "create", "measure", "virtual functions")
end)

t.test("the host fetches the address of a function, and passes it to a kernel", function()
    t.equal(outcome(idiom "callback"), { "15\n", {} })
end)

t.test("the host may share a counter with a kernel whose atomics are for the system", function()
    t.equal(outcome(idiom "shared_counter"), { "132\n", {} })
end)

t.test("a memset may leave out what a buffer has to spare", function()
    local result = idiom "roomy"
    t.equal(outcome(result), { "", { "wrong-size" } })
    t.contains(result.findings[1].message, marked_place(FOLDER .. "idioms.cu", "counts elements"))
end)

t.test("buffers have their names in an optimised build", function()
    t.equal(idiom("roomy", "-O2").findings[1].buffer, "`exact`")
end)

t.test("a write that a barrier parts from the read is not called a lost update", function()
    t.contains(idiom("all_write").findings[1].message, "Let only one of them write")
end)

t.test("advice names the lines that matter, and not whole chains of calls", function()
    t.contains(
        table.concat(idiom("deep").advice, "\n"),
        ("is read at %s before"):format(marked_place(FOLDER .. "idioms.cu", "too soon")),
        ("at %s, called from %s (30 times)."):format(
            marked_place(FOLDER .. "idioms.cu", "allocates"),
            marked_place(FOLDER .. "idioms.cu", "steps")
        )
    )
end)

t.test("compiling takes nothing from the time for checks", function()
    local timeline, run = require "gridsh.program.timeline", { activities = {} }
    local started = native.clock()
    do
        local _ <close> = timeline.measure(run, "checking")
        pcall(native.compile, "#error is never cached", "slow.cu", {}, {}, {}, "nvcc")
    end
    t.equal(run.activities.checking.seconds < (native.clock() - started) / 2, true)
end)

t.test("a vote that has .sync after its mode is not taken for an old one", function()
    t.equal(idiom("pool").notes, {})
end)

t.test("the pool of memory can be tuned", function()
    t.equal(outcome(idiom "pool"), { "0 0\n", {} })
end)

t.test("a header goes by its path from the current folder", function()
    t.contains(idiom("header").findings[1].message, " " .. FOLDER .. "idioms.cuh:3")
end)

t.test("old shuffles and votes build beside the toolkit's headers, as code for today", function()
    local result = gpu.run(FOLDER .. "old_warp.cu")
    t.equal(outcome(result), { "1315\n", {} })
    t.equal(result.launches[1].kernel.ptx:match("vote%.[ab]"), nil)
end)

t.test("a kernel that launches others builds, and runs on a GPU", function()
    local result = gpu.run(FOLDER .. "nested.cu")
    if native.device().backend == "cpu" then
        t.equal(outcome(result), { "1\n", { "unsupported" } })
        t.contains(
            result.findings[1].message,
            "needs a GPU",
            marked_place(FOLDER .. "nested.cu", "nests")
        )
    else
        t.equal(outcome(result), { "1\n2\n", {} })
    end
end)

t.test("Thrust runs clean, and a fault inside it has the program's line", function()
    t.equal(outcome(gpu.run(FOLDER .. "thrust.cu")), { "499500\n", {} })
    local found = gpu.run(FOLDER .. "thrust.cu", { args = { "too far" } }).findings[1]
    t.contains(found.message, "out-of-bounds", marked_place(FOLDER .. "thrust.cu", "sums"))
    t.contains(found.message, "cub::DeviceReduceSingleTileKernel, launched")
end)

t.test("a plain pointer given to Thrust, or kept while its vector grows, has a cure", function()
    for case, cure in pairs { plain = "thrust::device_ptr", grown = "take its pointer again" } do
        t.contains(gpu.run(FOLDER .. "thrust.cu", { args = { case } }).findings[1].cure, cure)
    end
end)
