local picture = require "gridsh.view.picture"
local render = require("gridsh.view.show").render
local samples = require "look_samples"
local t = require "harness"

local NAN, INF = 0 / 0, math.huge
local MAGENTA, ORANGE, CYAN, BROWN = 0xff00ff, 0xff8c00, 0x00ffff, 0x8b5a2b

local function unescaped(text)
    return (text:gsub("\27%[[%d;]*m", ""))
end

-- The rows of a picture in characters, without its labels.
local function characters(text, first_line)
    local lines, rows = samples.lines(text), {}
    local gutter = #lines[first_line - 1]:match("^ *")
    for i = first_line, #lines do
        local row = lines[i]:sub(gutter + 1)
        rows[#rows + 1] = not row:find(" ") and row or nil
    end
    return rows
end

local function shown(a, options)
    options = options or {}
    options.mode = "text"
    return characters(render(a, options), 3)
end

-- The colours that a terminal would show for half blocks, as rows of 0xRRGGBB.
local function dots(text)
    local rows = {}
    for _, line in ipairs(samples.lines(text)) do
        local upper, lower, pens = {}, {}, {}
        for code, run in line:gmatch("\27%[([%d;]*)m([^\27]*)") do
            local layer, red, green, blue = code:match("^([34])8;2;(%d+);(%d+);(%d+)$")
            if layer then
                pens[layer] = tonumber(red) << 16 | tonumber(green) << 8 | tonumber(blue)
                for char in run:gmatch(utf8.charpattern) do
                    upper[#upper + 1] = char == "▀" and pens["3"]
                        or char == " " and pens["4"]
                        or nil
                    lower[#lower + 1] = pens["4"]
                end
            end
        end
        rows[#rows + 1] = upper[1] and upper
        rows[#rows + 1] = lower[1] and lower
    end
    return rows
end

-- One dot for each element.
local function colours(a, options)
    options = options or {}
    options.mode, options.size = "truecolor", { (a.height + 1) // 2, a.width }
    return dots(render(a, options))
end

local function saved_colours(a, options)
    a:save(t.path("saved.png"), options)
    local pixels = gpu.load(t.path("saved.png"), { channels = 3 }):totable()
    return t.matrix(a.height, a.width, function(y, x)
        local red, green, blue = table.unpack(pixels[y + 1][x + 1])
        return red << 16 | green << 8 | blue
    end)
end

local function kitty_pixels(text)
    local digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    local pixels, last_flag = {}, "1"
    for more, chunk in text:gmatch("\27_G[^;]*m=(%d);([^\27]*)\27\\") do
        assert(#chunk <= 4096 and last_flag == "1")
        last_flag = more
        for quad in chunk:gmatch("....") do
            local rgb = 0
            for digit in quad:gmatch(".") do
                rgb = rgb << 6 | digits:find(digit, 1, true) - 1
            end
            table.insert(pixels, rgb)
        end
    end
    local width, height = text:match("\27_Ga=T,f=24,s=(%d+),v=(%d+)")
    t.equal({ #pixels, last_flag }, { width * height, "0" })
    return pixels
end

t.test("a picture has a caption, labels and a colour bar", function()
    t.equal(samples.lines(render(gpu.arange { 3, 3 }, { size = { 3, 12 }, mode = "text" })), {
        "3 x 3 f32",
        "  0   2",
        "0 ..::--",
        "1 ==++**",
        "2 ##%%@@",
        "  0 ...:::---===+++***###%%%@@@ 8",
    })
end)

t.test("every type and layout is averaged over its cells", function()
    samples.each_layout(function(dtype, options, label)
        local a, values = samples.scattered({ 29, 47 }, dtype, options)
        local low, high = samples.min(values), samples.max(values)
        local rows = dots(render(a, { mode = "truecolor", cmap = "grey", size = { 5, 16 } }))
        t.equal({ #rows, #rows[1] }, { 10, 16 }, label)
        for y, row in ipairs(rows) do
            for x, rgb in ipairs(row) do
                local cell = {}
                for line = 3 * y - 3, math.min(3 * y, 29) - 1 do
                    table.move(
                        values,
                        line * 47 + 3 * x - 2,
                        line * 47 + math.min(3 * x, 47),
                        #cell + 1,
                        cell
                    )
                end
                t.near(rgb & 0xff, 255 * (samples.mean(cell) - low) / (high - low), 0.501, label)
            end
        end
    end)
end)

t.test("the colours are those of a saved picture", function()
    local a = gpu.arange { 16, 16 }
    a:set(3, 3, NAN)
    a:set(4, 4, INF)
    a:set(5, 5, -INF)
    for _, cmap in ipairs { "viridis", "grey", "diverging" } do
        t.equal(colours(a, { cmap = cmap }), saved_colours(a, { cmap = cmap }), cmap)
    end
    local image = gpu.rand({ 6, 9, 3 }, "u8", { pitched = true })
    t.equal(colours(image), saved_colours(image))
end)

t.test("one odd element in a large array is seen, and named", function()
    local side = t.on_emulator() and 2048 or 16384
    local a = gpu.zeros { side, side }
    a:set(0, side - 1, NAN)
    a:set(side - 1, 0, INF)
    a:set(side - 1, side - 1, -INF)
    local rows = shown(a)
    t.equal({ rows[1]:sub(-2), rows[#rows]:sub(1, 2), rows[#rows]:sub(-2) }, { "+N", "I+", "+i" })
    t.equal(#table.concat(rows):gsub("%+", ""), 3)
    t.contains(render(a, { mode = "text" }), "N NaN (1)", "I +inf (1)", "i -inf (1)", "value is 0")
end)

t.test("what was never written has its own colour, also when zoomed", function()
    local a = gpu.empty({ 2, 6 }, "f64", { pitched = true })
    a:set(0, { 1, 5 }, gpu.array({ 1, NAN, INF, -INF }, "f64"))
    t.equal(colours(a, { cmap = "grey" })[1], { BROWN, 0x808080, MAGENTA, ORANGE, CYAN, BROWN })
    t.equal(shown(a, { cols = { 3, 6 }, size = { 2, 3 } }), { "Ii?", "???" })
    t.contains(render(a, { cols = { 3, 6 }, mode = "text" }), "? never written (4)")
end)

t.test("rows and cols zoom, and the range follows them", function()
    local text =
        render(gpu.arange { 100, 100 }, { rows = { 10, 12 }, cols = { 97, 100 }, mode = "text" })
    local lines = samples.lines(text)
    t.equal({ lines[1], lines[2] }, { "[10:12, 97:100] of 100 x 100 f32", "   97    98    99" })
    t.contains(text, "\n10 ......", "\n11 @@@@@@", "1097 ...", "@@@ 1199")
end)

t.test("range holds values to its ends, and says so", function()
    local a = gpu.array { { -5, 0, 0.5, 1, 5 } }
    t.equal(shown(a, { range = { 0, 1 }, size = { 1, 5 } }), { "..+@@" })
    t.contains(render(a, { range = { 0, 1 }, mode = "text" }), "<=0 ...", "@@@ >=1")
end)

t.test("extreme values and tiny spreads keep their shades", function()
    for _, ends in ipairs { { -1.7e308, 1.7e308 }, { 1e9, 1e9 + 1e-4 }, { 0, 1e-300 } } do
        local low, high = ends[1], ends[2]
        local a = gpu.array({ low, low, low, high, high, high }, "f64")
        t.equal(shown(a, { size = { 1, 3 } }), { ".+@" })
    end
end)

t.test("reduce picks what a cell shows", function()
    local a = gpu.array { 0, 8, 4, 4 }
    for reduce, expected in pairs { mean = "++", min = ".+", max = "@+" } do
        t.equal(shown(a, { reduce = reduce, size = { 1, 2 } }), { expected }, reduce)
    end
end)

t.test("planes are stacked, or picked", function()
    local a = gpu.zeros({ 2, 3, 2, 5 }, { pitched = true })
    a:set(1, 0, 1, 4, NAN)
    t.contains(render(a, { mode = "text" }), "planes stacked", "\n[1, 2] ")
    t.equal(shown(a, { size = { 12, 5 } })[8], "++++N")
    t.equal(shown(a, { plane = { 1, 0 }, size = { 2, 5 } }), { "+++++", "++++N" })
    t.equal(shown(a, { rows = { 1, 2 }, size = { 6, 5 } })[4], "++++N")
    t.contains(
        render(gpu.arange { 3, 2, 5 }, { plane = 2, mode = "text" }),
        "[2, :, :] of",
        "20 ..."
    )
end)

t.test("images show transparency, and single channels", function()
    local pixels = { { 255, 0, 0, 255 }, { 9, 200, 9, 0 } }
    local image = gpu.array({ pixels, pixels }, "u8")
    t.equal(colours(image)[1], { 0xff0000, 0x666666 })
    t.equal(colours(image, { channel = 1, cmap = "grey" })[1], { 0x000000, 0xffffff })
    local floats = gpu.ones { 2, 2, 3 }
    floats:set(0, 1, 2, NAN)
    t.equal(colours(floats, { range = { 0, 1 } })[1], { 0xffffff, MAGENTA })
end)

t.test("any shape fits the room it is given", function()
    local shapes =
        { { 1 }, { 100003 }, { 1, 1 }, { 100003, 1 }, { 3, 5000 }, { 37, 79 }, { 19, 500, 2 } }
    for _, extents in ipairs(shapes) do
        local a = gpu.zeros(extents)
        local rows = shown(a, { size = { 9, 30 } })
        assert(#rows >= 1 and #rows <= 9 and #rows[1] <= 30, tostring(a.shape))
        local lines = samples.lines(unescaped(render(a, { mode = "256" })))
        assert(#lines <= 24, tostring(a.shape))
        for _, line in ipairs(lines) do
            assert(utf8.len(line) < 80, line)
        end
    end
end)

t.test("256 colours are the nearest in the terminal's palette", function()
    local text = render(gpu.array { 0, 0.5, 1, NAN }, { mode = "256", cmap = "grey" })
    t.contains(text, "48;5;16m", "48;5;244m", "48;5;231m", "48;5;201m")
    t.lacks(text, "8;2;")
end)

t.test("kitty gets pixels, with a lone NaN large enough to see", function()
    local small = kitty_pixels(render(gpu.array { 0, 1 }, { mode = "kitty", cmap = "grey" }))
    t.equal({ #small, small[48], small[49] }, { 2 * 48 * 48, 0x000000, 0xffffff })

    local a, magenta = gpu.zeros { 500, 500 }, 0
    a:set(250, 250, NAN)
    for _, rgb in ipairs(kitty_pixels(render(a, { mode = "kitty" }))) do
        magenta = magenta + (rgb == MAGENTA and 1 or 0)
    end
    t.equal(magenta, 81)
end)

t.test("the mode follows the terminal", function()
    if select(2, t.shell("script -qec true /dev/null")) ~= 0 then
        t.skip("script(1) is not installed")
    end
    local code = 'local c = require "gridsh.util.colour" print(c.mode(), c.paint("error", "x"))'
    local function on_terminal(variables)
        local clean = "env -u NO_COLOR -u COLORTERM -u TMUX -u TERM_PROGRAM TERM=xterm-256color"
        local command = ("%s %s %s -e %s"):format(
            clean,
            variables,
            t.quote(t.program),
            t.quote(code)
        )
        return (t.shell("script -qec " .. t.quote(command) .. " /dev/null"))
    end
    t.contains(on_terminal(""), "256\t\27[1;31mx\27[0m")
    t.contains(on_terminal("COLORTERM=truecolor"), "truecolor\t")
    t.contains(on_terminal("TERM=xterm-kitty"), "kitty\t")
    t.contains(on_terminal("TERM_PROGRAM=WezTerm TMUX=1"), "256\t")
    t.contains(on_terminal("NO_COLOR=1 TERM=xterm-kitty"), "text\tx")
    t.contains(on_terminal("TERM=dumb"), "text\tx")
end)

t.test("show writes plain characters to a pipe", function()
    local output = t.gridsh("-e", "gpu.arange{3, 3}:show()")
    t.contains(output, "3 x 3 f32\n", "@@@ 8\n")
    t.lacks(output, "\27")
end)

t.test("showing leaves no memory behind", function()
    local a = gpu.empty { 50, 50 }
    render(a)
    collectgarbage()
    local before = gpu.memory().arrays
    render(a, { rows = { 0, 9 } })
    t.equal(gpu.memory().arrays, before)
end)

t.test("bad options are refused", function()
    samples.refuses(gpu.ones { 5, 6 }, {
        { "a:show{rows = {0, 6}}", "rows {0, 6} is outside 5 x 6 f32" },
        { "a:show{cols = {2, 2}}", "empty" },
        { "a:show{cols = 2}", "{first, end}" },
        { "a:show{cmap = 'jet'}", "unknown colour map 'jet'" },
        { "a:show{range = {1, 1}}", "from low to high" },
        { "a:show{plane = 0}", "no planes" },
        { "a:show{channel = 0}", "not an image" },
        { "a:show{size = 20}", "{lines, columns}" },
        { "a:show{mode = 'sixel'}", '"truecolor"' },
        { "a:show{reduce = 'sum'}", '"mean"' },
        { "a:show{colour = 1}", "unknown option 'colour'" },
        { "gpu.ones{2, 2, 3}:show{cmap = 'grey'}", "give a channel" },
        { "gpu.ones{2, 2, 5}:show{plane = 2}", "at most 1" },
        { "gpu.ones{2, 2, 2, 5}:show{plane = 1}", "two indices" },
    })
end)

local LEGEND = {
    [0] = { label = "never", rgb = { 255, 0, 0 }, char = "." },
    [1] = { label = "once", rgb = { 0, 255, 0 }, char = "#" },
    [2] = { label = "twice", rgb = { 0, 0, 255 }, char = "2" },
}

local function coverage(a)
    return characters(picture.categories(a, LEGEND, { rows = 12, mode = "text" }), 2)
end

local function pattern(height, width, is_missed)
    local values = t.matrix(height, width, function(y, x)
        return is_missed(y, x) and 0 or 1
    end)
    return gpu.array(values, "u8")
end

t.test("categories are drawn as they are when they fit", function()
    local a = gpu.array({ { 0, 1, 1 }, { 1, 1, 0 } }, "i32", { pitched = true })
    t.equal(samples.lines(picture.categories(a, LEGEND, { rows = 2, cols = 3, mode = "text" })), {
        "  0",
        "0 .##",
        "1 ##.",
        "  . never (2)   # once (4)",
    })
    local coloured = picture.categories(a, LEGEND, { rows = 1, cols = 3, mode = "truecolor" })
    t.equal(dots(coloured), { { 0xff0000, 0x00ff00, 0x00ff00 }, { 0x00ff00, 0x00ff00, 0xff0000 } })
end)

t.test("rare categories stay visible, even side by side", function()
    local a = gpu.ones({ 1000, 1000 }, "u8")
    a:set(500, 500, 0)
    a:set(500, 501, 2)
    local rest = table.concat(coverage(a)):gsub("#", "")
    assert(rest == ".2" or rest == "2.", rest)
end)

t.test("a missed edge is an unbroken line", function()
    local rows = coverage(pattern(400, 500, function(y, x)
        return y == 399 or x == 499
    end))
    for y, row in ipairs(rows) do
        assert(row:find(y == #rows and "^%.+$" or "^#+%.$"), row)
    end
end)

t.test("stripes stay stripes, even in step with the cells", function()
    for _, period in ipairs { 2, 3, 16, 32 } do
        local rows = coverage(pattern(384, 384, function(_, x)
            return x % period == period - 1
        end))
        assert(select(2, rows[1]:gsub("#%.", "")) >= 3, rows[1])
        t.equal(table.concat(rows), rows[1]:rep(#rows), "period " .. period)
    end
    local across = coverage(pattern(384, 384, function(y)
        return y % 2 == 0
    end))
    for y, row in ipairs(across) do
        t.equal(row, (y % 2 == 1 and "." or "#"):rep(#row))
    end
end)

t.test("a wrong row length leaves slanting stripes", function()
    local rows = coverage(pattern(81, 81, function(y, x)
        return (y * 81 + x) % 96 >= 81
    end))
    for y, row in ipairs(rows) do
        assert(row:find("^#*%.+#*$") and row ~= rows[y - 1], row)
    end
end)

t.test("a category missing from the legend is refused", function()
    t.raises(function()
        coverage(gpu.full(4, 7, "u8"))
    end, "holds 7")
    t.raises(function()
        coverage(gpu.full(4, -1, "i8"))
    end, "outside 0 to 31")
end)
