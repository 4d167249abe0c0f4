---@meta gridsh.ticker
-- What src/repl/ticker.c provides.

---@class gridsh.Ticker
---@field has_screen boolean
local ticker = {}

---@param label string
---@return userdata? task to close when the work is done; nil inside other work
function ticker.start(label) end

---@param label string
function ticker.relabel(label) end

function ticker.stop() end

return ticker
