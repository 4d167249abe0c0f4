-- Loading plain Lua that a person wrote.
local source_file = require "gridsh.cxx.source_file"

local load_script = {}

---As `load`, for text that may have come from a web page.
---@param code string
---@param chunk_name string
---@param mode "t"|"bt"
---@param environment table
---@return function? chunk, string? problem
function load_script.text(code, chunk_name, mode, environment)
    local chunk, problem = load(code, chunk_name, mode, environment)
    if chunk or code:find("^\27") then
        return chunk, problem
    end
    local lua_text = require "gridsh.shell.lua_text" -- a sound script starts without it
    code = lua_text.clean(code)
    chunk, problem = load(code, chunk_name, mode, environment)
    return chunk, problem and lua_text.explain(problem, code, 1)
end

---As `loadfile`, in any encoding that a source may have. Raises if the file cannot be read.
---@param path string? by default the standard input
---@param mode "t"|"bt"
---@param environment table
---@return function? chunk, string? problem
function load_script.file(path, mode, environment)
    local code = path and source_file.read(path)
        or source_file.decode(assert(source_file.read_input("a")), "stdin")
    -- A #! line leaves its line end, to keep the numbering, except before a precompiled chunk.
    code = code:gsub("^#[^\r\n]*\n\27", "\27"):gsub("^#[^\r\n]*", "")
    return load_script.text(code, path and "@" .. path or "=stdin", mode, environment)
end

return load_script
