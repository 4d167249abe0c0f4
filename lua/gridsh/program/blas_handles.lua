-- The calls of cuBLAS that do no arithmetic: handles, their settings, and transfers.
local buffers = require "gridsh.program.buffers"
local copies = require "gridsh.program.copies"
local dtype = require "gridsh.util.dtype"
local library_calls = require "gridsh.program.library_calls"
local library_sizes = require "gridsh.program.library_sizes"
local native = require "gridsh.native"
local tables = require "gridsh.util.tables"
local timeline = require "gridsh.program.timeline"

local blas_handles = { calls = {} }
local calls, handler = blas_handles.calls, library_calls.handler

local TO_DEVICE, TO_HOST = 1, 2
local ROW_MAJOR_CURE = "cuBLAS takes matrices as column-major. For a row-major one, swap the "
    .. "numbers of rows and columns."

calls.cublasCreate = handler(function(asked)
    local _ <close> = timeline.measure(asked.run, asked.name)
    native.open_cublas() -- which would otherwise add to the time of the first product
    return library_calls.new_handle(asked, { pointer_mode = 0, math_mode = 0 })
end)

calls.cublasDestroy = library_calls.destroy

for name, key in pairs { Stream = "stream", PointerMode = "pointer_mode", MathMode = "math_mode" } do
    calls["cublasSet" .. name] = library_calls.setter(key)
    calls["cublasGet" .. name] = handler(function(asked)
        return library_calls.handle(asked)[key]
    end)
end

local function refuse_sizes(asked, rows, columns, size, leading)
    local is_vector = asked.name:find("Vector")
    if rows < 0 or columns < 0 or size <= 0 then
        local headline = "is given a negative count, or elements of no size"
        library_calls.fail(asked, "INVALID_VALUE", { kind = "wrong-size", headline = headline })
    elseif leading < math.max(rows, 1) then
        local headline = is_vector and ("is given an increment of %d"):format(leading)
            or ("is given a leading dimension of %d, for columns of %d elements"):format(
                leading,
                rows
            )
        library_calls.fail(asked, leading > 0 and "MAPPING_ERROR" or "INVALID_VALUE", {
            kind = "wrong-pitch",
            headline = headline,
            cure = not is_vector and leading == columns and ROW_MAJOR_CURE or nil,
        })
    end
end

---The runtime's copy would look for the mistake in an allocation, since its own sizes are bytes.
local function refuse_bytes(asked, address, leading, rows, columns, size)
    local buffer, is_vector = buffers.at(asked.run, address), asked.name:find("Vector")
    local x = { address = address, buffer = buffer, dtype = "u" .. 8 * size, leading = leading }
    x.rows, x.columns, x.is_matrix, x.place_of_size =
        rows, columns, not is_vector, is_vector and 2 or 3
    if not (buffer and dtype.size[x.dtype]) or buffer.freed or rows == 0 or columns == 0 then
        return
    end
    local reason, cure = library_sizes.cause_in_bytes(asked, x)
    if reason then
        buffer.is_explained = true
        library_calls.fail(asked, "MAPPING_ERROR", {
            kind = "wrong-size",
            buffer = buffers.name(buffer),
            headline = ("goes past the end of %s"):format(buffers.name(buffer)),
            reasons = { reason },
            cure = cure,
        })
    end
end

---A transfer is the runtime's copy, with its sizes in elements and its source first.
local transfer = handler(function(asked, to, to_leading, from, from_leading, rows, columns, size)
    refuse_sizes(asked, rows, columns, size, math.min(to_leading, from_leading))
    refuse_bytes(asked, to, to_leading, rows, columns, size)
    refuse_bytes(asked, from, from_leading, rows, columns, size)
    local run, copy = asked.run, tables.merged(asked.call)
    if columns == 1 or to_leading == rows and from_leading == rows then
        rows, columns = rows * columns, 1
        to_leading, from_leading = rows, rows
    end
    copy[2], copy[4], copy[5], copy[6] =
        to_leading * size, from_leading * size, rows * size, columns
    copy[7] = asked.name:find("^cublasSet") and TO_DEVICE or TO_HOST

    local of_runtime = run.last_failure
    if run.sticky or copies.calls.cudaMemcpy(run, copy) ~= 0 then
        local found = run.last_failure ~= of_runtime and run.last_failure or {}
        found.status_name, run.last_failure = "CUBLAS_STATUS_MAPPING_ERROR", of_runtime
        if found.kind == "wrong-direction" then
            found.cure = "the source comes first. Set copies to the device, and Get to the host."
        end
        library_calls.stop(asked, "MAPPING_ERROR")
    end
end)

for name in ("SetVector GetVector SetMatrix GetMatrix"):gmatch("%S+") do
    calls["cublas" .. name], calls["cublas" .. name .. "Async"] = transfer, transfer
end

return blas_handles
