-- The part of the typed CUDA that one compilation needs, and its source.
local lists = require "gridsh.util.lists"
local typed_code = require "gridsh.shell.cuda.typed_code"

local selection = {}

---The name that messages give to lines which were typed before the present input.
selection.EARLIER = "earlier input"

---@class gridsh.Selection
---@field sections gridsh.TypedSection[] in an order that compiles
---@field chosen table<gridsh.TypedDefinition, boolean> the definitions to compile
---@field tests table<string, boolean> the names that its #if lines ask about
---@field is_program boolean whether host code may have slipped into it

---Whether `provider` has to come before the section `user`, which names it.
local function must_precede(provider, user, is_tested)
    local section = provider.section
    if provider.serves then
        return false
    elseif section.entry == user.entry then
        return section.serial < user.serial
    end
    return provider.kind ~= "undef"
        and (section.place < user.serial or (is_tested and provider.kind == "macro"))
end

---A new definition takes the place of the one it replaced, and brings forward what it needs.
local function arrange(sections, chosen, providers, settings)
    local is_one_entry = lists.all(sections, function(section)
        return section.entry == sections[1].entry
    end)
    local function is_earlier(a, b)
        if is_one_entry or a.place == b.place then
            return a.serial < b.serial
        end
        return a.place < b.place
    end
    table.sort(sections, is_earlier)
    table.sort(settings, is_earlier)

    local arranged, is_visited = {}, {}
    local visit
    local function visit_providers(definition)
        for name in pairs(definition.uses) do
            for _, provider in ipairs(providers[name]) do
                if must_precede(provider, definition.section, definition.tests[name]) then
                    visit(provider.section)
                end
            end
        end
    end
    function visit(section)
        if is_visited[section] then
            return
        end
        is_visited[section] = true
        for _, setting in ipairs(settings) do
            if setting.serial < section.serial then
                visit(setting)
            end
        end
        for _, definition in ipairs(section.definitions) do
            if chosen[definition] then
                visit_providers(definition)
            end
        end
        table.insert(arranged, section)
    end
    for _, section in ipairs(sections) do
        visit(section)
    end
    return arranged
end

local function is_from_program(definition)
    return definition.section.is_program
end

local function is_own_header(setting)
    return (setting.header or ""):find('^"')
end

---@param code gridsh.TypedCode
---@param wanted gridsh.TypedDefinition[]
---@param also_named string? more source, whose names are needed too
---@return gridsh.Selection
function selection.of(code, wanted, also_named)
    local sections, chosen, tests, is_listed, providers = {}, {}, {}, {}, {}
    local settings = code:find("of_kind", "setting")
    local queue = lists.append(lists.append({}, settings), wanted)
    local function need(name)
        if not providers[name] then
            providers[name] = code:find("providers", name)
            lists.append(queue, providers[name])
        end
    end
    for name in (also_named or ""):gmatch("[%a_][%w_]*") do
        need(name)
    end
    for _, definition in ipairs(queue) do
        local section = definition.section
        if not is_listed[section] then
            is_listed[section] = true
            table.insert(sections, section)
            for _, other in ipairs(typed_code.definitions { section }) do
                if typed_code.PROVIDES[other.kind] then
                    table.insert(queue, other)
                end
            end
        end
        for name in pairs(chosen[definition] and {} or definition.uses) do
            tests[name] = tests[name] or definition.tests[name] or nil
            need(name)
        end
        chosen[definition] = true
    end
    sections = arrange(sections, chosen, providers, lists.pluck(settings, "section"))
    local is_program = lists.any(wanted, is_from_program) or lists.any(settings, is_own_header)
    return { sections = sections, chosen = chosen, tests = tests, is_program = is_program }
end

---@param selected gridsh.Selection
---@return gridsh.TypedDefinition[] in the order in which they are compiled
function selection.definitions(selected)
    return lists.filter(typed_code.definitions(selected.sections), function(definition)
        return selected.chosen[definition]
    end)
end

---The section with blanks in place of the definitions that are left out, so that lines stay put.
---@param section gridsh.TypedSection
---@param is_kept fun(definition: gridsh.TypedDefinition): boolean?
---@return string
function selection.text_of(section, is_kept)
    local pieces, from = {}, section.from
    for _, definition in ipairs(section.definitions) do
        if not is_kept(definition) then
            local first, last = definition.tokens[1].from, definition.tokens[#definition.tokens].to
            table.insert(pieces, section.text:sub(from, first - 1))
            table.insert(pieces, (section.text:sub(first, last):gsub("[^\n]", "")))
            from = last + 1
        end
    end
    table.insert(pieces, section.text:sub(from, section.to))
    return table.concat(pieces)
end

-- Each kernel of a long file would otherwise carry a blank for every line above it.
local MOST_BLANK_LINES = 100

---Lines from `origin` keep their numbers and its name. Those from elsewhere get another name, so
---that a fault inside an earlier helper is reported at the line that calls it.
---@param selected gridsh.Selection
---@param origin gridsh.Origin
---@return string
function selection.source_of(selected, origin)
    local pieces, current, line = {}, origin, 1
    for _, section in ipairs(selected.sections) do
        if section.origin == current and section.line >= line then
            local gap = section.line - line
            local jump = gap > MOST_BLANK_LINES and ("#line %d\n"):format(section.line)
            table.insert(pieces, jump or ("\n"):rep(gap))
        else
            local is_namesake = section.origin ~= origin and section.origin.name == origin.name
            local name = is_namesake and selection.EARLIER or section.origin.name
            table.insert(
                pieces,
                ('#line %d "%s"\n'):format(section.line, (name:gsub('[\\"]', "\\%0")))
            )
        end
        local text = selection.text_of(section, function(definition)
            return selected.chosen[definition]
        end) .. "\n"
        table.insert(pieces, text)
        current, line = section.origin, section.line + select(2, text:gsub("\n", ""))
    end
    return table.concat(pieces)
end

return selection
