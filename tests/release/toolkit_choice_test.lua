-- Which CUDA set-up picks. Stand-ins take the place of nvidia-smi, pip and the toolkits.
local t = require "harness"

local function write(path, text)
    t.shell("mkdir -p " .. t.quote(path:match("(.*)/")))
    t.shell("chmod +x " .. t.quote(t.write_file(path, text)))
end

local function make_toolkit(runtime, nvrtc, version)
    write(runtime .. "/include/cuda.h", "#define CUDA_VERSION " .. version .. "\n")
    write(runtime .. "/include/cudaTypedefs.h", "")
    write(nvrtc .. "/include/nvrtc.h", "")
    write(nvrtc .. "/lib/libnvrtc.so." .. version // 1000, "")
end

local NVIDIA_SMI = [[#!/bin/sh
case $1 in
*=compute_cap) printf '%s\n' $CAPABILITIES ;;
*=driver_version) echo $DRIVER ;;
esac
]]
-- It leaves only the folder that `--target` names.
local PYTHON = [[#!/bin/sh
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/nvidia"
]]

local function run(settings, command)
    local sources, bin = t.path("sources"), t.path("bin")
    write(bin .. "/nvidia-smi", NVIDIA_SMI)
    write(bin .. "/python3", PYTHON)
    t.shell(("mkdir -p %s && cp -R scripts %s"):format(t.quote(sources), t.quote(sources)))
    local line = 'cd %s && env -u CUDA_MAJOR PATH=%s:"$PATH" %s %s'
    return t.shell(line:format(t.quote(sources), t.quote(bin), settings, command))
end

t.test("CUDA 12 is required by a card that only CUDA 13 refuses", function()
    for capabilities, major in pairs {
        ["6.1"] = "12\n",
        ["8.6 7.0"] = "12\n",
        ["7.5"] = "",
        ["12.0"] = "",
        ["3.5"] = "",
        ["No devices were found"] = "",
    } do
        local output, status =
            run("CAPABILITIES=" .. t.quote(capabilities), "scripts/cuda for-card")
        t.equal({ output, status }, { major, 0 }, capabilities)
    end
end)

t.test("the download suits the driver, unless a version is asked for", function()
    for settings, major in pairs {
        ["DRIVER=550.54.14"] = 12,
        ["DRIVER=580.65.06"] = 13,
        ["DRIVER="] = 13,
        ["DRIVER=580.65.06 CUDA_MAJOR=12"] = 12,
        ["DRIVER=550.54.14 CUDA_MAJOR=13"] = 13,
    } do
        local output, status = run(settings, "scripts/cuda fetch")
        t.equal(status, 0, output)
        local wanted = t.read_file(("scripts/cuda-wheels/%d.txt"):format(major))
        t.equal(t.read_file(t.path("sources/.deps/cuda/wheels.txt")), wanted, settings)
    end
end)

t.test("a toolkit of another version is passed over, and sibling folders are a toolkit", function()
    local whole, wheels = t.path("thirteen"), t.path("nvidia")
    make_toolkit(whole, whole, 13000)
    make_toolkit(wheels .. "/cuda_runtime", wheels .. "/cuda_nvrtc", 12090)
    for _, path in ipairs { wheels, wheels .. "/cuda_nvrtc/" } do
        local both = ("CUDA_HOME=%s CUDA_PATH=%s"):format(t.quote(whole), t.quote(path))
        t.equal(run(both, "scripts/cuda find"), whole .. "\n")
        t.equal(run(both .. " CUDA_MAJOR=12", "scripts/cuda find"), wheels .. "\n")
    end
end)
