-- The picture of a program that was written for a window, through the stand-in for cpu_bitmap.h.
local errors = require "gridsh.util.errors"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local status = require "gridsh.program.status"

local bitmaps = { calls = {} }

local RGBA, RGB = 4, 3

---The rows of such a bitmap run from the bottom up, and its alpha is not shown.
function bitmaps.calls.gridsh_show_bitmap(run, call)
    local address, width, height = call[1], call[2], call[3]
    if width < 1 or height < 1 or not run:has_range(address, width * height * RGBA) then
        local headline = "is given %d x %d pixels, which the program does not have"
        return mistakes.fail(
            run,
            call,
            status.InvalidValue,
            { headline = headline:format(width, height) }
        )
    end
    local rows <close> = native.allocate({ height, width, RGBA }, "u8")
    local bytes = width * RGBA
    for row = 0, height - 1 do
        local from = address + (height - 1 - row) * bytes
        run.child:transfer(
            "to device",
            native.address(rows) + row * rows.pitch,
            bytes,
            from,
            bytes,
            bytes,
            1
        )
    end
    run.bitmap = native.allocate({ height, width, RGB }, "u8")
    native.copy_rows(run.bitmap, 0, RGB, rows, 0, RGBA, RGB, width * height)
    local path = run.built.name .. "-bitmap.png"
    local failure = errors.attempt({ interrupted = true }, run.bitmap.save, run.bitmap, path)
    run.bitmap_note = failure and "The bitmap was not saved: " .. failure.message
        or ("The bitmap is saved as %s."):format(path)
    return status.Success
end

return bitmaps
