-- Running another gridsh on the stand-in for the driver; fake_driver/libcuda.c has its settings.
local t = require "harness"
local typing = require "typing"

local fake_gpu = {}

local folder

-- `make test` has built it, but a program that was brought from another host comes without it.
local function find_driver()
    local library = t.build_folder .. "/fake_driver/libcuda.so.1"
    local output, status = t.shell(
        ("test -e %s || make -s BUILD=%s %s"):format(
            t.quote(library),
            t.quote(t.build_folder),
            t.quote(library)
        )
    )
    if status ~= 0 then
        t.skip("the stand-in for the driver cannot be built here: " .. output)
    end
    return t.shell("realpath " .. t.quote(t.build_folder)):match("[^\n]+") .. "/fake_driver"
end

-- Words for env, which put the stand-in and then these settings in place.
function fake_gpu.environment(settings)
    folder = folder or find_driver()
    return ('GRIDSH_DEVICE=0 LD_LIBRARY_PATH=%s"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" %s'):format(
        t.quote(folder),
        settings or ""
    )
end

-- Pipes in the entries; returns the output and the exit status. A hang ends as status 124.
function fake_gpu.try(settings, text)
    local prefix = "env -u CUDA_VISIBLE_DEVICES %s timeout 200"
    return typing.try(text, prefix:format(fake_gpu.environment(settings)))
end

-- The output of entries that must succeed.
function fake_gpu.run(settings, text)
    local output, status = fake_gpu.try(settings, text)
    t.equal(status, 0, output)
    return output
end

return fake_gpu
