-- Causes in the steps of an index: how far it moves from one row, pixel or block to the next.
-- Each is claimed only if the right step would have put the accesses inside the array.
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local library = require "gridsh.library"
local model = require "gridsh.check.model"

local stride = {}

local count = format.count

local MOST_CHANNELS = 4

---The array's axes, one for each driver; the outer ones are merged if there are too few drivers.
local function axes_for(site, drivers)
    local axes = { table.unpack(site.axes, 1, math.min(#drivers, #site.axes)) }
    if #axes < #drivers or #drivers == 0 then
        return nil
    end
    local outermost = site:merged_axis(#axes, #site.axes)
    axes[#axes] = outermost
    return outermost and axes
end

---Whether a driver spans its axis: guards hold it to about the extent, or whole blocks just cover it.
local function spans(site, driver, axis)
    local MOST_BORDER = 4
    if model.is_unguarded(driver) and driver.role == "grid" then
        local excess = driver.launched - axis.extent
        return excess >= 0 and excess < site.plan.geometry.block[driver.axis]
    end
    local shortfall = axis.extent - 1 - driver.high
    return shortfall >= 0 and shortfall <= MOST_BORDER and driver.high >= shortfall
end

local function in_bytes(site, driver, axis)
    local size = site.target.element_bytes
    local text = "%s, but %ss of %s are %s bytes apart, which is %s.%s Pointer arithmetic counts "
        .. "elements: leave out the element's size, or add bytes to a `char *`."
    return {
        id = "bytes-for-elements",
        text = text:format(
            site:formula(),
            axis.noun,
            site.target.name,
            count(axis.step),
            format.counted(axis.step // size, "element"),
            axis.noun == "row" and site:identify(driver.step // size) or ""
        ),
    }
end

local function without_channels(site, axis)
    local text = "%s, but each pixel of %s has %d channels, so %ss are %s apart. "
        .. "Multiply the pixel's index by %d, and then add the channel."
    local distance = format.counted(axis.step // site.target.element_bytes, "element")
    return {
        id = "channel-stride",
        text = text:format(
            site:formula(),
            site.target.name,
            site.channels,
            axis.noun,
            distance,
            site.channels
        ),
    }
end

local function wrong_length(site, driver, axis)
    local pixel, columns = site.axes[1].step, site.axes[1].extent
    local length, used = axis.step // pixel, driver.step // pixel
    local lead = ("%s, but %ss of %s"):format(site:formula(), axis.noun, site.target.name)
    if axis.noun == "row" and axis.step ~= columns * pixel then
        local text =
            "%s are padded, and start %s bytes apart. Step through them by the array's pitch."
        return { id = "stride", text = text:format(lead, count(axis.step)) }
    elseif driver.step % pixel ~= 0 then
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

---Threads numbered through a launch of several dimensions are no mistake, if one guard holds them all.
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

---The drivers in the order of the axes that they span. A wrong step can put them out of order.
local function lined_up(site, drivers, axes)
    for _, order in ipairs(ORDERS[#drivers]) do
        local line, fits = {}, true
        for i, place in ipairs(order) do
            local driver = drivers[place]
            local is_held = i < #drivers and site:argument_equal_to(driver.high + 1)
            local is_within = is_held and driver.high < axes[i].extent
            line[i], fits =
                driver, fits and driver.step > 0 and (is_within or spans(site, driver, axes[i]))
        end
        if fits then
            return line
        end
    end
    return {}
end

local function for_wrong_step(site, driver, axis, is_innermost)
    local size = site.target.element_bytes
    local used = driver.step * site.channels / axis.step -- the channels that the step allows for
    local is_other_format = site.channels > 1
        and (used == 1 or (is_innermost and used <= MOST_CHANNELS))
    if size > 1 and driver.step == axis.step * size then
        return in_bytes(site, driver, axis)
    elseif is_other_format then
        return without_channels(site, axis)
    end
    return not is_innermost and wrong_length(site, driver, axis) or nil
end

---A step that is not the array's.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.of_array(site)
    local drivers = site.model and not site.model.is_ragged and site:drivers_of_pixels() or {}
    local axes = site.target.array and axes_for(site, drivers)
    local inner, outer = table.unpack(drivers)
    if
        not axes
        or numbers_the_launch(site, inner, outer)
        or is_column_major(site, inner, outer)
    then
        return nil
    end
    for i, driver in ipairs(lined_up(site, drivers, axes)) do
        if driver.step ~= axes[i].step then
            return for_wrong_step(site, driver, axes[i], i == 1)
        end
    end
end

---Row and column the wrong way round: x walks down the rows, and y along them.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.transposed(site)
    local inner, outer, third = table.unpack(site.model and site.model.drivers or {})
    local columns, rows = site.axes[1], site.axes[2]
    if not (outer and rows) or third or site.model.is_ragged or columns.extent == rows.extent then
        return nil
    end
    local has_arrays_steps = inner.step == columns.step and outer.step == rows.step
    local fits_as_it_is = spans(site, inner, columns) and spans(site, outer, rows)
    local fits_exchanged = spans(site, inner, rows) and spans(site, outer, columns)
    if not has_arrays_steps or fits_as_it_is or not fits_exchanged or inner.axis == 1 then
        return nil
    end
    local text = "%s, which makes %s the row and %s the column. But %s takes %s values and %s takes "
        .. "%s, while %s has %s rows and %s columns: width and height are swapped."
    return {
        id = "swapped",
        text = text:format(
            site:formula(),
            outer.name,
            inner.name,
            outer.name,
            count(model.count(outer)),
            inner.name,
            count(model.count(inner)),
            site.target.name,
            count(rows.extent),
            count(columns.extent)
        ),
    }
end

local function is_step_of_array(site, step)
    for _, axis in ipairs(site.axes) do
        if axis.step == step then
            return true
        end
    end
    return false
end

---Whether the grid is the one that covers, with so many for each block, what has that step.
local function is_covering_grid(site, axis, step, each)
    local launch = site.plan.geometry
    for first, start in ipairs(site.axes) do
        for last = first, start.step == step and #site.axes or 0 do
            local merged = site:merged_axis(first, last)
            if merged and library.divide_up(merged.extent, each) == launch.grid[axis] then
                return true
            end
        end
    end
    return false
end

local function block_step(site, axis, each)
    local text =
        "%s, but a block has %s threads in ?.%s Index by blockIdx.? * blockDim.? + threadIdx.?."
    text = text:gsub("%?", geometry.AXES[axis])
    local threads = count(site.plan.geometry.block[axis])
    return { id = "block-stride", text = text:format(site:formula(), threads, site:identify(each)) }
end

local function other_block(site, axis, each)
    local launch, slopes, block = site.plan.geometry, site.model.slopes, {}
    for other = 1, 3 do
        local by_thread, by_block = slopes[other] or 0, slopes[model.BLOCK + other] or 0
        block[other] = by_thread > 0 and by_block > 0 and by_block // by_thread
            or launch.block[other]
    end
    local text = "the kernel gives each block a tile of %s in %s, but the block has %s there."
    return {
        id = "block-size",
        text = text:format(
            count(each),
            geometry.AXES[axis],
            format.counted(launch.block[axis], "thread")
        ),
        launch = geometry.new({ table.unpack(launch.grid) }, block, launch.shared),
    }
end

local function along_axis(site, axis)
    local slopes, threads = site.model.slopes, site.plan.geometry.block[axis]
    local by_thread, by_block = slopes[axis] or 0, slopes[model.BLOCK + axis] or 0
    local each = by_thread > 0 and by_block % by_thread == 0 and by_block // by_thread or 0
    -- The right step, and on top of it the one that belongs to y: blockIdx.x stands for blockIdx.y.
    local by_row = axis == 1 and slopes[2] or 0
    if by_row > 0 and by_block == by_thread * threads + by_row * site.plan.geometry.block[2] then
        return nil
    elseif each <= 0 or each == threads or (each > 1 and is_step_of_array(site, by_block)) then
        return nil
    elseif is_covering_grid(site, axis, by_thread, threads) then
        return block_step(site, axis, each)
    end
    -- A thread may make up a larger tile at other sites.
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
    for value, group in pairs(groups) do
        local slopes = model.fit_linear(group)
        if not slopes then
            return {}
        end
        table.insert(fits, { value = value, slopes = slopes })
    end
    table.sort(fits, function(a, b)
        return a.value < b.value
    end)
    return fits
end

---@return integer? factor if the step between rows is that times the variable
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
            local text = "the step from one row to the next varies with %s: it is %s%s, but rows of "
                .. "%s are always %s%s long.%s Use the width of the array."
            return {
                id = "varying-stride",
                text = text:format(
                    name,
                    pixels == 1 and "" or count(pixels) .. " * ",
                    name,
                    site.target.name,
                    count(columns.extent),
                    site.channels > 1 and " pixels" or "",
                    site:identify(pixels)
                ),
            }
        end
    end
end

return stride
