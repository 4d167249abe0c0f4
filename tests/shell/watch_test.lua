-- gridsh --watch, as an editor and a terminal meet it.
local job = require "job"
local screen = require "screen"
local t = require "harness"
local typing = require "typing"

local folders = 0

local function folder_with(files)
    folders = folders + 1
    local folder = t.path("watched " .. folders)
    t.shell("mkdir -p " .. t.quote(folder .. "/include"))
    for name, text in pairs(files) do
        t.write_file(folder .. "/" .. name, text)
    end
    return folder
end

local function watch(files, arguments, environment)
    local before = ("cp -R %s/. ."):format(t.quote(folder_with(files)))
    local self = job.start {
        before = before,
        arguments = "--watch " .. arguments,
        environment = environment,
    }
    self.runs = 0
    return self
end

-- Waits for one more run to end, and gives what it printed. A run too many spoils the next call.
local function next_run(self)
    self.runs = self.runs + 1
    self:wait_until(("test $(grep -c 'Waiting for a change' output) -ge %d"):format(self.runs))
    local runs = {}
    for text in t.read_file(self.folder .. "/output"):gmatch("(.-)Waiting for a change") do
        table.insert(runs, text)
    end
    t.equal(#runs, self.runs, "the number of runs")
    return runs[#runs]
end

-- By a rename, as most editors save.
local function save(self, name, text)
    assert(os.rename(t.write_file(self.folder .. "/new", text), self.folder .. "/" .. name))
end

local function run_after_saving(self, name, text)
    save(self, name, text)
    local output = next_run(self)
    t.contains(output, name .. " has changed")
    return output
end

local function assert_rests(self)
    t.shell("sleep 0.6")
    assert(t.read_file(self.folder .. "/output"):find("ends the watch\n$"), "another run began")
end

t.test("each kind of file that a script reads starts a run", function()
    local w <close> = watch({
        ["main.lua"] = [[
            local a = gpu.zeros(1)
            gpu.kernel_file("k.cu", {include = "include"}):launch({grid = 1, block = 1}, a)
            print(arg[1], a:get(0), (require "part"), dofile "done.lua", gpu.load("a.txt"):sum(),
                io.open("note é.txt"):read("a"), io.lines("lines")(), io.read("a"))]],
        ["k.cu"] = '#include "n.h"\n__global__ void k(float *a) { *a = N; }',
        ["include/n.h"] = "#define N 1",
        ["part.lua"] = "return 2",
        ["done.lua"] = "return 3",
        ["a.txt"] = "4",
        ["note é.txt"] = "5",
        lines = "6",
        input = "7",
    }, "main.lua --watch <input", "GRIDSH_CACHE_MIB=0")
    t.contains(next_run(w), "--watch\t1.0\t2\t3\t4.0\t5\t6\t7\n")
    t.contains(run_after_saving(w, "include/n.h", "#define N 10"), "\t10.0\t2\t")
    t.contains(run_after_saving(w, "part.lua", "return 20"), "\t20\t")
    t.contains(run_after_saving(w, "done.lua", "return 30"), "\t30\t")
    t.contains(run_after_saving(w, "a.txt", "40"), "\t40.0\t")
    t.contains(run_after_saving(w, "note é.txt", "50"), "\t50\t")
    t.contains(run_after_saving(w, "lines", "60"), "\t60\t7\n")
    t.contains(run_after_saving(w, "input", "70"), "\t70\n")
    t.contains(run_after_saving(w, "k.cu", '#include "later.h"'), "later.h", "exit status 1")
    run_after_saving(w, "later.h", "")
end)

t.test("what a run writes starts no other, but a later save of it does", function()
    local w <close> = watch({
        ["main.lua"] = [[
            local count = io.open("count"):read("n")
            io.open("./count", "w"):write(count + 1):close()
            gpu.load("a.txt"):save("a.txt")
            io.open("log"):close()
            os.execute("echo more >>log")
            io.open("piped"):close()
            io.popen("cat >>piped", "w"):write("more"):close()
            io.open("absent")
            io.open("temporary", "w"):close()
            os.rename("temporary", "absent")
            print("count " .. count)]],
        count = "1",
        ["a.txt"] = "1",
        log = "",
        piped = "",
    }, "--json reports.json main.lua")
    t.contains(next_run(w), "count 1\n")
    assert_rests(w)
    t.contains(run_after_saving(w, "count", "7"), "count 7\n")
    assert_rests(w)
end)

t.test("a missing file, an error and a crash keep the watch going", function()
    local w <close> = watch({}, "main.gsh")
    t.contains(next_run(w), "cannot open main.gsh")
    t.contains(run_after_saving(w, "main.gsh", "dofile 'no.lua'"), "cannot open no.lua")
    t.contains(run_after_saving(w, "no.lua", "os.execute('kill -KILL $PPID')"), "by a signal")
    w:shell("rm no.lua")
    t.contains(next_run(w), "no.lua is gone")
    w:shell("mv main.gsh main.gsh~; : >main.gsh; echo '6 * 7' >>main.gsh")
    t.contains(next_run(w), "42\n", "exit status 0")
end)

local LINGERS = "os.execute('setsid sleep 600 & echo $! >orphan') while true do end"

t.test("a save stops the run, with all that it started", function()
    local w <close> = watch({ ["main.lua"] = LINGERS }, "main.lua")
    local orphan = w:wait_until("grep . orphan")
    t.contains(run_after_saving(w, "main.lua", "print 'second'"), "was stopped", "second")
    t.equal(job.is_running(orphan), false)
end)

t.test("a signal to the watch leaves nothing behind", function()
    for name, ending in pairs { INT = "exit 130", TERM = "signal 15" } do
        local w <close> = watch({ ["main.lua"] = LINGERS }, "main.lua")
        local orphan = w:wait_until("grep . orphan")
        w:signal(name)
        t.equal(select(2, w:finish()), ending)
        t.equal({ job.is_running(orphan), (w:shell("ls -A tmp")) }, { false, "" })
    end
end)

t.test("a whole program's own files are followed", function()
    local w <close> = watch({
        ["p.cpp"] = [[
            #include <cstdio>
            #include <fcntl.h>
            #include <fstream>
            #include <unistd.h>
            int main() {
                int a = 0, b = 0, runs = 0;
                char c = 0;
                if (FILE *file = fopen("a", "r"))
                    fscanf(file, "%d", &a);
                std::ifstream("b") >> b;
                read(open("c", O_RDONLY), &c, 1);
                std::ifstream("runs") >> runs;
                std::ofstream("runs") << runs + 1;
                printf("got %d %d %c in run %d\n", a, b, c, runs);
            }]],
        b = "2",
        c = "3",
    }, "p.cpp")
    local first = next_run(w)
    if first:find("needs nvcc") then
        t.skip("it needs nvcc")
    end
    t.contains(first, "got 0 2 3 in run 0")
    assert_rests(w)
    t.contains(run_after_saving(w, "a", "1"), "got 1 2 3 in run 1")
    t.contains(run_after_saving(w, "b", "5"), "got 1 5 3 in run 2")
    t.contains(run_after_saving(w, "c", "6"), "got 1 5 6 in run 3")
end)

t.test("the run has the terminal, whose modes are put back, and Ctrl-C ends the watch", function()
    local script = folder_with {
        ["main.lua"] = "print 'name?' print('hello ' .. io.read()) os.execute 'stty -echo -isig'",
    } .. "/main.lua"
    local s <close> = screen.open { arguments = "--watch " .. t.quote(script) }
    s:wait_for("name?")
    s:type("Ada")
    s:press("Enter")
    t.contains(s:wait_for("Waiting for a change"), "hello Ada")
    s:press("C-c")
    s:wait_for("exit 130")
end)

t.test("--watch needs a file, and no prompt", function()
    for words, message in pairs {
        ["--watch"] = "needs the file",
        ["--watch -"] = "needs the file",
        ["--watch -i a.lua"] = "no -i",
        ["--watch --watch a.lua"] = "twice",
    } do
        local output, status = t.shell(t.quote(typing.program) .. " " .. words)
        t.contains(output, message)
        t.equal(status, 2)
    end
end)
