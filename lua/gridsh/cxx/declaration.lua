-- One declaration at the top level of CUDA source: where it ends, and what it declares.
-- This reads no more of C++ than that takes. Mistakes are left for the compiler to find.
local lists = require "gridsh.lists"
local set_of = require "gridsh.set_of"

local declaration = {}

---@alias gridsh.DefinitionKind
---| "kernel"
---| "function"
---| "prototype"
---| "type"
---| "variable"
---| "macro"
---| "undef"
---| "setting" # bears on all that follows, as #include and `using namespace` do
---| "frame" # the #if or namespace around others
---| "check" # matters only where it was typed, as static_assert does
---| "host" # cannot be compiled for a GPU

---@class gridsh.Definition
---@field kind gridsh.DefinitionKind
---@field names string[] what it declares
---@field key string? set if only a definition with the same key replaces it
---@field params string? the parameter types of a function, to tell overloads apart
---@field serves string[]? for an operator or a method: the types whose users need it
---@field template {head: gridsh.CudaToken[], params: gridsh.CudaToken[]}? of a kernel
---@field value gridsh.CudaToken[]? of a macro without parameters, or of a constant
---@field is_float boolean? of a constant
---@field is_auto boolean? of a constant
---@field body gridsh.CudaToken[]? of a macro
---@field is_declaration boolean? of a macro that expands to whole declarations
---@field scope string the namespaces around it
---@field uses table<string, boolean> the names in it
---@field tests table<string, boolean> the names in its #if lines
---@field tokens gridsh.CudaToken[]

local ATTRIBUTES =
    set_of "__launch_bounds__ __align__ __attribute__ __cluster_dims__ __maxnreg__ alignas decltype noexcept"
local TAGS = set_of "struct class union enum"
local ON_DEVICE = set_of "__device__ __constant__ __managed__ __shared__"
local AFTER_DECLARATOR = set_of "= , ; [ {"
local CLOSER = { ["("] = ")", ["["] = "]", ["{"] = "}", ["<"] = ">" }

---The index of the token that closes a bracket. Any bracket but a brace gives up at a brace or a
---semicolon, so that a slip in a heading does not swallow what follows.
---@return integer? index nil if the source ends first
---@return integer? open_braces
local function closing(list, from)
    local opener, depth = list[from].text, 0
    for at = from, #list do
        local text = list[at].kind == "symbol" and list[at].text
        if text == opener then
            depth = depth + 1
        elseif text == CLOSER[opener] then
            depth = depth - 1
        elseif opener ~= "{" and (text == "{" or text == ";") then
            return at - 1
        end
        if depth == 0 then
            return at
        end
    end
    return nil, opener == "{" and depth or 0
end

---@param list {text: string}[]
---@return string
local function spelling(list)
    local words = {}
    for i, token in ipairs(list) do
        words[i] = token.text
    end
    return table.concat(words, " ")
end

---The declaration's outermost tokens. A bracket stands for all that it holds, in `inner`.
---@return table? parts nil if the source ends first
---@return integer last the index of its last token, or else the number of open braces
local function read_parts(list, from, macros)
    local parts, at = {}, from
    while list[at] do
        local token, previous = list[at], parts[#parts] or {}
        local part = { text = token.text, kind = token.kind }
        local is_bracket = CLOSER[token.text] and token.kind == "symbol"
        if token.text == "<" and (parts.has_value or previous.text == "operator") then
            is_bracket = false
        end
        if is_bracket then
            local to, open_braces = closing(list, at)
            if not to then
                return nil, open_braces --[[@as integer]]
            end
            part.inner, at = lists.slice(list, at + 1, to - 1), to
        end

        if token.text == "(" and ATTRIBUTES[previous.text] then
            table.remove(parts)
        elseif token.kind ~= "directive" then
            table.insert(parts, part)
        end
        parts.is_operator = parts.is_operator or token.text == "operator"
        if token.text == "=" and not parts.is_operator then
            parts.has_value = true
        elseif part == parts[#parts] and token.text == "(" and not parts.has_value then
            parts.call = parts.call or #parts
        end

        local macro = #parts == 2 and parts.call and macros[parts[1].text]
        local ends_expansion = macro and macro.is_declaration and (list[at + 1] or {}).text ~= ";"
        if
            token.text == ";"
            or token.text == "}"
            or (token.text == "{" and parts.call)
            or ends_expansion
        then
            return parts, at
        end
        at = at + 1
    end
    return nil, 0
end

---The words of a heading, with those that its macros stand for.
local function words_of(parts, macros)
    local words = {}
    local function add(list)
        for _, token in ipairs(list) do
            if token.kind == "name" and not words[token.text] then
                words[token.text] = true
                add(macros[token.text] and macros[token.text].body or {})
            end
        end
    end
    add(parts)
    return words
end

local function is_on_device(words)
    for word in pairs(ON_DEVICE) do
        if words[word] then
            return true
        end
    end
    return words.constexpr or false
end

---The parameters without their names.
local function types_among(params)
    local kept = {}
    for i, token in ipairs(params) do
        local before, after = params[i - 1], params[i + 1]
        local ends_param = not after or after.text == ","
        if not (token.kind == "name" and ends_param and before and before.text ~= ",") then
            table.insert(kept, token)
        end
    end
    return kept
end

local function names_among(list)
    local names = {}
    for _, token in ipairs(list) do
        if token.kind == "name" and token.text ~= "const" then
            table.insert(names, token.text)
        end
    end
    return names
end

---The class of a method that is defined outside it.
local function class_of(parts)
    for at = parts.call, 2, -1 do
        if parts[at].text == "::" then
            return (parts[at - 1].inner and parts[at - 2] or parts[at - 1]).text
        end
    end
end

local function describe_function(parts, words)
    local params = parts[parts.call].inner
    local at = parts.call - 1
    local arguments = at > 1 and parts[at].text == "<" and parts[at].inner
    at = arguments and at - 1 or at
    local name, has_body = parts[at].text, parts[#parts].text == "{"
    local found = { names = { name }, params = spelling(types_among(params)) }

    if words.__global__ then
        found.kind = (has_body or arguments) and "kernel" or "check"
        if words.template and parts[2].inner and #parts[2].inner > 0 then
            found.template = { head = parts[2].inner, params = params }
        end
    elseif not is_on_device(words) then
        found.kind = "host"
        return found
    else
        found.kind = has_body and "function" or "prototype"
    end

    if parts.is_operator or (at > 2 and parts[at - 1].text == "::") then
        local class = class_of(parts)
        found.names, found.serves = {}, class and { class } or names_among(types_among(params))
        found.key = spelling(lists.slice(parts, 1, parts.call)) .. found.params
    elseif arguments then
        found.key = ("%s<%s>"):format(name, spelling(arguments))
    elseif found.kind == "prototype" then
        found.key = ("%s(%s)"):format(name, found.params)
    end
    return found
end

local function add_enumerators(names, body)
    for i, token in ipairs(body) do
        if token.kind == "name" and (i == 1 or body[i - 1].text == ",") then
            table.insert(names, token.text)
        end
    end
end

local function declared_names(parts, words)
    local names, is_in_value = {}, false
    for i, part in ipairs(parts) do
        local before, after = parts[i - 1] or {}, parts[i + 1] or {}
        if part.text == "=" or part.text == "," then
            is_in_value = part.text == "="
        elseif part.text == "{" and words.enum and not (words.class or words.struct) then
            add_enumerators(names, part.inner)
        elseif part.text == "(" and not is_in_value and (part.inner[1] or {}).text == "*" then
            table.insert(names, names_among(part.inner)[1])
        elseif part.kind == "name" and not is_in_value and not TAGS[part.text] then
            local is_tag = TAGS[before.text] and after.text == ":"
            local is_base = before.text == ":" or before.text == "public"
            if is_tag or (AFTER_DECLARATOR[after.text] and not is_base) then
                table.insert(names, part.text)
            end
        end
    end
    return names
end

local function value_of(list)
    for at, token in ipairs(list) do
        if token.text == "=" then
            return lists.slice(list, at + 1, #list - 1)
        end
    end
end

local function describe_data(parts, words, list)
    local names = declared_names(parts, words)
    local is_type = words.typedef or words.using
    for tag in pairs(TAGS) do
        is_type = is_type or words[tag]
    end
    if #names == 0 then
        return { kind = "setting", names = {}, key = spelling(list) }
    elseif is_type then
        local is_forward = #parts == 3 and TAGS[parts[1].text]
        return {
            kind = is_forward and "prototype" or "type",
            names = names,
            key = is_forward and spelling(list) or nil,
        }
    end
    local is_constant = (words.const or words.constexpr) and parts.has_value
    if not is_constant and not is_on_device(words) then
        return { kind = "host", names = names }
    end
    local found = { kind = "variable", names = names }
    if is_constant and #names == 1 then
        found.value = value_of(list)
        found.is_float = words.float or words.double
        found.is_auto = words.auto
    end
    return found
end

local function describe(parts, list, macros)
    local words, first = words_of(parts, macros), parts[1].text
    local is_pointer_to_function = parts.call and (parts[parts.call].inner[1] or {}).text == "*"
    if first == "static_assert" or #parts == 1 or parts.call == 1 then
        return { kind = "check", names = {} }
    elseif first == "namespace" or (first == "using" and not parts.has_value) then
        return { kind = "setting", names = {}, key = spelling(list) }
    elseif parts.call == 2 and macros[first] and macros[first].is_declaration then
        return {
            kind = words.__global__ and "kernel" or "setting",
            names = {},
            key = spelling(list),
        }
    elseif parts.call and not is_pointer_to_function and not words.typedef then
        return describe_function(parts, words)
    end
    return describe_data(parts, words, list)
end

---@param list gridsh.CudaToken[]
---@param from integer
---@param macros table<string, table> those defined so far
---@return gridsh.Definition? definition nil if the source ends first
---@return integer last the index of its last token, or else the number of open braces
function declaration.read(list, from, macros)
    local parts, last = read_parts(list, from, macros)
    if not parts then
        return nil, last
    end
    local own = lists.slice(list, from, last)
    local definition = describe(parts, own, macros)
    definition.tokens = own
    return definition, last
end

return declaration
