-- The emulator runs check's rules as native code, and a GPU runs them as PTX. Both are held to one
-- model, on the same random kernels. SEED=n tries others.
local fake_gpu = require "fake_gpu"
local racing_kernels = require "racing_kernels"
local t = require "harness"

local KERNELS = tonumber(os.getenv("KERNELS")) or 50

math.randomseed(tonumber(os.getenv("SEED")) or 20261225)

local function as_text(counts)
    return ("s=%d g=%d"):format(counts.s, counts.g)
end

for _, judge in ipairs { "the shadow", "the journal" } do
    local kernels = t.sequence(KERNELS, function()
        local kernel = racing_kernels.random(judge == "the journal")
        kernel.counts = as_text(racing_kernels.model(kernel))
        return kernel
    end)

    t.test(judge .. " finds the races of random kernels, and no others", function()
        local clean = 0
        for _, kernel in ipairs(kernels) do
            t.equal(as_text(racing_kernels.check(kernel.source)), kernel.counts, kernel.source)
            clean = clean + (kernel.counts == "s=0 g=0" and 1 or 0)
        end
        assert(clean > KERNELS / 10 and clean < KERNELS * 9 / 10, "the kernels are too much alike")
    end)

    t.test(judge .. " finds the same when its rules run as PTX", function()
        if not t.on_emulator() then
            t.skip("the test above has run them so")
        end
        local lines = { "local racing_kernels = dofile(...)" }
        for i, kernel in ipairs(kernels) do
            local line =
                "do local c = racing_kernels.check(%q) print(('s=%%d g=%%d'):format(c.s, c.g)) end"
            lines[i + 1] = line:format(kernel.source)
        end
        t.write_file(t.path("kernels.lua"), table.concat(lines, "\n"))
        local command = "env -u CUDA_VISIBLE_DEVICES %s %s %s tests/support/racing_kernels.lua"
        local output = t.shell(
            command:format(
                fake_gpu.environment(),
                t.quote(t.program),
                t.quote(t.path("kernels.lua"))
            )
        )
        local next_line = output:gmatch("[^\n]+")
        for _, kernel in ipairs(kernels) do
            t.equal(next_line(), kernel.counts, kernel.source)
        end
    end)
end
