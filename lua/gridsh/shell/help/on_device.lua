-- Help on the device.

---@type gridsh.Topic[]
return {
    {
        name = "gpu.device",
        usage = "gpu.device()",
        summary = "The device in use.",
        details = [[
It has a `name`, a `backend` (`"cuda"` or `"cpu"`), `capability`, `multiprocessors`, `memory`,
`warp_size`, `max_threads`, `max_block`, `max_grid` and `max_shared`.]],
        example = "gpu.device().max_threads",
    },
    {
        name = "gpu.devices",
        usage = "gpu.devices()",
        summary = "The GPUs, and last the emulator. `gridsh --device` chooses among them.",
        example = "gpu.devices()",
    },
    {
        name = "gpu.memory",
        usage = "gpu.memory()",
        summary = "The bytes that are `free`, the `total`, those `used` by arrays, and their count, `arrays`.",
        example = "gpu.memory().used",
    },
    {
        name = "gpu.sync",
        usage = "gpu.sync()",
        summary = "Waits for raw launches, and raises any error of theirs.",
        example = "scale:launch({raw = true}, b, a, 64, 48);\ngpu.sync()",
    },
    {
        name = "gpu.version",
        usage = "gpu.version",
        summary = "The version of gridsh, as a string.",
        example = "gpu.version",
    },
}
