-- The commands, each with its help and its completion. shell/commands.lua gives `help` its `run`.
local actions = require "gridsh.shell.commands.actions"
local cuda = require "gridsh.shell.cuda"
local explaining = require "gridsh.shell.commands.explaining"
local launch = require "gridsh.launch"
local launching = require "gridsh.shell.commands.launching"
local lists = require "gridsh.util.lists"
local machine_code = require "gridsh.shell.commands.machine_code"
local names = require "gridsh.shell.names"
local workspace = require "gridsh.shell.commands.workspace"

---@class gridsh.Command: gridsh.Topic
---@field run (fun(arguments: gridsh.Arguments))?
---@field takes_options boolean? whether key=value words are options
---@field launch_options string[]? set if a launch follows: the keys of the options after it
---@field may_lack_launch boolean? whether it can mean a launch that has run
---@field takes_words boolean? whether what follows is file names and flags, and never Lua
---@field takes_several boolean? whether several launches may follow
---@field complete (fun(position: integer, typed: string?): string[]|boolean)? candidates; true for file names

local function arrays_then(rest)
    return function(position)
        return position == 1 and workspace.array_names() or rest
    end
end

local function first_a_kernel(position)
    return position == 1 and workspace.kernel_names()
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
`low=` and `high=` are the options of `gpu.rand`.]],
        example = "alloc a 400x500 rand\nalloc counts 256 i32 zeros",
        run = workspace.alloc,
        takes_options = true,
        complete = function(position)
            return position > 2 and workspace.alloc_words()
        end,
    },
    {
        name = "free",
        usage = "free A...",
        summary = "Frees arrays now, without waiting for Lua's garbage collector.",
        example = "free a b",
        run = workspace.free,
        complete = workspace.array_names,
    },
    {
        name = "ls",
        usage = "ls",
        summary = "Lists the arrays, kernels and device variables, and the memory in use.",
        example = "ls",
        run = workspace.list,
    },
    {
        name = "dims",
        usage = "dims SHAPE [BLOCK]",
        summary = "Works out the grid that gives each element a thread, and counts the idle threads.",
        details = "SHAPE is rows first, or an array. BLOCK is x first, as a `dim3` is.",
        example = "dims 400x500 32x8",
        run = actions.dims,
    },
    {
        name = "check",
        usage = "check LAUNCH [OPTION=VALUE...]",
        summary = "Looks for faults in a launch, and leaves the arrays as they were.",
        details = [[
LAUNCH is `k<<<...>>>(...)`, `k(...)` or `k:launch(...)`, and is passed to `k:check`. The options
are those of `k:check`, such as `expect=ref rtol=1e-3`. In a pipe or a .gsh file, finding a fault
makes the exit status 1.]],
        example = "check scale<<<dim3(4, 3), dim3(16, 16)>>>(b, a, 64, 48)",
        run = launching.check,
        launch_options = launch.CONFIG_KEYS.check,
        complete = first_a_kernel,
    },
    {
        name = "test",
        usage = "test LAUNCH [OPTION=VALUE...]",
        summary = "Checks a launch at many sizes and on many inputs, and finds the smallest that fails.",
        details = [[
This is `k:test`, for a launch whose integer arguments match its arrays' extents or sizes. The arrays
are made again for each run, and the grid and `expect` are worked out again from them. Where the launch
leaves something unclear, `test` says what to type. The options are those of `k:check`, and `sizes`,
`seed`, `seconds` and `runs`. In a pipe or a .gsh file, a failure makes the exit status 1.]],
        example = "test scale(b, a, 64, 48) runs=20\n"
            .. "test scale(b, a, 64, 48) sizes={width = {16, 64, multiple = 16}} runs=20",
        run = function(arguments)
            require("gridsh.shell.commands.testing").command(arguments)
        end,
        launch_options = lists.append(
            { "sizes", "seed", "seconds", "runs" },
            launch.CONFIG_KEYS.check
        ),
        complete = first_a_kernel,
    },
    {
        name = "why",
        usage = "why A[INDEX...], or why LAUNCH [at=A[INDEX...]] [OPTION=VALUE...]",
        summary = "Says how an element got its value: the thread, the line, and a formula over the inputs.",
        details = [[
`why c[0, 1]` explains the last launch that wrote `c`. With a LAUNCH, this is `k:why`, and the
arrays stay as they were. Use it on a wrong number. Without `at`, the element is the first that differs from `expect`, or else
the first NaN.]],
        example = "scale(b, a, 64, 48)\nwhy b[2, 5]\nwhy scale(b, a, 64, 48) at=b[0, 1]",
        run = explaining.why,
        launch_options = launch.CONFIG_KEYS.why,
        may_lack_launch = true,
        complete = function(position)
            return position == 1 and lists.append(workspace.array_names(), workspace.kernel_names())
        end,
    },
    {
        name = "trace",
        usage = "trace [LAUNCH] [block=X,Y,Z] [thread=X,Y,Z] [only=NAME,...] [lines=FIRST,LAST]",
        summary = "Shows what one thread does, line by line.",
        details = [[
This is `k:trace`. The block and the thread are 0 unless given. Without a LAUNCH, the latest launch
is traced.]],
        example = "trace scale(b, a, 64, 48) block=1,0 thread=3,2\nscale(b, a, 64, 48)\ntrace thread=5 only=x",
        run = explaining.trace,
        launch_options = {
            "block",
            "thread",
            "only",
            "lines",
            "shared",
            "over",
            "defines",
            "timeout",
        },
        may_lack_launch = true,
        complete = first_a_kernel,
    },
    {
        name = "time",
        usage = "time LAUNCH [OPTION=VALUE...]",
        summary = "Times a launch, or any Lua.",
        details = [[
A launch is timed by `k:time`, and takes its options. Other Lua is run many times, by `gpu.time`.]],
        example = "time scale(b, a, 64, 48) warm=true\ntime gpu.relu(a, b)",
        run = launching.time,
        launch_options = launch.CONFIG_KEYS.time,
    },
    {
        name = "estimate",
        usage = "estimate LAUNCH [gpu=CARD] [OPTION=VALUE...]",
        summary = "Says how long a launch would take on a card, and what limits it. It needs no GPU.",
        details = "This is `k:estimate`, and takes its options. LAUNCH is written as for `check`.",
        example = "estimate scale(b, a, 64, 48)\nestimate scale(b, a, 64, 48) gpu=T4",
        run = launching.call_method,
        launch_options = launch.CONFIG_KEYS.estimate,
        complete = first_a_kernel,
    },
    {
        name = "tune",
        usage = "tune LAUNCH [OPTION=VALUE...]",
        summary = "Finds the fastest block for a launch, and changes nothing.",
        details = "This is `k:tune`, and takes its options, such as `space={TILE={8, 16}}`.",
        example = "tune scale(b, a, 64, 48)",
        run = launching.call_method,
        launch_options = launch.CONFIG_KEYS.tune,
        complete = first_a_kernel,
    },
    {
        name = "profile",
        usage = "profile LAUNCH [OPTION=VALUE...]",
        summary = "Says what limits a kernel, what each line costs, and what is most worth changing.",
        details = "This is `k:profile`. LAUNCH is written as for `check`.",
        example = "profile scale<<<dim3(64, 48), 1>>>(b, a, 64, 48)",
        run = launching.call_method,
        launch_options = launch.CONFIG_KEYS.profile,
        complete = first_a_kernel,
    },
    {
        name = "compare",
        usage = "compare REFERENCE KERNEL...(ARGUMENTS) [OPTION=VALUE...]",
        summary = "Checks that kernels and C functions agree with the first one, and times them all.",
        details = [[
This is `gpu.compare`, and takes its options. Each contender may have its own `<<< >>>` and
arguments. One without arguments takes those of the next. In a pipe or a .gsh file, a contender that
faults or disagrees makes the exit status 1.]],
        example = "compare scale scale<<<dim3(8, 6), dim3(8, 8)>>>(b, a, 64, 48) rtol=1e-3",
        run = launching.compare,
        launch_options = launch.CONFIG_KEYS.compare,
        takes_several = true,
        complete = function()
            return names.of_globals(launching.can_be_timed)
        end,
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
        summary = "Gives an array's range, mean and standard deviation, and counts NaNs and infinities.",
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
        complete = workspace.array_names,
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
numeric macros become Lua globals, and a kernel is recompiled when the file changes.]],
        example = "save a noise.npy\nload noise.npy\nstats noise",
        run = workspace.load,
        takes_options = true,
        complete = function(position)
            return position == 1 or {}
        end,
    },
    {
        name = "run",
        usage = "run [OPTION...] FILE.cu... [--] [ARGUMENT...]",
        summary = "Builds and runs a whole program, says what is wrong with it, and keeps its arrays.",
        details = [[
The options are those of gridsh's own command line, such as `-DN=64`, `--checks all` and
`--stop-before 3`. Afterwards the program's buffers and kernels are variables. `why` explains the
launches that wrote those buffers, and a kernel's name alone stands for its last launch, as in
`time add`.]],
        example = "run examples/product.cu\nwhy d_c[0, 1]\ntime product",
        run = function(arguments)
            require("gridsh.shell.commands.run_program").command(arguments)
        end,
        takes_words = true,
        complete = function()
            return true
        end,
    },
    {
        name = "edit",
        usage = "edit NAME",
        summary = "Opens a kernel in your editor, and compiles it when you leave.",
        details = [[
NAME may also be a `__device__` function, a struct or a macro. For a kernel from a file, that file
is opened. The editor is `$VISUAL` or `$EDITOR`. If the result does not compile, the old definition
stays, and the next `edit` takes up your changes again.]],
        example = "edit scale",
        run = require "gridsh.shell.commands.edit",
        complete = function()
            return lists.append(workspace.kernel_names(), cuda.names())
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
        name = "sass",
        usage = "sass KERNEL [gpu=CARD]",
        summary = "Shows a kernel's machine code under its source lines, with its registers and spills.",
        details = [[
This is `k:sass`, and takes its options. It needs nvdisasm but no GPU. Name an instance of a
template, as in `sass k<float>`.]],
        example = "sass scale\nsass scale gpu=T4",
        run = machine_code.command,
        takes_options = true,
        complete = machine_code.complete,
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
        details = "`?TOPIC` and `TOPIC?` are short forms. Any other word is searched for.",
        example = "help gpu.rand\n?slice",
    },
    {
        name = "history",
        usage = "history [COUNT]",
        summary = "Lists the latest entries, 20 by default.",
        example = "history 5",
        run = actions.history,
    },
    {
        name = "restart",
        usage = "restart",
        summary = "Starts afresh on the same device. Only the history is kept.",
        details = "This is the way out after a launch with `raw = true` has crashed or hung the GPU.",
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
