-- Arrays to and from files.
local dtype = require "gridsh.dtype"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local native = require "gridsh.native"
local written = require "gridsh.array.written"

local files = {}

---@class gridsh.Array
local Array = native.array_methods

local MAX_ZOOM, MAX_SKIP = 1 << 15, 1 << 30
local LOAD_OPTIONS = { "dtype", "channels", "pitched", "decimal", "skip" }

---@param path string its extension picks the format
---@param options {cmap: string?, range: number[]?, zoom: integer?}?
function Array:save(path, options)
    expect.self(self, "save")
    expect.path(path, "save: the path")
    options = expect.options(options, { "cmap", "range", "zoom" }, "save")
    local cmap = expect.optional(expect.type, options.cmap, "string", "save: cmap")
    local zoom = expect.optional(expect.integer, options.zoom, "save: zoom", 1, MAX_ZOOM)
    local range, low, high = options.range, nil, nil
    if range ~= nil then
        if type(range) ~= "table" or #range ~= 2 then
            errors.refuse("save: range must be {low, high}")
        end
        low = expect.finite(range[1], "save: the low end of range")
        high = expect.finite(range[2], "save: the high end of range")
    end
    local record = path:lower():find("%.png$") and written.record(self)
    native.save(self, path, cmap, low, high, zoom, record)
end

---@param path string its extension picks the format
---@param options {dtype: string?, channels: integer?, pitched: boolean?, decimal: string?, skip: integer?}?
---@return gridsh.Array
function files.load(path, options)
    expect.path(path, "gpu.load: the path")
    options = expect.options(options, LOAD_OPTIONS, "gpu.load")
    if options.decimal ~= nil and options.decimal ~= "." and options.decimal ~= "," then
        expect.refuse(options.decimal, "gpu.load: decimal", '"." or ","')
    end
    return native.load(
        path,
        options.dtype and dtype.check(options.dtype, "gpu.load"),
        expect.optional(expect.integer, options.channels, "gpu.load: channels", 1, 4),
        expect.flag(options.pitched, "gpu.load: pitched"),
        options.decimal,
        expect.optional(expect.integer, options.skip, "gpu.load: skip", 0, MAX_SKIP)
    )
end

return files
