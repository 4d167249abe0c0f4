-- Whatever a program's runtime sends, gpu.run gives a result. tests/support/sender/sender.c
-- describes the lines.
local t = require "harness"

local SOURCES = { "tests/support/sender/sender.c", "tests/support/sender/kernels.cu" }
local LAYOUT = "a = cudaMalloc holder 64\ncudaKernelLayout scale\n"

local function send(lines, checks, timeout)
    local options =
        { include = "src", stdin = lines, checks = checks or "guard", timeout = timeout }
    return gpu.run(SOURCES, options)
end

t.test("a message that the runtime cannot have sent ends the program with a finding", function()
    for _, lines in ipairs {
        "cudaNonsense",
        "protected 1",
        "hello 0",
        "!signal 99",
        "!cudaMalloc holder 64",
        "cudaHostAlloc holder 64 4096",
        "cudaLaunchKernel 7 1 1 1 1 1 1",
        "cudaLaunchKernel scale 1 1 1 1 1 1 : 0 0 0",
        LAYOUT .. "cudaLaunchKernel scale 1 1 1 1 1 1 : a",
        LAYOUT .. "cudaLaunchKernel scale -1 1 1 1 1 1 : a a 1",
        LAYOUT .. "!cudaLaunchKernelAgain : scale 24 a a 1",
        LAYOUT .. "!cudaLaunchKernelAgain : scale 99",
        "h = cublasCreate\ncublasSgemm h",
        "h = cublasCreate\ncublasSscal h 0x4000000000000000 floats floats 1",
        "g = curandCreateGenerator 100\ncurandGenerateNormal g 0 2",
        "r = cudaMallocArray holder 0x200000020 8 4\ncudaCreateTextureObject 0 r",
    } do
        local result = send(lines)
        t.equal({ result.status, (result.findings[1] or {}).kind }, { 1, "crash" }, lines)
        t.contains(result.findings[1].message, "makes no sense")
    end
end)

t.test("a call that is given memory which is not there fails", function()
    for lines, headline in pairs {
        ["cudaHostRegister 8 64"] = "memory that the program does not have",
        ["cudaHostRegister floats+8 8\ncudaHostRegister floats 64"] = "the runtime already has",
        ["gridsh_show_bitmap floats 2 2147483647"] = "2 x 2147483647 pixels",
        ["copy-leaves-array 8 'cudaMemcpy3D"] = "cudaMallocArray did not make",
    } do
        local result = send(lines .. "\nstore 0 0")
        t.equal(result.findings[1].kind, "failed-call", lines)
        t.contains(result.findings[1].headline, headline)
    end
end)

t.test("the timeout stops an unchecked launch and a library's call on the emulator", function()
    if gpu.device().backend ~= "cpu" then
        t.skip("a GPU cannot stop a raw launch")
    end
    for _, lines in ipairs {
        "cudaLaunchKernel scale 2147483647 65535 1 1 1 1 : a a 1",
        "h = cublasCreate\ncublasSgemmStridedBatched h 0 0 4 4 4 floats floats+12 2147483647 68 "
            .. ": a 0 4 0 a 0 4 0 a 0 4 0",
    } do
        local result = send(LAYOUT .. lines, "none", 0.3)
        t.equal({ result.status, result.findings[1].kind }, { 124, "timeout" })
    end
    t.equal(gpu.array({ 1, 2, 3 }):sum(), 6, "the limit has ended with the program")
end)
