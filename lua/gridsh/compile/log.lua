-- Reading what the compilers say. nvcc's preprocessor writes in the host compiler's form.
local log = {}

---@class gridsh.Diagnostic
---@field file string
---@field line integer
---@field text string
---@field causes {file: string, line: integer}[] the lines that led there, innermost first

---A log quotes the user's own text, in which a number may be too large for any line.
local function place(file, line)
    return { file = file, line = math.tointeger(tonumber(line)) or 0 }
end

local function read_error(text)
    local file, line, message = text:match("^(%S.-)%((%d+)%): [%a ]*error[^:]*: (.*)")
    if not file then
        file, line, message = text:match("^(%S.-):(%d+):[%d:]* [%a ]*error: (.*)")
    end
    local found = file and place(file, line)
    if found then
        found.text = message
    end
    return found
end

---@param text string a log
---@return gridsh.Diagnostic[]
function log.errors(text)
    local list, includers, latest = {}, {}, nil
    for line in text:gmatch("[^\n]+") do
        local includer, number = line:match("^[%a ]* from (.-):(%d+)[:,]")
        local instantiated_at, instantiator = line:match("^%s.* at line (%d+) of (.*)")
        local found = read_error(line)
        if found then
            found.causes, includers, latest = includers, {}, found
            table.insert(list, found)
        elseif includer then
            table.insert(includers, place(includer, number))
        elseif latest and line:find("^%s.* at line %d+") then
            local own_line = line:match(" at line (%d+)")
            table.insert(
                latest.causes,
                place(instantiator or latest.file, instantiated_at or own_line)
            )
        elseif line:find("^%S") then
            latest = nil
        end
    end
    return list
end

---The optimiser ends a thread with a trap where it sees a write to constant memory.
---@param text string a log
---@return integer? line of the first such write
function log.constant_write(text)
    local line = text:match("%((%d+)%): Warning: Cannot [^\n]* constant memory")
    return line and math.tointeger(tonumber(line))
end

---The functions that may end without `return`, each once however often it is instantiated.
---@param text string a log
---@return gridsh.MissingReturn[]
function log.missing_returns(text)
    local found, seen = {}, {}
    local warning = '([^\n]-)%((%d+)%): warning[^:\n]*: missing return statement[^"\n]*"([^\n]*)"'
    for file, line, whole in text:gmatch(warning) do
        local name = whole:match("^lambda%f[^%w_]")
            or whole:match("operator%f[^%w_]")
            or whole:gsub("%b<>", ""):match("^[^%[(]*"):match("([%w_]+)%s*$")
            or whole
        local key = ("%s %s %s"):format(file, line, name)
        if not seen[key] then
            seen[key] = true
            table.insert(found, place(file, line))
            found[#found].function_name = name
        end
    end
    return found
end

---The header that a diagnostic says is missing.
---@param diagnostic gridsh.Diagnostic
---@return string?
function log.missing_header(diagnostic)
    return diagnostic.text:match('open source file "(.-)"')
        or diagnostic.text:match("^(.-): No such file")
end

---The first line of a file that has an error, or that led to one.
---@param text string a log
---@param file string
---@return integer?
function log.first_line(text, file)
    local all = log.errors(text)
    for _, diagnostic in ipairs(all) do
        if diagnostic.file == file then
            return diagnostic.line
        end
    end
    for _, cause in ipairs(all[1] and all[1].causes or {}) do
        if cause.file == file then
            return cause.line
        end
    end
end

local function with_keywords(quoted, indent)
    local column = #indent
    local line = quoted:gsub("()(__attribute__%(%((%l+)%)%))", function(at, expansion, word)
        local keyword = "__" .. word .. "__"
        column = at <= #indent and column - #expansion + #keyword or column
        return keyword
    end)
    return ("%s\n%s^"):format(line, (" "):rep(column))
end

---Drops the warnings, and what shows how nvcc was run: it quotes lines with their macros expanded.
---@param text string nvcc's log of a failure
---@return string
function log.tidy(text)
    text = text:gsub("%S.-\n\n", function(message)
        local is_warning = message:find("^[^\n]-%(%d+%): warning") or message:find("^Remark:")
        return is_warning and "" or nil
    end)
    return (
        text:gsub(' in the compilation of "/dev/fd/0"', ""):gsub("([^\n]*)\n( *)%^", with_keywords)
    )
end

---@param text string a log
---@param is_wanted fun(file: string, line: integer, message: string): boolean
---@return string the messages that are wanted
function log.sift(text, is_wanted)
    local kept = {}
    for message in (text .. "\n\n"):gmatch("(%S.-)\n\n") do
        local file, line = message:match("^([^\n]-)%((%d+)%): ")
        if file and is_wanted(file, place(file, line).line, message) then
            table.insert(kept, message)
        end
    end
    return table.concat(kept, "\n\n")
end

return log
