-- The cards that a kernel's time can be estimated for: finding one, and what fits on it.
local architectures = require "gridsh.measure.cards.architectures"
local device = require "gridsh.array.device"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local measured = require "gridsh.measure.cards.measured"
local models = require "gridsh.measure.cards.models"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"
local suggest = require "gridsh.util.suggest"
local tables = require "gridsh.util.tables"

local cards = {}

---Rates are for one multiprocessor and one clock cycle, and latencies are in cycles.
---@class gridsh.Card: gridsh.CardConstants
---@field name string
---@field is_measured boolean or else it is described by its data sheet
---@field is_from_driver boolean? for a GPU in use that no row describes
---@field capability integer such as 86
---@field multiprocessors integer
---@field clock_mhz number
---@field memory_gbs number at its peak
---@field l2_mib number
---@field memory "HBM"|"GDDR"
---@field fp32 integer threads that finish such an instruction, as are the next six
---@field fp64 integer
---@field fp16 integer whether the instruction works on one half or on a pair
---@field integer integer
---@field special integer sine, reciprocal, logarithm and the like
---@field convert64 integer to or from a type of 64 bits
---@field load_store integer
---@field tensor integer multiply-adds of halves by its tensor cores; 0 if it has none
---@field tensor64 integer the same for doubles
---@field schedulers integer each with its own share of the registers
---@field shared_bytes_per_clock integer
---@field l2_bytes_per_clock integer while every multiprocessor reads
---@field l2_usable number the share of the L2 cache that holds different data
---@field shared_latency integer
---@field l1_latency integer
---@field l2_latency integer
---@field memory_latency integer
---@field l1_kib integer the L1 cache and shared memory together
---@field shared_granule integer a block's shared memory is rounded up to this many bytes
---@field max_resident_threads integer this limit and the rest are as in gridsh.Device
---@field max_resident_blocks integer
---@field max_resident_registers integer
---@field max_resident_shared integer
---@field reserved_shared integer
---@field max_shared integer

local EMULATORS_CARD = "H100"

-- These are the same on every architecture.
local WARP_SIZE, MOST_THREADS, MOST_REGISTERS, REGISTER_GRANULE = 32, 1024, 255, 256

---The newest architecture that is no newer than `capability`, or else the oldest.
local function architecture_of(capability)
    local column = 1
    for i, known in ipairs(architectures.capability) do
        column = known <= capability and i or column
    end
    local architecture = {}
    for field, values in pairs(architectures) do
        architecture[field] = values[column]
    end
    return architecture
end

-- What a data sheet does not say is taken from this card, but for the share of its peak that GDDR
-- memory reaches.
local MODEL_CARD, GDDR_SHARE = "H100", 0.85

local function completed(card)
    local assumed = tables.merged(measured[MODEL_CARD], card)
    assumed.memory_share = card.memory == "GDDR" and GDDR_SHARE or assumed.memory_share
    assumed.is_measured = measured[card.name] ~= nil
    return tables.merged(assumed, measured[card.name] or {})
end

---@return gridsh.Card[] rows which are the caller's own to change
function cards.all()
    return lists.map(lists.slice(models, 2, #models), function(row)
        local model = {}
        for column, field in ipairs(models[1]) do
            model[field] = row[column]
        end
        return completed(tables.merged(architecture_of(model.capability), model))
    end)
end

---Patterns for the parts of a name that tell no two rows apart.
local NEEDLESS = { "nvidia", "geforce", "tesla", "[rg]tx", "gpu", "sxm%d?", "hbm%d?e?", "%W" }

local function squeezed(name)
    name = name:lower():gsub("mobile", "laptop")
    for _, pattern in ipairs(NEEDLESS) do
        name = name:gsub(pattern, "")
    end
    return name
end

---Takes apart a name such as "NVIDIA A100-PCIE-40GB".
---@return string chip, string? gigabytes, boolean is_pcie
local function parts_of(name)
    local size = "%f[%w](%d+)%s*gb"
    local chip, pcie_count = squeezed((name:lower():gsub(size, ""))):gsub("pcie", "")
    return chip, name:lower():match(size), pcie_count > 0
end

---The row of the same chip that is most like `name` in its memory, and then in its socket.
local function row_named(name)
    local chip, size, is_pcie = parts_of(name)
    local best, best_likeness = nil, -1
    for _, card in ipairs(cards.all()) do
        if squeezed(card.name) == squeezed(name) then
            return card
        end
        local its_chip, its_size, it_is_pcie = parts_of(card.name)
        local likeness = (size and its_size == size and 2 or 0) + (it_is_pcie == is_pcie and 1 or 0)
        if its_chip == chip and likeness > best_likeness then
            best, best_likeness = card, likeness
        end
    end
    return best
end

local function unknown_name(name)
    local names = lists.pluck(cards.all(), "name")
    local chips = lists.map(names, function(known)
        return (parts_of(known))
    end)
    local nearest = suggest.nearest(parts_of(name), chips)
    return ("no card is called '%s'%s; the cards are %s"):format(
        name,
        nearest and (" (did you mean '%s'?)"):format(row_named(nearest).name) or "",
        format.list(names)
    )
end

-- Numbers of the cudaDeviceAttr.
local CLOCK_KHZ, MEMORY_CLOCK_KHZ, BUS_BITS = 13, 36, 37

local NARROWEST_HBM_BITS = 1024

---A driver may give 0 for what it does not know, as it does for memory shared with the CPU.
local function attribute(number)
    local value = native.device_attribute(number)
    return value ~= 0 and value or nil
end

---What the driver leaves out is taken from the row of nearest capability, scaled to the GPU's size.
local function row_from_driver(gpu)
    local major, minor = gpu.capability:match("(%d+)%.(%d)")
    local capability = tonumber(major) * 10 + tonumber(minor)
    local card = architecture_of(capability)
    local kin = assert(lists.find(cards.all(), function(row)
        return row.capability == card.capability
    end))
    for field in pairs(card) do
        card[field] = gpu[field] or card[field]
    end
    local clock, memory_clock, bits =
        attribute(CLOCK_KHZ), attribute(MEMORY_CLOCK_KHZ), attribute(BUS_BITS)
    -- Memory transfers on both edges of its clock.
    local memory_gbs = memory_clock and bits and 2 * memory_clock * bits / 8e6
    return completed(tables.merged(card, {
        name = gpu.name,
        is_from_driver = true,
        capability = capability,
        multiprocessors = gpu.multiprocessors,
        clock_mhz = clock and clock / 1000 or kin.clock_mhz,
        memory_gbs = memory_gbs or kin.memory_gbs * gpu.multiprocessors / kin.multiprocessors,
        l2_mib = gpu.l2_cache / (1 << 20),
        memory = bits and bits >= NARROWEST_HBM_BITS and "HBM" or "GDDR",
    }))
end

---One name is sold with several memories, and a card may be split, so the name alone is not trusted.
local function card_in_use()
    local gpu = device.current()
    if gpu.backend == "cpu" then
        return assert(row_named(EMULATORS_CARD))
    end
    local named, found = row_named(gpu.name), row_from_driver(gpu)
    local is_same = named
        and named.multiprocessors == found.multiprocessors
        and math.abs(found.memory_gbs / named.memory_gbs - 1) < 0.05
    return is_same and named or found
end

local found_cards = memo.new()

---@param name string|integer|nil such as "t4", 4090 or a driver's name; nil for the GPU in use
---@return gridsh.Card card which callers share, and so must not change
function cards.find(name)
    if name == nil then
        return found_cards("in use", card_in_use)
    elseif type(name) == "number" then
        name = tostring(math.tointeger(name) or name)
    elseif type(name) ~= "string" then
        expect.refuse(name, "gpu", 'the name of a card, such as "T4"')
    end
    local card = found_cards("named " .. name, row_named, name)
    if not card then
        errors.refuse("%s", unknown_name(name))
    end
    return card --[[@as gridsh.Card]]
end

local function blocks_by_registers(card, warps, registers)
    local granules = integers.divide_up(registers * WARP_SIZE, REGISTER_GRANULE)
    local function warps_held(schedulers)
        return card.max_resident_registers // schedulers // (granules * REGISTER_GRANULE) * schedulers
    end
    -- A card with two schedulers refuses what its relatives with four could not launch.
    if registers > MOST_REGISTERS or warps_held(4) < warps then
        return 0
    end
    return warps_held(card.schedulers) // warps
end

local function blocks_by_shared(card, bytes)
    local granules = integers.divide_up(bytes + card.reserved_shared, card.shared_granule)
    if bytes > card.max_shared then
        return 0
    end
    return granules > 0 and card.max_resident_shared // (granules * card.shared_granule) or math.huge
end

---A kernel is taken to have asked for its shared memory, where that is above 48 KiB.
---@param card gridsh.Card
---@param threads integer in a block
---@param registers integer? for each thread; if nil, they set no limit
---@param shared_bytes integer? for each block, static and dynamic together
---@return integer blocks that one multiprocessor holds at once; 0 if the kernel cannot launch
---@return "threads"|"blocks"|"registers"|"shared" limit the first of these, where several tie
function cards.occupancy(card, threads, registers, shared_bytes)
    local warps =
        integers.divide_up(expect.integer(threads, "the threads of a block", 1), WARP_SIZE)
    local blocks = threads <= MOST_THREADS and card.max_resident_threads // WARP_SIZE // warps or 0
    local limit = "threads"
    local function lower_to(allowed, resource)
        if allowed < blocks then
            blocks, limit = allowed, resource
        end
    end
    lower_to(card.max_resident_blocks, "blocks")
    if registers and registers > 0 then
        lower_to(blocks_by_registers(card, warps, registers), "registers")
    end
    lower_to(blocks_by_shared(card, shared_bytes or 0), "shared")
    return blocks, limit
end

return cards
