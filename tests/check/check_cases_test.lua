-- The faulty kernels of tests/data/cases, and their corrected twins.
local every_way = require "every_way"
local shape = require "gridsh.util.shape"
local t = require "harness"

local AT_A_LINE =
    "out-of-bounds misaligned uninitialized race barrier-divergence mismatch not-finite"

local CAUSES = {
    ["block-shaped-like-whole-table"] = "block-too-large",
    ["dynamic-shared-size-in-elements"] = "bytes-for-elements",
    ["float4-load-on-ragged-rows"] = "ragged-rows",
    ["grid-floor-division-drops-tail"] = "grid-rounded-down",
    ["grid-rounds-down-to-zero"] = "grid-rounded-down",
    ["guard-swaps-width-and-height"] = "swapped",
    ["halo-tile-one-element-short"] = "off-by-one",
    ["julia-stride-uses-block-index"] = "varying-stride",
    ["last-block-without-fence"] = "missing-fence",
    ["lock-without-acquire-fence"] = "missing-fence",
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
    ["unsigned-guard-always-true"] = "unsigned-guard",
    ["writer-ignores-lock"] = "missing-lock",
    ["zero-times-empty-output"] = "never-set",
}

-- Its 166 million accesses would take minutes under the sanitizers.
local GPU_ONLY = { ["render-2d-launch-of-1d-kernel"] = t.build_folder:find("sanitize") }

local function read_case(path)
    return t.decode_json(t.read_file(path):match("/%* case(.-)%*/"))
end

local function check(path, case, variant, is_flat)
    every_way.needs_libraries_of(t.read_file(path))
    local arguments = {}
    for i, spec in ipairs(case.args) do
        local extents = is_flat and spec.shape and shape.size(spec.shape) or spec.shape
        arguments[i] = spec.init and gpu[spec.init](extents, spec.dtype) or select(2, next(spec))
    end
    local function prepare(form)
        local launch, defines = case[form], { FIXED = form == "fixed" }
        return gpu.kernel_file(path, { name = case.kernel, defines = defines }),
            { grid = launch.grid, block = launch.block, shared = launch.shared }
    end
    local k, config = prepare(variant)
    for name, position in pairs(case.compare or {}) do
        local given, mended, mended_config = { table.unpack(arguments) }, prepare("fixed")
        given[position] = gpu.zeros_like(arguments[position])
        mended:launch(mended_config, table.unpack(given))
        config.expect = { [name] = given[position] }
    end
    return k:check(config, table.unpack(arguments))
end

local function judge(report, wanted)
    local counts, kinds, causes = {}, 0, {}
    for _, found in ipairs(report.findings) do
        kinds = kinds + (counts[found.kind] and 0 or 1)
        counts[found.kind] = (counts[found.kind] or 0) + found.count
        table.insert(causes, table.concat(found.causes, " "))
        assert(found.line or not AT_A_LINE:find(found.kind, 1, true), found.message)
    end
    for _, kind in ipairs(wanted.expect) do
        assert(counts[kind], "missed " .. kind)
    end
    assert(kinds <= #wanted.expect + 2, report)
    for kind, count in pairs(wanted.counts or {}) do
        t.equal(counts[kind], count, kind)
    end
    local text = tostring(report):gsub("(%d),(%d%d%d)", "%1%2")
    t.contains(text, table.unpack(wanted.mentions or {}))
    for _, word in ipairs(wanted.never or {}) do
        t.lacks(text, word)
    end
    t.contains(table.concat(causes, " "), table.unpack(wanted.causes or {}))
end

local function causes_of(report)
    local causes = {}
    for i, found in ipairs(report.findings) do
        causes[i] = found.kind .. ": " .. table.concat(found.causes, " ")
    end
    return causes
end

local function has_shaped_array(case)
    for _, spec in ipairs(case.args) do
        if spec.shape and spec.shape[2] then
            return true
        end
    end
    return false
end

for path in t.shell("ls tests/data/cases/*.cu"):gmatch("[^\n]+") do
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
            if has_shaped_array(case) then
                t.equal(causes_of(check(path, case, "bug", true)), causes_of(report), "when flat")
            end
        end)
    end
    t.test(name .. ", corrected", function()
        local report = check(path, case, "fixed")
        assert(report.ok and #report.findings == 0, report)
    end)
end
