-- The programs of tests/data/programs/faulty, as they are and mended.
local marked_place = require "marked_place"
local t = require "harness"

for path in t.shell("ls tests/data/programs/faulty/*.cu"):gmatch("[^\n]+") do
    t.test(path:match("([^/]*)%.cu$"), function()
        local wrong = gpu.run(path, { defines = { FIXED = 0 }, timeout = 120 })
        local first_said = tostring(wrong.findings[1] or wrong.advice[1])
        assert(
            first_said:find(marked_place(path, "here"):gsub("%p", "%%%0") .. "%f[%D]"),
            tostring(wrong)
        )
        assert(#wrong.findings <= 2, tostring(wrong))

        local mended = gpu.run(path, { defines = { FIXED = 1 }, timeout = 120 })
        assert(mended.ok, tostring(mended))
        t.equal(mended.output, "ok\n")
    end)
end
