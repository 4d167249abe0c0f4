-- What test files use. Each file runs in a process of its own; see run.lua.
local t = { tests = {} }

local program_index = 0
while arg[program_index - 1] do
    program_index = program_index - 1
end
t.program = arg[program_index]
t.build_folder = t.program:match("(.*)/") or "."

t.Skip = {}

function t.test(name, body)
    table.insert(t.tests, { name = name, body = body })
end

function t.skip(reason)
    error(setmetatable({ reason = reason }, t.Skip))
end

function t.on_emulator()
    return gpu.device().backend == "cpu"
end

local function show(value)
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
end

local function difference(actual, expected)
    if type(actual) ~= "table" or type(expected) ~= "table" then
        if actual == expected or (actual ~= actual and expected ~= expected) then
            return nil
        end
        return (": got %s, expected %s"):format(show(actual), show(expected))
    end
    for key, value in pairs(expected) do
        local found = difference(rawget(actual, key), value)
        if found then
            return ("[%s]%s"):format(show(key), found)
        end
    end
    for key, value in pairs(actual) do
        if rawget(expected, key) == nil then
            return ("[%s]: got %s, expected nothing"):format(show(key), show(value))
        end
    end
end

-- Tables are compared deeply, and NaN equals NaN.
function t.equal(actual, expected, label)
    local found = difference(actual, expected)
    if found then
        error((label or "value") .. found, 2)
    end
end

function t.near(actual, expected, tolerance, label)
    if not (math.abs(actual - expected) <= tolerance) then
        error(
            ("%s: got %s, expected %s within %s"):format(
                label or "value",
                actual,
                expected,
                tolerance
            ),
            2
        )
    end
end

local function require_parts(text, ...)
    for _, part in ipairs { ... } do
        if not tostring(text):find(part, 1, true) then
            error(("%s is not in: %s"):format(show(part), tostring(text)), 3)
        end
    end
end

function t.contains(text, ...)
    require_parts(text, ...)
end

function t.lacks(text, part)
    if tostring(text):find(part, 1, true) then
        error(("%s should not be in: %s"):format(show(part), tostring(text)), 2)
    end
end

-- Returns the error, whose message must hold each part.
function t.raises(body, ...)
    local succeeded, err = pcall(body)
    if succeeded then
        error("no error was raised", 2)
    end
    require_parts(err, ...)
    return err
end

-- Returns the warnings that `body` gives, unwrapped, and then its result.
function t.warnings(body)
    local errors = require "gridsh.util.errors"
    local warn, lines = errors.warn, {}
    function errors.warn(template, ...)
        table.insert(lines, template:format(...))
    end
    local succeeded, result = pcall(body)
    errors.warn = warn
    if not succeeded then
        error(result, 0)
    end
    return table.concat(lines, "\n"), result
end

function t.quote(word)
    return "'" .. word:gsub("'", [['\'']]) .. "'"
end

-- Returns both outputs together, and the exit status.
function t.shell(command)
    local pipe = assert(io.popen("{ " .. command .. "\n} 2>&1 </dev/null"))
    local output = pipe:read("a")
    local _, how, code = pipe:close()
    return output, how == "signal" and 128 + code or code
end

-- Runs another gridsh with these arguments.
function t.gridsh(...)
    local words = { t.quote(t.program) }
    for _, word in ipairs { ... } do
        table.insert(words, t.quote(word))
    end
    return t.shell(table.concat(words, " "))
end

-- A path in a folder that is removed after the file's tests.
function t.path(name)
    t.scratch = t.scratch or t.shell("mktemp -d"):match("[^\n]+")
    return t.scratch .. "/" .. name
end

function t.write_file(path, text)
    local file <close> = assert(io.open(path, "wb"))
    assert(file:write(text))
    return path
end

function t.read_file(path)
    local file <close> = assert(io.open(path, "rb"))
    return file:read("a")
end

function t.decode_json(text)
    return (assert(require("gridsh.native").decode_json(text), "not JSON: " .. text))
end

-- {f(0), f(1), ..., f(count - 1)}
function t.sequence(count, f)
    local values = {}
    for i = 1, count do
        values[i] = f(i - 1)
    end
    return values
end

function t.matrix(rows, columns, f)
    return t.sequence(rows, function(y)
        return t.sequence(columns, function(x)
            return f(y, x)
        end)
    end)
end

return t
