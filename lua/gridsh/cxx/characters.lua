-- What editors and web pages do to source. Strings are never changed.
local as_utf8 = require "gridsh.util.as_utf8"
local native = require "gridsh.native"

local characters = {}

-- Each has a name, and what was probably meant.
local LOOKALIKES = {
    ["\u{2018}"] = { "a curly quote", "'" },
    ["\u{2019}"] = { "a curly quote", "'" },
    ["\u{201c}"] = { "a curly quote", '"' },
    ["\u{201d}"] = { "a curly quote", '"' },
    ["\u{2010}"] = { "a typographic hyphen", "-" },
    ["\u{2011}"] = { "a no-break hyphen", "-" },
    ["\u{2013}"] = { "an en dash", "-" },
    ["\u{2014}"] = { "an em dash", "--" },
    ["\u{2212}"] = { "a typographic minus", "-" },
    ["\u{d7}"] = { "a multiplication sign", "*" },
    ["\u{2217}"] = { "a typographic asterisk", "*" },
    ["\u{2264}"] = { "a less-or-equal sign", "<=" },
    ["\u{2265}"] = { "a greater-or-equal sign", ">=" },
    ["\u{2260}"] = { "a not-equal sign", "!=" },
    ["\u{2026}"] = { "an ellipsis", "..." },
    ["\u{fb01}"] = { "a ligature", "fi" },
    ["\u{fb02}"] = { "a ligature", "fl" },
    ["\u{37e}"] = { "a Greek question mark", ";" },
}
for code = 0xff01, 0xff5e do
    LOOKALIKES[utf8.char(code)] = { "a full-width character", string.char(code - 0xfee0) }
end

local BLANKS = {}
for _, code in ipairs { 0xa0, 0x2028, 0x202f, 0x205f, 0x3000 } do
    BLANKS[utf8.char(code)] = " "
end
for code = 0x2000, 0x200a do
    BLANKS[utf8.char(code)] = " "
end
for _, code in ipairs { 0xad, 0x200b, 0x200c, 0x200d, 0x200e, 0x200f, 0x2060, 0xfeff } do
    BLANKS[utf8.char(code)] = ""
end

local WIDE = "[\xc2-\xf4][\x80-\xbf]*"

-- Each run of bytes is judged alone, since a file may mix UTF-8 with stray 8-bit characters.
local function run_as_utf8(run)
    return as_utf8(run, "WINDOWS-1252")
end

local function tidy(text)
    return (text:gsub("[\x80-\xff]+", run_as_utf8):gsub(WIDE, BLANKS))
end

---Converting a file to CRLF twice gives CR CR LF, which is still one line end.
---@param text string
---@return string text in which every line ends with LF
function characters.plain_line_ends(text)
    return (text:gsub("\r\r?\n", "\n"):gsub("\r", "\n"))
end

local function plain_spaces_of_run(run)
    local pieces = {}
    for piece in run:gmatch(utf8.len(run) and WIDE or ".") do
        table.insert(pieces, piece)
    end
    for _, way in ipairs { { 1, #pieces, 1 }, { #pieces, 1, -1 } } do
        for at = way[1], way[2], way[3] do
            local plain = BLANKS[run_as_utf8(pieces[at])]
            if not plain then
                break
            end
            pieces[at] = plain
        end
    end
    return table.concat(pieces)
end

---Makes odd spaces plain, and drops invisible ones. The text may have a file's name in it, so other
---bytes stay, and so do the joiners that some languages put between two letters.
---@param text string
---@return string
function characters.plain_spaces(text)
    return (text:gsub("[\x80-\xff]+", plain_spaces_of_run))
end

---@param character string?
---@return boolean
function characters.is_curly_quote(character)
    return (LOOKALIKES[character] or {})[1] == "a curly quote"
end

---@param line string
---@return boolean
function characters.is_blank(line)
    return not characters.plain_spaces(line):find("[^%s\26]")
end

local function tidy_outside_strings(source)
    local pieces, copied = {}, 0
    for _, token in ipairs((native.cxx_tokens(source))) do
        if token.kind == "string" then
            table.insert(pieces, tidy(source:sub(copied + 1, token.from - 1)) .. token.text)
            copied = token.to
        end
    end
    return table.concat(pieces) .. tidy(source:sub(copied + 1))
end

-- Web pages leave blanks after the backslash that continues a macro. nvcc allows them; NVRTC does not.
local LOOSE_BACKSLASH = "\\[ \t]+\n"

local function tighten_directives(source)
    local pieces, copied = {}, 0
    for _, token in ipairs(native.cxx_directives(source)) do
        table.insert(pieces, source:sub(copied + 1, token.from - 1))
        table.insert(pieces, (token.text:gsub(LOOSE_BACKSLASH, "\\\n")))
        copied = token.to
    end
    return table.concat(pieces) .. source:sub(copied + 1)
end

---Makes line ends plain, drops what is invisible, and turns Latin-1 into UTF-8.
---@param source string
---@return string
function characters.clean(source)
    source = characters.plain_line_ends(source):gsub("\26%s*$", "")
    source = source:find("[\x80-\xff]") and tidy_outside_strings(source) or source
    return source:find(LOOSE_BACKSLASH) and tighten_directives(source) or source
end

---A string that lacks its closing quote stays, since a curly quote may stand for that.
local function without_comments_and_strings(line)
    local code = {}
    for i, token in ipairs((native.cxx_tokens(line, true))) do
        code[i] = token.text:find('^".*"$') and "" or token.text
    end
    return table.concat(code)
end

---Names the characters outside ASCII.
---@param code string with no strings or comments
---@param only_lookalikes boolean? whether to pass over those that may belong in a file's name
---@return string? note
---@return string? first the first such character
function characters.describe(code, only_lookalikes)
    local remarks, seen, first = {}, {}, nil
    for character in tidy(code):gmatch(WIDE) do
        local known = LOOKALIKES[character]
        if not seen[character] and (known or not only_lookalikes) then
            seen[character], first = true, first or character
            local name = ("%s (U+%04X)"):format(character, utf8.codepoint(character))
            local remark = known and ("%s is %s; write %s"):format(name, known[1], known[2])
            table.insert(remarks, remark or name .. " is not an ASCII character")
        end
    end
    return remarks[1] and "note: " .. table.concat(remarks, "\nnote: "), first
end

---Names the characters of a line that the compiler refused, if they look like C's and are not.
---@param line string
---@return string?
function characters.explain(line)
    return (characters.describe(without_comments_and_strings(tidy(line))))
end

return characters
