-- gpu.source: the CUDA behind a built-in.
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local lists = require "gridsh.lists"
local native = require "gridsh.native"
local suggest = require "gridsh.suggest"

local REDUCE = { "array/reduce.cu" }

-- Under kernels/.
local FILES = {
    julia = { "julia.cu" },
    relu = { "relu.cu" },
    transpose = { "transpose.cu" },
    add_rows = { "add_rows.cu" },
    jacobi = { "jacobi.cu" },
    poisson = { "poisson/sines.cu", "poisson/columns.cu", "poisson/residual.cu" },
    map = { "include/gridsh_map.cuh" },
    sum = REDUCE,
    min = REDUCE,
    max = REDUCE,
    mean = REDUCE,
    stats = { "look/stats.cu" },
    hist = { "look/hist.cu" },
}

local function refuse_name(name)
    local names = lists.sorted_keys(FILES)
    errors.refuse(
        "gpu.source: there is no built-in '%s'%s; there are %s, and the headers that they include",
        name,
        suggest.aside(name, names),
        format.list(names)
    )
end

---@param name string a built-in, or a header that one includes
---@return string
return function(name)
    if type(name) ~= "string" then
        expect.refuse(name, "gpu.source: the name", 'a string such as "relu"')
    end
    local texts = {}
    for i, file in ipairs(FILES[name:gsub("^gpu%.", "")] or { "include/" .. name }) do
        texts[i] = native.embedded("kernels/" .. file) or refuse_name(name)
    end
    return table.concat(texts, "\n")
end
