-- `sass`: a kernel's machine code for a card, under the source lines that it comes from.
local assembler = require "gridsh.compile.assembler"
local cards = require "gridsh.measure.cards"
local colour = require "gridsh.util.colour"
local disassembler = require "gridsh.compile.disassembler"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local tables = require "gridsh.util.tables"

local sass = {}

---@class gridsh.Sass: gridsh.MachineResources
---@field kernel string
---@field gpu string
---@field gpu_capability integer which is not `capability` if the toolkit lacks it
---@field instructions gridsh.MachineInstruction[]
---@field source table<integer, string> the text of each line that has instructions
---@field source_error string? why the source could not be compiled for this card
local Sass = { result_type = "sass" }

local function describe_resources(result)
    local parts = { format.counted(result.registers, "register") }
    local function add(bytes, what)
        table.insert(
            parts,
            bytes > 0 and ("%s of %s"):format(format.counted(bytes, "byte"), what) or "no " .. what
        )
    end
    add(result.spill_bytes, "spills")
    add(result.local_bytes, "local memory")
    add(result.static_shared, "static shared memory")
    return table.concat(parts, ", ")
end

local function head(result)
    local capability = assembler.capability_text(result.gpu_capability)
    local title = ("%s on the %s (compute capability %s): %s"):format(
        result.kernel,
        result.gpu,
        capability,
        format.counted(#result.instructions, "instruction")
    )
    local lines = { colour.paint("heading", title), describe_resources(result) }
    if result.capability ~= result.gpu_capability then
        local note = "note: this toolkit cannot assemble for %s, so this is the code for %s"
        table.insert(lines, note:format(capability, assembler.capability_text(result.capability)))
    end
    if result.source_error then
        local note = "the source as a whole does not compile for this card (%s), so this code comes "
            .. "from the PTX for the device in use"
        table.insert(lines, format.paragraph("note: ", note:format(result.source_error)))
    end
    return lines
end

local function by_routine(instructions)
    local routines = {}
    for i, instruction in ipairs(instructions) do
        if i == 1 or instruction.routine ~= instructions[i - 1].routine then
            table.insert(routines, {})
        end
        table.insert(routines[#routines], instruction)
    end
    return routines
end

local function instruction_row(instruction)
    local guard, rest = instruction.text:match("^(@%S+) (.*)")
    local label = instruction.label and instruction.label .. ":" or ""
    return ("%-8s%5s %s"):format(label, guard or "", rest or instruction.text)
end

local function add_code(lines, result, routine)
    local shown
    for _, instruction in ipairs(routine) do
        local line = instruction.line
        if line ~= shown then
            local text = line and result.source[line] or (line and "" or "(from another file)")
            local quote = ("%5s | %s"):format(line or "", text):gsub(" $", "")
            table.insert(lines, colour.paint("name", quote))
            shown = line
        end
        table.insert(lines, instruction_row(instruction))
    end
end

---The slow path of a division, for one, is a hundred instructions that the user cannot change.
local function is_cudas_own(routine)
    return routine[1].routine:find("^__")
        and not lists.any(routine, function(instruction)
            return instruction.line
        end)
end

function Sass.__tostring(result)
    local lines = head(result)
    for i, routine in ipairs(by_routine(result.instructions)) do
        local title = ("%s: %s"):format(routine[1].routine, format.counted(#routine, "instruction"))
        table.insert(lines, "")
        if i > 1 and is_cudas_own(routine) then
            table.insert(lines, title .. " of CUDA's own, not shown")
        else
            lists.append(lines, { i > 1 and colour.paint("heading", title) or nil })
            add_code(lines, result, routine)
        end
    end
    return table.concat(lines, "\n")
end

---@param kernel gridsh.Kernel
---@param card_name string|integer|nil
---@return gridsh.Sass
function sass.of_kernel(kernel, card_name)
    local card = cards.find(card_name)
    local assembly = assembler.assemble(kernel, card.capability)
    local instructions, source = disassembler.instructions(kernel, assembly.cubin), {}
    for _, instruction in ipairs(instructions) do
        local line = instruction.line
        if line and not source[line] then
            source[line] = finding.source_line(kernel, line)
        end
    end
    local result = tables.merged(assembly.resources, {
        kernel = kernel.name,
        gpu = card.name,
        gpu_capability = card.capability,
        instructions = instructions,
        source = source,
        source_error = assembly.source_error,
    })
    return setmetatable(result, Sass)
end

return sass
