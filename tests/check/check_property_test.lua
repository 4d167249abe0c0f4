-- Random index expressions, right and mutated, with check's counts held against a model that walks
-- every thread. SEED=n tries others.
local t = require "harness"

local KERNELS, SHAPES_EACH = 36, 4
local AXES, EXTENTS = { "x", "y", "z" }, { "w", "h", "d" }

math.randomseed(tonumber(os.getenv("SEED")) or 20261225)

local function pick(list)
    return list[math.random(#list)]
end

-- An expression is the same text in CUDA and in Lua; ? stands for the axis.
local COORDINATES =
    { "blockIdx.? * blockDim.? + threadIdx.?", "threadIdx.? * gridDim.? + blockIdx.?" }
local WRONG_COORDINATES = {
    "threadIdx.?",
    "blockIdx.?",
    "blockIdx.? + threadIdx.?",
    "blockIdx.? * gridDim.? + threadIdx.?",
    "blockIdx.? * blockDim.? + threadIdx.? + 1",
}
local WRONG_STRIDES =
    { "h", "w + 1", "w - 1", "4 * w", "gridDim.x * blockDim.x", "blockDim.x", "w * blockIdx.x" }

local MUTATIONS = {
    function(program, axis)
        program.coordinates[axis] = pick(WRONG_COORDINATES):gsub("%?", AXES[axis])
    end,
    function(program, axis)
        local name, extent = AXES[axis], EXTENTS[axis]
        program.guards[axis] =
            pick { "0 < 1", name .. " <= " .. extent, name .. " < " .. pick(EXTENTS) }
    end,
    function(program)
        program.stride = pick(WRONG_STRIDES)
    end,
    function(program)
        program.write_shift = pick { "1", "-1", "w" }
    end,
    function(program)
        program.read_shift = pick { "1", "-1", "-w" }
    end,
    function(program)
        program.source = "out"
        program.read_shift = pick { "0", "1", "w" }
    end,
    function(program)
        program.rounds_down = true
    end,
}

local function random_program(mutations)
    local program = { rank = math.random(3), coordinates = {}, guards = {} }
    program.stride, program.write_shift, program.read_shift, program.source = "w", "0", "0", "in"
    for axis, name in ipairs(AXES) do
        program.coordinates[axis] = pick(COORDINATES):gsub("%?", name)
        program.guards[axis] = name .. " < " .. EXTENTS[axis]
    end
    for _ = 1, mutations do
        pick(MUTATIONS)(program, math.random(program.rank))
    end
    program.index = ("(z * h + y) * (%s) + x"):format(program.stride)
    return program
end

local function as_kernel(program)
    return gpu.kernel(
        ([[
__global__ void k(float *out, const float *in, int w, int h, int d) {
    int x = %s, y = %s, z = %s;
    int i = %s;
    if (%s) out[i + %s] = %s[i + %s];
}]]):format(
            program.coordinates[1],
            program.coordinates[2],
            program.coordinates[3],
            program.index,
            table.concat(program.guards, " && "),
            program.write_shift,
            program.source,
            program.read_shift
        )
    )
end

local function as_function(program)
    return assert(
        load(
            ([[
        local threadIdx, blockIdx, blockDim, gridDim, w, h, d = ...
        local x, y, z = %s
        local i = %s
        if %s then return i + %s, i + %s end]]):format(
                table.concat(program.coordinates, ", "),
                program.index,
                table.concat(program.guards, " and "),
                program.write_shift,
                program.read_shift
            )
        )
    )
end

local function each_index(extents)
    local indices = {}
    for i = 0, extents.x * extents.y * extents.z - 1 do
        indices[i + 1] = {
            x = i % extents.x,
            y = i // extents.x % extents.y,
            z = i // extents.x // extents.y,
        }
    end
    return ipairs(indices)
end

local function model(program, grid, block, extents)
    local size, access = extents[1] * extents[2] * extents[3], as_function(program)
    local writers, readers, own_reads, outside = {}, {}, {}, 0
    local function note(tally, index)
        if index < 0 or index >= size then
            outside = outside + 1
        elseif tally then
            tally[index] = (tally[index] or 0) + 1
        end
    end
    for _, block_index in each_index(grid) do
        for _, thread_index in each_index(block) do
            local write, read =
                access(thread_index, block_index, block, grid, table.unpack(extents))
            if write then
                note(writers, write)
                note(program.source == "out" and (read == write and own_reads or readers), read)
            end
        end
    end

    local counts, coverage =
        { ["out-of-bounds"] = outside, unwritten = 0, race = 0, uninitialized = 0 }, {}
    for i = 0, size - 1 do
        local is_raced = writers[i] and (writers[i] > 1 or readers[i])
        counts.unwritten = counts.unwritten + (writers[i] and 0 or 1)
        counts.race = counts.race + (is_raced and 1 or 0)
        counts.uninitialized = counts.uninitialized + ((readers[i] or own_reads[i]) and 1 or 0)
        coverage[i + 1] = math.min(writers[i] or 0, 2)
    end
    return counts, coverage
end

local function try_shape(program, k, is_right)
    local extents, grid, block, shape =
        { 1, 1, 1 }, { x = 1, y = 1, z = 1 }, { x = 1, y = 1, z = 1 }, {}
    for axis = 1, program.rank do
        local name = AXES[axis]
        extents[axis] = math.random(5, ({ 700, 50, 17 })[program.rank])
        block[name] = math.random(({ 200, 24, 8 })[program.rank])
        local spare = program.rounds_down and 0 or block[name] - 1
        grid[name] = math.max((extents[axis] + spare) // block[name], 1)
        table.insert(shape, 1, extents[axis])
    end

    local out = gpu.empty(shape)
    local report =
        k:check({ grid = grid, block = block }, out, gpu.zeros(shape), table.unpack(extents))
    local counts = { ["out-of-bounds"] = 0, unwritten = 0, race = 0, uninitialized = 0 }
    for _, found in ipairs(report.findings) do
        counts[found.kind] = found.kind ~= "unused-dimension" and counts[found.kind] + found.count
            or nil
    end
    local wanted, coverage = model(program, grid, block, extents)
    local label = ("%s\n%s\n"):format(k.recipe.source, report)
    t.equal(counts, wanted, label)
    t.equal(report:coverage(out):reshape(out.size):totable(), coverage, label)
    assert(report.ok or not is_right, label)
end

for mutations = 0, 2 do
    t.test(("kernels with %d mutations"):format(mutations), function()
        for _ = 1, mutations == 1 and KERNELS or KERNELS // 3 do
            local program = random_program(mutations)
            local k = as_kernel(program)
            for _ = 1, SHAPES_EACH do
                try_shape(program, k, mutations == 0)
            end
        end
    end)
end
