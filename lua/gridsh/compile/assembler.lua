-- A kernel's machine code for any card, and what it takes of the card. ptxas needs no GPU for that.
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local tables = require "gridsh.util.tables"

local assembler = {}

---@class gridsh.MachineResources
---@field registers integer for each thread
---@field spill_bytes integer of the instructions that store registers in local memory
---@field local_bytes integer for each thread, with the room for spills
---@field static_shared integer bytes for each block
---@field capability integer that the code was assembled for

---@class gridsh.Assembly
---@field resources gridsh.MachineResources
---@field cubin string
---@field is_hurried boolean? whether it was made from PTX for another card
---@field source_error string? why it had to be: the source does not compile for this card

---One call's work.
---@class gridsh.AssemblyJob
---@field kernel gridsh.Kernel
---@field ptxas string
---@field deadline number by native.clock
---@field folder gridsh.NativeBuildFolder
---@field path string of the folder

---@param capability integer
---@return string such as "7.5"
function assembler.capability_text(capability)
    return ("%d.%d"):format(capability // 10, capability % 10)
end

local function seconds_left(job)
    return job.deadline - native.clock()
end

local function run_ptxas(job, arguments)
    return job.folder:run(lists.append({ job.ptxas }, arguments), seconds_left(job))
end

local known_capabilities

local function list_capabilities(job)
    local _, help = run_ptxas(job, { "--help" })
    local list = {}
    for number in help:gmatch("'sm_(%d+)'") do
        table.insert(list, math.tointeger(tonumber(number)))
    end
    if not list[1] then
        errors.raise("unsupported", "%s does not work: %s", job.ptxas, help:match("[^\n]*"))
    end
    table.sort(list)
    return list
end

-- Asking ptxas what it knows takes as long as assembling a small kernel.
local KNOWN_TO_EVERY_PTXAS = { [80] = true, [86] = true, [89] = true, [90] = true }

---A card runs the code of older ones, so one below is nearer than one above.
local function nearest_capability(job, wanted)
    if KNOWN_TO_EVERY_PTXAS[wanted] then
        return wanted
    end
    known_capabilities = known_capabilities or list_capabilities(job)
    local nearest = known_capabilities[1]
    for _, capability in ipairs(known_capabilities) do
        nearest = capability <= wanted and capability or nearest
    end
    return nearest
end

local TARGET = "(%f[^\n%z][ \t]*%.target%s+sm_)(%d+)(%l?)"

---An older target stays, since it may allow what newer ones have dropped.
---@return string ptx
---@return string architecture for ptxas
local function retargeted(ptx, capability)
    local _, number, suffix = ptx:match(TARGET)
    local target = tonumber(number) or 0
    if target == capability then
        return ptx, "sm_" .. capability .. suffix
    elseif target > capability then
        ptx = ptx:gsub(TARGET, "%1" .. capability, 1)
    elseif suffix and suffix ~= "" then
        ptx = ptx:gsub(TARGET, "%1%2", 1)
    end
    return ptx, "sm_" .. capability
end

local function total(log, words)
    local sum = 0
    for number in log:gmatch("(%d+) " .. words) do
        sum = sum + tonumber(number)
    end
    return sum
end

---The log has a frame and spills for the kernel, and for each function that it calls.
---Code for a debugger or a linker has the other kernels too, though they are empty.
local function read_resources(log, symbol, capability)
    local _, start = log:find(("entry function '%s'"):format(symbol), 1, true)
    local usage = log:match("Used [^\n]*", start) or ""
    return {
        registers = total(usage, "registers"),
        spill_bytes = total(log, "bytes spill stores"),
        local_bytes = total(log, "bytes stack frame"),
        static_shared = total(usage, "bytes smem"),
        capability = capability,
    }
end

---@return gridsh.Assembly?
---@return string log
local function assemble_ptx(job, ptx, capability)
    local input, output = job.path .. "/kernel.ptx", job.path .. "/kernel.cubin"
    local text, architecture = retargeted(ptx, capability)
    job.folder:write(input, text)
    local arguments = { "--verbose", "--disable-warnings", "--gpu-name=" .. architecture, input }
    lists.append(arguments, { "--entry=" .. job.kernel.symbol, "--output-file=" .. output })
    if not text:find(TARGET .. "[^\n]*debug") then
        table.insert(arguments, "--generate-line-info")
    end
    local succeeded, log = run_ptxas(job, arguments)
    if not succeeded and log:find("Unresolved extern", 1, true) then -- such as a nested launch
        succeeded, log = run_ptxas(job, lists.append(arguments, { "--compile-only" }))
    end
    if not succeeded then
        return nil, log
    end
    local file <close> = assert(io.open(output, "rb"))
    return { resources = read_resources(log, job.kernel.symbol, capability), cubin = file:read("a") },
        log
end

local function first_error(log)
    return log:match("error%s*: ([^\n]*)") or log:match("fatal%s*: ([^\n]*)") or log:match("[^\n]*")
end

local NEEDS_TARGET = "error%s*: ([^\n]-) requires %.target sm_(%d+)"

local function refuse(kernel, capability, log)
    local card = assembler.capability_text(capability)
    local feature, needed = log:match(NEEDS_TARGET)
    if feature then
        local message = ("%s needs compute capability %s, not %s, because it uses %s"):format(
            kernel.name,
            assembler.capability_text(assert(math.tointeger(needed))),
            card,
            feature:match("'(.*)'") or feature
        )
        local failure = errors.new("unsupported", message)
        failure.lacks_instruction = true
        error(failure)
    end
    local template = "%s does not compile for compute capability %s: %s"
    errors.raise("unsupported", template, kernel.name, card, first_error(log))
end

local FATAL_TO_RECOMPILING = { interrupted = true, timeout = true }

---@return gridsh.Assembly?
---@return string log
local function assemble_source(job, capability)
    local handle = job.kernel.handle
    local failure, ptx = errors.attempt(
        FATAL_TO_RECOMPILING,
        handle.isolated_ptx,
        handle,
        capability,
        seconds_left(job)
    )
    if failure then
        return nil, failure.message
    end
    return assemble_ptx(job, ptx, capability)
end

---PTX that was compiled for another card mostly takes the same registers, and compiling again can
---take seconds. So in a hurry that PTX serves, unless the source asks which card it is for, or the
---card lacks an instruction, which CUDA's headers often have another way to do.
local function assemble_kernel(job, capability)
    local kernel = job.kernel
    local own_ptx = kernel.handle:isolated_ptx()
    if kernel.unit.is_ptx or tonumber((select(2, own_ptx:match(TARGET)))) == capability then
        local assembly, log = assemble_ptx(job, own_ptx, capability)
        return assembly or refuse(kernel, capability, log)
    end
    local is_hurried = job.deadline < math.huge
    if is_hurried and not kernel.recipe.source:find("__CUDA_ARCH__", 1, true) then
        local assembly = assemble_ptx(job, own_ptx, capability)
        if assembly then
            assembly.is_hurried = true
            return assembly
        end
    end
    local assembly, log = assemble_source(job, capability)
    if assembly then
        return assembly
    end
    -- The fault may be another kernel's. If not, ptxas says better which cards have the instruction.
    local from_own, own_log = assemble_ptx(job, own_ptx, capability)
    if not from_own then
        return refuse(kernel, capability, own_log:find(NEEDS_TARGET) and own_log or log)
    end
    from_own.source_error = first_error(log)
    return from_own
end

---ptxas still knows which instructions a card has after it has stopped assembling for that card.
local function refuse_if_too_new(job, capability, nearest)
    local input = job.path .. "/older.ptx"
    job.folder:write(input, (retargeted(job.kernel.handle:isolated_ptx(), capability)))
    local _, log = run_ptxas(job, { "--gpu-name=compute_" .. nearest, input })
    if log:find(NEEDS_TARGET) then
        refuse(job.kernel, capability, log)
    end
end

-- By the kernel's handle, which a new compilation replaces, and then by the capability asked for.
local assemblies = setmetatable({}, { __mode = "k" })

---Raises an error if the kernel cannot be assembled.
---@param kernel gridsh.Kernel
---@param capability integer such as 75. If ptxas lacks it, the nearest that it has is used
---@param seconds number? after which to give up. With a limit, PTX for another card may serve
---@return gridsh.Assembly
function assembler.assemble(kernel, capability, seconds)
    local known = assemblies[kernel.handle] or {}
    assemblies[kernel.handle] = known
    if not known[capability] or (known[capability].is_hurried and not seconds) then
        local deadline = native.clock() + (seconds or math.huge)
        local ptxas = native.find_cuda_program("ptxas")
            or errors.raise("unsupported", "there is no ptxas in the CUDA toolkit or on PATH")
        local folder <close>, path = native.build_folder()
        local job =
            { kernel = kernel, ptxas = ptxas, deadline = deadline, folder = folder, path = path }
        local nearest = nearest_capability(job, capability)
        if nearest > capability then
            refuse_if_too_new(job, capability, nearest)
        end
        known[capability] = assemble_kernel(job, nearest)
    end
    return known[capability]
end

-- Likewise, so that a kernel that cannot be assembled is not tried for every launch.
local failures = setmetatable({}, { __mode = "k" })
local WORTH_ANOTHER_TRY = 1.5 -- times the seconds that ran out

---@param kernel gridsh.Kernel
---@param capability integer such as 75. If ptxas lacks it, the nearest that it has is used
---@param seconds number? after which to give up. With a limit, PTX for another card may serve
---@return gridsh.MachineResources?
---@return string? reason why there are none
---@return boolean? lacks_instruction whether the reason is that the card is too old
function assembler.resources(kernel, capability, seconds)
    local known = failures[kernel.handle] or {}
    failures[kernel.handle] = known
    local earlier, is_assembled = known[capability], (assemblies[kernel.handle] or {})[capability]
    if earlier and not is_assembled and (seconds or math.huge) <= earlier.seconds then
        return nil, earlier.reason, earlier.lacks_instruction
    end
    local failure, assembly =
        errors.attempt({ interrupted = true }, assembler.assemble, kernel, capability, seconds)
    if not failure then
        return tables.merged(assembly.resources, {})
    end
    local reason, too_few_seconds = failure.message, math.huge
    if failure.kind == "timeout" then
        reason = ("assembling %s takes more than %.2g s"):format(
            kernel.name,
            math.max(assert(seconds), 0)
        )
        too_few_seconds = seconds * WORTH_ANOTHER_TRY
    end
    known[capability] = {
        reason = reason,
        seconds = too_few_seconds,
        lacks_instruction = failure.lacks_instruction,
    }
    return nil, reason, failure.lacks_instruction
end

return assembler
