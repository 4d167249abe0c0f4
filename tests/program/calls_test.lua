-- gridsh's runtime against a real one's answers to right and wrong calls.
local native = require "gridsh.native"
local t = require "harness"

local FOLDER = "tests/data/programs/"

local function lines_of(text)
    return require("gridsh.cxx.source_file").split_lines(text)
end

t.test("each call returns what it did on an H100", function()
    if not assert(native.toolkit()).version:find("^13") then
        t.skip("the answers were recorded with CUDA 13")
    end
    local outputs = { gpu.run(FOLDER .. "calls.cu").output }
    for _, how in ipairs { "null", "misaligned", "assert", "trap" } do
        table.insert(outputs, gpu.run(FOLDER .. "calls.cu", { args = { how } }).output)
    end
    local got, recorded =
        lines_of(table.concat(outputs)), lines_of(t.read_file(FOLDER .. "calls.txt"))
    for i, line in ipairs(recorded) do
        t.equal(got[i], line)
    end
    t.equal(#got, #recorded)
end)
