-- Causes in the steps of an index: how far it moves from one row, pixel or block to the next.
-- Each is claimed only if the right step would have put the accesses inside the array.
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local library = require "gridsh.library"
local model = require "gridsh.check.model"

local stride = {}

local count = format.count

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

---A step that is not the array's.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.of_array(site)
    local drivers = site.model and not site.model.is_ragged and site.model.drivers or {}
    local axes = site.target.array and axes_for(site, drivers)
    if not axes or numbers_the_launch(site, table.unpack(drivers)) then
        return nil
    end
    local wrong
    for i, driver in ipairs(drivers) do
        local is_within = i < #drivers
            and site:argument_equal_to(driver.high + 1)
            and driver.high < axes[i].extent
        if driver.step < 0 or not (is_within or spans(site, driver, axes[i])) then
            return nil
        end
        wrong = wrong or driver.step ~= axes[i].step and i
    end
    if not wrong then
        return nil
    end

    local driver, axis, size = drivers[wrong], axes[wrong], site.target.element_bytes
    if size > 1 and driver.step == axis.step * size then
        return in_bytes(site, driver, axis)
    elseif site.channels > 1 and driver.step * site.channels == axis.step then
        return without_channels(site, axis)
    end
    return wrong > 1 and wrong_length(site, driver, axis) or nil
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

---Whether the grid is the one that covers, with a thread each, what has that step.
local function is_covering_grid(site, axis, step)
    local launch = site.plan.geometry
    for first, start in ipairs(site.axes) do
        for last = first, start.step == step and #site.axes or 0 do
            local merged = site:merged_axis(first, last)
            if
                merged
                and library.divide_up(merged.extent, launch.block[axis]) == launch.grid[axis]
            then
                return true
            end
        end
    end
    return false
end

---Blocks that overlap or leave gaps, as from blockIdx.x + threadIdx.x.
---@param site gridsh.Site
---@return gridsh.Cause?
function stride.of_blocks(site)
    local fitted = site.model
    if not fitted or not site.target.array or site.samples[1].count > 1 then
        return nil
    end
    for axis, name in ipairs(geometry.AXES) do
        local by_thread, by_block = fitted.slopes[axis] or 0, fitted.slopes[model.BLOCK + axis] or 0
        local threads = site.plan.geometry.block[axis]
        local is_odd = by_thread > 0 and by_block > 0 and by_block ~= by_thread * threads
        local takes_an_axis = by_block ~= by_thread and is_step_of_array(site, by_block)
        if is_odd and not takes_an_axis and is_covering_grid(site, axis, by_thread) then
            local text = "%s, but a block has %s threads in %s.%s Index by %s."
            local used = by_block % by_thread == 0 and site:identify(by_block // by_thread) or ""
            local index = ("blockIdx.? * blockDim.? + threadIdx.?"):gsub("%?", name)
            return {
                id = "block-stride",
                text = text:format(site:formula(), count(threads), name, used, index),
            }
        end
    end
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
