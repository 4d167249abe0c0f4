std = "lua54"

-- StyLua wraps code at 100 columns where it can, but it cannot break a string or a comment.
max_line_length = 120
max_string_line_length = 160
max_comment_line_length = 160

-- `not (x < y)` is how NaN is refused; the `x >= y` that 581 suggests would let it through.
ignore = { "581" }

-- Scripts run inside the shell, which defines `gpu`. The shell's own modules require it.
local script = { read_globals = { gpu = { other_fields = true } } }
files["examples"] = script
files["tests"] = script

-- Declarations have no bodies to use their arguments in.
files["lua/types"] = { unused_args = false, ignore = { "241" } }
