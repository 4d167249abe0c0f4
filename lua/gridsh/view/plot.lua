-- gpu.plot: series of numbers, drawn in the terminal and to SVG.
local axis = require "gridsh.view.plot.axis"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local illustrations = require "gridsh.view.illustrations"
local layout = require "gridsh.view.layout"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"
local datasets = require "gridsh.view.plot.datasets"
local words = require "gridsh.util.words"

local plot = {}

---@class gridsh.PlotOptions
---@field title string?
---@field xlabel string?
---@field ylabel string?
---@field logx boolean?
---@field logy boolean?
---@field log (boolean|"x"|"y"|"xy")?
---@field xrange number[]?
---@field yrange number[]?
---@field x (number[]|gridsh.Array)? for the series that have none of their own
---@field style gridsh.PlotStyle?
---@field legend boolean?
---@field file string?
---@field show boolean?
---@field size integer[]? lines and columns
---@field mode gridsh.Mode?

---The content of a plot, for either the terminal or SVG to draw.
---@class gridsh.Figure
---@field series gridsh.PlotSeries[]
---@field x gridsh.Extent
---@field y gridsh.Extent
---@field title string?
---@field has_legend boolean
---@field note string? what could not be drawn

-- stylua: ignore
local OPTIONS = {
    "title", "xlabel", "ylabel", "logx", "logy", "log", "xrange", "yrange", "x", "style", "legend",
    "file", "show", "size", "mode",
}
local LOG_AXES = { [true] = "xy", [false] = "", x = "x", y = "y", xy = "xy" }
local COLOURS = { 0x2f7ed8, 0xf08a24, 0x2ca05a, 0xdc4548, 0x9b6fd0, 0x1cb0c0, 0xdd6fb8, 0xa39a28 }

local function read_extent(options, name)
    local log_axes = LOG_AXES[options.log or false]
        or expect.refuse(options.log, "gpu.plot: log", '"x", "y" or "xy"')
    local extent = axis.new_extent(
        expect.flag(options["log" .. name], "gpu.plot: log" .. name) or log_axes:find(name) ~= nil
    )
    extent.label = datasets.label(options[name .. "label"], name .. "label")
    local range = options[name .. "range"]
    if range ~= nil then
        extent.range = { expect.range(range, ("gpu.plot: %srange"):format(name)) }
        if extent.is_log and extent.range[1] <= 0 then
            errors.refuse("gpu.plot: %srange must start above 0, since the axis is log", name)
        end
    end
    return extent
end

local function flaw_of(value, extent)
    if not value then
        return "unwritten"
    elseif value ~= value then
        return "nan"
    elseif math.abs(value) == math.huge then
        return "infinite"
    elseif extent.is_log and value <= 0 then
        return "not_positive"
    end
end

---Widens the extents to hold every point. A point that cannot be drawn becomes a gap.
---@return string? note of the points that were left out
local function measure_extents(figure)
    local counts = { unwritten = 0, nan = 0, infinite = 0, not_positive = 0 }
    for _, one in ipairs(figure.series) do
        for i, x in ipairs(one.x) do
            local flaw = flaw_of(x, figure.x) or flaw_of(one.y[i], figure.y)
            if flaw then
                counts[flaw], one.y[i] = counts[flaw] + 1, false
            else
                axis.include(figure.x, x)
                axis.include(figure.y, one.y[i])
            end
        end
    end
    local left_out = words.counts {
        { counts.nan, "NaN" },
        { counts.infinite, "infinite" },
        { counts.not_positive, "at or below 0 on a log axis" },
        { counts.unwritten, "never written" },
    }
    return left_out and "left out: " .. left_out
end

---@param data any
---@param options gridsh.PlotOptions
---@return gridsh.Figure
local function new_figure(data, options)
    local figure = {
        series = datasets.read(data, options),
        x = read_extent(options, "x"),
        y = read_extent(options, "y"),
        title = datasets.label(options.title, "title"),
    }
    figure.note = measure_extents(figure)
    if figure.x.low > figure.x.high then
        errors.refuse(
            "gpu.plot: there is no point to draw%s",
            figure.note and "; " .. figure.note or ""
        )
    end
    figure.has_legend = figure.series[2] ~= nil or figure.series[1].name ~= nil
    if options.legend ~= nil then
        figure.has_legend = expect.flag(options.legend, "gpu.plot: legend")
    end
    for i, one in ipairs(figure.series) do
        one.name, one.rgb = one.name or ("series " .. i), COLOURS[(i - 1) % #COLOURS + 1]
    end
    return figure
end

---@param data any one series or several
---@param options gridsh.PlotOptions?
---@return string? text for the terminal; nil if `show` is false
function plot.render(data, options)
    options = expect.options(options, OPTIONS, "gpu.plot")
    local mode = layout.check_mode(options.mode, "gpu.plot")
    local lines, columns = layout.check_size(options.size, "gpu.plot")
    local is_shown = options.show == nil or expect.flag(options.show, "gpu.plot: show")
    local file = options.file ~= nil and expect.path(options.file, "gpu.plot: file")
    if file and not file:lower():find("%.svg$") then
        errors.refuse("gpu.plot: cannot save '%s': the name must end in .svg", file)
    end

    local _ <close> = progress.start("gpu.plot")
    local figure = new_figure(data, options)
    if file then
        native.save_text(file, require("gridsh.view.plot.svg").draw(figure))
    end
    if not is_shown then
        return nil
    end
    local text = require("gridsh.view.plot.text_plot").draw(figure, mode, lines, columns)
    if illustrations.are_wanted and not options.mode then
        illustrations.add(text, { { svg = require("gridsh.view.plot.svg").draw(figure) } })
    end
    return text
end

---Also takes `(x, y, options)`.
---@param data any one series or several
---@param options any
---@param last gridsh.PlotOptions?
function plot.show(data, options, last)
    if native.is_array(options) or (type(options) == "table" and type(options[1]) == "number") then
        data, options = { x = data, y = options }, last
    elseif last ~= nil then
        errors.refuse("gpu.plot: several series go in one table, as in gpu.plot({a, b}, options)")
    end
    local text = plot.render(data, options)
    if text then
        print(text)
    end
end

return plot
