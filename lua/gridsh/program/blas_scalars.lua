-- The scalars of cuBLAS, such as alpha, which lie on the host or the device as a handle's mode says.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local library = require "gridsh.array.library"
local library_arrays = require "gridsh.program.library_arrays"
local library_calls = require "gridsh.program.library_calls"
local library_types = require "gridsh.program.library_types"
local native = require "gridsh.native"
local pages = require "gridsh.program.pages"

local blas_scalars = {}

local ON_DEVICE = 1

local function is_on_device(asked)
    return library_calls.handle(asked).pointer_mode == ON_DEVICE
end

local function as_operand(role, address, element_type, use)
    local x = library_arrays.vector(role, address, element_type, 1, 1, use)
    x.cure_of_host =
        "the handle has CUBLAS_POINTER_MODE_DEVICE. Pass device memory, or set the mode back."
    return x
end

local function refuse_on_host(asked, role, address)
    local buffer = buffers.at(asked.run, address)
    if not buffer then
        local what = address == 0 and "a null pointer" or "a pointer that leads to no memory"
        library_calls.fail(
            asked,
            "INVALID_VALUE",
            { headline = ("is given %s as %s"):format(what, role) }
        )
    end
    ---@cast buffer gridsh.Buffer
    library_calls.skip(asked, {
        kind = "device-pointer",
        buffer = buffers.name(buffer),
        headline = ("takes %s to be on the host, and is given %s"):format(
            role,
            buffers.name(buffer)
        ),
        cure = "pass the address of a variable on the host, or first call "
            .. "cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE).",
        notes = { "With cuBLAS itself, the program may crash here. gridsh skips the call." },
    })
end

local function open_if_shared(run, address)
    local buffer = buffers.at(run, address)
    if buffer and not buffer.freed and (buffer.kind == "managed" or buffer.kind == "pinned") then
        pages.open(run, buffer)
    end
end

---A wrong beta may seem to ask for what C holds, which needs no finding of its own. Nor does a
---beta that is wrong as alpha is.
local function judge_type(asked, role, address, element_type, bits)
    local fields = not asked.has_wrong_scalar
        and library_types.of_scalar(asked, role, address, element_type, bits)
    if fields then
        local output = buffers.at(asked.run, asked.output) or {}
        output.is_explained, asked.has_wrong_scalar = true, true
        library_calls.report(asked, fields)
    end
end

---@param asked gridsh.LibraryCall
---@param role string
---@param address integer
---@param element_type string
---@param list gridsh.LibraryOperand[] gets the scalar, if it is on the device
---@return number
function blas_scalars.read(asked, role, address, element_type, list)
    local size = dtype.size[element_type]
    local bytes
    if is_on_device(asked) then
        local x = as_operand(role, address, element_type, "reads")
        library_arrays.find(asked, { x })
        table.insert(list, x)
        bytes = native.read_range(native.address((library_arrays.start(x))), size)
    else
        open_if_shared(asked.run, address)
        bytes = asked.run.child:read(address, size) or refuse_on_host(asked, role, address)
        if asked.name:find("Ex$") and asked.run.checks ~= "none" then
            local bits = string.unpack("<I" .. size, assert(bytes))
            judge_type(asked, role, address, element_type, bits)
        end
    end
    return (native.decode(element_type, (string.unpack("<I" .. size, assert(bytes)))))
end

---Does the work of a call whose result is one number. The host waits if the result is to be its own.
---@param asked gridsh.LibraryCall
---@param address integer of the result
---@param element_type string f32 or f64
---@param list gridsh.LibraryOperand[] the inputs
---@param work_out fun(): number
function blas_scalars.produce(asked, address, element_type, list, work_out)
    local run, value = asked.run, 0.0
    local result = is_on_device(asked) and as_operand("the result", address, element_type, "writes")
    list[#list + 1] = result or nil
    library_arrays.work_on(asked, list, function()
        value = work_out()
        if result then
            local name = ("store_scalar<%s>"):format(element_type)
            library.run(
                "support/vectors",
                name,
                library.along_x(1),
                (library_arrays.start(result)),
                value
            )
        end
    end)
    if not result then
        run:wait_for(library_calls.stream(asked).clock)
        open_if_shared(run, address)
        if
            not run.child:write(address, string.pack(element_type == "f32" and "<f" or "<d", value))
        then
            refuse_on_host(asked, "the result", address)
        end
    end
end

return blas_scalars
