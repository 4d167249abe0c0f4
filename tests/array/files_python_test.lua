-- Files must mean the same to NumPy and Pillow as they do to gridsh.
local t = require "harness"

local NUMPY_TYPES = {
    u8 = "u1",
    i8 = "i1",
    u16 = "u2",
    i16 = "i2",
    u32 = "u4",
    i32 = "i4",
    u64 = "u8",
    i64 = "i8",
    f16 = "f2",
    f32 = "f4",
    f64 = "f8",
}

local function need(module)
    local _, status = t.shell("python3 -c 'import " .. module .. "'")
    if status ~= 0 then
        t.skip("python3 lacks " .. module)
    end
end

-- Runs a script in the scratch folder, and returns what it prints.
local function python(script)
    t.write_file(t.path("script.py"), "import numpy as np\n" .. script)
    return (t.shell("cd " .. t.quote(t.path(".")) .. " && python3 script.py"))
end

local function for_each_type(script)
    local names = {}
    for dtype, code in pairs(NUMPY_TYPES) do
        names[#names + 1] = ("(%q, %q)"):format(dtype, code)
    end
    return python("for name, code in [" .. table.concat(names, ", ") .. "]:\n" .. script)
end

t.test("random bits of every type go round through .npy and text", function()
    need("numpy")
    t.equal(
        for_each_type [[
    size = np.dtype(code).itemsize
    a = np.frombuffer(np.random.default_rng(1).bytes(2000 * size), code).reshape(40, 50)
    np.save(name + ".npy", a)
    np.save(name + "-turned.npy", np.asfortranarray(a).astype(">" + code))
    np.savetxt(name + ".txt", a, fmt="%.18e" if code[0] == "f" else "%d", header="made by NumPy")
]],
        ""
    )
    for dtype in pairs(NUMPY_TYPES) do
        gpu.load(t.path(dtype .. "-turned.npy")):save(t.path(dtype .. "-back.csv"))
        gpu.load(t.path(dtype .. ".txt"), { dtype = dtype }):save(t.path(dtype .. "-back.npy"))
    end
    t.equal(
        for_each_type [[
    a = np.load(name + ".npy")
    for b in np.load(name + "-back.npy"), np.loadtxt(name + "-back.csv", code, delimiter=","):
        if b.dtype != a.dtype or not np.array_equal(a, b, equal_nan=True):
            print(name, "differs")
]],
        ""
    )
end)

t.test("pictures go round through Pillow", function()
    need("numpy, PIL")
    t.equal(
        python [[
from PIL import Image
random = np.random.default_rng(1)
for name, channels, code in [("L", (), "u1"), ("LA", (2,), "u1"), ("RGB", (3,), "u1"),
                             ("RGBA", (4,), "u1"), ("deep", (), "u2")]:
    a = random.integers(0, np.iinfo(code).max, (13, 17) + channels, code)
    np.save(name + ".npy", a)
    Image.fromarray(a).save(name + ".png")
indexed = Image.open("RGB.png").quantize(16)
indexed.save("P.png")
np.save("P.npy", np.array(indexed.convert("RGB")))
]],
        ""
    )
    for name in ("L LA RGB RGBA deep P"):gmatch("%S+") do
        local a = gpu.load(t.path(name .. ".png"))
        t.equal(a:totable(), gpu.load(t.path(name .. ".npy")):totable())
        a:save(t.path(name .. "-back.png"))
    end
    t.equal(
        python [[
from PIL import Image
for name in "L LA RGB RGBA deep P".split():
    if not np.array_equal(np.array(Image.open(name + "-back.png")), np.load(name + ".npy")):
        print(name, "differs")
]],
        ""
    )
end)

t.test("viridis is within one level of Matplotlib's", function()
    need("matplotlib")
    gpu.arange(256, "f32"):save(t.path("ramp.png"))
    gpu.load(t.path("ramp.png")):save(t.path("ramp.npy"))
    t.equal(
        python [[
import matplotlib
real = np.round(255 * np.array(matplotlib.colormaps["viridis"].colors))
print(np.abs(np.load("ramp.npy")[0] - real).max() <= 1)
]],
        "True\n"
    )
end)
