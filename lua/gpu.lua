-- The `gpu` module: everything that scripts call.
local build = require "gridsh.compile.build"
local choose = require "gridsh.launch.choose"
local device = require "gridsh.array.device"
local files = require "gridsh.array.files"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local timing = require "gridsh.measure.timing"

require "gridsh.api.array_type"
require "gridsh.api.kernel"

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
    eye = on_demand("gridsh.builtins.matrices", "eye"),
    rand = on_demand("gridsh.array.random", "rand"),
    randn = on_demand("gridsh.array.random", "randn"),
    empty_like = make.empty_like,
    zeros_like = make.zeros_like,
    array = make.array,
    load = files.load,
    allclose = on_demand("gridsh.verify.diff", "allclose"),
    diff = on_demand("gridsh.verify.pattern", "diff"),
    plot = on_demand("gridsh.view.plot", "show"),
    json = on_demand("gridsh.api.json", "of_result"),

    kernel = build.from_source,
    kernel_file = build.from_file,
    module = on_demand("gridsh.api.module", "new"),
    run = on_demand("gridsh.program", "run"),
    null = native.null,
    dims = choose.dims,
    time = timing.of_function,
    cfunc = on_demand("gridsh.measure.cfunc", "new"),
    compare = on_demand("gridsh.measure.compare", "run"),

    julia = on_demand("gridsh.builtins", "julia"),
    relu = on_demand("gridsh.builtins", "relu"),
    transpose = on_demand("gridsh.builtins", "transpose"),
    matmul = on_demand("gridsh.builtins.matrices", "matmul"),
    add_rows = on_demand("gridsh.builtins", "add_rows"),
    jacobi = on_demand("gridsh.builtins", "jacobi"),
    poisson = on_demand("gridsh.builtins.poisson", "solve"),
    convolve = on_demand("gridsh.builtins.convolve", "convolve"),
    scan = on_demand("gridsh.builtins.scan", "scan"),
    softmax = on_demand("gridsh.builtins.softmax", "softmax"),
    argmax = on_demand("gridsh.builtins.argmax", "argmax"),
    map = on_demand("gridsh.builtins.map", "map"),
    source = on_demand("gridsh.builtins.source", "of"),
}
