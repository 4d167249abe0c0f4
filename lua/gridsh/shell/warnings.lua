-- The compiler's warnings, as the prompt and `gridsh prog.cu` show them.
local failure = require "gridsh.shell.failure"
local selection = require "gridsh.shell.cuda.selection"

local warnings = {}

---Leaves out what is said of earlier input, and of definitions that later kernels may yet use. nvcc
---reads a program once for the device and once for the host, and may say the same both times.
---@param log string?
---@param code gridsh.TypedCode?
function warnings.show(log, code)
    local kept, is_said = {}, {}
    for message in ((log or "") .. "\n\n"):gmatch("(%S.-)\n\n") do
        local unused = message:match('"([%w_]+)[^"\n]*" was declared but never referenced')
        local is_stale = message:find("^Remark:") or message:find("^" .. selection.EARLIER)
        if not (is_stale or is_said[message] or (code and code:declares(unused))) then
            is_said[message] = true
            table.insert(kept, message)
        end
    end
    failure.warn(kept[1] and table.concat(kept, "\n"))
end

---For files and strings. The warnings of typed source are shown by whatever compiles it.
---@param log string
---@param recipe gridsh.Recipe
function warnings.show_unless_typed(log, recipe)
    if not recipe.source_lines then
        warnings.show(log)
    end
end

return warnings
