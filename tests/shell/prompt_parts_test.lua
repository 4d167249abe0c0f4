-- Reading and assigning parts of arrays with brackets.
local t = require "harness"
local typing = require "typing"

local START = [[
u = gpu.zeros({2, 3}, "i32")
function flat(a) print(table.concat(a:reshape(a.size):totable(), " ")) end
]]

t.test("elements and ranges are assigned", function()
    local entries, expected = { START }, {}
    for entry, elements in pairs {
        ["u[1, 2] = 1"] = "0 0 0 0 0 1",
        ["u[0:2, 0:2] = 1;"] = "1 1 0 1 1 0",
        ["u[-1] = {4, 5, 6}"] = "0 0 0 4 5 6",
        ["u[:, -1] = 7"] = "0 0 7 0 0 7",
        ["u[1:, :2] = gpu.ones({1, 2}, 'i32')"] = "0 0 0 1 1 0",
        ["u[0, 0], u[1, 1] = 2, 3"] = "2 0 0 0 3 0",
        ["u[0, 0] = 5 u[:, 1:] = u[:, :2]"] = "5 5 0 0 0 0",
        ["for i = 1, 2 do u[0, i] = u[0, i - 1] + i end"] = "0 1 3 0 0 0",
        ["held = {u} held[1][0, math.max(1, 2)] = 8"] = "0 0 8 0 0 0",
    } do
        table.insert(entries, "u:fill(0);\n" .. entry .. "\nflat(u)\n")
        table.insert(expected, elements .. "\n")
    end
    t.equal(typing.run(table.concat(entries)), table.concat(expected))
end)

t.test("one index assigns an element of a vector, which then counts as written", function()
    local entries = "v = gpu.empty(4)\nv[1] = 2.5f\nv[2:] = v[:2]\nv[1] + v[3], v:stats().unwritten"
    t.equal(typing.run(entries), "5.0\t2\n")
end)

t.test("Lua's own indices keep their meaning", function()
    t.equal(
        typing.run(START .. [[
function corner(u) u[1][2] = 4 return u[1][2] end
s, list = "ab", {10, 20}
corner{{}}, list[s:len()], list[select(2, 1, 1)], ("u[1, 2]"):len()]]),
        "4\t20\t10\t7\n"
    )
end)

t.test("a faulty assignment says why", function()
    for entry, problem in pairs {
        ["u[2, 0] = 1"] = "index 2 is outside axis 0",
        ["u[0, 0, 0] = 1"] = "takes 2 indices, not 3",
        ["u[0:nope, 0] = 1"] = "must be a whole number, not nil",
        ["u[0] = gpu.ones(2, 'i32')"] = "the region is 3",
        ["u[0, 0] = 'x'"] = "the value to assign must be",
        ["u[::2] = 1"] = "a range takes no step",
        ["u[0, ] = 1"] = "an index is missing",
        ["list = {} list[1, 2] = 3"] = "only an array takes [i, j]",
    } do
        typing.fails(START .. entry, problem)
    end
end)

t.test("a change that would reach only a copy is refused", function()
    for _, entry in ipairs { "u[1][2] = 1", "u[0:1]:fill(1)", "row = u[1] row:set(0, 1)" } do
        typing.fails(START .. entry, "is a copy", "u[3, 4] = 1")
    end
    t.equal(typing.run(START .. "row = u[1]:copy() row[2] = 1 flat(row)"), "0 0 1\n")
end)
