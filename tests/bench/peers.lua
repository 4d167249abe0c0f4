-- Running CuPy and PyTorch on gridsh's own inputs, through peers.py, and comparing with them.
local report = require "report"

local peers = {}

-- A sample is of calls back to back, so that a call's host work overlaps the kernel before it.
local CALLS = 10
local WINDOW_STEP = 1009

---@return number milliseconds for one call
function peers.time(work)
    local timing = gpu.time(function()
        for _ = 1, CALLS do
            work()
        end
    end)
    return timing.median_ms / CALLS
end

---Inputs are overlapping windows on one array of random numbers, so that only that need travel.
function peers.window(pool, number, shape)
    local first, size = number * WINDOW_STEP, shape[1] * (shape[2] or 1)
    local flat <close> = pool:slice { first, first + size }
    return flat:reshape(shape)
end

---A sum with random weights of 1 to 3: an element that is wrong, or in the wrong place, moves it.
function peers.digest(pool, result)
    if type(result) == "number" then
        return result
    end
    local weights <close> = peers.window(pool, 0, { result.size })
    local flat <close> = result:reshape(result.size)
    local products <close> = gpu.empty(result.size, "f64")
    return gpu.map("a * (w + 2.0)", { a = flat, w = weights }, products):sum()
end

local function run_library(library, command, results)
    local output = report.output_of(command)
    local reason = output:match("absent\t([^\n]*)")
    if reason then
        print(("  %s is skipped: %s"):format(library, reason))
    end
    for peer, job, milliseconds, digest in output:gmatch("result\t(.-)\t(.-)\t(.-)\t(.-)\n") do
        results[job] = results[job] or {}
        local result = { peer = peer, ms = tonumber(milliseconds), digest = tonumber(digest) }
        table.insert(results[job], result)
    end
end

---@return table<string, {peer: string, ms: number, digest: number}[]> results by job
function peers.run(libraries, suite, input, arguments)
    local results = {}
    if not os.execute("command -v python3 >/dev/null") then
        print(("  %s skipped: there is no python3"):format(table.concat(libraries, " and ")))
        return results
    end
    local folder = report.output_of("mktemp -d"):match("[^\n]+")
    local _ <close> = setmetatable({}, {
        __close = function()
            report.output_of("rm -r " .. folder)
        end,
    })
    input:save(folder .. "/input.npy")
    for _, library in ipairs(libraries) do
        local words =
            { "python3 tests/bench/peers.py", library, suite, folder .. "/input.npy", arguments }
        run_library(library, table.concat(words, " "), results)
    end
    return results
end

---Checks that each peer got the same output, and prints its time over gridsh's.
---@param targets table<string, number>? the least ratio, by peer
function peers.compare(results, milliseconds, digest, tolerance, targets)
    for _, result in ipairs(results or {}) do
        local gap = math.abs((result.digest or math.huge) - digest)
        local label, ratio =
            ("  times faster than %s"):format(result.peer), result.ms / milliseconds
        local detail = ("%.3f ms, and the outputs agree"):format(result.ms)
        if not (gap <= tolerance) then
            report.at_most(
                tolerance,
                "  the digest's gap from " .. result.peer,
                gap,
                "they DISAGREE"
            )
        elseif targets and targets[result.peer] then
            report.at_least(targets[result.peer], label, ratio, detail)
        else
            report.figure(label, ratio, detail)
        end
    end
end

return peers
