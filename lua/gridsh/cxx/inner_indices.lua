-- Finds the subscripts whose bounds are lost in PTX, such as the [x] of tile[y][x] and the [i] of
-- cell.items[i], and passes their indices through kernels/include/gridsh_index.h. Types are left to
-- the compiler, which marks only the indices of true arrays. No line moves.
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local inner_indices = {}

---@class gridsh.InnerSubscript
---@field row string what is indexed, such as "tile[y]"
---@field name string? the variable or member that `row` ends with, such as "tile"
---@field is_member boolean? `row` ends with a member's name
---@field may_be_member boolean a macro or parentheses hide what `row` is
---@field line integer
---@field is_indirect boolean it is in a macro or a header, so its code goes under other lines
---@field from integer the position of its [ in the source
---@field to integer that of its ]

local BEFORE_VALUE =
    set_of "return else do case delete throw sizeof if while switch for asm and or not"
local BEFORE_CONDITION = set_of "if while"
local STATEMENT_ENDS = set_of "; { }"
local DECORATIONS = set_of "* & && const volatile __restrict__ __restrict"
local ATTRIBUTES = set_of "__align__ alignas __attribute__ decltype"
-- Their arguments are not evaluated on the device.
local LEFT_ALONE = set_of "static_assert sizeof decltype alignof offsetof"

local function is_name(token)
    return token.kind == "name" and not BEFORE_VALUE[token.text]
end

---In `a < b && c > d`, the bracket matcher pairs two comparisons.
local function closes_template(list, at)
    return list[at].text == ">" and list[at].span ~= nil and list[at + 1].text == "::"
end

local function ends_operand(token)
    return is_name(token) or token.text == "]" or token.text == ")"
end

---The ) at `at` ends a cast or a condition unless the ( follows something that can be called.
local function ends_call(list, at)
    local before = tokens.first_of(list, at) - 1
    return is_name(list[before]) or (list[before].text == ">" and list[before].span ~= nil)
end

---Where the postfix expression starts that ends at `at`.
local function start_of(list, at)
    local token = list[at]
    if token.span and token.span < 0 then
        local opener = tokens.first_of(list, at)
        local continues = token.text ~= ")" and ends_operand(list[opener - 1])
            or token.text == ")" and ends_call(list, at)
        return continues and start_of(list, opener - 1) or opener
    end
    local link = list[at - 1].text
    if link == "#" and list[at - 2].text == "#" then -- the name is pasted together
        return start_of(list, at - 3)
    end
    if link == "::" and not (is_name(list[at - 2]) or closes_template(list, at - 2)) then
        return at - 1
    end
    return (link == "." or link == "->" or link == "::") and start_of(list, at - 2) or at
end

---Whether the tokens from `at` are a type and then a declarator.
local function starts_declaration(list, at)
    if not is_name(list[at]) then
        return false
    end
    repeat
        local has_arguments = list[at + 1].text == (ATTRIBUTES[list[at].text] and "(" or "<")
        at = (has_arguments and tokens.last_of(list, at + 1) or at) + 1
        local is_qualified = list[at].text == "::"
        at = at + (is_qualified and 1 or 0)
    until not is_qualified
    while DECORATIONS[list[at].text] do
        at = at + 1
    end
    return is_name(list[at])
end

local function ends_statement(token)
    return STATEMENT_ENDS[token.text] or token.kind == "directive" or token == tokens.NONE
end

---Whether the name at `at` is being declared, as b is in `float a[2][2] = {}, *b[2][2]`.
local function is_declarator(list, at)
    if is_name(list[at - 1]) then
        return true
    end
    local is_past_comma = false
    at = at - 1
    while true do
        local token = list[at]
        local is_initialiser = token.text == "}" and list[at + 1].text == ","
        if token.text == "(" or token.text == "[" then
            return list[at - 1].text == "for" and starts_declaration(list, at + 1)
        elseif token.text == "=" and not is_past_comma then
            return false
        elseif ends_statement(token) and not is_initialiser then
            local opens_list = token.text == "{" and list[at - 1].text:find("^[=,]$")
            return not opens_list and starts_declaration(list, at + 1)
        end
        is_past_comma = is_past_comma or token.text == ","
        at = (token.text == ">" and at or tokens.first_of(list, at)) - 1
    end
end

---Whether the parentheses at `at` are those of `float (*rows)[4]`, or of a cast to such a type.
local function has_declarator_in_parentheses(list, first, last)
    for at = first, last do
        if list[at].text == "(" and list[at + 1].text:find("^[*&]$") then
            local is_type = is_name(list[at - 1]) or list[at - 1].text == ">"
            local is_abstract = list[at + 2].text == ")"
            if (is_type or is_abstract) and list[tokens.last_of(list, at) + 1].text == "[" then
                return at == first or at == first + 1 or list[at - 1].text == ">"
            end
        end
    end
    return false
end

local function is_address_operator(list, at)
    local before = list[at - 1]
    if list[at].text ~= "&" or before.text ~= ")" then
        local ends_step = before.text:find("^[+-]$") and list[at - 2].text == before.text
        return list[at].text == "&"
            and not (ends_operand(before) or before.kind == "number" or ends_step)
    end
    local type_end = list[at - 2].text
    return type_end == "*" or type_end == "long" or type_end:find("_t$") ~= nil
end

---Whether the pointer that the & at `at` gives is used at once, by an atomic or through a cast.
---Its operand ends at `last`.
local function is_dereferenced(list, at, last)
    local is_cast = list[at - 1].text == ")" or list[at - 2].text == ">"
    local after = { list[last + 1], list[last + 2], list[last + 3], list[last + 4] }
    if is_cast and tokens.spelling(after, "") == ")[0]" then
        return true
    elseif list[at - 1].text == ")" then
        at = tokens.first_of(list, at - 1)
    elseif list[at - 1].text == "(" and list[at - 2].text == ">" and list[at - 2].span then
        at = tokens.first_of(list, at - 2) - 1
    end
    local before, callee = list[at - 1].text, list[at - 2].text
    return before == "*"
        or before == "(" and (callee == "*" or callee:find("^atomic%u") or callee == "__ldg")
end

---`&tile[y][16]` may be the end of a row, and `&tile[0][i]` a place in the flat tile.
local function gives_only_address(list, first, last)
    local at = first - 1
    while list[at].text == "(" and tokens.last_of(list, at) == last + 1 do
        at, last = at - 1, last + 1
    end
    local goes_on = list[last + 1].text:find("^[[.]$") or list[last + 1].text == "->"
    return not goes_on and is_address_operator(list, at) and not is_dereferenced(list, at, last)
end

local function ends_in_member(list, at)
    return list[at].kind == "name" and (list[at - 1].text == "." or list[at - 1].text == "->")
end

---Whether the parentheses that close at `at` may hold a row, or call what gives one. A cast, an
---address or a sum is only a pointer, and `if (c) [&] {...}` has no subscript.
local function may_give_row(list, at, bounded)
    local opener = tokens.first_of(list, at)
    if list[opener + 1].text == "*" or is_name(list[opener - 1]) then
        return true
    end
    local is_row = list[at - 1].text == "]"
        or ends_in_member(list, at - 1)
        or bounded[list[at - 1].text]
    return is_row
        and not BEFORE_CONDITION[list[opener - 1].text]
        and start_of(list, at - 1) == opener + 1
end

---@param bounded table<string, "member"|"reference"|"parameter"> names that may stand for part of a variable
---@return integer? first token of the row, if the [ at `at` opens an inner subscript
local function row_before(list, at, bounded)
    local before, last = list[at - 1], tokens.last_of(list, at)
    local is_row = before.text == "]"
        or ends_in_member(list, at - 1)
        or bounded[before.text]
        or before.text == ")" and may_give_row(list, at - 1, bounded)
    if not is_row or last <= at + 1 or (last == at + 2 and list[at + 1].text == "0") then
        return nil
    end
    local first = start_of(list, at - 1)
    local is_value = (is_name(list[first]) or list[first].text:find("^[(:]"))
        and list[first - 1].text ~= "#"
        and not is_declarator(list, first)
        and not has_declarator_in_parentheses(list, first, at)
    return is_value and not gives_only_address(list, first, last) and first or nil
end

local function describe(list, first, at, bounded)
    local parts, name_at = {}, at - 1
    for i = first, at - 1 do
        local is_apart = i > first and list[i].from > list[i - 1].to + 1
        parts[#parts + 1] = (is_apart and " " or "") .. list[i].text
    end
    while list[name_at].text == "]" do
        name_at = tokens.first_of(list, name_at) - 1
    end
    return {
        row = table.concat(parts),
        name = list[name_at].kind == "name" and list[name_at].text or nil,
        is_member = ends_in_member(list, at - 1) or bounded[list[at - 1].text] == "member",
        may_be_member = list[at - 1].text == ")" or bounded[list[at - 1].text] == "parameter",
        from = list[at].from,
        to = list[tokens.last_of(list, at)].from,
    }
end

local function opens_struct(list, at)
    repeat
        at = tokens.first_of(list, at - 1 > 0 and at - 1 or 1)
        if list[at].text == "struct" or list[at].text == "class" or list[at].text == "union" then
            return true
        end
    until at == 1 or ends_statement(list[at]) or list[at].text == "=" or list[at].text == "("
    return false
end

---Whether the name at `at`, which follows an &, may be declared as a reference to an array.
local function may_refer_to_array(list, at, is_array_type)
    local type_end = at - (list[at - 2].text == "const" and 3 or 2)
    return list[type_end].text == "auto"
        or is_array_type[list[type_end].text]
        or list[type_end].text == "(" and list[at + 1].text == ")" and list[at + 2].text == "["
end

---The names that `typedef` and `using` give to array types, and the parameters of templates.
local function possible_array_types(list)
    local is_array_type, in_typedef, alias = {}, false, nil
    for at = 1, #list do
        local token = list[at]
        if token.text == ";" then
            in_typedef, alias = false, nil
        elseif token.text == "typedef" then
            in_typedef = true
        elseif token.text == "using" then
            alias = list[at + 1].text
        elseif token.text == "typename" or token.text == "class" then
            is_array_type[list[at + 1].text] = true
        elseif token.text == "[" and (in_typedef or alias) then
            is_array_type[alias or list[at - 1].text] = true
        end
    end
    return is_array_type
end

---Methods name their struct's arrays alone, and a reference may stand for a row.
local function bounded_names(list)
    local bounded, in_struct, is_array_type = {}, {}, possible_array_types(list)
    for at = 2, #list do
        local token, before = list[at], list[at - 1].text
        if token.text == "{" then
            table.insert(in_struct, opens_struct(list, at))
        elseif token.text == "}" then
            table.remove(in_struct)
        elseif token.kind == "name" and (before == "&" or before == "&&") then
            if may_refer_to_array(list, at, is_array_type) then
                bounded[token.text] = bounded[token.text] or "reference"
            end
        elseif token.kind == "name" and in_struct[#in_struct] and list[at + 1].text == "[" then
            bounded[token.text] = "member"
        end
    end
    return bounded
end

---A macro such as `REPEAT(i, n) {` only looks as if it began a function.
local function opens_parameters(list, at, is_macro)
    local after = list[tokens.last_of(list, at) + 1].text
    return list[at].text == "("
        and is_name(list[at - 1])
        and after == "{"
        and list[at - 1].text ~= "constexpr"
        and not (is_macro[list[at - 1].text] and ends_statement(list[at - 2]))
end

local scan

local function scan_macro(search, directive)
    local parameters, body = tokens.of_macro(directive)
    local outside = search.bounded
    search.bounded = setmetatable({}, { __index = outside })
    for _, parameter in ipairs(parameters) do
        search.bounded[parameter] = "parameter"
    end
    scan(search, body, true)
    search.bounded, search.is_macro[directive.subject or ""] = outside, true
end

function scan(search, list, is_macro)
    local at = 1
    while at <= #list do
        local token = list[at]
        local first = token.text == "[" and row_before(list, at, search.bounded)
        if first then
            local subscript = describe(list, first, at, search.bounded)
            subscript.line = token.line + search.shift
            subscript.is_indirect = is_macro or search.file ~= search.own_file
            table.insert(search.found, subscript)
        elseif token.word == "define" then
            scan_macro(search, token)
        elseif token.word == "line" then
            tokens.follow_line_directive(search, token)
        elseif
            token.text == "("
            and (LEFT_ALONE[list[at - 1].text] or opens_parameters(list, at, search.is_macro))
        then
            at = tokens.last_of(list, at)
        end
        at = at + 1
    end
end

---@param source string
---@param name string of its file
---@return gridsh.InnerSubscript[] subscripts in the order of the source
function inner_indices.find(source, name)
    local list = tokens.padded(tokens.of_source(source))
    local search =
        { found = {}, bounded = bounded_names(list), shift = 0, file = name, own_file = name }
    search.is_macro = {}
    scan(search, list)
    return search.found
end

---Adds a subscript's marker to the texts that go into a source.
---@param insertions table<integer, string> by the position that each goes before
---@param subscript gridsh.InnerSubscript
---@param number integer its place among the source's subscripts
function inner_indices.mark(insertions, subscript, number)
    -- C declares a member of any length as `float items[1]`.
    local least = (subscript.is_member or subscript.may_be_member) and 2 or 1
    local opening = "(gridsh_row<decltype(%s), %d, %d>::gridsh_index(("
    insertions[subscript.from + 1] = opening:format(subscript.row, number, least)
    insertions[subscript.to] = ")))"
end

---`assert` quotes its condition with the markers in it.
---@param text string
---@return string? text as it was written; nil if it is cut short in a marker
function inner_indices.unmark(text)
    repeat
        local count
        text, count = text:gsub(
            "%(gridsh_row<decltype%b(), %d+, %d+>::gridsh_index(%b())%)",
            function(index)
                return index:sub(3, -3)
            end
        )
    until count == 0
    return not text:find("(gridsh_", 1, true) and text or nil
end

return inner_indices
