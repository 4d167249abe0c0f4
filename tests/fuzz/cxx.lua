-- Gives any text to one group of the readers of C++ and of what the compilers write. Its first byte
-- chooses the group.
_G.gpu = require "gpu"
local c_outline = require "gridsh.cxx.c_outline"
local debug_types = require "gridsh.compile.debug_types"
local device_code = require "gridsh.cxx.device_code"
local device_part = require "gridsh.compile.device_part"
local disassembler = require "gridsh.compile.disassembler"
local edits = require "gridsh.cxx.edits"
local errors = require "gridsh.util.errors"
local idioms = require "gridsh.cxx.idioms"
local inner_indices = require "gridsh.cxx.inner_indices"
local log = require "gridsh.compile.log"
local missing_returns = require "gridsh.cxx.missing_returns"
local old_code = require "gridsh.program.old_code"
local slips = require "gridsh.cxx.slips"
local source_file = require "gridsh.cxx.source_file"
local subscripts = require "gridsh.cxx.subscripts"
local template_arguments = require "gridsh.compile.template_arguments"
local tokens = require "gridsh.cxx.tokens"
local unset_locals = require "gridsh.cxx.unset_locals"
local widen = require "gridsh.cxx.widen"

local FILE, KERNEL, ARRAY = "input.cu", "k", "tile"
local PARAMS = { { name = "a", type = "float *" }, { name = "n", type = "int" } }

local function require_same_lines(source, edited)
    local _, lines = source:gsub("\n", "")
    assert(not edited or select(2, edited:gsub("\n", "")) == lines, "an edit has moved a line")
end

local function mark(source)
    local insertions, missing = {}, {}
    for number, subscript in ipairs(inner_indices.find(source, FILE)) do
        inner_indices.mark(insertions, subscript, number)
    end
    for _, variable in ipairs(unset_locals.find(source, FILE)) do
        if variable.from and not variable.is_in_macro then
            unset_locals.mark(insertions, variable)
        end
    end
    for line = 1, 4 do
        missing[line] = { function_name = line < 4 and "f" or "lambda", file = FILE, line = line }
    end
    missing_returns.locate(missing, source, FILE)
    for _, inserted in pairs(insertions) do
        require_same_lines("", inserted)
    end
    inner_indices.unmark(source)
end

local function edit(source)
    require_same_lines(source, widen.source(source))
    edits.start_with(source, KERNEL, "return;")
    edits.replace_indices(source, { ["threadIdx.x"] = "threadIdx.y" })
    edits.float_literals(source)
    edits.small_angles(source, 1)
    edits.pad_rows(source, ARRAY, 1)
    edits.swap_extents(source, ARRAY)
    edits.point_at_shared(source, "to_")
    edits.unroll(source, { [ARRAY] = true })
    subscripts.on_line(source_file.split_lines(source), 3)
end

local function find_causes(source)
    for _, slip in ipairs(slips.list(source, KERNEL, PARAMS)) do
        edits.replace(source, { slip })
    end
    edits.replace(source, slips.of_sign(source, KERNEL))
    local code = tokens.padded(device_code.tokens(source, KERNEL))
    idioms.has_flags(code)
    idioms.idle_takes(source, code)
    idioms.recounts(code)
    idioms.shared_lock_around(source, code, 4)
    idioms.is_tested_and_set(code, "a", 3, 4)
end

local function trim(source)
    c_outline.read_cxx(source)
    template_arguments.split(source:match("[^\n]*"))
    if not source_file.headers_beside(FILE, source)[1] then -- any file at all would be read
        local part = device_part.of { source_name = FILE, source = source, name = KERNEL }
        part:leave_out_causes { message = FILE .. '(3): error: identifier "f" is undefined' }
        part:launched_instances()
        part:omissions()
        part.source:test_of_includes()
        part.source:text()
    end
end

local function read_log(text)
    log.constant_write(text)
    log.missing_returns(text)
    log.first_line(text, FILE)
    log.tidy(text)
    log.sift(text, function(_, line)
        return line > 1
    end)
    local recipe = { source_name = FILE, source = "#include <book.h>\n", options = {} }
    old_code.mend(recipe, { message = text }, 13)
end

local function kernel_of(ptx)
    local handle = {}
    function handle.debug_ptx()
        return ptx
    end
    function handle.demangle(_, symbol)
        return symbol
    end
    local unit = { is_ptx = true, handle = handle, kernels = { { symbol = KERNEL } } }
    return { name = KERNEL, symbol = KERNEL, params = {}, unit = unit }
end

local function read_listing(text)
    disassembler.read(kernel_of(""), text)
end

local function read_debug_types(ptx)
    local kernel = kernel_of(ptx)
    debug_types.structs(kernel.unit)
    debug_types.local_aggregates(kernel.unit)
    debug_types.of_parameters(kernel)
    debug_types.of_symbol(kernel.unit, "_ZZ1kE4tile")
    for _, variable in ipairs((debug_types.local_variables(kernel))) do
        if variable.type.target then
            variable.type.target()
        end
    end
end

local GROUPS = {
    c = find_causes,
    d = read_debug_types,
    e = edit,
    l = read_log,
    m = mark,
    s = read_listing,
    t = trim,
}

return function(text)
    local read = GROUPS[text:sub(1, 1)]
    if not read then
        return
    end
    local succeeded, err = xpcall(read, debug.traceback, (text:gsub("^.\n?", "")))
    if not succeeded and not errors.is_error(err) then
        error(err, 0)
    end
end
