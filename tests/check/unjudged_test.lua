-- Limits that a report announces when the kernel meets them, and only then.
local t = require "harness"

local function notes(body, before)
    local source = "%s\n__global__ void k(float *out, int n) {\n%s\n}"
    local k = gpu.kernel(source:format(before or "", body))
    local report = k:check({ grid = 1, block = 1 }, gpu.zeros(4), 1)
    assert(report.ok, tostring(report))
    return table.concat(report.unjudged, "\n")
end

local TILES = "__shared__ float a[4], b[4]; a[n] = b[n] = 0;\n"

t.test("a pointer in memory is announced if it crosses into another array", function()
    -- Which of the two arrays comes first is up to the compiler, so the distance is measured.
    local distance =
        'int far = (int)(size_t)b - (int)(size_t)a; asm("mul.lo.s32 %0, %0, 1;" : "+r"(far));'
    local crossing = TILES .. distance .. "float *volatile p = a + 1;\n*out = p[far / 4];"
    t.contains(notes(crossing), "which array a pointer belongs to on line 5")
    local strayed = TILES .. distance .. "float *volatile p = a + far / 4 + 1;\n*out = *p;"
    t.contains(notes(strayed), "which array a pointer belongs to on line 4")
    t.equal(
        notes(TILES .. "float *volatile p = a, *volatile end = a + 4; *out = p[n] + (end > p);"),
        ""
    )
end)

t.test("a local array is announced if it is indexed through a pointer in memory", function()
    local lambda = "float v[4] = {}; auto put = [&](int i) { v[i] = 1; }; put(n); *out = v[n];"
    t.contains(notes(lambda), "the bounds of a local array on line 3")
    local functions = "__device__ void f(float *p, int i) { p[i] = 1; } "
        .. "__device__ void g(float *p, int i) { p[i] = 2; }"
    local call = "float v[4] = {}; (n ? f : g)(v, n); *out = v[n];"
    t.contains(notes(call, functions), "the bounds of a local array on line 1")
    t.equal(
        notes("float sum = 0; auto add = [&](int i) { sum += out[i]; }; add(n); *out = sum;"),
        ""
    )
end)

t.test("a copy is announced if a member cannot be told from padding", function()
    local copy = "__shared__ S s[2]; s[n].c = s[n].i = 1; *(S *)out = s[n];"
    t.contains(notes(copy, "struct S { union { char c; int w; }; int i; };"), "copied on line 3")
    t.equal(notes(copy, "struct S { char c; int i; };"), "")
end)

t.test("lines past the table's limit are announced", function()
    local body = ("*(volatile float *)out = 1;\n"):rep(2050)
    t.contains(notes(body), "which line a fault is on")
end)
