-- The array type, put together from its parts.
local errors = require "gridsh.errors"
local native = require "gridsh.native"

require "gridsh.array.access"
require "gridsh.array.files"
require "gridsh.array.operators"
require "gridsh.array.reduce"
require "gridsh.look"

local function refuse_brackets(call)
    errors.refuse("arrays are not indexed with [ ]; write %s", call)
end

setmetatable(native.array_methods, {
    __index = function(_, key)
        if type(key) ~= "string" then
            refuse_brackets("a:get(i) or a:get(row, column)")
        end
    end,
})

function native.array_metatable.__newindex(_, key)
    if type(key) ~= "string" then
        refuse_brackets("a:set(i, value) or a:set(row, column, value)")
    end
    errors.refuse("an array's `%s` cannot be set", key)
end

function native.array_metatable.__len()
    errors.refuse("an array has no #; use a.size, a.height or a.width")
end

function native.array_metatable.__pairs()
    errors.refuse("pairs cannot go through an array; a:totable() gives its elements")
end

function native.array_metatable.__concat()
    errors.refuse("arrays have no ..; write tostring(a)")
end
