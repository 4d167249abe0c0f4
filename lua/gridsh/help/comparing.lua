-- Help on C functions, comparisons and plots.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.plot",
        usage = "gpu.plot(series, options)",
        summary = "Draws one series or several in the terminal, and to SVG if given a `file`.",
        details = [[
A series is `{name = , x = , y = }`, a list of numbers or of `{x, y}` points, or an array with one
axis. Several go in a list, or in a table by name. `gpu.plot(x, y, options)` works too.

Points that are NaN, infinite, or at or below 0 on a log axis leave a gap, and are counted under
the plot.]],
        options = {
            { "title, xlabel, ylabel", "Captions" },
            { "logx, logy", '`true` for a log axis; `log = "xy"` sets both' },
            { "xrange, yrange", "`{low, high}`; by default all points are in view" },
            { "x", "The x values of every series that has none of its own" },
            { "style", '`"lines"`, `"points"` or `"both"`; a series may have its own' },
            { "legend", "`false` leaves it out" },
            { "file", "A name that ends in `.svg`" },
            { "show", "`false` draws nothing in the terminal" },
            { "size, mode", "As for `a:show`" },
        },
        example = [[
sizes = {256, 1024, 4096, 16384}
gpu.plot({x = sizes, linear = {1, 4, 16, 64}, flat = {9, 9, 10, 12}}, {log = "xy", file = "sweep.svg"})]],
    },
}
