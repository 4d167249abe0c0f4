-- Causes for an index that has the right steps, but goes too far or not far enough.
local bounds = require "gridsh.check.causes.bounds"
local choose = require "gridsh.launch.choose"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local grid_loops = require "gridsh.launch.grid_loops"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"

local extent = {}

local count, counted = format.count, format.counted

---A term with the axis that it walks along; the access is at index `term + shift` of the axis.
---@alias gridsh.AxisWalk {term: gridsh.IndexTerm, axis: gridsh.ArrayAxis, shift: integer}

local function takes_every_value(term)
    return term.low == 0 and (term.role == "loop" or model.is_unguarded(term))
end

---Two terms act as one if the outer steps over all of the inner, as in threadIdx.x + 16*k.
local function joined(inner, outer)
    local each = inner.high + 1
    local carries_on = outer.step == inner.step * each
    if not (carries_on and takes_every_value(inner) and takes_every_value(outer)) then
        return nil
    end
    local is_loop = inner.role == "tiles" or inner.role == "loop" or outer.role == "loop"
    local both = { role = is_loop and "tiles" or "number", step = inner.step }
    both.name = ("%s + %d*%s"):format(inner.name, each, outer.name)
    both.in_cuda = ("%s + %d * (%s)"):format(bounds.as_cuda(inner), each, bounds.as_cuda(outer))
    both.rounds = inner.role == "loop" and each or outer.role == "loop" and outer.high + 1 or nil
    both.launched = each * (outer.high + 1)
    both.low, both.high = 0, both.launched - 1
    return both
end

local function without_inner_steps(site)
    local terms = {}
    for _, term in ipairs(site:terms_of_pixels()) do
        local can_join = terms[1] and site.model.is_solid and not site:axis_with_step(term.step)
        local both = can_join and joined(terms[#terms], term)
        terms[#terms + (both and 0 or 1)] = both or term
    end
    return terms
end

local function walks_of(site, terms)
    local walks, rest, limit = {}, site.model.base, #site.axes
    for i = #terms, 1, -1 do
        local term = terms[i]
        local first = site:axis_with_step(term.step)
        local axis = first and first <= limit and site:merged_axis(first, limit)
        if not axis then
            return nil
        end
        -- The innermost shift rounds down, since the remainder is the channel.
        local shift = (rest + (i > 1 and axis.step // 2 or 0)) // axis.step
        walks[i] = { term = term, axis = axis, shift = shift }
        rest, limit = rest - shift * axis.step, first - 1
    end
    return walks
end

---@return gridsh.AxisWalk[] walks none unless each term has an axis of its own
local function match(site)
    local is_regular = site.model and not site.model.is_ragged
    return is_regular and walks_of(site, without_inner_steps(site)) or {}
end

local function length_of(axis)
    return counted(axis.extent, axis.noun)
end

local function has(site, axis)
    return ("%s has %s"):format(site.target.name, length_of(axis))
end

local function covering_launch(site, walks)
    local launch = site.plan.geometry
    local grid = { table.unpack(launch.grid) }
    for _, walk in ipairs(walks) do
        local role, axis = walk.term.role, walk.term.axis
        if role == "grid" or role == "block" then
            local each = role == "grid" and launch.block[axis] or 1
            grid[axis] = integers.divide_up(walk.axis.extent, each)
            if grid[axis] > 1 and not site.plan.kernel.reads.blockIdx[axis] then
                return nil
            end
        end
    end
    local is_new = geometry.format_dim3(grid) ~= geometry.format_dim3(launch.grid)
    return is_new and geometry.new(grid, { table.unpack(launch.block) }, launch.shared) or nil
end

local function launch_has(term)
    if term.role == "tiles" then
        return ("%s takes %s"):format(term.name, counted(term.launched, "value"))
    end
    local noun = term.role == "block" and "block" or "thread"
    local direction = term.axis and " in " .. geometry.AXES[term.axis] or ""
    local owner = term.role == "thread" and "a block" or "the launch"
    return ("%s has %s%s"):format(owner, counted(term.launched, noun), direction)
end

local function missing_guard(site, walk, needed)
    local term, axis = walk.term, walk.axis
    local aside = ""
    if term.role == "number" and site.axes[2] then
        aside = " If x and y are meant as column and row, note that rows are %s long."
        aside = aside:format(count(site.axes[1].extent))
    end
    local sizes = ("%s, but %s"):format(launch_has(term), has(site, axis))
    local lead = ("%s, and nothing holds the extra ones back: %s. "):format(sizes, site:formula())
    local around_access, early_return = bounds.advice(site, needed)
    local guard = bounds.early_return(site, needed)
    guard.fact, guard.text =
        ("%s: %s."):format(sizes, site:formula()), lead .. early_return .. aside
    return { id = "missing-guard", text = lead .. around_access .. aside, guard = guard }
end

local function stops_at(term)
    if term.role == "loop" then
        return "the loop makes " .. counted(term.high + 1, "round")
    end
    local test = term.role == "run" and "loop" or "guard"
    return ("the %s lets %s run to %s"):format(test, term.name, count(term.high))
end

local function wrong_bound(site, walk)
    local term, axis, bound = walk.term, walk.axis, walk.term.high + 1
    local fact = ("%s, but %s"):format(stops_at(term), has(site, axis))
    local argument = site:argument_equal_to(bound)
    if bound == axis.extent + 1 and not argument then
        local text =
            "%s, the last at %s: it is off by one. Stop one sooner, as with < in place of <=."
        return { id = "off-by-one", text = text:format(fact, count(axis.extent - 1)) }
    elseif bound == axis.extent - 1 and not argument then
        return { id = "off-by-one", text = fact .. ", so the last is left out." }
    elseif argument then
        local fitting = site:argument_equal_to(axis.extent)
        local aside = fitting and (", but %s does"):format(fitting) or ""
        local text = "%s. %s is %s, which does not match the array%s."
        local cause = site:cause("wrong-size", text, fact, argument, count(bound), aside)
        cause.arguments = site:arguments_changed(bound, axis.extent)
        return cause
    end
end

---Whether a term takes the values that a guard of `term < bound` would leave it.
local function is_held_to(term, bound)
    return term.high + 1 == math.min(bound, term.launched or bound)
end

---A bound in bytes lets every thread through, or as many as there are bytes.
local function bound_in_bytes(site, walk)
    local term, bytes = walk.term, walk.axis.extent * walk.axis.step
    local argument = walk.axis.step > 1 and site:argument_equal_to(bytes)
    if not argument or not is_held_to(term, bytes) or site:argument_equal_to(walk.axis.extent) then
        return nil
    end
    local text = "%s is %s, a size in bytes, but %s. Pass the count of %ss."
    local fact = has(site, walk.axis)
    local cause =
        site:cause("bytes-for-elements", text, argument, count(bytes), fact, walk.axis.noun)
    cause.arguments = site:arguments_changed(bytes, walk.axis.extent)
    return cause
end

---A neighbour that is as far away as there are rows, in a kernel that does keep off that edge.
local function height_for_width(site, walk)
    local distance = math.abs(site.model.base) // site.axes[1].step
    local is_kept_off = walk.shift < 0 and walk.term.low > 0
        or walk.shift > 0 and walk.term.high < walk.axis.extent - 1
    local is_height = walk.axis.noun == "row" and distance == walk.axis.extent
    local name = is_kept_off and is_height and site:argument_equal_to(distance)
    local text = "{formula}. %s is %s, the number of rows, but rows are %s long."
    return name and site:cause("swapped", text, count(distance), name, count(site.axes[1].extent))
        or nil
end

local function past_edge(site, walk)
    local term, shift = walk.term, walk.shift
    local edge = shift < 0 and term.low or term.high
    local id = math.abs(shift) == 1 and "off-by-one" or "edge"
    local index = walk.axis.noun .. " " .. count(edge + shift)
    local text = "{formula}. At the edge, where %s is %s, that is %s, and %s. "
        .. "Skip the edge, or clamp the index."
    if site.target.space == "shared" then
        text = text .. " If it is a halo, make room for it in the tile."
    end
    return site:cause(id, text, term.name, count(edge), index, has(site, walk.axis))
end

local function swapped_guard(site, first, second)
    local a, b = first.term, second.term
    local is_swapped = is_held_to(a, second.axis.extent) and is_held_to(b, first.axis.extent)
    local is_right = is_held_to(a, first.axis.extent) and is_held_to(b, second.axis.extent)
    if not is_swapped or is_right or (model.is_unguarded(a) and model.is_unguarded(b)) then
        return nil
    end
    local held, own, other = a, first.axis, second.axis
    if model.is_unguarded(a) then
        held, own, other = b, second.axis, first.axis
    end
    local text = "%s, which fits the %s of {name}, but %s picks one of its %s: "
        .. "width and height are swapped."
    return site:cause("swapped", text, stops_at(held), length_of(other), held.name, length_of(own))
end

local function swapped_grid(site, walks)
    local launch, first, second = site.plan.geometry, walks[1], walks[2]
    local function covers(walk, axis)
        local along = walk.term.role == "grid" and walk.term.axis
        return along and launch.grid[along] == integers.divide_up(axis.extent, launch.block[along])
    end
    local is_swapped = covers(first, second.axis) and covers(second, first.axis)
    if not is_swapped or covers(first, first.axis) or covers(second, second.axis) then
        return nil
    end
    local a, b = first.term, second.term
    local given = ("%s and %s"):format(launch_has(a), launch_has(b):match("has (.*)"))
    local text = "%s, but %s walks the %s of {name} and %s its %s: width and height are swapped "
        .. "in the grid. A shape has its rows first, and a dim3 its x."
    local inner, outer = length_of(first.axis), length_of(second.axis)
    local cause = site:cause("swapped", text, given, a.name, inner, b.name, outer)
    cause.launch, cause.leftover = covering_launch(site, walks), bounds.early_return(site, walks)
    return cause
end

local function swapped(site, walks)
    if #walks ~= 2 or not site.model.is_solid then
        return nil
    end
    return swapped_guard(site, walks[1], walks[2]) or swapped_grid(site, walks)
end

local function overrun_of(site, walk, walks)
    local term, size = walk.term, walk.axis.extent
    local first, last = term.low + walk.shift, term.high + walk.shift
    if first >= 0 and last < size then
        return nil
    elseif term.high < size then
        local is_near = site.model.is_solid and math.abs(walk.shift) < size / 2
        return is_near and (height_for_width(site, walk) or past_edge(site, walk)) or nil
    elseif walk.shift ~= 0 then
        return nil
    end
    local cause, needed = bound_in_bytes(site, walk), bounds.needed(walks)
    if not cause and needed then
        cause = missing_guard(site, walk, needed)
        cause.launch = covering_launch(site, walks)
    end
    return cause or not model.is_unguarded(term) and site.model.is_solid and wrong_bound(site, walk)
end

---One thread for each few elements, as through a cast to float4, and a last block that is not full.
local function overrun_in_packs(site)
    local term, second = table.unpack(site.model and site.model.terms or {})
    if not site.target.array or not term or second then
        return nil
    elseif term.role ~= "grid" or not model.is_unguarded(term) then
        return nil
    end
    local each, packs = term.step // site.target.element_bytes, site.target.bytes // term.step
    local excess = term.launched - packs
    if each < 2 or excess <= 0 or excess > site.plan.geometry.block[term.axis] then
        return nil
    end
    local base = site.model.base
    local first_outside = (site.target.bytes - base - site.trace.size) // term.step + 1
    if base < 0 or first_outside ~= packs or term.low >= packs then
        return nil
    end
    local axis = { extent = packs, noun = ("%d-element group"):format(each), step = term.step }
    axis.is_grouped = true
    local walk = { term = term, axis = axis, shift = 0 }
    return missing_guard(site, walk, { walk })
end

---An index that runs off an axis: out of the array, or into the next row.
---@param site gridsh.Site
---@param is_race boolean? only an inner axis can cause one, since nothing lies past the outermost
---@return gridsh.Cause?
function extent.overrun(site, is_race)
    local walks = match(site)
    local cause = swapped(site, walks)
    for i = is_race and #walks - 1 or #walks, 1, -1 do
        cause = cause or overrun_of(site, walks[i], walks)
    end
    return cause or not (is_race or walks[1]) and overrun_in_packs(site) or nil
end

---An index that starts away from 0 or runs backwards, so that no bound on the thread mends it.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.displaced(site)
    local fitted, subject = site.model, site.target
    local terms = fitted and not fitted.is_ragged and fitted.terms or {}
    local is_padded = subject.array and subject.array.bytes < subject.bytes
    if not (terms[1] and lists.all(terms, takes_every_value)) or is_padded then
        return nil
    end
    local unit = subject.element_bytes
    local lowest, highest = site.trace.offsets[1] // unit, site.trace.offsets[2] // unit
    local size = subject.bytes // unit
    local starts_at_first = lowest >= 0 and lowest * unit < math.abs(terms[1].step)
    if size == 0 or (starts_at_first and lowest < size) then
        return nil
    end
    local text = "{formula}, so the index runs from %s to %s, but {name} has %s%s."
    local verdict = (lowest >= size or highest < 0) and ": every thread is outside" or ""
    local room = counted(size, "element")
    return site:cause("offset", text, count(lowest), count(highest), room, verdict)
end

---An index that counts down from the length of its axis, as n - i does, and so never reaches 0.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.reversed(site)
    local term = site.model
        and site.model.is_solid
        and lists.find(site.model.terms, function(each)
            return each.step < 0
        end)
    local lowest, highest = table.unpack(site.trace.offsets)
    if
        not term
        or lowest ~= -term.step
        or highest + site.trace.size ~= site.target.bytes + lowest
    then
        return nil
    end
    local text = "{formula}, which counts down with %s, but from %s to 1 rather than from %s to 0. "
        .. "Subtract 1 more, as in n - 1 - i."
    local length = model.count(term)
    return site:cause("off-by-one", text, term.name, count(length), count(length - 1))
end

local function short_launch(site, walk, walks)
    local term, launch = walk.term, site.plan.geometry
    local fact = ("%s, but %s"):format(launch_has(term), has(site, walk.axis))
    local cause =
        { id = "launch-too-small", text = fact .. ".", launch = covering_launch(site, walks) }
    cause.leftover = bounds.early_return(site, walks)
    local threads, param = term.role == "grid" and launch.block[term.axis], site.target.param
    if threads and not site.plan.kernel.reads.blockIdx[term.axis] then
        local advice = " The kernel never reads blockIdx.?, so more blocks would not help: index by "
            .. "blockIdx.? * blockDim.? + threadIdx.?, and then add blocks."
        cause.id, cause.text = "missing-index", cause.text .. advice:gsub("%?", term.name)
    elseif term.axis and param and grid_loops.writes_in_one(site.plan.kernel, term.axis, param) then
        cause.text = cause.text
            .. " The loop that writes it steps by the grid, but ends after one round. If it is meant "
            .. "to go on, look at its step and its bound."
    elseif threads and launch.grid[term.axis] == walk.axis.extent // threads then
        local text = "%s: the grid is %s / %s rounded down. Round up, with (n + %d) / %d."
        cause.id = "grid-rounded-down"
        cause.text =
            text:format(fact, count(walk.axis.extent), count(threads), threads - 1, threads)
    end
    return cause
end

---Threads that each take several elements, and leave less than one more round of them.
local function dropped_tail(site, walk)
    local term, size = walk.term, walk.axis.extent
    local each_round = term.rounds and term.launched // term.rounds
    if not each_round or size // each_round ~= term.rounds then
        return nil
    end
    local text = "%s, but %s: the loop's %s are %s / %s rounded down. Round up, and test the index."
    local rounds = counted(term.rounds, "round")
    local sizes = { launch_has(term), has(site, walk.axis), rounds, count(size), count(each_round) }
    return site:cause("loop-rounded-down", text, table.unpack(sizes))
end

---A row that is shorter than the step from one row to the next, where an argument is named for that step.
local function padding(site, walk)
    local width, size = walk.term.high + 1, walk.axis.extent
    local pitch, bound
    for _, argument in ipairs(site:integer_arguments()) do
        if argument.value == size and argument.measures ~= "pitch" then
            return nil -- the guard may have been meant to use this one
        end
        pitch = argument.value == size and argument or pitch
        bound = argument.value == width and argument.measures ~= "rows" and argument or bound
    end
    if not (pitch and bound and walk.axis.noun == "column") then
        return nil
    end
    local text = "%s is %s and %s is %s, so the end of each row of {name} is skipped. If that is "
        .. "padding, make the array with gpu.zeros."
    return site:cause("border", text, bound.name, count(width), pitch.name, count(size))
end

local function shortfall_of(site, walk, walks)
    local term, size = walk.term, walk.axis.extent
    local before, after = term.low + walk.shift, size - 1 - term.high - walk.shift
    if before > 0 and before == after then
        local text = "the first and last %s of {name} are skipped. If that border is meant to stay "
            .. "as it is, make the array with gpu.zeros."
        local border = before == 1 and walk.axis.noun or counted(before, walk.axis.noun)
        return site:cause("border", text, border)
    elseif after > 0 and model.is_unguarded(term) and term.role ~= "tiles" then
        return walk.shift == 0 and short_launch(site, walk, walks) or nil
    elseif after > 0 and walk.shift == 0 then
        return dropped_tail(site, walk) or padding(site, walk) or wrong_bound(site, walk)
    elseif before == 1 then
        local text = "{formula}, and %s starts at %d, so %s 0 is left out."
        return site:cause("off-by-one", text, term.name, term.low, walk.axis.noun)
    end
end

---A kernel that indexes by y or z, launched with nothing there, writes the first row or plane alone.
local function flat_launch(site, number)
    local launch, reads, axis = site.plan.geometry, site.plan.kernel.reads, site.axes[number]
    local is_read = reads.blockIdx[number] and (number == 3 or reads.threadIdx[number])
    local is_flat = is_read and launch.grid[number] * launch.block[number] == 1
    if not is_flat or not axis or site.trace.offsets[2] >= axis.step then
        return nil
    end
    local text = "the kernel indexes by %s too, but the launch has %s, so %s is always 0, while %s."
    local name, given = geometry.AXES[number], number == 2 and "only x" or "none"
    local cause = site:cause("flat-launch", text, name, given, name, has(site, axis))
    cause.leftover = {}
    if number == 3 then
        local grid = { launch.grid[1], launch.grid[2], axis.extent }
        cause.launch = geometry.new(grid, { table.unpack(launch.block) }, launch.shared)
    elseif not site.axes[3] then
        cause.launch = choose.dims({ axis.extent, site.axes[1].extent }, { 16, 16 })
    end
    return cause
end

---An index that stops short of the end of an axis.
---@param site gridsh.Site
---@return gridsh.Cause?
function extent.shortfall(site)
    local walks = site.model and site.model.is_solid and match(site) or {}
    local cause = flat_launch(site, 2) or flat_launch(site, 3) or swapped(site, walks)
    for _, walk in ipairs(walks) do
        cause = cause or shortfall_of(site, walk, walks)
    end
    return cause
end

return extent
