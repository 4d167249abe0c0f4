-- Paths, permissions, and what a failed save leaves behind.
local t = require "harness"

-- Absolute, since these tests run it from other folders.
local GRIDSH = t.quote(t.shell("realpath " .. t.quote(t.program)):match("[^\n]+"))

-- Returns the path of a new empty folder, and a function that runs a command in it.
local function new_folder(name)
    local folder = t.path(name)
    t.shell("mkdir " .. t.quote(folder))
    return folder,
        function(command)
            return t.shell("cd " .. t.quote(folder) .. " && (" .. command .. ")")
        end
end

local function gridsh(code)
    return GRIDSH .. " --device cpu -e " .. t.quote(code)
end

local function save_pair(path, options)
    gpu.array({ 1, 2 }, "u8"):save(path, options)
end

t.test("missing folders are made, and no temporary file stays", function()
    local folder, shell = new_folder("made")
    save_pair(folder .. "/a b/c/é.txt")
    t.equal(shell("find . -type f"), "./a b/c/é.txt\n")
end)

t.test("a failed save removes the folders it made", function()
    local folder, shell = new_folder("unmade")
    t.raises(function()
        save_pair(folder .. "/a/b/c.png", { cmap = "jet" })
    end, "jet")
    t.equal(shell("find ."), ".\n")
end)

t.test("an old file keeps its permissions, and a new one follows the umask", function()
    local folder, shell = new_folder("modes")
    shell("echo old > old.txt; chmod 604 old.txt")
    save_pair(folder .. "/old.txt")
    shell("umask 027; " .. gridsh("gpu.zeros(1):save('new.txt')"))
    t.equal(shell("stat -c %a old.txt new.txt; cat old.txt"), "604\n640\n1 2\n")
end)

t.test("a read-only file is left alone", function()
    if t.shell("id -u") == "0\n" then
        t.skip("root may write any file")
    end
    local folder, shell = new_folder("locked")
    shell("echo old > a.txt; chmod 444 a.txt")
    t.raises(function()
        save_pair(folder .. "/a.txt")
    end, "Permission denied")
    t.equal(shell("cat a.txt"), "old\n")
end)

t.test("links are followed, even to a file that is yet to exist", function()
    local folder, shell = new_folder("links")
    shell("mkdir d; echo old > d/old; ln -s old d/via; ln -s d/via a.txt; ln -s d/new b.txt")
    save_pair(folder .. "/a.txt")
    save_pair(folder .. "/b.txt")
    t.equal(shell("cat d/old d/new; readlink a.txt b.txt"), "1 2\n1 2\nd/via\nd/new\n")
    shell("ln -s loop.txt loop.txt")
    t.raises(function()
        save_pair(folder .. "/loop.txt")
    end, "symbolic links")
end)

t.test("a pipe is written and read in place", function()
    local _, shell = new_folder("pipe")
    local writer = gridsh("gpu.arange(5000, 'i32'):save('p.txt')")
    local reader = gridsh("print(gpu.load('p.txt', {dtype = 'i32'}):get(4999))")
    t.contains(
        shell(("mkfifo p.txt; timeout 20 %s & timeout 20 %s; wait"):format(writer, reader)),
        "4999\n"
    )
    t.equal(shell("stat -c %F p.txt"), "fifo\n")
end)

t.test("running out of room leaves the old file", function()
    local _, shell = new_folder("full")
    for _, name in ipairs { "a.txt", "a.npy", "a.png" } do
        shell("rm -f a.*; echo old > " .. name)
        local save = gridsh(("gpu.rand{300, 300}:save(%q)"):format(name))
        local output, status = shell("trap '' XFSZ; ulimit -f 64; " .. save)
        t.contains(output, "cannot save '" .. name .. "': File too large")
        t.equal(status, 1)
        t.equal(shell("ls -A; cat " .. name), name .. "\nold\n")
    end
end)

t.test("Ctrl-C leaves the old file", function()
    local _, shell = new_folder("stopped")
    shell("echo old > a.png")
    local save = gridsh("gpu.rand{30, 30}:save('a.png', {zoom = 1000})")
    -- The job in the background signals the shell's own process, which has become gridsh.
    local wait = "for i in $(seq 400); do [ -e .gridsh-*.tmp ] && break; sleep 0.05; done"
    local script = ("(%s; kill -INT $$) & exec %s"):format(wait, save)
    local _, status = shell("sh -c " .. t.quote(script))
    t.equal(status, 130)
    t.equal(shell("ls -A; cat a.png"), "a.png\nold\n")
end)

t.test("~/ is the home folder", function()
    local _, shell = new_folder("home")
    local copy = gridsh("gpu.ones(2):save('~/a.txt'); gpu.load('~/a.txt'):save('b.txt')")
    shell("HOME=$PWD/me " .. copy)
    t.equal(shell("cat me/a.txt b.txt"), "1 1\n1 1\n")
end)

t.test("a path that cannot be used is a file error that names it", function()
    local folder, shell = new_folder("paths")
    shell("mkdir d.txt; touch plain")
    local function refused(action, name, cause)
        t.equal(
            t.raises(function()
                action(folder .. "/" .. name)
            end, name, cause).kind,
            "file"
        )
    end
    refused(gpu.load, "missing.npy", "No such file")
    refused(gpu.load, "d.txt", "folder")
    refused(save_pair, "d.txt", "Is a directory")
    refused(save_pair, "plain/a.txt", "Not a directory")
end)

t.test("an unknown extension, or an option of another format, is an argument error", function()
    local function refused(action, name, options, cause)
        t.equal(
            t.raises(function()
                action(t.path(name), options)
            end, cause).kind,
            "argument"
        )
    end
    refused(save_pair, "a.jpg", {}, "must end in .png")
    refused(gpu.load, "a", {}, "must end in .png")
    refused(save_pair, "a.txt", { cmap = "grey" }, "'cmap' is for .png")
    refused(save_pair, "a.npy", { range = { 0, 1 } }, "'range' is for .png")
    refused(save_pair, "a.csv", { zoom = 2 }, "'zoom' is for .png")
    refused(gpu.load, "a.csv", { channels = 3 }, "'channels' is for .png")
end)
