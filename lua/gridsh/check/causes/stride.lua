-- Causes in the steps of an index: how far it moves from one row, pixel or block to the next.
-- Each is claimed only if the right step would have put the accesses inside the array.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"

local stride = {}

local count = format.count

local MOST_CHANNELS = 4

---The array's axes, one for each term; the outer ones are merged if there are too few terms.
local function axes_for(site, terms)
    local axes = { table.unpack(site.axes, 1, math.min(#terms, #site.axes)) }
    if #axes < #terms or #terms == 0 then
        return nil
    end
    local outermost = site:merged_axis(#axes, #site.axes)
    axes[#axes] = outermost
    return outermost and axes
end

---Whether a term spans its axis: guards hold it to about the extent, or whole blocks just cover it.
---@param site gridsh.Site
---@param term gridsh.IndexTerm
---@param axis gridsh.ArrayAxis
---@return boolean
function stride.spans(site, term, axis)
    local MOST_BORDER = 4
    if model.is_unguarded(term) and term.role == "grid" then
        local excess = term.launched - axis.extent
        return excess >= 0 and excess < site.plan.geometry.block[term.axis]
    end
    local shortfall = axis.extent - 1 - term.high
    return shortfall >= 0 and shortfall <= MOST_BORDER and term.high >= shortfall
end

local function elements_apart(site, axis)
    return format.counted(axis.step // site.target.element_bytes, "element")
end

local function in_bytes(site, term, axis)
    local apart = count(axis.step) .. " bytes apart, which is " .. elements_apart(site, axis)
    local aside = axis.noun == "row" and site:identify(term.step // site.target.element_bytes) or ""
    local text = "{formula}, but %ss of {name} are %s.%s Pointer arithmetic counts elements: "
        .. "leave out the element's size, or add bytes to a `char *`."
    return site:cause("bytes-for-elements", text, axis.noun, apart, aside)
end

local function without_channels(site, axis)
    local text = "{formula}, but each pixel of {name} has %d channels, so %ss are %s apart. "
        .. "Multiply the pixel's index by %d, and then add the channel."
    local distance = elements_apart(site, axis)
    return site:cause("channel-stride", text, site.channels, axis.noun, distance, site.channels)
end

local function wrong_length(site, term, axis)
    local pixel, columns = site.axes[1].step, site.axes[1].extent
    local length, used = axis.step // pixel, term.step // pixel
    local lead = ("%s, but %ss of %s"):format(site:formula(), axis.noun, site.target.name)
    if axis.noun == "row" and axis.step ~= columns * pixel then
        local text =
            "%s are padded, and start %s bytes apart. Step through them by the array's pitch."
        return { id = "stride", text = text:format(lead, count(axis.step)) }
    elseif term.step % pixel ~= 0 then
        return { id = "stride", text = ("%s are %s bytes apart."):format(lead, count(axis.step)) }
    end

    local unit = site.channels > 1 and " pixels" or ""
    local fact = ("%s are %s%s long.%s"):format(lead, count(length), unit, site:identify(used))
    if axis.noun == "row" and used == axis.extent then
        local advice = " That is the number of rows: width and height are swapped."
        return { id = "swapped", text = fact .. advice }
    end
    local advice = axis.noun == "row" and " Use the width of the array."
        or " Use the array's width times its height."
    return { id = "stride", text = fact .. advice }
end

---Numbering the threads of a 2D launch in one run, under a single guard, is no mistake.
local function numbers_the_launch(site, inner, outer)
    local is_consecutive = outer
        and model.is_unguarded(inner)
        and outer.step == inner.step * inner.launched
    return is_consecutive
        and (site.plan.kernel.reads.gridDim[1] or not site:argument_equal_to(inner.launched))
end

---Columns laid one after another, as in Fortran, fill the array just as rows do.
local function is_column_major(site, inner, outer)
    local rows = site.axes[2]
    if not (rows and outer) or site.axes[3] or inner.axis ~= 2 or outer.axis ~= 1 then
        return false
    end
    local is_one_column = inner.high + 1 == rows.extent and not model.is_unguarded(inner)
    return is_one_column and outer.step == inner.step * rows.extent
end

local ORDERS = {
    { { 1 } },
    { { 1, 2 } },
    { { 1, 2, 3 }, { 2, 1, 3 }, { 1, 3, 2 }, { 2, 3, 1 } },
}

---The terms in the order of the axes that they span. A wrong step can put them out of order.
local function lined_up(site, terms, axes)
    for _, order in ipairs(ORDERS[#terms]) do
        local line, fits = {}, true
        for i, place in ipairs(order) do
            local term = terms[place]
            local is_held = i < #terms and site:argument_equal_to(term.high + 1)
            local is_within = is_held and term.high < axes[i].extent
            line[i], fits =
                term, fits and term.step > 0 and (is_within or stride.spans(site, term, axes[i]))
        end
        if fits then
            return line
        end
    end
    return {}
end

local function scaled(site, term, axis)
    if term.high + 1 < axis.extent then
        return nil
    end
    local factor = term.step // axis.step
    local text = "{formula}, but {name} has only %s, one for each %s.%s Leave the factor of %s out of "
        .. "the index, or make the array that many times as large."
    if
        factor <= math.max(MOST_CHANNELS, site.target.element_bytes)
        and axis.extent % factor == 0
    then
        local aside = " If each thread is meant to take %d, keep %s below %s."
        text = text .. aside:format(factor, term.name, count(axis.extent // factor))
    end
    local length = format.counted(axis.extent, axis.noun)
    return site:cause("scaled-index", text, length, term.name, site:identify(factor), count(factor))
end

---Each thread takes a vector or a struct, but there is a thread for each element.
local function several_each(site, term, axis)
    local each = term.step // axis.step
    local room, rest = axis.extent // each, axis.extent % each
    local size = site:argument_equal_to(axis.extent)
    local text = "each thread %s %d %ss side by side, so %s of {name} are enough for %s, but %s runs "
        .. "to %s. Keep %s below %s"
    text = text .. (size and (", which is %s / %d."):format(size, each) or ".")
    if rest > 0 then
        text = text .. (" That leaves %s to do apart."):format(format.counted(rest, axis.noun))
    end
    for _, outer in ipairs(site.model.terms) do
        if outer.step > term.step and not site:axis_with_step(outer.step) then
            text = text
                .. (" The step of %s has to count groups of %d too."):format(outer.name, each)
        end
    end
    local all, threads =
        "the " .. format.counted(axis.extent, axis.noun), format.counted(room, "thread")
    local id, name = "wide-access", term.name
    return site:cause(
        id,
        text,
        site.verb,
        each,
        axis.noun,
        all,
        threads,
        name,
        count(term.high),
        name,
        count(room)
    )
end

---`4 * i` and a member of a float4 have the same addresses as `i * sizeof(float)`.
local function has_sizeof(site)
    local line = site.trace.line and finding.source_line(site.plan.kernel, site.trace.line)
    return line and line:find("%f[%w_]sizeof%f[^%w_]")
end

local function for_wrong_step(site, term, axis, is_innermost)
    local size = site.target.element_bytes
    local used = term.step * site.channels / axis.step -- the channels that the step allows for
    local is_other_format = site.channels > 1
        and (used == 1 or (is_innermost and used <= MOST_CHANNELS))
    if is_innermost and term.step % axis.step == 0 and site:fills(term.step) then
        return several_each(site, term, axis)
    elseif
        size > 1
        and term.step == axis.step * size
        and (not is_innermost or has_sizeof(site))
    then
        return in_bytes(site, term, axis)
    elseif is_other_format then
        return without_channels(site, axis)
    end
    if not is_innermost then
        return wrong_length(site, term, axis)
    end
    return site.channels == 1 and term.step % axis.step == 0 and scaled(site, term, axis) or nil
end

---An axis of one row or plane is not among a site's axes, but its step is right: the whole array.
local function steps_to_next_row(site, terms)
    return lists.any(terms, function(term)
        return term.step == site.target.bytes or term.step == site.target.array.bytes
    end)
end

---A step that is not the array's.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.of_array(site)
    local terms = site.model and not site.model.is_ragged and site:terms_of_pixels() or {}
    local axes = site.target.array and axes_for(site, terms)
    local inner, outer = table.unpack(terms)
    if
        not axes
        or steps_to_next_row(site, terms)
        or numbers_the_launch(site, inner, outer)
        or is_column_major(site, inner, outer)
    then
        return nil
    end
    local line, has_spare = lined_up(site, terms, axes), false
    for i, term in ipairs(line) do
        has_spare = has_spare or term.high >= axes[i].extent
    end
    for i, term in ipairs(line) do
        if term.step ~= axes[i].step then
            local cause = for_wrong_step(site, term, axes[i], i == 1)
            if cause and has_spare and cause.id ~= "wide-access" then
                cause.text = cause.text .. " The launch also has more threads than the array needs."
            end
            return cause
        end
    end
end

---Row and column the wrong way round: x walks down the rows, and y along them.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.transposed(site)
    local inner, outer, third = table.unpack(site.model and site.model.terms or {})
    local columns, rows = site.axes[1], site.axes[2]
    if not (outer and rows) or third or site.model.is_ragged or columns.extent == rows.extent then
        return nil
    end
    local has_arrays_steps = inner.step == columns.step and outer.step == rows.step
    local fits_as_it_is = stride.spans(site, inner, columns) and stride.spans(site, outer, rows)
    local fits_exchanged = stride.spans(site, inner, rows) and stride.spans(site, outer, columns)
    if not has_arrays_steps or fits_as_it_is or not fits_exchanged or inner.axis == 1 then
        return nil
    end
    local function takes(term)
        return ("%s takes %s"):format(term.name, count(model.count(term)))
    end
    local size = ("%s rows and %s columns"):format(count(rows.extent), count(columns.extent))
    local text = "{formula}, which makes %s the row and %s the column. But %s values and %s, while "
        .. "{name} has %s: width and height are swapped."
    if site.is_inferred then
        local aside = " If %s is meant to be the row, as in a transpose, multiply it by %s."
        text = text .. aside:format(outer.name, count(rows.extent))
    end
    return site:cause("swapped", text, outer.name, inner.name, takes(outer), takes(inner), size)
end

---Whether the grid, with `each` elements for a block, just covers an axis that has this step.
local function is_covering_grid(site, axis, step, each)
    local launch = site.plan.geometry
    for first, start in ipairs(site.axes) do
        for last = first, start.step == step and #site.axes or 0 do
            local merged = site:merged_axis(first, last)
            if merged and integers.divide_up(merged.extent, each) == launch.grid[axis] then
                return true
            end
        end
    end
    return false
end

local function block_step(site, axis, each)
    local text = "{formula}, but a block has %s threads in ?.%s "
        .. "Index by blockIdx.? * blockDim.? + threadIdx.?."
    text = text:gsub("%?", geometry.AXES[axis])
    local threads = count(site.plan.geometry.block[axis])
    return site:cause("block-stride", text, threads, site:identify(each))
end

local function other_block(site, axis, each)
    local launch, slopes, block = site.plan.geometry, site.model.slopes, {}
    for other = 1, 3 do
        local by_thread, by_block = slopes[other] or 0, slopes[model.BLOCK + other] or 0
        block[other] = by_thread > 0 and by_block > 0 and by_block // by_thread
            or launch.block[other]
    end
    local text = "the kernel gives each block a tile of %s in %s, but the block has %s there."
    local threads = format.counted(launch.block[axis], "thread")
    local cause = site:cause("block-size", text, count(each), geometry.AXES[axis], threads)
    cause.launch = geometry.new({ table.unpack(launch.grid) }, block, launch.shared)
    return cause
end

local function along_axis(site, axis)
    local slopes, threads = site.model.slopes, site.plan.geometry.block[axis]
    local by_thread, by_block = slopes[axis] or 0, slopes[model.BLOCK + axis] or 0
    local each = by_thread > 0 and by_block % by_thread == 0 and by_block // by_thread or 0
    -- A block's step in x plus its step in y means that blockIdx.x was written for blockIdx.y.
    local by_row = axis == 1 and slopes[2] or 0
    if by_row > 0 and by_block == by_thread * threads + by_row * site.plan.geometry.block[2] then
        return nil
    elseif each <= 0 or each == threads or (each > 1 and site:axis_with_step(by_block)) then
        return nil
    elseif is_covering_grid(site, axis, by_thread, threads) then
        return block_step(site, axis, each)
    end
    -- A tile larger than the block is no fault if other sites may write the rest of it.
    local is_fixed = not site.plan.kernel.reads.blockDim[axis]
        and (each < threads or site.is_only_write)
    return is_fixed
            and is_covering_grid(site, axis, by_thread, each)
            and other_block(site, axis, each)
        or nil
end

---Blocks that overlap or leave gaps, as from blockIdx.x + threadIdx.x.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.of_blocks(site)
    if not site.model or not site.target.array or site.samples[1].count > 1 then
        return nil
    end
    return along_axis(site, 1) or along_axis(site, 2) or along_axis(site, 3)
end

---The slopes of the samples that share each value of a variable, if all are linear.
local function slopes_by_value(samples, variable)
    local groups, fits = {}, {}
    for _, sample in ipairs(samples) do
        groups[sample[variable]] = groups[sample[variable]] or {}
        table.insert(groups[sample[variable]], sample)
    end
    for _, value in ipairs(lists.sorted_keys(groups)) do
        local slopes = model.fit_linear(groups[value])
        if not slopes then
            return {}
        end
        table.insert(fits, { value = value, slopes = slopes })
    end
    return fits
end

---@return integer? factor if the step between rows is always the factor times the variable
local function proportion(fits, column_step)
    local last = fits[#fits]
    local factor = #fits > 1 and last.slopes[2] and last.slopes[2] // last.value
    for _, fit in ipairs(factor and fits or {}) do
        local along_row, down = fit.slopes[1] or column_step, fit.slopes[2]
        if along_row ~= column_step or down ~= factor * fit.value then
            return nil
        end
    end
    return factor and factor > 0 and factor or nil
end

---A step between rows that differs from thread to thread.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.varying(site)
    local columns = site.axes[1]
    if site.model or #site.axes < 2 then
        return nil
    end
    for _, variable in ipairs { 4, 1, 6, 3 } do
        local factor = proportion(slopes_by_value(site.samples, variable), columns.step)
        if factor and factor % columns.step == 0 then
            local name, pixels = model.VARIABLES[variable], factor // columns.step
            local step = pixels == 1 and name or count(pixels) .. " * " .. name
            local length = count(columns.extent) .. (site.channels > 1 and " pixels" or "")
            local text = "the step from one row to the next varies with %s: it is %s, but rows of "
                .. "{name} are always %s long.%s Use the width of the array."
            return site:cause("varying-stride", text, name, step, length, site:identify(pixels))
        end
    end
end

return stride
