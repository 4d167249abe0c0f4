-- What a program's text shows without a compiler: its declarations, and the launches in it.
local lists = require "gridsh.util.lists"
local outline = require "gridsh.cxx.outline"
local preprocessor = require "gridsh.cxx.preprocessor"
local source_file = require "gridsh.cxx.source_file"
local tokens = require "gridsh.cxx.tokens"

local survey = {}

---A #line renumbers the lines after it, and may give them another file's name.
local function follow_line_directives(list)
    local file, shift = nil, 0
    for _, item in ipairs(list) do
        local next_line, first = item.last_line + 1, item.tokens[1]
        item.file, item.line_shift = file, shift
        item.first_line, item.last_line = item.first_line + shift, item.last_line + shift
        local number = first.word == "line" and math.tointeger(tonumber(first.subject))
        if number then
            local name = first.text:match('"(.*)"')
            file, shift = name and name:gsub("\\(.)", "%1") or file, number - next_line
        end
    end
    return list
end

---Their lines are numbered as in the compiler's messages.
---@param text string
---@param macros table<string, gridsh.Definition>? those of earlier text; this adds its own
---@return gridsh.Definition[]? declarations nil if its brackets do not pair up
function survey.declarations(text, macros)
    macros = macros or {}
    local sections = outline.read(text, macros)
    local list = {}
    for _, section in ipairs(sections or {}) do
        for _, definition in ipairs(section.definitions) do
            if definition.kind == "macro" then
                macros[definition.names[1]] = definition
            end
            table.insert(list, definition)
        end
    end
    return sections and follow_line_directives(list)
end

---@param item gridsh.Definition
---@param path string of the file that the item is in
---@param place {file: string, line: integer} from a message of the compiler
---@return boolean
function survey.is_at(item, path, place)
    return (item.file or path) == place.file
        and item.first_line <= place.line
        and place.line <= item.last_line
end

---The declarations of a source, and then those of the headers beside it.
---@param recipe gridsh.Recipe
---@return gridsh.Definition[]
---@return gridsh.Compiled
function survey.all_declarations(recipe)
    local own, in_headers = survey.declarations(recipe.source) or {}, {}
    for _, path in ipairs(lists.sorted_keys(recipe.stamps or {})) do
        local text = path ~= recipe.source_name and source_file.read_if_there(path)
        lists.append(in_headers, text and survey.declarations(text) or {})
    end
    local headers_first = lists.append(lists.slice(in_headers, 1, #in_headers), own)
    return lists.append(own, in_headers), preprocessor.run(headers_first, recipe.defines)
end

---The kernel templates. One in a branch of #if that seems not to be taken counts if it has no
---twin in another branch, since the condition may depend on macros that are not known here.
---@param definitions gridsh.Definition[]
---@param compiled gridsh.Compiled
---@return gridsh.Definition[]
function survey.templates(definitions, compiled)
    local templates, is_compiled = {}, {}
    for _, item in pairs(compiled) do
        is_compiled[item.kind == "kernel" and item.names[1] or ""] = true
    end
    for _, written in ipairs(definitions) do
        local item = compiled[written] or (not is_compiled[written.names[1]] and written)
        if item and item.kind == "kernel" and item.template_parameters and item.names[1] then
            table.insert(templates, item)
        end
    end
    return templates
end

---The index of the first token of `ns::k<float>`, given that of its last.
local function callee_before(list, at)
    local name = list[at].text == ">" and at + (list[at].span or 1) - 1 or at
    if not list[name] or list[name].kind ~= "name" or list[name].text == "operator" then
        return nil
    end
    local first = name
    while first > 2 and list[first - 1].text == "::" and list[first - 2].kind == "name" do
        first = first - 2
    end
    return first
end

local function end_of_launch(list, at)
    for i = at, #list - 2 do
        if list[i].text == ">" and list[i + 1].text == ">" and list[i + 2].text == "(" then
            return list[i + 2].span and tokens.last_of(list, i + 2)
        elseif list[i].text == ";" then
            return nil
        end
    end
end

---The tokens as they were typed, but on one line and without comments.
local function spelling(list, first, last)
    local text = list[first].text
    for i = first + 1, last do
        text = text .. (list[i].from > list[i - 1].to + 1 and " " or "") .. list[i].text
    end
    return text
end

local function launch_at(list, at)
    local next_text = (list[at + 1] or {}).text
    if at > 1 and list[at].text == "<<" and next_text == "<" then
        local first = callee_before(list, at - 1)
        local last = first and end_of_launch(list, at)
        return last and { kernel = spelling(list, first, at - 1) }, first, last
    elseif list[at].text:find("^cudaLaunch%a*Kernel%a*$") and next_text == "(" then
        return list[at + 1].span and {}, at, tokens.last_of(list, at + 1)
    end
end

---@class gridsh.Launch
---@field line integer
---@field text string
---@field kernel string? as it is written before <<<

local function add_launches(launches, list, lines_before)
    for at, token in ipairs(list) do
        local launch, first, last = launch_at(list, at)
        if launch then
            launch.line, launch.text = lines_before + list[first].line, spelling(list, first, last)
            table.insert(launches, launch)
        elseif token.kind == "directive" then
            add_launches(launches, tokens.of_directive(token), token.line - 1)
        end
    end
    return launches
end

---@param text string
---@return gridsh.Launch[]
function survey.launches(text)
    return add_launches({}, tokens.of_source(text), 0)
end

return survey
