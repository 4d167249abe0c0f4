-- Reads any text as the prompt would, up to the point where it would be compiled or run.
_G.gpu = require "gpu"
local c_outline = require "gridsh.cxx.c_outline"
local characters = require "gridsh.cxx.characters"
local command_line = require "gridsh.shell.commands.command_line"
local commands = require "gridsh.shell.commands"
local complete = require "gridsh.shell.complete"
local constants = require "gridsh.cxx.constants"
local declaration = require "gridsh.cxx.declaration"
local entry = require "gridsh.shell.entry"
local errors = require "gridsh.util.errors"
local hints = require "gridsh.shell.hints"
local lua_text = require "gridsh.shell.lua_text"
local outline = require "gridsh.cxx.outline"
local selection = require "gridsh.shell.cuda.selection"
local survey = require "gridsh.cxx.survey"
local syntax = require "gridsh.shell.syntax"
local typed_code = require "gridsh.shell.cuda.typed_code"

local PLACE = { chunk_name = "=input", line = 1 }
local ORIGIN = { name = "input", lines = {} }

local function read_cuda(text, typed)
    survey.launches(text)
    survey.templates(survey.all_declarations { source = characters.clean(text) })
    declaration.find_function(text, "k")
    c_outline.read(text)
    local sections = outline.read(text, typed.macros)
    if sections then
        local addition = typed:prepare(sections, text, ORIGIN, 1)
        typed:add(addition)
        local selected = selection.of(typed, addition.definitions)
        selection.source_of(selected, ORIGIN)
        constants.values(selection.definitions(selected))
    end
end

local function read_lua(text)
    local name, rest = text:match("^%s*(%l+)(.*)")
    if commands.find(name) then
        command_line.parse(commands.find(name), rest, PLACE)
    end
    commands.load(text, PLACE)
    local _, problem = syntax.load(text, PLACE)
    if problem then
        commands.explain_syntax_error(text, PLACE)
        hints.for_syntax(problem, text)
        lua_text.explain(problem, text, 1)
    end
    syntax.ends_in_semicolon(text)
    complete(text:match("^(.-)([%w_.:]*)$"))
end

local function read_entries(text)
    local typed, current = typed_code.empty(), nil
    for line, next_start in (text .. "\n"):gmatch("([^\n]*)\n()") do
        current = current or entry.new(PLACE, ORIGIN, 1)
        current:add(line)
        if current:is_complete() or next_start > #text then
            if current.is_cuda then
                read_cuda(current:text(), typed)
            else
                read_lua(current:text())
            end
            current = nil
        end
    end
end

return function(text)
    local succeeded, err = xpcall(read_entries, debug.traceback, text)
    if not succeeded and not errors.is_error(err) then
        error(err, 0)
    end
end
