-- Every public function and method, with each argument and each option in turn made wrong. The call
-- may succeed, if the value happens to make sense. Otherwise the error has to be gridsh's own.
local errors = require "gridsh.util.errors"
local help = require "gridsh.shell.help"
local kernel = require "gridsh.api.kernel"
local native = require "gridsh.native"
local t = require "harness"

local SOURCE = [[
struct Pair { int count; float *cells; };
__constant__ float weights[2];
__global__ void fill(float *out, int n, float2 step, Pair pair) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && i < 8) out[i] = step.x + pair.count + weights[0];
}]]
local C_SOURCE = "void fill(float *out, int n) { if (n > 0) out[0] = 1; }"

local function freed_array()
    local a = gpu.zeros(8)
    a:free()
    return a
end

local function table_within_itself()
    local list = {}
    list[1] = list
    return list
end

local function do_nothing() end

local NOTHING = {}
-- It means nothing anywhere, so it must always be refused.
local FOREIGN = coroutine.create(do_nothing)

local WRONG = {
    ["nil"] = NOTHING,
    ["a coroutine"] = FOREIGN,
    ["true"] = true,
    ["false"] = false,
    ["0"] = 0,
    ["-1"] = -1,
    ["0.5"] = 0.5,
    ["NaN"] = 0 / 0,
    ["infinity"] = math.huge,
    ["1e300"] = 1e300,
    ["math.maxinteger"] = math.maxinteger,
    ["math.mininteger"] = math.mininteger,
    ["''"] = "",
    ["'%s'"] = "%s",
    ["'a\\0\\xff'"] = "a\0\xff",
    ["{}"] = {},
    ["{{}}"] = { {} },
    ["{x = {}}"] = { x = {} },
    ["{[true] = 1}"] = { [true] = 1 },
    ["{1, nil, 3}"] = { 1, nil, 3 },
    ["a table within itself"] = table_within_itself(),
    ["a function"] = do_nothing,
    ["a file"] = io.stdin,
    ["gpu.null"] = gpu.null,
    ["a freed array"] = freed_array(),
    ["an array of rank 4"] = gpu.zeros({ 1, 2, 1, 5 }, "u8"),
}

local function vector()
    return gpu.arange(8)
end

local function matrix()
    return gpu.arange { 2, 8 }
end

local fill = gpu.kernel(SOURCE)
local source_path = t.write_file(t.path("fill.cu"), SOURCE)
local data_path = t.write_file(t.path("data.csv"), "1,2\n")

-- A raw launch gets no elements to write, since a null pointer would then cost a GPU its context.
local function launch_arguments(config)
    config.grid, config.block = { 1 }, { 8, 1 }
    local n = config.raw and 0 or 8
    return { fill, config, vector(), n, { 1, 2 }, { count = 1, cells = vector() } }
end

-- For each function, calls that are right. `options` is the place of its table of options, where
-- each key that its help lists is tried too.
local CALLS = {
    ["gpu.empty"] = { { { 2, 3 }, "f32", {}, options = 3 } },
    ["gpu.zeros"] = { { { 2, 3 }, "f32", { pitched = true } } },
    ["gpu.ones"] = { { { 2, 3 }, "f32", { pitched = true } } },
    ["gpu.full"] = { { { 2, 3 }, 1, "i32", {}, options = 4 } },
    ["gpu.arange"] = { { { 2, 3 }, "f32", {}, options = 3 } },
    ["gpu.rand"] = { { 4, "f32", {}, options = 3 }, { 4, "i32", { low = 1, high = 5 } } },
    ["gpu.randn"] = { { 4, "f32", {}, options = 3 } },
    ["gpu.empty_like"] = { { vector(), "f32" } },
    ["gpu.zeros_like"] = { { vector(), "f32" } },
    ["gpu.array"] = { { { { 1, 2 }, { 3, 4 } }, "i32", {}, options = 3 } },
    ["gpu.load"] = { { data_path, {}, options = 2 } },
    ["gpu.allclose"] = { { vector(), vector(), {}, options = 3 } },
    ["gpu.diff"] = { { vector(), gpu.ones(8), {}, options = 3 } },
    ["gpu.kernel"] = { { SOURCE, { defines = { N = 1 } }, options = 2 } },
    ["gpu.kernel_file"] = { { source_path, { include = { "." } } } },
    ["gpu.module"] = { { SOURCE, { options = { "-DN=1" } } } },
    ["gpu.run"] = {
        {
            t.write_file(t.path("main.c"), "int main(void) { return 0; }"),
            { args = { "a" } },
            options = 2,
        },
    },
    ["gpu.dims"] = { { { 4, 5 }, { 2, 2 } } },
    ["gpu.time"] = { { do_nothing, {}, options = 2 } },
    ["gpu.plot"] = {
        { { { name = "a", x = { 1, 2 }, y = { 3, 4 } } }, {}, options = 2 },
        { { 1, 2 }, { 3, 4 }, { file = t.path("plot.svg"), xrange = { 0, 3 }, size = { 9, 40 } } },
        { { a = { { 1, 2 }, { 3, 4 } } }, { log = "xy" } },
    },
    ["gpu.julia"] = { { { 2, 2 }, { c = { 0, 0 }, escape = 1e-9 }, options = 2 } },
    ["gpu.relu"] = { { vector(), vector() } },
    ["gpu.transpose"] = { { matrix(), gpu.zeros { 8, 2 } } },
    ["gpu.matmul"] = { { matrix(), vector(), gpu.zeros(2) } },
    ["gpu.eye"] = { { { 2, 3 }, "f32", {}, options = 3 } },
    ["gpu.add_rows"] = { { matrix(), vector(), matrix() } },
    ["gpu.jacobi"] = { { matrix(), matrix(), 0.5, matrix() } },
    ["gpu.poisson"] = { { matrix(), {}, matrix(), options = 2 } },
    ["gpu.map"] = { { "a + b", { a = vector(), b = 1.5 }, vector() } },
    ["gpu.convolve"] = {
        {
            matrix(),
            vector(),
            { border = "wrap", size = "same", flip = true },
            matrix(),
            options = 3,
        },
    },
    ["gpu.scan"] = { { vector(), { exclusive = true }, vector(), options = 2 } },
    ["gpu.softmax"] = { { vector(), { log = true }, vector(), options = 2 } },
    ["gpu.argmax"] = { { matrix(), { axis = 1 }, gpu.zeros(2, "i64"), options = 2 } },
    ["gpu.source"] = { { "relu" } },
    ["gpu.device"] = { {} },
    ["gpu.devices"] = { {} },
    ["gpu.memory"] = { {} },
    ["gpu.sync"] = { {} },
    ["gpu.json"] = { { { a = 1 } } },

    ["a:get"] = { { matrix(), 1, 2 } },
    ["a:set"] = { { matrix(), 1, 2, 3 }, { matrix(), 0, { 0, 8 }, vector() } },
    ["a:slice"] = { { matrix(), 1, { 2, 4 } } },
    ["a:fill"] = { { vector(), 1 }, { gpu.zeros(2, "u8"), 1 } },
    ["a:copy"] = { { vector() } },
    ["a:reshape"] = { { vector(), { 2, 4 } } },
    ["a:astype"] = { { vector(), "i32" } },
    ["a:totable"] = { { vector() } },
    ["a:ptr"] = { { vector(), 1 } },
    ["a:free"] = { { freed_array() } },
    ["a:texture"] = { { matrix(), { filter = "linear", address = "clamp" }, options = 2 } },
    ["a:sum"] = { { matrix(), { axis = 0 } } },
    ["a:min"] = { { matrix(), { axis = 0 } } },
    ["a:max"] = { { matrix(), { axis = 0 } } },
    ["a:mean"] = { { matrix(), { axis = 0 } } },
    ["a:stats"] = { { vector() } },
    ["a:hist"] = { { vector(), { range = { 0, 4 } }, options = 2 } },
    ["a:show"] = {
        { matrix(), { rows = { 0, 1 }, range = { 0, 4 }, size = { 9, 40 } }, options = 2 },
    },
    ["a:save"] = { { matrix(), t.path("a.png"), { range = { 0, 4 } }, options = 3 } },

    ["k:launch"] = { launch_arguments {}, launch_arguments { raw = true } },
    ["k:check"] = { launch_arguments { expect = { out = vector() } } },
    ["k:test"] = {
        {
            fill,
            {
                sizes = { n = { 1, 1, multiple = 1 }, m = { values = { 1 } } },
                runs = 1,
                launch = function()
                    return table.unpack(launch_arguments {}, 2)
                end,
            },
            options = 2,
        },
    },
    ["k:why"] = { launch_arguments { at = { out = { 1 } } } },
    ["k:trace"] = {
        launch_arguments {
            who = { block = { 0 }, thread = { 1, 0 } },
            only = { "i" },
            lines = { 4, 5 },
        },
    },
    ["k:time"] = { launch_arguments {} },
    ["k:profile"] = { launch_arguments {} },
    ["k:estimate"] = { launch_arguments { gpu = "T4" } },
    ["k:sass"] = { { fill, { gpu = "T4" }, options = 2 } },
    ["k:tune"] = { launch_arguments { blocks = { { 8 } }, space = { N = { 1 } } } },
}
for _, name in ipairs { "k:launch", "k:check", "k:why", "k:trace", "k:time", "k:estimate", "k:tune" } do
    CALLS[name][1].options = 2
end

local FUNCTIONS = {}
for prefix, owner in pairs { ["gpu."] = gpu, ["a:"] = native.array_methods, ["k:"] = kernel.methods } do
    for name, value in pairs(owner) do
        if type(value) == "function" and not name:find("^__") then
            FUNCTIONS[prefix .. name] = value
        end
    end
end

local function add_method(label, object, name, ...)
    FUNCTIONS[label .. ":" .. name], CALLS[label .. ":" .. name] = object[name], { { object, ... } }
end

local function add_function(name, body, ...)
    FUNCTIONS[name], CALLS[name] = body, { { ... } }
end

local checked = launch_arguments {}
local report, weights = fill.check(table.unpack(checked)), fill.variables.weights
add_method("report", report, "coverage", checked[3])
add_method("report", report, "save", t.path("coverage.png"), checked[3])
add_method("tuning", fill.tune(table.unpack(CALLS["k:tune"][1])), "save", t.path("tuning.csv"))
add_method("v", weights, "get", 0)
add_method("v", weights, "set", { 1, 2 })
add_method("v", weights, "fill", 1)
add_method("v", weights, "copy")
for operator in ("+ - * / ^"):gmatch("%S+") do
    local apply = load(("local a = ...; return function(b) return a %s b end"):format(operator))
    add_function("a " .. operator .. " b", apply(vector()), 2)
end

local in_c = gpu.cfunc(C_SOURCE)
CALLS["gpu.cfunc"] = { { C_SOURCE, {}, options = 2 } }
add_method("f", in_c, "launch", { timeout = 10 }, vector(), 8)
add_method("f", in_c, "time", {}, vector(), 8)
CALLS["gpu.compare"] = {
    { { in_c, rtol = 0, atol = 0 }, vector(), 8 },
    { { { in_c, name = "C", args = { vector(), 8 } } } },
}

local function documented_options(name)
    local keys = {}
    for _, section in ipairs(help.sections) do
        for _, topic in ipairs(section.topics) do
            for _, option in ipairs(topic.name == name and topic.options or {}) do
                for key in option[1]:gmatch("[%w_]+") do
                    table.insert(keys, key)
                end
            end
        end
    end
    return keys
end

local function is_plain_table(value)
    return type(value) == "table" and getmetatable(value) == nil
end

-- Every slot of the tables within `holder`, as {holder, key, name}.
local function add_inner_places(holder, path, places)
    for key, value in pairs(holder) do
        local name = ("%s.%s"):format(path, key)
        table.insert(places, { holder = holder, key = key, name = name })
        if is_plain_table(value) then
            add_inner_places(value, name, places)
        end
    end
end

local function places_in(call, name)
    local places = {}
    for i, value in ipairs(call) do
        table.insert(places, { holder = call, key = i, name = "argument " .. i })
        if is_plain_table(value) then
            add_inner_places(value, "argument " .. i, places)
        end
    end
    for _, key in ipairs(call.options and documented_options(name) or {}) do
        if call[call.options][key] == nil then
            table.insert(places, { holder = call[call.options], key = key, name = key })
        end
    end
    return places
end

local function discard_output()
    local print_before, warn_before, output_before = print, errors.warn, io.output()
    _G.print, errors.warn = do_nothing, do_nothing
    io.output("/dev/null")
    return setmetatable({}, {
        __close = function()
            _G.print, errors.warn = print_before, warn_before
            io.output():close()
            io.output(output_before)
        end,
    })
end

local SIGNS_OF_LUA = { "%.lua:%d+:", "attempt to ", "bad argument", "%a: 0x%x+" }

local function complaint_about(value, succeeded, result)
    if succeeded then
        return value == FOREIGN and "it was accepted" or nil
    elseif not errors.is_error(result) then
        return tostring(result)
    end
    for _, sign in ipairs(SIGNS_OF_LUA) do
        if result.message:find(sign) then
            return result.message
        end
    end
end

-- The result is printed too, since a bad value may lie in it until then.
local function call_and_show(body, ...)
    return tostring((body(...)))
end

local function try_wrong_values(body, call, place, complaints)
    local count, right = #call, place.holder[place.key]
    for description, value in pairs(WRONG) do
        place.holder[place.key] = value
        if value == NOTHING then
            place.holder[place.key] = nil
        end
        local complaint =
            complaint_about(value, pcall(call_and_show, body, table.unpack(call, 1, count)))
        if complaint then
            table.insert(complaints, ("%s = %s: %s"):format(place.name, description, complaint))
        end
    end
    place.holder[place.key] = right
end

local TIMES_EACH_CALL = "gpu.time gpu.compare f:time k:time k:tune k:profile k:estimate k:sass"

local names = {}
for name in pairs(FUNCTIONS) do
    table.insert(names, name)
end
table.sort(names)

for _, name in ipairs(names) do
    t.test(name .. " refuses wrong arguments in its own words", function()
        if not t.on_emulator() and TIMES_EACH_CALL:find(name, 1, true) then
            t.skip("a GPU would time every call that makes sense, and the checks are the same")
        elseif name == "k:sass" and not require("gridsh.native").find_cuda_program("nvdisasm") then
            t.skip("it needs nvdisasm")
        end
        local _ <close> = discard_output()
        local complaints = {}
        for _, call in ipairs(assert(CALLS[name], "add a right call of it to CALLS")) do
            FUNCTIONS[name](table.unpack(call))
            for _, place in ipairs(places_in(call, name)) do
                try_wrong_values(FUNCTIONS[name], call, place, complaints)
            end
        end
        table.sort(complaints)
        assert(#complaints == 0, "\n" .. table.concat(complaints, "\n"))
    end)
end

t.test("pairs and .. say what to write for an array", function()
    t.raises(function()
        return pairs(vector())
    end, "a:totable()")
    t.raises(function()
        return "a is " .. vector()
    end, "tostring(a)")
end)
