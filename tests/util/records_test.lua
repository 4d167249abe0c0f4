-- JSON, and rows saved as JSON or CSV.
local records = require "gridsh.util.records"
local t = require "harness"

local COLUMNS =
    { "text", "bytes", "largest", "least", "ms", "whole", "tiny", "flag", "nan", "huge", "absent" }
local ROWS = {
    {
        text = 'é "a"\\\n\0\127',
        bytes = "caf\xe9 \x81\x93",
        largest = math.maxinteger,
        least = math.mininteger,
        ms = 1 / 3,
        whole = 2.0,
        tiny = 1e-7,
        flag = false,
        nan = 0 / 0,
        huge = -math.huge,
    },
    { largest = (1 << 53) + 1, flag = true },
}

t.test("rows decode to the same values as those that release 0.1 saved", function()
    local saved = t.decode_json(records.json(COLUMNS, ROWS))
    t.equal(saved, t.decode_json(t.read_file("tests/data/records_0.1.json")))
    t.equal({ saved[1].text, saved[1].bytes }, { ROWS[1].text, "café \u{81}\u{93}" })
    t.contains(records.json(COLUMNS, ROWS), '"nan": null', '"huge": null', '"absent": null')
end)

t.test("64-bit integers come back exactly", function()
    local saved = t.decode_json(records.json(COLUMNS, ROWS))
    t.equal(
        ("%s %s %s"):format(saved[1].largest, saved[1].least, saved[2].largest),
        "9223372036854775807 -9223372036854775808 9007199254740993"
    )
end)

t.test("each row has a line, with the keys in the order of the columns", function()
    t.equal(
        records.json({ "z", "a", "m" }, { { z = 1, a = 0.5 }, { m = "x" } }),
        '[\n  {"z": 1, "a": 0.5, "m": null},\n  {"z": null, "a": null, "m": "x"}\n]\n'
    )
end)

t.test("nested JSON decodes, with nil for null", function()
    t.equal(t.decode_json('{"a": [1, {"b": []}], "c": null}'), { a = { 1, { b = {} } } })
end)

t.test("what is not JSON, or cannot be, is refused", function()
    t.raises(function()
        t.decode_json("[1,\n2,]")
    end, "not JSON")
    t.raises(function()
        records.json({ "f" }, { { f = print } })
    end, "`f` is a function")
end)

t.test("text in CSV is never a formula, and negative numbers stay numbers", function()
    local cells = {
        ["=1+1"] = "'=1+1",
        ["+A1"] = "'+A1",
        ["-1+2"] = "'-1+2",
        ["@SUM(A1)"] = "'@SUM(A1)",
        ["\t=1"] = '"\'\t=1"',
        [" =1"] = "' =1",
        ["=MAX(1,2)"] = '"\'=MAX(1,2)"',
        ["a;=1"] = '"a;=1"',
        ["-2.5e-3"] = "-2.5e-3",
        [-3] = "-3",
        [-0.5] = "-0.5",
    }
    for value, cell in pairs(cells) do
        t.equal(records.csv({ "v" }, { { v = value } }), "v\n" .. cell .. "\n")
    end
    t.equal(records.csv({ "=a" }, {}), "'=a\n")
end)
