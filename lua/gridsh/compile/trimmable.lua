-- A program and the headers beside it, as one text from which parts can be struck out.
-- What is struck out turns to blanks, so every line keeps its file and its number.
local characters = require "gridsh.compile.characters"
local declaration = require "gridsh.cxx.declaration"
local source_file = require "gridsh.source_file"
local survey = require "gridsh.compile.survey"
local system = require "gridsh.system"

local draft = {}

---@class gridsh.DraftFile
---@field path string
---@field text string
---@field declarations gridsh.Declaration[]
---@field headers table<gridsh.Declaration, gridsh.DraftFile> by the #include that brings each
---@field struck table<gridsh.CudaToken, boolean>

---@class gridsh.Draft
---@field main gridsh.DraftFile
---@field files table<string, gridsh.DraftFile> by path
---@field in_order gridsh.DraftFile[]
---@field macros table<string, gridsh.Definition>
local Draft = {}
Draft.__index = Draft

---@param item gridsh.Definition
---@return string? header `"name"` or `<name>`, if it is an #include
function draft.included(item)
    local token = item.tokens[1]
    local text = token.kind == "directive" and token.text:gsub("/%*.-%*/", " ") or ""
    return text:match('^%s*include%s*(["<].-[">])')
end

local function add_file(self, path, text, known)
    local file = { path = path, text = text, headers = {}, struck = {} }
    known[system.stamp(path) or path] = file
    -- A header's macros may stand for __device__, so the headers are read first.
    local headers = {}
    for name, header_path in source_file.headers_beside(path, text) do
        headers['"' .. name .. '"'] = known[system.stamp(header_path)]
            or add_file(self, header_path, characters.clean(source_file.read(header_path)), known)
    end
    file.declarations = survey.declarations(text, self.macros) or {}
    for _, item in ipairs(file.declarations) do
        file.headers[item] = headers[draft.included(item)]
    end
    self.files[path] = file
    table.insert(self.in_order, file)
    return file
end

---@param path string
---@param text string
---@return gridsh.Draft
function draft.new(path, text)
    local self = setmetatable({ files = {}, in_order = {}, macros = {} }, Draft)
    self.main = add_file(self, path, text, {})
    return self
end

---Directives inside it stay, since the rest of the file may need them.
---@param file gridsh.DraftFile
---@param item gridsh.Definition
---@return boolean is_news
function Draft.strike(_, file, item)
    local is_news = not file.struck[item.tokens[1]]
    for _, token in ipairs(item.tokens) do
        local stays = #item.tokens > 1 and token.kind == "directive"
        file.struck[token] = not stays or token.text:find("^%s*pragma") ~= nil
    end
    return is_news
end

---The members of a struct, each as a declaration.
---@param item gridsh.Definition
---@return gridsh.Definition[]
function Draft:members(item)
    local list, members, at = item.tokens, {}, 1
    while list[at] and list[at].text ~= "{" do
        at = at + 1
    end
    at = at + 1
    while list[at] and list[at].text ~= "}" do
        if list[at].kind == "directive" or list[at].text == ";" then
            at = at + 1
        elseif (list[at + 1] or {}).text == ":" then
            at = at + 2
        else
            local member, last = declaration.read(list, at, self.macros)
            table.insert(members, member)
            at = member and last + 1 or #list + 1
        end
    end
    return members
end

local function is_included_once(file)
    return file.text:find("#%s*pragma%s+once")
        or file.text:find("#%s*ifndef%s+([%w_]+)%s+#%s*define%s+%1")
end

local function line_directive(line, path)
    return ('\n#line %d "%s"\n'):format(line, (path:gsub('[\\"]', "\\%0")))
end

local function write_file(file, pieces, state)
    state[file] = "open"
    local copied = 0
    local function replace(token, text)
        table.insert(pieces, file.text:sub(copied + 1, token.from - 1))
        table.insert(pieces, text or (file.text:sub(token.from, token.to):gsub("[^\n]", " ")))
        copied = token.to
    end
    for _, item in ipairs(file.declarations) do
        local header, first = file.headers[item], item.tokens[1]
        local is_spent = header and (state[header] == "open" or state[header] == "spent")
        if header and not is_spent and not file.struck[first] then
            replace(first, line_directive(1, header.path))
            write_file(header, pieces, state)
            table.insert(pieces, line_directive(item.last_line, file.path))
        elseif is_spent or first.text:find("^%s*pragma%s+once") then
            replace(first)
        else
            for _, token in ipairs(item.tokens) do
                if file.struck[token] then
                    replace(token)
                end
            end
        end
    end
    table.insert(pieces, file.text:sub(copied + 1))
    state[file] = is_included_once(file) and "spent" or nil
end

---Source that has an error at the place of each #include that cannot be found. A compiler stops at
---the first of those, and may take seconds to get there.
---@return string
function Draft:test_of_includes()
    local tests = {}
    for _, file in ipairs(self.in_order) do
        for _, item in ipairs(file.declarations) do
            local header = not file.headers[item] and draft.included(item)
            if header then
                local place = line_directive(item.first_line, file.path)
                local test = '#if !__has_include(%s)%sstatic_assert(false, "missing");\n#endif\n'
                table.insert(tests, test:format(header, place))
            end
        end
    end
    return table.concat(tests)
end

---@return string source with the headers written out in it
function Draft:text()
    local pieces = {}
    write_file(self.main, pieces, {})
    return table.concat(pieces)
end

return draft
