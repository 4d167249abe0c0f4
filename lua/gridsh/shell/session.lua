-- What the commands and the loops that read entries tell each other.
local session = {}

session.has_quit = false
session.is_interactive = false

---Whether a `check` command has found anything, which decides the exit status of a file or pipe.
session.has_findings = false

---How many .gsh files are being read.
session.open_files = 0

---The entries so far, oldest first. At the prompt, those of earlier runs come before them.
---@type string[]
session.history = {}

-- A pipe may go on for ever.
local MOST_REMEMBERED = 2000

---Notes an entry from a pipe. The prompt keeps its own history, and a file's entries are not typed.
---@param text string
function session.remember(text)
    if session.open_files == 0 then
        table.insert(session.history, text)
        if #session.history > MOST_REMEMBERED then
            table.remove(session.history, 1)
        end
    end
end

---@return table a value to close when the file has been read
function session.enter_file()
    session.open_files = session.open_files + 1
    return setmetatable({}, {
        __close = function()
            session.open_files = session.open_files - 1
        end,
    })
end

return session
