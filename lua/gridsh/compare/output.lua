-- An array that contenders write: what it starts as for each of them, and what it should become.
local expected = require "gridsh.launch.expected"
local format = require "gridsh.format"
local library = require "gridsh.library"
local native = require "gridsh.native"
local region = require "gridsh.array.region"
local words = require "gridsh.look.words"
local written = require "gridsh.array.written"

local output = {}

---@class gridsh.Output
---@field name string
---@field array gridsh.Array
---@field start gridsh.Array
---@field reference gridsh.Array the answer
---@field rtol number
---@field atol number
local Output = {}
Output.__index = Output

local function assign(to, from)
    region.copy(region.whole(to), region.whole(from))
end

---With the same pitch, and with no record of what is unwritten.
---@param a gridsh.Array
---@return gridsh.Array
function output.copy_of(a)
    local copy = native.allocate(a.shape, a.dtype, a.pitch)
    assign(copy, a)
    return copy
end

---@param name string
---@param a gridsh.Array as it is before any contender has run
---@return gridsh.Output
function output.new(name, a)
    local start, record = output.copy_of(a), written.record(a)
    if record then
        local width, height = library.rows(a)
        local instance = ("blank<%s>"):format(a.dtype)
        library.run(
            "compare",
            instance,
            library.cover(width, height),
            start,
            record,
            a.pitch,
            width,
            height
        )
    end
    return setmetatable({ name = name, array = a, start = start }, Output)
end

function Output:free()
    self.start:free()
    if self.reference then
        self.reference:free()
    end
end

function Output:reset()
    assign(self.array, self.start)
end

---Takes what the array holds now as the answer.
---@param config gridsh.Config
function Output:keep_answer(config)
    self.reference = output.copy_of(self.array)
    local expectation =
        { param = 0, name = self.name, array = self.reference, reference = self.reference }
    local diff = expected.compare(expectation, config)
    self.rtol, self.atol = diff.rtol, diff.atol
end

---`spoil` and `tally` end with the same parameters.
local function run(self, kernel, first, second, third)
    local a = self.array
    local width, height = library.rows(a)
    local instance = ("%s<%s>"):format(kernel, a.dtype)
    local geometry = library.cover(width, height)
    library.run(
        "compare",
        instance,
        geometry,
        first,
        second,
        third,
        self.reference,
        a.pitch,
        width,
        height,
        self.rtol,
        self.atol
    )
end

local function counters(count)
    local zeros = native.allocate({ count }, "u64")
    native.fill_bytes(zeros, 0)
    return zeros
end

---Zeros are how a user asks for an output that is added to, or only partly written.
---@return boolean
function Output:starts_as_zeros()
    local stats = self.start:stats()
    return stats.count == self.start.size and stats.min == 0 and stats.max == 0
end

---Sets the start to `original`, but wrong where that and `witness` both have the answer already.
---@param original gridsh.Array
---@param witness gridsh.Array
---@return boolean whether there is such an element
function Output:spoil(original, witness)
    local has_any <close> = counters(1)
    assign(self.start, original)
    run(self, "spoil", self.start, has_any, witness)
    return has_any:get(0) > 0
end

---@param original gridsh.Array
function Output:unspoil(original)
    assign(self.start, original)
end

---How the array now differs from the answer.
---@param author string of the answer
---@return string? why nil if it does not
---@return string? kind
function Output:difference(author)
    local totals <close> = counters(3)
    run(self, "tally", totals, self.array, self.start)
    local wrong, unchanged, from_end = table.unpack(totals:totable())
    if wrong == 0 then
        return nil
    end
    local at = words.indices(self.array.shape, self.array.size - from_end)
    local share = ("%s of %s of `%s`"):format(
        format.count(wrong),
        format.counted(self.array.size, "element"),
        self.name
    )
    if unchanged == wrong then
        return ("it leaves %s unchanged, which %s sets; the first is %s"):format(
            share,
            author,
            words.position(at)
        ),
            "unwritten"
    end
    local value, answer = self.array:get(table.unpack(at)), self.reference:get(table.unpack(at))
    local digits = words.digits_for(answer, value - answer, 6)
    local text = ("%s %s%s; the first, %s, is %s where %s has %s"):format(
        share,
        wrong == 1 and "differs" or "differ",
        self.rtol + self.atol > 0 and (" beyond rtol %.2g, atol %.2g"):format(self.rtol, self.atol)
            or "",
        words.position(at),
        words.number(value, digits),
        author,
        words.number(answer, digits)
    )
    return text, "mismatch"
end

return output
