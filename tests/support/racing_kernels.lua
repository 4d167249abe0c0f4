-- Random kernels of accesses and barriers, and a model that holds every access against every other
-- with a vector clock for each thread.
local racing_kernels = {}

local BLOCKS, THREADS, WARP = 2, 64, 32
racing_kernels.CONFIG = { grid = BLOCKS, block = THREADS }
racing_kernels.ELEMENTS = BLOCKS * THREADS

local function pick(list)
    return list[math.random(#list)]
end

-- These are the same text in CUDA and in Lua, but for `^`, which Lua writes `~`.
local CONDITIONS =
    { "t >= 0", "t >= 0", "t >= 0", "t == 0", "t == 63", "t < 32", "t % 2 == 0", "b == 1" }
local INDICES = { "t", "t", "t", "t ^ 1", "t ^ 1", "t ^ 8", "t ^ 16", "t ^ 32", "t % 32", "5" }
local ACCESSES = {
    read = "sum += %s;",
    write = "%s = t;",
    atomic = "atomicAdd(&%s, 1);",
}

---Each sync has its code, and a function that gives the group in which a thread meets.
local function sync(code, size)
    return {
        code = code,
        group = function(thread)
            return thread // size
        end,
    }
end

local WHOLE_SYNCS = { sync("__syncthreads();", THREADS), sync("__syncwarp();", WARP) }
local PARTIAL_SYNCS = {
    sync("__syncwarp(0xffffu << (t & 16));", 16),
    sync("__syncwarp(0xffu << (t & 24));", 8),
    sync('asm volatile("bar.sync %0, 32;" :: "r"(1 + t / 32) : "memory");', WARP),
    sync('asm volatile("bar.sync 3, 64;" ::: "memory");', THREADS),
    sync("__threadfence();", 1),
}

local function random_access()
    local access =
        { condition = pick(CONDITIONS), array = pick { "s", "g" }, index = pick(INDICES) }
    access.use = pick { "read", "read", "write", "write", "atomic" }
    if access.array == "g" then
        access.index = ("(%s) + 64 * (%s)"):format(
            access.index,
            pick { "b", "b", "b", "b", "1 - b" }
        )
    end
    local element = ("%s[%s]"):format(access.array, access.index)
    access.code = ("if (%s) "):format(access.condition) .. ACCESSES[access.use]:format(element)
    return access
end

---@param has_partial_syncs boolean these make check keep a journal
function racing_kernels.random(has_partial_syncs)
    local statements, lines = {}, {}
    for i = 1, math.random(4, 9) do
        local syncs = has_partial_syncs and math.random(2) == 1 and PARTIAL_SYNCS or WHOLE_SYNCS
        statements[i] = i % 2 == 0 and math.random(5) > 1 and pick(syncs) or random_access()
        lines[i] = statements[i].code
    end
    local source = [[
__global__ void k(int *g, int *sums) {
    __shared__ int s[64];
    int t = threadIdx.x, b = blockIdx.x, sum = 0;
    s[t] = 0;
    __syncthreads();
    %s
    sums[64 * b + t] = sum;
}]]
    return { statements = statements, source = source:format(table.concat(lines, "\n    ")) }
end

local function pool_clocks(clocks, statement, time)
    local pooled = {}
    for thread = 0, BLOCKS * THREADS - 1 do
        local group = statement.group(thread)
        pooled[group] = pooled[group] or {}
        for other, known in pairs(clocks[thread]) do
            pooled[group][other] = math.max(pooled[group][other] or 0, known)
        end
        pooled[group][thread] = time
    end
    for thread = 0, BLOCKS * THREADS - 1 do
        clocks[thread] = pooled[statement.group(thread)]
    end
end

local function is_race(earlier, later, clock)
    local are_alike = earlier.use == later.use and later.use ~= "write"
    return earlier.thread ~= later.thread
        and not are_alike
        and (clock[earlier.thread] or 0) <= earlier.time
end

---@return {s: integer, g: integer} counts of the elements that have a race
function racing_kernels.model(kernel)
    local clocks, history, raced, counts = {}, {}, {}, { s = 0, g = 0 }
    for thread = 0, BLOCKS * THREADS - 1 do
        clocks[thread] = {}
    end
    for time, statement in ipairs(kernel.statements) do
        if statement.group then
            pool_clocks(clocks, statement, time)
        else
            local code = "local t, b = ... return %s and %s"
            local index_of =
                assert(load((code:format(statement.condition, statement.index):gsub("%^", "~"))))
            for thread = 0, BLOCKS * THREADS - 1 do
                local block = thread // THREADS
                local index = index_of(thread % THREADS, block)
                local key = index and (statement.array == "s" and block or "g") .. ":" .. index
                local access = { thread = thread, time = time, use = statement.use }
                for _, earlier in ipairs(history[key] or {}) do
                    if not raced[key] and is_race(earlier, access, clocks[thread]) then
                        raced[key], counts[statement.array] = true, counts[statement.array] + 1
                    end
                end
                if key then
                    history[key] = history[key] or {}
                    table.insert(history[key], access)
                end
            end
        end
    end
    return counts
end

---Only the emulator can tell why lanes are missing from a mask, so on a GPU a report says that.
function racing_kernels.is_all_judged(report)
    for _, note in ipairs(report.unjudged) do
        if gpu.device().backend == "cpu" or not note:find("missing from the mask") then
            return false
        end
    end
    return true
end

---The counts that check finds, as the model gives them.
function racing_kernels.check(source)
    local size, counts = racing_kernels.ELEMENTS, { s = 0, g = 0 }
    local report = gpu.kernel(source)
        :check(racing_kernels.CONFIG, gpu.zeros(size, "i32"), gpu.zeros(size, "i32"))
    assert(racing_kernels.is_all_judged(report), report)
    for _, found in ipairs(report.findings) do
        assert(found.kind == "race" and found.access ~= "read", report)
        counts[found.arg] = counts[found.arg] + found.count
    end
    return counts
end

return racing_kernels
