-- The transcripts in the manual are replayed, and its links followed.
local t = require "harness"
local typing = require "typing"

---What is typed, and the runs of output lines between each `...` and the next.
local function transcript_of(path)
    local typed, runs = {}, { "" }
    for block in t.read_file(path):gmatch("```console\n(.-)```") do
        for line in block:gmatch("(.-)\n") do
            local entry = line:match("^>>? (.*)")
            if entry then
                table.insert(typed, entry)
            elseif line == "..." then
                table.insert(runs, "")
            else
                runs[#runs] = runs[#runs] .. line .. "\n"
            end
        end
    end
    return table.concat(typed, "\n") .. "\n", runs
end

for _, path in ipairs { "README.md", "docs/tutorial.md" } do
    t.test("the transcript of " .. path, function()
        local typed, runs = transcript_of(path)
        local output, position = typing.try(typed), 1
        assert(#runs > 2)
        for _, run in ipairs(runs) do
            local _, last = output:find(run, position, true)
            position = assert(last, ("missing:\n%s\nfrom:\n%s"):format(run, output)) + 1
        end
    end)
end

local function has_heading(text, anchor)
    for heading in ("\n" .. text):gmatch("\n#+ ([^\n]*)") do
        if heading:lower():gsub("[^%w%- _]", ""):gsub(" ", "-") == anchor then
            return true
        end
    end
    return false
end

t.test("every link leads somewhere, and the README lists every page", function()
    local readme = t.read_file("README.md")
    for page in t.shell("ls README.md docs/*.md"):gmatch("[^\n]+") do
        t.contains(readme, page == "README.md" and "" or "](" .. page .. ")")
        local prose = t.read_file(page):gsub("```.-```", ""):gsub("`[^`\n]*`", "")
        for file, anchor in prose:gmatch("%]%(([%w_./]*)#?([%w_%-]*)%)") do
            local target = file == "" and page or page:gsub("[^/]*$", "") .. file
            assert(os.execute("test -e " .. t.quote(target)), page .. " links to " .. target)
            assert(
                anchor == "" or has_heading(t.read_file(target), anchor),
                page .. " links to #" .. anchor
            )
        end
    end
end)
