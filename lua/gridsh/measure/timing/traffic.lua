-- The bytes that a launch has to move, and what moving bytes costs on this device.
local counts = require "gridsh.measure.profile.counts"
local native = require "gridsh.native"
local region = require "gridsh.array.region"
local sampler = require "gridsh.measure.timing.sampler"

local traffic = {}

-- Large enough that the cache and the launch do not matter.
local COPY_BYTES, COPY_SAMPLES, ROUND_TRIPS = 1 << 30, 7, 3

---How much of an array a launch reads and writes, in bytes.
---@alias gridsh.Use {array: gridsh.Array, read: integer, written: integer}

local function use_of(uses, a)
    if not uses[a] then
        uses[a] = { array = a, read = 0, written = 0 }
        table.insert(uses, uses[a])
    end
    return uses[a]
end

---The uses that a profile counted. Bytes that several warps touch count several times, up to the
---size of the array.
---@param accesses gridsh.Access[]
---@return gridsh.Use[]
function traffic.counted(accesses)
    local uses = {}
    for _, access in ipairs(accesses) do
        local use = access.array and use_of(uses, access.array)
        if use and access.kind ~= "writes" then
            use.read = math.min(use.read + access.needed_bytes, use.array.bytes)
        end
        if use and access.kind ~= "reads" then
            use.written = math.min(use.written + access.needed_bytes, use.array.bytes)
        end
    end
    return uses
end

---The uses that the signature declares: const arrays are read, and the others written.
local function declared(plan)
    local uses = {}
    for number, param in ipairs(plan.kernel.params) do
        local a = native.pointee(plan.arguments[number])
        if a then
            use_of(uses, a)[param.writable and "written" or "read"] = a.bytes
        end
    end
    return uses
end

-- Counting slows a kernel down some hundred times at worst.
local LONGEST_COUNTED_MS = { cuda = 5, cpu = 50 }

---This may run the kernel, so the caller must put the arrays back.
---@param plan gridsh.Plan
---@param milliseconds number what a launch takes
---@return gridsh.Use[]
function traffic.of_launch(plan, milliseconds)
    if plan.config.raw or milliseconds > LONGEST_COUNTED_MS[native.device().backend] then
        return declared(plan)
    end
    local counted = counts.take(plan)
    return counted.unjudged[1] and declared(plan) or traffic.counted(counted.accesses)
end

---@param uses gridsh.Use[]
---@return integer
function traffic.bytes(uses)
    local bytes = 0
    for _, use in ipairs(uses) do
        bytes = bytes + use.read + use.written
    end
    return bytes
end

local function measure_copy()
    local free = native.memory()
    local bytes = math.max(math.min(COPY_BYTES, free // 4) >> 20, 1) << 20
    local from <close> = native.allocate({ bytes }, "u8")
    local to <close> = native.allocate({ bytes }, "u8")
    local timer <close> = sampler.new(true)
    local times = {}
    for i = 1, COPY_SAMPLES do
        times[i] = timer:take(function()
            region.copy(region.whole(to), region.whole(from))
        end)
    end
    return 2 * bytes / (sampler.median(times) / 1000)
end

local copy_bandwidth

---Bytes a second, read and written together, of a large copy on the device. It is measured once.
---@return number
function traffic.copy_bandwidth()
    copy_bandwidth = copy_bandwidth or measure_copy()
    return copy_bandwidth
end

---Times an upload of each array that is read, and a download of each array that is written.
---@param uses gridsh.Use[]
---@return {upload_ms: number, download_ms: number, upload_bytes: integer, download_bytes: integer}
function traffic.time_transfers(uses)
    local total = { upload_ms = 0, download_ms = 0, upload_bytes = 0, download_bytes = 0 }
    for _, use in ipairs(uses) do
        local ups, downs = {}, {}
        for i = 1, ROUND_TRIPS do
            ups[i], downs[i] = native.time_round_trip(use.array)
        end
        if use.read > 0 then
            total.upload_ms = total.upload_ms + sampler.median(ups)
            total.upload_bytes = total.upload_bytes + use.array.bytes
        end
        if use.written > 0 then
            total.download_ms = total.download_ms + sampler.median(downs)
            total.download_bytes = total.download_bytes + use.array.bytes
        end
    end
    return total
end

return traffic
