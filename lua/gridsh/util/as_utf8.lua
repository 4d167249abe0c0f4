local native = require "gridsh.native"

---Text that is not valid UTF-8 is taken to be in an 8-bit encoding.
---@param text string
---@param encoding string iconv's name for that encoding
---@return string
return function(text, encoding)
    return utf8.len(text) and text or assert(native.decode_text(text, encoding))
end
