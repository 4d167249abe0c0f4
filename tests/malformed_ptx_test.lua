-- PTX that no compiler writes, most of it from `make fuzz`. A GPU's assembler refuses each in its own
-- way; the emulator has to refuse it too, and neither may crash.
local errors = require "gridsh.errors"
local t = require "harness"

local HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"

local function kernel(body, before)
    return ("%s%s\n.visible .entry k()\n{\n%s\nret;\n}\n"):format(HEADER, before or "", body)
end

local CASES = {
    ["a result with no size"] = kernel(
        ".param .b64 bytes; .param result; call.uni (result), malloc, (bytes);",
        ".extern .func (.param .b64 address) malloc(.param .b64 bytes);"
    ),
}

for name, ptx in pairs(CASES) do
    t.test(name .. " is refused", function()
        local path = t.write_file(t.path("malformed.ptx"), ptx)
        local err = t.raises(function()
            gpu.kernel_file(path):launch { grid = 1, block = 1 }
        end)
        assert(errors.is_error(err), err)
    end)
end
