-- The commands that make, list and free variables.
local c_types = require "gridsh.cxx.c_types"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local failure = require "gridsh.shell.failure"
local format = require "gridsh.util.format"
local globals = require "gridsh.shell.globals"
local gpu = require "gpu"
local lists = require "gridsh.util.lists"
local load_script = require "gridsh.shell.load_script"
local names = require "gridsh.shell.names"
local native = require "gridsh.native"
local runtime = require "gridsh.shell.syntax.runtime"
local session = require "gridsh.shell.session"
local set_of = require "gridsh.util.set_of"
local shape = require "gridsh.util.shape"
local source_file = require "gridsh.cxx.source_file"
local suggest = require "gridsh.util.suggest"
local symbols = require "gridsh.compile.symbols"
local variable = require "gridsh.launch.variable"

local workspace = {}

local SOURCE_EXTENSIONS = set_of "cu cuh ptx h hpp c cc cpp cxx"
local FILLS = { "empty", "zeros", "ones", "rand", "randn", "arange" }

---@return string[] what may follow the shape in `alloc`
function workspace.alloc_words()
    return lists.append({ "pitched", table.unpack(FILLS) }, lists.sorted_keys(dtype.size))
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
    elseif lists.contains(FILLS, word) then
        return "filling", word
    end
    return tonumber(word) and "filling", tonumber(word)
end

---@param arguments gridsh.Arguments
function workspace.alloc(arguments)
    arguments:expect_count(2, 5)
    local name, extents = arguments:variable_name(1), shape.check(arguments:sizes(2), "alloc")
    local given = {}
    for _, word in ipairs { table.unpack(arguments, 3) } do
        local role, value = read_alloc_word(word)
        if not role then
            local guess = suggest.aside(word, workspace.alloc_words())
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
function workspace.free(arguments)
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
function workspace.array_names()
    return names.of_globals(is_live_array)
end

---@return string[]
function workspace.kernel_names()
    return names.of_globals(runtime.is_launchable)
end

---@param arguments gridsh.Arguments
function workspace.list(arguments)
    arguments:expect_count(0)
    local rows = {}
    for _, name in ipairs(workspace.array_names()) do
        local a = globals.get(name)
        table.insert(rows, { name = name, what = shape.describe(a), size = format.bytes(a.bytes) })
    end
    local shape_width = format.widest(lists.pluck(rows, "what"))
    for _, name in ipairs(workspace.kernel_names()) do
        table.insert(rows, { name = name, what = tostring(globals.get(name)) })
    end
    for _, name in ipairs(names.of_globals(symbols.is_variable)) do
        table.insert(rows, { name = name, what = variable.declaration(globals.get(name)) })
    end
    local name_width = format.widest(lists.pluck(rows, "name"))
    for _, row in ipairs(rows) do
        local size = row.size and (" "):rep(shape_width - #row.what + 2) .. row.size or ""
        if row.name ~= "_" then
            local what = row.what:gsub("\n", "\n" .. (" "):rep(name_width + 2))
            print(row.name .. (" "):rep(name_width - #row.name + 2) .. what .. size)
        end
    end
    collectgarbage() -- so that the total leaves out arrays that no variable holds
    print(gpu.memory())
end

---The file's name, without folder or extension, from which each array's name was made.
---@type table<gridsh.Array, string>
local stems = setmetatable({}, { __mode = "k" })

---Names in Lua are ASCII, so two files may lose all that tells them apart. The second gets a number.
local function name_for(stem)
    local plain = stem:gsub("[^%w_]+", "_")
    plain = plain:find("^%a") and plain or "array_" .. plain
    local name, number = plain, 1
    while (stems[globals.get(name)] or stem) ~= stem do
        number = number + 1
        name = ("%s_%d"):format(plain:gsub("_$", ""), number)
    end
    return name
end

local function load_array(arguments, path, options)
    local stem = not arguments[2] and path:match("[^/]*$"):gsub("%.[^.]*$", "") or nil
    local name = stem and name_for(stem) or arguments:variable_name(2)
    local a = gpu.load(path, options)
    stems[a] = stem
    announce_array(globals.offer(name, a), a)
    if stem and stem:find("[\x80-\xff]") then
        failure.note(("note: names are ASCII; `load %s NAME` picks another"):format(arguments[1]))
    end
end

---@param arguments gridsh.Arguments
function workspace.load(arguments)
    local path = arguments[1] and source_file.expand(arguments:path(1)) or ""
    local extension = source_file.extension(path)
    local is_source = SOURCE_EXTENSIONS[extension]
    local is_script = extension == "lua" or extension == "gsh"
    arguments:expect_count(1, (is_source or is_script) and 1 or 2)
    local options = arguments:evaluate_options()
    if is_source then
        require("gridsh.shell.commands.load_program")(path, options)
    elseif is_script then
        expect.options(options, {}, "load")
        if extension == "gsh" then
            session.replay_file(path)
            return
        end
        local chunk, problem = load_script.file(path, "t", globals.scope)
        if not chunk then
            errors.raise("file", "%s", problem)
        end
        assert(chunk)()
    else
        load_array(arguments, path, options)
    end
end

return workspace
