-- A wrong array and its answer, held for testing guesses at how one follows from the other.
-- A few wrong elements, the probes, suggest a guess. Only the whole array confirms it.
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local mask = require "gridsh.verify.mask"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"
local shape = require "gridsh.util.shape"

local evidence = {}

---@class gridsh.Probe
---@field index integer
---@field got number
---@field expected number

---One axis of a guess. What is left out means no move, and a core of the whole extent.
---@class gridsh.GuessAxis
---@field extent integer
---@field by integer?
---@field stride integer? in the answer
---@field low integer? the core, which the guess has to get right
---@field high integer?

---@class gridsh.Guess
---@field axes gridsh.GuessAxis[]?
---@field factor number?
---@field amount number?
---@field rtol number? in place of the tolerance's, as is `atol`
---@field atol number?

---The struct Outcome in kernels/support/likeness.cu describes these.
---@class gridsh.GuessOutcome
---@field misses integer
---@field overlap_misses integer
---@field core_misses integer
---@field last_core_miss integer
---@field core_mended integer
---@field mended integer
---@field least number
---@field greatest number

---@class gridsh.LikenessEvidence
---@field actual gridsh.Array without padding, as is `expected`
---@field expected gridsh.Array
---@field allowed gridsh.Tolerance
---@field marks gridsh.Array
---@field count integer of wrong elements
---@field probes gridsh.Probe[] any first few of them are spread over the wrong elements too
---@field fewest integer the wrong elements that a guess has to mend, so as to be more than chance
---@field private owned gridsh.Array[]
local Evidence = {}
Evidence.__index = Evidence

local FILE = "support/likeness"
local OUTCOME = { file = FILE, layout = "i8i8i8i8i8i8dd" }
local OUTCOME_FIELDS = lists.of_words [[
    misses overlap_misses core_misses last_core_miss core_mended mended least greatest]]
local AXES, MOST_PROBES = 4, 256
-- Steps of the golden section do not fall in with the length of a row, as even steps would.
local GOLDEN_SECTION = (math.sqrt(5) - 1) / 2
local FEWEST, FEWEST_OF_TWO_VALUES = 3, 16

evidence.AXES = AXES

local function spread_ranks(count)
    local ranks, is_taken = {}, {}
    for step = 1, 4 * MOST_PROBES do
        local rank = math.floor(step * GOLDEN_SECTION % 1 * count)
        if not is_taken[rank] and #ranks < MOST_PROBES then
            is_taken[rank] = true
            table.insert(ranks, rank)
        end
    end
    return ranks
end

local function count_values(probes)
    local count, is_seen = 0, {}
    for _, probe in ipairs(probes) do
        if probe.got == probe.got and not is_seen[probe.got] then
            count, is_seen[probe.got] = count + 1, true
        end
    end
    return count
end

function Evidence:__close()
    for _, a in ipairs(self.owned) do
        a:free()
    end
end

---@private
function Evidence:without_padding(a)
    if library.is_padded(a) then
        a = a:reshape(a.shape)
        table.insert(self.owned, a)
    end
    return a
end

---@private
function Evidence:instance(kernel)
    return ("%s<%s, %s>"):format(kernel, self.actual.dtype, self.expected.dtype)
end

---Runs a kernel of kernels/support/likeness.cu whose last arguments are the tolerance.
---@param kernel string
---@param threads integer
---@param ... any its other arguments
function Evidence:screen(kernel, threads, ...)
    local allowed = self.allowed
    local arguments = lists.append(
        { ... },
        { allowed.rtol, allowed.atol, allowed.nan_matches or false }
    )
    library.run(FILE, self:instance(kernel), library.along_x(threads), table.unpack(arguments))
end

---@param indices integer[]
---@return gridsh.Probe[]
function Evidence:read(indices)
    local places <close> = native.from_table(indices, "u64")
    local values <close> = native.allocate({ #indices, 2 }, "f64")
    local kernel, launch = self:instance("read_probes"), library.along_x(#indices)
    library.run(FILE, kernel, launch, values, self.actual, self.expected, places, #indices)
    return lists.map(native.to_table(values), function(pair, i)
        return { index = indices[i], got = pair[1], expected = pair[2] }
    end)
end

---The struct Move. Axes of one element go first, so that threads lie along a longer one.
local function as_move(axes)
    local move, slot, stride = {}, AXES, 1
    local function put(...)
        for field, value in ipairs { ... } do
            move[(field - 1) * AXES + slot] = value
        end
        slot = slot - 1
    end
    for i = #axes, 1, -1 do
        local axis = axes[i]
        if axis.extent > 1 then
            local high = axis.high or axis.extent
            put(axis.extent, axis.by or 0, axis.stride or stride, axis.low or 0, high)
        end
        stride = stride * axis.extent
    end
    while slot > 0 do
        put(1, 0, 0, 0, 1)
    end
    return move
end

---@param guess gridsh.Guess
---@return gridsh.GuessOutcome
function Evidence:test(guess)
    local move = as_move(guess.axes or { { extent = self.actual.size } })
    local numbers <close> = native.from_table(move, "i64")
    local fields = {
        reduce.summarise(
            OUTCOME,
            self:instance("test_guess"),
            reduce.geometry(move[AXES], shape.size(lists.slice(move, 1, AXES - 1))),
            self.actual,
            self.expected,
            self.marks,
            numbers,
            guess.factor or 1,
            guess.amount or 0,
            guess.rtol or self.allowed.rtol,
            guess.atol or self.allowed.atol,
            self.allowed.nan_matches or false
        ),
    }
    local outcome = {}
    for i, name in ipairs(OUTCOME_FIELDS) do
        outcome[name] = fields[i]
    end
    return outcome
end

---@param actual gridsh.Array
---@param expected gridsh.Array
---@param allowed gridsh.Tolerance
---@param marks gridsh.Array
---@return gridsh.LikenessEvidence? held to be closed; nil if fewer than two elements are wrong
function evidence.new(actual, expected, allowed, marks)
    local census = mask.census(marks)
    if census.count < 2 then
        return nil
    end
    local self = { allowed = allowed, marks = marks, count = census.count, owned = {} }
    setmetatable(self, Evidence)
    self.actual, self.expected = self:without_padding(actual), self:without_padding(expected)
    self.probes = self:read(census:pick(spread_ranks(census.count)))
    self.fewest = count_values(self.probes) > 2 and FEWEST or FEWEST_OF_TWO_VALUES
    return self
end

return evidence
