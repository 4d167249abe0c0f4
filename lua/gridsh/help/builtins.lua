-- Help on the built-in kernels.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.julia",
        usage = "gpu.julia(shape_or_out, options)",
        summary = "Draws a Julia set.",
        options = {
            { "c", "The constant, `{real, imaginary}`; `{-0.8, 0.156}` by default" },
            { "scale", "Half the width of the view; 1.5 by default" },
            { "iterations", "200 by default" },
            { "escape", "A point is outside once `|z|^2` passes this; 1000 by default" },
            { "mode", '`"mask"` gives an RGBA image, and `"count"` the iterations as `i32`' },
        },
        example = 'gpu.julia({128, 128}, {mode = "count"}):show()',
    },
    {
        name = "gpu.relu",
        usage = "gpu.relu(a, out)",
        summary = "Each element, or zero if it is negative. `out` is made if it is left out.",
        example = "gpu.relu(gpu.array{-1, 2})",
    },
    {
        name = "gpu.transpose",
        usage = "gpu.transpose(a, out)",
        summary = "Swaps rows and columns. An image keeps its pixels whole.",
        example = "gpu.transpose(gpu.arange{2, 3})",
    },
    {
        name = "gpu.add_rows",
        usage = "gpu.add_rows(a, vector, out)",
        summary = "Adds a vector to each row.",
        example = "gpu.add_rows(gpu.ones{2, 3}, gpu.arange(3))",
    },
    {
        name = "gpu.jacobi",
        usage = "gpu.jacobi(u, f, h, out)",
        summary = "One Jacobi sweep for `-laplace(u) = f`, with `u` zero outside the array.",
        details = "The spacing `h` is `1 / (width + 1)` by default.",
        example = "gpu.jacobi(gpu.zeros{4, 4}, gpu.ones{4, 4})",
    },
}
