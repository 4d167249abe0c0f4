-- The command line, and input from files and pipes.
local t = require "harness"

local program = t.quote(t.program)

local function pipe(text, options)
    local input = t.write_file(t.path("input"), text)
    return t.shell(("cat %s | %s %s"):format(t.quote(input), program, options or ""))
end

local function script(name, text)
    return t.write_file(t.path(name), text)
end

-- The shell that popen starts is a child of gridsh.
local INTERRUPT_SELF = "io.popen('kill -INT $PPID'):close()"

t.test("-e runs code, in the order given", function()
    t.equal({ t.gridsh("-e", "x = 2", "-eprint(x * 21)") }, { "42\n", 0 })
end)

t.test("gpu is a global and a module", function()
    t.equal(t.gridsh("-e", "print(gpu == require 'gpu', type(gpu.zeros))"), "true\tfunction\n")
end)

t.test("-l requires a module into a global", function()
    script("greeting.lua", "return {word = 'hello'}")
    local command = "LUA_PATH=%s %s -l greeting -l g=greeting -e 'print(greeting.word, g.word)'"
    t.equal(t.shell(command:format(t.quote(t.path("?.lua")), program)), "hello\thello\n")

    local output, status = t.gridsh("-l", "no_such_module")
    t.contains(output, "no_such_module", "not found")
    t.equal(status, 1)
end)

t.test("-v shows the version and reads no input", function()
    t.equal({ pipe("print 'read'", "-v") }, { "gridsh " .. gpu.version .. "\n", 0 })
end)

t.test("-h shows the usage", function()
    local output, status = t.gridsh("-h")
    t.contains(output, "usage: gridsh", "--device")
    t.equal(status, 0)
end)

t.test("-i opens the prompt after a script", function()
    local options = "-i " .. t.quote(script("set.lua", "answer = 41"))
    local output, status = pipe("answer + 1\n", options)
    t.contains(output, "gridsh " .. gpu.version .. " on ", "42\n")
    t.equal(status, 0)
end)

t.test("a script gets its arguments in arg and in ...", function()
    local path = script("args.lua", "print(arg[-1], arg[0], #arg, arg[1], ...)")
    local expected = table.concat({ "x=1", path, 2, "-v", "-v", "two words" }, "\t") .. "\n"
    t.equal(t.gridsh("-e", "x=1", path, "-v", "two words"), expected)
end)

t.test("- runs standard input as plain Lua", function()
    t.equal({ pipe("print(...)", "- one two") }, { "one\ttwo\n", 0 })
    t.equal(select(2, pipe("1 + 1", "-")), 1)
end)

t.test("a .lua script is plain Lua", function()
    local output, status = t.gridsh(script("plain.lua", "x = 0.5f"))
    t.contains(output, "plain.lua:1:", "malformed number")
    t.equal(status, 1)
end)

t.test("an error in a script names the user's lines and no others", function()
    local path = script("fails.lua", "local function f()\n  gpu.zeros(-1)\nend\nf()\n")
    local output, status = t.gridsh(path)
    t.contains(output, "fails.lua:2: gpu.zeros", "called from", "fails.lua:4")
    t.lacks(output, "gridsh/")
    t.equal(status, 1)
end)

t.test("a missing script is an error", function()
    for _, name in ipairs { "missing.lua", "missing.gsh" } do
        local output, status = t.gridsh(t.path(name))
        t.contains(output, "cannot open", name)
        t.equal(status, 1)
    end
end)

t.test("wrong usage gives status 2", function()
    local mistakes = {
        ["unknown option '--frob'"] = { "--frob" },
        ["-e needs a value"] = { "-e" },
        ["--device must be"] = { "--device", "gpu" },
    }
    for message, words in pairs(mistakes) do
        local output, status = t.gridsh(table.unpack(words))
        t.contains(output, message, "usage:")
        t.equal(status, 2)
    end
    local output, status = t.shell("GRIDSH_DEVICE=-1 " .. program .. " -e 'x=1'")
    t.contains(output, "GRIDSH_DEVICE must be")
    t.equal(status, 2)
end)

t.test("--device wins over GRIDSH_DEVICE", function()
    local report = " -e 'print(gpu.device().backend)'"
    t.equal(t.shell("GRIDSH_DEVICE=cpu " .. program .. report), "cpu\n")
    t.equal(t.shell("GRIDSH_DEVICE=99 " .. program .. " --device cpu" .. report), "cpu\n")
    t.equal(t.shell("GRIDSH_DEVICE=99 " .. program .. " --device=cpu" .. report), "cpu\n")
end)

t.test("asking for a GPU that is not there is an error", function()
    local output, status = t.gridsh("--device", "99", "-e", "gpu.zeros(1)")
    t.contains(output, "cannot use GPU 99", "--device cpu")
    t.equal(status, 1)
end)

t.test("auto takes a GPU, or says why it took the emulator", function()
    local output = t.gridsh("--device", "auto", "-e", "print(gpu.device().backend)")
    if gpu.devices()[1].backend == "cuda" then
        t.equal(output, "cuda\n")
    else
        t.contains(output, "running on the PTX emulator: ", "cpu\n")
    end
end)

t.test("Ctrl-C ends a script with status 130", function()
    local spin = "local stop = os.clock() + 20; while os.clock() < stop do %s end"
    local plain = INTERRUPT_SELF .. "; " .. spin:format("")
    local scripts = {
        plain,
        spin:format("pcall(function() " .. plain .. " end)"),
        "coroutine.wrap(function() " .. plain .. " end)()",
        "coroutine.resume(coroutine.create(function() " .. plain .. " print 'went on' end))",
    }
    for _, code in ipairs(scripts) do
        local output, status = t.gridsh("-e", code .. " print 'went on'")
        t.contains(output, "interrupted")
        t.lacks(output, "went on")
        t.equal(status, 130)
    end
end)

t.test("Ctrl-C lets <close> handlers finish", function()
    local guard = "local _ <close> = setmetatable({}, {__close = function() print 'closed' end}); "
    local output, status = t.gridsh("-e", guard .. INTERRUPT_SELF .. "; for i = 1, 1e9 do end")
    t.contains(output, "closed")
    t.equal(status, 130)
end)

t.test("coroutines behave as Lua's own", function()
    local next_value = coroutine.wrap(function(first)
        error("got " .. coroutine.yield(first + 1), 0)
    end)
    t.equal(next_value(1), 2)
    t.equal({ pcall(next_value, "more") }, { false, "got more" })
    local finished = coroutine.create(math.max)
    t.equal({ coroutine.resume(finished, 3, 4) }, { true, 4 })
    t.equal({ coroutine.resume(finished) }, { false, "cannot resume dead coroutine" })
    t.equal(coroutine.close(finished), true)
    t.raises(coroutine.resume, "thread expected")
end)

t.test("piped input prints results, with no banner or prompts", function()
    t.equal({ pipe("x = 20\nfor i = 1, 2 do\n  x = x + 1\nend\nx\n") }, { "22\n", 0 })
end)

t.test("piped input stops at the first error", function()
    local output, status = pipe("print 'one'\n\nerror 'two'\nprint 'three'\n")
    t.equal({ output, status }, { "one\ngridsh: stdin:3: two\n", 1 })
end)

t.test("input that ends in the middle of an entry is an error", function()
    local output, status = pipe("for i = 1, 2 do\n")
    t.contains(output, "'end' expected")
    t.equal(status, 1)
end)

t.test("a .gsh file may have a byte order mark, a #! line and CRLF", function()
    t.equal(t.gridsh(script("a.gsh", "\u{feff}#!/usr/bin/env gridsh\r\n6 * 7\r\n")), "42\n")
end)

t.test("output that cannot be written is an error", function()
    local output, status = t.shell(program .. " -e 'io.write(1)' > /dev/full")
    t.contains(output, "cannot write the output")
    t.equal(status, 1)
end)
