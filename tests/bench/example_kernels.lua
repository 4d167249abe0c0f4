-- The kernels of examples/, each with the sizes that it is meant for and its launch.
-- `launch(s, input)` returns the configuration, the output, and then the kernel's arguments.
-- `expect` takes those arguments. Where there is none, the example's own kernel is the reference.
local subjects = {}

local function up(n, step)
    return (n + step - 1) // step
end

local function add(file, names, fields)
    for name in names:gmatch("%S+") do
        local subject = { file = "examples/" .. file, functions = {}, name = name:match("^[^+]+") }
        for each in name:gmatch("[^+]+") do
            subject.functions[each] = true
        end
        table.insert(subjects, setmetatable(subject, { __index = fields }))
    end
end

local VECTOR, SQUARE = { n = { 1, 5000 } }, { n = { 1, 100 } }
local PICTURE = { width = { 1, 70 }, height = { 1, 70 } }

local function flat(n)
    return { grid = up(n, 256), block = 256 }
end

local function tiles(width, height, across, down, block)
    return { grid = { up(width, across), up(height, down) }, block = block or { across, down } }
end

add("relu_break_even.lua", "relu", {
    sizes = VECTOR,
    launch = function(s, input)
        local out = gpu.empty(s.n)
        return flat(s.n), out, out, input(s.n), s.n
    end,
    expect = function(_, a)
        return gpu.relu(a)
    end,
})

add("saxpy.cu", "saxpy", {
    sizes = VECTOR,
    launch = function(s, input)
        local y = input(s.n)
        return flat(s.n), y, s.n, 2, input(s.n), y
    end,
    expect = function(_, a, x, y)
        return x * a + y
    end,
})

for _, each in ipairs { { "queueing", 256 }, { "by_warp", 1024 } } do
    add("reduction.lua", each[1], {
        sizes = VECTOR,
        launch = function(s, input)
            local total = gpu.zeros(1, "i32")
            return { grid = up(s.n, each[2]), block = 256 }, total, total, input(s.n, "i32"), s.n
        end,
        expect = function(_, a)
            return gpu.full(1, a:sum(), "i32")
        end,
    })
end

for _, name in ipairs { "by_row", "by_element" } do
    add("add_rows.lua", name, {
        sizes = SQUARE,
        launch = function(s, input)
            local n, out = s.n, gpu.empty { s.n, s.n }
            local config = name == "by_row" and tiles(n, 1, 64, 1) or tiles(n, n, 32, 8)
            return config, out, out, input { n, n }, input(n), n
        end,
        expect = function(_, a, v)
            return gpu.add_rows(a, v)
        end,
    })
end

---A kernel over rows, of which a block takes `rows_a_block`.
local function add_by_rows(file, names, rows_a_block, block, fields)
    local by_warps = type(block) == "table"
    fields.sizes = {
        rows = by_warps and { 8, 24, multiple = 8 } or { 1, block == 256 and 4 or 70 },
        columns = { 1, block == 64 and 70 or 600, multiple = fields.multiple },
    }
    function fields.launch(s, input)
        local a = input({ s.rows, s.columns }, fields.dtype)
        local out = fields.dtype and gpu.empty(s.rows, "i64") or gpu.empty_like(a)
        return { grid = up(s.rows, rows_a_block), block = block }, out, out, a, s.rows, s.columns
    end
    add(file, names, fields)
end

local function argmax(_, a)
    return gpu.argmax(a, { axis = 1 })
end
local function scan(_, a)
    return gpu.scan(a)
end
local function softmax(_, a)
    return gpu.softmax(a)
end
local WARPS = { 32, 8 }
add_by_rows("argmax.lua", "by_thread", 64, 64, { dtype = "i32", expect = argmax })
add_by_rows("argmax.lua", "by_warp+store_winner", 8, WARPS, { dtype = "i32", expect = argmax })
add_by_rows("argmax.lua", "by_fours", 8, WARPS, { dtype = "i32", expect = argmax, multiple = 4 })
add_by_rows("scan.lua", "by_thread", 64, 64, { expect = scan })
add_by_rows("scan.lua", "by_doubling", 1, 256, { expect = scan })
add_by_rows("scan.lua", "by_shuffles+scan_warp", 8, WARPS, { expect = scan })
add_by_rows("scan.lua", "by_fours", 8, WARPS, { expect = scan, multiple = 4 })
add_by_rows("softmax.lua", "by_thread", 64, 64, { expect = softmax })
add_by_rows("softmax.lua", "by_warp+over_warp online", 8, WARPS, { expect = softmax })

for _, each in ipairs { { "plain+or_zero", 8 }, { "tiled+through_tile", 8 } } do
    add("convolve.lua", each[1], {
        sizes = { n = { 1, 70 } },
        launch = function(s, input)
            local n, out = s.n, gpu.empty { s.n, s.n }
            return tiles(n, n, 32, each[2]), out, out, input { n, n }, input { 5, 5 }, n
        end,
        expect = function(_, a, weights)
            return gpu.convolve(a, weights, { flip = false })
        end,
    })
end

for _, each in ipairs {
    { "matmul.lua", "plain", 16, { 1, 50 } },
    { "matmul.lua", "tiled", 16, { 16, 64, multiple = 16 } },
    { "matmul.lua", "in_registers", 64, { 64, 128, multiple = 64 } },
    { "product.cu", "product", 16, { 16, 64, multiple = 16 } },
} do
    add(each[1], each[2], {
        sizes = { n = each[4] },
        launch = function(s, input)
            local n, c = s.n, gpu.empty { s.n, s.n }
            return tiles(n, n, each[3], each[3], { 16, 16 }),
                c,
                c,
                input { n, n },
                input { n, n },
                n
        end,
        expect = function(_, a, b)
            return gpu.matmul(a, b)
        end,
    })
end

for _, each in ipairs {
    { "naive", 8, SQUARE.n },
    { "padded+through_tile", 32, { 32, 128, multiple = 32 } },
} do
    add("transpose.lua", each[1], {
        sizes = { n = each[3] },
        launch = function(s, input)
            local n, out = s.n, gpu.empty { s.n, s.n }
            return tiles(n, n, 32, each[2], WARPS), out, out, input { n, n }, n
        end,
        expect = function(_, a)
            return gpu.transpose(a)
        end,
    })
end

add("heat.lua", "step", {
    sizes = SQUARE,
    launch = function(s, input)
        local n, out = s.n, gpu.empty { s.n, s.n }
        return tiles(n, n, 32, 8), out, out, input { n, n }, n
    end,
})

add("poisson_stride.lua", "sweep", {
    sizes = SQUARE,
    launch = function(s, input)
        local n, out = s.n, gpu.empty { s.n, s.n }
        return tiles(n, n, 16, 16), out, out, input { n, n }, input { n, n }, n, 1 / (n + 1)
    end,
})

add("blur.lua", "blur", {
    sizes = { width = { 1, 40 }, height = { 1, 20 } },
    launch = function(s, input)
        local sharp = input({ s.height, s.width, 4 }, "u8")
        local out = gpu.empty_like(sharp)
        return tiles(s.width, s.height, 32, 8), out, out, sharp, s.width, s.height, 2
    end,
})

add("render.lua", "by_pixel+shade", {
    sizes = PICTURE,
    launch = function(s)
        local image = gpu.empty { s.height, s.width }
        return tiles(s.width, s.height, 32, 8), image, image, s.width, s.height
    end,
})

add("julia_tuned.lua", "julia", {
    sizes = { n = { 1, 70 } },
    launch = function(s)
        local steps = gpu.empty({ s.n, s.n }, "i32")
        return tiles(s.n, s.n, 32, 8), steps, steps, s.n
    end,
})

return subjects
