-- A name at the prompt that stands for several kernels: a template, which is compiled for each set
-- of arguments it is used with, or overloads.
local arguments = require "gridsh.launch.arguments"
local build = require "gridsh.compile.build"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local extension = require "gridsh.compile.extension"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local tables = require "gridsh.util.tables"
local template_arguments = require "gridsh.compile.template_arguments"

local template = {}

---Its `test`, `tune` and `sass` are in api/kernel.lua.
---@class (partial) gridsh.Template
---@field given string[] its first arguments, as in k<16>
---@field name string
---@field signature string?
---@field definition gridsh.Definition?
---@field instantiate (fun(name: string): gridsh.Kernel)?
---@field is_extension (fun(): boolean)? whether its source is for PyTorch
---@field instances table<string, gridsh.Kernel>
---@field known gridsh.Kernel[] the overloads, or the instances that a program has made
local Template = {}

template.Template = Template

---The parameters as a programmer would space them.
local function spelling(parameters)
    local texts = {}
    for i, parameter in ipairs(parameters) do
        texts[i] = parameter.text:gsub("%* ", "*"):gsub(" ?:: ", "::")
        texts[i] = texts[i]:gsub(" < ", "<"):gsub(" ([,>])", "%1")
    end
    return table.concat(texts, ", ")
end

local function instantiate(self, texts)
    local name = ("%s<%s>"):format(self.name, table.concat(texts, ", "))
    self.instances[name] = self.instances[name] or self.instantiate(name)
    return self.instances[name]
end

local function is_optional(parameter)
    return parameter.has_default or parameter.text:find("%. ?%. ?%.") ~= nil
end

---@param ... string|number|boolean the template's arguments
---@return gridsh.Kernel|gridsh.Template instance a template still, if arguments are left to deduce
function Template:instance(...)
    if not self.instantiate then
        errors.refuse("%s is not a template", self.name)
    end
    local values, texts = table.pack(...), { table.unpack(self.given) }
    for i = 1, values.n do
        lists.append(texts, template_arguments.split(template_arguments.text(values[i])))
    end
    local parameters = self.definition.template_parameters or {}
    for position = #texts + 1, #parameters do
        if not is_optional(parameters[position]) then
            return setmetatable(tables.merged(self, { given = texts, known = {} }), Template)
        end
    end
    return instantiate(self, texts)
end

---The element type of the first array passed for a pointer to the type parameter.
local function deduce_type(self, type_name, values)
    for i, param in ipairs(self.definition.parameters) do
        local a = param.type:find(patterns.word(type_name) .. " [%a ]*%*")
            and native.pointee(values[i])
        if a then
            return a.dtype
        end
    end
end

---What the first array that is passed for a PyTorch accessor tells of one of the accessor's
---arguments: its element type, its rank, or the type of its indices. An alias may stand for it.
local function deduce_from_accessor(self, name, is_type, values)
    for i, param in ipairs(self.definition.parameters) do
        local a = values[i] ---@type gridsh.Array
        local may_be_accessor = native.is_array(a) and not param.type:find("%*")
        local given = may_be_accessor and param.type:match("[<(] (.*) [>)]")
        for position, text in ipairs(given and template_arguments.split(given) or {}) do
            if text:gsub("^const ", "") == name then
                if position == 1 and is_type then
                    return a.dtype
                elseif position <= 2 and not is_type then
                    return #a.shape
                elseif position == 4 and is_type then
                    return a.size < 1 << 31 and "int" or "int64_t"
                end
            end
        end
    end
end

local function argument_for(self, parameter, values, defines)
    local value = defines[parameter.name]
    local is_type = parameter.type == "typename" or parameter.type == "class"
    if value == nil and parameter.name then
        value = is_type and deduce_type(self, parameter.name, values)
            or deduce_from_accessor(self, parameter.name, is_type, values)
    end
    if extension.TYPES[value] and self.is_extension() then
        return extension.TYPES[value]
    end
    return value ~= nil and template_arguments.text(value) or nil
end

local function without_argument(self, parameter)
    if #self.known == 1 then
        return self.known[1]
    elseif self.given[1] then -- another template of the same name may have fewer parameters
        local failure, kernel =
            errors.attempt({ interrupted = true }, instantiate, self, self.given)
        if not failure then
            return kernel
        end
    end
    errors.refuse(
        "%s is a template, and its arguments do not tell `%s`. Give them, as in %s<...><<<grid, block>>>(...)",
        self.name,
        spelling { parameter },
        self.name
    )
end

---The kernel that a launch calls for. A template's parameter is given between < and >, or is in
---`defines`, or follows from an array's type.
---@param self gridsh.Template
---@param values any[] the launch's arguments
---@param defines any
---@return gridsh.Kernel
function template.deduce(self, values, defines)
    local fitting = lists.filter(self.known, function(candidate)
        return pcall(arguments.bind, candidate, table.unpack(values))
    end)
    if #fitting == 1 then
        return fitting[1]
    elseif not self.instantiate then
        errors.refuse(
            "these arguments fit %s of the kernels named %s; gpu.module gives each by itself\n%s",
            #fitting == 0 and "none" or "several",
            self.name,
            self
        )
    end
    defines = expect.type(defines or {}, "table", "defines")
    local texts = { table.unpack(self.given) }
    for position, parameter in ipairs(self.definition.template_parameters) do
        texts[position] = texts[position] or argument_for(self, parameter, values, defines)
        if not texts[position] and is_optional(parameter) then
            break
        elseif not texts[position] then
            return without_argument(self, parameter)
        end
    end
    return instantiate(self, texts)
end

---Each method of a kernel that takes a launch works on the instance that the arguments call for.
function Template.__index(_, key)
    if key == "instance" or key == "test" or key == "tune" or key == "sass" then
        return Template[key]
    elseif type(build.Kernel[key]) == "function" then
        return function(self, config, ...)
            local defines = type(config) == "table" and config.defines or nil
            return build.Kernel[key](template.deduce(self, { ... }, defines), config, ...)
        end
    end
end

function Template:__call(...)
    return template.deduce(self, { ... })(...)
end

function Template:__tostring()
    local lines = { self.signature and "kernel " .. self.signature }
    for _, each in ipairs(self.known) do
        table.insert(lines, self.signature and "  with " .. each.name or tostring(each))
    end
    return table.concat(lines, "\n")
end

---@param definition gridsh.Definition
---@param build_instance fun(name: string): gridsh.Kernel
---@param recipe_of fun(): gridsh.Recipe of its source
---@param known gridsh.Kernel[]?
---@return gridsh.Template
function template.new(definition, build_instance, recipe_of, known)
    local is_extension
    local name = definition.scope .. definition.names[1]
    local head, params = spelling(definition.template_parameters), spelling(definition.parameters)
    local fields = {
        name = name,
        signature = ("%s<%s>(%s)"):format(name, head, params),
        definition = definition,
        instantiate = build_instance,
        is_extension = function()
            if is_extension == nil then
                is_extension = extension.is_one(recipe_of())
            end
            return is_extension
        end,
        given = {},
        instances = {},
        known = known or {},
    }
    return setmetatable(fields, Template)
end

---The arguments of a launch choose among the kernels.
---@param name string
---@param kernels gridsh.Kernel[]
---@return gridsh.Template
function template.of_overloads(name, kernels)
    return setmetatable({ name = name, known = kernels }, Template)
end

---@param value any
---@return boolean
function template.is_template(value)
    return getmetatable(value) == Template
end

return template
