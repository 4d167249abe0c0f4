-- One entry of the prompt: when it is complete, and what it does.
local entry = {}

local function print_results(...)
    if select("#", ...) > 0 then
        print(...)
    end
end

---@param text string one or more lines
---@param chunk_name string
---@param first_line integer the number of its first line, for messages
---@return function? run nil if the text is unfinished
---@return string? complaint what to say if the input ends here
function entry.compile(text, chunk_name, first_line)
    local placed = ("\n"):rep(first_line - 1) .. text
    local chunk, expression_problem = load("return " .. placed, chunk_name, "t")
    local problem
    if not chunk then
        chunk, problem = load(placed, chunk_name, "t")
    end
    if chunk then
        return function()
            print_results(chunk())
        end
    end

    -- A bare name lacks its `=`, and "1 +" its operand.
    for _, complaint in ipairs { problem, expression_problem } do
        if complaint:find("<eof>$") then
            return nil, complaint
        end
    end
    return function()
        error(problem, 0)
    end
end

return entry
