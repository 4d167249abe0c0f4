-- The words for an access that wastes sectors or turns: what is wrong, and a cure if one holds.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"
local source_file = require "gridsh.cxx.source_file"
local subscripts = require "gridsh.cxx.subscripts"
local tokens = require "gridsh.cxx.tokens"
local trials = require "gridsh.measure.profile.trials"

local memory_advice = {}

local WARP, SECTOR_BYTES = geometry.WARP, geometry.SECTOR_BYTES
local BANK_BYTES, USUAL_SHARED_BYTES = 4, 48 << 10
-- The registers that a block can have, and those that a thread needs besides its arrays.
local BLOCK_REGISTERS, OTHER_REGISTERS = 65536, 32

local function lines_of(kernel)
    return kernel.source_lines or source_file.split_lines(kernel.recipe.source)
end

local function subscripts_at(plan, access)
    return subscripts.on_line(lines_of(plan.kernel), access.line or 0)
end

---The distance between two lanes is no stride if it is the data that put them there.
local function stride_of(plan, access)
    local is_gathered = lists.any(subscripts_at(plan, access), function(subscript)
        return subscript.array == access.arg and subscript.origin == "data"
    end)
    return not is_gathered and access.stride and math.abs(access.stride) or nil
end

local BEFORE_STATEMENT, BEFORE_CONDITION = set_of "; { } else do", set_of "if for while constexpr"

---Whether the call whose name is at `at` is a whole statement, so that its result is dropped.
local function is_statement(list, at)
    local function token(index)
        return list[index] or tokens.NONE
    end
    local before, after = token(at - 1), token(at + 2 + (token(at + 1).span or 0))
    local opener = at - 1 + (before.span or 0)
    local is_body = before.text == ")" and BEFORE_CONDITION[token(opener - 1).text]
    local is_voided = before.text == ")" and token(at - 2).text == "void"
    local is_first = BEFORE_STATEMENT[before.text] or before.kind == "directive"
    return after.text == ";" and (is_first or is_body or is_voided)
end

---@param plan gridsh.Plan
---@param access gridsh.Access
---@return boolean whether its atomics could be merged: their order and their results do not matter
function memory_advice.can_combine(plan, access)
    local list, is_found = tokens.of_source(table.concat(lines_of(plan.kernel), "\n")), false
    for at, token in ipairs(list) do
        local operation = token.line == access.line and token.text:match("^atomic(%u%a+)")
        if operation then
            if operation == "CAS" or operation == "Exch" or not is_statement(list, at) then
                return false
            end
            is_found = true
        end
    end
    return is_found
end

local function cure_of_scatter(plan, access)
    local a, atomics = access.array, access.bytes // access.width
    if access.kind ~= "atomics" then
        return " Where the order is yours to choose, give neighbouring threads neighbouring "
            .. "elements; where the data choose, sorting them helps."
    elseif not a or a.bytes > USUAL_SHARED_BYTES or atomics < 8 * a.size then
        return ""
    elseif not memory_advice.can_combine(plan, access) then
        return ""
    end
    local cure = " Give each block its own copy in shared memory, and add that in once at the end."
    if atomics < a.size * geometry.volume(plan.geometry.grid) then
        cure = cure .. " That pays only with fewer blocks, which each loop over more of the input."
    end
    return cure
end

local function wider_block(plan, profile, access)
    local before = trials.taken(profile, access)
    local function is_better(after)
        return trials.taken(after, access) < before and after.cost < profile.cost
    end
    local width = plan.geometry.block[1]
    if width >= WARP or width == geometry.volume(plan.geometry.block) then
        return nil
    end
    local cured, indices = trials.blocks(plan, profile, is_better)
    local text = " A block is %s wide, so a warp spans rows: %smake block.x 32, as in %s."
    return cured and text:format(
        format.counted(width, "thread"),
        indices[1] and ("index by %s, and "):format(format.list(indices)) or "",
        geometry.as_cuda(plan.kernel.name, cured.geometry)
    ),
        cured
end

local function cure_of_stride(profile, access, stride)
    local touched = 0
    for _, other in ipairs(profile.accesses) do
        if other.arg == access.arg and other.kind == access.kind then
            touched = touched + other.needed_bytes
        end
    end
    if stride < SECTOR_BYTES then
        return " If those are the members of a struct or a pixel, give each an array of its own, or "
            .. "move them together as one vector."
    elseif access.array and 2 * touched < access.array.bytes then
        return " If the kernel skips what lies between, only another layout of the array helps."
    end
    return " Let consecutive threadIdx.x touch consecutive elements, through a shared tile if the "
        .. "reads and the writes need different orders."
end

local function uncoalesced(plan, profile, access)
    local stride, cure, cured = stride_of(plan, access), wider_block(plan, profile, access)
    local fact = "the runs of %s that a warp touches are short, or start within a sector"
    if not stride then
        fact = "neighbouring threads are scattered over %s"
        cure = cure or cure_of_scatter(plan, access)
    elseif stride > access.width then
        fact = ("neighbouring threads are %s apart in %%s"):format(format.counted(stride, "byte"))
        cure = cure or cure_of_stride(profile, access, stride)
    end
    local used = format.percent(access.needed_bytes / (access.sectors * SECTOR_BYTES))
    local text = "%s, so its %s use %s of the bytes that they move.%s"
    return text:format(fact:format(access.name), access.kind, used, cure or ""), cured
end

---Says so if one distance between all neighbours accounts for the turns.
local function of_even_stride(plan, profile, access)
    local stride, unit = stride_of(plan, access), math.max(access.width, BANK_BYTES)
    if not stride or stride == 0 or stride % unit ~= 0 then
        return ""
    end
    local sharers = math.min(stride & -stride, WARP * BANK_BYTES) // unit
    if access.taken ~= sharers * access.fewest then
        return ""
    end
    local text = " Neighbours are %s apart, so %d lanes share a bank."
    if trials.widest(profile, access) <= unit then -- or that distance would misalign the wider ones
        text = text .. " Lanes that are an odd multiple of %d bytes apart share none."
    end
    return text:format(format.counted(stride // BANK_BYTES, "word"), sharers, unit)
end

local function conflicted(plan, profile, access)
    local text =
        "%s of %s take %.3g turns where one would do, since threads of a warp meet in a bank."
    text = text:format(access.kind, access.name, access.taken / access.fewest)
    local elements, after, padded = trials.padding(plan, profile, access)
    if not after then
        return text .. of_even_stride(plan, profile, access)
    end
    local cure = "%s Make the rows %s longer: that takes the kernel's bank conflicts from %s to %s."
    local amount = elements == 1 and "one element" or elements .. " elements"
    local before, left = format.count(profile.bank_conflicts), format.count(after.bank_conflicts)
    return cure:format(text, amount, before, left), padded
end

local function serialised(_, _, access)
    local text = "threads of a warp read different elements of %s, which constant memory serves one "
        .. "at a time. Put it in shared or global memory."
    return text:format(access.name)
end

---The toolkit's sine and cosine reduce a huge argument in a local array, with the table
---__cudart_i2opi. CUDA 13.5 has no such table for floats, so there only a trial can tell.
local function reduces_angle(plan, profile, line)
    local reads_table = lists.any(profile.accesses, function(access)
        return access.line == line and access.arg and access.arg:find("^__cudart_i2opi")
    end)
    return reads_table or trials.is_local_for_angles(plan, profile, line)
end

---Local arrays have no names in optimised code, so they are those that no other access names.
---@return gridsh.Subscript[] uses with an index that is not a literal
local function local_subscripts(plan, profile)
    local is_other, found = {}, {}
    for _, param in ipairs(plan.kernel.params) do
        is_other[param.name] = true
    end
    for _, access in ipairs(profile.accesses) do
        is_other[access.space ~= "local" and access.arg or ""] = true
    end
    for _, access in ipairs(profile.accesses) do
        for _, subscript in ipairs(access.space == "local" and subscripts_at(plan, access) or {}) do
            if not (is_other[subscript.array] or subscript.is_literal) then
                table.insert(found, subscript)
            end
        end
    end
    return found
end

local function fits_in_registers(plan, access)
    local room =
        math.min(geometry.THREAD_REGISTERS, BLOCK_REGISTERS // geometry.lanes(plan.geometry.block))
    return access.memory_bytes // 4 + OTHER_REGISTERS <= room
end

local function in_local_memory(plan, profile, access)
    if reduces_angle(plan, profile, access.line) then
        return "a sine or cosine of a huge argument takes a slow path. Keep the angle small, or use "
            .. "sinpif and cospif."
    elseif plan.kernel.prints and access.kind == "writes" then -- the arguments of printf
        return nil
    end
    local uses, is_array = local_subscripts(plan, profile), {}
    for _, use in ipairs(uses) do
        is_array[use.array] = true
    end
    local fits = fits_in_registers(plan, access)
    local varying = lists.find(uses, function(use)
        return use.origin
    end)
    local unrolled = fits and trials.unrolling(plan, profile, access, is_array)
    if unrolled then
        return "a local array is indexed by a loop's counter, so it lives in memory. Unroll the loops "
            .. "over it, with `#pragma unroll`: that puts it in registers.",
            unrolled
    elseif varying then
        local text = "the index of `%s` comes from %s, so that local array lives in memory. Only "
            .. "constant indices keep an array in registers."
        return text:format(varying.text, varying.origin), nil, varying.line
    elseif uses[1] and fits then
        return "a local array has an index that the compiler cannot work out, so it lives in memory "
            .. "and not in registers."
    end
    return "local variables live in memory here, and not in registers."
end

local BY_SPACE =
    { global = uncoalesced, shared = conflicted, const = serialised, ["local"] = in_local_memory }

---May compile and run changed copies of the kernel, which leave the arrays as they were.
---@param plan gridsh.Plan
---@param profile gridsh.Profile
---@param access gridsh.Access
---@return string? text
---@return gridsh.Plan? cured if a cure was tried, and held
---@return integer? line that the text is about, if not that of the access
function memory_advice.of(plan, profile, access)
    return BY_SPACE[access.space](plan, profile, access)
end

return memory_advice
