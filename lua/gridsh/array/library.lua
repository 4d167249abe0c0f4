-- gridsh's own kernels, from kernels/. They are compiled on first use, and launched raw.
local dtype = require "gridsh.util.dtype"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"

local library = {}

---The threads in a block, and the bytes in a Pack: the widest load or store that a thread can make.
local THREADS, PACK_BYTES = 256, 16
library.THREADS, library.PACK_BYTES = THREADS, PACK_BYTES

-- Larger scratch arrays are left to the collector.
local MAX_KEPT_BYTES = 16 << 20

---NVRTC's options. Without fused multiply-adds, every device rounds alike.
library.OPTIONS = { "--fmad=false", "-std=c++17" }

local compiled, kept = {}, {}
local layouts = setmetatable({}, { __mode = "k" })

---@class gridsh.LibraryKernel
---@field handle gridsh.KernelHandle
---@field params {name: string, type: string}[]
---@field source string
---@field instance string? its name, with any template arguments

---@param source string
---@param source_name string
---@param instance string? left out if the source has one kernel
---@return gridsh.LibraryKernel
function library.compile(source, source_name, instance)
    for _, kernel in
        ipairs((native.compile(source, source_name, {}, library.OPTIONS, { instance })))
    do
        if kernel.was_asked_for or not instance then
            require("gridsh.compile.parameter_names").from_source(kernel, source, {})
            kernel.source, kernel.instance = source, instance
            return kernel
        end
    end
    error(source_name .. " has no such kernel")
end

---An array of at least `count` elements, whose contents last until the next call with this
---`purpose`. It is kept, because allocating on a GPU takes longer than most kernels do.
---@param purpose string
---@param element_type string
---@param count integer
---@return gridsh.Array
function library.scratch(purpose, element_type, count)
    local key = purpose .. element_type
    if kept[key] and kept[key].size >= count then
        return kept[key]
    end
    local array = native.allocate({ count }, element_type)
    if array.bytes <= MAX_KEPT_BYTES then
        if kept[key] then
            kept[key]:free()
        end
        kept[key] = array
    end
    return array
end

---The memory that `scratch` is keeping.
---@return integer bytes, integer arrays
function library.scratch_memory()
    local bytes, arrays = 0, 0
    for _, array in pairs(kept) do
        bytes, arrays = bytes + array.bytes, arrays + 1
    end
    return bytes, arrays
end

---A grid of blocks. Rows that do not fit along y go along z, as block_y() in the kernels expects.
---@param columns integer of blocks
---@param rows integer of blocks
---@return integer[]
function library.grid(columns, rows)
    local planes = integers.divide_up(rows, geometry.MAX_GRID_YZ)
    return { columns, integers.divide_up(rows, planes), planes }
end

---A launch with a thread for each of `width` by `height` items.
---@param width integer
---@param height integer
---@param widest integer? the most threads to put along x; by default a whole block
---@param threads integer? in a block
---@return gridsh.Geometry
function library.cover(width, height, widest, threads)
    threads = threads or THREADS
    local x = integers.power_of_two(width, widest or threads)
    local y = threads // x
    local grid = library.grid(integers.divide_up(width, x), integers.divide_up(height, y))
    return { grid = grid, block = { x, y, 1 } }
end

---A launch of one dimension, with a thread for each of `count` items.
---@param count integer
---@return gridsh.Geometry
function library.along_x(count)
    return { grid = { integers.divide_up(count, THREADS), 1, 1 }, block = { THREADS, 1, 1 } }
end

---The elements in a row, channels included, and the rows of all planes.
---@param a gridsh.Array
---@return integer width, integer height
function library.rows(a)
    local width = a.width * a.channels
    return width, a.size // width
end

---@param a gridsh.Array
---@return boolean
function library.is_padded(a)
    return a.pitch ~= a.width * a.channels * dtype.size[a.dtype]
end

---The shape, type and pitch, as a key under which to keep the plan of a launch.
---@param a gridsh.Array
---@return string
function library.layout(a)
    layouts[a] = layouts[a] or ("%s %d"):format(shape.describe(a), a.pitch)
    return layouts[a]
end

---As `rows`, for arrays of one shape. If neither is padded, all the elements count as one row.
---@param a gridsh.Array
---@param b gridsh.Array?
---@return integer width, integer height
function library.longest_rows(a, b)
    if library.is_padded(a) or (b and library.is_padded(b)) then
        return library.rows(a)
    end
    return a.size, 1
end

---The most elements, up to 16 bytes, whose size divides each of the byte counts.
---@param element_bytes integer
---@param ... integer
---@return integer
function library.pack_length(element_bytes, ...)
    local bytes = PACK_BYTES
    for _, count in ipairs { ... } do
        bytes = count > 0 and math.min(bytes, count & -count) or bytes
    end
    return bytes % element_bytes == 0 and bytes // element_bytes or 1
end

---A thread with narrow accesses takes several rows, so that it still has up to 16 bytes in flight.
---@param access_bytes integer
---@return integer
function library.rows_a_thread(access_bytes)
    return math.min(PACK_BYTES // access_bytes, 8)
end

---@param kernel gridsh.LibraryKernel
---@param launch gridsh.Geometry
---@param ... any its arguments
function library.launch(kernel, launch, ...)
    native.bind(kernel.handle, ...):launch_raw(launch)
end

local function compiled_kernel(file, name)
    if not compiled[name] then
        local path = "kernels/" .. file .. ".cu"
        compiled[name] = library.compile(assert(native.embedded(path)), path, name)
    end
    return compiled[name]
end

---@param file string under kernels/, without its extension
---@param name string a kernel, with its template arguments
---@param launch gridsh.Geometry
---@param ... any its arguments
function library.run(file, name, launch, ...)
    library.launch(compiled_kernel(file, name), launch, ...)
end

---As `run`, but guarded, for a kernel that might outlast the display's watchdog.
---@param file string
---@param name string
---@param launch gridsh.Geometry
---@param ... any
function library.run_in_waves(file, name, launch, ...)
    native.bind(compiled_kernel(file, name).handle, ...):launch_guarded(launch, nil, {})
end

return library
