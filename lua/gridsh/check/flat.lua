-- The shape that a flat array is used in, worked out from the launch, the size arguments and the
-- index. Each of them may be the mistake, so the shape is the one that most of them agree on.
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"
local shape = require "gridsh.util.shape"
local sizes = require "gridsh.check.sizes"
local tables = require "gridsh.util.tables"

local flat = {}

---@class gridsh.FlatLayout
---@field extents integer[] columns, and then rows and planes if it has them
---@field channels integer

---An index of the kernel that may pick a column, a row or a plane.
---@class gridsh.FlatIndex
---@field count integer one more than its highest value
---@field low integer
---@field is_held boolean? a guard or a loop's bound stops it, rather than the end of the launch
---@field step integer? bytes
---@field axis integer? of the launch
---@field blocks integer? of an index within the whole grid, as is `threads`
---@field threads integer?
---@field is_idle boolean? the kernel reads it, but the launch leaves it at 0

local MOST_CHANNELS = 4
local IS_TRACED = { unwritten = true, race = true, ["out-of-bounds"] = true }
local POINTS = { bound = 8, step = 8, near = 4, grid = 4, first_step = 4, habit = 3, name = 2 }

local function grid_walker(plan, axis, low, high)
    local blocks, threads = plan.geometry.grid[axis], plan.geometry.block[axis]
    local walker = { axis = axis, low = low, count = high + 1, blocks = blocks, threads = threads }
    walker.is_held, walker.is_idle = high + 1 < blocks * threads, blocks * threads == 1
    return walker
end

local function is_read(plan, axis)
    return plan.kernel.reads.threadIdx[axis] or plan.kernel.reads.blockIdx[axis]
end

---A loop or a block index that steps over all of a thread index makes one index with it, unless an
---argument says that a row ends there.
local function carries_on(site, walker, term)
    return (term.role == "loop" or term.axis == walker.axis)
        and not walker.is_held
        and term.step == walker.step * walker.count
        and not site:argument_equal_to(walker.count)
end

---@param site gridsh.Site
---@return gridsh.FlatIndex[]
local function walkers_of(site)
    local walkers, is_walked = {}, {}
    for _, term in ipairs(site.model and site.model.terms or {}) do
        local last = walkers[#walkers]
        if last and carries_on(site, last, term) then
            last.count, last.threads = last.count * (term.high + 1), last.count
            last.blocks = term.high + 1
        else
            local walker = term.role == "grid"
                    and grid_walker(site.plan, term.axis, term.low, term.high)
                or { axis = term.axis, low = term.low, count = term.high + 1 }
            walker.step, walker.is_held = math.abs(term.step), not model.is_unguarded(term)
            table.insert(walkers, walker)
        end
        is_walked[term.axis or 0] = term.role == "grid"
    end
    for axis, name in ipairs(geometry.AXES) do
        if is_read(site.plan, axis) and not is_walked[axis] then
            table.insert(walkers, grid_walker(site.plan, axis, table.unpack(site.trace[name])))
        end
    end
    return walkers
end

---With no trace, the launch and the compiler's view of the stores are all that is known.
local function walkers_of_launch(plan)
    local walkers = {}
    for axis = 1, plan.kernel.writes_along_y and 0 or 3 do
        local threads = plan.geometry.grid[axis] * plan.geometry.block[axis]
        if is_read(plan, axis) then
            table.insert(walkers, grid_walker(plan, axis, 0, threads - 1))
        end
    end
    return walkers
end

local function is_covered(walker, extent)
    return walker.blocks ~= nil
        and not walker.is_idle
        and walker.blocks == integers.divide_up(extent, walker.threads)
end

local function points_for_extent(walker, extent)
    local is_near = math.abs(walker.count - extent) == 1 or walker.count + walker.low == extent
    local points = walker.count == extent and POINTS.bound
        or (walker.is_held and is_near and POINTS.near)
        or 0
    return points + (is_covered(walker, extent) and POINTS.grid or 0)
end

---How well a walker suits one axis; nil if nothing speaks for it.
local function fit_of(walker, number, extent, step)
    local for_extent, has_step = points_for_extent(walker, extent), walker.step == step
    local is_usual = walker.blocks and walker.axis == number
    if for_extent == 0 and not has_step and not is_usual then
        return nil
    end
    local for_step = has_step and (number == 1 and POINTS.first_step or POINTS.step) or 0
    local points = for_extent + for_step + (is_usual and POINTS.habit or 0)
    local fit = { walker = walker, points = points, is_usual = is_usual }
    fit.has_extent, fit.has_step = for_extent > 0, has_step
    return fit
end

---The best way to give the axes from `number` on a walker each.
---@return table fits by axis, with their total `points`
local function assign(walkers, extents, number, step, is_taken)
    if number > #extents then
        return { points = 0 }
    end
    local next_step = step * extents[number]
    local best = assign(walkers, extents, number + 1, next_step, is_taken)
    for _, walker in ipairs(walkers) do
        local fit = not is_taken[walker] and fit_of(walker, number, extents[number], step)
        if fit then
            is_taken[walker] = true
            local fits = assign(walkers, extents, number + 1, next_step, is_taken)
            fits[number], fits.points, is_taken[walker] = fit, fits.points + fit.points, nil
            best = fits.points > best.points and fits or best
        end
    end
    return best
end

---Where the arguments give every extent, a little is enough to tell the rows from the columns.
local function is_oriented(fits, extents, named)
    local is_fitting = (fits[1] and fits[1].has_extent) or (fits[2] and fits[2].has_step)
    if extents[1] == extents[2] and not is_fitting then
        return false -- one argument would stand for both
    end
    return named >= 2 or (fits[2] ~= nil and (fits[2].has_step or fits[1] ~= nil))
end

---An index that stays within one step of another, as a loop over a struct does, picks no row of it.
local function lies_within_step(across, along, extent)
    if not (across.step and along.step) then
        return false
    end
    local is_short_loop = not across.axis and across.step * across.count <= along.step
    return is_short_loop or across.step * extent == along.step
end

---An index that agrees with its own guard may just have an array that is too large. So may one whose
---arguments give a width, and a longer step from row to row.
local function is_consistent(along, across, is_given)
    local pitch = along.step and across.step and across.step / along.step
    return pitch == along.count
        or (is_given[along.count] and is_given[pitch] and pitch > along.count)
end

---Whether something besides the array's size shows the extent of an inner axis.
local function is_extent_shown(inner, outer, extent, is_given, outer_extent)
    local along, across = inner.walker, outer.walker
    local is_within = along.count <= extent or inner.has_extent
    local is_end_of_launch = along.count == extent and not along.is_held and not is_given[extent]
    local is_channel_loop = extent <= MOST_CHANNELS and not along.axis
    if is_channel_loop or not (inner.has_step or inner.is_usual or along.is_held) then
        return false
    elseif lies_within_step(across, along, outer_extent) then
        return false
    elseif outer.has_step then -- but numbering the threads of a launch makes no rows
        return is_within and (outer.has_extent or not is_end_of_launch)
    elseif inner.has_extent then
        return outer.has_extent or (across.is_idle and not is_end_of_launch)
    end
    return is_within
        and outer.has_extent
        and is_given[outer_extent]
        and not is_consistent(along, across, is_given)
end

---Where the arguments do not give them, every axis needs an index of its own, and every extent but
---the last a witness.
local function is_witnessed(fits, extents, is_given)
    local directions = {}
    for number in ipairs(extents) do
        if not fits[number] then
            return false
        end
        directions[fits[number].walker.axis or "loop"] = true
    end
    for number = 1, #extents - 1 do
        local inner, outer = fits[number], fits[number + 1]
        if not is_extent_shown(inner, outer, extents[number], is_given, extents[number + 1]) then
            return false
        end
    end
    local count = 0
    for _ in pairs(directions) do
        count = count + 1
    end
    local has_given_extents = is_given[extents[1]] and is_given[extents[#extents - 1]]
    return has_given_extents or (count == #extents and not (count == 3 and directions.loop))
end

---How many elements a thread uses side by side, or steps over.
local function add_channels_of_index(is_possible, sites, unit)
    local is_used = {}
    for _, site in ipairs(sites) do
        local first, second = table.unpack(site.samples, 1, 2)
        if first and second and second[1] == first[1] + 1 then
            is_possible[(second.first - first.first) // unit] = true
        end
        if first and first.last - first.first == (first.count - 1) * unit then
            for round = 0, math.min(first.count - 1, MOST_CHANNELS) do
                is_used[first.first // unit + round] = true
            end
        end
    end
    is_possible[#lists.sorted_keys(is_used)] = true
end

local function possible_channels(plan, subject, sites, arguments)
    local components = sizes.components(plan, subject)
    if components > 1 then
        return { components }
    end
    local is_possible = { true }
    add_channels_of_index(is_possible, sites, subject.element_bytes)
    for _, argument in ipairs(arguments) do
        is_possible[argument.value] = is_possible[argument.value] or argument.measures == "channels"
    end
    local is_colour = subject.array.dtype == "u8" and not is_read(plan, 3)
    return lists.filter({ 1, 2, 3, 4 }, function(channels)
        return subject.array.size % channels == 0
            and (is_possible[channels] or (is_colour and channels >= 3))
    end)
end

local function possible_extents(clues, pixels, pixel_bytes)
    local is_possible = tables.merged(clues.is_given)
    for rows in pairs(clues.is_given) do
        is_possible[pixels // math.max(rows, 1)] = true
    end
    for _, walkers in ipairs(clues.uses) do
        local inner_step = pixel_bytes
        for _, walker in ipairs(walkers) do
            for _, extent in ipairs { walker.count - 1, walker.count, walker.count + walker.low } do
                is_possible[extent] = true
            end
            if walker.step then
                is_possible[walker.step // pixel_bytes] = true
                is_possible[walker.step // inner_step], inner_step = true, walker.step
            end
        end
    end
    return lists.sorted_keys(is_possible)
end

---Every way to split `pixels` into two or three axes, of which the last takes what is left.
local function splits(pixels, extents)
    local found = {}
    local function divides(extent, total)
        return extent > 1 and extent < total and total % extent == 0
    end
    for _, columns in ipairs(extents) do
        if divides(columns, pixels) then
            local rest = pixels // columns
            table.insert(found, { columns, rest })
            for _, rows in ipairs(extents) do
                if divides(rows, rest) then
                    table.insert(found, { columns, rows, rest // rows })
                end
            end
        end
    end
    return found
end

local function count_named(arguments, extents)
    local count = 0
    for number, extent in ipairs(extents) do
        local is_named = lists.any(arguments, function(argument)
            return argument.value == extent and argument.measures == sizes.AXES[number]
        end)
        count = count + (is_named and 1 or 0)
    end
    return count
end

---@return integer? points nil if too little speaks for the shape
---@return boolean? is_by_arguments they give every extent
local function rate(clues, extents, pixel_bytes)
    local is_by_arguments = lists.all(extents, function(extent)
        return clues.is_given[extent]
    end)
    if clues.is_given[shape.size(extents)] and not clues.is_given[extents[1]] then
        return nil -- the arguments count the elements in one run
    end
    local named, best = count_named(clues.arguments, extents), nil
    for _, walkers in ipairs(clues.uses) do
        local fits = assign(walkers, extents, 1, pixel_bytes, {})
        local is_enough = is_by_arguments and is_oriented(fits, extents, named)
            or is_witnessed(fits, extents, clues.is_given)
        best = is_enough and math.max(best or 0, fits.points + named * POINTS.name) or best
    end
    return best, is_by_arguments
end

local function is_better(a, b)
    if a.is_by_arguments ~= b.is_by_arguments then
        return a.is_by_arguments
    end
    return a.points > b.points
end

local function clues_of(plan, sites)
    local clues = { arguments = sizes.arguments(plan), is_given = {} }
    for _, argument in ipairs(clues.arguments) do
        clues.is_given[argument.value] = true
    end
    clues.uses = sites[1] and lists.map(sites, walkers_of) or { walkers_of_launch(plan) }
    return clues
end

---One run of pixels, if the arguments count them and each thread steps over one.
local function line_of_pixels(clues, subject)
    local first = clues.uses[1][1]
    local channels = first and first.step and first.step // subject.element_bytes or 0
    if channels < 2 or channels > MOST_CHANNELS or subject.array.size % channels ~= 0 then
        return nil
    end
    local pixels = subject.array.size // channels
    local is_counted = clues.is_given[pixels]
        or lists.any(clues.arguments, function(argument)
            local is_factor = argument.value > 1 and pixels % argument.value == 0
            return is_factor and clues.is_given[pixels // argument.value]
        end)
    return is_counted and { extents = { pixels, 1 }, channels = channels } or nil
end

---@param plan gridsh.Plan
---@param subject gridsh.Target
---@param sites gridsh.Site[] all that are known to use it
---@return gridsh.FlatLayout? layout nil unless the array is flat, and one shape suits it best
function flat.infer(plan, subject, sites)
    if not flat.is_flat(subject) then
        return nil
    end
    local clues, rated = clues_of(plan, sites), {}
    for _, channels in ipairs(possible_channels(plan, subject, sites, clues.arguments)) do
        local pixel_bytes = channels * subject.element_bytes
        local pixels = subject.array.size // channels
        for _, extents in ipairs(splits(pixels, possible_extents(clues, pixels, pixel_bytes))) do
            local layout = { extents = extents, channels = channels }
            layout.points, layout.is_by_arguments = rate(clues, extents, pixel_bytes)
            rated[#rated + 1] = layout.points and layout or nil
        end
    end
    table.sort(rated, is_better)
    local is_clear = rated[1] and (not rated[2] or is_better(rated[1], rated[2]))
    return is_clear and rated[1] or line_of_pixels(clues, subject)
end

---@param subject gridsh.Target
---@return boolean
function flat.is_flat(subject)
    local a = subject.array
    return a ~= nil and #a.shape == 1 and a.bytes == subject.bytes
end

---@param layout gridsh.FlatLayout
---@return integer[] shape with its rows first
function flat.shape(layout)
    local extents = {}
    for i, extent in ipairs(layout.extents) do
        extents[#layout.extents + 1 - i] = extent
    end
    return lists.append(extents, { layout.channels > 1 and layout.channels or nil })
end

---@param extents integer[] an inferred shape
---@return integer[] extents with planes of pixels as rows, since only an image has channels
function flat.drawn_shape(extents)
    return #extents == 4 and { extents[1] * extents[2], extents[3], extents[4] } or extents
end

---Gives the flat outputs whose coverage may be drawn their `inferred_shape`.
---@param plan gridsh.Plan
---@param outputs gridsh.CoveredOutput[]
---@param findings gridsh.Finding[] with their own
function flat.shape_outputs(plan, outputs, findings)
    for _, output in ipairs(outputs) do
        local found = lists.find(findings, function(each)
            return each.arg == output.name and (each.inferred_shape or IS_TRACED[each.kind])
        end)
        if found then
            output.inferred_shape = found.inferred_shape
        elseif output.untouched > 0 and output.untouched < output.array.size then
            local layout = flat.infer(plan, output.memory, {})
            output.inferred_shape = layout and flat.shape(layout)
        end
    end
end

return flat
