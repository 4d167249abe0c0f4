-- PTX that is wrong, or that no compiler writes, most of it from `make fuzz`. Neither back end may crash on it.
local errors = require "gridsh.util.errors"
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

-- The emulator passes over code that is never reached, so these also get as far as the guard.
local UNREACHED = {
    ["an instruction with no operands"] = "ld.global.u32 %r, [cells]; mov.u32;",
    ["offsets at the end of the integers"] = "ld.global.u32 %r, [cells+9223372036854775807];"
        .. "ld.global.u32 %r, [cells+-9223372036854775807];",
}

for name, body in pairs(UNREACHED) do
    t.test(name .. " does not upset the guard", function()
        local ptx = kernel(".reg .b32 %r; ret; " .. body, ".global .u32 cells[2];")
        local path = t.write_file(t.path("unreached.ptx"), ptx)
        local has_run, err = pcall(function()
            gpu.kernel_file(path):launch { grid = 1, block = 1 }
        end)
        assert(has_run or (not t.on_emulator() and errors.is_error(err)), err)
    end)
end

for name, ptx in pairs(CASES) do
    t.test(name .. " is refused", function()
        local path = t.write_file(t.path("malformed.ptx"), ptx)
        local err = t.raises(function()
            gpu.kernel_file(path):launch { grid = 1, block = 1 }
        end)
        assert(errors.is_error(err), err)
    end)
end

t.test("a chain of calls too long to follow is refused", function()
    local functions = t.sequence(5000, function(i)
        return (".func f%d() { %s ret; }\n"):format(
            i,
            i > 0 and ("call f%d, ();"):format(i - 1) or ""
        )
    end)
    local path =
        t.write_file(t.path("chain.ptx"), kernel("call f4999, ();", table.concat(functions)))
    t.raises(function()
        gpu.kernel_file(path)
    end, "more than 4,096 deep")
end)

t.test("two calls may share one result", function()
    local ptx = HEADER
        .. [[
.func (.param .b64 seven) f() { st.param.b64 [seven], 7; ret; }
.visible .entry k(.param .u64 out) {
    .reg .b64 %out, %value;
    .param .b64 result;
    ld.param.u64 %out, [out];
    call.uni (result), f, ();
    ld.param.b64 %value, [result];
    st.u64 [%out], %value;
    call.uni (result), f, ();
    ld.param.b64 %value, [result];
    st.u64 [%out+8], %value;
    ret;
}]]
    local out = gpu.zeros(2, "i64")
    gpu.kernel_file(t.write_file(t.path("twice.ptx"), ptx)):launch({ grid = 1, block = 1 }, out)
    t.equal(out:totable(), { 7, 7 })
end)
