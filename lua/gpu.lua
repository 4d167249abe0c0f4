-- The `gpu` module: everything that scripts call.
local build = require "gridsh.build"
local builtins = require "gridsh.builtins"
local choose = require "gridsh.launch.choose"
local device = require "gridsh.device"
local files = require "gridsh.array.files"
local look = require "gridsh.look"
local make = require "gridsh.array.make"
local map = require "gridsh.builtins.map"
local native = require "gridsh.native"
local poisson = require "gridsh.builtins.poisson"
local random = require "gridsh.array.random"
local source = require "gridsh.builtins.source"
local timing = require "gridsh.timing"

require "gridsh.array"
require "gridsh.kernel"

---A function whose module loads on first use, to keep start-up quick.
local function on_demand(module_name, name)
    return function(...)
        return require(module_name)[name](...)
    end
end

return {
    version = native.version,

    device = device.current,
    devices = device.list,
    memory = device.memory,
    sync = native.sync,

    empty = make.empty,
    zeros = make.zeros,
    ones = make.ones,
    full = make.full,
    arange = make.arange,
    rand = random.rand,
    randn = random.randn,
    empty_like = make.empty_like,
    zeros_like = make.zeros_like,
    array = make.array,
    load = files.load,
    allclose = look.allclose,
    diff = look.diff,
    plot = on_demand("gridsh.plot", "show"),

    kernel = build.from_source,
    kernel_file = build.from_file,
    module = function(...) -- it brings a C++ reader, which most scripts need not load
        return require("gridsh.module").new(...)
    end,
    null = native.null,
    dims = choose.dims,
    time = timing.of_function,
    cfunc = on_demand("gridsh.cfunc", "new"),
    compare = on_demand("gridsh.compare", "run"),

    julia = builtins.julia,
    relu = builtins.relu,
    transpose = builtins.transpose,
    add_rows = builtins.add_rows,
    jacobi = builtins.jacobi,
    poisson = poisson.solve,
    map = map.map,
    source = source,
}
