-- The commands. An entry here is all that a command needs, its help and its completion included.
local actions = require "gridsh.shell.commands.actions"
local cuda = require "gridsh.shell.cuda"
local lists = require "gridsh.lists"
local variables = require "gridsh.shell.commands.variables"

---@class gridsh.Command: gridsh.Topic
---@field run fun(arguments: gridsh.Arguments)
---@field takes_options boolean? whether key=value words are options
---@field takes_code boolean? whether Lua follows, which may go on over several lines
---@field complete (fun(position: integer): string[]|boolean)? for that argument; true for files

local function arrays_then(rest)
    return function(position)
        return position == 1 and variables.array_names() or rest
    end
end

local function first_a_kernel(position)
    return position == 1 and variables.kernel_names()
end

---@type gridsh.Command[]
return {
    {
        name = "alloc",
        usage = "alloc NAME SHAPE [TYPE] [FILLING] [pitched]",
        summary = "Makes an array.",
        details = [[
SHAPE is rows first, as in `400x500`, or a Lua expression. TYPE is `f32` unless given. FILLING is
`zeros`, `ones`, `rand`, `randn`, `arange`, a number, or `empty`, which is the default. `seed=`,
`low=` and `high=` go to `gpu.rand`.]],
        example = "alloc a 400x500 rand\nalloc counts 256 i32 zeros",
        run = variables.alloc,
        takes_options = true,
        complete = function(position)
            return position > 2 and variables.alloc_words()
        end,
    },
    {
        name = "free",
        usage = "free A...",
        summary = "Frees arrays now, without waiting for the collector.",
        example = "free a b",
        run = variables.free,
        complete = variables.array_names,
    },
    {
        name = "ls",
        usage = "ls",
        summary = "Lists the arrays, kernels and device variables, and the memory in use.",
        example = "ls",
        run = variables.list,
    },
    {
        name = "dims",
        usage = "dims SHAPE [BLOCK]",
        summary = "Works out the grid that covers a shape, and its idle threads.",
        details = "SHAPE is rows first, or an array. BLOCK is x first, as a `dim3` is.",
        example = "dims 400x500 32x8",
        run = actions.dims,
    },
    {
        name = "check",
        usage = "check LAUNCH",
        summary = "Looks for faults in a launch, and leaves the arrays as they were.",
        details = [[
This is `k:check`, for a launch written in any form. In a pipe or a .gsh file, findings make the
exit status 1.]],
        example = "check scale<<<dim3(4, 3), dim3(16, 16)>>>(b, a, 64, 48)",
        run = actions.check,
        takes_code = true,
        complete = first_a_kernel,
    },
    {
        name = "time",
        usage = "time LAUNCH",
        summary = "Times a launch, or any Lua.",
        details = "A launch goes to `k:time`. Other Lua goes to `gpu.time`, so its effects repeat.",
        example = "time scale(b, a, 64, 48)\ntime gpu.relu(a, b)",
        run = actions.time,
        takes_code = true,
    },
    {
        name = "tune",
        usage = "tune LAUNCH",
        summary = "Finds the fastest block for a launch, and changes nothing.",
        details = "This is `k:tune`. A configuration between `<<< >>>` can hold its `space`.",
        example = "tune scale(b, a, 64, 48)",
        run = actions.redirect_launch,
        takes_code = true,
        complete = first_a_kernel,
    },
    {
        name = "profile",
        usage = "profile LAUNCH",
        summary = "Says what each line of a kernel costs, and what is most worth changing.",
        details = "This is `k:profile`, for a launch written in any form.",
        example = "profile scale<<<dim3(64, 48), 1>>>(b, a, 64, 48)",
        run = actions.redirect_launch,
        takes_code = true,
        complete = first_a_kernel,
    },
    {
        name = "show",
        usage = "show A [OPTION=VALUE...]",
        summary = "Draws an array in the terminal.",
        details = "Ranges after the array zoom in, and leave out their end. The options are those of `a:show`.",
        example = "show a\nshow a[0:8, 0:16] cmap=grey",
        run = actions.show,
        takes_options = true,
        complete = arrays_then({}),
    },
    {
        name = "stats",
        usage = "stats A",
        summary = "Gives an array's range, mean and deviation, and counts NaNs and infinities.",
        example = "stats a\nstats a[0, :]",
        run = actions.stats,
        complete = arrays_then({}),
    },
    {
        name = "hist",
        usage = "hist A [OPTION=VALUE...]",
        summary = "Draws a histogram of an array's values.",
        details = "The options are those of `a:hist`.",
        example = "hist a bins=8",
        run = actions.hist,
        takes_options = true,
        complete = arrays_then({}),
    },
    {
        name = "diff",
        usage = "diff A B [OPTION=VALUE...]",
        summary = "Says how many elements of two arrays differ, and where.",
        details = "The options are those of `gpu.diff`.",
        example = "diff a gpu.relu(a)",
        run = actions.diff,
        takes_options = true,
        complete = variables.array_names,
    },
    {
        name = "save",
        usage = "save A FILE [OPTION=VALUE...]",
        summary = "Writes an array as .png, .npy, .csv, .tsv or .txt.",
        details = "The options are those of `a:save`. Put a name with spaces in quotes.",
        example = "save a noise.png cmap=grey zoom=4",
        run = actions.save,
        takes_options = true,
        complete = arrays_then(true),
    },
    {
        name = "load",
        usage = "load FILE [NAME] [OPTION=VALUE...]",
        summary = "Reads an array or a .cu or .ptx file's kernels, or runs a .lua or .gsh file.",
        details = [[
An array is named after its file unless NAME is given, and takes the options of `gpu.load`. A .cu
file may be a whole program, and takes the options of `gpu.module`. Its kernels, variables and
numeric macros become globals, and a kernel is recompiled when the file changes.]],
        example = "save a noise.npy\nload noise.npy\nstats noise",
        run = variables.load,
        takes_options = true,
        complete = function(position)
            return position == 1 or {}
        end,
    },
    {
        name = "edit",
        usage = "edit NAME",
        summary = "Opens a kernel in your editor, and compiles it when you leave.",
        details = [[
NAME may also be a helper, a struct or a macro. A kernel from a file opens that file. The editor
is `$VISUAL` or `$EDITOR`. If the result does not compile, the old definition stays, and the next
`edit` takes up your changes again.]],
        example = "edit scale",
        run = require "gridsh.shell.commands.edit",
        complete = function()
            local names, typed = variables.kernel_names(), cuda.names()
            return lists.append(names, typed)
        end,
    },
    {
        name = "ptx",
        usage = "ptx KERNEL",
        summary = "Prints the PTX that a kernel was compiled to.",
        example = "ptx scale",
        run = actions.ptx,
        complete = first_a_kernel,
    },
    {
        name = "device",
        usage = "device",
        summary = "Describes the device, its limits and its memory.",
        example = "device",
        run = actions.device,
    },
    {
        name = "help",
        usage = "help [TOPIC]",
        summary = "Explains a command, a function or a method.",
        details = "`?TOPIC` and `TOPIC?` are short for it. A word that is no topic is searched for.",
        example = "help gpu.rand\n?slice",
        run = actions.help,
        complete = function()
            return require("gridsh.help").topic_names()
        end,
    },
    {
        name = "history",
        usage = "history [COUNT]",
        summary = "Lists the latest entries, 20 unless told.",
        example = "history 5",
        run = actions.history,
    },
    {
        name = "restart",
        usage = "restart",
        summary = "Starts afresh on the same device. Only the history is kept.",
        details = "This is the way out after a raw launch has crashed or hung the GPU.",
        example = "restart",
        run = actions.restart,
    },
    {
        name = "quit",
        also = "exit",
        usage = "quit",
        summary = "Leaves, as `exit` and Ctrl-D do.",
        example = "quit",
        run = actions.quit,
    },
}
