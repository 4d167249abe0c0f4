-- make dist, install and uninstall. The program under test stands in for a second build.
local native = require "gridsh.native"
local t = require "harness"
local typing = require "typing"

-- Returns the output of a command that must succeed.
local function run(pattern, ...)
    local words = { ... }
    for i, word in ipairs(words) do
        words[i] = t.quote(word)
    end
    local output, status = t.shell(pattern:format(table.unpack(words)))
    t.equal(status, 0, output)
    return output
end

-- `-o for-run` skips the build, which needs headers that a host for tests may lack.
local MAKE = "env -u MAKEFLAGS -u SANITIZE -u BUILD -u DESTDIR -u PREFIX make -s -o for-run"
local NAME = "gridsh-" .. native.version

local function make_archive()
    if select(2, t.shell("command -v make")) ~= 0 then
        t.skip("make is not installed")
    end
    run(MAKE .. " dist BUILD=%s", t.path("dist"))
    return t.path("dist/" .. NAME .. ".tar.gz")
end

local function unpack_sources(name)
    local folder = t.path(name)
    run("mkdir %s && tar -xf %s -C %s --strip-components=1", folder, make_archive(), folder)
    run("mkdir %s && cp %s %s", folder .. "/build", typing.program, folder .. "/build/gridsh")
    return folder
end

local function files_in(folder)
    return run("cd %s && find . -not -type d | LC_ALL=C sort", folder)
end

t.test("the archive has the sources under one folder, and can make itself again", function()
    local listing = run("tar -tf %s", make_archive())
    t.contains(listing, NAME .. "/Makefile\n", "/LICENSE\n", "/src/main.c\n", "/docs/gridsh.1\n")
    for line in listing:gmatch("[^\n]+") do
        local top = assert(line:match("^gridsh%-[%d.]+/([^/]+)"), line)
        assert(top ~= "build" and top ~= ".deps" and top ~= ".git", line)
    end
    local sources = unpack_sources("again")
    run(MAKE .. " -C %s dist", sources)
    t.equal(run("tar -tf %s", ("%s/build/%s.tar.gz"):format(sources, NAME)), listing)
end)

t.test("install keeps inside DESTDIR, and uninstall takes away its own files alone", function()
    local sources, stage = unpack_sources("staged"), t.path("a stage")
    local make = "umask 077; " .. MAKE .. " -C %s DESTDIR=%s PREFIX=/opt/it %s"
    run(make, sources, stage, "install")
    local documents = "./opt/it/share/doc/gridsh/"
    t.contains(
        files_in(stage),
        "./opt/it/bin/gridsh\n",
        "./opt/it/share/man/man1/gridsh.1\n",
        documents .. "examples/julia.lua\n",
        documents .. "docs/reference.md\n",
        documents .. "LICENSE\n"
    )
    t.equal(run("find %s -not -perm -o=r", stage), "", "what others cannot read")

    os.remove(sources .. "/examples/julia.lua")
    run(make, sources, stage, "install")
    t.lacks(files_in(stage), "examples/julia.lua")

    t.write_file(stage .. "/" .. documents .. "examples/mine.lua", "")
    run(make, sources, stage, "uninstall")
    t.equal(files_in(stage), documents .. "examples/mine.lua\n")
    t.contains(run(make, sources, stage, "uninstall"), "is not installed")
end)

t.test("with the sources and their toolkit deleted, the installed Julia example runs", function()
    local sources, prefix = unpack_sources("doomed"), t.path("prefix")
    local toolkit, downloaded = assert(native.toolkit()), sources .. "/.deps/cuda"
    local libraries = run("realpath %s", toolkit.library):match("(.*)/")
    run("mkdir -p %s && ln -s %s %s", downloaded, libraries, downloaded .. "/lib")
    run("ln -s %s %s", assert(toolkit.headers), downloaded .. "/include")
    run(MAKE .. " -C %s install PREFIX=%s CUDA_ROOT=%s", sources, prefix, downloaded)
    run(MAKE .. " -C %s uninstall PREFIX=%s", sources, prefix)
    t.equal(files_in(prefix), "")
    run(MAKE .. " -C %s install PREFIX=%s CUDA_ROOT=%s", sources, prefix, downloaded)
    run("rm -r %s && mkdir %s", sources, t.path("elsewhere"))

    local installed = "cd %s && env -u CUDA_HOME -u CUDA_PATH ../prefix/bin/gridsh %s"
    local diagnosis = run(installed, t.path("elsewhere"), "--doctor")
    t.contains(diagnosis, "/prefix/lib/gridsh/cuda/lib/libnvrtc.so")
    run(installed, t.path("elsewhere"), prefix .. "/share/doc/gridsh/examples/julia.lua")
    t.equal(gpu.load(t.path("elsewhere/julia.png")).shape, { 1024, 1024, 4 })
end)

t.test("the manual page has every option, and the changelog this version", function()
    local page = t.read_file("docs/gridsh.1"):gsub("\\%-", "-")
    for option in t.gridsh("--help"):gmatch("%s(%-%-?%a+)") do
        assert(page:find('[%s"]' .. option:gsub("%-", "%%-") .. "%f[%A]"), option)
    end
    t.contains(page, '"gridsh ' .. native.version .. '"')
    t.contains(t.read_file("CHANGELOG.md"), "\n## " .. native.version .. "\n")
end)
