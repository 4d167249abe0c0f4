-- A GPU's results for one subject, kept in recorded/SUBJECT.gz. Unpacked, that is a line that names
-- the GPU, and for each form its name, the size of a result, and the results, little-endian.
local values = require "conformance.values"

local fixture = {}

-- Of the GPUs that record. Older ones lack some of the instructions.
fixture.CAPABILITY = "9.0"

local RECORD = "<s1Bs4"

local function path_of(subject)
    return ("tests/data/conformance/%s.gz"):format(subject)
end

---@param subject string
---@param forms Form[]
---@param results table<string, integer[]>
function fixture.write(subject, forms, results)
    local pipe = assert(io.popen("gzip -9 --no-name > " .. path_of(subject), "w"))
    pipe:write(gpu.device().name, "\n")
    for _, form in ipairs(forms) do
        local bytes, list = values.types[form.result].bytes, results[form.name]
        local packed = ("<" .. ("I" .. bytes):rep(#list)):pack(table.unpack(list))
        pipe:write(RECORD:pack(form.name, bytes, packed))
    end
    assert(pipe:close())
end

---@param subject string
---@return boolean
function fixture.exists(subject)
    local file <close> = io.open(path_of(subject))
    return file ~= nil
end

---@param subject string
---@return table<string, integer[]> results
---@return string gpu_name
function fixture.read(subject)
    local pipe = assert(io.popen("gzip -dc " .. path_of(subject)))
    local gpu_name, data = pipe:read("l", "a")
    assert(pipe:close(), "cannot read " .. path_of(subject))

    local results, position = {}, 1
    while position <= #data do
        local name, bytes, packed
        name, bytes, packed, position = RECORD:unpack(data, position)
        results[name] = { ("<" .. ("I" .. bytes):rep(#packed // bytes)):unpack(packed) }
        table.remove(results[name]) -- the position that unpack adds
    end
    return results, gpu_name
end

return fixture
