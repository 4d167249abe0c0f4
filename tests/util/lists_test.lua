-- Searching, filtering and mapping lists.
local lists = require "gridsh.util.lists"
local t = require "harness"

local function is_even(number)
    return number % 2 == 0
end

t.test("a test picks items in their order", function()
    t.equal(lists.find({ 1, 4, 6 }, is_even), 4)
    t.equal(lists.filter({ 6, 1, 4 }, is_even), { 6, 4 })
end)

t.test("any is false and all is true of an empty list", function()
    t.equal({ lists.any({}, is_even), lists.all({}, is_even) }, { false, true })
    t.equal({ lists.any({ 1, 2 }, is_even), lists.all({ 1, 2 }, is_even) }, { true, false })
end)

t.test("map passes each item with its position", function()
    t.equal(lists.map({ "a", "b" }, string.rep), { "a", "bb" })
end)

t.test("words are separated by any blanks", function()
    t.equal(lists.of_words " -O2\t-g\n", { "-O2", "-g" })
end)
