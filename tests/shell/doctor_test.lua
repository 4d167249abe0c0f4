-- gridsh --doctor.
local fake_gpu = require "fake_gpu"
local native = require "gridsh.native"
local t = require "harness"
local typing = require "typing"

-- Returns the entries by name, each on one line, and the exit status.
local function doctor(environment)
    local output, status =
        t.shell(("env %s %s --doctor"):format(environment, t.quote(typing.program)))
    local entries = {}
    for name, entry in output:gsub("\n +", " "):gmatch("\n([^\n]-)  +([^\n]*)") do
        entries[name] = entry:gsub(" +", " ")
    end
    return entries, status
end

local function write_program(path, script)
    t.shell("mkdir -p " .. t.quote(path:match("(.*)/")))
    t.shell("chmod +x " .. t.quote(t.write_file(path, "#!/bin/sh\n" .. script .. "\n")))
end

local function link(links)
    for path, place in pairs(links) do
        local command = "mkdir -p %s && ln -s %s %s"
        t.shell(command:format(t.quote(path:match("(.*)/")), t.quote(place), t.quote(path)))
    end
end

local function nvrtc_folder()
    return t.shell("realpath " .. t.quote(native.toolkit().library)):match("(.*)/")
end

t.test("it names what it finds, and tries a kernel on the device", function()
    local entries, status = doctor("XDG_CACHE_HOME=" .. t.quote(t.path("cache")))
    t.equal(status, 0)
    t.contains(entries.NVRTC, native.toolkit().version, "libnvrtc.so")
    t.equal(entries.cache, "ok " .. t.path("cache/gridsh"))
    t.equal(entries.trial, "ok a kernel ran on the " .. gpu.device().name)
    assert(
        entries.driver
            and entries.GPU
            and entries.headers
            and entries.nvcc
            and entries["C compiler"]
    )
end)

t.test("it lists the GPUs, and warns of a driver that is older than NVRTC", function()
    local entries = doctor(fake_gpu.environment("FAKE_GPUS=2 FAKE_VERSION=12020"))
    t.equal(entries.driver, "ok for CUDA 12.2")
    t.contains(entries.GPU, "ok 0: Fake GPU 0", "compute capability 8.0", "1: Fake GPU 1")
    local is_newer = not native.toolkit().version:find("^12%.")
    t.equal(entries.NVRTC:find("newer than the driver") ~= nil, is_newer)
end)

t.test("it fails only if no kernel can run on the device that was asked for", function()
    local entries, status = doctor(fake_gpu.environment("FAKE_GPUS=0 GRIDSH_DEVICE=auto"))
    t.contains(entries.GPU, "missing", "finds no GPU", "nvidia-smi")
    t.equal({ entries.trial, status }, { "ok a kernel ran on the PTX emulator", 0 })

    entries, status = doctor(fake_gpu.environment("FAKE_VERSION=11040"))
    t.contains(entries.driver, "too old", "525")
    t.contains(entries.trial, "failed", "cannot use GPU 0")
    t.equal(status, 1)

    entries, status = doctor(fake_gpu.environment("FAKE_CAPABILITY=35"))
    t.contains(entries.trial, "failed", "compute capability 3.5", "--device cpu")
    t.equal(status, 1)
end)

t.test("it says what to do about a wrong CUDA_HOME, a missing compiler and the cache", function()
    local file = t.write_file(t.path("file"), "")
    local entries, status =
        doctor("CUDA_HOME=/nowhere CC=no-such-cc XDG_CACHE_HOME=" .. t.quote(file))
    t.contains(entries.NVRTC, "warning", "CUDA_HOME is /nowhere")
    t.contains(entries["C compiler"], "missing", "no-such-cc", "gpu.cfunc")
    t.contains(entries.cache, "warning", "cannot write in " .. file, "XDG_CACHE_HOME")
    t.equal(status, 0)
end)

t.test("a toolkit that is there but broken is told from one that works", function()
    local root = t.path("broken [1]")
    write_program(root .. "/bin/nvcc", "echo gcc: No such file or directory; exit 1")
    t.shell("mkdir " .. t.quote(root .. "/lib"))
    t.write_file(root .. "/lib/libnvrtc.so.12", "damaged")
    local entries, status = doctor("CUDA_HOME=" .. t.quote(root))
    t.contains(entries.NVRTC, "cannot load NVRTC", "pip install")
    t.equal(status, 1)

    t.shell(("cd %s && rm -r lib && ln -s %s lib"):format(t.quote(root), t.quote(nvrtc_folder())))
    entries = doctor("CUDA_HOME=" .. t.quote(root))
    t.contains(entries.headers, "missing", "cuda_fp16.h")
    t.contains(entries.nvcc, "failed", "gcc: No such file", "g++")
end)

t.test("conda's layout is a toolkit, and its link to nvcc is followed", function()
    local toolkit, root = native.toolkit(), t.path("conda")
    if not native.try_nvcc() then
        t.skip("there is no working nvcc")
    end
    local target = root .. "/targets/any-linux"
    link {
        [target .. "/lib"] = nvrtc_folder(),
        [target .. "/include"] = toolkit.headers,
        [root .. "/bin/nvcc"] = toolkit.nvcc,
    }
    local entries = doctor("CUDA_HOME=" .. t.quote(root))
    t.contains(entries.NVRTC, target .. "/lib/libnvrtc.so")
    t.equal(entries.headers, "ok " .. target .. "/include")
    t.equal(entries.nvcc:match("%a+"), "ok", entries.nvcc)
end)

t.test("CUDA 12 is offered for a card or a driver that is too old for CUDA 13", function()
    local root = t.path("damaged")
    write_program(root .. "/lib/libnvrtc.so.12", "")
    for settings, wheel in pairs {
        ["FAKE_CAPABILITY=61 FAKE_VERSION=13000"] = "nvidia-cuda-nvrtc-cu12 ",
        ["FAKE_CAPABILITY=86 FAKE_VERSION=12040"] = "nvidia-cuda-nvrtc-cu12 ",
        ["FAKE_CAPABILITY=75 FAKE_VERSION=13000"] = "nvidia-cuda-nvrtc ",
    } do
        local entries = doctor(fake_gpu.environment(settings .. " CUDA_HOME=" .. t.quote(root)))
        t.contains(entries.NVRTC, "missing", wheel)
    end

    local entries, status = doctor(fake_gpu.environment("FAKE_CAPABILITY=61"))
    if native.toolkit().version:find("^12%.") then
        t.equal({ entries.NVRTC:match("%a+"), status }, { "ok", 0 })
    else
        t.contains(entries.NVRTC, "cannot compile for the Fake GPU 0", "make run CUDA=12")
        t.contains(entries.trial, "failed", "CUDA_HOME to CUDA 12")
    end
end)

t.test("the headers of CUDA 12's wheels are found in the folders beside NVRTC's", function()
    local root = t.path("nvidia")
    link { [root .. "/cuda_nvrtc/lib"] = nvrtc_folder() }
    local function add_header(wheel, name, text)
        local path = ("%s/%s/include/%s"):format(root, wheel, name)
        t.shell("mkdir -p " .. t.quote(path:match("(.*)/")))
        t.write_file(path, text or "")
    end
    add_header("cuda_runtime", "cuda_fp16.h")
    add_header("cuda_nvcc", "crt/host_defines.h")
    local headers = doctor("CUDA_HOME=" .. t.quote(root)).headers
    t.contains(headers, "warning", "there is no cuda/std/type_traits", "nvidia-cuda-cccl")

    add_header("cuda_cccl", "cuda/std/type_traits")
    for _, home in ipairs { root, root .. "/cuda_nvrtc", root .. "/cuda_runtime/" } do
        local entries = doctor("CUDA_HOME=" .. t.quote(home))
        t.equal(entries.headers, "ok " .. root .. "/cuda_runtime/include")
        t.lacks(entries.NVRTC, "passed over")
    end
end)

t.test("an nvcc of another major version than NVRTC is not used", function()
    local root, folder = t.path("no nvcc"), t.path("other")
    link { [root .. "/lib"] = nvrtc_folder() }
    write_program(folder .. "/nvcc", "echo Cuda compilation tools, release 11.8, V11.8.89")
    local entries = doctor(('CUDA_HOME=%s PATH=%s:"$PATH"'):format(t.quote(root), t.quote(folder)))
    t.contains(entries.nvcc, "missing", folder .. "/nvcc is of CUDA 11", "first on PATH")
    t.lacks(entries.nvcc, "g++")
end)

t.test("it goes with no script", function()
    local output, status = t.gridsh("--doctor", "-e", "print(1)")
    t.contains(output, "--doctor goes with no script")
    t.equal(status, 2)
end)
