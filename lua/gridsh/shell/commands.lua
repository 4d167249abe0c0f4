-- Telling a command from Lua that starts with the same word.
local bare = require "gridsh.shell.commands.bare"
local c_types = require "gridsh.cxx.c_types"
local command_line = require "gridsh.shell.commands.command_line"
local globals = require "gridsh.shell.globals"
local launch_line = require "gridsh.shell.commands.launch_line"
local lists = require "gridsh.util.lists"
local lua_keywords = require "gridsh.util.lua_keywords"
local session = require "gridsh.shell.session"
local suggest = require "gridsh.util.suggest"
local syntax = require "gridsh.shell.syntax"

local commands = {}

commands.list = require "gridsh.shell.commands.catalogue"
session.commands = commands.list

---@param name string?
---@return gridsh.Command?
function commands.find(name)
    return lists.find(commands.list, function(command)
        return name and (command.name == name or command.also == name)
    end)
end

-- The help is made from the catalogue, so the catalogue cannot call it. It loads on first use.
local help_command = assert(commands.find("help"))

---@param arguments gridsh.Arguments
function help_command.run(arguments)
    arguments:expect_count(0, 2)
    require("gridsh.shell.help").show(arguments[1] and arguments:path(1), arguments[2])
end

---@return string[]
function help_command.complete()
    return require("gridsh.shell.help").topic_names()
end

local function is_file_name(text)
    return text:find("^%.?%.?/%S")
        or text:find("^~/")
        or text:find("^[\x80-\xff]")
        or text:find("^[^%s=,:\"'-]%S*%.%a%w*%f[%s%z;]")
        or text:find("^%-[^%s-]%S*%.%a")
        or text:find("^%.[%w_-]+[./]")
        or text:find("^([\"'])[^\n]*%.%a%a%a?%1")
end

---Whether an entry that starts with a command's name is Lua all the same: the name is called,
---indexed or assigned to, or is a variable in an expression.
local function is_lua(name, command, rest)
    local following = rest:match("^%s*(.*)")
    local has_variable = globals.get(name) ~= nil
    if command.takes_words and has_variable and following:find("^[\"']") then -- the user's own function
        return true
    elseif command.takes_words and rest:find("^%s+%-%-?%a.*%.c") then -- flags, and then a source
        return false
    end
    if following == "" or following:find("^;") or following:find("^%-%-") then
        return has_variable
            and not globals.is_standard[name]
            and command.usage:find("^%l+ %u") ~= nil
    elseif not rest:find("^%s") then
        return true
    elseif (name == "load" or command.takes_words) and is_file_name(following) then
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
---@return string? problem with the Lua after the command's name; both are nil for plain Lua
function commands.load(text, place)
    text = text:gsub("^%s*%?", "help "):gsub("^%s*([%a_][%w_.:]*)%?+%s*$", "help %1")
    local name, rest = text:match("^%s*([%a_][%w_]*)(.*)")
    local command = commands.find(name)
    if not command or is_lua(name, command, rest) then
        return bare.load(text, place)
    elseif command.launch_options then
        local problem = launch_line.problem(command, rest, place)
        if problem then
            return nil, problem
        end
    end
    return function()
        command.run(command_line.parse(command, rest, place))
    end
end

---Two words in a row are never Lua, so the first was probably meant as a command.
---@param text string an entry that Lua could not read
---@param place gridsh.Place
---@return string? message
function commands.explain_syntax_error(text, place)
    local first, second = text:match("^%s*([%a_][%w_]*) +([%w_]+)")
    if not first or lua_keywords[first] or lua_keywords[second] then
        return nil
    end
    local known =
        lists.append({ "__global__", "__device__", "dim3" }, lists.pluck(commands.list, "name"))
    local guess = suggest.nearest(first, known) or (first == "global" and "__global__")
    local advice = guess and ("did you mean %s?"):format(guess) or "`help` lists them"
    if globals.get(first) == nil and not c_types.is_type_word(first) then
        return syntax.at(place, 0, ("%s is not a command; %s"):format(first, advice))
    end
end

return commands
