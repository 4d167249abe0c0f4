-- The faulty kernels of tests/cases, and their corrected twins.
local t = require "harness"

local AT_A_LINE = "out-of-bounds misaligned uninitialized race barrier-divergence"

local CAUSES = {
    ["block-shaped-like-whole-table"] = "block-too-large",
    ["dynamic-shared-size-in-elements"] = "bytes-for-elements",
    ["float4-load-on-ragged-rows"] = "ragged-rows",
    ["grid-floor-division-drops-tail"] = "grid-rounded-down",
    ["grid-rounds-down-to-zero"] = "grid-rounded-down",
    ["guard-swaps-width-and-height"] = "swapped",
    ["halo-tile-one-element-short"] = "off-by-one",
    ["julia-stride-uses-block-index"] = "varying-stride",
    ["missing-barrier-after-shared-fill"] = "missing-barrier",
    ["missing-guard-on-last-block"] = "missing-guard",
    ["optimised-away-local-overrun"] = "off-by-one",
    ["optimised-away-shared-scalar-race"] = "shared-scalar",
    ["pitch-bytes-overrun-into-next-array"] = "bytes-for-elements",
    ["poisson-stride-from-padded-grid"] = "stride",
    ["relu-index-ignores-block"] = "missing-index",
    ["relu-whole-array-in-one-block"] = "block-too-large",
    ["render-2d-launch-of-1d-kernel"] = "missing-index",
    ["row-add-more-threads-than-rows"] = "missing-guard",
    ["stencil-updates-in-place"] = "in-place",
    ["zero-times-empty-output"] = "never-set",
}

-- Its 166 million accesses would take minutes under the sanitizers.
local GPU_ONLY = { ["render-2d-launch-of-1d-kernel"] = t.build_folder:find("sanitize") }

local function read_case(path)
    local json = t.read_file(path):match("/%* case(.-)%*/"):gsub('"about":[^\n]*', "")
    local lua = json:gsub("%[", "{"):gsub("%]", "}"):gsub('("[%w%-]+"):', "[%1] =")
    return assert(load("return " .. lua))()
end

local function check(path, case, variant)
    local arguments = {}
    for i, spec in ipairs(case.args) do
        arguments[i] = spec.init and gpu[spec.init](spec.shape, spec.dtype) or select(2, next(spec))
    end
    local k =
        gpu.kernel_file(path, { name = case.kernel, defines = { FIXED = variant == "fixed" } })
    local launch = case[variant]
    local config = { grid = launch.grid, block = launch.block, shared = launch.shared }
    return k:check(config, table.unpack(arguments))
end

local function judge(report, wanted)
    local counts, kinds = {}, 0
    for _, found in ipairs(report.findings) do
        kinds = kinds + (counts[found.kind] and 0 or 1)
        counts[found.kind] = (counts[found.kind] or 0) + found.count
        assert(found.line or not AT_A_LINE:find(found.kind, 1, true), found.message)
    end
    for _, kind in ipairs(wanted.expect) do
        assert(counts[kind], "missed " .. kind)
    end
    assert(kinds <= #wanted.expect + 2, report)
    for kind, count in pairs(wanted.counts or {}) do
        t.equal(counts[kind], count, kind)
    end
    t.contains(tostring(report):gsub("(%d),(%d%d%d)", "%1%2"), table.unpack(wanted.mentions or {}))
end

for path in t.shell("ls tests/cases/*.cu"):gmatch("[^\n]+") do
    local name, case = path:match("([^/]*)%.cu$"), read_case(path)
    if case.bug then
        t.test(name, function()
            if GPU_ONLY[name] and t.on_emulator() then
                t.skip("it is too slow under the sanitizers")
            end
            local report = check(path, case, "bug")
            judge(report, case.bug)
            t.equal(report.ok, false)
            if CAUSES[name] then
                t.equal(report.findings[1].causes, { CAUSES[name] })
            end
        end)
    end
    t.test(name .. ", corrected", function()
        local report = check(path, case, "fixed")
        assert(report.ok and #report.findings == 0, report)
    end)
end
