-- A status line on the terminal, for work that takes over a second.
local ticker = require "gridsh.ticker"

local progress = {}

progress.is_shown = ticker.has_screen

---Keep the result in a <close> variable, and print nothing until that variable closes.
---If a status line is showing already, its label stays.
---@param activity string such as "compiling"
---@param subject string? such as a kernel's name
---@return userdata?
function progress.start(activity, subject)
    if progress.is_shown then
        return ticker.start(subject and activity .. " " .. subject or activity)
    end
end

---Says how far the work has got.
---@type fun(label: string) with a label such as "tuning scale: 3 of 12"
progress.update = ticker.relabel

---Clears the status line early, for work that is about to print.
progress.stop = ticker.stop

---Replaces each of the named functions of a table with one that shows the status line.
---@param functions table
---@param names string separated by spaces
---@param prefix string for the label, such as "gpu."
function progress.wrap(functions, names, prefix)
    for name in names:gmatch("%S+") do
        local work, label = functions[name], prefix .. name
        functions[name] = function(...)
            local _ <close> = progress.start(label)
            return work(...)
        end
    end
end

return progress
