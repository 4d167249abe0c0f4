-- Help on the functions that make arrays.

local PITCHED = { "pitched", "Pads the rows as `cudaMallocPitch` does; see `a.pitch`" }
local SEED = { "seed", "An integer; the same seed gives the same array" }

---@type gridsh.Topic[]
return {
    {
        name = "gpu.empty",
        also = "types dtypes",
        usage = "gpu.empty(shape, dtype, options)",
        summary = "An array that nothing has written yet.",
        details = [[
A shape gives the sizes of 1 to 4 axes, rows first, as in `{rows, cols}`; a plain number gives one
axis. An array of `{rows, cols, channels}` with at most 4 channels is an image. The types are
`u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64`, and the default is `f32`.]],
        options = { PITCHED },
        example = 'gpu.empty({4, 6}, "i32")',
    },
    {
        name = "gpu.zeros",
        usage = "gpu.zeros(shape, dtype, options)",
        summary = "An array of zeros. The arguments are those of `gpu.empty`.",
        example = "gpu.zeros{2, 3}",
    },
    {
        name = "gpu.ones",
        usage = "gpu.ones(shape, dtype, options)",
        summary = "An array of ones. The arguments are those of `gpu.empty`.",
        example = 'gpu.ones(5, "u8")',
    },
    {
        name = "gpu.full",
        usage = "gpu.full(shape, value, dtype, options)",
        summary = "An array with one value everywhere.",
        options = { PITCHED },
        example = "gpu.full({2, 3}, 0.5)",
    },
    {
        name = "gpu.arange",
        usage = "gpu.arange(shape, dtype, options)",
        summary = "An array of 0, 1, 2 and so on, along the rows.",
        options = { PITCHED },
        example = 'gpu.arange({3, 4}, "i32")',
    },
    {
        name = "gpu.rand",
        usage = "gpu.rand(shape, dtype, options)",
        summary = "Uniform random numbers.",
        details = [[
Floats lie in [0, 1), and integers anywhere in their non-negative range. Each call gives new
numbers, but the sequence is the same in every run, on a GPU or on the emulator.]],
        options = {
            SEED,
            { "low", "The least value" },
            { "high", "The end of the range, which is never reached" },
            PITCHED,
        },
        example = 'gpu.rand(8, "i32", {low = 1, high = 7})',
    },
    {
        name = "gpu.randn",
        usage = "gpu.randn(shape, dtype, options)",
        summary = "Normal random numbers, with mean 0 and standard deviation 1.",
        options = { SEED, PITCHED },
        example = "gpu.randn(1000):hist()",
    },
    {
        name = "gpu.empty_like",
        usage = "gpu.empty_like(a, dtype)",
        summary = "An unwritten array of the same shape, and by default the same type.",
        example = "out = gpu.empty_like(a)",
    },
    {
        name = "gpu.zeros_like",
        usage = "gpu.zeros_like(a, dtype)",
        summary = "Zeros of the same shape, and by default the same type.",
        example = 'counts = gpu.zeros_like(a, "i32")',
    },
    {
        name = "gpu.array",
        usage = "gpu.array(items, dtype, options)",
        summary = "An array from nested Lua tables.",
        options = { PITCHED },
        example = "gpu.array{{1, 2, 3}, {4, 5, 6}}",
    },
    {
        name = "gpu.load",
        usage = "gpu.load(path, options)",
        summary = "An array from a .png, .npy, .csv, .tsv or .txt file. Values are never rescaled.",
        options = {
            { "dtype", "The type to convert to" },
            { "channels", "For PNG: 1 is grey, 2 grey and alpha, 3 RGB and 4 RGBA" },
            {
                "decimal",
                'For text: `"."` or `","`, where the file leaves the decimal mark in doubt',
            },
            { "separator", [[For text: `","`, `";"`, `"\t"`, `"|"` or `" "`, between the cells]] },
            { "index", "For text: whether to leave out the first column, as labels of the rows" },
            { "skip", "For text: the lines to pass over at the top, such as a header of numbers" },
            PITCHED,
        },
        example = 'a:save("noise.csv")\ngpu.load("noise.csv", {dtype = "f64"})',
    },
}
