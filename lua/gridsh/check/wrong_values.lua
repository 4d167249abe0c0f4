-- Follows the wrong elements of a mismatch back through the kernel, for its line and its cause. A
-- cause is given only if the same change puts right every element that was followed.
local errors = require "gridsh.util.errors"
local finding = require "gridsh.launch.finding"
local fixed_value = require "gridsh.check.causes.fixed_value"
local float_range = require "gridsh.check.causes.float_range"
local formula = require "gridsh.explain.formula"
local lists = require "gridsh.util.lists"
local message = require "gridsh.launch.message"
local mismatch = require "gridsh.check.mismatch"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local precision = require "gridsh.check.causes.precision"
local question = require "gridsh.explain.question"
local reads = require "gridsh.explain.reads"
local replay = require "gridsh.explain.replay"
local sample = require "gridsh.check.sample"
local sums = require "gridsh.check.causes.sums"
local thread = require "gridsh.explain.thread"
local unwritten = require "gridsh.explain.unwritten"
local why_text = require "gridsh.explain.why_text"
local wide_run = require "gridsh.check.causes.wide_run"

local wrong_values = {}

local SECONDS, MOST_DEFINITIONS, MOST_LOOPS = 10, 3, 3

local RULES = {
    precision.rounding,
    float_range.accounts,
    fixed_value.accounts,
    precision.overflow,
    precision.truncation,
    sums.accounts,
}

local function is_reproduced(wrong)
    return wrong.told
        and question.is_reproduced(
            { array = wrong.store.array, index = wrong.index, value = wrong.got },
            wrong.told
        )
end

local function common_account(rule, followed)
    local accounts = rule(followed(1))
    for i = 2, math.huge do
        local wrong = accounts[1] and followed(i)
        if not wrong then
            return accounts[1]
        end
        local keys = lists.pluck(is_reproduced(wrong) and rule(wrong) or {}, "key")
        accounts = lists.filter(accounts, function(account)
            return lists.contains(keys, account.key)
        end)
    end
end

local function never_written(wrong)
    local text = "no thread writes {name}, which keeps the value that it had."
    local nearest = wrong.writers.nearest
    local miss = nearest and unwritten.explain(wrong.run, wrong.store.array, wrong.index, nearest)
    if miss and miss.line then
        local who = message.thread_name(wrong.run.plan.geometry, miss)
        local values = miss.variables[1] and ", with " .. thread.variables_text(miss.variables)
            or ""
        return wrong:account(
            "never-written",
            "",
            miss.line,
            text .. " The test on line %d stops %s%s.",
            miss.line,
            who,
            values
        )
    end
    return wrong:account(
        "never-written",
        "",
        nil,
        text .. (miss and " The launch ends at %s." or ""),
        miss and miss.wrote
    )
end

---Where the index of the first read is worked out, since a shift may lie there as well as in the write.
local function index_origin(wrong)
    local load = lists.find(wrong.told.nodes, function(node)
        return node.kind == "load" and node[1] and node[1].kind == "input" and node.line ~= nil
    end)
    if not load then
        return nil
    end
    local request =
        { block = load.block, thread = load.thread, last_event = load.event, only_latest = true }
    local source = wrong.run:source_line(load.line) or ""
    local subscripts =
        table.concat(lists.of_words((source:gsub("^[^[]*", ""):gsub("%][^[]*", " "))), " ")
    local steps, latest = thread.steps(wrong.run, wrong.told.blocks, request), nil
    for _, named in ipairs(thread.variables_on(wrong.run, steps, load.line)) do
        local is_index = named.line and subscripts:find(patterns.word(named.name))
        latest = is_index and (not latest or named.line > latest.line) and named or latest
    end
    local text = latest
        and (" %s is read on line %d, with the `%s` of line %d."):format(
            load.place.text,
            load.line,
            latest.name,
            latest.line
        )
    return text, latest and latest.line
end

---Which terms a sum has is up to the loops that lead to it. An atomic is only the last of many threads'
---parts, so its own thread's loops say nothing of the others.
local function loops_before(wrong, line)
    local root = wrong.root
    if root.kind == "atomic" then
        return {}
    end
    local request = { block = root.block, thread = root.thread, last_event = root.event }
    local steps, is_cut = thread.steps(wrong.run, wrong.told.blocks, request)
    local loops = lists.filter(is_cut and {} or thread.loops(wrong.run, steps), function(loop)
        return loop.line <= line
    end)
    return lists.map(
        lists.slice(loops, math.max(#loops - MOST_LOOPS + 1, 1), #loops),
        thread.loop_text
    )
end

local function set_lines(found, wrong, line)
    local plan, root = wrong.run.plan, wrong.root
    if root and root.thread then
        found.line, found.access = root.line, root.kind == "atomic" and "atomic" or "write"
        found.block, found.thread = wrong.run:indices_of(root)
    end
    found.other = line
            and found.line
            and line ~= found.line
            and { line = found.line, access = found.access }
        or nil
    found.line = line or found.line
    finding.add_sources(plan, found)
end

local function describe(found, wrong, has_cause)
    local written = formula.of(wrong.told, wrong.root, wrong.run.plan.kernel.params)
    local lines = { why_text.formula(written, MOST_DEFINITIONS) }
    found.formula =
        table.concat(lists.append(lines, has_cause and {} or reads.clauses(written.reads)), "\n")
    local wide = not has_cause
        and wrong:is_float()
        and not wrong.told.is_cut
        and wrong:value_with { is_wide = true }
    found.in_doubles = wide and not wrong:is_right(wide) and wide or nil
end

local function explain(run, found, is_unwritten)
    local a, cache = assert(native.pointee(run.plan.arguments[found.memory.param])), {}
    local function followed(i)
        cache[i] = cache[i]
            or found.samples[i] and sample.follow(run, a, found.samples[i], found.tolerance)
        return cache[i]
    end
    local first, account, line = followed(1), nil, nil
    set_lines(found, first)
    if is_reproduced(first) then
        -- Some terms of a long float sum can always be found that match its rounding error.
        for _, rule in ipairs(first.told.is_cut and first:is_float() and {} or RULES) do
            account = account or common_account(rule, followed)
        end
        describe(found, first, account or found.likeness)
    elseif not first.told and not is_unwritten and first.writers.searched == run.blocks then
        local rest = lists.all(found.samples, function(each)
            return not sample.follow(run, a, each, found.tolerance).told
        end)
        account = rest and never_written(first) or nil
    end
    if account then
        local has_loops = account.id:find("terms$") and account.line and first.root.thread
        local sentences =
            lists.append({ account.text }, has_loops and loops_before(first, account.line) or {})
        table.insert(found.explanations, 1, {
            id = account.id,
            text = table.concat(sentences, " "),
            is_too_narrow = account.is_too_narrow,
        })
    elseif found.likeness and found.likeness.id == "shifted" and first.told then
        local text
        text, line = index_origin(first)
        found.explanations[1].text = found.explanations[1].text .. (text or "")
    end
    set_lines(found, first, account and account.line or line)
    return first, account
end

---The arrays must be as they were before the launch.
---@param plan gridsh.Plan
---@param found gridsh.Finding a mismatch
---@param is_unwritten boolean whether another finding says that the output has unwritten elements
---@param widen_answer (fun(): gridsh.Array?)? runs the reference in doubles
---@return gridsh.WrongElement? first
function wrong_values.explain_one(plan, found, is_unwritten, widen_answer)
    local first, account
    local failure = errors.attempt({ interrupted = true }, function()
        local run <close> = replay.open(plan, nil, SECONDS)
        first, account = explain(run, found, is_unwritten)
    end)
    found.replay_failure = failure and failure.message or nil
    if failure or not account and first.told and first.told.is_cut then
        wide_run.explain(plan, found, mismatch.answer(found), widen_answer)
    end
    return first
end

---The arrays must be as they were before the launch.
---@param plan gridsh.Plan
---@param findings gridsh.Finding[]
function wrong_values.explain(plan, findings)
    for _, found in ipairs(findings) do
        local is_unwritten = lists.any(findings, function(other)
            return other.kind == "unwritten" and other.arg == found.arg
        end)
        if found.kind == "mismatch" then
            wrong_values.explain_one(plan, found, is_unwritten)
        end
    end
end

return wrong_values
