-- The commands that make, list and free variables.
local c_types = require "gridsh.cxx.types"
local dtype = require "gridsh.dtype"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local globals = require "gridsh.shell.globals"
local gpu = require "gpu"
local names = require "gridsh.shell.names"
local native = require "gridsh.native"
local runtime = require "gridsh.shell.syntax.runtime"
local set_of = require "gridsh.set_of"
local shape = require "gridsh.shape"
local source_file = require "gridsh.source_file"
local suggest = require "gridsh.suggest"
local variable = require "gridsh.variable"

local variables = {}

local SOURCE_EXTENSIONS = set_of "cu cuh ptx h hpp c cc cpp"
local FILLS = { "empty", "zeros", "ones", "rand", "randn", "arange" }

---@return string[] what may follow the shape in `alloc`
function variables.alloc_words()
    local words = { "pitched", table.unpack(FILLS) }
    for name in pairs(dtype.size) do
        table.insert(words, name)
    end
    return words
end

local function announce_array(name, a)
    print(("%s: %s, %s"):format(name, shape.describe(a), format.bytes(a.bytes)))
end

local function read_alloc_word(word)
    local element, components = c_types.parse(word)
    if dtype.size[word] or components == 1 then
        return "type", element or word
    elseif word == "pitched" then
        return "pitch", true
    end
    for _, fill in ipairs(FILLS) do
        if word == fill then
            return "filling", word
        end
    end
    return tonumber(word) and "filling", tonumber(word)
end

---@param arguments gridsh.Arguments
function variables.alloc(arguments)
    arguments:expect_count(2, 5)
    local name, extents = arguments:variable_name(1), shape.check(arguments:sizes(2), "alloc")
    local given = {}
    for _, word in ipairs { table.unpack(arguments, 3) } do
        local role, value = read_alloc_word(word)
        if not role then
            local guess = suggest.aside(word, variables.alloc_words())
            arguments:refuse(("'%s' is no type or filling%s"):format(word, guess))
        elseif given[role] then
            arguments:refuse(("'%s' is a second %s"):format(word, role))
        end
        given[role or ""] = value
    end
    local options = arguments:evaluate_options()
    options.pitched = options.pitched or given.pitch
    local a = type(given.filling) == "number"
            and gpu.full(extents, given.filling, given.type, options)
        or gpu[given.filling or "empty"](extents, given.type, options)
    announce_array(globals.offer(name, a), a)
end

---@param arguments gridsh.Arguments
function variables.free(arguments)
    arguments:expect_count(1, math.huge)
    local arrays = {}
    for i, word in ipairs(arguments) do
        local value = arguments:evaluate(word)
        arrays[i] = native.is_array(value) and value or expect.array(value, "free: " .. word)
    end
    for _, a in ipairs(arrays) do
        a:free()
    end
end

local function is_live_array(value)
    return (select(2, native.is_array(value)))
end

---@return string[]
function variables.array_names()
    return names.of_globals(is_live_array)
end

---@return string[]
function variables.kernel_names()
    return names.of_globals(runtime.is_launchable)
end

---@param arguments gridsh.Arguments
function variables.list(arguments)
    arguments:expect_count(0)
    local rows, name_width, shape_width = {}, 0, 0
    for _, name in ipairs(variables.array_names()) do
        local a = globals.get(name)
        table.insert(rows, { name = name, what = shape.describe(a), size = format.bytes(a.bytes) })
        shape_width = math.max(shape_width, #shape.describe(a))
    end
    for _, name in ipairs(variables.kernel_names()) do
        table.insert(rows, { name = name, what = tostring(globals.get(name)) })
    end
    for _, name in ipairs(names.of_globals(variable.is_variable)) do
        table.insert(rows, { name = name, what = variable.declaration(globals.get(name)) })
    end
    for _, row in ipairs(rows) do
        name_width = math.max(name_width, #row.name)
    end
    for _, row in ipairs(rows) do
        local size = row.size and (" "):rep(shape_width - #row.what + 2) .. row.size or ""
        if row.name ~= "_" then
            local what = row.what:gsub("\n", "\n" .. (" "):rep(name_width + 2))
            print(row.name .. (" "):rep(name_width - #row.name + 2) .. what .. size)
        end
    end
    collectgarbage() -- or arrays that nothing names would be counted
    print(gpu.memory())
end

local function name_for(path)
    local stem = path:match("[^/]*$"):gsub("%.[^.]*$", ""):gsub("[^%w_]+", "_")
    return stem:find("^%a") and stem or "array_" .. stem
end

---@param arguments gridsh.Arguments
function variables.load(arguments)
    local path = arguments[1] and source_file.expand(arguments:path(1)) or ""
    local extension = path:lower():match("%.(%w+)$")
    local is_source = SOURCE_EXTENSIONS[extension]
    local is_script = extension == "lua" or extension == "gsh"
    arguments:expect_count(1, (is_source or is_script) and 1 or 2)
    local options = arguments:evaluate_options()
    if is_source then
        require("gridsh.shell.commands.load_program")(path, options)
    elseif is_script then
        expect.options(options, {}, "load")
        if extension == "gsh" then
            require("gridsh.shell.replay").file(path)
            return
        end
        local chunk, problem = loadfile(path, "t", globals.scope)
        if not chunk then
            errors.raise("file", "%s", problem)
        end
        assert(chunk)()
    else
        local name = arguments[2] and arguments:variable_name(2) or name_for(path)
        local a = gpu.load(path, options)
        announce_array(globals.offer(name, a), a)
    end
end

return variables
