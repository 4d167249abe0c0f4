-- A name at the prompt that stands for several kernels: a template, which is compiled for each set
-- of arguments it is used with, or overloads.
local binding = require "gridsh.launch.arguments"
local c_types = require "gridsh.cxx.types"
local errors = require "gridsh.errors"
local kernel = require "gridsh.kernel"
local native = require "gridsh.native"

local template = {}

---@class gridsh.Template
---@field name string
---@field signature string?
---@field head string[] the template's parameters, such as "typename T"
---@field params string[] the kernel's
---@field build (fun(name: string): gridsh.Kernel)?
---@field instances table<string, gridsh.Kernel>
---@field known gridsh.Kernel[] the overloads, or the instances that a program has made
local Template = {}

---The items of a list, without the commas between them.
local function items_of(list)
    local items, words, depth = {}, {}, 0
    for i, token in ipairs(list) do
        local text = token.text
        depth = depth + (text:find("^[<(]$") and 1 or text:find("^[>)]$") and -1 or 0)
        if text ~= "," or depth > 0 then
            table.insert(words, text)
        end
        if (text == "," and depth == 0) or i == #list then
            table.insert(items, (table.concat(words, " "):gsub("%* ", "*"):gsub(" ?:: ", "::")))
            words = {}
        end
    end
    return items
end

---@param ... string|number|boolean the template's arguments
---@return gridsh.Kernel
function Template:instance(...)
    if not self.build then
        errors.refuse("%s is not a template", self.name)
    end
    local arguments = table.pack(...)
    for i = 1, arguments.n do
        local argument = arguments[i]
        if type(argument) == "number" then
            argument = math.tointeger(argument) or argument
        end
        arguments[i] = c_types.of_dtype[argument] or tostring(argument)
    end
    local name = ("%s<%s>"):format(self.name, table.concat(arguments, ", "))
    self.instances[name] = self.instances[name] or self.build(name)
    return self.instances[name]
end

---The element type of the first array passed for a pointer to the type parameter.
local function deduce_type(self, type_name, arguments)
    for i, param in ipairs(self.params) do
        local a = param:find("%f[%w_]" .. type_name .. " [%a ]*%*") and native.pointee(arguments[i])
        if a then
            return a.dtype
        end
    end
end

local function known_that_fit(self, arguments)
    local fitting = {}
    for _, candidate in ipairs(self.known) do
        if pcall(binding.bind, candidate, table.unpack(arguments)) then
            table.insert(fitting, candidate)
        end
    end
    return fitting
end

local function deduce(self, arguments)
    local fitting = known_that_fit(self, arguments)
    if #fitting == 1 then
        return fitting[1]
    elseif not self.build then
        errors.refuse(
            "these arguments fit %s of the kernels named %s; gpu.module gives each by itself\n%s",
            #fitting == 0 and "none" or "several",
            self.name,
            self
        )
    end
    local deduced = {}
    for _, param in ipairs(self.head) do
        local type_name = param:match("^typename ([%w_]+)") or param:match("^class ([%w_]+)")
        local found = type_name and deduce_type(self, type_name, arguments)
        if not found and param:find("=") then
            break
        elseif not found and #self.known == 1 then
            return self.known[1]
        elseif not found then
            errors.refuse(
                "%s is a template, and its arguments do not tell `%s`. Give them, as in %s<...><<<grid, block>>>(...)",
                self.name,
                param,
                self.name
            )
        end
        table.insert(deduced, found)
    end
    return self:instance(table.unpack(deduced))
end

template.deduce = deduce

---Each method of a kernel that takes a launch works on the instance that the arguments call for.
function Template.__index(_, key)
    if key == "instance" then
        return Template.instance
    elseif type(kernel.methods[key]) == "function" then
        return function(self, config, ...)
            return kernel.methods[key](deduce(self, { ... }), config, ...)
        end
    end
end

function Template:__call(...)
    return deduce(self, { ... })(...)
end

function Template:__tostring()
    local lines = { self.signature and "kernel " .. self.signature }
    for _, each in ipairs(self.known) do
        table.insert(lines, self.signature and "  with " .. each.name or tostring(each))
    end
    return table.concat(lines, "\n")
end

---@param definition gridsh.Definition
---@param build fun(name: string): gridsh.Kernel
---@param known gridsh.Kernel[]?
---@return gridsh.Template
function template.new(definition, build, known)
    local name = definition.scope .. definition.names[1]
    local head, params = items_of(definition.template.head), items_of(definition.template.params)
    local signature = ("%s<%s>(%s)"):format(
        name,
        table.concat(head, ", "),
        table.concat(params, ", ")
    )
    local fields = {
        name = name,
        signature = signature,
        head = head,
        params = params,
        build = build,
        instances = {},
        known = known or {},
    }
    return setmetatable(fields, Template)
end

---The arguments of a launch choose among them.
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
