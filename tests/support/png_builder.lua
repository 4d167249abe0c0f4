-- Builds PNG files without libpng, so that tests can make every kind, and damaged ones.
local builder = { GREY = 0, RGB = 2, PALETTE = 3, GREY_ALPHA = 4, RGBA = 6 }

local SIGNATURE = "\137PNG\r\n\26\n"
-- Each pass is {first x, first y, step in x, step in y}.
local ONE_PASS = { { 0, 0, 1, 1 } }
local ADAM7 = {
    { 0, 0, 8, 8 },
    { 4, 0, 8, 8 },
    { 0, 4, 4, 8 },
    { 2, 0, 4, 4 },
    { 0, 2, 2, 4 },
    { 1, 0, 2, 2 },
    { 0, 1, 1, 2 },
}

local function crc32(bytes)
    local crc = 0xffffffff
    for i = 1, #bytes do
        crc = crc ~ bytes:byte(i)
        for _ = 1, 8 do
            crc = (crc >> 1) ~ ((crc & 1) * 0xedb88320)
        end
    end
    return crc ~ 0xffffffff
end

local function adler32(bytes)
    local low, high = 1, 0
    for i = 1, #bytes do
        low = (low + bytes:byte(i)) % 65521
        high = (high + low) % 65521
    end
    return high << 16 | low
end

local function zlib_stored(bytes)
    local block = string.pack("<BI2I2", 1, #bytes, #bytes ~ 0xffff) .. bytes
    return "\x78\x01" .. block .. string.pack(">I4", adler32(bytes))
end

local function chunk(name, body)
    if not body then
        return ""
    end
    return string.pack(">I4", #body) .. name .. body .. string.pack(">I4", crc32(name .. body))
end

local function pack_samples(samples, depth)
    local bytes, pending, bits = {}, 0, 0
    for _, sample in ipairs(samples) do
        pending, bits = pending << depth | sample, bits + depth
        while bits >= 8 do
            bits = bits - 8
            bytes[#bytes + 1] = string.char(pending >> bits & 0xff)
        end
    end
    if bits > 0 then
        bytes[#bytes + 1] = string.char(pending << (8 - bits) & 0xff)
    end
    return table.concat(bytes)
end

local function scanline(row, first_x, step, depth)
    local samples = {}
    for x = first_x + 1, #row, step do
        local pixel = type(row[x]) == "table" and row[x] or { row[x] }
        table.move(pixel, 1, #pixel, #samples + 1, samples)
    end
    return #samples > 0 and "\0" .. pack_samples(samples, depth) or ""
end

-- `spec` has `pixels` (rows of samples, or of tables of samples), `color` and `depth`. It may have
-- `interlaced`, the chunk bodies `palette` and `transparency`, and an untrue `width` or `height`.
function builder.build(spec)
    local lines = {}
    for _, pass in ipairs(spec.interlaced and ADAM7 or ONE_PASS) do
        local first_x, first_y, step_x, step_y = table.unpack(pass)
        for y = first_y + 1, #spec.pixels, step_y do
            lines[#lines + 1] = scanline(spec.pixels[y], first_x, step_x, spec.depth)
        end
    end
    local width, height = spec.width or #spec.pixels[1], spec.height or #spec.pixels
    local interlace = spec.interlaced and 1 or 0
    return table.concat {
        SIGNATURE,
        chunk("IHDR", string.pack(">I4I4BBxxB", width, height, spec.depth, spec.color, interlace)),
        chunk("PLTE", spec.palette),
        chunk("tRNS", spec.transparency),
        chunk("IDAT", zlib_stored(table.concat(lines))),
        chunk("IEND", ""),
    }
end

return builder
