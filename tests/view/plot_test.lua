-- gpu.plot, in the terminal and as SVG.
local axis = require "gridsh.view.plot.axis"
local plot = require "gridsh.view.plot"
local t = require "harness"
local typing = require "typing"

local function text_of(data, options)
    options = options or {}
    options.mode, options.size = options.mode or "text", options.size or { 9, 50 }
    return assert(plot.render(data, options))
end

local function svg_of(data, options)
    options = options or {}
    options.file, options.show = t.path("plots/plot.svg"), false
    t.equal(plot.render(data, options), nil)
    return t.read_file(options.file)
end

local function count(text, pattern)
    return select(2, text:gsub(pattern, ""))
end

local function ticks_of(values, is_log, most)
    local extent, texts = axis.new_extent(is_log), {}
    for _, value in ipairs(values) do
        axis.include(extent, value + 0.0)
    end
    for i, tick in ipairs(axis.fit(extent, most or 6, true).ticks) do
        texts[i] = tick.text
    end
    return table.concat(texts, " ")
end

t.test("points lie at their ticks, under the captions and over the legend", function()
    local series = { name = "rise", x = { 0, 5, 10 }, y = { 0, 4, 4 } }
    local options = { title = "T", xlabel = "n", ylabel = "ms", size = { 5, 24 } }
    t.equal(
        text_of(series, options),
        [[
             T
ms
4 +         .*.........*
  |       ..
2 +    ...
  |  ..
0 +*.
  ++---------+---------+
   0         5        10
             n
   * rise]]
    )
end)

t.test("every way to write a series draws the same picture", function()
    local x, y = { 1, 2, 4 }, { 3, 1, 2 }
    local wanted = text_of { x = x, y = y }
    for _, data in ipairs {
        { { x = x, y = y } },
        { { 1, 3 }, { 2, 1 }, { 4, 2 } },
        { { { 1, 3 }, { 2, 1 }, { 4, 2 } } },
        { { x = 1, y = 3 }, { x = 2, y = 1 }, { x = 4, y = 2 } },
        { points = { { 1, 3 }, { 2, 1 }, { 4, 2 } } },
        { [1] = 3, [2] = 1, [4] = 2 },
        { x = gpu.array(x, "i32"), y = gpu.array { y } },
    } do
        t.equal(text_of(data), wanted)
    end
    t.equal(text_of(y, { x = x }), wanted)
    t.equal(text_of(gpu.array(y)), text_of { x = { 0, 1, 2 }, y = y })
    t.equal(typing.run("gpu.plot({1, 2, 4}, {3, 1, 2}, {size = {9, 50}})"), wanted .. "\n")

    local listed = text_of { { name = "a", x = x, y = y }, { name = "b", x = x, y = x } }
    t.contains(listed, "* a   o b")
    t.equal(text_of { x = x, b = x, a = y }, listed)
    t.equal(text_of { a = { x = x, y = y }, b = { { 1, 1 }, { 2, 2 }, { 4, 4 } } }, listed)
    t.equal(y, { 3, 1, 2 })
end)

t.test("ticks are round, and written shortly", function()
    t.equal(ticks_of { 0.13, 0.97 }, "0 0.2 0.4 0.6 0.8 1")
    t.equal(ticks_of { -12345, 12345 }, "-15k -10k -5k 0 5k 10k 15k")
    t.equal(ticks_of { 1, 3 }, "1 2 3")
    t.equal(ticks_of { 1000001, 1000003 }, "1000001 1000002 1000003")
    t.equal(ticks_of({ 1e-7, 3e-7 }, false, 4), "1e-7 1.5e-7 2e-7 2.5e-7 3e-7")
    t.equal(ticks_of({ 0.003, 70 }, true), "0.001 0.01 0.1 1 10 100")
    t.equal(ticks_of({ 1, 30 }, true), "1 2 5 10 20")
    t.equal(ticks_of({ 256, 1 << 20 }, true), "256 1Ki 4Ki 16Ki 64Ki 256Ki 1Mi")
end)

t.test("a log axis spaces equal ratios equally", function()
    local options = { log = "xy", size = { 5, 27 }, style = "points" }
    local drawn = text_of({ { 1, 1 }, { 100, 100 }, { 10000, 10000 } }, options)
    t.contains(drawn, "10k +" .. (" "):rep(21) .. "*", "100 +" .. (" "):rep(11) .. "*", "  1 +*")
end)

t.test("what cannot be drawn leaves a gap, and is counted", function()
    local values = { 1, 2, 0 / 0, 3, 4, 1 / 0, 5, 0, -1, 6, 7 }
    local note = "left out: 1 NaN, 1 infinite and 2 at or below 0 on a log axis"
    t.contains(text_of(values, { logy = true }), note)
    local picture = svg_of(values, { logy = true, style = "lines" })
    t.contains(picture, note)
    t.equal(count(picture, "<polyline"), 3)
    t.equal(count(picture, "<title>series 1: 7, 5<"), 1, "the lone point")

    local partly = gpu.empty(4)
    partly:set(1, 2)
    t.contains(text_of(partly), "left out: 3 never written")
end)

t.test("one point, equal values and extreme ones all fit the frame", function()
    local extremes = {
        { 5 },
        { 0, 0 },
        { 1e-320, 2e-320 },
        { 1.79e308 },
        { 1.79e308, -1.79e308 },
        { 1e300, 1e-300 },
        { 1, 1 + 2 ^ -52 },
        { 1, 1 + 1e-12 },
        { math.maxinteger, math.mininteger },
    }
    for _, values in ipairs(extremes) do
        for _, log in ipairs { false, values[#values] > 0 } do
            t.contains(text_of({ x = values, y = values }, { log = log }), "*")
            local picture = svg_of({ x = values, y = values }, { log = log })
            t.lacks(picture, "nan")
            t.lacks(picture, "inf")
        end
    end
end)

t.test("a range cuts lines at the frame", function()
    local picture = svg_of({ 0, 20, 0 }, { yrange = { 0, 10 } })
    t.equal(count(picture, "<polyline"), 2)
    t.equal(count(picture, "<title>series"), 2)
end)

t.test("a long series is thinned, and keeps its spike", function()
    local values = t.sequence(50000, function(i)
        return i == 31337 and 100 or i % 2
    end)
    assert(#svg_of(values) < 50000)
    t.contains(text_of(values):match("^[^\n]*"), "100 +", "*")
end)

t.test("a terminal gets braille in colour, and a pipe gets ASCII", function()
    local drawn = text_of({ { 1, 2, 4 }, { 4, 2, 1 } }, { mode = "256" })
    t.contains(drawn, "\27[38;5;", "●", "■")
    assert(drawn:find("\xe2[\xa0-\xa3]"), "there is no braille")
    assert(not typing.run("gpu.plot{1, 2, 4}"):find("[^\n -~]"))
end)

t.test("labels cannot break the SVG or the terminal", function()
    local name = 'a<b> & "c" \27[2J\255'
    t.lacks(text_of { name = name, y = { 1, 2 } }, "\27")
    local picture = svg_of({ name = name, y = { 1, 2 } }, { title = "</svg>", xlabel = "100% µs" })
    t.contains(picture, '>a&lt;b&gt; &amp; "c"  [2J?<', ">&lt;/svg&gt;<", ">100% µs<")
    t.equal(count(picture, "</svg>"), 1)
end)

t.test("bad input is refused by name, and leaves the file alone", function()
    local file = t.write_file(t.path("kept.svg"), "old")
    for _, case in ipairs {
        { {}, {}, "no point to draw" },
        { { 0, -1 }, { logy = true }, "2 at or below 0" },
        { nil, {}, "must be a list of numbers" },
        { { 1, "2" }, {}, "item 2 of the series must be a number" },
        { { x = { 1 }, y = { 1, 2 } }, {}, "1 value of x, but 2 of y" },
        { { { 1, 2 }, { 3 } }, {}, "must be a point" },
        { { cpu = 1.5 }, {}, "the series 'cpu' must be a list" },
        { { { 1, 2, 3 }, title = "T" }, {}, "options go in a second table" },
        { gpu.zeros { 3, 3 }, {}, "a series has one axis" },
        { { 1 }, { titel = "T" }, "did you mean 'title'" },
        { { 1 }, { log = "z" }, "log must be" },
        { { 1 }, { style = "bars" }, "style must be" },
        { { 1 }, { logx = true, xrange = { 0, 1 } }, "must start above 0" },
        { { 1 }, { yrange = { 2, 1 } }, "from low to high" },
        { { 1 }, { file = t.path("plot.png") }, "must end in .svg" },
    } do
        case[2].file = case[2].file or file
        local err = t.raises(function()
            gpu.plot(case[1], case[2])
        end, case[3])
        t.equal(err.kind, "argument")
    end
    t.equal(t.read_file(file), "old")
end)
