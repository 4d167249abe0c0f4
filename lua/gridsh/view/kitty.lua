-- Pictures in the kitty graphics protocol.
local kitty = {}

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
local CHUNK_LENGTH = 4096

---Two base-64 digits for each value of 12 bits, so a pixel of three bytes is two of these.
local DIGIT_PAIRS = {}
for value = 0, 4095 do
    local high, low = (value >> 6) + 1, (value & 63) + 1
    DIGIT_PAIRS[value] = BASE64:sub(high, high) .. BASE64:sub(low, low)
end

---The escape codes that draw the cells from the cursor, and leave the cursor where it is.
---The cells are magnified here, because the terminal's own scaling would blur them.
---@param rows integer[][] 0xRRGGBB
---@param zoom_x integer
---@param zoom_y integer
---@return string
function kitty.image(rows, zoom_x, zoom_y)
    local encoded_rows, pixels = {}, {}
    for y, row in ipairs(rows) do
        for x, rgb in ipairs(row) do
            pixels[x] = (DIGIT_PAIRS[rgb >> 12] .. DIGIT_PAIRS[rgb & 4095]):rep(zoom_x)
        end
        encoded_rows[y] = table.concat(pixels):rep(zoom_y)
    end
    local payload = table.concat(encoded_rows)

    -- q=2 stops the terminal from answering, which the prompt would take for typing.
    local keys = ("a=T,f=24,s=%d,v=%d,C=1,q=2,"):format(#rows[1] * zoom_x, #rows * zoom_y)
    local chunks = {}
    for first = 1, #payload, CHUNK_LENGTH do
        local last = first + CHUNK_LENGTH - 1
        local more = last < #payload and 1 or 0
        table.insert(chunks, ("\27_G%sm=%d;%s\27\\"):format(keys, more, payload:sub(first, last)))
        keys = ""
    end
    return table.concat(chunks)
end

---Draws an image over lines that have already been written, and so have scrolled into view.
---@param image string
---@param lines_up integer from the cursor to the image's first line
---@param column integer from 0
---@return string
function kitty.place(image, lines_up, column)
    local up = lines_up > 0 and ("\27[%dA"):format(lines_up) or ""
    return ("\0277%s\27[%dG"):format(up, column + 1) .. image .. "\0278"
end

return kitty
