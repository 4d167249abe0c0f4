-- Numbers and lists, written for people.
local lists = require "gridsh.util.lists"

local format = {}

---@param count integer
---@return string "1,024"
function format.count(count)
    local sign, digits = tostring(count):match("^(-?)(.*)")
    local grouped = digits:reverse():gsub("(%d%d%d)", "%1,")
    return sign .. grouped:reverse():gsub("^,", "")
end

---@param count integer
---@param noun string
---@param plural string? by default the noun with an s
---@return string "1 thread", "1,024 threads"
function format.counted(count, noun, plural)
    return format.count(count) .. " " .. (count == 1 and noun or plural or noun .. "s")
end

---@param count integer
---@param size integer
---@return string text such as "3 of 1,024 elements"
function format.of_elements(count, size)
    return format.count(count) .. " of " .. format.counted(size, "element")
end

---@param bytes integer
---@return string "1.5 GiB"
function format.bytes(bytes)
    local units = { "KiB", "MiB", "GiB", "TiB" }
    local unit = 0
    while unit < #units and bytes >= 1024 ^ (unit + 1) do
        unit = unit + 1
    end
    if unit == 0 then
        return format.counted(bytes, "byte")
    end
    return ("%.1f %s"):format(bytes / 1024 ^ unit, units[unit])
end

---@param milliseconds number
---@return string "12.3 us", "1.25 s"
function format.duration(milliseconds)
    if milliseconds >= 999.5 then
        return ("%.2f s"):format(milliseconds / 1000)
    elseif milliseconds >= 0.9995 then
        return ("%.3g ms"):format(milliseconds)
    end
    return ("%.3g us"):format(milliseconds * 1000)
end

---@param items string[]
---@param conjunction string? "and" by default
---@return string "a, b and c"
function format.list(items, conjunction)
    if #items <= 1 then
        return items[1] or ""
    end
    return ("%s %s %s"):format(
        table.concat(items, ", ", 1, #items - 1),
        conjunction or "and",
        items[#items]
    )
end

---@param share number from 0 to 1
---@return string "13%", "3.1%"
function format.percent(share)
    if share > 0 and share < 0.0005 then
        return "under 0.1%"
    end
    return (share < 0.0995 and share > 0 and "%.1f%%" or "%.0f%%"):format(100 * share)
end

---@param bytes_a_second number
---@return string "3,912 GB/s"
function format.bandwidth(bytes_a_second)
    local rate = bytes_a_second / 1e9
    return (rate < 99.5 and ("%.3g"):format(rate) or format.count(math.floor(rate + 0.5)))
        .. " GB/s"
end

---Rows in columns, two spaces apart.
---@param rows string[][]
---@param alignments string a letter for each column: l or r
---@return string[] lines
function format.columns(rows, alignments)
    local widths, lines = {}, {}
    for _, row in ipairs(rows) do
        for column, cell in ipairs(row) do
            widths[column] = math.max(widths[column] or 0, #cell)
        end
    end
    for i, row in ipairs(rows) do
        local cells = {}
        for column, cell in ipairs(row) do
            local gap = (" "):rep(widths[column] - #cell)
            cells[column] = alignments:sub(column, column) == "r" and gap .. cell or cell .. gap
        end
        lines[i] = table.concat(cells, "  "):gsub(" +$", "")
    end
    return lines
end

---Joins items into lines of at most `width` characters. A longer item has a line to itself.
---@param items string[]
---@param separator string
---@param width integer
---@return string[] lines
function format.fill(items, separator, width)
    local lines = {}
    for _, item in ipairs(items) do
        if #lines > 0 and #lines[#lines] + #separator + #item <= width then
            lines[#lines] = lines[#lines] .. separator .. item
        else
            table.insert(lines, item)
        end
    end
    return lines
end

---@param text string
---@param width integer the indent included
---@param indent string for every line but the first, which the caller starts as far in
---@return string
function format.wrap(text, width, indent)
    return table.concat(format.fill(lists.of_words(text), " ", width - #indent), "\n" .. indent)
end

---@param texts string[]
---@return integer length of the longest, in bytes
function format.widest(texts)
    local widest = 0
    for _, text in ipairs(texts) do
        widest = math.max(widest, #text)
    end
    return widest
end

local PARAGRAPH_WIDTH = 100

---Wraps text after a label, with the later lines starting below the first word. A short span in
---backticks or square brackets is never broken.
---@param label string
---@param text string
---@return string
function format.paragraph(label, text)
    local function protect_spaces(span)
        return #span < PARAGRAPH_WIDTH / 2 and (span:gsub(" ", "\0"))
    end
    text = text:gsub("%b``", protect_spaces):gsub("%b[]", protect_spaces)
    return label .. format.wrap(text, PARAGRAPH_WIDTH, (" "):rep(#label)):gsub("\0", " ")
end

return format
