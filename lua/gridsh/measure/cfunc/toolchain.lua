-- The system's C compiler and its companions, at work in a scratch folder.
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local source_file = require "gridsh.cxx.source_file"

local toolchain = {}

---@class gridsh.BuildFolder
---@field handle gridsh.NativeBuildFolder
---@field path string with a slash at its end
local BuildFolder = {}
BuildFolder.__index = BuildFolder

---@return gridsh.BuildFolder to be closed
function toolchain.open()
    local handle, path = native.build_folder()
    return setmetatable({ handle = handle, path = path .. "/" }, BuildFolder)
end

function BuildFolder:__close()
    local _ <close> = self.handle
end

---@param name string
---@param contents string
---@return string path
function BuildFolder:write(name, contents)
    self.handle:write(self.path .. name, contents)
    return self.path .. name
end

local COMPILERS = {
    C = { variable = "CC", "cc", "gcc", "clang" },
    ["C++"] = { variable = "CXX", "c++", "g++", "clang++" },
}

---The command that runs a compiler; $CC or $CXX may be several words. Raises an error if there is none.
---@param language "C"|"C++"|nil C by default
---@return string[]? words
function toolchain.compiler_words(language)
    local usual = COMPILERS[language or "C"]
    local words = lists.of_words(os.getenv(usual.variable) or "")
    for _, name in ipairs(words[1] and { words[1] } or usual) do
        local path = name:find("/") and name or native.find_program(name)
        if path then
            words[1] = path
            return words
        end
    end
    local missing = words[1] and ("%s is %s, which is not on PATH"):format(usual.variable, words[1])
    errors.raise(
        "unsupported",
        "gpu.cfunc needs a %s compiler: %s",
        language or "C",
        missing or ("install %s, or set %s"):format(usual[2], usual.variable)
    )
end

---@param language "C"|"C++"
---@param ... string[] lists of the compiler's arguments
---@return string? product nil if it failed
---@return string log
function BuildFolder:compile(language, ...)
    local words, product = assert(toolchain.compiler_words(language)), self.path .. "product"
    for _, list in ipairs { { "-o", product }, ... } do
        lists.append(words, list)
    end
    self:write("product", "")
    local succeeded, log = self.handle:run(words)
    return succeeded and source_file.read(product) or nil, log
end

local runner

---The program that loads a function and calls it. It is built once.
---@return string
function toolchain.runner()
    if not runner then
        local folder <close> = toolchain.open()
        folder:write("job.h", assert(native.embedded("src/cfunc/child/job.h")))
        local source = folder:write("runner.c", assert(native.embedded("src/cfunc/child/runner.c")))
        local product, log = folder:compile("C", { "-O1", "-rdynamic", source, "-ldl" })
        runner = product or errors.raise("unsupported", "the C compiler does not work:\n%s", log)
    end
    return assert(runner)
end

---The line of the first address that lies in `file`, by way of addr2line if that is installed.
---@param library string with debugging information
---@param addresses integer[]
---@param file string
---@return integer? line
function toolchain.line_among(library, addresses, file)
    local program = addresses[1] and native.find_program("addr2line")
    if not program then
        return nil
    end
    local folder <close> = toolchain.open()
    local words = { program, "--inlines", "--basenames", "-e", folder:write("library", library) }
    for _, address in ipairs(addresses) do
        table.insert(words, ("%x"):format(address))
    end
    for name, line in select(2, folder.handle:run(words)):gmatch("([^\n]+):([1-9]%d*)") do
        if name == file then
            return math.tointeger(tonumber(line))
        end
    end
end

return toolchain
