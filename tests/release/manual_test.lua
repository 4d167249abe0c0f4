-- The transcripts in the manual are replayed, and its links followed.
--
-- Each page is typed at one fresh prompt, in a folder that holds a copy of examples/. The fences:
--   ```console         The output has to be what the page shows; `...` stands for any lines.
--   ```console varies  The output depends on the run or the device, so it only has to be no error.
--   ```cuda saxpy.cu   Any language and a file's name: the block is saved under that name first.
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

local pages = {}
for page in t.shell("ls README.md docs/*.md"):gmatch("[^\n]+") do
    table.insert(pages, page)
end

---Splits a transcript into steps: a line that is typed, with its prompt, and the output after it.
local function steps_of(transcript)
    local steps = {}
    for line in transcript:gmatch("(.-) *\n") do
        if (line .. " "):find("^>>? ") then
            table.insert(steps, { typed = line, output = "" })
        elseif #steps > 0 then
            steps[#steps].output = steps[#steps].output .. line .. "\n"
        end
    end
    return steps
end

local function matches(shown, output)
    local parts = {}
    for line in shown:gmatch("(.-)\n") do
        table.insert(parts, line == "..." and ".-" or "\1" .. line:gsub("%p", "%%%0") .. "\n")
    end
    -- The mark at the start of each line keeps `...` from taking part of one.
    return output:gsub(".-\n", "\1%0"):find("^" .. table.concat(parts) .. "$") ~= nil
end

---Unlike a pipe, the prompt goes on after an error, and echoes what is typed. The settings keep
---Readline from scrolling or rewriting that echo.
local function type_at_prompt(steps, folder)
    local lines = {}
    for i, step in ipairs(steps) do
        lines[i] = step.typed:match("^>+ ?(.*)") .. "\n"
    end
    local input = t.write_file(t.path("typed"), table.concat(lines))
    local command = "cd %s && cat %s | TERM=dumb COLUMNS=1000 INPUTRC=/dev/null %s -i"
    return (t.shell(command:format(t.quote(folder), t.quote(input), t.quote(typing.program))))
end

local function replay(page)
    local folder, steps = t.path((page:gsub("/", "-"))), {}
    assert(os.execute(("mkdir %s && cp -r examples %s"):format(t.quote(folder), t.quote(folder))))
    for language, label, block in t.read_file(page):gmatch("```(%w*) ?([^\n]*)\n(.-)```") do
        if language == "console" then
            for _, step in ipairs(steps_of(block)) do
                step.varies = label == "varies"
                table.insert(steps, step)
            end
        elseif label ~= "" then
            t.write_file(folder .. "/" .. label, block)
        end
    end
    local session = type_at_prompt(steps, folder)
    local replies = steps_of(session)
    for i, step in ipairs(steps) do
        local reply = assert(replies[i], "the session ended early:\n" .. session)
        t.equal(reply.typed, step.typed, "the prompt")
        local is_error = reply.output:find("%f[^\0\n]error: ") or reply.output:find("%d%): error")
        if
            step.varies and is_error
            or not step.varies and not matches(step.output, reply.output)
        then
            error(("%s\nshows:\n%sbut gives:\n%s"):format(step.typed, step.output, reply.output), 0)
        end
    end
end

for _, page in ipairs(pages) do
    if t.read_file(page):find("```console") then
        t.test("the prompt gives what " .. page .. " shows", function()
            replay(page)
        end)
    end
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
    for _, page in ipairs(pages) do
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
