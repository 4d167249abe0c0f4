-- Runs the kernels of tests/data/kernels/ raw, guarded and checked, and expects the same from each.
local t = require "harness"

local every_way = {}

---Skips the test if the toolkit lacks the header, as some distributions' packages do, or is known
---not to compile it.
---@param header string
function every_way.needs_header(header)
    if header:find("^cub/") and require("gridsh.native").toolkit().version:find("^12%.0") then
        t.skip("NVRTC 12.0 cannot compile CUB")
    end
    local probe = "#if !__has_include(<%s>)\n#error absent\n#endif\n__global__ void k() {}"
    local found, err = pcall(gpu.kernel, probe:format(header))
    if not found then
        t.contains(err, "absent")
        t.skip(
            ("the CUDA toolkit has no <%s>; `scripts/cuda fetch` gets one that has"):format(header)
        )
    end
end

---The same for each header of CUB and libcu++ that a source includes.
---@param source string?
function every_way.needs_libraries_of(source)
    for header in (source or ""):gmatch("#include <(cu[bd]a?/.-)>") do
        every_way.needs_header(header)
    end
end

---@param report table from k:check
function every_way.no_findings(report)
    if not report.ok then
        error("a false alarm:\n" .. tostring(report), 2)
    end
end

local function run(way, kernel, expected)
    local config, out = { grid = 1, block = #expected }, gpu.empty(#expected, "i64")
    if way == "checked" then
        config.expect = { out = gpu.array(expected, "i64") }
        every_way.no_findings(kernel:check(config, out))
    else
        config.raw = way == "raw"
        kernel:launch(config, out)
        t.equal(out:totable(), expected, way)
    end
end

---@class KernelFile
---@field path string
---@field threads integer
---@field header string? one that it needs

---Adds a test for each kernel. It is launched as one block, in which thread t sets out[t].
---@param file KernelFile
---@param expectations table<string, fun(thread: integer): integer> by the kernel's name
function every_way.test(file, expectations)
    local names = {}
    for name in pairs(expectations) do
        table.insert(names, name)
    end
    table.sort(names)

    local module
    for _, name in ipairs(names) do
        t.test(name:gsub("_", " ") .. ": raw, guarded and checked", function()
            if file.header then
                every_way.needs_header(file.header)
            end
            module = module or gpu.module(file.path)
            for _, way in ipairs { "raw", "guarded", "checked" } do
                run(way, module[name], t.sequence(file.threads, expectations[name]))
            end
        end)
    end
end

return every_way
