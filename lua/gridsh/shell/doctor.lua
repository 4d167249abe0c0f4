-- `gridsh --doctor`: tries each thing that gridsh uses, and says what to do about what fails.
local colour = require "gridsh.colour"
local format = require "gridsh.format"
local gpu = require "gpu"
local native = require "gridsh.native"
local tools = require "gridsh.cfunc.tools"

local doctor = {}

---@class gridsh.Diagnosis
---@field state "ok"|"warning"|"missing"|"failed"
---@field found string
---@field advice string?

local WHEELS =
    "`pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-nvcc`"

---@return gridsh.Diagnosis
local function diagnosis(state, found, advice)
    return { state = state, found = tostring(found), advice = advice }
end

local function major_of(version)
    return tonumber(version:match("%d+"))
end

local function examine_driver()
    local version, reason = native.driver_version()
    if version then
        return diagnosis("ok", "for CUDA " .. version)
    end
    return diagnosis(
        "missing",
        reason,
        "Without it, kernels run on the emulator. To use an NVIDIA card, install its driver, "
            .. "release 525 or later."
    )
end

local function examine_gpus()
    if not native.driver_version() then
        return diagnosis("missing", "none can be reached without a driver")
    end
    local count, reason = native.count_gpus()
    if not count then
        return diagnosis(
            "missing",
            reason,
            "Kernels run on the emulator. See whether `nvidia-smi` lists the card; a container "
                .. "has to be given it, as with `docker run --gpus all`."
        )
    end
    local lines = {}
    for i, info in ipairs { table.unpack(gpu.devices(), 1, count) } do
        lines[i] = ("%d: %s, compute capability %s"):format(info.index, info, info.capability)
    end
    return diagnosis("ok", table.concat(lines, "\n"))
end

local function examine_nvrtc()
    local toolkit, reason = native.toolkit()
    if not toolkit then
        return diagnosis(
            "missing",
            (assert(reason):gsub("%. Set CUDA_HOME.*", "")),
            "No kernel can be compiled. Install a CUDA toolkit, 12.0 or later, and set CUDA_HOME "
                .. "to it. Without root, "
                .. WHEELS
                .. " puts one in nvidia/cu13 among Python's packages."
        )
    end
    local found = ("%s, %s"):format(toolkit.version, toolkit.library)
    local home, driver = os.getenv("CUDA_HOME") or "", native.driver_version()
    if home ~= "" and home ~= toolkit.root then
        local advice = "CUDA_HOME is %s, which has no NVRTC 12 or later, so it is passed over."
        return diagnosis("warning", found, advice:format(home))
    elseif driver and major_of(driver) < major_of(toolkit.version) then
        return diagnosis(
            "warning",
            found,
            "It is newer than the driver, which will refuse a kernel that uses anything new. If it "
                .. "does, update the driver, or set CUDA_HOME to an older toolkit."
        )
    end
    return diagnosis("ok", found)
end

local function examine_headers()
    local toolkit = native.toolkit()
    if toolkit and toolkit.headers then
        return diagnosis("ok", toolkit.headers)
    end
    return diagnosis(
        "missing",
        "there is no cuda_fp16.h beside NVRTC",
        "Half precision, cooperative groups and CUB need them. Set CUDA_HOME to a whole toolkit."
    )
end

local function examine_nvcc()
    local toolkit = native.toolkit()
    local advice = "Only whole programs need it; kernels alone do not. "
    if not (toolkit and toolkit.nvcc) then
        local cure = "Put it on PATH, or set CUDA_HOME to a whole toolkit."
        return diagnosis("missing", "it is neither beside NVRTC nor on PATH", advice .. cure)
    end
    local works, reason = native.try_nvcc()
    if not works then
        return diagnosis("failed", reason, advice .. "Install g++ if it is missing.")
    end
    return diagnosis("ok", toolkit.nvcc)
end

local function examine_c_compiler()
    local advice = "Only `gpu.cfunc` needs it."
    local is_there, words = pcall(tools.compiler_words)
    if not is_there then
        return diagnosis("missing", words, advice)
    end
    local works, problem = pcall(tools.runner)
    if not works then
        return diagnosis("failed", problem, advice .. " Install gcc and libc6-dev, or set CC.")
    end
    return diagnosis("ok", table.concat(assert(words), " "))
end

local function examine_cache()
    local folder, reason = native.try_cache()
    if folder then
        return diagnosis("ok", folder)
    end
    return diagnosis(
        "warning",
        reason,
        "Kernels are compiled again in every run. The cache needs XDG_CACHE_HOME or HOME to name "
            .. "a folder that you can write to."
    )
end

local function try_kernel()
    local device = native.device(true)
    local squares = gpu.empty(4, "i32")
    gpu.kernel("__global__ void trial(int *a) { a[threadIdx.x] = threadIdx.x * threadIdx.x; }")
        :launch({ grid = 1, block = 4 }, squares)
    local results = table.concat(squares:totable(), " ")
    if results ~= "0 1 4 9" then
        return diagnosis("failed", ("the squares of 0 to 3 came out as %s"):format(results))
    elseif device.reason and native.count_gpus() then
        local found = "a kernel ran, but on the emulator: " .. device.reason
        return diagnosis("warning", found, "`nvidia-smi` shows what else is using the card.")
    end
    return diagnosis("ok", "a kernel ran on the " .. device.name)
end

local STYLES = { ok = "green", warning = "yellow", missing = "yellow", failed = "bold red" }
local INDENT = (" "):rep(21)

---@param name string
---@param examine fun(): gridsh.Diagnosis
---@return gridsh.Diagnosis
local function report(name, examine)
    local succeeded, result = pcall(examine)
    if not succeeded then
        result = diagnosis("failed", result)
    end
    local state = colour.paint(STYLES[result.state], ("%-9s"):format(result.state))
    local found = result.found:gsub("%s+$", ""):gsub("\n", "\n" .. INDENT)
    print(("%-12s%s%s"):format(name, state, found))
    if result.advice then
        print(format.paragraph(INDENT, result.advice))
    end
    io.stdout:flush()
    return result
end

---@return boolean can_run_kernels
function doctor.run()
    report("driver", examine_driver)
    report("GPU", examine_gpus)
    report("NVRTC", examine_nvrtc)
    report("headers", examine_headers)
    report("nvcc", examine_nvcc)
    report("C compiler", examine_c_compiler)
    report("cache", examine_cache)
    return report("trial", try_kernel).state ~= "failed"
end

return doctor
