-- Where in the user's own source a program made a call, and what it wrote there.
local lists = require "gridsh.util.lists"
local patterns = require "gridsh.util.patterns"
local source_file = require "gridsh.cxx.source_file"
local timeline = require "gridsh.program.timeline"
local tokens = require "gridsh.cxx.tokens"

local sites = {}

---One chain of calls. It prints as FILE:LINE.
---@class gridsh.CallSite
---@field file string? nil if the chain has none of the user's code
---@field line integer?
---@field source string? the text of that line
---@field callers gridsh.CallSite[] innermost first
---@field is_in_destructor boolean?
---@field is_direct boolean? no library but the CUDA runtime lies between the line and the call
local Site = {}

function Site.__tostring(site)
    return site.file and ("%s:%d"):format(site.file, site.line) or "a line that is not known"
end

local FRAME, FRAME_BYTES = "<i8i8", 16

---The longest statement that is read, in lines.
local MOST_LINES = 8

local function starts_with(text, start)
    return text:sub(1, #start) == start
end

local function lines_of(run, file)
    run.lines[file] = run.lines[file] or source_file.lines_of(file)
    return run.lines[file]
end

---@param path string as a compiler gives it
---@return string path from the current folder, if it starts there
function sites.short_path(path)
    local here = (os.getenv("PWD") or "") .. "/"
    path = path:gsub("/%./", "/"):gsub("^%./", "")
    return starts_with(path, here) and path:sub(#here + 1) or path
end

---The file under the name that the user gave it, or nil if it belongs to a library.
local function users_file(run, path)
    for _, recipe in ipairs(run.built.recipes) do
        local name = recipe.source_name
        if path == name or path:sub(-#name - 1) == "/" .. name then
            return name
        end
    end
    local is_installed = starts_with(path, "/usr/") or starts_with(path, run.built.toolkit_root)
    return not is_installed and lines_of(run, path)[1] and sites.short_path(path) or nil
end

---Reading debug information can take longer than the call, and counts as gridsh's own time.
local function places_of(run, address)
    if not run.places[address] then
        local _ <close> = timeline.measure(run, "compiling")
        run.places[address] = run.child:places(address)
    end
    return run.places[address]
end

local function is_runtime(place)
    return place.file:find("cuda_runtime%.h$") or place.file:find("^cudart/")
end

---@param run gridsh.ProgramRun
---@param file string
---@param line integer
---@return gridsh.CallSite
function sites.at(run, file, line)
    local source = (lines_of(run, file)[line] or ""):match("^%s*(.-)%s*$")
    return setmetatable({ file = file, line = line, source = source }, Site)
end

---nvcc puts a function of the kernel's own name, on the kernel's line, between a launch and its caller.
local function chain_of(run, addresses, kernel_name)
    local chain, is_direct = {}, true
    for _, address in ipairs(addresses) do
        for _, place in ipairs(places_of(run, address)) do
            local file, name =
                users_file(run, place.file), (place.function_name or ""):match("^[^<]*")
            if file and name == kernel_name then
                kernel_name = nil
            elseif file and not name:find("__device_stub") then
                table.insert(chain, sites.at(run, file, place.line))
                chain[#chain].is_in_destructor = starts_with(name, "~")
            elseif not chain[1] and not is_runtime(place) then
                is_direct = false
            end
        end
    end
    local site = table.remove(chain, 1) or setmetatable({}, Site)
    site.callers, site.is_direct = chain, is_direct
    return site
end

---The same chain of calls always gives the same table.
---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
---@param kernel_name string? of a launch
---@return gridsh.CallSite
function sites.of(run, call, kernel_name)
    local addresses = {}
    for at = 1, #call.frames, FRAME_BYTES do
        table.insert(addresses, (string.unpack(FRAME, call.frames, at)))
    end
    local key = table.concat(addresses, " ")
    run.sites[key] = run.sites[key] or chain_of(run, addresses, kernel_name)
    return run.sites[key]
end

---The variable of the user's own that holds an address, while the program waits in `call`.
---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
---@param address integer
---@return gridsh.HostVariable?
function sites.variable(run, call, address)
    local own = {}
    for at = 1, #call.frames, FRAME_BYTES do
        local code = string.unpack(FRAME, call.frames, at)
        if run.is_users_code[code] == nil then
            run.is_users_code[code] = lists.any(places_of(run, code), function(place)
                return users_file(run, place.file) ~= nil
            end)
        end
        if run.is_users_code[code] then
            table.insert(own, call.frames:sub(at, at + FRAME_BYTES - 1))
        end
    end
    local _ <close> = timeline.measure(run, "compiling")
    return run.child:variable(table.concat(own), address)
end

---The tokens from the site's line on, and each place on that line where the call's name is.
local function find_calls(run, site, name)
    local lines = site.file and lines_of(run, site.file) or {}
    local text =
        table.concat(lines, "\n", site.line or 1, math.min((site.line or 0) + MOST_LINES, #lines))
    local list, places = tokens.of_source(text), {}
    for at, token in ipairs(list) do
        if token.text == name and token.line == 1 and list[at + 1] and list[at + 1].span then
            table.insert(places, at)
        end
    end
    return list, places
end

---A site is a whole line. Where that has several such calls, an argument in which they differ is "".
---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param name string of the function that is called there
---@return string[] arguments as they are written; none if the call is inside a macro
function sites.arguments(run, site, name)
    local list, places = find_calls(run, site, name)
    local arguments = {}
    for _, at in ipairs(places) do
        local inside = lists.slice(list, at + 2, tokens.last_of(list, at + 1) - 1)
        for i, item in ipairs(tokens.split(inside)) do
            local text = tokens.spelling(item, "")
            arguments[i] = (arguments[i] or text) == text and text or ""
        end
    end
    return arguments
end

---What a name was last set to, above the site in its file, as far as the text shows.
---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param name string
---@return string? text without blanks
---@return boolean? is_macro
function sites.definition(run, site, name)
    local lines = site.file and lines_of(run, site.file) or {}
    local word = patterns.word(name)
    for number = math.min(site.line or 0, #lines), 1, -1 do
        local macro = lines[number]:match("#%s*define%s+" .. word .. "%s(.*)")
        local text = macro or lines[number]:match(word .. "%s*=([^=][^;,]*)")
        if text then
            return text:gsub("/[/*].*", ""):gsub("%s", ""), macro ~= nil
        end
    end
end

---Whether the call is a statement by itself, so that its result is thrown away.
---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param name string
---@return boolean
function sites.ignores_result(run, site, name)
    local list, places = find_calls(run, site, name)
    return places[1] ~= nil
        and lists.all(places, function(at)
            local before, after = list[at - 1], list[tokens.last_of(list, at + 1) + 1]
            local starts_statement = not before
                or before.text:find("^[;{})]$")
                or before.text == "else"
            return starts_statement and after and after.text == ";" or false
        end)
end

---@param site gridsh.CallSite
---@return string "a.cu:7, called from a.cu:30"
function sites.with_callers(site)
    local chain = {}
    for _, place in ipairs(lists.map(lists.append({ site }, site.callers or {}), tostring)) do
        lists.append(chain, { place ~= chain[#chain] and place or nil }) -- recursion repeats a line
    end
    return table.concat(chain, ", called from ")
end

---Where the chain of `site` parts from that of `other`. For a call of the program's own timer, that
---is the line that calls the timer, and not the line inside it.
---@param site gridsh.CallSite
---@param other gridsh.CallSite
---@return gridsh.CallSite
function sites.apart_from(site, other)
    local own, others = lists.append({ site }, site.callers), lists.append({ other }, other.callers)
    while own[2] and tostring(own[#own]) == tostring(table.remove(others)) do
        table.remove(own)
    end
    return own[#own]
end

---@param site gridsh.CallSite
---@return string as sites.with_callers, with only the nearest caller
function sites.brief(site)
    return site.callers[1] and ("%s, called from %s"):format(site, site.callers[1])
        or tostring(site)
end

return sites
