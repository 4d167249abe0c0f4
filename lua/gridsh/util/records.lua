-- Rows of named values, as CSV or JSON.
local records = {}

local function number_text(value)
    return math.type(value) == "float" and ("%.9g"):format(value) or tostring(value)
end

local function csv_cell(value)
    if type(value) ~= "string" then
        return value == nil and "" or number_text(value)
    end
    return value:find('[",\r\n]') and '"' .. value:gsub('"', '""') .. '"' or value
end

---@param columns string[]
---@param rows table[]
---@return string
function records.csv(columns, rows)
    local function line(cell_of)
        local cells = {}
        for i, column in ipairs(columns) do
            cells[i] = csv_cell(cell_of(column))
        end
        return table.concat(cells, ",") .. "\n"
    end
    local lines = { line(tostring) }
    for i, row in ipairs(rows) do
        lines[i + 1] = line(function(column)
            return row[column]
        end)
    end
    return table.concat(lines)
end

local function json_value(value)
    if type(value) == "string" then
        local unsafe = utf8.len(value) and '[%c"\\]' or '[%c"\\\128-\255]'
        return '"'
            .. value:gsub(unsafe, function(char)
                return ("\\u%04x"):format(char:byte())
            end)
            .. '"'
    elseif value == nil or (type(value) == "number" and not (math.abs(value) < math.huge)) then
        return "null"
    end
    return number_text(value)
end

---@param columns string[]
---@param rows table[]
---@return string an array of objects
function records.json(columns, rows)
    local objects = {}
    for i, row in ipairs(rows) do
        local members = {}
        for k, column in ipairs(columns) do
            members[k] = json_value(column) .. ": " .. json_value(row[column])
        end
        objects[i] = "  {" .. table.concat(members, ", ") .. "}"
    end
    return "[\n" .. table.concat(objects, ",\n") .. "\n]\n"
end

return records
