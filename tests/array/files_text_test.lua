local t = require "harness"

local function load_text(text, dtype)
    local path = t.path("in.csv")
    t.write_file(path, text)
    return gpu.load(path, { dtype = dtype })
end

local function saved_text(a, name)
    a:save(t.path(name))
    return t.read_file(t.path(name))
end

local function widen(text, unit_format)
    return (
        text:gsub(utf8.charpattern, function(character)
            return string.pack(unit_format, utf8.codepoint(character))
        end)
    )
end

local function reads(name, text, expected)
    t.test("reads " .. name, function()
        local warnings, a = t.warnings(function()
            return load_text(text, "f64")
        end)
        t.equal(a:totable(), expected or { { 1.5, -2 }, { 3, 4000.25 } })
        t.equal(warnings, "")
    end)
end

local function refuses(name, text, line, cause)
    t.test("refuses " .. name, function()
        local err = t.raises(function()
            load_text(text)
        end, cause, "in.csv", "line " .. line)
        t.equal({ err.kind, err.line }, { "file", line })
    end)
end

reads("commas", "1.5,-2\n3,4000.25\n")
reads("commas with spaces and no last newline", " 1.5, -2\n3 ,\t4000.25")
reads("aligned columns", "  1.5       -2\n    3  4000.25\n")
reads("tabs and spaces mixed", "1.5\t-2\n3 4000.25\n")
reads("bars", "1.5|-2\n3|4000.25\n")
reads("semicolons with decimal commas", "1,5;-2\n3;4000,25\n")
reads("semicolons with decimal points", "1.5;-2\n3;4000.25\n")
reads("tabs with decimal commas", "1,5\t-2\n3\t4000,25\n")
reads("spaces with decimal commas", "1,5 -2\n3 4000,25\n")
reads("quoted decimal commas", '"1,5",-2\n"3","4000,25"\n')
reads("thousands marked by commas", '1.5,-2\n3,"4,000.25"\n')
reads("thousands marked by points", "1,5;-2\n3;4.000,25\n")
reads("thousands marked by spaces", "1,5;-2\n3;4 000,25\n")
reads("thousands marked by apostrophes", "1.5;-2\n3;4'000.25\n")
reads("trailing separators", "1.5,-2,\n3,4000.25,\n")
reads("CRLF and CR", "1.5,-2\r\n\r\r\n3,4000.25\r\26")
reads("a byte order mark", "\u{feff}1.5,-2\n3,4000.25\n")
reads("UTF-16", widen("\u{feff}größe\tb\r\n1.5\t\u{2212}2\r\n3\t4000.25\r\n", "<I2"))
reads("big-endian UTF-16 with no mark", widen("1.5,-2\n3,4000.25\n", ">I2"))
reads("UTF-32", widen("\u{feff}1.5,-2\n3,4000.25\n", "<I4"))
reads("a Latin-1 header", "gr\xf6\xdfe,b\n1.5,-2\n3,4000.25\n")
reads("comments and blank rows", "# 1,2\n\n1.5,-2 # one\n,\n \n3,4000.25\n#end")
reads("titles and a header", 'sep=,\nRun 7\n3D heat flow\n"x, ""m""",y 2\n1.5,-2\n3,4000.25\n')
reads("other spellings", "+.15E1,\u{2212}2.\n\u{a0}003,4.00025D+03\u{a0}\n")
reads("infinities", "inf,-Infinity,\u{221e}", { math.huge, -math.huge, math.huge })
reads("a column as a vector", "Run 7\nx1\n1\n2\n", { 1, 2 })
reads("two columns of whole numbers", "a,b\n1,5\n2,250\n", { { 1, 5 }, { 2, 250 } })
reads("1.234 as a decimal once 0.5 shows the mark", "1.234;0.5", { 1.234, 0.5 })
reads("1.234 as thousands once another cell has them", "1.234;5.678,5", { 1234, 5678.5 })
reads("a far digit that breaks a tie", "9007199254740993." .. ("0"):rep(900) .. "1", { 2 ^ 53 + 2 })
reads("thousands marked by spaces, between tabs", "1 200,5\t2 500,5\n", { 1200.5, 2500.5 })
reads("the same below a row that has none", "1,5\t-2\n3\t4 000,25\n")
reads("the same between bars", "1,5|-2\n3|4 000,25\n")
reads("decimal commas before three digits", "1,5 350,25\n", { 1.5, 350.25 })
reads("spaces and tabs in one row", "0 0\t1.5\n0 1\t2.5\n", { { 0, 0, 1.5 }, { 0, 1, 2.5 } })
reads("rows of commas that end in semicolons", "1.5,-2;\n3,4000.25;\n")
reads("1 200,5 as two numbers under two names", "n x\n1 200,5\n", { 1, 200.5 })
for _, code in ipairs { 0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0xfe63, 0xff0d } do
    local text = ("-1.5,-2e-1\n3,4\n"):gsub("%-", utf8.char(code))
    reads(("U+%X as a minus sign"):format(code), text, { { -1.5, -0.2 }, { 3, 4 } })
end
for _, title in ipairs {
    "2024-01-15",
    "15.01.2024",
    "1/15/24",
    "2024-01-15 12:30:00,",
    "January 15, 2024",
    "Date,2024-01-15",
    "2024",
    "12:30",
} do
    reads(("the title %q above a header"):format(title), title .. "\nx,y\n1.5,-2\n3,4000.25\n")
end
reads("a date above columns with spaces between", "15 Jan 2024\nx y z\n1 2 3\n", { 1, 2, 3 })
reads("a date above one column", "2024-01-15\nx\n1\n2\n", { 1, 2 })
reads("a Markdown table", "| x | y |\n|---|---|\n| 1.5 | -2 |\n| 3 | 4000.25 |\n")
reads("Markdown with no outer bars", "## Results\n\nx | y\n:-- | --:\n1.5 | -2\n3 | 4000.25\n")
reads("Markdown's header of numbers", "| 10 | 20 |\n| --- | --- |\n| 1.5 | -2 |\n| 3 | 4000.25 |\n")
reads("Markdown's shortest rule", "|x|y|\n| - | - |\n|1.5|-2|\n|3|4000.25|\n")
reads("a Markdown table of one column", "| x |\n|---|\n| 1 |\n| 2 |\n", { 1, 2 })
reads("a row of units with an empty first cell", "n,x\n,m\n0,1.5\n", { 0, 1.5 })
reads(
    "comments with no space",
    "#!/bin/plot\n#X,Y\n#0,0\n1.5,-2 #OK\n#TODO\n#####\n3,4000.25\n#end"
)
reads("names with # and with units", "#ID,X\nt (1/s),#ID\nµ1,(1/s)\n1.5,-2\n3,4000.25\n")
for _, title in ipairs { "=== Run 1 ===", "Run (1)", "(1) Results", "x [1]", "<1>", "№1" } do
    reads(("the title %q above spaces"):format(title), title .. "\n1.5 -2\n3 4000.25\n")
end
for _, title in ipairs { "=== Run 1 ===", "=== 2024 ===", "--- 1 ---", "% 1" } do
    reads(("the title %q above commas"):format(title), title .. "\n1.5,-2\n3,4000.25\n")
end
reads("comments in one column", "1\n#-----\n#N=100\n#RUN1\n#NOTE:\n#2024-01-15\n2\n", { 1, 2 })
reads("a sentence that opens like an error", "#WARNING! Do not edit\n1.5 -2\n3 4000.25\n")
refuses("an error beside a missing value", "1 2\n#N/A nan\n3 4\n", 2, "'#N/A'")
reads("Markdown's fence", "```csv\n1.5,-2\n3,4000.25\n```\n")
reads("a comment in capitals on every row", "1.5 -2 #OK\n3 4000.25 #OK\n")
reads("a framed comment above one column", "#####\n# x\n#####\n1\n#more\n2\n", { 1, 2 })

for _, cell in ipairs { "#SPILL!", "#ÜBERLAUF!", "#Н/Д", "#GETTING_DATA", "#NV", "#####" } do
    refuses(cell .. " that starts a row", ("1.5,2\n%s,3\n3.5,4\n"):format(cell), 2, cell)
    refuses(cell .. " in the first row", ("%s\t3\n3.5\t4\n"):format(cell), 1, cell)
    refuses(cell .. " all along the first row", ("%s,%s\n3.5,4\n"):format(cell, cell), 1, cell)
    refuses(cell .. " after a space", ("1.5 2\n3 %s\n"):format(cell), 2, cell)
    if cell ~= "#####" then -- alone on its line, that is a comment with a warning
        refuses(cell .. " in a single column", ("1.5\n%s\n3.5\n"):format(cell), 2, cell)
    end
end
refuses("a no-break space as a separator", "1.5\u{a0}2.5\n", 1, "holds a no-break space")
refuses("a price beside a word", "TBD,$5\n3,4\n", 1, "'TBD'")
for _, row in ipairs {
    "$1,$2",
    "€1,€2",
    "(1),(2)",
    "~1,<2",
    "\u{2013},\u{2013}",
    "“1”,“2”",
} do
    refuses(row .. " as a heading", row .. "\n3,4\n", 1, "is not a number")
end
refuses("a date with no header below it", "2024-01-15\n1.5,2\n", 1, "skip=1")
refuses("a damaged row above words", "1,2x\na,b\n3,4\n", 1, "'2x'")
refuses("a rule between rows", "|a|b|\n|---|---|\n|1|2|\n|---|---|\n|3|4|\n", 4, "'---'")
refuses("dashes below Markdown's rule", "|a|b|\n|-|-|\n|-|-|\n|3|4|\n", 3, "'-'")
refuses("an empty cell in Markdown", "|a|b|\n|---|---|\n|1||\n|3|4|\n", 3, "column 2 is empty")
refuses("a first row that lacks its first value", ",2,3\n1,5,6\n", 1, "column 1 is empty")
refuses("a short row between tabs", "1 200,5\t2\n2 500,5\n", 2, "has 1 value")
refuses("one column or two, by its spaces", "1 200,5\n2 500,5\n", 1, "could mark thousands")
refuses("a short row", "1,2,3\r\n\r\n4,5\r\n", 3, "has 2 values, but the one on line 1 has 3")
refuses("a long row", "1 2\n3 4 5\n", 2, "has 3 values")
refuses("an empty cell", "1,2,3\n4,,6\n", 2, "column 2 is empty")
refuses("an empty first cell", "a\tb\n\t2\n3\t4\n", 2, "column 1 is empty")
refuses("an empty last cell", "1,2,3\n4,5,\n", 2, "column 3 is empty")
refuses("an empty last cell in the first row", "1,2,\n4,5,6\n", 1, "column 3 is empty")
refuses("an empty column that the header names", "a\tb\n1\t\n3\t\n", 2, "column 2 is empty")
refuses("empty cells between tabs", "1\t\t3\n4\t5\t\n", 1, "column 2 is empty")
refuses("an empty cell in a single column", 'x\n""\n1\n', 2, "column 1 is empty")
refuses("a word", "1,2\n3,four\n", 2, "'four' in column 2 is not a number")
refuses("a footer", "1,2\n3,4\ntotal,6\n", 3, "'total'")
refuses("row labels", "name,x\nann,1\nbob,2\n", 2, "'ann'")
refuses("a damaged first row", "l,2,3\n4,5,6\n", 1, "put # before it")
refuses("a first row of missing values", "NA,NA\n1,2\n", 1, "'NA'")
refuses("a damaged first value of a column", "x\nabout 5\n6\n", 2, "'about 5'")
refuses("wide digits at the top of a column", "\u{ff15}\n6\n", 1, "not a number")
refuses("a spreadsheet's error as a comment", "1,2\n#DIV/0!,4\n", 2, "'#DIV/0!'")
refuses("1.#INF as 1", "1 2\n3 1.#INF\n", 2, "'1.#INF'")
refuses("MATLAB's rows as thousands", "1 200;\n3 400;\n", 1, "'1 200'")
refuses("mixed decimal marks", "1,5;2\n3;4.5\n", 2, "'4.5' here and '1,5' on line 1")
refuses("a doubtful point", "1;2\n3;4.000\n", 2, "decimals or thousands")
refuses("a doubtful comma", "1\t2\n3\t4,000\n", 2, "decimals or thousands")
refuses("one column or two, by its zero", "1,5\n3,05\n", 2, "one number or two")
refuses("one column or two, by its header", "weight\n1,5\n2,5\n", 2, "decimal comma")
refuses("a column with some decimal commas", "1\n2,5\n", 2, "if the commas are decimal")
refuses(
    "pandas' column numbers",
    "0,1,2\n0.5,1.0,nan\n-2.0,1e-07,3.0\n",
    1,
    "skip=1 to leave it out"
)
refuses("years as a header", "Rain\n2019;2020\n1,5;2,5\n", 2, "could be a header")
reads("0,1 above other whole numbers", "0,1\n0.5,2\n", { { 0, 1 }, { 0.5, 2 } })
reads("0,1 below a header", "x,y\n0,1\n0.5,2.5\n", { { 0, 1 }, { 0.5, 2.5 } })
reads("a lone row that counts up", "0,1,2\n", { 0, 1, 2 })
refuses("fewer rows than the shape", "# gridsh shape 3 x 1\n1\n2\n", 1, "cut off")
refuses("an absurd shape", "# gridsh shape 99999999999 x 99999999999\n1\n", 1, "valid shape")

t.test("options settle what a file leaves in doubt", function()
    local function read(text, options)
        return gpu.load(t.write_file(t.path("in.csv"), text), options):totable()
    end
    t.equal(read("1 200,5\n2 500,5\n", { separator = ";" }), { 1200.5, 2500.5 })
    t.equal(read("1 200,5\n", { separator = " " }), { 1, 200.5 })
    t.equal(read("1 200,5\n", { separator = "," }), { 1200, 5 })
    t.equal(read("name,x,y\nann,1,2\nbob,3,4\n", { index = true }), { { 1, 2 }, { 3, 4 } })
    t.equal(read(",5,9\n3,1,2\n", { index = true, skip = 1 }), { 1, 2 })
    t.equal(read("3,5\n4\n-1,25\n", { decimal = "," }), { 3.5, 4, -1.25 })
    t.equal(read("1,5\n3,05\n", { decimal = "." }), { { 1, 5 }, { 3, 5 } })
    t.equal(read("1;4.000\n", { decimal = "," }), { 1, 4000 })
    t.equal(read("1;4.000\n", { decimal = "." }), { 1, 4 })
    t.equal(read("0,1\n0.5,2.5\n", { skip = 1 }), { 0.5, 2.5 })
    t.equal(read("0,1\n0.5,2.5\n", { skip = 0 }), { { 0, 1 }, { 0.5, 2.5 } })
    local refusals = {
        { "10,20\n\n1,2\n3\n", { skip = 1 }, "line 4" },
        { "1,2\n", { skip = 5 }, "no rows" },
        { "1.5;2\n", { decimal = "," }, "'1.5'" },
        { "1\n", { decimal = ";" }, "decimal" },
        { "1\n", { separator = ":" }, "separator" },
        { "ann,1\nbob,x\n", { index = true }, "'x' in column 2" },
    }
    for _, case in ipairs(refusals) do
        t.raises(function()
            read(case[1], case[2])
        end, case[3])
    end
end)

t.test("text in the first row gets only the advice that fits", function()
    local function message(text)
        return tostring(t.raises(function()
            load_text(text)
        end))
    end
    t.contains(message("name,x\nann,1\nbob,2\n"), "index=true")
    t.lacks(message("x,y\nNA,1\n2,3\n"), "index")
    t.lacks(message("x,name\n1,ann\n2,bob\n"), "heading")
end)

t.test("a saved first row is never taken for a header", function()
    local rows = { { 0, 1, 2 }, { 0.5, 1.5, 2.5 } }
    t.equal(load_text(saved_text(gpu.array(rows), "a.csv")):totable(), rows)
    t.equal(saved_text(gpu.arange { 2, 2 }, "a.csv"), "0,1\n2,3\n")
end)

t.test("a file with no numbers says what it holds", function()
    t.raises(function()
        load_text("")
    end, "empty")
    t.raises(function()
        load_text("x,y\n# none\n")
    end, "no rows of numbers")
    t.raises(function()
        load_text("\1\2\3\0\0\0\0")
    end, "binary")
    t.raises(function()
        load_text("\xff\xfe1\0002")
    end, "cut off", "UTF-16")
end)

t.test("the default type is f32, and NaN loads", function()
    local a = load_text("nan -NaN -nan(ind) 0.1")
    t.equal(a.dtype, "f32")
    t.equal(saved_text(a, "out.txt"), "nan nan nan 0.1\n")
end)

t.test("64-bit integers are exact, however they are written", function()
    local signed = "-9223372036854775808 9223372036854775807\n"
    t.equal(saved_text(load_text(signed, "i64"), "out.txt"), signed)
    t.equal(
        saved_text(load_text("1.8446744073709551615e19 -0 12.00 1e3", "u64"), "out.txt"),
        "18446744073709551615 0 12 1000\n"
    )
end)

t.test("a value that the type cannot hold is an error with its line", function()
    local cases = {
        { "256", "u8", "outside the range of u8" },
        { "-1", "u64", "outside the range" },
        { "18446744073709551616", "u64", "outside the range" },
        { "-9223372036854775809", "i64", "outside the range" },
        { "1e99999999999999999999", "i32", "outside the range" },
        { "9007199254740993.5", "i64", "not a whole number" },
        { "nan", "i32", "not a whole number" },
        { "1e39", "f32", 'dtype = "f64"' },
        { "70000", "f16", "outside the range of f16" },
    }
    for _, case in ipairs(cases) do
        local text, dtype, cause = table.unpack(case)
        t.equal(
            t.raises(function()
                load_text("0\n" .. text, dtype)
            end, text, cause).line,
            2
        )
    end
end)

t.test("the extension picks the separator", function()
    local a = gpu.array({ { 0.1, -2 }, { 1e-7, 1e10 } }, "f32")
    t.equal(saved_text(a, "a.txt"), "0.1 -2\n1e-07 1e+10\n")
    t.equal(saved_text(a, "a.CSV"), "0.1,-2\n1e-07,1e+10\n")
    t.equal(saved_text(a, "a.tsv"), "0.1\t-2\n1e-07\t1e+10\n")
end)

t.test("doubles are written as printf writes their shortest form", function()
    math.randomseed(1)
    local values, expected = {}, {}
    for i = 1, 5000 do
        local digits = ("%." .. math.random(17) .. "g"):format(math.random() - 0.5)
        values[i] = tonumber(digits) * 10.0 ^ math.random(-30, 45)
        for precision = 17, 15, -1 do
            local text = ("%." .. precision .. "g"):format(values[i])
            expected[i] = tonumber(text) + 0.0 == values[i] and text or expected[i]
        end
    end
    t.equal(saved_text(gpu.array(values, "f64"), "a.txt"), table.concat(expected, " ") .. "\n")
end)

t.test("every type and shape comes back exactly", function()
    local shapes =
        { { 1 }, { 7 }, { 1, 7 }, { 7, 1 }, { 9, 2 }, { 30, 50 }, { 4, 5, 3 }, { 2, 3, 4, 5 } }
    for dtype in ("u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64"):gmatch("%S+") do
        for i, shape in ipairs(shapes) do
            local path = t.path(({ "a.txt", "a.csv", "a.tsv" })[i % 3 + 1])
            local a = gpu.rand(shape, dtype)
            a:save(path)
            t.equal(gpu.load(path, { dtype = dtype }):totable(), a:totable())
        end
    end
end)
