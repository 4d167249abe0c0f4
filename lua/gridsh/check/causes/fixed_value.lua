-- The cause of a wrong value that is a number from the source, rather than anything from the inputs.
local formula = require "gridsh.explain.formula"
local lists = require "gridsh.util.lists"
local terms = require "gridsh.explain.terms"

local fixed_value = {}

---`top = FLT_MIN`, as the source has it, or else the number.
local function spelling_of(wrong, node)
    local label = node.label or node
    local source = wrong.run:source_line(label.line) or ""
    local assignment = label.name
        and source:match("%f[%w_]" .. label.name:gsub("%p", "%%%0") .. "%s*=[^=][^,;]*")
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

---@param wrong gridsh.WrongElement
---@return gridsh.Account[]
function fixed_value.accounts(wrong)
    local core = wrong.root.core
    if core.kind == "literal" then
        local spelling, line = spelling_of(wrong, core)
        local text = "{name} is {got} because of %s%s. Nothing from the inputs reaches it."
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
