-- Causes that the addresses do not show: a slip in the source, which is blamed only if the kernel
-- has been run with the slip mended, and the fault was gone.
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local lists = require "gridsh.util.lists"
local patterns = require "gridsh.util.patterns"
local sizes = require "gridsh.check.sizes"
local slips = require "gridsh.cxx.slips"

local miswritten = {}

---How often a source still has the fault; nil if it does not run, or does harm.
---@alias gridsh.EditJudge fun(source: string): integer?

-- Each trial compiles the kernel again.
local MOST_TRIALS = 6
local IS_ABOUT_INDEX = { ["out-of-bounds"] = true, unwritten = true, race = true }

local CAUSES = {
    index = { "wrong-index", "is not the thread's index in the grid along this axis" },
    step = { "loop-stride", "is not the number of threads in the grid" },
    copied = { "loop-stride", "is the number of threads along another axis than this loop's" },
    half = {
        "reduction-start",
        "starts the halving at the whole block, where no thread has a partner",
    },
    divisor = { "swapped", "has to divide by the length of a row, for both row and column" },
    factor = { "stride", "multiplies by the wrong size" },
    byte = { "signed-char", "is a signed char, so bytes from 128 on are negative" },
    connective = { "wrong-guard", "lets a thread through that is inside along only one axis" },
    bound = { "off-by-one", "lets one index too many through" },
}

-- By a kernel's handle, which a new compilation replaces. Each of many findings would read the source.
local known_slips = setmetatable({}, { __mode = "k" })

local function slips_of(kernel)
    local source, name = kernel.recipe.source, kernel.base_name
    known_slips[kernel.handle] = known_slips[kernel.handle]
        or {
            of_sign = slips.of_sign(source, name),
            others = slips.list(source, name, kernel.params),
        }
    return known_slips[kernel.handle]
end

local function unsigned_guard(kernel, found, count_left)
    local source = kernel.recipe.source
    local tests = slips_of(kernel).of_sign
    local left = tests[1] and count_left(edits.replace(source, tests))
    if not left or left >= found.count then
        return nil
    end
    local slip = lists.find(lists.slice(tests, 1, MOST_TRIALS), function(test)
        return (count_left(edits.replace(source, { test })) or found.count) < found.count
    end)
    if not slip then
        return nil
    end
    local text = "`%s` on line %d is always %s, because `%s` is unsigned: below 0 it wraps round to a "
        .. "huge number. Work it out as an int, as in `(int)(%s) %s 0`."
    local result, operand = slip.relation == ">=", slip.operand
    return finding.cause(
        "unsigned-guard",
        text,
        slip.old,
        slip.line,
        result,
        operand,
        operand,
        slip.relation
    )
end

---A size of 1 cures an overrun whatever its cause, so it shows nothing.
local function has_size_of_one(plan, slip)
    return lists.any(sizes.arguments(plan), function(argument)
        local name = plan.kernel.params[argument.param].name
        return argument.value == 1 and slip.text:find(patterns.word(name)) ~= nil
    end)
end

local function mended_slip(plan, found, count_left)
    local kernel = plan.kernel
    local source = kernel.recipe.source
    local suspects = lists.filter(slips_of(kernel).others, function(slip)
        -- Any size that is small enough keeps a read inside, so only writes can show the right one.
        return (slip.kind ~= "divisor" and slip.kind ~= "factor")
            or (found.access ~= "read" and not has_size_of_one(plan, slip))
    end)
    for _, slip in ipairs(lists.slice(suspects, 1, MOST_TRIALS)) do
        if count_left(edits.replace(source, { slip })) == 0 then
            local id, fault = table.unpack(CAUSES[slip.kind])
            local text = "`%s` on line %d %s. With `%s` in its place, this fault is gone."
            return finding.cause(id, text, slip.old, slip.line, fault, slip.text)
        end
    end
end

---An unsigned guard looks like a missing one in the addresses, so it replaces such a cause.
---@param plan gridsh.Plan
---@param found gridsh.Finding
---@param count_left gridsh.EditJudge
function miswritten.explain(plan, found, count_left)
    local unsigned = found.kind == "out-of-bounds"
        and unsigned_guard(plan.kernel, found, count_left)
    if unsigned then
        found.explanations = lists.append(
            { unsigned },
            lists.filter(found.explanations, function(cause)
                return cause.id == "wrapped"
            end)
        )
    elseif IS_ABOUT_INDEX[found.kind] and not found.explanations[1] then
        found.explanations = { mended_slip(plan, found, count_left) }
    end
end

return miswritten
