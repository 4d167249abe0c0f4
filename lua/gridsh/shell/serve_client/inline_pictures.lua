-- The `print` of a notebook, which sends pictures in their places among the text.
local illustrations = require "gridsh.view.illustrations"
local native = require "gridsh.native"

local inline_pictures = {}

local function save(picture, new_path)
    local path = new_path(picture.svg and "svg" or "png")
    if picture.svg then
        native.save_text(path, picture.svg)
    else
        local pixels <close> = native.from_table(picture.pixels, "u8")
        native.save(pixels, path)
    end
    return path
end

---@param new_path fun(extension: string): string
---@param display fun(path: string, text: string) with the same picture in characters
---@return fun(...: any) print
function inline_pictures.printer(new_path, display)
    return function(...)
        local texts = table.pack(...)
        for i = 1, texts.n do
            texts[i] = tostring(texts[i])
        end
        local printed, from = table.concat(texts, "\t") .. "\n", 1
        for _, found in ipairs(illustrations.within(printed)) do
            io.stdout:write(printed:sub(from, found.at - 1))
            for _, line in ipairs(found.lines) do
                if type(line) == "string" then
                    io.stdout:write(line, "\n")
                else
                    display(save(line, new_path), found.text)
                end
            end
            from = printed:match("^\n?()", found.at + #found.text)
        end
        io.stdout:write(printed:sub(from))
        io.stdout:flush()
    end
end

return inline_pictures
