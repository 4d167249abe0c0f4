-- The words for where wrong elements lie, and masks that only look as if they had a pattern.
local t = require "harness"
local whereabouts = require "gridsh.verify.whereabouts"
local words = require "gridsh.util.words"

local function mask_of(extents, is_wrong)
    local size, flags = 1, {}
    for _, extent in ipairs(extents) do
        size = size * extent
    end
    for index = 0, size - 1 do
        flags[index + 1] = is_wrong(table.unpack(words.indices(extents, index))) and 1 or 0
    end
    return gpu.array(flags, "u8"):reshape(extents)
end

local function describe(marks, block)
    return whereabouts.describe(marks, marks:sum(), block)
end

---Each case is {condition on i, j and k, words, an element outside that spoils the pattern}.
local function test_cases(name, extents, block, cases)
    t.test(name, function()
        for _, case in ipairs(cases) do
            local marks = mask_of(extents, assert(load("local i, j, k = ...; return " .. case[1])))
            t.equal(describe(marks, block) or false, case[2], case[1])
            if case[3] then
                local at = case[3]
                assert(marks:get(table.unpack(at)) == 0, case[1])
                at[#at + 1] = 1
                marks:set(table.unpack(at))
                t.equal(describe(marks, block), nil, case[1] .. ", and one more")
            end
        end
    end)
end

test_cases("a line", { 1000 }, nil, {
    { "true", "every element" },
    { "i == 5", false },
    { "i >= 990", "the last 10 elements (990 to 999)", { 500 } },
    { "i < 3", "the first 3 elements (0 to 2)", { 500 } },
    { "i > 0", "all but the first element (1 to 999)" },
    { "i < 2 or i > 997", "the first 2 elements and the last 2 elements", { 500 } },
    { "i >= 40 and i < 90", "all of elements 40 to 89", { 500 } },
    { "i % 2 == 1", "every 2nd element: elements 1, 3, ..., 999", { 500 } },
    { "i % 3 == 0 and i < 100", "every 3rd element: elements 0, 3, ..., 99", { 500 } },
    { "i % 4 > 0", "3 of every 4 elements: elements 1 to 3, 5 to 7, ..., 997 to 999", { 500 } },
    { "i % 4 == 0 and i ~= 500", false },
    { "i ~= 1 and i ~= 998", false },
    { "i == 1 or i == 4 or i == 9", false },
    {
        "i >= 900 and i ~= 950",
        "the last 100 elements (900 to 999), except for 1 element that is right",
    },
    { "i * i % 11 ~= 3 and i * i % 37 ~= 3", false },
})

test_cases("a line in blocks", { 1000 }, { 256, 1, 1 }, {
    { "i >= 768", "the last block, in blocks of 256: elements 768 to 999", { 5 } },
    { "i >= 769", "the last 231 elements (769 to 999)" },
    { "i < 256", "the first block, in blocks of 256: elements 0 to 255", { 900 } },
    { "i >= 256", "all but the first block, in blocks of 256: elements 256 to 999", { 2 } },
    {
        "i > 0 and (i + 1) % 256 < 2",
        "the seams of tiles of 256 elements, the size of a block: "
            .. "elements 255 to 256, 511 to 512 and 767 to 768",
        { 100 },
    },
    { "i % 256 == 100", "every 256th element: elements 100, 356, ..., 868" },
})

test_cases("a matrix", { 48, 64 }, { 16, 16, 1 }, {
    { "i % 47 == 0 or j % 63 == 0", "the border, 1 wide", { 20, 20 } },
    { "i < 2 or j < 2", "the border, 2 wide, at the top and left", { 20, 20 } },
    { "i > 44 or j > 62", "the border, 3 wide at the bottom and 1 wide at the right", { 5, 5 } },
    { "i % 47 > 0 and j % 63 > 0", "all but the border, 1 wide" },
    {
        "(i % 47 == 0 or j % 63 == 0) and i + j ~= 9",
        "the border, 1 wide, except for 2 elements that are right",
    },
    { "i == 7", "all of row 7", { 20, 20 } },
    { "j == 7 or j == 30", "all of columns 7 and 30", { 20, 20 } },
    { "i == 7 or j == 9", "all of row 7, and all of column 9", { 20, 20 } },
    { "j % 2 == 0", "every 2nd column: columns 0, 2, ..., 62", { 3, 3 } },
    {
        "(i + 1) % 16 < 2 or (j + 1) % 16 < 2",
        "the seams of tiles of 16 x 16, the size of a block: rows 0, 15 to 16, ..., 47, "
            .. "and columns 0, 15 to 16, ..., 63",
        { 5, 5 },
    },
    { "j % 8 == 7", "the seams of tiles of 8 columns: columns 7, 15, ..., 63", { 5, 5 } },
    {
        "i >= 32 and j >= 48",
        "the last block of 16 x 16: rows 32 to 47 of columns 48 to 63",
        { 5, 5 },
    },
    { "i >= 16 or j >= 16", "all but the first block of 16 x 16" },
    { "i // 4 == 1 and j // 5 == 1", "rows 4 to 7 of columns 5 to 9", { 30, 30 } },
    { "i ~= 40 or j ~= 9", "all but row 40 of column 9" },
    { "j > i", "the upper triangle, without the diagonal", { 40, 2 } },
    { "j <= i", "the lower triangle, with the diagonal", { 2, 40 } },
    { "j == i", "the diagonal", { 2, 40 } },
    { "j ~= i", "all but the diagonal" },
    { "j > i + 20", false },
    { "i * 64 + j >= 3000", "the last 72 elements (3000 to 3071), counted row by row", { 2, 2 } },
    { "(i * i + j * j * j) % 7 == 3", false },
})

test_cases("the one seam between two blocks", { 32, 32 }, { 16, 16, 1 }, {
    {
        "j == 15 or j == 16",
        "the seams of tiles of 16 columns, the size of a block: columns 15 to 16",
    },
    { "j == 14 or j == 15", "all of columns 14 to 15" },
})

test_cases("an image", { 12, 20, 3 }, nil, {
    { "k == 2", "all of channel 2", { 5, 5, 0 } },
    { "i % 11 == 0 or j % 19 == 0", "the border, 1 wide", { 5, 5, 0 } },
})

test_cases("a stack", { 5, 8, 9 }, nil, {
    { "i == 4", "the last plane (4)", { 0, 0, 0 } },
    { "k >= j", "the upper triangle, with the diagonal", { 0, 7, 0 } },
})
