-- The `edit` command.
local build = require "gridsh.compile.build"
local characters = require "gridsh.cxx.characters"
local cuda = require "gridsh.shell.cuda"
local errors = require "gridsh.util.errors"
local globals = require "gridsh.shell.globals"
local native = require "gridsh.native"
local source_file = require "gridsh.cxx.source_file"
local system = require "gridsh.system"

---Edits that did not compile, by name. The next `edit` resumes one if its original is unchanged.
---@type table<string, {original: string, edited: string}>
local failed_edits = {}

---The editor's command line. $VISUAL and $EDITOR may hold options, as in "code --wait", and quotes.
local function editor_words()
    for _, variable in ipairs { "VISUAL", "EDITOR" } do
        local command, words = os.getenv(variable) or "", {}
        while command:find("%S") do
            local word, rest = select(2, command:match("^%s*([\"'])(.-)%1(.*)"))
            if not word then
                word, rest = command:match("^%s*(%S+)(.*)")
            end
            table.insert(words, word)
            command = rest
        end
        if #words > 0 then
            return words
        end
    end
    for _, program in ipairs { "editor", "nano", "vi" } do
        if native.find_program(program) then
            return { program }
        end
    end
    errors.refuse("edit: no editor was found; set EDITOR to name one")
end

local function run_editor(path)
    local words = editor_words()
    table.insert(words, path:find("^[-+]") and "./" .. path or path)
    if not system.run(table.unpack(words)) then
        errors.raise("file", "edit: %s failed, so nothing was compiled", words[1])
    end
end

local function edit_text(name, text)
    local _ <close>, folder = native.build_folder()
    local path = ("%s/%s.cu"):format(folder, (name:gsub("[^%w_]", "_")))
    local file = assert(io.open(path, "wb"))
    assert(file:write(text))
    assert(file:close())
    run_editor(path)
    return characters.plain_line_ends(source_file.read(path))
end

local function edit_source(name, original, compile)
    local failed = failed_edits[name]
    local edited =
        edit_text(name, failed and failed.original == original and failed.edited or original)
    failed_edits[name] = nil
    if edited == original or not edited:find("%S") then
        print(name .. " is unchanged")
        return
    end
    local succeeded, err = pcall(compile, edited)
    if not succeeded then
        failed_edits[name] = { original = original, edited = edited }
        if errors.is_error(err) then
            err.message = ("%s\n%s is as it was; `edit %s` goes back to your changes"):format(
                err,
                name,
                name
            )
        end
        error(err, 0)
    end
end

local function define(text)
    cuda.define(text, { name = "input", lines = source_file.split_lines(text) }, 1)
end

---@param arguments gridsh.Arguments
return function(arguments)
    arguments:expect_count(1)
    local name = arguments[1]
    local target = globals.resolve(name)
    local is_kernel = build.is_kernel(target)
    local typed = cuda.source_of(is_kernel and target.base_name or name)
        or cuda.source_of((name:gsub("_$", "")))
    if is_kernel and target.recipe.stamps then
        run_editor(target.recipe.source_name)
        build.refresh(target)
        print(target)
    elseif is_kernel and not (target.source_lines and typed) then
        edit_source(name, target.recipe.source, function(edited)
            build.rebuild(target, edited)
            print(target)
        end)
    elseif typed then
        edit_source(name, typed, define)
    else
        arguments:evaluate(name)
        arguments:refuse(name .. " is not a kernel, or CUDA typed here")
    end
end
