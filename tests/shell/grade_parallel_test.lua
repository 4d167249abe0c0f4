-- The manual's commands for GNU parallel, as they stand there. The other host is an sshd on the
-- loopback address, with keys, settings and a home folder that only this test uses.
local t = require "harness"
local typing = require "typing"

local SSHD, PORT_TRIES = "/usr/sbin/sshd", 5

local function succeed(command)
    local output, status = t.shell(command)
    t.equal(status, 0, output)
    return output
end

local function require_programs(...)
    for _, name in ipairs { ... } do
        if select(2, t.shell("command -v " .. name)) ~= 0 then
            t.skip(("it needs %s, which `make dev-deps` installs"):format(name))
        end
    end
    if not t.shell("parallel --version"):find("GNU parallel") then
        t.skip("it needs GNU parallel, which `make dev-deps` installs")
    end
end

local function command_in_manual(has_hosts)
    for block in t.read_file("docs/grading.md"):gmatch("```sh\n(.-)```") do
        if block:find("\nparallel ") and (block:find("sshlogin") ~= nil) == has_hosts then
            return block
        end
    end
    error("the manual has no such command")
end

local root = t.path("course")
local search_path = root .. "/bin:" .. os.getenv("PATH")

-- A row's message tells whether it was graded over ssh.
local function make_course()
    succeed(("rm -rf %s; mkdir -p %s/bin %s/home %s/class/'d e'"):format(root, root, root, root))
    succeed(("ln -s %s %s/bin/gridsh"):format(t.quote(typing.program), root))
    t.write_file(
        root .. "/tests.lua",
        [[local given = gpu.array { io.open(arg[2]):read("n") }
        assert(given:get(0) ~= 0, os.getenv("SSH_CONNECTION") and "remote" or "local")
        gpu.diff(given, gpu.array { 1 })]]
    )
    for name, text in pairs { ["a $(touch ran).cu"] = 1, ["b, 'c'.cu"] = 0, ["d e/main.cu"] = 1 } do
        t.write_file(root .. "/class/" .. name, text)
    end
end

local function check_command(has_hosts, where)
    local settings = "HOME=%s/home PATH=%s GRIDSH_DEVICE=cpu PARALLEL_SSH='ssh -F %s/ssh_config'"
    succeed(
        ("cd %s && env -u SSH_CONNECTION -u PARALLEL_HOME %s sh -ec %s"):format(
            root,
            settings:format(root, t.quote(search_path), root),
            t.quote(command_in_manual(has_hosts))
        )
    )
    local text = t.read_file(root .. "/verdicts.csv")
        :gsub(",[%d.]+\n", "\n")
        :gsub(",[^,]*tests.lua:2,", ",,")
    t.equal(
        text:gsub("[^,]*tests.lua:2: ", ""),
        "submission,verdict,kind,place,message,unjudged,seconds\n"
            .. "class/a $(touch ran).cu,pass,,,,\n"
            .. ("\"class/b, 'c'.cu\",fail,lua,,%s,\n"):format(where)
            .. "class/d e,pass,,,,\n"
    )
    t.equal(succeed(("find %s -name ran"):format(root)), "")
end

t.test("GNU parallel spreads a class over cores", function()
    require_programs("parallel")
    make_course()
    check_command(false, "local")
end)

local SERVER_SETTINGS = [[
ListenAddress 127.0.0.1:$port
HostKey $root/host_key
PidFile $root/sshd.pid
AuthorizedKeysFile $root/user_key.pub
AuthenticationMethods publickey
StrictModes no
UsePAM no
PermitUserRC no
SetEnv HOME=$root/remote
ForceCommand sh $root/login
]]

local CLIENT_SETTINGS = [[
Host lab1
HostName 127.0.0.1
Port $port
IdentityFile $root/user_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile $root/known_hosts
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
UpdateHostKeys no
BatchMode yes
]]

local LOGIN = 'cd "$HOME" && PATH=%s GRIDSH_DEVICE=cpu exec sh -c "$SSH_ORIGINAL_COMMAND"'

-- sshd writes its id only once it has the port, so no client goes to a port that is another's.
local function try_port(port)
    local values = { root = root, port = port }
    t.write_file(root .. "/sshd_config", (SERVER_SETTINGS:gsub("%$(%l+)", values)))
    t.write_file(root .. "/ssh_config", (CLIENT_SETTINGS:gsub("%$(%l+)", values)))
    local key = t.read_file(root .. "/host_key.pub")
    t.write_file(root .. "/known_hosts", ("[127.0.0.1]:%d %s"):format(port, key))
    local start =
        [[cd %s; timeout 600 %s -D -f "$PWD/sshd_config" -E "$PWD/sshd.log" >/dev/null 2>&1 &
        while kill -0 $! 2>/dev/null && ! test -s sshd.pid; do sleep 0.05; done; cat sshd.pid]]
    return tonumber((t.shell(start:format(root, SSHD))))
end

local function start_sshd()
    succeed(("mkdir %s/remote"):format(root))
    t.write_file(root .. "/login", LOGIN:format(t.quote(search_path)))
    for _, name in ipairs { "host_key", "user_key" } do
        succeed(("ssh-keygen -q -t ed25519 -N '' -f %s/%s"):format(root, name))
    end
    -- For root, sshd needs the empty folder that its service would have made.
    succeed('test "$(id -u)" != 0 || mkdir -p /run/sshd')
    for _ = 1, PORT_TRIES do
        local id = try_port(math.random(20000, 30000))
        if id then
            return setmetatable({}, {
                __close = function()
                    t.shell("kill " .. id)
                end,
            })
        end
    end
    t.skip("sshd cannot listen here: " .. t.read_file(root .. "/sshd.log"):match("[^\r\n]*"))
end

t.test("GNU parallel spreads a class over hosts", function()
    require_programs("parallel", "rsync", "ssh", "ssh-keygen", SSHD)
    make_course()
    local _ <close> = start_sshd()
    t.write_file(root .. "/hosts.txt", "2/lab1\n")
    check_command(true, "remote")
    t.equal(succeed(("find %s/remote -name '*.cu' -o -name '*.lua'"):format(root)), "")
end)
