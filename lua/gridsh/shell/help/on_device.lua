-- Help on the device.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.device",
        usage = "gpu.device()",
        summary = "The device in use.",
        details = [[
The result has a `name`, a `backend` (`"cuda"` or `"cpu"`), `capability`, `multiprocessors`,
`memory`, `warp_size`, `max_threads`, `max_block`, `max_grid` and `max_shared`. If the display's
watchdog limits how long a kernel may run, `watchdog` is that limit in seconds.]],
        example = "gpu.device().max_threads",
    },
    {
        name = "gpu.devices",
        usage = "gpu.devices()",
        summary = "Lists the GPUs, and then the emulator. `gridsh --device` chooses among them.",
        example = "gpu.devices()",
    },
    {
        name = "gpu.memory",
        usage = "gpu.memory()",
        summary = "The device's `free` and `total` bytes, the bytes `used` by arrays, and the number of `arrays`.",
        example = "gpu.memory().used",
    },
    {
        name = "gpu.sync",
        usage = "gpu.sync()",
        summary = "Waits for launches made with `raw = true`, and raises an error if one failed.",
        example = "scale:launch({raw = true}, b, a, 64, 48);\ngpu.sync()",
    },
    {
        name = "gpu.json",
        usage = "gpu.json(result)",
        summary = "Any result, array or table as one line of JSON.",
        details = [[
The object has the result's own fields, its `type`, and the `version` of the form, which is 1. NaN and
the infinities are the strings `"NaN"`, `"Infinity"` and `"-Infinity"`. `gridsh --json FILE` writes
every report of a run in this form, one on each line.]],
        example = "gpu.json(a:stats())",
    },
    {
        name = "gpu.version",
        usage = "gpu.version",
        summary = "The version of gridsh, as a string.",
        example = "gpu.version",
    },
}
