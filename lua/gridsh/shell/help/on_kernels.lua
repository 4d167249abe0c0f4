-- Help on compiling and launching from Lua.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.kernel",
        usage = "gpu.kernel(source, options)",
        summary = "Compiles CUDA source, and returns its kernel.",
        details = [[
The kernel has the fields `name`, `signature`, `params` (each a `name` and a `type`), `variables`,
`ptx` and `warnings`. Its source stands alone, and sees nothing typed at the prompt.]],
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
The file may be a whole program, or PTX. A launch recompiles it first if the file has changed, or a
header beside it that it includes in quotes.]],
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
The options are those of `gpu.kernel`. Overloaded kernels go by their signatures, and
`m["k<float>"]` instantiates a template.

A whole program goes through nvcc. Its host code is never run; `m.launches` lists the launches in
it. If the host code does not compile, the device code is compiled alone, and `m.left_out` says
without what.]],
        example = [=[
m = gpu.module [[
__global__ void up(int *n) { *n += 1; }
__global__ void down(int *n) { *n -= 1; }
]]
m.up(gpu.zeros(1, "i32"))]=],
    },
    {
        name = "variables",
        also = "__constant__ __device__ cudaMemcpyToSymbol",
        usage = "v:get(indices...), v:set(indices..., value)",
        summary = "Reads and sets a `__constant__` or `__device__` variable.",
        details = [[
A variable is `m.NAME` of a module or `k.variables.NAME` of a kernel, and assigning to either sets
it. One that is typed or loaded at the prompt is a global.

Indices start at 0, and without any the whole value is meant: a number, a table, or for `set` an
array. `v:copy()` gives it as an array, and `v:fill(x)` sets every element.]],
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
signature. The launch is guarded: a bad access is skipped and then raised as an error with its line,
and Ctrl-C stops it.

With neither `grid` nor `over`, the arrays that the kernel may write are covered, if they share one
shape. `grid`, `block` and `shared` may be functions of a table that holds the defines and `block`.]],
        options = {
            { "grid", "The blocks, x first" },
            { "block", "The threads of a block, x first" },
            { "shared", "The bytes of `extern __shared__` memory" },
            { "over", "An array or a shape to cover with a thread for each element or pixel" },
            { "defines", "Macros for this launch" },
            { "timeout", "Seconds, after which it is stopped with an error" },
            { "raw", "`true` runs it unguarded, and does not wait for it" },
        },
        example = "scale:launch({grid = {4, 3}, block = {16, 16}}, b, a, 64, 48)",
    },
    {
        name = "gpu.dims",
        usage = "gpu.dims(shape, block)",
        summary = "The `grid` and `block` that give each element of a shape or an array a thread.",
        details = "The result also counts the `threads` and the `idle` ones, and is a configuration.",
        example = "gpu.dims({400, 500}, {32, 8})",
    },
    {
        name = "gpu.null",
        usage = "gpu.null",
        summary = "A null pointer, to pass to a kernel.",
        example = "scale<<<1, 1>>>(b, gpu.null, 0, 0)",
    },
}
