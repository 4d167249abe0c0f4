-- A line that allocates again and again, and drops the earlier buffers. Memory that is merely still
-- allocated at the end is no leak.
local buffers = require "gridsh.program.buffers"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"

local leaks = {}

---The buffers that one line has allocated and that may still be alive, oldest first.
---@class gridsh.AllocatingLine: {[integer]: gridsh.Buffer}
---@field next_look integer how many there will be when the program's memory is next searched
---@field is_leaking boolean? the program has lost the addresses of several

local FEWEST_LEAKED = 3

---A larger stretch of the program's memory is taken for data, and is not searched for pointers.
local MOST_SEARCHED_BYTES = 16 << 20

local function is_alive(buffer)
    return not buffer.freed
end

---Those whose variable was given the next buffer's address, and that were not used after that.
local function abandoned(line)
    local list = {}
    for i = 1, #line - 1 do
        local buffer, following = line[i], line[i + 1]
        local is_replaced = buffer.holder == following.holder
            and (buffer.used_until or math.huge) < following.number
        lists.append(list, { is_alive(buffer) and is_replaced and buffer or nil })
    end
    return list
end

---The program may have copied an address elsewhere, as into a std::vector.
local function count_lost(run, suspects)
    local maps <close> = io.open(("/proc/%d/maps"):format(run.child:process_id()))
    if not maps then -- another thread has ended the program
        return 0
    end
    for mapping in maps:lines() do
        local first, last = mapping:match("^(%x+)%-(%x+) rw")
        local size = first and tonumber(last, 16) - tonumber(first, 16)
        local is_searched = size and size <= MOST_SEARCHED_BYTES
        local bytes = is_searched and run.child:read(tonumber(first, 16), size) or ""
        suspects = lists.filter(suspects, function(buffer)
            return not bytes:find(string.pack("=i8", buffer.address), 1, true)
        end)
    end
    return #suspects
end

---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer which the program is waiting for
function leaks.note_allocation(run, buffer)
    if run.checks == "none" or not buffer.site.is_direct then
        return
    end
    local place = tostring(buffer.site)
    if not run.allocating_lines[place] then
        run.allocating_lines[place] = { next_look = FEWEST_LEAKED + 2 }
        table.insert(run.allocating_lines, run.allocating_lines[place])
    end
    local line = run.allocating_lines[place]
    while line[1] and not is_alive(line[#line]) do
        table.remove(line)
    end
    table.insert(line, buffer)
    if #line >= line.next_look and not line.is_leaking then
        local suspects = abandoned(line)
        line.next_look = #line + #line // 2
        line.is_leaking = #suspects >= FEWEST_LEAKED
            and count_lost(
                    run,
                    lists.slice(suspects, 1, math.min(#suspects, 4 * FEWEST_LEAKED))
                )
                >= FEWEST_LEAKED
    end
end

---@param run gridsh.ProgramRun
function leaks.find(run)
    for _, line in ipairs(run.allocating_lines) do
        local dropped, bytes = line.is_leaking and abandoned(line) or {}, 0
        for _, buffer in ipairs(dropped) do
            bytes = bytes + buffer.bytes
        end
        if #dropped >= FEWEST_LEAKED then
            local latest = dropped[#dropped]
            local name = buffers.name(latest)
            local cause = "each call puts a new address in %s, and the buffer that was there is neither "
                .. "freed nor used again."
            mistakes.add(run, {
                kind = "leak",
                site = latest.site,
                buffer = name,
                headline = ("%s, with %s in all, are left behind"):format(
                    format.counted(#dropped, "buffer"),
                    format.bytes(bytes)
                ),
                reasons = {
                    mistakes.reason(nil, cause, latest.name and name or "the same pointer"),
                },
                cure = ("call %s each time, or allocate once and use the buffer again."):format(
                    latest.kind == "pinned" and "cudaFreeHost" or "cudaFree"
                ),
            })
        end
    end
end

return leaks
