-- The `help` command. docs/reference.md is made from the same topics, by shell/help/reference.lua.
local colour = require "gridsh.util.colour"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local globals = require "gridsh.shell.globals"
local gpu = require "gpu"
local kernel = require "gridsh.api.kernel"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local runtime = require "gridsh.shell.syntax.runtime"
local session = require "gridsh.shell.session"
local shape = require "gridsh.util.shape"
local suggest = require "gridsh.util.suggest"

local help = {}

---Prose is wrapped to the screen, and has `code` in backticks. Each example must work at the prompt
---once the example of the topic "examples" has been typed.
---@class gridsh.Topic
---@field name string
---@field usage string
---@field summary string
---@field details string? paragraphs
---@field options string[][]? each a key and its meaning
---@field example string
---@field also string? more names for it, separated by spaces

---@class gridsh.Section
---@field title string
---@field topics gridsh.Topic[]

---@type gridsh.Section[]
help.sections = {
    { title = "The prompt", topics = require "gridsh.shell.help.on_prompt" },
    { title = "Commands", topics = require "gridsh.shell.commands.catalogue" },
    { title = "Making arrays", topics = require "gridsh.shell.help.on_making" },
    { title = "Using arrays", topics = require "gridsh.shell.help.on_arrays" },
    { title = "Kernels", topics = require "gridsh.shell.help.on_kernels" },
    { title = "Comparing and plotting", topics = require "gridsh.shell.help.on_comparing" },
    { title = "Checking and measuring", topics = require "gridsh.shell.help.on_measuring" },
    { title = "Built-in kernels", topics = require "gridsh.shell.help.on_builtins" },
    { title = "The device", topics = require "gridsh.shell.help.on_device" },
}

local MAX_WIDTH = 100

---@param text string
---@param width integer
---@param indent string? for every line but the first
---@return string
function help.wrap(text, width, indent)
    local paragraphs = {}
    for paragraph in (text .. "\n\n"):gmatch("(%S.-)\n\n") do
        table.insert(paragraphs, format.wrap(paragraph, width, indent or ""))
    end
    return table.concat(paragraphs, "\n\n")
end

local function prose(text, indent)
    local wrapped = help.wrap(text, math.min(colour.screen_size() - 1, MAX_WIDTH), indent)
    if not colour.enabled() then
        return wrapped
    end
    return (
        wrapped:gsub("`(.-)`", function(code)
            return colour.paint("name", code)
        end)
    )
end

local function print_code(code)
    print("\n    " .. code:gsub("\n$", ""):gsub("\n", "\n    "))
end

local function print_columns(rows)
    local width = format.widest(lists.pluck(rows, 1))
    for _, row in ipairs(rows) do
        local padding = (" "):rep(width - #row[1] + 2)
        print(
            "  " .. colour.paint("name", row[1]) .. padding .. prose(row[2], (" "):rep(width + 4))
        )
    end
end

-- The topics name files as the sources have them, which an installed gridsh is far from.
local function print_manual_folder()
    local folder = native.manual_folder()
    if folder then
        print("\nThe manual (docs/) and the examples (examples/) are in\n    " .. folder)
    end
end

local function print_topic(topic)
    print(colour.paint("heading", topic.usage))
    print(prose(topic.summary .. " " .. (topic.details or "")))
    if topic.options then
        print()
        print_columns(topic.options)
    end
    print_code(topic.example)
    local text = (topic.details or "") .. topic.example
    if text:find("docs/") or text:find("examples/") then
        print_manual_folder()
    end
end

local function print_overview()
    print(prose [[
Paste a CUDA kernel, make arrays, and launch it with `k<<<grid, block>>>(...)`. Everything else is
Lua. `help tour` shows how in five minutes, and `help NAME` explains any of these:]])
    local rows = {}
    for i, section in ipairs(help.sections) do
        rows[i] = { section.title, table.concat(lists.pluck(section.topics, "name"), " ") }
    end
    print()
    print_columns(rows)
    print_manual_folder()
end

local function all_topics()
    local topics = {}
    for _, section in ipairs(help.sections) do
        lists.append(topics, section.topics)
    end
    return topics
end

local function names_of(topic)
    return lists.append({ topic.name }, lists.of_words(topic.also or ""))
end

local function last_part(name)
    return name:match("[.:]([%w_]+)$") or name
end

---@return string[] in full, and without `gpu.` or `a:`
function help.topic_names()
    local names = { "tour" }
    for _, topic in ipairs(all_topics()) do
        for _, name in ipairs(names_of(topic)) do
            table.insert(names, name)
            table.insert(names, last_part(name))
        end
    end
    return names
end

---A full name, such as `gpu.time`, finds one topic. Otherwise only the last part counts: `time`
---finds three topics, and `b:get` finds `a:get`.
---@param wanted string
---@return gridsh.Topic[]
function help.find(wanted)
    local namesakes = {}
    for _, topic in ipairs(all_topics()) do
        for _, name in ipairs(names_of(topic)) do
            if name == wanted and wanted:find("[.:]") then
                return { topic }
            elseif last_part(name) == last_part(wanted) and namesakes[#namesakes] ~= topic then
                table.insert(namesakes, topic)
            end
        end
    end
    return namesakes
end

local function search(word)
    local rows = {}
    for _, topic in ipairs(all_topics()) do
        local text = { topic.usage, topic.summary, topic.details }
        for _, option in ipairs(topic.options or {}) do
            table.insert(text, table.concat(option, " "))
        end
        if #word > 2 and table.concat(text, " "):lower():find(word:lower(), 1, true) then
            table.insert(rows, { topic.name, topic.summary })
        end
    end
    return rows
end

local next_step = 1

---At the prompt the tour comes one step at a time. A pipe gets all of it.
local function print_tour(wanted)
    local tour = require "gridsh.shell.help.tour"
    local first, last = 1, #tour
    if wanted or session.is_interactive then
        first =
            expect.integer(tonumber(wanted) or wanted or next_step, "help tour: the step", 1, #tour)
        last, next_step = first, first % #tour + 1
    end
    for number = first, last do
        local step = tour[number]
        print(colour.paint("heading", ("%d of %d: %s"):format(number, #tour, step.title)))
        print(prose(step.text))
        print_code(step.example)
        print()
    end
    if last < #tour then
        print(prose "Try that, then type `help tour` for the next step.")
    end
end

local function print_variable(name)
    local value = globals.resolve(name)
    if native.is_array(value) then
        local methods = require("gridsh.shell.names").members(value, ":")
        table.sort(methods)
        print(("%s: array of %s"):format(name, shape.describe(value)))
        local text = "Its methods are %s. `help %s:get` explains one."
        print(prose(text:format(format.list(methods), name)))
        return true
    elseif not runtime.is_launchable(value) then
        return false
    end
    print(value)
    print(prose(("`edit %s` opens its source, and `help launch` says how to run it."):format(name)))
    return true
end

---@param name string?
---@param step string? of the tour
function help.show(name, step)
    name = name and name:gsub("%b()$", "")
    if not name or name == "gpu" then
        print_overview()
        return
    elseif name == "tour" then
        print_tour(step)
        return
    elseif print_variable(name) and #help.find(name) == 0 then
        return
    end
    local topics = help.find(name)
    for i, topic in ipairs(topics) do
        io.stdout:write(i > 1 and "\n" or "")
        print_topic(topic)
    end
    local mentions = #topics == 0 and search(name)
    if mentions and #mentions == 0 then
        local guess = suggest.aside(name, help.topic_names())
        errors.refuse("help: there is no topic '%s'%s; `help` lists them", name, guess)
    elseif mentions then
        print(("There is no topic '%s', but these speak of it:"):format(name))
        print_columns(mentions)
    end
end

---@param value function
---@return string? its usage and summary, if it has a topic
function help.describe_function(value)
    local owners = { ["gpu."] = gpu, ["a:"] = native.array_methods, ["k:"] = kernel.methods }
    for prefix, owner in pairs(owners) do
        for name, member in pairs(owner) do
            local topic = member == value and help.find(prefix .. name)[1]
            if topic then
                return ("%s: %s"):format(topic.usage, topic.summary)
            end
        end
    end
end

return help
