-- Finds the local variables of device functions that are declared without a value, and follows each
-- declaration with the marker of kernels/include/gridsh_unset.h. Types are left to the compiler.
-- A divisor that starts as 0 gets a marker too. No line moves.
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local unset_locals = {}

---@class gridsh.UnsetLocal
---@field name string
---@field line integer
---@field is_indirect boolean it is in a header, so its line is none of the kernel's file
---@field from integer the position in the source before which its marker goes
---@field is_in_macro boolean? it gets no marker, since the macro may be used on the host too
---@field form "statement"|"counter"|"zero" a counter is declared by a `for`, and a zero is a divisor

local MARKERS = {
    statement = " GRIDSH_UNSET(%s, %d)",
    counter = " = GRIDSH_UNSET_COUNTER(%s, %d)",
    zero = " + GRIDSH_HIDDEN_ZERO",
}
local TAGS = set_of "struct class union enum"
local BUILT_IN = set_of "void bool char short int long signed unsigned float double __int128"
local QUALIFIERS = set_of "const volatile register typename struct union enum"
local ATTRIBUTES = set_of "__align__ alignas __attribute__"
local DECORATIONS = set_of "* const volatile __restrict__ __restrict"
local NO_TYPES = set_of [[
    return else do case default goto break continue delete new throw using typedef namespace template
    static extern constexpr auto operator asm __shared__ __constant__ __device__ __managed__]]

local function is_name(token)
    return token.kind == "name" and not NO_TYPES[token.text]
end

local function after_qualifiers(list, at)
    while QUALIFIERS[list[at].text] or ATTRIBUTES[list[at].text] do
        at = (ATTRIBUTES[list[at].text] and tokens.last_of(list, at + 1) or at) + 1
    end
    return at
end

---A macro may stand for `static` or `__shared__`, so a type is only built-in words, or one name.
---@return integer? index of the token after the type that starts at `at`
local function after_type(list, at)
    at = after_qualifiers(list, at)
    if BUILT_IN[list[at].text] then
        repeat
            at = after_qualifiers(list, at + 1)
        until not BUILT_IN[list[at].text]
        return at
    end
    while is_name(list[at]) do
        local has_arguments = list[at + 1].text == (list[at].text == "decltype" and "(" or "<")
        at = (has_arguments and tokens.last_of(list, at + 1) or at) + 1
        if list[at].text ~= "::" then
            return after_qualifiers(list, at)
        end
        at = at + 1
    end
    return nil
end

---@return integer? name the index of the name that the declarator at `at` declares
---@return integer after the index of the token after the declarator
local function read_declarator(list, at)
    while DECORATIONS[list[at].text] do
        at = at + 1
    end
    local name = is_name(list[at]) and not BUILT_IN[list[at].text] and at or nil
    at = at + 1
    while list[at].text == "[" do
        at = tokens.last_of(list, at) + 1
    end
    return name, after_qualifiers(list, at)
end

---@return boolean whether the tokens from `first` to `last` may set the variable, as `b = f(&a)` does
local function may_set(list, first, last, name)
    for at = first, last do
        local is_target = list[at - 1].text:find("^[&(,]$") or list[at + 1].text == "="
        if list[at].text == name and is_target then
            return true
        end
    end
    return false
end

---@return {name: integer, after: integer}[]? declarators nil if the statement is no declaration
---@return integer? ending the index of its semicolon
local function read_declarators(list, at)
    local declarators = {}
    at = after_type(list, at)
    while at do
        local name, after = read_declarator(list, at)
        if not name or not list[after].text:find("^[,;=({]$") then
            return nil
        end
        table.insert(declarators, { name = name, after = after })
        while not list[after].text:find("^[,;}]?$") do
            after = tokens.last_of(list, after) + 1
        end
        if list[after].text == ";" then
            return declarators, after
        end
        at = list[after].text == "," and after + 1 or nil
    end
    return nil
end

---Adds the variables of the statement at `at` that need a marker, if it is a declaration.
local function read_statement(search, list, at, is_loop)
    local declarators, ending = read_declarators(list, at)
    local is_number = BUILT_IN[list[at].text] or list[at].text:find("_t$")
    for _, declarator in ipairs(declarators or {}) do
        local token, after = list[declarator.name], declarator.after
        local is_plain = is_number and after == declarator.name + 1
        local is_unset = list[after].text:find("^[,;]$")
            and not may_set(list, after, ending, token.text)
        local is_zero = list[after].text == "="
            and list[after + 1].text == "0"
            and list[after + 2].text:find("^[,;]$")
        local form, last
        if is_unset and not is_loop then
            form, last = "statement", list[ending]
        elseif is_unset and is_plain then
            form, last = "counter", token
        elseif is_zero and is_plain and search.is_divisor[token.text] then
            form, last = "zero", list[after + 1]
        end
        if form then
            local found = { name = token.text, line = token.line + search.shift, form = form }
            found.from, found.is_indirect = last.to + 1, search.file ~= search.own_file
            table.insert(search.found, found)
        end
    end
end

local function divisors(list)
    local is_divisor = {}
    for at = 1, #list do
        if list[at].text == "/" or list[at].text == "%" then
            is_divisor[list[at + (list[at + 1].text == "=" and 2 or 1)].text] = true
        end
    end
    return is_divisor
end

---Whether the brace at `at` holds statements that run on the device. `is_inside` says so of the
---brace around it.
local function opens_device_code(search, list, at, is_inside)
    local has_call, is_on_device = false, is_inside
    at = at - 1
    while not list[at].text:find("^[;{}]?$") do
        local text = list[at].text
        if text == "constexpr" and list[at - 1].text ~= "if" or (TAGS[text] and not has_call) then
            return false
        end
        is_on_device = is_on_device or search.means_device[text]
        at = text == ")" and tokens.first_of(list, at) or at
        has_call = has_call or (text == ")" and not ATTRIBUTES[list[at - 1].text])
        at = at - 1
    end
    return is_on_device and (has_call or is_inside) or false
end

---Whether the token at `at` follows `case 1:` or `default:`.
local function follows_case(list, at)
    if list[at - 1].text ~= ":" then
        return false
    end
    repeat
        at = at - 1
    until list[at - 1].text:find("^[;{}?:]?$") or list[at - 1].kind == "directive"
    return list[at].text == "case" or list[at].text == "default"
end

local function starts_statement(list, at)
    local before = list[at - 1]
    return before.text:find("^[;{}]$") or before.kind == "directive" or follows_case(list, at)
end

local function starts_loop(list, at)
    return list[at - 1].text == "(" and list[at - 2].text == "for"
end

---Notes whether a macro stands for __device__, and the first variable that it leaves unset.
local function read_macro(search, directive)
    local name, _, body = directive.subject or "", tokens.of_macro(directive)
    local own, header_end = { found = {}, shift = search.shift, is_divisor = {} }, 0
    -- Its user gives the last semicolon. But `a * b` is no declaration.
    body[#body + 1] = BUILT_IN[body[1].text] and { text = ";", to = 0 } or nil
    for at = 1, #body do
        local token = body[at]
        search.means_device[name] = search.means_device[name] or search.means_device[token.text]
        search.unset_in[name] = search.unset_in[name] or search.unset_in[token.text]
        local is_loop = starts_loop(body, at)
        header_end = is_loop and tokens.last_of(body, at - 1) or header_end
        if is_loop or (at > header_end and (at == 1 or starts_statement(body, at))) then
            read_statement(own, body, at, is_loop)
        end
    end
    search.unset_in[name] = own.found[1] or search.unset_in[name]
end

---@param source string
---@param name string of its file
---@return gridsh.UnsetLocal[]
function unset_locals.find(source, name)
    local search, in_code = { found = {}, shift = 0, file = name, own_file = name }, {}
    local list = tokens.padded(tokens.of_source(source))
    search.is_divisor, search.unset_in = divisors(list), {}
    search.means_device = set_of "__global__ __device__"
    for at = 1, #list do
        local token, is_loop = list[at], starts_loop(list, at)
        local around = in_code[#in_code - (is_loop and 1 or 0)]
        local is_inside = around and around.holds_statements
        local hidden = is_inside and search.unset_in[token.text]
        if token.word == "line" then
            tokens.follow_line_directive(search, token)
        elseif token.word == "define" then
            read_macro(search, token)
        elseif hidden then
            table.insert(
                search.found,
                { name = hidden.name, line = hidden.line, is_in_macro = true }
            )
        elseif token.text == "{" or token.text == "(" then
            local holds = token.text == "{" and opens_device_code(search, list, at, is_inside)
            table.insert(in_code, { last = tokens.last_of(list, at), holds_statements = holds })
        elseif is_inside and (is_loop or starts_statement(list, at)) then
            read_statement(search, list, at, is_loop)
        end
        while in_code[1] and in_code[#in_code].last <= at do
            table.remove(in_code)
        end
    end
    return search.found
end

---Adds a variable's marker to the texts that go into a source.
---@param insertions table<integer, string> by the position that each goes before
---@param variable gridsh.UnsetLocal
function unset_locals.mark(insertions, variable)
    local marker =
        MARKERS[variable.form]:format(variable.name, variable.is_indirect and 0 or variable.line)
    insertions[variable.from] = (insertions[variable.from] or "") .. marker
end

return unset_locals
