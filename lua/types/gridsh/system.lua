---@meta gridsh.system
-- What src/repl/system.c provides.

local system = {}

---@param path string
---@return string? stamp changes when the file does; nil if there is no file
function system.stamp(path) end

---@param path string
---@return ("file"|"folder"|"other")? kind of what it leads to; nil if there is nothing
function system.file_kind(path) end

---@param path string
---@return string? full with no links; nil if there is no file
function system.real_path(path) end

---@param path string
---@return string[] names but for those that start with a dot
function system.list_folder(path) end

---@param file file*? an open one
function system.keep_from_children(file) end

---@param path string
---@return boolean is_there
function system.make_private_folder(path) end

---@param program string
---@param ... string
---@return boolean succeeded
function system.run(program, ...) end

---@param ... string options for the command line, besides --device
function system.restart(...) end

return system
