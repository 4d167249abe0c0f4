-- The `gpu` module: everything that scripts call.
local builtins = require "gridsh.builtins"
local choose = require "gridsh.launch.choose"
local device = require "gridsh.device"
local files = require "gridsh.array.files"
local kernel = require "gridsh.kernel"
local look = require "gridsh.look"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local random = require "gridsh.array.random"
local timing = require "gridsh.timing"

require "gridsh.array"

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

    kernel = kernel.from_source,
    kernel_file = kernel.from_file,
    module = kernel.module,
    null = native.null,
    dims = choose.dims,
    time = timing.of_function,

    julia = builtins.julia,
    relu = builtins.relu,
    transpose = builtins.transpose,
    add_rows = builtins.add_rows,
    jacobi = builtins.jacobi,
}
