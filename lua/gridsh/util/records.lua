-- Rows of named values, as CSV or JSON.
local as_utf8 = require "gridsh.util.as_utf8"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"

local records = {}

local FLOAT_DIGITS = 9

-- A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
local function csv_cell(value)
    local text = value == nil and "" or tostring(value)
    if math.type(value) == "float" then
        text = ("%." .. FLOAT_DIGITS .. "g"):format(value)
    end
    local is_number = text:find("^[%d.eE+-]+$") and tonumber(text)
    if text:find("^%s*[=+%-@\t\r]") and not is_number then
        text = "'" .. text
    end
    return text:find('[",;\t\r\n]') and '"' .. text:gsub('"', '""') .. '"' or text
end

---@param columns string[]
---@param row table
---@return string line without its end
function records.csv_row(columns, row)
    local cells = {}
    for i, column in ipairs(columns) do
        cells[i] = csv_cell(row[column])
    end
    return table.concat(cells, ",")
end

---@param columns string[]
---@param rows table[]
---@return string
function records.csv(columns, rows)
    local lines = { table.concat(lists.map(columns, csv_cell), ",") }
    for _, row in ipairs(rows) do
        table.insert(lines, records.csv_row(columns, row))
    end
    return table.concat(lines, "\n") .. "\n"
end

---Text that is not UTF-8 is saved as Latin-1 reads it, which loses no byte.
---@param columns string[]
---@param rows table[]
---@return string an array of objects, one on each line
function records.json(columns, rows)
    local lines = {}
    for i, row in ipairs(rows) do
        local values = {}
        for _, column in ipairs(columns) do
            local value = row[column]
            values[column] = type(value) == "string" and as_utf8(value, "ISO-8859-1") or value
        end
        lines[i] = "  " .. native.encode_json({ keys = columns, values = values }, FLOAT_DIGITS)
    end
    return "[\n" .. table.concat(lines, ",\n") .. "\n]\n"
end

return records
