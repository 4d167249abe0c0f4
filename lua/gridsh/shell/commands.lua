-- Telling a command from Lua that starts with the same word.
local arguments = require "gridsh.shell.commands.arguments"
local bare = require "gridsh.shell.commands.bare"
local c_types = require "gridsh.cxx.types"
local globals = require "gridsh.shell.globals"
local suggest = require "gridsh.suggest"
local syntax = require "gridsh.shell.syntax"

local commands = {}

commands.list = require "gridsh.shell.commands.list"

---@param name string?
---@return gridsh.Command?
function commands.find(name)
    for _, command in ipairs(commands.list) do
        if name and (command.name == name or command.also == name) then
            return command
        end
    end
end

local function is_file_name(text)
    return text:find("^%.?%.?/%S")
        or text:find("^~/")
        or text:find("^%.[%w_-]+[./]")
        or text:find("^([\"'])[^\n]*%.%a%a%a?%1")
end

---Whether the word is being called, indexed or assigned to, or is a variable in an expression.
local function is_lua(name, command, rest)
    local following = rest:match("^%s*(.*)")
    local has_variable = globals.get(name) ~= nil
    if following == "" or following:find("^;") or following:find("^%-%-") then
        return has_variable
            and not globals.is_standard[name]
            and command.usage:find("^%l+ %u") ~= nil
    elseif not rest:find("^%s") then
        return true
    elseif name == "load" and is_file_name(following) then
        return false
    elseif following:find("^[=,.:[]") or following:find("^<<<.*%(") then
        return true
    end
    local word = following:match("^[%w_]+")
    return has_variable and (not word or word == "and" or word == "or")
end

---@param text string an entry
---@param place gridsh.Place
---@return function? run
---@return string? problem with the Lua that follows it; both are nil if it is no command
function commands.load(text, place)
    text = text:gsub("^%s*%?", "help "):gsub("^%s*([%a_][%w_.:]*)%?+%s*$", "help %1")
    local name, rest = text:match("^%s*([%a_][%w_]*)(.*)")
    local command = commands.find(name)
    if not command or is_lua(name, command, rest) then
        return bare.load(text, place)
    elseif command.takes_code then
        local chunk, problem = syntax.load(rest, place)
        if not chunk then
            return nil, problem
        end
    end
    return function()
        command.run(arguments.parse(command, rest, place))
    end
end

---Two words in a row are never Lua, so the first was probably meant as a command.
---@param text string an entry that Lua could not read
---@param place gridsh.Place
---@return string? message
function commands.explain_syntax_error(text, place)
    local first, second = text:match("^%s*([%a_][%w_]*) +([%w_]+)")
    if not first or globals.is_keyword[first] or globals.is_keyword[second] then
        return nil
    end
    local known = { "__global__", "__device__", "dim3" }
    for _, command in ipairs(commands.list) do
        table.insert(known, command.name)
    end
    local guess = suggest.nearest(first, known) or (first == "global" and "__global__")
    local advice = guess and ("did you mean %s?"):format(guess) or "`help` lists them"
    if globals.get(first) == nil and not c_types.is_type_word(first) then
        return ("%s:%d: %s is not a command; %s"):format(
            place.chunk_name:sub(2),
            place.line,
            first,
            advice
        )
    end
end

return commands
