---@meta gridsh.terminal
-- What src/repl/terminal.c gives to Lua, for the language server.

---@class gridsh.terminal
---@field input_is_terminal boolean
---@field errors_reach_terminal boolean
local terminal = {}

---@param prompt string
---@param complete fun(before: string, word: string): string[]|true
---@return string? line
---@return boolean interrupted whether there is no line because of Ctrl-C, not the end of input
function terminal.read_line(prompt, complete) end

---Adds an entry to the history.
---@param entry string
function terminal.remember(entry) end

---@param body function
---@param ... any its arguments
---@return integer exit_status
---@return any ... its results if that is 0, and otherwise a gridsh.Failure
function terminal.try(body, ...) end

return terminal
