-- A finding: a headline, the source lines concerned, and labelled remarks.
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"

local finding = {}

---@class gridsh.Finding
---@field kind string
---@field message string all of it, as it prints
---@field line integer?
---@field arg string?
---@field count integer
---@field causes string[] a word for each cause that the message names
---@field launch gridsh.Geometry? the corrected launch, where the launch is at fault

---@class gridsh.Cause
---@field id string
---@field text string
---@field launch gridsh.Geometry?

---A finding that is still being put into words.
---@class gridsh.Draft
---@field kind string
---@field headline string
---@field count integer
---@field line integer?
---@field other_line integer?
---@field target gridsh.Target?
---@field remarks [string, string][] each a label and its text
---@field causes gridsh.Cause[]?
---@field raw gridsh.RawFinding?

local LONGEST_QUOTE = 160

local Finding = {}

function Finding.__tostring(found)
    return found.message
end

---@param kernel gridsh.Kernel
---@param line integer
---@return string?
function finding.source_line(kernel, line)
    local text = kernel.source_lines and kernel.source_lines[line]
    if not kernel.source_lines then
        local next_line = kernel.recipe.source:gmatch("([^\n]*)\n?")
        for _ = 1, line do
            text = next_line()
        end
    end
    text = text and text:match("^%s*(.-)%s*$")
    if text and #text > LONGEST_QUOTE then
        text = text:sub(1, LONGEST_QUOTE):gsub("[\128-\255]+$", "") .. "..."
    end
    return text
end

local function quote(kernel, line)
    local text = finding.source_line(kernel, line)
    return text and ("%5d | %s"):format(line, text)
end

---@param label string
---@param text string
---@return string
function finding.remark(label, text)
    return format.paragraph(("  %-7s"):format(label .. ":"), text)
end

local function add_quotes(lines, kernel, first, second)
    if first and second and second < first then
        first, second = second, first
    end
    lines[#lines + 1] = first and quote(kernel, first)
    lines[#lines + 1] = second and second ~= first and quote(kernel, second) or nil
end

---@param kernel gridsh.Kernel
---@param draft gridsh.Draft
---@return gridsh.Finding
function finding.finish(kernel, draft)
    local found = { kind = draft.kind, line = draft.line, count = draft.count, causes = {} }
    found.arg = draft.target and draft.target.arg

    local place = draft.line and not draft.other_line and ", line " .. draft.line or ""
    local lines = { format.paragraph(draft.kind .. ": ", draft.headline .. place) }
    add_quotes(lines, kernel, draft.line, draft.other_line)
    for _, remark in ipairs(draft.remarks) do
        table.insert(lines, finding.remark(remark[1], remark[2]))
    end
    for _, cause in ipairs(draft.causes or {}) do
        table.insert(lines, finding.remark("cause", cause.text))
        table.insert(found.causes, cause.id)
        found.launch = found.launch or cause.launch
    end
    if found.launch then
        table.insert(lines, finding.remark("try", geometry.as_cuda(kernel.name, found.launch)))
    end
    found.message = table.concat(lines, "\n")
    return setmetatable(found, Finding)
end

return finding
