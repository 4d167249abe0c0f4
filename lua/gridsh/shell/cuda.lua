-- CUDA typed at the prompt: it is compiled, and its kernels and numbers become globals.
local build = require "gridsh.build"
local c_types = require "gridsh.cxx.types"
local colour = require "gridsh.colour"
local compile = require "gridsh.compile"
local constants = require "gridsh.cxx.constants"
local errors = require "gridsh.errors"
local failure = require "gridsh.shell.failure"
local format = require "gridsh.format"
local globals = require "gridsh.shell.globals"
local library = require "gridsh.shell.cuda.library"
local lists = require "gridsh.lists"
local outline = require "gridsh.cxx.outline"
local set_of = require "gridsh.set_of"
local template = require "gridsh.shell.cuda.template"
local variable = require "gridsh.variable"

local cuda = {}

local current = library.empty()
local current_macros = {}

---What each kernel was made from, to tell when it is out of date. `value` is nil while the kernel
---waits for a function that has only been declared.
---@type table<string, {selection: gridsh.Selection, value: any, global: string?}>
local made = {}

---The globals that macros and constants have set.
---@type table<string, number>
local exported = {}

---Each kernel is compiled apart, and they all share the variables.
---@type gridsh.State
local state = {}

local DIRECTIVES = set_of "define undef include pragma if ifdef ifndef"
local OPENERS = set_of [[
    extern template struct class union enum typedef using namespace static inline constexpr const
    static_assert]]
local SPACES = set_of [[
    __global__ __device__ __constant__ __host__ __managed__ __shared__ __forceinline__ __noinline__
    __inline__ __launch_bounds__]]

local function is_type(word)
    for definition in current:definitions() do
        if definition.kind == "type" and library.declares(definition, word) then
            return true
        end
    end
    return c_types.is_type_word(word)
end

---`int n = 4;` and `const dim3 b(8, 8);` are host code, which is turned into Lua.
local function is_host_variable(line)
    local type_name = line:match("^%s*([%w_ ]-)%s+[%a_][%w_]*%s*=")
    local is_number = type_name and not type_name:find("const") and c_types.parse(type_name)
    return is_number or line:find("^%s*const%s+dim3%s")
end

---@param line string
---@return boolean
function cuda.opens(line)
    local directive = line:match("^%s*#%s*(%l+)%f[%W]%s*[^%s.[:]")
    local word, rest = line:match("^%s*([%a_][%w_]*)%s*(.*)")
    if not word then
        return line:find("^%s*/[/*]") ~= nil or DIRECTIVES[directive] ~= nil
    elseif rest:find("^[=,.:]") or is_host_variable(line) then
        return false
    end
    local macro, next_word = current_macros[word], rest:match("^[%a_][%w_]*")
    if SPACES[word] or (macro and macro.is_declaration) then
        return true
    elseif next_word and not globals.is_keyword[next_word] then
        return OPENERS[word] or macro ~= nil or is_type(word)
    elseif globals.get(word) ~= nil then
        return false
    end
    return OPENERS[word] or (rest:find("^[*&<]") ~= nil and is_type(word))
end

---@param text string
---@return integer? open_braces nil if the source is complete
function cuda.lacks(text)
    local passages, open_braces = outline.read(text, current_macros)
    return not passages and open_braces or nil
end

---Typed source has its warnings sifted by whatever compiles it.
function build.on_warnings(warnings, recipe)
    if not recipe.source_lines then
        failure.warn(library.empty():fresh_warnings(warnings))
    end
end

local function recipe_of(selection, origin)
    local recipe = compile.recipe("the prompt", library.source_of(selection, origin), origin.name)
    recipe.source_lines, recipe.state = origin.lines, state
    return recipe
end

local function is_kernel_named(name)
    return function(definition)
        return definition.kind == "kernel" and definition.names[1] == name
    end
end

---The first function that the selection declares and never defines.
local function missing_function(from, selection)
    local bodies = {}
    for definition in pairs(selection.chosen) do
        if definition.kind == "function" and definition.names[1] then
            bodies[definition.names[1]] = true
        end
    end
    for definition in from:definitions(selection.passages) do
        local name = definition.names[1]
        local is_bare = definition.kind == "prototype"
            and definition.params
            and name
            and not bodies[name]
        if is_bare and selection.chosen[definition] and not definition.uses.extern then
            return name
        end
    end
end

local function new_template(definition, origin)
    return template.new(definition, function(name)
        local recipe = recipe_of(current:select(is_kernel_named(definition.names[1]), name), origin)
        recipe.name = name
        local instance = build.kernel(recipe)
        failure.warn(current:fresh_warnings(instance.warnings))
        return instance
    end)
end

local function is_compile_error(value)
    return errors.is_error(value) and value.kind == "compile"
end

---A macro from an entry long out of sight gives baffling errors where its name is used again.
local function add_macro_hint(err, origin)
    local line = is_compile_error(err) and origin.lines[err.line] or ""
    for type_name, name in line:gmatch("%f[%w_]([%l%d_]+)[%s*&]+([%a_][%w_]*)%s*%f[,)=;[]") do
        if current_macros[name] and c_types.is_type_word(type_name) then
            err.message = ("%s\nnote: %s is a macro; `#undef %s` frees the name"):format(
                err.message,
                name,
                name
            )
            break
        end
    end
    return err
end

---Compiles a selection, and changes nothing.
---@return {name: string, value: any, awaits: string?}[] kernels
---@return string? warnings
---@return gridsh.Variable[]
local function compile_selection(from, selection, origin)
    local recipe, awaited = recipe_of(selection, origin), missing_function(from, selection)
    local succeeded, kernels, warnings, unit =
        pcall(awaited and compile.verify or build.all_kernels, recipe)
    if not succeeded then
        error(add_macro_hint(kernels, origin), 0)
    end
    local results = {}
    for definition in from:definitions(selection.passages) do
        local name = definition.kind == "kernel"
            and selection.chosen[definition]
            and definition.names[1]
        if name and definition.template then
            table.insert(results, { name = name, value = new_template(definition, origin) })
        elseif name and awaited then
            table.insert(results, { name = name, awaits = awaited })
        end
    end
    for _, value in ipairs(kernels or {}) do
        if not value.name:find("<") then
            table.insert(results, { name = value.base_name, value = value })
        end
    end
    return results, from:fresh_warnings(warnings), unit and variable.all(state, unit) or {}
end

---Makes a kernel a global, and says so.
---@param name string
---@param value gridsh.Kernel|gridsh.Template
---@param remark string?
---@return string global
function cuda.announce(name, value, remark)
    local global = globals.offer(name, value)
    if global ~= name then
        remark = ("call it as %s, since Lua has its own %s"):format(global, name)
    end
    print(tostring(value) .. (remark and colour.paint("note", "  -- " .. remark) or ""))
    return global
end

local function adopt(result, remark)
    local record =
        { selection = current:select(is_kernel_named(result.name)), value = result.value }
    if result.awaits then
        print(("kernel %s waits for the body of %s"):format(result.name, result.awaits))
    else
        record.global = cuda.announce(result.name, result.value, remark)
    end
    made[result.name] = record
end

local function is_in_use(record)
    return not record.global or globals.get(record.global) == record.value
end

local function is_out_of_date(record, passages)
    for definition in pairs(record.selection.chosen) do
        if current.replaced[definition] then
            return true
        end
    end
    for definition in current:definitions(passages) do
        local is_tested = definition.kind == "macro" and record.selection.tests[definition.names[1]]
        if is_tested or (definition.kind == "function" and not record.value) then
            return true
        end
    end
    return false
end

local function recompile(name, origin)
    local selection = current:select(is_kernel_named(name))
    local succeeded, results = pcall(compile_selection, current, selection, origin)
    if succeeded then
        for _, result in ipairs(results) do
            if result.name == name then
                adopt(result, made[name].value and "recompiled")
            end
        end
    elseif is_compile_error(results) then
        made[name].selection = selection
        failure.warn(
            ("warning: %s no longer compiles, and stays as it was:\n%s"):format(name, results)
        )
    else
        error(results, 0)
    end
end

---Kernels follow the helpers and macros that they use.
local function recompile_users(passages, is_fresh)
    for definition, passage in current:definitions() do
        local name = definition.names[1]
        local record = made[name]
        local is_candidate = definition.kind == "kernel" and record and not is_fresh[name]
        if is_candidate and is_in_use(record) and is_out_of_date(record, passages) then
            is_fresh[name] = true
            recompile(name, passage.origin)
        end
    end
end

local function export_numbers(passages)
    local definitions, is_new = {}, {}
    local numeric = current:select(function(definition)
        return definition.value ~= nil or definition.kind == "undef"
    end)
    for definition in current:definitions(numeric.passages) do
        table.insert(definitions, definition)
    end
    for definition in current:definitions(passages) do
        is_new[definition.names[1] or ""] = true
    end

    local values = constants.values(definitions)
    for name, value in pairs(exported) do
        if values[name] == nil and globals.get(name) == value then
            rawset(_G, name, nil)
        end
    end
    for name, value in pairs(values) do
        if (is_new[name] or value ~= exported[name]) and not globals.is_reserved(name) then
            rawset(_G, name, value)
        end
    end
    exported = values
end

local function export_variables(variables, passages)
    for definition in current:definitions(passages) do
        for _, each in ipairs(definition.kind == "variable" and variables or {}) do
            local name = each.name:match("[^:]*$")
            if library.declares(definition, name) and not exported[name] then
                globals.offer(name, each)
            end
        end
    end
end

local function mention_host_code(passages)
    local names = {}
    for _, passage in ipairs(passages) do
        for _, definition in ipairs(passage.definitions) do
            if definition.kind == "host" then
                lists.append(names, definition.names)
            end
        end
    end
    if #names > 0 then
        failure.warn(
            ("warning: left out %s: without __global__ or __device__ it is host code, and Lua is the host here"):format(
                format.list(names)
            )
        )
    end
end

local function needs_compiler(grown, passages)
    for definition in grown:definitions(passages) do
        if definition.kind ~= "macro" and definition.kind ~= "undef" then
            return true
        end
    end
    return false
end

---@return table<string, boolean> names
---@return boolean may_hide_kernels whether a header or a macro may bring others
local function kernels_among(grown, passages)
    local names, may_hide_kernels = {}, false
    for definition in grown:definitions(passages) do
        if definition.kind == "kernel" and definition.names[1] then
            names[definition.names[1]] = true
        elseif definition.kind == "kernel" or definition.kind == "setting" then
            may_hide_kernels = true
        end
    end
    return names, may_hide_kernels
end

---Compiles source, and adopts what it defines. After an error all is as it was.
---@param text string
---@param origin gridsh.Origin
---@param first_line integer
function cuda.define(text, origin, first_line)
    local passages, open_braces = outline.read(text, current_macros)
    if not passages then
        local braces = open_braces > 0 and format.counted(open_braces or 0, "closing brace")
        errors.raise(
            "compile",
            "the CUDA source is unfinished: it lacks %s",
            braces or "a ;, an #endif or the like"
        )
        return
    end
    mention_host_code(passages)
    local grown = current:with(passages, text, origin, first_line)
    local is_fresh, may_hide_kernels = kernels_among(grown, passages)

    local results, warnings, variables = {}, nil, {}
    if needs_compiler(grown, passages) then
        local selection = grown:select(function(definition, passage)
            local is_namesake = definition.kind == "kernel" and is_fresh[definition.names[1]]
            return is_namesake or passage.serial > current.entered
        end)
        results, warnings, variables = compile_selection(grown, selection, origin)
    end
    current, current_macros = grown, grown:macros()
    export_numbers(passages)
    failure.warn(warnings)
    export_variables(variables, passages)
    for _, result in ipairs(results) do
        if is_fresh[result.name] or may_hide_kernels then
            adopt(result)
        end
    end
    recompile_users(passages, is_fresh)
end

---@param name string a kernel, helper, type or macro
---@return string? source as it was typed
function cuda.source_of(name)
    local pieces, is_taken = {}, {}
    for definition, passage in current:definitions() do
        local is_own = library.declares(definition, name) and definition.kind ~= "undef"
        if is_own and not is_taken[passage] then
            is_taken[passage] = true
            table.insert(
                pieces,
                library.text_of(passage, function(other)
                    return not current.replaced[other]
                end)
            )
        end
    end
    return #pieces > 0 and table.concat(pieces, "\n") .. "\n" or nil
end

---@return string[] the names of all that has been typed
function cuda.names()
    local names = {}
    for definition in current:definitions() do
        lists.append(names, definition.names)
    end
    return names
end

return cuda
