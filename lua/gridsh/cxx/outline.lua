-- CUDA source divided into sections, which can be put together again in another order.
local declaration = require "gridsh.cxx.declaration"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local outline = {}

---One definition with the comments before it, or a whole #if or namespace with several.
---@class gridsh.SourceSection
---@field from integer
---@field to integer
---@field definitions gridsh.Definition[]

local HOST_HEADERS = set_of [[
    algorithm array chrono ctime fstream functional iomanip iostream map memory numeric omp.h
    random sstream stdexcept string sys/time.h thread time.h unistd.h vector]]

---@param words gridsh.CudaToken[] of a #define
local function describe_macro(words)
    local name, after = words[2], words[3]
    local has_params = after and after.text == "(" and after.from == name.to + 1
    local body = lists.slice(words, 3, #words)
    local macro = { kind = "macro", names = { name.text }, body = body }
    macro.value = not has_params and body or nil
    for _, word in ipairs(body) do
        local has_space = word.text == "__global__" or word.text == "__device__"
        macro.is_declaration = macro.is_declaration or (has_space and words[#words].text == "}")
    end
    return macro
end

local function describe_directive(token)
    local words, word = tokens.of_directive(token), token.word
    local has_name = words[2] and words[2].kind == "name"
    if token.nesting then
        return { kind = "frame", names = {} }
    elseif word == "define" and has_name then
        return describe_macro(words)
    elseif word == "undef" and has_name then
        return { kind = "undef", names = { token.subject } }
    elseif HOST_HEADERS[(token.header or ""):match("^<(.*)>")] or token.subject == "once" then
        return { kind = "host", names = {}, header = token.header }
    elseif word == "include" or word == "pragma" then
        return { kind = "setting", names = {}, key = token.text, header = token.header }
    end
    return { kind = "check", names = {} }
end

---The opening of `namespace name {` or `extern "C" {`, up to the index of its brace.
local function read_opening(list, from)
    local first, second = list[from].text, list[from + 1] or {}
    if first == "extern" and second.kind == "string" and (list[from + 2] or {}).text == "{" then
        return { kind = "frame", names = {}, nesting = 1 }, from + 2
    elseif first ~= "namespace" then
        return nil
    end
    local names, at = {}, from + 1
    while list[at] and (list[at].kind == "name" or list[at].text == "::") do
        if list[at].kind == "name" then
            table.insert(names, list[at].text)
        end
        at = at + 1
    end
    if list[at] and list[at].text == "{" then
        return { kind = "frame", names = names, nesting = 1 }, at
    end
end

local function note_names(definition)
    definition.uses, definition.tests = {}, {}
    for _, token in ipairs(definition.tokens) do
        if token.kind == "name" then
            definition.uses[token.text] = true
        elseif token.kind == "directive" then
            for _, word in ipairs(tokens.of_directive(token)) do
                if word.kind == "name" then
                    definition.uses[word.text] = true
                    definition.tests[word.text] = definition.tests[word.text]
                        or token.nesting ~= nil
                end
            end
        end
    end
end

---An #if may open before a function's heading and close inside it.
local function nesting_of(definition)
    local nesting = definition.nesting or 0
    for _, token in ipairs(definition.tokens) do
        nesting = nesting + (token.nesting or 0)
    end
    return nesting
end

---@param scopes string[] the namespaces that are open; this keeps it up to date
local function read_definition(list, at, macros, scopes)
    local token = list[at]
    local definition, last = read_opening(list, at)
    if definition then
        table.insert(
            scopes,
            #definition.names > 0 and table.concat(definition.names, "::") .. "::" or ""
        )
    elseif token.kind == "directive" then
        definition, last = describe_directive(token), at
    elseif token.text == "}" and #scopes > 0 then
        table.remove(scopes)
        definition, last = { kind = "frame", names = {}, nesting = -1 }, at
    else
        return declaration.read(list, at, macros)
    end
    definition.tokens = lists.slice(list, at, last)
    return definition, last
end

---@param text string
---@param earlier_macros table<string, gridsh.Definition>
---@return gridsh.SourceSection[]? sections nil if the text is unfinished
---@return integer? open_braces how many have to be closed, at least, to finish it
function outline.read(text, earlier_macros)
    local list, is_whole, open_braces = tokens.of_source(text)
    local macros = setmetatable({}, { __index = earlier_macros })
    local sections, scopes, depth, at, covered = {}, {}, 0, 1, 0
    while list[at] do
        local definition, last = read_definition(list, at, macros, scopes)
        if not definition then
            return nil, is_whole and math.max(open_braces - #scopes, 0) or 0
        end
        note_names(definition)
        definition.first_line = list[at].line
        definition.last_line = list[last].line + select(2, list[last].text:gsub("\n", ""))
        definition.scope = definition.kind == "macro" and "" or table.concat(scopes)
        if definition.kind == "macro" then
            macros[definition.names[1]] = definition
        end
        if depth == 0 then
            table.insert(sections, { from = text:find("%S", covered + 1), definitions = {} })
        end
        covered = list[last].to
        sections[#sections].to = covered
        table.insert(sections[#sections].definitions, definition)
        depth = math.max(depth + nesting_of(definition), 0)
        at = last + 1
    end
    if depth > 0 or not is_whole then
        return nil, 0
    end
    return sections
end

return outline
