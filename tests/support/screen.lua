-- A gridsh in a terminal: tmux, on a socket of its own, with a home folder of its own.
local t = require "harness"
local typing = require "typing"

local PATIENCE_SECONDS = 60

local Screen = {}
Screen.__index = Screen

local screen = {}
local opened = 0

function Screen:tmux(...)
    local words = { "tmux -f /dev/null -S", t.quote(self.socket) }
    for _, word in ipairs { ... } do
        table.insert(words, t.quote(word))
    end
    local output, status = t.shell(table.concat(words, " "))
    assert(status == 0, output)
    return output
end

-- All that has been shown, without the blanks that end lines. With `has_colour`, escapes are kept.
function Screen:text(has_colour)
    local text = self:tmux("capture-pane", has_colour and "-pJe" or "-pJ", "-S", "-")
    return (text:gsub(" +\n", "\n"):gsub("\n+$", ""))
end

function Screen:wait_until(is_ready, description)
    local deadline = os.time() + PATIENCE_SECONDS
    while true do
        local text = self:text()
        if is_ready(text) then
            return text
        elseif os.time() > deadline then
            error(("waited in vain for %s; the screen has:\n%s"):format(description, text), 3)
        end
        t.shell("sleep 0.02")
    end
end

function Screen:wait_for(part)
    return self:wait_until(function(text)
        return text:find(part, 1, true)
    end, ("%q"):format(part))
end

function Screen:wait_for_end(tail)
    return self:wait_until(function(text)
        return text:sub(-#tail) == tail
    end, ("%q at the end"):format(tail))
end

-- Keys are named as tmux names them: Enter, Tab, Up, C-c.
function Screen:press(...)
    self:tmux("send-keys", ...)
end

-- `flags` are those of tmux's paste-buffer: p for brackets, and r to send LF as it is and not as CR.
function Screen:send(text, flags)
    self:tmux("load-buffer", t.write_file(self.socket .. ".buffer", text))
    self:tmux("paste-buffer", "-d" .. flags)
end

function Screen:type(text)
    self:send(text, "")
end

-- A bracketed paste, and then Enter.
function Screen:paste(text)
    self:send(text, "p")
    self:press("Enter")
end

-- Runs an entry, and returns what it printed.
function Screen:enter(text)
    local before = self:wait_for_end("\n>")
    self:paste(text)
    local after = self:wait_until(function(now)
        return #now > #before and now:find("\n>$")
    end, "the next prompt")
    local _, line_breaks = text:gsub("\n", "")
    return after:match("^" .. ("[^\n]*\n"):rep(line_breaks + 1) .. "(.-)\n?>$", #before)
end

function Screen:__close()
    self:tmux("kill-server")
end

-- `options` may have `home`, to use that of another screen; `environment`, as words for env; and
-- `arguments`. The exit status is shown as "exit N". Close the result.
function screen.open(options)
    options = options or {}
    if select(2, t.shell("command -v tmux")) ~= 0 then
        t.skip("tmux is not installed")
    end
    opened = opened + 1
    local self = setmetatable({ socket = t.path("tmux" .. opened) }, Screen)
    self.home = options.home or t.path("home" .. opened)
    t.shell("mkdir -p " .. t.quote(self.home))
    local command =
        "trap : INT; env -u XDG_STATE_HOME -u NO_COLOR -u INPUTRC -u VISUAL HOME=%s %s %s %s; echo exit $?; read _"
    command = command:format(
        t.quote(self.home),
        options.environment or "",
        t.quote(typing.program),
        options.arguments or ""
    )
    self:tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", self.home, "sh", "-c", command)
    return self
end

-- As `open`, once the prompt is there.
function screen.prompt(options)
    local self = screen.open(options)
    local is_ready, problem = pcall(self.wait_for_end, self, "\n>")
    if not is_ready then
        self:__close()
        error(problem, 0)
    end
    return self
end

return screen
