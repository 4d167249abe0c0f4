-- What editors and web pages do to source. Strings are never changed.
local characters = {}

local WINDOWS_1252 = {
    [0x85] = 0x2026,
    [0x91] = 0x2018,
    [0x92] = 0x2019,
    [0x93] = 0x201c,
    [0x94] = 0x201d,
    [0x96] = 0x2013,
    [0x97] = 0x2014,
}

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

local function as_utf8(bytes)
    if utf8.len(bytes) then
        return bytes
    end
    return (
        bytes:gsub(".", function(byte)
            return utf8.char(WINDOWS_1252[byte:byte()] or byte:byte())
        end)
    )
end

local function tidy(text)
    return (text:gsub("[\x80-\xff]+", as_utf8):gsub(WIDE, BLANKS))
end

local function tokens_of(text)
    return (require("gridsh.cxx.tokens").of_source(text))
end

---Makes line ends plain, drops what is invisible, and turns Latin-1 into UTF-8.
---@param source string
---@return string
function characters.clean(source)
    source = source:gsub("\r\n?", "\n"):gsub("\26%s*$", "")
    if not source:find("[\x80-\xff]") then
        return source
    end
    local pieces, copied = {}, 0
    for _, token in ipairs(tokens_of(source)) do
        if token.kind == "string" then
            table.insert(pieces, tidy(source:sub(copied + 1, token.from - 1)) .. token.text)
            copied = token.to
        end
    end
    return table.concat(pieces) .. tidy(source:sub(copied + 1))
end

local function without_comments(line)
    return (line:gsub('%b""', ""):gsub("/%*.-%*/", ""):gsub("/[/*].*", ""))
end

---Names the characters of a line that the compiler refused, if they look like C's and are not.
---@param line string
---@return string?
function characters.explain(line)
    local remarks, seen = {}, {}
    for character in without_comments(tidy(line)):gmatch(WIDE) do
        local known = LOOKALIKES[character]
        if not seen[character] then
            seen[character] = true
            local code = ("%s (U+%04X)"):format(character, utf8.codepoint(character))
            local remark = known and ("%s is %s; write %s"):format(code, known[1], known[2])
            table.insert(remarks, remark or code .. " is not an ASCII character")
        end
    end
    return remarks[1] and "note: " .. table.concat(remarks, "\nnote: ")
end

return characters
