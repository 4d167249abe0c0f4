-- Small changes to a source, with which a cure is tried. They go by the look of the tokens, so the
-- caller has to run the result to learn whether it means the same. None moves a line.
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local edits = {}

local BEFORE_USE = { ["return"] = true, ["else"] = true, ["do"] = true }
local TAKES_ANGLE = set_of "sin sinf cos cosf tan tanf sincos sincosf"
local LEAST_HUGE_ANGLE = 105615 -- where CUDA's sinf turns to its slow path

---@param change fun(list: gridsh.CudaToken[], at: integer, put: fun(token: gridsh.CudaToken, text: string))
---@return string? source nil if `change`, which is called at each token, puts nothing in its place
local function edited(source, change)
    local list, texts = tokens.of_source(source), {}
    local function put(token, text)
        texts[token] = text
    end
    for at in ipairs(list) do
        change(list, at, put)
    end
    local parts, done = {}, 0
    for _, token in ipairs(list) do
        if texts[token] then
            table.insert(parts, source:sub(done + 1, token.from - 1) .. texts[token])
            done = token.to
        end
    end
    return parts[1] and table.concat(parts) .. source:sub(done + 1)
end

local function text_at(list, at)
    return list[at] and list[at].text
end

---@param source string
---@param name string of a function
---@param statement string
---@return string? source in which the function starts with the statement
function edits.start_with(source, name, statement)
    return edited(source, function(list, at, put)
        if list[at].text == name and text_at(list, at + 1) == "(" then
            local body = list[tokens.last_of(list, at + 1) + 1]
            if body and body.text == "{" then
                put(body, "{ " .. statement)
            end
        end
    end)
end

---@param source string
---@param replacements table<string, string> by a built-in index such as "threadIdx.y"
---@return string?
function edits.replace_indices(source, replacements)
    return edited(source, function(list, at, put)
        local text = replacements[tokens.spelling(lists.slice(list, at, at + 2), "")]
        if text then
            put(list[at], ("(%s)"):format(text))
            put(list[at + 1], "")
            put(list[at + 2], "")
        end
    end)
end

---@param source string
---@param changes {from: integer, to: integer, text: string}[] in the order of the source
---@return string source with each text in place of those bytes
function edits.replace(source, changes)
    local parts, done = {}, 0
    for i, change in ipairs(changes) do
        local line_ends = source:sub(change.from, change.to):gsub("[^\n]", "")
        parts[i] = source:sub(done + 1, change.from - 1) .. change.text .. line_ends
        done = change.to
    end
    return table.concat(parts) .. source:sub(done + 1)
end

---@param token gridsh.CudaToken
---@return string? text of a constant of type double, as a float
function edits.as_float(token)
    local text = token.text
    if token.kind == "name" then
        return text:find("^M_[%u%d_]+$") and "(float)" .. text or nil
    end
    local is_double = token.kind == "number" and text:find("^[%d.]*[.eE][%d+eE-]*$")
    return is_double and text .. "f" or nil
end

---@param source string
---@return string? source in which each constant of type double is a float, in macros too
function edits.float_literals(source)
    return edited(source, function(list, at, put)
        local token = list[at]
        local body = token.word == "define" and edits.float_literals(token.text:sub(2))
        local text = body and "#" .. body or edits.as_float(token)
        if text then
            put(token, text)
        end
    end)
end

---@param source string
---@param line integer? by default, every line
---@return string? source in which the sines, cosines and tangents of that line, and of all macros,
---get no huge angle. Other angles keep their values and their types
function edits.small_angles(source, line)
    return edited(source, function(list, at, put)
        local token = list[at]
        local body = token.word == "define" and edits.small_angles(token.text:sub(2))
        local is_call = TAKES_ANGLE[token.text] and text_at(list, at + 1) == "("
        if body then
            put(token, "#" .. body)
        elseif is_call and (not line or token.line == line) then
            local after, closer = at + 2, tokens.last_of(list, at + 1)
            while after < closer and list[after].text ~= "," do
                after = tokens.last_of(list, after) + 1
            end
            if after <= closer then
                local angle = tokens.spelling(lists.slice(list, at + 2, after - 1))
                local limit = ("decltype(1.f * (%s))(%d)"):format(angle, LEAST_HUGE_ANGLE)
                put(list[at + 1], "(fmod(1.f * (")
                put(list[after], ("), %s)%s"):format(limit, list[after].text))
            end
        end
    end)
end

---The index of the last token of the statement that starts at `at`, leaving out any `else`.
local function end_of_statement(list, at)
    while list[at + 1] and list[at].text ~= ";" and list[at].text ~= "{" do
        at = tokens.last_of(list, at) + 1
    end
    return list[at] and tokens.last_of(list, at) or #list
end

---@return string? type such as "float4", if the name at `at` follows a cast to a pointer to that
local function cast_before(list, at)
    local LONGEST_CAST = 6 -- float4 * > ( & (
    local before = tokens.spelling(lists.slice(list, math.max(at - LONGEST_CAST, 1), at - 1))
    return before:match("([%w_]+) %* [)>][ (&]*$")
end

---Assertions that a row's size suits each type that the array is cast to.
local function alignment_tests(list, name, row)
    local tests = {}
    for at, token in ipairs(list) do
        local cast = token.text == name and cast_before(list, at)
        if cast and cast ~= "void" and cast ~= "const" then
            table.insert(
                tests,
                (' static_assert(sizeof(%s) %% alignof(%s) == 0, "");'):format(row, cast)
            )
        end
    end
    return table.concat(tests)
end

local function is_declared_shared(list, at)
    repeat
        at = at - 1 + math.min(list[at - 1] and list[at - 1].span or 0, 0)
    until not list[at] or list[at].text == "__shared__" or list[at].text:find("^[;{]$")
    return text_at(list, at) == "__shared__"
end

---The result does not compile if its rows are misaligned for a type that the array is cast to.
---@param source string
---@param name string of a __shared__ array
---@param elements integer
---@return string? source with longer rows; nil if the array has none, or is also used as a flat one
function edits.pad_rows(source, name, elements)
    local is_flattened = false
    local padded = edited(source, function(list, at, put)
        if list[at].text ~= name then
            return
        end
        local row, first_row = at + 1, name
        while text_at(list, row) == "[" and text_at(list, tokens.last_of(list, row) + 1) == "[" do
            row, first_row = tokens.last_of(list, row) + 1, first_row .. "[0]"
        end
        if row > at + 1 and is_declared_shared(list, at) then
            put(list[row], "[(")
            put(list[tokens.last_of(list, row)], (") + %d]"):format(elements))
            local ending = list[end_of_statement(list, at)]
            put(ending, ending.text .. alignment_tests(list, name, first_row))
        end
        local use = tokens.spelling(lists.slice(list, math.max(at - 1, 1), at + 6), "")
        is_flattened = is_flattened
            or (use:find("^&[%w_]+%[0%]%[0%]") or use:find("^%)[%w_]+[);]")) ~= nil
    end)
    return not is_flattened and padded or nil
end

---@param source string
---@param name string of an array with two dimensions
---@return string? source in which it is declared with its extents the other way round
function edits.swap_extents(source, name)
    return edited(source, function(list, at, put)
        local is_declared = list[at].text == name
            and at > 1
            and (list[at - 1].kind == "name" or is_declared_shared(list, at))
        local second = text_at(list, at + 1) == "[" and tokens.last_of(list, at + 1) + 1
        if
            is_declared
            and second
            and text_at(list, second) == "["
            and not BEFORE_USE[list[at - 1].text]
        then
            local last = tokens.last_of(list, second)
            for inside = at + 1, last do
                put(list[inside], "")
            end
            local swapped =
                lists.append(lists.slice(list, second, last), lists.slice(list, at + 1, second - 1))
            put(list[last], tokens.spelling(swapped))
        end
    end)
end

---The names that a declaration declares, from the token at `at` up to its semicolon.
---@return string[] names, gridsh.CudaToken? semicolon
local function declared_from(list, at)
    local names, is_in_value = {}, false
    while list[at + 1] and list[at].text ~= ";" do
        local text, after = list[at].text, list[at + 1].text
        if text == "=" or text == "," then
            is_in_value = text == "="
        elseif list[at].kind == "name" and not is_in_value and after:find("^[[,;=]$") then
            table.insert(names, text)
        end
        at = tokens.last_of(list, at) + 1
    end
    return names, text_at(list, at) == ";" and list[at] or nil
end

---@param source string
---@param prefix string
---@return string? source in which each __shared__ variable of a function has a local pointer to it,
---whose name is the variable's after the prefix. It is volatile, so that the compiler keeps it
function edits.point_at_shared(source, prefix)
    local function_end = 0
    return edited(source, function(list, at, put)
        local before = at > 1 and list[at - 1].text
        if list[at].text == "{" and (before == ")" or before == "const") then
            function_end = math.max(function_end, tokens.last_of(list, at))
        elseif list[at].text == "__shared__" and at < function_end then
            local names, semicolon = declared_from(list, at + 1)
            local pointers = lists.map(names, function(name)
                return (" { auto *volatile %s%s = &%s; }"):format(prefix, name, name)
            end)
            if semicolon then
                put(semicolon, ";" .. table.concat(pointers))
            end
        end
    end)
end

---Whether the counter of the `for` at `loop`, or a variable made from it, indexes one of the arrays.
local function walks_through(list, loop, is_array)
    local is_counter, assigned = {}, nil
    local header_end = tokens.last_of(list, loop + 1)
    for at = loop + 2, end_of_statement(list, header_end + 1) do
        local text = list[at].text
        if text_at(list, at + 1) == "=" and list[at].kind == "name" then
            assigned, is_counter[text] = text, is_counter[text] or at < header_end
        elseif is_array[text] and text_at(list, at + 1) == "[" then
            local after = at + 1
            while text_at(list, after) == "[" do
                after = tokens.last_of(list, after) + 1
            end
            for inside = at + 2, after - 1 do
                if is_counter[list[inside].text] then
                    return true
                end
            end
        elseif text == ";" or text == "[" then
            assigned = nil
        elseif assigned and is_counter[text] then
            is_counter[assigned] = true
        end
    end
    return false
end

---@param source string
---@param is_array table<string, boolean> by name
---@return string? source in which the loops that index those arrays are unrolled
function edits.unroll(source, is_array)
    return edited(source, function(list, at, put)
        local is_loop = list[at].text == "for" and text_at(list, at + 1) == "("
        if is_loop and walks_through(list, at, is_array) then
            put(list[at], '_Pragma("unroll") for')
            if at > 1 and list[at - 1].subject == "unroll" then
                put(list[at - 1], "")
            end
        end
    end)
end

return edits
