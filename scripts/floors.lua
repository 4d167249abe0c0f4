-- lua5.4 scripts/floors.lua [FOLDER]: holds the modules of lua/gridsh, or of FOLDER, to the rules
-- in docs/architecture.md, "Floors". Prints each breach, and fails if there is one.

-- `gpu` is lua/gpu.lua, which gathers the floors below it for scripts.
local FLOORS = [[
    util cxx compile array launch builtins view verify explain check measure program api gpu shell]]

local root = arg[1] or "lua/gridsh"
local height_of, floor_count = {}, 0
for floor in FLOORS:gmatch("%S+") do
    floor_count = floor_count + 1
    height_of[floor] = floor_count
end

local has_breach = false

local function complain(place, template, ...)
    has_breach = true
    print(place .. ": " .. template:format(...))
end

local place_of_name = {}

local function claim_name(kind, name, place)
    local key = kind .. " " .. name
    if place_of_name[key] then
        complain(place, "there is another %s at %s", key, place_of_name[key])
    end
    place_of_name[key] = place
end

---Any string that names a module counts as a require, since some are loaded on first use.
---@param line string
---@return string[] modules without the leading "gridsh."
local function modules_named_in(line)
    local modules = { line:match("require[ (]*[\"'](gpu)[\"']") }
    for module in line:gmatch("[\"']gridsh[./]([%w_./]+)[\"']") do
        table.insert(modules, (module:gsub("/", ".")))
    end
    return modules
end

---@return string[] required
local function read_module(path, floor)
    local required, number = {}, 0
    for line in io.lines(path) do
        number = number + 1
        local place = path .. ":" .. number
        for _, module in ipairs(modules_named_in(line)) do
            local wanted = module:match("[^.]*")
            -- The modules that are written in C, such as gridsh.native, are on no floor.
            if (height_of[wanted] or 0) > height_of[floor] then
                complain(place, "%s requires %s, which is a floor above it", floor, wanted)
            end
            table.insert(required, module)
        end
        -- A file that only adds methods to a class writes `@class (partial)`, which does not match.
        local class = line:match("^%-%-%-@class (gridsh[%w_.]+)")
        if class then
            claim_name("class", class, place)
        end
    end
    return required
end

local modules, required_by = {}, {}
for path in assert(io.popen(("find '%s' -name '*.lua' | sort"):format(root))):lines() do
    local module = path:sub(#root + 2, -#".lua" - 1):gsub("/init$", ""):gsub("/", ".")
    local floor = path:sub(#root + 2):match("^([^/]+)/")
    if height_of[floor] then
        claim_name("module", module:match("[^.]*$"), path)
        required_by[module] = read_module(path, floor)
        table.insert(modules, module)
    else
        complain(path, "this file is on no floor; scripts/floors.lua lists the floors")
    end
end

local is_visited = {}

---@param module string
---@param chain string[] the modules whose requires led here
local function look_for_circles(module, chain)
    for i, earlier in ipairs(chain) do
        if earlier == module then
            local circle = table.concat(chain, " -> ", i) .. " -> " .. module
            complain(root, "these modules require each other: %s", circle)
        end
    end
    if not is_visited[module] then
        is_visited[module] = true
        table.insert(chain, module)
        for _, required in ipairs(required_by[module] or {}) do
            look_for_circles(required, chain)
        end
        table.remove(chain)
    end
end

for _, module in ipairs(modules) do
    look_for_circles(module, {})
end
if not modules[1] then
    complain(root, "there are no modules here")
end
os.exit(not has_breach)
