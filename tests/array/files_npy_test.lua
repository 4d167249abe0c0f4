local t = require "harness"

local function npy(header, data, version)
    local layout = (version or 1) == 1 and "<Bxs2" or "<Bxs4"
    return "\x93NUMPY" .. string.pack(layout, version or 1, header .. "\n") .. data
end

local function header(descr, shape, fortran_order)
    local form = "{'descr': %s, 'fortran_order': %s, 'shape': %s, }"
    return form:format(descr, fortran_order and "True" or "False", shape)
end

local function load_bytes(bytes, options)
    local path = t.path("in.npy")
    t.write_file(path, bytes)
    return gpu.load(path, options)
end

local function refused(bytes, cause)
    t.equal(
        t.raises(function()
            load_bytes(bytes)
        end, cause, "in.npy").kind,
        "file"
    )
end

t.test("a saved file has an aligned version 1 header", function()
    gpu.array({ 1, -2 }, "i16"):save(t.path("a.npy"))
    local padded = header("'<i2'", "(2,)") .. (" "):rep(60)
    t.equal(t.read_file(t.path("a.npy")), npy(padded, string.pack("<i2i2", 1, -2)))
    t.equal(#npy(padded, ""), 128)
end)

t.test("every type comes back, bf16 as f32", function()
    for dtype in ("u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64"):gmatch("%S+") do
        local a = gpu.rand({ 2, 3, 30, 31 }, dtype)
        a:save(t.path("a.npy"))
        local b = gpu.load(t.path("a.npy"))
        t.equal(b.dtype, dtype == "bf16" and "f32" or dtype)
        t.equal(b:totable(), a:totable())
    end
end)

t.test("versions 1 to 3 load in both byte orders", function()
    for version = 1, 3 do
        for _, order in ipairs { "<", ">" } do
            local data = string.pack(order .. "dd", 0.1, -2)
            local bytes = npy(header("'" .. order .. "f8'", "(2,)"), data, version)
            t.equal(load_bytes(bytes):totable(), { 0.1, -2 })
        end
    end
end)

t.test("Fortran order is rearranged", function()
    local bytes = npy(header("'|u1'", "(2, 3, 2)", true), "\1\2\3\4\5\6\7\8\9\10\11\12")
    t.equal(
        load_bytes(bytes):totable(),
        { { { 1, 7 }, { 3, 9 }, { 5, 11 } }, { { 2, 8 }, { 4, 10 }, { 6, 12 } } }
    )
end)

t.test("booleans, scalars and the headers of other writers load", function()
    local flags = load_bytes(npy(header("'|b1'", "(3,)"), "\0\1\255"))
    t.equal({ flags.dtype, flags:totable() }, { "u8", { 0, 1, 1 } })
    t.equal(load_bytes(npy(header("'|i1'", "()"), "\255")):totable(), { -1 })
    local terse = '{"shape":(1L,2L),"fortran_order":False,"descr":"u1"}'
    t.equal(load_bytes(npy(terse, "\5\6")):totable(), { { 5, 6 } })
end)

t.test("dtype converts, and refuses what does not fit", function()
    local bytes = npy(header("'<f8'", "(2,)"), string.pack("<dd", 3, 70000.5))
    t.equal(load_bytes(bytes, { dtype = "f32" }):totable(), { 3, 70000.5 })
    t.raises(function()
        load_bytes(bytes, { dtype = "i32" })
    end, "element 1", "not a whole number")
    t.raises(function()
        load_bytes(bytes, { dtype = "f16" })
    end, "outside the range of f16")
end)

t.test("what an array cannot hold is refused by name", function()
    refused(npy(header("'|O'", "(1,)"), "pickle"), "Python objects")
    refused(npy(header("'<c8'", "(1,)"), "12345678"), "complex")
    refused(npy(header("[('x', '<f4')]", "(1,)"), "1234"), "named fields")
    refused(npy(header("'|u1'", "(1, 1, 1, 1, 1)"), "1"), "4 axes")
    refused(npy(header("'|u1'", "(0, 3)"), ""), "no elements")
    refused(npy(header("'|u1'", "(1,)"), "1", 4), "version 4")
    refused("PK\3\4 and so on", ".npz")
    refused("1, 2, 3, 4", "not a .npy file")
end)

t.test("a lying header is an error", function()
    refused(npy(header("'<f8'", "(1000000, 1000000)"), "12345678"), "cut off")
    refused(npy(header("'<f8'", "(4294967296, 4294967296)"), ""), "too large")
    refused(npy(header("'<f8'", "(99999999999999999999,)"), ""), "too large")
    refused(npy(header("'|u1'", "(-1,)"), "1"), "damaged")
    refused(npy(header("'|u1'", "(1,)"), "12"), "longer than its header says")
    refused(npy("{'descr': '|u1', 'shape': (1,)}", "1"), "no 'fortran_order'")
end)

t.test("a file cut off at any byte is an error", function()
    local whole = npy(header("'<i2'", "(2,)"), "1234", 2)
    for length = #"\x93NUMPY", #whole - 1 do
        refused(whole:sub(1, length), "cut off")
    end
end)
