-- Which sizes and inputs a test tries. The choice depends on the seed, and never on the clock.
local lists = require "gridsh.util.lists"
local ranges = require "gridsh.check.sweep.ranges"

local schedule = {}

---@class gridsh.TestCase
---@field sizes gridsh.Sizes
---@field inputs string the name of a filling

local PRIMES = { 2, 3, 7, 97, 13, 1009, 5, 37, 251, 67, 2053, 131, 521, 4099, 10007, 65537 }
-- After this many proposals in a row that were all made before, the cases are taken to be used up.
local MOST_REPEATS = 500
local FEW_VALUES = 256

---SplitMix64's mixing step. math.random belongs to the user, whose sequence must not be disturbed.
local function mix(bits)
    bits = (bits ~ bits >> 30) * -0x40a7b892e31b1a47
    bits = (bits ~ bits >> 27) * -0x6b2fb644ecceee15
    return bits ~ bits >> 31
end

local function new_dice(seed)
    local state = mix(seed)
    return function(sides)
        state = state - 0x61c8864680b583eb
        return (mix(state) >> 1) % sides + 1
    end
end

---A case has the same inputs wherever in a test it comes.
---@param seed integer the test's
---@param case gridsh.TestCase
---@return integer seed short enough to read in a line to paste
function schedule.seed_of(seed, case)
    for _, byte in ipairs { (case.inputs .. ranges.describe(case.sizes)):byte(1, -1) } do
        seed = mix(seed + byte)
    end
    return (seed >> 1) % 100000
end

---@return integer[] places in the range, the likeliest to show a fault first
local function likely_places(range, edges)
    local places, is_taken = {}, {}
    local function add(place)
        if place >= 1 and place <= range.count and not is_taken[place] then
            is_taken[place] = true
            table.insert(places, place)
        end
    end
    add(1)
    for i = 1, math.max(#edges, #PRIMES) do
        if edges[i] then
            add(range:place_of(edges[i]) + 1)
            add(range:place_of(edges[i] - 1))
            add(range:place_of(edges[i]))
        end
        add(PRIMES[i] and range:place_of(PRIMES[i]) or 0)
        add(i == 1 and range.count or i <= 6 and i or 0)
    end
    for place = 1, range.values and range.count or 0 do
        add(place)
    end
    return places
end

local function new_axis(range, edges, dice)
    local axis = { range = range, likely = likely_places(range, edges) }
    local rising = lists.slice(axis.likely, 1, #axis.likely)
    table.sort(rising)
    ---Mostly a small value, since the time of a run goes with the product of its sizes.
    function axis.any(is_small)
        return range:at(rising[dice(is_small and (#rising + 1) // 2 or #rising)])
    end
    ---The likely values in turn, and after them any value, with each order of magnitude as likely.
    function axis.in_turn(turn)
        local halvings = math.max(math.floor(math.log(range.count / FEW_VALUES, 2)), 0)
        return range:at(axis.likely[turn] or dice(range.count >> dice(halvings + 1) - 1))
    end
    return axis
end

---Each size leads in turn, while the others are picked by chance. Then all take their turn together.
local function leading_sizes(axes, number, dice)
    local leaders, sizes = #axes == 1 and 1 or #axes + 1, {}
    local turn, leader = number // leaders + 1, (number - 1) % leaders + 1
    for i, axis in ipairs(axes) do
        local leads = i == leader or leader > #axes
        sizes[axis.range.name] = leads and axis.in_turn(turn) or axis.any(dice(4) > 1)
    end
    return sizes
end

local function chance_sizes(axes, dice)
    local sizes, free = {}, dice(#axes)
    for i, axis in ipairs(axes) do
        sizes[axis.range.name] = axis.any(i ~= free and dice(4) > 1)
    end
    return sizes
end

---Cases that differ, the most telling first. Every other one is for its sizes, and has the first
---filling; those between are for the other fillings.
---@param all gridsh.SizeRange[]
---@param edges integer[]
---@param fillings string[]
---@param seed integer
---@param tried table<string, any> by key: the cases to leave out
---@return fun(): gridsh.TestCase? next_case nil when there are no more
function schedule.cases(all, edges, fillings, seed, tried)
    local dice, is_proposed, number = new_dice(seed), {}, -1
    for key in pairs(tried) do
        is_proposed[key] = true
    end
    local axes = lists.map(all, function(range)
        return new_axis(range, edges, dice)
    end)
    local function propose()
        number = number + 1
        if not fillings[2] then
            return { sizes = leading_sizes(axes, number, dice), inputs = fillings[1] }
        elseif number % 2 == 0 then
            return { sizes = leading_sizes(axes, number // 2, dice), inputs = fillings[1] }
        end
        local inputs = fillings[number // 2 % (#fillings - 1) + 2]
        return { sizes = chance_sizes(axes, dice), inputs = inputs }
    end
    return function()
        for _ = 1, MOST_REPEATS do
            local case = propose()
            if not is_proposed[schedule.key(case)] then
                is_proposed[schedule.key(case)] = true
                return case
            end
        end
    end
end

---@param case gridsh.TestCase
---@return string key which only equal cases share
function schedule.key(case)
    return case.inputs .. " " .. ranges.describe(case.sizes)
end

---@param sizes gridsh.Sizes
---@return number
function schedule.volume(sizes)
    local volume = 1.0
    for _, name in ipairs(lists.sorted_keys(sizes)) do
        volume = volume * math.max(sizes[name], 1)
    end
    return volume
end

---Takes some cases, and puts the smallest first.
---@param next_case fun(): gridsh.TestCase?
---@param count integer
---@return gridsh.TestCase[] batch shorter than `count` if there are no more
function schedule.batch(next_case, count)
    local batch, volume, rank = {}, {}, {}
    for case in next_case do
        table.insert(batch, case)
        volume[case], rank[case] = schedule.volume(case.sizes), #batch
        if #batch == count then
            break
        end
    end
    table.sort(batch, function(a, b)
        return volume[a] < volume[b] or volume[a] == volume[b] and rank[a] < rank[b]
    end)
    return batch
end

return schedule
