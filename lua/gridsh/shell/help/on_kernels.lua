-- Help on compiling and launching from Lua.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.kernel",
        usage = "gpu.kernel(source, options)",
        summary = "Compiles CUDA source, and returns its kernel.",
        details = [[
The kernel has the fields `name`, `signature`, `params` (each a `name` and a `type`), `variables`,
`ptx` and `warnings`. The source cannot use macros or functions that were typed at the prompt.]],
        options = {
            {
                "name",
                'Which kernel, if there are several; `"k<float, 16>"` instantiates a template',
            },
            { "defines", "Macros, such as `{N = 16}`; they win over the source's own" },
            { "include", "A folder of headers, or a list of them" },
            { "options", "Flags for the compiler" },
        },
        example = [[
set = gpu.kernel("__global__ void set(int *out) { *out = N; }", {defines = {N = 7}})
set.params]],
    },
    {
        name = "gpu.kernel_file",
        usage = "gpu.kernel_file(path, options)",
        summary = "As `gpu.kernel`, from a file.",
        details = [[
The file may be a whole program, or PTX. If the file changes, the next launch recompiles the kernel.
The same goes for a header in the file's folder that is included in quotes.]],
        example = [[
file = io.open("set.cu", "w")
file:write("__global__ void set(int *out) { *out = 7; }"):close();
set = gpu.kernel_file("set.cu")]],
    },
    {
        name = "gpu.module",
        usage = "gpu.module(source_or_path, options)",
        also = "program",
        summary = "All the kernels of some source or of a file, by name, and its variables.",
        details = [[
The options are those of `gpu.kernel`. Overloaded kernels are named by their signatures, and
`m["k<float>"]` instantiates a template.

A whole program is compiled by nvcc. Only `gpu.run` runs its host code, but `m.launches` lists the launches
that it contains. If the host code does not compile, the device code is compiled alone, and
`m.left_out` says what was left out.]],
        example = [=[
m = gpu.module [[
__global__ void up(int *n) { *n += 1; }
__global__ void down(int *n) { *n -= 1; }
]]
m.up(gpu.zeros(1, "i32"))]=],
    },
    {
        name = "gpu.run",
        usage = "gpu.run(path_or_paths, options)",
        also = "main",
        summary = "Builds and runs a whole program, and returns its output and what is wrong with it.",
        details = [[
The result has `ok`, the exit `status`, and the program's `output`. Each of its `findings` has a
`kind`, a `message`, a `file` and a `line`. `advice`, `notes` and `unjudged` are lists of strings.
`arrays` has the program's buffers by name. Each of the first 10,000 `launches` has a `kernel`, a
`grid`, a `block`, `shared` and `arguments`.

A program that crashes is a result, and only one that does not build is an error.]],
        options = {
            { "args", "A list of the program's arguments" },
            { "stdin", "Its input, as a string; empty by default" },
            {
                "defines, include, options",
                "As for `gpu.kernel`; `options` may also have `-l` and `-L`",
            },
            {
                "checks",
                'Of its launches: `"all"`, `"first"` (the default), `"guard"` or `"none"`',
            },
            { "timeout", "Seconds after which it is stopped, with the status 124" },
            {
                "stop_before, stop_after",
                "Ends it at a launch: a number from 1, or a kernel's name",
            },
        },
        example = [[
result = gpu.run("examples/saxpy.cu")
print(result.output, result.findings[1].kind)]],
    },
    {
        name = "variables",
        also = "__constant__ __device__ cudaMemcpyToSymbol",
        usage = "v:get(indices...), v:set(indices..., value)",
        summary = "Reads and sets a `__constant__` or `__device__` variable.",
        details = [[
A variable is `m.NAME` of a module or `k.variables.NAME` of a kernel, and assigning to either sets
it. A variable that is typed or loaded at the prompt is a Lua global.

Indices start at 0. With no indices, `get` and `set` work on the whole value, which is a number or a
table; `set` also takes an array. `v:copy()` gives the value as an array, and `v:fill(x)` sets every
element.]],
        example = [[
__constant__ float weights[3];
weights:set{0.25, 0.5, 0.25}
weights:get(1)]],
    },
    {
        name = "arguments",
        also = "struct",
        usage = "k(array, 2.5, {x = 1, y = 2}, {first, second})",
        summary = "What a kernel's parameters take.",
        details = [[
A pointer takes an array of its element type, `a:ptr(offset)` or `gpu.null`. A pointer to pointers
takes a list of those. A vector or a struct takes a table of its fields, by name or in order.]],
        example = [[
struct Row { int length; float *cells; };
__global__ void mark_end(Row row) { row.cells[row.length - 1] = 1; }
mark_end<<<1, 1>>>({length = 64, cells = b})]],
    },
    {
        name = "k:launch",
        also = "configuration",
        usage = "k:launch(configuration, arguments...)",
        summary = "Runs a kernel, and returns the `grid` and `block` that it used.",
        details = [[
`k(arguments...)` is the same with an empty configuration. The arguments are checked against the
signature. The launch is guarded: an access out of bounds is skipped, and then raised as an error
with its line. Ctrl-C stops a guarded launch.

With neither `grid` nor `over`, each element of the arrays that the kernel may write gets a thread,
so those arrays must have one shape. `grid`, `block` and `shared` may each be a function, which is
given a table of the defines and `block`.]],
        options = {
            { "grid", "The number of blocks along each axis, x first" },
            { "block", "The number of threads in a block along each axis, x first" },
            { "shared", "The bytes of `extern __shared__` memory" },
            { "over", "An array or a shape to cover with a thread for each element or pixel" },
            { "defines", "Macros for this launch" },
            { "timeout", "The seconds after which the kernel is stopped with an error" },
            { "raw", "`true` runs the kernel unguarded, and does not wait for it to end" },
        },
        example = "scale:launch({grid = {4, 3}, block = {16, 16}}, b, a, 64, 48)",
    },
    {
        name = "wmma",
        usage = "#include <mma.h>",
        also = "mma ldmatrix cp.async",
        summary = "Kernels may use tensor cores and asynchronous copies, with or without a GPU.",
        details = [[
They need no option. The guard, `check`, `why`, `profile` and `estimate` follow `wmma`, `mma.sync`
and `ldmatrix`. A `half *` takes an `f16` array. docs/tensor-cores.md has the shapes and the findings,
and examples/matmul.lua has a whole product.]],
        example = 'halves = gpu.rand{16, 16}:astype("f16")',
    },
    {
        name = "torch",
        usage = "load extension.cu",
        also = "pytorch",
        summary = "The `.cu` file of a PyTorch extension loads as it is, and needs no PyTorch.",
        details = [[
Its host code is left out, and you launch its kernels on arrays. An accessor takes an array with as
many axes, and `scalar_t` follows from the array's type. docs/kernels.md has the rest, under "PyTorch
extensions".]],
        example = [[
#include <torch/extension.h>
__global__ void bump(torch::PackedTensorAccessor32<float, 2> x) { x[blockIdx.x][threadIdx.x]++; }
bump<<<4, 8>>>(gpu.zeros{4, 8})]],
    },
    {
        name = "cublas",
        usage = "run program.cu",
        also = "curand",
        summary = "A whole program may make the common calls of cuBLAS and cuRAND, with neither installed.",
        details = [[
gridsh answers the calls, and checks their sizes, types and leading dimensions against the buffers.
docs/cublas.md lists them. At the prompt, `gpu.matmul` multiplies matrices, by cuBLAS if a GPU has it,
and `gpu.compare` holds a kernel against that.]],
        example = "gpu.matmul(gpu.rand{4, 3}, gpu.rand{3, 2})",
    },
    {
        name = "k:sass",
        usage = "k:sass(options)",
        summary = "A kernel's machine code for any card, which prints under its source lines.",
        details = [[
The result has the `gpu` and the `capability` that the code is for, and the kernel's `registers`,
`spill_bytes`, `local_bytes` and `static_shared`. Each of its `instructions` has an `address`, an
`opcode` such as `"LDG"`, its whole `text`, the `routine` that it lies in, and if it has them, a
`line` and a `label`. This needs nvdisasm, and `gridsh --doctor` says how to get that.]],
        options = {
            { "gpu", 'A card, such as `"T4"`. The default is the GPU in use, or else the H100' },
            { "defines", "Macros or template parameters" },
        },
        example = 'code = scale:sass{gpu = "T4"}\ncode.registers, #code.instructions',
    },
    {
        name = "gpu.dims",
        usage = "gpu.dims(shape, block)",
        summary = "The `grid` and `block` that give each element of a shape or an array a thread.",
        details = "The result also counts the `threads` and the `idle` ones. `k:launch` accepts it.",
        example = "gpu.dims({400, 500}, {32, 8})",
    },
    {
        name = "gpu.null",
        usage = "gpu.null",
        summary = "A null pointer, to pass to a kernel.",
        example = "scale<<<1, 1>>>(b, gpu.null, 0, 0)",
    },
}
