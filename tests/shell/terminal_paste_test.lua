-- Pastes as terminals send them: tall, with CRLF, and with or without brackets.
local screen = require "screen"
local t = require "harness"

local RESULT = "out = gpu.zeros(1, 'i32'); k<<<1, 1>>>(out); print(out:get(0))"

-- Lua that prints the sum of the numbers up to `count`, in two more lines than that.
local function long_sum(count, remark)
    local lines = { "do local sum = 0" }
    for i = 1, count do
        table.insert(lines, ("  sum = sum + %d%s"):format(i, remark or ""))
    end
    return table.concat(lines, "\n") .. "\nprint(sum) end"
end

local function after_banner(s)
    return s:text():match("Type help%.\n(.*)")
end

for title, text in pairs {
    ["of many lines"] = long_sum(60),
    ["of lines that wrap"] = long_sum(30, " -- " .. ("é"):rep(120)),
} do
    t.test(("a tall paste %s is left on the screen once, and whole"):format(title), function()
        local s <close> = screen.prompt()
        s:send(text, "p")
        s:wait_for_end("print(sum) end")
        t.contains(s:text(), "more above]")
        s:press("Enter")
        s:wait_for_end("\n>")
        t.equal(after_banner(s):gsub("\n%d+\n>$", ""), "> " .. text)
    end)
end

t.test("a tall entry scrolls as it is edited, and Ctrl-C leaves it whole", function()
    local s <close> = screen.prompt()
    local text = long_sum(60)
    t.equal(s:enter(text), "1830")
    s:press("Up")
    s:wait_for_end("more below]")
    s:press("0", "BSpace", "BSpace", "7", "Enter")
    s:wait_for_end("\n1837\n>")
    s:press("Up")
    s:wait_for_end("more below]")
    s:press("C-c")
    s:wait_for_end("^C\n>")
    local edited = text:gsub("sum = 0", "sum = 7")
    t.equal(after_banner(s), ("> %s\n1830\n> %s\n1837\n> %s^C\n>"):format(text, edited, edited))
end)

t.test("a long paste without brackets is not echoed while its entries run", function()
    local s <close> = screen.prompt()
    local lines, shown = {}, {}
    for i = 1, 300 do
        lines[i] = ("gpu.ones(%d):sum() -- and a remark\n"):format(i)
        shown[i] = ("> %s%d.0\n"):format(lines[i], i)
    end
    s:type(table.concat(lines))
    s:wait_for_end("\n300.0\n>")
    t.equal(after_banner(s), table.concat(shown) .. ">")
end)

for title, flags in pairs {
    ["CR CR in brackets"] = "p",
    ["CR LF in brackets"] = "pr",
    ["CR CR"] = "",
    ["CR LF"] = "r",
} do
    t.test("a macro is continued over line ends that arrive as " .. title, function()
        local s <close> = screen.prompt()
        local text = "#define TWICE(x) \\\n    (2 * \\\n\t(x))\n\n"
            .. "__global__ void k(int *out) {\n    *out = TWICE(40) + __LINE__;\n}\n"
            .. RESULT
        s:send(text:gsub("\n", "\r\n"), flags)
        s:wait_for_end(RESULT)
        s:press("Enter")
        s:wait_for_end(flags:find("p") and "\n86\n>" or "\n82\n>")
    end)
end

t.test("a paste keeps its own blank lines", function()
    local s <close> = screen.prompt()
    t.equal(s:enter("text = [[a\n\nb\nc\n\n\nd]]\nprint(#text)"), "10")
end)

t.test("text outside ASCII can be typed where no locale is set", function()
    local s <close> = screen.prompt { environment = "LANG= LC_ALL= LC_CTYPE=" }
    s:type("utf8.len 'Üб'\n")
    s:wait_for_end("\n2\n>")
end)
