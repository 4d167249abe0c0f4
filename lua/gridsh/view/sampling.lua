-- Which category a cell of a picture shows, when it holds several. Showing the commonest would hide
-- a lone element, and showing the rarest would paint a striped array in one colour. So each cell
-- shows one sample: its centre, or a roving element whose place differs from cell to cell. The
-- categories that the samples miss are then put back.
local sampling = {}

---@class gridsh.CategoryCell each field is a set of categories, with a bit for each
---@field present integer
---@field centre integer
---@field patches integer[] in ever larger squares, from one element; see shrink.cu
---@field shown integer?
---@field is_claimed boolean? a rarer category has taken the cell, so `shown` is final

-- Distances in cells.
local NEAR, FAR = 8, 16
-- Shares of cells: a category is scarce below the first, and stripes are faint below the second.
local SCARCE, FAINT = 0.4, 0.125

local function each_cell(cells)
    local width, passed = #cells[1], 0
    return function()
        local x, y = passed % width + 1, passed // width + 1
        passed = passed + 1
        return cells[y] and cells[y][x], x, y
    end
end

local function count_cells(cells, test)
    local count = 0
    for cell in each_cell(cells) do
        count = count + (test(cell) and 1 or 0)
    end
    return count
end

local function centre_sample(cell)
    return cell.centre
end

local function roving_sample(cell)
    return cell.patches[1]
end

---How far the shares of the categories among the samples are from the true ones.
local function distortion(cells, sample, entries, size)
    local worst = 0
    for _, entry in ipairs(entries) do
        local sampled = count_cells(cells, function(cell)
            return sample(cell) == entry.bit
        end)
        worst = math.max(worst, math.abs(sampled / (#cells * #cells[1]) - entry.count / size))
    end
    return worst
end

---Evenly spaced samples draw the straightest lines, but can fall in step with the stripes.
local function show_samples(cells, entries, size)
    local centre = distortion(cells, centre_sample, entries, size)
    local roving = distortion(cells, roving_sample, entries, size)
    local sample = centre > 2 * roving + FAINT / 2 and roving_sample or centre_sample
    for cell in each_cell(cells) do
        cell.shown = sample(cell)
    end
end

---Thin stripes, far apart, catch too few samples to read as stripes. Larger samples thicken them.
local function thicken(cells, bit)
    local function count_mixed(test)
        return count_cells(cells, function(cell)
            return cell.present & bit ~= 0 and cell.present ~= bit and test(cell)
        end)
    end
    local mixed = count_mixed(function()
        return true
    end)
    local sampled = count_mixed(function(cell)
        return cell.shown == bit
    end)
    if sampled >= FAINT * mixed then
        return
    end

    for size = #cells[1][1].patches, 1, -1 do
        local function is_in_patch(cell)
            return cell.patches[size] & bit ~= 0
        end
        if count_mixed(is_in_patch) < SCARCE * mixed then
            for cell in each_cell(cells) do
                if is_in_patch(cell) and not cell.is_claimed then
                    cell.shown = bit
                end
            end
            return
        end
    end
end

---Returns a function of (x, y): the share of the cells within `reach` whose `field` has `bit` set.
local function neighbourhood(cells, reach, field, bit)
    local width, height = #cells[1], #cells
    -- Prefix sums: the cells with the bit, above and to the left of each cell, itself included.
    local totals = {}
    local function total(x, y)
        return totals[y * (width + 1) + x] or 0
    end
    for cell, x, y in each_cell(cells) do
        local before = total(x - 1, y) + total(x, y - 1) - total(x - 1, y - 1)
        totals[y * (width + 1) + x] = before + (cell[field] & bit ~= 0 and 1 or 0)
    end

    return function(x, y)
        local left, right = math.max(x - reach - 1, 0), math.min(x + reach, width)
        local top, bottom = math.max(y - reach - 1, 0), math.min(y + reach, height)
        local within = total(right, bottom)
            - total(left, bottom)
            - total(right, top)
            + total(left, top)
        return within / ((right - left) * (bottom - top))
    end
end

---Whether a cell close by, in this row or the one above, shows the category.
local function is_shown_nearby(cells, x, y, bit)
    for row = math.max(y - 1, 1), y do
        for column = x - 2, x + 2 do
            if cells[row][column] and cells[row][column].shown == bit then
                return true
            end
        end
    end
    return false
end

---Shows the category in the cell at (x, y), unless a rarer category has claimed that cell. In that
---case a category that is seen nowhere yet takes a free cell beside it.
---@return boolean is_seen
local function claim(cells, x, y, bit, is_seen)
    for _, offset in ipairs(is_seen and { 0 } or { 0, 1, -1, 2, -2 }) do
        local cell = cells[y][x + offset]
        if cell and not cell.is_claimed then
            cell.shown, cell.is_claimed = bit, true
            return true
        end
    end
    return is_seen
end

---Shows a category that the samples miss. Where it is scarce, as along a thin line, every cell that
---holds it shows it. Where it is widespread but no sample lands on it, it shows as dots.
local function put_back(cells, bit)
    local share_present = neighbourhood(cells, NEAR, "present", bit)
    local share_shown = neighbourhood(cells, FAR, "shown", bit)
    local present_count = count_cells(cells, function(cell)
        return cell.present & bit ~= 0
    end)
    local is_scarce_overall = present_count < SCARCE * #cells * #cells[1]
    local is_seen = false
    for cell in each_cell(cells) do
        if cell.shown == bit and not is_seen then
            cell.is_claimed, is_seen = true, true
        end
    end
    for cell, x, y in each_cell(cells) do
        if cell.present & bit ~= 0 then
            local needs_dot = share_shown(x, y) == 0 and not is_shown_nearby(cells, x, y, bit)
            if is_scarce_overall or needs_dot or share_present(x, y) < SCARCE then
                is_seen = claim(cells, x, y, bit, is_seen)
            end
        end
    end
end

---Sets `shown` in every cell.
---@param cells gridsh.CategoryCell[][]
---@param entries {bit: integer, count: integer}[] the categories that occur, and how often
---@param size integer the elements in all
function sampling.choose(cells, entries, size)
    show_samples(cells, entries, size)
    local rarest_first = { table.unpack(entries) }
    table.sort(rarest_first, function(left, right)
        return left.count < right.count
    end)
    for _, entry in ipairs(rarest_first) do
        thicken(cells, entry.bit)
        put_back(cells, entry.bit)
    end
end

return sampling
