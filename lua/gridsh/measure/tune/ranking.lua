-- The result of k:tune: ranked, printed and saved.
local colour = require "gridsh.colour"
local compile = require "gridsh.compile"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local heat_map = require "gridsh.tune.heat_map"
local lists = require "gridsh.lists"
local native = require "gridsh.native"
local records = require "gridsh.records"

local report = {}

---@class gridsh.TuneResult
---@field grid integer[]?
---@field block integer[]?
---@field shared integer?
---@field defines table
---@field status "ok"|"dropped"|"rejected"
---@field reason string?
---@field median_ms number? on a GPU
---@field samples integer?
---@field cost number? on the emulator
---@field ratio number? to the best
---@field reference boolean? it is the launch as given

---@class gridsh.Tuning
---@field best gridsh.Config its `median_ms` or `cost` can be read too
---@field results gridsh.TuneResult[]
---@field cuda string the best launch
---@field kernel string
---@field device string
---@field emulated boolean
local Tuning = {}
Tuning.__index = Tuning

local SHOWN_RESULTS, SHOWN_REJECTS, USUAL_THREADS = 8, 5, 256

local function describe_defines(defines)
    return table.concat(compile.define_list(defines), " ")
end

local function ranking_rows(self)
    local heading = { "", "block", "grid", "", self.emulated and "cost" or "time", "ratio", "" }
    local rows, ranked = { heading }, 0
    for rank, result in ipairs(self.results) do
        ranked = result.ratio and rank or ranked
        if result.ratio and (rank <= SHOWN_RESULTS or result.reference) then
            table.insert(rows, {
                tostring(rank),
                tostring(result.block),
                tostring(result.grid),
                describe_defines(result.defines),
                result.cost and format.count(math.floor(result.cost))
                    or format.duration(result.median_ms),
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
    lines[#lines + 1] = unshown > 0 and ("rejected: %d more, in `results`"):format(unshown) or nil
end

function Tuning:__tostring()
    local tried = format.counted(#self.results, "configuration")
    local lines = { ("%s: %s on %s"):format(self.kernel, tried, self.device) }
    if self.emulated then
        local text = "%s: %s, ranked by a profile's counts of instructions, sectors and bank conflicts, "
            .. "since times on the emulator say nothing about a GPU"
        lines[1] = format.paragraph("", text:format(self.kernel, tried))
    end
    local rows, ranked = ranking_rows(self)
    for i, line in ipairs(format.columns(rows, "rlllrrl")) do
        table.insert(lines, i == 1 and colour.paint("heading", line) or line)
    end
    for _, line in ipairs(heat_map.draw(self.results)) do
        table.insert(lines, line)
    end
    add_rejects(lines, self.results, ranked + 1)
    table.insert(lines, colour.paint("heading", "best:") .. ("\n" .. self.cuda):gsub("\n", "\n  "))
    return table.concat(lines, "\n")
end

local function as_records(self)
    local columns, rows = { "kernel", "device" }, {}
    local names = lists.sorted_keys(self.results[1].defines)
    local measure = self.emulated and "cost" or "median_ms samples"
    local rest = "block_x block_y block_z grid_x grid_y grid_z shared "
        .. measure
        .. " ratio status reason"
    for column in (table.concat(names, " ") .. " " .. rest):gmatch("%S+") do
        table.insert(columns, column)
    end
    for i, result in ipairs(self.results) do
        rows[i] = compile.merged(result.defines, result)
        rows[i].kernel, rows[i].device = self.kernel, self.device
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
    local lines, names = {}, {}
    for _, define in ipairs(compile.define_list(defines)) do
        local name, value = define:match("(.-)=(.*)")
        local is_macro = plan.kernel.recipe.defines[name] ~= nil
        lines[#lines + 1] = is_macro and ("#define %s %s"):format(name, value) or nil
    end
    for i, param in ipairs(plan.kernel.params) do
        names[i] = param.name
    end
    local call = geometry.as_cuda(plan.kernel.name, plan.geometry)
    table.insert(lines, ("%s(%s);"):format(call, table.concat(names, ", ")))
    return table.concat(lines, "\n")
end

---Counts often tie, and then a usual block with long rows is the better bet.
local function sort_key(entrant, position)
    if not entrant.plan then
        return { 2, position }
    end
    local oddness = math.abs(math.log(geometry.volume(entrant.block) / USUAL_THREADS))
    local from_warp = math.abs(math.log(entrant.block[1] / 32))
    return { entrant.was_dropped and 1 or 0, entrant.score, oddness, from_warp, position }
end

local function rank(entrants)
    local keys = {}
    for position, entrant in ipairs(entrants) do
        keys[entrant] = sort_key(entrant, position)
    end
    table.sort(entrants, function(a, b)
        for i, key in ipairs(keys[a]) do
            if key ~= keys[b][i] then
                return key < keys[b][i]
            end
        end
        return false
    end)
end

local function result_of(entrant, best, is_emulated)
    local result = { defines = entrant.defines, status = "rejected", reason = entrant.reason }
    result.block = entrant.block and geometry.dim3(entrant.block, "block")
    if entrant.plan then
        result.grid, result.shared = entrant.plan.geometry.grid, entrant.plan.geometry.shared
        result.status, result.reference =
            entrant.was_dropped and "dropped" or "ok", entrant.is_reference
        result.ratio = best > 0 and entrant.score / best or 1
        result[is_emulated and "cost" or "median_ms"] = entrant.score
        result.samples = not is_emulated and #entrant.times or nil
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
---@param entrants gridsh.Entrant[] at least one has a score
---@return gridsh.Tuning
function report.new(kernel, config, entrants)
    rank(entrants)
    local device, winner = native.device(), entrants[1]
    local self = { kernel = kernel.base_name, device = device.name, results = {} }
    self.emulated = device.backend == "cpu"
    for i, entrant in ipairs(entrants) do
        self.results[i] = result_of(entrant, winner.score, self.emulated)
    end

    local first, defines = self.results[1], compile.merged(config.defines or {}, winner.defines)
    local figures = { median_ms = first.median_ms, cost = first.cost }
    self.best = { grid = first.grid, block = first.block, shared = first.shared }
    self.best.defines = next(defines) and defines or nil
    setmetatable(self.best, { __index = figures, __tostring = Best.__tostring })
    self.cuda = as_cuda(winner.plan, defines)
    return setmetatable(self, Tuning)
end

return report
