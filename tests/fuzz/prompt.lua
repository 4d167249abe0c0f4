-- Reads any text as the prompt would, up to the point where it would be compiled or run.
_G.gpu = require "gpu"
local arguments = require "gridsh.shell.commands.arguments"
local characters = require "gridsh.compile.characters"
local commands = require "gridsh.shell.commands"
local complete = require "gridsh.shell.complete"
local constants = require "gridsh.cxx.constants"
local entry = require "gridsh.shell.entry"
local errors = require "gridsh.errors"
local hints = require "gridsh.shell.hints"
local library = require "gridsh.shell.cuda.library"
local outline = require "gridsh.cxx.outline"
local survey = require "gridsh.compile.survey"
local syntax = require "gridsh.shell.syntax"

local PLACE = { chunk_name = "=input", line = 1 }
local ORIGIN = { name = "input", lines = {} }

local function everything()
    return true
end

---Returns the library with the text in it.
local function read_cuda(text, typed)
    survey.launches(text)
    survey.templates(survey.declarations(characters.clean(text)) or {})
    local passages = outline.read(text, typed:macros())
    if not passages then
        return typed
    end
    local grown, definitions = typed:with(passages, text, ORIGIN, 1), {}
    library.source_of(grown:select(everything), ORIGIN)
    for definition in grown:definitions() do
        table.insert(definitions, definition)
    end
    constants.values(definitions)
    return grown
end

local function read_lua(text)
    local name, rest = text:match("^%s*(%l+)(.*)")
    if commands.find(name) then
        arguments.parse(commands.find(name), rest, PLACE)
    end
    commands.load(text, PLACE)
    local _, problem = syntax.load(text, PLACE)
    if problem then
        commands.explain_syntax_error(text, PLACE)
        hints.for_syntax(problem, text)
    end
    syntax.ends_in_semicolon(text)
    complete(text:match("^(.-)([%w_.:]*)$"))
end

local function read_entries(text)
    local typed, current = library.empty(), nil
    for line, next_start in (text .. "\n"):gmatch("([^\n]*)\n()") do
        current = current or entry.new(PLACE, ORIGIN, 1)
        current:add(line)
        if current:is_complete() or next_start > #text then
            if current.is_cuda then
                typed = read_cuda(current:text(), typed)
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
