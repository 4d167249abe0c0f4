-- Arrays to and from files.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local written = require "gridsh.array.written"

local files = {}

---@class (partial) gridsh.Array
local Array = native.array_methods

local MAX_ZOOM, MAX_SKIP = 1 << 15, 1 << 30
local SAVE_OPTIONS = { "cmap", "range", "zoom", "shape" }
local LOAD_OPTIONS = { "dtype", "channels", "pitched", "decimal", "separator", "skip", "index" }
local SEPARATORS = { [","] = true, [";"] = true, ["\t"] = true, ["|"] = true, [" "] = true }

-- Fewer pixels than this in a line are taken to be a line on purpose.
local LEAST_FLAT_PIXELS = 64

local function warn(path, warnings)
    for warning in warnings:gmatch("[^\n]+") do
        errors.warn("'%s': %s", path, warning)
    end
end

---Square pictures that have as many elements as `a`, with the most channels first.
local function square_shapes(a)
    local shapes = {}
    for _, channels in ipairs { 4, 3, 1 } do
        local side = math.floor(math.sqrt(a.size / channels))
        if side * side * channels == a.size then
            local extents = { side, side, channels > 1 and channels or nil }
            table.insert(shapes, ("`shape={%s}`"):format(table.concat(extents, ", ")))
        end
    end
    return shapes
end

local function warn_if_flat(a, path)
    local width, height = table.unpack(shape.xyz(a.shape))
    local is_row = #a.shape == 1 and width >= LEAST_FLAT_PIXELS
    local is_list_of_pixels = #a.shape == 2 and width <= 4 and height >= LEAST_FLAT_PIXELS ^ 2
    if is_row or is_list_of_pixels then
        local squares = square_shapes(a)
        errors.warn(
            "'%s': the picture is %d x %d pixels, since the array is flat; "
                .. "give `shape={rows, cols}` or `shape={rows, cols, channels}`%s",
            path,
            width,
            height,
            #squares > 0 and ", such as " .. table.concat(squares, " or ") or ""
        )
    end
end

---@param path string its extension picks the format
---@param options {cmap: string?, range: number[]?, zoom: integer?, shape: integer[]?}?
function Array:save(path, options)
    expect.self(self, "save")
    expect.path(path, "save: the path")
    options = expect.options(options, SAVE_OPTIONS, "save")
    local cmap = expect.optional(expect.type, options.cmap, "string", "save: cmap")
    local zoom = expect.optional(expect.integer, options.zoom, "save: zoom", 1, MAX_ZOOM)
    local low, high = expect.optional(expect.bounds, options.range, "save")
    local extents = expect.optional(shape.check, options.shape, "save")
    local is_picture = path:lower():find("%.png$")
    local record = is_picture and written.record(self)
    local reshaped <close> = extents and self:reshape(extents)
    warn(path, native.save(reshaped or self, path, cmap, low, high, zoom, record))
    if is_picture and not extents then
        warn_if_flat(self, path)
    end
end

---@class gridsh.LoadOptions
---@field dtype string?
---@field channels integer?
---@field pitched boolean?
---@field decimal string?
---@field separator string?
---@field skip integer?
---@field index boolean?

---@param path string its extension picks the format
---@param options gridsh.LoadOptions?
---@return gridsh.Array
function files.load(path, options)
    expect.path(path, "gpu.load: the path")
    options = expect.options(options, LOAD_OPTIONS, "gpu.load")
    if options.decimal ~= nil and options.decimal ~= "." and options.decimal ~= "," then
        expect.refuse(options.decimal, "gpu.load: decimal", '"." or ","')
    end
    if options.separator ~= nil and not SEPARATORS[options.separator] then
        expect.refuse(options.separator, "gpu.load: separator", [[",", ";", "\t", "|" or " "]])
    end
    local a, warnings = native.load(
        path,
        options.dtype and dtype.check(options.dtype, "gpu.load"),
        expect.optional(expect.integer, options.channels, "gpu.load: channels", 1, 4),
        expect.flag(options.pitched, "gpu.load: pitched"),
        options.decimal,
        expect.optional(expect.integer, options.skip, "gpu.load: skip", 0, MAX_SKIP),
        options.separator,
        expect.optional(expect.flag, options.index, "gpu.load: index")
    )
    warn(path, warnings)
    return a
end

return files
