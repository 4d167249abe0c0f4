-- The value of a constant expression, worked out as the compiler would.
local c_types = require "gridsh.cxx.c_types"
local dtype = require "gridsh.util.dtype"

local expression = {}

local KNOWN = { M_PI = math.pi, warpSize = 32, ["true"] = 1, ["false"] = 0 }

local PRECEDENCE = {}
for level, operators in ipairs {
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< <= > >=",
    "<< >>",
    "+ -",
    "* / %",
} do
    for operator in operators:gmatch("%S+") do
        PRECEDENCE[operator] = level
    end
end

local function truth(condition)
    return condition and 1 or 0
end

local function apply(operator, left, right)
    if operator == "/" then
        return c_types.divide(left, right)
    elseif operator == "%" then
        return math.fmod(left, right)
    elseif operator == "&&" then
        return truth(left ~= 0 and right ~= 0)
    elseif operator == "||" then
        return truth(left ~= 0 or right ~= 0)
    end
    local in_lua = ({ ["^"] = "~", ["!="] = "~=" })[operator] or operator
    local result = load("local a, b = ...; return a " .. in_lua .. " b")(left, right)
    return type(result) == "boolean" and truth(result) or result
end

-- Each macro in a chain can double the text.
local MOST_STEPS = 20000

---Macros are replaced as text, so `1 + 2` times 2 is 5. The result is a list of spellings,
---with numbers for the macros whose values are known.
local function expand(list, macros, expanding, out)
    for i, token in ipairs(list) do
        out.steps = out.steps + 1
        assert(out.steps <= MOST_STEPS)
        local macro, before = macros[token.text], list[i - 1] or {}
        local is_asked_about = before.text == "defined"
            or (before.text == "(" and (list[i - 2] or {}).text == "defined")
        if macro and macro.number and not is_asked_about then
            table.insert(out, macro.number)
        elseif macro and macro.value and not expanding[token.text] and not is_asked_about then
            expanding[token.text] = true
            expand(macro.value, macros, expanding, out)
            expanding[token.text] = nil
        elseif token.text == ">" and before.text == ">" then
            out[#out] = ">>"
        else
            table.insert(out, token.text)
        end
    end
    return out
end

---Each method raises an error where the text is not a number that can be worked out here.
local Parser = {}
Parser.__index = Parser

function Parser:take(wanted)
    local word = assert(self.words[self.at])
    assert(not wanted or word == wanted)
    self.at = self.at + 1
    return word
end

function Parser:accept(word)
    return self.words[self.at] == word and self:take()
end

---type = word+ ")"
function Parser:type_name()
    local words = {}
    while not self:accept(")") do
        table.insert(words, self:take())
    end
    return table.concat(words, " ")
end

function Parser:defined()
    local has_brackets = self:accept("(")
    local name = self:take()
    if has_brackets then
        self:take(")")
    end
    return truth(self.macros[name])
end

---unary = ("-" | "+" | "~" | "!" | "(" type) unary | "(" expression ")" | "sizeof" "(" type | number | name
function Parser:unary()
    local word = self:take()
    if type(word) == "number" then
        return word
    elseif word == "-" then
        return -self:unary()
    elseif word == "+" then
        return self:unary()
    elseif word == "~" then
        return ~self:unary()
    elseif word == "!" then
        return truth(self:unary() == 0)
    elseif word == "defined" then
        return self:defined()
    elseif word == "sizeof" then
        self:take("(")
        return assert(c_types.size(self:type_name()))
    elseif word == "(" and c_types.is_type_word(tostring(self.words[self.at])) then
        local is_float = dtype.is_float(assert(c_types.parse(self:type_name())))
        return is_float and self:unary() + 0.0 or c_types.truncate(self:unary())
    elseif word == "(" then
        local value = self:expression()
        self:take(")")
        return value
    end
    return assert(c_types.literal(word) or self.values[word] or KNOWN[word] or self.unknown)
end

---binary = unary (operator binary)*
function Parser:binary(lowest)
    local value = self:unary()
    while (PRECEDENCE[self.words[self.at]] or 0) >= lowest do
        local operator = self:take()
        value = apply(operator, value, self:binary(PRECEDENCE[operator] + 1))
    end
    return value
end

---expression = binary ("?" expression ":" expression)?
function Parser:expression()
    local value = self:binary(1)
    if not self:accept("?") then
        return value
    end
    local if_true = self:expression()
    self:take(":")
    local if_false = self:expression()
    return value ~= 0 and if_true or if_false
end

---@param list gridsh.CudaToken[]
---@param macros table<string, {value: gridsh.CudaToken[]?, number: number?}|false>
---@param values table<string, number> of constants
---@param unknown number? the value of a name that has none
---@return number? value nil if it cannot be worked out here
function expression.evaluate(list, macros, values, unknown)
    local is_expanded, words = pcall(expand, list, macros, {}, { steps = 0 })
    if not is_expanded then
        return nil
    end
    local parser = { words = words, at = 1, macros = macros, values = values, unknown = unknown }
    local is_number, value = pcall(Parser.expression, setmetatable(parser, Parser))
    return is_number and parser.at > #words and value or nil
end

return expression
