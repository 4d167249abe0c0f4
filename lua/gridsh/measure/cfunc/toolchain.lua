-- The system's C compiler and its companions, at work in a scratch folder.
local errors = require "gridsh.errors"
local lists = require "gridsh.lists"
local native = require "gridsh.native"
local source_file = require "gridsh.source_file"

local tools = {}

---@class gridsh.Bench
---@field workshop gridsh.Workshop
---@field folder string with a slash at its end
local Bench = {}
Bench.__index = Bench

---@return gridsh.Bench to be closed
function tools.open()
    local workshop, folder = native.workshop()
    return setmetatable({ workshop = workshop, folder = folder .. "/" }, Bench)
end

function Bench:__close()
    local _ <close> = self.workshop
end

---@param name string
---@param contents string
---@return string path
function Bench:write(name, contents)
    self.workshop:write(self.folder .. name, contents)
    return self.folder .. name
end

---$CC may be several words.
---@return string[]? words it raises an error rather than give none
function tools.compiler_words()
    local words = {}
    for word in (os.getenv("CC") or ""):gmatch("%S+") do
        table.insert(words, word)
    end
    for _, name in ipairs(words[1] and { words[1] } or { "cc", "gcc", "clang" }) do
        local path = name:find("/") and name or native.find_program(name)
        if path then
            words[1] = path
            return words
        end
    end
    local missing = words[1] and ("CC is %s, which is not on PATH"):format(words[1])
    errors.raise(
        "unsupported",
        "gpu.cfunc needs a C compiler: %s",
        missing or "install gcc, or set CC"
    )
end

---@param ... string[] lists of the compiler's arguments
---@return string? product nil if it failed
---@return string log
function Bench:compile(...)
    local words, product = assert(tools.compiler_words()), self.folder .. "product"
    for _, list in ipairs { { "-o", product }, ... } do
        lists.append(words, list)
    end
    self:write("product", "")
    local succeeded, log = self.workshop:run(words)
    return succeeded and source_file.read(product) or nil, log
end

local runner

---The program that loads a function and calls it. It is built once.
---@return string
function tools.runner()
    if not runner then
        local bench <close> = tools.open()
        bench:write("job.h", assert(native.embedded("kernels/cfunc/job.h")))
        local source = bench:write("runner.c", assert(native.embedded("kernels/cfunc/runner.c")))
        local product, log = bench:compile { "-O1", "-rdynamic", source, "-ldl" }
        runner = product or errors.raise("unsupported", "the C compiler does not work:\n%s", log)
    end
    return assert(runner)
end

---The first of the addresses that lies in a file, by way of addr2line if that is installed.
---@param library string with debugging information
---@param addresses integer[]
---@param file string
---@return integer? line
function tools.line_among(library, addresses, file)
    local program = addresses[1] and native.find_program("addr2line")
    if not program then
        return nil
    end
    local bench <close> = tools.open()
    local words = { program, "--inlines", "--basenames", "-e", bench:write("library", library) }
    for _, address in ipairs(addresses) do
        table.insert(words, ("%x"):format(address))
    end
    for name, line in select(2, bench.workshop:run(words)):gmatch("([^\n]+):([1-9]%d*)") do
        if name == file then
            return math.tointeger(tonumber(line))
        end
    end
end

return tools
