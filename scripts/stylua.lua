-- lua5.4 scripts/stylua.lua [--check] FILE...: formats Lua 5.4 with StyLua.
-- conda-forge's StyLua parses only Lua 5.1. So the newer syntax is disguised as something older
-- of about its width on the way in, and put back, in order, on the way out.

-- Each is a pattern and, if it matches something to hide, what stands in for that. The first to
-- match wins. A stand-in must itself be listed, so that real ones keep their place in the order.
local NAME = "a name of the same width"
local TOKENS = {
    { "%.%.%." },
    { "~=" },
    { "%s*<close>", NAME },
    { "%s*<const>", NAME },
    { "0[xX][%x.]+[pP][-+]?%d+", NAME },
    { "Z_+Z", NAME },
    { "%d+%.?%d*[eE][-+]%d+" },
    { "//?", "/" },
    { "[&|+]", "+" },
    { "[~-]", "-" },
    { "<<", ".." },
    { ">>", ".." },
    { "%.%.", ".." },
    { "." },
}

-- Where the comment or string that starts at `from` ends; nil if none starts there.
local function end_of_text(source, from)
    local level = source:match("^%-%-%[(=*)%[", from) or source:match("^%[(=*)%[", from)
    if level then
        return select(2, source:find("]" .. level .. "]", from, true))
    elseif source:find("^%-%-", from) then
        return source:find("\n", from) or #source
    end
    local quote = source:match("^[\"']", from)
    if not quote then
        return nil
    end
    local at = from + 1
    while source:sub(at, at) ~= quote do
        at = at + (source:sub(at, at) == "\\" and 2 or 1)
    end
    return at
end

local function next_token(source, from)
    local last = end_of_text(source, from)
    if last then
        return source:sub(from, last)
    end
    for _, kind in ipairs(TOKENS) do
        local token = source:match("^" .. kind[1], from)
        if token then
            return token, kind[2]
        end
    end
end

-- The neighbours that a stand-in would run together with. It gets a space only beside those, since
-- StyLua keeps every space in a part that it is told to ignore.
local MERGES_WITH = { [".."] = "[%w.]", ["-"] = "[~-]" }

local function space_beside(stand_in, neighbour)
    return MERGES_WITH[stand_in] and neighbour:find(MERGES_WITH[stand_in]) and " " or ""
end

local function rewrite(source, replace)
    local pieces, from = {}, 1
    while from <= #source do
        local token, stand_in = next_token(source, from)
        local before, after =
            source:sub(from - 1, from - 1), source:sub(from + #token, from + #token)
        table.insert(pieces, stand_in and replace(token, stand_in, before, after) or token)
        from = from + #token
    end
    return table.concat(pieces)
end

local function write_file(path, text)
    local file <close> = assert(io.open(path, "wb"))
    assert(file:write(text))
end

local function run_stylua(source)
    local scratch = os.tmpname()
    write_file(scratch, source)
    local pipe = assert(io.popen("stylua --verify - < " .. scratch))
    local formatted = pipe:read("a")
    local succeeded = pipe:close()
    os.remove(scratch)
    return assert(succeeded and formatted, "StyLua failed")
end

local function format(source)
    local hidden = {}
    local disguised = rewrite(source, function(token, stand_in, before, after)
        table.insert(hidden, token:find("<c") and " " .. token:match("%S+") or token)
        if stand_in == NAME then
            return "Z" .. ("_"):rep(#hidden[#hidden] - 2) .. "Z"
        end
        return space_beside(stand_in, before) .. stand_in .. space_beside(stand_in, after)
    end)
    local count = 0
    local formatted = rewrite(run_stylua(disguised), function()
        count = count + 1
        return hidden[count]
    end)
    assert(count == #hidden, "StyLua added or removed an operator")
    return formatted
end

local function visit(path, only_check)
    local file <close> = assert(io.open(path, "rb"))
    local source = file:read("a")
    assert(load(source, "@" .. path))
    local formatted = format(source)
    if formatted == source then
        return
    elseif only_check then
        error("not formatted; `make format` will do it", 0)
    end
    write_file(path, formatted)
end

local only_check = arg[1] == "--check"
local all_passed = true
for i = only_check and 2 or 1, #arg do
    local passed, problem = pcall(visit, arg[i], only_check)
    if not passed then
        print(arg[i] .. ": " .. problem)
        all_passed = false
    end
end
os.exit(all_passed)
