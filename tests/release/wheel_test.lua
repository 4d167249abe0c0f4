-- The package for pip, built from the objects of the program under test and installed offline.
local fake_gpu = require "fake_gpu"
local native = require "gridsh.native"
local t = require "harness"

local TOOLS = ".deps/python/bin/python"
local SHOW_PACKAGES = "import site; print(site.getsitepackages()[0])"
local PYTHON, COMMAND = t.path("an env/bin/python"), t.path("an env/bin/gridsh")

-- Returns the output of a command that must succeed.
local function run(pattern, ...)
    local words = { ... }
    for i, word in ipairs(words) do
        words[i] = t.quote(word)
    end
    local output, status = t.shell(pattern:format(table.unpack(words)))
    t.equal(status, 0, output)
    return (output:gsub("\n$", ""))
end

local function skip_unless(command, reason)
    if select(2, t.shell(command)) ~= 0 then
        t.skip(reason)
    end
end

local wheel, packages

local function install()
    if packages then
        return
    end
    local flags = t.quote(t.build_folder .. "/compile-command")
    skip_unless("grep -qv fsanitize " .. flags, "there are no objects built without sanitizers")
    skip_unless(TOOLS .. " -c 'import hatchling'", "`make dev-deps` has not installed hatchling")
    skip_unless("command -v make && STATIC=1 scripts/deps check", "STATIC=1 cannot be built here")
    -- With -o, the objects serve whatever flags they were built with.
    run(
        "env -u MAKEFLAGS BUILD=%s MAKE=%s %s -m pip wheel --no-index --no-deps "
            .. "--no-build-isolation --wheel-dir %s .",
        t.build_folder,
        "make -o " .. flags,
        TOOLS,
        t.path("wheels")
    )
    wheel = run("ls %s/*", t.path("wheels"))
    run("%s -m venv --without-pip %s", TOOLS, t.path("an env"))
    run("%s -m pip --python %s install --no-index --no-deps %s", TOOLS, PYTHON, wheel)
    packages = run("%s -c %s", PYTHON, SHOW_PACKAGES)
end

local function gridsh(environment, arguments)
    return t.shell(
        ("env -u GRIDSH_PROGRAM %s %s %s"):format(environment, t.quote(COMMAND), arguments)
    )
end

-- Lays the machine's toolkit out as NVIDIA's packages of CUDA 13.
local function add_packages()
    local folder = packages .. "/nvidia/cu13"
    run("mkdir -p %s %s", folder, packages .. "/cuda_toolkit-13.0.2.dist-info")
    run(
        "ln -sfn %s %s",
        run("realpath %s", native.toolkit().library):match("(.*)/"),
        folder .. "/lib"
    )
    return folder
end

t.test("the wheel has this version, a manylinux tag, and the notices of its libraries", function()
    install()
    local pattern = "/gridsh%-([%d.]+)%-py3%-none%-manylinux_2_%d+_[%w_]+%.whl$"
    t.equal(wheel:match(pattern), native.version)
    local documents = packages .. "/gridsh/share/doc/gridsh/"
    t.contains(t.read_file(documents .. "NOTICES"), "==== libreadline.a", "==== libdw.a")
    t.equal(t.read_file(documents .. "LICENSE"), t.read_file("LICENSE"))
    t.lacks(run("ldd %s", packages .. "/gridsh/bin/gridsh"), "liblua")
end)

t.test("the command and the module work, and help leads to the examples", function()
    install()
    t.equal(gridsh("", "--version"), (t.gridsh("--version")))
    local sum = "-e 'print(gpu.arange(5):sum() == 10)'"
    t.contains((gridsh("", sum)), "true")
    -- The module gets NumPy from the tools. The command has just run without it.
    local python = "PYTHONPATH=%s %s "
    local tools = run("%s -c %s", TOOLS, SHOW_PACKAGES)
    t.contains(run(python .. "-m gridsh " .. sum, tools, PYTHON), "true")
    t.contains(run(python .. "-c 'import gridsh; print(gridsh.__file__)'", tools, PYTHON), packages)
    local help = run("echo help gpu.run | %s", COMMAND)
    local folder = assert(help:match("%(examples/%) are in\n +([^\n]+)"), help)
    t.equal(t.read_file(folder .. "/examples/saxpy.cu"), t.read_file("examples/saxpy.cu"))
end)

t.test("the command becomes the program, with its status and with no signal ignored", function()
    install()
    t.equal(select(2, gridsh("", "-e 'os.exit(7)'")), 7)
    local ignored = "SigIgn /proc/self/status"
    t.equal(run("GRIDSH_PROGRAM=grep %s " .. ignored, COMMAND), run("grep " .. ignored))
    local output, status = gridsh("GRIDSH_PROGRAM=/nowhere", "")
    t.contains(output, "cannot start /nowhere", "GRIDSH_PROGRAM")
    t.equal(status, 127)
end)

t.test("the launcher names the packages of the CUDA that pip installed last", function()
    install()
    local show = "-e 'print(os.getenv \"GRIDSH_CUDA_PACKAGES\")'"
    t.equal(gridsh("", show), "\n")
    local folder = add_packages()
    t.equal(gridsh("", show), folder .. "\n")
    run("cd %s && mv cuda_toolkit-13.0.2.dist-info cuda_toolkit-12.9.1.dist-info", packages)
    t.equal(gridsh("", show), packages .. "/nvidia\n")
    run("rmdir %s", packages .. "/cuda_toolkit-12.9.1.dist-info")
end)

t.test("the packages serve only where the machine has no toolkit", function()
    install()
    local folder = add_packages()
    local show = "-e 'print(require(\"gridsh.native\").toolkit().root)'"
    local own = t.path("own")
    run("mkdir %s && ln -s %s %s", own, folder .. "/lib", own .. "/lib")
    t.equal(gridsh("CUDA_HOME=" .. t.quote(own), show), own .. "\n")
    local has_usual = select(2, t.shell("test -x /usr/local/cuda/bin/nvcc")) == 0
    local expected = has_usual and "/usr/local/cuda" or folder
    t.equal(gridsh("-u CUDA_HOME -u CUDA_PATH PATH=/nowhere", show), expected .. "\n")
end)

t.test("the doctor gives pip's commands for an old card, and for packages out of step", function()
    install()
    if native.toolkit().version:find("^12%.") then
        t.skip("CUDA 12 serves old cards")
    end
    local folder = add_packages()
    local nvcc = folder .. "/bin/nvcc"
    if not native.try_nvcc() then
        t.skip("there is no working nvcc")
    end
    run("mkdir -p %s", folder .. "/bin")
    local script = '#!/bin/sh\n[ "$1" != --version ] || exec echo release 13.99\nexec %s "$@"\n'
    run("chmod +x %s", t.write_file(nvcc, script:format(t.quote(native.toolkit().nvcc))))
    local settings = fake_gpu.environment("FAKE_CAPABILITY=61 CUDA_HOME=" .. t.quote(folder))
    t.contains(
        (gridsh(settings, "--doctor"):gsub("%s+", " ")),
        "This command gets CUDA 12: pip install 'cuda-toolkit[cccl,cudart,curand,nvcc,nvrtc]==12.9.*'",
        "is of CUDA 13.99",
        ("]==%s.*'"):format(native.toolkit().version)
    )
end)
