---@meta gridsh.client
-- What src/repl/client.c provides.

local client = {}

---From now on, the shell ends when the far end of `requests` is closed.
---@param requests integer a file descriptor
---@param replies integer another
---@return string folder a private one, which goes when the shell ends
function client.connect(requests, replies) end

---@return string? line nil if the client has gone
function client.receive() end

---@param line string with its line feed
function client.send(line) end

---@param path string the new working directory
function client.change_folder(path) end

return client
