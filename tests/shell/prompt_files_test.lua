-- Kernels from files, and modules.
local t = require "harness"

local function setter(value, name)
    return ("__global__ void %s(int *out) { *out = %s; }\n"):format(name or "set", value)
end

local function result_of(k, config)
    local out = gpu.zeros(1, "i32")
    k:launch(config or {}, out)
    return out:get(0)
end

t.test("a kernel is recompiled when its file changes", function()
    local path = t.write_file(t.path("set.cu"), setter(1))
    local k = gpu.kernel_file(path)
    t.equal(result_of(k), 1)
    local handle = k.handle
    t.equal(result_of(k), 1)
    t.equal(k.handle == handle, true, "unchanged file, same code")

    t.write_file(path, setter(2))
    t.equal(result_of(k), 2)
    os.remove(path)
    t.equal(result_of(k), 2)
end)

t.test("a broken file is an error at each launch until it is mended", function()
    local path = t.write_file(t.path("broken.cu"), setter("N"))
    local k = gpu.kernel_file(path, { defines = { N = 1 } })
    t.equal(result_of(k, { defines = { N = 5 } }), 5)
    t.write_file(path, setter("nothing"))
    for _ = 1, 2 do
        local err = t.raises(function()
            result_of(k)
        end, "nothing")
        t.equal(err.kind, "compile")
    end
    t.write_file(path, setter("10 * N"))
    t.equal({ result_of(k), result_of(k, { defines = { N = 5 } }) }, { 10, 50 })
end)

t.test("a change to a header beside the file counts", function()
    local header = t.write_file(t.path("value.h"), "#define VALUE 3\n")
    local path = t.write_file(t.path("user.cu"), '#include "value.h"\n' .. setter("VALUE"))
    local k = gpu.kernel_file(path)
    t.equal(result_of(k), 3)
    t.write_file(header, "#define VALUE 4\n")
    t.equal(result_of(k), 4)
end)

t.test("gpu.module gives each kernel by name", function()
    local source = setter("N", "first") .. setter("N + 1", "second")
    local module = gpu.module(source, { defines = { N = 7 } })
    t.equal({ result_of(module.first), result_of(module.second) }, { 7, 8 })
    t.equal(result_of(module.second, { defines = { N = 1 } }), 2)
    t.equal(tostring(module), "kernel first(int *out)\nkernel second(int *out)")
end)

t.test("gpu.module reads a file, and follows its changes", function()
    local path = t.write_file(t.path("two.cu"), setter(1, "first") .. setter(2, "second"))
    local module = gpu.module(path)
    t.write_file(path, setter(3, "first") .. setter(4, "second"))
    t.equal({ result_of(module.first), result_of(module.second) }, { 3, 4 })
end)

t.test("overloaded kernels go by their signatures", function()
    local module = gpu.module(setter(1) .. "__global__ void set(float *out) {}")
    t.equal(result_of(module["set(int *out)"], { defines = { UNUSED = 1 } }), 1)
    t.equal(module["set(float *out)"].params[1].type, "float *")
end)

t.test("gpu.module says when there is no kernel, or no file", function()
    t.raises(function()
        gpu.module("__device__ int x;")
    end, "has no kernel")
    t.raises(function()
        gpu.module(t.path("missing.cu"))
    end, "cannot open", "missing.cu")
end)

t.test("a misspelt option gets a suggestion", function()
    t.raises(function()
        gpu.rand(4, "f32", { sede = 1 })
    end, "unknown option 'sede'", "did you mean 'seed'?")
end)
