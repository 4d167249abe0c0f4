-- gridsh's own kernels, from kernels/. They are compiled on first use, and launched raw.
local dtype = require "gridsh.dtype"
local native = require "gridsh.native"

local library = {}

local THREADS, MAX_GRID_Y, PACK_BYTES = 256, 65535, 16

local compiled = {}

---@param file string under kernels/, without its extension
---@param name string a kernel, with its template arguments
---@return gridsh.KernelHandle
local function kernel_named(file, name)
    if not compiled[name] then
        local path = "kernels/" .. file .. ".cu"
        local source = assert(native.embedded(path))
        local kernels = native.compile(source, path, {}, { "--fmad=false", "-std=c++17" }, { name })
        compiled[name] = kernels[1].handle
    end
    return compiled[name]
end

---@param a integer
---@param b integer
---@return integer
function library.divide_up(a, b)
    return (a - 1) // b + 1
end

---A grid whose rows spill into z, as block_y() in the kernels expects.
---@param columns integer of blocks
---@param rows integer of blocks
---@return integer[]
function library.grid(columns, rows)
    local planes = library.divide_up(rows, MAX_GRID_Y)
    return { columns, library.divide_up(rows, planes), planes }
end

---A thread for each of `width` by `height` items.
---@param width integer
---@param height integer
---@param widest integer? the most threads to put along x; by default a whole block
---@return gridsh.Geometry
function library.cover(width, height, widest)
    local x = 1
    while x < width and x < (widest or THREADS) do
        x = 2 * x
    end
    local y = THREADS // x
    local grid = library.grid(library.divide_up(width, x), library.divide_up(height, y))
    return { grid = grid, block = { x, y, 1 } }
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

---As `rows`, for arrays of one shape; but without padding they are one long row.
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
        bytes = math.min(bytes, count & -count)
    end
    return bytes % element_bytes == 0 and bytes // element_bytes or 1
end

---@param file string under kernels/, without its extension
---@param name string a kernel, with its template arguments
---@param geometry gridsh.Geometry
---@param ... any its arguments
function library.run(file, name, geometry, ...)
    native.bind(kernel_named(file, name), ...):launch_raw(geometry)
end

return library
