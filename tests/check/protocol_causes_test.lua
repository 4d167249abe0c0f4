-- Causes of races around locks, flags and counters that do not do their job. Each cure is applied.
local every_way = require "every_way"
local t = require "harness"

local FRAME = [[
__global__ void k(int *data, int *word, int *out) {
    int t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t;
    volatile int *live = word;
%s
}]]

local function check(body, grid, block, prelude)
    every_way.needs_libraries_of(prelude)
    local k = gpu.kernel((prelude or "") .. FRAME:format(body))
    local arrays = { gpu.zeros(256, "i32"), gpu.zeros(256, "i32"), gpu.zeros(256, "i32") }
    return k:check({ grid = grid, block = block, timeout = 60 }, table.unpack(arrays))
end

local function words_of(report)
    return (tostring(report):gsub("%s+", " "))
end

---`body` holds each mistake and its mend as {{mistake|>mend}}. Every finding must have the cause.
local function explains(id, grid, block, body, words, prelude)
    local faulty = body:gsub("{{(.-)|>.-}}", "%1")
    t.test(("%s: %s"):format(id, faulty:gsub("%s+", " ")), function()
        local report = check(faulty, grid, block, prelude)
        assert(not report.ok)
        for _, found in ipairs(report.findings) do
            t.equal(found.causes[1] or "none", id, tostring(report))
        end
        t.contains(words_of(report), words or "")
        report = check(body:gsub("{{.-|>(.-)}}", "%1"), grid, block, prelude)
        assert(report.ok, report)
    end)
end

for _, grid in ipairs { 1, 2 } do
    for _, body in ipairs {
        "{{atomicAdd(word, 1);\nout[*word - 1]|>out[atomicAdd(word, 1)]}} = i;",
        "int slot = {{0; atomicAdd(word, 1);\nslot = word[0] - 1|>atomicAdd(word, 1)}};\nout[slot] = i;",
        "{{atomicAdd(word, 1); __syncthreads();\nout[*word - 1]|>out[atomicAdd(word, 1)]}} = i;",
    } do
        explains("read-after-atomic", grid, 64, body, "index by that")
    end
end
explains(
    "missing-barrier",
    1,
    64,
    "atomicAdd(word, 1);\n{{|>__syncthreads();}}\nout[*word + t] = 1;",
    "If each needs a number of its own"
)

local HELD = "\n__threadfence();\n*data += i;\n__threadfence();\natomicExch(word, 0);"
local CAS, EXCH = "while (atomicCAS(word, 0, 1) != 0) {}", "while (atomicExch(word, 1) != 0) {}"
for take, wait in pairs {
    ["atomicCAS(word, 0, 1);"] = CAS,
    ["if (atomicCAS(word, 0, 1) != 0) {}"] = CAS,
    ["if (atomicExch(word, 1));"] = EXCH,
} do
    explains("broken-lock", 2, 8, ("{{%s|>%s }}"):format(take, wait) .. HELD, wait)
end
explains(
    "lost-update",
    2,
    8,
    "atomicExch(word, 1);\n{{*data += i|>atomicAdd(data, i)}};\nif (i > 99) atomicExch(word, 0);"
)

local LOCKS = [[
__device__ void lock(int *m) { while (atomicCAS(m, 0, 1)) {} __threadfence(); }
__device__ void unlock(int *m) { __threadfence(); atomicExch(m, 0); }
]]
local OWN = "__shared__ int m; if (!t) m = 0; __syncthreads();\n"
for _, body in ipairs {
    "lock({{&m|>word}});\n*data += i;\nunlock({{&m|>word}});",
    "while (atomicCAS({{&m|>word}}, 0, 1));" .. HELD:gsub("word", "{{&m|>word}}"),
} do
    explains("broken-lock", 2, 8, OWN .. body, "the lock `m` is __shared__", LOCKS)
end

for _, flag in ipairs { "*word", "word[b / 2]" } do
    local body = ("if (i % 33 == 5 && {{!F) F = 1|>!atomicExch(word, 1)) *out = i}};"):gsub(
        "F",
        flag
    )
    explains("test-then-set", 2, 32, body, "in two steps")
end

explains(
    "none",
    4,
    1,
    [[
    if (b > 0) while (!live[b - 1]) {}
    __threadfence();
    {{live[b] = 1;|>}}
    data[b] = (b ? data[b - 1] : 0) + b;
    __threadfence();
    {{|>live[b] = 1;}}]]
)
explains("none", 2, 1, "if (b) out[0] = data[0]; else data[{{0|>1}}] = t;")

local ATOMIC = "#include <cuda/atomic>\n"
explains(
    "narrow-scope",
    2,
    32,
    "cuda::atomic_ref<int, cuda::thread_scope_{{block|>device}}>(*word).fetch_add(i);",
    "write `thread_scope_device` for `thread_scope_block`.",
    ATOMIC
)
explains(
    "narrow-scope",
    2,
    32,
    "atomicAdd{{_block|>}}(word, i);",
    "write `atomicAdd` for `atomicAdd_block`."
)

local CUB = "#include <cub/block/block_reduce.cuh>\nusing Reduce = cub::BlockReduce<int, 128>;\n"
for body, words in pairs {
    ["int a = SUM(t);\n{{|>__syncthreads();}}\nint c = SUM(2 * t);"] = "on lines 7 and 9",
    ["int a = 0, c = 1;\nfor (int j = 0; j < 3; j++) {\na += SUM(t + j); {{|>__syncthreads();}} }"] = "on line 9",
} do
    body = "__shared__ Reduce::TempStorage room;\n" .. body:gsub("SUM", "Reduce(room).Sum")
    explains("missing-barrier", 1, 128, body .. "\nif (!t) *out = a + c;", words, CUB)
end

t.test("the cause is the same however the blocks interleave", function()
    for _ = 1, 100 do
        local report = check("atomicAdd(word, 1); __syncthreads();\nout[*word - 1] = i;", 2, 64)
        for _, found in ipairs(report.findings) do
            t.equal(found.causes[1], "read-after-atomic", tostring(report))
        end
    end
end)

t.test("the lines are those of the report, after a #line", function()
    local report = check("#line 70\natomicAdd(word, 1);\nout[*word - 1] = i;", 1, 64)
    t.contains(words_of(report), "the index on line 71", "The atomic on line 70")
end)
