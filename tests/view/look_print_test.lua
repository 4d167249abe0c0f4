local native = require "gridsh.native"
local samples = require "look_samples"
local t = require "harness"

local function prints(a, expected)
    t.equal(samples.lines(a), samples.lines(expected))
end

t.test("every type and layout prints its values", function()
    samples.each_layout(function(dtype, options, label)
        local a, values = samples.scattered({ 3, 5 }, dtype, options)
        local lines, printed = samples.lines(a), {}
        t.equal(
            lines[1],
            "3 x 5 " .. dtype .. (options.pitched and ", pitch " .. a.pitch .. " bytes" or "")
        )
        for row = 3, #lines do
            for word in lines[row]:gmatch(" (%S+)") do
                table.insert(printed, tonumber(word))
            end
        end
        t.equal(gpu.array(printed, dtype):totable(), values, label)
    end)
end)

t.test("a large array shows its corners, with indices", function()
    prints(
        gpu.arange({ 100, 200 }, "i32"),
        [[
100 x 200 i32
        [0]    [1]    [2]  ...  [197]  [198]  [199]
 [0]      0      1      2  ...    197    198    199
 [1]    200    201    202  ...    397    398    399
 [2]    400    401    402  ...    597    598    599
 ...    ...    ...    ...  ...    ...    ...    ...
[97]  19400  19401  19402  ...  19597  19598  19599
[98]  19600  19601  19602  ...  19797  19798  19799
[99]  19800  19801  19802  ...  19997  19998  19999]]
    )
end)

t.test("only what is shown is fetched", function()
    local a, read, reads = gpu.zeros { 2000, 2000 }, native.read, 0
    native.read = function(...)
        reads = reads + 1
        return read(...)
    end
    tostring(a)
    native.read = read
    t.equal(reads, 36)
end)

t.test("a small array is shown in full, in blocks that fit the line", function()
    local text = tostring(gpu.arange(100))
    for i = 0, 99 do
        t.contains(text, ("[%d]"):format(i))
    end
    for _, line in ipairs(samples.lines(text .. "\n" .. tostring(gpu.rand { 90, 90, 3 }))) do
        assert(#line <= 100, line)
    end
end)

t.test("floats line up at the point, in the fewest digits that tell them apart", function()
    prints(
        gpu.array { { 0.1, -12.25 }, { 100, 1.0000001 } },
        [[
2 x 2 f32
             [0]          [1]
[0]    0.1        -12.25
[1]  100            1.0000001]]
    )
    t.contains(gpu.array { 16777216, -0.0, 0 / 0, -1 / 0 }, "16777216", "-0 ", " nan", "-inf")
    t.contains(gpu.array({ 1 / 3 }, "f64"), "0.33333333")
end)

t.test("one very large or small value puts all in scientific notation", function()
    t.contains(gpu.array { 1.25e-7, 3 }, "1.25e-07  3.00e+00")
    t.contains(gpu.array({ 1e300, 0 }, "f64"), "1e+300", "0e+00")
end)

t.test("64-bit integers are exact", function()
    t.contains(gpu.full(1, -1, "i64"):astype("u64"), "18446744073709551615")
    t.contains(gpu.full(1, math.mininteger, "i64"), "-9223372036854775808")
end)

t.test("pixels and planes are grouped", function()
    t.contains(gpu.arange({ 2, 2, 3 }, "u8"), "[1]  ( 6  7  8)  ( 9 10 11)")
    local text = tostring(gpu.arange({ 4, 5, 6, 7 }, "i32"))
    t.contains(text, "plane [0, 0]", "\n...\nplane [3, 4]", "839")
    t.lacks(text, "plane [0, 1]")
end)

t.test("elements that were never written are marked", function()
    local a = gpu.empty({ 2, 3 }, "i32", { pitched = true })
    a:set(1, 1, 7)
    t.equal({ table.unpack(samples.lines(a), 3) }, {
        "[0]    ?    ?    ?",
        "[1]    ?    7    ?",
        "? marks what was never written: 5 of 6 elements",
    })
    t.lacks(a:fill(0), "?")
end)

t.test("a freed array says so", function()
    local a = gpu.ones { 2, 3 }
    a:free()
    t.equal(tostring(a), "2 x 3 f32 (freed)")
end)
