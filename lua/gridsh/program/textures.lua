-- The calls that make CUDA arrays, textures and surfaces. A CUDA array is a pitched buffer, and its
-- handle is that buffer's address.
local allocating = require "gridsh.program.allocating"
local buffers = require "gridsh.program.buffers"
local contents = require "gridsh.program.contents"
local copies = require "gridsh.program.copies"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local mistakes = require "gridsh.program.mistakes"
local status = require "gridsh.program.status"
local texture_table = require "gridsh.compile.texture_table"

local textures = { calls = {} }
local calls = textures.calls

---@class (partial) gridsh.Buffer
---@field texels gridsh.Texels? of a CUDA array
---@field as_allocated integer[]? of a CUDA array: its format, extents and flags, as they were given

---@class gridsh.ProgramTexture
---@field entry gridsh.TextureEntry
---@field buffer gridsh.Buffer
---@field is_surface boolean

local ARRAY, MIPMAPPED, LINEAR = 0, 1, 2 -- of cudaResourceType
local LAYERED, CUBEMAP = 1, 4 -- flags of an array
local LETTERS = { [0] = "i", "u", "f" } -- by cudaChannelFormatKind
local START_ALIGNMENT, PITCH_ALIGNMENT, MOST_EXTENT = 512, 32, 1 << 17
local MOST_REVIVED = 32

local function fail(run, call, code, headline, cure)
    return mistakes.fail(run, call, code, { headline = headline, cure = cure })
end

local function lack(call, what)
    errors.raise("unsupported", "%s asks for %s, which gridsh lacks", call.name, what)
end

---`packed` has a byte for the bits of each channel, and then the kind.
---@return string? element_type nil if no texture has that format
---@return integer channels
local function read_format(call, packed)
    local bits, kind = packed & 0xff, packed >> 32
    if kind > #LETTERS + 1 then
        lack(call, "a packed or compressed format of texels")
    end
    local channels = ({ [bits] = 1, [bits * 0x101] = 2, [bits * 0x1010101] = 4 })[packed & 0xffffffff]
    local element_type = (LETTERS[kind] or "") .. bits
    return channels and bits <= 32 and dtype.size[element_type] and element_type or nil, channels
end

local function refuse_format(run, call)
    local cure = "a texel has 1, 2 or 4 equal channels, of 8, 16 or 32 bits. For three values use "
        .. "four channels, and for a double use int2."
    local headline = "is given a format that no texture has"
    return fail(run, call, status.InvalidChannelDescriptor, headline, cure)
end

local function texel_bytes(texels)
    return dtype.size[texels.dtype] * texels.channels
end

---@return string? rule that the extents break
local function judge_layers(width, height, depth, flags)
    if flags & CUBEMAP == 0 then
        return flags & LAYERED ~= 0
                and depth == 0
                and "the depth of a layered array counts its layers, and is at least 1."
            or nil
    elseif
        width ~= height
        or depth == 0
        or (flags & LAYERED ~= 0 and depth % 6 or depth - 6) ~= 0
    then
        return "a cubemap's width and height are equal, and its depth is 6. With cudaArrayLayered, "
            .. "the depth is 6 for each layer."
    end
end

local function allocate_array(run, call)
    local element_type, channels = read_format(call, call[2])
    local given = { table.unpack(call, 2, 6) }
    local extents = { call[3], math.max(call[4], 1), math.max(call[5], 1) }
    local broken_rule = judge_layers(table.unpack(call, 3, 6))
    if not element_type then
        return refuse_format(run, call)
    elseif
        broken_rule
        or call[3] < 1
        or math.min(call[4], call[5]) < 0
        or math.max(table.unpack(extents)) > MOST_EXTENT
    then
        local headline = ("is given the extents %d x %d x %d"):format(table.unpack(call, 3, 5))
        local cure = "an array's extents count texels, and lie between 1 and %s."
        return fail(
            run,
            call,
            status.InvalidValue,
            headline,
            broken_rule or cure:format(format.count(MOST_EXTENT))
        )
    end
    local texels = { dtype = element_type, channels = channels, extents = extents }
    call[2], call[3] = extents[1] * texel_bytes(texels), extents[2] * extents[3]
    local code, address, pitch = allocating.calls.cudaMallocPitch(run, call)
    local buffer = address and buffers.at(run, address)
    if buffer then
        texels.address, texels.pitch, buffer.texels, buffer.as_allocated =
            address, pitch, texels, given
        contents.settle(buffer, element_type)
    end
    return code, address
end

calls.cudaMallocArray, calls.cudaMalloc3DArray = allocate_array, allocate_array
calls.cudaFreeArray = allocating.calls.cudaFree

---@return gridsh.Buffer? buffer
---@return integer? code if there is none
local function find_array(run, call, handle)
    local buffer = buffers.at(run, handle)
    if not (buffer and buffer.texels and buffer.address == handle) then
        local headline = "is given an array that cudaMallocArray did not make"
        return nil, fail(run, call, status.InvalidResourceHandle, headline)
    elseif buffer.freed then
        return nil,
            mistakes.fail(run, call, status.InvalidResourceHandle, {
                kind = "use-after-free",
                headline = ("is given %s, which has been freed"):format(buffers.name(buffer)),
                reasons = { buffers.when_freed(buffer) },
            })
    end
    return buffer
end

---Answers the runtime's own question, on behalf of the call that is named in the bytes.
calls["describe array"] = function(run, call)
    call.name = call.bytes
    local buffer, code = find_array(run, call, call[1])
    if not buffer then
        return code
    end
    local texels = assert(buffer.texels)
    return status.Success, texels.pitch, texel_bytes(texels), table.unpack(buffer.as_allocated)
end

calls["copy leaves array"] = function(run, call)
    call.name = call.bytes
    local buffer, code = find_array(run, call, call[1])
    if not buffer then
        return code
    end
    local texels = assert(buffer.texels)
    local headline = "reaches %s along x, %s along y and %s along z, and %s has %s, %s and %s"
    buffer.is_explained, run.has_failed_copy = true, true
    return mistakes.fail(run, call, status.InvalidValue, {
        kind = "wrong-size",
        headline = headline:format(
            format.counted(call[2], "byte"),
            format.count(call[3]),
            format.count(call[4]),
            buffers.name(buffer),
            format.counted(buffer.row_bytes, "byte"),
            format.count(texels.extents[2]),
            format.count(texels.extents[3])
        ),
        cure = "an array is allocated in texels. cudaMemcpy3D counts its width in texels too, and "
            .. "the other copies count it in bytes.",
    })
end

for name in ("ToArray FromArray 2DToArray 2DFromArray 2DArrayToArray"):gmatch("%S+") do
    calls["cudaMemcpy" .. name] = copies.calls.cudaMemcpy2D
    calls["cudaMemcpy" .. name .. "Async"] = copies.calls.cudaMemcpy2D
end

---@return gridsh.Buffer? buffer
---@return gridsh.Texels|integer texels or the status of the failure
local function read_memory(run, call)
    local address, buffer = call[2], buffers.at(run, call[2])
    local element_type, channels = read_format(call, call[3])
    if not element_type then
        return nil, refuse_format(run, call)
    end
    local texels = { address = address, dtype = element_type, channels = channels }
    local is_linear, size = call[1] == LINEAR, texel_bytes(texels)
    texels.extents = is_linear and { call[4] // size, 1, 1 } or { call[4], call[5], 1 }
    texels.pitch = is_linear and 0 or call[6]
    local fault, cure
    if not buffer or buffer.freed or buffer.texels then
        fault = "memory that is not allocated on the device"
    elseif (address - buffer.address) % START_ALIGNMENT ~= 0 then
        fault = ("an address that is not a multiple of %d bytes"):format(START_ALIGNMENT)
        cure = "start the texture at the start of its buffer, and add the offset in the kernel."
    elseif
        math.min(table.unpack(texels.extents)) < 1
        or math.max(texels.pitch, table.unpack(texels.extents)) >= 1 << 31
    then
        fault = ("a size of %d x %d texels"):format(table.unpack(texels.extents))
    elseif not is_linear and (call[6] % PITCH_ALIGNMENT ~= 0 or call[6] < call[4] * size) then
        fault = ("a pitch of %d bytes for rows of %d"):format(call[6], call[4] * size)
        cure = ("the pitch has to hold a row, and be a multiple of %d bytes. cudaMallocPitch gives one."):format(
            PITCH_ALIGNMENT
        )
    else
        contents.settle(buffer, not buffer.element_type and buffer.array and element_type or nil)
        return buffer, texels
    end
    return nil, fail(run, call, status.InvalidValue, "is given " .. fault, cure)
end

local function read_resource(run, call)
    if call[1] == MIPMAPPED then
        lack(call, "a mipmapped texture")
    elseif call[1] ~= ARRAY then
        return read_memory(run, call)
    end
    local buffer, code = find_array(run, call, call[2])
    return buffer, buffer and buffer.texels or code
end

local function add(run, buffer, texels, sampling)
    local entry = texture_table.add(texels, sampling or {})
    run.textures[entry.handle] = { entry = entry, buffer = buffer, is_surface = not sampling }
    return status.Success, entry.handle
end

function calls.cudaCreateTextureObject(run, call)
    local buffer, texels = read_resource(run, call)
    if not buffer then
        return texels
    end
    ---@cast texels gridsh.Texels
    local is_cubemap = buffer.as_allocated and buffer.as_allocated[5] & CUBEMAP ~= 0
    local is_seamless = is_cubemap and call[15] ~= 0
    local sampling = {
        address = {},
        is_filtered = call[10] ~= 0,
        reads_as_float = call[11] ~= 0,
        is_normalized = call[12] ~= 0 or is_cubemap,
        border = { string.unpack("=I4I4I4I4", call.bytes) },
    }
    for axis = 1, 3 do
        sampling.address[axis] = is_seamless and "clamp"
            or texture_table.ADDRESS_MODES[call[6 + axis] + 1]
    end
    local has_floats = texels.dtype:find("^f")
    if call[13] ~= 0 or call[14] ~= 0 then
        lack(call, call[13] ~= 0 and "an sRGB texture" or "a view of a resource")
    elseif is_seamless and sampling.is_filtered then
        lack(call, "a filter across the faces of a cubemap (seamlessCubemap)")
    elseif sampling.reads_as_float and dtype.size[texels.dtype] > 2 then
        local cure = "cudaReadModeNormalizedFloat is for integers of 8 or 16 bits."
        local headline = "is asked to scale texels of " .. texels.dtype
        return fail(run, call, status.InvalidNormSetting, headline, cure)
    elseif sampling.is_filtered and not (has_floats or sampling.reads_as_float) then
        local cure = "only floats are filtered. Set readMode to cudaReadModeNormalizedFloat."
        local headline = "is asked to filter texels of " .. texels.dtype
        return fail(run, call, status.InvalidFilterSetting, headline, cure)
    end
    return add(run, buffer, texels, sampling)
end

function calls.cudaCreateSurfaceObject(run, call)
    if call[1] ~= ARRAY then
        local headline = "is given memory that is not a CUDA array"
        return fail(run, call, status.InvalidValue, headline, "allocate it with cudaMallocArray.")
    end
    local buffer, texels = read_resource(run, call)
    if not buffer then
        return texels
    end
    return add(run, buffer, texels)
end

---A GPU's runtime accepts any handle here.
local function destroy(run, call)
    local texture = run.textures[call[1]]
    if texture then
        texture_table.hide(texture.entry, true)
        run.textures[call[1]] = nil
        table.insert(run.destroyed_textures, 1, texture)
        run.destroyed_textures[MOST_REVIVED + 1] = nil
    end
    return status.Success
end

calls.cudaDestroyTextureObject, calls.cudaDestroySurfaceObject = destroy, destroy

---The textures and surfaces whose handles are among the bytes.
---@param run gridsh.ProgramRun
---@param bytes string
---@return gridsh.ProgramTexture[]
function textures.among(run, bytes)
    local found, mark = {}, string.pack("<I4", texture_table.MARK)
    local at = next(run.textures) and bytes:find(mark, 5, true)
    while at do
        found[#found + 1] = run.textures[string.unpack("<i8", bytes, at - 4)]
        at = bytes:find(mark, at + 1, true)
    end
    return found
end

---Lets `why` replay the launches of the program that ended last, though it destroyed its textures.
---@param run gridsh.ProgramRun
function textures.keep_for_replays(run)
    textures.kept = { run.textures, run.destroyed_textures }
    for _, texture in ipairs(run.destroyed_textures) do
        texture_table.hide(texture.entry, false)
    end
end

return textures
