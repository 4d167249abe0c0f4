-- Inner indices of arrays, such as the x of tile[y][x], and the names of elements in messages.
local t = require "harness"

local function flat(report)
    return (tostring(report):gsub("%s+", " "))
end

---Checks a kernel with this body, in which x and y are the thread's indices and n is 4.
local function check(before, body, block, options)
    local template = "%s\n__global__ void k(float *out, int n) {\n"
        .. "int x = threadIdx.x, y = threadIdx.y; (void)y;\n%s\n}"
    local k = gpu.kernel(template:format(before, body), options)
    return k:check({ grid = 1, block = block or 1, shared = 256 }, gpu.zeros(1024), 4)
end

local function assert_clean(report)
    assert(report.ok, tostring(report))
    t.lacks(report, "inner indices")
end

local CELL = "struct Cell { float items[4]; float next; };"

-- Columns: what comes before the kernel, its body, and what the report must say.
local FAULTS = {
    ["a shared tile"] = {
        "",
        "__shared__ float tile[16][16]; tile[0][17] = 1;",
        "1 write past the end of a row of `tile`",
        "writes `tile[0][17]`; `tile[0]` has 16 elements",
    },
    ["the last row, which also leaves the tile"] = {
        "",
        "__shared__ float tile[4][4]; tile[3][n] = 1;",
        "1 write past",
        "`tile[3][4]`",
    },
    ["an index below 0"] = {
        "",
        "__shared__ float tile[4][4]; out[0] = tile[2][x - 1];",
        "1 read before the start of a row",
        "`tile[2][-1]`",
    },
    ["the middle index of three"] = {
        "__device__ int cube[2][4][3];",
        "out[0] = cube[0][n][1];",
        "`cube[0][4]`; `cube[0]` has 4 elements",
    },
    ["a constant table"] = { "__constant__ float w[3][3];", "out[0] = w[1][n];", "`w[1][4]`" },
    ["a local array"] = { "", "float m[3][4] = {}; m[1][n] = 1; out[0] = m[x][x];", "`m[1][4]`" },
    ["a pointer to rows"] = {
        "",
        "float (*rows)[4] = (float (*)[4])out; rows[y + 1][n] = 1;",
        "a row of `out`",
        "`rows[y + 1][4]`",
    },
    ["a function's parameter"] = {
        "__device__ float get(float (*a)[4], int i) { return a[1][i]; }",
        "__shared__ float tile[4][4]; out[0] = get(tile, n);",
        "`tile[1][4]`",
    },
    ["a member of a struct"] = {
        CELL,
        "__shared__ Cell cells[2]; cells[1].items[n] = 1;",
        "past the end of a member of `cells`",
        "`cells[1].items[4]`",
    },
    ["a member through a pointer"] = { CELL, "((Cell *)out)->items[n] = 1;", "->items[4]`" },
    ["a member in its own method"] = {
        "struct Stack { float v[4]; int top; __device__ void put(int i) { v[i] = 1; } };",
        "__shared__ Stack s; s.put(n);",
        "`s.v[4]`",
    },
    ["a member of a struct in a row"] = {
        "",
        "__shared__ float2 tile[2][4]; tile[0][n].y = 1;",
        "`tile[0][4]`",
    },
    ["a macro"] = {
        "#define AT(i, j) tile[i][j]",
        "__shared__ float tile[4][4]; AT(1, n) = 1;",
        "`tile[1][4]`",
    },
    ["a macro's argument"] = {
        "#define TWICE(a) (2 * (a))",
        "__shared__ int tile[4][4]; out[0] = 7 & TWICE(tile[1][n]);",
        "`tile[1][4]`",
    },
    ["an & after ++"] = { "", "__shared__ int q[4][4]; out[0] = x++ & q[1][n];", "`q[1][4]`" },
    ["an atomic"] = {
        "",
        "__shared__ int bins[4][4]; atomicAdd(&bins[1][n], 1);",
        "1 atomic past",
    },
    ["a cast that is used at once"] = {
        "",
        "__shared__ float tile[4][4]; *(int *)&tile[1][n] = 1;",
        "`tile[1][4]`",
    },
    ["a reference that is passed on"] = {
        "__device__ void clear(float &v) { v = 0; }",
        "__shared__ float tile[4][4]; clear(tile[1][n]);",
        "passes a reference to `tile[1][4]`",
    },
    ["a reference to a row"] = {
        "",
        "__shared__ float tile[4][4]; auto &row = tile[2]; row[n] = 1;",
        "`tile[2][4]`",
    },
    ["a template"] = {
        "template <int N> __device__ void put(float (&a)[2][N], int i) { a[0][i] = 1; }",
        "__shared__ float tile[2][3]; put(tile, n);",
        "`tile[0][4]`",
    },
    ["rows of dynamic shared memory"] = {
        "",
        "extern __shared__ float rows[][4]; rows[1][n] = 1;",
        "`rows[1][4]`",
    },
}

local TILE = "__shared__ float tile[4][4]; "

for name, case in pairs {
    ["an assert"] = { "", "assert(tile[1][n] == 0);" },
    ["a pasted name"] = { "#define AT(end, i) til##end[1][i]", "AT(e, n) = 1;" },
    ["a row in parentheses"] = { "", "(tile[1])[n] = 1;" },
    ["a row from a macro"] = { "#define ROW(i) tile[i]", "ROW(1)[n] = 1;" },
    ["a row that a macro is given"] = { "#define AT(r, i) r[i]", "AT(tile[1], n) = 1;" },
    ["a macro's parameter in parentheses"] = { "#define AT(r, i) (r)[i]", "AT(tile[1], n) = 1;" },
    ["a loop that a macro writes"] = {
        "#define REPEAT(i, m) for (int i = 0; i < m; i++)",
        "REPEAT(i, tile[1][n]) { out[i] = 1; }",
    },
    ["a reference by typedef"] = { "typedef float Row[4];", "Row &r = tile[1]; r[n] = 1;" },
    ["a reference by using"] = { "using Row = float[4];", "Row &r = tile[1]; r[n] = 1;" },
    ["a reference to any type"] = {
        "template <typename T> __device__ void put(T &r, int i) { r[i] = 1; }",
        "put(tile[1], n);",
    },
    ["auto &&"] = { "", "auto &&r = tile[1]; r[n] = 1;" },
    ["auto const &"] = { "", "auto const &r = tile[1]; out[0] = r[n];" },
    ["a cast and then [0]"] = { "", "reinterpret_cast<int *>(&tile[1][n])[0] = 1;" },
    ["a C cast and then [0]"] = { "", "((int *)&tile[1][n])[0] = 1;" },
} do
    FAULTS[name] = { case[1], TILE .. case[2], "past the end of a row of `tile`" }
end

for name, case in pairs(FAULTS) do
    t.test("a bad inner index is one finding: " .. name, function()
        local report = check(case[1], case[2])
        t.contains(flat(report), table.unpack(case, 3))
        t.equal({ #report.findings, report.findings[1].kind }, { 1, "out-of-bounds" })
        t.equal({ report.findings[1].count, report.unjudged }, { 1, {} })
    end)
end

t.test("a member of a struct that is passed by value is judged", function()
    for _, qualifier in ipairs { "", "const __grid_constant__" } do
        local source = "%s __global__ void k(float *out, %s Cell c, int n) { *out = c.items[n]; }"
        local k = gpu.kernel(source:format(CELL, qualifier))
        local cell = { items = { 1 }, next = 2 }
        t.contains(flat(k:check({ grid = 1, block = 1 }, gpu.zeros(1), cell, 4)), "`c.items[4]`")
        assert_clean(k:check({ grid = 1, block = 1 }, gpu.zeros(1), cell, 3))
    end
end)

t.test("a kernel's pointer to rows is judged", function()
    local k = gpu.kernel "__global__ void k(float (*a)[4], int n) { a[n / 2][n + 1] = 1; }"
    t.contains(flat(k:check({ grid = 1, block = 1 }, gpu.zeros { 4, 4 }, 4)), "writes `a[2][5]`")
end)

t.test("flat pointers and addresses that are only taken are no finding", function()
    assert_clean(
        check(
            CELL .. "struct Packet { int n; float data[1]; };",
            [[__shared__ float tile[4][4];
        __shared__ Cell cell;
        for (int i = 0; i < 16; i++) (&tile[0][0])[i] = i;
        for (float *p = &tile[1][0]; p != &tile[1][n]; p++) *p += 1;
        float *end = &(tile[2][n]), *middle = (float *)&tile[0][2 * n], *all = tile[0];
        float *stop = &cell.items[n];
        stop[-1] = 1;
        ((Packet *)out)->data[n] = 1;
        out[0] = end[-1] + *middle + all[15] + ((float *)tile)[9] + cell.items[3];
        out[1] = n < 4 && tile[0][n] > 0 ? tile[1][n] : sizeof tile[0][n];]]
        )
    )
end)

t.test("declarations and constant expressions compile with the markers", function()
    assert_clean(check(
        [[typedef float Matrix[2][2];
        using Cube = float[2][2][2];
        constexpr int SIZES[2][2] = {{1, 2}, {3, 4}};
        template <typename T> struct Pair { T a[2][2], *b[2][2]; };
        struct Grid { float *p; __device__ float *operator[](int i) const { return p + 4 * i; } };
        __device__ float first(float *rows[2][2], const float (*cube)[2][2]);
        __device__ float first(float *rows[2][2], const float (*cube)[2][2]) {
            return *rows[1][1] * cube[1][1][1];
        }
        #define DECLARE(name) float name[2][2] = {}]],
        [=[__shared__ __align__(16) float a[2][2], b[2][2];
        float c[2][2] = {{1, 2}, {3, 4}}, d[SIZES[0][1]][2] = {}, *e[2][2] = {{out, out}, {out, out}};
        Pair<float> pairs[2][2] = {};
        DECLARE(f);
        Cube cube = {};
        float (*g)[2][2] = cube, *rows[2] = {out, out + 8};
        enum { LAST = 1 };
        for (int i = 0, h[2][2] = {}; i < 2; i++) a[1][i] = b[1][i] = h[1][i];
        auto pick = [&](int i) { return c[1][i]; };
        if (n) c[1][LAST] = 2; else c[1][x] = 3;
        assert(c[1][1] == 2);
        out[0] = n * d[1][1] + a[1][1] + pairs[1][1].a[1][1] + f[1][1] + g[1][1][1] + pick(1)
            + first(e, cube) + rows[1][n] + Grid{out}.p[n] + c[(int)d[1][x]][(int)d[1][1]];]=]
    ))
end)

t.test("a failed assert quotes its subscripts as they were written", function()
    local report = check("", "int m[2][2] = {}; assert(m[1][x] == 1);")
    t.contains(flat(report), "failed assert(m[1][x] == 1)")
    report = check("#define NEED(c) assert(c)", "int m[2][2] = {}; NEED(m[1][(m[0][x])] == 1);")
    t.contains(flat(report), "failed assert(m[1][(m[0][x])] == 1)")
end)

t.test("macros and calls that give no row compile with the markers", function()
    assert_clean(check(
        [[struct Packet { int n; float data[1]; };
        __device__ float *from(float *p) { return p + 1; }
        #define AT(a, i) a[i]
        #define DECLARE(T, name, size) T name[size] = {}, *name##s[size] = {}]],
        [[DECLARE(float, v, 2);
        Packet *p = (Packet *)out;
        if (v[1]) [&] { out[9] = 1; }();
        AT(p->data, n) = (p->data)[n + 1] + from(out)[n] + AT(v, 1) + (out + 1)[n] + !vs[1];]]
    ))
end)

t.test("a macro that cannot be marked does not cost the other subscripts theirs", function()
    local report = check(
        "#define AT(r, i) r[i]",
        TILE .. "\nAT(tile[([] { return 1; })()], x + 1) = 1;\ntile[2][n] = 1;"
    )
    t.contains(flat(report), "`tile[2][4]`", "not judged: inner indices")
end)

t.test("a header from an include folder is announced if it has anything to mark", function()
    local function notes(header, text)
        t.write_file(t.path("outer.cuh"), '#include "inner.cuh"\n')
        t.write_file(t.path("inner.cuh"), text .. "\n")
        local report = check("#include " .. header, "out[0] = 1;", 1, { include = t.path(".") })
        return table.concat(report.unjudged)
    end
    local put = "void put(float a[][4], int i) { a[1][i] = 1; }"
    t.contains(notes("<outer.cuh>", "__device__ " .. put), "inner indices", '"inner.cuh"')
    t.contains(notes('"inner.cuh"', "#define AT(i) tile[0][i]"), "inner indices")
    t.contains(notes("<inner.cuh>", "__device__ int f() { int v; return v; }"), "unset variables")
    t.equal(notes("<outer.cuh>", "__device__ int f(int *p, int i) { return p[i]; }"), "")
end)

t.test("a subscript that cannot be marked is announced, and the others are judged", function()
    local report = check(
        "",
        [[__shared__ float tile[4][4];
        tile[([] { return 1; })()][x + 1] = 1;
        tile[2][n] = 1;]]
    )
    t.contains(flat(report), "`tile[2][4]`", "not judged: inner indices", "on line 5")
end)

t.test("inner indices are judged in a header, and in a program that needs nvcc", function()
    t.write_file(t.path("put.cuh"), "__device__ void put(float a[][4], int i) { a[1][i] = 1; }\n")
    for _, host_code in ipairs { "", "#include <vector>\nint main() { int m[2][2]; m[1][1] = 0; }" } do
        local source = '#include "put.cuh"\n__global__ void k(int n) {\n'
            .. "__shared__ float tile[4][4];\nput(tile, n);\n}\n"
        local k = gpu.kernel_file(t.write_file(t.path("k.cu"), source .. host_code))
        local report = k:check({ grid = 1, block = 1 }, 4)
        t.contains(flat(report), "`tile[1][4]`", "line 4")
    end
end)

-- Columns: the tile's extents, the statement, the block, the cause, and words of the cause.
local CAUSES = {
    { "[8][2]", "tile[y][x] = 1;", { 8, 2 }, "swapped", "make it [2][8]" },
    { "[8][2]", "tile[y][x] = 1;", { 8, 4 }, "tile-too-small", "8 threads in x" },
    { "[4][4]", "tile[y][x] = 1;", { 8, 8 }, "tile-too-small", "only 4 elements" },
    { "[4][4]", "tile[y][x + 1] = 1;", { 4, 4 }, "off-by-one", "only index 4" },
    { "[4][4]", "tile[y][x + 2] = 1;", { 4, 4 }, "tile-too-small", "make room for 6" },
    { "[4][4]", "tile[y][3 * x] = 1;", { 4, 4 } },
}

t.test("a bad inner index gets the cause that fits it", function()
    for _, case in ipairs(CAUSES) do
        local report = check(
            "",
            ("__shared__ float tile%s; %s out[8 * y + x] = 1;"):format(case[1], case[2]),
            case[3]
        )
        t.equal(report.findings[1].causes, { case[4] }, tostring(report))
        t.contains(flat(report), case[5] or "out-of-bounds")
    end
end)

t.test("messages name elements as the source has them", function()
    local cases = {
        { "", "__shared__ float tile[4][4]; out[0] = tile[2][3];", "reads `tile[2][3]`", 11 },
        { "", "__shared__ double v[4]; v[n] = 1;", "`v[4]`; the last is `v[3]`", 4 },
        { "", "__shared__ float4 v[4]; out[0] = v[2].z;", "reads `v[2].z`", 2 },
        { "", "extern __shared__ float s[]; out[0] = s[n];", "reads `s[4]`", 4 },
        { "__device__ short m[2][3];", "m[n][1] = 1;", "writes `m[4][1]`", 13 },
        { CELL, "__shared__ float items[4]; items[n] = 1;", "past the end of `items`", 4 },
        { "", "float v[4] = {}; v[n] = 1; out[0] = v[x];", "writes `v[4]`", 4 },
    }
    for _, case in ipairs(cases) do
        local report = check(case[1], case[2])
        t.contains(flat(report), case[3])
        t.equal(report.findings[1].element, case[4], case[2])
    end
end)

t.test("a check that finds nothing asks for no debug information", function()
    local k = gpu.kernel "__global__ void k(int n) { __shared__ float t[4][4]; t[1][n] = 1; }"
    assert(k:check({ grid = 1, block = 1 }, 3).ok and not k.unit.debug_info)
end)
