-- Hints that are added to Lua's own errors: for a name that is nil, and for C typed in place of Lua.
local globals = require "gridsh.shell.globals"
local gpu = require "gpu"
local names = require "gridsh.shell.names"
local native = require "gridsh.native"
local session = require "gridsh.shell.session"
local suggest = require "gridsh.util.suggest"

local hints = {}

local NO_RUNTIME = "the host code here is Lua, with no CUDA runtime; see `help tour`"
local NO_HASH = "a comment starts with --, or with // on a line of its own"

---Each row holds a pattern in the entry, a piece of Lua's syntax error, and the hint.
local C_HABITS = {
    { "%f[%w]cuda%u%w*%s*%(", "", NO_RUNTIME },
    { "%f[%w]for%s*%(", "'('", "a loop in Lua is `for i = 0, n - 1 do ... end`" },
    { "!=", "'!'", "Lua writes != as ~=" },
    { "%f[%w]if%s*%b()", "'then' expected", "in Lua it is `if x > 0 then ... end`" },
    { "&&", "'&'", "Lua writes && as `and`" },
    { "||", "'|'", "Lua writes || as `or`" },
    { "[-+*/]=", "syntax error", "Lua has no +=; write x = x + 1" },
    { "%+%+", "'+'", "Lua has no ++; write x = x + 1" },
    {
        "^%s*[%a_][%w_]*%s*<<[^<].*>>",
        "'<<'",
        "a launch has three of each: k<<<grid, block>>>(...)",
    },
    { "^%s*print%s+[%w_]", "syntax error", "write print(x), with brackets" },
    { "^%s*%%time", "'%'", "write `time` and then the launch or the Lua" },
    { "//%s*%a", "", "a comment in Lua starts with --" },
    { "^%s*#+%s", "", NO_HASH },
    { "#", "'#'", NO_HASH },
}

---Commands of other shells, with what to do here instead.
local FOREIGN_COMMANDS = {
    clear = "Ctrl-L clears the screen",
    pwd = "`!pwd` runs it in the system's shell",
    who = "`ls` lists the arrays and kernels",
    whos = "`ls` lists the arrays and kernels",
}

local function did_you_mean(guess)
    return guess and ("did you mean %s?"):format(guess)
end

local function for_global(name, at_prompt)
    if session.awaited[name] then
        return ("kernel %s waits for the body of %s, which has only been declared"):format(
            name,
            session.awaited[name]
        )
    end
    local known = globals.names()
    for _, command in ipairs(at_prompt and session.commands or {}) do
        if name == command.name or name == command.also then
            return ("the command takes no brackets: %s"):format(command.usage)
        end
        table.insert(known, command.name)
    end
    if gpu[name] then
        return did_you_mean("gpu." .. name)
    elseif math[name] then
        return did_you_mean("math." .. name)
    elseif at_prompt and FOREIGN_COMMANDS[name] then
        return FOREIGN_COMMANDS[name]
    elseif at_prompt and name:find("^cuda%u") then
        return NO_RUNTIME
    end
    return did_you_mean(suggest.nearest(name, known))
end

local function for_member(name, source)
    local path, separator = source:match("([%a_][%w_.]*)%s*([.:])%s*" .. name .. "%f[^%w_]")
    local owner = path and globals.resolve(path)
    if owner == nil then
        local is_method = source:find(":%s*" .. name)
        return is_method and did_you_mean(suggest.nearest(name, names.all_methods()))
    end
    if owner == gpu and rawget(native.array_methods, name) then
        local array, after = source:match("%." .. name .. "%s*%(%s*([%a_][%w_]*)%s*([,)])")
        local text = "%s is a method of arrays; write %s:%s(%s)"
        return text:format(name, array or "a", name, after == "," and "..." or "")
    end
    local guess = suggest.nearest(name, names.members(owner, separator))
    return did_you_mean(guess and path .. separator .. guess)
end

---For a name or a path, such as gpu.zeors, whose value is nil.
---@param path string
---@return string?
function hints.for_path(path)
    local member = path:match("%.([%w_]+)$")
    if member then
        return for_member(member, path)
    end
    return for_global(path, true)
end

---@param problem string a syntax error
---@param text string the entry
---@return string? hint
function hints.for_syntax(problem, text)
    for _, habit in ipairs(C_HABITS) do
        if text:find(habit[1]) and problem:find(habit[2], 1, true) then
            return habit[3]
        end
    end
end

---@param message string an error's
---@param source string the code that raised it
---@param at_prompt boolean whether the user can type commands
---@return string? hint
function hints.for_error(message, source, at_prompt)
    local role, name = message:match("a nil value %((%a+) '([%a_][%w_]*)'%)")
    if role == "global" and source:find("^%s*#%s+" .. name) then -- Lua takes it for a length
        return NO_HASH
    elseif role == "global" then
        return for_global(name, at_prompt)
    elseif role ~= "method" and role ~= "field" then
        return nil
    elseif source:find("<<<") and name == "launch" then
        return "only a kernel can be launched"
    elseif source:find("<<<") and name == "instance" then
        return "only a template takes < >"
    end
    return for_member(name, source) or nil
end

return hints
