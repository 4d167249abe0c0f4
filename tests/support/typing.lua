-- Piping entries into another gridsh, which runs in the scratch folder.
local t = require "harness"

local typing = {}

typing.program = t.shell("realpath " .. t.quote(t.program)):match("[^\n]+")

-- Returns both outputs together, and the exit status.
function typing.try(text, environment)
    t.write_file(t.path("typed"), text)
    local command = "cd %s && cat typed | %s %s"
    return t.shell(command:format(t.quote(t.path("")), environment or "", t.quote(typing.program)))
end

-- Returns the output of entries that must succeed.
function typing.run(text, environment)
    local output, status = typing.try(text, environment)
    if status ~= 0 then
        error(("exit status %d after: %s"):format(status, output), 2)
    end
    return output
end

-- The output of entries that must succeed, without the lines that announce kernels.
function typing.results(text)
    return (("\n" .. typing.run(text)):gsub("\nkernel [^\n]*", ""):sub(2))
end

-- The entries must fail, with each part in the output.
function typing.fails(text, ...)
    local output, status = typing.try(text)
    t.contains(output, ...)
    t.lacks(output, "gridsh/")
    t.equal(status, 1, "exit status")
    return output
end

return typing
