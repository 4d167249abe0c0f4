-- The text of docs/reference.md.
local help = require "gridsh.shell.help"

local WIDTH = 100

local INTRODUCTION = [[
# Reference

Every command, function and method, as `help` shows it. The examples are typed at the prompt, after
those under [examples](#examples). This page is made from `lua/gridsh/shell/help/` by `scripts/reference`.]]

local function anchor(title)
    return (title:lower():gsub("[^%w_ -]", ""):gsub(" ", "-"))
end

local function contents()
    local rows = { "| section | topics |", "|---|---|" }
    for _, section in ipairs(help.sections) do
        local links = {}
        for i, topic in ipairs(section.topics) do
            links[i] = ("[`%s`](#%s)"):format(topic.name, anchor(topic.name))
        end
        table.insert(rows, ("| %s | %s |"):format(section.title, table.concat(links, " ")))
    end
    return table.concat(rows, "\n")
end

local function add_topic(blocks, topic)
    table.insert(blocks, "### " .. topic.name)
    table.insert(blocks, "`" .. topic.usage .. "`")
    table.insert(blocks, help.wrap(topic.summary .. " " .. (topic.details or ""), WIDTH))
    if topic.options then
        local rows = { "| key | meaning |", "|---|---|" }
        for _, option in ipairs(topic.options) do
            table.insert(rows, ("| `%s` | %s |"):format(option[1], (option[2]:gsub("|", "\\|"))))
        end
        table.insert(blocks, table.concat(rows, "\n"))
    end
    table.insert(blocks, "```\n" .. topic.example:gsub("\n$", "") .. "\n```")
end

local blocks = { INTRODUCTION, contents() }
for _, section in ipairs(help.sections) do
    table.insert(blocks, "## " .. section.title)
    for _, topic in ipairs(section.topics) do
        add_topic(blocks, topic)
    end
end
return table.concat(blocks, "\n\n") .. "\n"
