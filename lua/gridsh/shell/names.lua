-- The names that a value has, for completion and for "did you mean".
local build = require "gridsh.compile.build"
local globals = require "gridsh.shell.globals"
local kernel = require "gridsh.api.kernel"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local template = require "gridsh.launch.template"

local names = {}

local ARRAY_FIELDS = { "shape", "dtype", "size", "bytes", "height", "width", "channels", "pitch" }
local KERNEL_FIELDS = { "name", "signature", "params", "ptx", "warnings", "defines", "max_threads" }
local MAX_INHERITANCE = 8

local function add_keys(list, source, functions_only)
    for key, value in next, source do
        local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$") and not key:find("^__")
        if is_name and (type(value) == "function" or not functions_only) then
            table.insert(list, key)
        end
    end
    return list
end

---@param value any
---@param separator "."|":"
---@return string[] what may follow the separator
function names.members(value, separator)
    local wants_methods = separator == ":"
    if native.is_array(value) then
        return wants_methods and add_keys({}, native.array_methods, true)
            or { table.unpack(ARRAY_FIELDS) }
    elseif build.is_kernel(value) and not wants_methods then
        return { table.unpack(KERNEL_FIELDS) }
    elseif template.is_template(value) then
        return wants_methods and add_keys({ "instance" }, kernel.methods, true)
            or { "name", "signature" }
    end
    local list = {}
    for _ = 1, MAX_INHERITANCE do
        if type(value) == "table" then
            add_keys(list, value, wants_methods)
        end
        value = rawget(debug.getmetatable(value) or {}, "__index")
        if type(value) ~= "table" then
            break
        end
    end
    return list
end

---@return string[] the methods of arrays and of kernels
function names.all_methods()
    return add_keys(add_keys({}, native.array_methods, true), kernel.methods, true)
end

---@param is_wanted fun(value: any): any
---@return string[] the globals whose values pass the test
function names.of_globals(is_wanted)
    return lists.filter(globals.names(), function(name)
        return is_wanted(globals.get(name))
    end)
end

return names
