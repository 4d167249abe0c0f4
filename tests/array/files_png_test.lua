local t = require "harness"
local png = require "png_builder"

local NAN, INF = 0 / 0, math.huge
local MAGENTA, ORANGE, CYAN = { 255, 0, 255 }, { 255, 140, 0 }, { 0, 255, 255 }
local VIRIDIS_LOW, VIRIDIS_HIGH = { 68, 1, 84 }, { 253, 231, 37 }

local function load_bytes(bytes, options)
    local path = t.path("in.png")
    t.write_file(path, bytes)
    return gpu.load(path, options)
end

local function load_built(spec, options)
    return load_bytes(png.build(spec), options):totable()
end

local function picture(values, dtype, options)
    local path = t.path("out.png")
    gpu.array(values, dtype):save(path, options)
    return gpu.load(path):totable()
end

-- Odd sides leave spare bits at the ends of rows, and ragged interlacing passes.
local function pattern(channels, depth)
    local rows, count = {}, 0
    for y = 1, 9 do
        rows[y] = {}
        for x = 1, 11 do
            local pixel = {}
            for channel = 1, channels do
                count = count + 1
                pixel[channel] = (count * 2654435761 >> 7) % (1 << depth)
            end
            rows[y][x] = channels == 1 and pixel[1] or pixel
        end
    end
    return rows
end

t.test("every colour type, depth and interlacing loads unscaled", function()
    local kinds = {
        { color = png.GREY, channels = 1, depths = { 1, 2, 4, 8, 16 } },
        { color = png.GREY_ALPHA, channels = 2, depths = { 8, 16 } },
        { color = png.RGB, channels = 3, depths = { 8, 16 } },
        { color = png.RGBA, channels = 4, depths = { 8, 16 } },
    }
    for _, kind in ipairs(kinds) do
        for _, depth in ipairs(kind.depths) do
            for _, interlaced in ipairs { false, true } do
                local pixels = pattern(kind.channels, depth)
                local a = load_bytes(png.build {
                    pixels = pixels,
                    color = kind.color,
                    depth = depth,
                    interlaced = interlaced,
                })
                t.equal(a.dtype, depth == 16 and "u16" or "u8")
                t.equal(a:totable(), pixels)
            end
        end
    end
end)

t.test("a palette gives RGB, or RGBA if it has transparency", function()
    for _, depth in ipairs { 1, 2, 4, 8 } do
        local spec = { pixels = { { 1, 0 } }, color = png.PALETTE, depth = depth }
        spec.palette = "\1\2\3\4\5\6"
        t.equal(load_built(spec), { { { 4, 5, 6 }, { 1, 2, 3 } } })
        spec.transparency, spec.interlaced = "\9", true
        t.equal(load_built(spec), { { { 4, 5, 6, 255 }, { 1, 2, 3, 9 } } })
    end
end)

t.test("channels adds and drops colour and alpha", function()
    local rgba = { pixels = { { { 255, 0, 0, 7 }, { 9, 9, 9, 8 } } }, color = png.RGBA, depth = 8 }
    t.equal(load_built(rgba, { channels = 1 }), { { 76, 9 } })
    t.equal(load_built(rgba, { channels = 2 }), { { { 76, 7 }, { 9, 8 } } })
    t.equal(load_built(rgba, { channels = 3 }), { { { 255, 0, 0 }, { 9, 9, 9 } } })
    t.raises(function()
        load_built(rgba, { channels = 5 })
    end, "channels")

    local keyed = { pixels = { { 300, 5 } }, color = png.GREY, depth = 16, transparency = "\0\5" }
    t.equal(load_built(keyed), { { 300, 5 } })
    t.equal(load_built(keyed, { channels = 4 }), { { { 300, 300, 300, 65535 }, { 5, 5, 5, 0 } } })
end)

t.test("dtype converts without rescaling, and refuses what does not fit", function()
    local spec = { pixels = { { 7, 300 } }, color = png.GREY, depth = 16 }
    local a = load_bytes(png.build(spec), { dtype = "f32" })
    t.equal({ a.dtype, a:totable() }, { "f32", { { 7, 300 } } })
    t.raises(function()
        load_built(spec, { dtype = "u8" })
    end, "300 is outside the range of u8")
end)

t.test("a file cut off at any byte is an error", function()
    local whole = png.build { pixels = { { 1, 2 }, { 3, 4 } }, color = png.GREY, depth = 8 }
    for length = 1, #whole - 1 do
        local err = t.raises(function()
            load_bytes(whole:sub(1, length))
        end, "cut off")
        t.equal(err.kind, "file")
    end
end)

t.test("a damaged or lying file is an error", function()
    local function claiming(width, height)
        return png.build {
            pixels = { { 1, 2 }, { 3, 4 } },
            color = png.GREY,
            depth = 8,
            width = width,
            height = height,
        }
    end
    local function refused(bytes, cause)
        t.equal(
            t.raises(function()
                load_bytes(bytes)
            end, cause).kind,
            "file"
        )
    end
    refused(claiming(2000000000, 2000000000), "cannot hold")
    refused(claiming(2, 3), "damaged")
    refused(claiming(2, 1), "damaged")
    refused(claiming(2, 2):gsub("\0\3\4", "\0\3\5"), "damaged")
    refused(
        png.build { pixels = { { 1 } }, color = png.PALETTE, depth = 8, palette = "abc" },
        "palette"
    )
    refused("\xff\xd8\xff\xe0\0\16JFIF", "JPEG")
    refused("1 2 3 4 5 6", "not a PNG")
end)

t.test("u8 and u16 are saved as they are", function()
    for channels = 1, 4 do
        t.equal(picture(pattern(channels, 7), "u8"), pattern(channels, 7))
        t.equal(picture(pattern(channels, 16), "u16"), pattern(channels, 16))
    end
end)

t.test("other types span their finite range in viridis", function()
    t.equal(picture({ { -3, 5 } }, "i32"), { { VIRIDIS_LOW, VIRIDIS_HIGH } })
    t.equal(picture({ { 0, 125, 255 } }, "f32")[1][2], { 33, 142, 141 })
    t.equal(
        picture({ { 2, NAN, INF, -INF, 3 } }, "f32"),
        { { VIRIDIS_LOW, MAGENTA, ORANGE, CYAN, VIRIDIS_HIGH } }
    )
    t.equal(picture({ { NAN, INF } }, "f16"), { { MAGENTA, ORANGE } })
end)

t.test("cmap and range choose the colours, for u8 too", function()
    t.equal(picture({ { 10, 12, 20 } }, "u8", { cmap = "grey" }), { { 0, 51, 255 } })
    t.equal(picture({ { 0, 9 } }, "u8", { range = { 1, 2 } }), { { VIRIDIS_LOW, VIRIDIS_HIGH } })
    t.equal(
        picture({ { -9, 1, 9 } }, "f32", { cmap = "gray", range = { 0, 5 } }),
        { { 0, 51, 255 } }
    )
    t.equal(
        picture({ { 0, NAN, 1 } }, "f32", { cmap = "grey" }),
        { { { 0, 0, 0 }, MAGENTA, { 255, 255, 255 } } }
    )
    t.equal(
        picture({ { -1, 0, 1 } }, "f32", { cmap = "diverging" }),
        { { { 28, 63, 149 }, { 245, 245, 245 }, { 154, 20, 32 } } }
    )
end)

t.test("constant, huge and tiny ranges still give a picture", function()
    t.equal(picture({ { 4, 4 } }, "f32", { cmap = "grey" }), { { 128, 128 } })
    t.equal(picture({ { -1.7e308, 0, 1.7e308 } }, "f64", { cmap = "grey" }), { { 0, 128, 255 } })
    t.equal(picture({ { 0, 5e-324 } }, "f64", { cmap = "grey" }), { { 0, 255 } })
end)

t.test("one range spans all the channels of a float image", function()
    t.equal(
        picture({ { { 0, 1, 5 }, { 1, 1, 1 } } }, "f32"),
        { { { 0, 51, 255 }, { 51, 51, 51 } } }
    )
    t.equal(picture({ { { 0, 5 }, { 1, 1 } } }, "f32"), { { { 0, 255 }, { 51, 51 } } })
    t.equal(
        picture({ { { 0, 1, 5, 1 }, { INF, NAN, 0, 0 } } }, "f32"),
        { { { 0, 51, 255, 51 }, { 255, 0, 255, 255 } } }
    )
end)

t.test("what was never written is brown, and outside the range", function()
    local BROWN, path = { 139, 90, 43 }, t.path("out.png")
    local function saved(a, options)
        a:save(path, options)
        return gpu.load(path):totable()
    end
    local a = gpu.empty({ 2, 2 }, "i32", { pitched = true })
    a:set(0, 1, 5)
    a:set(1, 0, 7)
    t.equal(saved(a), { { BROWN, VIRIDIS_LOW }, { VIRIDIS_HIGH, BROWN } })
    t.equal(saved(a, { cmap = "grey" })[1], { BROWN, { 0, 0, 0 } })

    local image = gpu.empty { 1, 2, 2 }
    image:set(0, 0, 0, 1)
    image:set(0, 1, 1, 0 / 0)
    t.equal(saved(image), { { { 139, 90, 43, 255 }, { 255, 0, 255, 255 } } })
end)

t.test("zoom repeats each element", function()
    t.equal(
        picture({ { 1, 2 }, { 3, 400 } }, "u16", { zoom = 2 }),
        { { 1, 1, 2, 2 }, { 1, 1, 2, 2 }, { 3, 3, 400, 400 }, { 3, 3, 400, 400 } }
    )
end)

t.test("a vector is one row, and planes are stacked", function()
    t.equal(picture({ 1, 2, 3 }, "u8"), { { 1, 2, 3 } })
    t.equal(
        picture({ { { 1, 2, 3, 4, 5 } }, { { 6, 7, 8, 9, 10 } } }, "u8"),
        { { 1, 2, 3, 4, 5 }, { 6, 7, 8, 9, 10 } }
    )
end)

t.test("a side may pass libpng's default limit of a million", function()
    local path = t.path("wide.png")
    gpu.zeros(1000001, "u8"):save(path)
    t.equal(gpu.load(path).width, 1000001)
end)

t.test("options that do not fit are argument errors", function()
    local function refused(values, options, cause)
        t.equal(
            t.raises(function()
                picture(values, "f32", options)
            end, cause).kind,
            "argument"
        )
    end
    refused({ { 1 } }, { cmap = "jet" }, "viridis, grey and diverging")
    refused({ { { 1, 2, 3 } } }, { cmap = "grey" }, "one channel")
    refused({ { 1 } }, { range = { 2, 1 } }, "range")
    refused({ { 1 } }, { range = { 0, INF } }, "range")
    refused({ { 1 } }, { zoom = -1 }, "zoom")
    refused({ { 1 } }, { zoom = 100000 }, "zoom")
end)
