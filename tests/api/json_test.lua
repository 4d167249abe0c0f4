local t = require "harness"

local SOURCE = [[
__global__ void twice(float *out, const float *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = 2 * in[i];
}]]
local LAUNCH = { grid = 1, block = 32 }

local function round_trip(value)
    local line = gpu.json(value)
    t.lacks(line, "\n")
    return t.decode_json(line)
end

local function refusal(value)
    return select(2, pcall(gpu.json, value)).message
end

local function reports_in(path)
    local reports = {}
    for line in io.lines(path) do
        table.insert(reports, t.decode_json(line))
        t.equal(reports[#reports].version, 1)
    end
    return reports
end

local function types_in(path)
    return table.concat(require("gridsh.util.lists").pluck(reports_in(path), "type"), " ")
end

t.test("numbers come through whole", function()
    local numbers = { math.maxinteger, math.mininteger, 0.1, 1 / 3, 5e-324, 1e308, 2.0 }
    for i, number in ipairs(round_trip(numbers).value) do
        t.equal(number, numbers[i])
        t.equal(math.type(number), math.type(numbers[i]))
    end
    t.equal(round_trip({ 0 / 0, 1 / 0, -1 / 0 }).value, { "NaN", "Infinity", "-Infinity" })
    t.equal(1 / round_trip(-0.0).value, -math.huge)
end)

t.test("text comes through whole", function()
    local text = '"\\\0\n\t\27[0m é 日本 😀 \u{2028}'
    t.equal(round_trip({ [text:gsub("\0", "")] = text })[text:gsub("\0", "")], text)
    t.equal(round_trip("caf\xe9\xff").value, "caféÿ")
    t.equal(round_trip("\xff日本\xe9 é").value, "ÿ日本é é")
end)

t.test("the version stands beside a table's keys, and displaces none", function()
    t.equal(round_trip { a = false, type = "mine" }, { version = 1, a = false, type = "mine" })
    t.equal(round_trip { version = 7 }, { version = 1, value = { version = 7 } })
    t.equal(round_trip { keys = { 1 }, values = 2 }, { version = 1, keys = { 1 }, values = 2 })
    t.equal(round_trip { 1, nil, 3 }, { version = 1, ["1"] = 1, ["3"] = 3 })
    t.equal(gpu.json(nil), '{"version": 1, "value": null}')
end)

t.test("what JSON cannot hold is refused, with its place", function()
    local loop = { a = {} }
    loop.a.b = loop
    t.contains(refusal(loop), "`a.b`", "holds itself")
    t.contains(refusal({ f = { print } }), "`f.1` is a function")
    t.contains(refusal({ [1] = 1, ["1"] = 2 }), "two keys")
    t.contains(refusal(gpu.empty(5000000, "u8")), ".npy")
end)

t.test("an array has its elements only when it stands alone", function()
    local a = gpu.array { { 1, 0 / 0 }, { 3, 4 } }
    t.equal(round_trip(a).values, { { 1, "NaN" }, { 3, 4 } })
    t.equal(round_trip({ a = a }).a, { dtype = "f32", shape = { 2, 2 } })
    local large = gpu.map("1 - i", { i = gpu.arange(4, "u64") }, gpu.zeros(4, "u64"))
    t.equal(
        round_trip(large:reshape { 2, 2 }).values,
        { { 1, 0 }, { "18446744073709551615", "18446744073709551614" } }
    )
end)

t.test("each result has the type and the main fields that the manual promises", function()
    local k, a, b = gpu.kernel(SOURCE), gpu.rand(20), gpu.zeros(20)
    local results = {
        check = k:check(LAUNCH, b, a, 20),
        why = k:why({ grid = 1, block = 32, at = { out = { 3 } } }, b, a, 19),
        trace = k:trace(LAUNCH, b, a, 19),
        time = k:time(LAUNCH, b, a, 19),
        estimate = k:estimate(LAUNCH, b, a, 19),
        profile = k:profile(LAUNCH, b, a, 19),
        tune = k:tune({}, b, a, 19),
        compare = gpu.compare({ k, k }, b, a, 19),
        diff = gpu.diff(a, b),
        array = a,
    }
    local page = t.read_file("docs/json.md")
    for name, result in pairs(results) do
        local object = round_trip(result)
        t.equal(object.type, name)
        for field in page:match("\n| `" .. name .. "` |[^|]*|([^|]*)|"):gmatch("`([%w_]+)`") do
            assert(object[field] ~= nil, name .. " lacks " .. field)
        end
    end
    local found = round_trip(results.check).findings[1]
    t.equal({ found.kind, found.line, found.thread }, { "out-of-bounds", 3, { 20, 0, 0 } })
    t.contains(gpu.json(results.check), '"unjudged": []')
    t.contains(gpu.json(results.tune), '"defines": {}')
    t.equal(round_trip(gpu.dims(100, 32)).idle, 28)
end)

t.test("--json has each report once, from commands and from Lua, and the last error", function()
    local script = t.write_file(t.path "run.gsh", SOURCE .. [[

a, b = gpu.rand(20), gpu.zeros(20)
check twice<<<1, 32>>>(b, a, 20)
do local quiet = twice:check({}, b, a, 19) end
twice(b, a, 19)
why b[3]
tune twice(b, a, 19)
twice<<<1, 32>>>(b, a, 20)
]])
    local path = t.write_file(t.path "reports.json", "old\n")
    t.equal(select(2, t.gridsh("--json", path, script)), 1)
    t.equal(types_in(path), "check check why tune error")
    local failure = reports_in(path)[5]
    t.equal({ failure.kind, failure.where }, { "out-of-bounds", script .. ":11" })

    t.gridsh("--append-json", path, "-e", "error('mine', 0)")
    t.equal({ reports_in(path)[6].kind, reports_in(path)[6].message }, { "lua", "mine" })
end)

t.test("--json has the reports that a callback asks for", function()
    local path = t.path "nested.json"
    local diff = "gpu.diff(gpu.ones(2), gpu.zeros(2))"
    for _, body in ipairs { "local _ = " .. diff, "return " .. diff } do
        local once = "local done; gpu.time(function() if not done then done = true; %s end end)"
        t.gridsh("--json", path, "-e", once:format(body))
        t.equal(types_in(path), "diff time")
    end
end)

t.test("--json goes on after a restart", function()
    local path, diff = t.path "restarted.json", "gpu.diff(gpu.ones(2), gpu.ones(2))"
    local command = "printf '%%s\\n' '%s' restart '%s' | %s --json %s"
    t.shell(command:format(diff, diff, t.quote(t.program), path))
    t.equal(types_in(path), "diff diff")
end)

t.test("--json has a whole program's findings", function()
    local path = t.path "program.json"
    t.equal(select(2, t.gridsh("--json", path, "examples/saxpy.cu")), 1)
    local report = reports_in(path)[1]
    t.equal({ types_in(path), report.ok }, { "program", false })
    t.equal({ report.findings[1].kind, report.findings[1].line }, { "uninitialized", 8 })
    t.equal({ report.launches[1].kernel, report.arrays.d_x.shape }, { "saxpy", { 1000 } })
end)

t.test("--json overwrites no source, and says when it cannot write", function()
    local source = t.write_file(t.path "mine.cu", SOURCE)
    t.contains(t.gridsh("--json", source), "would overwrite")
    t.equal(t.read_file(source), SOURCE)
    local output, status = t.gridsh("--json", "/dev/full", "-e", "gpu.time(os.time)")
    t.contains(output, "cannot write /dev/full")
    t.equal(status, 1)
end)
