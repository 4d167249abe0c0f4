-- Causes in the reach of an index whose steps are right: it goes too far, or not far enough.
local choose = require "gridsh.launch.choose"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local library = require "gridsh.library"
local model = require "gridsh.check.model"

local extent = {}

local count, counted = format.count, format.counted

---A driver with the axis that it walks along; it reaches index `driver + shift` of that.
---@alias gridsh.AxisWalk {driver: gridsh.Driver, axis: gridsh.Axis, shift: integer}

local function axis_with_step(site, step)
    for number, axis in ipairs(site.axes) do
        if axis.step == step then
            return number
        end
    end
end

local function takes_every_value(driver)
    return driver.low == 0 and (driver.role == "loop" or model.is_unguarded(driver))
end

---Two drivers act as one where the outer carries on from the inner, as a tile's does from a thread's.
local function joined(inner, outer)
    local each = inner.high + 1
    if
        not (
            takes_every_value(inner)
            and takes_every_value(outer)
            and outer.step == inner.step * each
        )
    then
        return nil
    end
    local values = each * (outer.high + 1)
    local name = ("%s + %d*%s"):format(inner.name, each, outer.name)
    local role = (inner.role == "tiles" or inner.role == "loop" or outer.role == "loop") and "tiles"
        or "number"
    return {
        name = name,
        role = role,
        step = inner.step,
        low = 0,
        high = values - 1,
        launched = values,
    }
end

local function without_inner_steps(site)
    local drivers = {}
    for _, driver in ipairs(site:drivers_of_pixels()) do
        local can_join = drivers[1]
            and site.model.is_solid
            and not axis_with_step(site, driver.step)
        local both = can_join and joined(drivers[#drivers], driver)
        drivers[#drivers + (both and 0 or 1)] = both or driver
    end
    return drivers
end

local function walks_of(site, drivers)
    local walks, rest, limit = {}, site.model.base, #site.axes
    for i = #drivers, 1, -1 do
        local driver = drivers[i]
        local first = axis_with_step(site, driver.step)
        local axis = first and first <= limit and site:merged_axis(first, limit)
        if not axis then
            return nil
        end
        -- The innermost rounds down, since what is left over is the channel.
        local shift = (rest + (i > 1 and axis.step // 2 or 0)) // axis.step
        walks[i] = { driver = driver, axis = axis, shift = shift }
        rest, limit = rest - shift * axis.step, first - 1
    end
    return walks
end

---@return gridsh.AxisWalk[] walks none unless each driver has an axis of its own
local function match(site)
    local is_regular = site.model and not site.model.is_ragged
    return is_regular and walks_of(site, without_inner_steps(site)) or {}
end

local function has(site, axis)
    return ("%s has %s"):format(site.target.name, counted(axis.extent, axis.noun))
end

local function covering_launch(site, walks)
    local launch = site.plan.geometry
    local grid = { table.unpack(launch.grid) }
    for _, walk in ipairs(walks) do
        local role, axis = walk.driver.role, walk.driver.axis
        if role == "grid" or role == "block" then
            local each = role == "grid" and launch.block[axis] or 1
            grid[axis] = library.divide_up(walk.axis.extent, each)
            if grid[axis] > 1 and not site.plan.kernel.reads.blockIdx[axis] then
                return nil
            end
        end
    end
    local is_new = geometry.format_dim3(grid) ~= geometry.format_dim3(launch.grid)
    return is_new and geometry.new(grid, { table.unpack(launch.block) }, launch.shared) or nil
end

local function launch_has(driver)
    if driver.role == "tiles" then
        return ("%s takes %s"):format(driver.name, counted(driver.launched, "value"))
    end
    local noun = driver.role == "block" and "block" or "thread"
    local direction = driver.axis and " in " .. geometry.AXES[driver.axis] or ""
    local owner = driver.role == "thread" and "a block" or "the launch"
    return ("%s has %s%s"):format(owner, counted(driver.launched, noun), direction)
end

---A bound that is too large looks the same as none.
local function guard_advice(site, driver, axis)
    if site.plan.kernel.has_shared_tile then -- every thread has to reach the barriers
        return "Put this access under a test of its index."
    end
    local bound = site:argument_equal_to(axis.extent)
    if not bound and driver.role == "block" then
        return "Make the array long enough for every block, or launch fewer."
    end
    if bound then
        return ("Add a guard such as `if (%s >= %s) return;`."):format(
            driver.name,
            bound:match("[%w_]+")
        )
    end
    local advice = ("Pass that size, and guard with `if (%s >= size) return;`."):format(driver.name)
    for _, argument in ipairs(site:integer_arguments()) do
        if argument.value >= driver.launched then
            local aside = " If %s is meant to be that size, note that it is %s."
            return advice .. aside:format(argument.name, count(argument.value))
        end
    end
    return advice
end

local function missing_guard(site, walk, walks)
    local driver, axis = walk.driver, walk.axis
    local text = ("%s, but %s, and nothing holds the extra ones back: %s. %s"):format(
        launch_has(driver),
        has(site, axis),
        site:formula(),
        guard_advice(site, driver, axis)
    )
    if driver.role == "number" and site.axes[2] then
        local aside = " If x and y are meant as column and row, note that rows are %s long."
        text = text .. aside:format(count(site.axes[1].extent))
    end
    return { id = "missing-guard", text = text, launch = covering_launch(site, walks) }
end

local function stops_at(driver)
    if driver.role == "loop" then
        return "the loop makes " .. counted(driver.high + 1, "round")
    end
    return ("the guard lets %s run to %s"):format(driver.name, count(driver.high))
end

local function wrong_bound(site, walk)
    local driver, axis, bound = walk.driver, walk.axis, walk.driver.high + 1
    local fact = ("%s, but %s"):format(stops_at(driver), has(site, axis))
    local argument = site:argument_equal_to(bound)
    if bound == axis.extent + 1 and not argument then
        local text = "%s, the last at %s: it is off by one. Compare with < and not <=."
        return { id = "off-by-one", text = text:format(fact, count(axis.extent - 1)) }
    elseif bound == axis.extent - 1 and not argument then
        return { id = "off-by-one", text = fact .. ", so the last is left out." }
    elseif argument then
        local text = ("%s. %s is %s, which does not match the array."):format(
            fact,
            argument,
            count(bound)
        )
        return { id = "wrong-size", text = text }
    end
end

---A bound in bytes lets every thread through, or as many as there are bytes.
local function bound_in_bytes(site, walk)
    local driver, bytes = walk.driver, walk.axis.extent * walk.axis.step
    local argument = walk.axis.step > 1 and site:argument_equal_to(bytes)
    local is_reached = driver.high + 1 == math.min(bytes, driver.launched or bytes)
    if not argument or not is_reached or site:argument_equal_to(walk.axis.extent) then
        return nil
    end
    local text = "%s is %s, a size in bytes, but %s. Pass the count of %ss."
    return {
        id = "bytes-for-elements",
        text = text:format(argument, count(bytes), has(site, walk.axis), walk.axis.noun),
    }
end

local function past_edge(site, walk)
    local driver, shift = walk.driver, walk.shift
    local edge = shift < 0 and driver.low or driver.high
    local text = "%s. At the edge, where %s is %s, that is %s %s, and %s. "
        .. "Skip the edge, or clamp the index."
    if site.target.space == "shared" then
        text = text .. " If it is a halo, make room for it in the tile."
    end
    return {
        id = math.abs(shift) == 1 and "off-by-one" or "edge",
        text = text:format(
            site:formula(),
            driver.name,
            count(edge),
            walk.axis.noun,
            count(edge + shift),
            has(site, walk.axis)
        ),
    }
end

local function swapped_guard(site, first, second)
    local function is_held_to(driver, bound)
        return driver.high + 1 == math.min(bound, driver.launched or bound)
    end
    local a, b = first.driver, second.driver
    local is_swapped = is_held_to(a, second.axis.extent) and is_held_to(b, first.axis.extent)
    local is_right = is_held_to(a, first.axis.extent) and is_held_to(b, second.axis.extent)
    if not is_swapped or is_right or (model.is_unguarded(a) and model.is_unguarded(b)) then
        return nil
    end
    local held, own, other = a, first.axis, second.axis
    if model.is_unguarded(a) then
        held, own, other = b, second.axis, first.axis
    end
    local text = "%s, which fits the %s of %s, but %s picks one of its %s: "
        .. "width and height are swapped."
    return {
        id = "swapped",
        text = text:format(
            stops_at(held),
            counted(other.extent, other.noun),
            site.target.name,
            held.name,
            counted(own.extent, own.noun)
        ),
    }
end

local function swapped_grid(site, walks)
    local launch, first, second = site.plan.geometry, walks[1], walks[2]
    local function covers(walk, axis)
        local along = walk.driver.role == "grid" and walk.driver.axis
        return along and launch.grid[along] == library.divide_up(axis.extent, launch.block[along])
    end
    local is_swapped = covers(first, second.axis) and covers(second, first.axis)
    if not is_swapped or covers(first, first.axis) or covers(second, second.axis) then
        return nil
    end
    local text = "%s and %s, but %s walks the %s of %s and %s its %s: width and height are swapped "
        .. "in the grid. A shape has its rows first, and a dim3 its x."
    return {
        id = "swapped",
        text = text:format(
            launch_has(first.driver),
            launch_has(second.driver):match("has (.*)"),
            first.driver.name,
            counted(first.axis.extent, first.axis.noun),
            site.target.name,
            second.driver.name,
            counted(second.axis.extent, second.axis.noun)
        ),
        launch = covering_launch(site, walks),
    }
end

local function swapped(site, walks)
    if #walks ~= 2 or not site.model.is_solid then
        return nil
    end
    return swapped_guard(site, walks[1], walks[2]) or swapped_grid(site, walks)
end

local function overrun_of(site, walk, walks)
    local driver, size = walk.driver, walk.axis.extent
    local first, last = driver.low + walk.shift, driver.high + walk.shift
    if first >= 0 and last < size then
        return nil
    elseif driver.high < size then
        return site.model.is_solid and math.abs(walk.shift) < size / 2 and past_edge(site, walk)
            or nil
    elseif last < size then
        return nil
    end
    return bound_in_bytes(site, walk)
        or model.is_unguarded(driver) and missing_guard(site, walk, walks)
        or site.model.is_solid and wrong_bound(site, walk)
end

---One thread for each few elements, as through a cast to float4, and a last block that is not full.
local function overrun_in_packs(site)
    local driver, second = table.unpack(site.model and site.model.drivers or {})
    if not site.target.array or not driver or second then
        return nil
    elseif driver.role ~= "grid" or not model.is_unguarded(driver) then
        return nil
    end
    local each, packs = driver.step // site.target.element_bytes, site.target.bytes // driver.step
    local excess = driver.launched - packs
    if each < 2 or excess <= 0 or excess > site.plan.geometry.block[driver.axis] then
        return nil
    end
    local axis = { extent = packs, noun = ("%d-element group"):format(each), step = driver.step }
    return missing_guard(site, { driver = driver, axis = axis }, {})
end

---An index that runs off an axis: out of the array, or into the next row.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.overrun(site)
    local walks = match(site)
    local cause = swapped(site, walks)
    for i = #walks, 1, -1 do
        cause = cause or overrun_of(site, walks[i], walks)
    end
    return cause or not walks[1] and overrun_in_packs(site) or nil
end

---The same for a race, which only an inner axis can cause: past the outermost lies nothing.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.into_next_row(site)
    local walks = match(site)
    local cause = swapped(site, walks)
    for i = #walks - 1, 1, -1 do
        cause = cause or overrun_of(site, walks[i], walks)
    end
    return cause
end

local function short_launch(site, walk, walks)
    local driver, launch = walk.driver, site.plan.geometry
    local fact = ("%s, but %s"):format(launch_has(driver), has(site, walk.axis))
    local cause =
        { id = "launch-too-small", text = fact .. ".", launch = covering_launch(site, walks) }
    local threads = driver.role == "grid" and launch.block[driver.axis]
    if threads and not site.plan.kernel.reads.blockIdx[driver.axis] then
        local advice = " The kernel never reads blockIdx.?, so more blocks would not help: index by "
            .. "blockIdx.? * blockDim.? + threadIdx.?."
        cause.id, cause.text = "missing-index", cause.text .. advice:gsub("%?", driver.name)
    elseif threads and launch.grid[driver.axis] == walk.axis.extent // threads then
        local text = "%s: the grid is %s / %s rounded down. Round up, with (n + %d) / %d."
        cause.id = "grid-rounded-down"
        cause.text =
            text:format(fact, count(walk.axis.extent), count(threads), threads - 1, threads)
    end
    return cause
end

local function shortfall_of(site, walk, walks)
    local driver, size = walk.driver, walk.axis.extent
    local before, after = driver.low + walk.shift, size - 1 - driver.high - walk.shift
    if before > 0 and before == after then
        local text = "the first and last %s of %s are skipped. If that border is meant to stay as it "
            .. "is, make the array with gpu.zeros."
        local border = before == 1 and walk.axis.noun or counted(before, walk.axis.noun)
        return { id = "border", text = text:format(border, site.target.name) }
    elseif after > 0 and model.is_unguarded(driver) and driver.role ~= "tiles" then
        return short_launch(site, walk, walks)
    elseif after > 0 and walk.shift == 0 then
        return wrong_bound(site, walk)
    elseif before == 1 then
        local text = "%s, and %s starts at %d, so %s 0 is left out."
        text = text:format(site:formula(), driver.name, driver.low, walk.axis.noun)
        return { id = "off-by-one", text = text }
    end
end

---A kernel that indexes rows by y, launched with nothing in y, writes the first row alone.
local function flat_launch(site)
    local launch, reads = site.plan.geometry, site.plan.kernel.reads
    local is_flat = launch.grid[2] * launch.block[2] == 1
        and reads.threadIdx[2]
        and reads.blockIdx[2]
    local rows = site.axes[2]
    if not is_flat or not rows or site.trace.offsets[2] >= rows.step then
        return nil
    end
    local text =
        "the kernel indexes by y too, but the launch has only x, so y is always 0, while %s."
    local columns = site.axes[1].extent
    return {
        id = "flat-launch",
        text = text:format(has(site, rows)),
        launch = not site.axes[3] and choose.dims({ rows.extent, columns }, { 16, 16 }) or nil,
    }
end

---The same for a kernel that indexes planes by z.
local function shallow_launch(site)
    local launch, reads, planes = site.plan.geometry, site.plan.kernel.reads, site.axes[3]
    local is_shallow = launch.grid[3] * launch.block[3] == 1 and reads.blockIdx[3]
    if not is_shallow or not planes or site.trace.offsets[2] >= planes.step then
        return nil
    end
    local text = "the kernel indexes by z too, but the launch has none, so z is always 0, while %s."
    local grid = { launch.grid[1], launch.grid[2], planes.extent }
    return {
        id = "flat-launch",
        text = text:format(has(site, planes)),
        launch = geometry.new(grid, { table.unpack(launch.block) }, launch.shared),
    }
end

---An index that stops short of the end of an axis.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.shortfall(site)
    local walks = site.model and site.model.is_solid and match(site) or {}
    local cause = flat_launch(site) or shallow_launch(site) or swapped(site, walks)
    for _, walk in ipairs(walks) do
        cause = cause or shortfall_of(site, walk, walks)
    end
    return cause
end

return extent
