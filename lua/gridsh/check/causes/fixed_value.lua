-- The cause of a wrong value that is a number from the source, rather than anything from the inputs.
local format = require "gridsh.util.format"
local formula = require "gridsh.explain.formula"
local lists = require "gridsh.util.lists"
local patterns = require "gridsh.util.patterns"
local terms = require "gridsh.explain.terms"
local thread = require "gridsh.explain.thread"

local fixed_value = {}

---`top = FLT_MIN`, as the source has it, or else the number.
local function spelling_of(wrong, node)
    local label = node.label or node
    local source = wrong.run:source_line(label.line) or ""
    local assignment = label.name and source:match(patterns.word(label.name) .. "%s*=[^=][^,;]*")
    return assignment and ("`%s`"):format(assignment) or formula.number(node.value), label.line
end

local function is_start(wrong, node)
    local place = node.kind == "input" and node.place
    return node.kind == "literal"
        or place and place.store == wrong.store and place.index == wrong.index
end

---A maximum or a minimum that nothing got past the start of.
local function account_for_start(wrong, extremum, family)
    local start = lists.find(terms.of(extremum), function(term)
        return is_start(wrong, term.node) and term.node.value == extremum.value
    end)
    local far = family == "max" and -math.huge or math.huge
    if not (start and wrong:is_right((wrong:value_with { values = { [start.node] = far } }))) then
        return nil
    end
    local spelling, line = spelling_of(wrong, start.node)
    local origin = line and ("%s on line %d"):format(spelling, line)
        or "what {name} held before the launch"
    local text = "the %s starts from "
        .. origin:gsub("%%", "%%%%")
        .. ", which is %s, and no value that it meets is %s. "
        .. "Starting from %s gives {expected} for {name}."
    local noun, comparison =
        family == "max" and "maximum" or "minimum", family == "max" and "larger" or "smaller"
    local remedy = family == "max" and "the lowest number, or from the first input,"
        or "the highest number, or from the first input,"
    return wrong:account(
        "constant",
        line,
        line or extremum.line,
        text,
        noun,
        formula.number(start.node.value),
        comparison,
        remedy
    )
end

---The lines between a variable's start and the write that would give it another value.
local function lines_of_updates(wrong, label)
    local lines = {}
    local name = "%f[%w_.]" .. patterns.literal(label.name) .. "%s*"
    for line = label.line + 1, wrong.root.line do
        local source = (wrong.run:source_line(line) or ""):gsub("//.*", "")
        if source:find(name .. "[-+*/|&^]?=[^=]") or source:find(name .. "%+%+") then
            table.insert(lines, line)
        end
    end
    return lines
end

---The writer's steps, and the position of the one that starts the variable, if none sets it later.
local function steps_from_start(wrong, label)
    local root = wrong.root
    local request = { block = root.block, thread = root.thread, last_event = root.event }
    local steps, is_cut = thread.steps(wrong.run, wrong.told.blocks, request)
    for at = is_cut and 0 or #steps, 1, -1 do
        if steps[at].name == label.name then
            return steps, steps[at].line == label.line and at or nil
        end
    end
end

---The position of a loop's test that was made only once, and took the thread past the update.
local function skipping_test(wrong, steps, start, update)
    local tests_on, found = {}, nil
    for at = start + 1, #steps do
        local step = steps[at]
        if step.kind == "branch" and step.line then
            tests_on[step.line] = (tests_on[step.line] or 0) + 1
            local is_past = step.line <= update and (step.to_line or wrong.root.line) > update
            found = found or is_past and at or nil
        end
    end
    local source = found and wrong.run:source_line(steps[found].line) or ""
    local is_loop = source:find("^for%s*%(") or source:find("^while%s*%(")
    return is_loop and tests_on[steps[found].line] == 1 and found or nil
end

---A start such as `sum = 0` is no mistake if the line that should have changed it did not run.
local function account_for_update(wrong, core)
    local label, root = core.label, wrong.root
    local is_own = label and label.block == root.block and label.thread == root.thread
    local updates = is_own and label.line and root.line and lines_of_updates(wrong, label) or {}
    if not updates[1] then
        return nil
    end
    local steps, start = steps_from_start(wrong, label)
    if not start then
        return nil
    end
    local kept = ("{name} is {got}, the value from %s on line %d."):format(spelling_of(wrong, core))
    kept = kept:gsub("%%", "%%%%")
    local test = skipping_test(wrong, steps, start, updates[1])
    if not test then
        local which = updates[2] and "assignments to `%s` on lines" or "assignment to `%s` on line"
        local text, lines =
            kept .. " The " .. which .. " %s did not run for it.", format.list(updates)
        return wrong:account("constant", label.line, label.line, text, label.name, lines)
    end
    local line = steps[test].line
    local variables = lists.filter(
        thread.variables_on(wrong.run, lists.slice(steps, 1, test), line),
        function(each)
            return type(each.value) == "number" and each.name ~= label.name
        end
    )
    local values = variables[1] and ", with " .. thread.variables_text(variables) or ""
    local text = "the loop on line %d did not run: its test failed at once%s. So " .. kept
    return wrong:account("loop-not-run", line, line, text, line, values)
end

---@param wrong gridsh.WrongElement
---@return gridsh.Account[]
function fixed_value.accounts(wrong)
    local core = wrong.root.core
    if core.kind == "literal" then
        local of_update = account_for_update(wrong, core)
        if of_update then
            return { of_update }
        end
        local spelling, line = spelling_of(wrong, core)
        local text = "{name} is {got}, the value from %s%s. Nothing from the inputs reaches it."
        return {
            wrong:account(
                "constant",
                line,
                line,
                text,
                spelling,
                line and " on line " .. line or ""
            ),
        }
    end
    for _, node in ipairs(terms.tops(wrong.told, { max = true, min = true })) do
        local account = account_for_start(wrong, node, terms.family(node))
        if account then
            return { account }
        end
    end
    return {}
end

return fixed_value
