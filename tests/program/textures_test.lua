-- Textures, surfaces and cooperative launches in whole programs, against what an H200 did.
local lists = require "gridsh.util.lists"
local source_file = require "gridsh.cxx.source_file"
local t = require "harness"

local FOLDER = "tests/data/programs/"

---Only a filter may differ, and then by one rounding of a value below 2.
local function tolerance_of(form)
    return not form:find("filtered") and 0
        or form:find("f32") and 2 ^ -22
        or form:find("f16") and 2 ^ -10
        or 2 ^ -14.9
end

t.test("every form of texture and surface gives what a GPU's own units did", function()
    local result = gpu.run(FOLDER .. "textures.cu", { checks = "guard" })
    t.equal(result.status, 0, tostring(result))
    for _, found in ipairs(result.findings) do
        t.contains(found.message, "cudaMalloc3DArray is given the extents")
    end
    local got = source_file.split_lines(result.output)
    local recorded = source_file.split_lines(t.read_file(FOLDER .. "textures.txt"))
    t.equal(#got, #recorded)
    for i, line in ipairs(recorded) do
        local form, numbers = line:match("^([^:]*):?(.*)")
        local own = lists.map(lists.of_words(got[i]:sub(#form + 2)), function(word)
            return tonumber(word)
        end)
        t.equal({ got[i]:sub(1, #form), #own }, { form, #lists.of_words(numbers) })
        for k, word in ipairs(lists.of_words(numbers)) do
            assert(math.abs(own[k] - tonumber(word)) <= tolerance_of(form), got[i] .. "\n" .. line)
        end
    end
end)

t.test("a right program has no findings", function()
    local result = gpu.run(FOLDER .. "texture_slips.cu")
    assert(result.ok, result)
    t.equal(result.output, "0 63\n")
    t.contains(table.concat(result.notes), "of unpack is not the work of a GPU's texture units")
end)

t.test("why follows a fetch after the program has destroyed its texture", function()
    local path = t.write_file(t.path("slips.cu"), t.read_file(FOLDER .. "texture_slips.cu"))
    t.contains(require("typing").run(("run %s\nwhy a[9]\n"):format(path)), "= image[1,1]")
end)

t.test("each slip is named, and a call that fails has the status that it has on a GPU", function()
    for how, wanted in pairs {
        plain = { 719, "not-cooperative", "cudaLaunchCooperativeKernel" },
        huge = { 720, "bad-launch", "resident" },
        float3 = { 20, "failed-call", "1, 2 or 4" },
        filter = { 26, "failed-call", "filter texels of i32" },
        scale = { 27, "failed-call", "scale texels of f32" },
        cube = { 1, "failed-call", "its depth is 6" },
        narrow = { 1, "wrong-size", "32 bytes along x" },
        half = { 0, "uninitialized", "32 elements of `image`" },
        destroyed = { 0, "bad-texture", "destroyed" },
        freed = { 0, "use-after-free", "`image`" },
    } do
        local result = gpu.run(FOLDER .. "texture_slips.cu", { args = { how } })
        local found = result.findings[1] or {}
        t.equal({ tonumber(result.output:match("%d+")), found.kind }, { wanted[1], wanted[2] }, how)
        t.contains(found.message, wanted[3])
    end
end)
