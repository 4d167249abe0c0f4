-- Mistakes whose cause lies away from the line that shows them. Each prints 1 once it is mended.
local marked_place = require "marked_place"
local t = require "harness"

local PATH = "tests/data/programs/slips.cu"

local function run_mended(name)
    local result = gpu.run(PATH, { args = { name, "mended" } })
    assert(result.ok, tostring(result))
    t.equal(result.output, "1\n")
    return result
end

for name, expected in pairs {
    grid_rounded_down = { "unwritten", "leaves 232 elements", "increment<<<4, 256>>> writes every" },
    macro_with_a_sum = { "out-of-bounds", "`BARE_SUM` stands for 976+24" },
    short_allocation = { "out-of-bounds", "told by `n` to use 1,000 elements" },
    size_of_vector = { "uninitialized", "Pass v.size() * sizeof(float)" },
    symbol_by_pointer = { "wrong-size", "sizeof(given) is 8" },
    offset_by_name = { "wrong-size", "counts elements, and not bytes" },
    table_of_rows = { "wrong-size", "holds pointers to rows" },
    uploaded_twice = { "uninitialized", "fills `a` a second time" },
    stale_half = { "unfetched", "is of `next`, which is one launch out of date", "copy `now`" },
    three_in_turn = { "unfetched", "is of `past`", "copy `now`" },
    owner_by_value = { "use-after-free", "Pass the object by reference" },
    freed_by_reset = { "use-after-free", "cudaDeviceReset frees all" },
    pinned_to_free = { "crash", "free pinned memory with cudaFreeHost" },
    struct_copied_back = { "device-pointer", "brings that address to the host, inside `d`" },
    event_too_early = { "stream-race", "before the earlier is queued" },
    same_chunk = { "stream-race", "with the same arguments in both streams" },
} do
    t.test(name, function()
        local result = gpu.run(PATH, { args = { name } })
        local found = assert(result.findings[1], tostring(result))
        local message = found.message:gsub("%s+", " ")
        t.equal(found.kind, expected[1])
        t.contains(message, marked_place(PATH, "here: " .. name), table.unpack(expected, 2))
        run_mended(name)
    end)
end

for _, name in ipairs {
    "tail_by_another_launch",
    "tail_first",
    "in_rounds",
    "every_frame",
    "border_left_alone",
    "two_calls_on_a_line",
} do
    t.test("no finding: " .. name, function()
        run_mended(name)
    end)
end

t.test("a short grid whose last elements are never fetched is only advice", function()
    t.contains(table.concat(run_mended("tail_unused").advice), "leaves 232 elements")
end)

t.test("swapped buffers are left under the names that their pointers ended with", function()
    local arrays = run_mended("stale_half").arrays
    t.equal({ arrays.now:get(0), arrays.next:get(0) }, { 3, 2 })
end)
