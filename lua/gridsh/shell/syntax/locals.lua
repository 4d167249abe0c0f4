-- Each entry is a chunk of its own, so its top-level locals have to become globals to last.
local tokens = require "gridsh.shell.syntax.tokens"

local locals = {}

local BLOCKS =
    { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1, ["end"] = -1, ["until"] = -1 }

---namelist = name attribute? ("," name attribute?)*
local function make_global(list, keyword)
    local at = keyword + 1
    while list[at].kind == "name" do
        if list[at + 1].text == "<" then
            tokens.replace(list, at + 1, at + 3, "")
            at = at + 3
        end
        if list[at + 1].text ~= "," then
            if list[at + 1].text ~= "=" then
                list[at].after = " = nil;"
            end
            break
        end
        at = at + 2
    end
    list[keyword].instead = ";"
end

---@param list gridsh.LuaToken[] of a chunk that is known to be valid
function locals.rewrite(list)
    local depth = 0
    for at, token in ipairs(list) do
        local keyword = token.kind == "keyword" and token.text
        depth = depth + (BLOCKS[keyword] or 0)
        if keyword == "local" and depth == 0 then
            make_global(list, at)
        end
    end
end

return locals
