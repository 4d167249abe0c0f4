-- Moving a compiled chunk down its file. Lua numbers a chunk's lines from 1, and blank lines in
-- front of each entry would make a long file cost the square of its length. So the numbers are
-- changed in the chunk's precompiled form, whose layout is the same in every release of Lua 5.4.
local line_numbers = {}

local HEADER_BYTES, INSTRUCTION_BYTES, UPVALUE_BYTES = 32, 4, 3
local INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 3, 19, 4, 20
local NUMBER_BYTES = { [INTEGER] = string.packsize("j"), [FLOAT] = string.packsize("n") }

local Reader = {}
Reader.__index = Reader

function Reader:skip(bytes)
    self.at = self.at + bytes
end

function Reader:byte()
    self:skip(1)
    return self.dump:byte(self.at - 1)
end

---Seven bits to a byte, highest first. The top bit marks the last byte.
function Reader:count()
    local value = 0
    repeat
        local byte = self:byte()
        value = value << 7 | byte & 0x7f
    until byte >= 0x80
    return value
end

local function encode_count(value)
    local bytes = string.char(value & 0x7f | 0x80)
    while value >= 0x80 do
        value = value >> 7
        bytes = string.char(value & 0x7f) .. bytes
    end
    return bytes
end

function Reader:string()
    self:skip(math.max(self:count() - 1, 0))
end

function Reader:line()
    table.insert(self.pieces, self.dump:sub(self.copied + 1, self.at - 1))
    table.insert(self.pieces, encode_count(self:count() + self.lines_down))
    self.copied = self.at - 1
end

function Reader:constant()
    local tag = self:byte()
    if tag == SHORT_STRING or tag == LONG_STRING then
        self:string()
    end
    self:skip(NUMBER_BYTES[tag] or 0)
end

function Reader:debug_information()
    self:skip(self:count()) -- each instruction's line, as a step from that of the one before
    for _ = 1, self:count() do
        self:count() -- an instruction whose line is given in full
        self:line()
    end
    for _ = 1, self:count() do
        self:string() -- a local variable, and where it starts and ends
        self:count()
        self:count()
    end
    for _ = 1, self:count() do
        self:string() -- an upvalue
    end
end

function Reader:prototype()
    self:string() -- the chunk's name
    self:line()
    self:line()
    self:skip(3) -- parameters, whether there is a ..., and registers
    self:skip(self:count() * INSTRUCTION_BYTES)
    for _ = 1, self:count() do
        self:constant()
    end
    self:skip(self:count() * UPVALUE_BYTES)
    for _ = 1, self:count() do
        self:prototype()
    end
    self:debug_information()
end

---@param chunk function from `load`
---@param lines_down integer
---@param environment table
---@return function
function line_numbers.shift(chunk, lines_down, environment)
    local fields = { dump = string.dump(chunk), at = HEADER_BYTES + 1, pieces = {}, copied = 0 }
    fields.lines_down = lines_down
    local reader = setmetatable(fields, Reader)
    reader:prototype()
    table.insert(reader.pieces, reader.dump:sub(reader.copied + 1))
    return assert(load(table.concat(reader.pieces), nil, "b", environment))
end

return line_numbers
