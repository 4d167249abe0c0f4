-- The result of k:tune: ranked, printed and saved.
local colour = require "gridsh.util.colour"
local compile = require "gridsh.compile"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local heat_map = require "gridsh.measure.tune.heat_map"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local records = require "gridsh.util.records"
local tables = require "gridsh.util.tables"

local ranking = {}

---@class gridsh.TuneResult
---@field grid integer[]?
---@field block integer[]?
---@field shared integer?
---@field defines table
---@field status "ok"|"dropped"|"rejected"
---@field reason string?
---@field median_ms number? on a GPU
---@field samples integer?
---@field cost number? where nothing is timed, as is the next
---@field estimate_ms number?
---@field ratio number? to the best
---@field reference boolean? it is the launch as given

---@class gridsh.Tuning
---@field best gridsh.Config its `median_ms`, `estimate_ms` or `cost` can be read too
---@field results gridsh.TuneResult[]
---@field cuda string the best launch
---@field kernel string
---@field device string
---@field emulated boolean
---@field gpu string? the card, if the candidates are ranked by estimates
---@field from_data_sheet boolean? as in the winner's estimate, as is the next
---@field notes string[]?
local Tuning = { result_type = "tune" }
Tuning.__index = Tuning

local SHOWN_RESULTS, SHOWN_REJECTS, USUAL_THREADS = 8, 5, 256

local function describe_defines(defines)
    return table.concat(compile.define_list(defines), " ")
end

local function ranking_rows(self)
    local measure = self.gpu and "estimate" or self.results[1].cost and "cost" or "time"
    local heading = { "", "block", "grid", "", measure, "ratio", "" }
    local rows, ranked = { heading }, 0
    for rank, result in ipairs(self.results) do
        ranked = result.ratio and rank or ranked
        if result.ratio and (rank <= SHOWN_RESULTS or result.reference) then
            table.insert(rows, {
                tostring(rank),
                tostring(result.block),
                tostring(result.grid),
                describe_defines(result.defines),
                measure == "cost" and format.count(math.floor(result.cost))
                    or format.duration(result.estimate_ms or result.median_ms),
                ("%.2f"):format(result.ratio),
                result.reference and "<- where it started" or "",
            })
        end
    end
    return rows, ranked
end

local function add_rejects(lines, results, first)
    for i = first, math.min(#results, first + SHOWN_REJECTS - 1) do
        local result = results[i]
        local block = result.block and "block " .. geometry.format_dim3(result.block) or ""
        local what = (block .. " " .. describe_defines(result.defines)):match("^%s*(.-)%s*$")
        table.insert(lines, format.paragraph("rejected: ", what .. ": " .. result.reason))
    end
    local unshown = #results - first + 1 - SHOWN_REJECTS
    if unshown > 0 then
        table.insert(lines, ("rejected: %d more, in `results`"):format(unshown))
    end
end

function Tuning:__tostring()
    local tried = format.counted(#self.results, "configuration")
    local lines = { ("%s: %s on %s"):format(self.kernel, tried, self.device) }
    if self.gpu then
        local source = self.from_data_sheet and ", from the card's data sheet" or ""
        lines[1] = ("%s: %s, ranked by estimates for the %s%s"):format(
            self.kernel,
            tried,
            self.gpu,
            source
        )
    elseif self.results[1].cost then
        local text = "%s: %s, ranked by a profile's counts of instructions, sectors and bank conflicts, "
            .. "since the launch has no estimate"
        lines[1] = format.paragraph("", text:format(self.kernel, tried))
    end
    local rows, ranked = ranking_rows(self)
    for i, line in ipairs(format.columns(rows, "rlllrrl")) do
        table.insert(lines, i == 1 and colour.paint("heading", line) or line)
    end
    lists.append(lines, heat_map.draw(self.results))
    add_rejects(lines, self.results, ranked + 1)
    for _, note in ipairs(self.notes or {}) do
        table.insert(lines, format.paragraph("note: ", note))
    end
    table.insert(lines, colour.paint("heading", "best:") .. ("\n" .. self.cuda):gsub("\n", "\n  "))
    return table.concat(lines, "\n")
end

local function as_records(self)
    local rows = {}
    local names = lists.sorted_keys(self.results[1].defines)
    local measure = self.results[1].cost and "cost" or "median_ms samples"
    local rest = "block_x block_y block_z grid_x grid_y grid_z shared "
        .. measure
        .. " ratio status reason"
        .. (self.gpu and " estimate_ms gpu" or "")
    local columns = lists.of_words(("kernel device %s %s"):format(table.concat(names, " "), rest))
    for i, result in ipairs(self.results) do
        rows[i] = tables.merged(result.defines, result)
        rows[i].kernel, rows[i].device = self.kernel, self.device
        rows[i].gpu = self.gpu or rows[i].gpu
        for axis, name in ipairs(geometry.AXES) do
            rows[i]["block_" .. name] = result.block and result.block[axis]
            rows[i]["grid_" .. name] = result.grid and result.grid[axis]
        end
    end
    return columns, rows
end

---@param path string a .csv or a .json
function Tuning:save(path)
    if getmetatable(self) ~= Tuning then
        errors.refuse("save is a method: write result:save(path), with a colon")
    end
    local encode = records[expect.path(path, "save: the path"):lower():match("%.(%w+)$") or ""]
    if not encode then
        errors.refuse("save: tuning results are saved as .csv or .json, not as %s", path)
    end
    native.save_text(path, encode(as_records(self)))
end

local function as_cuda(plan, defines)
    local lines = {}
    for _, define in ipairs(compile.define_list(defines)) do
        local name, value = define:match("(.-)=(.*)")
        if plan.kernel.recipe.defines[name] ~= nil then -- else it is a template parameter
            table.insert(lines, ("#define %s %s"):format(name, value))
        end
    end
    local names = lists.pluck(plan.kernel.params, "name")
    local call = geometry.as_cuda(plan.kernel.name, plan.geometry)
    table.insert(lines, ("%s(%s);"):format(call, table.concat(names, ", ")))
    return table.concat(lines, "\n")
end

---Estimates and costs often tie. The tie goes to the block nearest 256 threads, and then to the
---one whose rows are nearest a warp.
local function sort_key(candidate, position)
    if not candidate.plan then
        return { 2, position }
    end
    local from_usual = math.abs(math.log(geometry.volume(candidate.block) / USUAL_THREADS))
    local from_warp = math.abs(math.log(candidate.block[1] / 32))
    return { candidate.was_dropped and 1 or 0, candidate.score, from_usual, from_warp, position }
end

local function rank(tried)
    local keys = {}
    for position, candidate in ipairs(tried) do
        keys[candidate] = sort_key(candidate, position)
    end
    table.sort(tried, function(a, b)
        for i, key in ipairs(keys[a]) do
            if key ~= keys[b][i] then
                return key < keys[b][i]
            end
        end
        return false
    end)
end

local function result_of(candidate, best)
    local result = { defines = candidate.defines, status = "rejected", reason = candidate.reason }
    result.block = candidate.block and geometry.dim3(candidate.block, "block")
    if candidate.plan then
        result.grid, result.shared = candidate.plan.geometry.grid, candidate.plan.geometry.shared
        result.status, result.reference =
            candidate.was_dropped and "dropped" or "ok", candidate.is_reference
        result.ratio = best > 0 and candidate.score / best or 1
        if candidate.cost then
            result.cost, result.estimate_ms = candidate.cost, candidate.estimate and candidate.score
        else
            result.median_ms, result.samples = candidate.score, #candidate.times
        end
    end
    return result
end

local Best = {}

function Best.__tostring(best)
    local defines = best.defines and ", " .. describe_defines(best.defines) or ""
    return tostring(geometry.new(best.grid, best.block, best.shared)) .. defines
end

---@param kernel gridsh.Kernel
---@param config gridsh.Config
---@param tried gridsh.Candidate[] at least one has a score
---@return gridsh.Tuning
function ranking.new(kernel, config, tried)
    rank(tried)
    local device, winner = native.device(), tried[1]
    local self = { kernel = kernel.base_name, device = device.name, results = {} }
    self.emulated = device.backend == "cpu"
    if winner.estimate then
        self.gpu, self.from_data_sheet = winner.estimate.gpu, winner.estimate.from_data_sheet
        self.notes = winner.estimate.notes
    end
    for i, candidate in ipairs(tried) do
        self.results[i] = result_of(candidate, winner.score)
    end

    local first, defines = self.results[1], tables.merged(config.defines or {}, winner.defines)
    local figures =
        { median_ms = first.median_ms, estimate_ms = first.estimate_ms, cost = first.cost }
    self.best = { grid = first.grid, block = first.block, shared = first.shared }
    self.best.defines = next(defines) and defines or nil
    setmetatable(self.best, { has_figures = true, __index = figures, __tostring = Best.__tostring })
    self.cuda = as_cuda(winner.plan, defines)
    return setmetatable(self, Tuning)
end

return ranking
