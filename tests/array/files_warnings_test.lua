-- Files that load or save, but perhaps not as the user meant. The option that a warning names must
-- give what it promises, and end the warning.
local t = require "harness"

local function load_text(text, options)
    local warnings, a = t.warnings(function()
        return gpu.load(t.write_file(t.path("in.csv"), text), options)
    end)
    return warnings, a:totable()
end

-- `readings` has the table for each option, as the warning spells that option.
local function doubts(name, text, line, default, readings)
    t.test("warns of " .. name, function()
        local warning, values = load_text(text)
        t.contains(warning, "in.csv", "line " .. line)
        t.equal(values, readings[default])
        for option, expected in pairs(readings) do
            t.contains(warning, option)
            t.equal({ load_text(text, load("return {" .. option .. "}")()) }, { "", expected })
        end
    end)
end

local PAIRS = { ['decimal=","'] = { 1.5, 3.25 }, ['decimal="."'] = { { 1, 5 }, { 3, 25 } } }
doubts("pairs", "1,5\n3,25\n", 1, 'decimal="."', PAIRS)
doubts("pairs that end in semicolons", "1,5;\n3,25;\n", 1, 'decimal=","', PAIRS)
doubts("the same with three digits", "1,125;\n", 1, 'decimal=","', {
    ['decimal=","'] = { 1.125 },
    ['separator=","'] = { 1, 125 },
})
doubts("1,125 beside semicolons", "a;b\n1,125;5\n", 2, 'decimal=","', {
    ['decimal=","'] = { 1.125, 5 },
    ['decimal="."'] = { 1125, 5 },
})
doubts("spaces between tabs", "1 200\t2.5\n", 1, [[separator="\t"]], {
    ['separator="\\t"'] = { 1200, 2.5 },
    ['separator=" "'] = { 1, 200, 2.5 },
})
doubts("a header of numbers", "10,20\n0.5,1.5\n", 1, "skip=0", {
    ["skip=0"] = { { 10, 20 }, { 0.5, 1.5 } },
    ["skip=1"] = { 0.5, 1.5 },
})
doubts("pandas' name for one column", "0\n0.5\n1.5\n", 1, "skip=0", {
    ["skip=0"] = { 0, 0.5, 1.5 },
    ["skip=1"] = { 0.5, 1.5 },
})

local INDEXED = {
    ["index=true"] = { { 1.5, 2.5 }, { 3.5, 4.5 } },
    ["index=false"] = { { 0, 1.5, 2.5 }, { 1, 3.5, 4.5 } },
}
for name, text in pairs {
    ["pandas' index"] = ",0,1\n0,1.5,2.5\n1,3.5,4.5\n",
    ["an index under names"] = ",a,b\n0,1.5,2.5\n1,3.5,4.5\n",
    ["an index in quotes"] = '"";"V1";"V2"\n"0";1,5;2,5\n"1";3,5;4,5\n',
    ["an index between tabs"] = "\t0\t1\n0\t1.5\t2.5\n1\t3.5\t4.5\n",
    ["an index in Markdown"] = "| | 0 | 1 |\n|--:|--:|--:|\n| 0 | 1.5 | 2.5 |\n| 1 | 3.5 | 4.5 |\n",
} do
    doubts(name, text, 1, "index=true", INDEXED)
end
doubts(
    "an index of words",
    ",0\nann,1.5\nbob,2\n",
    1,
    "index=true",
    { ["index=true"] = { 1.5, 2 } }
)
doubts("an unnamed column of data", ",a\n0,2\n5,3\n", 1, "index=false", {
    ["index=false"] = { { 0, 2 }, { 5, 3 } },
    ["index=true"] = { 2, 3 },
})

t.test("a comment that could be a spreadsheet's error loads, with a warning", function()
    for text, expected in pairs {
        ["1\n#TODO\n2\n#EOF\n"] = { 1, 2 },
        ["1\n#####\n2\n"] = { 1, 2 },
        ["1\n#данные\n2\n"] = { 1, 2 },
        ["1 2\n#RUN 2\n3 4\n"] = { { 1, 2 }, { 3, 4 } },
    } do
        local warning, values = load_text(text)
        t.contains(warning, "line 2", text:match("#%S+"), "a space after the #")
        t.equal(values, expected)
        t.equal({ load_text((text:gsub("\n#", "\n# "))) }, { "", expected })
    end
end)

t.test("a file that gridsh has just saved is in no doubt, until it changes", function()
    for _, rows in ipairs { { { 1, 2 }, { 3, 4 } }, { 1, 200 }, { { 10, 20 }, { 0.5, 1.5 } } } do
        local path = t.path("own.csv")
        local function reload()
            return gpu.load(path):totable()
        end
        gpu.array(rows):save(path)
        t.equal({ t.warnings(reload) }, { "", rows })
        t.write_file(path, t.read_file(path) .. "\n")
        t.contains(t.warnings(reload), "line 1")
    end
end)

t.test("text that release 0.1 saved loads whole", function()
    local files = {
        ["1 200\n2 500\n"] = { { 1, 200 }, { 2, 500 } },
        ["1 2\n350 200.5\n"] = { { 1, 2 }, { 350, 200.5 } },
        ["1\t200\n2\t500\n"] = { { 1, 200 }, { 2, 500 } },
        ["1,200\n2,500\n"] = { { 1, 200 }, { 2, 500 } },
        ["0,1,2\n0,5,6\n1,7,8\n"] = { { 0, 1, 2 }, { 0, 5, 6 }, { 1, 7, 8 } },
        ["2024 1 15\nnan inf -inf\n"] = { { 2024, 1, 15 }, { 0 / 0, 1 / 0, -1 / 0 } },
        ["# gridsh shape 2 x 2\n0,1\n0.5,1.5\n"] = { { 0, 1 }, { 0.5, 1.5 } },
        ["# gridsh shape 2 x 1\n0\n0.5\n"] = { { 0 }, { 0.5 } },
    }
    for text, expected in pairs(files) do
        t.equal(select(2, load_text(text)), expected, text)
    end
end)

-- Returns the warnings, and the picture as it loads.
local function save_png(a, options)
    return t.warnings(function()
        a:save(t.path("out.png"), options)
        return gpu.load(t.path("out.png"))
    end)
end

t.test("a board of 0s and 1s is told to give a range", function()
    for _, dtype in ipairs { "u8", "u16" } do
        local board = gpu.array({ { 0, 1 }, { 1, 0 } }, dtype)
        local warning, picture = save_png(board)
        t.contains(warning, "out.png", "will look black", "range={0, 1}")
        t.equal(picture:totable(), board:totable())
        warning, picture = save_png(board, { range = { 0, 1 }, cmap = "grey" })
        t.equal({ warning, picture:totable() }, { "", { { 0, 255 }, { 255, 0 } } })
    end
end)

t.test("opacity is judged apart from colour", function()
    t.contains(save_png(gpu.array({ { { 1, 0, 3, 255 } } }, "u8")), "range={0, 3}")
    t.contains(save_png(gpu.array({ { { 200, 0, 0, 0 } } }, "u8")), "opacity", "0 of 255")
end)

t.test("a picture that shows what it holds gets no warning", function()
    t.equal(save_png(gpu.array({ { 0, 1 }, { 1, 200 } }, "u8")), "")
    t.equal(save_png(gpu.array({ { 0, 1 }, { 1, 0 } }, "i32")), "")
    t.equal(save_png(gpu.zeros({ 4, 4, 4 }, "u8")), "")
end)

t.test("a flat buffer is told to give a shape", function()
    local values = t.sequence(16 * 16 * 4, function(i)
        return i % 251
    end)
    local pixels = gpu.array(values, "u8")
    t.contains(save_png(pixels), "1024 x 1", "shape={16, 16, 4}", "shape={32, 32}")
    local warning, picture = save_png(pixels, { shape = { 8, 32, 4 } })
    t.equal({ warning, picture:totable() }, { "", pixels:reshape({ 8, 32, 4 }):totable() })
    t.contains(save_png(gpu.rand({ 64 * 64, 4 }, "u8")), "4 x 4096", "shape={64, 64, 4}")
    t.raises(function()
        save_png(pixels, { shape = { 8, 8 } })
    end, "1,024 elements", "8 x 8")
end)

t.test("a shape keeps the colour of unwritten elements", function()
    local _, flat = save_png(gpu.empty(4))
    local _, square = save_png(gpu.empty(4), { shape = { 2, 2 } })
    t.equal(square:totable(), flat:reshape({ 2, 2, 3 }):totable())
end)
