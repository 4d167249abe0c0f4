-- Which products the assembler fuses into sums: each clause of the rule, and then whole kernels.
local forms = require("conformance.forms").new()

local TYPES = {
    f32 = { bits = 32, operand = "plain32" },
    f64 = { bits = 64, operand = "plain64" },
    f16 = { bits = 16, operand = "plain16" },
    bf16 = { bits = 16, operand = "plainb16" },
    f16x2 = { bits = 32, operand = "f16x2" },
    bf16x2 = { bits = 32, operand = "bf16x2" },
}
local OPERANDS = { d = "%0", a = "%1", b = "%2", c = "%3", e = "%4" }
local ARITHMETIC = { mul = true, add = true, sub = true, neg = true, abs = true }

---Adds PTX that sets d from a, b, c and e, with m, n, x, y and z to spare. Arithmetic, `mov` and `xor`
---go without their type. `xor` joins several results, and p is true in some of the cases.
local function pattern(name, code, types, operand)
    for type_name in (types or "f32"):gmatch("%S+") do
        local type = TYPES[type_name]
        local text = code:gsub("(%l+)([.%l]*) ", function(op, modifiers)
            local suffix = ARITHMETIC[op] and "." .. type_name
                or (op == "mov" or op == "xor") and ".b" .. type.bits
            return suffix and op .. modifiers .. suffix .. " "
        end):gsub("%f[%w.]%l%f[^%w.]", OPERANDS)
        local head = (".reg .b%d m, n, x, y, z; setp.gt.u%d p, %%1, %%4; "):format(
            type.bits,
            type.bits
        )
        forms:instructions(
            ("%s: %s"):format(type_name, name),
            type_name .. (" " .. (operand or type.operand)):rep(4),
            { text = head .. text }
        )
    end
end

local ALL, WIDE = "f32 f64 f16 bf16 f16x2 bf16x2", "f32 f64"
local ONE, TWO = "mul m, a, b; ", "mul m, a, b; mul n, c, e; "

pattern("product plus", ONE .. "add d, m, c;", ALL)
pattern("product minus", ONE .. "sub d, m, c;", ALL)
pattern("minus product", ONE .. "sub d, c, m;", ALL)
pattern("edge values", ONE .. "sub d, c, m;", "f32", "f32")
pattern("edge values flushed", "mul.ftz m, a, b; sub.ftz d, m, c;", "f32", "f32")
pattern("only the product flushes", "mul.ftz m, a, b; add d, m, c;")
pattern("only the sum flushes", ONE .. "add.ftz d, m, c;")
pattern("both flush", "mul.ftz m, a, b; add.ftz d, m, c;", "f32 f16")
pattern("the product names its rounding", "mul.rn m, a, b; add d, m, c;", "f32 f64 f16")
pattern("the sum names its rounding", ONE .. "add.rn d, m, c;", "f32 f64 f16")
pattern("the product saturates", "mul.sat m, a, b; add d, m, c;")
pattern("the sum saturates", ONE .. "add.sat d, m, c;", "f32 f16")

pattern("negated", ONE .. "neg n, m; add d, n, c;", "f32 f64 f16")
pattern("negated with a flush", ONE .. "neg.ftz n, m; add d, n, c;")
pattern("absolute", ONE .. "abs n, m; add d, n, c;")
pattern("copied", ONE .. "mov n, m; mov x, n; add d, x, c;")
pattern("times minus one", ONE .. "mul n, m, -1.0; add d, n, c;", WIDE)
pattern("a factor changes", "mov x, a; mul m, x, b; mov x, e; add d, m, x;")
pattern("one register throughout", "mul x, a, b; add x, x, c; mul x, x, e; sub d, x, a;")

pattern("added to itself", ONE .. "add x, m, m; add y, m, c; xor d, x, y;")
pattern("needed rounded", ONE .. "add x, m, c; xor d, x, m;", "f32 f64 f16")
pattern("multiplied again", ONE .. "add x, m, c; mul y, m, e; xor d, x, y;")
pattern("in two sums", ONE .. "add x, m, c; sub y, e, m; xor d, x, y;", "f32 f64 f16")
pattern("two products", TWO .. "add d, m, n;", "f32 f64 f16")
pattern("two products swapped", TWO .. "add d, n, m;")
pattern("a difference of products", TWO .. "sub d, m, n;", "f32 f64 bf16")
pattern("the first is needed rounded", TWO .. "sub x, m, n; xor d, x, m;")
pattern("the first has more uses", TWO .. "add x, m, c; add y, m, n; xor d, x, y;", WIDE)
pattern("a butterfly", TWO .. "add x, n, m; sub y, m, n; xor d, x, y;", WIDE)
local JOINED = "xor x, x, y; xor d, x, z;"
pattern("the loser's later sum", TWO .. "add x, m, n; add y, m, c; add z, n, a; " .. JOINED)
pattern("the loser's earlier sum", TWO .. "add y, m, c; add z, n, a; add x, m, n; " .. JOINED)
pattern("three uses against two", TWO .. "add z, m, c; add x, m, n; sub y, m, n; " .. JOINED)

pattern("a constant factor", "mul m, a, 0.3; sub d, m, 0.35;", WIDE)
pattern("two constant factors", "mov x, 0f3e99999a; mul m, x, 1.7; sub d, m, a;")
pattern("twice a number", "mul m, a, 2.0; mul n, c, e; add d, m, n;")
pattern("once a number", "mul m, a, 1.0; mul n, c, e; add d, m, n;")

pattern("a guarded sum", ONE .. "mov x, e; @p add x, m, c; mov d, x;")
pattern("a guarded product", "mov m, e; @p mul m, a, b; add d, m, c;")
pattern("a guarded sum in place", ONE .. "@p add m, m, c; mov d, m;")
pattern("a jump", ONE .. "bra over; over: add d, m, c;")
pattern("a load", ONE .. "st.f32 [CELL], c; ld.volatile.f32 x, [CELL]; sub d, m, x;")
pattern("a barrier", ONE .. "bar.sync 0; add d, m, c;")

-- A product of two variables stays in its basic block. One with a constant does not.
for _, product in ipairs { { "variables", ONE }, { "a constant", "mul m, a, 0.3; " } } do
    local function apart(name, code, types)
        pattern(("%s across %s"):format(product[1], name), product[2] .. code, types)
    end
    apart("a branch", "mov x, e; @p bra over; add x, m, c; over: mov d, x;", WIDE)
    apart("a division", "div.rn.f32 x, c, e; sub d, m, x;")
    apart("a square root", "abs x, c; sqrt.rn.f32 x, x; sub d, m, x;")
    apart("a signed division", "or.b32 w, e, 1; div.s32 w, c, w; cvt.rn.f32.s32 x, w; sub d, m, x;")
    apart(
        "an unsigned division",
        "or.b32 w, e, 1; div.u32 w, c, w; cvt.rn.f32.u32 x, w; sub d, m, x;"
    )
    apart("a fence", "membar.cta; add d, m, c;")
    apart("a guarded store", "@p st.f32 [CELL], e; add d, m, c;")
    apart(
        "the start of a loop",
        [[mov x, c; and.b32 w, e, 3; again: .pragma \"nounroll\"; sub x, m, x;
        setp.ne.u32 q, w, 0; shr.u32 w, w, 1; @q bra again; mov d, x;]]
    )
end

-- Each is the body of a kernel as people write them. `data` stands for an array that it reads.
local KERNELS = {
    julia = [[F re = a * c, im = b * e * F(0.3); int step = 0;
        for (; step < 200; step++) {
            F next = re * re - im * im - F(0.8);
            im = 2 * re * im + F(0.156);
            re = next;
            if (re * re + im * im > 1000) break;
        }
        return re;]],
    mandelbrot = [[F x = 0, y = 0, cx = a * c, cy = b * e;
        for (int k = 0; k < 50 && x * x + y * y <= 4; k++) {
            F next = x * x - y * y + cx;
            y = 2 * x * y + cy;
            x = next;
        }
        return x;]],
    dot = "F sum = 0; for (int k = 0; k < n; k++) sum += data(k) * data(k + 7); return sum;",
    stencil = "return F(0.2) * data(0) - F(0.45) * data(1) - a * data(2) + F(0.3) * data(3);",
    polynomial = "return a * e * e * e - b * e * e - c * e - F(0.1);",
    nbody = [[F force = 0;
        for (int k = 0; k < n; k++) {
            F dx = data(k) - a, dy = data(k + 9) - b;
            F inverse = 1 / sqrt(dx * dx + dy * dy + F(0.01));
            force -= dx * inverse * inverse * inverse;
        }
        return c - e * force;]],
    complex_product = "return (a * c - b * e) / (a * e + b * c);",
    -- These had no part in finding the rule.
    determinant = [[F m[9]; for (int k = 0; k < 9; k++) m[k] = data(k);
        return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6])
            + m[2] * (m[3] * m[7] - m[4] * m[6]);]],
    lorenz = [[F x = a, y = b, z = c, dt = e / 128;
        for (int k = 0; k < 8 * n; k++) {
            F dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - F(2.667) * z;
            x += dt * dx, y += dt * dy, z += dt * dz;
        }
        return x;]],
    fft_butterfly = [[F re = c * data(0) - e * data(1), im = c * data(1) + e * data(0);
        return (a + re) * (b - im) - (a - re) * (b + im);]],
    ray_sphere = [[F along = a * data(0) + b * data(1) + c * data(2);
        F gap = along * along - (a * a + b * b + c * c - e * e);
        return gap < 0 ? gap : -along - sqrt(gap);]],
    newton = "F x = 2 + a; for (int k = 0; k < n; k++) x -= (x * x * x - b) / (3 * x * x); return x;",
    variance = [[F sum = 0, squares = 0;
        for (int k = 0; k < n; k++) sum += data(k), squares += data(k) * data(k);
        F mean = sum / n;
        return squares / n - mean * mean;]],
    elimination = [[F x = a;
        for (int k = 0; k < n; k++) x = (data(k) - b * x) / (3 - c * data(k + 1));
        return x;]],
    adam = [[F m = F(0.9) * a + F(0.1) * e, v = F(0.999) * b * b + F(0.001) * e * e;
        return c - F(0.1) * m / (sqrt(v) + F(1e-8)) - F(0.01) * c;]],
}

local names, helpers =
    {}, {
        [[typedef f16 plain16, plainb16; typedef f32 plain32; typedef f64 plain64;
#define data(k) F(table[(first + (k)) % 16])
__device__ double table[16] = {0.31, -1.27, 0.83, 1.51, -0.47, 0.93, -1.09, 0.19,
                               1.13, -0.71, 0.59, -1.43, 0.37, 1.79, -0.23, 0.67};]],
    }
for name in pairs(KERNELS) do
    table.insert(names, name)
end
table.sort(names)
for _, name in ipairs(names) do
    local head = "template <typename F> __device__ F %s(F a, F b, F c, F e, int first, int n)"
    table.insert(helpers, ("%s {\n%s\n}"):format(head:format(name), KERNELS[name]))
    for type_name in WIDE:gmatch("%S+") do
        forms:functions(
            ("%s in %s"):format(name, type_name),
            type_name .. (" " .. TYPES[type_name].operand):rep(4),
            { text = "$(a, b, c, e, i, 3 + i % 7)" }
        )
    end
end
forms.helpers = table.concat(helpers, "\n")

return forms
