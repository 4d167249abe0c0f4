-- However the shell ends, it leaves nothing behind, and does not hide output that was lost.
local job = require "job"
local screen = require "screen"
local t = require "harness"
local typing = require "typing"

local SIGNALS = { HUP = 1, QUIT = 3, TERM = 15 }

t.test("a signal at the prompt gives the terminal its modes back", function()
    for name, number in pairs(SIGNALS) do
        local s <close> = screen.prompt()
        local terminal = s:tmux("display-message", "-p", "#{pane_tty}"):match("%S+")
        local id = s:enter("io.open('/proc/self/stat'):read('n')")
        t.contains(t.shell("stty -a -F " .. terminal), " -icanon ", " -echo ")
        s:type("half an entry")
        s:wait_for_end("half an entry")
        t.shell(("kill -%s %d"):format(name, id))
        s:wait_for("exit " .. 128 + number)
        t.contains(t.shell("stty -a -F " .. terminal), " icanon ", " echo ")
        s:tmux("set-buffer", "pasted", ";", "paste-buffer", "-p")
        t.lacks(s:wait_for("pasted"), "[200~")
    end
end)

t.test("a signal during a save leaves the old file, and no other", function()
    for name, number in pairs(SIGNALS) do
        local shell <close> = job.start { before = "mkdir saves; echo old >saves/a.png" }
        shell:type("gpu.rand{30, 30}:save('saves/a.png', {zoom = 1000})")
        shell:wait_until("ls saves/.gridsh-*.tmp")
        shell:signal(name)
        t.equal(select(2, shell:finish()), "signal " .. number)
        t.equal(shell:shell("ls -A saves; cat saves/a.png"), "a.png\nold\n")
    end
end)

t.test("a signal during a save removes the folders that were made for it", function()
    local shell <close> = job.start()
    shell:type("gpu.rand{30, 30}:save('tmp/new/newer/a.png', {zoom = 1000})")
    shell:wait_until("ls tmp/new/newer/.gridsh-*.tmp")
    shell:signal("TERM")
    shell:finish()
    t.equal(shell:shell("ls -A tmp"), "")
end)

-- A stand-in for a slow tool. It writes a scratch file, and starts a child that ignores SIGTERM.
local SLOW_TOOL = [[
#!/bin/sh
echo scratch >"$TMPDIR/scratch"
sh -c 'trap "" TERM; echo $$ >%s/grandchild; exec sleep 600' &
wait]]

local function with_slow_tool(variable)
    local shell = job.start { environment = variable .. "=$PWD/tool" }
    t.write_file(shell.folder .. "/tool", SLOW_TOOL:format(shell.folder))
    shell:shell("chmod +x tool")
    return shell
end

t.test("a signal ends the C compiler, and removes its folder", function()
    local shell <close> = with_slow_tool("CC")
    shell:type("gpu.cfunc 'void f(int *a) {}'")
    local grandchild = shell:wait_until("grep . grandchild"):match("%d+")
    shell:signal("TERM")
    t.equal(select(2, shell:finish()), "signal 15")
    t.equal(job.is_running(grandchild), false)
    t.equal(shell:shell("ls -A tmp"), "")
end)

t.test("Ctrl-C ends the C compiler, and the shell goes on", function()
    local shell <close> = with_slow_tool("CC")
    shell:type("gpu.cfunc 'void f(int *a) {}'")
    local grandchild = shell:wait_until("grep . grandchild"):match("%d+")
    shell:signal("INT")
    shell:wait_until(("! ps -o stat= -p %d | grep -v Z"):format(grandchild))
    shell:type("print(6 * 7)")
    t.contains(shell:finish(), "interrupted", "42")
    t.equal(shell:shell("ls -A tmp"), "")
end)

t.test("a signal ends the editor, and removes the file that it was given", function()
    local shell <close> = with_slow_tool("VISUAL")
    shell:type("__global__ void k() {}\nedit k")
    local grandchild = shell:wait_until("grep . grandchild"):match("%d+")
    shell:signal("HUP")
    t.equal(select(2, shell:finish()), "signal 1")
    t.equal(job.is_running(grandchild), false)
    t.equal(shell:shell("ls -A tmp"), "scratch\n")
end)

t.test("a signal spares a child that gridsh did not start", function()
    local shell <close> = job.start { before = "sleep 600 </dev/null >/dev/null 2>&1 &" }
    shell:type("print(6 * 7)")
    shell:wait_until("grep -q 42 output")
    local sleeper = shell:child("sleep")
    shell:signal("TERM")
    shell:finish()
    local is_spared = job.is_running(sleeper)
    t.shell("kill " .. sleeper)
    t.equal(is_spared, true)
end)

t.test("a signal that is ignored, as under nohup, stays ignored", function()
    local shell <close> = job.start { environment = "nohup" }
    shell:type("print(6 * 7)")
    shell:wait_until("grep -q 42 output")
    shell:signal("HUP")
    t.equal(select(2, shell:finish()), "exit 0")
end)

t.test("every way of leaving reports output that could not be written", function()
    local endings = {
        [""] = 1,
        ["os.exit(0)"] = 1,
        ["os.exit(true, true)"] = 1,
        ["os.exit(256)"] = 1,
        ["os.exit(3)"] = 3,
        quit = 1,
        restart = 1,
    }
    for ending, expected in pairs(endings) do
        for _, writing in ipairs { "print(1)", "_ = io.write(1)" } do
            local entries = t.write_file(t.path("entries"), writing .. "\n" .. ending .. "\n")
            local output, status =
                t.shell(("cat %s | %s >/dev/full"):format(entries, t.quote(typing.program)))
            t.contains(output, "cannot write the output")
            t.equal(status, expected, ending)
        end
    end
    t.equal({ t.gridsh("-e", "io.write(1) os.exit(0)") }, { "1", 0 })
end)

t.test("when the reader of the output leaves, a script's own pipes may finish", function()
    local shell <close> = job.start()
    local script = [[
        local sorter = io.popen("sort >sorted", "w")
        sorter:write("b\na\n"):flush()
        while true do print(1) end]]
    shell:shell(("%s -e %s | head -1"):format(t.quote(typing.program), t.quote(script)))
    shell:wait_until("grep -q b sorted")
    t.equal(shell:shell("cat sorted"), "a\nb\n")
end)
