-- The findings of a program's run: each once, with a count, and rendered from its fields.
local format = require "gridsh.util.format"
local kernel_lines = require "gridsh.program.kernel_lines"
local lists = require "gridsh.util.lists"
local message = require "gridsh.launch.message"
local sites = require "gridsh.program.sites"
local status = require "gridsh.program.status"

local mistakes = {}

---A fault of a kernel also has the fields of its gridsh.Finding.
---@class gridsh.Mistake
---@field kind string
---@field headline string? for a fault of the host's code
---@field site gridsh.CallSite the call, or the launch
---@field file string?
---@field line integer?
---@field buffer string? its name
---@field repeats integer how many calls or launches had it
---@field reasons gridsh.Reason[] causes that lie in the host's code
---@field root gridsh.CallSite? the wrong allocation or the free behind it; all that it leads to is one fault
---@field cure string?
---@field notes string[]
---@field status integer? the error that the call returned
---@field status_name string? if that is a library's, and not the runtime's
---@field is_looked_at boolean? the program tested for that error
---@field may_be_deliberate boolean? a right program might make the call to see if it works
---@field refusal string? of a launch, in place of `headline`
---@field message string

---@class gridsh.Reason
---@field text string
---@field site gridsh.CallSite? to quote

local Mistake = { result_type = "finding" }

function Mistake.__tostring(found)
    return found.message
end

---@param site gridsh.CallSite?
---@param template string as for string.format
---@param ... any
---@return gridsh.Reason
function mistakes.reason(site, template, ...)
    return { site = site, text = template:format(...) }
end

---@param run gridsh.ProgramRun
---@param fields table
---@param key string? tells apart faults of one kind at one line
---@return gridsh.Mistake found the earlier one, if this fault repeats it
---@return boolean is_new
function mistakes.add(run, fields, key)
    local root = fields.root or fields.kind == "use-after-free" and fields.reasons[1].site
    key = root and tostring(root)
        or ("%s %s %s"):format(fields.kind, fields.site, key or fields.buffer)
    local earlier = run.mistake_by_key[key]
    if earlier then
        earlier.repeats = earlier.repeats + 1
        return earlier, false
    end
    fields.repeats, fields.reasons, fields.notes = 1, fields.reasons or {}, fields.notes or {}
    if fields.headline then
        fields.file, fields.line, fields.source =
            fields.site.file, fields.site.line, fields.site.source
    end
    run.mistake_by_key[key] = setmetatable(fields, Mistake)
    table.insert(run.mistakes, fields)
    return fields, true
end

---Reports a call that fails as it would on a GPU.
---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
---@param code integer
---@param fields table its `headline` goes on from the name of the call
---@return integer code
function mistakes.fail(run, call, code, fields)
    if run:has_ended() then
        return code
    end
    fields.site, fields.status = sites.of(run, call), code
    fields.kind, fields.headline = fields.kind or "failed-call", call.name .. " " .. fields.headline
    local found, is_new = mistakes.add(run, fields)
    if is_new then
        found.is_looked_at = not sites.ignores_result(run, found.site, call.name)
    end
    run.last_failure = found
    return code
end

local function add_reasons(lines, found)
    for _, reason in ipairs(found.reasons) do
        local site, text = reason.site, reason.text
        local is_quoted = site
            and site.source
            and not (found.headline and tostring(site) == tostring(found.site))
        if site and site ~= found.site and not text:find(sites.with_callers(site), 1, true) then
            text = ("%s That call is at %s."):format(text, sites.with_callers(site))
        end
        table.insert(lines, message.remark("cause", text))
        if is_quoted then
            table.insert(lines, message.quote(site.line, site.source))
        end
    end
    if found.cure then
        table.insert(lines, message.remark("cure", found.cure))
    end
end

local function opening_of_host_fault(found)
    local lines = { format.paragraph(found.kind .. ": ", found.headline) }
    table.insert(lines, message.remark("at", sites.with_callers(found.site)))
    if found.source then
        table.insert(lines, message.quote(found.line, found.source))
    end
    return lines
end

local function opening_of_kernel_fault(found)
    local places = {}
    for _, side in ipairs { found, found.other } do
        local place = kernel_lines.describe(side)
        if place and place ~= places[1] then
            table.insert(places, place)
        end
    end
    local launched = ("%s, launched at %s"):format(found.kernel, sites.with_callers(found.site))
    local inside = places[1] and format.list(places) .. " in " or ""
    return { message.render(found), message.remark("at", inside .. launched) }
end

---@param found gridsh.Mistake
function mistakes.render(found)
    local lines = (found.headline and opening_of_host_fault or opening_of_kernel_fault)(found)
    add_reasons(lines, found)
    local notes = lists.append({}, found.notes)
    if found.status then
        local heeded = found.is_looked_at and "" or ", and the program does not test for that"
        table.insert(
            notes,
            ("The call fails with %s%s."):format(
                found.status_name or status.name(found.status),
                heeded
            )
        )
    end
    if found.repeats > 1 then
        table.insert(notes, ("This happened %s times."):format(format.count(found.repeats)))
    end
    if notes[1] then
        table.insert(lines, message.remark("note", table.concat(notes, " ")))
    end
    found.message = table.concat(lines, "\n")
end

---A program that tests for an error, and then ends well, has dealt with that error.
---@param run gridsh.ProgramRun
---@param ends_well boolean
---@return gridsh.Mistake[] findings
---@return gridsh.Mistake[] handled
function mistakes.settle(run, ends_well)
    local findings, handled = {}, {}
    for _, found in ipairs(run.mistakes) do
        mistakes.render(found)
        local is_handled = found.is_looked_at and ends_well and found.may_be_deliberate
        table.insert(is_handled and handled or findings, found)
    end
    return findings, handled
end

return mistakes
