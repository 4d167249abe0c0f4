-- A finding: one fault of a launch, as numbers, strings, booleans and tables of those.
local message = require "gridsh.launch.message"
local source_file = require "gridsh.cxx.source_file"

local finding = {}

---What one thread did, and where. Each field is nil where it does not apply.
---@class gridsh.Side
---@field file string? the file that `line` is in
---@field line integer?
---@field source string? the text of that line
---@field block integer[]? x, y and z
---@field thread integer[]?
---@field arg string?
---@field element integer? a row-major index that does not count the padding of rows
---@field access ("read"|"write"|"atomic"|"reference")?

---Where many threads have the same fault, the fields of gridsh.Side are those of the lowest.
---@class gridsh.Finding: gridsh.Side
---@field kind string
---@field message string rendered from the other fields
---@field count integer
---@field kernel string its name
---@field geometry gridsh.Geometry the launch that has the fault
---@field memory gridsh.Target what `arg` names; nil if the finding is about no memory
---@field other gridsh.Side? the other side of a race, the other barrier, or a value's other end
---@field inferred_shape integer[]? the shape that `memory` is used in, if it is a flat array
---@field explanations gridsh.Cause[]
---@field causes string[] the `id` of each explanation
---@field launch gridsh.Geometry? the corrected launch, where the launch is at fault
---@field offset integer of an access: bytes into `memory`, or an address where there is no memory
---@field offsets integer[] the lowest and the highest `offset` of all the accesses
---@field size integer the bytes of the access; 0 for a race
---@field accesses {access: string, count: integer}[] out-of-bounds, misaligned: `count` by access
---@field bad_index gridsh.BadIndex? out-of-bounds
---@field is_not_shared boolean? out-of-bounds: global memory is taken for shared, so there is no `offset`
---@field bad_axis gridsh.BadAxis? out-of-bounds, through an accessor; there is then no `offset`
---@field alignment integer misaligned: what the address has to be a multiple of
---@field remainder integer misaligned: by how much it is not
---@field tile_stride integer? misaligned: the bytes between the rows of a tile of wmma
---@field names string[] shared-alias: the array that is read, and the one that overwrote it
---@field value gridsh.UnsetValue? divide-by-zero, and uninitialized where no memory was read
---@field meeting gridsh.BadMeeting? barrier-divergence, of a mask or a named barrier
---@field condition string? assert
---@field last_element integer unwritten
---@field is_untouched boolean unwritten: no thread writes any element, or tries to
---@field first gridsh.Difference mismatch
---@field worst gridsh.Difference mismatch
---@field samples {index: integer, got: number, expected: number}[] mismatch: a few wrong elements
---@field likeness gridsh.Likeness? mismatch
---@field where string? mismatch: the pattern of the wrong elements, in words
---@field tolerance gridsh.Tolerance mismatch
---@field formula string? mismatch: of its first element
---@field in_doubles number? mismatch: that element with the same steps in doubles, if it is still wrong
---@field wide_run gridsh.WideRun? mismatch: in place of `in_doubles`, for a story that is too long
---@field replay_failure string? mismatch: why its elements could not be followed
---@field stored number not-finite: the value of `element`
---@field origins gridsh.ValueOrigin[] not-finite
---@field steps string[] not-finite: each origin in words
---@field unused string[] unused-dimension: indices such as "threadIdx.y"
---@field texture_fault "handle"|"float-read"|"integer-read"|"outside"|"no-cube" bad-texture
---@field place integer[]? bad-texture: outside a surface, x first and in bytes
---@field refusal string bad-launch: the limit that the launch breaks
---@field guard {other_faults: integer, chose_launch: boolean, constant_write: integer?}? if an ordinary launch found it

---@class gridsh.Cause
---@field id string
---@field text string
---@field launch gridsh.Geometry?
---@field is_too_narrow boolean? rounding: a wider type in the kernel gives the expected value
---@field needs_clean_run boolean? `launch` is left out if it has any finding
---@field leftover gridsh.GuardCure? for the threads that `launch` has to spare
---@field guard gridsh.GuardCure?
---@field arguments table<integer, integer>? by parameter: the values that should mend the fault
---@field source string? a changed source that should mend the fault
---@field otherwise gridsh.Cause? takes its place if that source does not

local LONGEST_QUOTE = 160

local Finding = { result_type = "finding" }

function Finding.__tostring(found)
    return found.message
end

---@param kernel gridsh.Kernel
---@param line integer
---@return string?
function finding.source_line(kernel, line)
    local text = (kernel.source_lines or source_file.split_lines(kernel.recipe.source))[line]
    text = text and text:match("^%s*(.-)%s*$")
    if text and #text > LONGEST_QUOTE then
        text = text:sub(1, LONGEST_QUOTE):gsub("[\128-\255]+$", "") .. "..."
    end
    return text
end

---@param id string
---@param template string as for string.format
---@param ... any
---@return gridsh.Cause
function finding.cause(id, template, ...)
    return { id = id, text = template:format(...) }
end

---Adds the file and the text of each line that a finding names.
---@param plan gridsh.Plan
---@param fields table
function finding.add_sources(plan, fields)
    local kernel = plan.kernel
    for _, side in ipairs { fields, fields.other } do
        side.file = side.line and (kernel.file or kernel.recipe.source_name)
        side.source = side.line and finding.source_line(kernel, side.line)
    end
end

---Adds to `fields` what every finding has.
---@param plan gridsh.Plan
---@param fields table
---@param cause gridsh.Cause?
---@return gridsh.Finding found to be finished, once its causes are known
function finding.new(plan, fields, cause)
    local kernel, launch = plan.kernel, plan.geometry
    finding.add_sources(plan, fields)
    fields.kernel, fields.arg = kernel.name, fields.memory and fields.memory.arg
    fields.geometry = {
        grid = { table.unpack(launch.grid) },
        block = { table.unpack(launch.block) },
        shared = launch.shared,
    }
    fields.explanations = { cause }
    return setmetatable(fields, Finding)
end

---Sets the fields that follow from the others: `causes`, `launch` and `message`.
---@param found gridsh.Finding
function finding.finish(found)
    found.causes = {}
    for i, cause in ipairs(found.explanations) do
        found.causes[i], found.launch = cause.id, found.launch or cause.launch
    end
    found.message = message.render(found)
end

return finding
