-- Each entry is a chunk of its own, so its top-level locals have to become globals to last.
local lua_tokens = require "gridsh.shell.syntax.lua_tokens"

local locals = {}

---namelist = name attribute? ("," name attribute?)*
local function make_global(list, keyword)
    local at = keyword + 1
    while list[at].kind == "name" do
        if list[at + 1].text == "<" then
            lua_tokens.replace(list, at + 1, at + 3, "")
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
        depth = depth + lua_tokens.block_nesting(token)
        if token.text == "local" and depth == 0 then
            make_global(list, at)
        end
    end
end

return locals
