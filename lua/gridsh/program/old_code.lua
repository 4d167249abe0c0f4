-- Mends the build of a program that was written for an older CUDA, or for a book's own headers.
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local tables = require "gridsh.util.tables"
local tokens = require "gridsh.cxx.tokens"

local old_code = {}

local FOLDER, REMOVED, VOTES = "stand_in/", "removed.h", "votes.h"

---An old call of cudaMemPrefetchAsync fails with only this type named.
local NEW_PARAMETER = "cudaMemLocation"

---For each header that has a stand-in, the files that go in front of the source.
local STAND_INS = {
    ["book.h"] = { "errors.h", "book.h" },
    ["cpu_bitmap.h"] = { "errors.h", "cpu_bitmap.h" },
    ["cpu_anim.h"] = { "errors.h", "cpu_bitmap.h", "cpu_anim.h" },
    ["helper_cuda.h"] = { "errors.h", "helper_cuda.h" },
    ["helper_string.h"] = { "errors.h", "helper_cuda.h" },
    ["helper_functions.h"] = { "errors.h", "helper_cuda.h", "helper_functions.h" },
    ["helper_timer.h"] = { "helper_functions.h" },
    ["cublas_v2.h"] = { "cublas_v2.h" },
    ["curand.h"] = { "curand.h" },
    ["cutil.h"] = { "errors.h", "helper_functions.h", "cutil.h" },
    ["cutil_inline.h"] = { "errors.h", "helper_functions.h", "cutil.h" },
}

local function option_for(name)
    return "--pre-include=" .. FOLDER .. name
end

local function including(recipe, names, source)
    local options = lists.append({}, recipe.options)
    for _, option in ipairs(lists.map(names, option_for)) do
        lists.append(options, { not lists.contains(options, option) and option or nil })
    end
    return tables.merged(recipe, { options = options, source = source })
end

---@return string? source with each #include of the header blanked; nil if it has none
local function without_include(source, header)
    local changed = source
    for _, directive in ipairs(tokens.directives(source)) do
        if (directive.header or ""):sub(2, -2) == header then
            local blank = source:sub(directive.from, directive.to):gsub("[^\n]", " ")
            changed = changed:sub(1, directive.from - 1) .. blank .. changed:sub(directive.to + 1)
        end
    end
    return changed ~= source and changed or nil
end

local function supply_header(recipe, header)
    local names = STAND_INS[header:match("[^/\\]*$")]
    if not names then
        return nil
    end
    local source = without_include(recipe.source, header)
        or without_include(require("gridsh.compile.fallback").with_headers(recipe), header)
    return source and including(recipe, names, source),
        ("%s was not found, so gridsh's own small stand-in takes its place."):format(header)
end

---The header lists what it supplies in comments that start with `supplies:`.
local function supply_removed(recipe, failure, toolkit_version)
    local used, is_missed = {}, false
    for names in
        assert(native.embedded("kernels/include/" .. FOLDER .. REMOVED)):gmatch("supplies: (.-)%*/")
    do
        for name in names:gmatch("[%w_]+") do
            local word = patterns.word(name)
            local is_named = failure.message:find("error[^\n]*" .. word)
            is_missed = is_missed or is_named ~= nil
            if name ~= NEW_PARAMETER and (is_named or recipe.source:find(word)) then
                table.insert(used, name)
            end
        end
    end
    local note =
        "CUDA %d no longer has %s in the form that the program uses, so gridsh supplies that."
    return is_missed and not lists.contains(recipe.options, option_for(REMOVED)) and including(
        recipe,
        { REMOVED }
    ) or nil,
        note:format(toolkit_version, used[1] and format.list(used, "or") or "a call")
end

---With a library's own header, the link would refuse these. Its stand-in does not declare them.
local function refuse_undeclared(recipe, failure)
    for header, library in pairs { ["cublas_v2.h"] = "cuBLAS", ["curand.h"] = "cuRAND" } do
        local names = {}
        local text = lists.contains(recipe.options, option_for(header)) and failure.message or ""
        for line in text:gmatch("[^\n]+") do
            local name = (
                line:match('identifier "([%w_]+)" is undefined')
                or line:match("([%w_]+)%S* was not declared")
                or ""
            )
            if
                name:lower():find(library:lower(), 1, true) == 1 and not lists.contains(names, name)
            then
                table.insert(names, name)
            end
        end
        if names[1] then
            local problem = "%s cannot run here, since gridsh's %s lacks %s"
            errors.raise("unsupported", problem, recipe.source_name, library, format.list(names))
        end
    end
end

local function supply_votes(recipe)
    if not lists.contains(recipe.options, option_for(VOTES)) then
        local note = "Today's GPUs have only the _sync forms of __any, __all and __ballot, so gridsh "
            .. "supplies the old ones."
        return including(recipe, { VOTES }), note
    end
end

---@param recipe gridsh.Recipe
---@param failure gridsh.Error of its compilation
---@param toolkit_version integer
---@return gridsh.Recipe? mended nil if gridsh has nothing to supply
---@return string? note
function old_code.mend(recipe, failure, toolkit_version)
    local first = log.errors(failure.message)[1]
    local header = first and log.missing_header(first)
    if header then
        return supply_header(recipe, header)
    end
    refuse_undeclared(recipe, failure)
    local mended, note = supply_removed(recipe, failure, toolkit_version)
    if not mended and failure.message:find("'vote' without '.sync'", 1, true) then -- from ptxas
        return supply_votes(recipe)
    end
    return mended, note
end

---@param recipe gridsh.Recipe
---@param ptx string that it has compiled to
---@return gridsh.Recipe? mended nil if a GPU would load the code as it is
---@return string? note
function old_code.mend_votes(recipe, ptx)
    if ptx:find("%svote%.[ab]%l+%.[pb]") then -- the type follows the mode, and not .sync
        return supply_votes(recipe)
    end
end

return old_code
