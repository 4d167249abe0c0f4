-- The result of k:check: how it prints, and its pictures of coverage.
local colour = require "gridsh.colour"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local finding = require "gridsh.check.finding"
local format = require "gridsh.format"
local native = require "gridsh.native"

local report = {}

---Which elements of one array the launch wrote.
---@class gridsh.Cover
---@field name string
---@field array gridsh.Array
---@field coverage gridsh.Array
---@field untouched integer

---@class gridsh.Report
---@field ok boolean
---@field findings gridsh.Finding[]
---@field unjudged string[]
---@field kernel_ms number the instrumented kernel's own time
local Report = {}
Report.__index = Report

report.methods = Report

local FEWEST_PICTURE_ROWS, SMALLEST_PNG = 12, 512
local LEGEND = {
    [0] = { label = "never written", rgb = { 255, 80, 60 }, char = "." },
    [1] = { label = "by one thread", rgb = { 70, 130, 180 }, char = "#" },
    [2] = { label = "by several", rgb = { 255, 210, 60 }, char = "X" },
}

-- By report: {title, covers}.
local hidden = setmetatable({}, { __mode = "k" })

local function covers_of(self, method)
    if not hidden[self] then
        errors.refuse("%s is a method: write report:%s(...), with a colon", method, method)
    end
    return hidden[self].covers
end

local function has_finding(self, cover)
    for _, found in ipairs(self.findings) do
        if found.arg == cover.name and (found.kind == "unwritten" or found.kind == "race") then
            return true
        end
    end
    return false
end

local function find_cover(self, method, wanted)
    local covers, names = covers_of(self, method), {}
    for i, cover in ipairs(covers) do
        if
            wanted == cover.array
            or wanted == cover.name
            or (not wanted and has_finding(self, cover))
        then
            return cover
        end
        names[i] = ("`%s`"):format(cover.name)
    end
    if not covers[1] then
        errors.refuse("%s: the kernel did not run, or has no array that it may write", method)
    elseif wanted ~= nil then
        local problem = "%s: %s is not among the arrays that the kernel may write: %s"
        errors.refuse(problem, method, native.describe(wanted), format.list(names))
    end
    return covers[1]
end

---A u8 array of the same shape: 0 where no thread wrote, 1 where one did, and 2 where several did.
---@param a (gridsh.Array|string)? or its parameter's name; by default the first that has a finding
---@return gridsh.Array
function Report:coverage(a)
    return find_cover(self, "coverage", a).coverage:copy()
end

---@param path string a .png
---@param a (gridsh.Array|string)? as for `coverage`
function Report:save(path, a)
    local coverage = find_cover(self, "save", a).coverage
    if not expect.path(path, "save: the path"):lower():find("%.png$") then
        errors.refuse("save: a report is drawn as .png; report:coverage(a):save(path) has the rest")
    end
    local library = require "gridsh.library"
    local width, height = coverage.width, coverage.size // (coverage.width * coverage.channels)
    local palette = {}
    for category = 0, #LEGEND do
        palette[category + 1] = LEGEND[category].rgb
    end
    local colours <close> = require("gridsh.array.make").array(palette, "u8")
    local image <close> = native.allocate({ height, width, 3 }, "u8")
    local launch = library.cover(width * height, 1)
    library.run(
        "look/coverage",
        "paint_coverage",
        launch,
        image,
        coverage,
        colours,
        width * height,
        coverage.channels
    )
    image:save(path, { zoom = math.max(SMALLEST_PNG // math.max(width, height), 1) })
end

local function draw(cover)
    local _, screen_rows = colour.screen_size()
    local rows = math.max(screen_rows // 2 + 1, FEWEST_PICTURE_ROWS)
    local picture =
        require("gridsh.look.picture").categories(cover.coverage, LEGEND, { rows = rows })
    return ("elements of `%s` that this launch writes:\n%s"):format(cover.name, picture)
end

---A cause that was given already, if only for another array, is referred to.
local function paint(found, given)
    local kind = "^" .. found.kind:gsub("%p", "%%%0") .. ":"
    local text = found.message:gsub(kind, function(word)
        return colour.paint("error", word)
    end)
    local start = text:find("\n  cause:")
    local cause = start
        and text:sub(start)
            :gsub("%s+", " ")
            :gsub("`" .. (found.arg or "") .. "`", "")
            :gsub(" reads ", " writes ")
    if cause and given[cause] then
        return text:sub(1, start) .. finding.remark("cause", "as above")
    end
    given[cause or text] = true
    return text
end

function Report:__tostring()
    local lines, given = {}, {}
    for _, found in ipairs(self.findings) do
        table.insert(lines, paint(found, given))
    end
    if self.ok then
        table.insert(
            lines,
            ("%s in %s"):format(colour.paint("good", "no faults"), hidden[self].title)
        )
    end
    for _, cover in ipairs(hidden[self].covers) do
        local is_partial = cover.untouched > 0 and cover.untouched < cover.coverage.size
        if (is_partial or has_finding(self, cover)) and cover.coverage.size > 1 then
            table.insert(lines, draw(cover))
        end
    end
    for _, note in ipairs(self.unjudged) do
        table.insert(lines, format.paragraph("not judged: ", note))
    end
    return table.concat(lines, "\n")
end

---@param fields {findings: gridsh.Finding[], unjudged: string[], kernel_ms: number?}
---@param title string the launch
---@param covers gridsh.Cover[]
---@return gridsh.Report
function report.new(fields, title, covers)
    local self = setmetatable(fields --[[@as gridsh.Report]], Report)
    self.ok = #self.findings == 0
    hidden[self] = { title = title, covers = covers }
    return self
end

return report
