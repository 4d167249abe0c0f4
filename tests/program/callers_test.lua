-- A fault inside a __device__ function names the lines that call that function.
local marked_place = require "marked_place"
local t = require "harness"

local PATH = "tests/data/programs/callers.cu"

for name, places in pairs {
    inlined = "<at> (called from <own> or <next>, called from <inlined>) in inlined",
    called = "<apart> (called from <called>) in called",
    recursive = "<bottom> (called from <descend> or <recursive>) in recursive",
    through_header = "<at> (called from <through_header>) in through_header",
    dropped = "<at> (called from <dropped> or <kept>) in dropped",
} do
    t.test(name, function()
        local expected = places:gsub("<(.-)>", function(mark)
            return marked_place(PATH, "here: " .. mark)
        end)
        -- Only the full check runs a call that the optimiser drops.
        for _, checks in ipairs(name == "dropped" and { "first" } or { "first", "guard" }) do
            local found = gpu.run(PATH, { args = { name }, checks = checks }).findings[1]
            t.contains((found.message:gsub("%s+", " ")), expected)
        end
    end)
end
