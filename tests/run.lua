-- gridsh tests/run.lua [WORD...]: runs each tests/*/*_test.lua that has a WORD in its path, on the
-- emulator and on GPU 0 if there is one. Each file gets its own process, so that a crash or a lost
-- GPU context is one failure.
package.path = "tests/support/?.lua;" .. package.path
local t = require "harness"

local MARK, MOST_AT_ONCE = "\1", 10

local function run_file(path)
    dofile(path)
    for _, test in ipairs(t.tests) do
        local passed, err = xpcall(test.body, function(raised)
            return getmetatable(raised) == t.Skip and raised or debug.traceback(tostring(raised), 2)
        end)
        if passed then
            print(MARK .. "passed " .. test.name)
        elseif getmetatable(err) == t.Skip then
            print(("%sskipped %s: %s"):format(MARK, test.name, err.reason))
        else
            print(
                ("%sfailed %s\n%s"):format(
                    MARK,
                    test.name,
                    err:gsub("\n%s*%[C%]: in function 'xpcall'.*", "")
                )
            )
        end
        io.stdout:flush()
    end
    if t.scratch then
        t.shell("rm -rf " .. t.quote(t.scratch))
    end
end

local counts = { passed = 0, failed = 0, skipped = 0 }

-- The tests share a cache of compiled kernels, apart from the user's. NVIDIA's compiler is slow under
-- the sanitizers, so that build uses the ordinary build's cache, except in the tests of compiling.
local function command_of(job)
    local folder = job.path:find("^tests/compile/") and t.build_folder
        or t.build_folder:gsub("/sanitize$", "")
    local cache = ('"$(cd %s && pwd)/cache"'):format(t.quote(folder))
    local path = '"$PATH:$PWD/.deps/nvdisasm/bin"' -- from `make dev-deps`
    local settings = ("XDG_CACHE_HOME=%s GRIDSH_DEVICE=%s PATH=%s"):format(cache, job.device, path)
    local command = "%s %s tests/run.lua --file %s >%s 2>&1 </dev/null"
    return command:format(settings, t.quote(t.program), t.quote(job.path), t.quote(job.log))
end

local function report(job, status, seconds)
    local title = ("%s (%s)"):format(job.path, job.device == "cpu" and "emulator" or "GPU")
    local passed = 0
    for line in io.lines(job.log) do
        local outcome, rest = line:match(MARK .. "(%a+) (.*)")
        if outcome then
            counts[outcome] = counts[outcome] + 1
        end
        if outcome == "passed" then
            passed = passed + 1
        else
            print(outcome and ("%s: %s: %s"):format(outcome:upper(), title, rest) or line)
        end
    end
    if status ~= "0" then
        counts.failed = counts.failed + 1
        print(("FAILED: %s ended with status %s"):format(title, status))
    end
    print(("%4d passed in %s, %s s"):format(passed, title, seconds))
    io.stdout:flush()
end

-- xargs starts a job as soon as any other ends, so that a slow file leaves no core idle.
local function run_jobs(jobs)
    local commands, left = {}, #jobs
    for number, job in ipairs(jobs) do
        job.log = t.path(number .. ".log")
        local timed = "start=$(date +%%s); %s; echo %d $? $(($(date +%%s) - start))\0"
        commands[number] = timed:format(command_of(job), number)
    end
    local list = t.write_file(t.path "commands", table.concat(commands))
    local at_once = math.min(tonumber((t.shell("nproc"))) + 1, MOST_AT_ONCE)
    local ended =
        assert(io.popen(("xargs -0 -r -n 1 -P %d sh -c <%s"):format(at_once, t.quote(list))))
    for line in ended:lines() do
        local number, status, seconds = line:match("(%d+) (%d+) (%d+)")
        report(jobs[tonumber(number)], status, seconds)
        left = left - 1
    end
    ended:close()
    if left > 0 then
        counts.failed = counts.failed + left
        print(("FAILED: %d files did not run to their end"):format(left))
    end
    t.shell("rm -rf " .. t.quote(t.scratch))
end

local left_out = os.getenv("GRIDSH_QUICK_TESTS") and t.read_file("tests/slow.txt") or ""

local function is_picked(path)
    if left_out:find("\n" .. path .. "\n", 1, true) then
        return false
    end
    for _, word in ipairs(arg) do
        if path:find(word, 1, true) then
            return true
        end
    end
    return not arg[1]
end

local function list_jobs()
    local devices = { "cpu" }
    if gpu.devices()[1].backend == "cuda" then
        table.insert(devices, "0")
    else
        counts.skipped = counts.skipped + 1
        print("SKIPPED: every test on a GPU, since there is none")
    end
    if left_out ~= "" then
        counts.skipped = counts.skipped + 1
        print("SKIPPED: the files that tests/slow.txt lists")
    end
    local jobs = {}
    for _, device in ipairs(devices) do
        for path in t.shell("ls tests/*/*_test.lua"):gmatch("[^\n]+") do
            if is_picked(path) then
                table.insert(jobs, { path = path, device = device })
            end
        end
    end
    return jobs
end

if arg[1] == "--file" then
    run_file(arg[2])
    return
end

run_jobs(list_jobs())
print(("%d passed, %d failed, %d skipped"):format(counts.passed, counts.failed, counts.skipped))
os.exit(counts.failed == 0 and counts.passed > 0, true)
