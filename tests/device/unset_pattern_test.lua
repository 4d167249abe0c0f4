-- On the emulator, what nothing has set shows as a NaN or a huge integer, and not as 0.
local t = require "harness"

local PATTERN = 0x7ff77ff7

---Every thread of several blocks must store the pattern, raw and guarded.
local function expect_pattern(body, before)
    if not t.on_emulator() then
        t.skip("a GPU leaves these values undefined")
    end
    local source = "%s __global__ void k(int *out, int n) { int i = threadIdx.x; "
        .. "out += blockIdx.x * 8 + i; %s }"
    local kernel = gpu.kernel(source:format(before or "", body))
    for _, raw in ipairs { true, false } do
        local out = gpu.zeros(8 * 64, "i32")
        kernel:launch({ grid = 64, block = 8, raw = raw }, out, 0)
        t.equal({ out:min(), out:max() }, { PATTERN, PATTERN })
    end
end

t.test("a register that one path leaves unset", function()
    expect_pattern [[asm volatile("{ .reg .b32 r; .reg .pred p; setp.ne.s32 p, %1, 0; @p mov.b32 r, 1;"
        "st.u32 [%0], r; mov.b32 r, 5; }" :: "l"(out), "r"(n));]]
end)

t.test("a local array, whatever the block before left in it", function()
    expect_pattern "volatile int a[9]; *out = a[i + n]; a[i] = 1;"
end)

t.test("the frame of a recursive function", function()
    expect_pattern(
        "*out = f(n + 2, i);",
        "__device__ __noinline__ int f(int d, int i) { volatile int a[9]; "
            .. "int v = d ? f(d - 1, i) : a[i]; a[i] = 1; return v; }"
    )
end)

t.test("shared memory, whatever the block before left in it", function()
    expect_pattern "__shared__ volatile int s[8]; *out = s[i + n]; s[i] = 1;"
end)

t.test("a shuffle from an absent lane", function()
    expect_pattern "*out = __shfl_down_sync(~0u, i, 8);"
end)

t.test("an array from gpu.empty", function()
    if not t.on_emulator() then
        t.skip("a GPU leaves these values undefined")
    end
    local copy = gpu.kernel "__global__ void k(int *out, const float *in) { *out = isnan(*in); }"
    for _, fresh in ipairs { gpu.empty(1), gpu.empty(1 << 22), gpu.empty_like(gpu.ones(3)) } do
        local out = gpu.zeros(1, "i32")
        copy:launch({ grid = 1, block = 1 }, out, fresh)
        t.equal(out:totable(), { 1 })
    end
end)
