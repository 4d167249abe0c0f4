-- Whether a changed kernel ever gives another result than the original. It shares nothing with
-- k:test: ordinary launches run over a dense set of sizes, on inputs of its own, and every bit counts.
local dense_trial = {}

local MOST_ALONE, MOST_PAIRS, SECONDS = 600, 900, 2

local function values_of(range)
    local step, values = range.multiple or 1, {}
    for value = (range[1] + step - 1) // step * step, range[2], step do
        table.insert(values, value)
    end
    return values
end

---One size takes every value up to 600, and every 37th beyond. Two take every pair if those are few,
---and otherwise pairs at a stride that is coprime to the counts, so that each value comes up.
local function all_sizes(ranges)
    local first = next(ranges)
    local second, list = next(ranges, first), {}
    if not second then
        for i, value in ipairs(values_of(ranges[first])) do
            list[#list + 1] = (i <= MOST_ALONE or i % 37 == 0) and { [first] = value } or nil
        end
        return list
    elseif second < first then
        first, second = second, first
    end
    local across, down = values_of(ranges[first]), values_of(ranges[second])
    local count = #across * #down
    for at = 0, count - 1, count <= 3 * MOST_PAIRS and 1 or 11 do
        table.insert(list, { [first] = across[at // #down + 1], [second] = down[at % #down + 1] })
    end
    return list
end

-- Each is {low, high}: narrow ones give ties, and wide ones make exp overflow.
local SPANS = { { 0, 1 }, { -4, 4 }, { -300, 300 }, { -2000, -1000 }, { 0, 50 } }

local function input_for(span, seed)
    return function(extents, dtype)
        seed = seed + 1000003
        local low, high = span[1], span[2] + (dtype and 1 or 0)
        if dtype == "u8" then
            low, high = 0, math.min(high - low, 256)
        end
        return gpu.rand(extents, dtype or "f32", { low = low, high = high, seed = seed })
    end
end

local function result_of(kernel, subject, case)
    local launch = table.pack(subject.launch(case.sizes, input_for(case.span, case.seed)))
    local config, out = launch[1], launch[2]
    config.timeout = SECONDS
    if case.is_blank == nil then
        case.is_blank = out:stats().unwritten > 0
    end
    if case.is_blank then
        out:fill(77) -- so that an element which is left out shows
    end
    kernel:launch(config, table.unpack(launch, 3, launch.n))
    return out
end

---@return fun(mutant: gridsh.Kernel): string? change "value" or "fault"; nil if there is none
function dense_trial.new(original, subject)
    local cases, sizes = {}, all_sizes(subject.sizes)
    for i, each in ipairs(sizes) do
        for turn = 1, #sizes <= 100 and #SPANS or 1 do
            local span = SPANS[(i + turn) % #SPANS + 1]
            table.insert(cases, { sizes = each, span = span, seed = #cases })
        end
    end
    return function(mutant)
        for _, case in ipairs(cases) do
            case.answer = case.answer or result_of(original, subject, case)
            local has_run, result = pcall(result_of, mutant, subject, case)
            if not has_run then
                assert(
                    result.kind and result.kind ~= "interrupted" and result.kind ~= "argument",
                    result
                )
                return "fault"
            elseif not gpu.allclose(result, case.answer, { rtol = 0, atol = 0 }) then
                return "value"
            end
        end
    end
end

return dense_trial
