-- A status line on the terminal, for work that takes over a second.
local ticker = require "gridsh.ticker"

local progress = {}

progress.is_shown = ticker.has_screen

---Hold the result in a <close> variable, and print nothing until it closes.
---Work inside other work leaves the outer label in place.
---@param activity string such as "compiling"
---@param subject string? such as a kernel's name
---@return userdata?
function progress.start(activity, subject)
    if progress.is_shown then
        return ticker.start(subject and activity .. " " .. subject or activity)
    end
end

---Says how far the work has got.
---@param label string such as "tuning scale: 3 of 12"
function progress.update(label)
    ticker.relabel(label)
end

---Clears the status line early, for work that is about to print.
function progress.stop()
    ticker.stop()
end

---Makes each of the named functions of a table show progress.
---@param functions table
---@param names string separated by spaces
---@param prefix string for the label, such as "gpu."
function progress.cover(functions, names, prefix)
    for name in names:gmatch("%S+") do
        local work, label = functions[name], prefix .. name
        functions[name] = function(...)
            local _ <close> = progress.start(label)
            return work(...)
        end
    end
end

return progress
