-- `load` of a .cu or .ptx file: its kernels, variables and numbers become globals.
local build = require "gridsh.compile.build"
local colour = require "gridsh.util.colour"
local constants = require "gridsh.cxx.constants"
local cuda = require "gridsh.shell.cuda"
local globals = require "gridsh.shell.globals"
local module = require "gridsh.api.module"
local survey = require "gridsh.cxx.survey"
local template = require "gridsh.launch.template"
local variable = require "gridsh.launch.variable"

---The kernels and templates that share each name, in the order of the source.
local function group_by_name(program)
    local groups, by_name = {}, {}
    local function group_of(name)
        if not by_name[name] then
            by_name[name] = { name = name, kernels = {} }
            table.insert(groups, by_name[name])
        end
        return by_name[name]
    end
    for _, kernel in ipairs(program.kernels) do
        table.insert(group_of(kernel.base_name).kernels, kernel)
    end
    for _, definition in ipairs(program.templates) do
        local group = group_of(definition.names[1])
        group.definition = group.definition or definition
    end
    return groups
end

local function announce_group(program, group)
    local first = group.kernels[1]
    if group.definition then
        cuda.announce(group.name, module.template(program, group.definition, group.kernels))
    elseif #group.kernels > 1 then
        cuda.announce(group.name, template.of_overloads(group.name, group.kernels))
    else
        cuda.announce(group.name, first)
    end
end

local function announce_variable(each, is_first)
    local global = globals.offer(each.name:match("[^:]*$"), each)
    local remark = ("  -- %s:set(...), %s:get()"):format(global, global)
    print(variable.declaration(each) .. (is_first and colour.paint("note", remark) or ""))
end

---The globals that an earlier `load` set, and that a later one may therefore replace.
local exported = {}

---The program's numbers become globals, so that a launch can be typed as the program has it.
---The user's own variables stay.
local function export_numbers(recipe)
    local values = constants.values(survey.declarations(recipe.source) or {}, recipe.defines)
    for name, value in pairs(values) do
        if globals.get(name) == exported[name] or globals.get(name) == nil then
            exported[name] = value
            globals.offer(name, exported[name])
        end
    end
end

---@param path string
---@param options gridsh.CompileOptions
return function(path, options)
    local program = module.read(build.file_recipe("load", path, options))
    export_numbers(program.recipe)
    for _, group in ipairs(group_by_name(program)) do
        announce_group(program, group)
    end
    for i, each in ipairs(program.variables) do
        announce_variable(each, i == 1)
    end
    local launches = module.list_launches(program)
    if launches then
        print(launches)
    end
end
