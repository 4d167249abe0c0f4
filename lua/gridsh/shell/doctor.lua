-- `gridsh --doctor`: tries each thing that gridsh uses, and says what to do about what fails.
local colour = require "gridsh.util.colour"
local disassembler = require "gridsh.compile.disassembler"
local format = require "gridsh.util.format"
local gpu = require "gpu"
local native = require "gridsh.native"
local toolchain = require "gridsh.measure.cfunc.toolchain"

local doctor = {}

---@class gridsh.Diagnosis
---@field state "ok"|"warning"|"missing"|"failed"
---@field found string
---@field advice string?
---@field command string? for the advice, kept on one line so that it can be copied

local GET_CUDA_12 = "`pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 "
    .. "nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12` puts CUDA 12 in the folder nvidia among "
    .. "Python's packages, and `make run CUDA=12` gets it in gridsh's sources."
local GET_CUDA_13 = "`pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl "
    .. "nvidia-cuda-nvcc` puts CUDA 13 in the folder nvidia/cu13 among Python's packages."

-- The launcher of a pip installation always sets this, if only to "".
local PIP_PACKAGES = os.getenv("GRIDSH_CUDA_PACKAGES")
local TESTED_RELEASES = { [12] = "12.9", [13] = "13.0" }

---@param release string such as "13.0"
local function pip_command(release)
    local parts = release:find("^12") and "" or ",crt,nvvm"
    return ("pip install 'cuda-toolkit[cccl,cudart,curand,nvcc,nvrtc%s]==%s.*'"):format(
        parts,
        release
    )
end

---@return gridsh.Diagnosis
local function diagnosis(state, found, advice, command)
    return { state = state, found = tostring(found), advice = advice, command = command }
end

---Whether a change to NVIDIA's pip packages is all that it takes to change the toolkit.
local function relies_on_pip()
    local toolkit = native.toolkit()
    return PIP_PACKAGES and (not toolkit or toolkit.root == PIP_PACKAGES)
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

---@return table? card one that CUDA 12 compiles for, and CUDA 13 does not
local function card_that_needs_cuda_12()
    for _, info in ipairs(native.count_gpus() and gpu.devices() or {}) do
        local capability = info.backend == "cuda" and tonumber(info.capability)
        if capability and capability >= 5 and capability < 7.5 then
            return info
        end
    end
end

---@param problem string
---@return string advice
---@return string? command
local function with_how_to_get_a_toolkit(problem)
    local driver = native.driver_version()
    local major = (card_that_needs_cuda_12() or (driver and major_of(driver) == 12)) and 12 or 13
    local command = pip_command(TESTED_RELEASES[major])
    if relies_on_pip() then
        return ("%s This command gets CUDA %d:"):format(problem, major), command
    elseif PIP_PACKAGES then
        local advice = "%s Run this command, and set CUDA_HOME to the folder %s among Python's "
            .. "packages:"
        return advice:format(problem, major == 12 and "nvidia" or "nvidia/cu13"), command
    end
    local advice = "%s Install a toolkit of CUDA %s, and set CUDA_HOME to it. Without root, %s"
    if major == 12 then
        return advice:format(problem, "12", GET_CUDA_12)
    end
    return advice:format(problem, "12.0 or later", GET_CUDA_13)
end

local function names_toolkit(folder, toolkit)
    return folder == toolkit.root or folder:match("^(.*)/cuda_%l+/*$") == toolkit.root
end

local function examine_nvrtc()
    local toolkit, reason = native.toolkit()
    if not toolkit then
        local found = assert(reason):gsub("%. Set CUDA_HOME.*", "")
        return diagnosis("missing", found, with_how_to_get_a_toolkit("No kernel can be compiled."))
    end
    local found = ("%s, %s"):format(toolkit.version, toolkit.library)
    local home, driver = os.getenv("CUDA_HOME") or "", native.driver_version()
    local old_card = major_of(toolkit.version) > 12 and card_that_needs_cuda_12()
    if old_card then
        local problem = ("This version cannot compile for the %s."):format(old_card.name)
        return diagnosis("warning", found, with_how_to_get_a_toolkit(problem))
    elseif home ~= "" and not names_toolkit(home, toolkit) then
        local advice = "CUDA_HOME is %s, which has no NVRTC 12 or later, so it is passed over."
        return diagnosis("warning", found, advice:format(home))
    elseif driver and major_of(driver) < major_of(toolkit.version) then
        local problem = "It is newer than the driver, which will refuse a kernel that uses anything "
            .. "new. If it does, update the driver, or use an older toolkit."
        return diagnosis("warning", found, with_how_to_get_a_toolkit(problem))
    end
    return diagnosis("ok", found)
end

-- The headers come in several packages, and PyTorch, for one, installs only some of them.
local function examine_headers()
    local toolkit = native.toolkit()
    local advice = "Half precision, cooperative groups and CUB need the toolkit's headers. "
        .. "Set CUDA_HOME to a whole toolkit."
    if not (toolkit and toolkit.headers) then
        return diagnosis("missing", "there is no cuda_fp16.h beside NVRTC", advice)
    end
    for _, header in ipairs { "crt/host_defines.h", "cuda/std/type_traits" } do
        local probe = ("#if !__has_include(<%s>)\n#error absent\n#endif\n"):format(header)
        local _, failure = pcall(native.compile, probe, "probe.cu", {}, {}, {}, "nvrtc")
        if tostring(failure):find("#error directive: absent") then
            local cure = major_of(toolkit.version) == 12 and GET_CUDA_12 or GET_CUDA_13
            local found = ("%s, but there is no %s"):format(toolkit.headers, header)
            return diagnosis("warning", found, advice .. " " .. cure)
        end
    end
    return diagnosis("ok", toolkit.headers)
end

---@return string? release such as "13.0"
---@return string? problem
local function release_of(path)
    local folder <close> = native.build_folder()
    local ran, works, said = pcall(folder.run, folder, { path, "--version" })
    local release = ran and works and said:match("release (%d+%.%d+)")
    return release or nil, ran and path .. " does not work: " .. said or tostring(works)
end

local function examine_nvcc()
    local toolkit = native.toolkit()
    local advice = "Only whole programs need it; kernels alone do not. "
    if not (toolkit and toolkit.nvcc) then
        local found = "it is neither beside NVRTC nor on PATH"
        if relies_on_pip() and not card_that_needs_cuda_12() then
            local cure = "Of NVIDIA's pip packages, only those of CUDA 13 have it:"
            return diagnosis("missing", found, advice .. cure, pip_command(TESTED_RELEASES[13]))
        end
        local cure = "Put it on PATH, or set CUDA_HOME to a whole toolkit."
        return diagnosis("missing", found, advice .. cure)
    end
    local works, reason = native.try_nvcc()
    local mismatch, cure = tostring(reason):match("^(there is no nvcc of .*)%. (Put .*)")
    if mismatch then
        return diagnosis("missing", mismatch, advice .. cure .. ".")
    elseif not works then
        return diagnosis(
            "failed",
            reason,
            advice .. "Install g++ if it is missing, as with `sudo apt-get install g++`."
        )
    end
    -- Installing PyTorch later changes the packages that it uses, and leaves nvcc's as they were.
    local release = relies_on_pip() and release_of(toolkit.nvcc)
    if release and release ~= toolkit.version then
        return diagnosis(
            "warning",
            ("%s is of CUDA %s, but NVRTC is of %s"):format(toolkit.nvcc, release, toolkit.version),
            "CUB and Thrust refuse packages of different releases. This command brings them into step:",
            pip_command(toolkit.version)
        )
    end
    return diagnosis("ok", toolkit.nvcc)
end

---@param path string?
---@param advice string for when it is missing or does not run
local function examine_tool(path, advice)
    if not path then
        return diagnosis("missing", "it is neither in the toolkit nor on PATH", advice)
    end
    local version, problem = release_of(path)
    if not version then
        return diagnosis("failed", problem, advice)
    end
    return diagnosis("ok", ("%s, %s"):format(version, path))
end

local function examine_ptxas()
    return examine_tool(
        native.find_cuda_program("ptxas"),
        "`sass` needs it, and so do counts of registers without a GPU. Set CUDA_HOME to a whole toolkit."
    )
end

local function examine_nvdisasm()
    local result = examine_tool(disassembler.find(), "Only `sass` needs it.")
    if result.state == "missing" then
        result.advice = result.advice .. " This command puts it where gridsh looks:"
        result.command = disassembler.install_command()
    end
    return result
end

local function examine_c_compiler()
    local advice = "Only `gpu.cfunc` needs it."
    local is_there, words = pcall(toolchain.compiler_words)
    if not is_there then
        return diagnosis("missing", words, advice)
    end
    local works, problem = pcall(toolchain.runner)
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
    if result.command then
        print(INDENT .. result.command)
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
    report("ptxas", examine_ptxas)
    report("nvdisasm", examine_nvdisasm)
    report("C compiler", examine_c_compiler)
    report("cache", examine_cache)
    return report("trial", try_kernel).state ~= "failed"
end

return doctor
