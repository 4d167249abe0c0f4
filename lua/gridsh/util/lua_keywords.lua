-- The words that Lua reserves, as a set.
local set_of = require "gridsh.util.set_of"

return set_of [[
    and break do else elseif end false for function goto if in local nil not or repeat return then
    true until while]]
