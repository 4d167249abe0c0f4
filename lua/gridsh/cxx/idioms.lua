-- Locks, flags and counters, as a kernel's source spells them. They go by the look of the tokens, so
-- the caller needs a run that agrees before it blames one.
local device_code = require "gridsh.cxx.device_code"
local lists = require "gridsh.util.lists"
local tokens = require "gridsh.cxx.tokens"

local idioms = {}

local function is_swap(token)
    return token.text:find("^atomicCAS") or token.text:find("^atomicExch")
end

local function inside(list, opener)
    return lists.slice(list, opener + 1, tokens.last_of(list, opener) - 1)
end

local function first_name(list)
    local last_cast = list[1] and list[1].text == "(" and tokens.last_of(list, 1) or 0
    local token = lists.find(
        lists.slice(list, last_cast < #list and last_cast + 1 or 1, #list),
        function(each)
            return each.kind == "name"
        end
    )
    return token and token.text
end

local function has_name(list, is_wanted)
    return lists.any(list, function(token)
        return is_wanted[token.text]
    end)
end

---The last token of `;` or `{}` at `at`.
local function end_of_empty(list, at)
    return list[at].text == ";" and at
        or list[at].text == "{" and list[at + 1].text == "}" and at + 1
end

local function is_dropped(list, call)
    local is_first = list[call - 1].text:find("^[;{})]$") or list[call - 1].kind == "directive"
    return is_first and list[tokens.last_of(list, call + 1) + 1].text == ";"
end

---@param code gridsh.CudaToken[] padded, as for all the functions here
---@return boolean whether threads seem to order each other by flags or locks
function idioms.has_flags(code)
    for at = 1, #code do
        local text = code[at].text
        local is_spin = text == "while"
            and (code[at - 1].text ~= "}" or code[tokens.first_of(code, at - 1) - 1].text ~= "do")
            and end_of_empty(code, tokens.last_of(code, at + 1) + 1)
        if is_spin or text:find("^__threadfence") or text:find("^memory_order_acq") then
            return true
        end
    end
    return false
end

---An atomic that would take a lock, if the thread waited for it to succeed.
---@class gridsh.IdleTake
---@field line integer
---@field from integer bytes of the statement
---@field to integer
---@field text string a loop that waits

---The first and last token of a statement that does nothing with the result of the call.
local function idle_statement(code, call)
    local close = tokens.last_of(code, call + 1)
    if is_dropped(code, call) then
        return call, close + 1
    end
    local first = device_code.statement_start(code, call)
    local last = code[first].text == "if"
        and end_of_empty(code, tokens.last_of(code, first + 1) + 1)
    return last and code[last + 1].text ~= "else" and first, last
end

---A word that is never named again is a flag, rather than a lock.
local function is_given_back(code, after, word)
    return has_name(lists.slice(code, after + 1, #code), { [first_name(word) or ""] = true })
end

---@param source string
---@param code gridsh.CudaToken[]
---@return gridsh.IdleTake[] takes
function idioms.idle_takes(source, code)
    local takes = {}
    for at = 1, #code do
        local arguments = is_swap(code[at]) and tokens.split(inside(code, at + 1)) or {}
        local stored = arguments[2] and tokens.spelling(arguments[#arguments])
        local first, last = idle_statement(code, at)
        if stored and stored ~= "0" and first and is_given_back(code, last, arguments[1]) then
            local call = source:sub(code[at].from, code[tokens.last_of(code, at + 1)].to)
            local free = arguments[3] and tokens.spelling(arguments[2], "") or "0"
            local take = { line = code[at].line, from = code[first].from, to = code[last].to }
            take.text = ("while (%s != %s) {}"):format(call:gsub("%s+", " "), free)
            table.insert(takes, take)
        end
    end
    return takes
end

---The names of the functions that call atomicCAS or atomicExch, and those two.
local function swappers(source)
    local list, is_swapper = tokens.padded(tokens.of_source(source)), {}
    for at = 1, #list do
        local body = list[at + 1].text == "(" and tokens.last_of(list, at + 1) + 1
        local is_defined = body and list[body].text == "{" and list[at - 1].kind == "name"
        if is_swap(list[at]) or (is_defined and lists.any(inside(list, body), is_swap)) then
            is_swapper[list[at].text] = true
        end
    end
    return is_swapper
end

---@param source string
---@param code gridsh.CudaToken[]
---@param line integer
---@return string? name of a __shared__ word that is swapped both above the line and below it
function idioms.shared_lock_around(source, code, line)
    local is_swapper, is_shared, is_taken = swappers(source), {}, {}
    for at = 1, #code do
        local token = code[at]
        if token.kind == "name" and code[at + 1].text:find("^[[,;]$") then
            local before = lists.slice(code, device_code.statement_start(code, at), at)
            is_shared[token.text] = is_shared[token.text] or has_name(before, { __shared__ = true })
        end
        local word = is_swapper[token.text] and first_name(inside(code, at + 1))
        if word and is_shared[word] then
            if is_taken[word] and token.line >= line then
                return word
            end
            is_taken[word] = token.line <= line
        end
    end
end

---The first token of the element that ends at `last`, as in `*p`, `a[i]` or `done`.
local function start_of_element(code, last)
    local at = last
    while code[at].text == "]" do
        at = tokens.first_of(code, at) - 1
    end
    return code[at].kind == "name" and (code[at - 1].text == "*" and at - 1 or at)
end

---@param code gridsh.CudaToken[]
---@param name string
---@param test_line integer
---@param set_line integer
---@return boolean whether a condition tests an element of `name`, which is then set to a constant
function idioms.is_tested_and_set(code, name, test_line, set_line)
    local tests = ""
    for at = 1, #code do
        local token, value = code[at], code[at + 1]
        if (token.text == "if" or token.text == "while") and token.line == test_line then
            tests = ("%s %s "):format(tests, tokens.spelling(inside(code, at + 1)))
        elseif token.text == "=" and token.line == set_line and code[at + 2].text == ";" then
            local first = (value.kind == "number" or value.text == "true")
                and start_of_element(code, at - 1)
            local element = first and lists.slice(code, first, at - 1) or {}
            local is_tested = tests:find(" " .. tokens.spelling(element) .. " ", 1, true)
            if first and first_name(element) == name and is_tested and value.text ~= "0" then
                return true
            end
        end
    end
    return false
end

---A counter that is read again to index a store, after an atomic whose result is dropped.
---@class gridsh.Recount
---@field counter string
---@field atomic_line integer
---@field store_line integer

local function rest_of_statement(code, at)
    local last = at
    while last < #code and not code[last + 1].text:find("^[;,)]$") do
        last = tokens.last_of(code, last + 1)
    end
    return lists.slice(code, at + 1, last)
end

local function add_recounts(found, code, call)
    local counter = first_name(inside(code, call + 1))
    local is_count = { [counter or ""] = true }
    for at = tokens.last_of(code, call + 1), #code do
        local before = code[at - 1]
        if code[at].text == "=" and before.kind == "name" then
            is_count[before.text] = has_name(rest_of_statement(code, at), is_count)
        elseif code[at].text == "=" and before.text == "]" and before.span then
            if has_name(inside(code, tokens.first_of(code, at - 1)), is_count) then
                local recount = { counter = counter, atomic_line = code[call].line }
                recount.store_line = code[at].line
                table.insert(found, recount)
            end
        end
    end
end

---@param code gridsh.CudaToken[]
---@return gridsh.Recount[]
function idioms.recounts(code)
    local COUNTS, found =
        { atomicAdd = true, atomicInc = true, atomicSub = true, atomicDec = true }, {}
    for at = 1, #code do
        if COUNTS[code[at].text] and is_dropped(code, at) then
            add_recounts(found, code, at)
        end
    end
    return found
end

return idioms
