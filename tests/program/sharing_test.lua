-- Right programs that share memory between the host and the device get a GPU's result, and no finding.
local t = require "harness"

local PATH = "tests/data/programs/sharing.cu"

for name in
    ([[variable-as-argument pointer-in-variable pointer-in-bytes after-a-refused-launch reset
    filled-meanwhile copied-meanwhile written-out]]):gmatch("%S+")
do
    t.test(name, function()
        for _, checks in ipairs { "first", "none" } do
            local result = gpu.run(PATH, { args = { name }, checks = checks })
            assert(result.ok, tostring(result))
            t.equal(result.output, "7\n", checks)
        end
    end)
end

t.test("a host's write to what a queued kernel uses is found", function()
    t.equal(gpu.run(PATH, { args = { "too-soon" } }).findings[1].kind, "missing-sync")
end)

t.test("a negative size fails the call, and the program goes on", function()
    local result = gpu.run(PATH, { args = { "negative-size" } })
    t.equal({ result.output, result.findings[1].kind }, { "7\n", "wrong-size" })
end)

t.test("the guard follows a pointer that lies among bytes", function()
    local source = [[
__global__ void set(char *bytes) { **(int **)bytes = 7; }
int main() {
    int *value, result = 0;
    char *bytes;
    cudaMalloc(&value, 4);
    cudaMalloc(&bytes, 8);
    cudaMemset(value, 0, 4);
    cudaMemcpy(bytes, &value, 8, cudaMemcpyHostToDevice);
    set<<<1, 1>>>(bytes);
    cudaMemcpy(&result, value, 4, cudaMemcpyDeviceToHost);
    return result;
}]]
    local result = gpu.run(t.write_file(t.path("bytes.cu"), source), { checks = "guard" })
    t.equal({ result.status, result.findings }, { 7, {} })
end)

t.test("a check does not repeat writes to the device's heap", function()
    local result = gpu.run(t.write_file(
        t.path("heap.cu"),
        [[
#include <stdio.h>
__device__ int *kept;
__global__ void make() { kept = (int *)malloc(4); *kept = 0; }
__global__ void add_one() { printf("%d\n", ++*kept); }
int main() { make<<<1, 1>>>(); add_one<<<1, 1>>>(); cudaDeviceSynchronize(); }]]
    ))
    t.equal(result.output, "1\n")
    t.contains(result.unjudged[1], "calls malloc")
end)
