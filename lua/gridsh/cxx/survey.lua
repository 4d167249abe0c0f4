-- What a program's text shows without a compiler: its declarations, and the launches in it.
local lists = require "gridsh.lists"
local outline = require "gridsh.cxx.outline"
local source_file = require "gridsh.source_file"
local tokens = require "gridsh.cxx.tokens"

local survey = {}

---@param text string
---@return fun(offset: integer): integer line_at
function survey.line_finder(text)
    local starts = { 1 }
    for start in text:gmatch("\n()") do
        table.insert(starts, start)
    end
    return function(offset)
        local low, high = 1, #starts
        while low < high do
            local middle = (low + high + 1) // 2
            if starts[middle] <= offset then
                low = middle
            else
                high = middle - 1
            end
        end
        return low
    end
end

local BRACES = { ["{"] = 1, ["}"] = -1 }

---Blanks what is under `#if 0`, and the #else of an #if that opens or closes a brace of its own.
local function with_one_branch(text, list)
    local pieces, copied, open = {}, 0, { { braces = 0 } }
    for _, token in ipairs(list) do
        local word, branch = token.kind == "directive" and token.text:match("%a+"), open[#open]
        if word and word:find("^if") then
            local is_off = token.text:find("^%s*if%s+0%s*%f[/%z]") ~= nil
            table.insert(open, { braces = 0, is_blank = branch.is_blank or is_off })
        elseif (word == "else" or word == "elif") and open[2] then
            branch.is_blank = open[#open - 1].is_blank or branch.braces ~= 0
        elseif word == "endif" and open[2] then
            table.remove(open)
            open[#open].braces = open[#open].braces + branch.braces
        elseif not word and branch.is_blank then
            table.insert(pieces, text:sub(copied + 1, token.from - 1))
            table.insert(pieces, (token.text:gsub("[^\n]", " ")))
            copied = token.to
        else
            branch.braces = branch.braces + (BRACES[token.text] or 0)
        end
    end
    return table.concat(pieces) .. text:sub(copied + 1)
end

---For text whose braces pair up only once the preprocessor has chosen among its branches.
local function read_one_branch(text, macros)
    local list, at = tokens.of_source(text), 1
    local passages = outline.read(with_one_branch(text, list), macros)
    for _, passage in ipairs(passages or {}) do
        for _, definition in ipairs(passage.definitions) do
            local from, to = definition.tokens[1].from, definition.tokens[#definition.tokens].to
            definition.tokens = {}
            while list[at] and list[at].to <= to do
                definition.tokens[#definition.tokens + 1] = list[at].from >= from and list[at]
                    or nil
                at = at + 1
            end
        end
    end
    return passages
end

---@class gridsh.Declaration: gridsh.Definition
---@field first_line integer
---@field last_line integer

---@param text string
---@param macros table<string, gridsh.Definition>? those of earlier text; this adds its own
---@return gridsh.Declaration[]? declarations nil if its brackets do not pair up
function survey.declarations(text, macros)
    macros = macros or {}
    local passages = outline.read(text, macros) or read_one_branch(text, macros)
    local list, line_at = {}, survey.line_finder(text)
    for _, passage in ipairs(passages or {}) do
        for _, definition in ipairs(passage.definitions) do
            local declaration = definition --[[@as gridsh.Declaration]]
            declaration.first_line = line_at(definition.tokens[1].from)
            declaration.last_line = line_at(definition.tokens[#definition.tokens].to)
            if definition.kind == "macro" then
                macros[definition.names[1]] = definition
            end
            table.insert(list, declaration)
        end
    end
    return passages and list
end

---The declarations of a source, and of the headers beside it.
---@param recipe gridsh.Recipe
---@return gridsh.Declaration[]
function survey.all_declarations(recipe)
    local paths, all = {}, survey.declarations(recipe.source) or {}
    for path in pairs(recipe.stamps or {}) do
        paths[#paths + 1] = path ~= recipe.source_name and path or nil
    end
    table.sort(paths)
    for _, path in ipairs(paths) do
        local list = survey.declarations(table.concat(source_file.lines_of(path), "\n")) or {}
        lists.append(all, list)
    end
    return all
end

---@param declarations gridsh.Declaration[]
---@return gridsh.Declaration[] those of kernel templates
function survey.templates(declarations)
    local templates = {}
    for _, item in ipairs(declarations) do
        if item.kind == "kernel" and item.template then
            table.insert(templates, item)
        end
    end
    return templates
end

---Walks from a bracket to its partner, forwards or backwards.
local function partner(list, at, step, other)
    local own, depth = list[at].text, 0
    while list[at] and (own == "(" or list[at].text ~= ";") do
        depth = depth + (list[at].text == own and 1 or list[at].text == other and -1 or 0)
        if depth == 0 then
            return at
        end
        at = at + step
    end
end

---The first token of `ns::k<float>`, and the last of its name.
local function callee_before(list, at)
    local name = at
    if list[at].text == ">" then
        name = (partner(list, at, -1, "<") or 1) - 1
    end
    if not list[name] or list[name].kind ~= "name" or list[name].text == "operator" then
        return nil
    end
    local first = name
    while first > 2 and list[first - 1].text == "::" and list[first - 2].kind == "name" do
        first = first - 2
    end
    return first, name
end

local function end_of_launch(list, at)
    for i = at, #list - 2 do
        if list[i].text == ">" and list[i + 1].text == ">" and list[i + 2].text == "(" then
            return partner(list, i + 2, 1, ")")
        elseif list[i].text == ";" then
            return nil
        end
    end
end

---On one line, and without comments.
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
        local last = partner(list, at + 1, 1, ")")
        return last and {}, at, last
    end
end

---@class gridsh.Launch
---@field line integer
---@field text string
---@field kernel string? as it is written before <<<

local function add_launches(launches, list, line_of)
    for at, token in ipairs(list) do
        local launch, first, last = launch_at(list, at)
        if launch then
            launch.line, launch.text = line_of(list[first]), spelling(list, first, last)
            table.insert(launches, launch)
        elseif token.kind == "directive" then
            add_launches(launches, tokens.of_directive(token), function(word)
                return line_of { from = token.from + word.from }
            end)
        end
    end
end

---@param text string
---@return gridsh.Launch[]
function survey.launches(text)
    local launches, line_at = {}, survey.line_finder(text)
    add_launches(launches, (tokens.of_source(text)), function(token)
        return line_at(token.from)
    end)
    return launches
end

return survey
