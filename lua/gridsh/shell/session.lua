-- What the commands and the loops that read entries tell each other.
local session = {}

session.has_quit = false
session.is_interactive = false

---Whether Python drives the shell, and whether it is to start another when this one has quit.
session.has_client, session.restarts = false, false

---Whether a `check` command has found anything, which decides the exit status of a file or pipe.
session.has_findings = false

---The commands, for the hints that suggest them. shell/commands.lua fills this in.
---@type gridsh.Command[]
session.commands = {}

---For each kernel that cannot be compiled yet, the function whose body it lacks. The key is the
---global that the kernel will have.
---@type table<string, string>
session.awaited = {}

---Runs a .gsh file. The `load` command lies below the loop that reads entries, so shell/main.lua
---hands the loop down through here.
---@type fun(path: string)
session.replay_file = nil

---By kernel, the last launch that a whole program made of it.
---@type table<gridsh.Kernel, gridsh.ProgramLaunch>
session.program_launches = setmetatable({}, { __mode = "k" })

---How many .gsh files are being read.
session.open_files = 0

---The entries so far, oldest first. At the prompt, the list starts with those of earlier runs.
---@type string[]
session.history = {}

-- A pipe may go on for ever. Dropping old entries moves all the rest, so they go in batches.
local REMEMBERED, BATCH = 2000, 100

---Adds an entry from a pipe to the history. A file's entries are left out, since nobody typed them.
---@param text string
function session.remember(text)
    if session.open_files == 0 then
        table.insert(session.history, text)
        if #session.history >= REMEMBERED + BATCH then
            session.history = table.move(session.history, BATCH + 1, #session.history, 1, {})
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
