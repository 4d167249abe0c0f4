-- The `edit` command.
local build = require "gridsh.build"
local cuda = require "gridsh.shell.cuda"
local errors = require "gridsh.errors"
local globals = require "gridsh.shell.globals"
local kernel = require "gridsh.kernel"
local source_file = require "gridsh.source_file"
local system = require "gridsh.system"

---Edits that did not compile, each with the source it was made from, to be taken up again.
---@type table<string, {original: string, edited: string}>
local drafts = {}

local function is_installed(program)
    for folder in (os.getenv("PATH") or ""):gmatch("[^:]+") do
        if system.stamp(folder .. "/" .. program) then
            return true
        end
    end
    return false
end

---The editor may come with options, as "code --wait" does, and with quotes.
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
        if is_installed(program) then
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
    local folder = system.make_temporary_folder()
    local path = ("%s/%s.cu"):format(folder, (name:gsub("[^%w_]", "_")))
    local _ <close> = setmetatable({}, {
        __close = function()
            os.remove(path)
            os.remove(folder)
        end,
    })
    local file = assert(io.open(path, "wb"))
    assert(file:write(text))
    assert(file:close())
    run_editor(path)
    return (source_file.read(path):gsub("\r\n", "\n"))
end

local function edit_source(name, original, adopt)
    local draft = drafts[name]
    local edited =
        edit_text(name, draft and draft.original == original and draft.edited or original)
    drafts[name] = nil
    if edited == original or not edited:find("%S") then
        print(name .. " is unchanged")
        return
    end
    local succeeded, err = pcall(adopt, edited)
    if not succeeded then
        drafts[name] = { original = original, edited = edited }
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
    local origin = { name = "input", lines = {} }
    for line in (text .. "\n"):gmatch("(.-)\n") do
        table.insert(origin.lines, line)
    end
    cuda.define(text, origin, 1)
end

---@param arguments gridsh.Arguments
return function(arguments)
    arguments:expect_count(1)
    local name = arguments[1]
    local target = globals.resolve(name)
    local is_kernel = kernel.is_kernel(target)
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
