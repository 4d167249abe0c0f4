-- Has tests/support/sender send any messages, to the handlers that serve every program. The first
-- line says which checks are on, and sender.c describes the rest.
_G.gpu = require "gpu"
local assemble = require "gridsh.program.assemble"
local native = require "gridsh.native"
local serve = require "gridsh.program.serve"
local set_of = require "gridsh.util.set_of"
local source_file = require "gridsh.cxx.source_file"

local SOURCES = { "tests/support/sender/sender.c", "tests/support/sender/kernels.cu" }
local CHECKS = set_of "all first guard none"
local SECONDS_TO_RUN, DEVICE_BYTES = 0.25, 1 << 20

local built = assemble.program(SOURCES, { include = "src" })
built.bitmap_folder, built.name = native.build_folder()
built.name, built.can_reset = built.name .. "/sender", true

function assemble.program()
    return built
end

local serve_run = serve.run
function serve.run(program, settings)
    settings.free_at_start = DEVICE_BYTES
    return serve_run(program, settings)
end

local function send(text, timeout)
    local checks, lines = text:match("^([^\n]*)(.*)")
    local options =
        { checks = CHECKS[checks] and checks or "guard", stdin = lines, timeout = timeout }
    return tostring(gpu.run(SOURCES, options))
end

-- Compiling what these need would take longer than an input may.
for name in ("launches products textures vectors"):gmatch("%S+") do
    send(source_file.read("tests/fuzz/seeds/messages/" .. name))
end

return function(text)
    send(text, SECONDS_TO_RUN)
end
