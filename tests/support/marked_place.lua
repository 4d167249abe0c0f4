-- FILE:LINE of the line of a source that ends with a comment.
local t = require "harness"

return function(path, comment)
    local source = t.read_file(path)
    local at = assert(source:find("// " .. comment .. "\n", 1, true), comment)
    local _, newlines = source:sub(1, at):gsub("\n", "")
    return ("%s:%d"):format(path, newlines + 1)
end
