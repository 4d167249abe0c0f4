-- Machine code as instructions with their source lines, by way of nvdisasm.
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local set_of = require "gridsh.util.set_of"
local system = require "gridsh.system"

local disassembler = {}

---@class gridsh.MachineInstruction
---@field address integer in bytes
---@field opcode string without its modifiers, such as "LDG"
---@field text string such as "@P0 LDG.E R2, [R4.64]"
---@field routine string the kernel, or a function that was not inlined
---@field line integer? the innermost in the kernel's own file
---@field label string? by which branches know it

local function data_folder()
    local data = os.getenv("XDG_DATA_HOME") or ""
    return (data:find("^/") and data or (os.getenv("HOME") or "~") .. "/.local/share") .. "/gridsh"
end

---@return string? path
function disassembler.find()
    local own = data_folder() .. "/nvidia/cu13/bin/nvdisasm"
    return native.find_cuda_program("nvdisasm") or (system.stamp(own) and own or nil)
end

---@return string command for a shell, after which `find` succeeds
function disassembler.install_command()
    local folder = data_folder()
    if folder:find("[^%w/._~-]") then
        folder = "'" .. folder:gsub("'", "'\\''") .. "'"
    end
    return ("pip install --target %s nvidia-cuda-nvdisasm"):format(folder)
end

local function run_nvdisasm(cubin)
    local program = disassembler.find()
    if not program then
        errors.raise(
            "unsupported",
            "sass needs nvdisasm, which is neither in the CUDA toolkit nor on PATH. This gets it:\n  %s",
            disassembler.install_command()
        )
    end
    local folder <close>, path = native.build_folder()
    folder:write(path .. "/kernel.cubin", cubin)
    local succeeded, listing =
        folder:run { program, "--print-code", "--print-line-info-inline", path .. "/kernel.cubin" }
    if not succeeded then
        local problem = listing:match("fatal%s*: ([^\n]*)") or listing:match("[^\n]*")
        local cure = problem:find("deprecated")
            and "\nCUDA 12's nvdisasm reads it, and conda-forge has that as cuda-nvdisasm=12.9."
        errors.raise("unsupported", "%s cannot read the code: %s%s", program, problem, cure or "")
    end
    return listing
end

---Braces join the instructions that older cards issue together.
local function without_punctuation(text)
    return (text:gsub("^{%s*", ""):gsub("[%s;}]*$", ""):gsub("%s+", " "):gsub(" ,", ","))
end

---Each instruction has the `symbol` of its function, the `labels` before it, and its `places`, from
---the innermost call outwards. A place holds until the next is given.
local function read_listing(listing)
    local entries, symbol, labels, places, are_places_used = {}, nil, {}, {}, false
    for row in listing:gmatch("[^\n]+") do
        local address, text = row:match("^%s*/%*(%x+)%*/%s*(.*)")
        local file, line = row:match('^%s*//## File "(.-)", line (%d+)')
        local label = row:match("^(%S+):$")
        if address then
            table.insert(entries, {
                address = tonumber(address, 16),
                text = without_punctuation(text),
                symbol = symbol,
                labels = labels,
                places = places,
            })
            labels, are_places_used = {}, true
        elseif file then
            places, are_places_used = are_places_used and {} or places, false
            table.insert(places, { file = file, line = tonumber(line) })
        elseif label and label:find("^%.L") then
            table.insert(labels, label)
        elseif label and not label:find("^%.") then
            symbol, labels, places = label, {}, {}
        end
    end
    return entries
end

local TARGET = "`%((.-)%)"

local ENDS_FLOW = set_of "BPT BRA EXIT RET"

---A section ends in a branch to itself, which is never reached, and NOPs that fill its space.
local function without_filling(entries)
    local kept, is_filling = {}, false
    for i, entry in ipairs(entries) do
        local spins = lists.contains(entry.labels, entry.text:match("^BRA " .. TARGET))
        local is_after_end = i > 1 and ENDS_FLOW[entries[i - 1].text:match("^%u+")]
        local following = entries[i + 1]
        local is_last = not following or following.text == "NOP" or following.symbol ~= entry.symbol
        is_filling = (spins and is_after_end and is_last) or (is_filling and entry.text == "NOP")
        if not is_filling then
            table.insert(kept, entry)
        end
    end
    return kept
end

---A function that is copied into a kernel has that kernel's symbol before its own.
local function routine_name(kernel, symbol)
    local own = symbol:match("^%$.*%$([^$]+)$") or symbol
    return own == kernel.symbol and kernel.name or kernel.unit.handle:demangle(own)
end

---Labels become L1, L2 and so on down the page, and those that nothing refers to go.
local function name_labels(entries)
    local is_used, names, count = {}, {}, 0
    for _, entry in ipairs(entries) do
        for label in entry.text:gmatch("%.L_[%w_]+") do
            is_used[label] = true
        end
    end
    for _, entry in ipairs(entries) do
        for _, label in ipairs(entry.labels) do
            if is_used[label] and not entry.label then
                count = count + 1
                entry.label = "L" .. count
            end
            names[label] = entry.label
        end
    end
    return names
end

---Code for a debugger or a linker keeps the functions that the kernel does not call, emptied.
local function only_called(kernel, own, others)
    local is_named, is_kernel =
        {}, set_of(table.concat(lists.pluck(kernel.unit.kernels, "symbol"), " "))
    for _, entries in ipairs { own, others } do
        for _, entry in ipairs(entries) do
            for symbol in entry.text:gmatch("%(([%w_$]+)%)") do
                is_named[symbol] = true
            end
        end
    end
    return lists.filter(others, function(entry)
        return not is_kernel[entry.symbol]
            and (is_named[entry.symbol] or kernel.uses_function_addresses)
    end)
end

---@param kernel gridsh.Kernel
---@param listing string from nvdisasm
---@return gridsh.MachineInstruction[] the kernel's own first
function disassembler.read(kernel, listing)
    local own, others = {}, {}
    for _, entry in ipairs(without_filling(read_listing(listing))) do
        table.insert(entry.symbol == kernel.symbol and own or others, entry)
    end
    if not own[1] then
        errors.raise("unsupported", "%s shows no code for %s", disassembler.find(), kernel.name)
    end
    local first = lists.find(own, function(entry)
        return entry.places[1]
    end)
    local own_file = first and first.places[#first.places].file
    local entries = lists.append(own, only_called(kernel, own, others))
    local label_names, routine_names = name_labels(entries), {}
    local function name_of(symbol)
        routine_names[symbol] = routine_names[symbol] or routine_name(kernel, symbol)
        return routine_names[symbol]
    end
    return lists.map(entries, function(entry)
        local place = lists.find(entry.places, function(each)
            return each.file == own_file
        end)
        local text = entry.text:gsub("%.L_[%w_]+", label_names):gsub(TARGET, name_of)
        return {
            address = entry.address,
            opcode = text:gsub("^@%S+ ", ""):match("^[%w_]*"),
            text = text,
            routine = name_of(entry.symbol),
            line = place and place.line,
            label = entry.label,
        }
    end)
end

---@param kernel gridsh.Kernel
---@param cubin string from the assembler
---@return gridsh.MachineInstruction[] the kernel's own first
function disassembler.instructions(kernel, cubin)
    return disassembler.read(kernel, run_nvdisasm(cubin))
end

return disassembler
