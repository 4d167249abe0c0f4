-- Another gridsh that runs beside the test, in a folder of its own, so that it can be sent signals.
local t = require "harness"
local typing = require "typing"

local PATIENCE_SECONDS = 120

local Job = {}
Job.__index = Job

local job = {}
local started = 0

-- Runs a command in the job's folder.
function Job:shell(command)
    return t.shell(("cd %s && %s"):format(t.quote(self.folder), command))
end

-- Waits until a command succeeds, and returns what the command printed.
function Job:wait_until(command)
    local deadline = os.time() + PATIENCE_SECONDS
    repeat
        local output, status = self:shell(command)
        if status == 0 then
            return output
        end
        t.shell("sleep 0.05")
    until os.time() > deadline
    error("waited in vain for: " .. command, 2)
end

-- The id of a child process, once there is one of that name.
function Job:child(name)
    return self:wait_until(("pgrep -P %d -x %s"):format(self.id, name)):match("%d+")
end

function Job:signal(name)
    t.shell(("kill -%s %d"):format(name, self.id))
end

function Job:type(entries)
    assert(self.input:write(entries, "\n"))
    assert(self.input:flush())
end

-- Ends the input, and waits. Returns the output, and "exit N" or "signal N".
function Job:finish()
    local _, how, code = self.input:close()
    return t.read_file(self.folder .. "/output"), how .. " " .. code
end

function Job:__close()
    if io.type(self.input) == "file" then
        self:signal("KILL")
        self.input:close()
    end
end

-- Whether a process exists, other than as a zombie.
function job.is_running(id)
    return t.shell("ps -o stat= -p " .. id):find("^%s*[^%sZ]") ~= nil
end

-- Starts a prompt that reads from `type`, and writes both its outputs to the file `output`. Its
-- temporary files go to the folder `tmp`. `options` may have `before`, commands for the shell that
-- becomes gridsh; `environment`, as words for env; `arguments`, in place of -i; and
-- `redirection`. Close the result.
function job.start(options)
    options = options or {}
    if select(2, t.shell("command -v pgrep")) ~= 0 then
        t.skip("it needs ps and pgrep, which `make dev-deps` installs")
    end
    started = started + 1
    local self = setmetatable({ folder = t.path("job" .. started) }, Job)
    t.shell("mkdir -p " .. t.quote(self.folder .. "/tmp"))
    local command = "cd %s; ulimit -c 0; echo $$ >id; %s\nexec env --default-signal=HUP,INT,QUIT "
        .. "TMPDIR=$PWD/tmp XDG_STATE_HOME=$PWD/state %s %s %s >output 2>&1 %s"
    command = command:format(
        t.quote(self.folder),
        options.before or "",
        options.environment or "",
        t.quote(typing.program),
        options.arguments or "-i",
        options.redirection or ""
    )
    self.input = assert(io.popen(command, "w"))
    self.id = tonumber(self:wait_until("grep . id"))
    return self
end

return job
