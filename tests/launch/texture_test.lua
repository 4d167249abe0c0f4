-- Arrays that are passed as textures and surfaces. tests/program/textures_test.lua has the arithmetic.
local t = require "harness"

local module = gpu.module [[
__global__ void shift(float *out, cudaTextureObject_t image, float scale, float by) {
    int x = threadIdx.x, y = threadIdx.y;
    out[y * blockDim.x + x] = tex2D<float>(image, (x + by) * scale, (y + by) * scale);
}
__global__ void twice(cudaSurfaceObject_t out, cudaTextureObject_t image, int step) {
    int x = threadIdx.x, y = threadIdx.y;
    surf2Dwrite(2 * tex2D<float>(image, x, y), out, x * step, y);
}
__global__ void fetch(int *out, cudaTextureObject_t list) {
    out[threadIdx.x] = tex1Dfetch<int2>(list, threadIdx.x).y;
}
struct Scene { cudaTextureObject_t volume; cudaSurfaceObject_t out; };
__global__ void probe(Scene scene) {
    surf1Dwrite(tex3D<float>(scene.volume, 1, 0, threadIdx.x), scene.out, 4 * threadIdx.x);
}
__global__ void stack(cudaSurfaceObject_t out, cudaTextureObject_t rows, cudaTextureObject_t sky) {
    int layer = threadIdx.x;
    float value = tex1DLayered<float>(rows, 1, layer) * texCubemap<float>(sky, 0, layer, -0.5f);
    surf1DLayeredwrite(value, out, 0, layer);
}]]
local shift, twice = module.shift, module.twice
local TILE = { grid = 1, block = { 2, 2 } }

local function image()
    return gpu.array { { 1, 2 }, { 4, 8 } }
end

local function shifted(texture, scale, by, config)
    local out = gpu.empty { 2, 2 }
    shift:launch(config or TILE, out, texture, scale, by)
    return out:totable()
end

local function kinds(report)
    return require("gridsh.util.lists").pluck(report.findings, "kind")
end

t.test("an array is a texture as it is, and a:texture chooses the modes", function()
    local a, raw = image(), { grid = 1, block = { 2, 2 }, raw = true }
    t.equal(shifted(a, 1, 0.5), a:totable())
    t.equal(shifted(a, 1, 1, raw), { { 8, 8 }, { 8, 8 } })
    t.equal(shifted(a:texture { address = "border" }, 1, 1), { { 8, 0 }, { 0, 0 } })
    t.equal(shifted(a:texture { filter = "linear" }, 1, 1, raw), { { 3.75, 5 }, { 6, 8 } })
    local wrapping = a:texture { address = { "wrap", "mirror" }, normalized = true }
    t.equal(shifted(wrapping, 0.5, 1), { { 8, 4 }, { 8, 4 } })
    local bytes = gpu.array({ { 0, 255 }, { 255, 0 } }, "u8")
    t.equal(shifted(bytes:texture { read = "float" }, 1, 0), { { 0, 1 }, { 1, 0 } })
end)

t.test("channels, volumes and the fields of a struct work too", function()
    local out = gpu.empty(4, "i32")
    local pairs = gpu.arange({ 3, 2 }, "i32"):texture { channels = 2 }
    module.fetch:launch({ grid = 1, block = 4 }, out, pairs)
    t.equal(out:totable(), { 1, 3, 5, 0 })
    local scene = { volume = gpu.arange({ 2, 3, 5 }, "f32"), out = gpu.empty(2) }
    module.probe:launch({ grid = 1, block = 2 }, scene)
    t.equal(scene.out:totable(), { 1, 16 })
end)

t.test("an array's first axis holds its layers, or the faces of its cube", function()
    local out, sky = gpu.empty { 2, 1 }, gpu.arange({ 6, 1, 1 }, "f32")
    module.stack:launch({ grid = 1, block = 2 }, out, image(), sky)
    t.equal(out:totable(), { { 2 * 5 }, { 8 * 2 } })
    t.raises(function()
        module.stack:launch({ grid = 1, block = 3 }, out, image(), sky)
    end, "outside a surface", "z = 2")
    t.raises(function()
        module.stack:launch({ grid = 1, block = 2 }, out, image(), image())
    end, "a cubemap that is not one", "6 x n x n")
end)

t.test("far more textures than the table holds may be used in turn", function()
    local kept = {}
    for i = 1, 600 do
        kept[i] = gpu.array { { i, 0 }, { 0, 0 } }
        t.equal(shifted(kept[i], 1, 0)[1][1], i)
    end
end)

t.test("check sees texels and surfaces", function()
    local report = twice:check(TILE, gpu.empty { 2, 2 }, image(), 4)
    assert(report.ok and #report.unjudged == 0, report)
    local unset = twice:check(TILE, gpu.empty { 2, 2 }, gpu.empty { 2, 2 }, 4).findings[1]
    t.equal({ unset.kind, unset.arg, unset.line }, { "uninitialized", "image", 7 })
    t.equal(kinds(twice:check(TILE, gpu.empty { 2, 2 }, image(), 0)), { "race", "unwritten" })
    report = twice:check(TILE, gpu.zeros { 2, 2 }, image(), 1)
    t.equal({ kinds(report), report.findings[1].causes }, { { "misaligned" }, { "surface-bytes" } })
end)

t.test("the guard names a bad place, a bad handle and a wrong type", function()
    for words, arguments in pairs {
        ["x = -4, y = 0"] = { image(), image(), -4 },
        ["x = 8, y = 0"] = { image(), image(), 8 },
        ["does not exist"] = { image(), 0, 4 },
        ["floats from a texture of integers"] = { image(), image():astype("i32"), 4 },
    } do
        local err = t.raises(function()
            twice:launch(TILE, table.unpack(arguments))
        end, words)
        t.equal({ err.kind, err.line }, { "bad-texture", 7 })
    end
end)

t.test("why, trace and profile speak of the texels alone", function()
    local function ask(method, config)
        config.grid, config.block = TILE.grid, TILE.block
        return shift[method](
            shift,
            config,
            gpu.empty { 2, 2 },
            image():texture { filter = "linear" },
            1,
            1
        )
    end
    local why = ask("why", { at = { out = { 0, 1 } } })
    t.equal({ why.value, why.inputs }, { 5, { image = { 1, 3 } } })
    t.contains(tostring(why), "0.5*image[0,1] + 0.5*image[1,1]")
    local texts = { tostring(ask("trace", {})) }
    local warnings = t.warnings(function()
        texts[2] = tostring(ask("profile", {}))
    end)
    t.contains(warnings, "texture units")
    t.contains(texts[1], "reads image[0,0]")
    t.contains(texts[2], "reads `image`")
    t.lacks(table.concat(texts), "gridsh_")
end)

t.test("at the prompt, why remembers the modes of the last launch", function()
    local output = require("typing").run [[
__global__ void k(float *b, cudaTextureObject_t a) { *b = tex1D<float>(a, 0.75f); }
a, b = gpu.array{10, 20}, gpu.zeros(1)
k<<<1, 1>>>(b, a:texture{filter = "linear"})
why b[0]
]]
    t.contains(output, "= 0.75*a[0] + 0.25*a[1]")
end)

t.test("modes that no GPU has are refused", function()
    local integers = image():astype("i32")
    for words, case in pairs {
        ["needs normalized"] = { image(), { address = "wrap" } },
        ['"point", "linear"'] = { image(), { filter = "cubic" } },
        ["needs floats"] = { integers, { filter = "linear" } },
        ["8 or 16 bits"] = { integers, { read = "float" } },
        ["cannot hold f64"] = { image():astype("f64") },
        ["1, 2 or 4 channels"] = { gpu.zeros({ 8, 8, 3 }, "u8") },
        ["last axis"] = { image(), { channels = 4 } },
    } do
        t.raises(function()
            case[1]:texture(case[2])
        end, words)
    end
end)

t.test("compare says that it does not time the texture units", function()
    local contender = { module.stack, grid = 1, block = 2 }
    local warnings = t.warnings(function()
        gpu.compare({ contender, contender }, gpu.zeros { 2, 1 }, image(), gpu.zeros { 6, 1, 1 })
    end)
    t.contains(warnings, "of stack is not", "texture units")
end)

t.test("the forms that gridsh lacks are refused by name", function()
    for words, fetch in pairs {
        mipmapped = "tex2DLod<float>(t, 0, 0, 1)",
        gathers = "tex2Dgather<float4>(t, 0, 0).x",
    } do
        local err = t.raises(function()
            gpu.kernel(
                ("__global__ void k(float *p, cudaTextureObject_t t) {\n*p = %s; }"):format(fetch)
            )
        end, words)
        t.equal({ err.kind, err.line }, { "unsupported", 2 })
    end
end)
