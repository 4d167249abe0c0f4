-- Messages that gridsh's runtime cannot have sent. The runtime lives in the program's own memory, so
-- a stray write can change what it says. Handlers take for granted whatever is tested here.
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"

local damage = {}

local ONE_WAY = set_of "clock signal cudaLaunchKernelAgain"
for _, noun in ipairs { "binary", "kernel", "variable" } do
    ONE_WAY["register " .. noun] = true
end

---The signals that src/cudart/signals.c catches.
local CAUGHT = { 2, 4, 6, 7, 8, 11 }

---By a pattern of a call's name: the places of the numbers that are an int or an unsigned in C, and
---how many bytes follow the numbers.
local FORMS = {
    ["^cudaLaunchKernel$"] = { unsigned = { 2, 3, 4, 5, 6, 7 } },
    ["^cudaFuncSetAttribute$"] = { ints = { 3 } },
    ["^cudaOccupancy"] = { ints = { 2 } },
    ["^cudaMemset"] = { ints = { 3 } },
    ["^cudaCreateTextureObject$"] = { bytes = 16 },
    ["^gridsh_show_bitmap$"] = { ints = { 2, 3 } },
    ["^curandGenerateNormal"] = { bytes = 16 },
    ["^cublas.etVector"] = { ints = { 2, 4, 5, 6, 7 } },
    ["^cublas.etMatrix"] = { ints = { 2, 4, 5, 6, 7 } },
    ["^cublas.axpy$"] = { ints = { 2, 5, 7 } },
    ["^cublas.scal$"] = { ints = { 2, 5 } },
    ["^cublas.dot$"] = { ints = { 2, 4, 6 } },
    ["^cublas.nrm2$"] = { ints = { 2, 4 } },
    ["^cublas.gemv$"] = { ints = { 2, 3, 4, 7, 9, 12 } },
    ["^cublas.*[Gg]emm"] = { ints = { 2, 3, 4, 5, 6, 9, 10 }, bytes = 96 },
}

local form_by_name = {}

local function form_of(name)
    if not form_by_name[name] then
        form_by_name[name] = {}
        for pattern, form in pairs(FORMS) do
            form_by_name[name] = name:find(pattern) and form or form_by_name[name]
        end
    end
    return form_by_name[name]
end

local function fit_32_bits(call, places, least)
    for i = 1, places and #places or 0 do
        if (call[places[i]] - least) >> 32 ~= 0 then
            return false
        end
    end
    return true
end

---Raises an error of the kind `damage`, which ends the program, unless the condition holds.
---@param condition any
function damage.unless(condition)
    if not condition then
        error(errors.new("damage", "the CUDA runtime sends a call that makes no sense"))
    end
end

---@param known gridsh.KnownKernel? of a launch
---@param bytes string of its arguments
function damage.test_launch(known, bytes)
    local layout = known and known.layout
    local last = layout and layout[#layout]
    damage.unless(layout and #bytes == (last and last.offset + last.bytes or 0))
end

---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall whose name is known
function damage.test(run, call)
    local name, form = call.name, form_of(call.name)
    damage.unless(
        call.awaits_answer == not ONE_WAY[name]
            and #call.bytes >= (form.bytes or 0)
            and fit_32_bits(call, form.ints, -1 << 31)
            and fit_32_bits(call, form.unsigned, 0)
            and (name ~= "hello" or not run.first_address)
            and (name ~= "signal" or lists.contains(CAUGHT, call[1]))
    )
end

return damage
