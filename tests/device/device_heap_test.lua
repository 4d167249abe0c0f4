-- The limits of malloc and free in kernels. device_calls_test.lua has their ordinary use.
local t = require "harness"

t.test("blocks from malloc are aligned and apart, across blocks of threads and launches", function()
    local module = gpu.module [[
    __device__ int size_for(int i) { return 1 + i * 7 % 90; }
    __global__ void take(unsigned long long *blocks) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        free(malloc(1 + i % 300));
        int *block = (int *)malloc(size_for(i) * sizeof(int));
        for (int k = 0; k < size_for(i); k++) block[k] = i;
        blocks[i] = (unsigned long long)block;
    }
    __global__ void give_back(const unsigned long long *blocks, int *faults) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        int *block = (int *)blocks[i];
        for (int k = 0; k < size_for(i); k++)
            if (block[k] != i || blocks[i] % 16) atomicAdd(faults, 1);
        free(block);
    }]]
    local blocks, faults = gpu.zeros(2048, "u64"), gpu.zeros(1, "i32")
    module.take:launch({ grid = 32, block = 64 }, blocks)
    module.give_back:launch({ grid = 32, block = 64 }, blocks, faults)
    t.equal(faults:get(0), 0)
end)

t.test("malloc gives null when 8 MiB are taken, and what is freed can be had again", function()
    local k = gpu.kernel [[__global__ void k(int *count, int bytes) {
        void **last = nullptr, **block;
        for (*count = 0; (block = (void **)malloc(bytes)); ++*count) { *block = last; last = block; }
        while (last) { block = (void **)*last; free(last); last = block; }
    }]]
    local count = gpu.zeros(1, "i32")
    for _, bytes in ipairs { 5000, 3 << 19, 5000 } do
        k:launch({ grid = 1, block = 1, raw = true }, count, bytes)
        local mebibytes = count:get(0) * bytes / (1 << 20)
        -- A GPU spends some of its heap on keeping the books.
        t.near(mebibytes, 8, t.on_emulator() and 0.5 or 4, "MiB taken")
    end
end)

t.test("a bad free on the emulator is an error", function()
    if not t.on_emulator() then
        t.skip("it would end a GPU's context")
    end
    local k = gpu.kernel [[__global__ void k(char *array, int how) {
        char *block = (char *)malloc(64);
        free(how == 0 ? block : how == 1 ? block + 16 : how == 2 ? array : nullptr);
        free(block);
    }]]
    local array = gpu.zeros(16, "u8")
    for how, line in pairs { [0] = 4, 3, 3 } do
        local err = t.raises(function()
            k:launch({ grid = 1, block = 1 }, array, how)
        end, "which malloc did not give")
        t.equal(err.line, line)
    end
    k:launch({ grid = 1, block = 1 }, array, 3)
end)
