-- The result of k:test, and how it prints.
local colour = require "gridsh.util.colour"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local ranges = require "gridsh.check.sweep.ranges"
local report = require "gridsh.check.report"

local outcome = {}

---@class gridsh.TestFailure
---@field sizes gridsh.Sizes
---@field report gridsh.Report
---@field inputs string? the filling, if the launch used `input`
---@field is_smallest boolean false if the time ran out while it was being shrunk
---@field explained gridsh.ExplainedFailure? where sizes of 1, or equal ones, could hide the cause

---@class gridsh.ExplainedFailure
---@field sizes gridsh.Sizes
---@field report gridsh.Report

---@class gridsh.TestResult
---@field ok boolean
---@field runs integer
---@field seed integer
---@field failure gridsh.TestFailure?
---@field unjudged string[]
---@field is_cut_short boolean by the time budget
---@field sizes table<string, integer[]> the least and the greatest value of each that was checked
local Result = { result_type = "test" }
Result.__index = Result

-- By result: {name, inputs, paste, remarks, advice}.
local hidden = setmetatable({}, { __mode = "k" })

---@return string? lines that repeat the failure at the prompt; nil if there is none
function Result:paste()
    expect.colon(hidden[self], "result", "paste")
    return hidden[self].paste and hidden[self].paste()
end

local function describe_failure(self, name)
    local failure = self.failure
    local inputs = failure.inputs and (", with %s inputs"):format(failure.inputs) or ""
    local text = "%s %s at %s%s. %s (%s, seed %d)"
    return text:format(
        name,
        colour.paint("error", "fails"),
        ranges.describe(failure.sizes),
        inputs,
        failure.is_smallest and "No smaller failure was found"
            or "The time ran out in the search for a smaller failure",
        format.counted(self.runs, "run"),
        self.seed
    )
end

local function describe_findings(failure)
    local explained = failure.explained
    if not explained then
        return tostring(failure.report)
    end
    local smallest, causes =
        report.text_without_causes(failure.report, explained.report),
        report.text_of_causes(explained.report)
    if causes == "" then
        return smallest
    end
    local text = "Tiny or equal sizes can hide a cause, so this is the fault at %s:"
    local heading = format.paragraph("", text:format(ranges.describe(explained.sizes)))
    return table.concat({ smallest, heading, causes }, "\n")
end

local function describe_runs(self, name, inputs)
    local spans = lists.map(lists.sorted_keys(self.sizes), function(size)
        local least, most = table.unpack(lists.map(self.sizes[size], format.count))
        return least == most and ("%s = %s"):format(size, least)
            or ("%s from %s to %s"):format(size, least, most)
    end)
    local text = ("in %s of %s: %s%s (seed %d)"):format(
        format.counted(self.runs, "run"),
        name,
        table.concat(spans, ", "),
        inputs > 1 and (", with %d kinds of input"):format(inputs) or "",
        self.seed
    )
    return colour.paint("good", "no faults")
        .. format.paragraph("no faults ", text):sub(#"no faults" + 1)
end

function Result:__tostring()
    local own = hidden[self]
    local lines = lists.map(own.remarks, function(remark)
        return format.paragraph("", remark)
    end)
    if self.failure and not own.paste then
        local text = "%s passes %s, but %s with the arrays that you typed:"
        local runs = format.counted(self.runs, "run")
        table.insert(lines, text:format(own.name, runs, colour.paint("error", "fails")))
        table.insert(lines, tostring(self.failure.report))
    elseif self.failure then
        table.insert(lines, describe_failure(self, own.name))
        table.insert(lines, describe_findings(self.failure))
    elseif self.ok then
        table.insert(lines, describe_runs(self, own.name, own.inputs))
    elseif self.runs > 0 then
        local text =
            "%s may never end: a run was stopped after far longer than the smaller ones took"
        table.insert(lines, text:format(own.name))
    else
        table.insert(lines, ("no run of %s could be judged"):format(own.name))
    end
    for _, note in ipairs(self.unjudged) do
        if not (self.failure and lists.contains(self.failure.report.unjudged, note)) then
            table.insert(lines, format.paragraph("not judged: ", note))
        end
    end
    lines[#lines + 1] = own.advice and format.paragraph("", own.advice)
    if own.paste then
        local which = self.failure.explained and "the smallest failure" or "it"
        table.insert(lines, ("To repeat %s, paste this at the prompt:"):format(which))
        table.insert(lines, self:paste())
    end
    return table.concat(lines, "\n")
end

---Adds a sentence above the findings.
---@param result gridsh.TestResult
---@param text string
function outcome.remark(result, text)
    hidden[result].remarks = lists.append(lists.append({}, hidden[result].remarks), { text })
end

---Adds a sentence below the findings.
---@param result gridsh.TestResult
---@param text string
function outcome.advise(result, text)
    local own = hidden[result]
    own.advice = own.advice and own.advice .. " " .. text or text
end

---@param fields table those of gridsh.TestResult
---@param own {name: string, inputs: integer, paste: (fun(): string)?, remarks: string[], advice: string?}
---@return gridsh.TestResult
function outcome.new(fields, own)
    hidden[fields] = own
    return setmetatable(fields, Result)
end

return outcome
